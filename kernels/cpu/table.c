#include "kernels/table.h"
#include "kernels/cpu/pair_draws.h"

#include <setjmp.h>

static weft_status hash(weft_worker *worker, const weft_hashing *hashing, int64_t rows)
{
    (void)worker;
    for (int64_t row = 0; row < rows; row++)
        weft_hash_row(hashing, row);
    return WEFT_OK;
}

static weft_status add_up(weft_worker *worker, const uint64_t *values, int64_t count,
                          uint64_t *total)
{
    (void)worker;
    for (int64_t i = 0; i < count; i++)
        *total += values[i];
    return WEFT_OK;
}

static weft_status number(weft_worker *worker, uint64_t *ids, int64_t rows, uint64_t first)
{
    (void)worker;
    for (int64_t row = 0; row < rows; row++)
        ids[row] = first + (uint64_t)row;
    return WEFT_OK;
}

static weft_status census(weft_worker *worker, const uint8_t *fate, int64_t rows,
                          weft_census *before)
{
    (void)worker;
    before[0] = (weft_census){0, 0};
    for (int64_t row = 0; row < rows; row++) {
        weft_census own = weft_census_of(fate[row]);
        before[row + 1] =
            (weft_census){before[row].births + own.births, before[row].deaths + own.deaths};
    }
    return WEFT_OK;
}

static weft_status renew(weft_worker *worker, const weft_renewal *renewal, int64_t rows)
{
    (void)worker;
    for (int64_t row = 0; row < rows; row++)
        weft_renew_row(renewal, row);
    return WEFT_OK;
}

static weft_status flip(weft_worker *worker, const weft_flip *job, int64_t rows)
{
    (void)worker;
    for (int64_t row = 0; row < rows; row++)
        weft_flip_row(job, row);
    return WEFT_OK;
}

static void escape(void *to)
{
    longjmp(*(jmp_buf *)to, 1);
}

static bool has_wide_instructions(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

static weft_status launch(weft_worker *worker, const weft_kernel *kernel, weft_scope *scope)
{
    (void)worker;
    jmp_buf after;
    scope->escape = escape;
    scope->escape_to = &after;
#ifdef __x86_64__
    scope->draw_pairs = has_wide_instructions() ? weft_draw_pairs_avx2 : NULL;
#endif
    if (setjmp(after) == 0)
        (has_wide_instructions() ? kernel->on_wide_cpu : kernel->on_cpu)(scope);
    scope->escape_to = NULL;
    return WEFT_OK;
}

const weft_table_ops weft_cpu_table_ops = {
    .hash = hash,
    .add_up = add_up,
    .number = number,
    .census = census,
    .renew = renew,
    .flip = flip,
    .launch = launch,
};
