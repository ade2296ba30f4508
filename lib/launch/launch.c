/* Building a kernel's scope, and launching it. */
#include "kernels/table.h"
#include "lib/space/kept.h"
#include "lib/state/links.h"
#include "lib/state/tally.h"
#include "lib/state/values.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEAR_NAMES = WEFT_NEAR_SLOTS * 3 / 4
};

/* The key of a draw is a hash of the seed and the tables, with the step, the kind, the site and the
 * index laid over it side by side. */
typedef enum draw_kind {
    ROW_DRAW,
    PAIR_DRAW,
    DIRECTED_DRAW
} draw_kind;

static uint64_t draw_key(const weft_table *first, const weft_table *second, int64_t step,
                         draw_kind kind)
{
    const weft_context *context = first->context;
    uint64_t hash = weft_mix(weft_mix(context->seed, first->hashed.hash64), second->hashed.hash64);
    return hash ^ ((uint64_t)step << 2 | kind) * WEFT_SITES * WEFT_DRAW_INDICES;
}

typedef struct naming {
    weft_scope *scope;
    weft_slot *far; /* on the host */
    int count;
} naming;

static void add_entry(naming *names, uint32_t at, uint64_t tag, uint64_t data, int width)
{
    bool near = names->count++ < NEAR_NAMES;
    weft_slot *slots = near ? names->scope->near : names->far;
    uint32_t mask = near ? WEFT_NEAR_SLOTS - 1 : names->scope->far_mask;
    while (slots[at & mask].tag)
        at++;
    slots[at & mask] = (weft_slot){tag, tag + (uint64_t)width, data};
}

static void add_name(naming *names, const weft_name *name, weft_namespace space, uint64_t data,
                     weft_type type, int width)
{
    add_entry(names, weft_slot_home(name->hash, space), weft_slot_tag(name->hash64, space, type),
              data, width);
}

static void add_link_set(naming *names, const weft_table *table, const weft_table *other,
                         const weft_link_set *set)
{
    weft_link_fields fields = weft_link_fields_of(table, set);
    uint64_t traits = (uint64_t)set->members;
    for (int i = 0; i < table->stores.count; i++)
        traits +=
            weft_slot_bytes(set, fields.slots, weft_store_at(table, i)) ? WEFT_LINKS_FIELD : 0;
    if (fields.found)
        traits |= WEFT_LINKS_SOUGHT;
    if (fields.found && other && other == set->other && set->found == weft_links_stamp(&fields))
        traits |= WEFT_LINKS_REACHED;
    add_name(names, &set->name, WEFT_NAMES_LINKS, traits, WEFT_U64, fields.slots);
}

static void add_slot_fields(naming *names, const weft_table *table, const weft_link_set *set)
{
    int slots = weft_link_fields_of(table, set).slots;
    uint32_t home = weft_slot_home(set->name.hash, WEFT_NAMES_LINKS);
    uint64_t tag = weft_slot_tag(set->name.hash64, WEFT_NAMES_LINKS, WEFT_U64);
    for (uint32_t i = 0, field = 0; i < (uint32_t)table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, (int)i);
        uint32_t bytes = weft_slot_bytes(set, slots, store);
        if (!bytes)
            continue;
        add_entry(names, weft_slot_field_home(home, field), weft_slot_field_tag(tag, field),
                  (uintptr_t)weft_store_lend(store), (int)bytes);
        field++;
    }
}

static void add_fields(naming *names, const weft_table *table, weft_namespace space)
{
    for (int i = 0; table && i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        const weft_field *field = &store->field;
        if (space == WEFT_NAMES_OWN || weft_is_shared(table, store))
            add_name(names, &store->name, space, (uintptr_t)weft_store_lend(store), field->type,
                     field->width);
    }
}

static void add_bins(naming *names, const weft_name *name, weft_type entry, uint64_t data,
                     int width)
{
    add_entry(names, weft_entry_home(weft_slot_home(name->hash, WEFT_NAMES_BINS), entry),
              weft_slot_tag(name->hash64, WEFT_NAMES_BINS, entry), data, width);
}

/* At most three entries. */
static void add_tally(naming *names, const weft_named_tally *tally)
{
    static const weft_type entries[] = {[WEFT_FORM_EXACT] = WEFT_ENTRY_SUMS,
                                        [WEFT_FORM_QUANTA] = WEFT_ENTRY_SUMS,
                                        [WEFT_FORM_MINIMA] = WEFT_ENTRY_MINIMA,
                                        [WEFT_FORM_MAXIMA] = WEFT_ENTRY_MAXIMA};
    const weft_tally_store *store = &tally->store;
    if (store->form == WEFT_FORM_PLAIN)
        add_name(names, &tally->name, WEFT_NAMES_TALLY, (uintptr_t)store->words, WEFT_F64, 1);
    else
        add_bins(names, &tally->name, entries[store->form], (uintptr_t)store->words, store->bins);
    if (entries[store->form] == WEFT_ENTRY_SUMS)
        add_bins(names, &tally->name, WEFT_ENTRY_SCALE,
                 store->quantum > 0 ? weft_f64_bits(1 / store->quantum) : 0, (int)tally->layout);
    if (tally->kept)
        add_bins(names, &tally->name, WEFT_ENTRY_TOTALS, (uintptr_t)tally->totals,
                 (int)(weft_totals_bytes(store) / sizeof *tally->totals));
}

/* The commonest names come first, and so are the likeliest to be found at the first probe. */
static void add_names(naming *names, const weft_table *table, const weft_table *other)
{
    const weft_context *context = table->context;
    add_fields(names, table, WEFT_NAMES_OWN);
    add_fields(names, other, WEFT_NAMES_OTHER);
    for (int i = 0; i < table->link_sets.count; i++)
        add_link_set(names, table, other, weft_link_set_at(table, i));
    for (int i = 0; i < context->values.count; i++) {
        const weft_held_value *held = context->values.items[i];
        uint64_t bits = 0;
        if (held->value.count > 1)
            continue;
        memcpy(&bits, held->value.data, weft_type_size(held->value.type));
        add_name(names, &held->name, WEFT_NAMES_VALUE, bits, held->value.type, 1);
    }
    for (int i = 0; i < context->tallies.count; i++)
        add_tally(names, context->tallies.items[i]);
    for (int i = 0; i < context->values.count; i++) {
        const weft_held_value *held = context->values.items[i];
        add_name(names, &held->name, WEFT_NAMES_ARRAY, (uintptr_t)held->mirror.data,
                 held->value.type, held->value.count);
    }
    for (int i = 0; i < table->link_sets.count; i++)
        add_slot_fields(names, table, weft_link_set_at(table, i));
}

static weft_status mirror_far_names(weft_context *context, const naming *names)
{
    weft_worker *worker = &context->worker;
    size_t slots = (size_t)names->scope->far_mask + 1;
    uint64_t hash = slots;
    for (const weft_slot *slot = names->far; slot < names->far + slots; slot++)
        hash = weft_mix(weft_mix(hash, slot->exact), slot->data);
    if (hash != context->far_hash) {
        context->far_hash = 0;
        WEFT_TRY(weft_block_reserve(worker, &context->far_slots, slots * sizeof(weft_slot)));
        WEFT_TRY(worker->ops->device->copy(worker, context->far_slots.data, names->far,
                                           slots * sizeof(weft_slot)));
        context->far_hash = hash;
    }
    names->scope->far = context->far_slots.data;
    return WEFT_OK;
}

static weft_status name_everything(weft_scope *scope, const weft_table *table,
                                   const weft_table *other)
{
    weft_context *context = table->context;
    int most = table->stores.count + (other ? other->stores.count : 0) + 2 * context->values.count +
               3 * context->tallies.count;
    if (table->link_sets.count)
        most += table->link_sets.count + table->stores.count;
    naming names = {scope, NULL, 0};
    if (most > NEAR_NAMES) {
        while (scope->far_mask < 2 * (uint32_t)(most - NEAR_NAMES))
            scope->far_mask = 2 * scope->far_mask + 1;
        WEFT_TRY(
            weft_host_alloc(context, (size_t)scope->far_mask + 1, sizeof(weft_slot), &names.far));
    }
    add_names(&names, table, other);
    weft_status status = names.far ? mirror_far_names(context, &names) : WEFT_OK;
    free(names.far);
    return status;
}

static weft_status add_neighbours(weft_scope *scope, weft_table *table, weft_table *other)
{
    weft_neighbourhood *around = &scope->around;
    WEFT_TRY(weft_space_around(table, other, around));
    ptrdiff_t later = weft_cell_list_of(table) - weft_cell_list_of(other);
    around->order = (later > 0) - (later < 0);
    around->key = later > 0 ? draw_key(other, table, scope->step, PAIR_DRAW)
                            : draw_key(table, other, scope->step, PAIR_DRAW);
    around->directed_key = draw_key(table, other, scope->step, DIRECTED_DRAW);
    return WEFT_OK;
}

static weft_status build_scope(weft_scope *scope, weft_table *table, weft_table *other,
                               const char *kernel, int64_t step)
{
    weft_context *context = table->context;
    context->faultless = false;
    table->launched = table->latest;
    *scope = (weft_scope){
        .rows = table->rows,
        .count = table->rows,
        .step = step,
        .key = draw_key(table, table, step, ROW_DRAW),
        .first_newborn = table->first_newborn,
        .id = weft_store_read(weft_store_of(table, "id", WEFT_U64, 1)),
        .position = table->box.size ? weft_store_lend(weft_store_find(table, "position")) : NULL,
        .image = weft_store_lend(weft_store_of(table, "image", WEFT_I32, table->frame.dimensions)),
        .fate = weft_store_lend(weft_store_of(table, WEFT_FATE_FIELD, WEFT_U8, 1)),
        .moved = weft_is_sorted(table) ? weft_cell_list_of(table)->moved : NULL,
        .frame = table->frame,
        .fault = context->fault,
        .kernel = kernel,
        .table = table,
        .other = other,
    };
    if (other)
        WEFT_TRY(add_neighbours(scope, table, other));
    return name_everything(scope, table, other);
}

static weft_status check_kernel(weft_context *context, const weft_kernel *kernel)
{
    if (!kernel || kernel->layout != WEFT_SCOPE_LAYOUT)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the kernel is missing, or was compiled for another release: rebuild it");
    if (context->worker.ops->on_host && !kernel->on_cpu)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the kernel '%s' is from a GPU's module, and this context runs on the CPU",
                         kernel->name);
    return WEFT_OK;
}

weft_status weft_launch(weft_table *table, const weft_kernel *kernel)
{
    weft_worker *worker = &table->context->worker;
    weft_scope scope;
    WEFT_TRY(check_kernel(table->context, kernel));
    WEFT_TRY(build_scope(&scope, table, NULL, kernel->name, table->context->step));
    if (table->context->audit)
        return table->context->audit->launch(table, NULL, kernel, &scope, false);
    return worker->ops->table->launch(worker, kernel, &scope);
}

weft_status weft_launch_neighbours(weft_table *table, weft_table *other, const weft_kernel *kernel)
{
    weft_scope scope;
    WEFT_TRY(check_kernel(table->context, kernel));
    WEFT_TRY(weft_table_require_order(table));
    WEFT_TRY(build_scope(&scope, table, other ? other : table, kernel->name, table->context->step));
    if (table->context->audit)
        return table->context->audit->launch(table, other ? other : table, kernel, &scope, false);
    return weft_ghosts_launch(weft_cell_list_of(table), kernel, &scope);
}

static weft_status check_view(weft_table *other, const weft_step_kernel *kernel)
{
    const weft_shown *shown = weft_shown_by(weft_cell_list_of(other));
    if (!shown->words)
        return weft_fail(
            other->context, WEFT_ERROR_ARGUMENT,
            "the step kernel '%s' needs weft_space_show, and then an update or advance",
            kernel->kernel.name);
    if (kernel->bits == other->frame.bits && kernel->shown_offset == shown->offset &&
        kernel->shown_bytes == shown->bytes)
        return WEFT_OK;
    return weft_fail(other->context, WEFT_ERROR_ARGUMENT,
                     "the step kernel '%s' is for %d-bit positions and a struct of %zu bytes at "
                     "byte %zu, but '%s' shows %d bits, and %u bytes at byte %u",
                     kernel->kernel.name, kernel->bits, kernel->shown_bytes, kernel->shown_offset,
                     other->name, other->frame.bits, shown->bytes, shown->offset);
}

weft_status weft_launch_step(weft_table *table, weft_table *other, const weft_step_kernel *kernel)
{
    if (!kernel)
        return check_kernel(table->context, NULL);
    weft_step_scope step = {0};
    other = other ? other : table;
    WEFT_TRY(check_kernel(table->context, &kernel->kernel));
    WEFT_TRY(build_scope(&step.scope, table, other, kernel->kernel.name,
                         table->space ? table->space->view_step : 0));
    WEFT_TRY(check_view(other, kernel));
    WEFT_TRY(weft_step_around(table, other, &step));
    if (table->context->audit)
        return table->context->audit->launch(table, other, &kernel->kernel, &step.scope, true);
    return weft_ghosts_launch_step(weft_cell_list_of(table), &kernel->kernel, &step);
}

weft_status weft_scope_get(weft_table *table, weft_table *other, weft_scope *scope)
{
    if (table->context->worker.ops->on_host)
        return weft_fail(table->context, WEFT_ERROR_UNAVAILABLE,
                         "a scope is for CUDA kernels, and this context runs on the CPU");
    if (other)
        WEFT_TRY(weft_table_require_order(table));
    WEFT_TRY(build_scope(scope, table, other, "a CUDA kernel", table->context->step));
    return other ? weft_ghosts_finish(table->space) : WEFT_OK;
}
