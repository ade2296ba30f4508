/* The global order of cells.
 *
 * Tiles follow a curve, and within a tile cells are numbered x first. A cell's key is its tile's
 * key followed by its number in the tile. The curve belongs to the numerics version. That of
 * version 2 is fitted to the box, so that a range of keys is a compact region at any size. */
#ifndef WEFT_KERNELS_CURVE_H
#define WEFT_KERNELS_CURVE_H

#include <weft/cells.h>

/* So that a key fits 63 bits. */
#define WEFT_AXIS_BITS 21
#define WEFT_AXIS_CELLS_MAX (1U << WEFT_AXIS_BITS)

/* A grid's curve_bits, if its curve is the fitted one. */
#define WEFT_CURVE_FITTED (-1)

/* A cell's position along the curve. It is the same on all ranks. */
typedef uint64_t weft_cell_key;

/* A tile's coordinates, 21 bits each, and a top bit so that 0 can stand for no tile. */
typedef uint64_t weft_tile_id;

WEFT_FUNCTION weft_tile_id weft_tile_id_of(uint32_t x, uint32_t y, uint32_t z)
{
    return (uint64_t)1 << 63 | (uint64_t)z << 42 | (uint64_t)y << 21 | x;
}

WEFT_FUNCTION uint32_t weft_tile_axis(weft_tile_id id, int axis)
{
    return (uint32_t)(id >> 21 * axis) % WEFT_AXIS_CELLS_MAX;
}

/* Skilling's method: undo the curve's turns from the top level down, then read the interleaved
 * bits as a Gray code. */
WEFT_FUNCTION uint64_t weft_hilbert(uint32_t x, uint32_t y, uint32_t z, int axes, int bits)
{
    uint32_t point[3] = {x, y, z};
    uint64_t code = 0;
    for (int level = bits - 1; level >= 0; level--) {
        uint32_t below = (1U << level) - 1;
        WEFT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            if (axis >= axes)
                break;
            uint32_t bit = point[axis] >> level & 1;
            uint32_t swapped = bit ? 0 : (point[0] ^ point[axis]) & below;
            point[axis] ^= swapped;
            point[0] ^= bit ? below : swapped;
            code = code << 1 | bit;
        }
    }
    for (int shift = 1; shift < 64; shift *= 2)
        code ^= code >> shift;
    return code;
}

/* Version 1: cubes of 32 cells a side follow a Hilbert curve, and the tiles of a cube follow one in
 * y and z. */
WEFT_FUNCTION uint64_t weft_cubic_curve(const weft_grid *grid, weft_tile_id id)
{
    uint32_t x = weft_tile_axis(id, 0);
    uint32_t y = weft_tile_axis(id, 1);
    uint32_t z = weft_tile_axis(id, 2);
    int across = WEFT_TILE_X_BITS - (int)grid->tile_bits[1]; /* tiles in a cube's side, as bits */
    uint64_t cube = weft_hilbert(x, y >> across, z >> across, grid->dimensions, grid->curve_bits);
    uint32_t within = (1U << across) - 1;
    uint64_t tile = weft_hilbert(y & within, z & within, 0, grid->dimensions - 1, across);
    return cube << across * (grid->dimensions - 1) | tile;
}

/* One axis of a block of tiles. Its last tile may be thin. */
typedef struct weft_block_side {
    uint32_t cells, tile_bits;
    uint32_t at;        /* the first cell of the tile that is sought */
    uint32_t backwards; /* 1 if the curve enters the block at the upper end */
} weft_block_side;

WEFT_FUNCTION weft_block_side weft_grid_side(const weft_grid *grid, weft_tile_id id, int axis)
{
    uint32_t bits = grid->tile_bits[axis];
    weft_block_side side = {grid->cells[axis], bits, weft_tile_axis(id, axis) << bits, 0};
    return side;
}

WEFT_FUNCTION uint64_t weft_side_tiles(weft_block_side side)
{
    return ((side.cells - 1) >> side.tile_bits) + 1;
}

/* The face between tiles that is nearest to the middle. */
WEFT_FUNCTION uint32_t weft_side_cut(weft_block_side side)
{
    return ((side.cells >> side.tile_bits) + 1) / 2 << side.tile_bits;
}

/* The cells on the thinner side of that; 0 for a single tile. */
WEFT_FUNCTION uint32_t weft_side_half(weft_block_side side)
{
    uint32_t cut = weft_side_cut(side);
    return cut < side.cells - cut ? cut : side.cells - cut;
}

WEFT_FUNCTION void weft_sides_swap(weft_block_side *a, weft_block_side *b, bool wanted)
{
    weft_block_side first = *a;
    *a = wanted ? *b : first;
    *b = wanted ? first : *b;
}

WEFT_FUNCTION uint64_t weft_block_tiles(const weft_block_side side[3])
{
    return weft_side_tiles(side[0]) * weft_side_tiles(side[1]) * weft_side_tiles(side[2]);
}

/* Narrows a block to the one of its 2^axes parts that holds the tile, turned as Hilbert's curve
 * turns it, and returns the number of tiles in the parts before. The curve leaves a block at the
 * other end of side 0 from where it entered. */
WEFT_FUNCTION uint64_t weft_block_narrow(weft_block_side side[3], int axes)
{
    uint64_t before = 0;
    uint32_t part = 0; /* the parts are visited in the order of a Gray code */
    WEFT_UNROLL
    for (int i = 0; i < 3; i++) {
        if (i >= axes)
            break;
        uint64_t whole = weft_block_tiles(side);
        uint32_t cut = weft_side_cut(side[i]);
        uint32_t upper = side[i].at >= cut;
        side[i].cells = upper ? side[i].cells - cut : cut;
        side[i].at -= upper ? cut : 0;
        part = part << 1 | ((part ^ upper ^ side[i].backwards) & 1);
        before += part & 1 ? whole - weft_block_tiles(side) : 0;
    }
    uint32_t even = part ? (part - 1) & ~1U : 0;
    uint32_t entry = (even ^ even >> 1) << (3 - axes);
    WEFT_UNROLL
    for (int i = 0; i < 3; i++)
        side[i].backwards ^= entry >> (2 - i) & 1;
    bool outermost = part == 0 || part + 1 == 1U << axes;
    int exit = outermost ? axes - 1 : axes == 3 && part != 3 && part != 4;
    weft_sides_swap(&side[0], &side[1], exit == 1);
    weft_sides_swap(&side[0], &side[2], exit == 2);
    return before;
}

/* Version 2: the number of tiles before this one on a Hilbert curve that halves a block along its
 * long axes only. An axis is as long as its thinner half, so a thin remainder stays with the tile
 * beside it until the other axes are as thin. The curve jumps where a block is too short along the
 * axis that it would leave by. */
WEFT_FUNCTION uint64_t weft_fitted_curve(const weft_grid *grid, weft_tile_id id)
{
    weft_block_side side[3] = {weft_grid_side(grid, id, 0), weft_grid_side(grid, id, 1),
                               weft_grid_side(grid, id, 2)};
    weft_sides_swap(&side[0], &side[1], side[1].cells > side[0].cells);
    weft_sides_swap(&side[0], &side[2], side[2].cells > side[0].cells);
    for (uint64_t before = 0;;) {
        weft_sides_swap(&side[1], &side[2], weft_side_half(side[2]) > weft_side_half(side[1]));
        uint32_t first = weft_side_half(side[0]), second = weft_side_half(side[1]);
        uint32_t longest = first > second ? first : second;
        if (longest == 0)
            return before;
        if (2 * first < longest) {
            weft_sides_swap(&side[0], &side[1], true);
            continue;
        }
        /* 11/16 is about the square root of a half. */
        int axes =
            1 + (16 * second >= 11 * longest) + (16 * weft_side_half(side[2]) >= 11 * longest);
        before += weft_block_narrow(side, axes);
    }
}

/* The key of the tile's first cell. */
WEFT_FUNCTION weft_cell_key weft_tile_key(const weft_grid *grid, weft_tile_id id)
{
    bool fitted = grid->curve_bits == WEFT_CURVE_FITTED;
    return (fitted ? weft_fitted_curve(grid, id) : weft_cubic_curve(grid, id)) << WEFT_TILE_BITS;
}

/* Those of the whole grid. */
WEFT_FUNCTION uint64_t weft_tile_count(const weft_grid *grid)
{
    uint64_t tiles = 1;
    for (int axis = 0; axis < 3; axis++)
        tiles *= weft_side_tiles(weft_grid_side(grid, 0, axis));
    return tiles;
}

/* Every key has at most this many bits. */
WEFT_FUNCTION int weft_cell_key_bits(const weft_grid *grid)
{
    if (grid->curve_bits != WEFT_CURVE_FITTED)
        return grid->dimensions * (grid->curve_bits + WEFT_TILE_X_BITS);
    int bits = 0;
    while ((weft_tile_count(grid) - 1) >> bits)
        bits++;
    return bits + WEFT_TILE_BITS;
}

typedef struct weft_address {
    weft_tile_id tile;
    uint32_t cell; /* in the tile */
} weft_address;

WEFT_FUNCTION weft_address weft_address_of(const weft_grid *grid, const void *position, int64_t row)
{
    weft_spot spot = weft_spot_of(grid, position, row);
    uint32_t tile[3];
    uint32_t cell = 0;
    WEFT_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        uint32_t along = spot.cell[axis];
        uint32_t bits = grid->tile_bits[axis];
        tile[axis] = along >> bits;
        cell = cell << bits | (along & ((1U << bits) - 1));
    }
    weft_address address = {weft_tile_id_of(tile[0], tile[1], tile[2]), cell};
    return address;
}

#endif
