/* The width that a space chooses for its cells. tests/promise checks neighbours at such widths. */
#include "lib/state/table.h"
#include "tests/harness.h"

#include <math.h>
#include <string.h>

enum {
    ROWS = 20000
};

static const double side = 585; /* a density of 1e-4 */

/* Puts the rows anywhere in a cube at the origin, by their ids. */
static void spread(weft_table *table, double extent)
{
    size_t rows = (size_t)weft_table_rows(table);
    uint64_t *id = test_host(rows * sizeof *id);
    double *position = test_host(3 * rows * sizeof *position);
    CHECK_OK(weft_table_read(table, "id", WEFT_U64, 0, (int64_t)rows, id));
    for (size_t i = 0; i < 3 * rows; i++)
        position[i] = extent * test_random_unit(&id[i / 3]);
    CHECK_OK(weft_table_write(table, "position", WEFT_F64, 0, (int64_t)rows, position));
}

static weft_table *open_table(weft_context *context, const char *name, bool open)
{
    weft_box box = {sizeof box, 3, .upper = {side, side, side}, .open = {open, open, open}};
    weft_table *table;
    CHECK_OK(weft_table_open(context, name, NULL, &table));
    CHECK_OK(weft_table_add_position(table, &box));
    CHECK_OK(weft_table_add(table, "id", WEFT_U64, 1, 0));
    return table;
}

static void fill(weft_table *table, int64_t rows, double extent)
{
    CHECK_OK(weft_table_generate(table, rows));
    spread(table, extent);
}

static weft_space *make_space(weft_table *table, double cell_width)
{
    weft_space_options options = {.size = sizeof options, .radius = 1, .cell_width = cell_width};
    weft_space *space;
    CHECK_OK(weft_space_create(table, &options, &space));
    return space;
}

/* Over all ranks. */
static double bytes_for_cells(weft_context *context, weft_space *space)
{
    double bytes = (double)weft_space_describe(space)->bookkeeping_bytes;
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, weft_comm(context));
    return bytes;
}

static double width_after_update(weft_table *table, int64_t step)
{
    CHECK_OK(weft_set_step(table->context, step));
    CHECK_OK(weft_space_update(table->space));
    return table->cells.width;
}

static void dilute_rows_are_cheap(weft_context *context)
{
    for (int open = 0; open < 2; open++) {
        weft_table *table = open_table(context, NULL, open);
        int rows = ROWS * weft_ranks(context);
        fill(table, rows, side);
        weft_space *space = make_space(table, 0);
        for (int step = 0; step < 10; step++) {
            spread(table, side - 0.5 * step);
            width_after_update(table, step);
        }
        CHECK(weft_space_describe(space)->plans == 1);
        /* Each rank also keeps its peers' tiles at the border. */
        double bytes = bytes_for_cells(context, space) / rows;
        CHECK_THAT(bytes < (weft_ranks(context) == 1 ? 200 : 300), "%g bytes a row", bytes);
    }
}

static void cells_stay_narrow(weft_context *context)
{
    for (int open = 0; open < 2; open++) {
        weft_table *droplet = open_table(context, NULL, open);
        fill(droplet, ROWS, cbrt(ROWS / 3.0));
        make_space(droplet, 0);
        CHECK(width_after_update(droplet, 0) == 0);
    }
    for (int version = 1; version <= 2; version++) {
        CHECK_OK(weft_set_numerics(context, version));
        weft_table *gas = open_table(context, NULL, false);
        fill(gas, 300, side);
        weft_space *space = make_space(gas, version == 2 ? 1 : 0);
        width_after_update(gas, 0);
        CHECK(!gas->cells.made && bytes_for_cells(context, space) > 300 * 4096);
    }
}

static void choices_last_an_epoch(weft_context *context)
{
    const char *path = test_format("%s/checkpoint.h5", test_directory(context));
    weft_table *table = open_table(context, "rows", false);
    fill(table, ROWS, side);
    make_space(table, 0);
    double wide = width_after_update(table, 1000);
    CHECK(pow(side / wide, 3) <= 8 * ROWS && pow(side / wide, 3) > 2 * ROWS);
    spread(table, 20);
    CHECK(width_after_update(table, 1022) == wide);
    CHECK_OK(weft_checkpoint_save(context, path));
    CHECK(width_after_update(table, 1024) == 0);

    weft_context_clear(context);
    CHECK_OK(weft_checkpoint_load(context, path, NULL));
    table = open_table(context, "rows", false);
    weft_space *space = make_space(table, 0);
    CHECK(width_after_update(table, 1022) == wide && width_after_update(table, 1023) == wide);
    /* Saving puts the rows in order again, which an unbroken run would not do. */
    CHECK_OK(weft_space_show(table, NULL));
    CHECK_OK(weft_space_advance(space));
    CHECK_OK(weft_set_step(context, 1024));
    CHECK_OK(weft_checkpoint_save(context, path));
    CHECK(table->cells.width == wide);
    CHECK(width_after_update(table, 1024) == 0);
}

static void choices_follow_the_number_of_rows(weft_context *context)
{
    weft_table *first = open_table(context, "first", false);
    weft_table *second = open_table(context, "second", false);
    weft_space *space = make_space(first, 0);
    CHECK_OK(weft_space_add(space, second));
    double empty = width_after_update(first, 0);
    fill(second, ROWS, side);
    /* The cells fit the new rows at once, but a second update of a step records nothing. */
    CHECK(width_after_update(first, 0) == empty);
    int64_t plans = weft_space_describe(space)->plans;
    double full = width_after_update(first, 1);
    CHECK(full > 1 && full < empty / 1.5 && second->cells.width == full);
    CHECK(weft_space_describe(space)->plans == plans);
}

static void errors_reach_all_ranks(weft_context *context)
{
    weft_table *table = open_table(context, NULL, false);
    fill(table, ROWS, side);
    weft_space *space = make_space(table, 0);
    double wide = width_after_update(table, 0);
    if (weft_ranks(context) > 1) {
        CHECK_OK(weft_set_step(context, weft_rank(context) == 1 ? 1024 : 1));
        CHECK_FAILS(weft_space_update(space), WEFT_ERROR_ARGUMENT, "differ in their");
    }
    CHECK(width_after_update(table, 1024) == wide);
}

/* A model that updates its space only in calls that another run may leave out. */
static weft_status update_aside(weft_run *run)
{
    weft_table *table = open_table(weft_run_context(run), "rows", false);
    CHECK_OK(weft_space_update(table->space));
    CHECK(!table->cells.made && weft_space_describe(table->space)->bookkeeping_bytes < 1 << 20);
    ++*(int *)weft_run_state(run);
    return WEFT_OK;
}

static weft_status prepare(weft_run *run)
{
    weft_table *table = open_table(weft_run_context(run), "rows", false);
    make_space(table, 0);
    if (weft_run_origin(run) == WEFT_RESUMED)
        return update_aside(run);
    fill(table, 1000, side);
    return WEFT_OK;
}

static weft_status stand_still(weft_run *run)
{
    (void)run;
    return WEFT_OK;
}

static weft_status observe(weft_run *run, double *observed)
{
    observed[0] = 0;
    return update_aside(run);
}

static void logs_and_restarts_choose_nothing(weft_context *context)
{
    int updates = 0;
    weft_model model = {.size = sizeof model,
                        .name = "aside",
                        .state = &updates,
                        .observables = (const char *const[]){"zero", NULL},
                        .prepare = prepare,
                        .step = stand_still,
                        .settle = update_aside,
                        .observe = observe};
    char *output = (char *)test_directory(context);
    for (int leg = 0; leg < 2; leg++) {
        char *words[] = {"aside",    "--steps", leg ? "2" : "1", "--log-every", "1",
                         "--device", "cpu",     "--output",      output,        "--resume"};
        CHECK(weft_run_model(&model, weft_comm(context), TEST_LENGTH(words), words, NULL, NULL) ==
              0);
    }
    CHECK(updates == 6);
}

static const test_case cases[] = {
    {"dilute rows take little memory, and keep their plan", dilute_rows_are_cheap, 0},
    {"a droplet, version 1 and a given width keep narrow cells", cells_stay_narrow, 0},
    {"a choice lasts an epoch, through checkpoints too", choices_last_an_epoch, 0},
    {"an empty space that fills chooses again", choices_follow_the_number_of_rows, 0},
    {"ranks in different epochs get one error", errors_reach_all_ranks, 0},
    {"logging and resuming make no lasting choice", logs_and_restarts_choose_nothing,
     TEST_ONE_RANK | TEST_CPU_ONLY},
};

TEST_MAIN(cases)
