/* A space keeps tables sorted by cell and balanced over the ranks, so that kernels find their
 * rows' neighbours. */
#ifndef WEFT_SPACE_H
#define WEFT_SPACE_H

#include <weft/records.h>

WEFT_BEGIN_C

typedef struct weft_space weft_space;

#define WEFT_SPACE_TABLES_MAX 8

/* Set `size` to the struct's size. Zero is the default of every member but `radius`. */
typedef struct weft_space_options {
    size_t size;
    double radius; /* rows closer than this are neighbours; at most half a periodic axis */
    /* The least width of a cell, and so of the ghost layer [radius; from numerics version 2, more
     * if the rows are dilute]. Cells set the order of neighbours, and so the last bits of sums. */
    double cell_width;
    /* On one rank, send the periodic ghosts through the transport to the rank itself. Results do
     * not change: it measures the cost of the distributed layer. */
    bool loopback;
    /* Above 0, step kernels keep lists of the rows within radius + skin, until a row has moved by
     * half the skin. Their results do not change. Cells are then at least radius + skin wide. */
    double skin;
    /* With loopback, stand in for one rank of many. The ghosts are divided among so many peers.
     * Each round of messages and each agreement of the context then takes the latency, in seconds,
     * and a round also its bytes over the bandwidth, in bytes a second [no limit]. */
    int emulated_peers;
    double emulated_latency, emulated_bandwidth;
} weft_space_options;

/* One rank's share of a space. */
typedef struct weft_space_info {
    int64_t rows, ghosts; /* over all the tables */
    int peers;            /* ranks that it exchanges with */
    int64_t ghost_cells;  /* cells whose rows it receives as ghosts */
    int64_t bookkeeping_bytes;
    int64_t migrants; /* rows that it sent to other ranks in the latest update */
    int64_t plans;    /* updates so far that had to redraw the domains */
    int64_t sorts;    /* updates and advances so far that sorted the rows, and so kept no lists */
} weft_space_info;

/* Local. Makes a space that holds `table`, which has positions and a u64 field "id" of distinct
 * values. The space belongs to the context. */
WEFT_API weft_status weft_space_create(weft_table *table, const weft_space_options *options,
                                       weft_space **space);

/* Local. Adds another table with the same box. */
WEFT_API weft_status weft_space_add(weft_space *space, weft_table *table);

/* Local; waits. Destroys the space before the context does. Its tables remain. */
WEFT_API void weft_space_destroy(weft_space *space);

/* Collective; waits. Call it after rows have moved, been born or been loaded. Sends each row to
 * the rank that owns its cell, orders the rows by (cell, id), and starts the exchange of ghosts,
 * which on a GPU the next neighbour kernel overlaps. It also finds the partners of all links. A
 * rank holds under 2^31 rows of a table. */
WEFT_API weft_status weft_space_update(weft_space *space);

/* Local, like weft_table_add. Declares the struct that step kernels see of this table's rows, which
 * are in a space. Each member is a whole field of 4- or 8-byte numbers, and gets the flag
 * WEFT_GHOST. With a position, the struct has at most WEFT_VIEW_BYTES_MAX bytes. NULL shows
 * weft_nothing. */
WEFT_API weft_status weft_space_show(weft_table *table, const weft_layout *layout);

/* A weft_token among those members, which weft fills in. It needs no field. */
#define WEFT_TOKEN_NAME "weft.token"
// clang-format off
#define WEFT_TOKEN_MEMBER(Struct, member)                                                          \
    {WEFT_TOKEN_NAME, WEFT_U32, offsetof(Struct, member), sizeof(((Struct *)0)->member)}
// clang-format on

/* Collective; may wait. A quicker weft_space_update, which serves step kernels alone. It leaves the
 * rows in no fixed order, so calls that depend on theirs fail until the next weft_space_update. */
WEFT_API weft_status weft_space_advance(weft_space *space);

/* Collective; may wait. Sends the ghosts a WEFT_GHOST field that a kernel has written since the
 * update, and shows it afresh to step kernels. */
WEFT_API weft_status weft_space_refresh(weft_table *table, const char *field);

/* Local, like weft_table_add. Has the space even out the cost of the ranks' rows, and not their
 * number. `field` has an integer for each row of this table, and is not WEFT_RECOMPUTED. Costs
 * count as at least 1 and at most 2^20. A row costs 1 if its table has no such field, as after a
 * call with NULL. No result depends on the costs. */
WEFT_API weft_status weft_space_weigh(weft_table *table, const char *field);

/* Local. The result is the space's, and is brought up to date by each call. */
WEFT_API const weft_space_info *weft_space_describe(weft_space *space);

/* Collective, to share the work. Runs the partitioner and the ghost planner for `total` rows that
 * fill `box` evenly on `ranks` ranks, without allocating any rows. Each member of the result is the
 * largest over those ranks. The result is the context's, and is replaced by the next call. */
WEFT_API weft_status weft_space_estimate(weft_context *context, const weft_box *box,
                                         const weft_space_options *options, int64_t total,
                                         int ranks, const weft_space_info **worst);

WEFT_END_C

#endif
