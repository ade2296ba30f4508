/* FLAME GPU's circles benchmark: agents in an open box push and pull each other into shells. */
#include <weft/kernel.h>

WEFT_KERNEL(circles_choose_move, k)
{
    const float half_turns = (float)(-3.141 / 3.14159265358979323846);
    float pull[3] = {0, 0, 0};
    int count = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        if (n.r2 == 0)
            continue;
        float per_distance = weft_rsqrt(n.r2);
        float strength = weft_sinpi(half_turns * n.r2 * per_distance) * per_distance;
        for (int axis = 0; axis < 3; axis++)
            pull[axis] = weft_fma(strength, n.d[axis], pull[axis]);
        count++;
    }
    float *move = WEFT_VECTORS(k, float, 3, "move")[k->row];
    float scale = 0.05f / (float)(count ? count : 1);
    for (int axis = 0; axis < 3; axis++)
        move[axis] = scale * pull[axis];
}

WEFT_KERNEL(circles_move, k)
{
    const float *move = WEFT_VECTORS(k, float, 3, "move")[k->row];
    weft_move(k, move[0], move[1], move[2]);
}

WEFT_KERNEL(circles_measure, k)
{
    const float *move = WEFT_VECTORS(k, float, 3, "move")[k->row];
    WEFT_SUM(k, "drift", weft_sqrt(move[0] * move[0] + move[1] * move[1] + move[2] * move[2]));
}

WEFT_KERNEL(circles_scatter, k)
{
    const double *start = WEFT_VECTORS(k, double, 3, "start")[k->row];
    weft_place(k, start[0], start[1], start[2]);
}

#if WEFT_HOST

#include "apps/models/models.h"

static weft_status generate_agents(weft_run *run, weft_table *agents, weft_box *box)
{
    weft_context *context = weft_run_context(run);
    int64_t total = weft_run_particles(run);
    double side = 1;
    while ((side + 1) * (side + 1) * (side + 1) <= (double)total)
        side++;
    box->upper[0] = box->upper[1] = box->upper[2] = side;
    WEFT_TRY(weft_table_add_position(agents, box));
    WEFT_TRY(weft_table_add(agents, "start", WEFT_F64, 3, WEFT_SCRATCH));
    WEFT_TRY(weft_table_generate(agents, total));
    weft_table *streams;
    weft_variate uniform = {.size = sizeof uniform, .distribution = WEFT_UNIFORM, .scale = side};
    WEFT_TRY(
        weft_streams_open(context, NULL, weft_seed(context), WEFT_STREAMS_FOR(total), &streams));
    WEFT_TRY(weft_random_fill_field(streams, &uniform, agents, "start"));
    weft_table_destroy(streams);
    WEFT_TRY(weft_launch(agents, &circles_scatter));
    return weft_table_remove(agents, "start");
}

static weft_status start(weft_run *run)
{
    weft_table *agents;
    WEFT_TRY(weft_table_open(weft_run_context(run), "particles", NULL, &agents));
    weft_box box = {.size = sizeof box, .dimensions = 3, .open = {true, true, true}};
    weft_lammps_options options = {.size = sizeof options, .box = &box};
    return weft_run_input(run) ? weft_run_read_lammps(run, agents, &options)
                               : generate_agents(run, agents, &box);
}

static weft_status prepare(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    weft_space_options options = {.size = sizeof options, .radius = 2};
    WEFT_TRY(open_particles(run, 3, true, &state->particles));
    WEFT_TRY(check_resolution(run, state->particles, options.radius));
    WEFT_TRY(weft_table_add(state->particles, "move", WEFT_F32, 3, WEFT_RECOMPUTED));
    WEFT_TRY(weft_tally_add(weft_run_context(run), "drift"));
    return weft_space_create(state->particles, &options, &state->space);
}

static weft_status step(weft_run *run)
{
    particles_state *state = weft_run_state(run);
    WEFT_TRY(weft_space_update(state->space));
    WEFT_TRY(weft_launch_neighbours(state->particles, state->particles, &circles_choose_move));
    return weft_launch(state->particles, &circles_move);
}

static weft_status observe(weft_run *run, double *observed)
{
    weft_table *agents = ((particles_state *)weft_run_state(run))->particles;
    weft_tally drift;
    WEFT_TRY(weft_launch(agents, &circles_measure));
    WEFT_TRY(weft_tally_take(weft_run_context(run), "drift", &drift));
    observed[0] = drift.sum / weft_max_f64((double)weft_table_total(agents), 1);
    return WEFT_OK;
}

static const char *const observables[] = {"drift", NULL};

const weft_model circles_model = {
    .size = sizeof circles_model,
    .name = "circles",
    .summary = "FLAME GPU's benchmark of agents that gather in shells",
    .observables = observables,
    .particles = 1000,
    .input = "a LAMMPS data file",
    .state_size = sizeof(particles_state),
    .start = start,
    .prepare = prepare,
    .step = step,
    .observe = observe,
};

#endif
