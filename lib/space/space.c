/* Making a space, and what kernels and users see of it. */
#include "lib/space/space.h"

#include <stdlib.h>

static weft_status check_table(weft_table *table)
{
    weft_context *context = table->context;
    if (table->space)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the table '%s' is in a space already",
                         table->name);
    if (!table->box.size || !weft_store_of(table, "id", WEFT_U64, 1))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the table '%s' needs positions and a u64 field 'id' to be in a space",
                         table->name);
    for (int i = 0; i < table->stores.count; i++)
        if (weft_store_at(table, i)->borrowed >= 0)
            return weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "the table '%s' cannot be in a space: '%s' is an attached array",
                             table->name, weft_store_at(table, i)->field.name);
    return WEFT_OK;
}

static void admit(weft_space *space, weft_table *table)
{
    static const weft_space_calls calls = {.finish_ghosts = weft_ghosts_finish,
                                           .restore_order = weft_space_restore_order,
                                           .destroy = weft_space_destroy};
    space->lists[space->list_count++] = (weft_cell_list){.table = table};
    table->space = space;
    table->space_calls = &calls;
}

static weft_status start_emulation(weft_context *context, const weft_space_options *options)
{
    double latency = options->emulated_latency, bandwidth = options->emulated_bandwidth;
    if (options->emulated_peers == 0 && latency == 0 && bandwidth == 0)
        return WEFT_OK;
    if (!options->loopback || options->emulated_peers < 1 || !(latency >= 0 && latency <= 1) ||
        !(bandwidth == 0 || bandwidth >= 1e6))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "an emulation needs loopback, a peer, a latency of 0 to 1 s, and a "
                         "bandwidth of 0 or at least 1e6 bytes a second");
    context->latency = latency;
    context->seconds_a_byte = bandwidth > 0 ? 1 / bandwidth : 0;
    return WEFT_OK;
}

static weft_status start(weft_space *space, const weft_table *table,
                         const weft_space_options *options)
{
    weft_context *context = space->context;
    weft_worker *worker = &context->worker;
    const weft_device_ops *device = worker->ops->device;
    WEFT_TRY(weft_grid_read(context, &table->frame, options, &space->options, &space->grid));
    if (space->options.loopback && context->ranks > 1)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "loopback is for one rank only");
    WEFT_TRY(start_emulation(context, &space->options));
    WEFT_TRY(weft_host_alloc(context, (size_t)context->ranks + 1, sizeof *space->splitters,
                             &space->splitters));
    for (int i = 0; i < WEFT_SPACE_EVENTS; i++)
        WEFT_TRY(device->event_create(worker, false, &space->events[i]));
    return WEFT_OK;
}

weft_status weft_space_create(weft_table *table, const weft_space_options *options,
                              weft_space **made)
{
    *made = NULL;
    WEFT_TRY(check_table(table));
    weft_space *space;
    WEFT_TRY(weft_host_alloc(table->context, 1, sizeof *space, &space));
    space->context = table->context;
    weft_status status = start(space, table, options);
    if (status != WEFT_OK) {
        weft_space_destroy(space);
        return status;
    }
    admit(space, table);
    *made = space;
    return WEFT_OK;
}

weft_status weft_space_add(weft_space *space, weft_table *table)
{
    const weft_table *first = space->lists[0].table;
    WEFT_TRY(check_table(table));
    if (table->context != space->context ||
        weft_frame_hash(&table->frame) != weft_frame_hash(&first->frame))
        return weft_fail(space->context, WEFT_ERROR_ARGUMENT,
                         "the table '%s' must have the same context and box as '%s'", table->name,
                         first->name);
    if (space->list_count == WEFT_SPACE_TABLES_MAX)
        return weft_fail(space->context, WEFT_ERROR_ARGUMENT, "a space holds at most %d tables",
                         WEFT_SPACE_TABLES_MAX);
    WEFT_TRY(weft_ghosts_finish(space));
    admit(space, table);
    table->frame = first->frame;
    table->reshaped = first->reshaped;
    return WEFT_OK;
}

void weft_space_destroy(weft_space *space)
{
    if (!space)
        return;
    weft_worker *worker = &space->context->worker;
    const weft_device_ops *device = worker->ops->device;
    if (!space->context->lost && weft_ghosts_finish(space) == WEFT_OK)
        weft_wait(space->context);
    for (int i = 0; i < space->list_count; i++) {
        weft_cell_list_free(space, &space->lists[i]);
        space->lists[i].table->space = NULL;
        space->lists[i].table->space_calls = NULL;
    }
    if (space->options.emulated_peers)
        space->context->latency = space->context->seconds_a_byte = 0;
    weft_plan_free(space);
    for (int i = 0; i < WEFT_SPACE_EVENTS; i++)
        device->event_destroy(worker, space->events[i]);
    free(space->splitters);
    free(space);
}

weft_status weft_space_around(weft_table *table, weft_table *other, weft_neighbourhood *around)
{
    const weft_space *space = table->space;
    if (!space || other->space != space)
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "the tables '%s' and '%s' must be in one space to have neighbours",
                         table->name, other->name);
    if (!weft_is_sorted(table) || !weft_is_sorted(other))
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "the rows of '%s' have changed since the space was updated: call "
                         "weft_space_update",
                         (weft_is_sorted(table) ? other : table)->name);
    if (space->view_box != weft_frame_hash(&table->frame))
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "the box has changed since the space was updated: call weft_space_update");
    const weft_cell_list *own = weft_cell_list_of(table);
    const weft_cell_list *theirs = weft_cell_list_of(other);
    *around = (weft_neighbourhood){
        .grid = space->grid,
        .tiles = space->plan.tiles.data,
        .cell = own->cell.data,
        .own_coarse = (uint32_t *)own->coarse.data + table->offset,
        .begin = theirs->begin.data,
        .coarse = theirs->coarse.data,
        .offset = (int32_t)other->offset,
        .stored = (int32_t)(theirs->end + theirs->far.route.in.items),
        .self_offset = own == theirs ? (uint32_t)table->offset : (uint32_t)1 << 31,
        .position = weft_store_read(weft_store_find(other, "position")),
        .id = weft_store_read(weft_store_find(other, "id")),
        .moved = theirs->moved,
    };
    return WEFT_OK;
}

const weft_space_info *weft_space_describe(weft_space *space)
{
    const weft_plan *plan = &space->plan;
    weft_space_info *info = &space->info;
    *info = (weft_space_info){.peers = plan->peer_count,
                              .ghost_cells = plan->received,
                              .migrants = info->migrants,
                              .plans = info->plans,
                              .sorts = info->sorts};
    for (int i = 0; i < space->list_count; i++) {
        const weft_cell_list *list = &space->lists[i];
        info->rows += list->table->rows;
        if (weft_is_sorted(list->table))
            info->ghosts += list->end - list->first + list->far.route.in.items - list->table->rows;
        info->bookkeeping_bytes += weft_bookkeeping_bytes(plan->cells / WEFT_TILE_CELLS, plan->sent,
                                                          plan->received, space->context->ranks);
    }
    return info;
}
