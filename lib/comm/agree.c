/* Making a failure common to all ranks, and finding out whether they hold the same. */
#include "kernels/mix.h"
#include "lib/comm/transport.h"

#include <string.h>

static weft_status adopt_failure(weft_context *context, weft_status own, int root)
{
    struct {
        weft_status status;
        char message[WEFT_MESSAGE_MAX];
    } failure = {own, ""};
    memcpy(failure.message, context->worker.message, sizeof failure.message);
    WEFT_TRY(weft_host_broadcast(context, &failure, sizeof failure, root));
    memcpy(context->worker.message, failure.message, sizeof failure.message);
    context->worker.agreed = true;
    return failure.status;
}

/* The maxima of a hash and of its complement are complements only if all hashes are equal. */
weft_status weft_ballot_cast(weft_context *context, weft_ballot *ballot, weft_status status,
                             uint64_t hash, const int64_t most[2])
{
    *ballot = (weft_ballot){.status = status,
                            .held = status == WEFT_OK ||
                                    (status != WEFT_ERROR_LOST && !context->worker.agreed),
                            .votes = {status == WEFT_OK ? 0 : context->ranks - context->rank,
                                      (int64_t)hash, (int64_t)~hash, most[0], most[1]}};
    return ballot->held ? weft_host_vote(context, ballot) : WEFT_OK;
}

weft_status weft_ballot_count(weft_context *context, weft_ballot *ballot, const char *what,
                              int64_t most[2])
{
    weft_status status = ballot->status;
    const int64_t *votes = ballot->votes;
    if (!ballot->held)
        return status;
    WEFT_TRY(weft_host_await(context, ballot));
    most[0] = votes[3];
    most[1] = votes[4];
    if (votes[0])
        return adopt_failure(context, status, context->ranks - (int)votes[0]);
    if (votes[1] != ~votes[2]) {
        status = weft_fail(context, WEFT_ERROR_ARGUMENT,
                           "the ranks differ in %s, which must be the same on all", what);
        return adopt_failure(context, status, 0);
    }
    context->worker.agreed = false;
    return WEFT_OK;
}

weft_status weft_agree_most(weft_context *context, weft_status status, const char *what,
                            uint64_t hash, int64_t most[2])
{
    weft_ballot ballot;
    WEFT_TRY(weft_ballot_cast(context, &ballot, status, hash, most));
    return weft_ballot_count(context, &ballot, what, most);
}

weft_status weft_agree_on(weft_context *context, weft_status status, const char *what,
                          uint64_t hash)
{
    return weft_agree_most(context, status, what, hash, (int64_t[2]){0});
}

weft_status weft_agree(weft_context *context, weft_status status)
{
    return weft_agree_on(context, status, "the order of their collective calls", 0);
}

weft_status weft_require_same(weft_context *context, const char *what, const void *data,
                              size_t bytes)
{
    return weft_agree_on(context, WEFT_OK, what, weft_mix_bytes(bytes, data, bytes));
}
