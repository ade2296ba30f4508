/* Reading or computing the keys of a group's rows. */
#include "apps/commands/key.h"

#include "apps/commands/commands.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/expr.h>
#include <weft/private.h>

/* Numbers that the key names: a dataset, or one member of a compound dataset. */
typedef struct operand {
    const char *name; /* as the key has it */
    const dataset *set;
    const char *member; /* NULL for a whole dataset */
    hid_t type;         /* of one number, in the file */
    int dimensions;     /* of a member that is an array; otherwise 0 */
    hsize_t shape[H5S_MAX_RANK];
    size_t width; /* numbers a row */
} operand;

/* A key whose operands are being loaded. */
typedef struct loader {
    const group *source;
    const char *text;
    key *result;
    weft_table *table;    /* the operands; NULL before the first */
    const dataset *first; /* of that one */
    bool bare;            /* the text is one operand's name, and no expression */
} loader;

static bool is_numeric(hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    return H5Tget_size(type) <= 8 && (kind == H5T_FLOAT || kind == H5T_INTEGER || kind == H5T_ENUM);
}

/* The narrowest of weft's types that holds every value of `type`. */
static weft_type numeric_type(hid_t type)
{
    size_t bytes = H5Tget_size(type);
    if (H5Tget_class(type) == H5T_FLOAT)
        return bytes <= 4 ? WEFT_F32 : WEFT_F64;
    weft_type with_sign = bytes == 1   ? WEFT_I8
                          : bytes == 2 ? WEFT_I16
                          : bytes <= 4 ? WEFT_I32
                                       : WEFT_I64;
    return H5Tget_sign(type) == H5T_SGN_NONE ? with_sign + 1 : with_sign;
}

static hid_t native_type(weft_type type)
{
    const hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    return types[type - WEFT_I8];
}

static weft_type sortable(weft_type type)
{
    return type < WEFT_I32 ? WEFT_I32 : type;
}

static weft_status check_operand(const loader *l, const operand *o)
{
    weft_context *context = l->source->context;
    const dataset *set = o->set;
    if (H5Tget_class(o->type) == H5T_COMPOUND && !o->member) {
        char *member = H5Tget_member_name(o->type, 0);
        weft_fail(context, WEFT_ERROR_ARGUMENT,
                  "dataset '%s' is compound: choose a member, as in --key %s.%s", o->name, o->name,
                  member ? member : "MEMBER");
        H5free_memory(member);
        return WEFT_ERROR_ARGUMENT;
    }
    if (!is_numeric(o->type))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "'%s' cannot be in a key: it does not hold integers or reals of up to 64 "
                         "bits",
                         o->name);
    if (set->dimensions == 0)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "'%s' cannot be in a key: it has no rows",
                         o->name);
    if (set->dimensions == 2 && set->rows == 1 && set->row_elements > 1 && !strchr(l->text, '['))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "dataset '%s' has the shape 1 x %zu, which is one row. MATLAB and Fortran "
                         "store their axes in reverse: transpose the arrays before saving them",
                         set->name, set->row_elements);
    if (o->width == 0 || o->width > WEFT_WIDTH_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "'%s' cannot be in a key: it has %zu numbers a row, not 1 to %d", o->name,
                         o->width, WEFT_WIDTH_MAX);
    if (l->bare && o->width != 1)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "'%s' has %zu numbers a row: choose one, as in --key '%s[0]'", o->name,
                         o->width, o->name);
    if (l->first && set->rows != l->first->rows)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the key mixes '%s', of %" PRId64 " rows, and '%s', of %" PRId64,
                         l->first->name, l->first->rows, set->name, set->rows);
    return WEFT_OK;
}

static weft_status make_table(weft_context *context, int64_t total, key *result, weft_table **table)
{
    result->total = total;
    result->share = share_of(context, total);
    result->keys.count = result->share.count;
    WEFT_TRY(weft_table_open(context, NULL, NULL, table));
    return weft_table_resize(*table, result->share.count);
}

/* HDF5 picks a member out when it reads into a compound that has no other. */
static weft_status read_operand(const loader *l, const operand *o, weft_type type, void *host)
{
    weft_context *context = l->source->context;
    if (!o->member)
        return dataset_read(context, o->set, native_type(type), l->result->share, host);
    hid_t member = o->dimensions
                       ? H5Tarray_create2(native_type(type), (unsigned)o->dimensions, o->shape)
                       : H5Tcopy(native_type(type));
    hid_t record = H5Tcreate(H5T_COMPOUND, H5Tget_size(member));
    weft_status status = H5Tinsert(record, o->member, 0, member) < 0
                             ? weft_hdf5_fail(context, "read the member", o->name)
                             : dataset_read(context, o->set, record, l->result->share, host);
    H5Tclose(record);
    H5Tclose(member);
    return status;
}

/* Collective. Differences and negatives of integers should not wrap around, so a key with a minus
 * sign takes its integers as i64. Of u64 that do not fit, only the plain negative can be had. */
static void make_signed(loader *l, const operand *o, const uint64_t *numbers, weft_type *type)
{
    int large = 0;
    for (size_t i = 0; i < (size_t)l->result->share.count * o->width; i++)
        large |= numbers[i] > INT64_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &large, 1, MPI_INT, MPI_LOR, weft_comm(l->source->context));
    if (!large)
        *type = WEFT_I64;
    else if (l->text[0] == '-' && strcmp(l->text + 1, o->name) == 0)
        l->result->offset = UINT64_MAX;
    else
        complain("'%s' has numbers of 2^63 or more, so a result below 0 wraps around", o->name);
}

/* Collective. */
static weft_status load_operand(loader *l, const operand *o)
{
    weft_context *context = l->source->context;
    const char *name = l->bare ? "key" : o->name;
    WEFT_TRY(check_operand(l, o));
    if (!l->first)
        WEFT_TRY(make_table(context, (l->first = o->set)->rows, l->result, &l->table));
    if (weft_table_field(l->table, name))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "several datasets have a member '%s': name one, as in %s.%s", o->name,
                         o->set->name, o->name);
    bool subtracts = !l->bare && strchr(l->text, '-');
    weft_type type = l->bare ? sortable(numeric_type(o->type)) : numeric_type(o->type);
    if (subtracts && (type == WEFT_I32 || type == WEFT_U32))
        type = WEFT_I64;
    int64_t rows = l->result->share.count;
    void *host;
    weft_status status = allocate_rows(context, rows, o->width * weft_type_size(type), &host);
    status = weft_agree(context, status == WEFT_OK ? read_operand(l, o, type, host) : status);
    if (status == WEFT_OK && subtracts && type == WEFT_U64)
        make_signed(l, o, host, &type);
    if (status == WEFT_OK)
        status = weft_table_add(l->table, name, type, (int)o->width, 0);
    if (status == WEFT_OK)
        status = weft_table_write(l->table, name, type, 0, rows, host);
    free(host);
    return weft_agree(context, status);
}

static bool is_in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '.';
}

/* Whether `name` stands alone in the text, and not as a number or a function. */
static bool mentions(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++) {
        const char *after = at + strlen(name);
        bool quoted = at > text && at[-1] == '`' && *after == '`';
        bool alone = (at == text || !is_in_word(at[-1])) && !is_in_word(*after);
        if (quoted || (alone && !isdigit((unsigned char)*name) && after[strspn(after, " ")] != '('))
            return true;
    }
    return false;
}

static bool is_wanted(const loader *l, const char *name)
{
    return l->bare ? strcmp(l->text, name) == 0 : mentions(l->text, name);
}

/* A member goes by DATASET.MEMBER, or by its own name. A dataset of either name comes first. */
static weft_status load_member(loader *l, const dataset *set, const char *member, hid_t type)
{
    char full[1024];
    snprintf(full, sizeof full, "%s.%s", set->name, member);
    operand o = {.set = set, .member = member, .width = set->row_elements};
    bool is_array = H5Tget_class(type) == H5T_ARRAY;
    o.type = is_array ? H5Tget_super(type) : H5Tcopy(type);
    o.dimensions = is_array ? H5Tget_array_dims2(type, o.shape) : 0;
    for (int axis = 0; axis < o.dimensions; axis++)
        o.width *= o.shape[axis];
    weft_status status = WEFT_OK;
    for (int i = 0; i < 2 && status == WEFT_OK; i++) {
        o.name = i ? member : full;
        if (is_wanted(l, o.name) && !group_find(l->source, o.name))
            status = load_operand(l, &o);
    }
    H5Tclose(o.type);
    return status;
}

static weft_status load_members(loader *l, const dataset *set)
{
    weft_status status = WEFT_OK;
    int count = H5Tget_class(set->type) == H5T_COMPOUND ? H5Tget_nmembers(set->type) : 0;
    for (int i = 0; i < count && status == WEFT_OK; i++) {
        char *member = H5Tget_member_name(set->type, (unsigned)i);
        hid_t type = H5Tget_member_type(set->type, (unsigned)i);
        if (member && *member)
            status = load_member(l, set, member, type);
        H5Tclose(type);
        H5free_memory(member);
    }
    return status;
}

/* Makes a table of what the key names, and reads nothing else. */
static weft_status load_operands(loader *l)
{
    const group *source = l->source;
    for (const dataset *set = source->datasets; set < source->datasets + source->count; set++) {
        operand whole = {set->name, set, .type = set->type, .width = set->row_elements};
        if (is_wanted(l, set->name))
            WEFT_TRY(load_operand(l, &whole));
        WEFT_TRY(load_members(l, set));
    }
    return WEFT_OK;
}

static weft_status evaluate(loader *l)
{
    weft_context *context = l->source->context;
    weft_table *operands = l->table;
    /* The complement of x is -x plus the offset. */
    char complement[WEFT_NAME_MAX + 2];
    snprintf(complement, sizeof complement, "~%s", l->text + 1);
    const weft_expr *expr = weft_expr_parse(context, l->result->offset ? complement : l->text);
    weft_type type;
    WEFT_TRY(weft_expr_type(operands, expr, &type));
    WEFT_TRY(make_table(context, l->result->total, l->result, &l->table));
    WEFT_TRY(weft_table_add(l->table, "key", sortable(type), 1, 0));
    void *data = weft_table_field(l->table, "key")->data;
    WEFT_TRY(weft_expr_evaluate(operands, expr, sortable(type), data));
    weft_table_destroy(operands);
    return WEFT_OK;
}

static weft_status load(loader *l)
{
    const group *source = l->source;
    WEFT_TRY(load_operands(l));
    if (!l->table) {
        l->bare = false;
        WEFT_TRY(load_operands(l));
    }
    if (!l->table) {
        weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                  "the key '%s' names no dataset of the group '%s'", l->text, source->name);
        return group_add_contents(source, source->id, WEFT_ERROR_ARGUMENT);
    }
    if (!l->bare)
        WEFT_TRY(evaluate(l));
    const weft_field *keys = weft_table_field(l->table, "key");
    l->result->keys.type = keys->type;
    l->result->keys.data = keys->data;
    return WEFT_OK;
}

weft_status key_load(const group *source, const char *text, key *result)
{
    *result = (key){0};
    return weft_agree(source->context, load(&(loader){source, text, result, .bare = true}));
}
