/* From a plan's patches to its peers, and to the device's tables of traded cells.
 *
 * A row in an own cell goes to every rank that has the cell in a patch, as a ghost. A row in a
 * received cell goes to the cell's owner as a migrant, and as a ghost to every other rank that
 * needs the cell, this one included. So whoever holds a row tells all who need it, in one round. */
#include "lib/space/space.h"

#include <stdlib.h>
#include <string.h>

typedef struct bordering {
    weft_space *space;
    weft_plan *plan;
    const weft_tile_set *set;
    weft_traded_cells *traded;
    uint32_t *first_target, *targets;
    weft_cell_index *listed;
} bordering;

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* A peer starts with its rank, so compare_ranks serves for it. */
static weft_peer *find_peer(weft_peer *peers, int count, int rank)
{
    return count ? bsearch(&rank, peers, (size_t)count, sizeof *peers, compare_ranks) : NULL;
}

/* Fills `ranks`, and returns how many there are. */
static int collect_ranks(const weft_plan *plan, int *ranks)
{
    const weft_patches *sent = &plan->sent_patches, *received = &plan->received_patches;
    size_t count = 0;
    for (size_t i = 0; i < sent->count; i++)
        ranks[count++] = sent->items[i].peer;
    for (size_t i = 0; i < received->count; i++) {
        const weft_patch *patch = &received->items[i];
        ranks[count++] = patch->also == WEFT_NOBODY ? patch->peer : patch->also;
    }
    qsort(ranks, count, sizeof *ranks, compare_ranks);
    int distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (i == 0 || ranks[i] != ranks[i - 1])
            ranks[distinct++] = ranks[i];
    return distinct;
}

/* Ranks that stay peers keep their rooms, for the other may not be mending its plan. */
static weft_status replace_peers(weft_space *space, const int *ranks, int count)
{
    weft_plan *plan = &space->plan;
    weft_peer *peers;
    WEFT_TRY(weft_host_alloc(space->context, (size_t)count + 1, sizeof *peers, &peers));
    for (int i = 0; i <= count; i++) {
        peers[i].rank = i < count ? ranks[i] : space->context->rank;
        const weft_peer *earlier = i < count ? find_peer(plan->peers, plan->peer_count, ranks[i])
                                   : plan->peers ? &plan->peers[plan->peer_count]
                                                 : NULL;
        if (earlier)
            memcpy(peers[i].room, earlier->room, sizeof earlier->room);
    }
    free(plan->peers);
    plan->peers = peers;
    plan->peer_count = count;
    free(space->messages);
    return weft_host_alloc(space->context, WEFT_WAYS * (size_t)count * (size_t)space->list_count,
                           sizeof *space->messages, &space->messages);
}

static weft_status list_peers(weft_space *space)
{
    const weft_plan *plan = &space->plan;
    int *ranks;
    WEFT_TRY(weft_host_alloc(space->context,
                             plan->sent_patches.count + plan->received_patches.count, sizeof *ranks,
                             &ranks));
    weft_status status = replace_peers(space, ranks, collect_ranks(plan, ranks));
    free(ranks);
    return status;
}

/* Appends the cells whose bits are set in a line that starts at `first`. */
static weft_cell_index *list_line(uint32_t bits, weft_cell_index first, weft_cell_index *cells)
{
    for (; bits; bits &= bits - 1)
        *cells++ = first + (uint32_t)__builtin_ctz(bits);
    return cells;
}

/* Returns how many cells there are. Both ends of a patch list them in the same order. */
static uint32_t list_patch(const bordering *job, const weft_patch *patch, weft_cell_index shift,
                           weft_cell_index *cells)
{
    weft_cell_index first = weft_tile_set_cell(job->set, patch->tile.id) + shift, *end = cells;
    for (uint32_t line = 0; line < WEFT_TILE_LINES; line++)
        end = list_line(patch->line[line], first + line * WEFT_TILE_X, end);
    return (uint32_t)(end - cells);
}

static void mark_traded(bordering *job, const weft_cell_index *cells, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        job->traded[cells[i] / 32].bits |= 1U << cells[i] % 32;
}

static void list_sent_cells(bordering *job)
{
    weft_plan *plan = job->plan;
    const weft_patches *sent = &plan->sent_patches;
    for (const weft_patch *patch = sent->items; patch != sent->items + sent->count; patch++) {
        weft_peer *peer = find_peer(plan->peers, plan->peer_count, patch->peer);
        peer->sent_first = peer->sent_count ? peer->sent_first : plan->sent;
        plan->sent += list_patch(job, patch, 0, job->listed + plan->sent);
        peer->sent_count = plan->sent - peer->sent_first;
    }
    mark_traded(job, job->listed, plan->sent);
    weft_cell_index *end = job->listed + plan->sent;
    for (uint32_t line = 0; line < plan->cells / 32; line++)
        end = list_line(job->traded[line].bits, 32 * line, end);
    plan->listed = (uint32_t)(end - job->listed);
}

static void mark_received_cells(bordering *job)
{
    weft_plan *plan = job->plan;
    const weft_patches *received = &plan->received_patches;
    for (size_t i = 0; i < received->count; i++) {
        const weft_patch *patch = &received->items[i];
        if (patch->also != WEFT_NOBODY)
            continue;
        weft_cell_index cells[WEFT_TILE_CELLS] = {0};
        uint32_t count = list_patch(job, patch, plan->ghost_shift, cells);
        mark_traded(job, cells, count);
        plan->received += count;
        weft_peer *peer = find_peer(plan->peers, plan->peer_count, patch->peer);
        peer->begin_cell = peer->end_cell ? peer->begin_cell : cells[0];
        peer->end_cell = cells[count - 1] + 1;
    }
    for (uint32_t line = 0; line <= plan->cells / 32; line++) {
        job->traded[line].before = plan->traded;
        plan->traded += (uint32_t)__builtin_popcount(job->traded[line].bits);
    }
}

static uint32_t channel_of(const bordering *job, weft_channel_kind kind, const weft_peer *peer)
{
    return kind * (uint32_t)(job->plan->peer_count + 1) + (uint32_t)(peer - job->plan->peers);
}

static uint32_t ghost_channel(const bordering *job, int owner, const weft_peer *peer)
{
    bool lower = owner < peer->rank && !job->space->options.loopback;
    return channel_of(job, lower ? WEFT_LOWER_GHOSTS : WEFT_UPPER_GHOSTS, peer);
}

/* Without `targets`, only counts. Either way it raises the entry after each cell's. */
static void aim_patch(const bordering *job, const weft_patch *patch, weft_cell_index shift,
                      uint32_t channel)
{
    weft_cell_index cells[WEFT_TILE_CELLS];
    for (uint32_t i = 0, count = list_patch(job, patch, shift, cells); i < count; i++) {
        uint32_t at = job->first_target[weft_traded_index(job->traded, cells[i]) + 1]++;
        if (job->targets)
            job->targets[at] = channel;
    }
}

static void aim_patches(const bordering *job)
{
    const weft_plan *plan = job->plan;
    const weft_peer *self = &plan->peers[plan->peer_count];
    for (size_t i = 0; i < plan->sent_patches.count; i++) {
        const weft_patch *patch = &plan->sent_patches.items[i];
        const weft_peer *peer = find_peer(plan->peers, plan->peer_count, patch->peer);
        aim_patch(job, patch, 0, ghost_channel(job, self->rank, peer));
    }
    for (size_t i = 0; i < plan->received_patches.count; i++) {
        const weft_patch *patch = &plan->received_patches.items[i];
        bool whole = patch->also == WEFT_NOBODY;
        const weft_peer *peer =
            find_peer(plan->peers, plan->peer_count, whole ? patch->peer : patch->also);
        aim_patch(job, patch, plan->ghost_shift,
                  ghost_channel(job, patch->peer, whole ? self : peer));
        if (whole)
            aim_patch(job, patch, plan->ghost_shift, channel_of(job, WEFT_MIGRANTS, peer));
    }
}

static weft_status list_targets(bordering *job)
{
    weft_context *context = job->space->context;
    weft_plan *plan = job->plan;
    const size_t word = sizeof(uint32_t);
    WEFT_TRY(weft_host_alloc(context, (size_t)plan->traded + 1, word, &job->first_target));
    aim_patches(job);
    uint32_t total = 0;
    for (uint32_t i = 1; i <= plan->traded; i++) {
        total += job->first_target[i];
        job->first_target[i] = total - job->first_target[i];
    }
    WEFT_TRY(weft_host_alloc(context, total, word, &job->targets));
    aim_patches(job);
    WEFT_TRY(weft_block_upload(context, &plan->first_target, job->first_target,
                               ((size_t)plan->traded + 1) * word));
    return weft_block_upload(context, &plan->targets, job->targets, total * word);
}

static size_t cells_in(const weft_patches *patches)
{
    size_t cells = 0;
    for (size_t i = 0; i < patches->count; i++)
        cells += (size_t)weft_patch_cells(&patches->items[i]);
    return cells;
}

static weft_status list_cells(bordering *job)
{
    weft_context *context = job->space->context;
    weft_plan *plan = job->plan;
    size_t sent = cells_in(&plan->sent_patches), lines = plan->cells / 32 + 1;
    if (sent + cells_in(&plan->received_patches) > INT32_MAX / 2)
        return weft_fail(context, WEFT_ERROR_MEMORY,
                         "one rank would trade 2^30 cells of ghosts: use a larger cell_width");
    WEFT_TRY(weft_host_alloc(context, lines, sizeof *job->traded, &job->traded));
    WEFT_TRY(weft_host_alloc(context, 2 * sent, sizeof *job->listed, &job->listed));
    list_sent_cells(job);
    mark_received_cells(job);
    WEFT_TRY(weft_block_upload(context, &plan->listed_cells, job->listed,
                               plan->listed * sizeof *job->listed));
    WEFT_TRY(
        weft_block_upload(context, &plan->traded_cells, job->traded, lines * sizeof *job->traded));
    return list_targets(job);
}

weft_status weft_borders_make(weft_space *space, const weft_tile_set *set,
                              weft_traded_cells **traded)
{
    weft_plan *plan = &space->plan;
    bordering job = {.space = space, .plan = plan, .set = set};
    plan->sent = plan->listed = plan->received = plan->traded = 0;
    weft_status status = list_peers(space);
    if (status == WEFT_OK && plan->peer_count)
        status = list_cells(&job);
    *traded = job.traded;
    free(job.first_target);
    free(job.targets);
    free(job.listed);
    return status;
}
