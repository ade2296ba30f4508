/* The work of kernels/space.h for one item, shared by the back ends. */
#ifndef WEFT_KERNELS_BINNING_H
#define WEFT_KERNELS_BINNING_H

#include "kernels/space.h"

/* Both return what the place held. */
WEFT_INLINE uint32_t weft_count_up(uint32_t *counter)
{
    return WEFT_DEVICE_OR_HOST(atomicAdd(counter, 1), (*counter)++);
}

WEFT_INLINE uint64_t weft_claim(uint64_t *place, uint64_t value)
{
#ifdef __CUDA_ARCH__
    return atomicCAS((unsigned long long *)place, 0, value);
#else
    uint64_t held = *place;
    *place = held ? held : value;
    return held;
#endif
}

WEFT_INLINE uint64_t weft_cell_key_of(const weft_grid *grid, const void *position, int64_t row)
{
    weft_address address = weft_address_of(grid, position, row);
    return weft_tile_key(grid, address.place) + address.cell;
}

WEFT_INLINE void weft_survey_row(const weft_tile_survey *survey, int64_t row)
{
    const uint32_t longest_search = 32;
    weft_tile_place place = weft_address_of(&survey->grid, survey->position, row).place;
    for (uint32_t i = 0; i < longest_search; i++) {
        weft_tile_place *entry = survey->places + ((weft_place_hash(place) + i) & survey->mask);
        weft_tile_place held = *entry ? *entry : weft_claim(entry, place);
        if (!held || held == place)
            return;
    }
    survey->places[(size_t)survey->mask + 1] = 1;
}

/* Whether a place in the list of arrivals holds one. */
WEFT_INLINE bool weft_has_arrived(const weft_binning *binning, uint32_t place)
{
    int lane = binning->lane_count - 1;
    while (place < binning->lanes[lane].receive_first)
        lane--;
    return place - binning->lanes[lane].receive_first < binning->arrived[lane];
}

WEFT_INLINE void weft_send_away(const weft_binning *binning, uint32_t row, weft_address address)
{
    uint64_t key = weft_tile_key(&binning->grid, address.place) + address.cell;
    for (int i = 0; row < binning->rows && i < binning->lane_count; i++) {
        const weft_lane *lane = &binning->lanes[i];
        if (key < lane->low || key >= lane->high)
            continue;
        uint32_t place = weft_count_up(&binning->left[i]);
        if (place < lane->send_room)
            binning->leaving[lane->send_first + place] = row;
        return;
    }
    *binning->strayed = 1;
}

/* Finds and records the cell that a source is to be counted into, or WEFT_NO_CELL. */
WEFT_INLINE uint32_t weft_locate_source(const weft_binning *binning, uint32_t source)
{
    uint32_t cell = WEFT_NO_CELL;
    if (source < binning->rows || weft_has_arrived(binning, source - binning->rows)) {
        weft_address address = weft_address_of(&binning->grid, binning->position, source);
        uint32_t entry =
            weft_directory_find(binning->directory, binning->directory_mask, address.place);
        /* An empty entry gives tile 0, which nobody owns. */
        cell = binning->directory[entry].first_cell + address.cell;
        if (cell < binning->own_begin || cell >= binning->own_end) {
            cell = WEFT_NO_CELL;
            weft_send_away(binning, source, address);
        }
    }
    return binning->source_cell[source] = cell;
}

/* Orders the sources by cell. Their order within a cell is still a matter of timing. */
WEFT_INLINE void weft_group_source(const weft_binning *binning, uint32_t source)
{
    uint32_t cell = binning->source_cell[source];
    uint32_t place = binning->coarse[source];
    if (cell == WEFT_NO_CELL)
        return;
    place += binning->begin[cell] - binning->begin[binning->own_begin];
    bool border = binning->border && binning->border[cell / 32] >> cell % 32 & 1;
    binning->order[place] = source;
    binning->cell[place] = border ? cell | WEFT_CELL_BORDER : cell;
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

/* How many of the grouped sources are to be moved: none if they and the ghosts would not fit. */
WEFT_INLINE uint32_t weft_sources_kept(const weft_binning *binning)
{
    uint32_t kept = binning->begin[binning->own_end] - binning->begin[binning->own_begin];
    return binning->begin[binning->cells] > binning->capacity ? 0 : kept;
}

WEFT_INLINE uint64_t weft_grouped_id(const weft_binning *binning, uint32_t place)
{
    return binning->id[binning->order[place]];
}

/* The ids of some consecutive places among the grouped sources, which are quicker to reach. */
typedef struct weft_id_window {
    const uint64_t *id;
    uint32_t first, count;
} weft_id_window;

/* The owned row of a grouped source: those of a cell are in order of id. */
WEFT_INLINE uint32_t weft_rank_source(const weft_binning *binning, uint32_t place, uint32_t cell,
                                      uint64_t id, weft_id_window window)
{
    uint32_t offset = binning->begin[binning->own_begin];
    uint32_t first = binning->begin[cell & ~WEFT_CELL_BORDER] - offset;
    uint32_t end = binning->begin[(cell & ~WEFT_CELL_BORDER) + 1] - offset;
    uint32_t row = first;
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
        row += rival_id < id || (rival_id == id && rival < place);
        equal += rival_id == id;
    }
    if (equal > 1)
        weft_report_duplicate(binning->fault, id);
    return row;
}

WEFT_INLINE void weft_list_cell(const weft_listing *listing, int64_t i)
{
    uint32_t row = listing->begin[listing->cells[i]] - listing->offset;
    for (uint32_t place = listing->before[i]; place < listing->before[i + 1]; place++)
        listing->rows[place] = row++;
}

#endif
