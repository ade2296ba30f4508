/* The sort across ranks, with the same number of pairs on each, beside one rank's local sort. */
#include "apps/bench/bench.h"

#include <weft/private.h>

/* Each value is a copy of its key, which shows whether they stay together. */
typedef struct ranks_sort {
    weft_context *context;
    weft_type type;
    int64_t count;
    int imagined; /* ranks */
    void *keys, *sorted, *sorted_values;
} ranks_sort;

static weft_keys keys_of(const ranks_sort *s)
{
    return (weft_keys){.type = s->type, .data = s->keys, .count = s->count};
}

static weft_sort_options values_of(const ranks_sort *s)
{
    return (weft_sort_options){sizeof(weft_sort_options), s->keys, s->sorted_values,
                               weft_type_size(s->type)};
}

static weft_status sort_pairs(void *data)
{
    ranks_sort *s = data;
    weft_keys keys = keys_of(s);
    weft_sort_options options = values_of(s);
    return weft_sort(s->context, &keys, s->sorted, &options, s->count, &s->count);
}

/* The other ranks stay idle. */
static weft_status sort_on_rank_0(void *data)
{
    ranks_sort *s = data;
    weft_keys keys = keys_of(s);
    weft_sort_options options = values_of(s);
    if (weft_rank(s->context) > 0)
        return WEFT_OK;
    return s->imagined ? weft_sort_rehearse(s->context, &keys, s->sorted, &options, s->imagined)
                       : weft_sort_local(s->context, &keys, s->sorted, &options);
}

static weft_status time_sort(bench_run *run, weft_status (*sort)(void *), ranks_sort *s,
                             double *seconds)
{
    bench_job job = {.work = sort, .data = s, .host_clock = true};
    return bench_measure(run, &job, seconds);
}

static weft_status set_up(bench_run *run, weft_type type, ranks_sort *s)
{
    *s = (ranks_sort){.context = run->context,
                      .type = type,
                      .count = bench_size(run, run->on_gpu ? 1 << 26 : 1000000)};
    size_t bytes = (size_t)s->count * weft_type_size(type);
    WEFT_TRY(bench_alloc(run, bytes, &s->keys));
    WEFT_TRY(bench_alloc(run, bytes, &s->sorted));
    WEFT_TRY(bench_alloc(run, bytes, &s->sorted_values));
    return bench_scramble(run, s->keys, bytes, (uint64_t)weft_rank(run->context));
}

/* Adds the keys, times `sign`, to a sum that wraps around. */
static weft_status add_keys(const ranks_sort *s, const uint64_t *keys, int sign, uint64_t *sum)
{
    enum {
        PIECE = 1 << 14
    };
    uint64_t piece[PIECE];
    for (int64_t first = 0; first < s->count; first += PIECE) {
        size_t count = s->count - first < PIECE ? (size_t)(s->count - first) : PIECE;
        WEFT_TRY(weft_download(s->context, piece, keys + first, count * sizeof *keys));
        for (size_t i = 0; i < count; i++)
            *sum += (uint64_t)sign * piece[i];
    }
    return WEFT_OK;
}

static weft_status check_share(bench_run *run, const ranks_sort *s, uint64_t *lost, bool *paired)
{
    WEFT_TRY(add_keys(s, s->keys, 1, lost));
    WEFT_TRY(add_keys(s, s->sorted, -1, lost));
    return bench_equal(run, s->sorted, s->sorted_values, (size_t)s->count * sizeof *lost, paired);
}

static weft_status check_result(bench_run *run, const ranks_sort *s, bool *right)
{
    weft_keys keys = {.type = WEFT_U64, .data = s->sorted, .count = s->count};
    weft_search_options options = {.size = sizeof options, .check = true};
    weft_search *search = NULL;
    WEFT_TRY(weft_search_create(s->context, &keys, &options, &search));
    weft_search_destroy(search);
    uint64_t lost = 0;
    WEFT_TRY(weft_agree(s->context, check_share(run, s, &lost, right)));
    MPI_Allreduce(MPI_IN_PLACE, &lost, 1, MPI_UINT64_T, MPI_SUM, weft_comm(s->context));
    *right = *right && lost == 0;
    return WEFT_OK;
}

static weft_status count_collectives(ranks_sort *s, double *collectives)
{
    const weft_timers_info *timers = NULL;
    WEFT_TRY(weft_timers_start(s->context, NULL));
    WEFT_TRY(sort_pairs(s));
    WEFT_TRY(weft_timers_read(s->context, &timers));
    *collectives = timers->collectives.max;
    return WEFT_OK;
}

/* The ratio is the weak efficiency. */
weft_status bench_sort_ranks(bench_run *run)
{
    ranks_sort s;
    WEFT_TRY(weft_agree(run->context, set_up(run, WEFT_U64, &s)));
    bench_row row = {.items = (double)s.count * weft_ranks(s.context),
                     .unit = "pairs",
                     .peer = "perfect weak scaling of a local sort"};
    double collectives = 0;
    WEFT_TRY(time_sort(run, sort_on_rank_0, &s, &row.peer_seconds));
    WEFT_TRY(time_sort(run, sort_pairs, &s, &row.seconds));
    WEFT_TRY(count_collectives(&s, &collectives));
    WEFT_TRY(check_result(run, &s, &row.agrees));
    return bench_report(run, &row, "u64 pairs, %.0f a rank, %.0f collectives", (double)s.count,
                        collectives);
}

static weft_status compare_paths(bench_run *run, weft_type type, int ranks)
{
    ranks_sort local, path;
    WEFT_TRY(weft_agree(run->context, set_up(run, type, &local)));
    WEFT_TRY(weft_agree(run->context, set_up(run, type, &path)));
    path.imagined = ranks;
    bench_row row = {
        .items = (double)path.count, .unit = "pairs", .peer = "a local sort", .agrees = true};
    WEFT_TRY(time_sort(run, sort_on_rank_0, &local, &row.peer_seconds));
    WEFT_TRY(time_sort(run, sort_on_rank_0, &path, &row.seconds));
    size_t bytes = (size_t)path.count * weft_type_size(type);
    if (weft_rank(run->context) == 0)
        WEFT_TRY(bench_equal(run, path.sorted, local.sorted, bytes, &row.agrees));
    if (weft_rank(run->context) == 0 && row.agrees)
        WEFT_TRY(bench_equal(run, path.sorted_values, local.sorted_values, bytes, &row.agrees));
    bench_release(run);
    return bench_report(run, &row, "%s pairs, one rank of %d, no network", weft_type_name(type),
                        ranks);
}

weft_status bench_sort_path(bench_run *run)
{
    WEFT_TRY(compare_paths(run, WEFT_U64, 64));
    WEFT_TRY(compare_paths(run, WEFT_U32, 64));
    return compare_paths(run, WEFT_U64, 4096);
}
