/* Copying a field to and from the host, as it is or as doubles. */
#include "lib/state/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Some rows of one field. */
typedef struct slice {
    weft_table *table;
    const weft_field *field;
    int64_t first;
    char *device;
    size_t elements, bytes;
    bool position;
} slice;

static weft_status take_slice(weft_table *table, const char *name, weft_type type, int64_t first,
                              int64_t count, slice *part)
{
    weft_store *store;
    WEFT_TRY(weft_table_require(table, name, &store));
    const weft_field *field = &store->field;
    *part = (slice){.table = table, .field = field, .first = first};
    part->position = table->box.size && strcmp(name, "position") == 0;
    if (first < 0 || count < 0 || count > table->rows - first)
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "%" PRId64 " rows from row %" PRId64 " are not among this rank's %" PRId64,
                         count, first, table->rows);
    if (type != field->type && !(type == WEFT_F64 && (field->type == WEFT_F32 || part->position)))
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT, "the field '%s' is %s, not %s", name,
                         weft_type_name(field->type), weft_type_name(type));
    part->device = count ? (char *)field->data + first * store->row_bytes : NULL;
    part->elements = (size_t)count * (size_t)field->width;
    part->bytes = (size_t)count * store->row_bytes;
    return WEFT_OK;
}

static void widen(const slice *part, const void *stored, double *host)
{
    size_t width = (size_t)part->field->width;
    for (size_t i = 0; i < part->elements; i++)
        host[i] = part->position ? weft_frame_position_in(&part->table->frame, (int)(i % width),
                                                          stored, (int64_t)(i / width))
                                 : (double)((const float *)stored)[i];
}

static weft_status refuse_position(const slice *part, int64_t row, int axis, double x)
{
    weft_context *context = part->table->context;
    const uint64_t *ids = weft_store_read(weft_store_of(part->table, "id", WEFT_U64, 1));
    uint64_t who = (uint64_t)row;
    if (ids)
        WEFT_TRY(weft_download(context, &who, ids + row, sizeof who));
    return weft_fail(context, WEFT_ERROR_ARGUMENT, "%s %" PRIu64 " has %c = %g, which is %s",
                     ids ? "id" : "row", who, "xyz"[axis], x,
                     weft_isfinite_f64(x) ? "too far outside the box" : "not finite");
}

static weft_status narrow(const slice *part, const double *host, void *stored)
{
    size_t width = (size_t)part->field->width;
    for (size_t i = 0; i < part->elements; i++) {
        if (!part->position) {
            ((float *)stored)[i] = (float)host[i];
            continue;
        }
        uint64_t raw;
        int32_t image;
        if (!weft_frame_encode(&part->table->frame, (int)(i % width), host + i - i % width, &raw,
                               &image))
            return refuse_position(part, part->first + (int64_t)(i / width), (int)(i % width),
                                   host[i]);
        if (part->field->type == WEFT_U32)
            ((uint32_t *)stored)[i] = (uint32_t)raw;
        else
            ((uint64_t *)stored)[i] = raw;
    }
    return WEFT_OK;
}

weft_status weft_table_read(weft_table *table, const char *name, weft_type type, int64_t first,
                            int64_t count, void *host)
{
    slice part;
    WEFT_TRY(take_slice(table, name, type, first, count, &part));
    if (type == part.field->type)
        return weft_download(table->context, host, part.device, part.bytes);
    void *stored;
    WEFT_TRY(weft_host_alloc(table->context, 1, part.bytes, &stored));
    weft_status status = weft_download(table->context, stored, part.device, part.bytes);
    if (status == WEFT_OK)
        widen(&part, stored, host);
    free(stored);
    return status;
}

weft_status weft_table_write(weft_table *table, const char *name, weft_type type, int64_t first,
                             int64_t count, const void *host)
{
    slice part;
    WEFT_TRY(take_slice(table, name, type, first, count, &part));
    weft_store_write(table, weft_store_find(table, name));
    if (type == part.field->type)
        return weft_upload(table->context, part.device, host, part.bytes);
    void *stored;
    WEFT_TRY(weft_host_alloc(table->context, 1, part.bytes, &stored));
    weft_status status = narrow(&part, host, stored);
    if (status == WEFT_OK)
        status = weft_upload(table->context, part.device, stored, part.bytes);
    free(stored);
    return status;
}
