/* Moving device data over the transport that has been chosen. */
#include "lib/comm/driver.h"

#include <stdio.h>
#include <stdlib.h>

void weft_transport_close(weft_context *context)
{
    if (context->driver && context->driver->ops)
        context->driver->ops->close(context);
    free(context->driver);
    context->driver = NULL;
}

void weft_cut_off(weft_context *context)
{
    const struct weft_driver *driver = context->driver;
    context->lost = true;
    if (driver && driver->ops && driver->ops->abort)
        driver->ops->abort(context);
}

weft_status weft_lose(weft_context *context, const char *what, const char *cause)
{
    weft_cut_off(context);
    return weft_fail(context, WEFT_ERROR_LOST, "rank %d: %s: %s", context->rank, what, cause);
}

weft_status weft_transport_watch(weft_context *context, double since)
{
    if (context->lost)
        return WEFT_ERROR_LOST;
    const struct weft_driver *driver = context->driver;
    if (driver && driver->ops && driver->ops->watch)
        WEFT_TRY(driver->ops->watch(context));
    /* Another rank may need this one to drive MPI before it can join the transfer awaited here. */
    int arrived;
    if (context->ranks > 1)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, context->comm, &arrived, MPI_STATUS_IGNORE);
    if (weft_clock() - since < context->options.timeout)
        return WEFT_OK;
    char what[80];
    (void)snprintf(what, sizeof what, "the other ranks did not answer within %g s",
                   context->options.timeout);
    return weft_lose(context, what, "one has died or is stuck, or the timeout is too short");
}

void weft_count_traffic(weft_context *context, const weft_traffic *traffic)
{
    for (int i = 0; i < traffic->send_count; i++) {
        context->counts.messages += traffic->sends[i].bytes > 0;
        context->counts.bytes += (int64_t)traffic->sends[i].bytes;
    }
}

weft_status weft_exchange_finish(weft_context *context)
{
    if (context->lost)
        return WEFT_ERROR_LOST;
    struct weft_driver *driver = context->driver;
    if (!driver->worker)
        return WEFT_OK;
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_EXCHANGE);
    weft_status status = weft_phase_leave(context, outer, driver->ops->finish(context));
    driver->worker = NULL;
    return status;
}

static weft_status emulate_network(weft_context *context, weft_worker *worker, int64_t bytes)
{
    double seconds = context->latency + (double)bytes * context->seconds_a_byte;
    return bytes && seconds > 0 ? worker->ops->device->idle(worker, seconds) : WEFT_OK;
}

weft_status weft_exchange_start(weft_context *context, weft_worker *worker,
                                const weft_traffic *traffic)
{
    WEFT_TRY(weft_exchange_finish(context));
    struct weft_driver *driver = context->driver;
    driver->worker = worker;
    int64_t earlier = context->counts.bytes;
    weft_count_traffic(context, traffic);
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_EXCHANGE);
    weft_status status = emulate_network(context, worker, context->counts.bytes - earlier);
    if (status == WEFT_OK)
        status = driver->ops->start(context, traffic);
    weft_phase_leave(context, outer, status);
    /* The peers are already waiting for these messages, so there is no way back. */
    if (status != WEFT_OK && !context->lost)
        return weft_lose(context, "an exchange could not start", weft_error(context));
    return status;
}

weft_status weft_exchange(weft_context *context, const weft_traffic *traffic)
{
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_EXCHANGE);
    weft_status status = weft_exchange_start(context, &context->worker, traffic);
    if (status == WEFT_OK)
        status = weft_exchange_finish(context);
    return weft_phase_leave(context, outer, status);
}

weft_status weft_allreduce(weft_context *context, int64_t *data, size_t count, weft_reduction how)
{
    WEFT_TRY(weft_exchange_finish(context));
    size_t most = (context->options.message_bytes + sizeof *data - 1) / sizeof *data;
    for (size_t done = 0; context->ranks > 1 && done < count; done += most) {
        size_t piece = count - done < most ? count - done : most;
        weft_phase outer = weft_phase_enter(context, WEFT_PHASE_WAITING);
        weft_status status = context->driver->ops->allreduce(context, data + done, piece, how);
        if (weft_phase_leave(context, outer, status) != WEFT_OK)
            return context->lost ? status
                                 : weft_lose(context, "a reduction failed", weft_error(context));
    }
    return WEFT_OK;
}
