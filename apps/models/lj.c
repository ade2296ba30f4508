/* Lennard-Jones liquids and bead-spring melts in a periodic box, in single or double precision. */
#include "apps/models/lj.h"

#include "apps/models/lj_pairs.h"
#include "apps/models/verlet.h"

#include <string.h>
#include <weft/math.h>

extern const weft_kernel lj_survey_f32, lj_kick_drift_f32, lj_draw_f32, lj_arrange_f32,
    lj_survey_f64, lj_kick_drift_f64, lj_draw_f64, lj_arrange_f64;
extern const weft_step_kernel lj_step_f32, lj_general_step_f32, lj_energies_f32, lj_step_f64,
    lj_general_step_f64, lj_energies_f64;

#define MODULUS 30

static const weft_member members[] = {WEFT_MEMBER(lj_atom, type, WEFT_I32), {0}};
static const weft_layout shown = {
    .size = sizeof shown, .record_bytes = sizeof(lj_atom), .members = members};

typedef struct precision {
    const char *name;
    verlet_traits traits;
    const weft_kernel *draw, *arrange;
    const weft_step_kernel *step, *general_step, *energies;
} precision;

/* clang-format off */
static const precision precisions[2] = {
    {"single", {32, &lj_survey_f32, &lj_kick_drift_f32, &shown, 0, "0,0,0", MODULUS, 2},
     &lj_draw_f32, &lj_arrange_f32, &lj_step_f32, &lj_general_step_f32, &lj_energies_f32},
    {"double", {64, &lj_survey_f64, &lj_kick_drift_f64, &shown, 0, "0,0,0", MODULUS, 2},
     &lj_draw_f64, &lj_arrange_f64, &lj_step_f64, &lj_general_step_f64, &lj_energies_f64},
};
/* clang-format on */

static const precision *precision_of(const weft_run *run)
{
    return &precisions[strcmp(weft_run_text(run, "precision"), "double") == 0];
}

static weft_status check_settings(weft_run *run)
{
    const char *name = weft_run_text(run, "precision");
    if (strcmp(name, precision_of(run)->name) != 0)
        return weft_run_refuse(run, "precision takes single or double, not '%.80s'", name);
    const weft_table *particles = weft_table_find(weft_run_context(run), "particles");
    const weft_box *box = particles ? weft_table_box(particles) : NULL;
    if (box && box->bits != precision_of(run)->traits.bits)
        return weft_run_refuse(run, "the input's positions have %d bits: use --set precision=%s",
                               box->bits, precisions[box->bits == 64].name);
    return weft_run_need_numerics(run, 2, "lj");
}

/* Finds what takes the drawn velocities to no momentum and the temperature kT. */
static weft_status draw_velocities(weft_run *run, weft_table *particles)
{
    static const char *const sums[] = {"vx", "vy", "vz", "kinetic"};
    weft_context *context = weft_run_context(run);
    weft_tally tallies[4];
    for (int i = 0; i < 4; i++)
        WEFT_TRY(weft_tally_add(context, sums[i]));
    WEFT_TRY(weft_launch(particles, precision_of(run)->draw));
    for (int i = 0; i < 4; i++)
        WEFT_TRY(weft_tally_take(context, sums[i], &tallies[i]));
    double count = (double)weft_table_total(particles), spread = tallies[3].sum, thermal[4];
    for (int axis = 0; axis < 3; axis++) {
        thermal[axis] = tallies[axis].sum / count;
        spread -= thermal[axis] * tallies[axis].sum;
    }
    thermal[3] = count > 1 ? weft_sqrt(weft_run_number(run, "kT") * (3 * count - 3) / spread) : 0;
    return weft_value_set(context, "lj.thermal", WEFT_F64, 4, WEFT_SCRATCH, thermal);
}

/* The lattice is a cube if there are 4 n^3 rows. Otherwise its top layer of cells has gaps. */
static weft_status generate(weft_run *run)
{
    double total = (double)weft_run_particles(run), cutoff = weft_run_number(run, "cutoff");
    double across = weft_max(weft_rint(weft_cbrt(total / 4)), 1.0);
    double layers = weft_max(weft_ceil(total / (4 * across * across)), 1.0);
    double cell = weft_cbrt(total / weft_run_number(run, "density") / (across * across * layers));
    const double sides[3] = {across * cell, across * cell, layers * cell};
    const double lattice[3] = {cell, across, weft_run_text(run, "chain") != NULL};
    weft_table *particles;
    WEFT_TRY(verlet_generate(run, &precision_of(run)->traits, sides,
                             weft_isnan(cutoff) ? LJ_CUTOFF : cutoff, &particles));
    WEFT_TRY(draw_velocities(run, particles));
    WEFT_TRY(verlet_generate_kinds(run, particles));
    WEFT_TRY(
        weft_value_set(weft_run_context(run), "lj.lattice", WEFT_F64, 3, WEFT_SCRATCH, lattice));
    return weft_launch(particles, precision_of(run)->arrange);
}

static weft_status start(weft_run *run)
{
    WEFT_TRY(check_settings(run));
    return weft_run_input(run)
               ? verlet_read(run, &precision_of(run)->traits, WEFT_LAMMPS_PAIR_COEFFS)
               : generate(run);
}

/* A uniform variate of variance 1 reaches sqrt(3). */
static weft_status derive_bath(weft_run *run, weft_table *particles, int types)
{
    double damp = weft_run_number(run, "damp"), bath[WEFT_LAMMPS_TYPES_MAX][2];
    double heat = 2 * weft_run_number(run, "kT") / weft_run_number(run, "dt");
    const double *mass = weft_value_find(weft_run_context(run), "mass")->data;
    if (damp == 0)
        return WEFT_OK;
    if (damp <= weft_run_number(run, "dt") / 2)
        return weft_run_refuse(run, "damp must be over dt / 2, or the thermostat is unstable");
    for (int i = 0; i < types; i++) {
        bath[i][0] = mass[i] / damp;
        bath[i][1] = weft_sqrt(3 * heat * bath[i][0]) * 0x1p-31;
    }
    return molecules_set_reals(particles, "lj.bath", 2 * types, (double *)bath);
}

/* The skin changes no result, so checkpoints keep it under a name that the digest leaves out. */
static weft_status choose_skin(weft_run *run, double sigma, double *skin)
{
    weft_context *context = weft_run_context(run);
    if (weft_run_given(run, "skin") && weft_run_origin(run) != WEFT_RESUMED) {
        *skin = weft_run_number(run, "skin");
        WEFT_TRY(weft_value_set(context, "skin", WEFT_F64, 1, WEFT_SCRATCH, skin));
        return weft_value_set(context, "weft.lj.skin", WEFT_F64, 1, 0, skin);
    }
    *skin = weft_run_number(run, "weft.lj.skin");
    /* A GPU does not thin its lists, so it gains from shorter ones. */
    bool on_cpu = weft_context_describe(context)->device == WEFT_DEVICE_CPU;
    *skin = weft_isnan(*skin) ? (on_cpu ? 0.3 : 0.2) * sigma : *skin;
    return WEFT_OK;
}

static weft_status prepare(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    WEFT_TRY(check_settings(run));
    const precision *chosen = precision_of(run);
    int types;
    lj_extremes most;
    WEFT_TRY(verlet_open(run, &chosen->traits, &types));
    WEFT_TRY(lj_derive_pairs(run, state->particles, types, &most));
    WEFT_TRY(derive_bath(run, state->particles, types));
    bool plain = types == 1 && most.force > 0 && !molecules_any(&state->molecules);
    state->step = plain ? chosen->step : chosen->general_step;
    state->measure = state->measure_stress = chosen->energies;
    weft_space_options options = {.size = sizeof options, .radius = most.cutoff};
    WEFT_TRY(choose_skin(run, most.sigma, &options.skin));
    /* Sums in double precision have bits to spare. */
    return verlet_begin(run, &chosen->traits, options,
                        most.force * (chosen->traits.bits == 64 ? 16 : 1));
}

/* The coefficients have no presets, so that a data file can give them. */
static const weft_parameter parameters[] = {
    {"epsilon", NULL, WEFT_REAL, "[0, 1e9]", "the depth of the well [1]"},
    {"epsilon.I.J", NULL, WEFT_REAL, "[0, 1e9]", "the same for the pair of types I and J"},
    {"sigma", NULL, WEFT_REAL, "[0.01, 100]", "the distance at which the energy is 0 [1]"},
    {"sigma.I.J", NULL, WEFT_REAL, "[0.01, 100]", "the same for the pair of types I and J"},
    {"cutoff", NULL, WEFT_REAL, "[0.01, 1e4]", "the range of the pair forces [2.5]"},
    {"cutoff.I.J", NULL, WEFT_REAL, "[0.01, 1e4]", "the same for the pair of types I and J"},
    {"shift", "0", WEFT_INTEGER, "[0, 1]", "1 makes the energy 0 at the cutoff"},
    {"dt", "0.005", WEFT_REAL, "[1e-12, 1e12]", "the time step"},
    {"kT", "1.44", WEFT_REAL, "[0, 1e9]", "the temperature of a generated start and of the bath"},
    {"damp", "0", WEFT_REAL, "[0, 1e12]", "the time constant of a Langevin bath; 0 for none"},
    {"precision", "single", WEFT_TEXT, NULL, "single or double"},
    {"skin", NULL, WEFT_REAL, "[0, 1e4]", "the margin of kept lists, for speed [0.2 or 0.3 sigma]"},
    {"density", "0.8442", WEFT_REAL, "(0, inf)",
     "particles per unit volume, for a generated start"},
    {"types", "1", WEFT_INTEGER, "[1, 724]", "equally common types, for a generated start"},
    {0},
};

static const weft_parameter parameters_2[] = {VERLET_PARAMETERS, {0}};

const weft_model lj_model = {
    .size = sizeof lj_model,
    .name = "lj",
    .summary = "Lennard-Jones liquids and bead-spring melts",
    .parameters = parameters,
    .observables = verlet_observables,
    .particles = 4000,
    .input = "a LAMMPS data file",
    .state_size = sizeof(particles_state),
    .start = start,
    .prepare = prepare,
    .step = verlet_step,
    .settle = verlet_settle,
    .observe = verlet_observe,
    .parameters_2 = parameters_2,
};
