/* A model that uses every part of <weft/run.h>, for test_run_loop.py.
 *
 * Row i starts at x = i. Each step adds speed * dt to x and dt to the time, then multiplies dt by
 * `growth`. TOY_MISHAP="WHAT RANK STEP" makes something happen on one rank in one step.
 * TOY_DEAF makes the model ignore --particles. TOY_PACE makes it tell the loop its dt in each step;
 * if that is a number, it gives it in `prepare` too. */
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weft.h>
#include <weft/kernel.h>

typedef struct toy {
    weft_table *rows;
    weft_space *space;
    bool owed, due;
} toy;

static weft_status set_real(weft_run *run, const char *name, unsigned flags, double value)
{
    return weft_value_set(weft_run_context(run), name, WEFT_F64, 1, flags, &value);
}

static weft_status transform(weft_run *run, const char *text)
{
    const toy *self = weft_run_state(run);
    return weft_expr_transform(self->rows, weft_expr_parse(weft_run_context(run), text), NULL);
}

static weft_status start(weft_run *run)
{
    toy *self = weft_run_state(run);
    WEFT_TRY(weft_table_open(weft_run_context(run), "rows", NULL, &self->rows));
    WEFT_TRY(weft_table_add(self->rows, "x", WEFT_F64, 1, 0));
    WEFT_TRY(weft_table_generate(self->rows, getenv("TOY_DEAF") ? 10 : weft_run_particles(run)));
    return transform(run, "x = f64(id)");
}

static weft_status make_space(toy *self, double spacing)
{
    weft_box box = {.size = sizeof box, .dimensions = 2, .upper = {8, 8}};
    weft_space_options options = {.size = sizeof options, .radius = 1};
    WEFT_TRY(weft_table_add_position(self->rows, &box));
    for (int64_t row = 0; row < weft_table_rows(self->rows); row++) {
        uint64_t id = 0;
        WEFT_TRY(weft_table_read(self->rows, "id", WEFT_U64, row, 1, &id));
        double position[2] = {spacing * (double)id, 0};
        WEFT_TRY(weft_table_write(self->rows, "position", WEFT_F64, row, 1, position));
    }
    return weft_space_create(self->rows, &options, &self->space);
}

static weft_status prepare(weft_run *run)
{
    static const char *const origins[] = {"fresh", "imported", "branched", "resumed"};
    weft_context *context = weft_run_context(run);
    toy *self = weft_run_state(run);
    if (weft_run_given(run, "pair.3.4"))
        return weft_run_refuse(run, "there is no type 4");
    if (weft_run_text(run, "note.novelty"))
        WEFT_TRY(weft_run_need_numerics(run, 2, weft_run_text(run, "note.novelty")));
    weft_run_notice(run, "origin %s", origins[weft_run_origin(run)]);
    WEFT_TRY(weft_table_open(context, "rows", NULL, &self->rows));
    WEFT_TRY(weft_table_add(self->rows, "x", WEFT_F64, 1, 0));
    if (weft_run_given(run, "space"))
        WEFT_TRY(make_space(self, weft_run_number(run, "space")));
    if (!weft_value_find(context, "time"))
        WEFT_TRY(set_real(run, "time", 0, 0));
    const char *pace = getenv("TOY_PACE");
    if (pace && *pace)
        WEFT_TRY(weft_run_set_time_step(run, strtod(pace, NULL)));
    self->due = weft_run_due(run);
    return weft_run_add_observable(run, weft_run_text(run, "label"));
}

WEFT_KERNEL(toy_trip, k)
{
    WEFT_FAIL(k, "the toy tripped");
}

static weft_status have_mishap(weft_run *run)
{
    weft_context *context = weft_run_context(run);
    const char *what = getenv("TOY_MISHAP");
    char *rest = what ? strchr(what, ' ') : NULL;
    if (!rest || strtol(rest, &rest, 10) != weft_rank(context) ||
        strtol(rest, NULL, 10) != weft_step(context))
        return WEFT_OK;
    if (strncmp(what, "fail", 4) == 0)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the toy broke");
    if (strncmp(what, "mute", 4) == 0)
        return WEFT_ERROR_ARGUMENT;
    if (strncmp(what, "trip", 4) == 0)
        return weft_launch(weft_table_find(context, "rows"), &toy_trip);
    if (strncmp(what, "doze", 4) == 0)
        sleep(1);
    else if (strncmp(what, "move", 4) == 0)
        rename("spare.csv", "a/log.csv");
    else if (strncmp(what, "drop", 4) == 0)
        remove(getenv("TOY_DROP"));
    else if (strncmp(what, "wipe", 4) == 0)
        return truncate("a/log.csv", 0) == 0 ? WEFT_OK : WEFT_ERROR_FILE;
    else if (strncmp(what, "full", 4) == 0)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){200, 200});
    else if (strncmp(what, "usr1", 4) == 0)
        raise(SIGUSR1);
    else
        raise(strncmp(what, "kill", 4) == 0 ? SIGKILL : SIGSTOP);
    return WEFT_OK;
}

static weft_status settle(weft_run *run)
{
    toy *self = weft_run_state(run);
    if (!self->owed)
        return weft_fail(weft_run_context(run), WEFT_ERROR_ARGUMENT, "settled twice");
    self->owed = false;
    return transform(run, "x += move");
}

static weft_status step(weft_run *run)
{
    toy *self = weft_run_state(run);
    if (self->due)
        return weft_fail(weft_run_context(run), WEFT_ERROR_ARGUMENT, "due, but not observed");
    if (getenv("TOY_PACE"))
        WEFT_TRY(weft_run_set_time_step(run, weft_run_number(run, "dt")));
    self->due = weft_run_due(run);
    WEFT_TRY(have_mishap(run));
    if (self->space)
        WEFT_TRY(weft_space_update(self->space));
    if (self->owed)
        WEFT_TRY(settle(run));
    double dt = weft_run_number(run, "dt");
    double time = weft_run_number(run, "time") + dt;
    double speed = weft_run_number(run, "speed") * weft_run_number(run, "boost");
    self->owed = true;
    WEFT_TRY(set_real(run, "move", WEFT_SCRATCH, speed * dt));
    WEFT_TRY(set_real(run, "time", 0, time));
    WEFT_TRY(set_real(run, "dt", 0, dt * weft_run_number(run, "growth")));
    return time >= weft_run_number(run, "until") ? weft_run_finish(run) : WEFT_OK;
}

static weft_status observe(weft_run *run, double *observed)
{
    weft_context *context = weft_run_context(run);
    toy *self = weft_run_state(run);
    if (!self->due)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "observed, but not due");
    self->due = false;
    weft_summary x;
    WEFT_TRY(weft_expr_reduce(self->rows, weft_expr_parse(context, "x"), &x));
    observed[0] = weft_run_number(run, "time");
    observed[1] = x.sum;
    observed[2] = weft_run_number(run, "pair.1.2");
    return WEFT_OK;
}

static const weft_parameter parameters[] = {
    {"dt", "0.1", WEFT_REAL, "(0, 1]", "the first time step"},
    {"growth", "1", WEFT_REAL, "[1, inf)", "its factor in each step"},
    {"speed", "1", WEFT_REAL, NULL, "of every row"},
    {"until", NULL, WEFT_REAL, NULL, "the time to finish at"},
    {"space", NULL, WEFT_INTEGER, "[0, 1]", "keep the rows in a space, this far apart"},
    {"pair.I.J", NULL, WEFT_REAL, NULL, "pair.1.2 is logged"},
    {"label", "pair", WEFT_TEXT, NULL, "the name of that column"},
    {"note.NAME", NULL, WEFT_TEXT, NULL, "anything"},
    {0}};

static const weft_parameter parameters_2[] = {
    {"boost", "1", WEFT_REAL, NULL, "a factor of the speed"},
    {"colour", "red", WEFT_TEXT, NULL, "unused"},
    {"extra.I", NULL, WEFT_REAL, NULL, "unused"},
    {0}};

static const weft_model model = {.size = sizeof model,
                                 .name = "toy",
                                 .summary = "rows that drift",
                                 .parameters = parameters,
                                 .parameters_2 = parameters_2,
                                 .observables = (const char *const[]){"time", "total", NULL},
                                 .particles = 10,
                                 .state_size = sizeof(toy),
                                 .start = start,
                                 .prepare = prepare,
                                 .step = step,
                                 .settle = settle,
                                 .observe = observe};

int main(int argc, char **argv)
{
    setlocale(LC_ALL, "");
    return weft_main(&model, argc, argv);
}
