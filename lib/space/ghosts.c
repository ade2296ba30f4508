/* Receiving ghosts, and launching kernels around them.
 *
 * Where they are many, ghosts travel on the side stream while kernels on the main one work on the
 * interior. Those of a sort come in no order, and are sorted into their cells here. Those that are
 * sent again come in that order, and are unpacked straight into place. */
#include "kernels/table.h"
#include "lib/base/timers.h"
#include "lib/space/views.h"

/* A CPU cannot drive MPI while it computes. To wait between the interior and the border would cost
 * every rank the longest time of each, and domains differ in how they divide. */
weft_status weft_ghosts_send(weft_space *space, const weft_traffic *traffic)
{
    weft_context *context = space->context;
    WEFT_TRY(weft_exchange_start(context, &context->side, traffic));
    return context->worker.ops->on_host ? weft_exchange_finish(context) : WEFT_OK;
}

static weft_status place(weft_space *space, weft_cell_list *list, weft_worker *worker)
{
    const weft_trade_ops *ops = worker->ops->trade;
    const weft_binning *binning = &list->binning;
    weft_ghost_binning *ghosts = &list->ghost_binning;
    ghosts->views = list->viewing.plan;
    weft_traded_fields fields;
    int next = 0;
    weft_packing_batch(&list->ghost, &next, &fields);
    WEFT_TRY(ops->count_ghosts(worker, binning, ghosts, &fields));
    WEFT_TRY(worker->ops->space->scan(worker, ghosts->count, ghosts->before,
                                      (int64_t)space->plan.traded + 1, 0));
    WEFT_TRY(ops->group_ghosts(worker, binning, ghosts, &fields));
    do
        WEFT_TRY(ops->place_ghosts(worker, binning, ghosts, &fields));
    while (weft_packing_batch(&list->ghost, &next, &fields));
    list->ghost.bytes = 0;
    return WEFT_OK;
}

static weft_status place_all(weft_space *space, weft_worker *worker)
{
    for (int i = 0; i < space->list_count; i++)
        WEFT_TRY(place(space, &space->lists[i], worker));
    return space->list_early ? weft_listing_start(space, worker) : WEFT_OK;
}

/* Unpacks the ghosts from `record` on into the stored rows [first, end). */
static weft_status unpack(weft_space *space, weft_cell_list *list, size_t record,
                          weft_stored_row first, weft_stored_row end)
{
    weft_worker *side = &space->context->side;
    int64_t row = first - list->table->offset;
    WEFT_TRY(weft_packing_unpack(side, &list->ghost, row, end - first,
                                 (char *)list->ghosts_in.data + record * list->ghost.bytes));
    return weft_views_make(side, &list->viewing, row, row + (end - first));
}

static weft_status receive(weft_space *space)
{
    weft_worker *side = &space->context->side;
    bool fresh = space->ghosts == WEFT_GHOSTS_NEW;
    space->ghosts = WEFT_GHOSTS_AT_REST;
    WEFT_TRY(weft_exchange_finish(space->context));
    if (fresh) {
        WEFT_TRY(side->ops->device->event_await(side, space->events[WEFT_SORTED]));
        return place_all(space, side);
    }
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++) {
        weft_stored_row offset = (weft_stored_row)list->table->offset;
        if (!list->ghost.bytes)
            continue;
        WEFT_TRY(unpack(space, list, 0, list->first, offset));
        WEFT_TRY(unpack(space, list, offset - list->first,
                        offset + (weft_stored_row)list->table->rows, list->end));
        list->ghost.bytes = 0;
    }
    return WEFT_OK;
}

weft_status weft_ghosts_finish(weft_space *space)
{
    weft_context *context = space->context;
    if (space->ghosts == WEFT_GHOSTS_AT_REST)
        return WEFT_OK;
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_EXCHANGE);
    weft_status status = receive(space);
    return weft_phase_leave(context, outer, status == WEFT_OK ? weft_space_join(space) : status);
}

void weft_ghosts_note(weft_cell_list *list)
{
    const weft_table *table = list->table;
    for (int field = 0; field < table->stores.count; field++) {
        weft_store *store = weft_store_at(table, field);
        if ((store->field.flags & (WEFT_GHOST | WEFT_RECOMPUTED)) == WEFT_GHOST)
            store->sent = store->stamp;
    }
    if (table->space->plan.peer_count == 0)
        return;
    weft_packing_set(&list->ghost, table, WEFT_GHOST, WEFT_RECOMPUTED);
    list->viewing = weft_viewing_of(list, NULL);
}

weft_status weft_ghosts_expect(weft_space *space)
{
    weft_worker *worker = &space->context->worker;
    for (int i = 0; i < space->list_count; i++)
        weft_ghosts_note(&space->lists[i]);
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    if (!weft_ghosts_travel_apart(space))
        return place_all(space, worker);
    space->ghosts = WEFT_GHOSTS_NEW;
    WEFT_TRY(worker->ops->device->event_record(worker, space->events[WEFT_SORTED]));
    return space->plan.exposed ? weft_ghosts_finish(space) : WEFT_OK;
}

/* Afterwards the side stream is ready for the border. */
static weft_status launch_interior(weft_space *space, const weft_kernel *kernel, weft_scope *scope)
{
    weft_context *context = space->context;
    weft_worker *worker = &context->worker, *side = &context->side;
    WEFT_TRY(worker->ops->device->event_record(worker, space->events[WEFT_FORKED]));
    scope->skip = WEFT_CELL_BORDER;
    WEFT_TRY(worker->ops->table->launch(worker, kernel, scope));
    scope->skip = 0;
    /* The timers watch the main stream, so in a timed step that waits for the ghosts too, which it
     * is about to do anyway. */
    WEFT_TRY(weft_timers_active(context) ? weft_ghosts_finish(space) : receive(space));
    return side->ops->device->event_await(side, space->events[WEFT_FORKED]);
}

weft_status weft_ghosts_launch(weft_cell_list *list, const weft_kernel *kernel, weft_scope *scope)
{
    weft_space *space = list->table->space;
    weft_worker *worker = &space->context->worker, *side = &space->context->side;
    if (space->ghosts == WEFT_GHOSTS_AT_REST)
        return worker->ops->table->launch(worker, kernel, scope);
    WEFT_TRY(launch_interior(space, kernel, scope));
    weft_status status = weft_listing_finish(space, side);
    if (status == WEFT_OK) {
        scope->list = (weft_own_row *)list->listed_rows.data + list->report->sent;
        scope->count = list->report->listed - list->report->sent;
        status = side->ops->table->launch(side, kernel, scope);
    }
    WEFT_TRY(weft_space_join(space));
    return status;
}

/* A GPU finds the border from the plan's parts, so the host need know nothing of the rows. */
weft_status weft_ghosts_launch_step(weft_cell_list *list, const weft_kernel *kernel,
                                    weft_step_scope *step)
{
    weft_space *space = list->table->space;
    weft_worker *side = &space->context->side;
    if (side->ops->on_host && !step->kept)
        WEFT_TRY(weft_ghosts_finish(space));
    if (step->kept || space->ghosts == WEFT_GHOSTS_AT_REST)
        return weft_ghosts_launch(list, kernel, &step->scope);
    WEFT_TRY(launch_interior(space, kernel, &step->scope));
    step->border_only = true;
    WEFT_TRY(side->ops->table->launch(side, kernel, &step->scope));
    return weft_space_join(space);
}
