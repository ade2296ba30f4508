/* Making and ending a context: its communicator, its device, its transport and all it holds. */
#include "config.h"

#include "lib/base/context.h"

#include "lib/base/timers.h"
#include "lib/comm/gpu.h"
#include "lib/comm/transport.h"
#include "lib/state/state.h"
#include "lib/state/table.h"
#include "lib/state/tally.h"
#include "lib/state/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/row.h>

#define MESSAGE_BYTES_MAX ((size_t)1 << 30)
#define DEFAULT_TIMEOUT 1800.0

static weft_status read_options(weft_context *context, const weft_context_options *given)
{
    weft_context_options options;
    WEFT_TRY(weft_options_read(context, "weft_context_options", given, &options, sizeof options));
    if ((unsigned)options.device > WEFT_DEVICE_CUDA ||
        (unsigned)options.transport > WEFT_TRANSPORT_STAGED)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "there is no such device or transport");
    if (!(options.timeout >= 0))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the timeout must not be negative");
    if (options.message_bytes > MESSAGE_BYTES_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "message_bytes is at most %zu",
                         MESSAGE_BYTES_MAX);
    if (options.timeout == 0)
        options.timeout = DEFAULT_TIMEOUT;
    if (options.message_bytes == 0)
        options.message_bytes = MESSAGE_BYTES_MAX;
    context->options = options;
    return WEFT_OK;
}

static weft_status open_gpu(weft_context *context)
{
#ifdef HAVE_CUDA
    context->worker.ops = &weft_cuda_backend;
    return weft_gpu_open(context, &weft_cuda_device_ops);
#else
    return weft_fail(context, WEFT_ERROR_UNAVAILABLE, "weft was built without CUDA");
#endif
}

static weft_status choose_device(weft_context *context)
{
    const weft_context_options *options = &context->options;
    if (options->device != WEFT_DEVICE_CPU) {
        weft_status status = weft_agree(context, open_gpu(context));
        if (status == WEFT_OK) {
            context->info.device = WEFT_DEVICE_CUDA;
            return WEFT_OK;
        }
        if (status != WEFT_ERROR_UNAVAILABLE)
            return status;
        if (options->device == WEFT_DEVICE_CUDA || options->stream ||
            options->transport == WEFT_TRANSPORT_NCCL)
            return weft_fail(context, status, "%s is unavailable: %s",
                             options->device == WEFT_DEVICE_CUDA || options->stream
                                 ? "the cuda device"
                                 : "the nccl transport",
                             weft_error(context));
        (void)snprintf(context->notice, sizeof context->notice, "using the CPU: %.900s",
                       weft_error(context));
    }
    context->worker = (weft_worker){.ops = &weft_cpu_backend};
    context->info.device = WEFT_DEVICE_CPU;
    return weft_cpu_device_ops.open(&context->worker, 0, NULL);
}

static weft_status start_device(weft_context *context)
{
    weft_worker *worker = &context->worker;
    const weft_device_ops *device = worker->ops->device;
    worker->limit = context->options.memory_limit;
    if (!worker->stream) {
        WEFT_TRY(device->stream_create(worker, false, &context->own_stream));
        worker->stream = context->own_stream;
    }
    WEFT_TRY(weft_worker_open_side(worker, &context->side));
    WEFT_TRY(device->event_create(worker, false, &context->idle));
    return weft_alloc_zeros(context, sizeof(weft_remarks), (void **)&context->fault);
}

static bool mpi_has_ended(void)
{
    int ended = 0;
    MPI_Finalized(&ended);
    return ended;
}

static weft_status join_ranks(weft_context *context, MPI_Comm comm)
{
    int started = 0;
    MPI_Initialized(&started);
    if (mpi_has_ended())
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a context cannot be made after MPI_Finalize");
    if (!started || comm == MPI_COMM_NULL)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a context needs a communicator: call MPI_Init first");
    if (MPI_Comm_dup(comm, &context->lent) != MPI_SUCCESS ||
        MPI_Comm_dup(comm, &context->comm) != MPI_SUCCESS ||
        MPI_Comm_set_errhandler(context->comm, MPI_ERRORS_RETURN) != MPI_SUCCESS ||
        MPI_Comm_split_type(context->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                            &context->node) != MPI_SUCCESS) {
        context->lost = true;
        return weft_fail(context, WEFT_ERROR_LOST, "MPI could not duplicate the communicator");
    }
    MPI_Comm_rank(context->comm, &context->rank);
    MPI_Comm_size(context->comm, &context->ranks);
    return WEFT_OK;
}

weft_status weft_context_create(MPI_Comm comm, const weft_context_options *options,
                                weft_context **made)
{
    weft_context *context = calloc(1, sizeof *context);
    *made = context;
    if (!context)
        return WEFT_ERROR_MEMORY;
    context->comm = context->lent = context->node = MPI_COMM_NULL;
    context->worker.ops = &weft_cpu_backend;
    context->options.timeout = DEFAULT_TIMEOUT;
    context->numerics = WEFT_NUMERICS_VERSION;
    context->watch = weft_transport_watch;
    WEFT_TRY(join_ranks(context, comm));
    WEFT_TRY(weft_agree(context, read_options(context, options)));
    size_t common[3] = {context->options.device, context->options.transport,
                        context->options.message_bytes};
    WEFT_TRY(weft_require_same(context, "the device, transport or message size that they ask for",
                               common, sizeof common));
    WEFT_TRY(choose_device(context));
    WEFT_TRY(weft_agree(context, start_device(context)));
    return weft_transport_open(context);
}

void weft_context_clear(weft_context *context)
{
    if (context->fault && !context->lost)
        weft_fault_take(context);
    while (context->tables.count)
        weft_table_destroy(context->tables.items[0]);
    weft_values_clear(context);
    weft_tallies_clear(context);
    context->seed = 0;
    context->step = 0;
    context->numerics = WEFT_NUMERICS_VERSION;
}

void weft_context_destroy(weft_context *context)
{
    if (!context)
        return;
    /* As from an exit handler, or a C++ destructor at the end of `main`. */
    if (mpi_has_ended())
        weft_cut_off(context);
    weft_worker *worker = &context->worker;
    const weft_device_ops *device = worker->ops->device;
    while (context->attachments) {
        weft_attachment *attachment = context->attachments;
        context->attachments = attachment->next;
        attachment->destroy(context, attachment);
    }
    weft_context_clear(context);
    weft_transport_close(context);
    while (worker->block_count)
        weft_free(context, worker->blocks[worker->block_count - 1].data);
    weft_timers_free(context);
    device->event_destroy(worker, context->idle);
    device->stream_destroy(worker, context->side.stream);
    device->stream_destroy(worker, context->own_stream);
    if (!context->lost && context->node != MPI_COMM_NULL) {
        MPI_Comm_free(&context->node);
        MPI_Comm_free(&context->comm);
        MPI_Comm_free(&context->lent);
    }
    free(worker->blocks);
    free(context->tables.items);
    free(context->values.items);
    free(context->tallies.items);
    free(context);
}
