/* The GPU's kernels around a step kernel's body, and how they are launched. Include
 * <weft/kernel.h>. `Step` has the body as `run`, the size of its views, and WEFT_WINDOWS. */
#ifndef WEFT_STEP_LAUNCH_H
#define WEFT_STEP_LAUNCH_H

#include <weft/chain.h>
#include <weft/neighbours.h>

#ifdef __CUDACC__

/* Define it first to make nvcc fit so many blocks of a step kernel on a multiprocessor. */
#ifndef WEFT_STEP_BLOCKS_AT_ONCE
#define WEFT_STEP_BLOCKS_AT_ONCE (sizeof(weft_real) == 4 ? 5 : 3)
#endif

#define WEFT_LISTS_BOUNDS                                                                          \
    __launch_bounds__(WEFT_BLOCK, WEFT_STEP_BLOCKS_AT_ONCE *WEFT_STEP_THREADS / WEFT_BLOCK)
#define WEFT_CELLS_BOUNDS __launch_bounds__(WEFT_STEP_THREADS, WEFT_STEP_BLOCKS_AT_ONCE)

/* The shared memory of a block that does not stage its rows. */
WEFT_FUNCTION constexpr size_t weft_unstaged_bytes(uint32_t windows)
{
    return sizeof(weft_stage) + (windows + 1) * sizeof(weft_window) * WEFT_STEP_THREADS;
}

template <class Step>
WEFT_INLINE weft_thread weft_step_thread(const weft_step_scope &step, int dimensions)
{
    static_assert(Step::view_bytes <= WEFT_VIEW_BYTES_MAX, "the shown struct is too large");
    static_assert(weft_unstaged_bytes(Step::windows) <= 48 * 1024,
                  "WEFT_WINDOWS is too large for a step kernel");
    weft_thread thread = weft_thread_in(&step.scope, 0, dimensions);
    thread.view_bytes = Step::view_bytes;
    return thread;
}

template <class Step, int dimensions>
WEFT_INLINE void weft_run_on_lists(const weft_step_scope &step)
{
    weft_chain_wait();
    weft_thread thread = weft_step_thread<Step>(step, dimensions);
    thread.kept = true;
    int64_t item = (int64_t)blockIdx.x * WEFT_BLOCK + threadIdx.x;
    if (item < step.scope.count && weft_thread_aim(&thread, item))
        Step::run(&thread);
}

template <class Step, int dimensions>
WEFT_INLINE void weft_run_on_cells(const weft_step_scope &step)
{
    weft_chain_wait();
    weft_thread thread = weft_step_thread<Step>(step, dimensions);
    if (step.part_width && weft_stage_fill(&thread)) {
        thread.staged = true;
        for (uint32_t item = threadIdx.x; item < weft_stage_tables()->own_before[WEFT_OWN_LINES];
             weft_stage_find(&thread, item += WEFT_STEP_THREADS)) {
            weft_stage_aim(&thread);
            Step::run(&thread);
        }
        return;
    }
    uint32_t item = threadIdx.x + (step.part_width ? 0 : blockIdx.x * WEFT_STEP_THREADS);
    while (item < (step.part_width ? weft_stage_tables()->own_before[WEFT_OWN_LINES]
                                   : __ldg(step.own_end) - step.own_offset)) {
        if (step.part_width) {
            weft_stage_find(&thread, item);
            weft_stage_aim(&thread);
        }
        if (step.part_width ||
            (weft_thread_aim(&thread, item) &&
             (!step.border_only || step.scope.around.cell[item] & WEFT_CELL_BORDER)))
            Step::run(&thread);
        item = step.part_width ? item + WEFT_STEP_THREADS : UINT32_MAX;
    }
}

#endif

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)

template <class Step, int dimensions>
static __global__ void WEFT_LISTS_BOUNDS
weft_step_on_lists(const __grid_constant__ weft_step_scope step)
{
    weft_run_on_lists<Step, dimensions>(step);
}

template <class Step, int dimensions>
static __global__ void WEFT_CELLS_BOUNDS
weft_step_on_cells(const __grid_constant__ weft_step_scope step)
{
    weft_run_on_cells<Step, dimensions>(step);
}

/* A thread for each row: on kept lists, and in an ordinary kernel. */
static inline weft_shape weft_rows_shape(const weft_scope *scope, unsigned block = WEFT_BLOCK)
{
    return {(unsigned)((scope->count + block - 1) / block), block, 0};
}

/* The widest part whose own rows and staged rows are likely to fit, or 0 if blocks would idle.
 * A narrow part would copy more rows than it gains from. */
static inline uint32_t weft_part_width(const weft_step_scope &step, uint32_t view_bytes)
{
    static_assert(WEFT_STEP_THREADS / (WEFT_OWN_LINES + 2) - 2 == WEFT_PART_WIDTH_MAX);
    uint32_t lines = step.scope.frame.dimensions == 3 ? WEFT_RING_LINES : WEFT_OWN_LINES + 2;
    for (uint32_t width = WEFT_STEP_THREADS / lines - 2; width >= WEFT_PART_WIDTH_MIN; width--) {
        float own = step.own_density * (float)(WEFT_OWN_LINES * width);
        float staged = step.other_density * (float)(lines * (width + 2));
        if (staged > 0.95f * (float)weft_stage_room(view_bytes) || own > 0.95f * WEFT_STEP_THREADS)
            continue;
        /* Too few rows to fill a GPU are quicker in more blocks. */
        if (width == 4 && step.scope.rows < 50000)
            continue;
        /* Empty parts get blocks too. */
        float blocks = (float)step.parts[width - WEFT_PART_WIDTH_MIN].count;
        return own > 0.3f * WEFT_STEP_THREADS && (float)step.scope.rows > 16 * blocks ? width : 0;
    }
    return 0;
}

/* Also fills in the scope's parts. There may be no blocks. */
static inline weft_shape weft_cells_shape(weft_step_scope *step, uint32_t view_bytes,
                                          uint32_t windows)
{
    dim3 blocks((unsigned)((step->scope.count + WEFT_STEP_THREADS - 1) / WEFT_STEP_THREADS));
    size_t bytes = weft_unstaged_bytes(windows);
    step->part_width = weft_part_width(*step, view_bytes);
    if (step->part_width) {
        step->per_line = 65536 / (step->part_width + 2) + 1;
        weft_parts parts = step->parts[step->part_width - WEFT_PART_WIDTH_MIN];
        uint32_t first = step->border_only ? parts.interior : 0;
        step->block_part = parts.list + first;
        blocks = (step->scope.skip ? parts.interior : parts.count) - first;
        bytes = bytes > WEFT_STAGE_BYTES ? bytes : WEFT_STAGE_BYTES;
    }
    return {blocks, WEFT_STEP_THREADS, bytes};
}

template <class Step, int dimensions>
static int weft_step_launch_in(weft_step_scope step, void *stream)
{
    if (step.kept)
        return weft_chain_with<weft_step_on_lists<Step, dimensions>>(weft_rows_shape(&step.scope),
                                                                     stream, step);
    weft_shape shape = weft_cells_shape(&step, Step::view_bytes, Step::windows);
    if (!shape.blocks.x)
        return cudaSuccess;
    return weft_chain_with<weft_step_on_cells<Step, dimensions>>(shape, stream, step);
}

template <class Step> static int weft_step_launch(const weft_step_scope &step, void *stream)
{
    return step.scope.frame.dimensions == 2 ? weft_step_launch_in<Step, 2>(step, stream)
                                            : weft_step_launch_in<Step, 3>(step, stream);
}

#endif

#endif
