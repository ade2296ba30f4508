/* What goes into a file, and where its rows are.
 *
 * A capture starts as zeros. The values and tallies are copied at once. The rows are the tables'
 * own until weft_capture_copy has copied them, and until then no table may change. */
#ifndef WEFT_LIB_FILES_CHECKPOINT_CAPTURE_H
#define WEFT_LIB_FILES_CHECKPOINT_CAPTURE_H

#include "lib/files/checkpoint/contents.h"

typedef struct weft_capture {
    weft_contents contents;
    char *values;           /* host memory that the values' sources point into */
    weft_catalogue tallies; /* of weft_pending_tally, likewise */
    /* Device memory. */
    uint32_t *index; /* the source rows of the first table that passed a filter; NULL for all */
    void *gathered;  /* with an index: room for one piece */
    void *copy;      /* of all rows; NULL if there is none */
} weft_capture;

static inline bool weft_is_filtered(const weft_capture *capture, const weft_dataset *dataset)
{
    return capture->index && dataset->group == &capture->contents.groups[WEFT_FIRST_TABLE];
}

/* Local. Checks a snapshot's options, and sums them up in a hash for the ranks to compare. */
weft_status weft_snapshot_check(weft_table *first, const weft_snapshot_options *options,
                                uint64_t *hash);

/* Collective. Agrees on those, and puts the snapshot's tables in order. */
weft_status weft_snapshot_prepare(weft_table *first, const weft_snapshot_options *options);

/* Collective. Describe the whole state, or a prepared snapshot. Free a failed capture too. */
weft_status weft_capture_state(weft_context *context, weft_capture *capture);
weft_status weft_capture_table(weft_table *table, const weft_snapshot_options *options,
                               weft_capture *capture);

/* Local. Queues a copy of the rows, which becomes their source; unless the device has no room. */
weft_status weft_capture_copy(weft_context *context, weft_capture *capture, bool *copied);

/* Local. Free the device memory alone; and everything. */
void weft_capture_release(weft_context *context, weft_capture *capture);
void weft_capture_free(weft_context *context, weft_capture *capture);

#endif
