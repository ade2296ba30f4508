/* The steps, and what falls due between them.
 *
 * Cadences in steps need no communication. For whatever depends on a clock or a signal, the ranks
 * meet after a number of steps that they adapt together, so as to meet a few times a second. Steps
 * can slow down faster than that adapts, so a run that can stop also takes a quick vote every few
 * steps on whether to meet early. A vote, unlike a meeting, does not wait for the device. */
#include "lib/audit/audit.h"
#include "lib/run/run.h"
#include "lib/run/signals.h"
#include "lib/state/state.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MEETING_SECONDS 0.1
#define SLOW_MEETING_SECONDS 0.5
#define VOTE_STEPS 4
#define HORIZON_STEPS_IF_STOPPABLE 32
#define FIRST_PROGRESS_SECONDS 2.0
#define PROGRESS_SECONDS_MAX 60.0

typedef struct loop {
    weft_run *run;
    int64_t first_step, saved_step;
    bool settled, stopping, checkpoint_wanted;
    double began, saved_at;
    int64_t met_step, meeting_step; /* of the last meeting, and of the next */
    double met_at;
    int64_t voted_step;
    int64_t reported_step;
    double reported_at, reported_time, report_after;
} loop;

static bool falls_on(int64_t step, int64_t every)
{
    return every > 0 && step % every == 0;
}

static weft_status settle(loop *l)
{
    bool needed = !l->settled && l->run->model.settle;
    l->settled = true;
    l->run->context->incidental = true;
    weft_status status = needed ? l->run->model.settle(l->run) : WEFT_OK;
    l->run->context->incidental = false;
    return status == WEFT_OK ? weft_time_record(l->run) : status;
}

/* No row is written for a state in which a kernel has failed. */
static weft_status observe(loop *l)
{
    weft_run *run = l->run;
    WEFT_TRY(settle(l));
    run->context->faultless = false;
    run->context->incidental = true;
    weft_status status = run->model.observe ? run->model.observe(run, run->observed) : WEFT_OK;
    run->context->incidental = false;
    WEFT_TRY(status);
    WEFT_TRY(run->context->faultless ? weft_agree(run->context, WEFT_OK) : weft_sync(run->context));
    run->suspect_step = weft_step(run->context) + 1;
    return weft_agree(run->context, weft_log_row(run));
}

static weft_status checkpoint(loop *l)
{
    weft_run *run = l->run;
    l->checkpoint_wanted = false;
    if (!run->series || l->saved_step == weft_step(run->context))
        return WEFT_OK;
    WEFT_TRY(settle(l));
    weft_status flushed = weft_log_flush(run);
    WEFT_TRY(weft_agree(run->context, flushed == WEFT_OK ? weft_array_log_sync(run) : flushed));
    weft_warn_of_undefined(run);
    WEFT_TRY(weft_series_checkpoint(run->series));
    l->saved_step = weft_step(run->context);
    l->saved_at = weft_clock();
    return WEFT_OK;
}

/* The row and the snapshot come before the step's checkpoint, which then vouches for them. */
static weft_status record(loop *l)
{
    weft_run *run = l->run;
    if (run->due)
        WEFT_TRY(observe(l));
    bool due = weft_snapshot_falls_due(run);
    run->snapshot_wanted = false;
    if (!due)
        return WEFT_OK;
    WEFT_TRY(settle(l));
    return weft_snapshots_write(run);
}

/* Unless the run ends where it began, that state is never saved. */
static weft_status audit(loop *l, bool last)
{
    weft_run *run = l->run;
    if (!run->context->audit)
        return WEFT_OK;
    bool marked = last || run->due || weft_audit_wants(run->context);
    if (marked || !run->model.settle)
        WEFT_TRY(settle(l));
    if (l->settled && (last || weft_step(run->context) > l->first_step))
        WEFT_TRY(weft_audit_check_defined(run->context));
    /* The audit passes over the first column. The time is not among the observed numbers either. */
    const char *header = run->header + (run->logs_time ? strlen("step,") : 0);
    weft_logged logged = {header, run->due ? run->observed : NULL};
    return marked ? weft_audit_mark(run->context, logged) : WEFT_OK;
}

static void report_progress(loop *l, double now)
{
    if (now - l->reported_at < l->report_after)
        return;
    int64_t step = weft_step(l->run->context);
    int64_t steps = l->run->options.steps;
    double rate = (double)(step - l->reported_step) / (now - l->reported_at);
    double left = (double)(steps - step) / rate;
    double time = weft_run_time(l->run), until = l->run->options.until;
    double by_time = fmax(until - time, 0) / (time - l->reported_time) * (now - l->reported_at);
    if (until >= 0 && by_time < left)
        weft_run_notice(l->run, "time %.6g of %.6g, step %" PRId64 ", %.4g steps/s, %s left", time,
                        until, step, rate, weft_format_duration(by_time).text);
    else
        weft_run_notice(l->run, "step %" PRId64 " of %" PRId64 ", %.4g steps/s, %s left", step,
                        steps, rate, weft_format_duration(left).text);
    l->reported_time = time;
    l->reported_step = step;
    l->reported_at = now;
    l->report_after = fmin(2 * l->report_after, PROGRESS_SECONDS_MAX);
}

static bool has_passed(double limit, double seconds)
{
    return limit > 0 && seconds >= limit;
}

static weft_status meet(loop *l)
{
    enum {
        MICROSECONDS,
        SIGNAL,
        STOP,
        TIME_UP,
        CHECKPOINT,
        VOTES
    };
    weft_run *run = l->run;
    /* Waiting for the device makes the clock measure the steps and not their launches. */
    WEFT_TRY(weft_sync_after(run->context, weft_log_flush(run)));
    int64_t step = weft_step(run->context);
    run->suspect_step = step + 1;
    double now = weft_clock();
    int64_t votes[VOTES] = {[MICROSECONDS] = (int64_t)((now - l->met_at) * 1e6) + 1,
                            [SIGNAL] = weft_signal_take(),
                            [STOP] = run->stop_wanted,
                            [TIME_UP] = has_passed(run->options.time_limit, now - run->began),
                            [CHECKPOINT] =
                                has_passed(run->options.checkpoint_interval, now - l->saved_at)};
    WEFT_TRY(weft_host_allreduce(run->context, votes, VOTES, WEFT_REDUCE_MAX));

    double growth = fmin(MEETING_SECONDS * 1e6 / (double)votes[MICROSECONDS], 2);
    double taken = (double)(step - l->met_step);
    /* A meeting ends a batch, so slow steps too go a few at a time. */
    double few = fmin(taken * SLOW_MEETING_SECONDS * 1e6 / (double)votes[MICROSECONDS], VOTE_STEPS);
    l->meeting_step = step + (int64_t)fmax(fmax(taken * growth, few), 1);
    l->met_step = l->voted_step = step;
    l->met_at = now;
    l->checkpoint_wanted = votes[CHECKPOINT];
    l->stopping = votes[STOP] || (run->series && (votes[SIGNAL] || votes[TIME_UP]));
    if (votes[SIGNAL] && !run->series)
        weft_run_notice(run, "ignoring SIGUSR1: with no --output there is nowhere to checkpoint");
    report_progress(l, now);
    return run->series ? weft_series_poll(run->series) : WEFT_OK;
}

static weft_status meet_if_due(loop *l, int64_t step)
{
    if (step == l->meeting_step)
        return meet(l);
    if (!l->run->series || step - l->voted_step < VOTE_STEPS)
        return WEFT_OK;
    l->voted_step = step;
    int64_t votes[2] = {weft_clock() - l->met_at > 2 * MEETING_SECONDS,
                        weft_signal_pending() || l->run->stop_wanted};
    WEFT_TRY(
        weft_agree_most(l->run->context, WEFT_OK, "the order of their collective calls", 0, votes));
    return votes[0] || votes[1] ? meet(l) : WEFT_OK;
}

static weft_status call_for_step(weft_run *run, weft_status (*callback)(weft_run *run), bool logged)
{
    run->due = logged && weft_log_falls_due(run);
    run->may_finish = true;
    weft_status status = callback ? callback(run) : WEFT_OK;
    run->may_finish = false;
    return status;
}

/* Brings the horizon in to the first step from `step` on that is `phase` after a multiple. */
static void stop_at(int64_t *horizon, int64_t step, int64_t every, int64_t phase)
{
    int64_t ahead = every > 0 ? ((phase - step) % every + every) % every : *horizon - step;
    *horizon = ahead < *horizon - step ? step + ahead : *horizon;
}

static int64_t find_horizon(const loop *l, int64_t step)
{
    const weft_run *run = l->run;
    const weft_run_options *options = &run->options;
    int64_t horizon = l->meeting_step < options->steps ? l->meeting_step : options->steps;
    if (run->context->audit || falls_on(step, options->log_every))
        return step;
    stop_at(&horizon, step, options->log_every, -1);
    stop_at(&horizon, step, options->snapshot_every, 0);
    stop_at(&horizon, step, options->checkpoint_every, 0);
    int64_t review = weft_precision_next_review(run, step);
    horizon = review < horizon ? review : horizon;
    stop_at(&horizon, step, run->series ? HORIZON_STEPS_IF_STOPPABLE : 0, step - 1);
    int64_t cold = options->warm_up - (step - l->first_step);
    return cold >= 0 && cold < horizon - step ? step + cold : horizon;
}

static weft_status advance(loop *l)
{
    weft_run *run = l->run;
    int64_t first = weft_step(run->context) + 1, step = first;
    if (run->options.warm_up && step - 1 - l->first_step == run->options.warm_up)
        WEFT_TRY(weft_timings_start(run));
    WEFT_TRY(weft_set_step(run->context, step));
    /* A GPU's kernels are known to have succeeded only when it has been waited for. */
    if (run->context->worker.ops->on_host && run->context->fault->kind == WEFT_FAULT_NONE)
        run->suspect_step = step;
    l->settled = false;
    run->has_stepped = true;
    const weft_device_ops *device = run->context->worker.ops->device;
    device->range_push("weft step");
    run->horizon = find_horizon(l, step);
    weft_status status = call_for_step(run, run->model.step, true);
    device->range_pop();
    if (weft_step(run->context) > step && weft_step(run->context) <= run->horizon) {
        bool exact = run->context->worker.ops->on_host && run->suspect_step == step;
        step = weft_step(run->context);
        run->suspect_step = exact ? step : run->suspect_step;
    }
    WEFT_TRY(status);
    WEFT_TRY(weft_time_require(run));
    WEFT_TRY(weft_precision_follow(run, first));
    WEFT_TRY(record(l));
    WEFT_TRY(audit(l, false));
    WEFT_TRY(meet_if_due(l, step));
    if (l->checkpoint_wanted || falls_on(step, run->options.checkpoint_every))
        WEFT_TRY(checkpoint(l));
    return WEFT_OK;
}

static void introduce(weft_run *run)
{
    const weft_context_info *info = weft_context_describe(run->context);
    int ranks = weft_ranks(run->context);
    int64_t step = weft_step(run->context);
    if (*info->notice)
        weft_run_notice(run, "%s", info->notice);
    weft_run_notice(run, "%d rank%s, device %s, transport %s", ranks, ranks > 1 ? "s" : "",
                    info->device_name, info->transport_name);
    if (run->origin == WEFT_RESUMED)
        weft_run_notice(run, "resuming from step %" PRId64, step);
    if (run->origin == WEFT_BRANCHED)
        weft_run_notice(run, "branching from step %" PRId64 " of %s", step, run->options.input);
}

static weft_status call_prepare(weft_run *run)
{
    return call_for_step(run, run->model.prepare, run->origin != WEFT_RESUMED);
}

static weft_status prepare(weft_run *run)
{
    WEFT_TRY(weft_time_recall(run));
    for (const char *const *name = run->model.observables; name && *name; name++)
        WEFT_TRY(weft_run_add_observable(run, *name));
    WEFT_TRY(weft_run_prepare_model(run, call_prepare));
    run->prepared = true;
    WEFT_TRY(weft_state_agree(run->context));
    WEFT_TRY(weft_snapshots_plan(run));
    if (run->origin == WEFT_IMPORTED)
        WEFT_TRY(weft_agree(run->context, weft_run_review_import(run)));
    WEFT_TRY(weft_agree(run->context, weft_run_review_unused(run)));
    /* This may move the input, if that is a snapshot in the output directory. */
    WEFT_TRY(weft_agree(run->context, weft_log_open(run)));
    WEFT_TRY(weft_agree(run->context, weft_timings_open(run)));
    introduce(run);
    weft_precision_state(run);
    return WEFT_OK;
}

static void summarise(const loop *l, double seconds, bool stopped)
{
    const weft_run *run = l->run;
    int64_t step = weft_step(run->context);
    int64_t steps = step - l->first_step;
    if (steps)
        weft_run_notice(run, "%" PRId64 " step%s in %s, %.4g steps/s", steps, steps > 1 ? "s" : "",
                        weft_format_duration(seconds).text, (double)steps / seconds);
    if (run->finished)
        weft_run_notice(run, "the model finished at step %" PRId64, step);
    if (stopped && !run->series)
        weft_run_notice(run, "stopped at step %" PRId64 ", with no --output to checkpoint to",
                        step);
    else if (stopped)
        weft_run_notice(run, "stopped at step %" PRId64 " with a checkpoint; go on with --resume",
                        step);
}

static weft_status conclude(loop *l, bool stopped)
{
    weft_run *run = l->run;
    WEFT_TRY(settle(l));
    WEFT_TRY(weft_sync(run->context));
    WEFT_TRY(audit(l, true));
    double seconds = weft_clock() - l->began;
    uint64_t digest = 0;
    WEFT_TRY(checkpoint(l));
    if (run->series)
        WEFT_TRY(weft_series_wait(run->series));
    const weft_timers_info *times = NULL;
    if (run->options.time_every != 0)
        WEFT_TRY(weft_timers_read(run->context, &times));
    WEFT_TRY(weft_precision_review(run));
    weft_warn_of_undefined(run);
    WEFT_TRY(weft_warn_of_written_arrays(run));
    WEFT_TRY(weft_digest(run->context, &digest));
    WEFT_TRY(weft_agree(run->context, weft_log_close(run)));
    if (times)
        WEFT_TRY(weft_timings_report(run, times, digest));
    summarise(l, seconds, stopped);
    run->digest = digest;
    if (run->rank != 0 || !run->out)
        return WEFT_OK;
    if (fprintf(run->out, "digest %016" PRIx64 "\n", digest) < 0 || fflush(run->out) != 0)
        return weft_fail(run->context, WEFT_ERROR_FILE, "cannot write the digest to the output");
    return WEFT_OK;
}

static bool has_ended(const weft_run *run)
{
    return run->finished || weft_step(run->context) >= run->options.steps || weft_time_is_up(run);
}

weft_status weft_run_steps(weft_run *run, bool *stopped)
{
    WEFT_TRY(prepare(run));
    int64_t step = weft_step(run->context);
    loop l = {.run = run,
              .first_step = step,
              .saved_step = run->origin == WEFT_RESUMED ? step : -1,
              .settled = true,
              .met_step = step,
              .voted_step = step,
              .meeting_step = step + 1,
              .reported_step = step,
              .reported_time = fmax(weft_run_time(run), 0),
              .report_after = FIRST_PROGRESS_SECONDS};
    if (run->origin != WEFT_RESUMED)
        WEFT_TRY(record(&l));
    WEFT_TRY(audit(&l, false));
    WEFT_TRY(weft_timings_start(run));
    run->suspect_step = step + 1;
    l.began = l.saved_at = l.met_at = l.reported_at = weft_clock();
    /* The first meeting follows a step, so a job that is requeued always gets somewhere. */
    while (!has_ended(run) && !l.stopping)
        WEFT_TRY(advance(&l));
    *stopped = !has_ended(run);
    /* A request to stop that met a member's last step holds for the rest of the sweep. */
    if (l.stopping && !*stopped && run->is_member)
        weft_signal_put_back();
    return conclude(&l, *stopped);
}
