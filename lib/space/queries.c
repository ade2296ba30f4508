/* What the parts of a space ask of it: whose cell list is which, and what is still current. */
#include "kernels/mix.h"
#include "lib/space/space.h"

weft_cell_list *weft_cell_list_of(const weft_table *table)
{
    weft_cell_list *list = table->space->lists;
    while (list->table != table)
        list++;
    return list;
}

weft_stamp weft_placement(const weft_table *table)
{
    weft_stamp position = weft_store_find(table, "position")->stamp;
    weft_stamp id = weft_store_find(table, "id")->stamp;
    return position > id ? position : id;
}

bool weft_is_sorted(const weft_table *table)
{
    return table->space && weft_cell_list_of(table)->sorted == weft_placement(table);
}

/* Without ghosts, it is enough that the field was sent at some time since the update. An audit
 * is as strict as several ranks are. */
bool weft_is_shared(const weft_table *table, const weft_store *store)
{
    if (table->context->ranks == 1 && !table->space->options.loopback && !table->context->audit)
        return store->sent >= weft_cell_list_of(table)->sorted;
    return store->sent == store->stamp;
}

bool weft_space_is_planned(const weft_space *space)
{
    for (int i = 0; i < space->list_count; i++)
        if (!space->lists[i].planned)
            return false;
    return true;
}

void weft_space_note_view(weft_space *space)
{
    space->view_step = space->context->step;
    space->view_box = weft_frame_hash(&space->lists[0].table->frame);
}

uint64_t weft_space_hash(const weft_space *space)
{
    uint64_t hash =
        weft_mix(weft_f64_bits(space->options.radius), weft_f64_bits(space->options.cell_width));
    hash = weft_mix(hash, weft_f64_bits(space->options.skin));
    hash = weft_mix(hash, weft_frame_hash(&space->lists[0].table->frame));
    for (int i = 0; i < space->list_count; i++) {
        hash = weft_mix(weft_mix(hash, space->lists[i].table->schema), space->shown[i].hash);
        hash = weft_mix(hash, space->balance.costs[i].field.hash64);
    }
    return hash;
}

weft_traffic weft_space_traffic(const weft_space *space)
{
    int half = space->plan.peer_count * space->list_count;
    return (weft_traffic){space->messages, space->messages + half, 0, 0};
}

void weft_traffic_add(const weft_space *space, weft_traffic *traffic, const weft_peer *peer,
                      weft_block send, weft_block receive)
{
    int rank = space->options.loopback ? 0 : peer->rank;
    ((weft_message *)traffic->sends)[traffic->send_count++] =
        (weft_message){rank, send.data, send.bytes};
    ((weft_message *)traffic->receives)[traffic->receive_count++] =
        (weft_message){rank, receive.data, receive.bytes};
}

static weft_status follow(weft_worker *later, weft_worker *earlier, void *event)
{
    WEFT_TRY(earlier->ops->device->event_record(earlier, event));
    return later->ops->device->event_await(later, event);
}

weft_status weft_space_fork(weft_space *space)
{
    return follow(&space->context->side, &space->context->worker, space->events[WEFT_FORKED]);
}

weft_status weft_space_join(weft_space *space)
{
    return follow(&space->context->worker, &space->context->side, space->events[WEFT_JOINED]);
}
