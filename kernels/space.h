/* Sorting one rank's rows into cells. */
#ifndef WEFT_KERNELS_SPACE_H
#define WEFT_KERNELS_SPACE_H

#include "kernels/backend.h"
#include "kernels/curve.h"

#include <weft/scope.h>

WEFT_BEGIN_C

/* An entry of an open-addressed table of tiles. */
typedef struct __attribute__((aligned(16))) weft_tile_entry {
    weft_tile_place place; /* 0 in an empty entry */
    uint32_t first_cell;
} weft_tile_entry;

/* Collects the tiles that rows lie in. */
typedef struct weft_tile_survey {
    weft_grid grid;
    const void *position;
    weft_tile_place *places; /* an open-addressed set, and after it a word that says it is full */
    uint32_t mask;
} weft_tile_survey;

/* The migrants to and from one peer. Each direction has a fixed part of a list. */
typedef struct weft_lane {
    uint64_t low, high; /* the peer owns the keys in [low, high) */
    uint32_t send_first, send_room;
    uint32_t receive_first, receive_room;
} weft_lane;

/* A counting sort of a table's rows, and of those that arrive, by (cell, id). The arrivals are
 * stored after the table's own rows, at their places in the list; together they are the sources. */
typedef struct weft_binning {
    weft_grid grid;
    const weft_tile_entry *directory;
    uint32_t directory_mask;
    uint32_t own_begin, own_end, cells;
    const uint32_t *border; /* a bit for each cell; NULL if the rank has no peers */

    const weft_lane *lanes;
    int lane_count;
    uint32_t *leaving;       /* the list of migrants */
    uint32_t *left;          /* how many want each lane */
    const uint32_t *arrived; /* likewise, at the other end */
    uint32_t *strayed;       /* a flag: some row is in no cell of this rank or its peers */
    uint32_t rows, sources;
    uint32_t capacity; /* of the table, in stored rows */

    const void *position;
    const uint64_t *id;
    uint32_t *count;       /* of each cell */
    const uint32_t *begin; /* the running sum of `count` */
    uint32_t *source_cell;
    uint32_t *order;  /* the sources, by cell */
    uint32_t *cell;   /* out: of each owned row */
    uint32_t *coarse; /* out: of each stored row; until then, each source's place in its cell */
    weft_fault *fault;
} weft_binning;

#define WEFT_NO_CELL UINT32_MAX
#define WEFT_CARRIED_FIELDS 16
#define WEFT_CARRIED_WIDTH 32

/* A field of whole words that the sort moves itself. */
typedef struct weft_carried {
    const uint32_t *from; /* source 0 */
    uint32_t *to;         /* stored row 0 */
    uint32_t width;
} weft_carried;

typedef struct weft_cargo {
    weft_carried field[WEFT_CARRIED_FIELDS];
    int fields;
    bool more; /* other fields follow: source_cell is to end as each owned row's source */
} weft_cargo;

/* Lists the rows of some cells. */
typedef struct weft_listing {
    const uint32_t *cells;
    const uint32_t *before; /* the running sum of their counts */
    const uint32_t *begin;
    uint32_t offset;
    uint32_t *rows;
} weft_listing;

typedef struct weft_space_ops {
    weft_status (*keys)(weft_worker *worker, const weft_grid *grid, const void *position,
                        int64_t rows, uint64_t *keys);
    weft_status (*survey)(weft_worker *worker, const weft_tile_survey *survey, int64_t rows);

    weft_status (*clear)(weft_worker *worker, uint32_t *words, int64_t count);
    /* Counts the sources in [first, end) into their cells, and lists the rows that must leave. */
    weft_status (*count)(weft_worker *worker, const weft_binning *binning, uint32_t first,
                         uint32_t end);
    /* sums[i] is the sum of the counts before i. */
    weft_status (*scan)(weft_worker *worker, const uint32_t *counts, uint32_t *sums, int64_t count);
    /* Does nothing if the rows and ghosts exceed the capacity. */
    weft_status (*place)(weft_worker *worker, const weft_binning *binning, const weft_cargo *cargo);

    /* to[index[i]] = from[i] */
    weft_status (*scatter)(weft_worker *worker, uint32_t *to, const uint32_t *index,
                           const uint32_t *from, int64_t count);
    /* report[i] = *probes[i], into memory from allocate_host. */
    weft_status (*report)(weft_worker *worker, const uint32_t *const *probes, int count,
                          uint32_t *report);
    weft_status (*list)(weft_worker *worker, const weft_listing *listing, int64_t cells);
    weft_status (*coarsen)(weft_worker *worker, const weft_grid *grid, const void *position,
                           int64_t rows, uint32_t *coarse);
} weft_space_ops;

extern const weft_space_ops weft_cpu_space_ops, weft_cuda_space_ops;

WEFT_END_C

WEFT_FUNCTION uint32_t weft_place_hash(weft_tile_place place)
{
    return (uint32_t)((place ^ place >> 29) * 0x9e3779b97f4a7c15U >> 32);
}

/* The index of the entry for this place, or of the empty one where it would go. */
WEFT_FUNCTION uint32_t weft_directory_find(const weft_tile_entry *entries, uint32_t mask,
                                           weft_tile_place place)
{
    uint32_t at = weft_place_hash(place) & mask;
    while (entries[at].place != place && entries[at].place)
        at = (at + 1) & mask;
    return at;
}

#endif
