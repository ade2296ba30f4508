/* Listing the parts of tiles that the blocks of a step kernel take on a GPU: see <weft/stage.h>.
 * Even a block that ended at once would hold a multiprocessor's shared memory for a microsecond. */
#include "lib/space/space.h"

#include <stdlib.h>

typedef struct listing {
    const weft_plan *plan;
    const weft_tile *tiles;
    const weft_traded_cells *traded;
    uint32_t first_tile, end_tile; /* those with the rank's own cells */
    uint32_t *parts;
    size_t count;
} listing;

/* A bit for each x at which some cell of the tile is on the border, or is another rank's. */
static uint32_t border_of(const listing *job, weft_cell_index first)
{
    const weft_plan *plan = job->plan;
    uint32_t border = 0;
    for (weft_cell_index cell = first; cell < first + WEFT_TILE_CELLS; cell += WEFT_TILE_X) {
        border |= job->traded ? job->traded[cell / WEFT_TILE_X].bits : 0;
        if (cell < plan->own_begin)
            border |= plan->own_begin - cell < 32 ? (1U << (plan->own_begin - cell)) - 1 : ~0U;
        if (cell + WEFT_TILE_X > plan->own_end)
            border |= plan->own_end > cell ? ~0U << (plan->own_end - cell) : ~0U;
    }
    return border;
}

static void list_parts(listing *job, uint32_t width, bool on_border)
{
    for (uint32_t tile = job->first_tile; tile < job->end_tile; tile++) {
        uint32_t border = border_of(job, tile * WEFT_TILE_CELLS);
        for (uint32_t x = 0; x <= job->tiles[tile].last; x += width)
            if ((border >> x << (WEFT_TILE_X - width) != 0) == on_border)
                job->parts[job->count++] = tile * WEFT_TILE_X + x;
    }
}

weft_status weft_parts_make(weft_space *space, const weft_tile *tiles,
                            const weft_traded_cells *traded)
{
    weft_plan *plan = &space->plan;
    listing job = {.plan = plan,
                   .tiles = tiles,
                   .traded = traded,
                   .first_tile = plan->own_begin / WEFT_TILE_CELLS,
                   .end_tile = (plan->own_end + WEFT_TILE_CELLS - 1) / WEFT_TILE_CELLS};
    size_t most = WEFT_PART_WIDTHS * (WEFT_TILE_X / WEFT_PART_WIDTH_MIN + 1);
    WEFT_TRY(weft_host_alloc(space->context, job.end_tile - job.first_tile + 1,
                             most * sizeof *job.parts, &job.parts));
    for (uint32_t i = 0; i < WEFT_PART_WIDTHS; i++) {
        size_t first = job.count;
        list_parts(&job, WEFT_PART_WIDTH_MIN + i, false);
        plan->parts[i].interior = (uint32_t)(job.count - first);
        list_parts(&job, WEFT_PART_WIDTH_MIN + i, true);
        plan->parts[i].count = (uint32_t)(job.count - first);
    }
    weft_status status = weft_block_upload(space->context, &plan->part_lists, job.parts,
                                           (job.count + 1) * sizeof *job.parts);
    free(job.parts);
    const uint32_t *list = plan->part_lists.data;
    for (int i = 0; status == WEFT_OK && i < WEFT_PART_WIDTHS; list += plan->parts[i++].count)
        plan->parts[i].list = list;
    return status;
}
