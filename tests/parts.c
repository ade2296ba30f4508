/* The parts of tiles that a GPU's blocks take, checked against the cells of the sorted rows. */
#include "lib/space/space.h"
#include "tests/harness.h"

#include <string.h>

enum {
    TRIALS = 12,
    ROWS = 4000
};

/* The rows fill only some of the box, so that ranks lack tiles. */
static weft_table *scatter_rows(weft_context *context, uint64_t *stream)
{
    weft_box box = {sizeof box, .dimensions = 2 + (int)test_random_below(stream, 2)};
    for (int axis = 0; axis < box.dimensions; axis++)
        box.upper[axis] = 3 + 100 * test_random_unit(stream);
    weft_table *table;
    CHECK_OK(weft_table_open(context, "rows", NULL, &table));
    CHECK_OK(weft_table_add_position(table, &box));
    CHECK_OK(weft_table_generate(table, ROWS));
    double filled = 0.3 + 0.7 * test_random_unit(stream);
    int64_t rows = weft_table_rows(table);
    double *position = test_host(3 * (size_t)rows * sizeof *position);
    uint64_t own = test_random(stream) + (uint64_t)weft_rank(context);
    for (int64_t i = 0; i < rows * box.dimensions; i++)
        position[i] = filled * box.upper[i % box.dimensions] * test_random_unit(&own);
    CHECK_OK(weft_table_write(table, "position", WEFT_F64, 0, rows, position));
    return table;
}

static void check_width(weft_space *space, const weft_cell_index *cell, uint32_t width)
{
    enum {
        INTERIOR = 1,
        BORDER
    };
    weft_parts parts = space->plan.parts[width - WEFT_PART_WIDTH_MIN];
    uint32_t *list = test_host(parts.count * sizeof *list);
    CHECK_OK(weft_download(space->context, list, parts.list, parts.count * sizeof *list));
    size_t columns = (size_t)space->plan.cells / WEFT_TILE_CELLS * WEFT_TILE_X;
    uint8_t *taken = memset(test_host(columns), 0, columns);
    for (uint32_t i = 0; i < parts.count; i++) {
        for (uint32_t x = 0; x < width && list[i] % WEFT_TILE_X + x < WEFT_TILE_X; x++) {
            CHECK(!taken[list[i] + x]);
            taken[list[i] + x] = i < parts.interior ? INTERIOR : BORDER;
        }
    }
    for (int64_t row = 0; row < weft_table_rows(space->lists[0].table); row++) {
        weft_cell_index plain = cell[row] & ~WEFT_CELL_BORDER;
        uint8_t kind = taken[plain / WEFT_TILE_CELLS * WEFT_TILE_X + plain % WEFT_TILE_X];
        CHECK(kind == BORDER || (kind == INTERIOR && plain == cell[row]));
    }
    CHECK(!space->plan.whole || parts.interior == parts.count);
}

static void each_row_is_in_one_part(weft_context *context)
{
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        uint64_t stream = seed;
        weft_table *table = scatter_rows(context, &stream);
        weft_space_options options = {.size = sizeof options,
                                      .radius = 1,
                                      .cell_width = 1,
                                      .loopback = weft_ranks(context) == 1 && seed % 2};
        weft_space *space;
        CHECK_OK(weft_space_create(table, &options, &space));
        CHECK_OK(weft_space_update(space));
        size_t bytes = (size_t)weft_table_rows(table) * sizeof(weft_cell_index);
        weft_cell_index *cell = test_host(bytes);
        CHECK_OK(weft_download(context, cell, space->lists[0].cell.data, bytes));
        for (uint32_t width = WEFT_PART_WIDTH_MIN; width <= WEFT_PART_WIDTH_MAX; width++)
            check_width(space, cell, width);
        weft_context_clear(context);
    }
}

static const test_case cases[] = {
    {"each row is in one part, and the border's are in its parts", each_row_is_in_one_part, 0},
};

TEST_MAIN(cases)
