/* Turns the context's state into the description of a file, and copies its rows on the device. */
#include "lib/files/checkpoint/capture.h"
#include "lib/comm/transport.h"
#include "lib/state/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/names.h>

enum {
    COPY_ALIGNMENT = 256,
    /* A copy must leave this fraction of its size free, so that it does not starve the next step.
     */
    HEADROOM_DIVISOR = 8
};

static size_t value_bytes(const weft_value *value)
{
    return weft_type_size(value->type) * (size_t)value->count;
}

static weft_status capture_values(weft_context *context, weft_capture *capture)
{
    size_t bytes = 1;
    int count = 0;
    for (const weft_value *value; (value = weft_value_at(context, count)); count++)
        bytes += value->flags & WEFT_SCRATCH ? 0 : value_bytes(value);
    weft_group *group = &capture->contents.groups[WEFT_VALUES_GROUP];
    WEFT_TRY(weft_group_start(context, group, "", count));
    WEFT_TRY(weft_host_alloc(context, bytes, 1, &capture->values));

    char *next = capture->values;
    for (int v = 0; v < count; v++) {
        const weft_value *value = weft_value_at(context, v);
        if (value->flags & WEFT_SCRATCH)
            continue;
        weft_file_field field = {.name = value->name, .type = value->type, .width = value->count};
        weft_group_add(group, &field)->source = memcpy(next, value->data, value_bytes(value));
        next += value_bytes(value);
    }
    return WEFT_OK;
}

static weft_status start(weft_context *context, weft_file_kind kind, int tables,
                         weft_capture *capture)
{
    capture->contents.info = (weft_file_info){.kind = kind,
                                              .format_version = WEFT_FORMAT_VERSION,
                                              .numerics_version = context->numerics,
                                              .step = context->step,
                                              .seed = context->seed};
    WEFT_TRY(weft_contents_start(context, &capture->contents, tables));
    return capture_values(context, capture);
}

static weft_dataset *add_dataset(weft_group *group, const weft_field *field, const char *name,
                                 weft_type type)
{
    weft_dataset *dataset = weft_group_add(
        group, &(weft_file_field){
                   .name = name, .type = type, .width = field->width, .flags = field->flags});
    dataset->source = weft_store_read((const weft_store *)field);
    dataset->source_bytes = weft_type_size(field->type) * (size_t)field->width;
    return dataset;
}

static void add_field(weft_group *group, const weft_table *table, const weft_field *field,
                      bool exact)
{
    if (!table->box.size || strcmp(field->name, WEFT_POSITION) != 0) {
        add_dataset(group, field, field->name, field->type);
        return;
    }
    add_dataset(group, field, WEFT_POSITION, WEFT_F64)->decoded = true;
    if (exact)
        add_dataset(group, field, WEFT_POSITION_RAW, field->type);
    group->box = table->box;
    group->frame = table->frame;
    group->reshaped = table->reshaped;
    group->table.box = &group->box;
}

static bool is_chosen(const weft_field *field, const weft_snapshot_options *options)
{
    if (!options || options->field_count == 0)
        return !(field->flags & WEFT_SCRATCH);
    for (int f = 0; f < options->field_count; f++)
        if (strcmp(options->fields[f], field->name) == 0)
            return true;
    return strcmp(field->name, "id") == 0;
}

/* A set is known by its fields, since a program may carry one along without declaring it. */
static bool is_set_of_links(const weft_table *table, const weft_field *field)
{
    char count[WEFT_NAME_MAX + sizeof WEFT_LINKS_COUNT];
    snprintf(count, sizeof count, "%s" WEFT_LINKS_COUNT, field->name);
    return field->type == WEFT_U64 && !(field->flags & WEFT_SCRATCH) &&
           weft_store_of(table, count, WEFT_U32, 1);
}

/* `options` is NULL for a checkpoint. */
static weft_status capture_fields(const weft_table *table, const weft_snapshot_options *options,
                                  weft_contents *contents, int index)
{
    weft_group *group = &contents->groups[WEFT_FIRST_TABLE + index];
    const weft_field *clash = weft_table_field(table, WEFT_POSITION_RAW);
    if (table->box.size && clash && is_chosen(clash, options))
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "table '%s' has a field '%s': rename it, since files use that name for "
                         "the fixed-point positions",
                         table->name, WEFT_POSITION_RAW);
    WEFT_TRY(weft_group_start(table->context, group, table->name, table->stores.count + 1));
    group->share = table->rows;
    group->table.granule = table->granule;
    group->table.next_id = table->next_id;
    group->table.first_newborn = table->first_newborn;
    if (!options)
        group->cells = table->cells;
    for (int f = 0; f < table->stores.count; f++) {
        const weft_field *field = weft_table_field_at(table, f);
        if (!is_chosen(field, options))
            continue;
        add_field(group, table, field, !options);
        if (is_set_of_links(table, field))
            contents->features |= WEFT_FEATURE_LINKS;
    }
    if (group->frame.tilted)
        contents->features |= WEFT_FEATURE_TILT;
    return WEFT_OK;
}

static weft_status place_shares(weft_context *context, weft_contents *contents, weft_status status)
{
    WEFT_TRY(weft_agree(context, status));
    for (int g = WEFT_FIRST_TABLE; g < contents->count; g++) {
        weft_group *group = &contents->groups[g];
        WEFT_TRY(weft_host_offset(context, group->share, &group->first, &group->table.rows));
    }
    return WEFT_OK;
}

/* Collective. */
static weft_status capture_tallies(weft_context *context, weft_capture *capture)
{
    weft_group *group = &capture->contents.groups[WEFT_TALLIES_GROUP];
    WEFT_TRY(weft_tallies_get(context, &capture->tallies));
    WEFT_TRY(weft_agree(context, weft_group_start(context, group, "", capture->tallies.count)));
    for (int t = 0; t < capture->tallies.count; t++) {
        const weft_pending_tally *tally = capture->tallies.items[t];
        weft_file_field field = {.name = tally->name.text, .type = WEFT_U64, .width = tally->count};
        weft_group_add(group, &field)->source = tally->words;
        capture->contents.features |= WEFT_FEATURE_TALLIES;
    }
    return WEFT_OK;
}

weft_status weft_capture_state(weft_context *context, weft_capture *capture)
{
    int tables = 0;
    while (weft_table_at(context, tables))
        tables++;
    weft_status status = start(context, WEFT_FILE_CHECKPOINT, tables, capture);
    for (int t = 0; status == WEFT_OK && t < tables; t++)
        status = capture_fields(weft_table_at(context, t), NULL, &capture->contents, t);
    WEFT_TRY(place_shares(context, &capture->contents, status));
    if (weft_numerics(context) > 1 && weft_value_find(context, "weft.needs"))
        capture->contents.features |= WEFT_FEATURE_NUMERICS_2;
    return capture_tallies(context, capture);
}

/* The snapshot's tables, from 0 to options->other_count. */
static weft_table *table_at(weft_table *first, const weft_snapshot_options *options, int index)
{
    return index ? options->others[index - 1] : first;
}

static weft_status check_tables(weft_table *first, const weft_snapshot_options *options,
                                uint64_t *hash)
{
    weft_context *context = first->context;
    if (options->other_count < 0 || (options->other_count > 0 && !options->others))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "a snapshot's `other_count` needs `others`");
    for (int t = 0; t <= options->other_count; t++) {
        const weft_table *table = table_at(first, options, t);
        if (!table || table->context != context || !*table->name)
            return weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "a snapshot needs a table with a name, of one context");
        for (int earlier = 0; earlier < t; earlier++)
            if (table == table_at(first, options, earlier))
                return weft_fail(context, WEFT_ERROR_ARGUMENT,
                                 "a snapshot lists the table '%s' twice", table->name);
        *hash = 7 * *hash + table->hashed.hash64;
    }
    return WEFT_OK;
}

weft_status weft_snapshot_check(weft_table *first, const weft_snapshot_options *options,
                                uint64_t *hash)
{
    *hash = weft_hash64(options->filter ? options->filter : "");
    WEFT_TRY(check_tables(first, options, hash));
    if (options->field_count < 0 || (options->field_count > 0) != (options->fields != NULL))
        return weft_fail(first->context, WEFT_ERROR_ARGUMENT,
                         "a snapshot needs both `fields` and a positive `field_count`, or neither");
    for (int f = 0; f < options->field_count; f++) {
        int t = options->other_count;
        while (t > 0 && !weft_table_field(table_at(first, options, t), options->fields[f]))
            t--;
        weft_store *store;
        WEFT_TRY(weft_table_require(table_at(first, options, t), options->fields[f], &store));
        *hash += 5 * store->name.hash64;
    }
    return WEFT_OK;
}

weft_status weft_snapshot_prepare(weft_table *first, const weft_snapshot_options *options)
{
    weft_context *context = first->context;
    uint64_t hash = 0;
    weft_status status = weft_snapshot_check(first, options, &hash);
    WEFT_TRY(weft_agree_on(context, status, "the snapshot's options", hash));
    for (int t = 0; t <= options->other_count; t++)
        WEFT_TRY(weft_table_restore_order(table_at(first, options, t)));
    return WEFT_OK;
}

static weft_status apply_filter(weft_table *table, const char *filter, weft_capture *capture)
{
    weft_worker *worker = &table->context->worker;
    size_t index_bytes = ((size_t)table->rows + 1) * sizeof *capture->index;
    WEFT_TRY(weft_worker_alloc(worker, index_bytes, (void **)&capture->index));
    WEFT_TRY(weft_worker_alloc(worker, WEFT_PIECE_BYTES, &capture->gathered));
    return weft_expr_select(table, weft_expr_parse(table->context, filter), capture->index,
                            &capture->contents.groups[WEFT_FIRST_TABLE].share);
}

weft_status weft_capture_table(weft_table *table, const weft_snapshot_options *options,
                               weft_capture *capture)
{
    weft_context *context = table->context;
    weft_status status = start(context, WEFT_FILE_SNAPSHOT, 1 + options->other_count, capture);
    for (int t = 0; status == WEFT_OK && t <= options->other_count; t++)
        status = capture_fields(table_at(table, options, t), options, &capture->contents, t);
    if (status == WEFT_OK && options->filter)
        status = apply_filter(table, options->filter, capture);
    return place_shares(context, &capture->contents, status);
}

/* The raw positions follow the decoded ones, and use their copy. */
static bool shares_copy(const weft_group *group, int d)
{
    return d > 0 && group->datasets[d - 1].decoded &&
           strcmp(group->datasets[d].name, WEFT_POSITION_RAW) == 0;
}

static size_t copy_bytes(const weft_group *group, int d)
{
    size_t bytes = (size_t)group->share * group->datasets[d].source_bytes;
    return shares_copy(group, d) ? 0 : (bytes / COPY_ALIGNMENT + 1) * COPY_ALIGNMENT;
}

static weft_status allocate_copy(weft_worker *worker, weft_capture *capture)
{
    const weft_contents *contents = &capture->contents;
    size_t bytes = COPY_ALIGNMENT;
    for (int g = WEFT_FIRST_TABLE; g < contents->count; g++)
        for (int d = 0; d < contents->groups[g].count; d++)
            bytes += copy_bytes(&contents->groups[g], d);
    void *headroom;
    WEFT_TRY(weft_worker_alloc(worker, bytes / HEADROOM_DIVISOR, &headroom));
    weft_status status = weft_worker_alloc(worker, bytes, &capture->copy);
    weft_worker_free(worker, headroom);
    return status;
}

static weft_status copy_rows(weft_worker *worker, const weft_capture *capture,
                             weft_dataset *dataset, void *to)
{
    const void *from = dataset->source;
    int64_t rows = dataset->group->share;
    dataset->source = to;
    if (weft_is_filtered(capture, dataset))
        return worker->ops->rows->gather(worker, to, from, dataset->source_bytes, capture->index,
                                         rows);
    return worker->ops->device->copy(worker, to, from, (size_t)rows * dataset->source_bytes);
}

static void drop_index(weft_worker *worker, weft_capture *capture)
{
    weft_worker_free(worker, capture->index);
    weft_worker_free(worker, capture->gathered);
    capture->index = NULL;
    capture->gathered = NULL;
}

weft_status weft_capture_copy(weft_context *context, weft_capture *capture, bool *copied)
{
    weft_worker *worker = &context->worker;
    weft_status status = allocate_copy(worker, capture);
    *copied = status == WEFT_OK;
    if (!*copied)
        return status == WEFT_ERROR_MEMORY ? WEFT_OK : status;
    char *next = capture->copy;
    for (int g = WEFT_FIRST_TABLE; g < capture->contents.count; g++) {
        weft_group *group = &capture->contents.groups[g];
        for (int d = 0; d < group->count; d++) {
            if (shares_copy(group, d))
                group->datasets[d].source = group->datasets[d - 1].source;
            else
                WEFT_TRY(copy_rows(worker, capture, &group->datasets[d], next));
            next += copy_bytes(group, d);
        }
    }
    drop_index(worker, capture);
    return WEFT_OK;
}

void weft_capture_release(weft_context *context, weft_capture *capture)
{
    drop_index(&context->worker, capture);
    weft_worker_free(&context->worker, capture->copy);
    capture->copy = NULL;
}

void weft_capture_free(weft_context *context, weft_capture *capture)
{
    weft_capture_release(context, capture);
    weft_contents_free(&capture->contents);
    free(capture->values);
    weft_pending_tallies_free(&capture->tallies);
}
