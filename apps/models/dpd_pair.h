/* What dpd's force kernels share. */
#ifndef WEFT_APPS_DPD_PAIR_H
#define WEFT_APPS_DPD_PAIR_H

#include "apps/models/dpd_bead.h"
#include "apps/models/verlet_row.h"

/* The value "pairs" has one for each two types, aligned for a single load. */
typedef struct __attribute__((aligned(16))) dpd_pair {
    float a, gamma, noise, per_cutoff;
} dpd_pair;

/* The distance times the speed at which a row with the velocity v and a neighbour with the velocity
 * u part. `apart` is their difference along x, where a flow adds to it. */
WEFT_INLINE float dpd_parting(const weft_neighbour *n, float apart, const float v[3],
                              const float u[3])
{
    return weft_fma(n->d[0], apart, weft_fma(n->d[1], u[1] - v[1], n->d[2] * (u[2] - v[2])));
}

WEFT_INLINE float dpd_parting_in_flow(const weft_neighbour *n, float shear, const dpd_bead *own,
                                      const dpd_bead *other)
{
    float apart = weft_fma(shear, n->d[1], other->velocity[0] - own->velocity[0]);
    return dpd_parting(n, apart, own->velocity, other->velocity);
}

/* The repulsion over the distance. It is finite for two particles at one point, whose d of zero
 * then gives no force. */
WEFT_INLINE float dpd_push(dpd_pair pair, float per_r, float w, float parting, uint32_t random_bits)
{
    /* Odd integers are uniform and symmetric about zero; `noise` gives them unit variance. */
    float xi = (float)(int32_t)(random_bits | 1);
    float push = weft_fma(pair.noise, xi, pair.a);
    return weft_fma(-pair.gamma * w, parting * per_r, push) * (w * per_r);
}

WEFT_INLINE void dpd_add_pair(weft_fixed_sum *pairs, const weft_neighbour *n, dpd_pair pair,
                              float per_r, float w, float shear, const dpd_bead *own,
                              const dpd_bead *other)
{
    uint32_t bits = weft_pair_bits(own->token, other->token, 0);
    float parting = dpd_parting_in_flow(n, shear, own, other);
    weft_sum_add_vector(pairs, -dpd_push(pair, per_r, w, parting, bits), n->d);
}

/* Ends a kernel whose sum has each pair's energy and virial as its first two components. */
WEFT_INLINE void dpd_tally(const weft_thread *k, const weft_fixed_sum *sum)
{
    float totals[3];
    weft_sum_vector(k, sum, totals);
    verlet_tally(k, (double)totals[0], (double)totals[1]);
}

#endif
