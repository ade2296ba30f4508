#include "lib/space/width.h"

#include "lib/space/crowding.h"
#include "lib/space/space.h"

#include <string.h>

/* These belong to numerics version 2. */
enum {
    EPOCH_STEPS = 1024, /* a choice lasts until the step reaches a multiple of this */
    /* A grid is small enough with so many cells for each row, or in all. */
    CELLS_PER_ROW = 8,
    CELLS_FLOOR = 1 << 14
};
#define RUNG 1.25     /* the ratio of one width to the one before */
#define FEW_MATES 0.5 /* in a row's cell: its neighbour loop hardly notices them */

/* The grids that a space may have, by level. Level 0 has the narrowest cells. */
typedef struct ladder {
    const weft_frame *frame;
    const weft_space_options *options;
    int numerics;
} ladder;

static bool may_widen(const ladder *grids)
{
    return grids->numerics >= 2 && grids->options->cell_width == 0;
}

/* 0 at level 0, so that those cells follow the options of a later run. */
static double width_at(const ladder *grids, int level)
{
    double width = weft_least_width(grids->options);
    for (int i = 0; i < level; i++)
        width *= RUNG;
    return level ? width : 0;
}

static weft_grid grid_at(const ladder *grids, int level)
{
    return weft_grid_lay(grids->frame, grids->options, grids->numerics, width_at(grids, level));
}

/* The lowest level whose whole grid is small enough. */
static int top_level(const ladder *grids, int64_t rows)
{
    double most = weft_max_f64(CELLS_PER_ROW * (double)rows, CELLS_FLOOR);
    for (int level = 0;; level++) {
        weft_grid grid = grid_at(grids, level);
        if ((double)weft_tile_count(&grid) * WEFT_TILE_CELLS <= most)
            return level;
    }
}

weft_grid weft_grid_for_even_rows(const weft_frame *frame, const weft_space_options *options,
                                  int numerics, int64_t rows)
{
    ladder grids = {frame, options, numerics};
    return grid_at(&grids, may_widen(&grids) ? top_level(&grids, rows) : 0);
}

/* Only tiles near rows are kept. So cells widen while a row's tile is nearly empty, or while it
 * costs nothing: a droplet keeps its narrow cells, however large the box. */
static bool pays_to_widen(const ladder *grids, const weft_crowding *crowding, int level)
{
    weft_grid present = grid_at(grids, level), wider = grid_at(grids, level + 1);
    return weft_tile_mates(crowding, &present) * CELLS_PER_ROW < WEFT_TILE_CELLS ||
           weft_cell_mates(crowding, &wider) <= FEW_MATES;
}

/* A bisection, after a look at the bottom. */
static int climb(const ladder *grids, const weft_crowding *crowding, int top)
{
    int low = 0;
    for (int level = 0; low < top; level = low + (top - low) / 2) {
        if (pays_to_widen(grids, crowding, level))
            low = level + 1;
        else
            top = level;
    }
    return low;
}

/* Ranks that differ in what led them here fail together. */
static weft_status meet(weft_space *space)
{
    return weft_space_agree(space, WEFT_OK, (int64_t[2]){0, 0});
}

static weft_status choose_width(weft_space *space, const ladder *grids, int64_t rows, double *width)
{
    int level = top_level(grids, rows);
    weft_status status = WEFT_OK;
    if (level > 0 && rows > 1) {
        WEFT_TRY(meet(space));
        weft_crowding crowding = {0};
        status = weft_crowding_sample(space, rows, &crowding);
        if (status == WEFT_OK)
            level = climb(grids, &crowding, level);
        weft_crowding_free(&crowding);
    }
    *width = width_at(grids, level);
    return status;
}

/* Finds the tables' choice and their rows, and returns whether it suits so many. */
static bool recall(const weft_space *space, weft_cell_choice *kept, int64_t *rows)
{
    *rows = 0;
    for (int i = 0; i < space->list_count; i++) {
        const weft_table *table = space->lists[i].table;
        *rows += table->total;
        if (!kept->made)
            *kept = table->cells;
    }
    return kept->made && *rows / 2 <= kept->rows && kept->rows / 2 <= *rows;
}

/* Brings `kept` up to date, and gives the width for this update. */
static weft_status review(weft_space *space, const ladder *grids, weft_cell_choice *kept,
                          double *width)
{
    const weft_context *context = space->context;
    int64_t rows;
    bool fits = recall(space, kept, &rows);
    bool reviewing = !context->incidental && (!kept->made || kept->step != context->step);
    bool expired = reviewing && kept->step / EPOCH_STEPS != context->step / EPOCH_STEPS;
    *width = kept->width;
    if (!fits || expired) {
        WEFT_TRY(choose_width(space, grids, rows, width));
        if (reviewing)
            *kept = (weft_cell_choice){.made = true, .width = *width, .rows = rows};
    }
    if (reviewing)
        kept->step = context->step;
    return WEFT_OK;
}

static bool has_cells_of(const weft_space *space, const weft_grid *grid)
{
    return grid->curve_bits == space->grid.curve_bits &&
           memcmp(grid->cells, space->grid.cells, sizeof grid->cells) == 0;
}

static weft_status adopt(weft_space *space, const ladder *grids, double width)
{
    const weft_space_options *options = grids->options;
    weft_grid grid = weft_grid_lay(grids->frame, options, grids->numerics, width);
    if (has_cells_of(space, &grid))
        return WEFT_OK;
    WEFT_TRY(meet(space));
    space->grid = grid;
    memset(space->splitters, 0, ((size_t)space->context->ranks + 1) * sizeof *space->splitters);
    for (int i = 0; i < space->list_count; i++)
        space->lists[i].planned = 0;
    return WEFT_OK;
}

static ladder ladder_of(const weft_space *space)
{
    return (ladder){&space->lists[0].table->frame, &space->options, space->context->numerics};
}

/* The box may have changed since the space was made. */
static weft_status check_box(const weft_space *space)
{
    const weft_table *first = space->lists[0].table;
    for (int i = 1; i < space->list_count; i++)
        if (weft_frame_hash(&space->lists[i].table->frame) != weft_frame_hash(&first->frame))
            return weft_fail(space->context, WEFT_ERROR_ARGUMENT,
                             "the tables '%s' and '%s' of one space have different boxes",
                             first->name, space->lists[i].table->name);
    return weft_grid_check(space->context, &first->frame, &space->options);
}

bool weft_space_keeps_grid(const weft_space *space)
{
    ladder grids = ladder_of(space);
    weft_cell_choice kept = {0};
    int64_t rows;
    if (may_widen(&grids) && (!recall(space, &kept, &rows) ||
                              kept.step / EPOCH_STEPS != space->context->step / EPOCH_STEPS))
        return false;
    weft_grid grid = weft_grid_lay(grids.frame, grids.options, grids.numerics, kept.width);
    return has_cells_of(space, &grid) && check_box(space) == WEFT_OK;
}

weft_status weft_space_follow_grid(weft_space *space)
{
    ladder grids = ladder_of(space);
    weft_cell_choice kept = {0};
    double width = 0;
    if (check_box(space) != WEFT_OK)
        return weft_agree(space->context, WEFT_ERROR_ARGUMENT);
    if (may_widen(&grids))
        WEFT_TRY(review(space, &grids, &kept, &width));
    WEFT_TRY(adopt(space, &grids, width));
    for (int i = 0; i < space->list_count; i++)
        space->lists[i].table->cells = kept;
    return WEFT_OK;
}
