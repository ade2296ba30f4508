/* dpd's kernels for any run: with a friction and a cutoff for each two types, special weights, and
 * all kinds of terms. */
#define WEFT_BLOCKS_AT_ONCE 7
#include "apps/models/dpd_pair.h"

/* The pairs of one type with each type from 1. */
WEFT_INLINE const dpd_pair *pairs_of(const weft_thread *k, int32_t type)
{
    size_t types = (size_t)WEFT_VALUE(k, int32_t, "type_slots") - 1;
    return (const dpd_pair *)(const void *)WEFT_ARRAY(k, float, "pairs") +
           (size_t)(type - 1) * types;
}

WEFT_STEP_KERNEL(dpd_general_step, k, dpd_bead)
{
    const dpd_bead own = WEFT_SEEN(k, dpd_bead, k->row);
    const dpd_pair *table = pairs_of(k, own.type);
    molecules_special special = molecules_special_of(k);
    float shear = WEFT_VALUE(k, float, "flow.shear");
    weft_fixed_sum pairs = verlet_no_pairs(k);
    WEFT_FOR_NEIGHBOURS (k, n) {
        const dpd_bead other = WEFT_SEEN(k, dpd_bead, n.row);
        dpd_pair pair = table[other.type - 1];
        float per_r = weft_rsqrt(n.r2);
        float w = weft_fma(-n.r2 * pair.per_cutoff, per_r, 1.0f);
        if (w <= 0)
            continue;
        float weight = molecules_weight(&special, weft_other_id(k, &n));
        if (weight != 1) {
            pair.a *= weight;
            pair.gamma *= weight;
            pair.noise *= weft_sqrt(weight);
        }
        dpd_add_pair(&pairs, &n, pair, per_r, w, shear, &own, &other);
    }
    float force[3];
    weft_sum_vector(k, &pairs, force);
    molecules_add_forces(k, force);
    verlet_finish(k, own.type, own.velocity, force);
}

/* The friction is that of the half-step velocities, as in the step. It is left off the tensor's
 * diagonal, whose mean is then the pressure. */
WEFT_STEP_KERNEL(dpd_general_measure, k, dpd_bead)
{
    const dpd_bead own = WEFT_SEEN(k, dpd_bead, k->row);
    const dpd_pair *table = pairs_of(k, own.type);
    molecules_special special = molecules_special_of(k);
    float shear = WEFT_VALUE(k, float, "flow.shear");
    weft_fixed_sum sum = weft_sum_within(WEFT_VALUE(k, float, "dpd.energy_range"));
    verlet_stress stress = verlet_no_stress(k);
    WEFT_FOR_NEIGHBOURS (k, n) {
        const dpd_bead other = WEFT_SEEN(k, dpd_bead, n.row);
        dpd_pair pair = table[other.type - 1];
        float per_r = weft_rsqrt(n.r2), r = n.r2 * per_r;
        float w = weft_max(weft_fma(-r, pair.per_cutoff, 1.0f), 0.0f);
        float weighted = molecules_weight(&special, weft_other_id(k, &n)) * w;
        const float parts[3] = {0.5f * w / pair.per_cutoff, r, 0};
        weft_sum_add_vector(&sum, weighted * pair.a, parts);
        if (!stress.wanted)
            continue;
        float drag = pair.gamma * w * (dpd_parting_in_flow(&n, shear, &own, &other) * per_r);
        verlet_add_stress(&stress, n.d, weighted * per_r * pair.a,
                          weighted * per_r * (pair.a - drag));
    }
    dpd_tally(k, &sum);
    verlet_tally_rest(k, &stress);
}
