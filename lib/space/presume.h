/* Advances that wait for nothing.
 *
 * A presumed sort is accepted before anyone knows that it has worked, and the next step's kernels
 * are launched on it. The ranks vote meanwhile. They need the result only before the next sort,
 * since until then the spare arrays hold the rows as they were. If any rank had trouble, all swap
 * back, restore their tallies, and make an ordinary advance.
 *
 * While space->presumed is set, a table's `rows` is only a bound, and step kernels alone may run. A
 * presumed sort that has not worked may have lost rows, but leaves nothing out of range. */
#ifndef WEFT_LIB_SPACE_PRESUME_H
#define WEFT_LIB_SPACE_PRESUME_H

#include "lib/space/attempt.h"

typedef struct weft_presumption {
    weft_space *space;
    weft_spans tallies; /* with the count of small moves; their copy is scratch */
    weft_attempt attempt;
    weft_ballot ballot;
    bool cast;
} weft_presumption;

/* Local. Takes scratch. *unable is 1 if this rank cannot presume at all, and otherwise 0. */
weft_status weft_presumption_open(weft_presumption *job, weft_space *space, int64_t *unable);

/* Whether the next sort may be presumed, if no rank is unable. It is the same on all ranks. */
bool weft_may_presume(const weft_space *space);

/* Collective. Presumes an advance. It fails only by losing the other ranks: any other failure, and
 * the rank's `status` so far, go into the vote. */
weft_status weft_presume(weft_presumption *job, weft_status status);

/* Collective. Ends the vote. Unless the sort *stands, all is as it was before, and so it is after a
 * failure. It waits only for the device to have routed that sort's rows. */
weft_status weft_confirm(weft_presumption *job, bool *stands);

/* Local; waits. Ends a run of sorts that stand: the tables' `rows` are true again. */
weft_status weft_catch_up(weft_space *space);

#endif
