/* Tables and their fields. */
#include "lib/state/table.h"

#include "kernels/mix.h"
#include "kernels/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weft_status weft_table_open(weft_context *context, const char *name,
                            const weft_table_options *given, weft_table **opened)
{
    *opened = NULL;
    weft_table_options options;
    WEFT_TRY(weft_options_read(context, "weft_table_options", given, &options, sizeof options));
    if (options.granule < 0 || options.granule > INT32_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "a table's granule is from 1 to 2^31 - 1");
    if (name)
        WEFT_TRY(weft_name_check(context, "table", name));
    weft_table *table = weft_table_find(context, name);
    if (!table) {
        WEFT_TRY(weft_host_alloc(context, 1, sizeof *table, &table));
        weft_name_set(&table->hashed, name ? name : "");
        table->name = table->hashed.text;
        table->context = context;
        table->granule = 1;
        weft_status status = weft_catalogue_insert(context, &context->tables, table);
        if (status != WEFT_OK) {
            free(table);
            return status;
        }
    }
    if (options.granule)
        table->granule = options.granule;
    weft_table_rehash(table);
    *opened = table;
    return WEFT_OK;
}

static void destroy_store(weft_table *table, weft_store *store)
{
    weft_catalogue_remove(&table->stores, store);
    if (store->borrowed < 0)
        weft_free(table->context, store->base);
    weft_free(table->context, store->spare);
    free(store);
}

static void destroy_link_set(weft_table *table, weft_link_set *set)
{
    for (int i = table->stores.count; i-- > 0;)
        if (weft_name_after(weft_store_at(table, i)->field.name, set->name.text))
            destroy_store(table, weft_store_at(table, i));
    weft_catalogue_remove(&table->link_sets, set);
    free(set);
}

static void orphan_links_to(const weft_table *table)
{
    const weft_catalogue *tables = &table->context->tables;
    for (int i = 0; i < tables->count; i++) {
        const weft_catalogue *sets = &((weft_table *)tables->items[i])->link_sets;
        for (int s = 0; s < sets->count; s++)
            if (((weft_link_set *)sets->items[s])->other == table)
                ((weft_link_set *)sets->items[s])->other = NULL;
    }
}

void weft_table_destroy(weft_table *table)
{
    if (!table)
        return;
    if (table->space)
        table->space_calls->destroy(table->space);
    orphan_links_to(table);
    while (table->link_sets.count)
        destroy_link_set(table, table->link_sets.items[0]);
    while (table->stores.count)
        destroy_store(table, weft_store_at(table, table->stores.count - 1));
    weft_catalogue_remove(&table->context->tables, table);
    weft_table_forget_file(table);
    free(table->stores.items);
    free(table->link_sets.items);
    free(table);
}

weft_table *weft_table_find(weft_context *context, const char *name)
{
    return name && *name ? weft_catalogue_find(&context->tables, name) : NULL;
}

weft_table *weft_table_at(weft_context *context, int index)
{
    for (int i = 0; i < context->tables.count; i++) {
        weft_table *table = context->tables.items[i];
        if (*table->name && index-- == 0)
            return table;
    }
    return NULL;
}

weft_context *weft_table_context(const weft_table *table)
{
    return table->context;
}

const char *weft_table_name(const weft_table *table)
{
    return table->name;
}

int64_t weft_table_rows(const weft_table *table)
{
    return table->rows;
}

int64_t weft_table_total(const weft_table *table)
{
    return table->total;
}

weft_status weft_table_first(weft_table *table, int64_t *first)
{
    WEFT_TRY(weft_table_agree(table, WEFT_OK));
    int64_t total;
    return weft_host_offset(table->context, table->rows, first, &total);
}

uint64_t weft_frame_hash(const weft_frame *frame)
{
    uint64_t hash = weft_mix((uint64_t)frame->bits, frame->open);
    for (int axis = 0; axis < frame->dimensions; axis++)
        hash = weft_mix(weft_mix(hash, weft_f64_bits(frame->origin[axis] + 0.0)),
                        weft_f64_bits(frame->span[axis]));
    for (int i = 0; frame->tilted && i < 3; i++)
        hash = weft_mix(hash, weft_f64_bits(frame->slope[i] + 0.0));
    return hash;
}

void weft_table_rehash(weft_table *table)
{
    uint64_t hash = weft_mix(table->hashed.hash64, (uint64_t)table->frame.bits);
    hash = weft_mix(hash, (uint64_t)table->granule);
    for (int i = 0; i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        const weft_field *field = &store->field;
        hash = weft_mix(weft_mix(hash, store->name.hash64),
                        (uint64_t)field->width << 16 | field->flags << 8 | field->type);
    }
    for (int i = 0; i < table->link_sets.count; i++) {
        const weft_link_set *set = table->link_sets.items[i];
        hash =
            weft_mix(weft_mix(hash, set->name.hash64), set->other ? set->other->hashed.hash64 : 0);
        hash = weft_mix(hash, (uint64_t)set->slots << 5 | (uint64_t)set->members << 2 |
                                  set->one_way << 1 | set->ids_only);
    }
    table->schema = hash ? hash : 1;
}

weft_status weft_table_require_order(weft_table *table)
{
    if (!table->unordered)
        return WEFT_OK;
    return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                     "weft_space_advance has left the rows of '%s' in no fixed order: call "
                     "weft_space_update first",
                     table->name);
}

weft_status weft_table_restore_order(weft_table *table)
{
    if (!table->unordered)
        return WEFT_OK;
    if (!table->space)
        return weft_table_agree(table, WEFT_OK);
    bool outer = table->context->incidental;
    table->context->incidental = true;
    weft_status status = table->space_calls->restore_order(table->space);
    table->context->incidental = outer;
    return status;
}

weft_status weft_table_agree(weft_table *table, weft_status status)
{
    return weft_table_agree_in_any_order(table, status == WEFT_OK ? weft_table_require_order(table)
                                                                  : status);
}

weft_status weft_table_agree_in_any_order(weft_table *table, weft_status status)
{
    char what[WEFT_NAME_MAX + 40];
    (void)snprintf(what, sizeof what, "the fields or box of the table '%s'", table->name);
    return weft_agree_on(table->context, status, what,
                         weft_mix(table->schema, weft_frame_hash(&table->frame)));
}

static weft_status check_field(weft_table *table, const weft_field *field)
{
    weft_context *context = table->context;
    WEFT_TRY(weft_name_check(context, "field", field->name));
    if (field->type < WEFT_I8 || field->type > WEFT_F64 ||
        field->flags & ~(unsigned)(WEFT_SCRATCH | WEFT_GHOST | WEFT_RECOMPUTED))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the field '%s' has no valid type or flags",
                         field->name);
    if (field->width < 1 || field->width > WEFT_WIDTH_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the field '%s' has width %d: the range is 1 to %d", field->name,
                         field->width, WEFT_WIDTH_MAX);
    const weft_store *store = weft_catalogue_find(&table->stores, field->name);
    const weft_field *known = store ? &store->field : NULL;
    if (known && ((known->type != field->type && !store->convert) || known->width != field->width))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the field '%s' of the table '%s' is %s x %d, not %s x %d", field->name,
                         table->name, weft_type_name(known->type), known->width,
                         weft_type_name(field->type), field->width);
    if (!known && table->stores.count == WEFT_FIELDS_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "a table has at most %d fields",
                         WEFT_FIELDS_MAX);
    return WEFT_OK;
}

/* Kernels tell names apart by their tags, so two fields must never share one. */
static weft_status check_tag(weft_table *table, const weft_name *name)
{
    for (int i = 0; i < table->stores.count; i++) {
        const weft_name *other = &weft_store_at(table, i)->name;
        if (weft_slot_tag(other->hash64, WEFT_NAMES_OWN, WEFT_U8) ==
            weft_slot_tag(name->hash64, WEFT_NAMES_OWN, WEFT_U8))
            return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                             "the fields '%s' and '%s' have the same hash: rename one", other->text,
                             name->text);
    }
    return WEFT_OK;
}

static weft_status insert_store(weft_table *table, const weft_field *field, int64_t borrowed)
{
    weft_context *context = table->context;
    weft_store *store;
    WEFT_TRY(weft_host_alloc(context, 1, sizeof *store, &store));
    weft_name_set(&store->name, field->name);
    store->field = *field;
    store->field.name = store->name.text;
    store->row_bytes = (uint32_t)(weft_type_size(field->type) * (size_t)field->width);
    store->stamp = ++table->latest;
    store->borrowed = borrowed;
    store->base = field->data;
    weft_status status = check_tag(table, &store->name);
    if (status == WEFT_OK && borrowed < 0)
        status =
            weft_alloc_zeros(context, (size_t)table->capacity * store->row_bytes, &store->base);
    if (status == WEFT_OK)
        status = weft_catalogue_insert(context, &table->stores, store);
    if (status != WEFT_OK)
        destroy_store(table, store);
    weft_table_readdress(table);
    weft_table_rehash(table);
    return status;
}

static weft_status number_loaded_rows(weft_table *table)
{
    weft_worker *worker = &table->context->worker;
    weft_store *id = weft_store_of(table, "id", WEFT_U64, 1);
    if (!id || !table->undeclared.first_id)
        return WEFT_OK;
    return worker->ops->table->number(worker, weft_store_write(table, id), table->rows,
                                      table->undeclared.first_id);
}

weft_status weft_table_add(weft_table *table, const char *name, weft_type type, int width,
                           unsigned flags)
{
    weft_field field = {name, type, width, flags, NULL};
    WEFT_TRY(check_field(table, &field));
    weft_store *store = weft_catalogue_find(&table->stores, name);
    if (!store) {
        WEFT_TRY(insert_store(table, &field, -1));
        return strcmp(name, "id") == 0 ? number_loaded_rows(table) : WEFT_OK;
    }
    if (store->field.type != type)
        WEFT_TRY(weft_store_retype(table, store, type));
    store->convert = NULL;
    store->field.flags = flags;
    weft_table_rehash(table);
    return WEFT_OK;
}

weft_status weft_table_attach(weft_table *table, const char *name, weft_type type, int width,
                              void *data, int64_t capacity)
{
    weft_context *context = table->context;
    weft_field field = {name, type, width, 0, data};
    WEFT_TRY(check_field(table, &field));
    if (weft_table_field(table, name))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the table '%s' already has a field '%s'",
                         table->name, name);
    if (table->space || table->offset)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "an array cannot be attached to a table of a space: add '%s' and copy it",
                         name);
    if (capacity < table->rows || (capacity && !data) || (uintptr_t)data % weft_type_size(type))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the array for '%s' must be aligned and have room for %" PRId64 " rows",
                         name, table->rows);
    return insert_store(table, &field, capacity);
}

weft_status weft_table_remove(weft_table *table, const char *name)
{
    weft_store *store;
    WEFT_TRY(weft_table_require(table, name, &store));
    bool position = strcmp(name, "position") == 0;
    if (table->space && (position || strcmp(name, "id") == 0))
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT, "the table's space needs '%s'", name);
    for (int i = 0; i < table->link_sets.count; i++) {
        const char *stem = ((weft_link_set *)table->link_sets.items[i])->name.text;
        const char *ending = weft_name_after(name, stem);
        if (ending && strcmp(ending, WEFT_LINKS_COUNT) == 0)
            return weft_fail(table->context, WEFT_ERROR_ARGUMENT, "the links '%s' need '%s'", stem,
                             name);
    }
    WEFT_TRY(weft_table_finish_ghosts(table));
    WEFT_TRY(weft_wait(table->context));
    if (position) {
        weft_table_forget_file(table);
        table->box = (weft_box){0};
        table->frame = (weft_frame){0};
        table->reshaped = false;
    }
    weft_link_set *set = weft_catalogue_find(&table->link_sets, name);
    if (set)
        destroy_link_set(table, set);
    else
        destroy_store(table, store);
    weft_table_rehash(table);
    return WEFT_OK;
}

const weft_field *weft_table_field(const weft_table *table, const char *name)
{
    return weft_catalogue_find(&table->stores, name);
}

const weft_field *weft_table_field_at(const weft_table *table, int index)
{
    return index >= 0 && index < table->stores.count ? table->stores.items[index] : NULL;
}

weft_status weft_table_require(weft_table *table, const char *name, weft_store **store)
{
    *store = weft_catalogue_find(&table->stores, name);
    if (*store)
        return WEFT_OK;
    char known[400] = "";
    for (int i = 0; i < table->stores.count; i++) {
        size_t used = strlen(known);
        (void)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                       weft_store_at(table, i)->field.name);
    }
    weft_fail(table->context, WEFT_ERROR_ARGUMENT, "the table '%s' has no field '%s'; it has: %s",
              table->name, name ? name : "", *known ? known : "none");
    return WEFT_ERROR_ARGUMENT;
}
