/* The units of coarse positions, and how far distances may stretch from one box to another. */
#include "lib/space/domain.h"

#include <math.h>

/* An upper triangular matrix, whose columns are a cell's or a box's edges. */
typedef struct edges {
    double length[3], tilt[3];
} edges;

static edges edges_of(const weft_frame *frame, const uint32_t parts[3])
{
    edges e;
    for (int axis = 0; axis < 3; axis++)
        e.length[axis] = axis < frame->dimensions ? frame->span[axis] / parts[axis] : HUGE_VAL;
    for (weft_tilt i = WEFT_XY; i <= WEFT_YZ; i++)
        e.tilt[i] = frame->slope[i] != 0 ? frame->slope[i] * e.length[i == WEFT_XY ? 1 : 2] : 0;
    return e;
}

/* A bound on how much longer a vector gets, if the edges `from` become the edges `to`. */
static double stretch(edges to, edges from)
{
    double ratio[3];
    for (int axis = 0; axis < 3; axis++)
        ratio[axis] = from.length[axis] < HUGE_VAL ? to.length[axis] / from.length[axis] : 0;
    double xy = (to.tilt[WEFT_XY] - ratio[0] * from.tilt[WEFT_XY]) / from.length[1];
    double yz = (to.tilt[WEFT_YZ] - ratio[1] * from.tilt[WEFT_YZ]) / from.length[2];
    double xz = (to.tilt[WEFT_XZ] - ratio[0] * from.tilt[WEFT_XZ] - xy * from.tilt[WEFT_YZ]) /
                from.length[2];
    return fmax(fmax(ratio[0], ratio[1]), ratio[2]) + sqrt(xy * xy + xz * xz + yz * yz);
}

double weft_frame_stretch(const weft_frame *to, const weft_frame *from)
{
    const uint32_t whole[3] = {1, 1, 1};
    return stretch(edges_of(to, whole), edges_of(from, whole));
}

/* With under three cells, two rows' cells do not say which way round the box they are near. */
static bool has_units(const weft_grid *grid, const edges *cell, int axis)
{
    const uint32_t *cells = grid->cells;
    const double *tilt = cell->tilt;
    return cells[axis] >= 3 && (axis != 0 || tilt[WEFT_XY] == 0 || cells[1] >= 3) &&
           (axis == 2 || tilt[axis ? WEFT_YZ : WEFT_XZ] == 0 || cells[2] >= 3);
}

void weft_grid_fit_units(weft_grid *grid, const weft_frame *frame)
{
    edges cell = edges_of(frame, grid->cells);
    double widest = 0;
    for (int axis = 0; axis < 3; axis++)
        widest = has_units(grid, &cell, axis) ? fmax(widest, cell.length[axis]) : widest;
    for (int axis = 0; axis < 3; axis++)
        grid->units[axis] = has_units(grid, &cell, axis)
                                ? (uint32_t)(WEFT_COARSE_UNITS * (cell.length[axis] / widest))
                                : 0;
    for (weft_tilt i = WEFT_XY; i <= WEFT_YZ; i++) {
        int along = i == WEFT_YZ;
        grid->lean[i] = (int32_t)rint(cell.tilt[i] / cell.length[along] * grid->units[along]);
    }
    grid->line_step = weft_coarse_word((uint32_t)grid->lean[WEFT_XY], grid->units[1], 0);
    grid->sheet_step = weft_coarse_word((uint32_t)grid->lean[WEFT_XZ],
                                        (uint32_t)grid->lean[WEFT_YZ], grid->units[2]);
}

int32_t weft_grid_coarse_limit(const weft_grid *grid, const weft_frame *frame, double radius)
{
    edges coarse;
    for (int i = 0; i < 3; i++) {
        coarse.length[i] = grid->units[i];
        coarse.tilt[i] = grid->lean[i];
    }
    /* Truncation errs by under 1 on each axis and a borrow by 1 more on x, a length of sqrt(6).
     * The guard adds at most 1 to the square. */
    double reach = radius * stretch(coarse, edges_of(frame, grid->cells)) + 2.45;
    return (int32_t)(reach * reach) + 2;
}
