/* The geometry of a space's cells. Cells are grouped in tiles, and numbered x first within a tile.
 * Tiles are long in x so that the three cells of a line of neighbours seldom straddle two. */
#ifndef WEFT_CELLS_H
#define WEFT_CELLS_H

#include <weft/frame.h>

/* The kinds of index. Each is of one rank, and holds until the space's next update. */

/* A cell: WEFT_TILE_CELLS times its tile's number among those that the rank keeps, plus its number
 * in the tile. Tile 0 is always empty, and stands for every tile that the rank does not keep. */
typedef uint32_t weft_cell_index;
/* A row that the rank owns, from 0. */
typedef uint32_t weft_own_row;
/* A row in a table's arrays: the ghosts of lower ranks, the own rows, and then the other ghosts. */
typedef uint32_t weft_stored_row;
/* A stored row as kernels see it, counted from own row 0. So some ghosts are negative. */
typedef int32_t weft_other_row;

#define WEFT_TILE_X_BITS 5
#define WEFT_TILE_X (1U << WEFT_TILE_X_BITS)
#define WEFT_TILE_BITS 9 /* 32 x 4 x 4 cells, or 32 x 16 */
#define WEFT_TILE_CELLS (1U << WEFT_TILE_BITS)

/* A tile has 2^bits cells along the axis. */
WEFT_FUNCTION uint32_t weft_tile_bits(int dimensions, int axis)
{
    uint32_t across = WEFT_TILE_BITS - WEFT_TILE_X_BITS;
    if (axis == 0)
        return WEFT_TILE_X_BITS;
    return dimensions == 3 ? across / 2 : axis == 1 ? across : 0;
}

/* Marks a cell that borders on another rank's. */
#define WEFT_CELL_BORDER 0x80000000U

/* A coarse position is a byte an axis, with at most this many units to a cell. The difference of
 * two, for rows in adjacent cells, then wraps only where it is too large to matter. */
#define WEFT_COARSE_UNITS 85

typedef struct weft_grid {
    uint32_t cells[3];     /* along each axis; 1 for the z of a plane */
    uint32_t tile_bits[3]; /* weft_tile_bits */
    uint32_t units[3];     /* of a coarse position, to a cell; 0 on an axis that has none */
    int32_t coarse_limit;  /* neighbours' squared coarse distances are below this */
    unsigned wraps;        /* one bit an axis: its last cell adjoins its first */
    int curve_bits;        /* of each axis of version 1's Hilbert curve; otherwise negative */
    int dimensions, bits;
    float radius2_f32;
    double radius2;
    int32_t lean[3];                /* by weft_tilt: the units by which a cell's edges lean */
    uint32_t line_step, sheet_step; /* of a whole coarse position, to the next cell in y and in z */
} weft_grid;

/* A tile's lines of cells along x, with the ring of lines around them: 6 x 6, or 18 in a plane. */
#define WEFT_RING_WIDTH 6
#define WEFT_RING_LINES 36

typedef enum weft_stretch {
    WEFT_ALONGSIDE, /* the part of a line that spans the same x as the tile */
    WEFT_BEFORE,    /* the one cell before that */
    WEFT_AFTER,
    WEFT_STRETCHES
} weft_stretch;

/* Cells that the rank does not have are given as those of tile 0's first line, which is empty. */
typedef struct weft_tile {
    weft_cell_index first_cell[WEFT_STRETCHES][WEFT_RING_LINES];
    uint16_t last;   /* the last x in the tile that lies within the grid */
    uint16_t before; /* the same for the tile before it */
} weft_tile;

/* Which of a tile's lines and their ring has this y and z, each of which may be -1. */
WEFT_FUNCTION int weft_ring_line(int dimensions, int y, int z)
{
    return y + 1 + (dimensions == 3 ? (z + 1) * WEFT_RING_WIDTH : 0);
}

/* Where a row lies along each axis. */
typedef struct weft_spot {
    uint32_t cell[3];
    uint32_t within[3]; /* the cell's width is 2^32 */
} weft_spot;

/* Each branch asks for all the coordinates at once. */
WEFT_FUNCTION weft_spot weft_spot_of(const weft_grid *grid, const void *position, int64_t row)
{
    weft_spot spot;
    bool plane = grid->dimensions == 2;
    uint64_t at = (uint64_t)row * (uint32_t)grid->dimensions;
    if (grid->bits == 32) {
        WEFT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            uint64_t raw = axis == 2 && plane ? 0 : ((const uint32_t *)position + at)[axis];
            spot.cell[axis] = (uint32_t)(raw * grid->cells[axis] >> 32);
            spot.within[axis] = (uint32_t)(raw * grid->cells[axis]);
        }
    } else {
        WEFT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            uint64_t raw = axis == 2 && plane ? 0 : ((const uint64_t *)position + at)[axis];
            spot.cell[axis] = (uint32_t)weft_multiply_high(raw, grid->cells[axis]);
            spot.within[axis] = (uint32_t)(raw * grid->cells[axis] >> 32);
        }
    }
    return spot;
}

/* A coarse position's bytes, from the lowest, are y, a guard, z and x. They are Cartesian, even in
 * a tilted box, and count from the corner of the row's line of cells in its tile. They are added
 * with their carries, so only differences mean anything. In one, the guard absorbs y's borrow. */
#define WEFT_COARSE_GUARD 0x100U

WEFT_FUNCTION uint32_t weft_coarse_word(uint32_t x, uint32_t y, uint32_t z)
{
    return (x << 24) + (z << 16) + y;
}

WEFT_FUNCTION uint32_t weft_coarse_of(const weft_grid *grid, const void *position, int64_t row)
{
    weft_spot spot = weft_spot_of(grid, position, row);
    uint64_t part[3];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        part[axis] = (uint64_t)spot.within[axis] * grid->units[axis];
    if (grid->lean[WEFT_XY] | grid->lean[WEFT_XZ] | grid->lean[WEFT_YZ]) {
        part[0] += (uint64_t)((int64_t)spot.within[1] * grid->lean[WEFT_XY] +
                              (int64_t)spot.within[2] * grid->lean[WEFT_XZ]);
        part[1] += (uint64_t)((int64_t)spot.within[2] * grid->lean[WEFT_YZ]);
    }
    uint32_t x = (uint32_t)(part[0] >> 32) + spot.cell[0] % WEFT_TILE_X * grid->units[0];
    return weft_coarse_word(x, (uint32_t)(part[1] >> 32), (uint32_t)(part[2] >> 32)) +
           WEFT_COARSE_GUARD;
}

#endif
