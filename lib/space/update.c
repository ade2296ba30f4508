/* Sorting a space's rows into cells: attempts, and what puts right whatever one has found.
 *
 * A channel that overflows gets more room. A stray is a row that has jumped beyond the cells that
 * its rank trades, or into a tile that its owner does not keep. Strays are first sent home, and a
 * rank that then still has some mends its part of the plan. Only uneven loads, new fields and a
 * flood of strays redraw all the domains. */
#include "kernels/mix.h"
#include "lib/space/attempt.h"
#include "lib/space/partners.h"
#include "lib/state/values.h"

enum {
    UNWATCHED_MAX = 32,
    /* Strays in two sorts that are so close are taken for the rule, for so many more. */
    STRAYS_CLOSE = 2,
    HOMING_SORTS = 16
};

weft_status weft_space_agree(weft_space *space, weft_status status, int64_t most[2])
{
    uint64_t hash = weft_mix(weft_values_hash(space->context, 0), weft_space_hash(space));
    return weft_agree_most(space->context, status, "their seed, step, values or fields", hash,
                           most);
}

/* With nothing that can overflow, the host knows the reports. It still looks now and then, for the
 * errors that kernels have met. */
static bool needs_report(weft_space *space, bool ordered)
{
    bool failed = space->context->worker.ops->on_host && space->context->fault->kind;
    if (!ordered && space->plan.whole && !failed && ++space->unwatched < UNWATCHED_MAX)
        return false;
    space->unwatched = 0;
    return true;
}

static weft_status vote(weft_attempt *job)
{
    weft_space *space = job->space;
    weft_context *context = space->context;
    if (job->status == WEFT_OK)
        job->status = weft_wait_event(context, space->events[WEFT_REPORTED_EARLY]);
    if (job->status == WEFT_OK && space->lists[0].report->fault)
        job->status = weft_fault_take(context);
    int64_t votes[2];
    weft_attempt_judge(job, votes);
    WEFT_TRY(
        weft_agree_most(context, job->status, "the order of their collective calls", 0, votes));
    job->verdict = weft_attempt_verdict(space, votes);
    if (space->plan.peer_count)
        WEFT_TRY(weft_wait_event(context, space->events[WEFT_REPORTED_LATE]));
    if (job->verdict != WEFT_ACCEPT || space->info.sorts >= space->fitted + WEFT_SORTS_PER_FITTING)
        weft_channels_fit(space);
    return WEFT_OK;
}

/* A rank that has failed elsewhere and called weft_agree meets the others in the first agreement,
 * before they wait for its messages. The device is busy meanwhile. */
static weft_status make_attempt(weft_attempt *job)
{
    weft_space *space = job->space;
    bool reporting = needs_report(space, job->ordered);
    weft_attempt_route(job);
    if (reporting && job->status == WEFT_OK && job->verdict != WEFT_REPLAN)
        job->status = weft_space_report(space, &space->context->worker, WEFT_REPORTED_EARLY);
    int64_t votes[2] = {job->verdict, 0};
    WEFT_TRY(weft_space_agree(space, job->status, votes));
    job->verdict = (weft_verdict)votes[0];
    if (job->verdict == WEFT_REPLAN)
        return WEFT_OK;
    WEFT_TRY(weft_attempt_trade(job));
    weft_status status = reporting ? vote(job) : job->status;
    if (status != WEFT_ERROR_LOST && (status != WEFT_OK || job->verdict != WEFT_ACCEPT))
        WEFT_TRY(weft_attempt_drop(space));
    return status;
}

static weft_status mend_plan(weft_space *space, bool lacking)
{
    bool changed = false;
    weft_status status = weft_plan_mend(space, lacking, &changed);
    if (status == WEFT_OK)
        status = weft_agree(space->context, changed ? weft_space_follow_plan(space) : WEFT_OK);
    space->info.plans += changed;
    if (status != WEFT_OK)
        space->lists[0].planned = 0;
    return status;
}

static void note_strays(weft_space *space)
{
    int64_t sort = space->info.sorts;
    if (space->strayed && sort - space->strayed <= STRAYS_CLOSE)
        space->strayed = space->homing_until = sort + HOMING_SORTS;
    else
        space->strayed = sort;
}

static weft_status sort_rows(weft_space *space, bool ordered)
{
    weft_attempt job = {.verdict = weft_space_is_planned(space) ? WEFT_ACCEPT : WEFT_REPLAN};
    bool home = space->context->ranks == 1;
    if (job.verdict == WEFT_ACCEPT && space->info.sorts < space->homing_until) {
        WEFT_TRY(weft_space_agree(space, WEFT_OK, (int64_t[2]){0, 0}));
        WEFT_TRY(weft_space_send_home(space));
        home = true;
    }
    do {
        if (job.verdict == WEFT_REPLAN) {
            WEFT_TRY(weft_space_replan(space));
        } else if (job.verdict == WEFT_STRAYS && home) {
            WEFT_TRY(mend_plan(space, job.strays));
        } else if (job.verdict == WEFT_STRAYS) {
            note_strays(space);
            WEFT_TRY(weft_space_send_home(space));
        }
        home |= job.verdict >= WEFT_STRAYS;
        job = (weft_attempt){
            .space = space, .ordered = ordered, .repeated = job.verdict == WEFT_OVERFLOW};
        WEFT_TRY(make_attempt(&job));
    } while (job.verdict != WEFT_ACCEPT);
    return weft_attempt_accept(&job);
}

weft_status weft_space_sort(weft_space *space, bool ordered)
{
    weft_sort_begin(space, ordered);
    WEFT_TRY(sort_rows(space, ordered));
    return weft_partners_find(space);
}
