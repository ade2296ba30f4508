/* What a kernel can do with its row: move it, draw for it, end it and give it children. Include
 * <weft/kernel.h>. */
#ifndef WEFT_ROW_H
#define WEFT_ROW_H

#include <weft/access.h>
#include <weft/draws.h>
#include <weft/rotate.h>

/* The precision of moves and separations. Define WEFT_DOUBLE first for a box of 64 bits. */
#ifdef WEFT_DOUBLE
typedef double weft_real;
typedef uint64_t weft_fixed;
typedef int64_t weft_fixed_step;
#define WEFT_REAL_MEMBER(name) name
#else
typedef float weft_real;
typedef uint32_t weft_fixed;
typedef int32_t weft_fixed_step;
#define WEFT_REAL_MEMBER(name) name##_f32
#endif

/* An f64 value, such as a parameter of the run loop, as a weft_real. */
#define WEFT_PARAMETER(k, name) ((weft_real)WEFT_VALUE(k, double, name))

WEFT_INLINE uint64_t weft_id(const weft_thread *k)
{
    weft_insist(k, k->scope->id != NULL, WEFT_FAULT_NO_ID);
    return k->scope->id[k->row];
}

/* The context's step at the launch. */
WEFT_INLINE int64_t weft_now(const weft_thread *k)
{
    return k->scope->step;
}

WEFT_INLINE void weft_require_precision(const weft_thread *k)
{
    weft_insist(k, k->scope->frame.bits == 8 * (int)sizeof(weft_fixed), WEFT_FAULT_PRECISION);
}

WEFT_INLINE weft_fixed *weft_raw_position(const weft_thread *k)
{
    weft_require_precision(k);
    return (weft_fixed *)k->scope->position + k->row * k->dimensions;
}

/* One coordinate of the row, in the box's units; 0 for the z of a plane. */
WEFT_INLINE double weft_position(const weft_thread *k, int axis)
{
    const weft_frame *frame = &k->scope->frame;
    const weft_fixed *raw = weft_raw_position(k);
    if (axis < 0 || axis >= k->dimensions)
        return 0;
    return frame->tilted
               ? weft_frame_position(frame, axis, raw[0], raw[1], k->dimensions == 3 ? raw[2] : 0)
               : weft_frame_decode(frame, axis, raw[axis]);
}

/* How far the row is along one edge of a periodic box, from 0 to under 1. */
WEFT_INLINE double weft_fraction(const weft_thread *k, int axis)
{
    uint64_t raw = axis >= 0 && axis < k->dimensions ? weft_raw_position(k)[axis] : 0;
    return (double)(raw << (64 - 8 * sizeof(weft_fixed)) >> 11) * 0x1p-53;
}

/* A vector as multiples of the edges of a periodic box. */
WEFT_INLINE void weft_in_edges(const weft_thread *k, const weft_real d[3], weft_real edges[3])
{
    const weft_frame *frame = &k->scope->frame;
    weft_real upright[3] = {d[0], d[1], d[2]};
    WEFT_RIGHT(frame->WEFT_REAL_MEMBER(slope), upright);
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        edges[axis] = upright[axis] * frame->WEFT_REAL_MEMBER(per_span)[axis];
}

/* Turns a difference of fixed-point coordinates, in the box's units, into a separation. A GPU is
 * quicker without the test, and slopes of 0 change no bit of such a difference. */
WEFT_INLINE void weft_lean(const weft_thread *k, weft_real d[3])
{
    if (!WEFT_HOST || __builtin_expect(k->scope->frame.tilted, 0))
        WEFT_LEAN(k->scope->frame.WEFT_REAL_MEMBER(slope), d);
}

WEFT_INLINE void weft_note_move(const weft_scope *scope)
{
    if (scope->moved && !*scope->moved)
        *scope->moved = 1;
}

/* Stores a position, and says that the space is out of date. */
WEFT_INLINE void weft_relocate(const weft_thread *k, const weft_fixed *moved, const int32_t *turns,
                               bool relative)
{
    const weft_scope *scope = k->scope;
    int dimensions = k->dimensions;
    weft_insist(k, k->view_bytes || scope->around.tiles == NULL, WEFT_FAULT_RESTLESS);
    if (dimensions == 3)
        weft_record_store(weft_raw_position(k), moved, 3 * sizeof *moved);
    else
        weft_record_store(weft_raw_position(k), moved, 2 * sizeof *moved);
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (axis >= dimensions)
            break;
        if (scope->image && (turns[axis] || !relative)) {
            uint32_t *image = (uint32_t *)scope->image + k->row * dimensions + axis;
            *image = (relative ? *image : 0) + (uint32_t)turns[axis];
        }
    }
    weft_note_move(scope);
}

/* A move is rounded to the box's resolution. It is small if it is not zero, but is under this many
 * times the resolution on every axis. Small moves are counted in one step of so many. */
#define WEFT_SMALL_MOVE 16
#define WEFT_MOVES_COUNTED_EVERY 16

/* What a scope's `fault` is the start of. */
typedef struct weft_remarks {
    weft_fault fault;
    unsigned long long small_moves;
} weft_remarks;

WEFT_FUNCTION bool weft_counts_moves(int64_t step)
{
    return (uint32_t)step % WEFT_MOVES_COUNTED_EVERY == 1;
}

WEFT_INLINE void weft_count_small_move(const weft_thread *k, const weft_real *by)
{
    bool small = true, some = false;
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (axis >= k->dimensions)
            break;
        small &=
            weft_abs(by[axis]) < WEFT_SMALL_MOVE * k->scope->frame.WEFT_REAL_MEMBER(unit)[axis];
        some |= by[axis] != 0;
    }
    if (!small || !some)
        return;
#ifdef __CUDACC__
    atomicAdd(&((weft_remarks *)k->scope->fault)->small_moves, 1ULL);
#else
    ((weft_remarks *)k->scope->fault)->small_moves++;
#endif
}

/* What weft_move does in a GPU's step kernel, in a third of the instructions, if the move is short
 * and crosses no edge of the box. */
WEFT_INLINE bool weft_move_inside(const weft_thread *k, const weft_real *by)
{
#if defined(__CUDACC__) && !defined(WEFT_DOUBLE)
    weft_fixed *raw = weft_raw_position(k), moved[3];
    bool inside = true;
    WEFT_UNROLL
    for (int axis = 0; axis < k->dimensions; axis++) {
        float spans = by[axis] * k->scope->frame.WEFT_REAL_MEMBER(per_span)[axis];
        int32_t units = __float2int_rn(spans * 0x1p32f);
        moved[axis] = raw[axis] + (uint32_t)units;
        inside &= (weft_abs(spans) < 0.25f) & ((moved[axis] < raw[axis]) == (units < 0));
    }
    if (!inside)
        return false;
    WEFT_UNROLL
    for (int axis = 0; axis < k->dimensions; axis++)
        raw[axis] = moved[axis];
    weft_note_move(k->scope);
    return true;
#else
    (void)k, (void)by;
    return false;
#endif
}

/* Moves the row by any distance, wrapping on periodic axes. dz is ignored in a plane. A move that
 * is not finite, or ends beyond an open axis's reach, is an error and leaves the row in place. */
WEFT_INLINE void weft_move(const weft_thread *k, weft_real dx, weft_real dy, weft_real dz)
{
    const weft_frame *frame = &k->scope->frame;
    const weft_fixed *raw = weft_raw_position(k);
    weft_real by[3] = {dx, dy, k->dimensions == 3 ? dz : 0};
    if (frame->tilted)
        WEFT_RIGHT(frame->WEFT_REAL_MEMBER(slope), by);
    const weft_real range = (weft_real)((weft_fixed)1 << (8 * sizeof(weft_fixed) - 1)) * 2;
    if (k->view_bytes && !weft_counts_moves(k->scope->step) && weft_move_inside(k, by))
        return;
    weft_fixed moved[3] = {0, 0, 0};
    int32_t turns[3] = {0, 0, 0};
    bool valid = true;
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (axis >= k->dimensions)
            break;
        weft_real spans = by[axis] * frame->WEFT_REAL_MEMBER(per_span)[axis];
        bool finite = weft_abs(spans) < (weft_real)0x1p30f;
        spans = finite ? spans : 0;
        weft_real whole = weft_rint(spans);
        weft_real units = weft_rint((spans - whole) * range);
        weft_fixed length = (weft_fixed)weft_abs(units);
        /* Free of branches, which a CPU would mispredict half the time. */
        int32_t back = units < 0;
        moved[axis] = raw[axis] + ((length ^ (weft_fixed)-back) + (weft_fixed)back);
        turns[axis] = (int32_t)whole + (moved[axis] < raw[axis]) - back;
        valid &= finite & !(turns[axis] && frame->open >> axis & 1);
    }
    weft_insist(k, valid, WEFT_FAULT_MOVE);
    weft_relocate(k, moved, turns, true);
    if (__builtin_expect(weft_counts_moves(k->scope->step), 0))
        weft_count_small_move(k, by);
}

/* Puts the row at a position in the box's units, with the same rules as weft_move. */
WEFT_INLINE void weft_place(const weft_thread *k, double x, double y, double z)
{
    const weft_frame *frame = &k->scope->frame;
    const double at[3] = {x, y, z};
    weft_fixed moved[3] = {0, 0, 0};
    int32_t turns[3] = {0, 0, 0};
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        uint64_t raw = 0;
        if (axis < k->dimensions)
            weft_insist(k, weft_frame_encode(frame, axis, at, &raw, &turns[axis]), WEFT_FAULT_MOVE);
        moved[axis] = (weft_fixed)raw;
    }
    weft_relocate(k, moved, turns, false);
}

/* The scope's keys hold the seed, the tables, the step and the kind of draw. */
WEFT_INLINE uint64_t weft_draw_key(const weft_thread *k, uint64_t key, unsigned site,
                                   unsigned index)
{
    weft_insist(k, site < WEFT_SITES && index < WEFT_DRAW_INDICES, WEFT_FAULT_DRAW);
    return key ^ (site * WEFT_DRAW_INDICES + index);
}

/* Random bits that belong to (seed, table, step, id, site, index): give each use in a model its
 * own `site`, and each draw there its own `index`. <weft/draws.h> makes variates of them. */
WEFT_INLINE weft_bits weft_draw(const weft_thread *k, unsigned site, unsigned index)
{
    return weft_philox(weft_id(k), 0, weft_draw_key(k, k->scope->key, site, index));
}

WEFT_INLINE uint8_t *weft_fate(const weft_thread *k)
{
    weft_insist(k, k->scope->fate != NULL, WEFT_FAULT_IMMORTAL);
    return k->scope->fate + k->row;
}

/* The row goes at the next weft_table_turnover. Its children are still born. */
WEFT_INLINE void weft_die(const weft_thread *k)
{
    *weft_fate(k) |= WEFT_FATE_DIES;
}

/* The row gets this many more children at the next weft_table_turnover. */
WEFT_INLINE void weft_bear(const weft_thread *k, unsigned children)
{
    uint8_t *fate = weft_fate(k);
    weft_insist(k, children <= WEFT_BIRTHS_MAX - (*fate & (unsigned)WEFT_BIRTHS_MAX),
                WEFT_FAULT_BIRTHS);
    *fate = (uint8_t)(*fate + children);
}

/* Whether the latest weft_table_turnover made this row. */
WEFT_INLINE bool weft_newborn(const weft_thread *k)
{
    return k->scope->first_newborn && weft_id(k) >= k->scope->first_newborn;
}

#endif
