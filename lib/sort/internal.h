/* What the sorts and searches share. Functions here leave their scratch for the caller to release,
 * unless they return nothing that lies in it. */
#ifndef WEFT_LIB_SORT_INTERNAL_H
#define WEFT_LIB_SORT_INTERNAL_H

#include "kernels/sort.h"
#include "lib/sort.h"
#include "lib/transport.h"

/* Local. Scratch for `count` items; `pointer` is the address of a pointer of any type. */
weft_status weft_scratch_items(weft_context *context, int64_t count, size_t size, void *pointer);

/* Local. Refuses what a 32-bit index cannot count; `what` is "keys", "queries", ... */
weft_status weft_count_check(weft_context *context, int64_t count, const char *what);

/* Local. Checks a caller's description of keys. */
weft_status weft_keys_read(weft_context *context, const weft_keys *given, weft_key_array *keys);

/* The codes that some keys span. */
typedef struct weft_code_range {
    uint64_t low, high; /* both 0 if there are no keys */
    bool lossy;
} weft_code_range;

/* Local; waits. */
weft_status weft_keys_range(weft_context *context, weft_key_array keys, weft_code_range *range);

/* Collective; waits. The range and count of all ranks' keys. */
weft_status weft_keys_range_all(weft_context *context, weft_key_array keys, weft_code_range *range,
                                int64_t *total);

/* The bits that it takes to tell the codes apart, at least 1: as they are, and once range.low is
 * subtracted. */
int weft_differing_bits(weft_code_range range);
int weft_range_bits(weft_code_range range);

/* One rank's part of keys that span the ranks. */
typedef struct weft_key_share {
    int64_t count;
    uint64_t first, last; /* codes, if count > 0 */
} weft_key_share;

/* Collective; waits. Fills in one share for each rank. */
weft_status weft_keys_shares(weft_context *context, weft_key_array keys, weft_key_share *shares);

/* Local; waits. Sets *position to this rank's first key that is below the one before it, or with
 * `distinct` equal to it, or to -1. Given `shares`, that key may be on a lower rank. */
weft_status weft_keys_disorder(weft_context *context, weft_key_array keys,
                               const weft_key_share *shares, bool distinct, int64_t *position);

/* Local; waits. weft_bounds_u64 for any keys and bound; the queries are codes. */
weft_status weft_keys_bounds(weft_context *context, weft_key_array keys, weft_bound bound,
                             const uint64_t *codes, int64_t count, int64_t *answers);

/* Local. Sorts unsigned keys in place, and sets `index` as weft_sort_u64 does. */
weft_status weft_sort_codes(weft_context *context, void *codes, size_t code_bytes, uint32_t *index,
                            int64_t count, int bits);

/* A sort of one rank's records, which may be bare keys, and of their values. */
typedef struct weft_sort_request {
    weft_key_array keys;
    const void *records, *values;
    void *sorted_records, *sorted_values;
    size_t value_bytes; /* 0 if there are none */
} weft_sort_request;

/* Local; waits. With `together` it is collective, and no rank writes its result unless all can. */
weft_status weft_sort_run(weft_context *context, const weft_sort_request *request, bool together);

/* Local. Scratch for a radix sort, of at least so many bytes. */
weft_status weft_sort_workspace(weft_worker *worker, const weft_radix_job *job, size_t at_least,
                                weft_block *workspace);

/* Local; waits. Sorts bare keys into separate arrays, by job.bits and any more that they prove to
 * need. *sorted is false if negative keys or NaNs turn up, whose bits are not in order. */
weft_status weft_sort_on_a_guess(weft_context *context, weft_type type, weft_radix_job job,
                                 bool *sorted);

/* An exchange in which each rank sends consecutive items to rank 0, rank 1 and so on. */
typedef struct weft_route {
    int64_t *sent, *received; /* items, by rank */
    int64_t arrivals;
    int64_t *work; /* room for three more numbers for each rank */
    weft_message *messages;
} weft_route;

/* Local. Close the route even if opening it fails. */
weft_status weft_route_open(weft_context *context, weft_route *route);
void weft_route_close(weft_route *route);

/* Collective, once agreed. Sets `received` and `arrivals` from every rank's `sent`. */
weft_status weft_route_announce(weft_context *context, weft_route *route);

/* Collective, once agreed. Sends items, or a reply to each item that arrived. */
weft_status weft_route_send(weft_context *context, const weft_route *route, const void *from,
                            void *to, size_t item_bytes);
weft_status weft_route_reply(weft_context *context, const weft_route *route, const void *from,
                             void *to, size_t item_bytes);

/* Collective; waits. Announces the route that splits `total` keys evenly in blocks of `granule`.
 * Each rank's keys are sorted, and all codes lie in `range`. Equal keys go in rank order. */
weft_status weft_route_split(weft_context *context, weft_key_array keys, weft_code_range range,
                             int64_t total, int64_t granule, weft_route *route);

#endif
