/* Listing the rows of the border, and those that each peer holds as ghosts. A sort needs neither,
 * so it is done on demand, and started early if the sort before had that demand. */
#include "lib/space/space.h"

/* The number of ghosts varies from step to step, and a steady step must not allocate. */
weft_status weft_rows_reserve(weft_worker *worker, weft_block *block, size_t rows, size_t bytes)
{
    if (block->data && block->bytes >= rows * bytes)
        return WEFT_OK;
    return weft_block_reserve(worker, block, (rows + rows / 16 + 64) * bytes);
}

static weft_row_listing listing_of(const weft_space *space, const weft_cell_list *list)
{
    return (weft_row_listing){
        .cells = space->plan.listed_cells.data,
        .cell_count = space->plan.listed,
        .counts = list->listed_counts.data,
        .before = list->listed_before.data,
        .begin = list->begin.data,
        .offset = list->binning.offset,
        .id = space->ordered ? NULL : weft_store_read(weft_store_find(list->table, "id")),
        .rows = list->listed_rows.data};
}

weft_status weft_listing_start(weft_space *space, weft_worker *worker)
{
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++) {
        weft_row_listing listing = listing_of(space, list);
        WEFT_TRY(worker->ops->space->count_listed(worker, &listing));
        WEFT_TRY(worker->ops->space->scan(worker, listing.counts, list->listed_before.data,
                                          (int64_t)listing.cell_count + 1, 0));
    }
    WEFT_TRY(weft_space_report(space, worker, WEFT_REPORTED_LATE));
    space->listing = WEFT_LISTING;
    return WEFT_OK;
}

static weft_status list_rows(weft_space *space, weft_cell_list *list, weft_worker *worker)
{
    const weft_report *report = list->report;
    size_t ghosts = 0;
    for (int i = 0; i < space->plan.peer_count; i++)
        ghosts += report->peer[i].ghost_end - report->peer[i].ghost_begin;
    WEFT_TRY(weft_rows_reserve(worker, &list->listed_rows, report->listed, sizeof(uint32_t)));
    WEFT_TRY(weft_rows_reserve(worker, &list->ghosts_out, report->sent, list->ghost_room));
    WEFT_TRY(weft_rows_reserve(worker, &list->ghosts_in, ghosts, list->ghost_room));
    weft_row_listing listing = listing_of(space, list);
    return worker->ops->space->list(worker, &listing, report->listed);
}

weft_status weft_listing_finish(weft_space *space, weft_worker *worker)
{
    if (space->plan.peer_count == 0 || space->listing == WEFT_LISTED)
        return WEFT_OK;
    if (space->listing == WEFT_UNLISTED)
        WEFT_TRY(weft_listing_start(space, worker));
    WEFT_TRY(weft_wait_event(space->context, space->events[WEFT_REPORTED_LATE]));
    for (int i = 0; i < space->list_count; i++)
        WEFT_TRY(list_rows(space, &space->lists[i], worker));
    space->listing = WEFT_LISTED;
    return WEFT_OK;
}
