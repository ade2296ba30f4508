/* Sorting one rank's rows into cells. <weft/cells.h> has the kinds of index that kernels see. */
#ifndef WEFT_KERNELS_SPACE_H
#define WEFT_KERNELS_SPACE_H

#include "kernels/backend.h"
#include "kernels/channels.h"
#include "kernels/curve.h"
#include "kernels/sample.h"
#include "kernels/views.h"

#include <weft/scope.h>

WEFT_BEGIN_C

/* A row before it is sorted. The first `rows` sources are the own rows. The others are the slots
 * for migrants that arrive, whether or not they hold one; their fields follow the own rows'. */
typedef uint32_t weft_source;

/* An entry of an open-addressed table of tiles, which is never full. */
typedef struct __attribute__((aligned(16))) weft_tile_entry {
    weft_tile_id id;            /* 0 in an empty entry */
    weft_cell_index first_cell; /* 0 in an empty entry, too */
} weft_tile_entry;

/* Collects the tiles that rows lie in. */
typedef struct weft_tile_survey {
    weft_grid grid;
    const void *position;
    weft_tile_id *tiles; /* an open-addressed set of mask + 1 entries, which start as 0 */
    uint64_t *full;      /* set to 1 if a tile found no entry */
    uint32_t mask;
} weft_tile_survey;

/* A counting sort of a table's sources by (cell, id). It writes only to its own arrays and to the
 * table's spare ones, so it can be run again after anything has overflowed. */
typedef struct weft_binning {
    weft_grid grid;
    const weft_tile_entry *directory;
    uint32_t directory_mask;
    weft_cell_index own_begin, own_end, cells;
    weft_routing routing;
    uint32_t *strays; /* how many rows are in a cell that is neither the rank's nor traded */

    uint32_t rows, sources;
    weft_stored_row offset; /* of own row 0, once sorted */
    /* The host knows only that there are at most `rows`. They end where the last sort left them. */
    bool presumed;

    const void *position; /* of each source */
    const uint64_t *id;
    uint32_t *count;              /* of each cell */
    weft_stored_row *begin;       /* the running sum of `count`, from `offset` on */
    weft_cell_index *source_cell; /* WEFT_NO_CELL if the source leaves, strays or is unused */
    uint32_t *ticket;             /* how many of its cell's sources were counted before each */
    weft_source *grouped;         /* the sources that stay, by cell and ticket */

    /* The results. */
    weft_cell_index *cell;   /* of each own row, with WEFT_CELL_BORDER */
    uint32_t *coarse;        /* of each stored row */
    weft_source *row_source; /* of each own row; or NULL if it is not wanted */
    weft_own_row *went_to;   /* of each source that stays; likewise */
    weft_fault *fault;
} weft_binning;

#define WEFT_NO_CELL UINT32_MAX
#define WEFT_MOVED_FIELDS_MAX 16
#define WEFT_MOVED_WIDTH_MAX 32

/* A field of whole words that the sort moves itself. */
typedef struct weft_moved_field {
    const uint32_t *from; /* source 0 */
    uint32_t *to;         /* stored row 0 */
    uint32_t width;
} weft_moved_field;

typedef struct weft_moved_fields {
    weft_moved_field field[WEFT_MOVED_FIELDS_MAX];
    int count;
    weft_view_plan views; /* which it makes too, from the sources */
} weft_moved_fields;

/* Lists the rows of some own cells, those of each in order of id. */
typedef struct weft_row_listing {
    const weft_cell_index *cells;
    uint32_t cell_count;
    uint32_t *counts;
    const uint32_t *before; /* their running sum */
    const weft_stored_row *begin;
    weft_stored_row offset; /* of own row 0 */
    const uint64_t *id;     /* NULL if the rows are in that order already */
    weft_own_row *rows;
} weft_row_listing;

typedef struct weft_space_ops {
    weft_status (*survey)(weft_worker *worker, const weft_tile_survey *survey, int64_t rows);

    weft_status (*clear)(weft_worker *worker, uint32_t *words, int64_t count);
    /* Counts the own rows into their cells, and routes those that other ranks need. */
    weft_status (*count)(weft_worker *worker, const weft_binning *binning);
    /* sums[i] is `first` plus the counts before i. */
    weft_status (*scan)(weft_worker *worker, const uint32_t *counts, uint32_t *sums, int64_t count,
                        uint32_t first);
    /* Puts the sources in order. */
    weft_status (*move)(weft_worker *worker, const weft_binning *binning,
                        const weft_moved_fields *moved);
    /* The same in one pass, with a cell's rows in the order of their tickets. It does not use
     * `grouped`, and it zeroes so many `words`, which may hold the counts. */
    weft_status (*move_unordered)(weft_worker *worker, const weft_binning *binning,
                                  const weft_moved_fields *moved, uint32_t *words, int64_t count);

    /* report[i] = *probes[i], into memory from allocate_host. */
    weft_status (*report)(weft_worker *worker, const uint32_t *const *probes, int count,
                          uint32_t *report);
    weft_status (*count_listed)(weft_worker *worker, const weft_row_listing *listing);
    weft_status (*list)(weft_worker *worker, const weft_row_listing *listing, int64_t rows);
    weft_status (*sample)(weft_worker *worker, const weft_row_sample *sample, int64_t rows);
} weft_space_ops;

extern const weft_space_ops weft_cpu_space_ops, weft_cuda_space_ops;

WEFT_END_C

WEFT_FUNCTION uint32_t weft_tile_hash(weft_tile_id id)
{
    return (uint32_t)((id ^ id >> 29) * 0x9e3779b97f4a7c15U >> 32);
}

/* The index of the entry for this tile, or of the empty one where it would go. */
WEFT_FUNCTION uint32_t weft_directory_find(const weft_tile_entry *entries, uint32_t mask,
                                           weft_tile_id id)
{
    uint32_t at = weft_tile_hash(id) & mask;
    while (entries[at].id != id && entries[at].id)
        at = (at + 1) & mask;
    return at;
}

#endif
