/* Memory, copies, and waiting for the device. */
#include "lib/base/context.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

double weft_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

weft_status weft_host_alloc(weft_context *context, size_t count, size_t size, void *pointer)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    memcpy(pointer, &memory, sizeof memory);
    if (memory)
        return WEFT_OK;
    weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory for %zu items of %zu bytes", count,
              size);
    return WEFT_ERROR_MEMORY;
}

weft_status weft_alloc(weft_context *context, size_t bytes, void **memory)
{
    return weft_worker_alloc(&context->worker, bytes, memory);
}

weft_status weft_alloc_zeros(weft_context *context, size_t bytes, void **memory)
{
    WEFT_TRY(weft_alloc(context, bytes, memory));
    return context->worker.ops->device->fill(&context->worker, *memory, 0, bytes);
}

void weft_free(weft_context *context, void *memory)
{
    weft_worker_free(&context->worker, memory);
}

weft_status weft_scratch_items(weft_context *context, int64_t count, size_t size, void *pointer)
{
    void *memory = NULL;
    WEFT_TRY(weft_scratch_take(&context->worker, (size_t)count * size, &memory));
    memcpy(pointer, (const void *)&memory, sizeof memory);
    return WEFT_OK;
}

weft_status weft_wait_event(weft_context *context, void *event)
{
    weft_worker *worker = &context->worker;
    double since = weft_clock();
    context->counts.device_waits++;
    for (unsigned polls = 1;; polls++) {
        bool done;
        WEFT_TRY(worker->ops->device->event_poll(worker, event, &done));
        if (done)
            return WEFT_OK;
        if (polls % 256 == 0) {
            /* Alone, a rank can only be waiting for its own kernels, however long they take. */
            WEFT_TRY(context->watch(context, context->ranks > 1 ? since : weft_clock()));
            sched_yield();
        }
    }
}

weft_status weft_wait_for(weft_context *context, weft_worker *worker)
{
    WEFT_TRY(worker->ops->device->event_record(worker, context->idle));
    return weft_wait_event(context, context->idle);
}

weft_status weft_wait(weft_context *context)
{
    return weft_wait_for(context, &context->worker);
}

/* A copy to or from pageable memory blocks inside CUDA, where a dead rank would go unnoticed, so
 * the stream is drained first. */
weft_status weft_copy_now(weft_context *context, weft_worker *worker, void *to, const void *from,
                          size_t bytes)
{
    WEFT_TRY(weft_wait_for(context, worker));
    WEFT_TRY(worker->ops->device->copy(worker, to, from, bytes));
    return worker->ops->device->wait(worker);
}

weft_status weft_upload(weft_context *context, void *to, const void *from, size_t bytes)
{
    return weft_copy_now(context, &context->worker, to, from, bytes);
}

weft_status weft_download(weft_context *context, void *to, const void *from, size_t bytes)
{
    return weft_copy_now(context, &context->worker, to, from, bytes);
}

weft_status weft_block_upload(weft_context *context, weft_block *block, const void *host,
                              size_t bytes)
{
    WEFT_TRY(weft_block_reserve(&context->worker, block, bytes));
    return weft_upload(context, block->data, host, bytes);
}
