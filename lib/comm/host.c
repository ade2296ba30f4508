/* MPI on host memory. Every call is non-blocking, so that waits can be given up. */
#include "lib/comm/driver.h"

#include <sched.h>
#include <stdlib.h>

weft_status weft_mpi_check(weft_context *context, int error)
{
    if (error == MPI_SUCCESS)
        return WEFT_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return weft_lose(context, "MPI failed", text);
}

weft_status weft_host_complete(weft_context *context, MPI_Request *requests, int count)
{
    double since = weft_clock();
    /* Stepping past each finished request keeps a wait for many of them linear. */
    for (unsigned polls = 1; count > 0; polls++) {
        int done = 0;
        WEFT_TRY(weft_mpi_check(context, MPI_Test(requests, &done, MPI_STATUS_IGNORE)));
        requests += done;
        count -= done;
        if (!done && polls % 64 == 0) {
            WEFT_TRY(weft_transport_watch(context, since));
            sched_yield();
        }
    }
    return WEFT_OK;
}

static weft_status complete_collective(weft_context *context, MPI_Request *request)
{
    if (context->ranks == 1)
        return weft_host_complete(context, request, 1);
    context->counts.collectives++;
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_WAITING);
    return weft_phase_leave(context, outer, weft_host_complete(context, request, 1));
}

/* Runs a non-blocking collective whose last argument is &request. */
#define COLLECTIVE(context, function, ...)                                                         \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        if ((context)->lost)                                                                       \
            return WEFT_ERROR_LOST;                                                                \
        WEFT_TRY(weft_mpi_check(context, function(__VA_ARGS__, (context)->comm, &request)));       \
        WEFT_TRY(complete_collective(context, &request));                                          \
    } while (0)

weft_status weft_host_allreduce(weft_context *context, int64_t *data, int count, weft_reduction how)
{
    if (context->ranks == 1)
        return context->latency > 0 ? weft_cpu_device_ops.idle(&context->worker, context->latency)
                                    : WEFT_OK;
    if (how == WEFT_REDUCE_SUM)
        COLLECTIVE(context, MPI_Iallreduce, MPI_IN_PLACE, data, count, MPI_UINT64_T, MPI_SUM);
    else
        COLLECTIVE(context, MPI_Iallreduce, MPI_IN_PLACE, data, count, MPI_INT64_T,
                   how == WEFT_REDUCE_MIN ? MPI_MIN : MPI_MAX);
    return WEFT_OK;
}

weft_status weft_host_vote(weft_context *context, weft_ballot *ballot)
{
    ballot->due = context->latency > 0 ? weft_clock() + context->latency : 0;
    if (context->ranks == 1)
        return WEFT_OK;
    if (context->lost)
        return WEFT_ERROR_LOST;
    return weft_mpi_check(context,
                          MPI_Iallreduce(MPI_IN_PLACE, ballot->votes,
                                         sizeof ballot->votes / sizeof *ballot->votes, MPI_INT64_T,
                                         MPI_MAX, context->comm, &ballot->request));
}

weft_status weft_host_await(weft_context *context, weft_ballot *ballot)
{
    if (context->ranks > 1)
        return complete_collective(context, &ballot->request);
    return ballot->due > 0 ? weft_cpu_device_ops.idle(&context->worker, ballot->due - weft_clock())
                           : WEFT_OK;
}

weft_status weft_host_allgather(weft_context *context, const void *mine, int bytes, void *all)
{
    COLLECTIVE(context, MPI_Iallgather, mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE);
    return WEFT_OK;
}

weft_status weft_host_scan(weft_context *context, int64_t *data, int count)
{
    COLLECTIVE(context, MPI_Iscan, MPI_IN_PLACE, data, count, MPI_INT64_T, MPI_SUM);
    return WEFT_OK;
}

weft_status weft_host_broadcast(weft_context *context, void *data, int bytes, int root)
{
    COLLECTIVE(context, MPI_Ibcast, data, bytes, MPI_BYTE, root);
    return WEFT_OK;
}

weft_status weft_host_offset(weft_context *context, int64_t mine, int64_t *before, int64_t *total)
{
    int64_t through = mine;
    WEFT_TRY(weft_host_scan(context, &through, 1));
    *before = through - mine;
    *total = through;
    return weft_host_broadcast(context, total, sizeof *total, context->ranks - 1);
}

static weft_status post(weft_context *context, weft_requests *requests, const weft_message *message,
                        bool sending, int tag)
{
    for (size_t done = 0; done < message->bytes;) {
        if (requests->count == requests->room) {
            int room = 2 * requests->room + 64;
            MPI_Request *items = realloc(requests->items, (size_t)room * sizeof(MPI_Request));
            if (!items)
                return weft_lose(context, "an exchange could not start", "out of host memory");
            requests->items = items;
            requests->room = room;
        }
        MPI_Request *request = &requests->items[requests->count++];
        char *data = (char *)message->data + done;
        int bytes = (int)weft_piece(context, message->bytes, done);
        MPI_Comm comm = context->comm;
        WEFT_TRY(weft_mpi_check(
            context, sending
                         ? MPI_Isend(data, bytes, MPI_BYTE, message->peer, tag, comm, request)
                         : MPI_Irecv(data, bytes, MPI_BYTE, message->peer, tag, comm, request)));
        done += (size_t)bytes;
    }
    return WEFT_OK;
}

weft_status weft_requests_post(weft_context *context, weft_requests *requests,
                               const weft_traffic *traffic, int tag)
{
    if (context->lost)
        return WEFT_ERROR_LOST;
    requests->count = 0;
    for (int i = 0; i < traffic->receive_count; i++)
        WEFT_TRY(post(context, requests, &traffic->receives[i], false, tag));
    for (int i = 0; i < traffic->send_count; i++)
        WEFT_TRY(post(context, requests, &traffic->sends[i], true, tag));
    return WEFT_OK;
}

weft_status weft_host_exchange(weft_context *context, const weft_traffic *traffic)
{
    weft_requests requests = {0};
    weft_count_traffic(context, traffic);
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_EXCHANGE);
    weft_status status = weft_requests_post(context, &requests, traffic, WEFT_TAG_HOST);
    if (status == WEFT_OK)
        status = weft_host_complete(context, requests.items, requests.count);
    free(requests.items);
    return weft_phase_leave(context, outer, status);
}
