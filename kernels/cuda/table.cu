#include "kernels/table.h"

#include "kernels/cuda/each.cuh"

#include <cub/device/device_scan.cuh>

namespace weft_table_kernels
{

weft_status hash(weft_worker *worker, const weft_hashing *hashing, int64_t rows)
{
    return each(worker, rows, "hashing rows",
                [job = *hashing] __device__(int64_t row) { weft_hash_row(&job, row); });
}

weft_status add_up(weft_worker *worker, const uint64_t *values, int64_t count, uint64_t *total)
{
    const int64_t threads = count / 256 + 1;
    return each(worker, threads, "adding hashes", [=] __device__(int64_t thread) {
        unsigned long long sum = 0;
        for (int64_t i = thread; i < count; i += threads)
            sum += values[i];
        atomicAdd(reinterpret_cast<unsigned long long *>(total), sum);
    });
}

weft_status number(weft_worker *worker, uint64_t *ids, int64_t rows, uint64_t first)
{
    return each(worker, rows, "numbering rows",
                [=] __device__(int64_t row) { ids[row] = first + row; });
}

struct add_census {
    __device__ weft_census operator()(weft_census a, weft_census b) const
    {
        return {a.births + b.births, a.deaths + b.deaths};
    }
};

weft_status census(weft_worker *worker, const uint8_t *fate, int64_t rows, weft_census *before)
{
    const char *doing = "counting births and deaths";
    WEFT_TRY(each(worker, rows + 1, doing, [=] __device__(int64_t row) {
        before[row] = weft_census_of(row ? fate[row - 1] : 0);
    }));
    return with_work_area(worker, doing, [=](void *area, size_t &bytes) {
        return cub::DeviceScan::InclusiveScan(area, bytes, before, add_census(), rows + 1,
                                              stream_of(worker));
    });
}

weft_status renew(weft_worker *worker, const weft_renewal *renewal, int64_t rows)
{
    return each(worker, rows, "placing children",
                [job = *renewal] __device__(int64_t row) { weft_renew_row(&job, row); });
}

weft_status flip(weft_worker *worker, const weft_flip *job, int64_t rows)
{
    return each(worker, rows, "flipping a box",
                [job = *job] __device__(int64_t row) { weft_flip_row(&job, row); });
}

weft_status launch(weft_worker *worker, const weft_kernel *kernel, weft_scope *scope)
{
    if (!kernel->on_gpu)
        return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE,
                                "the kernel '%s' was compiled for the CPU alone: build it with "
                                "weftcc, or choose the CPU",
                                kernel->name);
    if (scope->count == 0)
        return WEFT_OK;
    return checked(worker, static_cast<cudaError_t>(kernel->on_gpu(scope, worker->stream)),
                   "launching a kernel");
}

} // namespace weft_table_kernels

using namespace weft_table_kernels;

extern "C" const weft_table_ops weft_cuda_table_ops = {
    .hash = hash,
    .add_up = add_up,
    .number = number,
    .census = census,
    .renew = renew,
    .flip = flip,
    .launch = launch,
};
