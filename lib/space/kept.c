/* What a step kernel needs of a space: views, the rows' density, and kept lists. A list is the
 * row's sweep, stored as it came: windows of up to 32 rows. That takes half the memory of row
 * numbers, and costs no more than one sweep to make. */
#include "lib/space/kept.h"

enum {
    FIRST_ROOM = 8,
    DENSITY_EVERY = 64, /* sorts */
    ROOM_MAX = 96       /* windows in a list; every row pays for the longest */
};

/* A GPU's lanes read neighbouring rows' lists together, and a CPU one list at a time. */
static void point_at_lists(const weft_cell_list *list, const weft_kept_lists *kept,
                           weft_step_scope *step)
{
    bool on_host = list->table->context->worker.ops->on_host;
    step->kept = kept->windows.data;
    step->room = kept->room;
    step->row_stride = on_host ? kept->room : 1;
    step->window_stride = on_host ? 1 : (uint32_t)(list->table->rows + 15) / 16 * 16;
}

static weft_status try_to_keep(weft_cell_list *list, weft_kept_lists *kept, weft_keeping *keeping,
                               uint32_t *longest)
{
    weft_context *context = list->table->context;
    weft_worker *worker = &context->worker;
    size_t rows = (size_t)list->table->capacity + 16;
    WEFT_TRY(weft_block_reserve(worker, &kept->windows, rows * kept->room * sizeof(weft_window)));
    point_at_lists(list, kept, &keeping->step);
    WEFT_TRY(worker->ops->space->clear(worker, keeping->longest, 1));
    WEFT_TRY(worker->ops->views->keep(worker, keeping));
    return weft_download(context, longest, keeping->longest, sizeof *longest);
}

/* A ruler takes the image that is nearest along each edge. In a tilted box that is under twice
 * `limit` thick, another can be within the limit while that one is not. */
static bool ruler_sees_all(const weft_frame *frame, double limit)
{
    for (int axis = 0; frame->tilted && axis < frame->dimensions; axis++)
        if (weft_frame_height(frame, axis) <= 2 * limit)
            return false;
    return true;
}

static weft_status keep(weft_cell_list *list, weft_kept_lists *kept, const weft_step_scope *step)
{
    weft_space *space = list->table->space;
    weft_context *context = space->context;
    const weft_frame *frame = &list->table->frame;
    double reach = space->options.radius + space->options.skin;
    weft_keeping keeping = {.step = *step, .ruler = weft_ruler_of(frame, reach, true)};
    /* The ruler needs the positions of the sort, which an advance replaces. On a GPU it would cost
     * more than it saves. */
    keeping.thinned =
        space->advances == 0 && context->worker.ops->on_host && ruler_sees_all(frame, reach);
    WEFT_TRY(weft_scratch_items(context, 1, sizeof *keeping.longest, &keeping.longest));
    kept->room = kept->room ? kept->room : FIRST_ROOM;
    uint32_t longest = 0;
    WEFT_TRY(try_to_keep(list, kept, &keeping, &longest));
    kept->crowded = longest > ROOM_MAX;
    if (longest && !kept->crowded) {
        kept->room = longest + 1;
        WEFT_TRY(try_to_keep(list, kept, &keeping, &longest));
    }
    kept->sort = space->info.sorts;
    return WEFT_OK;
}

static weft_status sample_density(weft_cell_list *list, weft_kept_lists *kept,
                                  const weft_step_scope *step)
{
    weft_context *context = list->table->context;
    weft_worker *worker = &context->worker;
    uint64_t sums[2] = {0, 0};
    weft_density_sample sampling = {
        list->cell.data, list->table->rows, {step->own_begin, step->scope.around.begin}, NULL};
    WEFT_TRY(weft_ghosts_finish(list->table->space));
    WEFT_TRY(weft_scratch_items(context, 2, sizeof *sums, &sampling.sums));
    WEFT_TRY(worker->ops->device->fill(worker, sampling.sums, 0, sizeof sums));
    WEFT_TRY(worker->ops->views->sample(worker, &sampling));
    WEFT_TRY(weft_download(context, sums, sampling.sums, sizeof sums));
    for (int i = 0; i < 2; i++)
        kept->density[i] = (float)sums[i] / (WEFT_DENSITY_SAMPLES * WEFT_DENSITY_CELLS);
    return WEFT_OK;
}

/* It decides only how a GPU's blocks divide the work, so an old figure will do. */
static weft_status find_density(weft_cell_list *list, weft_kept_lists *kept, weft_step_scope *step)
{
    const weft_space *space = list->table->space;
    weft_worker *worker = &space->context->worker;
    step->own_begin = list->begin.data;
    step->own_end = step->own_begin + space->plan.own_end;
    step->own_offset = (weft_stored_row)list->table->offset;
    step->parts = space->plan.parts;
    if (worker->ops->on_host) {
        step->scope.count = step->scope.rows = *step->own_end - step->own_offset;
    } else if (list->table->rows && !space->presumed && space->info.sorts >= kept->density_until) {
        int mark = weft_scratch_mark(worker);
        weft_status status = sample_density(list, kept, step);
        weft_scratch_release(worker, mark);
        WEFT_TRY(status);
        kept->density_until = space->info.sorts + DENSITY_EVERY;
    }
    step->own_density = kept->density[0];
    step->other_density = kept->density[1];
    return WEFT_OK;
}

weft_status weft_step_around(weft_table *table, weft_table *other, weft_step_scope *step)
{
    weft_space *space = table->space;
    weft_worker *worker = &space->context->worker;
    weft_cell_list *own = weft_cell_list_of(table), *theirs = weft_cell_list_of(other);
    step->own = weft_views_of(own);
    step->other = weft_views_of(theirs);
    step->token_key = weft_token_key(table);
    weft_kept_lists *kept = &own->kept[theirs - space->lists];
    if (space->options.skin == 0)
        return find_density(own, kept, step);
    step->scope.around.grid.coarse_limit = space->kept_limit;
    if (kept->sort != space->info.sorts) {
        WEFT_TRY(weft_ghosts_finish(space));
        int mark = weft_scratch_mark(worker);
        weft_status status = keep(own, kept, step);
        weft_scratch_release(worker, mark);
        /* Lists only save time, and a rank must not fail alone for want of them. */
        if (status == WEFT_ERROR_MEMORY)
            *kept = (weft_kept_lists){
                .windows = kept->windows, .sort = space->info.sorts, .crowded = true};
        else
            WEFT_TRY(status);
    }
    if (kept->crowded)
        return find_density(own, kept, step);
    point_at_lists(own, kept, step);
    return WEFT_OK;
}
