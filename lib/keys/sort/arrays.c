/* Sorting a caller's arrays. Across ranks: split, exchange, and sort what has arrived. */
#include "kernels/rows.h"
#include "lib/base/timers.h"
#include "lib/keys/sort/sort.h"
#include "lib/keys/sort/split.h"

#include <inttypes.h>
#include <weft/private.h>

typedef struct extent {
    uintptr_t start;
    size_t bytes;
} extent;

static extent extent_of(const void *items, int64_t count, size_t item_bytes)
{
    return (extent){(uintptr_t)items, (size_t)count * item_bytes};
}

static bool overlap(extent a, extent b)
{
    return a.bytes && b.bytes && a.start < b.start + b.bytes && b.start < a.start + a.bytes;
}

static weft_status check_apart(weft_context *context, const weft_sort_request *r, int64_t capacity)
{
    extent records = extent_of(r->records, r->keys.count, r->keys.stride);
    extent values = extent_of(r->values, r->keys.count, r->value_bytes);
    extent new_records = extent_of(r->sorted_records, capacity, r->keys.stride);
    extent new_values = extent_of(r->sorted_values, capacity, r->value_bytes);
    if ((new_records.start != records.start && overlap(new_records, records)) ||
        (new_values.start != values.start && overlap(new_values, values)) ||
        overlap(new_records, values) || overlap(new_values, records) ||
        overlap(new_records, new_values))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the arrays of a sort overlap; each result must go to its own input or "
                         "to a separate array");
    return WEFT_OK;
}

static weft_status check_arrays(weft_context *context, const weft_sort_request *r, int64_t capacity)
{
    if (capacity < 0)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the capacity %" PRId64 " is negative",
                         capacity);
    if (capacity > 0 && !r->sorted_records)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the array for the sorted keys is NULL");
    if ((uintptr_t)r->sorted_records % weft_type_size(r->keys.type))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the array for the sorted keys is not aligned to their size");
    if (r->value_bytes > WEFT_RECORD_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a value of %zu bytes is over the limit of %d", r->value_bytes,
                         WEFT_RECORD_MAX);
    if (r->value_bytes == 0 ? r->values || r->sorted_values
                            : (r->keys.count && !r->values) || (capacity && !r->sorted_values))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "set all of values, sorted_values and value_bytes, or none");
    return check_apart(context, r, capacity);
}

static weft_status read_request(weft_context *context, const weft_keys *keys, void *sorted,
                                const weft_sort_options *given, weft_sort_request *request)
{
    weft_sort_options options;
    WEFT_TRY(weft_options_read(context, "weft_sort_options", given, &options, sizeof options));
    WEFT_TRY(weft_keys_read(context, keys, &request->keys));
    WEFT_TRY(weft_count_check(context, request->keys.count, "keys"));
    request->records = keys->data;
    request->sorted_records = sorted;
    request->values = options.values;
    request->sorted_values = options.sorted_values;
    request->value_bytes = options.value_bytes;
    return WEFT_OK;
}

weft_status weft_sort_local(weft_context *context, const weft_keys *keys, void *sorted,
                            const weft_sort_options *options)
{
    weft_sort_request request = {0};
    WEFT_TRY(read_request(context, keys, sorted, options, &request));
    WEFT_TRY(check_arrays(context, &request, request.keys.count));
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_BINNING);
    return weft_phase_leave(context, outer, weft_sort_run(context, &request, false));
}

/* Records, and their values. */
typedef struct items {
    char *records, *values;
} items;

/* A sort across ranks. The caller's arrays are written only by its last stage. */
typedef struct global_sort {
    weft_sort_request request;
    size_t key_offset;
    int64_t capacity;
    weft_split split;
    items outbox, inbox;
    int outbox_mark; /* once the outbox is sent, the last stage works in its scratch */
} global_sort;

static weft_status take_items(const global_sort *sort, int64_t count, items *taken)
{
    const weft_sort_request *r = &sort->request;
    size_t record_bytes = weft_padded_bytes(count, r->keys.stride);
    WEFT_TRY(weft_scratch_take(&sort->split.context->worker,
                               record_bytes + weft_padded_bytes(count, r->value_bytes),
                               (void *)&taken->records));
    taken->values = r->value_bytes && count ? taken->records + record_bytes : NULL;
    return WEFT_OK;
}

static weft_status arrange(const global_sort *sort, items to)
{
    const weft_sort_request *r = &sort->request;
    weft_worker *worker = &sort->split.context->worker;
    weft_words records = {r->records, to.records, r->keys.stride};
    weft_words values = {r->values, to.values, r->value_bytes};
    bool records_ride = weft_in_words(records.from, records.to, records.bytes);
    if (records_ride && (!values.bytes || weft_in_words(values.from, values.to, values.bytes)))
        return weft_split_arrange(&sort->split, records, values);
    uint32_t *order = NULL;
    WEFT_TRY(weft_split_order(&sort->split, records_ride ? records : (weft_words){0}, &order));
    if (!records_ride)
        WEFT_TRY(worker->ops->rows->gather(worker, to.records, r->records, records.bytes, order,
                                           r->keys.count));
    return values.bytes ? worker->ops->rows->gather(worker, to.values, r->values, values.bytes,
                                                    order, r->keys.count)
                        : WEFT_OK;
}

static weft_status fill_outbox(global_sort *sort)
{
    WEFT_TRY(weft_split_route(&sort->split));
    WEFT_TRY(take_items(sort, sort->split.arriving, &sort->inbox));
    sort->outbox_mark = weft_scratch_mark(&sort->split.context->worker);
    WEFT_TRY(take_items(sort, sort->request.keys.count, &sort->outbox));
    return arrange(sort, sort->outbox);
}

static weft_status sort_inbox(const global_sort *sort, bool together)
{
    const weft_split *split = &sort->split;
    weft_sort_request r = sort->request;
    r.window = (weft_key_window){split->surplus, split->share, r.sorted_records, r.sorted_values};
    r.keys.count = split->arriving;
    r.keys.first = r.keys.count ? sort->inbox.records + sort->key_offset : NULL;
    r.records = r.sorted_records = sort->inbox.records;
    r.values = r.sorted_values = sort->inbox.values;
    return weft_sort_run(split->context, &r, together);
}

static weft_status check_share(const global_sort *sort)
{
    const weft_split *split = &sort->split;
    WEFT_TRY(weft_count_check(split->context, split->share, "keys"));
    if (split->share <= sort->capacity)
        return WEFT_OK;
    return weft_fail(split->context, WEFT_ERROR_ARGUMENT,
                     "this rank's share of %" PRId64 " sorted keys is %" PRId64
                     ", but its capacity is %" PRId64,
                     split->sampling.total, split->share, sort->capacity);
}

static weft_status sort_globally(weft_context *context, global_sort *sort)
{
    const weft_sort_request *r = &sort->request;
    weft_split *split = &sort->split;
    if (context->ranks == 1) {
        weft_split_place(split, 0, r->keys.count);
        WEFT_TRY(weft_agree(context, check_share(sort)));
        return weft_sort_run(context, r, true);
    }
    WEFT_TRY(weft_split_measure(split));
    WEFT_TRY(weft_split_find(split, check_share(sort)));
    WEFT_TRY(weft_agree(context, fill_outbox(sort)));
    WEFT_TRY(weft_route_announce(context, &split->route));
    WEFT_TRY(weft_exchange(context, weft_route_out(&split->route, sort->outbox.records,
                                                   sort->inbox.records, r->keys.stride)));
    WEFT_TRY(weft_exchange(context, weft_route_out(&split->route, sort->outbox.values,
                                                   sort->inbox.values, r->value_bytes)));
    weft_scratch_release(&context->worker, sort->outbox_mark);
    return sort_inbox(sort, true);
}

/* With no `capacity`, the results have room for as many keys as there are. */
static weft_status open_sort(global_sort *sort, const weft_keys *keys, void *sorted,
                             const weft_sort_options *options, const int64_t *capacity)
{
    weft_context *context = sort->split.context;
    WEFT_TRY(read_request(context, keys, sorted, options, &sort->request));
    WEFT_TRY(check_arrays(context, &sort->request, capacity ? *capacity : keys->count));
    sort->key_offset = keys->key_offset;
    sort->split.keys = sort->request.keys;
    return sort->split.ranks > 1 ? weft_split_open(&sort->split) : WEFT_OK;
}

/* Runs `work` unless `status` is a failure, and frees what the sort holds. */
static weft_status run_and_close(global_sort *sort, weft_status status,
                                 weft_status (*work)(weft_context *, global_sort *))
{
    weft_context *context = sort->split.context;
    if (status == WEFT_OK) {
        int mark = weft_scratch_mark(&context->worker);
        weft_phase outer = weft_phase_enter(context, WEFT_PHASE_BINNING);
        status = weft_phase_leave(context, outer, work(context, sort));
        weft_scratch_release(&context->worker, mark);
    }
    weft_split_close(&sort->split);
    return status;
}

weft_status weft_sort(weft_context *context, const weft_keys *keys, void *sorted,
                      const weft_sort_options *options, int64_t capacity, int64_t *count)
{
    if (!count)
        return weft_agree(context, weft_fail(context, WEFT_ERROR_ARGUMENT,
                                             "the place for the sorted count is NULL"));
    global_sort sort = {
        .capacity = capacity,
        .split = {
            .context = context, .rank = context->rank, .ranks = context->ranks, .granule = 1}};
    weft_status status = open_sort(&sort, keys, sorted, options, &capacity);
    if (status == WEFT_OK)
        status = weft_fault_take(context);
    const weft_sort_request *r = &sort.request;
    uint64_t layout = weft_mix(weft_mix(0, r->keys.type), r->keys.stride);
    layout = weft_mix(weft_mix(layout, sort.key_offset), r->value_bytes);
    status = weft_agree_on(context, status, "the key type, record layout or value size of a sort",
                           layout);
    status = run_and_close(&sort, status, sort_globally);
    if (status == WEFT_OK)
        *count = sort.split.share;
    return status;
}

/* Every imagined rank has the buckets of this one. What would be sent stays in place of what would
 * arrive, and the largest key stands for what would arrive beyond the share. */
static weft_status rehearse(weft_context *context, global_sort *sort)
{
    weft_split *split = &sort->split;
    weft_worker *worker = &context->worker;
    int64_t count = split->keys.count;
    weft_split_place(split, 0, count);
    WEFT_TRY(weft_split_draw(split));
    WEFT_TRY(weft_split_count(split));
    for (int64_t bucket = 0; bucket < weft_split_buckets(split); bucket++)
        split->sums[bucket] *= split->ranks;
    split->sampling.total *= split->ranks;
    split->share = count;
    weft_split_locate(split);
    for (int rank = 0; rank < split->ranks; rank++)
        split->ties[rank] *= split->rank + 1;
    WEFT_TRY(weft_split_route(split));
    WEFT_TRY(take_items(sort, split->arriving, &sort->inbox));
    WEFT_TRY(arrange(sort, sort->inbox));
    size_t bytes = split->keys.stride;
    WEFT_TRY(worker->ops->device->fill(worker, sort->inbox.records + (size_t)count * bytes, 0xff,
                                       (size_t)(split->arriving - count) * bytes));
    split->surplus = 0;
    return sort_inbox(sort, false);
}

weft_status weft_sort_rehearse(weft_context *context, const weft_keys *keys, void *sorted,
                               const weft_sort_options *options, int ranks)
{
    if (ranks < 2 || ranks > 1 << 20)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a sort is rehearsed for 2 to 2^20 ranks, not %d", ranks);
    global_sort sort = {

        .split = {.context = context, .rank = ranks / 2, .ranks = ranks, .granule = 1}};
    weft_status status = open_sort(&sort, keys, sorted, options, NULL);
    weft_key_array k = sort.request.keys;
    if (status == WEFT_OK &&
        (!weft_key_is_unsigned(k.type) || k.stride != weft_type_size(k.type) || k.count == 0))
        status = weft_fail(context, WEFT_ERROR_ARGUMENT,
                           "a sort is rehearsed on one or more bare keys of type u32 or u64");
    return run_and_close(&sort, status, rehearse);
}
