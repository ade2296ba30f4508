/* lj's kernels for any run: with several types, special weights, and all kinds of terms. */
#ifndef WEFT_BLOCKS_AT_ONCE
#define WEFT_BLOCKS_AT_ONCE 7
#endif
#include "apps/models/lj_row.h"

/* The pairs of one type with each type from 1. */
WEFT_INLINE const lj_pair *pairs_of(const weft_thread *k, int32_t type)
{
    return (const lj_pair *)(const void *)WEFT_ARRAY(k, weft_real, "lj.pairs") +
           (size_t)(type - 1) * (size_t)WEFT_VALUE(k, int32_t, "lj.types");
}

/* Two beads whose weight is 0 may be at one point. */
WEFT_INLINE weft_real weight_of(const weft_thread *k, const molecules_special *special,
                                const weft_neighbour *n, const lj_pair *pair)
{
    return n->r2 < pair->cutoff2 ? molecules_weight(special, weft_other_id(k, n)) : 0;
}

VERLET_STEP_KERNEL(lj_general_step, k, lj_atom)
{
    int32_t type = WEFT_SEEN(k, lj_atom, k->row).type;
    const lj_pair *table = pairs_of(k, type);
    molecules_special special = molecules_special_of(k);
    weft_fixed_sum pairs = verlet_no_pairs(k);
    WEFT_FOR_NEIGHBOURS (k, n) {
        const lj_pair pair = table[WEFT_SEEN(k, lj_atom, n.row).type - 1];
        weft_real weight = weight_of(k, &special, &n, &pair);
        if (weight != 0)
            weft_sum_add_vector(&pairs, weight * lj_pull(pair.c12, pair.c6, n.r2), n.d);
    }
    weft_real force[3];
    weft_sum_vector(k, &pairs, force);
    molecules_add_forces(k, force);
    lj_finish(k, type, force);
}

WEFT_INLINE uint64_t quanta(const weft_thread *k, double x)
{
    if (!(weft_abs(x) < 0x1p50))
        WEFT_FAIL(k, "a pair's energy is beyond what force_range allows");
    return (uint64_t)(int64_t)weft_rint(x);
}

/* A step kernel too, since the skin sets the cells, and so the order of neighbours. It sums whole
 * numbers of its own, for in single precision a weft_fixed_sum is too coarse for the log. */
VERLET_STEP_KERNEL(lj_energies, k, lj_atom)
{
    const lj_pair *table = pairs_of(k, WEFT_SEEN(k, lj_atom, k->row).type);
    molecules_special special = molecules_special_of(k);
    /* A strong force acts at under sigma, so this holds any pair whose force is in range. */
    double range =
        4 * (double)WEFT_VALUE(k, weft_real, "verlet.range") * WEFT_VALUE(k, double, "lj.sigma");
    double per_quantum = 0x1p50 / range;
    uint64_t energy = 0, virial = 0;
    verlet_stress stress = verlet_no_stress(k);
    WEFT_FOR_NEIGHBOURS (k, n) {
        const lj_pair pair = table[WEFT_SEEN(k, lj_atom, n.row).type - 1];
        double weight = (double)weight_of(k, &special, &n, &pair), r2 = (double)n.r2;
        if (weight == 0)
            continue;
        double per_r6 = 1 / (r2 * r2 * r2), repulsion = -(double)pair.c12 * per_r6 * per_r6;
        double attraction = (double)pair.c6 * per_r6;
        energy += quanta(k, weight * per_quantum *
                                ((repulsion - 2 * attraction) / 12 - (double)pair.shift));
        virial += quanta(k, weight * per_quantum * (repulsion - attraction));
        if (stress.wanted) {
            weft_real push = -(weft_real)weight * lj_pull(pair.c12, pair.c6, n.r2);
            verlet_add_stress(&stress, n.d, push, push);
        }
    }
    verlet_tally(k, (double)(int64_t)energy / per_quantum, (double)(int64_t)virial / per_quantum);
    verlet_tally_rest(k, &stress);
}
