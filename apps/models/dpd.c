/* A dissipative particle dynamics fluid, with or without molecules, in a periodic box. */
#include "apps/models/dpd_bead.h"
#include "apps/models/verlet.h"

#include <stdlib.h>
#include <weft/math.h>

extern const weft_kernel dpd_kick, dpd_kick_drift, dpd_kick_kick_drift, dpd_forces, dpd_energies,
    dpd_assign_types, dpd_stop_drift, dpd_survey;
extern const weft_step_kernel dpd_step, dpd_step_with_bonds, dpd_general_step, dpd_measure,
    dpd_general_measure;

static const weft_member members[] = {WEFT_TOKEN_MEMBER(dpd_bead, token),
                                      WEFT_MEMBER(dpd_bead, velocity, WEFT_F32),
                                      WEFT_MEMBER(dpd_bead, type, WEFT_I32),
                                      {0}};
static const weft_layout shown = {
    .size = sizeof shown, .record_bytes = sizeof(dpd_bead), .members = members};
static const verlet_traits traits = {32,         &dpd_survey, &dpd_kick_drift, &shown,
                                     WEFT_GHOST, "1,1,1",     .modulus = 48,   .rdf_cutoffs = 3};

/* The parameters that are new in numerics version 2 have no presets, to stay out of the digest. */
static double common_cutoff(const weft_run *run)
{
    double cutoff = weft_run_number(run, "cutoff");
    return weft_isnan(cutoff) || weft_numerics(weft_run_context(run)) < 2 ? 1 : cutoff;
}

/* Another program's cutoff is not ours, as the run loop would rule if this had a preset. */
static weft_status disown_cutoff(weft_run *run)
{
    if (common_cutoff(run) == 1 || weft_run_given(run, "cutoff"))
        return WEFT_OK;
    weft_run_notice(run, "the input's value 'cutoff' gives way to the default, 1: use --set");
    return weft_value_set(weft_run_context(run), "cutoff", WEFT_F64, 1, 0, &(double){1});
}

static weft_status assign_types_and_stop_drift(weft_context *context, weft_table *particles)
{
    static const char *const sums[] = {"vx", "vy", "vz"};
    float mean[3];
    for (int axis = 0; axis < 3; axis++)
        WEFT_TRY(weft_tally_add(context, sums[axis]));
    WEFT_TRY(weft_launch(particles, &dpd_assign_types));
    for (int axis = 0; axis < 3; axis++) {
        weft_tally tally;
        WEFT_TRY(weft_tally_take(context, sums[axis], &tally));
        mean[axis] = (float)(tally.sum / (double)weft_table_total(particles));
    }
    WEFT_TRY(weft_value_set(context, "mean_velocity", WEFT_F32, 3, WEFT_SCRATCH, mean));
    return weft_launch(particles, &dpd_stop_drift);
}

static weft_status start(weft_run *run)
{
    if (weft_run_input(run))
        return verlet_read(run, &traits, 0);
    weft_context *context = weft_run_context(run);
    int64_t total = weft_run_particles(run);
    double side = weft_cbrt_f64((double)total / weft_run_number(run, "density"));
    weft_table *particles;
    double longer = 1 + ((const particles_state *)weft_run_state(run))->bench.stretch;
    const double sides[3] = {side, side / longer, side * longer};
    WEFT_TRY(verlet_generate(run, &traits, sides, common_cutoff(run), &particles));

    weft_table *streams;
    weft_variate anywhere = {.size = sizeof anywhere, .distribution = WEFT_BITS};
    weft_variate thermal = {.size = sizeof thermal,
                            .distribution = WEFT_NORMAL,
                            .scale = weft_sqrt_f64(weft_run_number(run, "kT"))};
    WEFT_TRY(
        weft_streams_open(context, NULL, weft_seed(context), WEFT_STREAMS_FOR(total), &streams));
    WEFT_TRY(weft_random_fill_field(streams, &anywhere, particles, "position"));
    WEFT_TRY(weft_random_fill_field(streams, &thermal, particles, "velocity"));
    weft_table_destroy(streams);
    WEFT_TRY(assign_types_and_stop_drift(context, particles));
    return verlet_generate_kinds(run, particles);
}

/* The largest random force. A uniform variate of variance 1 reaches sqrt(3). */
static double noise_for(const weft_run *run, double gamma)
{
    double variance = 2 * gamma * weft_run_number(run, "kT") / weft_run_number(run, "dt");
    return weft_sqrt_f64(3 * variance);
}

/* What kernels multiply a random i32 by. */
static float noise_unit(const weft_run *run, double gamma)
{
    return (float)(noise_for(run, gamma) * 0x1p-31);
}

/* Far more than the speed at which a pair closes: 32 times what its heat and repulsion give the
 * lightest particle, but no more than a cutoff in a step. */
static double top_speed(const weft_run *run, double a, double cutoff, double lightest)
{
    double energy = weft_run_number(run, "kT") + weft_abs(a) * cutoff;
    double most = cutoff / weft_run_number(run, "dt");
    return energy > 0 ? weft_min(32 * weft_sqrt(energy / lightest), most) : most;
}

/* The most that any pair reaches. */
typedef struct extremes {
    double cutoff;
    double force;
    double energy; /* and virial */
} extremes;

/* Sets what the kernels need to know of each two types, and chooses the quickest kernels that will
 * do. `work` has room for three tables of the pairs, and `floats` for four. */
static weft_status derive_pairs(weft_run *run, int types, double *work, float *floats,
                                extremes *most)
{
    weft_context *context = weft_run_context(run);
    particles_state *state = weft_run_state(run);
    const molecules *bonded = &state->molecules;
    int count = types * types, slots = types + 1;
    double *a = work, *gamma = a + count, *cutoff = gamma + count;
    double common_gamma = weft_run_number(run, "gamma");
    WEFT_TRY(read_pair_parameters(run, "a", types, weft_run_number(run, "a"), a));
    WEFT_TRY(read_pair_parameters(run, "gamma", types, common_gamma, gamma));
    WEFT_TRY(read_pair_parameters(run, "cutoff", types, common_cutoff(run), cutoff));

    const double *mass = weft_value_find(context, "mass")->data;
    double lightest = mass[0];
    for (int i = 1; i < types; i++)
        lightest = weft_min(lightest, mass[i]);

    /* This table has a slot for type 0, so that the kernel indexes it by type. */
    bool general =
        bonded->special_depth || bonded->has[MOLECULES_ANGLES] || bonded->has[MOLECULES_DIHEDRALS];
    for (int i = 0; i < count; i++) {
        floats[(i / types + 1) * slots + i % types + 1] = (float)a[i];
        general |= gamma[i] != common_gamma || cutoff[i] != 1;
        double force = weft_abs(a[i]) + noise_for(run, gamma[i]) +
                       gamma[i] * top_speed(run, a[i], cutoff[i], lightest);
        most->cutoff = weft_max(most->cutoff, cutoff[i]);
        most->force = weft_max(most->force, force);
        most->energy = weft_max(most->energy, weft_abs(a[i]) * cutoff[i]);
    }
    WEFT_TRY(weft_value_set(context, "repulsion", WEFT_F32, slots * slots, WEFT_SCRATCH, floats));
    state->forces = &dpd_forces;
    if (weft_numerics(context) < 2)
        return WEFT_OK;

    float *pair = floats; /* a dpd_pair */
    for (int i = 0; i < count; i++) {
        *pair++ = (float)a[i];
        *pair++ = (float)gamma[i];
        *pair++ = noise_unit(run, gamma[i]);
        *pair++ = (float)(1 / cutoff[i]);
    }
    bool plain = !general && !molecules_any(bonded);
    state->step = plain ? &dpd_step : general ? &dpd_general_step : &dpd_step_with_bonds;
    state->measure = plain ? &dpd_measure : &dpd_general_measure;
    state->measure_stress = &dpd_general_measure;
    float range = (float)weft_min(weft_max(most->energy, 1e-19), 1e19);
    WEFT_TRY(weft_value_set(context, "dpd.energy_range", WEFT_F32, 1, WEFT_SCRATCH, &range));
    return weft_value_set(context, "pairs", WEFT_F32, 4 * count, WEFT_SCRATCH, floats);
}

static weft_status derive_values(weft_run *run, int types, extremes *most)
{
    weft_context *context = weft_run_context(run);
    double gamma = weft_run_number(run, "gamma");
    float friction = (float)gamma, noise = noise_unit(run, gamma);
    WEFT_TRY(weft_value_set(context, "dpd.friction", WEFT_F32, 1, WEFT_SCRATCH, &friction));
    WEFT_TRY(weft_value_set(context, "noise", WEFT_F32, 1, WEFT_SCRATCH, &noise));
    WEFT_TRY(
        weft_value_set(context, "type_slots", WEFT_I32, 1, WEFT_SCRATCH, &(int32_t){types + 1}));

    size_t pairs = (size_t)types * (size_t)types;
    double *work = calloc(3 * pairs, sizeof *work);
    float *floats = calloc(4 * pairs, sizeof *floats);
    weft_status status = work && floats
                             ? derive_pairs(run, types, work, floats, most)
                             : weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory");
    free(work);
    free(floats);
    return status;
}

static weft_status prepare(weft_run *run)
{
    int types;
    extremes most = {0, 0, 0};
    WEFT_TRY(verlet_open(run, &traits, &types));
    if (weft_run_origin(run) == WEFT_IMPORTED && !weft_run_inherits(run))
        WEFT_TRY(disown_cutoff(run));
    WEFT_TRY(derive_values(run, types, &most));
    weft_space_options options = {.size = sizeof options, .radius = most.cutoff};
    return verlet_begin(run, &traits, options, 1.25 * most.force);
}

/* Numerics version 1 has no step kernel. Its step stores the forces, and owes only the kick. */
static weft_status step(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    if (state->step)
        return verlet_step(run);
    WEFT_TRY(
        weft_launch(state->particles, state->kick_owed ? &dpd_kick_kick_drift : &dpd_kick_drift));
    WEFT_TRY(weft_space_update(state->space));
    state->kick_owed = true;
    return weft_launch_neighbours(state->particles, state->particles, state->forces);
}

static weft_status settle(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    if (state->step)
        return verlet_settle(run);
    bool owed = state->kick_owed;
    state->kick_owed = false;
    return owed ? weft_launch(state->particles, &dpd_kick) : WEFT_OK;
}

static weft_status observe(weft_run *run, double *observed)
{
    const particles_state *state = weft_run_state(run);
    if (state->step)
        return verlet_observe(run, observed);
    WEFT_TRY(weft_launch_neighbours(state->particles, state->particles, &dpd_energies));
    return verlet_take(state, observed, NULL);
}

static const weft_parameter parameters[] = {
    {"a", "25", WEFT_REAL, "[-1e12, 1e12]", "the repulsion between two particles at one point"},
    {"a.I.J", NULL, WEFT_REAL, "[-1e12, 1e12]", "the same for the pair of types I and J"},
    {"gamma", "4.5", WEFT_REAL, "[0, 1e12]", "the friction"},
    {"kT", "1", WEFT_REAL, "[0, 1e12]", "the thermostat's temperature"},
    {"dt", "0.01", WEFT_REAL, "[1e-12, 1e12]", "the time step"},
    {"density", "3", WEFT_REAL, "(0, inf)", "particles per unit volume, for a generated start"},
    {"types", "1", WEFT_INTEGER, "[1, 1024]", "equally common types, for a generated start"},
    {0},
};

static const weft_parameter parameters_2[] = {
    {"gamma.I.J", NULL, WEFT_REAL, "[0, 1e12]", "the friction for the pair of types I and J"},
    {"cutoff", NULL, WEFT_REAL, "[1e-12, 1e12]", "the range of the pair forces [1]"},
    {"cutoff.I.J", NULL, WEFT_REAL, "[1e-12, 1e12]", "the same for the pair of types I and J"},
    VERLET_PARAMETERS,
    {0},
};

const weft_model dpd_model = {
    .size = sizeof dpd_model,
    .name = "dpd",
    .summary = "dissipative particle dynamics of fluids and molecules",
    .parameters = parameters,
    .observables = verlet_observables,
    .particles = 3000,
    .input = "a LAMMPS data file",
    .state_size = sizeof(particles_state),
    .start = start,
    .prepare = prepare,
    .step = step,
    .settle = settle,
    .observe = observe,
    .parameters_2 = parameters_2,
};
