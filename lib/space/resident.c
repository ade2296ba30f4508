/* The memory that a space keeps for each of its tables. */
#include "lib/space/space.h"

#include <stdlib.h>

/* A neighbour search reads whole windows of coarse positions. */
enum {
    COARSE_PADDING = 32
};

static weft_status reserve_words(weft_space *space, weft_block *block, size_t words)
{
    return weft_block_reserve(&space->context->worker, block, words * sizeof(uint32_t));
}

/* Lists where each word of the report comes from, in the report's order. */
static weft_status upload_probes(weft_space *space, weft_resident *resident)
{
    const weft_plan *plan = &space->plan;
    const weft_binning *binning = &resident->binning;
    const uint32_t *begin = binning->begin;
    const uint32_t *before = resident->sent_before.data;
    const uint32_t **probes;
    size_t bytes = (size_t)weft_report_words(plan) * sizeof *probes;
    WEFT_TRY(weft_block_reserve(&space->context->worker, &resident->probes, bytes));
    WEFT_TRY(weft_host_alloc(space->context, 1, bytes, &probes));
    const uint32_t **probe = probes;
    *probe++ = &binning->fault->kind;
    *probe++ = binning->strayed;
    *probe++ = begin + plan->own_begin;
    *probe++ = begin + plan->own_end;
    *probe++ = begin + plan->cells;
    *probe++ = plan->peer_count ? before + plan->sent : begin;
    *probe++ = plan->peer_count ? before + plan->listed : begin;
    for (int i = 0; i < plan->peer_count; i++) {
        const weft_peer *peer = &plan->peers[i];
        *probe++ = binning->left + i;
        *probe++ = binning->arrived + i;
        *probe++ = before + peer->sent_first;
        *probe++ = before + peer->sent_first + peer->sent_count;
        *probe++ = begin + peer->begin_cell;
        *probe++ = begin + peer->end_cell;
    }
    weft_status status = weft_upload(space->context, resident->probes.data, probes, bytes);
    free(probes);
    return status;
}

static weft_status lay_out_counters(weft_space *space, weft_resident *resident)
{
    const weft_plan *plan = &space->plan;
    size_t peers = (size_t)plan->peer_count;
    size_t words = (size_t)plan->cells + 1 + 2 + 2 * peers + resident->send_room;
    WEFT_TRY(reserve_words(space, &resident->counters, words));
    resident->counter_words = (int64_t)words;
    uint32_t *flags = (uint32_t *)resident->counters.data + plan->cells + 1;
    resident->moved = flags;
    resident->binning = (weft_binning){
        .grid = space->grid,
        .directory = plan->directory.data,
        .directory_mask = plan->directory_mask,
        .own_begin = plan->own_begin,
        .own_end = plan->own_end,
        .cells = plan->cells,
        .border = plan->border.data,
        .lanes = resident->device_lanes.data,
        .lane_count = plan->peer_count,
        .count = resident->counters.data,
        .strayed = flags + 1,
        .left = flags + 2,
        .arrived = flags + 2 + peers,
        .leaving = flags + 2 + 2 * peers,
        .begin = resident->begin.data,
        .fault = space->context->fault,
    };
    return upload_probes(space, resident);
}

weft_status weft_resident_follow_lanes(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    resident->send_room = resident->receive_room = 0;
    for (int i = 0; i < space->plan.peer_count; i++) {
        weft_lane *lane = &resident->lanes[i];
        lane->send_first = resident->send_room;
        lane->receive_first = resident->receive_room;
        resident->send_room += lane->send_room;
        resident->receive_room += lane->receive_room;
    }
    size_t lane_bytes = (size_t)space->plan.peer_count * sizeof(weft_lane);
    size_t out_bytes = resident->send_room * resident->record_bytes;
    WEFT_TRY(weft_block_reserve(worker, &resident->device_lanes, lane_bytes));
    WEFT_TRY(weft_upload(space->context, resident->device_lanes.data, resident->lanes, lane_bytes));
    WEFT_TRY(weft_block_reserve(worker, &resident->migrants_out, out_bytes));
    WEFT_TRY(worker->ops->device->fill(worker, resident->migrants_out.data, 0, out_bytes));
    WEFT_TRY(weft_block_reserve(worker, &resident->migrants_in,
                                resident->receive_room * resident->record_bytes));
    return lay_out_counters(space, resident);
}

/* Both ends of a lane know the cells that face each way, and so start with the same room. */
static uint32_t first_room(uint32_t cells)
{
    return 32 + cells / 32;
}

static void free_host_part(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    worker->ops->device->release_host(worker, resident->report);
    free(resident->lanes);
    free(resident->columns);
    resident->report = NULL;
    resident->lanes = NULL;
    resident->columns = NULL;
}

weft_status weft_resident_follow_plan(weft_space *space, weft_resident *resident)
{
    weft_context *context = space->context;
    weft_worker *worker = &context->worker;
    const weft_plan *plan = &space->plan;
    const weft_table *table = resident->table;
    free_host_part(space, resident);
    WEFT_TRY(worker->ops->device->allocate_host(
        worker, (size_t)weft_report_words(plan) * sizeof(uint32_t), (void **)&resident->report));
    WEFT_TRY(weft_host_alloc(context, (size_t)table->stores.count, sizeof *resident->columns,
                             &resident->columns));
    WEFT_TRY(weft_host_alloc(context, (size_t)plan->peer_count, sizeof *resident->lanes,
                             &resident->lanes));
    for (int i = 0; i < plan->peer_count; i++) {
        const weft_peer *peer = &plan->peers[i];
        const uint64_t *keys = space->splitters + peer->rank;
        resident->lanes[i] = (weft_lane){.low = keys[0],
                                         .high = peer->rank == context->rank ? keys[0] : keys[1],
                                         .send_room = first_room(peer->sent_count),
                                         .receive_room = first_room(peer->received_count)};
    }
    resident->schema = table->schema;
    resident->wanted = 0;
    resident->ghost_room =
        weft_table_layout(table, WEFT_GHOST, 0, resident->columns, &resident->column_count);
    resident->record_bytes =
        weft_table_layout(table, 0, WEFT_RECOMPUTED, resident->columns, &resident->column_count);
    WEFT_TRY(reserve_words(space, &resident->begin, (size_t)plan->cells + 1));
    WEFT_TRY(reserve_words(space, &resident->sent_counts, (size_t)plan->listed + 1));
    WEFT_TRY(worker->ops->device->fill(worker, resident->sent_counts.data, 0,
                                       resident->sent_counts.bytes));
    WEFT_TRY(reserve_words(space, &resident->sent_before, (size_t)plan->listed + 1));
    WEFT_TRY(reserve_words(space, &resident->received_counts, plan->received));
    return weft_resident_follow_lanes(space, resident);
}

static weft_status reserve_spares(weft_table *table)
{
    for (int i = 0; i < table->stores.count; i++) {
        weft_store *store = weft_store_at(table, i);
        if (store->field.flags & WEFT_RECOMPUTED) {
            weft_free(table->context, store->spare);
            store->spare = NULL;
        } else if (!store->spare) {
            WEFT_TRY(weft_alloc_zeros(table->context, (size_t)table->capacity * store->row_bytes,
                                      &store->spare));
        }
    }
    return WEFT_OK;
}

weft_status weft_resident_follow_rows(weft_space *space, weft_resident *resident)
{
    weft_table *table = resident->table;
    int64_t sources = table->rows + resident->receive_room;
    int64_t rows = resident->wanted - table->offset;
    rows = rows > sources ? rows : sources;
    if (table->offset + rows > INT32_MAX - COARSE_PADDING)
        return weft_fail(space->context, WEFT_ERROR_MEMORY,
                         "rank %d would hold 2^31 rows and ghosts of '%s': use more ranks",
                         space->context->rank, table->name);
    /* Unused places in the list of migrants name row 0, so that must exist. */
    WEFT_TRY(weft_table_reserve(table, rows ? rows : 1));
    WEFT_TRY(reserve_spares(table));
    size_t capacity = (size_t)table->capacity;
    WEFT_TRY(reserve_words(space, &resident->source_cell, capacity));
    WEFT_TRY(reserve_words(space, &resident->order, capacity));
    WEFT_TRY(reserve_words(space, &resident->cell, capacity));
    WEFT_TRY(reserve_words(space, &resident->coarse, capacity + COARSE_PADDING));

    weft_binning *binning = &resident->binning;
    binning->rows = (uint32_t)table->rows;
    binning->sources = (uint32_t)sources;
    binning->capacity =
        (uint32_t)(capacity < INT32_MAX - COARSE_PADDING ? capacity : INT32_MAX - COARSE_PADDING);
    binning->position = weft_table_field(table, "position")->data;
    binning->id = weft_table_field(table, "id")->data;
    binning->source_cell = resident->source_cell.data;
    binning->order = resident->order.data;
    binning->cell = resident->cell.data;
    binning->coarse = resident->coarse.data;
    return WEFT_OK;
}

void weft_resident_free(weft_space *space, weft_resident *resident)
{
    weft_worker *worker = &space->context->worker;
    weft_table *table = resident->table;
    weft_block *blocks[] = {
        &resident->device_lanes, &resident->migrants_out, &resident->migrants_in,
        &resident->counters,     &resident->begin,        &resident->sent_counts,
        &resident->sent_before,  &resident->probes,       &resident->received_counts,
        &resident->source_cell,  &resident->order,        &resident->cell,
        &resident->coarse,       &resident->listed_rows,  &resident->ghosts_out,
        &resident->ghosts_in,
    };
    for (size_t i = 0; i < sizeof blocks / sizeof(weft_block *); i++)
        weft_block_free(worker, blocks[i]);
    free_host_part(space, resident);
    for (int i = 0; i < table->stores.count; i++) {
        weft_worker_free(worker, weft_store_at(table, i)->spare);
        weft_store_at(table, i)->spare = NULL;
    }
    table->binned = false;
    *resident = (weft_resident){.table = table};
}
