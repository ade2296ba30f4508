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

/* The word of a report that a member of `type` occupies, in `probes`. */
#define PROBE(probes, type, member) (probes)[offsetof(type, member) / sizeof(uint32_t)]

/* The flags that follow the cells' counts, and then the channels' counts. */
enum {
    MOVED,
    OUTGROWN,
    STRAYS,
    OVERFLOWED,
    SENT
};

/* With the rank itself. */
static size_t peers_of(const weft_plan *plan)
{
    return plan->peer_count ? (size_t)plan->peer_count + 1 : 0;
}

static size_t report_words(const weft_plan *plan)
{
    return (sizeof(weft_report) + peers_of(plan) * sizeof(weft_peer_report)) / sizeof(uint32_t);
}

static void aim_at_peer(const weft_plan *plan, const weft_cell_list *list,
                        const weft_channel *channels, size_t i, const uint32_t **probes)
{
    const weft_peer *peer = &plan->peers[i];
    const uint32_t *before = list->listed_before.data;
    for (size_t j = 0; j < (size_t)WEFT_WAYS * WEFT_CHANNEL_KINDS; j++)
        (&PROBE(probes, weft_peer_report, count))[j] = channels[j * peers_of(plan) + i].count;
    PROBE(probes, weft_peer_report, sent_begin) = before + peer->sent_first;
    PROBE(probes, weft_peer_report, sent_end) = before + peer->sent_first + peer->sent_count;
    PROBE(probes, weft_peer_report, ghost_begin) = list->binning.begin + peer->begin_cell;
    PROBE(probes, weft_peer_report, ghost_end) = list->binning.begin + peer->end_cell;
}

/* Says where on the device each word of the report comes from. */
static weft_status upload_probes(weft_space *space, weft_cell_list *list,
                                 const weft_channel *channels)
{
    const weft_plan *plan = &space->plan;
    const uint32_t *before = list->listed_before.data;
    const uint32_t **probes;
    size_t bytes = report_words(plan) * sizeof *probes;
    WEFT_TRY(weft_host_alloc(space->context, 1, bytes, (void *)&probes));
    PROBE(probes, weft_report, fault) = &space->context->fault->kind;
    PROBE(probes, weft_report, strays) = list->moved + STRAYS;
    PROBE(probes, weft_report, overflowed) = list->moved + OVERFLOWED;
    PROBE(probes, weft_report, outgrown) = list->moved + OUTGROWN;
    PROBE(probes, weft_report, earlier_end) = list->binning.begin + plan->own_end;
    PROBE(probes, weft_report, own_end) = list->binning.begin + plan->own_end;
    PROBE(probes, weft_report, sent) = before + plan->sent;
    PROBE(probes, weft_report, listed) = before + plan->listed;
    for (size_t i = 0; i < peers_of(plan); i++)
        aim_at_peer(plan, list, channels, i,
                    &PROBE(probes, weft_report, peer) +
                        i * sizeof(weft_peer_report) / sizeof(uint32_t));
    weft_status status =
        weft_block_upload(space->context, &list->probes, (const void *)probes, bytes);
    free((void *)probes);
    return status;
}

static weft_channels describe_channels(const weft_channel *host, const weft_channel *device,
                                       size_t peers)
{
    const weft_channel *last = &host[WEFT_CHANNEL_KINDS * peers - 1];
    return (weft_channels){device, (uint32_t)peers, host[peers].first_slot,
                           last->first_slot + last->room};
}

static weft_status follow_channels(weft_space *space, weft_cell_list *list,
                                   const weft_channel *channels)
{
    weft_context *context = space->context;
    size_t peers = peers_of(&space->plan), each = WEFT_CHANNEL_KINDS * peers;
    weft_routing *routing = &list->binning.routing;
    WEFT_TRY(
        weft_block_upload(context, &list->channels, channels, WEFT_WAYS * each * sizeof *channels));
    const weft_channel *in = channels + each, *device = list->channels.data;
    routing->out = describe_channels(channels, device, peers);
    routing->in = describe_channels(in, device + each, peers);
    list->binning.offset = in[WEFT_UPPER_GHOSTS * peers].first_slot - routing->in.migrant_slots;
    list->upper_room = routing->in.slots - in[WEFT_UPPER_GHOSTS * peers].first_slot;
    WEFT_TRY(reserve_words(space, &list->leaving, routing->out.slots));
    routing->leaving = list->leaving.data;

    size_t slots = routing->in.slots - routing->in.migrant_slots;
    weft_ghost_binning *ghosts = &list->ghost_binning;
    WEFT_TRY(reserve_words(space, &list->ghost_slots, 4 * slots));
    ghosts->grouped_id = list->ghost_slots.data;
    ghosts->index = (uint32_t *)(ghosts->grouped_id + slots);
    ghosts->ticket = ghosts->index + slots;
    return WEFT_OK;
}

weft_status weft_space_follow_rooms(weft_space *space)
{
    size_t each = peers_of(&space->plan) * WEFT_WAYS * WEFT_CHANNEL_KINDS;
    weft_channel *channels;
    weft_status status = weft_channels_lay_out(space, &channels);
    for (int i = 0; status == WEFT_OK && i < space->list_count; i++) {
        if (each)
            status = follow_channels(space, &space->lists[i], channels + i * each);
        if (status == WEFT_OK)
            status = upload_probes(space, &space->lists[i], channels + i * each);
    }
    free(channels);
    space->rooms_changed = status != WEFT_OK;
    return status;
}

static void free_host_part(weft_space *space, weft_cell_list *list)
{
    weft_worker *worker = &space->context->worker;
    worker->ops->device->release_host(worker, list->report);
    free(list->migrant.columns);
    free(list->ghost.columns);
    list->report = NULL;
    list->migrant = list->ghost = (weft_packing){0};
}

static weft_status reserve_zeros(weft_space *space, weft_block *block, size_t words)
{
    weft_worker *worker = &space->context->worker;
    WEFT_TRY(reserve_words(space, block, words));
    return worker->ops->device->fill(worker, block->data, 0, words * sizeof(uint32_t));
}

static weft_status follow_plan(weft_space *space, weft_cell_list *list)
{
    weft_context *context = space->context;
    weft_worker *worker = &context->worker;
    const weft_plan *plan = &space->plan;
    const weft_table *table = list->table;
    free_host_part(space, list);
    WEFT_TRY(worker->ops->device->allocate_host(worker, report_words(plan) * sizeof(uint32_t),
                                                (void **)&list->report));
    size_t fields = (size_t)table->stores.count;
    WEFT_TRY(weft_host_alloc(context, fields, sizeof(weft_column), &list->migrant.columns));
    WEFT_TRY(weft_host_alloc(context, fields, sizeof(weft_column), &list->ghost.columns));
    list->ghost_room =
        weft_table_layout(table, WEFT_GHOST, 0, list->ghost.columns, &list->ghost.count);

    size_t words =
        (size_t)plan->cells + 1 + SENT + peers_of(plan) * WEFT_CHANNEL_KINDS * WEFT_SENT_STRIDE;
    WEFT_TRY(reserve_words(space, &list->counters, words));
    WEFT_TRY(reserve_zeros(space, &list->begin, (size_t)plan->cells + 1));
    WEFT_TRY(reserve_zeros(space, &list->listed_counts, (size_t)plan->listed + 1));
    WEFT_TRY(reserve_zeros(space, &list->listed_before, (size_t)plan->listed + 1));
    WEFT_TRY(reserve_zeros(space, &list->ghost_cells, 2 * ((size_t)plan->traded + 1)));
    list->counter_words = (int64_t)words;
    list->cleared = false;
    list->moved = (uint32_t *)list->counters.data + plan->cells + 1;
    list->upper_room = 0;
    list->binning = (weft_binning){
        .directory = plan->directory.data,
        .directory_mask = plan->directory_mask,
        .own_begin = plan->own_begin,
        .own_end = plan->own_end,
        .cells = plan->cells,
        .routing = {.traded = plan->peer_count ? plan->traded_cells.data : NULL,
                    .first_target = plan->first_target.data,
                    .targets = plan->targets.data,
                    .sent = list->moved + SENT,
                    .overflowed = list->moved + OVERFLOWED},
        .strays = list->moved + STRAYS,
        .count = list->counters.data,
        .begin = list->begin.data,
        .fault = context->fault,
    };
    uint32_t *counts = list->ghost_cells.data;
    list->ghost_binning = (weft_ghost_binning){
        .shift = plan->ghost_shift, .count = counts, .before = counts + plan->traded + 1};
    return WEFT_OK;
}

weft_status weft_space_follow_plan(weft_space *space)
{
    for (int i = 0; i < space->list_count; i++)
        WEFT_TRY(follow_plan(space, &space->lists[i]));
    return weft_space_follow_rooms(space);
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

weft_status weft_cell_list_follow_rows(weft_space *space, weft_cell_list *list)
{
    weft_table *table = list->table;
    weft_binning *binning = &list->binning;
    int64_t arrivals = binning->routing.in.migrant_slots, sources = table->rows + arrivals;
    /* A presumed sort counts in the arrivals of the one before. Every sort has room for that. */
    int64_t rows = sources + (space->presumed ? 0 : arrivals) + list->upper_room +
                   (binning->offset > table->offset ? binning->offset - table->offset : 0);
    if (table->offset + rows > INT32_MAX - COARSE_PADDING)
        return weft_fail(space->context, WEFT_ERROR_MEMORY,
                         "rank %d would hold 2^31 rows and ghosts of '%s': use more ranks",
                         space->context->rank, table->name);
    WEFT_TRY(weft_table_reserve(table, rows ? rows : 1));
    WEFT_TRY(reserve_spares(table));
    size_t capacity = (size_t)table->capacity;
    WEFT_TRY(reserve_words(space, &list->source_cell, capacity));
    WEFT_TRY(reserve_words(space, &list->grouped, capacity));
    WEFT_TRY(reserve_words(space, &list->cell, capacity));
    WEFT_TRY(reserve_words(space, &list->coarse, capacity + COARSE_PADDING));

    binning->rows = (uint32_t)table->rows;
    binning->sources = (uint32_t)sources;
    binning->position = weft_store_read(weft_store_find(table, "position"));
    binning->id = weft_store_read(weft_store_find(table, "id"));
    binning->source_cell = list->source_cell.data;
    binning->grouped = list->grouped.data;
    binning->cell = list->cell.data;
    binning->coarse = list->coarse.data;
    return WEFT_OK;
}

weft_status weft_space_report(weft_space *space, weft_worker *worker, weft_space_event part)
{
    size_t late = offsetof(weft_report, own_end) / sizeof(uint32_t);
    size_t first = part == WEFT_REPORTED_EARLY ? 0 : late;
    size_t end = part == WEFT_REPORTED_EARLY ? late : report_words(&space->plan);
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++)
        WEFT_TRY(worker->ops->space->report(worker, (const uint32_t **)list->probes.data + first,
                                            (int)(end - first), (uint32_t *)list->report + first));
    return worker->ops->device->event_record(worker, space->events[part]);
}

void weft_cell_list_free(weft_space *space, weft_cell_list *list)
{
    weft_worker *worker = &space->context->worker;
    weft_table *table = list->table;
    weft_block *blocks[] = {
        &list->channels,    &list->leaving,       &list->ghost_slots,   &list->counters,
        &list->begin,       &list->listed_counts, &list->listed_before, &list->probes,
        &list->ghost_cells, &list->source_cell,   &list->grouped,       &list->cell,
        &list->coarse,      &list->listed_rows,   &list->ghosts_out,    &list->ghosts_in,
        &list->row_source,  &list->views,         &list->anchors,       &list->far.rows,
        &list->far.out,     &list->far.in,
    };
    for (size_t i = 0; i < sizeof blocks / sizeof(weft_block *); i++)
        weft_block_free(worker, blocks[i]);
    free_host_part(space, list);
    weft_route_free(&list->far.route);
    for (int i = 0; i < WEFT_SPACE_TABLES_MAX; i++)
        weft_block_free(worker, &list->kept[i].windows);
    for (int i = 0; i < table->stores.count; i++) {
        weft_worker_free(worker, weft_store_at(table, i)->spare);
        weft_store_at(table, i)->spare = NULL;
    }
    *list = (weft_cell_list){.table = table};
}
