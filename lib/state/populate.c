/* Giving a table a new set of rows: zeros, numbered ones, or those of another table. */
#include "kernels/table.h"
#include "lib/state/table.h"

#include <string.h>

/* Keeps the first `kept` rows, and zeroes the rest of `rows`. */
static weft_status keep_rows(weft_table *table, int64_t kept, int64_t rows)
{
    weft_worker *worker = &table->context->worker;
    WEFT_TRY(weft_table_finish_ghosts(table));
    for (int i = 0; kept < rows && i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        if (store->borrowed < 0)
            WEFT_TRY(worker->ops->device->fill(worker,
                                               (char *)store->field.data + kept * store->row_bytes,
                                               0, (size_t)(rows - kept) * store->row_bytes));
    }
    weft_table_set_rows(table, table->offset, rows);
    return WEFT_OK;
}

weft_status weft_table_resize(weft_table *table, int64_t rows)
{
    WEFT_TRY(weft_table_agree(table, weft_table_reserve(table, rows)));
    int64_t total = rows;
    WEFT_TRY(weft_host_allreduce(table->context, &total, 1, WEFT_REDUCE_SUM));
    table->total = total;
    return weft_agree(table->context, keep_rows(table, table->rows, rows));
}

weft_status weft_table_generate(weft_table *table, int64_t total)
{
    weft_context *context = table->context;
    WEFT_TRY(weft_require_same(context, "the number of rows to generate", &total, sizeof total));
    if (total < 0 || total > WEFT_TABLE_ROWS_MAX)
        return weft_agree(context, weft_table_reserve(table, total));
    int64_t first = weft_even_split(total, table->granule, context->ranks, context->rank);
    int64_t rows =
        weft_even_split(total, table->granule, context->ranks, context->rank + 1) - first;
    const weft_field *id = weft_table_field(table, "id");
    weft_status status = weft_table_reserve(table, rows);
    if (status == WEFT_OK)
        status = weft_table_add(table, "id", WEFT_U64, 1, id ? id->flags : 0);
    WEFT_TRY(weft_table_agree(table, status));
    table->total = total;
    table->next_id = table->first_newborn = (uint64_t)total + 1;
    table->cells = (weft_cell_choice){0};
    status = keep_rows(table, 0, rows);
    if (status == WEFT_OK)
        status = context->worker.ops->table->number(
            &context->worker, weft_store_write(table, weft_store_find(table, "id")), rows,
            (uint64_t)first + 1);
    return weft_agree(context, status);
}

/* The table keeps its own store, to which callers hold pointers, and takes the other's memory. The
 * two trade places in the catalogues, which then trade tables. */
static weft_status trade_store(weft_table *from, void **theirs, void **ours)
{
    weft_worker *worker = &from->context->worker;
    weft_store *fresh = *theirs, *kept = *ours;
    *theirs = kept;
    *ours = fresh;
    if (kept->borrowed >= 0)
        return worker->ops->device->copy(worker, kept->base, fresh->base,
                                         (size_t)from->rows * kept->row_bytes);
    void *rows = fresh->base;
    fresh->base = kept->base;
    fresh->spare = kept->spare;
    kept->base = rows;
    kept->spare = NULL;
    kept->field.width = fresh->field.width;
    kept->row_bytes = fresh->row_bytes;
    return WEFT_OK;
}

weft_status weft_table_take_over(weft_table *table, weft_table *from)
{
    weft_status status = weft_table_finish_ghosts(table);
    for (int theirs = 0, ours = 0; ours < table->stores.count; theirs++) {
        if (strcmp(weft_store_at(from, theirs)->field.name,
                   weft_store_at(table, ours)->field.name) != 0)
            continue;
        weft_status traded =
            trade_store(from, &from->stores.items[theirs], &table->stores.items[ours++]);
        status = status == WEFT_OK ? traded : status;
    }
    weft_catalogue stores = from->stores;
    from->stores = table->stores;
    table->stores = stores;
    table->total = from->total;
    table->unordered = false;
    table->capacity = from->capacity;
    table->granule = from->granule;
    table->next_id = from->next_id;
    table->first_newborn = from->first_newborn;
    table->cells = from->cells;
    table->box = from->box;
    table->frame = from->frame;
    table->reshaped = from->reshaped;
    weft_table_set_rows(table, 0, from->rows);
    weft_table_rehash(table);
    return status;
}
