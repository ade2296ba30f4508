/* A GPU's memory, streams and events. */
#include "kernels/cuda/common.cuh"

#include <cstdio>
#include <cstring>
#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif

namespace
{

/* Exists only to find out whether this build has code for the GPU. */
__global__ void probe()
{
}

weft_status unavailable(weft_worker *worker, const char *what, cudaError_t error)
{
    cudaGetLastError();
    return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE, "%s (CUDA says: %s)", what,
                            cudaGetErrorString(error));
}

weft_status open_device(weft_worker *worker, int local_rank, void *stream)
{
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess || count == 0)
        return unavailable(worker, "no GPU or driver was found", error);
    worker->index = local_rank % count;
    if (stream)
        error = cudaStreamGetDevice(static_cast<cudaStream_t>(stream), &worker->index);
    if (error == cudaSuccess)
        error = cudaSetDevice(worker->index);
    cudaDeviceProp properties;
    if (error == cudaSuccess)
        error = cudaGetDeviceProperties(&properties, worker->index);
    if (error != cudaSuccess)
        return unavailable(worker, "the GPU could not be opened", error);
    cudaFuncAttributes attributes;
    error = cudaFuncGetAttributes(&attributes, probe);
    if (error != cudaSuccess)
        return unavailable(worker, "this build has no code for the GPU: see --with-cuda-arch",
                           error);
    worker->stream = stream;
    worker->multiprocessors = properties.multiProcessorCount;
    worker->architecture = 10 * properties.major + properties.minor;
    snprintf(worker->name, sizeof worker->name, "%s", properties.name);
    memcpy(worker->uuid, properties.uuid.bytes, sizeof worker->uuid);
    return WEFT_OK;
}

weft_status allocate(weft_worker *worker, size_t bytes, void **memory)
{
    return checked(worker, cudaMalloc(memory, bytes), "allocating memory");
}

void release(weft_worker *, void *memory)
{
    cudaFree(memory);
}

weft_status allocate_host(weft_worker *worker, size_t bytes, void **memory)
{
    return checked(worker, cudaMallocHost(memory, bytes ? bytes : 1), "pinning host memory");
}

void release_host(weft_worker *, void *memory)
{
    cudaFreeHost(memory);
}

weft_status copy(weft_worker *worker, void *to, const void *from, size_t bytes)
{
    if (bytes == 0)
        return WEFT_OK;
    return checked(worker, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(worker)),
                   "copying memory");
}

weft_status fill(weft_worker *worker, void *to, int byte, size_t bytes)
{
    if (bytes == 0)
        return WEFT_OK;
    return checked(worker, cudaMemsetAsync(to, byte, bytes, stream_of(worker)), "filling memory");
}

weft_status wait_for_stream(weft_worker *worker)
{
    return checked(worker, cudaStreamSynchronize(stream_of(worker)), "running queued work");
}

weft_status stream_create(weft_worker *worker, bool urgent, void **stream)
{
    int least = 0, greatest = 0;
    cudaStream_t made = nullptr;
    cudaError_t error = cudaDeviceGetStreamPriorityRange(&least, &greatest);
    if (error == cudaSuccess)
        error =
            cudaStreamCreateWithPriority(&made, cudaStreamNonBlocking, urgent ? greatest : least);
    *stream = made;
    return checked(worker, error, "making a stream");
}

void stream_destroy(weft_worker *, void *stream)
{
    if (stream)
        cudaStreamDestroy(static_cast<cudaStream_t>(stream));
}

cudaEvent_t as_event(void *event)
{
    return static_cast<cudaEvent_t>(event);
}

weft_status event_create(weft_worker *worker, bool timed, void **event)
{
    cudaEvent_t made = nullptr;
    cudaError_t error =
        cudaEventCreateWithFlags(&made, timed ? cudaEventDefault : cudaEventDisableTiming);
    *event = made;
    return checked(worker, error, "making an event");
}

void event_destroy(weft_worker *, void *event)
{
    if (event)
        cudaEventDestroy(as_event(event));
}

weft_status event_record(weft_worker *worker, void *event)
{
    return checked(worker, cudaEventRecord(as_event(event), stream_of(worker)),
                   "recording an event");
}

weft_status event_await(weft_worker *worker, void *event)
{
    return checked(worker, cudaStreamWaitEvent(stream_of(worker), as_event(event)),
                   "ordering two streams");
}

weft_status event_poll(weft_worker *worker, void *event, bool *done)
{
    cudaError_t error = cudaEventQuery(as_event(event));
    *done = error == cudaSuccess;
    return error == cudaErrorNotReady ? WEFT_OK : checked(worker, error, "running queued work");
}

weft_status event_seconds(weft_worker *worker, void *from, void *to, double *seconds)
{
    float milliseconds = 0;
    cudaError_t error = cudaEventElapsedTime(&milliseconds, as_event(from), as_event(to));
    *seconds = 1e-3 * milliseconds;
    return checked(worker, error, "reading a timer");
}

__device__ uint64_t nanoseconds_now()
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

__global__ void pass_time(uint64_t nanoseconds)
{
    for (uint64_t start = nanoseconds_now(); nanoseconds_now() - start < nanoseconds;) {
    }
}

weft_status idle(weft_worker *worker, double seconds)
{
    pass_time<<<1, 1, 0, stream_of(worker)>>>(static_cast<uint64_t>(seconds * 1e9));
    return launched(worker, "emulating a network");
}

void range_push([[maybe_unused]] const char *name)
{
#ifdef HAVE_NVTX
    nvtxRangePushA(name);
#endif
}

void range_pop()
{
#ifdef HAVE_NVTX
    nvtxRangePop();
#endif
}

} // namespace

extern "C" const weft_device_ops weft_cuda_device_ops = {
    .open = open_device,
    .allocate = allocate,
    .release = release,
    .allocate_host = allocate_host,
    .release_host = release_host,
    .copy = copy,
    .fill = fill,
    .wait = wait_for_stream,
    .idle = idle,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_await = event_await,
    .event_poll = event_poll,
    .event_seconds = event_seconds,
    .range_push = range_push,
    .range_pop = range_pop,
};
