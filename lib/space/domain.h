/* Geometry on the host: the grid, sets of tiles, who owns what, and which cells border on other
 * ranks. Nothing here touches a device, and only weft_partition_find communicates.
 *
 * Tiles at the upper ends of the grid stick out of it. Their cells outside have keys and numbers
 * like any others, and never hold a row. A tile id of 0 is no tile. */
#ifndef WEFT_LIB_SPACE_DOMAIN_H
#define WEFT_LIB_SPACE_DOMAIN_H

#include "kernels/space.h"
#include "lib/base/context.h"

enum {
    WEFT_TILE_LINES = WEFT_TILE_CELLS / WEFT_TILE_X,
    WEFT_DIRECTIONS = 27
};

/* Checks a caller's options, and lays a grid over the frame. */
weft_status weft_grid_read(weft_context *context, const weft_frame *frame,
                           const weft_space_options *given, weft_space_options *options,
                           weft_grid *grid);

/* Fails if the frame is too small for checked options. */
weft_status weft_grid_check(weft_context *context, const weft_frame *frame,
                            const weft_space_options *options);

/* The least width of a cell that checked options allow. */
double weft_least_width(const weft_space_options *options);

/* The grid of a numerics version, with cells of that least width or of `width`, if it is more.
 * Its coarse units, which may change while the cells stay, are left to weft_grid_fit_units. */
weft_grid weft_grid_lay(const weft_frame *frame, const weft_space_options *options, int numerics,
                        double width);

void weft_grid_fit_units(weft_grid *grid, const weft_frame *frame);

/* A bound on how much longer any distance gets, if the frame `from` is reshaped to `to`. */
double weft_frame_stretch(const weft_frame *to, const weft_frame *from);

/* The coarse_limit that finds the rows within a radius, which is at most a cell wide. */
int32_t weft_grid_coarse_limit(const weft_grid *grid, const weft_frame *frame, double radius);

/* Tiles along an axis, and the last cell within the grid of the tile at `along`. */
uint32_t weft_grid_tiles(const weft_grid *grid, int axis);
uint32_t weft_grid_last(const weft_grid *grid, int axis, uint32_t along);

/* The tile in a direction, from 0 to 26 with x fastest, or 0 beyond an edge of the grid.
 * *wrapped says whether the step crosses a periodic face. */
weft_tile_id weft_grid_step(const weft_grid *grid, weft_tile_id id, int direction, bool *wrapped);

typedef struct weft_keyed_tile {
    weft_cell_key key; /* of its first cell */
    weft_tile_id id;
} weft_keyed_tile;

/* By key, for qsort. */
int weft_compare_tiles(const void *a, const void *b);

/* How many of the sorted tiles lie wholly below a key. */
size_t weft_tiles_before(const weft_keyed_tile *tiles, size_t count, weft_cell_key key);

/* Tiles, with a directory of them in the form that the device uses. It starts as zeros. The tiles
 * are in the order of adding, and have no cells, until the set is numbered. */
typedef struct weft_tile_set {
    weft_keyed_tile *tiles;
    size_t count;
    weft_tile_entry *directory;
    uint32_t mask;
} weft_tile_set;

bool weft_tile_set_has(const weft_tile_set *set, weft_tile_id id);
weft_status weft_tile_set_add(weft_context *context, weft_tile_set *set, const weft_grid *grid,
                              weft_tile_id id);
/* Sorts the tiles by key, and numbers their cells in that order, from tile 1 on. */
void weft_tile_set_number(weft_tile_set *set);
/* After that: the first cell of a tile (0 if it is absent), and of the cells from a key on. */
weft_cell_index weft_tile_set_cell(const weft_tile_set *set, weft_tile_id id);
weft_cell_index weft_tile_set_bound(const weft_tile_set *set, weft_cell_key key);
/* Where the cells in and around a tile are. Those across a periodic face are `wrap_shift` on. */
void weft_tile_describe(const weft_grid *grid, const weft_tile_set *set, uint32_t wrap_shift,
                        weft_tile_id id, weft_tile *tile);
void weft_tile_set_free(weft_tile_set *set);

/* Rank r owns the keys in [splitters[r], splitters[r + 1]). */
typedef struct weft_partition {
    const weft_grid *grid;
    const weft_cell_key *splitters;
    int ranks, rank;
    bool loopback;
} weft_partition;

/* Whether the rank owns any cell of the tile with this key. */
bool weft_partition_touches(const weft_partition *partition, weft_cell_key key);

/* Finds splitters that give each rank its share of `total` rows, as nearly as whole cells allow.
 * They start as zeros, or as an earlier result. That takes fewer rounds to adjust, and each
 * splitter may then be off by a thousandth of a share. */
weft_status weft_partition_find(weft_context *context, const weft_grid *grid,
                                weft_status (*below)(void *, const uint64_t *, int, int64_t *),
                                void *state, int64_t total, int ranks, weft_cell_key *splitters);

#define WEFT_NOBODY (-1)

/* The cells of one tile that one peer needs as ghosts: a bit for each, a word for each line. */
typedef struct weft_patch {
    weft_keyed_tile tile;
    uint32_t line[WEFT_TILE_LINES];
    int32_t peer;
    int32_t also; /* WEFT_NOBODY; or this is only the part of a patch that this rank needs too */
} weft_patch;

typedef struct weft_patches {
    weft_patch *items;
    size_t count, room;
} weft_patches;

/* Replaces `patches` by those that the rank sends from these tiles, by peer and then by key. They
 * hold only cells that the rank owns, and none is empty. */
weft_status weft_patches_find(weft_context *context, const weft_partition *partition,
                              const weft_keyed_tile *tiles, size_t count, weft_patches *patches);

/* Adds to such patches the parts that their peers share, in no order. */
weft_status weft_patches_introduce(weft_context *context, weft_patches *patches);

weft_status weft_patches_add(weft_context *context, weft_patches *patches, weft_patch patch);
/* By peer, and then by key. */
void weft_patches_sort(weft_patches *patches);

int weft_patch_cells(const weft_patch *patch);

/* The bytes that one table's bookkeeping takes on a rank, rows apart. */
int64_t weft_bookkeeping_bytes(int64_t tiles, int64_t sent_cells, int64_t received_cells,
                               int ranks);

#endif
