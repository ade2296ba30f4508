/* On a GPU, ghosts travel on a side stream while kernels on the main one work on the interior.
 *
 * A peer's rows arrive in cell order, and the cells' counts have gone ahead of them, so they are
 * unpacked straight into place. */
#include "kernels/table.h"
#include "lib/space/space.h"
#include "lib/timers.h"

/* The number of ghosts varies from step to step, and a steady step must not allocate. */
static weft_status reserve_rows(weft_worker *worker, weft_block *block, size_t rows, size_t bytes)
{
    if (block->data && block->bytes >= rows * bytes)
        return WEFT_OK;
    return weft_block_reserve(worker, block, (rows + rows / 16 + 64) * bytes);
}

weft_status weft_ghosts_reserve(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    const weft_report *report = resident->report;
    size_t ghosts = report->stored - (report->own_end - report->own_begin);
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    WEFT_TRY(reserve_rows(worker, &resident->listed_rows, report->listed, sizeof(uint32_t)));
    WEFT_TRY(reserve_rows(worker, &resident->ghosts_out, report->sent, resident->ghost_room));
    return reserve_rows(worker, &resident->ghosts_in, ghosts, resident->ghost_room);
}

/* Moves the worker to the side stream, behind what the main one has queued. */
static weft_status fork_stream(weft_space *space)
{
    weft_worker *worker = &space->context->worker;
    weft_status status = worker->ops->device->event_record(worker, space->forked);
    worker->stream = space->side_stream;
    return status == WEFT_OK ? worker->ops->device->event_await(worker, space->forked) : status;
}

/* Packs the resident's `columns`, as records of `bytes`. */
static weft_status pack(weft_space *space, weft_resident *resident, size_t bytes,
                        weft_traffic *traffic)
{
    weft_worker *worker = &space->context->worker;
    const weft_report *report = resident->report;
    char *in = resident->ghosts_in.data;
    for (int i = 0; i < space->plan.peer_count; i++) {
        const struct weft_peer_report *peer = &report->peer[i];
        int rank = space->plan.peers[i].rank;
        char *out = (char *)resident->ghosts_out.data + peer->sent_begin * bytes;
        size_t arriving = (peer->ghost_end - peer->ghost_begin) * bytes;
        weft_traffic_add(traffic,
                         (weft_message){rank, out, (peer->sent_end - peer->sent_begin) * bytes},
                         (weft_message){rank, in, arriving});
        in += arriving;
    }
    resident->ghost_bytes = bytes;
    return worker->ops->rows->pack(worker, resident->columns, resident->column_count,
                                   resident->listed_rows.data, report->sent,
                                   resident->ghosts_out.data, bytes);
}

static weft_status send(weft_space *space, const weft_traffic *traffic)
{
    weft_worker *worker = &space->context->worker;
    void *main_stream = worker->stream;
    weft_status status = fork_stream(space);
    if (status == WEFT_OK)
        status = weft_exchange_start(space->context, traffic);
    /* A CPU cannot drive MPI while it computes. To wait between the interior and the border would
     * cost every rank the longest time of each, and domains differ in how they divide. */
    if (status == WEFT_OK && worker->ops->on_host)
        status = weft_exchange_finish(space->context);
    worker->stream = main_stream;
    space->ghosts_pending = true;
    return status;
}

static weft_status send_rows(weft_space *space)
{
    weft_worker *worker = &space->context->worker;
    weft_traffic traffic = weft_space_traffic(space);
    for (int i = 0; i < space->resident_count; i++) {
        weft_resident *resident = &space->residents[i];
        weft_listing listing = {space->plan.sent_cells.data, resident->sent_before.data,
                                resident->begin.data, resident->report->own_begin,
                                resident->listed_rows.data};
        WEFT_TRY(worker->ops->space->list(worker, &listing, space->plan.listed));
        size_t bytes = weft_table_layout(resident->table, WEFT_GHOST, WEFT_RECOMPUTED,
                                         resident->columns, &resident->column_count);
        resident->coarsen = true;
        WEFT_TRY(pack(space, resident, bytes, &traffic));
    }
    return send(space, &traffic);
}

weft_status weft_ghosts_start(weft_space *space)
{
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    weft_phase outer = weft_phase_enter(space->context, WEFT_PHASE_EXCHANGE);
    return weft_phase_leave(space->context, outer, send_rows(space));
}

/* Unpacks `count` ghosts, from record `record` on, into the stored rows from `first` on. */
static weft_status unpack(weft_space *space, weft_resident *resident, int64_t record, int64_t first,
                          int64_t count)
{
    weft_worker *worker = &space->context->worker;
    const weft_table *table = resident->table;
    weft_column *columns = resident->columns;
    for (int i = 0; i < resident->column_count; i++)
        columns[i].data = (char *)columns[i].data + (first - table->offset) * columns[i].bytes;
    weft_status status = worker->ops->rows->unpack(worker, columns, resident->column_count, count,
                                                   (char *)resident->ghosts_in.data +
                                                       (size_t)record * resident->ghost_bytes,
                                                   resident->ghost_bytes);
    for (int i = 0; i < resident->column_count; i++)
        columns[i].data = (char *)columns[i].data - (first - table->offset) * columns[i].bytes;
    if (status != WEFT_OK || !resident->coarsen)
        return status;
    const weft_store *position = weft_catalogue_find(&table->stores, "position");
    return worker->ops->space->coarsen(worker, &space->grid,
                                       (char *)position->base + first * position->row_bytes, count,
                                       (uint32_t *)resident->coarse.data + first);
}

/* On the side stream. */
static weft_status receive(weft_space *space)
{
    space->ghosts_pending = false;
    WEFT_TRY(weft_exchange_finish(space->context));
    for (int i = 0; i < space->resident_count; i++) {
        weft_resident *resident = &space->residents[i];
        const weft_report *report = resident->report;
        if (!resident->ghost_bytes)
            continue;
        WEFT_TRY(unpack(space, resident, 0, 0, report->own_begin));
        WEFT_TRY(unpack(space, resident, report->own_begin, report->own_end,
                        report->stored - report->own_end));
        resident->ghost_bytes = 0;
        resident->coarsen = false;
    }
    return WEFT_OK;
}

/* Moves the worker back to the main stream, behind what the side one has queued. */
static weft_status rejoin(weft_space *space, void *main_stream, weft_status status)
{
    weft_worker *worker = &space->context->worker;
    if (status == WEFT_OK)
        status = worker->ops->device->event_record(worker, space->joined);
    worker->stream = main_stream;
    return status == WEFT_OK ? worker->ops->device->event_await(worker, space->joined) : status;
}

weft_status weft_space_join(weft_space *space)
{
    if (!space || !space->ghosts_pending)
        return WEFT_OK;
    void *main_stream = space->context->worker.stream;
    weft_phase outer = weft_phase_enter(space->context, WEFT_PHASE_EXCHANGE);
    space->context->worker.stream = space->side_stream;
    return weft_phase_leave(space->context, outer, rejoin(space, main_stream, receive(space)));
}

/* Leaves the worker on the side stream. The timers watch the main one, so in a timed step that
 * waits for the ghosts too, which it is about to do anyway. */
static weft_status receive_aside(weft_space *space)
{
    weft_context *context = space->context;
    if (weft_timers_active(context)) {
        weft_status status = weft_space_join(space);
        context->worker.stream = space->side_stream;
        return status;
    }
    context->worker.stream = space->side_stream;
    return receive(space);
}

weft_status weft_ghosts_launch(weft_resident *resident, const weft_kernel *kernel,
                               weft_scope *scope)
{
    weft_space *space = resident->table->space;
    weft_worker *worker = &space->context->worker;
    const weft_table_ops *ops = worker->ops->table;
    if (!space->ghosts_pending)
        return ops->launch(worker, kernel, scope);
    void *main_stream = worker->stream;
    WEFT_TRY(worker->ops->device->event_record(worker, space->forked));
    scope->skip = WEFT_CELL_BORDER;
    WEFT_TRY(ops->launch(worker, kernel, scope));

    scope->skip = 0;
    scope->list = (uint32_t *)resident->listed_rows.data + resident->report->sent;
    scope->count = resident->report->listed - resident->report->sent;
    weft_status status = receive_aside(space);
    if (status == WEFT_OK)
        status = worker->ops->device->event_await(worker, space->forked);
    if (status == WEFT_OK)
        status = ops->launch(worker, kernel, scope);
    return rejoin(space, main_stream, status);
}

weft_status weft_space_refresh(weft_table *table, const char *field)
{
    weft_space *space = table->space;
    weft_store *store;
    WEFT_TRY(weft_table_require(table, field, &store));
    if (!space || !space->planned || !table->binned || !(store->field.flags & WEFT_GHOST) ||
        weft_resident_of(table)->schema != table->schema)
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "'%s' can be refreshed only if it has the flag WEFT_GHOST, and no tables, "
                         "rows or fields have changed since weft_space_update",
                         field);
    WEFT_TRY(weft_space_join(space));
    store->shared = true;
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    weft_resident *resident = weft_resident_of(table);
    resident->columns[0] = (weft_column){store->field.data, store->row_bytes, 0};
    resident->column_count = 1;
    weft_traffic traffic = weft_space_traffic(space);
    weft_phase outer = weft_phase_enter(table->context, WEFT_PHASE_EXCHANGE);
    weft_status status = pack(space, resident, store->row_bytes, &traffic);
    if (status == WEFT_OK)
        status = send(space, &traffic);
    return weft_phase_leave(table->context, outer, status);
}
