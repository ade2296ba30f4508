/* Velocity Verlet for one row, in either precision. verlet.h is the host's side. */
#ifndef WEFT_APPS_VERLET_ROW_H
#define WEFT_APPS_VERLET_ROW_H

#include "apps/models/molecules/forces.h"

#include <weft/bins.h>

/* Kernels that are compiled in both precisions are NAME_f32 and NAME_f64. */
#ifdef WEFT_DOUBLE
#define VERLET_KERNEL(name, k) WEFT_KERNEL(name##_f64, k)
#define VERLET_STEP_KERNEL(name, k, T) WEFT_STEP_KERNEL(name##_f64, k, T)
#else
#define VERLET_KERNEL(name, k) WEFT_KERNEL(name##_f32, k)
#define VERLET_STEP_KERNEL(name, k, T) WEFT_STEP_KERNEL(name##_f32, k, T)
#endif

/* What a step kernel does with the force that it finds: the value "verlet.task". */
typedef enum verlet_task {
    VERLET_MOVE,  /* two half-kicks and a drift */
    VERLET_KICK,  /* stores it, and makes one half-kick */
    VERLET_STORE, /* only stores it */
} verlet_task;

/* Makes half-kicks from the velocity `from`, each with its own rounding, and perhaps a drift. A row
 * that drifts across a shear flow changes its velocity relative to that. */
WEFT_INLINE void verlet_kick(const weft_thread *k, int32_t type, const weft_real from[3],
                             const weft_real force[3], int kicks, bool drift)
{
    weft_real *velocity = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    weft_real gain = WEFT_ARRAY(k, weft_real, "half_kick")[type];
    weft_real dt = WEFT_PARAMETER(k, "dt");
    weft_real v[3];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        v[axis] = from[axis];
        for (int kick = 0; kick < kicks; kick++)
            v[axis] = weft_fma(gain, force[axis], v[axis]);
    }
    weft_real shear = drift ? WEFT_VALUE(k, weft_real, "flow.shear") : 0;
    if (shear != 0)
        v[0] = weft_fma(-shear * dt, v[1], v[0]);
    if (drift)
        weft_move(k, dt * v[0], dt * v[1], dt * v[2]);
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        velocity[axis] = v[axis];
}

/* The same, by the stored force. */
WEFT_INLINE void verlet_advance(const weft_thread *k, int kicks, bool drift)
{
    verlet_kick(k, WEFT_FIELD(k, int32_t, "type")[k->row],
                WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row],
                WEFT_VECTORS(k, weft_real, 3, "force")[k->row], kicks, drift);
}

/* An empty sum for a row's pair forces. */
WEFT_INLINE weft_fixed_sum verlet_no_pairs(const weft_thread *k)
{
    return weft_sum_within(WEFT_VALUE(k, weft_real, "verlet.range"));
}

/* Ends a step kernel, for a row with the half-step velocity v. */
WEFT_INLINE void verlet_finish(const weft_thread *k, int32_t type, const weft_real v[3],
                               const weft_real force[3])
{
    int32_t task = WEFT_VALUE(k, int32_t, "verlet.task");
    if (__builtin_expect(task == VERLET_MOVE, 1)) {
        verlet_kick(k, type, v, force, 2, true);
        return;
    }
    weft_real *stored = WEFT_VECTORS(k, weft_real, 3, "force")[k->row];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        stored[axis] = force[axis];
    if (task == VERLET_KICK)
        verlet_kick(k, type, v, force, 1, false);
}

/* Each pair is met from both sides, so both of its sums come out doubled, as does the kinetic. */
WEFT_INLINE void verlet_tally(const weft_thread *k, double energy, double virial)
{
    const weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    double mass = WEFT_ARRAY(k, double, "mass")[WEFT_FIELD(k, int32_t, "type")[k->row] - 1];
    double speed2 = 0;
    for (int axis = 0; axis < 3; axis++)
        speed2 += (double)v[axis] * (double)v[axis];
    WEFT_SUM(k, "kinetic", mass * speed2);
    WEFT_SUM(k, "potential", energy);
    WEFT_SUM(k, "virial", virial);
}

/* A row's pairs' part of the pressure tensor: xx, yy and zz, and xy, xz and yz. */
typedef struct verlet_stress {
    bool wanted;
    weft_fixed_sum normal, shear;
} verlet_stress;

WEFT_INLINE verlet_stress verlet_no_stress(const weft_thread *k)
{
    weft_real range = WEFT_VALUE(k, weft_real, "verlet.stress_range");
    verlet_stress stress = {range != 0, weft_sum_within(range), weft_sum_within(range)};
    return stress;
}

/* Each push is a repulsion over the distance. */
WEFT_INLINE void verlet_add_stress(verlet_stress *stress, const weft_real d[3],
                                   weft_real normal_push, weft_real shear_push)
{
    const weft_real squares[3] = {d[0] * d[0], d[1] * d[1], d[2] * d[2]};
    const weft_real products[3] = {d[0] * d[1], d[0] * d[2], d[1] * d[2]};
    weft_sum_add_vector(&stress->normal, normal_push, squares);
    weft_sum_add_vector(&stress->shear, shear_push, products);
}

/* Fills the terms' tallies, and if it is wanted, the row's whole part of the tensor. */
WEFT_INLINE void verlet_tally_rest(const weft_thread *k, const verlet_stress *stress)
{
    weft_real bonded[6] = {0, 0, 0, 0, 0, 0}, pairs[6];
    molecules_measure(k, bonded);
    if (!stress->wanted)
        return;
    weft_sum_vector(k, &stress->normal, pairs);
    weft_sum_vector(k, &stress->shear, pairs + 3);
    const weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    double mass = WEFT_ARRAY(k, double, "mass")[WEFT_FIELD(k, int32_t, "type")[k->row] - 1];
    WEFT_NO_UNROLL
    for (int i = 0; i < 6; i++)
        WEFT_BIN_SUM(k, "stress", i,
                     mass * (double)v[molecules_first_axis(i)] *
                             (double)v[molecules_second_axis(i)] +
                         (double)pairs[i] / 2 + (double)bonded[i]);
}

/* For rows from a user's HDF5 file. */
WEFT_INLINE void verlet_survey(const weft_thread *k)
{
    const weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    if (!weft_isfinite(v[0]) || !weft_isfinite(v[1]) || !weft_isfinite(v[2]))
        WEFT_FAIL(k, "the velocity in the file is not finite");
    int32_t type = WEFT_FIELD(k, int32_t, "type")[k->row];
    WEFT_MIN(k, "type", type);
    WEFT_MAX(k, "type", type);
}

#endif
