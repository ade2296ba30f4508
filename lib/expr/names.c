/* What names in an expression refer to: fields, then values, then built-in constants. */
#include "lib/expr/check.h"
#include "lib/state/table.h"
#include "lib/state/values.h"

#include <stdio.h>
#include <string.h>

/* A field of the table, or an array that stands for a placeholder. */
typedef struct source {
    const void *owner; /* NULL if there is none of the name */
    weft_field field;
    const void *array; /* in device memory */
    bool fixed_point;
} source;

static source find_source(const weft_setting *setting, const char *name)
{
    if (setting->table) {
        const weft_store *store = weft_store_find(setting->table, name);
        if (!store)
            return (source){0};
        return (source){store, store->field, weft_store_read(store),
                        weft_table_box(setting->table) && strcmp(name, "position") == 0};
    }
    int n = weft_placeholder_number(name);
    if (n == 0 || n > setting->array_count)
        return (source){0};
    const weft_expr_array *array = &setting->arrays[n - 1];
    return (source){array, {name, array->type, 1, 0, NULL}, array->data, false};
}

static weft_operand unknown(weft_checker *checker, const weft_expr *name)
{
    const weft_setting *setting = &checker->setting;
    if (!setting->table)
        return weft_check_fail(checker, name, "'%s' is neither a value nor one of the %d inputs",
                               name->string, setting->array_count);
    char known[256] = "";
    const weft_field *field;
    for (int i = 0; (field = weft_table_field_at(setting->table, i)); i++) {
        size_t used = strlen(known);
        bool fits = used + strlen(field->name) + sizeof ", , ..." <= sizeof known;
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "",
                 fits ? field->name : "...");
        if (!fits)
            break;
    }
    return weft_check_fail(checker, name, "no field or value is named '%s' (fields: %s)",
                           name->string, *known ? known : "none");
}

/* Checks an index into `count` elements, as far as it is known. */
static bool index_fits(weft_checker *checker, const weft_expr *name, const weft_operand *index,
                       int count)
{
    if (!index && count != 1)
        weft_check_fail(checker, name, "'%s' has %d components: choose one, as in %s[0]",
                        name->string, count, name->string);
    else if (index && weft_is_real(index->type))
        weft_check_fail(checker, name, "the index of '%s' must be an integer, not %s", name->string,
                        weft_type_name(index->type));
    else if (index && index->constant && index->value.integer >= (uint64_t)count)
        weft_check_fail(checker, name, "the index of '%s' must be from 0 to %d", name->string,
                        count - 1);
    return !checker->failed;
}

/* The record of one component of a field, whose operand has no type until it is first used. */
static weft_component *component_of(weft_checker *checker, const weft_expr *name,
                                    const source *from, const weft_operand *index)
{
    if (index && !index->constant)
        weft_check_fail(checker, name, "the index of the field '%s' must be a constant",
                        name->string);
    if (!index_fits(checker, name, index, from->field.width))
        return NULL;
    weft_instruction load = {.op = WEFT_OP_LOAD, .type = from->field.type};
    load.slot = (uint32_t)weft_check_slot(checker, name, from->owner,
                                          (weft_scalar){.array = (void *)from->array});
    load.width = (uint32_t)from->field.width;
    load.detail = index ? (uint32_t)index->value.integer : 0;

    weft_component *component = checker->components;
    for (; component < checker->components + checker->component_count; component++)
        if (component->load.slot == load.slot && component->load.detail == load.detail)
            return component;
    checker->component_count++;
    *component = (weft_component){.load = load};
    return component;
}

static weft_operand read_field(weft_checker *checker, const weft_expr *name, const source *from,
                               const weft_operand *index)
{
    weft_component *component = component_of(checker, name, from, index);
    if (!component)
        return weft_literal_integer(0);
    if (component->operand.type)
        return component->operand;
    weft_operand x = weft_emit(checker, component->load, 0, NULL);
    if (from->fixed_point) {
        weft_instruction decode = {
            .op = WEFT_OP_DECODE, .type = WEFT_F64, .detail = component->load.detail};
        const weft_frame *frame = &checker->setting.table->frame;
        weft_operand raw[3] = {x, x, x};
        weft_instruction load = component->load;
        while (frame->tilted && ++load.detail < load.width)
            raw[load.detail] = weft_emit(checker, load, 0, NULL);
        checker->arguments.frame = *frame;
        x = weft_emit(checker, decode, 3, raw);
    }
    return component->operand = x;
}

/* A single number goes to the kernel as an argument; an array stays in device memory. */
static weft_operand read_value(weft_checker *checker, const weft_expr *name,
                               const weft_value *value, const weft_operand *index)
{
    if (!index_fits(checker, name, index, value->count))
        return weft_literal_integer(0);
    weft_instruction read = {.op = WEFT_OP_ARGUMENT, .type = value->type};
    weft_scalar content = {0};
    const weft_held_value *held = (const weft_held_value *)value;
    checker->values_hash += held->hash;
    if (value->count != 1) {
        read.op = WEFT_OP_LOOKUP;
        read.width = (uint32_t)value->count;
        content.array = held->mirror.data;
    } else {
        memcpy(&content, value->data, weft_type_size(value->type));
        if (!weft_is_real(value->type))
            content.integer = weft_wrap(value->type, content.integer);
    }
    read.slot = (uint32_t)weft_check_slot(checker, name, value, content);
    weft_operand x = weft_emit(checker, read, value->count != 1, index);
    if (value->count != 1 || !index || index->constant)
        return x;

    /* An array of one element acts as a longer one does when the index is outside it. */
    weft_operand choice[3];
    choice[0] = weft_emit_cast(checker, weft_literal_real(WEFT_NAN_F64), value->type);
    choice[1] = x;
    choice[2] = weft_emit_truth(checker, *index);
    return weft_emit(checker, (weft_instruction){.op = WEFT_OP_CHOOSE, .type = value->type}, 3,
                     choice);
}

weft_operand weft_check_read(weft_checker *checker, const weft_expr *name,
                             const weft_operand *index)
{
    source from = find_source(&checker->setting, name->string);
    if (from.owner)
        return read_field(checker, name, &from, index);
    const weft_value *value = weft_value_find(checker->setting.context, name->string);
    const weft_operation *function =
        value && value->count == 1 ? NULL : weft_operation_find(name->string, 0);
    if (function && function->count == 0 && !index)
        return weft_check_fail(checker, name, "'%s' is a function: write %s()", name->string,
                               name->string);
    if (value)
        return read_value(checker, name, value, index);

    if (!index && strcmp(name->string, "pi") == 0)
        return weft_literal_real(3.14159265358979323846);
    if (!index && strcmp(name->string, "inf") == 0)
        return weft_literal_real(WEFT_INFINITY_F64);
    if (!index && strcmp(name->string, "nan") == 0)
        return weft_literal_real(WEFT_NAN_F64);
    if (!index && (strcmp(name->string, "true") == 0 || strcmp(name->string, "false") == 0))
        return weft_emit_truth(checker, weft_literal_integer(name->string[0] == 't'));
    return unknown(checker, name);
}

void weft_check_write(weft_checker *checker, const weft_expr *name, const weft_operand *index,
                      weft_operand x)
{
    source to = find_source(&checker->setting, name->string);
    if (!to.owner) {
        weft_check_fail(checker, name,
                        "'%s' is not a field, so it cannot be assigned; let names a result",
                        name->string);
        return;
    }
    /* Rows with equal ids would run on, and leave checkpoints that cannot be loaded. */
    if (to.fixed_point || (to.field.type == WEFT_U64 && strcmp(name->string, "id") == 0))
        weft_check_fail(checker, name, "an expression can read '%s', but not assign it",
                        name->string);
    weft_component *component = component_of(checker, name, &to, index);
    if (!component)
        return;
    weft_table *table = checker->setting.table;
    if (table)
        weft_store_write(table, weft_store_find(table, name->string));
    component->assigned = true;
    component->operand = weft_emit_cast(checker, x, to.field.type);
    component->operand.weak = false;
}
