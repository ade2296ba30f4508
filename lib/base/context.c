/* A context's failures, what it tells about itself, and reading callers' options. */
#include "lib/base/context.h"

#include <string.h>

const char *weft_error(const weft_context *context)
{
    return context ? context->worker.message : "out of host memory";
}

weft_status weft_fail(weft_context *context, weft_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    weft_worker_vfail(&context->worker, status, format, arguments);
    va_end(arguments);
    return status;
}

weft_status weft_options_read(weft_context *context, const char *type_name, const void *given,
                              void *options, size_t size)
{
    memset(options, 0, size);
    if (given) {
        size_t given_size = *(const size_t *)given;
        if (given_size < sizeof given_size || given_size > size)
            return weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "%s.size is %zu: set it to sizeof(%s), with headers no newer than "
                             "the library",
                             type_name, given_size, type_name);
        memcpy(options, given, given_size);
    }
    memcpy(options, &size, sizeof size);
    return WEFT_OK;
}

const weft_context_info *weft_context_describe(weft_context *context)
{
    weft_context_info *info = &context->info;
    info->device_name = context->worker.name;
    info->device_index = context->worker.index;
    memcpy(info->device_uuid, context->worker.uuid, sizeof info->device_uuid);
    info->notice = context->notice;
    info->memory_held = context->worker.held;
    info->memory_peak = context->worker.peak;
    return info;
}

int weft_rank(const weft_context *context)
{
    return context->rank;
}

int weft_ranks(const weft_context *context)
{
    return context->ranks;
}

MPI_Comm weft_comm(const weft_context *context)
{
    return context->lent;
}

void *weft_stream(const weft_context *context)
{
    return context->worker.stream;
}
