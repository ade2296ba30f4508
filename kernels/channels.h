/* What the device knows of the messages that a sort trades with the rank's peers.
 *
 * A channel carries one kind of row of one table, to or from one peer. It has a fixed room, which
 * both ranks know, and its count travels with it. So no rank waits to learn a message's size.
 * Channels are numbered by kind and then by peer. The last peer is the rank itself, which keeps the
 * rows that leave it as ghosts. The slots of all channels are numbered through, in that order. */
#ifndef WEFT_KERNELS_CHANNELS_H
#define WEFT_KERNELS_CHANNELS_H

#include "kernels/atomics.h"

#include <weft/cells.h>

typedef enum weft_channel_kind {
    WEFT_MIGRANTS,
    WEFT_LOWER_GHOSTS, /* in cells before the receiver's own */
    WEFT_UPPER_GHOSTS,
    WEFT_CHANNEL_KINDS
} weft_channel_kind;

/* Its rows are an array for each field, one after another. */
typedef struct weft_channel {
    uint32_t first_slot, room; /* multiples of 8, which keeps every array aligned */
    uint32_t *count;           /* in the message. It may exceed the room */
    char *rows;
} weft_channel;

/* Those of one direction. */
typedef struct weft_channels {
    const weft_channel *channel;
    uint32_t peers; /* with the rank itself; 0 if there are no others */
    uint32_t migrant_slots, slots;
} weft_channels;

/* For 32 cells: which are traded, and how many before them are. A cell is traded if its rows are
 * ghosts somewhere, and it is this rank's or they are ghosts here. */
typedef struct __attribute__((aligned(8))) weft_traded_cells {
    uint32_t bits, before;
} weft_traded_cells;

/* Where rows go from each traded cell. */
typedef struct weft_routing {
    const weft_traded_cells *traded; /* through the one past the last cell; NULL without peers */
    const uint32_t *first_target;    /* for each traded cell, and the end */
    const uint32_t *targets;         /* channels */
    weft_channels out, in;
    uint32_t *sent;        /* see weft_sent_count: those of the channels that go out */
    weft_own_row *leaving; /* the row in each of their slots */
    uint32_t *overflowed;  /* a flag */
    uint32_t churn;        /* 0, or in an emulation a number that differs from sort to sort */
} weft_routing;

WEFT_INLINE bool weft_is_traded(const weft_traded_cells *traded, weft_cell_index cell)
{
    return traded && traded[cell / 32].bits >> cell % 32 & 1;
}

/* The traded cells before this one. */
WEFT_INLINE uint32_t weft_traded_index(const weft_traded_cells *traded, weft_cell_index cell)
{
    weft_traded_cells near = traded[cell / 32];
    uint32_t lower = near.bits & ((1U << cell % 32) - 1);
    return near.before + (uint32_t)WEFT_DEVICE_OR_HOST(__popc(lower), __builtin_popcount(lower));
}

/* A GPU makes atomic additions to one line of its cache in turn, so each count has its own. */
#define WEFT_SENT_STRIDE 32

WEFT_INLINE uint32_t *weft_sent_count(const weft_routing *routing, uint32_t channel)
{
    return routing->sent + (size_t)channel * WEFT_SENT_STRIDE;
}

WEFT_INLINE void weft_send_row(const weft_routing *routing, uint32_t target, weft_own_row row)
{
    const weft_channel *channel = &routing->out.channel[target];
    uint32_t entry = weft_count_up_together(weft_sent_count(routing, target));
    if (entry < channel->room)
        routing->leaving[channel->first_slot + entry] = row;
    else
        *routing->overflowed = 1;
}

#endif
