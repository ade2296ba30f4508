/* The rooms of a sort's channels, and the messages that carry them: see kernels/channels.h.
 *
 * Both ends of a channel see the same counts, and apply the same rule to them at the same sorts. So
 * they agree on its room without a word. */
#include "lib/space/space.h"

enum {
    ROOM_LEAST = 16,
    ROOM_UNIT = 8,
    ALIGNMENT = 32,
    /* Below some half a million rows a rank, a second message would cost more than it hides. */
    BYTES_A_ROW = 64,
    APART_BYTES = 32 << 20
};

static uint32_t room_of(const weft_peer *peer, int table, int way, int kind)
{
    uint32_t room = peer->room[table][way][kind];
    return room ? room : ROOM_LEAST;
}

/* A message carries its whole room, so the margin is no more than chance needs. Migrants, and
 * ghosts in a third rank's cells, come and go in proportion to all the `ghosts` between two ranks.
 */
static uint32_t fit(uint32_t room, uint32_t count, uint32_t ghosts, bool migrants)
{
    uint64_t margin = ROOM_LEAST + 6 * (uint64_t)weft_sqrt_f64(count) +
                      (migrants ? count / 4 + ghosts / 64 : count / 32 + ghosts / 256);
    uint64_t wanted = (count + margin + ROOM_UNIT - 1) / ROOM_UNIT * ROOM_UNIT;
    bool fits = count + margin / 2 <= room && room <= 2 * wanted;
    return fits ? room : wanted < INT32_MAX ? (uint32_t)wanted : 1U << 31;
}

static uint32_t ghosts_in(const uint32_t count[WEFT_CHANNEL_KINDS])
{
    return count[WEFT_LOWER_GHOSTS] + count[WEFT_UPPER_GHOSTS];
}

/* The rank keeps as many ghosts for itself as it has migrants, to all its peers. */
static void fit_table(weft_space *space, int table)
{
    const weft_plan *plan = &space->plan;
    uint32_t all_sent = 0;
    for (int i = 0; i <= plan->peer_count; i++) {
        const weft_peer_report *report = &space->lists[table].report->peer[i];
        bool self = i == plan->peer_count;
        all_sent += ghosts_in(report->count[WEFT_OUT]);
        for (int way = 0; way < WEFT_WAYS; way++) {
            uint32_t ghosts = self ? all_sent : ghosts_in(report->count[way]);
            for (int kind = 0; kind < WEFT_CHANNEL_KINDS; kind++) {
                uint32_t room = room_of(&plan->peers[i], table, way, kind);
                uint32_t fitted = self && kind == WEFT_MIGRANTS
                                      ? room
                                      : fit(room, report->count[way][kind], ghosts,
                                            self || kind == WEFT_MIGRANTS);
                plan->peers[i].room[table][way][kind] = fitted;
                space->rooms_changed |= fitted != room;
            }
        }
    }
}

void weft_channels_fit(weft_space *space)
{
    space->fitted = space->info.sorts;
    for (int table = 0; space->plan.peer_count && table < space->list_count; table++)
        fit_table(space, table);
}

static weft_channel *channel_at(const weft_space *space, weft_channel *channels, int table, int way,
                                int kind)
{
    size_t peers = (size_t)space->plan.peer_count + 1;
    return channels + (((size_t)table * WEFT_WAYS + way) * WEFT_CHANNEL_KINDS + kind) * peers;
}

/* Lays a parcel out from `at`. Its channels get their addresses if there is a `post`. */
static void lay_out_parcel(weft_space *space, int peer, int way, size_t at, char *post,
                           weft_channel *channels)
{
    weft_parcel *parcel = &space->plan.peers[peer].parcel[way];
    size_t counts = (size_t)space->list_count * WEFT_CHANNEL_KINDS * sizeof(uint32_t);
    parcel->at = at;
    parcel->end = at + (counts + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    for (int kind = 0; kind < WEFT_CHANNEL_KINDS; kind++) {
        parcel->ghosts_at = kind == WEFT_LOWER_GHOSTS ? parcel->end : parcel->ghosts_at;
        for (int table = 0; table < space->list_count; table++, at += sizeof(uint32_t)) {
            const weft_cell_list *list = &space->lists[table];
            weft_channel *channel = channel_at(space, channels, table, way, kind) + peer;
            channel->room = room_of(&space->plan.peers[peer], table, way, kind);
            channel->count = post ? (uint32_t *)(post + at) : NULL;
            channel->rows = post ? post + parcel->end : NULL;
            parcel->end +=
                channel->room * (kind == WEFT_MIGRANTS ? list->migrant.bytes : list->ghost.bytes);
        }
    }
}

/* Returns their size. What the rank sends to itself stays where it is. */
static size_t lay_out_parcels(weft_space *space, char *post, weft_channel *channels)
{
    const weft_plan *plan = &space->plan;
    size_t at = 0;
    for (int i = 0; i <= plan->peer_count; i++) {
        const weft_parcel *parcel = plan->peers[i].parcel;
        lay_out_parcel(space, i, WEFT_OUT, at, post, channels);
        lay_out_parcel(space, i, WEFT_IN, i < plan->peer_count ? parcel[WEFT_OUT].end : at, post,
                       channels);
        at = parcel[WEFT_IN].end;
    }
    return at;
}

static weft_status number_slots(weft_space *space, weft_channel *channels, size_t count)
{
    uint64_t slots = 0;
    for (size_t i = 0; i < count; i++) {
        channels[i].first_slot = (uint32_t)slots;
        slots += channels[i].room;
    }
    if (slots <= INT32_MAX)
        return WEFT_OK;
    return weft_fail(space->context, WEFT_ERROR_MEMORY,
                     "rank %d would trade 2^31 rows in one update: use more ranks",
                     space->context->rank);
}

weft_status weft_channels_lay_out(weft_space *space, weft_channel **channels)
{
    weft_worker *worker = &space->context->worker;
    size_t each = WEFT_CHANNEL_KINDS * ((size_t)space->plan.peer_count + 1);
    size_t ways = (size_t)space->list_count * WEFT_WAYS;
    WEFT_TRY(weft_host_alloc(space->context, ways * each, sizeof **channels, channels));
    if (space->plan.peer_count == 0)
        return WEFT_OK;
    for (weft_cell_list *list = space->lists; list < space->lists + space->list_count; list++) {
        weft_packing_set(&list->migrant, list->table, 0, WEFT_RECOMPUTED);
        weft_packing_set(&list->ghost, list->table, WEFT_GHOST, WEFT_RECOMPUTED);
    }
    size_t bytes = lay_out_parcels(space, NULL, *channels);
    for (size_t way = 0; way < ways; way++)
        WEFT_TRY(number_slots(space, *channels + way * each, each));
    WEFT_TRY(weft_block_reserve(worker, &space->post, bytes));
    lay_out_parcels(space, space->post.data, *channels);
    return worker->ops->device->fill(worker, space->post.data, 0, bytes);
}

bool weft_ghosts_travel_apart(const weft_space *space)
{
    const weft_context *context = space->context;
    size_t most = context->options.message_bytes, rows = 0;
    for (int i = 0; i < space->list_count; i++)
        rows += (size_t)(space->lists[i].table->total / context->ranks);
    return rows * BYTES_A_ROW > (most < APART_BYTES ? most : APART_BYTES);
}

weft_traffic weft_channels_traffic(const weft_space *space, bool migrants, bool ghosts)
{
    weft_traffic traffic = weft_space_traffic(space);
    for (int i = 0; i < space->plan.peer_count; i++) {
        weft_block part[WEFT_WAYS];
        for (int way = 0; way < WEFT_WAYS; way++) {
            const weft_parcel *parcel = &space->plan.peers[i].parcel[way];
            size_t first = migrants ? parcel->at : parcel->ghosts_at;
            part[way] = (weft_block){(char *)space->post.data + first,
                                     (ghosts ? parcel->end : parcel->ghosts_at) - first};
        }
        weft_traffic_add(space, &traffic, &space->plan.peers[i], part[WEFT_OUT], part[WEFT_IN]);
    }
    return traffic;
}
