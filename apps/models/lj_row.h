/* What lj's kernels share. They are compiled in both precisions. */
#ifndef WEFT_APPS_LJ_ROW_H
#define WEFT_APPS_LJ_ROW_H

#include "apps/models/lj.h"
#include "apps/models/verlet_row.h"

typedef struct __attribute__((aligned(16))) lj_pair {
    weft_real c12, c6; /* -48 epsilon sigma^12 and 24 epsilon sigma^6 */
    weft_real cutoff2; /* 0 if the pair has no force */
    weft_real shift;   /* is taken off the energy */
} lj_pair;

/* The force towards the neighbour, over the distance. */
WEFT_INLINE weft_real lj_pull(weft_real c12, weft_real c6, weft_real r2)
{
    weft_real per_r2 = weft_reciprocal(r2), per_r4 = per_r2 * per_r2;
    return per_r4 * per_r4 * weft_fma(per_r4 * per_r2, c12, c6);
}

/* Adds the thermostat's force, if there is one, and ends a step kernel. */
WEFT_INLINE void lj_finish(const weft_thread *k, int32_t type, weft_real force[3])
{
    const unsigned bath_site = 0;
    const weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    if (WEFT_VALUE(k, double, "damp") > 0) {
        const weft_real *bath = WEFT_ARRAY(k, weft_real, "lj.bath") + 2 * (size_t)(type - 1);
        weft_bits bits = weft_draw(k, bath_site, 0);
        WEFT_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            weft_real xi = (weft_real)(int32_t)(bits.word[axis] | 1);
            force[axis] += weft_fma(bath[1], xi, -bath[0] * v[axis]);
        }
    }
    verlet_finish(k, type, v, force);
}

#endif
