/* A GPU's stage: the views around one block's rows, in shared memory. Include <weft/kernel.h>.
 *
 * The block takes a part of a tile: all its lines, and part_width cells of each. It copies those
 * cells and the ones around them, line after line, so any three cells along x are one run there. A
 * staged row is an index into that copy. The part's width follows the rows' density. A block whose
 * rows do not fit, and a launch on rows that are too thin to fill blocks, sweep global memory as
 * ordinary kernels do, so crowding costs only the stage's gain. */
#ifndef WEFT_STAGE_H
#define WEFT_STAGE_H

#include <weft/row.h>

/* In a step kernel. */
WEFT_INLINE const weft_step_scope *weft_step_scope_of(const weft_thread *k)
{
    return (const weft_step_scope *)k->scope;
}

#ifdef __CUDACC__

#define WEFT_STEP_THREADS 224        /* one for each of 6 x 6 x 6 cells */
#define WEFT_STAGE_BYTES (38 * 1024) /* five blocks leave an sm_90 some first-level cache */
#define WEFT_STAGED_WINDOWS 9
#define WEFT_OWN_LINES (WEFT_TILE_CELLS / WEFT_TILE_X)

/* Shared memory holds these tables, the threads' lists, and if the rows fit, for each staged row
 * its view's pieces, its coarse position and its cell. Cells count along x, and then by ring line.
 */
typedef struct __attribute__((aligned(16))) weft_stage {
    uint32_t warp_rows[WEFT_STEP_THREADS / 32];
    uint32_t own_before[WEFT_OWN_LINES + 4]; /* the block's rows in the lines before each */
    weft_own_row own_shift[WEFT_OWN_LINES];  /* from an index among the block's rows to the row */
    weft_other_row shift[WEFT_STEP_THREADS]; /* for each cell: from a staged row to the row */
    uint32_t line[WEFT_STEP_THREADS]; /* for each cell: the first window of the three around it */
    uint16_t begin[WEFT_STEP_THREADS + 8]; /* each cell's first staged row */
} weft_stage;

WEFT_INLINE weft_stage *weft_stage_tables(void)
{
    extern __shared__ uint4 weft_shared_memory[];
    return (weft_stage *)weft_shared_memory;
}

#define WEFT_STAGE_FIXED (sizeof(weft_stage) + (WEFT_STAGED_WINDOWS + 1) * 4 * WEFT_STEP_THREADS)

/* A sweep reads up to 15 coarse positions beyond the last, which are then cells. */
WEFT_FUNCTION constexpr uint32_t weft_stage_room(uint32_t view_bytes)
{
    return (WEFT_STAGE_BYTES - WEFT_STAGE_FIXED) / (view_bytes + 5) / 16 * 16;
}

WEFT_INLINE uint4 *weft_staged_views(void)
{
    return (uint4 *)((char *)weft_stage_tables() + WEFT_STAGE_FIXED);
}

WEFT_INLINE uint32_t *weft_staged_coarse(const weft_thread *k)
{
    return (uint32_t *)(weft_staged_views() +
                        weft_stage_room(k->view_bytes) * (k->view_bytes / 16));
}

WEFT_INLINE uint8_t *weft_staged_cells(const weft_thread *k)
{
    return (uint8_t *)(weft_staged_coarse(k) + weft_stage_room(k->view_bytes));
}

WEFT_INLINE weft_other_row weft_unstaged(const weft_thread *k, uint32_t staged)
{
    return (weft_other_row)staged + weft_stage_tables()->shift[weft_staged_cells(k)[staged]];
}

/* A window on a stage has the 16 rows from a multiple of 4, and is one word: a mask, with the first
 * row on top, above that row plus 28. This one has all that it can of a run of rows, and
 * bit 0 says that some are left over. */
WEFT_INLINE uint32_t weft_staged_window(uint32_t first, uint32_t end)
{
    uint32_t base = first & ~3U;
    uint32_t mask = 0xffffU >> (first & 3) & ~__funnelshift_rc(0xffffU, 0, end - base);
    return (mask << 16) + base + 28 + (end - base > 16);
}

/* The copy has ended after weft_copies_wait. */
template <typename T> WEFT_INLINE void weft_copy_start(T *shared, const T *global)
{
#if __CUDA_ARCH__ >= 800
    uint32_t to = (uint32_t)__cvta_generic_to_shared(shared);
    if (sizeof(T) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global),
                     "n"(sizeof(T)));
#else
    *shared = *global;
#endif
}

WEFT_INLINE void weft_copies_wait(void)
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

WEFT_INLINE uint32_t weft_sum_up_to_lane(uint32_t x)
{
    WEFT_UNROLL
    for (uint32_t by = 1; by < 32; by *= 2) {
        uint32_t below = __shfl_up_sync(~0U, x, by);
        x += threadIdx.x % 32 >= by ? below : 0;
    }
    return x;
}

WEFT_INLINE uint32_t weft_part_x(const weft_thread *k)
{
    return __ldg(weft_step_scope_of(k)->block_part + blockIdx.x) % WEFT_TILE_X;
}

WEFT_INLINE uint32_t weft_part_tile(const weft_thread *k)
{
    return __ldg(weft_step_scope_of(k)->block_part + blockIdx.x) / WEFT_TILE_X;
}

/* One warp lists the block's own rows, which leaves out any ghosts in its cells. */
WEFT_INLINE void weft_stage_own_rows(const weft_thread *k)
{
    const weft_step_scope *step = weft_step_scope_of(k);
    uint32_t line = threadIdx.x % WEFT_OWN_LINES, x = weft_part_x(k);
    const weft_stored_row *begin =
        step->own_begin + weft_part_tile(k) * WEFT_TILE_CELLS + line * WEFT_TILE_X;
    weft_stored_row least = step->own_offset, most = __ldg(step->own_end);
    weft_stored_row first = min(max(begin[x], least), most);
    weft_stored_row end = min(max(begin[min(x + step->part_width, WEFT_TILE_X)], least), most);
    uint32_t through = weft_sum_up_to_lane(end - first);
    if (threadIdx.x % 32 >= WEFT_OWN_LINES)
        return;
    if (line == 0)
        weft_stage_tables()->own_before[0] = 0;
    weft_stage_tables()->own_before[line + 1] = through;
    weft_stage_tables()->own_shift[line] = end - least - through;
}

/* Points the thread at the item-th of its block's rows, and starts to load what it will need. */
WEFT_INLINE void weft_stage_find(weft_thread *k, uint32_t item)
{
    const weft_stage *stage = weft_stage_tables();
    if (item >= stage->own_before[WEFT_OWN_LINES])
        return;
    uint32_t line = 0;
    WEFT_UNROLL
    for (uint32_t by = WEFT_OWN_LINES / 2; by; by /= 2)
        line += stage->own_before[line + by] <= item ? by : 0;
    weft_own_row row = item + stage->own_shift[line];
    k->row = row;
    k->home = __ldg(k->scope->around.cell + row);
    k->coarse = __ldg(k->scope->around.own_coarse + row);
    asm volatile("prefetch.global.L2 [%0];" ::"l"((const weft_fixed *)k->scope->position +
                                                  (size_t)row * k->dimensions));
}

/* All the block's threads call it, each for one cell. False if the rows do not fit, or if it has
 * none of its own. */
WEFT_INLINE bool weft_stage_fill(weft_thread *k)
{
    const weft_step_scope *step = weft_step_scope_of(k);
    const weft_neighbourhood *around = &k->scope->around;
    const weft_tile *tile = around->tiles + weft_part_tile(k);
    weft_stage *stage = weft_stage_tables();
    uint32_t t = threadIdx.x, line = t * step->per_line >> 16;
    int x = (int)(weft_part_x(k) + t - line * (step->part_width + 2)) - 1, last = tile->last;
    weft_stored_row first = 0, count = 0;
    uint32_t cells_away = x < 0 ? ~(uint32_t)tile->before : x > last ? (uint32_t)x : 0;
    if (line < (k->dimensions == 3 ? WEFT_RING_LINES : WEFT_OWN_LINES + 2) && x <= last + 1) {
        weft_stretch stretch = x < 0 ? WEFT_BEFORE : x > last ? WEFT_AFTER : WEFT_ALONGSIDE;
        weft_cell_index cell = tile->first_cell[stretch][line] + (cells_away ? 0 : x);
        first = around->begin[cell];
        count = around->begin[cell + 1] - first;
    }
    if (t / 32 == WEFT_STEP_THREADS / 32 - 1)
        weft_stage_own_rows(k);
    uint32_t at = weft_sum_up_to_lane(count), total = 0;
    if (t % 32 == 31)
        stage->warp_rows[t / 32] = at;
    __syncthreads();
    at -= count;
    WEFT_UNROLL
    for (uint32_t warp = 0; warp < WEFT_STEP_THREADS / 32; warp++) {
        total += stage->warp_rows[warp];
        at += warp < t / 32 ? stage->warp_rows[warp] : 0;
    }
    if (total > weft_stage_room(k->view_bytes) || stage->own_before[WEFT_OWN_LINES] == 0)
        return false;
    stage->begin[t] = (uint16_t)at;
    if (t < 2)
        stage->begin[WEFT_STEP_THREADS + t] = (uint16_t)total;
    stage->shift[t] = (weft_other_row)(first - at) - around->offset;
    WEFT_NO_UNROLL
    for (uint32_t i = 0; i < count; i++) {
        weft_copy_start(weft_staged_coarse(k) + at + i, around->coarse + first + i);
        weft_staged_cells(k)[at + i] = (uint8_t)t;
    }
    __syncthreads();
    WEFT_NO_UNROLL
    for (uint32_t staged = t; staged < total; staged += WEFT_STEP_THREADS) {
        const uint4 *view = (const uint4 *)step->other.row_0 + weft_unstaged(k, staged);
        WEFT_UNROLL
        for (uint32_t piece = 0; piece < k->view_bytes / 16; piece++)
            weft_copy_start(weft_staged_views() + piece * weft_stage_room(k->view_bytes) + staged,
                            view + (size_t)piece * step->other.pitch);
    }
    weft_stage_find(k, t);
    stage->line[t] = weft_staged_window(stage->begin[t - (t > 0)], stage->begin[t + 2]);
    weft_copies_wait();
    /* A coarse x counts from the edge of its own tile. */
    WEFT_NO_UNROLL
    for (uint32_t i = 0; cells_away && i < count; i++)
        weft_staged_coarse(k)[at + i] += cells_away * around->grid.units[0] << 24;
    __syncthreads();
    return true;
}

/* Follows weft_stage_find. */
WEFT_INLINE void weft_stage_aim(weft_thread *k)
{
    weft_cell_index cell = k->home;
    k->visiting = false;
    if (k->staged) {
        uint32_t line = cell / WEFT_TILE_X % WEFT_OWN_LINES,
                 y_bits = weft_tile_bits(k->dimensions, 1);
        uint32_t ring = weft_ring_line(k->dimensions, line % (1U << y_bits), line >> y_bits);
        k->home = ring * (weft_step_scope_of(k)->part_width + 2) + cell % WEFT_TILE_X -
                  weft_part_x(k) + 1;
        bool among = k->scope->around.order == 0;
        k->latest_row = among ? (weft_other_row)k->row : INT32_MIN;
        k->latest = k->self =
            among ? (uint32_t)k->row - weft_stage_tables()->shift[k->home] : 1U << 31;
    }
}

#endif

#endif
