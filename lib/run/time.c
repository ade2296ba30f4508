/* Simulated time, and what falls due by it or by the step.
 *
 * No step is shortened to end on a time, for the state would then depend on the options. Something
 * falls due in the first step that reaches its time. */
#include "lib/run/run.h"

#include <math.h>

/* 100 steps of 0.01 reach 1, however the product rounds. */
#define LENIENCY (1 + 1e-12)

static double time_at(const weft_run *run, int64_t step)
{
    const weft_pace *pace = &run->pace;
    return pace->base + ((double)step - pace->base_step) * pace->length;
}

double weft_run_time(const weft_run *run)
{
    return run->pace.length > 0 ? time_at(run, weft_step(run->context)) : (double)NAN;
}

/* Steps before the first call count as being of its length. */
weft_status weft_run_set_time_step(weft_run *run, double length)
{
    if (!run->may_finish || !(length > 0 && isfinite(length)))
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                         "a time step is set from `prepare` or `step`, and must be positive and "
                         "finite: this one is %g",
                         length);
    /* An unbroken run would make no call here, and a new base would round differently. */
    bool resuming = run->origin == WEFT_RESUMED && !run->prepared && run->pace.length > 0;
    if (resuming || length == run->pace.length)
        return WEFT_OK;
    int64_t from = run->pace.length > 0 ? weft_step(run->context) - run->prepared : 0;
    run->pace = (weft_pace){time_at(run, from), (double)from, length};
    run->due = run->prepared ? weft_log_falls_due(run) : run->due;
    return weft_value_set(run->context, "weft.pace", WEFT_F64, 3, 0, &run->pace);
}

static bool reaches_end(const weft_run *run, int64_t step)
{
    return run->options.until >= 0 && time_at(run, step) * LENIENCY >= run->options.until;
}

weft_status weft_time_recall(weft_run *run)
{
    const weft_value *pace = weft_value_find(run->context, "weft.pace");
    if (pace && pace->type == WEFT_F64 && pace->count == 3)
        run->pace = *(const weft_pace *)pace->data;
    int64_t before = weft_step(run->context) - 1;
    if (!(run->pace.length > 0) || (double)before < run->pace.base_step ||
        !reaches_end(run, before))
        return WEFT_OK;
    return weft_run_refuse(run,
                           "%s is at time %g, past --until %g, which is the time to end on and not "
                           "a further span",
                           run->origin == WEFT_RESUMED ? run->options.output : run->options.input,
                           weft_run_time(run), run->options.until);
}

/* A model that sets its time step only in `step` starts at 0. */
weft_status weft_time_record(weft_run *run)
{
    bool at_start = run->log_timing.timed != 0 && weft_step(run->context) == 0;
    double time = at_start ? 0 : weft_run_time(run);
    return isnan(time) ? WEFT_OK : weft_value_set(run->context, "weft.time", WEFT_F64, 1, 0, &time);
}

weft_status weft_time_require(weft_run *run)
{
    const weft_run_options *options = &run->options;
    if (run->pace.length > 0 ||
        (options->until < 0 && options->log_period < 0 && options->snapshot_period < 0))
        return WEFT_OK;
    return weft_run_refuse(run,
                           "--until, --log-period and --snapshot-period need a model that sets its "
                           "time step, and %s does not: count in steps",
                           run->model.name);
}

static double periods_by(const weft_run *run, int64_t step, double period)
{
    return floor(time_at(run, step) / period * LENIENCY);
}

/* A run starts with a row and a snapshot, if it takes them by the time. */
static bool falls_due(const weft_run *run, int64_t every, double period)
{
    int64_t step = weft_step(run->context);
    if (every > 0 && step % every == 0)
        return true;
    return period > 0 &&
           (!run->has_stepped || periods_by(run, step, period) > periods_by(run, step - 1, period));
}

bool weft_log_falls_due(const weft_run *run)
{
    return falls_due(run, run->options.log_every, run->log_timing.period);
}

bool weft_snapshot_falls_due(const weft_run *run)
{
    return (run->snapshot_wanted && run->series) ||
           falls_due(run, run->options.snapshot_every, run->options.snapshot_period);
}

bool weft_time_is_up(const weft_run *run)
{
    return reaches_end(run, weft_step(run->context));
}

/* It stops short, to be safe from rounding. */
static int64_t horizon_by_time(const weft_run *run)
{
    const double periods[] = {run->log_timing.period, run->options.snapshot_period};
    int64_t step = weft_step(run->context);
    double next = run->options.until >= 0 ? run->options.until : HUGE_VAL;
    for (int i = 0; i < 2; i++)
        if (periods[i] > 0)
            next = fmin(next, (periods_by(run, step - 1, periods[i]) + 1) * periods[i]);
    double ahead = (next / LENIENCY - time_at(run, step)) / run->pace.length - 1;
    return step + (int64_t)fmin(fmax(ahead, 0), (double)WEFT_STEP_LIMIT);
}

int64_t weft_run_horizon(const weft_run *run)
{
    int64_t step = weft_step(run->context);
    if (run->horizon <= step || run->finished || run->snapshot_wanted)
        return step;
    int64_t by_time = horizon_by_time(run);
    return by_time < run->horizon ? by_time : run->horizon;
}

int64_t weft_log_last_step(const weft_run *run)
{
    int64_t step = weft_step(run->context), every = run->options.log_every;
    if (run->log_timing.period > 0)
        return (int64_t)run->log_timing.last_step;
    return every ? step - step % every : -1;
}
