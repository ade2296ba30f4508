/* Bound search in one rank's sorted keys. */
#ifndef WEFT_KERNELS_SEARCH_H
#define WEFT_KERNELS_SEARCH_H

#include "kernels/backend.h"
#include "kernels/key_index.h"

WEFT_BEGIN_C

/* As weft_bound. */
typedef enum weft_side {
    WEFT_SIDE_LOWER,
    WEFT_SIDE_UPPER,
    WEFT_SIDE_COUNT
} weft_side;

typedef struct weft_query_job {
    weft_key_array keys;
    weft_key_index index; /* index.tree is NULL if there is none */
    weft_side side;
    const void *queries;
    bool coded; /* the queries are codes in 64-bit words, not keys; only without an index */
    int64_t count;
    int64_t base; /* is added to each answer */
    int64_t *answers;
} weft_query_job;

/* Answers for the whole numbers first, first + 1, ... */
typedef struct weft_dense_job {
    weft_key_array keys;
    weft_side side;
    int64_t first, count;
    int64_t *answers;
} weft_dense_job;

typedef struct weft_search_ops {
    /* Fills the arrays of an index that weft_key_index_plan has shaped. */
    weft_status (*build)(weft_worker *worker, weft_key_array keys, weft_key_index index);
    weft_status (*query)(weft_worker *worker, const weft_query_job *job);
    weft_status (*dense)(weft_worker *worker, const weft_dense_job *job);
    /* Sets to[index[i]] to from[i], or subtracts that from it. */
    weft_status (*scatter)(weft_worker *worker, int64_t *to, const int64_t *from,
                           const uint32_t *index, int64_t count, bool subtract);
} weft_search_ops;

extern const weft_search_ops weft_cpu_search_ops, weft_cuda_search_ops;

WEFT_END_C

WEFT_FUNCTION uint64_t weft_query_code(const weft_query_job *job, int64_t i)
{
    if (job->coded)
        return weft_word_load(job->queries, 8, i);
    return weft_key_code(weft_bare_keys(job->keys.type, job->queries, job->count), i);
}

/* An upper bound is the lower bound of the next code. */
WEFT_FUNCTION int64_t weft_query_answer(const weft_query_job *job, uint64_t code)
{
    int64_t answer = job->base;
    for (int upper = job->side == WEFT_SIDE_UPPER; upper <= (job->side != WEFT_SIDE_LOWER);
         upper++) {
        int64_t position = upper && code == weft_code_max(job->keys.type)
                               ? job->keys.count
                               : weft_keys_below(job->keys, job->index, code + (unsigned)upper);
        answer += job->side == WEFT_SIDE_COUNT && !upper ? -position : position;
    }
    return answer;
}

/* A key rounded down or up to a whole number. Those far beyond any dense range saturate. */
WEFT_FUNCTION int64_t weft_key_whole(weft_type type, uint64_t bits, bool up)
{
    if (type == WEFT_I32)
        return (int32_t)bits;
    if (type == WEFT_U64 && bits > INT64_MAX)
        return INT64_MAX;
    if (!weft_key_is_float(type))
        return (int64_t)bits;
    double x =
        type == WEFT_F32 ? (double)weft_f32_from_bits((uint32_t)bits) : weft_f64_from_bits(bits);
    if (!(x > -9e18 && x < 9e18))
        return x < 0 ? INT64_MIN : INT64_MAX;
    int64_t whole = (int64_t)x;
    return up ? whole + ((double)whole < x) : whole - ((double)whole > x);
}

/* Whether key i is below the whole number k, or with `upper` not above it. */
WEFT_FUNCTION bool weft_key_counts(weft_key_array keys, int64_t i, int64_t k, bool upper)
{
    return weft_key_whole(keys.type, weft_key_bits(keys, i), upper) < k + upper;
}

/* The lower or upper bound of the whole number k, which is known to lie in [low, high]. */
WEFT_FUNCTION int64_t weft_whole_bound(weft_key_array keys, int64_t low, int64_t high, int64_t k,
                                       bool upper)
{
    while (low < high) {
        int64_t middle = (low + high) >> 1;
        if (weft_key_counts(keys, middle, k, upper))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
