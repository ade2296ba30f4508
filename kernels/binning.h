/* The work of kernels/space.h for one item, shared by the back ends. */
#ifndef WEFT_KERNELS_BINNING_H
#define WEFT_KERNELS_BINNING_H

#include "kernels/atomics.h"
#include "kernels/space.h"

WEFT_INLINE void weft_survey_row(const weft_tile_survey *survey, int64_t row)
{
    const uint32_t longest_search = 32;
    weft_tile_id tile = weft_address_of(&survey->grid, survey->position, row).tile;
    for (uint32_t i = 0; i < longest_search; i++) {
        weft_tile_id *entry = survey->tiles + ((weft_tile_hash(tile) + i) & survey->mask);
        weft_tile_id held = *entry ? *entry : weft_claim_64(entry, tile);
        if (!held || held == tile)
            return;
    }
    *survey->full = 1;
}

/* A tile that the rank does not keep gives a cell of tile 0, which is nobody's. */
WEFT_INLINE weft_cell_index weft_cell_at(const weft_binning *binning, const void *position,
                                         int64_t row)
{
    weft_address address = weft_address_of(&binning->grid, position, row);
    uint32_t entry = weft_directory_find(binning->directory, binning->directory_mask, address.tile);
    return binning->directory[entry].first_cell + address.cell;
}

/* In an emulation, one row in so many of the border migrates in each step, as in dpd. */
#define WEFT_CHURN_ONE_IN 256

/* Sends a row wherever its cell is needed. Returns whether the rank keeps it. */
WEFT_INLINE bool weft_route_row(const weft_binning *binning, weft_own_row row, weft_cell_index cell)
{
    const weft_routing *routing = &binning->routing;
    bool own = cell >= binning->own_begin && cell < binning->own_end;
    if (!weft_is_traded(routing->traded, cell)) {
        if (!own)
            weft_count_up_together(binning->strays);
        return own;
    }
    const uint32_t *first = routing->first_target + weft_traded_index(routing->traded, cell);
    WEFT_NO_UNROLL
    for (uint32_t at = first[0], end = first[1]; at < end; at++)
        weft_send_row(routing, routing->targets[at], row);
    if (!routing->churn || (binning->id[row] + routing->churn) % WEFT_CHURN_ONE_IN)
        return own;
    weft_send_row(routing, routing->targets[*first] % routing->out.peers, row);
    return false;
}

/* Finds and records the cell that an own row is to be counted into, or WEFT_NO_CELL. */
WEFT_INLINE weft_cell_index weft_locate_row(const weft_binning *binning, weft_own_row row)
{
    weft_cell_index cell = WEFT_NO_CELL;
    if (!binning->presumed || binning->offset + row < binning->begin[binning->own_end]) {
        cell = weft_cell_at(binning, binning->position, row);
        cell = weft_route_row(binning, row, cell) ? cell : WEFT_NO_CELL;
    }
    return binning->source_cell[row] = cell;
}

WEFT_INLINE weft_cell_index weft_flagged_cell(const weft_binning *binning, weft_cell_index cell)
{
    return weft_is_traded(binning->routing.traded, cell) ? cell | WEFT_CELL_BORDER : cell;
}

/* Everything about a source's new row but its fields and its cell. */
WEFT_INLINE void weft_settle_source(const weft_binning *binning, const weft_moved_fields *moved,
                                    weft_source source, weft_own_row own, weft_stored_row stored)
{
    if (binning->row_source)
        binning->row_source[own] = source;
    if (binning->went_to)
        binning->went_to[source] = own;
    if (moved->views.views)
        weft_make_view(&moved->views, (weft_other_row)source, stored);
}

/* Orders the sources by cell. Their order within a cell is still a matter of timing. */
WEFT_INLINE void weft_group_source(const weft_binning *binning, weft_source source)
{
    weft_cell_index cell = binning->source_cell[source];
    uint32_t at = binning->ticket[source];
    if (cell == WEFT_NO_CELL)
        return;
    at += binning->begin[cell] - binning->offset;
    binning->grouped[at] = source;
    binning->cell[at] = weft_flagged_cell(binning, cell);
}

WEFT_INLINE void weft_report_duplicate(weft_fault *fault, uint64_t id)
{
    if (WEFT_DEVICE_OR_HOST(atomicCAS(&fault->kind, WEFT_FAULT_NONE, WEFT_FAULT_DUPLICATE),
                            fault->kind) != WEFT_FAULT_NONE)
        return;
    fault->kind = WEFT_FAULT_DUPLICATE;
    fault->has_id = 1;
    fault->row = id;
}

WEFT_INLINE uint32_t weft_sources_kept(const weft_binning *binning)
{
    return binning->begin[binning->own_end] - binning->offset;
}

WEFT_INLINE uint64_t weft_grouped_id(const weft_binning *binning, uint32_t at)
{
    return binning->id[binning->grouped[at]];
}

/* The ids of some consecutive grouped sources, which are quicker to reach. */
typedef struct weft_id_window {
    const uint64_t *id;
    uint32_t first, count;
} weft_id_window;

/* The own row of a grouped source: those of a cell are in order of id. */
WEFT_INLINE weft_own_row weft_rank_source(const weft_binning *binning, uint32_t at,
                                          weft_cell_index cell, uint64_t id, weft_id_window window)
{
    weft_stored_row offset = binning->offset;
    uint32_t first = binning->begin[cell & ~WEFT_CELL_BORDER] - offset;
    uint32_t end = binning->begin[(cell & ~WEFT_CELL_BORDER) + 1] - offset;
    weft_own_row row = first;
    uint32_t equal = 0;
    if (first - window.first < window.count && end - window.first <= window.count) {
        const uint64_t *rival = window.id + (first - window.first);
#ifdef __CUDA_ARCH__
#pragma unroll 2
#endif
        for (uint32_t i = 0; i < end - first; i++) {
            row += rival[i] < id;
            equal += rival[i] == id;
        }
        if (equal == 1)
            return row;
    }
    row = first;
    equal = 0;
    WEFT_NO_UNROLL
    for (uint32_t rival = first; rival < end; rival++) {
        uint64_t rival_id = weft_grouped_id(binning, rival);
        row += rival_id < id || (rival_id == id && rival < at);
        equal += rival_id == id;
    }
    if (equal > 1)
        weft_report_duplicate(binning->fault, id);
    return row;
}

WEFT_INLINE void weft_count_listed(const weft_row_listing *listing, int64_t i)
{
    const weft_stored_row *begin = listing->begin + listing->cells[i];
    listing->counts[i] = begin[1] - begin[0];
}

/* Lists the row that is the at-th of those in the listed cells, and lies in the i-th. */
WEFT_INLINE void weft_list_row(const weft_row_listing *listing, uint32_t i, uint32_t at)
{
    uint32_t first = listing->before[i], count = listing->before[i + 1] - first, rank = at - first;
    weft_own_row first_row = listing->begin[listing->cells[i]] - listing->offset;
    if (listing->id) {
        const uint64_t *id = listing->id + first_row;
        rank = 0;
        for (uint32_t rival = 0, own = at - first; rival < count; rival++)
            rank += id[rival] < id[own] || (id[rival] == id[own] && rival < own);
    }
    listing->rows[first + rank] = first_row + (at - first);
}

#endif
