/* A dam breaks: a column of water, 1 wide and 2 high, collapses in a closed tank, with gravity 1
 * and density 1. This is weakly compressible SPH in a plane, with Wendland's kernel, artificial
 * viscosity, diffusion of the density, and slippery walls that take their pressure from the water.
 *
 *     weftcc dam_break.c -o dam_break
 *     mpirun -n 2 ./dam_break --until 6 --log-period 0.1 --snapshot-period 0.1 --output out
 *     weft export --table fluid out fluid.vtkhdf */
#include <weft/kernel.h>

#define SOUND 20.0f    /* ten times the speed of a fall from the column's top */
#define SMOOTHING 1.5f /* in spacings; the kernel reaches twice as far */
#define LAYERS 3       /* in a wall */
#define HEIGHT 3       /* of the tank */
#define OWN(k, name) WEFT_FIELD(k, float, name)[(k)->row]
#define OWN_PAIR(k, name) WEFT_VECTORS(k, float, 2, name)[(k)->row]

WEFT_INLINE void put_at_site(weft_thread *k, int64_t x, int64_t y)
{
    double across = WEFT_VALUE(k, double, "across");
    weft_place(k, ((double)x + 0.5) / across, ((double)y + 0.5) / across, 0);
}

WEFT_KERNEL(fill, k)
{
    int64_t site = (int64_t)weft_id(k) - 1, across = (int64_t)WEFT_PARAMETER(k, "across");
    put_at_site(k, site % across, site / across);
    OWN(k, "pressure") = 2 - (float)weft_position(k, 1);
    OWN(k, "density") = 1 + OWN(k, "pressure") / (SOUND * SOUND);
}

/* The floor and the lid come first, with the corners, and then the two ends. */
WEFT_KERNEL(build, k)
{
    int64_t site = (int64_t)weft_id(k) - 1, across = (int64_t)WEFT_PARAMETER(k, "across");
    int64_t length = across * (int64_t)WEFT_PARAMETER(k, "length");
    int64_t layer = site / 2 % LAYERS, along = site / 2 / LAYERS - LAYERS;
    if (along < length + LAYERS)
        put_at_site(k, along, site % 2 ? HEIGHT * across + layer : -1 - layer);
    else
        put_at_site(k, site % 2 ? length + layer : -1 - layer, along - length - LAYERS);
}

/* Times n->d, this is the kernel's gradient, times the mass of a particle. */
WEFT_INLINE float slope(const weft_neighbour *n, float h)
{
    float rest = 1 - weft_sqrt(n->r2) / (2 * h);
    return 35 / (4 * 3.14159265f * SMOOTHING * SMOOTHING) * rest * rest * rest / (h * h);
}

WEFT_INLINE float closing(const weft_neighbour *n, const float own[2], const float other[2])
{
    return (own[0] - other[0]) * n->d[0] + (own[1] - other[1]) * n->d[1];
}

/* Only the density's departure from that of still water diffuses. */
WEFT_KERNEL(compress, k)
{
    const float(*v)[2] = WEFT_OTHER_VECTORS(k, float, 2, "velocity");
    const float *density = WEFT_OTHER_FIELD(k, float, "density");
    float h = WEFT_PARAMETER(k, "h"), rate = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        float excess = density[n.row] - density[k->row] + n.d[1] / (SOUND * SOUND);
        rate += slope(&n, h) * (closing(&n, v[k->row], v[n.row]) + 0.2f * h * SOUND * excess);
    }
    OWN(k, "pressure") = SOUND * SOUND * (density[k->row] - 1 + WEFT_PARAMETER(k, "dt") * rate);
}

/* Water bears little tension: more would clump the spray, and draw it through the walls. */
WEFT_KERNEL(compress_at_walls, k)
{
    float still[2] = {0, 0}, h = WEFT_PARAMETER(k, "h"), rate = 0, *p = &OWN(k, "pressure");
    WEFT_FOR_NEIGHBOURS (k, n)
        rate += slope(&n, h) * closing(&n, OWN_PAIR(k, "velocity"), still);
    *p = weft_max(*p + SOUND * SOUND * WEFT_PARAMETER(k, "dt") * rate, -1.0f);
    OWN(k, "density") = 1 + *p / (SOUND * SOUND);
}

/* A wall has the mean pressure of the water near it, carried to its own depth. */
WEFT_KERNEL(bear, k)
{
    const float *pressure = WEFT_OTHER_FIELD(k, float, "pressure");
    float h = WEFT_PARAMETER(k, "h"), sum = 0, weights = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        sum += slope(&n, h) * (pressure[n.row] + n.d[1]);
        weights += slope(&n, h);
    }
    OWN(k, "pressure") = sum > 0 && weights > 0 ? sum / weights : 0;
}

WEFT_KERNEL(push, k)
{
    const float(*v)[2] = WEFT_OTHER_VECTORS(k, float, 2, "velocity");
    const float *p = WEFT_OTHER_FIELD(k, float, "pressure");
    float h = WEFT_PARAMETER(k, "h"), viscosity = 0.02f * SOUND * h, *a = OWN_PAIR(k, "push");
    a[0] = a[1] = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        float drag = viscosity * closing(&n, v[k->row], v[n.row]) / (n.r2 + 0.01f * h * h);
        for (int axis = 0; axis < 2; axis++)
            a[axis] -= slope(&n, h) * (p[k->row] + p[n.row] + drag) * n.d[axis];
    }
}

WEFT_KERNEL(push_at_walls, k)
{
    const float *p = WEFT_OTHER_FIELD(k, float, "pressure");
    float h = WEFT_PARAMETER(k, "h"), *a = OWN_PAIR(k, "push");
    WEFT_FOR_NEIGHBOURS (k, n)
        for (int axis = 0; axis < 2; axis++)
            a[axis] -= slope(&n, h) * (OWN(k, "pressure") + p[n.row]) * n.d[axis];
}

WEFT_KERNEL(move, k)
{
    float dt = WEFT_PARAMETER(k, "dt"), *v = OWN_PAIR(k, "velocity");
    v[0] += dt * OWN_PAIR(k, "push")[0];
    v[1] += dt * (OWN_PAIR(k, "push")[1] - 1);
    weft_move(k, dt * v[0], dt * v[1], 0);
}

WEFT_KERNEL(survey, k)
{
    const float *v = OWN_PAIR(k, "velocity");
    WEFT_MAX(k, "speed", weft_sqrt(v[0] * v[0] + v[1] * v[1]));
    WEFT_MAX(k, "front", weft_position(k, 0) + 0.5 / WEFT_VALUE(k, double, "across"));
}

#if WEFT_HOST
#include <weft.h>

static weft_table *fluid, *walls;
static weft_space *space;

static weft_status observe(weft_run *run, double *observed)
{
    weft_tally front, speed;
    weft_take takes[] = {{"front", .tally = &front}, {"speed", .tally = &speed}};
    WEFT_TRY(weft_launch(fluid, &survey));
    WEFT_TRY(weft_tallies_take(weft_run_context(run), takes, 2));
    observed[0] = front.max;
    observed[1] = speed.max;
    return WEFT_OK;
}

/* Keeps to the limit of Courant, Friedrichs and Lewy. The surge's impact gets a snapshot. */
static weft_status plan_step(weft_run *run)
{
    weft_context *context = weft_run_context(run);
    double seen[2], h = weft_run_number(run, "h");
    WEFT_TRY(observe(run, seen));
    double dt = 0.5 * h / ((double)SOUND + seen[1]);
    if (seen[0] > weft_run_number(run, "length") - h && !weft_value_find(context, "impact")) {
        WEFT_TRY(weft_value_set(context, "impact", WEFT_F64, 1, 0, &seen[1]));
        WEFT_TRY(weft_run_snapshot(run));
    }
    WEFT_TRY(weft_value_set(context, "dt", WEFT_F64, 1, WEFT_SCRATCH, &dt));
    return weft_run_set_time_step(run, dt);
}

static weft_status prepare(weft_run *run)
{
    weft_context *context = weft_run_context(run);
    double across = weft_run_number(run, "across"), length = weft_run_number(run, "length");
    double h = (double)SMOOTHING / across;
    weft_box box = {sizeof box, 2, 32, .upper = {length, HEIGHT}, .open = {true, true}, .reach = 1};
    weft_space_options options = {.size = sizeof options, .radius = 2 * h};
    WEFT_TRY(weft_value_set(context, "h", WEFT_F64, 1, WEFT_SCRATCH, &h));
    WEFT_TRY(weft_table_open(context, "fluid", NULL, &fluid));
    WEFT_TRY(weft_table_open(context, "walls", NULL, &walls));
    WEFT_TRY(weft_table_add_position(fluid, &box));
    WEFT_TRY(weft_table_add_position(walls, &box));
    WEFT_TRY(weft_table_add(fluid, "velocity", WEFT_F32, 2, WEFT_GHOST));
    WEFT_TRY(weft_table_add(fluid, "density", WEFT_F32, 1, WEFT_GHOST));
    WEFT_TRY(weft_table_add(fluid, "push", WEFT_F32, 2, WEFT_RECOMPUTED));
    WEFT_TRY(weft_table_add(fluid, "pressure", WEFT_F32, 1, WEFT_GHOST | WEFT_RECOMPUTED));
    WEFT_TRY(weft_table_add(walls, "pressure", WEFT_F32, 1, WEFT_GHOST | WEFT_RECOMPUTED));
    WEFT_TRY(weft_tally_add(context, "front"));
    WEFT_TRY(weft_tally_add(context, "speed"));
    if (weft_run_origin(run) == WEFT_FRESH) {
        double around = 2 * ((length + HEIGHT) * across + 2 * LAYERS);
        WEFT_TRY(weft_table_generate(fluid, (int64_t)(2 * across * across)));
        WEFT_TRY(weft_table_generate(walls, (int64_t)(LAYERS * around)));
        WEFT_TRY(weft_launch(fluid, &fill));
        WEFT_TRY(weft_launch(walls, &build));
        WEFT_TRY(plan_step(run));
    }
    WEFT_TRY(weft_space_create(fluid, &options, &space));
    return weft_space_add(space, walls);
}

static weft_status step(weft_run *run)
{
    WEFT_TRY(plan_step(run));
    WEFT_TRY(weft_launch(fluid, &move));
    WEFT_TRY(weft_space_update(space));
    WEFT_TRY(weft_launch_neighbours(fluid, fluid, &compress));
    WEFT_TRY(weft_launch_neighbours(fluid, walls, &compress_at_walls));
    WEFT_TRY(weft_space_refresh(fluid, "pressure"));
    WEFT_TRY(weft_launch_neighbours(walls, fluid, &bear));
    WEFT_TRY(weft_space_refresh(walls, "pressure"));
    WEFT_TRY(weft_launch_neighbours(fluid, fluid, &push));
    return weft_launch_neighbours(fluid, walls, &push_at_walls);
}

int main(int argc, char **argv)
{
    const weft_parameter parameters[] = {
        {"across", "40", WEFT_INTEGER, "[4, 1e4]", "particles across the column"},
        {"length", "8", WEFT_INTEGER, "[2, 100]", "of the tank"},
        {0}};
    weft_model model = {.size = sizeof model,
                        .name = "dam_break",
                        .parameters = parameters,
                        .observables = (const char *const[]){"front", "top_speed", NULL},
                        .prepare = prepare,
                        .step = step,
                        .observe = observe};
    return weft_main(&model, argc, argv);
}
#endif
