/* The CPU as a device: work is done when it is queued, and an event is a reading of the clock. */
#include "kernels/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static weft_status open_device(weft_worker *worker, int local_rank, void *stream)
{
    (void)local_rank;
    (void)stream;
    worker->index = -1;
    (void)snprintf(worker->name, sizeof worker->name, "CPU");
    return WEFT_OK;
}

static weft_status allocate(weft_worker *worker, size_t bytes, void **memory)
{
    if (posix_memalign(memory, 256, bytes ? bytes : 1) == 0)
        return WEFT_OK;
    return weft_worker_fail(worker, WEFT_ERROR_MEMORY, "out of host memory for %zu bytes", bytes);
}

static void release(weft_worker *worker, void *memory)
{
    (void)worker;
    free(memory);
}

static weft_status copy(weft_worker *worker, void *to, const void *from, size_t bytes)
{
    (void)worker;
    if (bytes)
        memcpy(to, from, bytes);
    return WEFT_OK;
}

static weft_status fill(weft_worker *worker, void *to, int byte, size_t bytes)
{
    (void)worker;
    if (bytes)
        memset(to, byte, bytes);
    return WEFT_OK;
}

static weft_status wait_for_stream(weft_worker *worker)
{
    (void)worker;
    return WEFT_OK;
}

static weft_status stream_create(weft_worker *worker, bool urgent, void **stream)
{
    (void)worker;
    (void)urgent;
    *stream = NULL;
    return WEFT_OK;
}

static weft_status event_create(weft_worker *worker, bool timed, void **event)
{
    (void)timed;
    return allocate(worker, sizeof(struct timespec), event);
}

static weft_status event_record(weft_worker *worker, void *event)
{
    (void)worker;
    clock_gettime(CLOCK_MONOTONIC, event);
    return WEFT_OK;
}

static weft_status event_await(weft_worker *worker, void *event)
{
    (void)event;
    return wait_for_stream(worker);
}

static weft_status event_poll(weft_worker *worker, void *event, bool *done)
{
    *done = true;
    return event_await(worker, event);
}

static weft_status event_seconds(weft_worker *worker, void *from, void *to, double *seconds)
{
    (void)worker;
    const struct timespec *start = from;
    const struct timespec *end = to;
    *seconds =
        (double)(end->tv_sec - start->tv_sec) + 1e-9 * (double)(end->tv_nsec - start->tv_nsec);
    return WEFT_OK;
}

static weft_status idle(weft_worker *worker, double seconds)
{
    struct timespec start, now;
    event_record(worker, &start);
    for (double passed = 0; passed < seconds; event_seconds(worker, &start, &now, &passed))
        event_record(worker, &now);
    return WEFT_OK;
}

static void range_push(const char *name)
{
    (void)name;
}

static void range_pop(void)
{
}

const weft_device_ops weft_cpu_device_ops = {
    .open = open_device,
    .allocate = allocate,
    .release = release,
    .allocate_host = allocate,
    .release_host = release,
    .copy = copy,
    .fill = fill,
    .wait = wait_for_stream,
    .idle = idle,
    .stream_create = stream_create,
    .stream_destroy = release,
    .event_create = event_create,
    .event_destroy = release,
    .event_record = event_record,
    .event_await = event_await,
    .event_poll = event_poll,
    .event_seconds = event_seconds,
    .range_push = range_push,
    .range_pop = range_pop,
};
