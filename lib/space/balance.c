/* The general path of an update: new splitters, the rows sent to their owners, and a new plan.
 *
 * No keys are sorted or kept. Each round of the search for splitters is one pass over the positions
 * and one sum over the ranks, of about 15 numbers for each rank. */
#include "lib/space/space.h"

static weft_status cost_below(void *state, const uint64_t *keys, int n, int64_t *costs)
{
    weft_space *space = state;
    WEFT_TRY(weft_agree(space->context, weft_space_cost_below(space, keys, n, costs)));
    return weft_host_allreduce(space->context, costs, n, WEFT_REDUCE_SUM);
}

/* Gives each rank an even share of the cost of all rows, which goes to *total. */
static weft_status find_splitters(weft_space *space, int64_t *total)
{
    weft_context *context = space->context;
    *total = 0;
    for (int i = 0; i < space->list_count; i++)
        *total += space->lists[i].table->total;
    if (context->ranks == 1) {
        space->splitters[1] = UINT64_MAX;
        return WEFT_OK;
    }
    if (weft_space_has_costs(space))
        WEFT_TRY(cost_below(space, &(uint64_t){UINT64_MAX}, 1, total));
    return weft_partition_find(context, &space->grid, cost_below, space, *total, context->ranks,
                               space->splitters);
}

/* Ghosts always carry a row's position and id. */
static void share_identity(weft_table *table)
{
    static const char *const names[] = {"position", "id"};
    for (int i = 0; i < 2; i++) {
        weft_store *store = weft_store_find(table, names[i]);
        store->field.flags = (store->field.flags | WEFT_GHOST) & ~(unsigned)WEFT_RECOMPUTED;
    }
    weft_table_rehash(table);
}

weft_status weft_space_replan(weft_space *space)
{
    weft_context *context = space->context;
    for (int i = 0; i < space->list_count; i++) {
        space->lists[i].planned = 0;
        share_identity(space->lists[i].table);
    }
    WEFT_TRY(weft_agree_on(context, weft_fault_take(context),
                           "the radius, tables or fields of their space", weft_space_hash(space)));
    for (int i = 0; i < space->list_count; i++)
        if (space->lists[i].table->next_id == 0)
            WEFT_TRY(weft_table_check_ids(space->lists[i].table));
    int64_t total_cost;
    WEFT_TRY(find_splitters(space, &total_cost));
    WEFT_TRY(weft_space_resettle(space));
    WEFT_TRY(weft_plan_make(space));
    WEFT_TRY(weft_space_note_balance(space, weft_space_follow_plan(space), total_cost));
    for (int i = 0; i < space->list_count; i++)
        space->lists[i].planned = space->lists[i].table->schema;
    space->info.plans++;
    return WEFT_OK;
}
