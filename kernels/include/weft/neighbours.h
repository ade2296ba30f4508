/* Visiting a row's neighbours. Include <weft/kernel.h>.
 *
 * After a sweep has listed the rows that may be near, a second pass measures those exactly and runs
 * the user's code, so the lanes of a warp stay together in the costly part. A CPU measures them all
 * first, so that a miss costs it no mispredicted branch. The order of the visits depends only on
 * the grid and the ids, except in a step kernel. */
#ifndef WEFT_NEIGHBOURS_H
#define WEFT_NEIGHBOURS_H

#include <weft/sweep.h>
#include <weft/view.h>

typedef struct weft_neighbour {
    weft_other_row row; /* its index in WEFT_OTHER_FIELD; a ghost's may be negative */
    weft_real d[3];     /* from the kernel's row to the neighbour's nearest image */
    weft_real r2;       /* the squared length of d, which is 0 for two rows at one point */

    /* The rest is weft's. */
    weft_fixed origin[3];
    uint64_t id;        /* of the kernel's row */
    weft_window window; /* between lists, the one that holds the sweep's mark */
    weft_cursor cursor;
    uint32_t taken;          /* its index in the CPU's batch; ~0 before the first */
    bool inside;             /* the loop's body is running, or has used `break` */
    const weft_window *kept; /* in a kept list: the next window that is to be loaded */
    /* In a step kernel on a CPU: the batch's rows before `measured` have been, and bit b of `near`
     * is set if row `measured` - 64 + b is a neighbour that is still to be visited. */
    uint32_t measured;
    uint64_t near;
} weft_neighbour;

WEFT_INLINE weft_neighbour weft_no_neighbour(void)
{
    weft_neighbour n = {0, {0, 0, 0}, 0, {0, 0, 0}, 0, {0, 0}, 0, ~0U, false, NULL, 0, 0};
    return n;
}

WEFT_INLINE weft_neighbour weft_neighbours_start(weft_thread *k)
{
    weft_require_neighbours(k);
    weft_insist(k, !k->visiting, WEFT_FAULT_NESTED);
    weft_require_precision(k);
    weft_neighbour n = weft_no_neighbour();
    if (k->kept)
        n.kept = weft_step_scope_of(k)->kept + k->row * weft_step_scope_of(k)->row_stride;
    return n;
}

WEFT_INLINE weft_window weft_kept_next(const weft_thread *k, weft_neighbour *n)
{
    weft_window window = *n->kept;
    n->kept += weft_step_scope_of(k)->window_stride;
    return window;
}

/* A GPU goes through a kept list as it lies, and a CPU in weft_step_batch_fill. */
WEFT_INLINE void weft_kept_resume(const weft_thread *k, weft_neighbour *n)
{
#ifdef __CUDACC__
    n->window = weft_kept_next(k, n);
#else
    (void)k, (void)n;
#endif
}

/* Lists the next windows. False at the end, or if the loop's body has used `break`. */
WEFT_INLINE bool weft_neighbours_list(weft_thread *k, weft_neighbour *n)
{
    n->window.top = k->staged ? n->window.mask : n->window.top;
    k->visiting = !n->inside && n->window.top != WEFT_MARK_END;
    if (!k->visiting)
        return false;
    size_t row = (size_t)k->row;
    if (k->kept) {
        weft_kept_resume(k, n);
#ifdef __CUDACC__
    } else if (k->staged) {
        weft_staged_sweep(k, n->window.top);
        n->cursor = weft_list_start(k);
        n->window.mask = weft_staged_get(n->cursor);
#endif
    } else {
        weft_cursor start = weft_list_start(k);
        weft_sweep sweep = {start, 0};
        uint32_t mark = weft_sweep_from(k, &sweep, n->window.top);
        weft_list_put(sweep.cursor, mark, 0);
        row = weft_row_at(k, mark);
        /* A CPU takes the whole list at once. */
        n->cursor = WEFT_HOST ? sweep.cursor : start;
        n->window = weft_list_get(n->cursor);
    }
    weft_own_position(k, row, n->origin);
    n->id = k->scope->id[row];
    return true;
}

/* Integer differences wrap to the nearest image, and are exactly opposite from the two sides. */
WEFT_INLINE bool weft_neighbour_measure(const weft_thread *k, weft_neighbour *n)
{
    const weft_neighbourhood *around = &k->scope->around;
    weft_fixed there[3];
    weft_other_position(k, n->row, there);
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        n->d[axis] = (weft_real)(weft_fixed_step)(there[axis] - n->origin[axis]) *
                     k->scope->frame.WEFT_REAL_MEMBER(unit)[axis];
    }
    weft_lean(k, n->d);
    n->r2 = weft_fma(n->d[0], n->d[0], weft_fma(n->d[1], n->d[1], n->d[2] * n->d[2]));
    return n->r2 < around->grid.WEFT_REAL_MEMBER(radius2);
}

#ifdef __CUDACC__

/* Takes the next listed row. A staged window is all in `mask`. */
WEFT_INLINE bool weft_neighbours_take(weft_thread *k, weft_neighbour *n)
{
    const uint32_t empty = k->staged ? 0xffffU : 0;
    n->inside = n->window.mask > empty;
    if (!n->inside)
        return false;
    uint32_t bit;
    asm("bfind.u32 %0, %1; szext.clamp.u32 %1, %1, %0;" : "=&r"(bit), "+r"(n->window.mask));
    n->row = (int32_t)(n->window.top - bit);
    if (k->staged) {
        k->latest = (n->window.mask & empty) - bit;
        k->latest_row = n->row = weft_unstaged(k, k->latest);
        /* From C, nvcc copies the cursor twice. */
        asm volatile("{.reg .pred p; setp.le.u32 p, %0, 0xffff; @p add.u32 %1, %1, %2; @p "
                     "ld.shared.u32 %0, [%1];}"
                     : "+r"(n->window.mask), "+r"(n->cursor)
                     : "n"(WEFT_STEP_THREADS * 4));
    } else if (!n->window.mask) {
        n->cursor += weft_cursor_step(k);
        n->window = k->kept ? weft_kept_next(k, n) : weft_list_get(n->cursor);
    }
    return true;
}

/* Seeing the row afresh, nvcc makes each of the user's addresses in one instruction. */
WEFT_INLINE bool weft_neighbour_near(const weft_thread *k, weft_neighbour *n)
{
    if (!weft_neighbour_measure(k, n))
        return false;
    if (!k->view_bytes)
        asm volatile("" : "+r"(n->row));
    return true;
}

#else

/* Spells the windows out as rows, four at a time, so that a CPU can predict the loops. */
WEFT_INLINE size_t weft_batch_spell(weft_batch *batch)
{
    size_t count = 0;
    for (const weft_window *window = batch->windows; window->mask; window++) {
        uint32_t top = window->top;
        uint32_t mask = window->mask;
        int32_t *row = batch->row + count;
        count += (size_t)__builtin_popcount(mask);
        do {
            WEFT_UNROLL
            for (int i = 0; i < 4; i++) {
                uint32_t bit = 31 ^ (uint32_t)__builtin_clz(mask | 1);
                *row++ = (int32_t)(top - bit);
                mask &= ~(1U << bit);
            }
        } while (mask);
    }
    return count;
}

/* The same in any order, which needs a shorter chain of instructions. It stops at the end of the
 * list, or before a window for which the batch might have no room, and leaves *at there. */
WEFT_INLINE uint32_t weft_batch_spell_any(weft_batch *batch, const weft_window **at, size_t stride)
{
    uint32_t count = 0;
    const weft_window *window = *at;
    for (; window->mask && count <= 32 * (WEFT_WINDOWS - 1); window += stride) {
        uint32_t top = window->top;
        uint64_t mask = window->mask;
        int32_t *row = batch->row + count;
        count += (uint32_t)__builtin_popcountll(mask);
        mask |= 0xf00000000;
        do {
            WEFT_UNROLL
            for (int i = 0; i < 4; i++) {
                *row++ = (int32_t)(top - (uint32_t)__builtin_ctzll(mask));
                mask &= mask - 1;
            }
        } while ((uint32_t)mask);
    }
    /* Whole fours are measured. */
    for (uint32_t i = 0; i < 3; i++)
        batch->row[count + i] = count ? batch->row[0] : 0;
    *at = window;
    return count;
}

/* One number for each of four rows. */
typedef weft_fixed weft_fixed_lanes __attribute__((vector_size(4 * sizeof(weft_fixed))));
typedef weft_fixed_step weft_step_lanes __attribute__((vector_size(4 * sizeof(weft_fixed))));
typedef uint64_t weft_bit_lanes __attribute__((vector_size(4 * sizeof(uint64_t))));
typedef weft_real weft_real_lanes __attribute__((vector_size(4 * sizeof(weft_real))));

/* In a step kernel, d_and_r2 holds a part of 64 rows: their d along each axis, then their r2. */
WEFT_INLINE weft_real *weft_batch_part(weft_batch *batch, int which)
{
    return (weft_real *)batch->d_and_r2 + 64 * (size_t)which;
}

WEFT_INLINE void weft_measure_lanes(const weft_thread *k, const weft_neighbour *n,
                                    const weft_other_row rows[4], int axis, weft_real_lanes *d)
{
    weft_fixed at[4];
    WEFT_UNROLL
    for (int i = 0; i < 4; i++)
        weft_other_view_read(k, rows[i], (size_t)axis * sizeof *at, sizeof *at, &at[i]);
    weft_fixed_lanes apart = {at[0], at[1], at[2], at[3]};
    apart -= n->origin[axis];
#ifdef WEFT_DOUBLE
    /* AVX2 cannot convert these. Each half is made an exact double, and their sum is rounded. */
    weft_real_lanes high = (weft_real_lanes)(apart >> 32 ^ 0x4530000080000000);
    weft_real_lanes low = (weft_real_lanes)((apart & 0xffffffff) | 0x4330000000000000);
    *d = high - (0x1p84 + 0x1p63 + 0x1p52) + low;
#else
    *d = __builtin_convertvector((weft_step_lanes)apart, weft_real_lanes);
#endif
    *d *= k->scope->frame.WEFT_REAL_MEMBER(unit)[axis];
}

WEFT_INLINE void weft_lean_lanes(const weft_thread *k, weft_real_lanes *d)
{
    weft_real x[4], y[4];
    for (int lane = 0; lane < 4; lane++) {
        weft_real one[3] = {d[0][lane], d[1][lane], d[2][lane]};
        WEFT_LEAN(k->scope->frame.WEFT_REAL_MEMBER(slope), one);
        x[lane] = one[0];
        y[lane] = one[1];
    }
    __builtin_memcpy(&d[0], x, sizeof x);
    __builtin_memcpy(&d[1], y, sizeof y);
}

/* Does as weft_neighbour_measure for the batch's next part, four rows at a time. */
WEFT_INLINE void weft_step_batch_measure(const weft_thread *k, weft_neighbour *n)
{
    weft_batch *batch = k->batch;
    const weft_other_row *rows = batch->row + n->measured;
    size_t count = batch->count - n->measured < 64 ? batch->count - n->measured : 64;
    const weft_real radius2 = k->scope->around.grid.WEFT_REAL_MEMBER(radius2);
    weft_bit_lanes places = {1, 2, 4, 8}, hits = {0};
    for (size_t i = 0; i < count; i += 4) {
        weft_real_lanes d[4];
        d[2] = (weft_real_lanes){0};
        weft_measure_lanes(k, n, rows + i, 0, &d[0]);
        weft_measure_lanes(k, n, rows + i, 1, &d[1]);
        if (k->dimensions == 3)
            weft_measure_lanes(k, n, rows + i, 2, &d[2]);
        if (__builtin_expect(k->scope->frame.tilted, 0))
            weft_lean_lanes(k, d);
        weft_real r2[4];
        for (int lane = 0; lane < 4; lane++)
            r2[lane] = weft_fma(d[0][lane], d[0][lane],
                                weft_fma(d[1][lane], d[1][lane], d[2][lane] * d[2][lane]));
        __builtin_memcpy(&d[3], r2, sizeof r2);
        WEFT_UNROLL
        for (int which = 0; which < 4; which++)
            __builtin_memcpy(weft_batch_part(batch, which) + i, &d[which], sizeof *d);
        hits |= places & __builtin_convertvector(d[3] < radius2, weft_bit_lanes);
        places <<= 4;
    }
    uint64_t near = hits[0] | hits[1] | hits[2] | hits[3];
    n->near = count < 64 ? near & (((uint64_t)1 << count) - 1) : near;
    n->measured += 64;
}

/* A step kernel's batch keeps all the listed rows, near or not, and is measured in parts. */
WEFT_INLINE bool weft_step_batch_fill(weft_thread *k, weft_neighbour *n)
{
    weft_batch *batch = k->batch;
    if (n->inside || !n->measured || n->measured >= batch->count) {
        if (!weft_neighbours_list(k, n))
            return false;
        const weft_window *at = k->kept ? n->kept : batch->windows;
        size_t stride = k->kept ? weft_step_scope_of(k)->window_stride : 1;
        batch->count = weft_batch_spell_any(batch, &at, stride);
        batch->drawn = false;
        n->measured = 0;
        if (k->kept) {
            n->kept = at;
            n->window.top = at->mask ? 0 : WEFT_MARK_END;
        }
    }
    weft_step_batch_measure(k, n);
    return true;
}

WEFT_INLINE bool weft_step_batch_next(weft_batch *batch, weft_neighbour *n)
{
    n->inside = n->near != 0;
    if (!n->inside)
        return false;
    uint32_t bit = (uint32_t)__builtin_ctzll(n->near);
    n->near &= n->near - 1;
    n->taken = n->measured - 64 + bit;
    n->row = batch->row[n->taken];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        n->d[axis] = weft_batch_part(batch, axis)[bit];
    n->r2 = weft_batch_part(batch, 3)[bit];
    return true;
}

/* Lists the next windows, and keeps the neighbours among their rows. */
WEFT_INLINE bool weft_batch_fill(weft_thread *k, weft_neighbour *n)
{
    weft_batch *batch = k->batch;
    if (k->view_bytes)
        return weft_step_batch_fill(k, n);
    if (!weft_neighbours_list(k, n))
        return false;
    size_t listed = weft_batch_spell(batch);
    size_t count = 0;
    for (size_t i = 0; i < listed; i++) {
        n->row = batch->row[i];
        bool near = weft_neighbour_measure(k, n);
        batch->row[count] = n->row;
        WEFT_UNROLL
        for (int axis = 0; axis < 3; axis++)
            batch->d_and_r2[count][axis] = n->d[axis];
        batch->d_and_r2[count][3] = n->r2;
        count += near;
    }
    batch->count = (uint32_t)count;
    batch->drawn = false;
    n->taken = ~0U;
    return true;
}

WEFT_INLINE bool weft_batch_next(const weft_thread *k, weft_neighbour *n)
{
    const weft_batch *batch = k->batch;
    if (k->view_bytes)
        return weft_step_batch_next(k->batch, n);
    n->inside = ++n->taken < batch->count;
    if (!n->inside)
        return false;
    n->row = batch->row[n->taken];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        n->d[axis] = batch->d_and_r2[n->taken][axis];
    n->r2 = batch->d_and_r2[n->taken][3];
    return true;
}

WEFT_INLINE void weft_batch_draw(const weft_scope *scope, weft_batch *batch, uint64_t id,
                                 int32_t order, uint64_t key)
{
    int32_t *beyond = batch->row + batch->count;
    int32_t any = batch->row[0];
    WEFT_UNROLL
    for (int i = 0; i < WEFT_PAIRS_AT_ONCE; i++)
        beyond[i] = any;
    weft_pair_draws draws = {id,         key,          order,      batch->count, scope->around.id,
                             batch->row, batch->early, batch->late};
    scope->draw_pairs(&draws);
    batch->drawn = true;
    batch->key = key;
}

/* Whether the batch has this draw. `n` may be a copy that the user kept from an earlier batch. */
WEFT_INLINE bool weft_batch_has(const weft_thread *k, const weft_neighbour *n, int32_t order,
                                uint64_t key)
{
    weft_batch *batch = k->batch;
    if (!k->scope->draw_pairs || n->taken >= batch->count || batch->row[n->taken] != n->row)
        return false;
    if (!batch->drawn)
        weft_batch_draw(k->scope, batch, n->id, order, key);
    return __builtin_expect(batch->key == key, 1);
}

#endif

/* Runs the statement that follows once for each row closer than the space's radius, other than the
 * row itself, as the weft_neighbour `n`. `break`, `continue` and `return` work; nesting does not.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses): n is declared */
#ifdef __CUDACC__
#define WEFT_FOR_NEIGHBOURS(k, n)                                                                  \
    for (weft_neighbour n = weft_neighbours_start(k); weft_neighbours_list(k, &n);)                \
        while (weft_neighbours_take(k, &n))                                                        \
            if (!weft_neighbour_near(k, &n)) {                                                     \
            } else
#else
#define WEFT_FOR_NEIGHBOURS(k, n)                                                                  \
    for (weft_neighbour n = weft_neighbours_start(k); weft_batch_fill(k, &n);)                     \
        while (weft_batch_next(k, &n))
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

WEFT_INLINE uint64_t weft_other_id(const weft_thread *k, const weft_neighbour *n)
{
    return k->scope->around.id[n->row];
}

WEFT_INLINE weft_bits weft_draw_ordered(const weft_thread *k, const weft_neighbour *n,
                                        int32_t order, uint64_t key)
{
#ifndef __CUDACC__
    if (__builtin_expect(weft_batch_has(k, n, order, key), 1)) {
        uint64_t early = k->batch->early[n->taken];
        uint64_t late = k->batch->late[n->taken];
        weft_bits bits = {
            {(uint32_t)early, (uint32_t)(early >> 32), (uint32_t)late, (uint32_t)(late >> 32)}};
        return bits;
    }
#endif
    uint64_t other = weft_other_id(k, n);
    bool first = order < (int32_t)(n->id < other);
    return weft_philox(first ? n->id : other, first ? other : n->id, key);
}

/* Like weft_draw, for the pair of this row and its neighbour. Both get the same bits. */
WEFT_INLINE weft_bits weft_draw_pair(const weft_thread *k, const weft_neighbour *n, unsigned site,
                                     unsigned index)
{
    const weft_neighbourhood *around = &k->scope->around;
    return weft_draw_ordered(k, n, around->order, weft_draw_key(k, around->key, site, index));
}

/* The same, but the draw from this row to its neighbour is independent of the one back. */
WEFT_INLINE weft_bits weft_draw_directed(const weft_thread *k, const weft_neighbour *n,
                                         unsigned site, unsigned index)
{
    return weft_draw_ordered(k, n, -1,
                             weft_draw_key(k, k->scope->around.directed_key, site, index));
}

#endif
