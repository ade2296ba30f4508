#include "lib/space/attempt.h"

#include "lib/space/partners.h"
#include "lib/space/views.h"

typedef weft_status (*list_work)(const weft_attempt *job, weft_cell_list *list);

static void for_lists(weft_attempt *job, list_work work)
{
    for (int i = 0; i < job->space->list_count; i++)
        if (job->status == WEFT_OK && job->verdict != WEFT_REPLAN)
            job->status = work(job, &job->space->lists[i]);
}

static void fit_grid(weft_space *space)
{
    const weft_frame *frame = &space->lists[0].table->frame;
    const weft_space_options *options = &space->options;
    weft_grid *grid = &space->grid;
    space->sorted_frame = *frame;
    weft_grid_fit_units(grid, frame);
    grid->coarse_limit = weft_grid_coarse_limit(grid, frame, options->radius);
    space->kept_limit = weft_grid_coarse_limit(grid, frame, options->radius + options->skin);
}

void weft_sort_begin(weft_space *space, bool ordered)
{
    fit_grid(space);
    for (int i = 0; i < space->list_count; i++) {
        space->lists[i].sorted = 0;
        weft_route_free(&space->lists[i].far.route);
    }
    space->info.migrants = 0;
    space->info.sorts++;
    space->advances = 0;
    space->ordered = ordered;
    space->list_early = space->listing == WEFT_LISTED;
    space->listing = WEFT_UNLISTED;
}

/* The sort itself moves the first fields that are a few whole words. False if others remain. */
static bool choose_moved_fields(const weft_table *table, weft_moved_fields *moved)
{
    bool all = true;
    moved->count = 0;
    for (int i = 0; i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        if (store->field.flags & WEFT_RECOMPUTED)
            continue;
        if (store->row_bytes % 4 == 0 && store->row_bytes / 4 <= WEFT_MOVED_WIDTH_MAX &&
            moved->count < WEFT_MOVED_FIELDS_MAX)
            moved->field[moved->count++] =
                (weft_moved_field){weft_store_read(store), store->spare, store->row_bytes / 4};
        else
            all = false;
    }
    return all;
}

static bool has_anchors(const weft_space *space)
{
    return space->options.skin > 0 && weft_has_views(space);
}

/* Takes all the memory, so that nothing can run out after the vote. */
static weft_status prepare(const weft_attempt *job, weft_cell_list *list)
{
    weft_space *space = job->space;
    weft_worker *worker = &space->context->worker;
    weft_binning *binning = &list->binning;
    WEFT_TRY(weft_cell_list_follow_rows(space, list));
    list->sought = weft_is_sought(list->table);
    binning->grid = space->grid;
    binning->presumed = job->presumed;
    binning->routing.churn =
        space->options.emulated_peers ? (uint32_t)space->info.sorts | 1U << 31 : 0;
    binning->ticket = job->ordered ? list->coarse.data : list->grouped.data;
    binning->went_to = list->sought ? list->source_cell.data : NULL;
    binning->row_source = NULL;
    if (!choose_moved_fields(list->table, &list->moved_fields)) {
        WEFT_TRY(weft_block_reserve(worker, &list->row_source,
                                    (size_t)list->table->capacity * sizeof(weft_source)));
        binning->row_source = list->row_source.data;
        /* The rows that turn out not to exist are gathered too. */
        if (job->presumed)
            WEFT_TRY(worker->ops->space->clear(worker, binning->row_source, binning->sources));
    }
    bool lost;
    WEFT_TRY(weft_views_reserve(list, &lost));
    list->moved_fields.views = weft_viewing_of(list, NULL).plan;
    return has_anchors(space) ? weft_anchors_reserve(list) : WEFT_OK;
}

static weft_status pack(weft_worker *worker, const weft_cell_list *list, bool ghosts)
{
    weft_traded_fields fields;
    for (int next = 0; weft_packing_batch(ghosts ? &list->ghost : &list->migrant, &next, &fields);)
        WEFT_TRY(worker->ops->trade->pack(worker, &list->binning, &fields, ghosts));
    return WEFT_OK;
}

static weft_status route(const weft_attempt *job, weft_cell_list *list)
{
    weft_worker *worker = &job->space->context->worker;
    if (job->ordered || !list->cleared)
        WEFT_TRY(worker->ops->space->clear(worker, list->counters.data, list->counter_words));
    list->cleared = false;
    WEFT_TRY(worker->ops->space->count(worker, &list->binning));
    if (job->space->plan.peer_count == 0)
        return WEFT_OK;
    weft_packing_set(&list->migrant, list->table, 0, WEFT_RECOMPUTED);
    return pack(worker, list, false);
}

void weft_attempt_route(weft_attempt *job)
{
    weft_space *space = job->space;
    for (int i = 0; i < space->list_count; i++)
        if (space->lists[i].planned != space->lists[i].table->schema)
            job->verdict = WEFT_REPLAN;
    if (space->rooms_changed && job->status == WEFT_OK && job->verdict != WEFT_REPLAN)
        job->status = weft_space_follow_rooms(space);
    for_lists(job, prepare);
    for_lists(job, route);
}

static weft_status pack_ghosts(const weft_attempt *job, weft_cell_list *list)
{
    weft_context *context = job->space->context;
    weft_packing_set(&list->ghost, list->table, WEFT_GHOST, WEFT_RECOMPUTED);
    return pack(weft_ghosts_travel_apart(job->space) ? &context->side : &context->worker, list,
                true);
}

/* Ghosts that travel apart wait for nothing that the migrants' messages bring. */
static weft_status exchange(weft_attempt *job)
{
    weft_space *space = job->space;
    bool apart = weft_ghosts_travel_apart(space);
    if (apart && job->status == WEFT_OK)
        job->status = weft_space_fork(space);
    for_lists(job, pack_ghosts);
    weft_traffic traffic = weft_channels_traffic(space, true, !apart);
    WEFT_TRY(weft_exchange(space->context, &traffic));
    if (!apart)
        return WEFT_OK;
    traffic = weft_channels_traffic(space, false, true);
    return weft_ghosts_send(space, &traffic);
}

/* With peers, the ghosts' sort fills in the cells outside the rank's own. */
static weft_status admit_and_scan(const weft_attempt *job, weft_cell_list *list)
{
    weft_worker *worker = &job->space->context->worker;
    const weft_binning *binning = &list->binning;
    bool peers = job->space->plan.peer_count > 0;
    weft_traded_fields fields;
    for (int next = 0; peers && weft_packing_batch(&list->migrant, &next, &fields);)
        WEFT_TRY(worker->ops->trade->admit(worker, binning, &fields));
    weft_cell_index first = peers ? binning->own_begin : 0;
    weft_cell_index end = peers ? binning->own_end : binning->cells;
    return worker->ops->space->scan(worker, binning->count + first, binning->begin + first,
                                    (int64_t)(end - first) + 1, binning->offset);
}

static weft_status move(const weft_attempt *job, weft_cell_list *list)
{
    weft_worker *worker = &job->space->context->worker;
    if (job->ordered)
        return worker->ops->space->move(worker, &list->binning, &list->moved_fields);
    WEFT_TRY(worker->ops->space->move_unordered(worker, &list->binning, &list->moved_fields,
                                                list->counters.data, list->counter_words));
    list->cleared = true;
    return WEFT_OK;
}

weft_status weft_attempt_trade(weft_attempt *job)
{
    weft_space *space = job->space;
    if (space->plan.peer_count)
        WEFT_TRY(exchange(job));
    for_lists(job, admit_and_scan);
    if (space->plan.peer_count && !job->presumed && job->status == WEFT_OK)
        job->status = weft_space_report(space, &space->context->worker, WEFT_REPORTED_LATE);
    for_lists(job, move);
    return WEFT_OK;
}

static int64_t net_arrivals(const weft_plan *plan, const weft_report *report)
{
    int64_t net = 0;
    for (const weft_peer_report *peer = report->peer; peer < report->peer + plan->peer_count;
         peer++)
        net += (int64_t)peer->count[WEFT_IN][WEFT_MIGRANTS] - peer->count[WEFT_OUT][WEFT_MIGRANTS];
    return net;
}

/* The load is that before the sort, unless so many rows move that they have overflowed. If most of
 * a flood of strays went home to one rank, it might not hold them. */
void weft_attempt_judge(weft_attempt *job, int64_t votes[2])
{
    weft_space *space = job->space;
    int64_t rows[WEFT_SPACE_TABLES_MAX] = {0};
    for (int i = 0; job->status == WEFT_OK && i < space->list_count; i++) {
        const weft_cell_list *list = &space->lists[i];
        const weft_report *report = list->report;
        rows[i] = job->presumed ? report->earlier_end - list->binning.offset : list->binning.rows;
        rows[i] += job->repeated ? net_arrivals(&space->plan, report) : 0;
        weft_verdict own = report->strays > 4096 + rows[i] / 8 ? WEFT_REPLAN
                           : report->strays                    ? WEFT_STRAYS
                           : report->overflowed                ? WEFT_OVERFLOW
                                                               : WEFT_ACCEPT;
        job->verdict = own > job->verdict ? own : job->verdict;
        job->strays |= report->strays > 0;
    }
    votes[0] = job->verdict;
    votes[1] = 0;
    if (job->status == WEFT_OK)
        job->status = weft_space_load(space, rows, &votes[1]);
}

weft_verdict weft_attempt_verdict(const weft_space *space, const int64_t votes[2])
{
    return weft_space_is_lopsided(space, votes[1]) ? WEFT_REPLAN : (weft_verdict)votes[0];
}

static bool was_moved(const weft_cell_list *list, const weft_store *store)
{
    for (int i = 0; i < list->moved_fields.count; i++)
        if (list->moved_fields.field[i].to == store->spare)
            return true;
    return false;
}

/* Sets list->first and list->end, and returns the own rows; or for a presumed sort, bounds. */
static int64_t count_rows(const weft_attempt *job, weft_cell_list *list)
{
    weft_space *space = job->space;
    const weft_binning *binning = &list->binning;
    if (job->presumed || space->plan.peer_count == 0) {
        list->first = 0;
        list->end = binning->offset + binning->sources + list->upper_room;
        return binning->sources;
    }
    list->first = binning->offset;
    list->end = list->report->own_end;
    for (int i = 0; i <= space->plan.peer_count; i++) {
        const weft_peer_report *peer = &list->report->peer[i];
        list->first -= peer->count[WEFT_IN][WEFT_LOWER_GHOSTS];
        list->end += peer->count[WEFT_IN][WEFT_UPPER_GHOSTS];
        space->info.migrants += peer->count[WEFT_OUT][WEFT_MIGRANTS];
    }
    return list->report->own_end - binning->offset;
}

/* Moves the fields that the sort left. */
static weft_status accept_rows(const weft_attempt *job, weft_cell_list *list)
{
    weft_space *space = job->space;
    weft_worker *worker = &space->context->worker;
    weft_table *table = list->table;
    size_t offset = list->binning.offset;
    int64_t rows = count_rows(job, list);
    for (int i = 0; i < table->stores.count; i++) {
        weft_store *store = weft_store_at(table, i);
        if (store->field.flags & WEFT_RECOMPUTED)
            continue;
        if (!was_moved(list, store))
            WEFT_TRY(worker->ops->rows->gather(
                worker, (char *)store->spare + offset * store->row_bytes, weft_store_read(store),
                store->row_bytes, list->binning.row_source, rows));
        weft_store_swap(store);
    }
    weft_table_set_rows(table, (int64_t)offset, rows);
    list->sorted = weft_placement(table);
    return has_anchors(space) ? weft_anchors_set(list) : WEFT_OK;
}

weft_status weft_attempt_accept(weft_attempt *job)
{
    for_lists(job, accept_rows);
    WEFT_TRY(job->status);
    return weft_ghosts_expect(job->space);
}

weft_status weft_attempt_drop(weft_space *space)
{
    WEFT_TRY(weft_exchange_finish(space->context));
    return weft_space_join(space);
}
