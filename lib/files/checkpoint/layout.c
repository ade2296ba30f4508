/* Lays a file out with HDF5, in memory.
 *
 * HDF5 never touches the disk here, because a file that it fails to close makes it crash later.
 * The metadata go in one block at the start, and the datasets get addresses after it but are never
 * written, so the memory needed is that block's. */
#include "lib/files/checkpoint/contents.h"
#include "lib/files/checkpoint/library.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Upper bounds on the metadata, and the steps in which the image grows. */
    GROUP_BYTES = 2048,
    DATASET_BYTES = 1024,
    IMAGE_STEP = 512,
    ATTRIBUTES_MAX = 32,
    END_ADDRESS_OFFSET = 28 /* of the file's length, in the superblock */
};

#if H5_VERSION_GE(1, 10, 2)
#define FORMAT_1_10 H5F_LIBVER_V110
#else
#define FORMAT_1_10 H5F_LIBVER_LATEST
#endif

static void *resize_image(void *image, size_t bytes, H5FD_file_image_op_t why, void *data)
{
    (void)why;
    weft_header *header = data;
    void *resized = realloc(image, bytes);
    if (resized)
        *header = (weft_header){resized, bytes};
    return resized;
}

static herr_t keep_image(void *image, H5FD_file_image_op_t why, void *data)
{
    (void)image, (void)why, (void)data;
    return 0;
}

static void *share_header(void *header)
{
    return header;
}

static herr_t keep_header(void *header)
{
    (void)header;
    return 0;
}

static size_t metadata_bound(const weft_contents *contents)
{
    size_t bytes = GROUP_BYTES;
    for (int g = 0; g < contents->count; g++)
        if (g != WEFT_TALLIES_GROUP || contents->groups[g].count)
            bytes += GROUP_BYTES + (size_t)contents->groups[g].count * DATASET_BYTES;
    return bytes;
}

/* Times would make the bytes differ from one write to the next. */
static hid_t creation_list(hid_t class)
{
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    H5Pset_attr_phase_change(list, ATTRIBUTES_MAX, ATTRIBUTES_MAX);
    return list;
}

static hid_t create_file(size_t metadata_bytes, weft_header *header)
{
    H5FD_file_image_callbacks_t callbacks = {.image_realloc = resize_image,
                                             .image_free = keep_image,
                                             .udata_copy = share_header,
                                             .udata_free = keep_header,
                                             .udata = header};
    hid_t creation = creation_list(H5P_FILE_CREATE);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    hid_t file = -1;
    /* HDF5 would first read a file of the given name, so it gets one that cannot exist. */
    if (H5Pset_fapl_core(access, IMAGE_STEP, false) >= 0 &&
        H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
        H5Pset_libver_bounds(access, FORMAT_1_10, FORMAT_1_10) >= 0 &&
        H5Pset_meta_block_size(access, metadata_bytes) >= 0 &&
        H5Pset_small_data_block_size(access, 0) >= 0)
        file = H5Fcreate("/dev/null/weft", H5F_ACC_TRUNC, creation, access);
    weft_h5_close(access);
    weft_h5_close(creation);
    return file;
}

static hid_t create_group(hid_t parent, const char *name)
{
    hid_t creation = creation_list(H5P_GROUP_CREATE);
    hid_t group = H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT);
    weft_h5_close(creation);
    return group;
}

/* A count of 1 makes a scalar. */
static bool put_typed(hid_t object, const char *name, hid_t type, hsize_t count, const void *data)
{
    hid_t space = H5Screate_simple(count > 1, &count, NULL);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool done = H5Awrite(attribute, type, data) >= 0;
    weft_h5_close(attribute);
    weft_h5_close(space);
    return done;
}

static bool put(hid_t object, const char *name, weft_type type, int count, const void *data)
{
    return put_typed(object, name, weft_h5_type(type), (hsize_t)count, data);
}

/* Of fixed length: HDF5 keeps other strings in a heap that has no checksum. */
static bool put_text(hid_t object, const char *name, const char *text)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    bool done = H5Tset_size(type, strlen(text)) >= 0 && H5Tset_strpad(type, H5T_STR_NULLPAD) >= 0 &&
                put_typed(object, name, type, 1, text);
    weft_h5_close(type);
    return done;
}

static bool put_dataset(hid_t parent, weft_dataset *dataset)
{
    const weft_file_field *field = &dataset->field;
    bool is_array = !*dataset->group->name;
    hsize_t shape[2] = {(hsize_t)dataset->group->table.rows, (hsize_t)field->width};
    hid_t space = is_array ? H5Screate_simple(1, shape + 1, NULL)
                           : H5Screate_simple(field->width > 1 ? 2 : 1, shape, NULL);
    hid_t creation = creation_list(H5P_DATASET_CREATE);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t id = H5Dcreate2(parent, field->name, weft_h5_type(field->type), space, H5P_DEFAULT,
                          creation, H5P_DEFAULT);
    bool done = id >= 0 && put(id, WEFT_CRC_ATTRIBUTE, WEFT_U32, 1, &field->crc32) &&
                (is_array || put(id, "flags", WEFT_U32, 1, &field->flags));
    dataset->offset = done && shape[0] ? (int64_t)H5Dget_offset(id) : 0;
    weft_h5_close(id);
    weft_h5_close(creation);
    weft_h5_close(space);
    return done;
}

static bool put_box(hid_t group, const weft_group *from)
{
    const weft_box *box = &from->box;
    return put(group, "box_lower", WEFT_F64, box->dimensions, box->lower) &&
           put(group, "box_upper", WEFT_F64, box->dimensions, box->upper) &&
           put(group, "box_open", WEFT_U8, box->dimensions, box->open) &&
           put(group, "box_reach", WEFT_F64, 1, &box->reach) &&
           put(group, "box_bits", WEFT_I32, 1, &box->bits) &&
           (!from->frame.tilted || put(group, "box_tilt", WEFT_F64, 3, box->tilt)) &&
           (!from->reshaped ||
            put(group, "cell_heights", WEFT_F64, box->dimensions, from->frame.height));
}

static bool put_cells(hid_t group, const weft_cell_choice *cells)
{
    return put(group, "cell_width", WEFT_F64, 1, &cells->width) &&
           put(group, "cell_rows", WEFT_I64, 1, &cells->rows) &&
           put(group, "cell_step", WEFT_I64, 1, &cells->step);
}

static bool put_table(hid_t group, const weft_file_table *table)
{
    return put(group, "rows", WEFT_I64, 1, &table->rows) &&
           put(group, "granule", WEFT_I64, 1, &table->granule) &&
           put(group, "next_id", WEFT_U64, 1, &table->next_id) &&
           put(group, "first_newborn", WEFT_U64, 1, &table->first_newborn);
}

static bool put_group(hid_t parent, const char *name, weft_group *group)
{
    hid_t id = create_group(parent, name);
    bool done = id >= 0 && (!*group->name || put_table(id, &group->table)) &&
                (!group->table.box || put_box(id, group)) &&
                (!group->cells.made || put_cells(id, &group->cells));
    for (int d = 0; done && d < group->count; d++)
        done = put_dataset(id, &group->datasets[d]);
    weft_h5_close(id);
    return done;
}

static bool put_root(hid_t file, const weft_contents *contents)
{
    const weft_file_info *info = &contents->info;
    const uint64_t no_features = 0;
    return put(file, "format_version", WEFT_I32, 1, &info->format_version) &&
           put(file, "required_features", WEFT_U64, 1, &contents->features) &&
           put(file, "optional_features", WEFT_U64, 1, &no_features) &&
           put_text(file, "kind", info->kind == WEFT_FILE_SNAPSHOT ? "snapshot" : "checkpoint") &&
           put(file, "numerics_version", WEFT_I32, 1, &info->numerics_version) &&
           put(file, "step", WEFT_I64, 1, &info->step) &&
           put(file, "seed", WEFT_U64, 1, &info->seed);
}

static bool put_all(hid_t file, weft_contents *contents)
{
    hid_t tables = create_group(file, "tables");
    weft_group *tallies = &contents->groups[WEFT_TALLIES_GROUP];
    bool done = put_root(file, contents) &&
                put_group(file, "values", &contents->groups[WEFT_VALUES_GROUP]) &&
                (!tallies->count || put_group(file, "tallies", tallies));
    for (int g = WEFT_FIRST_TABLE; done && g < contents->count; g++)
        done = put_group(tables, contents->groups[g].name, &contents->groups[g]);
    weft_h5_close(tables);
    uint32_t crc;
    return done && weft_h5_structure_crc(file, &crc) &&
           put(file, WEFT_CRC_ATTRIBUTE, WEFT_U32, 1, &crc);
}

/* The header is written last, so it must lie before every dataset. */
static bool header_is_clear(const weft_contents *contents, const weft_header *header)
{
    for (int g = 0; g < contents->count; g++)
        for (int d = 0; d < contents->groups[g].count; d++) {
            int64_t offset = contents->groups[g].datasets[d].offset;
            if (offset != 0 && offset < (int64_t)header->bytes)
                return false;
        }
    return header->bytes > END_ADDRESS_OFFSET + sizeof(int64_t);
}

weft_status weft_lay_out(weft_context *context, weft_contents *contents, weft_header *header)
{
    *header = (weft_header){0};
    weft_h5_guard guard;
    weft_h5_enter(&guard);
    hid_t file = create_file(metadata_bound(contents), header);
    bool done = file >= 0 && put_all(file, contents);
    done = H5Fclose(file) >= 0 && done && header_is_clear(contents, header);
    weft_h5_leave(&guard);
    if (!done) {
        free(header->data);
        *header = (weft_header){0};
        return weft_fail(context, WEFT_ERROR_FILE, "HDF5 could not lay the file out: %s",
                         *guard.cause ? guard.cause : "it put metadata among the data");
    }
    memcpy(&contents->info.bytes, (char *)header->data + END_ADDRESS_OFFSET, sizeof(int64_t));
    return WEFT_OK;
}
