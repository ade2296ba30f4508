/* Planning a space for ranks and rows that do not exist. */
#include "lib/comm/route.h"
#include "lib/space/width.h"
#include "lib/state/table.h"

#include <stdlib.h>

#define TILES_MAX ((double)(1 << 26))
#define RANKS_MAX (1 << 20)

/* What is counted for each imagined rank. */
enum {
    OWN_TILES,
    OWN_ROWS,
    PEERS,
    SENT_CELLS,
    GHOST_TILES,
    GHOST_CELLS,
    MEASURES
};

typedef struct estimate {
    weft_context *context;
    weft_grid grid;
    int ranks;
    weft_keyed_tile *tiles; /* all of the grid's, by key */
    size_t tile_count;
    int64_t *cells_before; /* each tile, and the end */
    double rows_per_cell;
    uint64_t *splitters;
    int64_t (*measures)[MEASURES];
    weft_patches patches;
    struct acquaintance *found; /* on this rank, for any imagined one */
    size_t found_count;
} estimate;

/* Says that `other` is a peer of the imagined `rank`, which the real rank `keeper` counts. */
typedef struct acquaintance {
    int keeper, rank, other;
} acquaintance;

/* The cells of the tile that lie within the grid and come before its cell `end`. */
static int64_t cells_of(const weft_grid *grid, weft_tile_id id, uint32_t end)
{
    uint32_t last[3];
    for (int axis = 0; axis < 3; axis++)
        last[axis] = weft_grid_last(grid, axis, weft_tile_axis(id, axis));
    int64_t cells = 0;
    for (uint32_t z = 0; z <= last[2]; z++) {
        for (uint32_t y = 0; y <= last[1]; y++) {
            uint32_t start = (z << grid->tile_bits[1] | y) * WEFT_TILE_X;
            if (start < end)
                cells += end - start <= last[0] ? end - start : last[0] + 1;
        }
    }
    return cells;
}

static int64_t rows_below(const estimate *job, uint64_t key)
{
    size_t before = weft_tiles_before(job->tiles, job->tile_count, key);
    int64_t cells = job->cells_before[before];
    if (before < job->tile_count && job->tiles[before].key < key)
        cells += cells_of(&job->grid, job->tiles[before].id, (uint32_t)(key % WEFT_TILE_CELLS));
    return (int64_t)weft_rint_f64((double)cells * job->rows_per_cell);
}

static weft_status count_below(void *job, const uint64_t *keys, int n, int64_t *counts)
{
    for (int i = 0; i < n; i++)
        counts[i] = rows_below(job, keys[i]);
    return WEFT_OK;
}

static weft_status list_tiles(estimate *job, int64_t total)
{
    weft_context *context = job->context;
    const weft_grid *grid = &job->grid;
    uint32_t nx = weft_grid_tiles(grid, 0);
    uint32_t ny = weft_grid_tiles(grid, 1);
    if ((double)nx * ny * weft_grid_tiles(grid, 2) > TILES_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "an estimate covers at most 2^35 cells");
    size_t count = job->tile_count = (size_t)nx * ny * weft_grid_tiles(grid, 2);
    WEFT_TRY(weft_host_alloc(context, count, sizeof *job->tiles, &job->tiles));
    WEFT_TRY(weft_host_alloc(context, count + 1, sizeof *job->cells_before, &job->cells_before));
    for (uint32_t i = 0; i < count; i++) {
        weft_tile_id id = weft_tile_id_of(i % nx, i / nx % ny, i / nx / ny);
        job->tiles[i] = (weft_keyed_tile){weft_tile_key(grid, id), id};
    }
    qsort(job->tiles, count, sizeof *job->tiles, weft_compare_tiles);
    for (size_t i = 0; i < count; i++)
        job->cells_before[i + 1] =
            job->cells_before[i] + cells_of(grid, job->tiles[i].id, WEFT_TILE_CELLS);
    job->rows_per_cell = (double)total / (double)job->cells_before[count];
    return WEFT_OK;
}

static weft_status prepare(estimate *job, const weft_box *given_box,
                           const weft_space_options *given, int64_t total)
{
    weft_context *context = job->context;
    weft_box box;
    weft_frame frame;
    weft_space_options options;
    WEFT_TRY(weft_box_read(context, given_box, &box, &frame));
    WEFT_TRY(weft_grid_read(context, &frame, given, &options, &job->grid));
    if (frame.open || total < 0 || job->ranks < 1 || job->ranks > RANKS_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "an estimate needs a periodic box, rows, and from 1 to %d ranks",
                         RANKS_MAX);
    job->grid = weft_grid_for_even_rows(&frame, &options, context->numerics, total);
    size_t ranks = (size_t)job->ranks;
    WEFT_TRY(weft_host_alloc(context, ranks + 1, sizeof *job->splitters, &job->splitters));
    WEFT_TRY(weft_host_alloc(context, ranks, sizeof *job->measures, &job->measures));
    return list_tiles(job, total);
}

static int compare_acquaintances(const void *a, const void *b)
{
    const acquaintance *x = a, *y = b;
    return x->keeper != y->keeper ? x->keeper - y->keeper
           : x->rank != y->rank   ? x->rank - y->rank
                                  : x->other - y->other;
}

/* Sorts them, and returns how many are left without repeats. */
static size_t sift(acquaintance *all, size_t count)
{
    size_t kept = 0;
    if (count)
        qsort(all, count, sizeof *all, compare_acquaintances);
    for (size_t i = 0; i < count; i++)
        if (!kept || compare_acquaintances(&all[i], &all[kept - 1]))
            all[kept++] = all[i];
    return kept;
}

/* The ranks that get a rank's patches are its peers, and each other's if they share a cell. */
static weft_status acquaint(estimate *job, int rank)
{
    weft_patches *patches = &job->patches;
    WEFT_TRY(weft_patches_introduce(job->context, patches));
    acquaintance *found =
        realloc(job->found, (job->found_count + patches->count + 1) * sizeof *found);
    if (!found)
        return weft_fail(job->context, WEFT_ERROR_MEMORY, "out of host memory");
    job->found = found;
    found += job->found_count;
    for (size_t i = 0; i < patches->count; i++) {
        const weft_patch *patch = &patches->items[i];
        found[i] = (acquaintance){patch->peer % job->context->ranks, patch->peer,
                                  patch->also == WEFT_NOBODY ? rank : patch->also};
    }
    job->found_count += sift(found, patches->count);
    return WEFT_OK;
}

static weft_status count_peers(estimate *job, weft_route *route, acquaintance **kept)
{
    weft_context *context = job->context;
    size_t count = sift(job->found, job->found_count);
    weft_status status = WEFT_OK;
    for (size_t first = 0, end = 0; status == WEFT_OK && first < count; first = end) {
        while (end < count && job->found[end].keeper == job->found[first].keeper)
            end++;
        status = weft_route_add(context, route, job->found[first].keeper, (int64_t)(end - first));
    }
    WEFT_TRY(weft_agree(context, status));
    WEFT_TRY(weft_route_announce(context, route));
    count = (size_t)route->in.items;
    WEFT_TRY(weft_agree(context, weft_host_alloc(context, count, sizeof **kept, kept)));
    WEFT_TRY(weft_host_exchange(context, weft_route_out(route, job->found, *kept, sizeof **kept)));
    for (size_t i = sift(*kept, count); i-- > 0;)
        job->measures[(*kept)[i].rank][PEERS]++;
    return WEFT_OK;
}

static weft_status measure_rank(estimate *job, int rank)
{
    weft_partition partition = {&job->grid, job->splitters, job->ranks, rank, false};
    size_t first = weft_tiles_before(job->tiles, job->tile_count, job->splitters[rank]);
    size_t end = first;
    while (end < job->tile_count && weft_partition_touches(&partition, job->tiles[end].key))
        end++;
    WEFT_TRY(weft_patches_find(job->context, &partition, job->tiles + first, end - first,
                               &job->patches));
    int64_t *own = job->measures[rank];
    own[OWN_TILES] = (int64_t)(end - first);
    own[OWN_ROWS] =
        rows_below(job, job->splitters[rank + 1]) - rows_below(job, job->splitters[rank]);
    for (size_t i = 0; i < job->patches.count; i++) {
        const weft_patch *patch = &job->patches.items[i];
        own[SENT_CELLS] += weft_patch_cells(patch);
        job->measures[patch->peer][GHOST_TILES]++;
        job->measures[patch->peer][GHOST_CELLS] += weft_patch_cells(patch);
    }
    return acquaint(job, rank);
}

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static void take_worst(const estimate *job, weft_space_info *worst)
{
    *worst = (weft_space_info){0};
    for (int rank = 0; rank < job->ranks; rank++) {
        const int64_t *own = job->measures[rank];
        worst->rows = larger(worst->rows, own[OWN_ROWS]);
        worst->peers = (int)larger(worst->peers, own[PEERS]);
        worst->ghost_cells = larger(worst->ghost_cells, own[GHOST_CELLS]);
        worst->bookkeeping_bytes =
            larger(worst->bookkeeping_bytes,
                   weft_bookkeeping_bytes(own[OWN_TILES] + own[GHOST_TILES], own[SENT_CELLS],
                                          own[GHOST_CELLS], job->ranks));
    }
    worst->ghosts = (int64_t)weft_rint_f64((double)worst->ghost_cells * job->rows_per_cell);
}

static weft_status run(estimate *job, int64_t total, weft_space_info *worst)
{
    weft_context *context = job->context;
    WEFT_TRY(weft_partition_find(context, &job->grid, count_below, job, total, job->ranks,
                                 job->splitters));
    weft_status status = WEFT_OK;
    for (int rank = context->rank; status == WEFT_OK && rank < job->ranks; rank += context->ranks)
        status = measure_rank(job, rank);
    WEFT_TRY(weft_agree(context, status));
    weft_route route = {0};
    acquaintance *kept = NULL;
    status = count_peers(job, &route, &kept);
    weft_route_free(&route);
    free(kept);
    WEFT_TRY(status);
    WEFT_TRY(
        weft_host_allreduce(context, job->measures[0], job->ranks * MEASURES, WEFT_REDUCE_SUM));
    take_worst(job, worst);
    return WEFT_OK;
}

weft_status weft_space_estimate(weft_context *context, const weft_box *box,
                                const weft_space_options *options, int64_t total, int ranks,
                                const weft_space_info **worst)
{
    estimate job = {.context = context, .ranks = ranks};
    *worst = &context->estimate;
    weft_status status = prepare(&job, box, options, total);
    status = weft_agree_on(context, status, "what they estimate",
                           (uint64_t)total * RANKS_MAX + (uint64_t)ranks + job.tile_count);
    if (status == WEFT_OK)
        status = run(&job, total, &context->estimate);
    free(job.tiles);
    free(job.cells_before);
    free(job.splitters);
    free(job.measures);
    free(job.patches.items);
    free(job.found);
    return status;
}
