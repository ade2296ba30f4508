/* What each operation of an expression does to one row. The CPU's evaluator and the generated CUDA
 * kernels both call these; with a constant opcode, only one case is compiled in.
 *
 * An integer of any type is held in a uint64_t, extended by its sign if its type has one. */
#ifndef WEFT_KERNELS_EXPR_SCALAR_H
#define WEFT_KERNELS_EXPR_SCALAR_H

#include <weft/frame.h>
#include <weft/tally.h>
#include <weft/warp.h>

/* The operands are a, b and c. The order of the groups matters. */
typedef enum weft_opcode {
    /* Functions of their operands alone. */
    WEFT_OP_ADD,
    WEFT_OP_SUBTRACT,
    WEFT_OP_MULTIPLY,
    WEFT_OP_DIVIDE,
    WEFT_OP_REMAINDER,
    WEFT_OP_NEGATE,
    WEFT_OP_ABS,
    WEFT_OP_MIN,
    WEFT_OP_MAX,
    WEFT_OP_AND, /* this and the next four take integers only */
    WEFT_OP_OR,
    WEFT_OP_XOR,
    WEFT_OP_SHIFT_LEFT,
    WEFT_OP_SHIFT_RIGHT,
    WEFT_OP_LESS, /* the comparisons give 0 or 1 */
    WEFT_OP_LESS_EQUAL,
    WEFT_OP_EQUAL,
    WEFT_OP_NOT_EQUAL,
    WEFT_OP_CHOOSE, /* c ? a : b */
    WEFT_OP_FMA,
    WEFT_OP_CAST,
    WEFT_OP_MATHS, /* weft_maths[detail] */

    /* The same in every row. */
    WEFT_OP_CONSTANT,
    WEFT_OP_ARGUMENT, /* the number in a slot */

    WEFT_OP_LOAD,   /* component `detail` of the array in a slot, which has `width` to a row */
    WEFT_OP_LOOKUP, /* element a of the array in a slot, which has `width` in all */
    WEFT_OP_DECODE, /* axis `detail` of the fixed-point position (a, b, c) */

    /* Draws from `width` steps of the row's lane, from step `detail` on. With a `width` of 0, the
     * draw number `detail` of the id b under the key c. */
    WEFT_OP_UNIFORM,
    WEFT_OP_NORMAL,
    WEFT_OP_EXPONENTIAL,
    WEFT_OP_BELOW, /* in [0, a) */

    /* These end a program, and have no result. */
    WEFT_OP_STORE, /* a, where WEFT_OP_LOAD would read */
    WEFT_OP_TALLY  /* the f64 a + b where c holds; b is there only if `detail` is 1 */
} weft_opcode;

typedef union weft_scalar {
    uint64_t integer;
    float f32;
    double f64;
    void *array;
} weft_scalar;

/* A generated kernel declares only the slots that it uses, since launches copy them. */
#ifndef WEFT_EXPR_SLOTS
#define WEFT_EXPR_SLOTS 384
#endif

/* Everything that may change between two runs of one program. */
typedef struct weft_expr_arguments {
    int64_t rows;
    weft_warp_state *streams;
    weft_accumulator *results, *counts;
    weft_frame frame;
    weft_scalar slots[WEFT_EXPR_SLOTS];
} weft_expr_arguments;

WEFT_FUNCTION bool weft_is_real(weft_type type)
{
    return type >= WEFT_F32;
}

WEFT_FUNCTION bool weft_is_signed(weft_type type)
{
    return type == WEFT_I8 || type == WEFT_I16 || type == WEFT_I32 || type == WEFT_I64;
}

/* x modulo the size of an integer type. */
WEFT_FUNCTION uint64_t weft_wrap(weft_type type, uint64_t x)
{
    unsigned spare = 64 - 8 * (unsigned)weft_type_size(type);
    return weft_is_signed(type) ? (uint64_t)((int64_t)(x << spare) >> spare) : x << spare >> spare;
}

/* Towards zero, and no further than the type's ends. NaN gives 0. */
WEFT_FUNCTION uint64_t weft_saturate(weft_type type, double x)
{
    uint64_t highest = ~(uint64_t)0 >> (64 - 8 * weft_type_size(type) + weft_is_signed(type));
    uint64_t lowest = weft_is_signed(type) ? ~highest : 0;
    if (weft_isnan_f64(x))
        return 0;
    if (x >= (double)highest)
        return highest;
    if (x <= (double)(int64_t)lowest)
        return lowest;
    return weft_is_signed(type) ? (uint64_t)(int64_t)x : (uint64_t)x;
}

WEFT_FUNCTION float weft_integer_to_f32(weft_type from, uint64_t x)
{
    return from == WEFT_U64 ? (float)x : (float)(int64_t)x;
}

WEFT_FUNCTION double weft_integer_to_f64(weft_type from, uint64_t x)
{
    return from == WEFT_U64 ? (double)x : (double)(int64_t)x;
}

WEFT_FUNCTION bool weft_compare_integer(int op, weft_type type, uint64_t a, uint64_t b)
{
    bool less = type == WEFT_U64 ? a < b : (int64_t)a < (int64_t)b;
    if (op == WEFT_OP_LESS || op == WEFT_OP_LESS_EQUAL)
        return less || (op == WEFT_OP_LESS_EQUAL && a == b);
    return (a == b) == (op == WEFT_OP_EQUAL);
}

/* Serves f32 too: compilers drop the widening. */
WEFT_FUNCTION bool weft_compare_real(int op, double a, double b)
{
    if (op == WEFT_OP_LESS || op == WEFT_OP_LESS_EQUAL)
        return op == WEFT_OP_LESS ? a < b : a <= b;
    return (a == b) == (op == WEFT_OP_EQUAL);
}

/* The result before it wraps. */
WEFT_FUNCTION uint64_t weft_unwrapped(int op, weft_type type, uint64_t a, uint64_t b)
{
    bool has_sign = weft_is_signed(type);
    bool by_minus_one = has_sign && b == ~(uint64_t)0; /* dividing the lowest number traps */
    switch (op) {
    case WEFT_OP_ADD:
        return a + b;
    case WEFT_OP_SUBTRACT:
        return a - b;
    case WEFT_OP_MULTIPLY:
        return a * b;
    case WEFT_OP_DIVIDE:
        if (b == 0 || by_minus_one)
            return a * b;
        return has_sign ? (uint64_t)((int64_t)a / (int64_t)b) : a / b;
    case WEFT_OP_REMAINDER:
        if (b == 0 || by_minus_one)
            return 0;
        return has_sign ? (uint64_t)((int64_t)a % (int64_t)b) : a % b;
    case WEFT_OP_NEGATE:
        return 0 - a;
    case WEFT_OP_ABS:
        return has_sign && (int64_t)a < 0 ? 0 - a : a;
    case WEFT_OP_MIN:
        return weft_compare_integer(WEFT_OP_LESS, type, a, b) ? a : b;
    case WEFT_OP_MAX:
        return weft_compare_integer(WEFT_OP_LESS, type, a, b) ? b : a;
    case WEFT_OP_AND:
        return a & b;
    case WEFT_OP_OR:
        return a | b;
    case WEFT_OP_XOR:
        return a ^ b;
    case WEFT_OP_SHIFT_LEFT:
        return b < 64 ? a << b : 0;
    default:
        if (has_sign)
            return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
        return b < 64 ? a >> b : 0;
    }
}

WEFT_FUNCTION uint64_t weft_arithmetic_integer(int op, weft_type type, uint64_t a, uint64_t b)
{
    return weft_wrap(type, weft_unwrapped(op, type, a, b));
}

WEFT_FUNCTION float weft_arithmetic_f32(int op, float a, float b)
{
    switch (op) {
    case WEFT_OP_ADD:
        return a + b;
    case WEFT_OP_SUBTRACT:
        return a - b;
    case WEFT_OP_MULTIPLY:
        return a * b;
    case WEFT_OP_DIVIDE:
        return a / b;
    case WEFT_OP_REMAINDER:
        return WEFT_DEVICE_OR_HOST(fmodf(a, b), __builtin_fmodf(a, b));
    case WEFT_OP_NEGATE:
        return -a;
    case WEFT_OP_ABS:
        return weft_abs_f32(a);
    case WEFT_OP_MIN:
        return weft_min_f32(a, b);
    default:
        return weft_max_f32(a, b);
    }
}

WEFT_FUNCTION double weft_arithmetic_f64(int op, double a, double b)
{
    switch (op) {
    case WEFT_OP_ADD:
        return a + b;
    case WEFT_OP_SUBTRACT:
        return a - b;
    case WEFT_OP_MULTIPLY:
        return a * b;
    case WEFT_OP_DIVIDE:
        return a / b;
    case WEFT_OP_REMAINDER:
        return WEFT_DEVICE_OR_HOST(fmod(a, b), __builtin_fmod(a, b));
    case WEFT_OP_NEGATE:
        return -a;
    case WEFT_OP_ABS:
        return weft_abs_f64(a);
    case WEFT_OP_MIN:
        return weft_min_f64(a, b);
    default:
        return weft_max_f64(a, b);
    }
}

/* `words` points at a lane's word of the first step; a step's words lie side by side. */
WEFT_FUNCTION weft_bits weft_lane_bits(const uint32_t *words, int steps)
{
    weft_bits bits;
    WEFT_UNROLL
    for (int step = 0; step < 4; step++)
        bits.word[step] = step < steps ? words[step * WEFT_LANES] : 0;
    return bits;
}

WEFT_FUNCTION float weft_variate_of_f32(int op, weft_bits bits)
{
    if (op == WEFT_OP_NORMAL)
        return weft_normal_f32(bits);
    return op == WEFT_OP_UNIFORM ? weft_uniform_f32(bits) : weft_exponential_f32(bits);
}

WEFT_FUNCTION double weft_variate_of_f64(int op, weft_bits bits)
{
    if (op == WEFT_OP_NORMAL)
        return weft_normal_f64(bits);
    return op == WEFT_OP_UNIFORM ? weft_uniform_f64(bits) : weft_exponential_f64(bits);
}

/* The part of a reduction that is cheap to keep in registers until a thread's last row. */
typedef struct weft_extremes {
    double min, max;
    int64_t count;
} weft_extremes;

WEFT_FUNCTION weft_extremes weft_extremes_empty(void)
{
    weft_extremes extremes = {WEFT_INFINITY_F64, -WEFT_INFINITY_F64, 0};
    return extremes;
}

/* A 64-bit integer does not fit a double, so it comes `split` in two that add up to it. */
WEFT_INLINE void weft_tally_row(const weft_expr_arguments *arguments, weft_extremes *extremes,
                                bool split, double high, double low)
{
    double whole = split ? high + low : high;
    weft_accumulate_sum(arguments->results, high);
    if (split)
        weft_accumulate_sum(arguments->results, low);
    extremes->min = weft_min_f64(extremes->min, whole);
    extremes->max = weft_max_f64(extremes->max, whole);
    extremes->count++;
}

WEFT_INLINE void weft_tally_extremes(const weft_expr_arguments *arguments, weft_extremes extremes)
{
    if (extremes.count == 0)
        return;
    weft_accumulate_min(arguments->results, extremes.min);
    weft_accumulate_max(arguments->results, extremes.max);
    weft_accumulate_sum(arguments->counts, (double)extremes.count);
}

#endif
