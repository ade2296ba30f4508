/* An attempt to sort a space's rows into cells, under the present plan.
 *
 * It sorts them into the tables' spare arrays, with one round of messages. Whether that will work
 * is known on each rank before the round, so the ranks vote while their messages travel. Until they
 * accept the attempt, the tables are untouched.
 *
 * A rank that has failed does no more work. It still takes part in the round, so that all ranks
 * reach the vote. */
#ifndef WEFT_LIB_SPACE_ATTEMPT_H
#define WEFT_LIB_SPACE_ATTEMPT_H

#include "lib/space/space.h"

/* The rooms are fitted to the traffic after so many sorts, if no overflow has done it. */
#define WEFT_SORTS_PER_FITTING 256

/* In order of severity: the ranks follow the worst. */
typedef enum weft_verdict {
    WEFT_ACCEPT,
    WEFT_OVERFLOW, /* of a channel */
    WEFT_STRAYS,
    WEFT_REPLAN
} weft_verdict;

typedef struct weft_attempt {
    weft_space *space;
    weft_status status;
    weft_verdict verdict;
    bool ordered;  /* the rows of a cell are put in order of id */
    bool presumed; /* see presume.h */
    bool strays;   /* this rank has some */
    bool repeated; /* after an overflow, whose late reports say how many rows will come and go */
} weft_attempt;

/* Local. Starts a sort, of one attempt or more. */
void weft_sort_begin(weft_space *space, bool ordered);

/* Local. Counts the rows into their cells, and routes them. The verdict is WEFT_REPLAN if a table's
 * fields are not those of the plan. */
void weft_attempt_route(weft_attempt *job);

/* Collective. The round of messages, and the rest of the sort. It fails only by losing the other
 * ranks: any other failure is left in the job. */
weft_status weft_attempt_trade(weft_attempt *job);

/* Local. Gives this rank's verdict and load, from early reports that have arrived. */
void weft_attempt_judge(weft_attempt *job, int64_t votes[2]);

/* The verdict of all ranks, from the largest of their votes. */
weft_verdict weft_attempt_verdict(const weft_space *space, const int64_t votes[2]);

/* Local. Makes the sorted arrays the tables', and starts on the ghosts. Unless it is presumed, the
 * late reports have arrived. */
weft_status weft_attempt_accept(weft_attempt *job);

/* Local. Lets the round of an attempt that has not been accepted end. */
weft_status weft_attempt_drop(weft_space *space);

#endif
