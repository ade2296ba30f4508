/* The kernels of structure.h. */
#include "apps/models/verlet_row.h"

WEFT_INLINE int32_t kind_of(const weft_thread *k, int32_t type)
{
    return WEFT_ARRAY(k, int32_t, "structure.shape")[1] > 1 ? type - 1 : 0;
}

/* Counts each pair once. */
VERLET_KERNEL(structure_pairs, k)
{
    const int32_t *shape = WEFT_ARRAY(k, int32_t, "structure.shape");
    const int32_t *type = WEFT_OTHER_FIELD(k, int32_t, "type");
    int32_t bins = shape[0], own = kind_of(k, WEFT_FIELD(k, int32_t, "type")[k->row]);
    double scale = WEFT_VALUE(k, double, "structure.scale");
    WEFT_BIN_SUM(k, "rdf.rows", own, 1);
    WEFT_FOR_NEIGHBOURS (k, n) {
        int32_t bin = (int32_t)(weft_sqrt((double)n.r2) * scale);
        if (weft_id(k) < weft_other_id(k, &n) && bin < bins)
            WEFT_BIN_SUM(k, "rdf.pairs", (own * shape[1] + kind_of(k, type[n.row])) * bins + bin,
                         1);
    }
}

/* The sums are each axis's momentum, with the flow's, and then the mass. */
VERLET_KERNEL(structure_slabs, k)
{
    const int32_t *shape = WEFT_ARRAY(k, int32_t, "structure.shape");
    int32_t bins = shape[0], type = WEFT_FIELD(k, int32_t, "type")[k->row];
    int32_t bin = (int32_t)weft_min(weft_fraction(k, shape[2]) * bins, bins - 1.0);
    const weft_real *v = WEFT_VECTORS(k, weft_real, 3, "velocity")[k->row];
    double mass = WEFT_ARRAY(k, double, "mass")[type - 1];
    double flow = (double)WEFT_VALUE(k, weft_real, "flow.shear") *
                  (weft_position(k, 1) - WEFT_VALUE(k, double, "structure.scale"));
    WEFT_BIN_SUM(k, "profile.rows", kind_of(k, type) * bins + bin, 1);
    for (int axis = 0; axis < 3; axis++)
        WEFT_BIN_SUM(k, "profile.sums", axis * bins + bin,
                     mass * ((double)v[axis] + (axis ? 0 : flow)));
    WEFT_BIN_SUM(k, "profile.sums", 3 * bins + bin, mass);
}
