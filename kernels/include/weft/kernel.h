/* Kernels: code for one row, written once in C and run on the CPU or the GPU.
 *
 *     WEFT_KERNEL(crowding, k)
 *     {
 *         int32_t count = 0;
 *         WEFT_FOR_NEIGHBOURS (k, n)
 *             count++;
 *         WEFT_FIELD(k, int32_t, "count")[k->row] = count;
 *     }
 *
 * defines `const weft_kernel crowding`, for weft_launch or weft_launch_neighbours. Build the file
 * with weftcc, mark helper functions WEFT_INLINE, and put host code under #if WEFT_HOST.
 *
 * A kernel gives the same bits everywhere if it writes only its own row, reads other rows only as
 * neighbours or partners, and takes its maths from <weft/math.h>. */
#ifndef WEFT_KERNEL_H
#define WEFT_KERNEL_H

#include <weft/chain.h>
#include <weft/listing.h>
#include <weft/partners.h>
#include <weft/step.h>
#include <weft/step_launch.h>

/* The thread for one row, for your own CUDA kernel. That takes the scope from weft_scope_get as a
 * `const __grid_constant__ weft_scope`, and has one-dimensional blocks. */
WEFT_INLINE weft_thread weft_thread_of(const weft_scope *scope, int64_t row)
{
    return weft_thread_in(scope, row, scope->frame.dimensions == 2 ? 2 : 3);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): k is declared */
#ifdef __CUDACC__

/* Define it first to make nvcc fit so many blocks on a multiprocessor, with fewer registers each.
 */
#ifndef WEFT_BLOCKS_AT_ONCE
#define WEFT_BLOCKS_AT_ONCE 1
#endif

#define WEFT_ROWS_BOUNDS __launch_bounds__(WEFT_BLOCK, WEFT_BLOCKS_AT_ONCE)

template <void (*for_row)(weft_thread *), int dimensions>
WEFT_INLINE void weft_run_on_rows(const weft_scope &scope)
{
    weft_chain_wait();
    int64_t item = (int64_t)blockIdx.x * WEFT_BLOCK + threadIdx.x;
    weft_thread thread = weft_thread_in(&scope, 0, dimensions);
    if (item < scope.count && weft_thread_aim(&thread, item))
        for_row(&thread);
}

#ifdef __CUDACC_RTC__

/* The library finds these entries by their names, and launches them as nvcc's host code would. */
#define WEFT_NAMED_ENTRY(entry, bounds, Scope, ...)                                                \
    extern "C" __global__ void bounds entry(const __grid_constant__ Scope scope)                   \
    {                                                                                              \
        __VA_ARGS__(scope);                                                                        \
    }

#define WEFT_ROW_ENTRIES(name, kind)                                                               \
    WEFT_LISTING(name, kind)                                                                       \
    WEFT_NAMED_ENTRY(weft_rows_2_##name, WEFT_ROWS_BOUNDS, weft_scope,                             \
                     weft_run_on_rows<name##_for_row, 2>)                                          \
    WEFT_NAMED_ENTRY(weft_rows_3_##name, WEFT_ROWS_BOUNDS, weft_scope,                             \
                     weft_run_on_rows<name##_for_row, 3>)

#define WEFT_STEP_ENTRIES(name, T)                                                                 \
    WEFT_STEP_LISTING(name, T)                                                                     \
    WEFT_NAMED_ENTRY(weft_rows_2_##name, WEFT_LISTS_BOUNDS, weft_step_scope,                       \
                     weft_run_on_lists<name##_step, 2>)                                            \
    WEFT_NAMED_ENTRY(weft_rows_3_##name, WEFT_LISTS_BOUNDS, weft_step_scope,                       \
                     weft_run_on_lists<name##_step, 3>)                                            \
    WEFT_NAMED_ENTRY(weft_cells_2_##name, WEFT_CELLS_BOUNDS, weft_step_scope,                      \
                     weft_run_on_cells<name##_step, 2>)                                            \
    WEFT_NAMED_ENTRY(weft_cells_3_##name, WEFT_CELLS_BOUNDS, weft_step_scope,                      \
                     weft_run_on_cells<name##_step, 3>)

#else

#define WEFT_ROW_ENTRIES(name, kind)                                                               \
    template <int dimensions>                                                                      \
    static __global__ void WEFT_ROWS_BOUNDS name##_kernel(                                         \
        const __grid_constant__ weft_scope scope)                                                  \
    {                                                                                              \
        weft_run_on_rows<name##_for_row, dimensions>(scope);                                       \
    }                                                                                              \
    extern "C" int name##_on_gpu(const weft_scope *scope, void *stream)                            \
    {                                                                                              \
        return scope->frame.dimensions == 2                                                        \
                   ? weft_chain_with<name##_kernel<2>>(weft_rows_shape(scope), stream, *scope)     \
                   : weft_chain_with<name##_kernel<3>>(weft_rows_shape(scope), stream, *scope);    \
    }

#define WEFT_STEP_ENTRIES(name, T)                                                                 \
    extern "C" int name##_on_gpu(const weft_scope *scope, void *stream)                            \
    {                                                                                              \
        return weft_step_launch<name##_step>(*(const weft_step_scope *)scope, stream);             \
    }

#endif

#define WEFT_KERNEL(name, k)                                                                       \
    WEFT_INLINE void name##_for_row(weft_thread *k);                                               \
    WEFT_ROW_ENTRIES(name, WEFT_LISTED_PLAIN)                                                      \
    WEFT_INLINE void name##_for_row(weft_thread *k)

#define WEFT_STEP_KERNEL(name, k, T)                                                               \
    WEFT_INLINE void name##_for_row(weft_thread *k);                                               \
    namespace                                                                                      \
    {                                                                                              \
    struct name##_step {                                                                           \
        static constexpr uint32_t view_bytes = WEFT_VIEW_BYTES(T), windows = WEFT_WINDOWS;         \
        WEFT_INLINE void run(weft_thread *thread)                                                  \
        {                                                                                          \
            name##_for_row(thread);                                                                \
        }                                                                                          \
    };                                                                                             \
    }                                                                                              \
    WEFT_STEP_ENTRIES(name, T)                                                                     \
    WEFT_INLINE void name##_for_row(weft_thread *k)

#else

/* A second copy for newer CPUs, unless the first is built for those. */
#if defined(__x86_64__) && !(defined(__AVX2__) && defined(__FMA__) && defined(__BMI2__))
#define WEFT_WIDE_ENTRY(name, bytes)                                                               \
    __attribute__((target("avx2,fma,bmi2"))) WEFT_CPU_ENTRY(name##_on_wide_cpu, name, bytes)
#else
#define WEFT_WIDE_ENTRY(name, bytes)                                                               \
    static void name##_on_wide_cpu(const weft_scope *scope)                                        \
    {                                                                                              \
        name##_on_cpu(scope);                                                                      \
    }
#endif

#ifdef WEFT_WITH_CUDA
#define WEFT_GPU_ENTRY(name) name##_on_gpu
#else
#define WEFT_GPU_ENTRY(name) NULL
#endif

#define WEFT_CPU_ENTRY(entry, name, bytes)                                                         \
    static void entry(const weft_scope *__restrict scope)                                          \
    {                                                                                              \
        weft_batch batch;                                                                          \
        weft_thread thread = weft_thread_of(scope, 0);                                             \
        thread.batch = &batch;                                                                     \
        thread.view_bytes = (bytes);                                                               \
        thread.kept = thread.view_bytes && weft_step_scope_of(&thread)->kept;                      \
        for (int64_t item = 0; item < scope->count; item++)                                        \
            if (weft_thread_aim(&thread, item))                                                    \
                name##_for_row(&thread);                                                           \
    }

#define WEFT_ENTRIES(name, k, Kernel, bytes)                                                       \
    WEFT_INLINE void name##_for_row(weft_thread *k);                                               \
    WEFT_CPU_ENTRY(name##_on_cpu, name, bytes)                                                     \
    WEFT_WIDE_ENTRY(name, bytes)                                                                   \
    WEFT_BEGIN_C                                                                                   \
    int name##_on_gpu(const weft_scope *scope, void *stream);                                      \
    extern const Kernel name;                                                                      \
    WEFT_END_C

#define WEFT_KERNEL(name, k)                                                                       \
    WEFT_ENTRIES(name, k, weft_kernel, 0)                                                          \
    WEFT_LISTING(name, WEFT_LISTED_PLAIN)                                                          \
    const weft_kernel name = {WEFT_SCOPE_LAYOUT, #name, name##_on_cpu, name##_on_wide_cpu,         \
                              WEFT_GPU_ENTRY(name)};                                               \
    WEFT_INLINE void name##_for_row(weft_thread *k)

/* Defines `const weft_step_kernel name`, whose neighbours show the struct T: see <weft/step.h>. */
#define WEFT_STEP_KERNEL(name, k, T)                                                               \
    WEFT_ENTRIES(name, k, weft_step_kernel, WEFT_VIEW_BYTES(T))                                    \
    WEFT_STEP_LISTING(name, T)                                                                     \
    const weft_step_kernel name = {                                                                \
        {WEFT_SCOPE_LAYOUT, #name, name##_on_cpu, name##_on_wide_cpu, WEFT_GPU_ENTRY(name)},       \
        8 * sizeof(weft_fixed),                                                                    \
        WEFT_SHOWN_OFFSET(T),                                                                      \
        sizeof(T)};                                                                                \
    WEFT_INLINE void name##_for_row(weft_thread *k)

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
