/* A worker's messages, accounted memory and scratch. */
#include "kernels/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

weft_status weft_worker_vfail(weft_worker *worker, weft_status status, const char *format,
                              va_list arguments)
{
    char message[WEFT_MESSAGE_MAX];
    (void)vsnprintf(message, sizeof message, format, arguments);
    worker = worker->main ? worker->main : worker;
    memcpy(worker->message, message, sizeof message);
    worker->agreed = false;
    return status;
}

weft_status weft_worker_fail(weft_worker *worker, weft_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    weft_worker_vfail(worker, status, format, arguments);
    va_end(arguments);
    return status;
}

weft_status weft_worker_open_side(weft_worker *worker, weft_worker *side)
{
    *side = (weft_worker){.ops = worker->ops,
                          .main = worker,
                          .index = worker->index,
                          .multiprocessors = worker->multiprocessors,
                          .architecture = worker->architecture};
    return worker->ops->device->stream_create(worker, true, &side->stream);
}

static weft_status make_room_for_block(weft_worker *worker)
{
    if (worker->block_count < worker->block_room)
        return WEFT_OK;
    size_t room = 2 * worker->block_room + 64;
    weft_block *blocks = realloc(worker->blocks, room * sizeof *blocks);
    if (!blocks)
        return weft_worker_fail(worker, WEFT_ERROR_MEMORY, "out of host memory");
    worker->blocks = blocks;
    worker->block_room = room;
    return WEFT_OK;
}

static weft_status allocate(weft_worker *worker, size_t bytes, void **memory)
{
    if (bytes > PTRDIFF_MAX || (worker->limit && worker->held + bytes > worker->limit))
        return WEFT_ERROR_MEMORY;
    return worker->ops->device->allocate(worker, bytes, memory);
}

weft_status weft_worker_alloc(weft_worker *worker, size_t bytes, void **memory)
{
    *memory = NULL;
    worker = worker->main ? worker->main : worker;
    bytes = bytes ? bytes : 1;
    WEFT_TRY(make_room_for_block(worker));
    weft_status status = allocate(worker, bytes, memory);
    if (status == WEFT_ERROR_MEMORY) {
        weft_scratch_trim(worker);
        status = allocate(worker, bytes, memory);
    }
    if (status == WEFT_ERROR_MEMORY)
        return weft_worker_fail(worker, status,
                                "out of memory on %s: %zu more bytes were needed, with %zu held; "
                                "use more ranks or fewer rows",
                                worker->name, bytes, worker->held);
    WEFT_TRY(status);
    worker->blocks[worker->block_count++] = (weft_block){*memory, bytes};
    worker->held += bytes;
    if (worker->held > worker->peak)
        worker->peak = worker->held;
    return WEFT_OK;
}

bool weft_worker_disown(weft_worker *worker, const void *memory)
{
    worker = worker->main ? worker->main : worker;
    for (size_t i = worker->block_count; memory && i-- > 0;) {
        if (worker->blocks[i].data != memory)
            continue;
        worker->held -= worker->blocks[i].bytes;
        worker->blocks[i] = worker->blocks[--worker->block_count];
        return true;
    }
    return false;
}

void weft_worker_free(weft_worker *worker, void *memory)
{
    if (weft_worker_disown(worker, memory))
        worker->ops->device->release(worker, memory);
}

weft_status weft_block_reserve(weft_worker *worker, weft_block *block, size_t bytes)
{
    if (block->data && block->bytes >= bytes)
        return WEFT_OK;
    /* A block that has been outgrown once is likely to be outgrown again. */
    if (block->data && bytes <= PTRDIFF_MAX)
        bytes += bytes / 8;
    weft_block_free(worker, block);
    void *data;
    WEFT_TRY(weft_worker_alloc(worker, bytes, &data));
    *block = (weft_block){data, bytes};
    return WEFT_OK;
}

void weft_block_free(weft_worker *worker, weft_block *block)
{
    weft_worker_free(worker, block->data);
    *block = (weft_block){NULL, 0};
}

int weft_scratch_mark(const weft_worker *worker)
{
    return worker->scratch_depth;
}

weft_status weft_scratch_take(weft_worker *worker, size_t bytes, void **memory)
{
    if (worker->scratch_depth == WEFT_SCRATCH_DEPTH)
        return weft_worker_fail(worker, WEFT_ERROR_MEMORY, "scratch memory is nested too deeply");
    weft_block *block = &worker->scratch[worker->scratch_depth];
    WEFT_TRY(weft_block_reserve(worker, block, bytes));
    worker->scratch_depth++;
    *memory = block->data;
    return WEFT_OK;
}

void weft_scratch_release(weft_worker *worker, int mark)
{
    worker->scratch_depth = mark;
}

void weft_scratch_trim(weft_worker *worker)
{
    for (int i = worker->scratch_depth; i < WEFT_SCRATCH_DEPTH; i++)
        weft_block_free(worker, &worker->scratch[i]);
}
