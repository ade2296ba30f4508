/* Sending ghosts again, after a sort: all their fields, or one that a kernel has written. The rows
 * are where the sort left them, so the host knows every size. */
#include "lib/base/timers.h"
#include "lib/space/views.h"

/* Packs the fields in list->ghost. */
static weft_status pack(weft_space *space, weft_cell_list *list, weft_traffic *traffic)
{
    weft_worker *worker = &space->context->worker;
    const weft_report *report = list->report;
    size_t bytes = list->ghost.bytes;
    char *in = list->ghosts_in.data;
    for (int i = 0; i < space->plan.peer_count; i++) {
        const weft_peer_report *peer = &report->peer[i];
        weft_block sent = {(char *)list->ghosts_out.data + peer->sent_begin * bytes,
                           (peer->sent_end - peer->sent_begin) * bytes};
        weft_block received = {in, (peer->ghost_end - peer->ghost_begin) * bytes};
        weft_traffic_add(space, traffic, &space->plan.peers[i], sent, received);
        in += received.bytes;
    }
    return worker->ops->rows->pack(worker, list->ghost.columns, list->ghost.count,
                                   list->listed_rows.data, report->sent, list->ghosts_out.data,
                                   bytes);
}

static weft_status send(weft_space *space, const weft_traffic *traffic)
{
    space->ghosts = WEFT_GHOSTS_RESENT;
    WEFT_TRY(weft_space_fork(space));
    return weft_ghosts_send(space, traffic);
}

static weft_status send_rows(weft_space *space)
{
    weft_traffic traffic = weft_space_traffic(space);
    for (int i = 0; i < space->list_count; i++)
        WEFT_TRY(pack(space, &space->lists[i], &traffic));
    return send(space, &traffic);
}

weft_status weft_ghosts_resend(weft_space *space)
{
    for (int i = 0; i < space->list_count; i++)
        weft_ghosts_note(&space->lists[i]);
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    weft_phase outer = weft_phase_enter(space->context, WEFT_PHASE_EXCHANGE);
    return weft_phase_leave(space->context, outer, send_rows(space));
}

static weft_status send_far(weft_cell_list *list)
{
    weft_context *context = list->table->context;
    weft_worker *worker = &context->worker;
    weft_far_ghosts *far = &list->far;
    weft_packing *fields = &list->ghost;
    if (far->route.out.count + far->route.in.count == 0)
        return WEFT_OK;
    WEFT_TRY(worker->ops->rows->pack(worker, fields->columns, fields->count, far->rows.data,
                                     far->route.out.items, far->out.data, fields->bytes));
    WEFT_TRY(weft_exchange(
        context, weft_route_out(&far->route, far->out.data, far->in.data, fields->bytes)));
    int64_t first = list->end - list->table->offset;
    WEFT_TRY(weft_packing_unpack(worker, fields, first, far->route.in.items, far->in.data));
    return weft_views_make(worker, &list->viewing, first, first + far->route.in.items);
}

weft_status weft_far_ghosts_send(weft_cell_list *list)
{
    weft_packing_set(&list->ghost, list->table, WEFT_GHOST, WEFT_RECOMPUTED);
    list->viewing = weft_viewing_of(list, NULL);
    weft_status status = send_far(list);
    list->ghost.bytes = 0;
    return status;
}

static weft_status send_field(weft_cell_list *list, const weft_store *store)
{
    weft_space *space = list->table->space;
    list->ghost.columns[0] = (weft_column){weft_store_lend(store), store->row_bytes, 0};
    list->ghost.count = 1;
    list->ghost.bytes = store->row_bytes;
    list->viewing = weft_viewing_of(list, store);
    WEFT_TRY(weft_views_make(&space->context->worker, &list->viewing, 0, list->table->rows));
    WEFT_TRY(send_far(list));
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    weft_traffic traffic = weft_space_traffic(space);
    WEFT_TRY(pack(space, list, &traffic));
    WEFT_TRY(send(space, &traffic));
    /* A row in the interior may have a ghost as its partner. */
    return list->sought ? weft_ghosts_finish(space) : WEFT_OK;
}

static weft_status check_refresh(weft_table *table, const char *field, weft_store **store)
{
    WEFT_TRY(weft_table_require(table, field, store));
    if (weft_is_sorted(table) && weft_cell_list_of(table)->planned == table->schema &&
        weft_space_is_planned(table->space) && (*store)->field.flags & WEFT_GHOST)
        return WEFT_OK;
    return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                     "'%s' can be refreshed only if it has the flag WEFT_GHOST, and no tables, "
                     "rows or fields have changed since weft_space_update",
                     field);
}

weft_status weft_space_refresh(weft_table *table, const char *field)
{
    weft_space *space = table->space;
    weft_store *store;
    weft_status status = check_refresh(table, field, &store);
    if (status == WEFT_OK)
        status = weft_ghosts_finish(space);
    if (status == WEFT_OK)
        status = weft_listing_finish(space, &table->context->worker);
    WEFT_TRY(weft_agree_on(table->context, status, "the field to refresh",
                           store ? store->name.hash64 : 0));
    store->sent = store->stamp;
    if (table->context->audit)
        WEFT_TRY(table->context->audit->refreshed(table, store));
    weft_phase outer = weft_phase_enter(table->context, WEFT_PHASE_EXCHANGE);
    return weft_phase_leave(table->context, outer, send_field(weft_cell_list_of(table), store));
}
