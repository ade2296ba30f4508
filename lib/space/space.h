/* The inside of a space.
 *
 * A plan says which tiles the rank keeps, which of their cells it owns, and which it exchanges with
 * which peers. While the plan fits the rows, an update talks to those peers alone. A table's rows
 * are stored in cell order: the ghosts of lower ranks, the owned rows, the ghosts of higher ranks.
 */
#ifndef WEFT_LIB_SPACE_SPACE_H
#define WEFT_LIB_SPACE_SPACE_H

#include "lib/space/domain.h"
#include "lib/table.h"
#include "lib/transport.h"

typedef struct weft_peer {
    int rank;
    uint32_t sent_first, sent_count;         /* its part of the plan's sent_cells */
    uint32_t received_first, received_count; /* its part of received_cells */
    uint32_t begin_cell, end_cell;           /* its ghosts lie in these cells */
} weft_peer;

typedef struct weft_plan {
    weft_peer *peers; /* in rank order */
    int peer_count;
    uint32_t cells, own_begin, own_end;
    uint32_t directory_mask;
    /* sent_cells lists each peer's cells, `sent` in all, and then each border cell once. */
    uint32_t sent, listed, received;
    weft_block directory, tiles, border, sent_cells, received_cells; /* device memory */
} weft_plan;

/* What the device tells the host about one table in each update. */
typedef struct weft_report {
    uint32_t fault, strayed;
    uint32_t own_begin, own_end, stored; /* stored rows */
    uint32_t sent, listed;               /* rows in the plan's sent_cells */
    struct weft_peer_report {
        uint32_t left, arrived;
        uint32_t sent_begin, sent_end;
        uint32_t ghost_begin, ghost_end;
    } peer[];
} weft_report;

static inline int weft_report_words(const weft_plan *plan)
{
    size_t bytes = sizeof(weft_report) + (size_t)plan->peer_count * sizeof(struct weft_peer_report);
    return (int)(bytes / sizeof(uint32_t));
}

/* A table in a space. */
typedef struct weft_resident {
    weft_table *table;
    uint64_t schema; /* that the plan was made for */

    /* These follow the plan and the lanes. */
    weft_lane *lanes;
    uint32_t send_room, receive_room; /* over all lanes */
    size_t record_bytes;              /* of a migrant */
    weft_block device_lanes, migrants_out, migrants_in;
    weft_block counters; /* everything that an update starts by zeroing */
    int64_t counter_words;
    uint32_t *moved;
    weft_block begin, sent_counts, sent_before, received_counts, probes;
    weft_report *report; /* pinned */
    weft_column *columns;
    int column_count;
    weft_binning binning;

    /* These follow the rows. */
    int64_t wanted; /* stored rows that the last attempt had no room for */
    weft_block source_cell, order, cell, coarse;
    weft_block listed_rows, ghosts_out, ghosts_in;
    size_t ghost_room; /* bytes for each row of those two */

    /* The ghosts under way, whose fields are in `columns`. */
    size_t ghost_bytes; /* of each; 0 if there are none */
    bool coarsen;
} weft_resident;

struct weft_space {
    weft_context *context;
    weft_space_options options;
    weft_grid grid;
    weft_resident residents[WEFT_SPACE_TABLES_MAX];
    int resident_count;

    bool planned;
    uint64_t *splitters;
    weft_plan plan;
    double imbalance;       /* the fullest rank over the mean, when the plan was new; or 0 */
    weft_message *messages; /* room for two to and two from each peer, for each resident */

    void *side_stream;                /* where ghosts travel and border rows run */
    void *reported, *forked, *joined; /* events */
    bool ghosts_pending;
    weft_space_info info;
};

weft_resident *weft_resident_of(const weft_table *table);

/* A hash of what every rank must have given the space. */
uint64_t weft_space_hash(const weft_space *space);

/* Collective. Balances the rows over the ranks, and makes a plan for them. */
weft_status weft_space_replan(weft_space *space);

/* Collective. Makes the plan for the rows that each rank holds. */
weft_status weft_plan_make(weft_space *space);
void weft_plan_free(weft_space *space);

/* Local. Take the memory that follows the plan; that follows the lanes; that follows the rows. */
weft_status weft_resident_follow_plan(weft_space *space, weft_resident *resident);
weft_status weft_resident_follow_lanes(weft_space *space, weft_resident *resident);
weft_status weft_resident_follow_rows(weft_space *space, weft_resident *resident);
void weft_resident_free(weft_space *space, weft_resident *resident);

/* Builds traffic in space->messages. */
weft_traffic weft_space_traffic(const weft_space *space);
void weft_traffic_add(weft_traffic *traffic, weft_message send, weft_message receive);

/* Local. Makes room for the ghosts that the resident's report announces. */
weft_status weft_ghosts_reserve(weft_space *space, weft_resident *resident);

/* Collective. Starts sending every resident's ghosts. */
weft_status weft_ghosts_start(weft_space *space);

/* Collective. Runs a neighbour kernel: the interior while the ghosts travel, then the border. */
weft_status weft_ghosts_launch(weft_resident *resident, const weft_kernel *kernel,
                               weft_scope *scope);

/* Local. Fills in a scope's view of the neighbours, draws apart. */
weft_status weft_space_around(weft_table *table, weft_table *other, weft_neighbourhood *around);

#endif
