/* Communication between ranks.
 *
 * Every collective call of the library opens with weft_agree, directly or through
 * weft_require_same, weft_sync, weft_table_agree or weft_state_agree. So a rank that failed alone
 * and went straight to its own weft_agree is met by the others, and all fail together. After any
 * step that can fail on one rank alone, agree again before communicating: the transfers here do
 * not.
 *
 * Every wait ends, at the latest with WEFT_ERROR_LOST at the context's timeout. After that status
 * context->lost is set for good, and all these calls return it at once. At most one exchange of
 * device data is under way at a time. */
#ifndef WEFT_LIB_COMM_TRANSPORT_H
#define WEFT_LIB_COMM_TRANSPORT_H

#include "lib/base/context.h"

/* Collective. weft_agree, which also fails if `hash`, a hash of `what`, differs between ranks. */
weft_status weft_agree_on(weft_context *context, weft_status status, const char *what,
                          uint64_t hash);

/* Collective. weft_agree_on, which also replaces two numbers by their maxima over the ranks. */
weft_status weft_agree_most(weft_context *context, weft_status status, const char *what,
                            uint64_t hash, int64_t most[2]);

/* weft_agree_most in two halves, of which the first does not wait. No other collective call may
 * come between them, and the ballot must stay where it is. */
typedef struct weft_ballot {
    weft_status status;
    bool held; /* false if the ranks know of a failure already, or are lost */
    int64_t votes[5];
    MPI_Request request;
    double due; /* by weft_clock, on an emulated network */
} weft_ballot;

weft_status weft_ballot_cast(weft_context *context, weft_ballot *ballot, weft_status status,
                             uint64_t hash, const int64_t most[2]);
weft_status weft_ballot_count(weft_context *context, weft_ballot *ballot, const char *what,
                              int64_t most[2]);

typedef enum weft_reduction {
    WEFT_REDUCE_SUM, /* wraps around */
    WEFT_REDUCE_MIN,
    WEFT_REDUCE_MAX
} weft_reduction;

/* Device memory for or from one rank, which may be this one. Between two ranks, sends and
 * receives match in order and in size. Empty messages are dropped. */
typedef struct weft_message {
    int peer;
    void *data;
    size_t bytes;
} weft_message;

typedef struct weft_traffic {
    const weft_message *sends, *receives;
    int send_count, receive_count;
} weft_traffic;

/* Device data goes over the context's transport, in stream order. */
weft_status weft_exchange(weft_context *context, const weft_traffic *traffic);
weft_status weft_allreduce(weft_context *context, int64_t *data, size_t count, weft_reduction how);

/* weft_exchange in two halves, both on this worker's stream; work queued on the other between them
 * overlaps the transfer. Starting another exchange or reduction finishes this one. */
weft_status weft_exchange_start(weft_context *context, weft_worker *worker,
                                const weft_traffic *traffic);
weft_status weft_exchange_finish(weft_context *context);

/* Host data goes over MPI. */
weft_status weft_host_exchange(weft_context *context, const weft_traffic *traffic);
weft_status weft_host_allreduce(weft_context *context, int64_t *data, int count,
                                weft_reduction how);
weft_status weft_host_allgather(weft_context *context, const void *mine, int bytes, void *all);
/* Replaces each number by its sum over this rank and the lower ones. */
weft_status weft_host_scan(weft_context *context, int64_t *data, int count);
weft_status weft_host_broadcast(weft_context *context, void *data, int bytes, int root);
/* The sum of `mine` over the lower ranks, and over all. */
weft_status weft_host_offset(weft_context *context, int64_t mine, int64_t *before, int64_t *total);
/* Start and end the reduction of a ballot's votes to their maxima. */
weft_status weft_host_vote(weft_context *context, weft_ballot *ballot);
weft_status weft_host_await(weft_context *context, weft_ballot *ballot);
/* Completes MPI requests. */
weft_status weft_host_complete(weft_context *context, MPI_Request *requests, int count);

/* Collective. Chooses and starts the transport; stops it. */
weft_status weft_transport_open(weft_context *context);
void weft_transport_close(weft_context *context);

/* Local. Marks the other ranks as lost, and aborts transfers to them, for which freeing device
 * memory would wait for ever. */
void weft_cut_off(weft_context *context);

/* Local. Fails if the transport has, or if a wait begun at `since` has outlasted the timeout. */
weft_status weft_transport_watch(weft_context *context, double since);

#endif
