/* Handing a field's array to the caller, so that addresses in it stay valid. */
#include "lib/state/table.h"

#include <stdlib.h>

struct weft_detached {
    const weft_device_ops *device;
    void *base;
};

static weft_status copy_store(weft_table *table, const weft_store *store, void **copy)
{
    weft_worker *worker = &table->context->worker;
    size_t bytes = (size_t)table->capacity * store->row_bytes;
    WEFT_TRY(weft_alloc(table->context, bytes, copy));
    WEFT_TRY(worker->ops->device->copy(worker, *copy, store->base, bytes));
    return weft_wait(table->context);
}

/* The contents are the same, so the stamp is too. */
weft_status weft_table_detach(weft_table *table, const char *name, bool ending,
                              weft_detached **detached)
{
    weft_context *context = table->context;
    weft_store *store;
    weft_detached *old;
    void *copy = NULL;
    *detached = NULL;
    WEFT_TRY(weft_table_require(table, name, &store));
    if (store->borrowed >= 0)
        return WEFT_OK;
    WEFT_TRY(weft_host_alloc(context, 1, sizeof *old, &old));
    weft_status status = weft_table_finish_ghosts(table);
    if (status == WEFT_OK && !ending)
        status = copy_store(table, store, &copy);
    if (status != WEFT_OK && !ending) {
        weft_free(context, copy);
        free(old);
        return status;
    }
    *old = (weft_detached){context->worker.ops->device, store->base};
    weft_worker_disown(&context->worker, store->base);
    store->base = copy;
    store->field.data = NULL;
    if (!ending)
        weft_table_readdress(table);
    *detached = old;
    return WEFT_OK;
}

void weft_detached_free(weft_detached *detached)
{
    if (detached)
        detached->device->release(NULL, detached->base);
    free(detached);
}
