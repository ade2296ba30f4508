#include "apps/models/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/math.h>

extern const weft_kernel structure_pairs_f32, structure_pairs_f64, structure_slabs_f32,
    structure_slabs_f64;

enum {
    TYPES_MAX = 16 /* that are told apart */
};

static int bins_of(const weft_run *run, const char *name)
{
    double bins = weft_run_number(run, name);
    return weft_isnan(bins) ? 0 : (int)bins;
}

static weft_status prepare_rdf(weft_run *run, const weft_box *box, double range, structure *s)
{
    weft_context *context = weft_run_context(run);
    double given = weft_run_number(run, "rdf.range");
    s->rdf.range = weft_isnan(given) ? range : given;
    for (int axis = 0; axis < 3 && weft_run_origin(run) != WEFT_RESUMED; axis++)
        if (2 * s->rdf.range > box->upper[axis] - box->lower[axis])
            return weft_run_refuse(run, "rdf.range is %g, over half the box: set a smaller one",
                                   s->rdf.range);
    const int64_t shape[] = {s->types, s->types, s->rdf.bins};
    WEFT_TRY(weft_tally_add_bins(context, "rdf.rows", WEFT_SUMS, s->types, 1));
    WEFT_TRY(
        weft_tally_add_bins(context, "rdf.pairs", WEFT_SUMS, shape[0] * shape[1] * shape[2], 1));
    WEFT_TRY(weft_run_add_array(run, "rdf.at", 1, shape + 2, &s->rdf.at));
    WEFT_TRY(weft_run_add_array(run, "rdf.g", 1, shape + 2, &s->rdf.g));
    return s->types > 1 ? weft_run_add_array(run, "rdf.g_by_type", 3, shape, &s->rdf.by_type)
                        : WEFT_OK;
}

static weft_status prepare_profile(weft_run *run, structure *s)
{
    weft_context *context = weft_run_context(run);
    const char *axis = weft_run_text(run, "profile.axis");
    if (axis && (strlen(axis) != 1 || !strchr("xyz", *axis)))
        return weft_run_refuse(run, "profile.axis takes x, y or z, not '%.80s'", axis);
    s->profile.axis = axis ? *axis - 'x' : 1;
    const int64_t bins = s->profile.bins;
    WEFT_TRY(weft_tally_add_bins(context, "profile.rows", WEFT_SUMS, s->types * bins, 1));
    WEFT_TRY(weft_tally_add_bins(context, "profile.sums", WEFT_SUMS, 4 * bins, 0));
    WEFT_TRY(weft_run_add_array(run, "profile.at", 1, &bins, &s->profile.at));
    WEFT_TRY(weft_run_add_array(run, "profile.density", 1, &bins, &s->profile.density));
    WEFT_TRY(
        weft_run_add_array(run, "profile.velocity", 2, (int64_t[]){3, bins}, &s->profile.velocity));
    return s->types > 1 ? weft_run_add_array(run, "profile.density_by_type", 2,
                                             (int64_t[]){s->types, bins}, &s->profile.by_type)
                        : WEFT_OK;
}

weft_status structure_prepare(weft_run *run, const weft_table *particles, int types, double range,
                              structure *found)
{
    WEFT_TRY(disown_value(run, "rdf"));
    WEFT_TRY(disown_value(run, "rdf.range"));
    WEFT_TRY(disown_value(run, "profile"));
    *found = (structure){.types = types <= TYPES_MAX ? types : 1,
                         .rdf.bins = bins_of(run, "rdf"),
                         .profile.bins = bins_of(run, "profile")};
    if (weft_run_given(run, "rdf.range") && !found->rdf.bins)
        return weft_run_refuse(run, "rdf.range needs rdf, the number of bins");
    if (weft_run_given(run, "profile.axis") && !found->profile.bins)
        return weft_run_refuse(run, "profile.axis needs profile, the number of slabs");
    if (found->rdf.bins)
        WEFT_TRY(prepare_rdf(run, weft_table_box(particles), range, found));
    return found->profile.bins ? prepare_profile(run, found) : WEFT_OK;
}

static weft_status set_shape(weft_context *context, const structure *s, int bins, double scale)
{
    const int32_t shape[] = {bins, s->types, s->profile.axis};
    WEFT_TRY(weft_value_set(context, "structure.shape", WEFT_I32, 3, WEFT_SCRATCH, shape));
    return weft_value_set(context, "structure.scale", WEFT_F64, 1, WEFT_SCRATCH, &scale);
}

static weft_status copy_field(weft_table *from, weft_table *to, const char *name)
{
    enum {
        BATCH = 1 << 20
    };
    int64_t rows = weft_table_rows(from);
    weft_type type = weft_table_field(from, name)->type;
    uint64_t(*host)[3] = malloc(BATCH * sizeof *host);
    weft_status status =
        host ? WEFT_OK : weft_fail(weft_table_context(to), WEFT_ERROR_MEMORY, "out of host memory");
    for (int64_t first = 0; status == WEFT_OK && first < rows; first += BATCH) {
        int64_t count = rows - first < BATCH ? rows - first : BATCH;
        status = weft_table_read(from, name, type, first, count, host);
        if (status == WEFT_OK)
            status = weft_table_write(to, name, type, first, count, host);
    }
    free(host);
    return weft_agree(weft_table_context(to), status);
}

/* g(r) reaches beyond the cutoff, so a copy of the rows gets a space of its own. */
static weft_status count_pairs(weft_table *particles, weft_table *copy, double range)
{
    const weft_box *box = weft_table_box(particles);
    WEFT_TRY(weft_table_add_position(copy, box));
    WEFT_TRY(weft_table_add(copy, "id", WEFT_U64, 1, 0));
    WEFT_TRY(weft_table_add(copy, "type", WEFT_I32, 1, WEFT_GHOST));
    WEFT_TRY(weft_table_resize(copy, weft_table_rows(particles)));
    WEFT_TRY(copy_field(particles, copy, "position"));
    WEFT_TRY(copy_field(particles, copy, "id"));
    WEFT_TRY(copy_field(particles, copy, "type"));
    weft_space_options options = {.size = sizeof options, .radius = range};
    weft_space *space;
    if (weft_space_create(copy, &options, &space) != WEFT_OK) {
        weft_context *context = weft_table_context(copy);
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "for rdf.range, %s", weft_error(context));
    }
    WEFT_TRY(weft_space_update(space));
    WEFT_TRY(weft_launch_neighbours(copy, copy,
                                    box->bits == 64 ? &structure_pairs_f64 : &structure_pairs_f32));
    return weft_sync(weft_table_context(copy));
}

/* Those that lie within half the distance between the box's nearest faces. */
static int bins_in_box(const structure *s, const weft_box *box)
{
    double side[3], xy = box->tilt[0], xz = box->tilt[1], yz = box->tilt[2];
    for (int axis = 0; axis < 3; axis++)
        side[axis] = box->upper[axis] - box->lower[axis];
    double y_slope = xy / side[1], z_slope = (xz - y_slope * yz) / side[2], slope = yz / side[2];
    double thickness = weft_min(side[0] / weft_sqrt(1 + y_slope * y_slope + z_slope * z_slope),
                                weft_min(side[1] / weft_sqrt(1 + slope * slope), side[2]));
    bool upright = xy == 0 && xz == 0 && yz == 0;
    if (upright && 2 * s->rdf.range <= thickness)
        return s->rdf.bins;
    return (int)(weft_min((1 - 1e-6) * thickness / (2 * s->rdf.range), 1.0) * s->rdf.bins);
}

/* The pairs that were found, over those of an ideal gas of as many rows. */
static void normalise_pairs(const structure *s, size_t counted, double volume, const double *rows,
                            const double *pairs)
{
    size_t bins = (size_t)s->rdf.bins, types = (size_t)s->types;
    double width = s->rdf.range / (double)bins, total = 0;
    for (size_t i = 0; i < types; i++)
        total += rows[i];
    for (size_t bin = 0; bin < bins; bin++) {
        double inner = (double)bin, all = 0;
        double share =
            4 * M_PI / 3 * (3 * inner * (inner + 1) + 1) * width * width * width / volume;
        share = bin < counted ? share : (double)NAN;
        for (size_t ij = 0; ij < types * types; ij++) {
            size_t i = ij / types, j = ij % types;
            double both_ways = pairs[ij * bins + bin] + pairs[(j * types + i) * bins + bin];
            all += both_ways;
            if (s->rdf.by_type)
                s->rdf.by_type[ij * bins + bin] =
                    both_ways / (rows[i] * (rows[j] - (i == j)) * share);
        }
        s->rdf.at[bin] = (inner + 0.5) * width;
        s->rdf.g[bin] = all / (total * (total - 1) * share);
    }
}

static weft_status observe_rdf(weft_table *particles, const structure *s, double *pairs)
{
    weft_context *context = weft_table_context(particles);
    WEFT_TRY(set_shape(context, s, s->rdf.bins, s->rdf.bins / s->rdf.range));
    weft_table *copy;
    WEFT_TRY(weft_table_open(context, NULL, NULL, &copy));
    int bins = bins_in_box(s, weft_table_box(particles));
    double range = bins < s->rdf.bins ? s->rdf.range / s->rdf.bins * bins : s->rdf.range;
    weft_status status = bins ? count_pairs(particles, copy, range) : WEFT_OK;
    weft_table_destroy(copy);
    WEFT_TRY(status);
    double rows[TYPES_MAX];
    const weft_take takes[] = {{"rdf.rows", .bins = rows}, {"rdf.pairs", .bins = pairs}};
    WEFT_TRY(weft_tallies_take(context, takes, 2));
    normalise_pairs(s, (size_t)bins, flow_volume(weft_table_box(particles)), rows, pairs);
    return WEFT_OK;
}

static weft_status observe_profile(weft_table *particles, const structure *s, double *sums)
{
    weft_context *context = weft_table_context(particles);
    const weft_box *box = weft_table_box(particles);
    size_t bins = (size_t)s->profile.bins;
    double *rows = sums + 4 * bins, per_volume = (double)bins / flow_volume(box);
    WEFT_TRY(set_shape(context, s, s->profile.bins, box->lower[1]));
    WEFT_TRY(weft_launch(particles, box->bits == 64 ? &structure_slabs_f64 : &structure_slabs_f32));
    const weft_take takes[] = {{"profile.rows", .bins = rows}, {"profile.sums", .bins = sums}};
    WEFT_TRY(weft_tallies_take(context, takes, 2));
    double lower = box->lower[s->profile.axis], side = box->upper[s->profile.axis] - lower;
    for (size_t bin = 0; bin < bins; bin++) {
        s->profile.at[bin] = lower + ((double)bin + 0.5) / (double)bins * side;
        s->profile.density[bin] = 0;
        for (size_t at = bin; at < (size_t)s->types * bins; at += bins) {
            s->profile.density[bin] += rows[at] * per_volume;
            if (s->profile.by_type)
                s->profile.by_type[at] = rows[at] * per_volume;
        }
        for (size_t at = bin; at < 3 * bins; at += bins)
            s->profile.velocity[at] = sums[at] / sums[3 * bins + bin];
    }
    return WEFT_OK;
}

weft_status structure_observe(weft_table *particles, const structure *s)
{
    size_t types = (size_t)s->types;
    size_t room = types * types * (size_t)s->rdf.bins + (4 + types) * (size_t)s->profile.bins;
    if (!room)
        return WEFT_OK;
    double *work = malloc(room * sizeof *work);
    if (!work)
        return weft_fail(weft_table_context(particles), WEFT_ERROR_MEMORY, "out of host memory");
    weft_status status = s->rdf.bins ? observe_rdf(particles, s, work) : WEFT_OK;
    if (status == WEFT_OK && s->profile.bins)
        status = observe_profile(particles, s, work);
    free(work);
    return status;
}
