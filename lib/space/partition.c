/* Dividing the cells among the ranks, and finding the cells that other ranks need as ghosts. */
#include "lib/keys/sort/sort.h"
#include "lib/space/domain.h"
#include "lib/state/table.h"

#include <stdlib.h>

weft_status weft_partition_find(weft_context *context, const weft_grid *grid,
                                weft_count_below below, void *state, int64_t total, int ranks,
                                weft_cell_key *splitters)
{
    int64_t *targets;
    weft_status status =
        weft_agree(context, weft_host_alloc(context, (size_t)ranks, sizeof *targets, &targets));
    for (int rank = 0; status == WEFT_OK && rank < ranks; rank++)
        targets[rank] = weft_even_split(total, 1, ranks, rank);
    uint64_t end = (uint64_t)1 << weft_cell_key_bits(grid);
    if (status == WEFT_OK && splitters[ranks] == UINT64_MAX)
        status = weft_adjust_splitters(context, below, state, 0, end, targets + 1, ranks - 1,
                                       total / ranks / 1024, splitters + 1);
    else if (status == WEFT_OK)
        status = weft_find_splitters(context, below, state, 0, end, targets + 1, ranks - 1,
                                     splitters + 1);
    free(targets);
    status = weft_agree(context, status);
    splitters[0] = 0;
    splitters[ranks] = status == WEFT_OK ? UINT64_MAX : 0;
    return status;
}

bool weft_partition_touches(const weft_partition *partition, weft_cell_key key)
{
    const weft_cell_key *own = partition->splitters + partition->rank;
    return own[0] < own[1] && key < own[1] && key + WEFT_TILE_CELLS > own[0];
}

static int owner_of(const weft_partition *partition, weft_cell_key key)
{
    const weft_cell_key *splitters = partition->splitters;
    if (key >= splitters[partition->rank] && key < splitters[partition->rank + 1])
        return partition->rank;
    int low = 0;
    for (int high = partition->ranks; high - low > 1;) {
        int middle = low + (high - low) / 2;
        *(splitters[middle] <= key ? &low : &high) = middle;
    }
    return low;
}

/* Cells of a tile, with both ends included. */
typedef struct block {
    uint32_t first[3], last[3];
} block;

/* The search for one tile's patches, which are those from `first_patch` on. */
typedef struct search {
    weft_context *context;
    const weft_partition *partition;
    weft_keyed_tile tile;
    weft_patches *patches;
    size_t first_patch;
} search;

weft_status weft_patches_add(weft_context *context, weft_patches *patches, weft_patch patch)
{
    if (patches->count == patches->room) {
        size_t room = 2 * patches->room + 64;
        weft_patch *items = realloc(patches->items, room * sizeof *items);
        if (!items) {
            weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory");
            return WEFT_ERROR_MEMORY;
        }
        *patches = (weft_patches){items, patches->count, room};
    }
    patches->items[patches->count++] = patch;
    return WEFT_OK;
}

static weft_status find_patch(const search *job, int peer, weft_patch **patch)
{
    weft_patches *patches = job->patches;
    size_t at = job->first_patch;
    while (at < patches->count && patches->items[at].peer != peer)
        at++;
    if (at == patches->count)
        WEFT_TRY(weft_patches_add(job->context, patches,
                                  (weft_patch){job->tile, .peer = peer, .also = WEFT_NOBODY}));
    *patch = &patches->items[at];
    return WEFT_OK;
}

/* Gives the peer the tile's cells that adjoin the cells `theirs` of the tile in `direction`. */
static weft_status mark(const search *job, int peer, int direction, const block *theirs)
{
    const weft_grid *grid = job->partition->grid;
    block mine;
    for (int axis = 0; axis < 3; axis++, direction /= 3) {
        uint32_t last = weft_grid_last(grid, axis, weft_tile_axis(job->tile.id, axis));
        if (direction % 3 == 1) {
            mine.first[axis] = theirs->first[axis] - (theirs->first[axis] > 0);
            mine.last[axis] = theirs->last[axis] + (theirs->last[axis] < last);
        } else {
            mine.first[axis] = mine.last[axis] = direction % 3 ? last : 0;
        }
    }
    weft_patch *patch;
    WEFT_TRY(find_patch(job, peer, &patch));
    uint32_t xs = (uint32_t)(((uint64_t)2 << mine.last[0]) - ((uint64_t)1 << mine.first[0]));
    for (uint32_t z = mine.first[2]; z <= mine.last[2]; z++)
        for (uint32_t y = mine.first[1]; y <= mine.last[1]; y++)
            patch->line[z << grid->tile_bits[1] | y] |= xs;
    return WEFT_OK;
}

/* The layer of a tile that faces the tile from which it lies in `direction`. */
static block facing_layer(const weft_grid *grid, weft_tile_id id, int direction)
{
    block layer;
    for (int axis = 0; axis < 3; axis++, direction /= 3) {
        uint32_t last = weft_grid_last(grid, axis, weft_tile_axis(id, axis));
        layer.first[axis] = direction % 3 == 0 ? last : 0;
        layer.last[axis] = direction % 3 == 2 ? 0 : last;
    }
    return layer;
}

/* For a tile that a splitter runs through. */
static weft_status mark_by_cell(const search *job, weft_cell_key key, int direction,
                                const block *layer)
{
    const weft_partition *partition = job->partition;
    for (uint32_t z = layer->first[2]; z <= layer->last[2]; z++) {
        for (uint32_t y = layer->first[1]; y <= layer->last[1]; y++) {
            weft_cell_key line =
                key + (uint64_t)(z << partition->grid->tile_bits[1] | y) * WEFT_TILE_X;
            for (uint32_t x = layer->first[0]; x <= layer->last[0]; x++) {
                int owner = owner_of(partition, line + x);
                block cell = {{x, y, z}, {x, y, z}};
                if (owner != partition->rank)
                    WEFT_TRY(mark(job, owner, direction, &cell));
            }
        }
    }
    return WEFT_OK;
}

static weft_status look_towards(const search *job, int direction)
{
    const weft_partition *partition = job->partition;
    bool wrapped;
    weft_tile_id id = weft_grid_step(partition->grid, job->tile.id, direction, &wrapped);
    if (!id)
        return WEFT_OK;
    weft_cell_key key = weft_tile_key(partition->grid, id);
    int owner = owner_of(partition, key);
    bool whole = key + WEFT_TILE_CELLS <= partition->splitters[owner + 1];
    if (whole && owner == partition->rank && !(wrapped && partition->loopback))
        return WEFT_OK;
    block layer = facing_layer(partition->grid, id, direction);
    return whole ? mark(job, owner, direction, &layer) : mark_by_cell(job, key, direction, &layer);
}

int weft_patch_cells(const weft_patch *patch)
{
    int cells = 0;
    for (int line = 0; line < WEFT_TILE_LINES; line++)
        cells += __builtin_popcount(patch->line[line]);
    return cells;
}

/* Takes out the cells that the rank does not own, and then the patches that are empty. */
static void keep_own_cells(const search *job)
{
    const weft_cell_key *own = job->partition->splitters + job->partition->rank;
    weft_cell_key key = job->tile.key;
    bool split = key < own[0] || key + WEFT_TILE_CELLS > own[1];
    weft_patches *patches = job->patches;
    size_t kept = job->first_patch;
    for (size_t i = job->first_patch; i < patches->count; i++) {
        weft_patch *patch = &patches->items[i];
        for (uint32_t cell = 0; split && cell < WEFT_TILE_CELLS; cell++)
            if (key + cell < own[0] || key + cell >= own[1])
                patch->line[cell / WEFT_TILE_X] &= ~(1U << cell % WEFT_TILE_X);
        if (weft_patch_cells(patch))
            patches->items[kept++] = *patch;
    }
    patches->count = kept;
}

static int compare_patches(const void *a, const void *b)
{
    const weft_patch *first = a;
    const weft_patch *second = b;
    if (first->peer != second->peer)
        return first->peer < second->peer ? -1 : 1;
    return weft_compare_tiles(&first->tile, &second->tile);
}

void weft_patches_sort(weft_patches *patches)
{
    if (patches->count)
        qsort(patches->items, patches->count, sizeof *patches->items, compare_patches);
}

weft_status weft_patches_find(weft_context *context, const weft_partition *partition,
                              const weft_keyed_tile *tiles, size_t count, weft_patches *patches)
{
    patches->count = 0;
    if (partition->ranks == 1 && !partition->loopback)
        return WEFT_OK;
    for (size_t i = 0; i < count; i++) {
        search job = {context, partition, tiles[i], patches, patches->count};
        for (int direction = 0; direction < WEFT_DIRECTIONS; direction++)
            WEFT_TRY(look_towards(&job, direction));
        keep_own_cells(&job);
    }
    weft_patches_sort(patches);
    return WEFT_OK;
}

/* A patch starts with its tile, so weft_compare_tiles serves for it. */
weft_status weft_patches_introduce(weft_context *context, weft_patches *patches)
{
    size_t count = patches->count;
    if (count)
        qsort(patches->items, count, sizeof *patches->items, weft_compare_tiles);
    for (size_t i = 0, first = 0; i < count; i++) {
        weft_tile_id id = patches->items[i].tile.id;
        first = patches->items[first].tile.id == id ? first : i;
        for (size_t other = first; other < count && patches->items[other].tile.id == id; other++) {
            weft_patch shared = patches->items[i];
            shared.also = patches->items[other].peer;
            for (int line = 0; line < WEFT_TILE_LINES; line++)
                shared.line[line] &= patches->items[other].line[line];
            if (other != i && weft_patch_cells(&shared))
                WEFT_TRY(weft_patches_add(context, patches, shared));
        }
    }
    return WEFT_OK;
}

int64_t weft_bookkeeping_bytes(int64_t tiles, int64_t sent_cells, int64_t received_cells, int ranks)
{
    const int64_t word = sizeof(uint32_t);
    /* A count and a start for each cell; which are traded; links; at most 8 directory entries. */
    int64_t for_tile = WEFT_TILE_CELLS * 2 * word + WEFT_TILE_CELLS / 4 +
                       (int64_t)(sizeof(weft_tile) + 8 * sizeof(weft_tile_entry));
    for (uint32_t width = WEFT_PART_WIDTH_MIN; width <= WEFT_PART_WIDTH_MAX; width++)
        for_tile += (WEFT_TILE_X + width - 1) / width * word;
    /* A traded cell has its targets, their start, and its ghosts' count and running sum. A sent one
     * is also listed, with a count and a running sum, for its peer and again as a border. */
    return (tiles + 1) * for_tile + sent_cells * 10 * word + received_cells * 5 * word +
           (ranks + 1) * (int64_t)sizeof(uint64_t);
}
