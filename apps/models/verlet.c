#include "apps/models/verlet_row.h"

WEFT_KERNEL(verlet_one_type, k)
{
    WEFT_FIELD(k, int32_t, "type")[k->row] = 1;
}

#if WEFT_HOST

#include "apps/models/verlet.h"

const char *const verlet_observables[] = {"temperature", "potential_energy", "pressure", NULL};

static const char *const start_only[] = {"density", "types", "chain", "images", NULL};

enum {
    XY = 3 /* among the tensor's components */
};

static bool logs_component(const particles_state *state, int component)
{
    return state->logs_tensor || (component == XY && state->flow.changes);
}

static weft_type real_of(const verlet_traits *traits)
{
    return traits->bits == 64 ? WEFT_F64 : WEFT_F32;
}

weft_status verlet_read(weft_run *run, const verlet_traits *traits, unsigned parts)
{
    for (const char *const *name = start_only; *name; name++)
        if (weft_run_given(run, *name))
            return weft_run_refuse(run, "%s is for generated starts, not for --input", *name);
    weft_table *particles;
    WEFT_TRY(weft_table_open(weft_run_context(run), "particles", NULL, &particles));
    weft_lammps_options options = {.size = sizeof options,
                                   .keep = WEFT_LAMMPS_VELOCITIES | WEFT_LAMMPS_MASSES | parts,
                                   .precision = real_of(traits)};
    return molecules_read(run, particles, options);
}

static weft_status add_fields(weft_table *particles, const verlet_traits *traits, bool images)
{
    WEFT_TRY(weft_table_add(particles, "type", WEFT_I32, 1, WEFT_GHOST));
    WEFT_TRY(weft_table_add(particles, "velocity", real_of(traits), 3, traits->velocity_flags));
    return images ? weft_table_add(particles, "image", WEFT_I32, 3, 0) : WEFT_OK;
}

weft_status verlet_generate(weft_run *run, const verlet_traits *traits, const double sides[3],
                            double cutoff, weft_table **particles)
{
    weft_box box = {.size = sizeof box, .dimensions = 3, .bits = traits->bits};
    for (int axis = 0; axis < 3; axis++) {
        box.upper[axis] = sides[axis];
        if (sides[axis] < 2 * cutoff)
            return weft_run_refuse(run,
                                   "the box would be %g wide, under two cutoffs: use more "
                                   "particles or a lower density",
                                   sides[axis]);
    }
    WEFT_TRY(weft_table_open(weft_run_context(run), "particles", NULL, particles));
    WEFT_TRY(weft_table_add_position(*particles, &box));
    WEFT_TRY(add_fields(*particles, traits, weft_run_number(run, "images") == 1));
    return weft_table_generate(*particles, weft_run_particles(run));
}

static weft_status set_unit_masses(weft_context *context, int types)
{
    double mass[WEFT_LAMMPS_TYPES_MAX];
    for (int i = 0; i < types; i++)
        mass[i] = 1;
    return weft_value_set(context, "mass", WEFT_F64, types, 0, mass);
}

static weft_status generate_chains(weft_run *run, weft_table *particles)
{
    int types;
    WEFT_TRY(molecules_generate_chains(run, particles, weft_run_number(run, "kT"), &types));
    if (weft_run_given(run, "types") && weft_run_number(run, "types") != types)
        return weft_run_refuse(run, "chain has %d types: leave out types", types);
    return weft_value_set(weft_run_context(run), "types", WEFT_F64, 1, 0, &(double){types});
}

weft_status verlet_generate_kinds(weft_run *run, weft_table *particles)
{
    if (weft_run_text(run, "chain"))
        WEFT_TRY(generate_chains(run, particles));
    return set_unit_masses(weft_run_context(run), (int)weft_run_number(run, "types"));
}

static weft_status check_masses(weft_context *context, double largest_type)
{
    const weft_value *mass = weft_value_find(context, "mass");
    bool valid = mass->type == WEFT_F64 && mass->count >= largest_type &&
                 mass->count <= WEFT_LAMMPS_TYPES_MAX;
    for (int i = 0; valid && i < mass->count; i++) {
        double own = ((const double *)mass->data)[i];
        valid = own > 0 && weft_isfinite_f64(own);
    }
    return valid ? WEFT_OK
                 : weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "the value 'mass' must hold a positive f64 for each type up to %g",
                             largest_type);
}

/* A user's HDF5 file may lack types and masses, and its types index arrays in kernels. */
static weft_status vet_import(weft_context *context, weft_table *particles,
                              const weft_kernel *survey, bool has_types)
{
    weft_tally types;
    if (!has_types)
        WEFT_TRY(weft_launch(particles, &verlet_one_type));
    WEFT_TRY(weft_tally_add(context, "type"));
    WEFT_TRY(weft_launch(particles, survey));
    WEFT_TRY(weft_tally_take(context, "type", &types));
    if (types.min < 1 || types.max > WEFT_LAMMPS_TYPES_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the types run from %g to %g: they must lie from 1 to %d", types.min,
                         types.max, WEFT_LAMMPS_TYPES_MAX);
    return weft_value_find(context, "mass")
               ? check_masses(context, types.max)
               : set_unit_masses(context, (int)weft_max_f64(types.max, 1));
}

weft_status verlet_open(weft_run *run, const verlet_traits *traits, int *types)
{
    weft_context *context = weft_run_context(run);
    particles_state *state = weft_run_state(run);
    WEFT_TRY(open_particles_with(run, 3, false, traits->bits, &state->particles));
    weft_table *particles = state->particles;
    bool has_types = weft_table_field(particles, "type");
    WEFT_TRY(add_fields(particles, traits, weft_table_field(particles, "image")));
    if (weft_run_origin(run) == WEFT_IMPORTED)
        WEFT_TRY(vet_import(context, particles, traits->survey, has_types));
    notice_start_only(run, start_only);
    WEFT_TRY(disown_value(run, "force_range"));
    WEFT_TRY(molecules_prepare(run, particles, traits->special, &state->molecules));
    WEFT_TRY(flow_prepare(run, particles, traits->modulus, &state->flow));
    WEFT_TRY(weft_run_set_time_step(run, weft_run_number(run, "dt")));
    state->kick_drift = traits->kick_drift;

    const weft_value *mass = weft_value_find(context, "mass");
    double half_kick[WEFT_LAMMPS_TYPES_MAX + 1] = {0};
    *types = mass->count;
    for (int type = 1; type <= *types; type++)
        half_kick[type] = 0.5 * weft_run_number(run, "dt") / ((const double *)mass->data)[type - 1];
    return molecules_set_reals(particles, "half_kick", *types + 1, half_kick);
}

static weft_status set_task(const particles_state *state, verlet_task task)
{
    return weft_value_set(weft_table_context(state->particles), "verlet.task", WEFT_I32, 1,
                          WEFT_SCRATCH, &(int32_t){task});
}

static weft_status find_forces(const particles_state *state, verlet_task task)
{
    if (!state->step)
        return weft_launch_neighbours(state->particles, state->particles, state->forces);
    WEFT_TRY(set_task(state, task));
    WEFT_TRY(weft_launch_step(state->particles, state->particles, state->step));
    return set_task(state, VERLET_MOVE);
}

/* These follow the molecules' columns, in the order of the tensor's components. */
static weft_status prepare_log(weft_run *run, particles_state *state)
{
    static const char *const names[] = {"pressure_xx", "pressure_yy", "pressure_zz",
                                        "pressure_xy", "pressure_xz", "pressure_yz"};
    WEFT_TRY(disown_value(run, "pressure_tensor"));
    state->logs_tensor = weft_run_number(run, "pressure_tensor") == 1;
    if (state->flow.changes)
        WEFT_TRY(weft_run_add_observable(run, "volume"));
    for (int i = 0; i < 6; i++)
        if (logs_component(state, i))
            WEFT_TRY(weft_run_add_observable(run, names[i]));
    return logs_component(state, XY)
               ? weft_tally_add_bins(weft_run_context(run), "stress", WEFT_SUMS, 6, 0)
               : WEFT_OK;
}

static weft_status prepare_steps(weft_run *run, const verlet_traits *traits, double cutoff,
                                 double range)
{
    particles_state *state = weft_run_state(run);
    int types = weft_value_find(weft_run_context(run), "mass")->count;
    WEFT_TRY(prepare_log(run, state));
    WEFT_TRY(structure_prepare(run, state->particles, types, traits->rdf_cutoffs * cutoff,
                               &state->structure));
    double given = weft_run_number(run, "force_range");
    range = weft_isnan(given) ? weft_min(weft_max(range, 1e-19), 1e19) : given;
    state->stress_range = weft_min(weft_max(2 * range * cutoff, 1e-19), 1e19);
    WEFT_TRY(molecules_set_reals(state->particles, "verlet.range", 1, &range));
    WEFT_TRY(set_task(state, VERLET_MOVE));
    return weft_space_show(state->particles, traits->shown);
}

weft_status verlet_begin(weft_run *run, const verlet_traits *traits, weft_space_options options,
                         double range)
{
    weft_context *context = weft_run_context(run);
    particles_state *state = weft_run_state(run);
    weft_table *particles = state->particles;
    if (traits->bits == 32)
        WEFT_TRY(check_resolution(run, particles, options.radius));
    WEFT_TRY(weft_tally_add(context, "kinetic"));
    WEFT_TRY(weft_tally_add(context, "potential"));
    WEFT_TRY(weft_tally_add(context, "virial"));

    /* A checkpoint's forces came from half-step velocities, so they cannot be computed again. */
    bool saved = weft_run_origin(run) >= WEFT_BRANCHED;
    WEFT_TRY(weft_table_add(particles, "force", real_of(traits), 3, saved ? 0 : WEFT_RECOMPUTED));
    weft_space_options all = state->bench.space;
    all.size = sizeof all;
    all.radius = options.radius;
    all.skin = options.skin;
    WEFT_TRY(weft_space_create(particles, &all, &state->space));
    if (state->step)
        WEFT_TRY(prepare_steps(run, traits, options.radius, range));
    WEFT_TRY(molecules_find_special(particles, state->space, &state->molecules));
    return saved ? weft_table_add(particles, "force", real_of(traits), 3, WEFT_RECOMPUTED)
                 : find_forces(state, VERLET_STORE);
}

weft_status verlet_take(const particles_state *state, double *observed, double tensor[6])
{
    weft_table *particles = state->particles;
    double bonded_energy, bonded_virial;
    weft_tally kinetic;
    weft_tally potential;
    weft_tally virial;
    weft_take takes[4 + MOLECULES_TALLIES] = {{"kinetic", .tally = &kinetic},
                                              {"potential", .tally = &potential},
                                              {"virial", .tally = &virial},
                                              {"stress", .bins = tensor}};
    WEFT_TRY(molecules_observe(particles, &state->molecules, takes, tensor ? 4 : 3, observed + 3,
                               &bonded_energy, &bonded_virial));
    double volume = flow_volume(weft_table_box(particles));
    double count = (double)weft_table_total(particles);
    observed[0] = count > 1 ? kinetic.sum / (3 * count - 3) : 0;
    observed[1] = count > 0 ? (potential.sum / 2 + bonded_energy) / count : 0;
    observed[2] = (kinetic.sum + virial.sum / 2 + bonded_virial) / (3 * volume);
    for (int i = 0; tensor && i < 6; i++)
        tensor[i] /= volume;
    return WEFT_OK;
}

static weft_status measure(const particles_state *state, double *observed, double tensor[6])
{
    weft_table *particles = state->particles;
    WEFT_TRY(molecules_set_reals(particles, "verlet.stress_range", 1,
                                 &(double){tensor ? state->stress_range : 0}));
    WEFT_TRY(
        weft_launch_step(particles, particles, tensor ? state->measure_stress : state->measure));
    return verlet_take(state, observed, tensor);
}

weft_status verlet_observe(weft_run *run, double *observed)
{
    const particles_state *state = weft_run_state(run);
    double tensor[6] = {0};
    WEFT_TRY(measure(state, observed, logs_component(state, XY) ? tensor : NULL));
    observed += 3 + (molecules_any(&state->molecules) ? MOLECULES_KINDS : 0);
    if (state->flow.changes)
        *observed++ = flow_volume(weft_table_box(state->particles));
    for (int i = 0; i < 6; i++)
        if (logs_component(state, i))
            *observed++ = tensor[i];
    return structure_observe(state->particles, &state->structure);
}

static weft_status pay_kick(particles_state *state)
{
    bool owed = state->kick_owed;
    state->kick_owed = false;
    return owed ? find_forces(state, VERLET_KICK) : WEFT_OK;
}

weft_status verlet_settle(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    if (state->kick_owed && !state->in_order)
        WEFT_TRY(weft_space_update(state->space));
    return pay_kick(state);
}

static weft_status press(particles_state *state)
{
    double observed[3 + MOLECULES_KINDS];
    WEFT_TRY(pay_kick(state));
    WEFT_TRY(measure(state, observed, NULL));
    return flow_press(&state->flow, state->particles, observed[2]);
}

static weft_status take_batch(particles_state *state, int64_t step, int64_t horizon)
{
    weft_step_call call = {state->particles, state->particles, state->step};
    weft_steps steps = {sizeof steps, &call, 1, state->flow.deforms ? flow_reshape : NULL,
                        &state->flow};
    int64_t last = flow_last_free_step(&state->flow, step);
    return weft_launch_steps(state->space, &steps, last < horizon ? last : horizon);
}

weft_status verlet_step(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    weft_table *particles = state->particles;
    int64_t step = weft_step(weft_run_context(run));
    bool pressed = flow_barostat_is_due(&state->flow, step);
    if (pressed)
        WEFT_TRY(press(state));
    state->in_order = weft_run_due(run);
    if (state->kick_owed && !state->in_order)
        return take_batch(state, step, weft_run_horizon(run));
    WEFT_TRY(state->kick_owed ? weft_launch_step(particles, particles, state->step)
                              : weft_launch(particles, state->kick_drift));
    state->kick_owed = true;
    if (pressed || state->flow.deforms) {
        weft_box box = *weft_table_box(particles);
        flow_reshape(&state->flow, &box);
        WEFT_TRY(weft_table_reshape(particles, &box));
    }
    return state->in_order ? weft_space_update(state->space) : weft_space_advance(state->space);
}

#endif
