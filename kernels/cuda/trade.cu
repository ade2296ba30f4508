#include "kernels/trade.h"

#include "kernels/cuda/each.cuh"

namespace weft_trade_kernels
{

const char *const doing = "trading rows with other ranks";

/* Every channel has slots, so those of migrants outnumber the channels. */
weft_status pack(weft_worker *worker, const weft_binning *binning, const weft_traded_fields *fields,
                 bool ghosts)
{
    const weft_channels &out = binning->routing.out;
    uint32_t first = ghosts ? out.migrant_slots : 0, end = ghosts ? out.slots : out.migrant_slots;
    return each(worker, end - first, doing,
                [=, routing = binning->routing, fields = *fields] __device__(int64_t i) {
                    uint32_t slot = first + static_cast<uint32_t>(i);
                    if (slot < WEFT_CHANNEL_KINDS * routing.out.peers)
                        weft_pack_count(&routing, slot);
                    weft_entry entry = weft_entry_of(&routing.out, slot);
                    if (ghosts ? weft_entry_is_filled(&entry)
                               : entry.at < *weft_sent_count(&routing, entry.number))
                        weft_copy_entry(&fields, &entry, routing.leaving[slot], true);
                });
}

weft_status admit(weft_worker *worker, const weft_binning *binning,
                  const weft_traded_fields *fields)
{
    return each(worker, binning->routing.in.migrant_slots, doing,
                [job = *binning, fields = *fields] __device__(int64_t i) {
                    weft_entry entry = weft_entry_of(&job.routing.in, static_cast<uint32_t>(i));
                    weft_admit_entry(&job, &fields, &entry);
                });
}

__host__ __device__ uint32_t ghost_slots(const weft_binning &job)
{
    return job.routing.in.slots - job.routing.in.migrant_slots;
}

/* False if the i-th ghost slot is empty. */
__device__ bool find_ghost(const weft_binning &job, int64_t i, weft_entry *entry)
{
    const weft_channels *in = &job.routing.in;
    *entry = weft_entry_of(in, in->migrant_slots + static_cast<uint32_t>(i));
    return weft_entry_is_filled(entry);
}

weft_status count_ghosts(weft_worker *worker, const weft_binning *binning,
                         const weft_ghost_binning *ghosts, const weft_traded_fields *fields)
{
    return each(worker, ghost_slots(*binning), doing,
                [job = *binning, ghosts = *ghosts, fields = *fields] __device__(int64_t i) {
                    weft_entry entry;
                    if (find_ghost(job, i, &entry))
                        weft_count_ghost(&job, &ghosts, &fields, &entry);
                });
}

weft_status group_ghosts(weft_worker *worker, const weft_binning *binning,
                         const weft_ghost_binning *ghosts, const weft_traded_fields *fields)
{
    return each(worker, int64_t{ghost_slots(*binning)} + weft_ghost_begins(binning), doing,
                [job = *binning, ghosts = *ghosts, fields = *fields] __device__(int64_t i) {
                    weft_entry entry;
                    if (i >= ghost_slots(job))
                        weft_set_ghost_begin(&job, &ghosts,
                                             static_cast<uint32_t>(i - ghost_slots(job)));
                    else if (find_ghost(job, i, &entry))
                        weft_group_ghost(&job, &ghosts, &fields, &entry);
                });
}

weft_status place_ghosts(weft_worker *worker, const weft_binning *binning,
                         const weft_ghost_binning *ghosts, const weft_traded_fields *fields)
{
    return each(worker, ghost_slots(*binning), doing,
                [job = *binning, ghosts = *ghosts, fields = *fields] __device__(int64_t i) {
                    weft_entry entry;
                    if (!find_ghost(job, i, &entry))
                        return;
                    weft_stored_row stored = weft_ghost_row(&job, &ghosts, &fields, &entry);
                    weft_copy_entry(&fields, &entry,
                                    static_cast<weft_other_row>(stored - job.offset), false);
                    if (fields.last)
                        weft_settle_ghost(&job, &ghosts, &fields, &entry, stored);
                });
}

weft_status join(weft_worker *worker, const weft_spans *spans, bool back)
{
    return each(worker, spans->count ? spans->end[spans->count - 1] : 0, doing,
                [=, spans = *spans] __device__(int64_t at) {
                    weft_join_word(&spans, static_cast<uint32_t>(at), back);
                });
}

} // namespace weft_trade_kernels

using namespace weft_trade_kernels;

extern "C" const weft_trade_ops weft_cuda_trade_ops = {
    .pack = pack,
    .admit = admit,
    .count_ghosts = count_ghosts,
    .group_ghosts = group_ghosts,
    .place_ghosts = place_ghosts,
    .join = join,
};
