/* The fields that travel with a row. */
#include "lib/space/space.h"

void weft_packing_set(weft_packing *packing, const weft_table *table, unsigned with,
                      unsigned without)
{
    packing->bytes = weft_table_layout(table, with, without, packing->columns, &packing->count);
    const void *position = weft_store_read(weft_store_find(table, "position"));
    const void *id = weft_store_read(weft_store_find(table, "id"));
    for (const weft_column *c = packing->columns; c < packing->columns + packing->count; c++) {
        packing->position_offset = c->data == position ? c->offset : packing->position_offset;
        packing->id_offset = c->data == id ? c->offset : packing->id_offset;
    }
}

bool weft_packing_batch(const weft_packing *packing, int *next, weft_traded_fields *fields)
{
    fields->position_offset = packing->position_offset;
    fields->id_offset = packing->id_offset;
    for (fields->count = 0; fields->count < WEFT_TRADED_FIELDS_MAX && *next < packing->count;)
        fields->column[fields->count++] = packing->columns[(*next)++];
    fields->last = *next == packing->count;
    return fields->count > 0;
}

weft_status weft_packing_unpack(weft_worker *worker, weft_packing *packing, int64_t first,
                                int64_t count, const void *records)
{
    weft_column *columns = packing->columns;
    for (int i = 0; i < packing->count; i++)
        columns[i].data = (char *)columns[i].data + first * columns[i].bytes;
    weft_status status =
        worker->ops->rows->unpack(worker, columns, packing->count, count, records, packing->bytes);
    for (int i = 0; i < packing->count; i++)
        columns[i].data = (char *)columns[i].data - first * columns[i].bytes;
    return status;
}
