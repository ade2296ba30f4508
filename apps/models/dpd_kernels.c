/* dpd's kernels. Its pairs here have one friction, the cutoff 1 and no special weights. */
#define WEFT_BLOCKS_AT_ONCE 10
#include "apps/models/dpd_pair.h"

WEFT_INLINE void take_step(weft_thread *k, bool bonds)
{
    const dpd_bead own = WEFT_SEEN(k, dpd_bead, k->row);
    const float *repulsion = WEFT_ARRAY(k, float, "repulsion");
    int32_t mine = own.type * WEFT_VALUE(k, int32_t, "type_slots");
    dpd_pair pair = {0, WEFT_VALUE(k, float, "dpd.friction"), WEFT_VALUE(k, float, "noise"), 1};
    float shear = WEFT_VALUE(k, float, "flow.shear");
    weft_fixed_sum pairs = verlet_no_pairs(k);
    WEFT_FOR_NEIGHBOURS (k, n) {
        const dpd_bead other = WEFT_SEEN(k, dpd_bead, n.row);
        pair.a = repulsion[(uint32_t)(mine + other.type)];
        float per_r = weft_rsqrt(n.r2);
        dpd_add_pair(&pairs, &n, pair, per_r, weft_fma(-n.r2, per_r, 1.0f), shear, &own, &other);
    }
    float force[3];
    weft_sum_vector(k, &pairs, force);
    if (bonds)
        molecules_add_bonds(k, force, NULL);
    verlet_finish(k, own.type, own.velocity, force);
}

WEFT_STEP_KERNEL(dpd_step, k, dpd_bead)
{
    take_step(k, false);
}

WEFT_STEP_KERNEL(dpd_step_with_bonds, k, dpd_bead)
{
    take_step(k, true);
}

WEFT_STEP_KERNEL(dpd_measure, k, dpd_bead)
{
    const float *repulsion = WEFT_ARRAY(k, float, "repulsion");
    int32_t mine = WEFT_SEEN(k, dpd_bead, k->row).type * WEFT_VALUE(k, int32_t, "type_slots");
    weft_fixed_sum sum = weft_sum_within(WEFT_VALUE(k, float, "dpd.energy_range"));
    WEFT_FOR_NEIGHBOURS (k, n) {
        float r = n.r2 * weft_rsqrt(n.r2);
        const float parts[3] = {0.5f * (1 - r), r, 0};
        float a = repulsion[(uint32_t)(mine + WEFT_SEEN(k, dpd_bead, n.row).type)];
        weft_sum_add_vector(&sum, a * (1 - r), parts);
    }
    dpd_tally(k, &sum);
}

WEFT_KERNEL(dpd_kick, k)
{
    verlet_advance(k, 1, false);
}

WEFT_KERNEL(dpd_kick_drift, k)
{
    verlet_advance(k, 1, true);
}

WEFT_KERNEL(dpd_kick_kick_drift, k)
{
    verlet_advance(k, 2, true);
}

/* Where the repulsions between this row's type and each other start in their array. */
WEFT_INLINE int32_t own_repulsions(weft_thread *k)
{
    return WEFT_FIELD(k, int32_t, "type")[k->row] * WEFT_VALUE(k, int32_t, "type_slots");
}

/* This and the next are for numerics version 1. */
WEFT_KERNEL(dpd_forces, k)
{
    const unsigned noise_site = 0;
    const float *own = WEFT_VECTORS(k, float, 3, "velocity")[k->row];
    const float v[3] = {own[0], own[1], own[2]};
    const float(*velocity)[3] = WEFT_OTHER_VECTORS(k, float, 3, "velocity");
    const int32_t *type = WEFT_OTHER_FIELD(k, int32_t, "type");
    const float *repulsion = WEFT_ARRAY(k, float, "repulsion");
    int32_t mine = own_repulsions(k);
    float gamma = WEFT_PARAMETER(k, "gamma");
    float noise = WEFT_VALUE(k, float, "noise");
    float f[3] = {0, 0, 0};
    WEFT_FOR_NEIGHBOURS (k, n) {
        /* Two particles at one point have no line between them for a force to act along. */
        if (n.r2 == 0)
            continue;
        float a = repulsion[(uint32_t)(mine + type[n.row])];
        float per_r = weft_rsqrt(n.r2);
        float w = weft_fma(-n.r2, per_r, 1.0f);
        const dpd_pair pair = {a, gamma, noise, 1};
        uint32_t bits = weft_draw_pair(k, &n, noise_site, 0).word[0];
        float parting = dpd_parting(&n, velocity[n.row][0] - v[0], v, velocity[n.row]);
        molecules_add_scaled(f, -dpd_push(pair, per_r, w, parting, bits), n.d);
    }
    float *force = WEFT_VECTORS(k, float, 3, "force")[k->row];
    for (int axis = 0; axis < 3; axis++)
        force[axis] = f[axis];
}

WEFT_KERNEL(dpd_energies, k)
{
    const int32_t *type = WEFT_OTHER_FIELD(k, int32_t, "type");
    const float *repulsion = WEFT_ARRAY(k, float, "repulsion");
    int32_t mine = own_repulsions(k);
    float energy = 0;
    float virial = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        float r = weft_sqrt(n.r2);
        float push = repulsion[mine + type[n.row]] * (1 - r);
        energy = weft_fma(push, 0.5f * (1 - r), energy);
        virial = weft_fma(push, r, virial);
    }
    verlet_tally(k, (double)energy, (double)virial);
}

/* For generated starts: assigns the types, and sums the velocities. */
WEFT_KERNEL(dpd_assign_types, k)
{
    const float *v = WEFT_VECTORS(k, float, 3, "velocity")[k->row];
    uint64_t types = (uint64_t)WEFT_VALUE(k, double, "types");
    WEFT_FIELD(k, int32_t, "type")[k->row] = (int32_t)((weft_id(k) - 1) % types) + 1;
    WEFT_SUM(k, "vx", v[0]);
    WEFT_SUM(k, "vy", v[1]);
    WEFT_SUM(k, "vz", v[2]);
}

WEFT_KERNEL(dpd_stop_drift, k)
{
    float *v = WEFT_VECTORS(k, float, 3, "velocity")[k->row];
    for (int axis = 0; axis < 3; axis++)
        v[axis] -= WEFT_ARRAY(k, float, "mean_velocity")[axis];
}

WEFT_KERNEL(dpd_survey, k)
{
    verlet_survey(k);
}
