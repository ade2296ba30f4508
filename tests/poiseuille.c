/* The default dpd fluid, written anew, and pushed along x in the upper half of the box and against
 * it in the lower (Backer and others, 2005). Its mean speed gives the viscosity. */
#include <weft/kernel.h>

#define DT 0.02f
#define PUSH 0.05f
#define HALF 6.0 /* of the box along y */
#define SIDE 5.0
#define OWN(k, name) WEFT_VECTORS(k, float, 3, name)[(k)->row]

WEFT_KERNEL(scatter, k)
{
    weft_bits bits = weft_draw(k, 0, 0);
    weft_place(k, SIDE * 0x1p-32 * bits.word[0], 2 * HALF * 0x1p-32 * bits.word[1],
               SIDE * 0x1p-32 * bits.word[2]);
}

WEFT_KERNEL(interact, k)
{
    const float(*v)[3] = WEFT_OTHER_VECTORS(k, float, 3, "velocity");
    float force[3] = {weft_position(k, 1) > HALF ? PUSH : -PUSH, 0, 0};
    WEFT_FOR_NEIGHBOURS (k, n) {
        float r = weft_sqrt(n.r2), w = 1 - r, closing = 0;
        for (int axis = 0; axis < 3; axis++)
            closing += (OWN(k, "velocity")[axis] - v[n.row][axis]) * n.d[axis] / r;
        float noise = weft_normal_f32(weft_draw_pair(k, &n, 1, 0));
        float repulsion = w * (25 + 4.5f * w * closing + 3 * noise / weft_sqrt(DT));
        for (int axis = 0; axis < 3; axis++)
            force[axis] -= repulsion * n.d[axis] / r;
    }
    for (int axis = 0; axis < 3; axis++)
        OWN(k, "force")[axis] = force[axis];
}

WEFT_KERNEL(kick, k)
{
    for (int axis = 0; axis < 3; axis++)
        OWN(k, "velocity")[axis] += DT / 2 * OWN(k, "force")[axis];
}

WEFT_KERNEL(drift, k)
{
    const float *v = OWN(k, "velocity");
    WEFT_SUM(k, "flow", weft_position(k, 1) > HALF ? v[0] : -v[0]);
    WEFT_SUM(k, "rows", 1);
    weft_move(k, DT * v[0], DT * v[1], DT * v[2]);
}

#if WEFT_HOST
#include <weft.h>

static weft_table *rows;
static weft_space *space;

static weft_status prepare(weft_run *run)
{
    weft_box box = {.size = sizeof box, .dimensions = 3, .upper = {SIDE, 2 * HALF, SIDE}};
    weft_space_options options = {.size = sizeof options, .radius = 1};
    WEFT_TRY(weft_table_open(weft_run_context(run), "particles", NULL, &rows));
    WEFT_TRY(weft_table_add_position(rows, &box));
    WEFT_TRY(weft_table_add(rows, "velocity", WEFT_F32, 3, WEFT_GHOST));
    WEFT_TRY(weft_table_add(rows, "force", WEFT_F32, 3, 0));
    WEFT_TRY(weft_table_generate(rows, (int64_t)(3 * 2 * HALF * SIDE * SIDE)));
    WEFT_TRY(weft_tally_add(weft_run_context(run), "flow"));
    WEFT_TRY(weft_tally_add(weft_run_context(run), "rows"));
    WEFT_TRY(weft_launch(rows, &scatter));
    return weft_space_create(rows, &options, &space);
}

static weft_status step(weft_run *run)
{
    (void)run;
    WEFT_TRY(weft_launch(rows, &kick));
    WEFT_TRY(weft_launch(rows, &drift));
    WEFT_TRY(weft_space_update(space));
    WEFT_TRY(weft_launch_neighbours(rows, rows, &interact));
    return weft_launch(rows, &kick);
}

/* The mean since the last line of the log. */
static weft_status observe(weft_run *run, double *observed)
{
    weft_tally flow, rows_seen;
    WEFT_TRY(weft_tally_take(weft_run_context(run), "rows", &rows_seen));
    WEFT_TRY(weft_tally_take(weft_run_context(run), "flow", &flow));
    observed[0] = 3 * (double)PUSH * HALF * HALF / (12 * flow.sum / rows_seen.sum);
    return WEFT_OK;
}

int main(int argc, char **argv)
{
    weft_model model = {.size = sizeof model,
                        .name = "poiseuille",
                        .observables = (const char *const[]){"viscosity", NULL},
                        .prepare = prepare,
                        .step = step,
                        .observe = observe};
    return weft_main(&model, argc, argv);
}
#endif
