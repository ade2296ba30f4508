/* Fields to records and back in a warp's registers. It is the fastest way, for records of up to 32
 * words that narrow columns fill completely. */
#ifndef WEFT_KERNELS_CUDA_ROWS_WARP_CUH
#define WEFT_KERNELS_CUDA_ROWS_WARP_CUH

#include "kernels/cuda/common.cuh"

#include <weft/rotate.h>

constexpr int WARP_KERNEL_THREADS = 128;

/* Word j of row i is column[j][i * stride[j] + part[j]]. */
struct word_map {
    uint32_t *column[WEFT_RECORD_WORDS_MAX];
    uint32_t stride[WEFT_RECORD_WORDS_MAX], part[WEFT_RECORD_WORDS_MAX];
    bool aligned; /* every column, to 16 bytes */
};

/* Memory is busy only with eight loads in flight for each thread. */
static constexpr __host__ __device__ int rows_per_lane(int words)
{
    return (7 + words) / words;
}

/* The consecutive records that one warp moves. Every lane joins the shuffles, even past the end. */
template <int Words> struct warp_share {
    static constexpr int ROWS = rows_per_lane(Words);
    int64_t first;  /* this lane's first row; its others follow 32 apart */
    int64_t stripe; /* this lane's first word of the records, likewise */
    int words_left; /* from there */

    __device__ explicit warp_share(int64_t count)
    {
        int lane = threadIdx.x % 32;
        int64_t start = (thread_index() - lane) * ROWS;
        first = start + lane;
        stripe = start * Words + lane;
        words_left = static_cast<int>(min(count - start, int64_t{32 * ROWS})) * Words - lane;
    }
};

template <int Words>
static __global__ void __launch_bounds__(WARP_KERNEL_THREADS)
    pack_in_warps(const __grid_constant__ word_map map, const uint32_t *index, int64_t count,
                  uint32_t *records)
{
    warp_share<Words> share(count);
    constexpr int ROWS = warp_share<Words>::ROWS;
    int64_t row[ROWS];
    uint32_t words[ROWS * Words];
    WEFT_UNROLL
    for (int r = 0; r < ROWS; r++) {
        row[r] = min(share.first + 32 * r, count - 1);
        if (index)
            row[r] = index[row[r]];
    }
    WEFT_UNROLL
    for (int k = 0; k < ROWS * Words; k++)
        words[k] =
            map.column[k % Words][row[k / Words] * map.stride[k % Words] + map.part[k % Words]];
    WEFT_UNROLL
    for (int r = 0; r < ROWS; r++)
        weft_records_to_stripes(words + r * Words, Words);
    WEFT_UNROLL
    for (int k = 0; k < ROWS * Words; k++)
        if (32 * k < share.words_left)
            records[share.stripe + 32 * k] = words[k];
}

/* Writes a block's rows from shared memory, where each column's lie together, in runs of BlockRows
 * words. Memory takes long runs faster than a warp's 128 bytes to each of many columns. */
template <int Words, int BlockRows>
static __device__ void store_runs(const word_map &map, const uint32_t *staged, int64_t count)
{
    int64_t first = int64_t{blockIdx.x} * BlockRows;
    int rows = static_cast<int>(min(count - first, int64_t{BlockRows}));
    auto run = [&](int j) {
        return map.column[j] + first * map.stride[j] + map.part[j] * BlockRows;
    };
#if __CUDA_ARCH__ >= 900
    if (map.aligned && rows == BlockRows) {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
        __syncthreads();
        if (threadIdx.x >= Words)
            return;
        auto from =
            static_cast<uint32_t>(__cvta_generic_to_shared(staged + threadIdx.x * BlockRows));
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;\n"
                     "cp.async.bulk.commit_group;\n"
                     "cp.async.bulk.wait_group.read 0;" ::"l"(run(threadIdx.x)),
                     "r"(from), "n"(4 * BlockRows)
                     : "memory");
        return;
    }
#endif
    __syncthreads();
#pragma unroll 1
    for (int j = threadIdx.x / 32; j < Words; j += WARP_KERNEL_THREADS / 32) {
        uint32_t *to = run(j);
        int length = static_cast<int>(rows * map.stride[j] - map.part[j] * BlockRows);
        WEFT_UNROLL
        for (int k = 0; k < BlockRows; k += 32)
            if (int i = k + threadIdx.x % 32; i < length)
                to[i] = staged[j * BlockRows + i];
    }
}

template <int Words>
static __global__ void __launch_bounds__(WARP_KERNEL_THREADS)
    unpack_in_warps(const __grid_constant__ word_map map, const uint32_t *, int64_t count,
                    uint32_t *records)
{
    warp_share<Words> share(count);
    constexpr int ROWS = warp_share<Words>::ROWS, BLOCK_ROWS = WARP_KERNEL_THREADS * ROWS;
    __shared__ __align__(128) uint32_t staged[Words * BLOCK_ROWS];
    uint32_t words[ROWS * Words];
    WEFT_UNROLL
    for (int k = 0; k < ROWS * Words; k++)
        words[k] = 32 * k < share.words_left ? records[share.stripe + 32 * k] : 0;
    WEFT_UNROLL
    for (int r = 0; r < ROWS; r++) {
        weft_stripes_to_records(words + r * Words, Words);
        uint32_t row = (threadIdx.x / 32 * ROWS + r) * 32 + threadIdx.x % 32;
        WEFT_UNROLL
        for (int j = 0; j < Words; j++)
            staged[(j - map.part[j]) * BLOCK_ROWS + row * map.stride[j] + map.part[j]] =
                words[r * Words + j];
    }
    store_runs<Words, BLOCK_ROWS>(map, staged, count);
}

#endif
