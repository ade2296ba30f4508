/* Views, and kept lists: what a space holds for step kernels.
 *
 * Once any table of a space shows something, every stored row of every table has a view, made by
 * the latest update or advance. A refresh replaces one member in all of a table's views.
 *
 * With a skin, an advance keeps the rows, cells and ghosts of the last sort while no row has come
 * half the skin from its anchor. Two rows within the radius were then within radius + skin at that
 * sort, and so in adjoining cells, and in each other's kept lists. A box that has shrunk or sheared
 * since then uses up some of the skin. A step kernel tests the true
 * distance and sums in no order, so no result depends on when the rows were last sorted. */
#ifndef WEFT_LIB_SPACE_VIEWS_H
#define WEFT_LIB_SPACE_VIEWS_H

#include "lib/space/space.h"

static inline bool weft_has_views(const weft_space *space)
{
    return space->shown[0].words != 0;
}

static inline weft_shown *weft_shown_by(const weft_cell_list *list)
{
    weft_space *space = list->table->space;
    return &space->shown[list - space->lists];
}

weft_views weft_views_of(const weft_cell_list *list);
uint64_t weft_token_key(const weft_table *table);

/* Local. Checks that the shown fields are still as they were declared. With `needed`, a space that
 * has no views gets those of positions alone. */
weft_status weft_views_prepare(weft_space *space, bool needed);

/* Local. Makes room for a view of each stored row, if the space has views. *lost says whether those
 * that there were have gone. */
weft_status weft_views_reserve(weft_cell_list *list, bool *lost);

/* How the views follow from the table's fields, where those are now: all their words; or those of
 * one store alone. The result has no `views` if there is nothing to do. */
weft_viewing weft_viewing_of(const weft_cell_list *list, const weft_store *only);

/* Local. Makes the views of the rows [first, end). */
weft_status weft_views_make(weft_worker *worker, weft_viewing *viewing, int64_t first, int64_t end);

/* Local. Makes room for the own rows' anchors before a sort; sets them after it; or renews the
 * rows' views, and checks the anchors. */
weft_status weft_anchors_reserve(weft_cell_list *list);
weft_status weft_anchors_set(weft_cell_list *list);
weft_status weft_anchors_check(weft_cell_list *list);

/* Distances up to `limit`, of which rounding may take a little off, or add a little if `outer`. */
weft_ruler weft_ruler_of(const weft_frame *frame, double limit, bool outer);

#endif
