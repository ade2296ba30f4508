/* weft diff: where two files differ. Rows are matched by id, since runs that have drifted apart
 * keep them in different orders. */
#include "apps/commands/files.h"
#include "apps/formats/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: weft diff A B\n"
    "Compare two checkpoints, snapshots or plain files, bit for bit. For each field that differs,\n"
    "show the first id at which it does and the largest difference. Rows are matched by id.\n"
    "The exit status is 0 if the files hold the same state, and 1 if not.\n\n" HELP_OPTION;

typedef struct comparison {
    weft_context *context;
    const char *paths[2];
    weft_file *files[2];
    int64_t differences;
} comparison;

typedef struct keyed_row {
    uint64_t id;
    int64_t row;
} keyed_row;

/* The rows that two tables share. Without ids, `rows` are NULL and row i matches row i. */
typedef struct matching {
    const weft_file_table *tables[2];
    keyed_row *rows[2];
    int64_t count;
} matching;

/* Both files' arrays of one field. */
typedef struct field_pair {
    weft_type type;
    int width;
    void *data[2];
    const weft_box *box; /* if the field is the position */
} field_pair;

PRINTF_LIKE(2) static void report(comparison *both, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    both->differences++;
}

static weft_status allocate(comparison *both, int64_t rows, size_t row_bytes, void **memory)
{
    *memory = calloc((size_t)rows + 1, row_bytes + !row_bytes);
    if (*memory)
        return WEFT_OK;
    weft_fail(both->context, WEFT_ERROR_MEMORY,
              "out of host memory: one field of each file must fit in it");
    return WEFT_ERROR_MEMORY;
}

static int by_id(const void *a, const void *b)
{
    const keyed_row *left = a, *right = b;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

static const weft_file_field *id_field(const weft_file_table *table)
{
    const weft_file_field *id = weft_file_field_find(table, "id");
    return id && id->width == 1 && !is_real(id->type) && *table->name ? id : NULL;
}

static weft_status sort_ids(comparison *both, int side, matching *match)
{
    const weft_file_table *table = match->tables[side];
    WEFT_TRY(allocate(both, table->rows, sizeof(keyed_row), (void **)&match->rows[side]));
    keyed_row *rows = match->rows[side];
    uint64_t *ids;
    WEFT_TRY(allocate(both, table->rows, sizeof *ids, (void **)&ids));
    weft_status status =
        weft_file_read(both->files[side], id_field(table), WEFT_U64, 0, table->rows, ids);
    for (int64_t row = 0; row < table->rows; row++)
        rows[row] = (keyed_row){ids[row], row};
    free(ids);
    qsort(rows, (size_t)table->rows, sizeof *rows, by_id);
    return status;
}

/* Keeps the ids that both tables have, and reports the others. */
static void intersect(comparison *both, matching *match)
{
    int64_t next[2] = {0}, alone[2] = {0};
    uint64_t first_alone[2] = {0};
    keyed_row *a = match->rows[0], *b = match->rows[1];
    bool reordered = false;
    for (;;) {
        bool more_a = next[0] < match->tables[0]->rows, more_b = next[1] < match->tables[1]->rows;
        if (!more_a && !more_b)
            break;
        if (more_a && more_b && a[next[0]].id == b[next[1]].id) {
            reordered = reordered || a[next[0]].row != b[next[1]].row;
            a[match->count] = a[next[0]++];
            b[match->count++] = b[next[1]++];
            continue;
        }
        int side = !more_a || (more_b && b[next[1]].id < a[next[0]].id);
        if (alone[side]++ == 0)
            first_alone[side] = match->rows[side][next[side]].id;
        next[side]++;
    }
    const char *name = match->tables[0]->name;
    for (int side = 0; side < 2; side++)
        if (alone[side])
            report(both, "%s: %" PRId64 " id%s only in %s, first id %" PRIu64, name, alone[side],
                   alone[side] == 1 ? " is" : "s are", both->paths[side], first_alone[side]);
    if (reordered && !alone[0] && !alone[1])
        printf("%s: the rows are in another order\n", name);
}

static weft_status match_rows(comparison *both, matching *match)
{
    const weft_file_table *a = match->tables[0], *b = match->tables[1];
    if (id_field(a) && id_field(b)) {
        WEFT_TRY(sort_ids(both, 0, match));
        WEFT_TRY(sort_ids(both, 1, match));
        intersect(both, match);
        return WEFT_OK;
    }
    if (a->rows != b->rows)
        report(both, "%s: %" PRId64 " and %" PRId64 " rows", a->name, a->rows, b->rows);
    match->count = a->rows < b->rows ? a->rows : b->rows;
    return WEFT_OK;
}

/* One element of one pair of rows. */
typedef struct place {
    int64_t pair;
    int element;
} place;

static size_t index_of(const matching *match, const field_pair *field, int side, place at)
{
    int64_t row = match->rows[side] ? match->rows[side][at.pair].row : at.pair;
    return (size_t)row * (size_t)field->width + (size_t)at.element;
}

/* Negative if the bits are the same. Positions are compared the short way round a periodic axis,
 * and a NaN is infinitely far from any number. */
static long double distance(const matching *match, const field_pair *field, place at)
{
    size_t size = weft_type_size(field->type);
    size_t i = index_of(match, field, 0, at), j = index_of(match, field, 1, at);
    if (memcmp((char *)field->data[0] + i * size, (char *)field->data[1] + j * size, size) == 0)
        return -1;
    long double a = number_at(field->type, field->data[0], i);
    long double b = number_at(field->type, field->data[1], j);
    if (!isfinite(a) || !isfinite(b))
        return isnan(a) && isnan(b) ? 0 : HUGE_VALL;
    const weft_box *box = field->box;
    if (box && at.element < box->dimensions && !box->open[at.element])
        return fabsl(
            remainderl(a - b, (long double)(box->upper[at.element] - box->lower[at.element])));
    return fabsl(a - b);
}

static void print_place(const matching *match, const field_pair *field, place at)
{
    if (match->rows[0])
        printf(" at id %" PRIu64, match->rows[0][at.pair].id);
    else if (*match->tables[0]->name)
        printf(" at row %" PRId64, at.pair);
    if (field->width > 1)
        printf(" [%d]", at.element);
    printf(" (%s and %s)",
           number_format(field->type, field->data[0], index_of(match, field, 0, at)).text,
           number_format(field->type, field->data[1], index_of(match, field, 1, at)).text);
}

static void compare_arrays(comparison *both, const matching *match, const field_pair *field,
                           const char *label)
{
    place first = {0}, worst = {0};
    long double largest = -1;
    int64_t rows = 0;
    for (place at = {0}; at.pair < match->count; at.pair++) {
        bool differs = false;
        for (at.element = 0; at.element < field->width; at.element++) {
            long double gap = distance(match, field, at);
            first = largest < 0 ? at : first;
            worst = gap > largest ? at : worst;
            largest = gap > largest ? gap : largest;
            differs = differs || gap >= 0;
        }
        rows += differs;
    }
    if (rows == 0)
        return;
    if (*match->tables[0]->name)
        printf("%s: %" PRId64 " of %" PRId64 " rows differ, first", label, rows, match->count);
    else
        printf("%s: differs", label);
    print_place(match, field, first);
    printf("; largest difference %.6Lg", largest);
    if (worst.pair != first.pair || worst.element != first.element)
        print_place(match, field, worst);
    putchar('\n');
    both->differences++;
}

static weft_status compare_field(comparison *both, const matching *match,
                                 const weft_file_field *const fields[2], const char *label)
{
    const weft_file_field *a = fields[0], *b = fields[1];
    if (a->type != b->type || a->width != b->width)
        report(both, "%s: %s x %d and %s x %d", label, weft_type_name(a->type), a->width,
               weft_type_name(b->type), b->width);
    if (a->width != b->width)
        return WEFT_OK;
    field_pair pair = {.type = a->type == b->type ? a->type : WEFT_F64, .width = a->width};
    if (strcmp(a->name, "position") == 0)
        pair.box = match->tables[0]->box;
    weft_status status = WEFT_OK;
    for (int side = 0; status == WEFT_OK && side < 2; side++) {
        int64_t rows = match->tables[side]->rows;
        size_t row_bytes = weft_type_size(pair.type) * (size_t)pair.width;
        status = allocate(both, rows, row_bytes, &pair.data[side]);
        if (status == WEFT_OK)
            status = weft_file_read(both->files[side], fields[side], pair.type, 0, rows,
                                    pair.data[side]);
    }
    if (status == WEFT_OK)
        compare_arrays(both, match, &pair, label);
    free(pair.data[0]);
    free(pair.data[1]);
    return status;
}

static weft_status compare_fields(comparison *both, const matching *match)
{
    const char *table = *match->tables[0]->name ? match->tables[0]->name : "values";
    bool moved = false;
    for (int side = 0; side < 2; side++) {
        const weft_file_field *fields[2];
        for (int f = 0; (fields[side] = weft_file_field_at(match->tables[side], f)); f++) {
            const char *name = fields[side]->name;
            char label[2 * WEFT_NAME_MAX + 2];
            snprintf(label, sizeof label, "%s/%s", table, name);
            fields[!side] = weft_file_field_find(match->tables[!side], name);
            /* The raw positions matter only where they show what the decoded ones do not. */
            if (match->tables[side]->box && strcmp(name, "position_raw") == 0 &&
                (moved || !fields[!side]))
                continue;
            int64_t before = both->differences;
            if (!fields[!side])
                report(both, "%s: only in %s", label, both->paths[side]);
            else if (side == 0)
                WEFT_TRY(compare_field(both, match, fields, label));
            moved = moved || (both->differences > before && strcmp(name, "position") == 0);
        }
    }
    return WEFT_OK;
}

static bool same_box(const weft_box *a, const weft_box *b)
{
    if (!a || !b || a->dimensions != b->dimensions)
        return a == b;
    for (int axis = 0; axis < a->dimensions; axis++)
        if (a->lower[axis] != b->lower[axis] || a->upper[axis] != b->upper[axis] ||
            a->open[axis] != b->open[axis] || a->tilt[axis] != b->tilt[axis])
            return false;
    return true;
}

static void compare_number(comparison *both, const char *table, const char *name, uint64_t a,
                           uint64_t b)
{
    if (a != b)
        report(both, "%s%s%s: %" PRIu64 " and %" PRIu64, table, *table ? ": " : "", name, a, b);
}

static bool are_both_ours(const comparison *both)
{
    return weft_file_describe(both->files[0])->kind != WEFT_FILE_PLAIN &&
           weft_file_describe(both->files[1])->kind != WEFT_FILE_PLAIN;
}

static weft_status compare_tables(comparison *both, const weft_file_table *a,
                                  const weft_file_table *b)
{
    if (!same_box(a->box, b->box))
        report(both, "%s: the boxes differ", a->name);
    if (are_both_ours(both)) {
        compare_number(both, a->name, "granule", (uint64_t)a->granule, (uint64_t)b->granule);
        compare_number(both, a->name, "next_id", a->next_id, b->next_id);
        compare_number(both, a->name, "first_newborn", a->first_newborn, b->first_newborn);
    }
    matching match = {.tables = {a, b}};
    weft_status status = match_rows(both, &match);
    if (status == WEFT_OK)
        status = compare_fields(both, &match);
    free(match.rows[0]);
    free(match.rows[1]);
    return status;
}

static weft_status compare_files(comparison *both)
{
    const weft_file_info *a = weft_file_describe(both->files[0]);
    const weft_file_info *b = weft_file_describe(both->files[1]);
    compare_number(both, "", "step", (uint64_t)a->step, (uint64_t)b->step);
    compare_number(both, "", "seed", a->seed, b->seed);
    if (are_both_ours(both))
        compare_number(both, "", "numerics version", (uint64_t)a->numerics_version,
                       (uint64_t)b->numerics_version);
    WEFT_TRY(compare_tables(both, a->values, b->values));
    for (int side = 0; side < 2; side++) {
        const weft_file_table *table;
        for (int t = 0; (table = weft_file_table_at(both->files[side], t)); t++) {
            const weft_file_table *other = weft_file_table_find(both->files[!side], table->name);
            if (!other)
                report(both, "%s: only in %s", table->name, both->paths[side]);
            else if (side == 0)
                WEFT_TRY(compare_tables(both, table, other));
        }
    }
    if (both->differences == 0)
        printf("%s and %s hold the same state\n", both->paths[0], both->paths[1]);
    return WEFT_OK;
}

int diff_command(int argc, char **argv)
{
    int result;
    if (!read_help_option(argc, argv, help, &result))
        return result;
    if (argc - optind != 2)
        return usage_error("give two files");

    comparison both = {.paths = {argv[optind], argv[optind + 1]}};
    weft_status status = file_context(&both.context);
    for (int side = 0; status == WEFT_OK && side < 2; side++)
        status = open_verified(both.context, both.paths[side], &both.files[side]);
    if (status == WEFT_OK && is_first_rank())
        status = compare_files(&both);
    weft_file_close(both.files[0]);
    weft_file_close(both.files[1]);
    result = command_end(both.context, status);
    return both.differences ? STATUS_FAILED : result;
}
