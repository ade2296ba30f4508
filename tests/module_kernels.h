/* Kernels of every kind, which tests both include and compile as text. With WEFT_DOUBLE, their
 * names end in _f64. */
#include <stdint.h>
#include <weft/bins.h>

#ifdef WEFT_DOUBLE
#define DEFINE(KIND, name, ...) KIND(name##_f64, __VA_ARGS__)
#else
#define DEFINE(KIND, name, ...) KIND(name, __VA_ARGS__)
#endif

typedef struct bead {
    weft_token token;
    float charge;
} bead;

/* A fused multiply-add would round it otherwise. */
WEFT_INLINE weft_real blend(weft_real a, weft_real b)
{
    return a * b + weft_sqrt(b);
}

DEFINE(WEFT_KERNEL, scatter, k)
{
    weft_bits bits = weft_draw(k, 0, 0);
    double scale = WEFT_VALUE(k, double, "side") / UINT32_MAX;
    weft_place(k, scale * bits.word[0], scale * bits.word[1], scale * bits.word[2]);
    WEFT_FIELD(k, float, "charge")[k->row] = 0x1p-32f * (float)bits.word[3];
}

DEFINE(WEFT_KERNEL, gather, k)
{
    weft_real sum = 0;
    WEFT_FOR_NEIGHBOURS (k, n)
        sum += blend(n.d[0], n.r2);
    WEFT_FIELD(k, double, "density")[k->row] = (double)sum;
}

DEFINE(WEFT_STEP_KERNEL, jostle, k, bead)
{
    const bead own = WEFT_SEEN(k, bead, k->row);
    weft_fixed_sum push = weft_sum_within(8);
    WEFT_FOR_NEIGHBOURS (k, n) {
        const bead other = WEFT_SEEN(k, bead, n.row);
        float shake = 0x1p-31f * (float)(int32_t)weft_pair_bits(own.token, other.token, 0);
        weft_sum_add_vector(&push, blend((weft_real)(other.charge + shake), n.r2), n.d);
    }
    weft_real force[3];
    weft_sum_vector(k, &push, force);
    weft_move(k, force[0] / 128, force[1] / 128, force[2] / 128);
}

DEFINE(WEFT_BINS_KERNEL, profile, k)
{
    WEFT_BIN_SUM(k, "profile", weft_id(k) % 5, WEFT_FIELD(k, double, "density")[k->row]);
}
