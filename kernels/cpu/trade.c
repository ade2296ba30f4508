#include "kernels/trade.h"

#include "kernels/cpu/clones.h"
#include "kernels/cpu/strided.h"

/* The channels of migrants, or of ghosts, are [first_channel, end_channel). */
static uint32_t first_channel(const weft_channels *channels, bool ghosts)
{
    return ghosts ? channels->peers : 0;
}

static uint32_t end_channel(const weft_channels *channels, bool ghosts)
{
    return ghosts ? WEFT_CHANNEL_KINDS * channels->peers : channels->peers;
}

static uint32_t filled_in(const weft_channel *channel)
{
    return *channel->count < channel->room ? *channel->count : channel->room;
}

static weft_status pack(weft_worker *worker, const weft_binning *binning,
                        const weft_traded_fields *fields, bool ghosts)
{
    (void)worker;
    const weft_routing *routing = &binning->routing;
    const weft_channels *out = &routing->out;
    for (uint32_t i = 0; !ghosts && i < end_channel(out, true); i++)
        weft_pack_count(routing, i);
    for (uint32_t i = first_channel(out, ghosts); i < end_channel(out, ghosts); i++) {
        weft_entry entry = {out->channel[i], i, 0};
        for (const weft_column *c = fields->column; c < fields->column + fields->count; c++)
            copy_strided((strided_copy){.to = weft_entry_array(&entry, c->offset),
                                        .from = c->data,
                                        .to_stride = c->bytes,
                                        .from_stride = c->bytes,
                                        .index = routing->leaving + entry.channel.first_slot,
                                        .count = filled_in(&entry.channel)},
                         c->bytes);
    }
    return WEFT_OK;
}

static weft_status admit(weft_worker *worker, const weft_binning *binning,
                         const weft_traded_fields *fields)
{
    (void)worker;
    const weft_channels *in = &binning->routing.in;
    for (uint32_t i = 0; i < end_channel(in, false); i++)
        for (weft_entry entry = {in->channel[i], i, 0}; entry.at < entry.channel.room; entry.at++)
            weft_admit_entry(binning, fields, &entry);
    return WEFT_OK;
}

typedef void ghost_work(const weft_binning *binning, const weft_ghost_binning *ghosts,
                        const weft_traded_fields *fields, const weft_entry *entry);

/* Jobs are copied so that the compiler knows that no store changes them. */
WEFT_INLINE weft_status for_ghosts(weft_binning binning, weft_ghost_binning ghosts,
                                   weft_traded_fields fields, ghost_work work)
{
    const weft_channels *in = &binning.routing.in;
    for (uint32_t i = first_channel(in, true); i < end_channel(in, true); i++) {
        weft_entry entry = {in->channel[i], i, 0};
        for (uint32_t end = filled_in(&entry.channel); entry.at < end; entry.at++)
            work(&binning, &ghosts, &fields, &entry);
    }
    return WEFT_OK;
}

ALSO_WITH_POPCNT static weft_status count_ghosts(weft_worker *worker, const weft_binning *binning,
                                                 const weft_ghost_binning *ghosts,
                                                 const weft_traded_fields *fields)
{
    (void)worker;
    return for_ghosts(*binning, *ghosts, *fields, weft_count_ghost);
}

ALSO_WITH_POPCNT static weft_status group_ghosts(weft_worker *worker, const weft_binning *binning,
                                                 const weft_ghost_binning *ghosts,
                                                 const weft_traded_fields *fields)
{
    (void)worker;
    const weft_binning job = *binning;
    const weft_ghost_binning arrivals = *ghosts;
    for (uint32_t i = 0; i < weft_ghost_begins(&job); i++)
        weft_set_ghost_begin(&job, &arrivals, i);
    return for_ghosts(job, arrivals, *fields, weft_group_ghost);
}

/* Places a channel's ghosts from the entry on, as far as a batch goes. */
WEFT_INLINE void place_batch(const weft_binning *job, const weft_ghost_binning *ghosts,
                             const weft_traded_fields *fields, weft_entry entry, uint32_t end)
{
    row_batch batch;
    for (batch.count = 0; batch.count < BATCH_ROWS && entry.at < end; entry.at++) {
        batch.from[batch.count] = entry.at;
        batch.to[batch.count++] = weft_ghost_row(job, ghosts, fields, &entry);
    }
    for (const weft_column *c = fields->column; c < fields->column + fields->count; c++)
        copy_batch(&batch, (char *)c->data - (size_t)job->offset * c->bytes,
                   weft_entry_array(&entry, c->offset), c->bytes);
    for (uint32_t i = 0; fields->last && i < batch.count; i++) {
        entry.at = batch.from[i];
        weft_settle_ghost(job, ghosts, fields, &entry, batch.to[i]);
    }
}

ALSO_WITH_POPCNT static weft_status place_ghosts(weft_worker *worker, const weft_binning *binning,
                                                 const weft_ghost_binning *ghosts,
                                                 const weft_traded_fields *fields)
{
    (void)worker;
    const weft_binning job = *binning;
    const weft_ghost_binning arrivals = *ghosts;
    const weft_channels *in = &job.routing.in;
    for (uint32_t i = first_channel(in, true); i < end_channel(in, true); i++) {
        weft_entry entry = {in->channel[i], i, 0};
        for (uint32_t end = filled_in(&entry.channel); entry.at < end; entry.at += BATCH_ROWS)
            place_batch(&job, &arrivals, fields, entry, end);
    }
    return WEFT_OK;
}

static weft_status join(weft_worker *worker, const weft_spans *spans, bool back)
{
    (void)worker;
    for (uint32_t at = 0; spans->count && at < spans->end[spans->count - 1]; at++)
        weft_join_word(spans, at, back);
    return WEFT_OK;
}

const weft_trade_ops weft_cpu_trade_ops = {
    .pack = pack,
    .admit = admit,
    .count_ghosts = count_ghosts,
    .group_ghosts = group_ghosts,
    .place_ghosts = place_ghosts,
    .join = join,
};
