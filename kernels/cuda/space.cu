#include "kernels/binning.h"

#include "kernels/cuda/each.cuh"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda/std/functional>

namespace weft_space_kernels
{

const char *const doing = "sorting rows into cells";

weft_status survey(weft_worker *worker, const weft_tile_survey *job, int64_t rows)
{
    return each(worker, rows, doing,
                [job = *job] __device__(int64_t row) { weft_survey_row(&job, row); });
}

/* Unlike a memset, this can start while the kernel before it drains. */
weft_status clear(weft_worker *worker, uint32_t *words, int64_t length)
{
    return each(worker, (length + 3) / 4, doing, [=] __device__(int64_t i) {
        for (int64_t at = i; at < length; at += (length + 3) / 4)
            words[at] = 0;
    });
}

/* Rows are nearly in order already, so each run of lanes in one cell shares an atomic addition.
 * Blocks take turns among 2^spread parts of the table, and so among the channels' counters. */
__global__ void __launch_bounds__(each_block)
    count_runs(const __grid_constant__ weft_binning job, uint32_t spread)
{
    weft_chain_wait();
    uint32_t block = blockIdx.x % (1U << spread) * (gridDim.x >> spread) + (blockIdx.x >> spread);
    uint32_t source = block * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
    weft_cell_index cell = source < job.rows ? weft_locate_row(&job, source) : WEFT_NO_CELL;
    uint32_t tails = __ballot_sync(~0U, __shfl_down_sync(~0U, cell, 1) != cell) | 1U << 31;
    uint32_t in_run = lane - (32 - __clz(tails & ((1U << lane) - 1)));
    uint32_t tail = lane + __ffs(tails >> lane) - 1, counted = 0;
    if (lane == tail && cell != WEFT_NO_CELL)
        counted = atomicAdd(&job.count[cell], in_run + 1);
    counted = __shfl_sync(~0U, counted, tail);
    if (cell != WEFT_NO_CELL)
        job.ticket[source] = counted + in_run;
}

weft_status count(weft_worker *worker, const weft_binning *binning)
{
    if (binning->rows == 0)
        return WEFT_OK;
    uint32_t spread = binning->routing.traded ? 5 : 0;
    return checked(worker,
                   weft_chain<count_runs>(blocks_for(binning->rows, each_block << spread) << spread,
                                          each_block, worker->stream, *binning, spread),
                   doing);
}

/* CUB's scan is two launches. For few counts it is quicker if each block adds up all before it. */
constexpr int SCAN_THREADS = 1024, SHORT_SCAN_MAX = 48 * SCAN_THREADS;

__global__ void __launch_bounds__(SCAN_THREADS)
    scan_short(const uint32_t *counts, uint32_t *sums, uint32_t length, uint32_t first)
{
    using block_scan = cub::BlockScan<uint64_t, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage storage;
    weft_chain_wait();
    uint32_t at = static_cast<uint32_t>(thread_index()), earlier = 0;
    uint64_t both = at < length ? counts[at] : 0, total;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < at; i += SCAN_THREADS)
        earlier += counts[i];
    block_scan(storage).ExclusiveSum(both | uint64_t{earlier} << 32, both, total);
    if (at < length)
        sums[at] = first + static_cast<uint32_t>(both + (total >> 32));
}

weft_status scan(weft_worker *worker, const uint32_t *counts, uint32_t *sums, int64_t length,
                 uint32_t first)
{
    if (length > 0 && length <= SHORT_SCAN_MAX)
        return checked(worker,
                       weft_chain<scan_short>(blocks_for(length, SCAN_THREADS), SCAN_THREADS,
                                              worker->stream, counts, sums,
                                              static_cast<uint32_t>(length), first),
                       doing);
    return with_work_area(worker, doing, [=](void *area, size_t &bytes) {
        return cub::DeviceScan::ExclusiveScan(area, bytes, counts, sums,
                                              cuda::std::plus<uint32_t>(), first,
                                              static_cast<uint32_t>(length), stream_of(worker));
    });
}

/* A warp lays its 32 rows of a field end to end, and each lane moves every 32nd word. Rows stay
 * near their neighbours, so whole sectors are written. `Batch` divides the width. */
template <int Batch>
__device__ void move_words(weft_moved_field field, uint32_t width, weft_source source,
                           weft_stored_row row)
{
    WEFT_NO_UNROLL
    for (uint32_t first = threadIdx.x % 32; first < 32 * width; first += 32 * Batch) {
        uint32_t words[Batch];
        WEFT_UNROLL
        for (uint32_t j = 0, at = first; j < Batch; j++, at += 32)
            words[j] = __ldg(field.from + at % width +
                             size_t{__shfl_sync(~0U, source, at / width)} * width);
        WEFT_UNROLL
        for (uint32_t j = 0, at = first; j < Batch; j++, at += 32)
            (field.to + at % width)[size_t{__shfl_sync(~0U, row, at / width)} * width] = words[j];
    }
}

__device__ void move_field(weft_moved_field field, weft_source source, weft_stored_row row)
{
    if (field.width == 1)
        field.to[row] = __ldg(field.from + source);
    else if (field.width == 2)
        reinterpret_cast<uint2 *>(field.to)[row] =
            __ldg(reinterpret_cast<const uint2 *>(field.from) + source);
    else if (field.width == 3)
        move_words<3>(field, 3, source, row);
    else if (field.width % 2 == 0)
        move_words<2>(field, field.width, source, row);
    else
        move_words<1>(field, field.width, source, row);
}

/* Lanes past the end repeat the last row's move. */
__global__ void __launch_bounds__(each_block)
    move_rows(const __grid_constant__ weft_binning job,
              const __grid_constant__ weft_moved_fields moved)
{
    constexpr uint32_t MARGIN = 32, WINDOW = each_block + 2 * MARGIN;
    __shared__ uint64_t ids[WINDOW];
    weft_chain_wait();
    uint32_t first = blockIdx.x * each_block, kept = weft_sources_kept(&job);
    if (first >= kept)
        return;
    uint32_t at = min(first + threadIdx.x, kept - 1);
    weft_source source = job.grouped[at];
    weft_cell_index cell = job.cell[at];
    WEFT_NO_UNROLL
    for (int i = 0; i < moved.count; i++)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(moved.field[i].from +
                                                      size_t{source} * moved.field[i].width));
    uint32_t margin = threadIdx.x + (threadIdx.x < MARGIN ? 0 : each_block);
    if (threadIdx.x < 2 * MARGIN && first - MARGIN + margin < kept)
        ids[margin] = weft_grouped_id(&job, first - MARGIN + margin);
    uint64_t id = ids[MARGIN + threadIdx.x] = job.id[source];
    uint32_t coarse = weft_coarse_of(&job.grid, job.position, source);
    __syncthreads();
    weft_own_row own = weft_rank_source(&job, at, cell, id, {ids, first - MARGIN, WINDOW});
    weft_stored_row row = own + job.offset;
    job.coarse[row] = coarse;
    weft_settle_source(&job, &moved, source, own, row);
    WEFT_NO_UNROLL
    for (int i = 0; i < moved.count; i++)
        move_field(moved.field[i], source, row);
}

weft_status move(weft_worker *worker, const weft_binning *binning, const weft_moved_fields *moved)
{
    if (binning->sources == 0)
        return WEFT_OK;
    WEFT_TRY(each(worker, binning->sources, doing, [job = *binning] __device__(int64_t source) {
        weft_group_source(&job, static_cast<uint32_t>(source));
    }));
    return checked(worker,
                   weft_chain<move_rows>(blocks_for(binning->sources, each_block), each_block,
                                         worker->stream, *binning, *moved),
                   doing);
}

/* A lane whose source does not stay repeats another lane's move. */
__global__ void __launch_bounds__(each_block)
    move_sources(const __grid_constant__ weft_binning job,
                 const __grid_constant__ weft_moved_fields moved, uint32_t *words, int64_t length)
{
    weft_chain_wait();
    weft_source source = static_cast<weft_source>(thread_index());
    weft_cell_index cell = WEFT_NO_CELL;
    uint32_t ticket = 0;
    if (source < job.sources) {
        cell = job.source_cell[source];
        ticket = job.ticket[source];
        WEFT_NO_UNROLL
        for (int i = 0; i < moved.count; i++)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(moved.field[i].from +
                                                          size_t{source} * moved.field[i].width));
    }
    for (int64_t at = thread_index(); at < length; at += int64_t{gridDim.x} * each_block)
        words[at] = 0;
    uint32_t staying = __ballot_sync(~0U, cell != WEFT_NO_CELL);
    if (!staying)
        return;
    weft_stored_row row = cell != WEFT_NO_CELL ? job.begin[cell] + ticket : 0;
    if (cell != WEFT_NO_CELL) {
        weft_own_row own = row - job.offset;
        job.coarse[row] = weft_coarse_of(&job.grid, job.position, source);
        job.cell[own] = weft_flagged_cell(&job, cell);
        weft_settle_source(&job, &moved, source, own, row);
    }
    uint32_t lane = cell != WEFT_NO_CELL ? threadIdx.x % 32 : __ffs(staying) - 1;
    source = __shfl_sync(~0U, source, lane);
    row = __shfl_sync(~0U, row, lane);
    WEFT_NO_UNROLL
    for (int i = 0; i < moved.count; i++)
        move_field(moved.field[i], source, row);
}

weft_status move_unordered(weft_worker *worker, const weft_binning *binning,
                           const weft_moved_fields *moved, uint32_t *words, int64_t length)
{
    int64_t threads = binning->sources > length / 8 ? binning->sources : length / 8 + 1;
    return checked(worker,
                   weft_chain<move_sources>(blocks_for(threads, each_block), each_block,
                                            worker->stream, *binning, *moved, words, length),
                   doing);
}

weft_status report(weft_worker *worker, const uint32_t *const *probes, int length, uint32_t *out)
{
    return each(worker, length, doing, [=] __device__(int64_t i) { out[i] = *probes[i]; });
}

weft_status count_listed(weft_worker *worker, const weft_row_listing *listing)
{
    return each(worker, listing->cell_count, doing,
                [job = *listing] __device__(int64_t i) { weft_count_listed(&job, i); });
}

weft_status list(weft_worker *worker, const weft_row_listing *listing, int64_t rows)
{
    return each(worker, rows, doing, [job = *listing] __device__(int64_t at) {
        uint32_t low = 0;
        for (uint32_t high = job.cell_count; high - low > 1;) {
            uint32_t middle = low + (high - low) / 2;
            (job.before[middle] <= at ? low : high) = middle;
        }
        weft_list_row(&job, low, static_cast<uint32_t>(at));
    });
}

weft_status sample(weft_worker *worker, const weft_row_sample *job, int64_t rows)
{
    return each(worker, rows, doing,
                [job = *job] __device__(int64_t row) { weft_sample_by_id(&job, row); });
}

} // namespace weft_space_kernels

using namespace weft_space_kernels;

extern "C" const weft_space_ops weft_cuda_space_ops = {
    .survey = survey,
    .clear = clear,
    .count = count,
    .scan = scan,
    .move = move,
    .move_unordered = move_unordered,
    .report = report,
    .count_listed = count_listed,
    .list = list,
    .sample = sample,
};
