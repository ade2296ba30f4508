/* Bonded forces and special weights, for a model's neighbour kernels, in either precision.
 *
 *     molecules_special special = molecules_special_of(k);
 *     WEFT_FOR_NEIGHBOURS (k, n)
 *         add_pair_force(molecules_weight(&special, weft_other_id(k, &n)), ...);
 *     molecules_add_forces(k, force);
 *
 * Each row works out its own share of each of its terms, in slot order. */
#ifndef WEFT_APPS_MOLECULES_FORCES_H
#define WEFT_APPS_MOLECULES_FORCES_H

#include "apps/models/molecules/plan.h"

#include <weft/kernel.h>

/* A row's terms of one kind. */
typedef struct molecules_terms {
    weft_links links;
    const int32_t *type; /* of each slot; NULL if all are 1 */
} molecules_terms;

WEFT_INLINE unsigned molecules_plan_for(const weft_thread *k, molecules_kind kind)
{
    return WEFT_VALUE(k, uint32_t, "molecules.plan") >> 8 * kind & 0xff;
}

WEFT_INLINE molecules_terms molecules_terms_of(const weft_thread *k, molecules_kind kind,
                                               bool typed)
{
    molecules_terms terms;
    if (kind == MOLECULES_BONDS) {
        terms.links = WEFT_LINKS(k, "bonds");
        terms.type = typed ? WEFT_SLOTS(k, int32_t, "bonds.type") : NULL;
    } else if (kind == MOLECULES_ANGLES) {
        terms.links = WEFT_LINKS(k, "angles");
        terms.type = typed ? WEFT_SLOTS(k, int32_t, "angles.type") : NULL;
    } else {
        terms.links = WEFT_LINKS(k, "dihedrals");
        terms.type = typed ? WEFT_SLOTS(k, int32_t, "dihedrals.type") : NULL;
    }
    return terms;
}

WEFT_INLINE const weft_real *molecules_coefficients_of(const molecules_terms *terms, int slot,
                                                       const weft_real *table)
{
    return table + (terms->type ? (size_t)(terms->type[slot] - 1) * MOLECULES_COEFFICIENTS : 0);
}

WEFT_INLINE weft_real molecules_dot(const weft_real a[3], const weft_real b[3])
{
    return weft_fma(a[0], b[0], weft_fma(a[1], b[1], a[2] * b[2]));
}

WEFT_INLINE void molecules_cross(const weft_real a[3], const weft_real b[3], weft_real product[3])
{
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

WEFT_INLINE void molecules_add_scaled(weft_real sum[3], weft_real factor, const weft_real a[3])
{
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = weft_fma(factor, a[axis], sum[axis]);
}

/* No separation exceeds half an edge, so a term is caught in the last hundredth on either side. */
WEFT_INLINE void molecules_require_short(const weft_thread *k, const weft_real d[3])
{
    weft_real edges[3];
    weft_in_edges(k, d, edges);
    bool beyond = false;
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        beyond |= weft_abs(edges[axis]) > (weft_real)0.49;
    if (__builtin_expect(beyond, 0))
        WEFT_FAIL(k, "a bond, angle or dihedral spans half the box");
}

/* Each of the three functions below gives a term's energy, which costs nothing if it is not used.
 * Members at one point have no direction for a force to act in. */

/* `pull` is the force towards the partner, over the distance. */
WEFT_INLINE weft_real molecules_bond(unsigned style, const weft_real *c, weft_real r2,
                                     weft_real *pull)
{
    weft_real stiffness = c[0], r0 = c[1];
    if (style == MOLECULES_HARMONIC) {
        weft_real per_r = r2 > 0 ? weft_rsqrt(r2) : 0;
        weft_real stretch = weft_fma(r2, per_r, -r0);
        *pull = 2 * stiffness * stretch * per_r;
        return stiffness * stretch * stretch;
    }
    /* As in LAMMPS, a bond near r0 or beyond it stiffens no further. */
    weft_real slack = weft_max(1 - r2 / (r0 * r0), (weft_real)0.1);
    weft_real energy = -stiffness * r0 * r0 * weft_log(slack) / 2;
    weft_real epsilon = c[2], sigma2 = c[3] * c[3];
    *pull = stiffness / slack;
    if (r2 > 0 && r2 < (weft_real)1.2599210498948732 * sigma2) {
        weft_real power2 = sigma2 / r2, power6 = power2 * power2 * power2;
        *pull -= 24 * epsilon * power6 * (2 * power6 - 1) / r2;
        energy += epsilon * (2 * power6 - 1) * (2 * power6 - 1);
    }
    return energy;
}

/* The second coefficient is theta0 in radians, or for cosine/squared its cosine. Cross products
 * keep their accuracy where the angle is nearly straight. */
WEFT_INLINE weft_real molecules_angle(unsigned style, const weft_real *c, const weft_term *term,
                                      weft_real force[3])
{
    const weft_real *in = term->d[0], *out = term->d[1];
    weft_real in2 = molecules_dot(in, in), out2 = molecules_dot(out, out);
    if (in2 * out2 == 0)
        return 0;
    weft_real normal[3], across_in[3], across_out[3];
    molecules_cross(in, out, normal);
    weft_real per_lengths = weft_rsqrt(in2 * out2);
    weft_real cosine = -molecules_dot(in, out) * per_lengths;
    weft_real energy = c[0] * (1 + cosine), slope = c[0]; /* by the cosine */
    if (style == MOLECULES_HARMONIC) {
        weft_real sine = weft_sqrt(molecules_dot(normal, normal)) * per_lengths;
        weft_real bend = weft_atan2(sine, cosine) - c[1];
        energy = c[0] * bend * bend;
        slope = -2 * c[0] * bend / weft_max(sine, (weft_real)0.001);
    } else if (style == MOLECULES_COSINE_SQUARED) {
        energy = c[0] * (cosine - c[1]) * (cosine - c[1]);
        slope = 2 * c[0] * (cosine - c[1]);
    }
    molecules_cross(in, normal, across_in);
    molecules_cross(out, normal, across_out);
    slope *= term->own == 1 ? -per_lengths : per_lengths;
    molecules_add_scaled(force, term->own == 2 ? 0 : slope / in2, across_in);
    molecules_add_scaled(force, term->own == 0 ? 0 : slope / out2, across_out);
    return energy;
}

WEFT_INLINE weft_real molecules_dihedral(const weft_real *c, const weft_term *term,
                                         weft_real force[3])
{
    const weft_real *in = term->d[0], *axle = term->d[1], *out = term->d[2];
    weft_real first[3], last[3]; /* the normals of the two planes */
    molecules_cross(in, axle, first);
    molecules_cross(axle, out, last);
    weft_real first2 = molecules_dot(first, first), last2 = molecules_dot(last, last);
    weft_real axle2 = molecules_dot(axle, axle);
    /* Three members in a line, to within rounding, span no plane. */
    weft_real least = (weft_real)1e-10 * axle2;
    if (first2 <= least * molecules_dot(in, in) || last2 <= least * molecules_dot(out, out))
        return c[2] == 0 ? c[0] * (1 + c[1]) : c[0];

    weft_real length = weft_sqrt(axle2), per_normals = weft_rsqrt(first2) * weft_rsqrt(last2);
    weft_real cosine = molecules_dot(first, last) * per_normals;
    weft_real sine = molecules_dot(in, last) * length * per_normals;
    weft_real cosine_n = 1, sine_n = 0;
    for (int turns = (int)c[2]; turns > 0; turns--) {
        weft_real turned = cosine_n * cosine - sine_n * sine;
        sine_n = sine_n * cosine + cosine_n * sine;
        cosine_n = turned;
    }
    /* The middle members balance the force and the torque on the ends. */
    weft_real torque = c[0] * c[1] * c[2] * sine_n * length;
    weft_real lever_in = molecules_dot(in, axle) / axle2;
    weft_real lever_out = molecules_dot(out, axle) / axle2;
    int own = term->own;
    weft_real of_first = own == 0 ? 1 : own == 1 ? -1 - lever_in : own == 2 ? lever_in : 0;
    weft_real of_last = own == 3 ? 1 : own == 2 ? -1 - lever_out : own == 1 ? lever_out : 0;
    molecules_add_scaled(force, -torque * of_first / first2, first);
    molecules_add_scaled(force, torque * of_last / last2, last);
    return c[0] * (1 + c[1] * cosine_n);
}

/* A row's share of the sums over its terms of one kind. */
typedef struct molecules_share {
    weft_real energy;
    weft_real virial; /* 0 for angles and dihedrals, which do not change with scale */
} molecules_share;

/* The axes of a tensor's components: xx, yy, zz, xy, xz and yz. */
WEFT_INLINE int molecules_first_axis(int i)
{
    return i < 3 ? i : i == 5;
}

WEFT_INLINE int molecules_second_axis(int i)
{
    return i < 3 ? i : i == 3 ? 1 : 2;
}

WEFT_INLINE void molecules_add_outer(weft_real *tensor, weft_real factor, const weft_real a[3],
                                     const weft_real b[3])
{
    WEFT_UNROLL
    for (int i = 0; i < 6; i++)
        tensor[i] += factor * a[molecules_first_axis(i)] * b[molecules_second_axis(i)];
}

/* Adds the force of the row's bonds, for a kernel that needs no other terms; and their share of the
 * virial to `tensor`, unless that is NULL. */
WEFT_INLINE molecules_share molecules_add_bonds(const weft_thread *k, weft_real force[3],
                                                weft_real *tensor)
{
    molecules_share share = {0, 0};
    unsigned plan = molecules_plan_for(k, MOLECULES_BONDS);
    if (!plan)
        return share;
    molecules_terms bonds = molecules_terms_of(k, MOLECULES_BONDS, plan & MOLECULES_TYPED);
    const weft_real *table = WEFT_ARRAY(k, weft_real, "molecules.bond");
    for (int slot = 0; slot < bonds.links.count; slot++) {
        weft_neighbour n = weft_partner(k, &bonds.links, slot);
        molecules_require_short(k, n.d);
        const weft_real *c = molecules_coefficients_of(&bonds, slot, table);
        weft_real pull;
        share.energy += molecules_bond(plan & MOLECULES_STYLE, c, n.r2, &pull) / 2;
        share.virial -= pull * n.r2 / 2;
        molecules_add_scaled(force, pull, n.d);
        if (tensor)
            molecules_add_outer(tensor, -pull / 2, n.d, n.d);
    }
    return share;
}

/* The same for angles or dihedrals. A term's energy goes to its first member. */
WEFT_INLINE weft_real molecules_add_bends(const weft_thread *k, molecules_kind kind,
                                          weft_real force[3], weft_real *tensor)
{
    unsigned plan = molecules_plan_for(k, kind);
    if (!plan)
        return 0;
    bool angles = kind == MOLECULES_ANGLES;
    molecules_terms terms = molecules_terms_of(k, kind, plan & MOLECULES_TYPED);
    const weft_real *table = angles ? WEFT_ARRAY(k, weft_real, "molecules.angle")
                                    : WEFT_ARRAY(k, weft_real, "molecules.dihedral");
    weft_real share = 0;
    for (int slot = 0; slot < terms.links.count; slot++) {
        weft_term term = weft_link_term(k, &terms.links, slot);
        WEFT_UNROLL
        for (int leg = 0; leg < 3; leg++) /* an angle's third is zero */
            molecules_require_short(k, term.d[leg]);
        const weft_real *c = molecules_coefficients_of(&terms, slot, table);
        weft_real before[3] = {force[0], force[1], force[2]};
        weft_real energy = angles ? molecules_angle(plan & MOLECULES_STYLE, c, &term, force)
                                  : molecules_dihedral(c, &term, force);
        share += term.own == 0 ? energy : 0;
        if (!tensor)
            continue;
        molecules_add_scaled(before, -1, force);
        WEFT_UNROLL
        for (int leg = 0; leg < 3; leg++)
            molecules_add_outer(tensor, leg < term.own ? -1 : 0, term.d[leg], before);
    }
    return share;
}

/* Adds the force of all the row's terms. */
WEFT_INLINE void molecules_add_forces(const weft_thread *k, weft_real force[3])
{
    molecules_add_bonds(k, force, NULL);
    molecules_add_bends(k, MOLECULES_ANGLES, force, NULL);
    molecules_add_bends(k, MOLECULES_DIHEDRALS, force, NULL);
}

/* Fills the tallies that molecules_observe takes, and adds the row's share of the virial. */
WEFT_INLINE void molecules_measure(const weft_thread *k, weft_real tensor[6])
{
    if (!WEFT_VALUE(k, uint32_t, "molecules.plan"))
        return;
    weft_real unused[3] = {0, 0, 0};
    molecules_share bonds = molecules_add_bonds(k, unused, tensor);
    WEFT_SUM(k, "bond_energy", bonds.energy);
    WEFT_SUM(k, "bond_virial", bonds.virial);
    WEFT_SUM(k, "angle_energy", molecules_add_bends(k, MOLECULES_ANGLES, unused, tensor));
    WEFT_SUM(k, "dihedral_energy", molecules_add_bends(k, MOLECULES_DIHEDRALS, unused, tensor));
}

/* The rows whose pairs with this row have a special weight. */
typedef struct molecules_special {
    const uint64_t *ids;
    int count, within_one, within_two;
    const weft_real *weights;
} molecules_special;

WEFT_INLINE molecules_special molecules_special_of(const weft_thread *k)
{
    molecules_special special = {NULL, 0, 0, 0, NULL};
    unsigned depth = WEFT_VALUE(k, uint32_t, "molecules.plan") >> MOLECULES_DEPTH_SHIFT;
    if (!depth)
        return special;
    weft_links links = depth == 1 ? WEFT_LINKS(k, "bonds") : WEFT_LINKS(k, "special");
    special.ids = weft_link_ids(&links, 0);
    special.count = special.within_one = special.within_two = links.count;
    special.weights = WEFT_ARRAY(k, weft_real, "molecules.weights");
    if (depth > 1) {
        const uint16_t *ends = WEFT_VECTORS(k, uint16_t, 2, "special_ends")[k->row];
        special.within_one = ends[0];
        special.within_two = ends[1];
    }
    return special;
}

/* The weight of the row's pair with this id. */
WEFT_INLINE weft_real molecules_weight(const molecules_special *special, uint64_t id)
{
    for (int slot = 0; slot < special->count; slot++)
        if (special->ids[slot] == id)
            return special->weights[(slot >= special->within_one) + (slot >= special->within_two)];
    return 1;
}

#endif
