/* Running a device lambda once for each item, and running CUB. */
#ifndef WEFT_KERNELS_CUDA_EACH_CUH
#define WEFT_KERNELS_CUDA_EACH_CUH

#include "kernels/cuda/common.cuh"

#include <weft/chain.h>

constexpr int each_block = 256;

template <typename Work>
static __global__ void __launch_bounds__(each_block)
    each_kernel(int64_t count, const __grid_constant__ Work work)
{
    weft_chain_wait();
    if (thread_index() < count)
        work(thread_index());
}

template <typename Work>
static weft_status each(weft_worker *worker, int64_t count, const char *doing, Work work)
{
    if (count == 0)
        return WEFT_OK;
    return checked(worker,
                   weft_chain<each_kernel<Work>>(blocks_for(count, each_block), each_block,
                                                 worker->stream, count, work),
                   doing);
}

/* Makes a call in CUB's style: once to size its work area, and once with that much scratch. */
template <typename Call>
static weft_status with_work_area(weft_worker *worker, const char *doing, Call call)
{
    void *area = nullptr;
    size_t bytes = 0;
    WEFT_TRY(checked(worker, call(area, bytes), doing));
    int mark = weft_scratch_mark(worker);
    WEFT_TRY(weft_scratch_take(worker, bytes, &area));
    weft_scratch_release(worker, mark);
    return checked(worker, call(area, bytes), doing);
}

#endif
