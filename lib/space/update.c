/* Updating a space.
 *
 * An attempt sorts the rows into the tables' spare arrays under the present plan, trading migrants
 * and the border cells' counts with the peers. The device reports how it went while it is still
 * moving the rows, and one small reduction decides for all ranks: take the result, or put right
 * what did not fit and try again. Until then the tables are untouched. */
#include "kernels/mix.h"
#include "lib/space/space.h"
#include "lib/timers.h"
#include "lib/values.h"

/* In order of severity: the ranks follow the worst. */
typedef enum verdict {
    ACCEPT,
    GROW_TABLES,
    WIDEN_LANES,
    REPLAN
} verdict;

/* The domains are redrawn when the fullest rank has this much more than the mean, and than it had
 * when they were last drawn. */
#define TOLERANCE 1.04
#define TOLERATED_ROWS 32

typedef weft_status (*resident_work)(weft_space *space, weft_resident *resident);

/* A rank that has failed, or whose fields have changed, does no more work in an attempt. It still
 * takes part in the exchanges, so that all ranks reach the reduction. */
typedef struct attempt {
    weft_space *space;
    weft_status status;
    verdict verdict;
    int64_t load;
} attempt;

static void for_residents(attempt *job, resident_work work)
{
    for (int i = 0; i < job->space->resident_count; i++)
        if (job->status == WEFT_OK && job->verdict != REPLAN)
            job->status = work(job->space, &job->space->residents[i]);
}

static weft_status count_rows(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    const weft_binning *binning = &resident->binning;
    WEFT_TRY(worker->ops->space->count(worker, binning, 0, binning->rows));
    weft_table_layout(resident->table, 0, WEFT_RECOMPUTED, resident->columns,
                      &resident->column_count);
    return worker->ops->rows->pack(worker, resident->columns, resident->column_count,
                                   binning->leaving, resident->send_room,
                                   resident->migrants_out.data, resident->record_bytes);
}

static weft_status exchange_migrants(weft_space *space)
{
    weft_traffic traffic = weft_space_traffic(space);
    for (int i = 0; i < space->plan.peer_count; i++) {
        int rank = space->plan.peers[i].rank;
        for (const weft_resident *resident = space->residents;
             resident < space->residents + space->resident_count; resident++) {
            const weft_lane *lane = &resident->lanes[i];
            size_t bytes = resident->record_bytes;
            char *out = (char *)resident->migrants_out.data + lane->send_first * bytes;
            char *in = (char *)resident->migrants_in.data + lane->receive_first * bytes;
            weft_traffic_add(
                &traffic, (weft_message){rank, resident->binning.left + i, sizeof(uint32_t)},
                (weft_message){rank, (uint32_t *)resident->binning.arrived + i, sizeof(uint32_t)});
            weft_traffic_add(&traffic, (weft_message){rank, out, lane->send_room * bytes},
                             (weft_message){rank, in, lane->receive_room * bytes});
        }
    }
    return weft_exchange(space->context, &traffic);
}

static weft_status count_arrivals(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    const weft_binning *binning = &resident->binning;
    for (int i = 0; i < resident->column_count; i++) {
        weft_column *column = &resident->columns[i];
        column->data = (char *)column->data + (size_t)binning->rows * column->bytes;
    }
    WEFT_TRY(worker->ops->rows->unpack(worker, resident->columns, resident->column_count,
                                       resident->receive_room, resident->migrants_in.data,
                                       resident->record_bytes));
    WEFT_TRY(worker->ops->space->count(worker, binning, binning->rows, binning->sources));
    return worker->ops->rows->gather(worker, resident->sent_counts.data, binning->count,
                                     sizeof(uint32_t), space->plan.sent_cells.data,
                                     space->plan.listed);
}

static weft_status exchange_counts(weft_space *space)
{
    weft_traffic traffic = weft_space_traffic(space);
    const size_t word = sizeof(uint32_t);
    for (int i = 0; i < space->plan.peer_count; i++) {
        const weft_peer *peer = &space->plan.peers[i];
        for (int m = 0; m < space->resident_count; m++) {
            uint32_t *out = (uint32_t *)space->residents[m].sent_counts.data + peer->sent_first;
            uint32_t *in =
                (uint32_t *)space->residents[m].received_counts.data + peer->received_first;
            weft_traffic_add(&traffic, (weft_message){peer->rank, out, peer->sent_count * word},
                             (weft_message){peer->rank, in, peer->received_count * word});
        }
    }
    return weft_exchange(space->context, &traffic);
}

static weft_status scan_and_report(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    const weft_space_ops *ops = worker->ops->space;
    const weft_plan *plan = &space->plan;
    if (plan->peer_count) {
        WEFT_TRY(ops->scatter(worker, resident->binning.count, plan->received_cells.data,
                              resident->received_counts.data, plan->received));
        WEFT_TRY(ops->scan(worker, resident->sent_counts.data, resident->sent_before.data,
                           (int64_t)plan->listed + 1));
    }
    WEFT_TRY(
        ops->scan(worker, resident->binning.count, resident->begin.data, (int64_t)plan->cells + 1));
    WEFT_TRY(ops->report(worker, resident->probes.data, weft_report_words(plan),
                         (uint32_t *)resident->report));
    return worker->ops->device->event_record(worker, space->reported);
}

/* Whether the sort moves this field itself, given the fields that it has taken on before. */
static bool fits_cargo(const weft_store *store, int fields)
{
    return store->row_bytes % 4 == 0 && store->row_bytes / 4 <= WEFT_CARRIED_WIDTH &&
           fields < WEFT_CARRIED_FIELDS;
}

static weft_status place_rows(weft_space *space, weft_resident *resident)
{
    const weft_table *table = resident->table;
    weft_cargo cargo = {.fields = 0};
    for (int i = 0; i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        if (store->field.flags & WEFT_RECOMPUTED)
            continue;
        if (fits_cargo(store, cargo.fields))
            cargo.field[cargo.fields++] =
                (weft_carried){store->field.data, store->spare, store->row_bytes / 4};
        else
            cargo.more = true;
    }
    weft_worker *worker = &space->context->worker;
    return worker->ops->space->place(worker, &resident->binning, &cargo);
}

/* Moves the fields that place_rows left, and makes the sorted arrays the table's. */
static weft_status accept_rows(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    weft_table *table = resident->table;
    const weft_report *report = resident->report;
    int64_t rows = report->own_end - report->own_begin;
    for (int i = 0, carried = 0; i < table->stores.count; i++) {
        weft_store *store = weft_store_at(table, i);
        store->shared = (store->field.flags & (WEFT_GHOST | WEFT_RECOMPUTED)) == WEFT_GHOST;
        if (store->field.flags & WEFT_RECOMPUTED)
            continue;
        char *sorted = store->spare;
        if (fits_cargo(store, carried))
            carried++;
        else
            WEFT_TRY(worker->ops->rows->gather(
                worker, sorted + (size_t)report->own_begin * store->row_bytes, store->field.data,
                store->row_bytes, resident->source_cell.data, rows));
        store->spare = store->base;
        store->base = sorted;
    }
    weft_table_settle(table, report->own_begin, rows);
    table->binned = true;
    for (int i = 0; i < space->plan.peer_count; i++)
        space->info.migrants += report->peer[i].left;
    return WEFT_OK;
}

static verdict judge(const weft_space *space, weft_resident *resident)
{
    const weft_report *report = resident->report;
    verdict worst = ACCEPT;
    if (report->stored > resident->binning.capacity) {
        resident->wanted = report->stored;
        worst = GROW_TABLES;
    }
    int64_t left = 0;
    for (int i = 0; i < space->plan.peer_count; i++) {
        left += report->peer[i].left;
        if (report->peer[i].left > resident->lanes[i].send_room)
            worst = WIDEN_LANES;
    }
    /* Lanes carry their whole room in every update, so they are not widened for a flood. */
    bool flood = worst == WIDEN_LANES && left > 4096 + resident->table->rows / 8;
    return report->strayed || flood ? REPLAN : worst;
}

static void read_reports(attempt *job)
{
    weft_space *space = job->space;
    if (job->status != WEFT_OK || job->verdict == REPLAN)
        return;
    job->status = weft_wait_event(space->context, space->reported);
    if (job->status == WEFT_OK && space->residents[0].report->fault)
        job->status = weft_fault_take(space->context);
    for (int i = 0; job->status == WEFT_OK && i < space->resident_count; i++) {
        weft_resident *resident = &space->residents[i];
        verdict own = judge(space, resident);
        job->verdict = own > job->verdict ? own : job->verdict;
        job->load += resident->report->own_end - resident->report->own_begin;
    }
    if (job->verdict == ACCEPT)
        for_residents(job, weft_ghosts_reserve);
}

static bool out_of_balance(weft_space *space, int64_t fullest)
{
    double mean = 0;
    for (int i = 0; i < space->resident_count; i++)
        mean += (double)space->residents[i].table->total / space->context->ranks;
    if (space->imbalance == 0)
        space->imbalance = mean > 0 ? (double)fullest / mean : 1;
    return (double)fullest > TOLERANCE * space->imbalance * mean + TOLERATED_ROWS;
}

/* The one reduction. It also finds out whether the ranks still hold the same state. */
static weft_status vote(attempt *job)
{
    weft_space *space = job->space;
    weft_context *context = space->context;
    uint64_t hash = weft_mix(weft_values_hash(context, 0), weft_space_hash(space));
    int64_t votes[2] = {job->verdict, job->load};
    WEFT_TRY(
        weft_agree_most(context, job->status, "their seed, step, values or fields", hash, votes));
    job->verdict = (verdict)votes[0];
    if (job->verdict == ACCEPT && out_of_balance(space, votes[1]))
        job->verdict = REPLAN;
    return WEFT_OK;
}

static weft_status make_attempt(attempt *job)
{
    weft_space *space = job->space;
    weft_worker *worker = &space->context->worker;
    for (int i = 0; i < space->resident_count; i++) {
        const weft_resident *resident = &space->residents[i];
        if (resident->schema != resident->table->schema)
            job->verdict = REPLAN;
        if (job->status == WEFT_OK)
            job->status =
                worker->ops->space->clear(worker, resident->counters.data, resident->counter_words);
    }
    for_residents(job, weft_resident_follow_rows);
    for_residents(job, count_rows);
    if (space->plan.peer_count) {
        WEFT_TRY(exchange_migrants(space));
        for_residents(job, count_arrivals);
        WEFT_TRY(exchange_counts(space));
    }
    for_residents(job, scan_and_report);
    for_residents(job, place_rows);
    read_reports(job);
    return vote(job);
}

static uint32_t widened(uint32_t room, uint32_t wanted)
{
    return wanted > room / 2 ? wanted + wanted / 2 + room / 2 : room;
}

/* Both ends of a lane saw the same count, and so reach the same room. */
static weft_status widen_lanes(weft_space *space, weft_resident *resident)
{
    for (int i = 0; i < space->plan.peer_count; i++) {
        weft_lane *lane = &resident->lanes[i];
        lane->send_room = widened(lane->send_room, resident->report->peer[i].left);
        lane->receive_room = widened(lane->receive_room, resident->report->peer[i].arrived);
    }
    return weft_resident_follow_lanes(space, resident);
}

static weft_status sort_rows(weft_space *space)
{
    for (verdict last = space->planned ? ACCEPT : REPLAN;;) {
        if (last == REPLAN)
            WEFT_TRY(weft_space_replan(space));
        attempt job = {space, WEFT_OK, ACCEPT, 0};
        if (last == WIDEN_LANES) {
            for_residents(&job, widen_lanes);
            job.status = weft_agree(space->context, job.status);
            space->planned = job.status == WEFT_OK;
            WEFT_TRY(job.status);
        }
        WEFT_TRY(make_attempt(&job));
        last = job.verdict;
        if (last == ACCEPT) {
            for_residents(&job, accept_rows);
            return job.status;
        }
    }
}

static weft_status update(weft_space *space)
{
    for (int i = 0; i < space->resident_count; i++)
        WEFT_TRY(weft_table_unbin(space->residents[i].table));
    space->info.migrants = 0;
    WEFT_TRY(sort_rows(space));
    return weft_ghosts_start(space);
}

weft_status weft_space_update(weft_space *space)
{
    weft_phase outer = weft_phase_enter(space->context, WEFT_PHASE_BINNING);
    return weft_phase_leave(space->context, outer, update(space));
}
