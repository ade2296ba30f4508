/* The grid of cells, and sets of its tiles. */
#include "lib/space/domain.h"
#include "lib/state/table.h"

#include <stdlib.h>

/* Cell numbers leave the top bit for WEFT_CELL_BORDER, even with loopback's second copy. */
#define TILES_MAX ((size_t)1 << (30 - WEFT_TILE_BITS))

/* Differences of coordinates wrap at half the span, which adjacent cells must not reach. */
#define OPEN_CELLS_MIN 4

double weft_least_width(const weft_space_options *options)
{
    return weft_max_f64(options->cell_width, options->radius + options->skin);
}

static weft_status check_axis(weft_context *context, const weft_frame *frame,
                              const weft_space_options *options, int axis)
{
    double span = weft_frame_height(frame, axis);
    bool open = frame->open >> axis & 1;
    if (!open && span < 2 * options->radius)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the periodic box is %g wide in %c: it must be at least twice the "
                         "radius, %g",
                         span, "xyz"[axis], options -> radius);
    if (open && span / weft_least_width(options) < OPEN_CELLS_MIN)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the open box and its reach span %g in %c, under four cells of %g: "
                         "enlarge the box or its reach",
                         span, "xyz"[axis], weft_least_width(options));
    return WEFT_OK;
}

static void divide_axis(const weft_frame *frame, double width, int axis, weft_grid *grid)
{
    bool open = frame->open >> axis & 1;
    double cells =
        weft_max_f64(weft_floor_f64(frame->height[axis] / width), open ? OPEN_CELLS_MIN : 1);
    grid->cells[axis] = (uint32_t)weft_min_f64(cells, WEFT_AXIS_CELLS_MAX);
    grid->wraps |= (unsigned)(!open && grid->cells[axis] >= 3) << axis;
    while ((grid->cells[axis] - 1) >> (WEFT_TILE_X_BITS + grid->curve_bits))
        grid->curve_bits++;
}

weft_status weft_grid_check(weft_context *context, const weft_frame *frame,
                            const weft_space_options *options)
{
    for (int axis = 0; axis < frame->dimensions; axis++)
        WEFT_TRY(check_axis(context, frame, options, axis));
    return WEFT_OK;
}

weft_status weft_grid_read(weft_context *context, const weft_frame *frame,
                           const weft_space_options *given, weft_space_options *options,
                           weft_grid *grid)
{
    WEFT_TRY(weft_options_read(context, "weft_space_options", given, options, sizeof *options));
    if (!(options->skin >= 0 && options->skin <= 1e15))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "a space's skin must not be negative: %g",
                         options->skin);
    double width = options->cell_width == 0 ? options->radius : options->cell_width;
    if (!(options->radius >= 1e-15 && width >= options->radius))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a space needs a radius of at least 1e-15, and cells at least that wide; "
                         "these are %g and %g",
                         options->radius, width);
    WEFT_TRY(weft_grid_check(context, frame, options));
    *grid = weft_grid_lay(frame, options, context->numerics, 0);
    return WEFT_OK;
}

weft_grid weft_grid_lay(const weft_frame *frame, const weft_space_options *options, int numerics,
                        double width)
{
    weft_grid grid = {
        .cells = {1, 1, 1},
        .dimensions = frame->dimensions,
        .bits = frame->bits,
        .radius2 = options->radius * options->radius,
    };
    for (int axis = 0; axis < 3; axis++)
        grid.tile_bits[axis] = weft_tile_bits(frame->dimensions, axis);
    grid.radius2_f32 = (float)grid.radius2;
    for (int axis = 0; axis < frame->dimensions; axis++)
        divide_axis(frame, weft_max_f64(width, weft_least_width(options)), axis, &grid);
    if (numerics >= 2)
        grid.curve_bits = WEFT_CURVE_FITTED;
    return grid;
}

uint32_t weft_grid_tiles(const weft_grid *grid, int axis)
{
    return ((grid->cells[axis] - 1) >> grid->tile_bits[axis]) + 1;
}

uint32_t weft_grid_last(const weft_grid *grid, int axis, uint32_t along)
{
    uint32_t full = (1U << grid->tile_bits[axis]) - 1;
    return along + 1 == weft_grid_tiles(grid, axis) ? (grid->cells[axis] - 1) & full : full;
}

weft_tile_id weft_grid_step(const weft_grid *grid, weft_tile_id id, int direction, bool *wrapped)
{
    uint32_t to[3];
    *wrapped = false;
    for (int axis = 0; axis < 3; axis++, direction /= 3) {
        uint32_t tiles = weft_grid_tiles(grid, axis);
        to[axis] = weft_tile_axis(id, axis) + (uint32_t)(direction % 3 - 1);
        if (to[axis] < tiles)
            continue;
        if (!(grid->wraps >> axis & 1))
            return 0;
        to[axis] = to[axis] == tiles ? 0 : tiles - 1;
        *wrapped = true;
    }
    return weft_tile_id_of(to[0], to[1], to[2]);
}

static weft_tile_entry *entry_of(const weft_tile_set *set, weft_tile_id id)
{
    return set->directory + weft_directory_find(set->directory, set->mask, id);
}

bool weft_tile_set_has(const weft_tile_set *set, weft_tile_id id)
{
    return set->directory && entry_of(set, id)->id;
}

/* The directory stays at most a quarter full, so that most searches end at their first entry. */
static weft_status grow(weft_context *context, weft_tile_set *set)
{
    size_t entries = set->directory ? 2 * ((size_t)set->mask + 1) : 64;
    weft_tile_set larger = {.count = set->count, .mask = (uint32_t)(entries - 1)};
    weft_status status = weft_host_alloc(context, entries / 4, sizeof *set->tiles, &larger.tiles);
    if (status == WEFT_OK)
        status = weft_host_alloc(context, entries, sizeof *set->directory, &larger.directory);
    for (size_t i = 0; status == WEFT_OK && i < set->count; i++) {
        larger.tiles[i] = set->tiles[i];
        entry_of(&larger, set->tiles[i].id)->id = set->tiles[i].id;
    }
    weft_tile_set unwanted = status == WEFT_OK ? *set : larger;
    if (status == WEFT_OK)
        *set = larger;
    weft_tile_set_free(&unwanted);
    return status;
}

weft_status weft_tile_set_add(weft_context *context, weft_tile_set *set, const weft_grid *grid,
                              weft_tile_id id)
{
    if (weft_tile_set_has(set, id))
        return WEFT_OK;
    if (set->count + 1 == TILES_MAX)
        return weft_fail(context, WEFT_ERROR_MEMORY,
                         "one rank's rows are spread over 2^30 cells: use a larger cell_width, "
                         "or more ranks");
    if (!set->directory || 4 * set->count > set->mask)
        WEFT_TRY(grow(context, set));
    entry_of(set, id)->id = id;
    set->tiles[set->count++] = (weft_keyed_tile){weft_tile_key(grid, id), id};
    return WEFT_OK;
}

int weft_compare_tiles(const void *a, const void *b)
{
    uint64_t first = ((const weft_keyed_tile *)a)->key;
    uint64_t second = ((const weft_keyed_tile *)b)->key;
    return (first > second) - (first < second);
}

size_t weft_tiles_before(const weft_keyed_tile *tiles, size_t count, weft_cell_key key)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (tiles[middle].key + WEFT_TILE_CELLS <= key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

void weft_tile_set_number(weft_tile_set *set)
{
    if (set->count)
        qsort(set->tiles, set->count, sizeof *set->tiles, weft_compare_tiles);
    for (size_t i = 0; i < set->count; i++)
        entry_of(set, set->tiles[i].id)->first_cell = (uint32_t)(i + 1) * WEFT_TILE_CELLS;
}

weft_cell_index weft_tile_set_cell(const weft_tile_set *set, weft_tile_id id)
{
    return id && set->directory ? entry_of(set, id)->first_cell : 0;
}

weft_cell_index weft_tile_set_bound(const weft_tile_set *set, weft_cell_key key)
{
    size_t before = weft_tiles_before(set->tiles, set->count, key);
    bool inside = before < set->count && set->tiles[before].key < key;
    return (uint32_t)((before + 1) * WEFT_TILE_CELLS + (inside ? key % WEFT_TILE_CELLS : 0));
}

/* The way along one axis to a cell in a tile or one step outside it. */
typedef struct hop {
    int side;      /* 0, 1 or 2: in the tile before, this one, or the one after */
    uint32_t cell; /* along that tile */
} hop;

static hop hop_to(const weft_grid *grid, weft_tile_id id, int axis, int cell)
{
    uint32_t along = weft_tile_axis(id, axis);
    if (cell < 0)
        return (hop){0,
                     weft_grid_last(grid, axis, (along ? along : weft_grid_tiles(grid, axis)) - 1)};
    return (uint32_t)cell > weft_grid_last(grid, axis, along) ? (hop){2, 0}
                                                              : (hop){1, (uint32_t)cell};
}

void weft_tile_describe(const weft_grid *grid, const weft_tile_set *set, uint32_t wrap_shift,
                        weft_tile_id id, weft_tile *tile)
{
    weft_cell_index around[WEFT_DIRECTIONS];
    for (int direction = 0; direction < WEFT_DIRECTIONS; direction++) {
        bool wrapped;
        weft_cell_index cell =
            weft_tile_set_cell(set, weft_grid_step(grid, id, direction, &wrapped));
        around[direction] = cell && wrapped ? cell + wrap_shift : cell;
    }
    tile->last = (uint16_t)weft_grid_last(grid, 0, weft_tile_axis(id, 0));
    tile->before = (uint16_t)hop_to(grid, id, 0, -1).cell;
    int reach = grid->dimensions == 3;
    for (int z = -reach; z < (1 << grid->tile_bits[2]) + reach; z++) {
        for (int y = -1; y <= 1 << grid->tile_bits[1]; y++) {
            hop across = hop_to(grid, id, 1, y);
            hop up = hop_to(grid, id, 2, z);
            const weft_cell_index *row = &around[3 * across.side + 9 * up.side];
            uint32_t within = (up.cell << grid->tile_bits[1] | across.cell) << WEFT_TILE_X_BITS;
            int line = weft_ring_line(grid->dimensions, y, z);
            tile->first_cell[WEFT_BEFORE][line] = row[0] ? row[0] + within + tile->before : 0;
            tile->first_cell[WEFT_ALONGSIDE][line] = row[1] ? row[1] + within : 0;
            tile->first_cell[WEFT_AFTER][line] = row[2] ? row[2] + within : 0;
        }
    }
}

void weft_tile_set_free(weft_tile_set *set)
{
    free(set->tiles);
    free(set->directory);
    *set = (weft_tile_set){0};
}
