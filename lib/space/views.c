/* Declaring what tables show, and making their views. */
#include "lib/space/views.h"

#include "kernels/mix.h"

#include <math.h>
#include <string.h>

enum {
    WORD = sizeof(uint32_t),
    TOKEN_DOMAIN = 0x746f6b65 /* keeps tokens apart from every other draw */
};

static bool is_token(const char *name)
{
    return strcmp(name, WEFT_TOKEN_NAME) == 0;
}

static weft_status check_member(weft_table *table, const weft_shown_member *member,
                                weft_store **store)
{
    WEFT_TRY(weft_table_require(table, member->name.text, store));
    const weft_field *field = &(*store)->field;
    if (field->type == member->type && (*store)->row_bytes == member->words * WORD)
        return WEFT_OK;
    return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                     "the table '%s' shows '%s' as %u bytes of %s, but that field is %s x %d",
                     table->name, field->name, member->words * WORD, weft_type_name(member->type),
                     weft_type_name(field->type), field->width);
}

static weft_status read_member(weft_table *table, const weft_member *given, weft_shown *shown,
                               uint32_t *taken)
{
    weft_context *context = table->context;
    WEFT_TRY(weft_name_check(context, "member", given->name));
    if (given->type < WEFT_I32 || given->type > WEFT_F64 || !given->bytes ||
        (given->offset | given->bytes) % weft_type_size(given->type) ||
        given->bytes > shown->bytes || given->offset > shown->bytes - given->bytes)
        return weft_fail(
            context, WEFT_ERROR_ARGUMENT,
            "the shown member '%s' must be numbers of 4 or 8 bytes, aligned and inside "
            "the struct",
            given->name);
    uint32_t first = (uint32_t)(shown->offset + given->offset) / WORD;
    uint32_t words = (uint32_t)given->bytes / WORD, mask = ((1U << words) - 1) << first;
    bool again = *taken & mask;
    for (int i = 0; i < shown->count; i++)
        again = again || strcmp(shown->members[i].name.text, given->name) == 0;
    if (again || (is_token(given->name) && words != 1))
        return weft_fail(
            context, WEFT_ERROR_ARGUMENT,
            "the shown member '%s' overlaps or repeats another, or is a token of over 4 "
            "bytes",
            given->name);
    *taken |= mask;
    weft_shown_member *member = &shown->members[shown->count++];
    *member = (weft_shown_member){.type = given->type, .first_word = first, .words = words};
    weft_name_set(&member->name, given->name);
    shown->hash = weft_mix(weft_mix(shown->hash, member->name.hash64), mask);
    weft_store *store;
    return is_token(given->name) ? WEFT_OK : check_member(table, member, &store);
}

static weft_status read_shown(weft_table *table, const weft_layout *given, weft_shown *shown)
{
    weft_layout layout;
    WEFT_TRY(weft_options_read(table->context, "weft_layout", given, &layout, sizeof layout));
    size_t bytes = given ? layout.record_bytes : sizeof(weft_nothing), alignment = WORD;
    for (const weft_member *member = layout.members; member && member->name; member++)
        alignment = member->type >= WEFT_I64 && member->type != WEFT_F32 ? 8 : alignment;
    size_t offset = (3 * (size_t)table->frame.bits / 8 + alignment - 1) / alignment * alignment;
    if (bytes == 0 || bytes > WEFT_VIEW_BYTES_MAX - offset)
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "the struct that '%s' shows has %zu bytes: the range is 1 to %zu",
                         table->name, bytes, WEFT_VIEW_BYTES_MAX - offset);
    size_t pieces = (offset + bytes + WEFT_VIEW_ALIGNMENT - 1) / WEFT_VIEW_ALIGNMENT;
    *shown = (weft_shown){.offset = (uint32_t)offset,
                          .bytes = (uint32_t)bytes,
                          .words = (uint32_t)pieces * WEFT_PIECE_WORDS,
                          .hash = weft_mix(offset, bytes)};
    uint32_t taken = 0;
    for (const weft_member *member = layout.members; member && member->name; member++)
        WEFT_TRY(read_member(table, member, shown, &taken));
    return WEFT_OK;
}

static weft_status show_positions(weft_space *space)
{
    for (int i = 0; i < space->list_count; i++) {
        if (space->shown[i].words)
            continue;
        WEFT_TRY(read_shown(space->lists[i].table, NULL, &space->shown[i]));
        space->lists[i].sorted = 0;
    }
    return WEFT_OK;
}

weft_status weft_space_show(weft_table *table, const weft_layout *layout)
{
    if (!table->space)
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "the table '%s' must be in a space to show anything", table->name);
    weft_shown wanted = {0};
    WEFT_TRY(read_shown(table, layout, &wanted));
    WEFT_TRY(weft_table_finish_ghosts(table));
    weft_cell_list *list = weft_cell_list_of(table);
    weft_shown *shown = weft_shown_by(list);
    list->sorted = shown->hash == wanted.hash ? list->sorted : 0;
    *shown = wanted;
    for (int i = 0; i < shown->count; i++) {
        weft_name_set(&shown->members[i].name, wanted.members[i].name.bytes);
        weft_store *store = weft_store_find(table, shown->members[i].name.text);
        if (store)
            store->field.flags |= WEFT_GHOST;
    }
    weft_table_rehash(table);
    return show_positions(table->space);
}

weft_status weft_views_prepare(weft_space *space, bool needed)
{
    if (!needed && !weft_has_views(space))
        return WEFT_OK;
    WEFT_TRY(show_positions(space));
    for (int i = 0; i < space->list_count; i++) {
        const weft_shown *shown = &space->shown[i];
        for (const weft_shown_member *m = shown->members; m < shown->members + shown->count; m++) {
            weft_store *store;
            if (is_token(m->name.text))
                continue;
            WEFT_TRY(check_member(space->lists[i].table, m, &store));
            if (!(store->field.flags & WEFT_GHOST))
                return weft_fail(space->context, WEFT_ERROR_ARGUMENT,
                                 "the field '%s' is shown, so it must keep the flag WEFT_GHOST",
                                 m->name.text);
        }
    }
    return WEFT_OK;
}

weft_status weft_views_reserve(weft_cell_list *list, bool *lost)
{
    size_t bytes = (size_t)list->table->capacity * weft_shown_by(list)->words * WORD;
    *lost = bytes > list->views.bytes;
    return *lost ? weft_block_reserve(&list->table->context->worker, &list->views, bytes) : WEFT_OK;
}

weft_views weft_views_of(const weft_cell_list *list)
{
    const weft_table *table = list->table;
    uint32_t bytes = weft_shown_by(list)->words * WORD;
    bool on_host = table->context->worker.ops->on_host;
    return (weft_views){(char *)list->views.data +
                            table->offset * (on_host ? bytes : WEFT_VIEW_ALIGNMENT),
                        bytes, on_host ? 0 : (uint32_t)(list->views.bytes / bytes)};
}

uint64_t weft_token_key(const weft_table *table)
{
    uint64_t hash = weft_mix(weft_mix(TOKEN_DOMAIN, table->context->seed), table->hashed.hash64);
    return hash ^ (uint64_t)table->space->view_step;
}

static void take_words(weft_view_plan *plan, const weft_store *store, uint32_t first)
{
    for (uint32_t word = 0; word < store->row_bytes / WORD; word++) {
        plan->from[first + word] = (const char *)weft_store_read(store) + word * WORD;
        plan->stride[first + word] = (uint8_t)store->row_bytes;
    }
}

weft_viewing weft_viewing_of(const weft_cell_list *list, const weft_store *only)
{
    const weft_table *table = list->table;
    const weft_shown *shown = weft_shown_by(list);
    weft_viewing viewing = {.plan = {.words = shown->words},
                            .offset = (weft_stored_row)table->offset};
    weft_view_plan *plan = &viewing.plan;
    if (!shown->words)
        return viewing;
    weft_views views = weft_views_of(list);
    plan->row_stride = views.pitch ? 1 : plan->words / WEFT_PIECE_WORDS;
    plan->piece_stride = views.pitch ? views.pitch : 1;
    for (uint32_t word = 0; only && word < plan->words; word++) {
        plan->from[word] =
            (const char *)views.row_0 + word % WEFT_PIECE_WORDS * WORD +
            (size_t)(word / WEFT_PIECE_WORDS) * plan->piece_stride * WEFT_VIEW_ALIGNMENT;
        plan->stride[word] = (uint8_t)(plan->row_stride * WEFT_VIEW_ALIGNMENT);
    }
    if (!only) {
        plan->views = list->views.data;
        take_words(plan, weft_store_find(table, "position"), 0);
    }
    for (const weft_shown_member *m = shown->members; m < shown->members + shown->count; m++) {
        const weft_store *store = weft_store_find(table, m->name.text);
        if (is_token(m->name.text) && !only) {
            plan->token_word = m->first_word;
            plan->id = weft_store_read(weft_store_find(table, "id"));
            plan->token_key = weft_token_key(table);
        } else if (only ? store == only : !(store->field.flags & WEFT_RECOMPUTED)) {
            plan->views = list->views.data;
            take_words(plan, store, m->first_word);
        }
    }
    return viewing;
}

weft_status weft_views_make(weft_worker *worker, weft_viewing *viewing, int64_t first, int64_t end)
{
    viewing->first = (weft_other_row)first;
    if (!viewing->plan.views && !viewing->anchors)
        return WEFT_OK;
    return worker->ops->views->view(worker, viewing, end - first);
}

weft_ruler weft_ruler_of(const weft_frame *frame, double limit, bool outer)
{
    weft_ruler ruler = {0};
    double error = 1e-5 * limit;
    for (int axis = 0; axis < frame->dimensions; axis++) {
        ruler.unit[axis] = (float)ldexp(frame->span[axis], -32);
        ruler.word[axis] = (uint32_t)(frame->bits == 64 ? 2 * axis + 1 : axis);
        ruler.slope[axis] = frame->slope_f32[axis];
        error += (double)ruler.unit[axis];
    }
    error *=
        1 + fabs(frame->slope[WEFT_XY]) + fabs(frame->slope[WEFT_XZ]) + fabs(frame->slope[WEFT_YZ]);
    limit = weft_max_f64(outer ? limit + error : limit - error, 0);
    ruler.limit2 = (float)(limit * limit);
    return ruler;
}

static weft_status visit_anchors(weft_cell_list *list, bool set)
{
    weft_table *table = list->table;
    const weft_space_options *options = &table->space->options;
    weft_viewing viewing = weft_viewing_of(list, NULL);
    viewing.plan.views = set ? NULL : viewing.plan.views;
    viewing.anchors = list->anchors.data;
    viewing.set_anchors = set;
    /* In the box of the sort, the radius reaches so far. A kernel's own test of it rounds too. */
    const weft_frame *sorted = &table->space->sorted_frame;
    double reach = options->radius * (weft_frame_stretch(sorted, &table->frame) + 2e-6);
    viewing.ruler = weft_ruler_of(sorted, (options->radius + options->skin - reach) / 2, false);
    viewing.outgrown = list->moved + 1;
    return weft_views_make(&table->context->worker, &viewing, 0, table->rows);
}

weft_status weft_anchors_reserve(weft_cell_list *list)
{
    return weft_block_reserve(&list->table->context->worker, &list->anchors,
                              (size_t)list->table->capacity * 3 * WORD);
}

weft_status weft_anchors_set(weft_cell_list *list)
{
    return visit_anchors(list, true);
}

weft_status weft_anchors_check(weft_cell_list *list)
{
    return visit_anchors(list, false);
}
