/* The host's copy of a table, and brute force on it. */
#include "tests/promise/scenario.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In the global order, on rank 0. `rows` holds each rank's count there. */
static char *gather_field(weft_table *table, const weft_field *field, const int *rows, int bytes)
{
    weft_context *context = weft_table_context(table);
    int64_t own = weft_table_rows(table);
    void *mine = test_host((size_t)own * (size_t)bytes);
    if (weft_table_read(table, field->name, field->type, 0, own, mine) != WEFT_OK)
        test_abort("%s", weft_error(context));
    int counts[RANKS_MAX];
    int offsets[RANKS_MAX];
    int sum = 0;
    for (int rank = 0; rank < weft_ranks(context); rank++) {
        offsets[rank] = sum;
        sum += counts[rank] = rows[rank] * bytes;
    }
    char *all = test_host((size_t)sum);
    MPI_Gatherv(mine, (int)own * bytes, MPI_BYTE, all, counts, offsets, MPI_BYTE, 0,
                weft_comm(context));
    return all;
}

static int compare_ids(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static size_t row_bytes(const weft_field *field)
{
    return weft_type_size(field->type) * (size_t)field->width;
}

static void order_by_id(table_copy *copy)
{
    size_t rows = (size_t)copy->rows;
    const uint64_t *id = copy_field(copy, "id");
    struct {
        uint64_t id;
        size_t row;
    } *order = test_host(rows * sizeof *order);
    for (size_t i = 0; i < rows; i++) {
        order[i].id = id[i];
        order[i].row = i;
    }
    qsort(order, rows, sizeof *order, compare_ids);
    for (weft_field *field = copy->field; field < copy->field + copy->fields; field++) {
        size_t bytes = row_bytes(field);
        char *sorted = test_host(rows * bytes);
        for (size_t i = 0; i < rows; i++)
            memcpy(sorted + i * bytes, (char *)field->data + order[i].row * bytes, bytes);
        field->data = sorted;
    }
    copy->id = copy_field(copy, "id");
}

static void widen_positions(table_copy *copy)
{
    const void *raw = copy_field(copy, "position");
    uint64_t *wide = test_host((size_t)copy->rows * 3 * sizeof *wide);
    for (int64_t row = 0, at = 0; row < copy->rows; row++)
        for (int axis = 0; axis < copy->box.dimensions; axis++, at++)
            wide[3 * row + axis] = copy->box.bits == 64
                                       ? ((const uint64_t *)raw)[at]
                                       : (uint64_t)((const uint32_t *)raw)[at] << 32;
    copy->position = wide;
}

static uint64_t hash_bytes(uint64_t hash, const char *data, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, data + at, bytes - at < sizeof word ? bytes - at : sizeof word);
        hash = test_random(&hash) + word;
    }
    return hash;
}

void copy_table(weft_table *table, table_copy *copy)
{
    weft_context *context = weft_table_context(table);
    int own = (int)weft_table_rows(table);
    int rows[RANKS_MAX] = {0};
    MPI_Gather(&own, 1, MPI_INT, rows, 1, MPI_INT, 0, weft_comm(context));
    *copy = (table_copy){.box = *weft_table_box(table)};
    for (int rank = 0; rank < RANKS_MAX; rank++)
        copy->rows += rows[rank];
    while (weft_table_field_at(table, copy->fields))
        copy->fields++;
    copy->field = test_host((size_t)copy->fields * sizeof *copy->field);
    for (int i = 0; i < copy->fields; i++) {
        weft_field *field = &copy->field[i];
        *field = *weft_table_field_at(table, i);
        field->name = test_format("%s", field->name);
        field->data = gather_field(table, field, rows, (int)row_bytes(field));
        if (!(field->flags & WEFT_SCRATCH))
            copy->order_hash =
                hash_bytes(copy->order_hash, field->data, (size_t)copy->rows * row_bytes(field));
    }
    order_by_id(copy);
    widen_positions(copy);
}

const void *copy_field(const table_copy *copy, const char *name)
{
    for (int i = 0; i < copy->fields; i++)
        if (strcmp(copy->field[i].name, name) == 0)
            return copy->field[i].data;
    test_abort("no field is named %s", name);
}

int64_t copy_find(const table_copy *copy, uint64_t id)
{
    const uint64_t *found = bsearch(&id, copy->id, (size_t)copy->rows, sizeof id, compare_ids);
    return found ? found - copy->id : -1;
}

/* Whether `count` of the `among` weights add up to `sum`. */
static bool some_add_up(const uint64_t *weights, uint64_t among, uint64_t count, uint64_t sum)
{
    if (count == 0 || count > among)
        return count == 0 && sum == 0;
    return some_add_up(weights + 1, among - 1, count - 1, sum - weights[0]) ||
           some_add_up(weights + 1, among - 1, count, sum);
}

/* With more doubtful pairs than this, a row's count is bounded and its sum is not checked. */
enum {
    DOUBTS_MAX = 12
};

bool copy_has_neighbours(const table_copy *own, int64_t row, const table_copy *other, double radius,
                         const uint64_t *weights, uint64_t count, uint64_t sum)
{
    const weft_box *box = &own->box;
    const uint64_t *here = own->position + 3 * row;
    /* Most rows are too far along one axis alone: the one on which the radius spans least. */
    double reach[3] = {radius, radius, radius}, share[3];
    box_to_fractions(box, reach, share);
    int longest = 0;
    for (int axis = 0; axis < box->dimensions; axis++)
        longest = share[axis] < share[longest] ? axis : longest;
    uint64_t near = (uint64_t)fmin(1.001 * share[longest] * 0x1p64, 0x1p63);
    uint64_t window = near >> 63 ? UINT64_MAX : 2 * near;
    uint64_t doubtful[DOUBTS_MAX];
    uint64_t doubts = 0;
    for (int64_t j = 0; j < other->rows; j++) {
        const uint64_t *there = other->position + 3 * j;
        if (there[longest] - here[longest] + near > window || there == here)
            continue;
        double d[3], size[3], r2 = 0, rounding = 0;
        for (int axis = 0; axis < 3; axis++) {
            uint64_t up = there[axis] - here[axis];
            bool upwards = box->open[axis] ? there[axis] > here[axis] : up < 0 - up;
            d[axis] = (upwards ? (double)up : -(double)(0 - up)) * 0x1p-64 / radius;
        }
        box_to_vector(box, d, size);
        for (int axis = 0; axis < 3; axis++) {
            r2 += d[axis] * d[axis];
            rounding += size[axis] * fabs(d[axis]) * (box->bits == 32 ? 1e-6 : 1e-14);
        }
        if (r2 < 1 - rounding) {
            count--;
            sum -= weights[j];
        } else if (r2 < 1 + rounding) {
            doubtful[doubts++ % DOUBTS_MAX] = weights[j];
        }
    }
    return doubts > DOUBTS_MAX ? count <= doubts : some_add_up(doubtful, doubts, count, sum);
}
