#include "apps/models/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/math.h>

const weft_model *const bundled_models[] = {
    &dpd_model, &lj_model, &circles_model, &sir_model, &ensemble_model, &sort_model, NULL,
};

weft_status open_particles(weft_run *run, int dimensions, bool open, weft_table **particles)
{
    return open_particles_with(run, dimensions, open, 32, particles);
}

weft_status open_particles_with(weft_run *run, int dimensions, bool open, int bits,
                                weft_table **particles)
{
    weft_context *context = weft_run_context(run);
    *particles = weft_table_find(context, "particles");
    const weft_box *box = *particles ? weft_table_box(*particles) : NULL;
    if (!box)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "this model needs a table named 'particles', with positions and a box");
    if (box->dimensions != dimensions || box->bits != bits)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "this model needs a box of %d dimensions and box_bits %d, not %d and %d",
                         dimensions, bits, box->dimensions, box->bits);
    for (int axis = 0; axis < dimensions; axis++)
        if (box->open[axis] != open)
            return weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "this model needs every axis to be %s, and by box_open %c is not",
                             open ? "open" : "periodic", "xyz"[axis]);
    return WEFT_OK;
}

weft_status check_resolution(weft_run *run, const weft_table *particles, double radius)
{
    /* The 2^32 positions along an axis, of which a radius needs 1,024, also span an open reach. */
    const weft_box *box = weft_table_box(particles);
    for (int axis = 0; axis < box->dimensions; axis++) {
        double side = box->upper[axis] - box->lower[axis];
        double widest = 0x1p22 * radius / (box->open[axis] ? 1 + 2 * box->reach : 1);
        if (side <= widest)
            continue;
        char cause[256];
        snprintf(cause, sizeof cause,
                 "the box is %g wide in %c, where positions are too coarse for interactions of "
                 "range %g: the widest box allowed is %.10g",
                 side, "xyz"[axis], radius, widest);
        if (weft_run_origin(run) != WEFT_RESUMED)
            return weft_run_refuse(run, "%s", cause);
        weft_run_notice(run, "%s", cause);
        break;
    }
    return WEFT_OK;
}

void notice_start_only(const weft_run *run, const char *const *names)
{
    weft_origin origin = weft_run_origin(run);
    for (; *names && (origin == WEFT_IMPORTED || origin == WEFT_BRANCHED); names++)
        if (weft_run_given(run, *names))
            weft_run_notice(run, "%s does nothing: it is for generated starts, not for --input",
                            *names);
}

weft_status disown_value(weft_run *run, const char *name)
{
    if (weft_run_origin(run) != WEFT_IMPORTED || weft_run_inherits(run) ||
        weft_run_given(run, name) || weft_isnan(weft_run_number(run, name)))
        return WEFT_OK;
    weft_run_notice(run, "the input's value '%s' gives way to the default: use --set", name);
    return weft_value_set(weft_run_context(run), name, WEFT_F64, 1, WEFT_SCRATCH,
                          &(double){(double)NAN});
}

/* What a branch sets replaces the other order of the same pair, which leaves the state. */
static weft_status read_pair(weft_run *run, const char *name, long first, long second, double *x)
{
    char own[WEFT_NAME_MAX + 1], other[WEFT_NAME_MAX + 1];
    snprintf(own, sizeof own, "%s.%ld.%ld", name, first, second);
    snprintf(other, sizeof other, "%s.%ld.%ld", name, second, first);
    *x = weft_run_number(run, own);
    double mirrored = weft_run_number(run, other);
    if (weft_isnan(mirrored) || (float)mirrored == (float)*x)
        return WEFT_OK;
    if (weft_run_given(run, own) == weft_run_given(run, other))
        return weft_run_refuse(run, "%s contradicts %s, which is the same pair", own, other);
    if (weft_run_given(run, own))
        return WEFT_OK;
    *x = mirrored;
    return weft_value_set(weft_run_context(run), own, WEFT_F64, 1, WEFT_SCRATCH, x);
}

weft_status read_pair_parameters(weft_run *run, const char *name, int types, double otherwise,
                                 double *table)
{
    for (int i = 0; i < types * types; i++)
        table[i] = otherwise;
    size_t length = strlen(name);
    const weft_value *value;
    for (int i = 0; (value = weft_value_at(weft_run_context(run), i)); i++) {
        if (strncmp(value->name, name, length) != 0 || value->name[length] != '.')
            continue;
        char *rest;
        long first = strtol(value->name + length + 1, &rest, 10);
        long second = *rest == '.' ? strtol(rest + 1, &rest, 10) : 0;
        if (first < 1 || first > types || second < 1 || second > types)
            return weft_run_refuse(run, "%s: the types are numbered from 1 to %d", value->name,
                                   types);
        double *pair = &table[(first - 1) * types + second - 1];
        WEFT_TRY(read_pair(run, name, first, second, pair));
        table[(second - 1) * types + first - 1] = *pair;
    }
    return WEFT_OK;
}
