/* Making a plan: the rank's tiles, and the cells that it trades with each peer.
 *
 * 1. The rank surveys the tiles that its rows lie in, and adds spare ones that it owns a part of.
 * 2. From those tiles alone it finds the patches that other ranks need, and routes them there. It
 *    also tells each which other ranks need the same cells.
 * 3. It adds the tiles that its received patches lie in, and numbers all in the order of keys.
 * 4. It lists the cells of the patches: see borders.c.
 *
 * To mend a plan, only the ranks that lack tiles take the first two steps. What they send replaces
 * what they sent before, and only they and its receivers take the other two.
 *
 * The tiles of step 3 send nothing, so the rank must keep no row in them. Only its first and last
 * tile can be partly its own and yet not of step 1, because any between are wholly its own and so
 * get no patch. Its own cells are therefore one range: from its first tile of step 1 to its last.
 *
 * With loopback the numbered tiles are followed by a second copy of them, in which ghosts arrive.
 */
#include "lib/space/space.h"

#include <stdlib.h>

/* Empty tiles near the rows spare later updates a new plan. They are kept while the cells number
 * under this many for each row, or under the floor. */
enum {
    SPARE_CELLS_PER_ROW = 8,
    SPARE_CELLS_FLOOR = 1 << 20
};

typedef struct planning {
    weft_space *space;
    weft_context *context;
    weft_partition partition;
    weft_plan *plan;
    weft_patches outgoing, incoming;
    weft_route route;  /* of those */
    weft_tile_set all; /* the tiles of steps 1 and 3 */
    weft_traded_cells *traded;
} planning;

static weft_status add_tile(planning *job, weft_tile_id id)
{
    return weft_tile_set_add(job->context, &job->plan->own_tiles, &job->space->grid, id);
}

/* *full says that a set of this many entries was too small. */
static weft_status try_survey(planning *job, const weft_table *table, size_t entries,
                              weft_tile_id *found, bool *full)
{
    weft_worker *worker = &job->context->worker;
    size_t bytes = (entries + 1) * sizeof *found;
    weft_tile_survey survey = {.grid = job->space->grid,
                               .position = weft_store_read(weft_store_find(table, "position")),
                               .mask = (uint32_t)(entries - 1)};
    WEFT_TRY(weft_scratch_take(worker, bytes, (void **)&survey.tiles));
    survey.full = survey.tiles + entries;
    WEFT_TRY(worker->ops->device->fill(worker, survey.tiles, 0, bytes));
    WEFT_TRY(worker->ops->space->survey(worker, &survey, table->rows));
    WEFT_TRY(weft_download(job->context, found, survey.tiles, bytes));
    /* More entries than a rank may have tiles end in that error. */
    *full = found[entries] && entries < (size_t)1 << 26;
    for (size_t i = 0; !*full && i < entries; i++)
        if (found[i])
            WEFT_TRY(add_tile(job, found[i]));
    return WEFT_OK;
}

static weft_status add_occupied_tiles(planning *job, const weft_table *table)
{
    size_t entries = 1024;
    while (entries < (size_t)table->rows / 256)
        entries *= 2;
    for (bool full = true; full; entries *= 8) {
        weft_tile_id *found;
        WEFT_TRY(weft_host_alloc(job->context, entries + 1, sizeof *found, &found));
        int mark = weft_scratch_mark(&job->context->worker);
        weft_status status = try_survey(job, table, entries, found, &full);
        weft_scratch_release(&job->context->worker, mark);
        free(found);
        WEFT_TRY(status);
    }
    return WEFT_OK;
}

static weft_status add_if_owned(planning *job, weft_tile_id id)
{
    if (!id || weft_tile_set_has(&job->plan->own_tiles, id) ||
        !weft_partition_touches(&job->partition, weft_tile_key(&job->space->grid, id)))
        return WEFT_OK;
    return add_tile(job, id);
}

static weft_status add_spare_tiles(planning *job, int64_t rows)
{
    const weft_grid *grid = &job->space->grid;
    size_t budget = (size_t)(rows * SPARE_CELLS_PER_ROW + SPARE_CELLS_FLOOR) / WEFT_TILE_CELLS;
    uint32_t nx = weft_grid_tiles(grid, 0);
    uint32_t ny = weft_grid_tiles(grid, 1);
    uint64_t all = (uint64_t)nx * ny * weft_grid_tiles(grid, 2);
    if (all <= budget && !job->space->lists[0].table->frame.open) {
        job->plan->whole = job->partition.ranks == 1 && !job->partition.loopback;
        for (uint32_t i = 0; i < all; i++)
            WEFT_TRY(add_if_owned(job, weft_tile_id_of(i % nx, i / nx % ny, i / nx / ny)));
        return WEFT_OK;
    }
    size_t occupied = job->plan->own_tiles.count;
    for (size_t i = 0; i < occupied && job->plan->own_tiles.count < occupied + budget; i++) {
        for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
            bool wrapped;
            WEFT_TRY(add_if_owned(
                job, weft_grid_step(grid, job->plan->own_tiles.tiles[i].id, direction, &wrapped)));
        }
    }
    return WEFT_OK;
}

/* An emulation divides the patches among its peers. */
static void emulate_peers(planning *job, weft_patches *patches)
{
    size_t peers = (size_t)job->space->options.emulated_peers;
    for (size_t i = 0; peers && i < patches->count; i++)
        patches->items[i].peer = (int32_t)(i * peers / patches->count);
}

/* A rank that got patches before must hear that they are gone, so it gets an empty one. */
static weft_status address_patches(planning *job)
{
    weft_context *context = job->context;
    weft_plan *plan = job->plan;
    weft_patches *sent = &plan->sent_patches, *outgoing = &job->outgoing;
    for (size_t i = 0; i < sent->count; i++)
        WEFT_TRY(weft_patches_add(context, outgoing, sent->items[i]));
    WEFT_TRY(weft_patches_introduce(context, outgoing));
    for (int i = 0; !job->partition.loopback && i < plan->peer_count; i++)
        if (plan->peers[i].sent_count)
            WEFT_TRY(
                weft_patches_add(context, outgoing, (weft_patch){.peer = plan->peers[i].rank}));
    weft_patches_sort(outgoing);
    for (size_t first = 0, end = 0; first < outgoing->count; first = end) {
        int peer = outgoing->items[first].peer;
        while (end < outgoing->count && outgoing->items[end].peer == peer)
            end++;
        WEFT_TRY(weft_route_add(context, &job->route, peer, (int64_t)(end - first)));
    }
    emulate_peers(job, sent);
    return WEFT_OK;
}

static weft_status find_own_part(planning *job)
{
    weft_tile_set *own = &job->plan->own_tiles;
    weft_tile_set_free(own);
    int64_t rows = 0;
    for (int i = 0; i < job->space->list_count; i++) {
        rows += job->space->lists[i].table->rows;
        WEFT_TRY(add_occupied_tiles(job, job->space->lists[i].table));
    }
    WEFT_TRY(add_spare_tiles(job, rows));
    WEFT_TRY(weft_patches_find(job->context, &job->partition, own->tiles, own->count,
                               &job->plan->sent_patches));
    return address_patches(job);
}

static weft_status take_patches(planning *job)
{
    weft_patches *received = &job->plan->received_patches;
    const weft_route_side *in = &job->route.in;
    size_t kept = 0;
    for (size_t i = 0; !job->partition.loopback && i < received->count; i++)
        if (weft_route_part_of(in, received->items[i].peer).count == 0)
            received->items[kept++] = received->items[i];
    received->count = kept;
    for (int from = 0; from < in->count; from++) {
        for (int64_t i = 0; i < in->parts[from].count; i++) {
            weft_patch patch = job->incoming.items[in->parts[from].first + i];
            patch.peer = in->parts[from].rank;
            if (patch.tile.id)
                WEFT_TRY(weft_patches_add(job->context, received, patch));
        }
    }
    emulate_peers(job, received);
    return WEFT_OK;
}

static weft_status upload_tiles(planning *job)
{
    weft_context *context = job->context;
    weft_plan *plan = job->plan;
    const weft_tile_set *set = &job->all;
    static const weft_tile_entry nothing;
    plan->directory_mask = set->mask;
    WEFT_TRY(weft_block_upload(context, &plan->directory,
                               set->directory ? set->directory : &nothing,
                               ((size_t)set->mask + 1) * sizeof nothing));
    weft_tile *tiles;
    WEFT_TRY(weft_host_alloc(context, set->count + 1, sizeof *tiles, &tiles));
    for (uint32_t i = 1; i <= set->count; i++)
        weft_tile_describe(&job->space->grid, set, plan->ghost_shift, set->tiles[i - 1].id,
                           &tiles[i]);
    weft_status status =
        weft_block_upload(context, &plan->tiles, tiles, (set->count + 1) * sizeof *tiles);
    if (status == WEFT_OK)
        status = weft_parts_make(job->space, tiles, job->traded);
    free(tiles);
    return status;
}

/* The keys from the first to the last of the rank's own that lie in the tiles of step 1. */
static void find_surveyed_keys(const planning *job, weft_cell_key keys[2])
{
    const weft_cell_key *own = job->partition.splitters + job->partition.rank;
    const weft_tile_set *set = &job->plan->own_tiles;
    keys[0] = own[1];
    keys[1] = own[0];
    for (size_t i = 0; i < set->count; i++) {
        weft_cell_key key = set->tiles[i].key;
        keys[0] = key < keys[0] ? key : keys[0];
        keys[1] = key + WEFT_TILE_CELLS > keys[1] ? key + WEFT_TILE_CELLS : keys[1];
    }
    keys[0] = keys[0] > own[0] ? keys[0] : own[0];
    keys[1] = keys[1] < own[1] ? keys[1] : own[1];
    keys[1] = keys[1] > keys[0] ? keys[1] : keys[0];
}

static weft_status number_tiles(planning *job)
{
    weft_plan *plan = job->plan;
    const weft_grid *grid = &job->space->grid;
    for (size_t i = 0; i < plan->own_tiles.count; i++)
        WEFT_TRY(weft_tile_set_add(job->context, &job->all, grid, plan->own_tiles.tiles[i].id));
    plan->exposed = false;
    for (size_t i = 0; i < plan->received_patches.count; i++) {
        weft_keyed_tile tile = plan->received_patches.items[i].tile;
        plan->exposed |= !weft_tile_set_has(&job->all, tile.id) &&
                         weft_partition_touches(&job->partition, tile.key);
        WEFT_TRY(weft_tile_set_add(job->context, &job->all, grid, tile.id));
    }
    weft_tile_set_number(&job->all);
    uint32_t cells = (uint32_t)job->all.count * WEFT_TILE_CELLS;
    plan->ghost_shift = job->partition.loopback ? cells : 0;
    plan->cells = WEFT_TILE_CELLS + cells + plan->ghost_shift;
    weft_cell_key own[2];
    find_surveyed_keys(job, own);
    plan->own_begin = weft_tile_set_bound(&job->all, own[0]);
    plan->own_end = weft_tile_set_bound(&job->all, own[1]);
    return WEFT_OK;
}

static weft_status finish(planning *job)
{
    WEFT_TRY(take_patches(job));
    WEFT_TRY(number_tiles(job));
    WEFT_TRY(weft_borders_make(job->space, &job->all, &job->traded));
    return upload_tiles(job);
}

static weft_status mend(planning *job, bool lacking, bool *changed)
{
    weft_context *context = job->context;
    WEFT_TRY(weft_agree(context, lacking ? find_own_part(job) : WEFT_OK));
    WEFT_TRY(weft_route_announce(context, &job->route));
    WEFT_TRY(weft_agree(context, weft_host_alloc(context, (size_t)job->route.in.items,
                                                 sizeof(weft_patch), &job->incoming.items)));
    WEFT_TRY(weft_host_exchange(context, weft_route_out(&job->route, job->outgoing.items,
                                                        job->incoming.items, sizeof(weft_patch))));
    *changed = lacking || job->route.in.items;
    return weft_agree(context, *changed ? finish(job) : WEFT_OK);
}

weft_status weft_plan_mend(weft_space *space, bool lacking, bool *changed)
{
    weft_context *context = space->context;
    planning job = {.space = space,
                    .context = context,
                    .partition = {&space->grid, space->splitters, context->ranks, context->rank,
                                  space->options.loopback},
                    .plan = &space->plan};
    weft_status status = mend(&job, lacking, changed);
    free(job.outgoing.items);
    free(job.incoming.items);
    weft_route_free(&job.route);
    weft_tile_set_free(&job.all);
    free(job.traded);
    return status;
}

weft_status weft_plan_make(weft_space *space)
{
    bool changed;
    weft_plan_free(space);
    return weft_plan_mend(space, true, &changed);
}

void weft_plan_free(weft_space *space)
{
    weft_plan *plan = &space->plan;
    weft_block *blocks[] = {&plan->directory,    &plan->tiles,   &plan->listed_cells,
                            &plan->traded_cells, &plan->targets, &plan->first_target,
                            &plan->part_lists,   &space->post};
    for (size_t i = 0; i < sizeof blocks / sizeof(weft_block *); i++)
        weft_block_free(&space->context->worker, blocks[i]);
    weft_tile_set_free(&plan->own_tiles);
    free(plan->sent_patches.items);
    free(plan->received_patches.items);
    free(plan->peers);
    *plan = (weft_plan){0};
    free(space->messages);
    space->messages = NULL;
}
