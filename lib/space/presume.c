#include "lib/space/presume.h"

#include "lib/base/timers.h"
#include "lib/space/partners.h"
#include "lib/space/width.h"
#include "lib/state/tally.h"

#include <weft/row.h>

/* Larger tallies would cost more to copy in each step than a wait does. */
#define TALLY_BYTES_MAX (1 << 20)

/* Links and kept lists need the host in each step. */
weft_status weft_presumption_open(weft_presumption *job, weft_space *space, int64_t *unable)
{
    weft_context *context = space->context;
    *job = (weft_presumption){.space = space};
    *unable = context->audit || space->options.skin > 0 || context->tallies.count >= WEFT_SPANS_MAX;
    for (const weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++)
        *unable |= weft_is_sought(list->table) || !weft_is_sorted(list->table) ||
                   list->planned != list->table->schema;
    weft_spans *spans = &job->tallies;
    size_t bytes = sizeof(uint64_t);
    *spans =
        (weft_spans){{(uint64_t *)&((weft_remarks *)context->fault)->small_moves}, {1}, .count = 1};
    for (; !*unable && spans->count <= context->tallies.count; spans->count++) {
        const weft_named_tally *tally = context->tallies.items[spans->count - 1];
        bytes += weft_tally_bytes(&tally->store);
        spans->words[spans->count] = (uint64_t *)tally->store.words;
        spans->end[spans->count] = (uint32_t)(bytes / sizeof(uint64_t));
        *unable = bytes > TALLY_BYTES_MAX;
    }
    return *unable ? WEFT_OK : weft_scratch_take(&context->worker, bytes, (void **)&spans->joined);
}

/* A whole plan needs no wait anyway. Rooms that one sort has fitted are laid out by the next. */
bool weft_may_presume(const weft_space *space)
{
    int64_t sort = space->info.sorts + 1;
    return !space->plan.whole && sort >= space->homing_until && sort > space->fitted + 1 &&
           sort < space->fitted + WEFT_SORTS_PER_FITTING && weft_space_keeps_grid(space);
}

/* The ordinary advance that follows a kernel's error reports it. */
static weft_status cast_vote(weft_presumption *job, bool wait)
{
    weft_space *space = job->space;
    weft_worker *worker = &space->context->worker;
    void *reported = space->events[WEFT_REPORTED_EARLY];
    if (job->cast)
        return WEFT_OK;
    WEFT_TRY(worker->ops->device->event_poll(worker, reported, &job->cast));
    if (!job->cast && !wait)
        return WEFT_OK;
    if (!job->cast)
        WEFT_TRY(weft_wait_event(space->context, reported));
    job->cast = true;
    weft_attempt judged = job->attempt;
    int64_t votes[2];
    weft_attempt_judge(&judged, votes);
    votes[0] = space->lists[0].report->fault ? WEFT_OVERFLOW : votes[0];
    return weft_ballot_cast(space->context, &job->ballot, judged.status, 0, votes);
}

static weft_status presume(weft_presumption *job, weft_status status)
{
    weft_space *space = job->space;
    weft_worker *worker = &space->context->worker;
    weft_attempt *attempt = &job->attempt;
    WEFT_TRY(weft_ghosts_finish(space));
    weft_sort_begin(space, false);
    space->list_early = false;
    weft_space_note_view(space);
    *attempt = (weft_attempt){.space = space, .status = status, .presumed = true};
    job->cast = false;
    weft_attempt_route(attempt);
    WEFT_TRY(weft_space_report(space, worker, WEFT_REPORTED_EARLY));
    /* MPI works on the vote only within its calls, and a CPU makes those in the round. */
    if (worker->ops->on_host)
        WEFT_TRY(cast_vote(job, false));
    bool failed = attempt->status != WEFT_OK;
    WEFT_TRY(weft_attempt_trade(attempt));
    WEFT_TRY(worker->ops->trade->join(worker, &job->tallies, false));
    space->presumed = true;
    for (int i = 0; i < space->list_count; i++)
        space->lists[i].table->unordered = true;
    WEFT_TRY(failed ? weft_attempt_drop(space) : weft_attempt_accept(attempt));
    return cast_vote(job, false);
}

/* All memory was taken before the vote, so what fails after it is the device. MPI may still hold
 * the ballot, and must not be called again. */
static weft_status cut_off_on_failure(weft_context *context, weft_status status)
{
    if (status != WEFT_OK)
        weft_cut_off(context);
    return status == WEFT_OK ? WEFT_OK : WEFT_ERROR_LOST;
}

weft_status weft_presume(weft_presumption *job, weft_status status)
{
    weft_context *context = job->space->context;
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_BINNING);
    return cut_off_on_failure(context, weft_phase_leave(context, outer, presume(job, status)));
}

static int64_t earlier_rows(const weft_cell_list *list)
{
    return list->report->earlier_end - list->binning.offset;
}

static weft_status undo(weft_presumption *job)
{
    weft_space *space = job->space;
    weft_context *context = space->context;
    weft_worker *worker = &context->worker;
    space->presumed = false;
    space->info.sorts--;
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++) {
        weft_table *table = list->table;
        for (int i = 0; job->attempt.status == WEFT_OK && i < table->stores.count; i++)
            if (!(weft_store_at(table, i)->field.flags & WEFT_RECOMPUTED))
                weft_store_swap(weft_store_at(table, i));
        weft_table_set_rows(table, table->offset, earlier_rows(list));
        list->cleared = false;
    }
    if (!space->lists[0].report->fault)
        WEFT_TRY(worker->ops->device->fill(worker, context->fault, 0, sizeof *context->fault));
    return worker->ops->trade->join(worker, &job->tallies, true);
}

weft_status weft_confirm(weft_presumption *job, bool *stands)
{
    weft_space *space = job->space;
    int64_t votes[2];
    weft_status status = weft_ghosts_finish(space);
    WEFT_TRY(cut_off_on_failure(space->context, status == WEFT_OK ? cast_vote(job, true) : status));
    status = weft_ballot_count(space->context, &job->ballot, "the order of their collective calls",
                               votes);
    *stands = status == WEFT_OK && weft_attempt_verdict(space, votes) == WEFT_ACCEPT;
    if (!*stands && status != WEFT_ERROR_LOST)
        WEFT_TRY(undo(job));
    for (int i = 0; *stands && i < space->list_count; i++) {
        weft_cell_list *list = &space->lists[i];
        weft_table_set_rows(list->table, list->table->offset,
                            earlier_rows(list) + list->binning.routing.in.migrant_slots);
    }
    return status;
}

weft_status weft_catch_up(weft_space *space)
{
    bool bounded = space->presumed && space->plan.peer_count;
    space->presumed = false;
    if (!bounded)
        return WEFT_OK;
    WEFT_TRY(weft_space_report(space, &space->context->worker, WEFT_REPORTED_LATE));
    WEFT_TRY(weft_wait_event(space->context, space->events[WEFT_REPORTED_LATE]));
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++)
        weft_table_set_rows(list->table, list->table->offset,
                            list->report->own_end - list->binning.offset);
    return WEFT_OK;
}
