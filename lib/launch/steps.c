/* Many steps in one call, with the host a step ahead of the device: see lib/space/presume.h. */
#include "kernels/mix.h"
#include "lib/space/presume.h"

#include <inttypes.h>

typedef struct stepping {
    weft_space *space;
    weft_steps steps;
    int64_t last;
    bool able; /* to presume */
    weft_presumption presumption;
} stepping;

static weft_status launch_all(const stepping *job)
{
    const weft_step_call *calls = job->steps.calls;
    for (int i = 0; i < job->steps.call_count; i++)
        WEFT_TRY(weft_launch_step(calls[i].table, calls[i].other, calls[i].kernel));
    return WEFT_OK;
}

/* Even a rank whose launch has failed does it, so that all hold the same box. */
static weft_status reshape(const stepping *job, weft_status launched)
{
    weft_table *table = job->space->lists[0].table;
    if (!job->steps.reshape || launched == WEFT_ERROR_LOST)
        return launched;
    weft_box box = table->box;
    job->steps.reshape(job->steps.data, &box);
    weft_status status = weft_table_reshape(table, &box);
    return launched == WEFT_OK ? status : launched;
}

static weft_status advance(const stepping *job, weft_status status)
{
    WEFT_TRY(weft_catch_up(job->space));
    return status == WEFT_OK ? weft_space_advance(job->space)
                             : weft_agree(job->space->context, status);
}

/* Launches the present step's kernels on a sort that stands. Their status is this rank's alone. */
static weft_status launch_step(stepping *job, weft_status *launched)
{
    weft_context *context = job->space->context;
    if (job->space->presumed) {
        *launched = job->presumption.attempt.status == WEFT_OK ? launch_all(job) : WEFT_OK;
        bool stands = false;
        context->step--;
        WEFT_TRY(weft_confirm(&job->presumption, &stands));
        if (!stands)
            WEFT_TRY(weft_space_advance(job->space));
        context->step++;
        if (stands)
            return WEFT_OK;
    }
    *launched = launch_all(job);
    return WEFT_OK;
}

static weft_status take_steps(stepping *job)
{
    weft_context *context = job->space->context;
    for (;;) {
        weft_status launched;
        WEFT_TRY(launch_step(job, &launched));
        launched = reshape(job, launched);
        if (context->step == job->last || launched == WEFT_ERROR_LOST)
            return launched == WEFT_ERROR_LOST ? launched : advance(job, launched);
        WEFT_TRY(job->able && weft_may_presume(job->space)
                     ? weft_presume(&job->presumption, launched)
                     : advance(job, launched));
        WEFT_TRY(weft_set_step(context, context->step + 1));
    }
}

static weft_status check_calls(weft_context *context, const stepping *job)
{
    if (job->last < context->step || job->last >= WEFT_STEP_LIMIT)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the last step, %" PRId64 ", must be from the present one, %" PRId64
                         ", to 2^40 - 1",
                         job->last, context->step);
    for (int i = 0; i < job->steps.call_count; i++)
        if (job->steps.calls[i].table->space != job->space)
            return weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "the table '%s' is not in the space that is to take steps",
                             job->steps.calls[i].table->name);
    return WEFT_OK;
}

static weft_status open_steps(stepping *job, const weft_steps *steps)
{
    weft_context *context = job->space->context;
    int64_t votes[2] = {0, 0};
    weft_status status =
        weft_options_read(context, "weft_steps", steps, &job->steps, sizeof job->steps);
    if (status == WEFT_OK)
        status = check_calls(context, job);
    if (status == WEFT_OK)
        status = weft_presumption_open(&job->presumption, job->space, &votes[0]);
    WEFT_TRY(weft_agree_on(context, status, "the steps that they take",
                           weft_mix((uint64_t)job->last, (uint64_t)job->steps.call_count)));
    WEFT_TRY(weft_space_agree(job->space, WEFT_OK, votes));
    job->able = !votes[0];
    return WEFT_OK;
}

weft_status weft_launch_steps(weft_space *space, const weft_steps *steps, int64_t last)
{
    weft_worker *worker = &space->context->worker;
    stepping job = {.space = space, .last = last};
    int mark = weft_scratch_mark(worker);
    weft_status status = open_steps(&job, steps);
    if (status == WEFT_OK)
        status = take_steps(&job);
    weft_scratch_release(worker, mark);
    return status;
}
