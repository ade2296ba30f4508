/* A field that came from a user's own file takes the type, and positions take the bits, that the
 * program then declares. */
#include "lib/state/table.h"

#include <stdlib.h>

enum {
    BATCH = 1 << 18 /* elements */
};

static weft_status convert(weft_table *table, const weft_store *store, weft_type type, char *to,
                           void *batch)
{
    weft_context *context = table->context;
    const weft_field *field = &store->field;
    size_t elements = (size_t)table->rows * (size_t)field->width;
    size_t old_size = weft_type_size(field->type), new_size = weft_type_size(type);
    for (size_t done = 0; done < elements; done += BATCH) {
        size_t count = elements - done < BATCH ? elements - done : BATCH;
        WEFT_TRY(
            weft_download(context, batch, (char *)field->data + done * old_size, count * old_size));
        if (!store->convert(batch, count, field->type, type))
            return weft_fail(context, WEFT_ERROR_ARGUMENT,
                             "the file's field '%s' of the table '%s' has a number that type %s "
                             "cannot hold",
                             field->name, table->name, weft_type_name(type));
        WEFT_TRY(weft_upload(context, to + done * new_size, batch, count * new_size));
    }
    return WEFT_OK;
}

/* The store takes a new array of the same rows. */
static void adopt(weft_table *table, weft_store *store, weft_type type, void *base)
{
    weft_free(table->context, store->base);
    weft_free(table->context, store->spare);
    store->spare = NULL;
    store->base = base;
    store->field.type = type;
    store->row_bytes = (uint32_t)(weft_type_size(type) * (size_t)store->field.width);
    weft_table_restamp(table);
}

weft_status weft_store_retype(weft_table *table, weft_store *store, weft_type type)
{
    weft_context *context = table->context;
    size_t row_bytes = weft_type_size(type) * (size_t)store->field.width;
    void *batch, *base = NULL;
    WEFT_TRY(weft_table_finish_ghosts(table));
    WEFT_TRY(weft_host_alloc(context, BATCH, sizeof(uint64_t), &batch));
    weft_status status = weft_alloc_zeros(context, (size_t)table->capacity * row_bytes, &base);
    if (status == WEFT_OK)
        status =
            convert(table, store, type, (char *)base + (size_t)table->offset * row_bytes, batch);
    free(batch);
    if (status == WEFT_OK)
        adopt(table, store, type, base);
    else
        weft_free(context, base);
    return status;
}

typedef struct coordinates {
    uint32_t narrow[BATCH], image[BATCH];
    uint64_t wide[BATCH];
} coordinates;

/* A coordinate that the program has changed since the load keeps its place. */
static void widen_batch(const weft_table *table, const weft_frame *wide, size_t first, size_t count,
                        coordinates *batch)
{
    for (size_t i = 0; i < count; i++) {
        int axis = (int)((first + i) % (size_t)wide->dimensions);
        const double *x = table->undeclared.positions + first + i - axis;
        uint64_t loaded = 0;
        int32_t before = 0, after = 0;
        weft_frame_encode(&table->frame, axis, x, &loaded, &before);
        if (loaded == batch->narrow[i] && weft_frame_encode(wide, axis, x, &batch->wide[i], &after))
            batch->image[i] += (uint32_t)(after - before);
        else
            batch->wide[i] = (uint64_t)batch->narrow[i] << 32;
    }
}

static weft_status widen(weft_table *table, const weft_frame *wide, uint64_t *to,
                         coordinates *batch)
{
    weft_context *context = table->context;
    const uint32_t *from = weft_store_read(weft_store_find(table, "position"));
    weft_store *image = weft_store_of(table, "image", WEFT_I32, wide->dimensions);
    uint32_t *images = table->undeclared.has_images ? weft_store_write(table, image) : NULL;
    size_t elements = (size_t)table->rows * (size_t)wide->dimensions;
    for (size_t done = 0; done < elements; done += BATCH) {
        size_t count = elements - done < BATCH ? elements - done : BATCH;
        WEFT_TRY(weft_download(context, batch->narrow, from + done, count * sizeof *from));
        if (images)
            WEFT_TRY(weft_download(context, batch->image, images + done, count * sizeof *images));
        widen_batch(table, wide, done, count, batch);
        WEFT_TRY(weft_upload(context, to + done, batch->wide, count * sizeof *to));
        if (images)
            WEFT_TRY(weft_upload(context, images + done, batch->image, count * sizeof *images));
    }
    return WEFT_OK;
}

weft_status weft_table_widen(weft_table *table, const weft_frame *wide)
{
    weft_context *context = table->context;
    size_t row_bytes = sizeof(uint64_t) * (size_t)wide->dimensions;
    coordinates *batch;
    void *base = NULL;
    WEFT_TRY(weft_host_alloc(context, 1, sizeof *batch, (void *)&batch));
    weft_status status = weft_alloc_zeros(context, (size_t)table->capacity * row_bytes, &base);
    if (status == WEFT_OK)
        status = widen(table, wide, base, batch);
    free(batch);
    if (status == WEFT_OK)
        adopt(table, weft_store_find(table, "position"), WEFT_U64, base);
    else
        weft_free(context, base);
    return status;
}
