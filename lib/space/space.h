/* The inside of a space.
 *
 * A plan says which tiles the rank keeps, which of their cells it owns, and which it exchanges with
 * which peers. While the plan fits the rows, an update talks to those peers alone. Each table has a
 * cell list, and its rows are stored in cell order: the ghosts of lower ranks, the own rows, the
 * ghosts of higher ranks.
 *
 * What holds after an update:
 * - Every own row is in a cell of [own_begin, own_end), and the rows of a cell are in order of id.
 * - Every such cell that adjoins another rank's is sent to that rank, whether it holds rows or not.
 *   So a rank has all the neighbours of its rows.
 * - Two ranks are each other's peers or neither is, and they agree on the cells and the rooms
 *   between them. Peers trade ghosts, or else both border on one cell of a third rank, to which
 *   either may lose a row. With loopback, the one rank is its own peer.
 * - All ranks have the same splitters. Rank r's keys are [splitters[r], splitters[r + 1]), which
 *   may be none. Only a new plan changes them. */
#ifndef WEFT_LIB_SPACE_SPACE_H
#define WEFT_LIB_SPACE_SPACE_H

#include "kernels/trade.h"
#include "lib/space/balance.h"
#include "lib/space/domain.h"
#include "lib/state/table.h"

enum {
    WEFT_OUT,
    WEFT_IN,
    WEFT_WAYS
};

/* A peer's part of space->post, in one direction. It starts with the counts of all its channels,
 * and the migrants. */
typedef struct weft_parcel {
    size_t at, ghosts_at, end;
} weft_parcel;

typedef struct weft_peer {
    int rank;                             /* with loopback, only a number */
    uint32_t sent_first, sent_count;      /* its part of the plan's listed_cells */
    weft_cell_index begin_cell, end_cell; /* its ghosts lie in these cells */
    uint32_t room[WEFT_SPACE_TABLES_MAX][WEFT_WAYS][WEFT_CHANNEL_KINDS]; /* 0 for the least */
    weft_parcel parcel[WEFT_WAYS];
} weft_peer;

/* All zeros until it is made. The blocks are device memory; the last four are empty without peers.
 */
typedef struct weft_plan {
    /* What the rest is made from. A received patch has its sender as its `peer`. */
    weft_tile_set own_tiles;
    weft_patches sent_patches, received_patches;

    weft_peer *peers; /* in rank order, and then the rank itself: see kernels/channels.h */
    int peer_count;   /* without that last one */
    weft_cell_index cells, own_begin, own_end;
    weft_cell_index ghost_shift; /* from a cell to its ghost: 0 except with loopback */
    uint32_t directory_mask;
    bool whole;   /* the rank is alone and has every tile, so no row can leave or stray */
    bool exposed; /* interior rows may look at cells that are laid out with the ghosts */
    uint32_t sent, listed, received, traded; /* cells */
    weft_block directory; /* weft_tile_entry, for each tile that the rank keeps */
    weft_block tiles;     /* weft_tile, by number */
    weft_parts parts[WEFT_PART_WIDTHS];
    weft_block part_lists; /* which those point into */
    /* The first `sent` are the cells for each peer in turn, and the rest are the border: every cell
     * that is sent, once. */
    weft_block listed_cells;
    weft_block traded_cells, first_target, targets; /* as in weft_routing */
} weft_plan;

typedef struct weft_peer_report {
    uint32_t count[WEFT_WAYS][WEFT_CHANNEL_KINDS]; /* which may be more than had room */
    uint32_t sent_begin, sent_end;                 /* its part of the listed rows */
    weft_stored_row ghost_begin, ghost_end;
} weft_peer_report;

/* What the device tells the host about one table. The early part comes once the rows are routed,
 * and depends on no other rank. The late part follows the exchange, and comes again, with the
 * listed rows and each peer's ghosts filled in, for a listing. */
typedef struct weft_report {
    uint32_t fault; /* a weft_fault_kind */
    uint32_t strays;
    uint32_t overflowed;         /* a flag: some channel had no room */
    uint32_t outgrown;           /* a flag: the kept lists may miss a pair or a partner */
    weft_stored_row earlier_end; /* own_end, as the sort before left it */

    weft_stored_row own_end;
    uint32_t sent, listed; /* rows in the plan's cells of those names */
    weft_peer_report peer[];
} weft_report;

/* The device has reached these points. */
typedef enum weft_space_event {
    WEFT_REPORTED_EARLY,
    WEFT_REPORTED_LATE,
    WEFT_SORTED,
    WEFT_FORKED, /* the main stream, for the side one to follow */
    WEFT_JOINED, /* and the reverse */
    WEFT_SPACE_EVENTS
} weft_space_event;

/* Some of a table's fields, laid out as a record. `columns` has room for all. */
typedef struct weft_packing {
    weft_column *columns;
    int count;
    size_t bytes;
    uint32_t position_offset, id_offset;
} weft_packing;

/* The partners that a rank trades beyond the ghosts of cells: see lib/space/partners.h. They are
 * stored from list->end on. */
typedef struct weft_far_ghosts {
    weft_route route; /* empty if there are none */
    weft_block rows;  /* weft_own_row: those that are sent */
    weft_block out, in;
} weft_far_ghosts;

/* What a table shows to step kernels, and what the space keeps for them: see lib/space/views.h. */
typedef struct weft_shown_member {
    weft_name name;
    weft_type type;
    uint32_t first_word, words; /* in a view */
} weft_shown_member;

typedef struct weft_shown {
    weft_shown_member members[WEFT_VIEW_WORDS_MAX];
    int count;
    uint32_t offset, bytes; /* of the user's struct in a view; 0 until the table shows something */
    uint32_t words;         /* of a view */
    uint64_t hash;
} weft_shown;

typedef struct weft_kept_lists {
    weft_block windows;
    uint32_t room;         /* in each list */
    int64_t sort;          /* the space's info.sorts when they were made; 0 for never */
    bool crowded;          /* a list would be too long, so rows sweep afresh until the next sort */
    float density[2];      /* of the two tables, as in weft_step_scope */
    int64_t density_until; /* the sort at which that is measured again */
} weft_kept_lists;

/* A table in a space. */
typedef struct weft_cell_list {
    weft_table *table;
    weft_stamp planned; /* the schema that the plan was made for; 0 if there is no plan */
    weft_stamp sorted;  /* the weft_placement that the cells were made from */

    /* These follow the plan and the channels' rooms. */
    weft_packing migrant;
    weft_block channels, leaving; /* as in weft_routing */
    uint32_t upper_room;          /* for ghosts after the own rows; binning.offset is that before */
    weft_block counters;          /* everything that a sort starts by zeroing */
    int64_t counter_words;
    bool cleared;    /* they are zero already, apart from `moved` */
    uint32_t *moved; /* among them: the flag that weft_move raises, and then `outgrown` */
    weft_block begin;
    weft_block ghost_cells, ghost_slots;     /* the arrays of ghost_binning */
    weft_block listed_counts, listed_before; /* rows of each listed cell, and their running sum */
    weft_block probes;                       /* where each word of the report comes from */
    weft_report *report;                     /* pinned */
    weft_binning binning;
    weft_ghost_binning ghost_binning;
    weft_moved_fields moved_fields;
    weft_stored_row first, end; /* of the rows and ghosts of the last sort */

    /* These follow the rows. The first five are the binning's arrays. Two more share their
     * memory, to save 8 bytes a row. A source's `went_to` replaces its `source_cell`. The tickets
     * lie in `coarse` if the move is ordered, which reads them all first, and otherwise in
     * `grouped`. */
    weft_block source_cell, grouped, row_source, cell, coarse;
    weft_block listed_rows;           /* weft_own_row */
    weft_block ghosts_out, ghosts_in; /* for ghosts that are sent again */
    bool sought;                      /* the last update looked for partners in this table */
    weft_far_ghosts far;
    size_t ghost_room; /* bytes for each ghost in a buffer */

    /* The fields of the ghosts that are under way; `bytes` is 0 if there are none. */
    weft_packing ghost;
    weft_viewing viewing; /* how their views are to be made; without `views`, they are not */

    weft_block views;   /* of each stored row */
    weft_block anchors; /* with a skin: where each own row was at the last sort */
    weft_kept_lists kept[WEFT_SPACE_TABLES_MAX]; /* for each table that it may visit */
} weft_cell_list;

struct weft_space {
    weft_context *context;
    weft_space_options options;
    weft_grid grid;
    weft_cell_list lists[WEFT_SPACE_TABLES_MAX];
    int list_count;
    weft_shown shown[WEFT_SPACE_TABLES_MAX]; /* by each table. Either all show something, or none */
    int64_t view_step;                       /* the step of the latest update or advance */
    uint64_t view_box;                       /* its weft_frame_hash */
    weft_frame sorted_frame; /* of the last sort, to which the grid's units belong */
    int64_t advances;        /* since the last sort, that have kept the lists */
    int32_t kept_limit;      /* a coarse_limit for radius + skin */
    int unwatched;           /* advances since one last waited for the device */

    weft_cell_key *splitters; /* for each rank, and UINT64_MAX */
    weft_plan plan;
    weft_balance balance;
    weft_block post;        /* every peer's parcels */
    weft_message *messages; /* room for one to and one from each peer, for each table */
    bool rooms_changed;     /* or the records, since the channels were laid out */

    /* These are the same on all ranks, and count sorts as info.sorts does. */
    int64_t fitted;       /* the last that fitted the rooms to the traffic */
    int64_t strayed;      /* the last that met strays */
    int64_t homing_until; /* earlier ones send the rows home first, since strays are common */

    void *events[WEFT_SPACE_EVENTS];
    bool ordered;  /* the last sort put each cell's rows in order of id */
    bool presumed; /* it has not been checked, and the tables' `rows` are bounds: see presume.h */
    enum {
        WEFT_GHOSTS_AT_REST,
        WEFT_GHOSTS_NEW,   /* of a sort, and under way on the context's side stream */
        WEFT_GHOSTS_RESENT /* likewise */
    } ghosts;
    enum {
        WEFT_UNLISTED,
        WEFT_LISTING,
        WEFT_LISTED
    } listing;       /* of the listed cells' rows, since the last sort */
    bool list_early; /* the sort before needed it */
    weft_space_info info;
};

/* Of a table that is in a space. */
weft_cell_list *weft_cell_list_of(const weft_table *table);

/* The stamp of what decides a table's cells and their order: its positions and ids. */
weft_stamp weft_placement(const weft_table *table);

/* Whether the table is in a space, and the host has not changed its placement since an update. */
bool weft_is_sorted(const weft_table *table);

/* Whether the neighbours that kernels see, ghosts included, hold what the store holds. */
bool weft_is_shared(const weft_table *table, const weft_store *store);

/* Whether all its tables have a plan, which is the same on all ranks. It may be out of date. */
bool weft_space_is_planned(const weft_space *space);

/* Says that an update or advance is being made for the present step and box. */
void weft_space_note_view(weft_space *space);

/* A hash of what every rank must have given the space. */
uint64_t weft_space_hash(const weft_space *space);

/* Collective. What an update and an advance share, once the sets of links and the views have been
 * checked: sorts the rows into cells, with or without an order, and starts on ghosts and partners.
 */
weft_status weft_space_sort(weft_space *space, bool ordered);

/* Collective. An update that keeps even the recomputed fields, and shows them. */
weft_status weft_space_restore_order(weft_space *space);

/* Collective. weft_agree_most, and that the ranks have the same space, seed, step and values. */
weft_status weft_space_agree(weft_space *space, weft_status status, int64_t most[2]);

/* Collective. Balances the rows over the ranks, and makes a plan for them. */
weft_status weft_space_replan(weft_space *space);

/* Collective; waits. Sends each row that the present splitters give to another rank to that rank,
 * for one pass over the positions plus the rows that move, and adds them to info.migrants. A table
 * that sends or gets rows is then in no order, and may have grown and so lost its spare arrays. Its
 * offset, the plan and the cell lists remain. The other tables are untouched. After a failure,
 * each table has either sent all such rows or none. */
weft_status weft_space_send_home(weft_space *space);

/* Local. This rank's load if its tables had so many rows; with NULL, for those that they have. It
 * waits for the device only to weigh a table that has costs, which it does in one sort of 32. */
weft_status weft_space_load(weft_space *space, const int64_t *rows, int64_t *load);

/* Whether a planned space needs new domains, given the largest load of any rank. It changes
 * nothing, and is the same on all ranks. It is false for the loads that a new plan has just given.
 */
bool weft_space_is_lopsided(const weft_space *space, int64_t fullest);

/* Collective. Makes the plan for the rows that each rank holds. */
weft_status weft_plan_make(weft_space *space);
/* Collective. Brings the plan up to date with the ranks that are `lacking` tiles for their rows.
 * Only they and their peers do any work, and for them it has *changed. */
weft_status weft_plan_mend(weft_space *space, bool lacking, bool *changed);
void weft_plan_free(weft_space *space);

/* Local. Lists the plan's peers and traded cells from its patches, for these numbered tiles. The
 * host's copy of weft_routing.traded is for free(), even after a failure. */
weft_status weft_borders_make(weft_space *space, const weft_tile_set *set,
                              weft_traded_cells **traded);

/* Local. Lists the plan's parts, from the host's copies of its tiles and traded cells. */
weft_status weft_parts_make(weft_space *space, const weft_tile *tiles,
                            const weft_traded_cells *traded);

/* Local. Take the memory that follows the plan; that follows the rooms; that follows the rows. */
weft_status weft_space_follow_plan(weft_space *space);
weft_status weft_space_follow_rooms(weft_space *space);
weft_status weft_cell_list_follow_rows(weft_space *space, weft_cell_list *list);
void weft_cell_list_free(weft_space *space, weft_cell_list *list);

/* Local. Has the device write that part of each list's report, and then mark the event. */
weft_status weft_space_report(weft_space *space, weft_worker *worker, weft_space_event part);

/* Local. Gives every channel its place in space->post, and `channels` a copy: for each table and
 * way in turn, WEFT_CHANNEL_KINDS for each peer. It is for free(), even after a failure. */
weft_status weft_channels_lay_out(weft_space *space, weft_channel **channels);

/* Local, on all ranks at once. Fits the rooms to the counts in the late reports. */
void weft_channels_fit(weft_space *space);

/* Whether a sort's ghosts are so many that they travel apart, on the side stream. */
bool weft_ghosts_travel_apart(const weft_space *space);

/* The messages with the parcels' counts and migrants, or with their ghosts, or with both. */
weft_traffic weft_channels_traffic(const weft_space *space, bool migrants, bool ghosts);

/* Lays out the fields that have all the flags `with` and none of `without`, where they are now. */
void weft_packing_set(weft_packing *packing, const weft_table *table, unsigned with,
                      unsigned without);

/* Local. Unpacks records into the rows from `first` on, which counts from own row 0. */
weft_status weft_packing_unpack(weft_worker *worker, weft_packing *packing, int64_t first,
                                int64_t count, const void *records);

/* Sets `fields` to those from *next on, and moves that on. False if there are no more. */
bool weft_packing_batch(const weft_packing *packing, int *next, weft_traded_fields *fields);

/* Builds traffic in space->messages. */
weft_traffic weft_space_traffic(const weft_space *space);
void weft_traffic_add(const weft_space *space, weft_traffic *traffic, const weft_peer *peer,
                      weft_block send, weft_block receive);

/* Local. Has one of the context's streams wait for what the other has queued so far. */
weft_status weft_space_fork(weft_space *space);
weft_status weft_space_join(weft_space *space);

/* Local. Makes room in a block for rows whose number varies from step to step. */
weft_status weft_rows_reserve(weft_worker *worker, weft_block *block, size_t rows, size_t bytes);

/* Collective. Sends the far ghosts, on the main stream. No other ghosts are under way. */
weft_status weft_far_ghosts_send(weft_cell_list *list);

/* Local. Once a sort has been accepted: puts its ghosts in place, or notes that they are under way.
 */
weft_status weft_ghosts_expect(weft_space *space);

/* Collective. Starts messages of ghosts on the side stream. */
weft_status weft_ghosts_send(weft_space *space, const weft_traffic *traffic);

/* Local. Notes that all of a table's ghost fields are on their way. */
void weft_ghosts_note(weft_cell_list *list);

/* Collective. Starts sending every table's ghosts again. The rows have been listed. */
weft_status weft_ghosts_resend(weft_space *space);

/* Local. Lists the rows of the plan's listed cells, unless that has been done since the last sort.
 * The worker has put the ghosts in place. The first only starts it, and the second waits. */
weft_status weft_listing_start(weft_space *space, weft_worker *worker);
weft_status weft_listing_finish(weft_space *space, weft_worker *worker);

/* Local. Lets the ghosts that are under way arrive, ahead of later work on the main stream. */
weft_status weft_ghosts_finish(weft_space *space);

/* Collective. Runs a neighbour kernel: the interior while the ghosts travel, then the border. */
weft_status weft_ghosts_launch(weft_cell_list *list, const weft_kernel *kernel, weft_scope *scope);
weft_status weft_ghosts_launch_step(weft_cell_list *list, const weft_kernel *kernel,
                                    weft_step_scope *step);

/* Local. Fills in where a scope finds the neighbours, draws apart. */
weft_status weft_space_around(weft_table *table, weft_table *other, weft_neighbourhood *around);

#endif
