/* Filling the channels of kernels/channels.h, and putting what arrives in place. */
#ifndef WEFT_KERNELS_TRADE_H
#define WEFT_KERNELS_TRADE_H

#include "kernels/binning.h"
#include "kernels/rows.h"

WEFT_BEGIN_C

#define WEFT_TRADED_FIELDS_MAX 16
#define WEFT_SPANS_MAX 16

/* Some of the fields of migrants, or of ghosts. A table with more takes several calls. An offset is
 * that in a record, so the field's array starts at so many times a channel's room. */
typedef struct weft_traded_fields {
    weft_column column[WEFT_TRADED_FIELDS_MAX];
    int count;
    bool last;
    uint32_t position_offset, id_offset;
} weft_traded_fields;

/* A counting sort of the ghosts that have arrived, by cell and id. It follows that of the own rows,
 * and puts the ghosts directly before and after those, which it neither reads nor moves. */
typedef struct weft_ghost_binning {
    weft_cell_index shift; /* from a position's cell to its ghost's */
    uint32_t *count;       /* of each traded cell, and one more: zeros before, and after */
    uint32_t *before;      /* their running sum */
    uint32_t *index;       /* of each ghost slot's traded cell */
    uint32_t *ticket;      /* likewise, as in weft_binning */
    uint64_t *grouped_id;  /* of the ghosts, by cell and ticket */
    weft_view_plan views;
} weft_ghost_binning;

/* Arrays of words, and one that holds them all in turn. */
typedef struct weft_spans {
    uint64_t *words[WEFT_SPANS_MAX];
    uint32_t end[WEFT_SPANS_MAX]; /* in `joined` */
    int count;
    uint64_t *joined;
} weft_spans;

typedef struct weft_trade_ops {
    /* Copies the routed rows into the channels of migrants, with every count; and after
     * that into those of ghosts. */
    weft_status (*pack)(weft_worker *worker, const weft_binning *binning,
                        const weft_traded_fields *fields, bool ghosts);
    /* Makes the migrants that have arrived the sources from binning->rows on, and counts them. */
    weft_status (*admit)(weft_worker *worker, const weft_binning *binning,
                         const weft_traded_fields *fields);

    /* In this order, with a scan after the first. `group` also completes binning->begin. */
    weft_status (*count_ghosts)(weft_worker *worker, const weft_binning *binning,
                                const weft_ghost_binning *ghosts, const weft_traded_fields *fields);
    weft_status (*group_ghosts)(weft_worker *worker, const weft_binning *binning,
                                const weft_ghost_binning *ghosts, const weft_traded_fields *fields);
    weft_status (*place_ghosts)(weft_worker *worker, const weft_binning *binning,
                                const weft_ghost_binning *ghosts, const weft_traded_fields *fields);

    /* Copies the spans into `joined`, or back. */
    weft_status (*join)(weft_worker *worker, const weft_spans *spans, bool back);
} weft_trade_ops;

extern const weft_trade_ops weft_cpu_trade_ops, weft_cuda_trade_ops;

WEFT_END_C

/* A slot, with its channel. */
typedef struct weft_entry {
    weft_channel channel;
    uint32_t number; /* of the channel */
    uint32_t at;     /* in it */
} weft_entry;

WEFT_INLINE weft_entry weft_entry_of(const weft_channels *channels, uint32_t slot)
{
    uint32_t low = 0;
    for (uint32_t high = WEFT_CHANNEL_KINDS * channels->peers; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        if (channels->channel[middle].first_slot <= slot)
            low = middle;
        else
            high = middle;
    }
    weft_entry entry = {channels->channel[low], low, slot - channels->channel[low].first_slot};
    return entry;
}

WEFT_INLINE bool weft_entry_is_filled(const weft_entry *entry)
{
    return entry->at < *entry->channel.count;
}

WEFT_INLINE char *weft_entry_array(const weft_entry *entry, uint32_t offset)
{
    return entry->channel.rows + (size_t)entry->channel.room * offset;
}

typedef uint32_t __attribute__((may_alias)) weft_any_word;

WEFT_INLINE void weft_copy_row(char *to, const char *from, uint32_t bytes)
{
    if (bytes % 4) {
        for (uint32_t i = 0; i < bytes; i++)
            to[i] = from[i];
    } else if (bytes == 12) {
        const weft_any_word *words = (const weft_any_word *)from;
        uint32_t x = words[0], y = words[1], z = words[2];
        ((weft_any_word *)to)[0] = x;
        ((weft_any_word *)to)[1] = y;
        ((weft_any_word *)to)[2] = z;
    } else {
        WEFT_NO_UNROLL
        for (uint32_t i = 0; i < bytes / 4; i++)
            ((weft_any_word *)to)[i] = ((const weft_any_word *)from)[i];
    }
}

WEFT_INLINE void weft_copy_entry(const weft_traded_fields *fields, const weft_entry *entry,
                                 int64_t row, bool packing)
{
    WEFT_NO_UNROLL
    for (int i = 0; i < fields->count; i++) {
        weft_column column = fields->column[i];
        char *sent = weft_entry_array(entry, column.offset) + (size_t)entry->at * column.bytes;
        char *stored = (char *)column.data + row * column.bytes;
        weft_copy_row(packing ? sent : stored, packing ? stored : sent, column.bytes);
    }
}

WEFT_INLINE void weft_pack_count(const weft_routing *routing, uint32_t number)
{
    *routing->out.channel[number].count = *weft_sent_count(routing, number);
}

WEFT_INLINE weft_cell_index weft_entry_cell(const weft_binning *binning,
                                            const weft_traded_fields *fields,
                                            const weft_entry *entry)
{
    return weft_cell_at(binning, weft_entry_array(entry, fields->position_offset), entry->at);
}

WEFT_INLINE void weft_admit_entry(const weft_binning *binning, const weft_traded_fields *fields,
                                  const weft_entry *entry)
{
    weft_source source = binning->rows + entry->channel.first_slot + entry->at;
    bool filled = weft_entry_is_filled(entry);
    if (filled)
        weft_copy_entry(fields, entry, source, false);
    if (!fields->last)
        return;
    weft_cell_index cell = filled ? weft_entry_cell(binning, fields, entry) : WEFT_NO_CELL;
    binning->source_cell[source] = cell;
    if (filled)
        binning->ticket[source] = weft_count_up(&binning->count[cell]);
}

WEFT_INLINE uint32_t weft_ghost_slot(const weft_binning *binning, const weft_entry *entry)
{
    return entry->channel.first_slot + entry->at - binning->routing.in.migrant_slots;
}

WEFT_INLINE uint64_t weft_entry_id(const weft_traded_fields *fields, const weft_entry *entry)
{
    return ((const uint64_t *)weft_entry_array(entry, fields->id_offset))[entry->at];
}

/* These three are for entries that are filled. */
WEFT_INLINE void weft_count_ghost(const weft_binning *binning, const weft_ghost_binning *ghosts,
                                  const weft_traded_fields *fields, const weft_entry *entry)
{
    uint32_t slot = weft_ghost_slot(binning, entry);
    weft_cell_index cell = weft_entry_cell(binning, fields, entry) + ghosts->shift;
    uint32_t index = weft_traded_index(binning->routing.traded, cell);
    ghosts->index[slot] = index;
    ghosts->ticket[slot] = weft_count_up(&ghosts->count[index]);
}

WEFT_INLINE void weft_group_ghost(const weft_binning *binning, const weft_ghost_binning *ghosts,
                                  const weft_traded_fields *fields, const weft_entry *entry)
{
    uint32_t slot = weft_ghost_slot(binning, entry), index = ghosts->index[slot];
    ghosts->grouped_id[ghosts->before[index] + ghosts->ticket[slot]] = weft_entry_id(fields, entry);
    ghosts->count[index] = 0;
}

/* Where the ghosts of the traded cells from `index` on start, if they are lower ones or not. */
WEFT_INLINE weft_stored_row weft_ghosts_start_at(const weft_binning *binning,
                                                 const weft_ghost_binning *ghosts, uint32_t index,
                                                 bool lower)
{
    uint32_t first_own = weft_traded_index(binning->routing.traded, binning->own_begin);
    return (lower ? binning->offset : binning->begin[binning->own_end]) + ghosts->before[index] -
           ghosts->before[first_own];
}

WEFT_INLINE weft_stored_row weft_ghost_row(const weft_binning *binning,
                                           const weft_ghost_binning *ghosts,
                                           const weft_traded_fields *fields,
                                           const weft_entry *entry)
{
    uint32_t slot = weft_ghost_slot(binning, entry), index = ghosts->index[slot];
    uint32_t first = ghosts->before[index], end = ghosts->before[index + 1];
    uint32_t at = first + ghosts->ticket[slot];
    uint64_t id = weft_entry_id(fields, entry);
    bool lower = entry->number / binning->routing.in.peers == WEFT_LOWER_GHOSTS;
    weft_stored_row stored = weft_ghosts_start_at(binning, ghosts, index, lower);
    WEFT_NO_UNROLL
    for (uint32_t rival = first; rival < end; rival++)
        stored += ghosts->grouped_id[rival] < id || (ghosts->grouped_id[rival] == id && rival < at);
    return stored;
}

/* Once all its fields are in place. */
WEFT_INLINE void weft_settle_ghost(const weft_binning *binning, const weft_ghost_binning *ghosts,
                                   const weft_traded_fields *fields, const weft_entry *entry,
                                   weft_stored_row stored)
{
    binning->coarse[stored] =
        weft_coarse_of(&binning->grid, weft_entry_array(entry, fields->position_offset), entry->at);
    /* The view is made from what has just been stored, through pointers of other types. */
    __asm__ volatile("" ::: "memory");
    if (ghosts->views.views)
        weft_make_view(&ghosts->views, (weft_other_row)(stored - binning->offset), stored);
}

/* The entries of `begin` that the sort of the own rows leaves, tile 0's apart. */
WEFT_FUNCTION uint32_t weft_ghost_begins(const weft_binning *binning)
{
    return binning->cells - WEFT_TILE_CELLS - (binning->own_end - binning->own_begin);
}

WEFT_INLINE void weft_set_ghost_begin(const weft_binning *binning, const weft_ghost_binning *ghosts,
                                      uint32_t i)
{
    bool lower = WEFT_TILE_CELLS + i < binning->own_begin;
    weft_cell_index cell =
        WEFT_TILE_CELLS + i + (lower ? 0 : binning->own_end + 1 - binning->own_begin);
    binning->begin[cell] = weft_ghosts_start_at(
        binning, ghosts, weft_traded_index(binning->routing.traded, cell), lower);
}

WEFT_INLINE void weft_join_word(const weft_spans *spans, uint32_t at, bool back)
{
    int span = 0;
    while (at >= spans->end[span])
        span++;
    uint64_t *word = spans->words[span] + (at - (span ? spans->end[span - 1] : 0));
    *(back ? word : spans->joined + at) = *(back ? spans->joined + at : word);
}

#endif
