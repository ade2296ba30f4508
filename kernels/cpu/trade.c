#include "kernels/trade.h"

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
        for (uint32_t end = filled_in(&entry.channel); entry.at < end; entry.at++)
            weft_pack_entry(routing, fields, &entry);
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

static weft_status count_ghosts(weft_worker *worker, const weft_binning *binning,
                                const weft_ghost_binning *ghosts, const weft_traded_fields *fields)
{
    (void)worker;
    return for_ghosts(*binning, *ghosts, *fields, weft_count_ghost);
}

static weft_status group_ghosts(weft_worker *worker, const weft_binning *binning,
                                const weft_ghost_binning *ghosts, const weft_traded_fields *fields)
{
    (void)worker;
    const weft_binning job = *binning;
    const weft_ghost_binning arrivals = *ghosts;
    for (uint32_t i = 0; i < weft_ghost_begins(&job); i++)
        weft_set_ghost_begin(&job, &arrivals, i);
    return for_ghosts(job, arrivals, *fields, weft_group_ghost);
}

static weft_status place_ghosts(weft_worker *worker, const weft_binning *binning,
                                const weft_ghost_binning *ghosts, const weft_traded_fields *fields)
{
    (void)worker;
    return for_ghosts(*binning, *ghosts, *fields, weft_place_ghost);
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
