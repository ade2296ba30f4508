#include "apps/bench/timed_run.h"

#include <inttypes.h>
#include <stdio.h>

/* A model's `step` has no argument but the run, whose state is the model's own. */
static timed_run *running;

static weft_status finish(weft_run *run, timed_run *job)
{
    weft_context *context = weft_run_context(run);
    WEFT_TRY(weft_sync(context));
    job->seconds = (bench_clock() - job->seconds) / (double)job->steps;
    const weft_timers_info *timers;
    WEFT_TRY(weft_timers_read(context, &timers));
    job->sent = timers->bytes.mean * weft_ranks(context) / (double)job->steps;
    if (job->state.space)
        job->space = *weft_space_describe(job->state.space);
    if (job->model->settle)
        WEFT_TRY(job->model->settle(run));
    if (job->model->observables)
        WEFT_TRY(job->model->observe(run, job->observed));
    WEFT_TRY(weft_digest(context, &job->digest));
    job->peak_bytes = weft_context_describe(context)->memory_peak;
    job->finished = true;
    return WEFT_OK;
}

static weft_status timed_step(weft_run *run)
{
    timed_run *job = running;
    weft_context *context = weft_run_context(run);
    if (weft_step(context) == job->warm_up + 1) {
        WEFT_TRY(weft_sync(context));
        WEFT_TRY(weft_timers_start(context, NULL));
        job->seconds = bench_clock();
    }
    WEFT_TRY(job->model->step(run));
    return weft_step(context) == job->warm_up + job->steps ? finish(run, job) : WEFT_OK;
}

weft_status time_model(bench_run *run, timed_run *job)
{
    weft_model model = *job->model;
    running = job;
    if (model.state_size == sizeof job->state) {
        model.state = &job->state;
        model.state_size = 0;
    }
    model.step = timed_step;
    char rows[32];
    char steps[32];
    char warm_up[32];
    (void)snprintf(warm_up, sizeof warm_up, "%" PRId64, job->warm_up);
    (void)snprintf(rows, sizeof rows, "%" PRId64, job->rows);
    (void)snprintf(steps, sizeof steps, "%" PRId64, job->warm_up + job->steps);
    char *transport = (char *)weft_context_describe(run->context)->transport_name;
    char *device = run->on_gpu ? "cuda" : "cpu";
    char *every = job->logged ? "1" : "1000000000";
    char *words[32] = {"weft bench",  "--particles", rows,       "--steps", steps,
                       "--log-every", every,         "--device", device,    "--transport",
                       transport,     "--warm-up",   warm_up};
    int count = 0;
    while (words[count])
        count++;
    for (const char *const *setting = job->settings; setting && *setting; setting++) {
        words[count++] = "--set";
        words[count++] = (char *)*setting;
    }
    if (job->numerics) {
        words[count++] = "--numerics";
        words[count++] = (char *)job->numerics;
    }
    char said[1024] = "";
    FILE *messages = fmemopen(said, sizeof said - 1, "w");
    FILE *log = job->logged ? tmpfile() : NULL;
    weft_exit result = weft_run_model(&model, weft_comm(run->context), count, words, log, messages);
    if (log)
        (void)fclose(log);
    if (messages)
        (void)fclose(messages);
    if (result == WEFT_EXIT_LOST)
        return weft_fail(run->context, WEFT_ERROR_LOST, "the run failed:\n%s", said);
    return weft_agree(run->context, job->finished ? WEFT_OK
                                                  : weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                                                              "the run failed:\n%s", said));
}
