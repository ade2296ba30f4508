/* The datasets of one group in any HDF5 file. */
#include "apps/formats/group.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/private.h>

enum {
    NAMES_LISTED = 20,
    POINTS_MAX = 64,      /* wider rows are not selected element by element */
    PIECE_BYTES = 1 << 30 /* older HDF5 can fail on transfers over 2 GiB */
};

weft_status allocate_rows(weft_context *context, int64_t rows, size_t row_bytes, void *pointer)
{
    void *memory = calloc(rows ? (size_t)rows : 1, row_bytes ? row_bytes : 1);
    memcpy(pointer, &memory, sizeof memory);
    return memory ? WEFT_OK
                  : weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory: use more nodes");
}

row_range share_of(const weft_context *context, int64_t rows)
{
    int64_t rank = weft_rank(context), each = rows / weft_ranks(context);
    int64_t extra = rows % weft_ranks(context);
    return (row_range){rank * each + (rank < extra ? rank : extra), each + (rank < extra)};
}

/* The name of a group's index-th link, for free(); or NULL. */
static char *link_name(hid_t id, hsize_t index)
{
    ssize_t length =
        H5Lget_name_by_idx(id, ".", H5_INDEX_NAME, H5_ITER_INC, index, NULL, 0, H5P_DEFAULT);
    char *name = length < 0 ? NULL : calloc((size_t)length + 1, 1);
    if (name)
        H5Lget_name_by_idx(id, ".", H5_INDEX_NAME, H5_ITER_INC, index, name, (size_t)length + 1,
                           H5P_DEFAULT);
    return name;
}

weft_status group_add_contents(const group *opened, hid_t id, weft_status status)
{
    weft_context *context = opened->context;
    H5G_info_t info = {0};
    if (!weft_hdf5_links_readable(id, false) || H5Gget_info(id, &info) < 0)
        return weft_hdf5_fail(context, "list a group of", opened->path);
    weft_fail(context, status, "%s; %s holds%s", weft_error(context),
              id == opened->file ? "the root" : "the group", info.nlinks ? "" : " nothing");
    for (hsize_t i = 0; i < info.nlinks && i < NAMES_LISTED; i++) {
        char *name = link_name(id, i);
        hid_t subgroup = name ? H5Gopen2(id, name, H5P_DEFAULT) : -1;
        weft_fail(context, status, "%s%s %s%s", weft_error(context), i ? "," : "",
                  name ? name : "?", subgroup < 0 ? "" : "/");
        H5Gclose(subgroup);
        free(name);
    }
    return weft_fail(context, status, "%s%s", weft_error(context),
                     info.nlinks > NAMES_LISTED ? ", ..." : "");
}

static weft_status describe(weft_context *context, dataset *set)
{
    hid_t space = H5Dget_space(set->id);
    set->dimensions = H5Sget_simple_extent_dims(space, set->shape, NULL);
    H5Sclose(space);
    set->type = H5Dget_type(set->id);
    if (set->dimensions < 0 || set->type < 0)
        return weft_hdf5_fail(context, "describe the dataset", set->name);
    set->rows = set->dimensions ? (int64_t)set->shape[0] : 0;
    set->row_elements = 1;
    bool too_large = set->rows < 0;
    for (int axis = 1; axis < set->dimensions; axis++)
        too_large |=
            __builtin_mul_overflow(set->row_elements, set->shape[axis], &set->row_elements);
    if (too_large ||
        __builtin_mul_overflow(set->row_elements, H5Tget_size(set->type), &set->row_bytes))
        return weft_fail(context, WEFT_ERROR_FILE, "dataset '%s' has an impossible shape",
                         set->name);
    return WEFT_OK;
}

/* Makes room for one more item in an array, which is full whenever its count is a power of two. */
static weft_status grow(weft_context *context, void *pointer, int count, size_t size)
{
    void *items;
    if (count & (count - 1))
        return WEFT_OK;
    memcpy(&items, pointer, sizeof items);
    items = realloc(items, (2 * (size_t)count + 1) * size);
    if (!items)
        return weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory");
    memcpy(pointer, &items, sizeof items);
    return WEFT_OK;
}

static weft_status copy_text(weft_context *context, const char *text, char **copy)
{
    *copy = strdup(text);
    return *copy ? WEFT_OK : weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory");
}

static weft_status add_dataset(group *opened, const char *name, hid_t id)
{
    WEFT_TRY(grow(opened->context, &opened->datasets, opened->count, sizeof(dataset)));
    dataset *set = &opened->datasets[opened->count++];
    *set = (dataset){.id = id, .type = -1};
    H5Iinc_ref(id);
    WEFT_TRY(copy_text(opened->context, name, &set->name));
    return describe(opened->context, set);
}

static weft_status add_subgroup(group *opened, const char *name, bool entered)
{
    WEFT_TRY(grow(opened->context, &opened->subgroups, opened->subgroup_count, sizeof(subgroup)));
    subgroup *inner = &opened->subgroups[opened->subgroup_count++];
    inner->entered = entered;
    return copy_text(opened->context, name, &inner->name);
}

/* A link that leads nowhere is passed over. A hard one that cannot be opened is an error. Returns
 * a weft_status, of which all but WEFT_OK end HDF5's iteration. */
static herr_t open_link(hid_t parent, const char *name, const H5L_info_t *link, void *data)
{
    group *opened = data;
    bool hard = link->type == H5L_TYPE_HARD;
    hid_t id = H5Oopen(parent, name, H5P_DEFAULT);
    weft_status status = WEFT_OK;
    if (id < 0)
        return (herr_t)(hard ? weft_hdf5_fail(opened->context, "open", name) : WEFT_OK);
    if (H5Iget_type(id) == H5I_DATASET)
        status = add_dataset(opened, name, id);
    else if (H5Iget_type(id) == H5I_GROUP)
        status = add_subgroup(opened, name, opened->recursive && hard);
    H5Oclose(id);
    return (herr_t)status;
}

static weft_status open_file(group *opened)
{
    struct stat about;
    if (stat(opened->path, &about) != 0 || access(opened->path, R_OK) != 0)
        return weft_fail(opened->context, WEFT_ERROR_FILE, "cannot open '%s': %s", opened->path,
                         strerror(errno));
    if (!S_ISREG(about.st_mode))
        return weft_fail(opened->context, WEFT_ERROR_FILE, "'%s' is not a regular file",
                         opened->path);
    weft_status status =
        weft_hdf5_open(opened->context, opened->path, WEFT_HDF5_READ, &opened->file);
    const char *ending = strrchr(opened->path, '.');
    if (status == WEFT_ERROR_DAMAGED && ending && strcasecmp(ending, ".csv") == 0)
        return weft_fail(opened->context, WEFT_ERROR_FILE,
                         "'%s' is CSV, not HDF5: write each column as a dataset, as h5py can",
                         opened->path);
    return status;
}

static weft_status open_datasets(group *opened)
{
    WEFT_TRY(open_file(opened));
    opened->id = H5Gopen2(opened->file, opened->name, H5P_DEFAULT);
    if (opened->id < 0) {
        weft_fail(opened->context, WEFT_ERROR_ARGUMENT, "'%s' has no group '%s'", opened->path,
                  opened->name);
        return group_add_contents(opened, opened->file, WEFT_ERROR_ARGUMENT);
    }
    if (!weft_hdf5_links_readable(opened->id, opened->recursive))
        return weft_hdf5_fail(opened->context, "list the group", opened->name);
    herr_t result =
        opened->recursive
            ? H5Lvisit(opened->id, H5_INDEX_NAME, H5_ITER_INC, open_link, opened)
            : H5Literate(opened->id, H5_INDEX_NAME, H5_ITER_INC, NULL, open_link, opened);
    return result < 0 ? weft_hdf5_fail(opened->context, "list the group", opened->name)
                      : (weft_status)result;
}

weft_status group_open(weft_context *context, const char *path, const char *name, bool recursive,
                       group *result)
{
    *result = (group){.context = context,
                      .path = path,
                      .name = name,
                      .recursive = recursive,
                      .file = -1,
                      .id = -1};
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    WEFT_TRY(weft_agree(context, open_datasets(result)));
    uint64_t outline[3] = {(uint64_t)result->count};
    for (int i = 0; i < result->count; i++) {
        outline[1] += (uint64_t)result->datasets[i].rows;
        outline[2] += result->datasets[i].row_bytes;
    }
    return weft_require_same(context, "the input file's datasets", outline, sizeof outline);
}

void group_close(group *opened)
{
    for (int i = 0; i < opened->count; i++) {
        H5Tclose(opened->datasets[i].type);
        H5Dclose(opened->datasets[i].id);
        free(opened->datasets[i].name);
    }
    free(opened->datasets);
    for (int i = 0; i < opened->subgroup_count; i++)
        free(opened->subgroups[i].name);
    free(opened->subgroups);
    H5Gclose(opened->id);
    H5Fclose(opened->file);
}

dataset *group_find(const group *opened, const char *name)
{
    for (int i = 0; i < opened->count; i++)
        if (strcmp(opened->datasets[i].name, name) == 0)
            return &opened->datasets[i];
    return NULL;
}

static weft_status transfer(weft_context *context, const dataset *set, hid_t id, hid_t type,
                            row_range rows, char *data, bool writing)
{
    size_t row_bytes = set->row_elements * H5Tget_size(type);
    int64_t piece = (int64_t)(PIECE_BYTES / (row_bytes + 1)) + 1;
    weft_status status = WEFT_OK;
    for (int64_t done = 0; done < rows.count && status == WEFT_OK; done += piece) {
        hsize_t start[H5S_MAX_RANK] = {(hsize_t)(rows.first + done)}, shape[H5S_MAX_RANK];
        memcpy(shape, set->shape, sizeof shape);
        shape[0] = (hsize_t)(rows.count - done < piece ? rows.count - done : piece);
        hid_t memory = H5Screate_simple(set->dimensions, shape, NULL), file = H5Dget_space(id);
        char *at = data + (size_t)done * row_bytes;
        if (H5Sselect_hyperslab(file, H5S_SELECT_SET, start, NULL, shape, NULL) < 0 ||
            (writing ? H5Dwrite(id, type, memory, file, H5P_DEFAULT, at)
                     : H5Dread(id, type, memory, file, H5P_DEFAULT, at)) < 0)
            status = weft_hdf5_fail(context, writing ? "write the dataset" : "read the dataset",
                                    set->name);
        H5Sclose(file);
        H5Sclose(memory);
    }
    return status;
}

weft_status dataset_read(weft_context *context, const dataset *set, hid_t type, row_range rows,
                         void *data)
{
    return transfer(context, set, set->id, type, rows, data, false);
}

weft_status dataset_write(weft_context *context, const dataset *set, hid_t id, row_range rows,
                          const void *data)
{
    return transfer(context, set, id, set->type, rows, (char *)data, true);
}

/* H5Tdetect_class would miss strings of variable length. Closes `type`. */
static bool type_is_indirect(hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    bool indirect = kind == H5T_VLEN || kind == H5T_REFERENCE || H5Tis_variable_str(type) > 0;
    if (kind == H5T_ARRAY)
        indirect = type_is_indirect(H5Tget_super(type));
    for (int i = 0; kind == H5T_COMPOUND && i < H5Tget_nmembers(type); i++)
        indirect |= type_is_indirect(H5Tget_member_type(type, (unsigned)i));
    H5Tclose(type);
    return indirect;
}

bool dataset_is_indirect(const dataset *set)
{
    return type_is_indirect(H5Tcopy(set->type));
}

typedef struct listed_row {
    int64_t row, place;
} listed_row;

static int by_row(const void *a, const void *b)
{
    int64_t x = ((const listed_row *)a)->row, y = ((const listed_row *)b)->row;
    return (x > y) - (x < y);
}

static void list_points(const dataset *set, const listed_row *list, size_t elements,
                        hsize_t *points)
{
    for (size_t i = 0; i < elements; i++, points += set->dimensions) {
        size_t rest = i;
        for (int axis = set->dimensions - 1; axis > 0; axis--) {
            points[axis] = rest % set->shape[axis];
            rest /= set->shape[axis];
        }
        points[0] = (hsize_t)list[rest].row;
    }
}

static weft_status read_points(weft_context *context, const dataset *set, const listed_row *list,
                               int64_t count, void *data)
{
    hsize_t elements = (hsize_t)count * set->row_elements, *points;
    WEFT_TRY(allocate_rows(context, (int64_t)elements, (size_t)set->dimensions * sizeof *points,
                           &points));
    list_points(set, list, elements, points);
    hid_t memory = H5Screate_simple(1, &elements, NULL), file = H5Dget_space(set->id);
    weft_status status = WEFT_OK;
    if (H5Sselect_elements(file, H5S_SELECT_SET, elements, points) < 0 ||
        H5Dread(set->id, set->type, memory, file, H5P_DEFAULT, data) < 0)
        status = weft_hdf5_fail(context, "read the dataset", set->name);
    H5Sclose(file);
    H5Sclose(memory);
    free(points);
    return status;
}

static weft_status read_runs(weft_context *context, const dataset *set, const listed_row *list,
                             int64_t count, char *data)
{
    for (int64_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && list[end].row == list[end - 1].row + 1)
            end++;
        WEFT_TRY(dataset_read(context, set, set->type, (row_range){list[start].row, end - start},
                              data + (size_t)start * set->row_bytes));
    }
    return WEFT_OK;
}

/* Reads in the file's order: out of order, HDF5 would load a whole heap for each string. */
weft_status dataset_read_listed(weft_context *context, const dataset *set, const int64_t *rows,
                                int64_t count, void *data)
{
    listed_row *list;
    if (count == 0)
        return WEFT_OK;
    WEFT_TRY(allocate_rows(context, count, sizeof *list + set->row_bytes, &list));
    char *ordered = (char *)(list + count);
    for (int64_t i = 0; i < count; i++)
        list[i] = (listed_row){rows[i], i};
    qsort(list, (size_t)count, sizeof *list, by_row);
    weft_status status = set->row_elements > POINTS_MAX
                             ? read_runs(context, set, list, count, ordered)
                             : read_points(context, set, list, count, ordered);
    for (size_t i = 0; status == WEFT_OK && i < (size_t)count; i++)
        memcpy((char *)data + (size_t)list[i].place * set->row_bytes, ordered + i * set->row_bytes,
               set->row_bytes);
    free(list);
    return status;
}

void dataset_reclaim(const dataset *set, int64_t count, void *data)
{
    if (!dataset_is_indirect(set))
        return;
    hsize_t elements = (hsize_t)count * set->row_elements;
    hid_t memory = H5Screate_simple(1, &elements, NULL);
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(set->type, memory, H5P_DEFAULT, data);
#else
    H5Dvlen_reclaim(set->type, memory, H5P_DEFAULT, data);
#endif
    H5Sclose(memory);
}
