/* lj's kernels for one type with no molecules, and for starts. */
#ifndef WEFT_BLOCKS_AT_ONCE
#define WEFT_BLOCKS_AT_ONCE 10
#endif
#include "apps/models/lj_row.h"

VERLET_STEP_KERNEL(lj_step, k, lj_atom)
{
    weft_real c12 = WEFT_VALUE(k, weft_real, "lj.c12"), c6 = WEFT_VALUE(k, weft_real, "lj.c6");
    weft_fixed_sum pairs = verlet_no_pairs(k);
    WEFT_FOR_NEIGHBOURS (k, n)
        weft_sum_add_vector(&pairs, lj_pull(c12, c6, n.r2), n.d);
    weft_real force[3];
    weft_sum_vector(k, &pairs, force);
    lj_finish(k, 1, force);
}

VERLET_KERNEL(lj_kick_drift, k)
{
    verlet_advance(k, 1, true);
}

VERLET_KERNEL(lj_survey, k)
{
    verlet_survey(k);
}

/* Assigns the types and normal velocities, and sums those. */
VERLET_KERNEL(lj_draw, k)
{
    const unsigned start_site = 1;
    uint64_t types = (uint64_t)WEFT_VALUE(k, double, "types");
    WEFT_FIELD(k, int32_t, "type")[k->row] = (int32_t)((weft_id(k) - 1) % types) + 1;
    weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    for (unsigned axis = 0; axis < 3; axis++) {
        v[axis] = (weft_real)weft_normal_f32(weft_draw(k, start_site, axis));
        WEFT_SUM(k, "kinetic", (double)v[axis] * (double)v[axis]);
    }
    WEFT_SUM(k, "vx", v[0]);
    WEFT_SUM(k, "vy", v[1]);
    WEFT_SUM(k, "vz", v[2]);
}

/* The ids follow a path through the fcc lattice from each site to a nearest one, so that chains can
 * lie along it. The path zigzags to and fro along x, and after each strip moves on along y. Where
 * it leaves the box there, it goes up by a cell; only a start with chains counts that as a
 * crossing. */
VERLET_KERNEL(lj_arrange, k)
{
    const double *lattice = WEFT_ARRAY(k, double, "lj.lattice");
    uint64_t across = 2 * (uint64_t)lattice[1], site = weft_id(k) - 1; /* in half cells */
    uint64_t strip = site / across, x = strip % 2 ? across - 1 - site % across : site % across;
    uint64_t y = lattice[2] != 0 ? strip : strip % across;
    uint64_t z = strip / across * 2 + (x + y) % 2;
    double half = lattice[0] / 2;
    weft_place(k, half * ((double)x + 0.5), half * ((double)y + 0.5), half * ((double)z + 0.5));

    const double *thermal = WEFT_ARRAY(k, double, "lj.thermal");
    weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    for (int axis = 0; axis < 3; axis++)
        v[axis] = (weft_real)(((double)v[axis] - thermal[axis]) * thermal[3]);
}
