/* Bound search on the CPU. */
#include "kernels/search.h"

static weft_status build(weft_worker *worker, weft_key_array keys, weft_key_index index)
{
    (void)worker;
    for (int64_t i = 0; i < weft_index_starts(index); i++)
        weft_index_build(keys, index, i);
    return WEFT_OK;
}

WEFT_FUNCTION void query_typed(weft_query_job job, weft_type type)
{
    job.keys.type = type;
    for (int64_t i = 0; i < job.count; i++)
        job.answers[i] = weft_query_answer(&job, weft_query_code(&job, i));
}

static weft_status query(weft_worker *worker, const weft_query_job *job)
{
    (void)worker;
    if (job->keys.type == WEFT_U32)
        query_typed(*job, WEFT_U32);
    else if (job->keys.type == WEFT_U64)
        query_typed(*job, WEFT_U64);
    else
        query_typed(*job, job->keys.type);
    return WEFT_OK;
}

/* The bound of k, which is at least `from`. Steps that double skip a long run of keys unread. */
static int64_t advance(weft_key_array keys, int64_t from, int64_t k, bool upper)
{
    int64_t probe = from;
    for (int64_t step = 1; probe < keys.count && weft_key_counts(keys, probe, k, upper);
         step *= 2) {
        from = probe + 1;
        probe += step;
    }
    return weft_whole_bound(keys, from, probe < keys.count ? probe : keys.count, k, upper);
}

static weft_status dense(weft_worker *worker, const weft_dense_job *job)
{
    (void)worker;
    int64_t position = 0;
    for (int64_t i = 0; i < job->count; i++) {
        int64_t k = job->first + i;
        int64_t lower = job->side == WEFT_SIDE_COUNT ? advance(job->keys, position, k, false) : 0;
        position = advance(job->keys, lower > position ? lower : position, k,
                           job->side != WEFT_SIDE_LOWER);
        job->answers[i] = position - lower;
    }
    return WEFT_OK;
}

static weft_status scatter(weft_worker *worker, int64_t *to, const int64_t *from,
                           const uint32_t *index, int64_t count, bool subtract)
{
    (void)worker;
    for (int64_t i = 0; i < count; i++)
        to[index[i]] = subtract ? to[index[i]] - from[i] : from[i];
    return WEFT_OK;
}

const weft_search_ops weft_cpu_search_ops = {
    .build = build, .query = query, .dense = dense, .scatter = scatter};
