/* Reads a file's attributes and structure, trusting none of it. */
#include "lib/files/checkpoint/file.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    KNOWN_FLAGS = WEFT_SCRATCH | WEFT_GHOST | WEFT_RECOMPUTED,
    KNOWN_FEATURES =
        WEFT_FEATURE_TALLIES | WEFT_FEATURE_LINKS | WEFT_FEATURE_TILT | WEFT_FEATURE_NUMERICS_2,
    MEMBERS_MAX = 1 << 20,
    /* HDF5 reads what was never written as zeros. So many rows must have something stored, at a
     * rate that no compression reaches: otherwise a tiny file could take all memory, or days. */
    UNSTORED_ROWS_MAX = 1 << 28,
    ROWS_PER_BYTE_MAX = 1 << 16
};

/* An open group or dataset. */
typedef struct object {
    weft_file *file;
    hid_t id;
    const char *path;
} object;

__attribute__((format(printf, 2, 3))) static weft_status refuse(const object *at,
                                                                const char *format, ...)
{
    char cause[WEFT_MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return weft_fail(at->file->context, WEFT_ERROR_ARGUMENT, "%s: %s %s", at->file->path, at->path,
                     cause);
}

static bool is_plain(const object *at)
{
    return at->file->contents.info.kind == WEFT_FILE_PLAIN;
}

/* Reads an attribute of `least` to `most` numbers, at most 3, if it exists. `count` may be NULL. */
static weft_status get_array(const object *at, const char *name, weft_type type, int least,
                             int most, void *data, int *count)
{
    htri_t exists = H5Aexists(at->id, name);
    if (exists <= 0)
        return exists == 0 ? WEFT_OK : weft_file_unreadable(at->file, at->path);
    hid_t attribute = H5Aopen(at->id, name, H5P_DEFAULT);
    hid_t stored = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    hssize_t found = H5Sget_simple_extent_npoints(space);
    weft_type nearest = weft_h5_nearest(stored);
    uint64_t numbers[3];
    bool fits = nearest && found >= least && found <= most;
    bool read = found >= 0 && (!fits || H5Aread(attribute, weft_h5_type(nearest), numbers) >= 0);
    weft_h5_close(space);
    weft_h5_close(stored);
    weft_h5_close(attribute);
    if (!read)
        return weft_file_unreadable(at->file, at->path);
    if (!fits || !weft_h5_convert(numbers, (size_t)found, nearest, type))
        return refuse(at, "has a bad attribute '%s': it must be %s%d number%s of type %s", name,
                      least < most ? "2 or " : "", most, most > 1 ? "s" : "", weft_type_name(type));
    memcpy(data, numbers, (size_t)found * weft_type_size(type));
    if (count)
        *count = (int)found;
    return WEFT_OK;
}

static weft_status get(const object *at, const char *name, weft_type type, void *data)
{
    return get_array(at, name, type, 1, 1, data, NULL);
}

static weft_status get_kind(const object *root, weft_file_kind *kind)
{
    char text[16] = "";
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, sizeof text);
    hid_t attribute = H5Aopen(root->id, "kind", H5P_DEFAULT);
    hid_t space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(attribute, type, text) >= 0;
    weft_h5_close(space);
    weft_h5_close(attribute);
    weft_h5_close(type);
    if (read && strcmp(text, "checkpoint") == 0)
        *kind = WEFT_FILE_CHECKPOINT;
    else if (read && strcmp(text, "snapshot") == 0)
        *kind = WEFT_FILE_SNAPSHOT;
    else
        return refuse(root, "has an attribute 'kind' that is neither checkpoint nor snapshot");
    return WEFT_OK;
}

/* It comes before the checksum, which a newer format may define otherwise. */
static weft_status check_version(const object *root)
{
    weft_file *file = root->file;
    int *version = &file->contents.info.format_version;
    uint64_t required = 0;
    WEFT_TRY(get(root, "format_version", WEFT_I32, version));
    if (*version > WEFT_FORMAT_VERSION)
        return weft_fail(file->context, WEFT_ERROR_UNAVAILABLE,
                         "%s has format version %d, and weft %s reads up to version %d: use a "
                         "newer release",
                         file->path, *version, weft_version(), WEFT_FORMAT_VERSION);
    WEFT_TRY(get(root, "required_features", WEFT_U64, &required));
    file->contents.features = required;
    required &= ~(uint64_t)KNOWN_FEATURES;
    if (required)
        return weft_fail(file->context, WEFT_ERROR_UNAVAILABLE,
                         "%s has required_features %#" PRIx64 ", which weft %s does not know: use "
                         "a newer release",
                         file->path, required, weft_version());
    return WEFT_OK;
}

static weft_status check_structure(const object *root)
{
    weft_file *file = root->file;
    uint32_t found;
    WEFT_TRY(get(root, WEFT_CRC_ATTRIBUTE, WEFT_U32, &file->crc));
    bool read = weft_h5_structure_crc(root->id, &found);
    if (!read && *file->guard.cause)
        return weft_file_unreadable(file, "the structure");
    if (!read || found != file->crc)
        return weft_fail(file->context, WEFT_ERROR_DAMAGED,
                         "%s is damaged: its attributes and structure fail their checksum",
                         file->path);
    return get_kind(root, &file->contents.info.kind);
}

static weft_status parse_root(const object *root)
{
    weft_file *file = root->file;
    weft_file_info *info = &file->contents.info;
    WEFT_TRY(check_version(root));
    info->kind = WEFT_FILE_PLAIN;
    if (H5Aexists(root->id, WEFT_CRC_ATTRIBUTE) != 0)
        WEFT_TRY(check_structure(root));
    WEFT_TRY(get(root, "numerics_version", WEFT_I32, &info->numerics_version));
    WEFT_TRY(get(root, "step", WEFT_I64, &info->step));
    WEFT_TRY(get(root, "seed", WEFT_U64, &info->seed));
    file->has_step = H5Aexists(root->id, "step") > 0;
    file->has_seed = H5Aexists(root->id, "seed") > 0;
    if (info->step < 0 || info->step >= WEFT_STEP_LIMIT)
        return refuse(root, "has step %" PRId64 ", which is not in [0, 2^40)", info->step);
    return WEFT_OK;
}

static herr_t note_unread(hid_t id, const char *name, const H5A_info_t *info, void *data)
{
    static const char *const known[] = {"box_lower", "box_upper", "box_open",
                                        "box_reach", "box_bits",  "box_tilt"};
    (void)id, (void)info;
    weft_group *group = data;
    bool unread = strncasecmp(name, "box", 3) == 0;
    for (size_t i = 0; group->table.box && i < sizeof known / sizeof *known; i++)
        unread = unread && strcmp(name, known[i]) != 0;
    size_t used = strlen(group->unread);
    if (unread)
        snprintf(group->unread + used, sizeof group->unread - used, "%s%s", used ? ", " : "", name);
    return 0;
}

static weft_status parse_box(const object *at, weft_group *group)
{
    weft_box *box = &group->box;
    int uppers = 0;
    uint8_t open[3] = {0};
    WEFT_TRY(get_array(at, "box_lower", WEFT_F64, 2, 3, box->lower, &box->dimensions));
    WEFT_TRY(get_array(at, "box_upper", WEFT_F64, 2, 3, box->upper, &uppers));
    if (uppers != box->dimensions)
        return refuse(at, "needs the attributes box_lower and box_upper, of one length");
    if (!uppers)
        return WEFT_OK;
    WEFT_TRY(get_array(at, "box_open", WEFT_U8, uppers, uppers, open, NULL));
    WEFT_TRY(get(at, "box_reach", WEFT_F64, &box->reach));
    WEFT_TRY(get(at, "box_bits", WEFT_I32, &box->bits));
    for (int axis = 0; axis < uppers; axis++)
        box->open[axis] = open[axis] != 0;
    WEFT_TRY(get_array(at, "box_tilt", WEFT_F64, 3, 3, box->tilt, NULL));
    if (!is_plain(at))
        WEFT_TRY(
            get_array(at, "cell_heights", WEFT_F64, uppers, uppers, group->frame.height, NULL));
    group->reshaped = group->frame.height[0] != 0;
    /* A program of release 0.1 may pass on its copy of the box, which ends before the tilts. */
    box->size = H5Aexists(at->id, "box_tilt") > 0 ? sizeof *box : offsetof(weft_box, tilt);
    group->table.box = box;
    return WEFT_OK;
}

static weft_status parse_cells(const object *at, weft_cell_choice *cells)
{
    if (is_plain(at) || H5Aexists(at->id, "cell_width") == 0)
        return WEFT_OK;
    WEFT_TRY(get(at, "cell_width", WEFT_F64, &cells->width));
    WEFT_TRY(get(at, "cell_rows", WEFT_I64, &cells->rows));
    WEFT_TRY(get(at, "cell_step", WEFT_I64, &cells->step));
    if (!(cells->width >= 0))
        return refuse(at, "has a cell_width that is negative or not a number");
    cells->made = true;
    return WEFT_OK;
}

static weft_status parse_table(const object *at, weft_group *group)
{
    weft_file_table *table = &group->table;
    /* A plain file's datasets say how many rows it has, even if it was once a checkpoint. */
    table->rows = -1;
    if (!is_plain(at))
        WEFT_TRY(get(at, "rows", WEFT_I64, &table->rows));
    WEFT_TRY(get(at, "granule", WEFT_I64, &table->granule));
    WEFT_TRY(get(at, "next_id", WEFT_U64, &table->next_id));
    WEFT_TRY(get(at, "first_newborn", WEFT_U64, &table->first_newborn));
    if (table->granule < 1 || table->granule > INT32_MAX)
        return refuse(at, "has a granule that is not from 1 to 2^31 - 1");
    WEFT_TRY(parse_cells(at, &group->cells));
    WEFT_TRY(parse_box(at, group));
    if (H5Aiterate2(at->id, H5_INDEX_NAME, H5_ITER_INC, NULL, note_unread, group) < 0)
        return weft_file_unreadable(at->file, at->path);
    return WEFT_OK;
}

static bool holds_tallies(const object *at, const weft_group *group)
{
    return group == &at->file->contents.groups[WEFT_TALLIES_GROUP];
}

/* The first axis of a table's dataset counts rows, and the others make up a row. */
static weft_status parse_shape(const object *at, weft_group *group, weft_file_field *field)
{
    hsize_t shape[H5S_MAX_RANK];
    hid_t space = H5Dget_space(at->id);
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    bool is_null = H5Sget_simple_extent_type(space) == H5S_NULL;
    weft_h5_close(space);
    if (rank < 0)
        return weft_file_unreadable(at->file, at->path);

    bool is_array = !*group->name;
    if (is_null || (rank == 0 && !is_array))
        return refuse(at, "must be an array with one entry a row");
    double width = 1;
    for (int axis = is_array ? 0 : 1; axis < rank; axis++)
        width *= (double)shape[axis];
    size_t most = is_array ? WEFT_VALUE_BYTES_MAX / weft_type_size(field->type) : WEFT_WIDTH_MAX;
    if (holds_tallies(at, group))
        most = INT32_MAX;
    if (width > (double)most || width < 1)
        return refuse(at, "has %.0f elements%s, and may have 1 to %zu%s", width,
                      is_array ? "" : " in a row", most,
                      is_array        ? ""
                      : shape[0] == 1 ? WEFT_TRANSPOSED_HINT
                                      : ": its first axis must count the rows");
    field->width = (int)width;
    if (is_array)
        return WEFT_OK;
    if (shape[0] > INT64_MAX / (WEFT_WIDTH_MAX * 8))
        return refuse(at, "has too many rows");
    if (group->table.rows >= 0 && group->table.rows != (int64_t)shape[0])
        return refuse(at, "has %" PRId64 " rows, but the rest of its table has %" PRId64 "%s",
                      (int64_t)shape[0], group->table.rows,
                      shape[0] == 1 || group->table.rows == 1 ? WEFT_TRANSPOSED_HINT : "");
    group->table.rows = (int64_t)shape[0];
    return WEFT_OK;
}

static bool is_stored(hid_t dataset, int64_t rows)
{
    hid_t creation = H5Dget_create_plist(dataset);
    bool is_virtual = H5Pget_layout(creation) == H5D_VIRTUAL;
    weft_h5_close(creation);
    return is_virtual || H5Dget_storage_size(dataset) >= (hsize_t)rows / ROWS_PER_BYTE_MAX;
}

static weft_status parse_dataset(const object *at, const char *name, void *data)
{
    weft_group *group = data;
    if (H5Iget_type(at->id) != H5I_DATASET)
        return refuse(at, "must be a dataset");
    hid_t stored = H5Dget_type(at->id);
    weft_file_field field = {.name = name, .type = weft_h5_nearest(stored)};
    weft_h5_close(stored);
    if (!field.type)
        return refuse(at, "must hold integers or floating-point numbers");
    if (holds_tallies(at, group) && field.type != WEFT_U64)
        return refuse(at, "must hold words of type u64");
    WEFT_TRY(parse_shape(at, group, &field));
    if (!is_plain(at)) {
        WEFT_TRY(get(at, WEFT_CRC_ATTRIBUTE, WEFT_U32, &field.crc32));
        WEFT_TRY(get(at, "flags", WEFT_U32, &field.flags));
        field.flags &= KNOWN_FLAGS;
    }
    if (group->table.rows > UNSTORED_ROWS_MAX && !group->is_stored)
        group->is_stored = is_stored(at->id, group->table.rows);
    weft_group_add(group, &field);
    return WEFT_OK;
}

typedef weft_status member_parser(const object *member, const char *name, void *data);

typedef struct iteration {
    const object *parent;
    member_parser *parse;
    void *data;
    int left; /* members that there is room for */
    weft_status status;
} iteration;

static herr_t visit_member(hid_t parent, const char *name, const H5L_info_t *link, void *data)
{
    (void)link;
    iteration *state = data;
    weft_file *file = state->parent->file;
    char path[512];
    snprintf(path, sizeof path, "%s/%s", state->parent->path, name);
    object member = {file, H5Oopen(parent, name, H5P_DEFAULT), path};
    if (member.id < 0 || state->left-- == 0)
        state->status = weft_file_unreadable(file, path);
    else if (weft_name_check(file->context, "member", name) != WEFT_OK)
        state->status = refuse(&member, "is badly named: %s", weft_error(file->context));
    else
        state->status = state->parse(&member, name, state->data);
    weft_h5_close(member.id);
    return state->status != WEFT_OK;
}

static weft_status count_members(const object *at, int *count)
{
    H5G_info_t info;
    if (H5Iget_type(at->id) != H5I_GROUP)
        return refuse(at, "must be a group: a field is the dataset /tables/TABLE/FIELD");
    if (H5Gget_info(at->id, &info) < 0)
        return weft_file_unreadable(at->file, at->path);
    if (info.nlinks > MEMBERS_MAX)
        return refuse(at, "has more than %d members", MEMBERS_MAX);
    *count = (int)info.nlinks;
    return WEFT_OK;
}

static weft_status parse_members(const object *at, int count, member_parser *parse, void *data)
{
    iteration state = {at, parse, data, count, WEFT_OK};
    if (!weft_hdf5_links_readable(at->id, true))
        return weft_file_unreadable(at->file, at->path);
    herr_t result = H5Literate(at->id, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_member, &state);
    if (state.status == WEFT_OK && (result < 0 || state.left != 0))
        return weft_file_unreadable(at->file, at->path);
    return state.status;
}

/* `data` points to the next free group. */
static weft_status parse_group(const object *at, const char *name, void *data)
{
    weft_context *context = at->file->context;
    weft_group *group = (*(weft_group **)data)++;
    int count = 0;
    WEFT_TRY(count_members(at, &count));
    WEFT_TRY(weft_group_start(context, group, name, count));
    if (!*name)
        return parse_members(at, count, parse_dataset, group);

    WEFT_TRY(parse_table(at, group));
    WEFT_TRY(parse_members(at, count, parse_dataset, group));
    weft_file_table *table = &group->table;
    if (table->rows < 0)
        table->rows = 0;
    if (table->rows > UNSTORED_ROWS_MAX && count > 0 && !group->is_stored)
        return refuse(at, "declares %" PRId64 " rows, but their data were never written",
                      table->rows);
    weft_group_split(context, group, table->granule);
    return WEFT_OK;
}

/* Parses the values or the tallies, which a file need not have. */
static weft_status parse_arrays(weft_file *file, weft_group *group)
{
    htri_t exists = H5Lexists(file->id, group->parent, H5P_DEFAULT);
    if (exists == 0)
        return weft_group_start(file->context, group, "", 0);
    object at = {file, H5Oopen(file->id, group->parent, H5P_DEFAULT), group->parent};
    weft_status status =
        at.id < 0 ? weft_file_unreadable(file, at.path) : parse_group(&at, "", (void *)&group);
    weft_h5_close(at.id);
    return status;
}

static weft_status parse_groups(const object *tables)
{
    weft_file *file = tables->file;
    weft_contents *contents = &file->contents;
    int count = 0;
    WEFT_TRY(count_members(tables, &count));
    WEFT_TRY(weft_contents_start(file->context, contents, count));
    WEFT_TRY(parse_arrays(file, &contents->groups[WEFT_VALUES_GROUP]));
    if (contents->features & WEFT_FEATURE_TALLIES && !is_plain(tables))
        WEFT_TRY(parse_arrays(file, &contents->groups[WEFT_TALLIES_GROUP]));
    weft_group *next = &contents->groups[WEFT_FIRST_TABLE];
    return parse_members(tables, count, parse_group, (void *)&next);
}

weft_status weft_file_parse(weft_file *file)
{
    WEFT_TRY(parse_root(&(object){file, file->id, "the root"}));
    object tables = {file, -1, "/tables"};
    if (H5Lexists(file->id, tables.path, H5P_DEFAULT) == 0)
        return refuse(&tables, "is missing: a field is the dataset /tables/TABLE/FIELD");
    tables.id = H5Oopen(file->id, tables.path, H5P_DEFAULT);
    weft_status status =
        tables.id < 0 ? weft_file_unreadable(file, tables.path) : parse_groups(&tables);
    weft_h5_close(tables.id);
    return status;
}
