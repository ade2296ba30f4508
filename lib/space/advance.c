/* weft_space_update and weft_space_advance: whether the rows need sorting, and in what order. */
#include "lib/base/timers.h"
#include "lib/space/partners.h"
#include "lib/space/views.h"
#include "lib/space/width.h"

#include <stdlib.h>

static void mark_order(weft_space *space, bool ordered)
{
    for (int i = 0; i < space->list_count; i++)
        space->lists[i].table->unordered = !ordered;
}

/* Whether the host has left everything as the last sort had it. */
static bool is_untouched(const weft_cell_list *list)
{
    const weft_table *table = list->table;
    for (int i = 0; i < table->link_sets.count; i++) {
        const weft_link_set *set = weft_link_set_at(table, i);
        weft_link_fields fields = weft_link_fields_of(table, set);
        if (!set->ids_only && set->found != weft_links_stamp(&fields))
            return false;
    }
    return list->planned == table->schema && weft_is_sorted(table);
}

/* Renews the own rows' views, and finds out whether this rank needs a sort. */
static weft_status review(weft_space *space, int64_t *outgrown)
{
    weft_cell_list *end = space->lists + space->list_count;
    for (weft_cell_list *list = space->lists; list < end; list++)
        *outgrown |= !is_untouched(list);
    if (*outgrown)
        return WEFT_OK;
    for (weft_cell_list *list = space->lists; list < end; list++)
        WEFT_TRY(weft_anchors_check(list));
    WEFT_TRY(weft_space_report(space, &space->context->worker, WEFT_REPORTED_EARLY));
    WEFT_TRY(weft_listing_finish(space, &space->context->worker));
    WEFT_TRY(weft_wait_event(space->context, space->events[WEFT_REPORTED_EARLY]));
    for (weft_cell_list *list = space->lists; list < end; list++)
        *outgrown |= list->report->outgrown;
    return space->lists[0].report->fault ? weft_fault_take(space->context) : WEFT_OK;
}

static weft_status resend_ghosts(weft_space *space)
{
    space->advances++;
    space->info.migrants = 0;
    WEFT_TRY(weft_ghosts_resend(space));
    for (int i = 0; i < space->list_count; i++) {
        if (!space->lists[i].sought)
            continue;
        WEFT_TRY(weft_ghosts_finish(space));
        WEFT_TRY(weft_far_ghosts_send(&space->lists[i]));
    }
    return WEFT_OK;
}

static weft_status renew(weft_space *space, bool ordered)
{
    WEFT_TRY(weft_ghosts_finish(space));
    weft_space_note_view(space);
    weft_status status = weft_links_prepare(space);
    if (status == WEFT_OK)
        status = weft_views_prepare(space, !ordered);
    if (status != WEFT_OK)
        return weft_agree(space->context, status);
    WEFT_TRY(weft_space_follow_grid(space));
    if (!ordered && space->options.skin > 0) {
        int64_t outgrown[2] = {0, 0};
        status = review(space, outgrown);
        WEFT_TRY(weft_space_agree(space, status, outgrown));
        if (!outgrown[0])
            return resend_ghosts(space);
    }
    /* A new plan sends the rows on in whatever order they have. */
    mark_order(space, true);
    return weft_space_sort(space, ordered);
}

static weft_status update(weft_space *space, bool ordered)
{
    bool was_ordered = true;
    for (int i = 0; i < space->list_count; i++)
        was_ordered &= !space->lists[i].table->unordered;
    weft_phase outer = weft_phase_enter(space->context, WEFT_PHASE_BINNING);
    weft_status status = renew(space, ordered);
    mark_order(space, ordered && (status == WEFT_OK || was_ordered));
    for (int i = 0; status != WEFT_OK && i < space->list_count; i++)
        space->lists[i].sorted = 0;
    WEFT_TRY(weft_phase_leave(space->context, outer, status));
    for (int i = 0; space->context->audit && i < space->list_count; i++)
        WEFT_TRY(space->context->audit->updated(space->lists[i].table));
    return WEFT_OK;
}

weft_status weft_space_update(weft_space *space)
{
    return update(space, true);
}

weft_status weft_space_advance(weft_space *space)
{
    return update(space, false);
}

/* Takes the flag from the recomputed fields, and lists them. */
static void carry_recomputed(weft_space *space, weft_store **carried)
{
    for (int i = 0; i < space->list_count; i++) {
        weft_table *table = space->lists[i].table;
        for (int f = 0; f < table->stores.count; f++) {
            weft_store *store = weft_store_at(table, f);
            if (store->field.flags & WEFT_RECOMPUTED)
                *carried++ = store;
            store->field.flags &= ~(unsigned)WEFT_RECOMPUTED;
        }
        weft_table_rehash(table);
    }
}

/* A plan with room for those fields also serves without them. Its parcels must narrow on all ranks
 * at once, and not when each next changes a room. */
static void stop_carrying(weft_space *space, weft_store **carried)
{
    space->rooms_changed |= *carried != NULL;
    for (; *carried; carried++)
        (*carried)->field.flags |= WEFT_RECOMPUTED;
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++) {
        bool planned = list->planned == list->table->schema;
        weft_table_rehash(list->table);
        list->planned = planned ? list->table->schema : list->planned;
        /* What kernels had written is still there. */
        list->table->launched = list->table->latest;
    }
}

weft_status weft_space_restore_order(weft_space *space)
{
    size_t fields = 0;
    for (int i = 0; i < space->list_count; i++)
        fields += (size_t)space->lists[i].table->stores.count;
    weft_store **carried = NULL;
    weft_status status = weft_ghosts_finish(space);
    if (status == WEFT_OK)
        status = weft_host_alloc(space->context, fields + 1, sizeof(weft_store *), &carried);
    status = weft_agree(space->context, status);
    if (status == WEFT_OK && carried) {
        carry_recomputed(space, carried);
        status = weft_space_update(space);
        stop_carrying(space, carried);
    }
    free((void *)carried);
    return status;
}
