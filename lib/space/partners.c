/* Finding partners in an update, and breaking links in a turnover. */
#include "lib/space/partners.h"

#include "kernels/links.h"
#include "lib/space/views.h"

#include <inttypes.h>
#include <stdlib.h>

/* The search for the partners in one table, from all the sets that lead there. */
typedef struct search {
    weft_context *context;
    weft_table *other;
    weft_inquiry inquiry;

    /* Each stage looks for the ids whose word is `wanted`, among these rows. */
    weft_link_pass pass;
    const uint64_t *row_id;
    weft_other_row first_row;
    uint32_t rows;
    uint32_t otherwise;
    bool missing_is_error;
} search;

typedef weft_status (*set_work)(search *job, weft_table *table, weft_link_set *set);

/* The work is local, so the order of the tables does not matter. */
static weft_status for_sets(search *job, set_work work)
{
    const weft_catalogue *tables = &job->context->tables;
    for (int i = 0; i < tables->count; i++) {
        weft_table *table = tables->items[i];
        for (int s = 0; s < table->link_sets.count; s++) {
            weft_link_set *set = weft_link_set_at(table, s);
            if (set->other == job->other && !set->ids_only)
                WEFT_TRY(work(job, table, set));
        }
    }
    return WEFT_OK;
}

static weft_status stop_at_any(search *job, weft_table *table, weft_link_set *set)
{
    (void)job, (void)table, (void)set;
    return WEFT_ERROR_ARGUMENT;
}

bool weft_is_sought(const weft_table *table)
{
    search job = {.context = table->context, .other = (weft_table *)table};
    return for_sets(&job, stop_at_any) != WEFT_OK;
}

static weft_status take_sought(weft_context *context, uint32_t room, weft_sought *sought)
{
    WEFT_TRY(weft_scratch_items(context, 2 * (int64_t)room + 1, sizeof(uint64_t), &sought->id));
    sought->word = sought->id + room;
    sought->count = sought->word + room;
    sought->room = room;
    return WEFT_OK;
}

static weft_status refuse_missing(search *job, const weft_table *table, const weft_link_set *set,
                                  const weft_sought *left)
{
    weft_context *context = job->context;
    const uint64_t *ids = weft_store_read(weft_store_find(table, "id"));
    uint64_t partner = 0, word = 0, holder = 0;
    WEFT_TRY(weft_download(context, &partner, left->id, sizeof partner));
    WEFT_TRY(weft_download(context, &word, left->word, sizeof word));
    WEFT_TRY(weft_download(context, &holder, ids + word / (job->pass.slots * job->pass.each),
                           sizeof holder));
    return weft_fail(context, WEFT_ERROR_ARGUMENT,
                     "id %" PRIu64 " has a link in '%s' to id %" PRIu64
                     ", which is not in the table '%s'",
                     holder, set->name.text, partner, job->other->name);
}

/* Looks up what a pass has offered. Those ids that are to be asked for go to the host. */
static weft_status look_up(search *job, const weft_table *table, const weft_link_set *set,
                           uint32_t count)
{
    weft_context *context = job->context;
    weft_worker *worker = &context->worker;
    const weft_sought *sought = &job->pass.sought;
    weft_link_entry entry = {*sought, NULL, job->pass.found, job->otherwise, {0}};
    uint32_t *matched;
    WEFT_TRY(weft_scratch_items(context, sought->room, sizeof *matched, &matched));
    WEFT_TRY(take_sought(context, sought->room, &entry.left));
    WEFT_TRY(worker->ops->device->fill(worker, entry.left.count, 0, sizeof(uint64_t)));
    WEFT_TRY(weft_match_ids(context, sought->id, count, job->row_id, job->first_row, job->rows,
                            matched));
    entry.matched = matched;
    WEFT_TRY(worker->ops->links->enter(worker, &entry, count));
    uint64_t left = 0;
    WEFT_TRY(weft_download(context, &left, entry.left.count, sizeof left));
    if (left && job->missing_is_error)
        return refuse_missing(job, table, set, &entry.left);
    if (!left || job->otherwise != WEFT_FOUND_ELSEWHERE)
        return WEFT_OK;
    weft_ids *wanted = &job->inquiry.wanted;
    WEFT_TRY(weft_ids_reserve(context, wanted, left));
    wanted->count += left;
    return weft_download(context, wanted->items + wanted->count - left, entry.left.id,
                         left * sizeof(uint64_t));
}

/* After a load nothing is known, and the ids then go in batches so that they take little memory. */
static weft_status search_in_batches(search *job, weft_table *table, const weft_link_set *set)
{
    weft_context *context = job->context;
    weft_worker *worker = &context->worker;
    weft_link_pass *pass = &job->pass;
    int64_t room = 1024;
    while (room < table->capacity * pass->slots * pass->each / 32 && room < 1 << 26)
        room *= 2;
    WEFT_TRY(take_sought(context, (uint32_t)room, &pass->sought));
    weft_link_pass batch = *pass;
    for (uint64_t offered = UINT64_MAX; offered > (uint64_t)room; batch.check = false) {
        WEFT_TRY(worker->ops->device->fill(worker, batch.sought.count, 0, sizeof offered));
        WEFT_TRY(worker->ops->links->offer(worker, &batch, table->rows));
        WEFT_TRY(weft_download(context, &offered, batch.sought.count, sizeof offered));
        if (offered == 0)
            break;
        int mark = weft_scratch_mark(worker);
        WEFT_TRY(look_up(job, table, set,
                         (uint32_t)(offered < (uint64_t)room ? offered : (uint64_t)room)));
        weft_scratch_release(worker, mark);
    }
    return WEFT_OK;
}

static weft_status search_set(search *job, weft_table *table, weft_link_set *set)
{
    weft_link_fields fields = weft_link_fields_of(table, set);
    job->pass.count = weft_store_read(fields.count);
    job->pass.ids = weft_store_read(fields.ids);
    job->pass.found = weft_store_write(table, fields.found);
    job->pass.slots = (uint32_t)fields.slots;
    job->pass.each = (uint32_t)fields.each;
    int mark = weft_scratch_mark(&job->context->worker);
    weft_status status = search_in_batches(job, table, set);
    weft_scratch_release(&job->context->worker, mark);
    return status;
}

/* The first stage: among the own rows, and the ghosts [first_row, end_row) around them. */
static weft_status search_here(search *job, weft_reordering reordering, int64_t first_row,
                               int64_t end_row)
{
    job->row_id = weft_store_read(weft_store_find(job->other, "id"));
    job->first_row = (weft_other_row)first_row;
    job->rows = (uint32_t)(end_row - first_row);
    job->otherwise = WEFT_FOUND_ELSEWHERE;
    job->pass = (weft_link_pass){.check = true,
                                 .wanted = WEFT_FOUND_UNKNOWN,
                                 .went_to = reordering.went_to,
                                 .earlier_rows = reordering.earlier_rows,
                                 .other_rows = (uint32_t)job->other->rows,
                                 .other_id = job->row_id};
    return for_sets(job, search_set);
}

/* The second stage, for what the first left: among `rows` ids from row_id[first_row] on. */
static weft_status search_again(search *job, const uint64_t *row_id, int64_t first_row, size_t rows)
{
    if (job->inquiry.wanted.count + job->inquiry.located.count == 0)
        return WEFT_OK;
    job->row_id = row_id;
    job->first_row = (weft_other_row)first_row;
    job->rows = (uint32_t)rows;
    job->otherwise = WEFT_FOUND_NOWHERE;
    job->pass = (weft_link_pass){.wanted = WEFT_FOUND_ELSEWHERE};
    return for_sets(job, search_set);
}

/* Adds a part for each run of one rank in `ranks`, which are shifted up by `shift` bits. */
static weft_status add_runs(weft_context *context, weft_route *route, const weft_ids *ranks,
                            int shift,
                            weft_status (*add)(weft_context *, weft_route *, int, int64_t))
{
    for (size_t first = 0, end = 0; first < ranks->count; first = end) {
        uint64_t rank = ranks->items[first] >> shift;
        while (end < ranks->count && ranks->items[end] >> shift == rank)
            end++;
        WEFT_TRY(add(context, route, (int)rank, (int64_t)(end - first)));
    }
    return WEFT_OK;
}

static weft_status plan_far_ghosts(weft_cell_list *list, weft_inquiry *inquiry)
{
    weft_table *table = list->table;
    weft_context *context = table->context;
    weft_worker *worker = &context->worker;
    weft_far_ghosts *far = &list->far;
    size_t out = inquiry->asked.count, in = inquiry->holders.count;
    if (out + in == 0)
        return WEFT_OK;
    if (list->end + in > INT32_MAX - 64)
        return weft_fail(context, WEFT_ERROR_MEMORY,
                         "rank %d would hold 2^31 rows and partners of '%s': use more ranks",
                         context->rank, table->name);
    WEFT_TRY(add_runs(context, &far->route, &inquiry->asked, 32, weft_route_add));
    WEFT_TRY(add_runs(context, &far->route, &inquiry->holders, 0, weft_route_expect));
    WEFT_TRY(weft_table_reserve(table, (int64_t)(list->end + in) - table->offset));
    bool lost;
    WEFT_TRY(weft_views_reserve(list, &lost));
    weft_viewing viewing = weft_viewing_of(list, NULL);
    if (lost)
        WEFT_TRY(weft_views_make(worker, &viewing, list->first - table->offset,
                                 list->end - table->offset));
    WEFT_TRY(weft_rows_reserve(worker, &far->rows, out, sizeof(weft_own_row)));
    WEFT_TRY(weft_rows_reserve(worker, &far->out, out, list->ghost_room));
    WEFT_TRY(weft_rows_reserve(worker, &far->in, in, list->ghost_room));
    weft_own_row *rows;
    WEFT_TRY(weft_host_alloc(context, out, sizeof *rows, &rows));
    for (size_t i = 0; i < out; i++)
        rows[i] = (weft_own_row)inquiry->asked.items[i];
    weft_status status = weft_upload(context, far->rows.data, rows, out * sizeof *rows);
    free(rows);
    return status;
}

static weft_status find_in(search *job, weft_cell_list *list, weft_status status)
{
    weft_table *table = list->table;
    /* Loopback's ghosts are copies of own rows. */
    bool alone = job->context->ranks == 1;
    int64_t end = alone ? table->rows : list->end - table->offset;
    weft_reordering reordering = {list->binning.went_to, list->binning.rows};
    if (status == WEFT_OK)
        status = search_here(job, reordering, alone ? 0 : list->first - table->offset, end);
    WEFT_TRY(weft_inquire(&job->inquiry, status));
    WEFT_TRY(weft_agree(job->context, plan_far_ghosts(list, &job->inquiry)));
    WEFT_TRY(weft_far_ghosts_send(list));
    job->missing_is_error = true;
    return search_again(job, weft_store_read(weft_store_find(table, "id")), end,
                        (size_t)list->far.route.in.items);
}

static weft_status mark_found(search *job, weft_table *table, weft_link_set *set)
{
    (void)job;
    weft_link_fields fields = weft_link_fields_of(table, set);
    set->found = weft_links_stamp(&fields);
    return WEFT_OK;
}

weft_status weft_partners_find(weft_space *space)
{
    weft_status status = WEFT_OK;
    bool any = false;
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++) {
        if (!list->sought)
            continue;
        any = true;
        search job = {space->context, list->table, .inquiry = {.table = list->table}};
        if (status == WEFT_OK)
            status = weft_ghosts_finish(space);
        status = find_in(&job, list, status);
        if (status == WEFT_OK)
            for_sets(&job, mark_found);
        weft_inquiry_free(&job.inquiry);
    }
    return any ? weft_agree(space->context, status) : WEFT_OK;
}

static weft_status fit_set(search *job, weft_table *table, weft_link_set *set)
{
    if (!weft_store_of(table, "id", WEFT_U64, 1))
        return weft_fail(job->context, WEFT_ERROR_ARGUMENT,
                         "the table '%s' needs a u64 field 'id' to have links", table->name);
    return weft_links_fit(table, set, 0);
}

static weft_status check_set(search *job, weft_table *table, weft_link_set *set)
{
    if (table->space != job->other->space)
        return weft_fail(job->context, WEFT_ERROR_ARGUMENT,
                         "the links '%s' lead from '%s' to '%s', which must be in the same space",
                         set->name.text, table->name, job->other->name);
    return fit_set(job, table, set);
}

weft_status weft_links_prepare(weft_space *space)
{
    for (int i = 0; i < space->list_count; i++) {
        weft_table *table = space->lists[i].table;
        search job = {.context = space->context, .other = table};
        WEFT_TRY(for_sets(&job, check_set));
        for (int s = 0; s < table->link_sets.count; s++) {
            weft_link_set *set = weft_link_set_at(table, s);
            if (set->ids_only)
                continue;
            if (!set->other)
                return weft_fail(space->context, WEFT_ERROR_ARGUMENT,
                                 "the links '%s' lead to a table that has been destroyed",
                                 set->name.text);
            job.other = set->other;
            WEFT_TRY(check_set(&job, table, set));
        }
    }
    return WEFT_OK;
}

/* With `dead`, the set has just been searched. With `born`, the table has just had a turnover. */
static weft_status prune_set(weft_table *table, const weft_link_set *set, bool dead, bool born)
{
    weft_worker *worker = &table->context->worker;
    weft_link_fields fields = weft_link_fields_of(table, set);
    weft_link_pruning pruning = {.count = weft_store_write(table, fields.count),
                                 .found = dead ? weft_store_read(fields.found) : NULL,
                                 .slots = (uint32_t)fields.slots,
                                 .each = (uint32_t)fields.each,
                                 .id = weft_store_read(weft_store_find(table, "id")),
                                 .first_newborn = born ? table->first_newborn : 0};
    weft_store *last = fields.found ? fields.found : fields.ids;
    for (int i = 0; i <= table->stores.count; i++) {
        pruning.last = i == table->stores.count;
        weft_store *store = pruning.last ? last : weft_store_at(table, i);
        pruning.slot_bytes = weft_slot_bytes(set, fields.slots, store);
        if (!pruning.slot_bytes || (store == last && !pruning.last))
            continue;
        pruning.field = weft_store_write(table, store);
        WEFT_TRY(worker->ops->links->prune(worker, &pruning, table->rows));
    }
    return WEFT_OK;
}

static weft_status prune_dead(search *job, weft_table *table, weft_link_set *set)
{
    (void)job;
    return prune_set(table, set, true, false);
}

/* Here a partner need not be reached, so the second stage looks among the ids that exist. */
static weft_status break_links_to_dead(search *job, weft_status status)
{
    weft_context *context = job->context;
    WEFT_TRY(weft_inquire(&job->inquiry, status));
    const weft_ids *located = &job->inquiry.located;
    uint64_t *living;
    WEFT_TRY(weft_scratch_items(context, (int64_t)located->count, sizeof *living, &living));
    WEFT_TRY(weft_upload(context, living, located->items, located->count * sizeof *living));
    WEFT_TRY(search_again(job, living, 0, located->count));
    return job->inquiry.wanted.count ? for_sets(job, prune_dead) : WEFT_OK;
}

weft_status weft_links_prune(weft_table *table, weft_reordering reordering, bool deaths)
{
    weft_context *context = table->context;
    bool sought = weft_is_sought(table);
    if (!sought && table->link_sets.count == 0)
        return WEFT_OK;
    weft_status status = WEFT_OK;
    for (int i = 0; status == WEFT_OK && i < table->link_sets.count; i++)
        if (table->first_newborn < table->next_id)
            status = prune_set(table, weft_link_set_at(table, i), false, true);
    search job = {context, table, .inquiry = {.table = table}};
    if (status == WEFT_OK)
        status = for_sets(&job, fit_set);
    /* Without deaths, this only spares the next update a search for every id. */
    if (status == WEFT_OK && sought)
        status = search_here(&job, reordering, 0, table->rows);
    int mark = weft_scratch_mark(&context->worker);
    if (sought && deaths)
        status = break_links_to_dead(&job, status);
    weft_scratch_release(&context->worker, mark);
    weft_inquiry_free(&job.inquiry);
    return weft_agree(context, status);
}
