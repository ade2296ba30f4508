/* The blocks of rows that every export reads. */
#include "apps/formats/tracks.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 1 << 24,
    /* In order of id, each block takes a pass over the whole file. */
    SORTED_BLOCK_BYTES = 1 << 29,
    PIECE_BYTES = 1 << 22
};

static size_t row_bytes(const weft_file_field *field)
{
    return weft_type_size(field->type) * (size_t)field->width;
}

static bool add_column(export_source *source, const weft_file_field *field)
{
    export_column *column = &source->columns[source->column_count++];
    *column = (export_column){field, calloc((size_t)source->block_rows, row_bytes(field))};
    return column->data;
}

static bool is_counted(const export_source *source, const weft_file_field *field)
{
    return source->tracks && field == &source->tracks->image;
}

static bool allocate_columns(export_source *source)
{
    size_t bytes = sizeof *source->points;
    int fields = 0;
    for (; weft_file_field_at(source->table, fields); fields++)
        bytes += row_bytes(weft_file_field_at(source->table, fields));
    size_t rows = (source->place ? SORTED_BLOCK_BYTES : BLOCK_BYTES) / bytes;
    rows = (rows < (size_t)source->table->rows ? rows : (size_t)source->table->rows) + 1;
    source->block_rows = (int64_t)rows;
    source->points = calloc(rows, sizeof *source->points);
    source->columns = calloc((size_t)fields + 1, sizeof *source->columns);
    source->piece = source->place ? malloc(PIECE_BYTES) : NULL;
    if (!source->points || !source->columns || (source->place && !source->piece))
        return false;
    for (int f = 0; f < fields; f++) {
        const weft_file_field *field = weft_file_field_at(source->table, f);
        if (field == source->position || strcmp(field->name, "position_raw") == 0)
            continue;
        if (!add_column(source, field))
            return false;
    }
    return !source->tracks || !source->tracks->image.name ||
           add_column(source, &source->tracks->image);
}

weft_status export_open(export_source *source)
{
    source->position = weft_file_field_find(source->table, "position");
    if (!source->position || source->position->width < 2 || source->position->width > 3)
        return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                         "table '%s' has no field 'position' of 2 or 3 coordinates",
                         source->table->name);
    const weft_file_field *time =
        weft_file_field_find(weft_file_describe(source->file)->values, "weft.time");
    source->time = (double)NAN;
    source->loaded = -1;
    if (time && time->width == 1)
        WEFT_TRY(weft_file_read(source->file, time, WEFT_F64, 0, 1, &source->time));
    if (source->tracks)
        WEFT_TRY(tracks_begin(source));
    if (!allocate_columns(source))
        return weft_fail(source->context, WEFT_ERROR_MEMORY, "out of host memory");
    return WEFT_OK;
}

void export_close(export_source *source)
{
    for (int c = 0; c < source->column_count; c++)
        free(source->columns[c].data);
    free(source->columns);
    free(source->points);
    free(source->place);
    free(source->piece);
}

static weft_status read_field(const export_source *source, const weft_file_field *field,
                              weft_type type, void *data)
{
    if (!source->place)
        return weft_file_read(source->file, field, type, source->first, source->count, data);
    size_t bytes = weft_type_size(type) * (size_t)field->width;
    int64_t most = (int64_t)(PIECE_BYTES / bytes), rows = source->table->rows;
    for (int64_t first = 0; first < rows; first += most) {
        int64_t count = rows - first < most ? rows - first : most;
        WEFT_TRY(weft_file_read(source->file, field, type, first, count, source->piece));
        for (int64_t row = 0; row < count; row++) {
            int64_t at = source->place[first + row] - source->first;
            if (at >= 0 && at < source->count)
                memcpy((char *)data + at * bytes, (char *)source->piece + row * bytes, bytes);
        }
    }
    return WEFT_OK;
}

static weft_status read_block(export_source *source)
{
    for (int c = 0; c < source->column_count; c++) {
        const export_column *column = &source->columns[c];
        if (!is_counted(source, column->field))
            WEFT_TRY(read_field(source, column->field, column->field->type, column->data));
    }
    double *flat = (double *)source->points;
    WEFT_TRY(read_field(source, source->position, WEFT_F64, flat));
    /* Pairs spread out in place, from the end. */
    for (int64_t row = source->count - 1; source->position->width == 2 && row >= 0; row--) {
        double point[3] = {flat[2 * row], flat[2 * row + 1], 0};
        memcpy(source->points[row], point, sizeof point);
    }
    if (source->tracks && source->tracks->image.name)
        tracks_follow(source, source->columns[source->column_count - 1].data);
    source->loaded = source->first;
    return WEFT_OK;
}

weft_status export_scan(export_source *source,
                        weft_status (*visit)(const export_source *source, void *data), void *data)
{
    int64_t rows = source->table->rows;
    for (source->first = 0; source->first < rows; source->first += source->count) {
        int64_t left = rows - source->first;
        source->count = left < source->block_rows ? left : source->block_rows;
        if (source->loaded != source->first)
            WEFT_TRY(read_block(source));
        WEFT_TRY(visit(source, data));
    }
    return WEFT_OK;
}

const export_column *export_find(const export_source *source, const char *name)
{
    for (int c = 0; c < source->column_count; c++)
        if (strcmp(source->columns[c].field->name, name) == 0)
            return &source->columns[c];
    return NULL;
}

weft_status export_value(const export_source *source, const weft_file_field *value, weft_type type,
                         void **data)
{
    *data = value ? calloc((size_t)value->width + 1, weft_type_size(type)) : NULL;
    if (!value)
        return WEFT_OK;
    return *data ? weft_file_read(source->file, value, type, 0, 1, *data)
                 : weft_fail(source->context, WEFT_ERROR_MEMORY, "out of host memory");
}

bool export_is_vector(const export_source *source, const export_column *column)
{
    const weft_file_field *field = column->field;
    return field->width == source->position->width &&
           (is_real(field->type) || strcmp(field->name, "image") == 0);
}

void export_print(FILE *out, const export_column *column, int64_t row)
{
    size_t width = (size_t)column->field->width;
    for (size_t i = (size_t)row * width; i < (size_t)(row + 1) * width; i++)
        fprintf(out, " %s", number_format(column->field->type, column->data, i).text);
}

void export_print_vector(FILE *out, const export_column *column, int64_t row)
{
    if (column)
        export_print(out, column, row);
    for (int axis = column ? column->field->width : 0; axis < 3; axis++)
        fputs(" 0", out);
}

void export_print_point(FILE *out, const double point[3])
{
    for (int axis = 0; axis < 3; axis++)
        fprintf(out, " %s", real_format(point[axis]).text);
}

export_cell export_cell_of(const weft_box *box)
{
    export_cell cell = {{0, 0, -0.5},
                        {{1, 0, 0}, {box->tilt[0], 1, 0}, {box->tilt[1], box->tilt[2], 1}}};
    for (int axis = 0; axis < box->dimensions; axis++) {
        cell.origin[axis] = box->lower[axis];
        cell.edges[axis][axis] = box->upper[axis] - box->lower[axis];
    }
    return cell;
}

bool export_is_tilted(const export_source *source)
{
    const weft_box *box = source->table->box;
    return box && (box->tilt[0] != 0 || box->tilt[1] != 0 || box->tilt[2] != 0);
}

weft_status export_text(export_frames *frames, const char *path, export_visit write)
{
    FILE *out = fopen(path, "w");
    weft_status status = out ? frames->each(frames, write, out) : WEFT_OK;
    bool failed = !out || ferror(out);
    failed = (out && fclose(out) != 0) || failed;
    if (failed && status == WEFT_OK)
        return weft_fail(frames->context, WEFT_ERROR_FILE, "cannot write %s: %s", frames->name,
                         strerror(errno));
    return status;
}
