/* VTKHDF for ParaView: an unstructured grid with a vertex for each row, since points that are in no
 * cell are not drawn. One frame makes version 1.0, and a trajectory version 2.0, whose frames
 * follow each other in every dataset. */
#include "apps/commands/commands.h"
#include "apps/formats/export.h"

#include <errno.h>
#include <hdf5.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/names.h>
#include <weft/private.h>

enum {
    VTK_VERTEX = 1,
    CHUNK_BYTES = 1 << 16
};

typedef struct grid {
    hid_t root;
    bool trajectory;
    int64_t frames, points; /* before the present frame */
    uint64_t fields;        /* a hash of the first frame's names, types and widths */
    int64_t *counting;      /* room for three numbers for each of a block's rows */
} grid;

/* A dataset's name, and what a row of it holds. A `width` of 0 makes it one-dimensional. */
typedef struct array {
    const char *group, *name;
    weft_type type;
    int width;
} array;

static hid_t native_type(weft_type type)
{
    if (is_real(type))
        return type == WEFT_F32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    const hid_t integers[] = {H5T_NATIVE_INT8,   H5T_NATIVE_UINT8, H5T_NATIVE_INT16,
                              H5T_NATIVE_UINT16, H5T_NATIVE_INT32, H5T_NATIVE_UINT32,
                              H5T_NATIVE_INT64,  H5T_NATIVE_UINT64};
    return integers[(type - WEFT_I8) & 7];
}

static hid_t create(hid_t root, const char *path, array a)
{
    int rank = a.width ? 2 : 1;
    hsize_t width = a.width ? (hsize_t)a.width : 1;
    const hsize_t empty[2] = {0, width}, most[2] = {H5S_UNLIMITED, width};
    const hsize_t chunk[2] = {CHUNK_BYTES / (width * weft_type_size(a.type)), width};
    hid_t space = H5Screate_simple(rank, empty, most);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE), link = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_chunk(creation, rank, chunk);
    H5Pset_create_intermediate_group(link, 1);
    hid_t dataset = H5Dcreate2(root, path, native_type(a.type), space, link, creation, H5P_DEFAULT);
    H5Pclose(link);
    H5Pclose(creation);
    H5Sclose(space);
    return dataset;
}

/* Adds rows to a dataset that has `first`. It is made if it is new. */
static bool append(hid_t root, array a, int64_t first, int64_t rows, const void *data)
{
    char path[2 * WEFT_NAME_MAX];
    snprintf(path, sizeof path, "%s%s", a.group, a.name);
    hid_t dataset = H5Lexists(root, path, H5P_DEFAULT) > 0 ? H5Dopen2(root, path, H5P_DEFAULT)
                                                           : create(root, path, a);
    const hsize_t start[2] = {(hsize_t)first, 0}, shape[2] = {(hsize_t)rows, (hsize_t)a.width};
    bool done = H5Dset_extent(dataset, (hsize_t[]){start[0] + shape[0], shape[1]}) >= 0;
    hid_t stored = H5Dget_space(dataset), memory = H5Screate_simple(a.width ? 2 : 1, shape, NULL);
    if (done && rows)
        done = H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
               H5Dwrite(dataset, native_type(a.type), memory, stored, H5P_DEFAULT, data) >= 0;
    H5Sclose(memory);
    H5Sclose(stored);
    return H5Dclose(dataset) >= 0 && done;
}

static bool put_attribute(hid_t root, const char *object, const char *name, hid_t type,
                          hsize_t count, const void *data)
{
    hid_t space = count > 1 ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    hid_t attribute =
        H5Acreate_by_name(root, object, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    bool done = H5Awrite(attribute, type, data) >= 0;
    H5Sclose(space);
    return H5Aclose(attribute) >= 0 && done;
}

static bool put_identity(const grid *out)
{
    static const char kind[] = "UnstructuredGrid";
    hid_t text = H5Tcopy(H5T_C_S1);
    bool done = H5Tset_size(text, strlen(kind)) >= 0 && H5Tset_strpad(text, H5T_STR_NULLPAD) >= 0 &&
                put_attribute(out->root, ".", "Type", text, 1, kind) &&
                put_attribute(out->root, ".", "Version", H5T_NATIVE_INT64, 2,
                              (int64_t[]){1 + out->trajectory, 0});
    H5Tclose(text);
    return done && (!out->trajectory ||
                    put_attribute(out->root, "Steps", "NSteps", H5T_NATIVE_INT64, 1, &out->frames));
}

/* VTK takes only arrays of three components as vectors. */
static bool needs_z(const export_source *source, const export_column *column)
{
    return column->field->width == 2 && export_is_vector(source, column);
}

static const void *add_z(const export_column *column, int64_t rows, void *room)
{
    size_t size = weft_type_size(column->field->type);
    memset(room, 0, (size_t)rows * 3 * size);
    for (size_t row = 0; row < (size_t)rows; row++)
        memcpy((char *)room + row * 3 * size, (char *)column->data + row * 2 * size, 2 * size);
    return room;
}

static weft_status outcome(weft_context *context, const char *name, bool done)
{
    if (done)
        return WEFT_OK;
    return weft_fail(context, WEFT_ERROR_FILE, "cannot write %s: %s", name,
                     errno ? strerror(errno) : "HDF5 failed");
}

/* Each frame has one more of the cells' offsets than it has cells. */
static weft_status write_block(const export_source *source, void *data)
{
    const grid *out = data;
    hid_t root = out->root;
    int64_t first = out->points + source->first, rows = source->count;
    for (int64_t row = 0; row < rows; row++)
        out->counting[row] = source->first + row;
    bool done =
        append(root, (array){"", "Points", WEFT_F64, 3}, first, rows, source->points) &&
        append(root, (array){"", "Connectivity", WEFT_I64, 0}, first, rows, out->counting) &&
        append(root, (array){"", "Offsets", WEFT_I64, 0}, first + out->frames, rows,
               out->counting) &&
        append(root, (array){"", "Types", WEFT_U8, 0}, first, rows,
               memset(out->counting, VTK_VERTEX, (size_t)rows));
    for (int c = 0; done && c < source->column_count; c++) {
        const export_column *column = &source->columns[c];
        const weft_file_field *field = column->field;
        int width = field->width + needs_z(source, column);
        done = append(root, (array){"PointData/", field->name, field->type, width > 1 ? width : 0},
                      first, rows,
                      needs_z(source, column) ? add_z(column, rows, out->counting) : column->data);
    }
    return outcome(source->context, source->name, done);
}

/* One number for the frame. */
static bool note(const grid *out, const char *group, const char *name, int width, int64_t number)
{
    return append(out->root, (array){group, name, WEFT_I64, width}, out->frames, 1, &number);
}

static bool put_field(const grid *out, const char *name, int width, const double *numbers)
{
    return append(out->root, (array){"FieldData/", name, WEFT_F64, width}, out->frames, 1,
                  numbers) &&
           (!out->trajectory || note(out, "Steps/FieldDataOffsets/", name, 0, out->frames));
}

static bool put_step(const export_source *source, const grid *out)
{
    double step = (double)weft_file_describe(source->file)->step;
    bool done = append(out->root, (array){"Steps/", "Values", WEFT_F64, 0}, out->frames, 1,
                       isnan(source->time) ? &step : &source->time) &&
                note(out, "Steps/", "PartOffsets", 0, out->frames) &&
                note(out, "Steps/", "NumberOfParts", 0, 1) &&
                note(out, "Steps/", "PointOffsets", 0, out->points) &&
                note(out, "Steps/", "CellOffsets", 1, out->points) &&
                note(out, "Steps/", "ConnectivityIdOffsets", 1, out->points);
    for (int c = 0; done && c < source->column_count; c++)
        done = note(out, "Steps/PointDataOffsets/", source->columns[c].field->name, 0, out->points);
    return done;
}

static bool put_frame(const export_source *source, const grid *out)
{
    int64_t rows = source->table->rows;
    bool done =
        append(out->root, (array){"", "Offsets", WEFT_I64, 0}, out->points + out->frames + rows, 1,
               &rows) &&
        note(out, "", "NumberOfPoints", 0, rows) && note(out, "", "NumberOfCells", 0, rows) &&
        note(out, "", "NumberOfConnectivityIds", 0, rows) &&
        put_field(out, "step", 0, &(double){(double)weft_file_describe(source->file)->step});
    if (done && source->table->box) {
        export_cell cell = export_cell_of(source->table->box);
        done = put_field(out, "box_origin", 3, cell.origin) &&
               put_field(out, "box_edges", 9, (const double *)cell.edges);
    }
    return done && (!out->trajectory || put_step(source, out));
}

static uint64_t hash_fields(const export_source *source)
{
    uint64_t hash = 0;
    for (int c = 0; c < source->column_count; c++) {
        const weft_file_field *field = source->columns[c].field;
        char text[2 * WEFT_NAME_MAX];
        snprintf(text, sizeof text, "%d %d %s", field->type,
                 field->width + needs_z(source, &source->columns[c]), field->name);
        hash += weft_hash64(text);
    }
    return hash;
}

/* A frame with no rows gets an empty block, which makes the datasets. */
static weft_status write_frame(export_source *source, void *data)
{
    grid *out = data;
    if (out->frames && hash_fields(source) != out->fields)
        return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                         "its fields are not those of the first snapshot, as VTKHDF needs");
    out->fields = hash_fields(source);
    out->counting = calloc((size_t)source->block_rows, 3 * sizeof(int64_t));
    errno = 0;
    weft_status status = outcome(source->context, source->name, out->counting);
    if (status == WEFT_OK && out->counting)
        status =
            source->table->rows ? export_scan(source, write_block, out) : write_block(source, out);
    free(out->counting);
    WEFT_TRY(status);
    WEFT_TRY(outcome(source->context, source->name, put_frame(source, out)));
    out->points += source->table->rows;
    out->frames++;
    return WEFT_OK;
}

weft_status export_vtkhdf(export_frames *frames, const char *path)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file;
    WEFT_TRY(weft_hdf5_open(frames->context, path, WEFT_HDF5_CREATE, &file));
    grid out = {.root = H5Gcreate2(file, "VTKHDF", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                .trajectory = frames->trajectory};
    weft_status status = frames->each(frames, write_frame, &out);
    if (status == WEFT_OK)
        status = outcome(frames->context, frames->name, put_identity(&out));
    H5Gclose(out.root);
    if (H5Fclose(file) >= 0)
        return status;
    /* After a failed close, HDF5 crashes in its exit handler. */
    mark_out_of_step();
    return status == WEFT_OK ? outcome(frames->context, frames->name, false) : status;
}
