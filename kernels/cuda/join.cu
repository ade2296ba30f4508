#include "kernels/join.h"

#include "kernels/cuda/each.cuh"

#include <cub/block/block_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

namespace weft_join_kernels
{

constexpr int print_items = 8; /* loads that each thread has in flight */
constexpr int print_tile = each_block * print_items;

struct join_prints {
    __device__ weft_key_print operator()(weft_key_print a, weft_key_print b) const
    {
        return {a.hash + b.hash, max(a.inverted_low, b.inverted_low), max(a.high, b.high)};
    }
};

template <typename Key>
__global__ void __launch_bounds__(each_block)
    print_keys(const char *first, int64_t count, weft_key_print *total)
{
    const Key *keys = reinterpret_cast<const Key *>(first);
    weft_key_print mine = {};
    for (int64_t tile = blockIdx.x; tile < count / print_tile; tile += gridDim.x) {
        WEFT_UNROLL
        for (int item = 0; item < print_items; item++) {
            int64_t i = tile * print_tile + item * each_block + threadIdx.x;
            weft_print_add(&mine, i, keys[i]);
        }
    }
    if (blockIdx.x == 0)
        for (int64_t i = count - count % print_tile + threadIdx.x; i < count; i += each_block)
            weft_print_add(&mine, i, keys[i]);
    mine = cub::BlockReduce<weft_key_print, each_block>().Reduce(mine, join_prints());
    if (threadIdx.x == 0) {
        atomicAdd(reinterpret_cast<unsigned long long *>(&total->hash), mine.hash);
        atomicMax(reinterpret_cast<unsigned long long *>(&total->inverted_low), mine.inverted_low);
        atomicMax(reinterpret_cast<unsigned long long *>(&total->high), mine.high);
    }
}

weft_status print(weft_worker *worker, weft_key_array keys, weft_key_print *total)
{
    auto *kernel = keys.type == WEFT_I32   ? print_keys<int32_t>
                   : keys.type == WEFT_U32 ? print_keys<uint32_t>
                                           : print_keys<int64_t>;
    unsigned blocks = min(blocks_for(keys.count + 1, print_tile), 16U * worker->multiprocessors);
    kernel<<<blocks, each_block, 0, stream_of(worker)>>>(keys.first, keys.count, total);
    return launched(worker, "checking keys");
}

weft_status narrow(weft_worker *worker, const uint64_t *words, int64_t count, uint32_t *to)
{
    const int64_t half = (count + 1) / 2;
    return each(worker, half, "narrowing keys", [=] __device__(int64_t i) {
        int64_t other = min(i + half, count - 1);
        uint64_t a = words[i], b = words[other];
        to[i] = static_cast<uint32_t>(a);
        to[other] = static_cast<uint32_t>(b);
    });
}

template <weft_type Type> struct starts_run {
    const char *words;
    weft_cuts *cuts;
    __device__ bool operator()(uint32_t i) const
    {
        return weft_run_starts(weft_bare_keys(Type, words, 0), i, cuts);
    }
};

weft_status cut(weft_worker *worker, weft_key_array words, uint32_t *found, weft_cuts *cuts)
{
    auto select = [&](auto starts) {
        return with_work_area(worker, "grouping keys", [&](void *area, size_t &bytes) {
            return cub::DeviceSelect::If(area, bytes, thrust::counting_iterator<uint32_t>(0), found,
                                         &cuts->runs, words.count, starts, stream_of(worker));
        });
    };
    if (words.count == 0)
        return WEFT_OK;
#if CUB_VERSION < 200800
    /* Its selection counts in an int. */
    if (words.count > INT32_MAX)
        return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE,
                                "grouping 2^31 keys on one rank needs CUDA 12.9 or later: use "
                                "more ranks, or build with that");
#endif
    return words.type == WEFT_U32 ? select(starts_run<WEFT_U32>{words.first, cuts})
                                  : select(starts_run<WEFT_U64>{words.first, cuts});
}

weft_status list(weft_worker *worker, const weft_run_listing *listing)
{
    return each(worker, listing->runs + 1, "grouping keys",
                [job = *listing] __device__(int64_t run) { weft_list_run(&job, run); });
}

weft_status find(weft_worker *worker, const weft_key_finding *finding)
{
    const char *doing = "finding keys";
    WEFT_TRY(
        each(worker, weft_finding_entries(finding), doing,
             [job = *finding] __device__(int64_t entry) { weft_finding_prepare(&job, entry); }));
    return each(worker, finding->queries.count, doing,
                [job = *finding] __device__(int64_t query) { weft_find_key(&job, query); });
}

weft_status assign(weft_worker *worker, const int64_t *keys, int64_t count, int ranks,
                   uint32_t *owners)
{
    return each(worker, count, "giving keys to ranks",
                [=] __device__(int64_t i) { owners[i] = weft_key_owner(keys[i], ranks); });
}

weft_status invert(weft_worker *worker, const uint32_t *order, int64_t count, uint32_t *inverse)
{
    return each(worker, count, "inverting an order",
                [=] __device__(int64_t i) { inverse[order[i]] = static_cast<uint32_t>(i); });
}

weft_status enter(weft_worker *worker, const weft_entering *entering)
{
    return each(worker, entering->values.count, "reducing by key",
                [job = *entering] __device__(int64_t row) { weft_enter_row(&job, row); });
}

weft_status fold(weft_worker *worker, const weft_folding *folding)
{
    return each(worker, folding->runs + 1, "reducing by key",
                [job = *folding] __device__(int64_t run) { weft_fold_run(&job, run); });
}

} // namespace weft_join_kernels

using namespace weft_join_kernels;

extern "C" const weft_join_ops weft_cuda_join_ops = {
    .print = print,
    .narrow = narrow,
    .cut = cut,
    .list = list,
    .find = find,
    .assign = assign,
    .invert = invert,
    .enter = enter,
    .fold = fold,
};
