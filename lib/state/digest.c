/* The whole state: checking that the ranks share it, and hashing it. */
#include "kernels/table.h"
#include "lib/state/table.h"
#include "lib/state/values.h"

/* Rows are hashed this many at a time, to bound the scratch memory. */
#define BATCH ((int64_t)1 << 21)

weft_status weft_state_agree(weft_context *context)
{
    WEFT_TRY(weft_sync(context));
    WEFT_TRY(weft_agree_on(context, WEFT_OK, "their seed, step, numerics version or values",
                           weft_values_hash(context, 0)));
    uint64_t tables = 0;
    const weft_table *table;
    for (int i = 0; (table = weft_table_at(context, i)); i++)
        tables = weft_mix(weft_mix(tables, table->schema), weft_frame_hash(&table->frame));
    return weft_agree_on(context, WEFT_OK, "their tables or fields", tables);
}

static weft_status hash_batch(const weft_table *table, int64_t first, int64_t rows,
                              uint64_t *hashes, uint64_t *total)
{
    weft_worker *worker = &table->context->worker;
    WEFT_TRY(worker->ops->device->fill(worker, hashes, 0, (size_t)rows * sizeof *hashes));
    for (int i = 0; i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        const weft_field *field = &store->field;
        weft_hashing hashing = {(char *)field->data + first * store->row_bytes, field->type,
                                field->width, hashes};
        if (!(field->flags & WEFT_SCRATCH))
            WEFT_TRY(worker->ops->table->hash(worker, &hashing, rows));
    }
    return worker->ops->table->add_up(worker, hashes, rows, total);
}

/* The sum of the hashes of this rank's rows. */
static weft_status hash_rows(const weft_table *table, int64_t *sum)
{
    weft_worker *worker = &table->context->worker;
    size_t batch = (size_t)(table->rows < BATCH ? table->rows : BATCH);
    uint64_t *total;
    WEFT_TRY(weft_scratch_take(worker, (batch + 1) * sizeof *total, (void **)&total));
    WEFT_TRY(worker->ops->device->fill(worker, total, 0, sizeof *total));
    for (int64_t first = 0; first < table->rows; first += BATCH) {
        int64_t rows = table->rows - first < BATCH ? table->rows - first : BATCH;
        WEFT_TRY(hash_batch(table, first, rows, total + 1, total));
    }
    return weft_download(table->context, sum, total, sizeof *sum);
}

static uint64_t hash_description(const weft_table *table)
{
    uint64_t hash = weft_mix(table->hashed.hash64, (uint64_t)table->total);
    hash = weft_mix(weft_mix(hash, table->next_id), weft_frame_hash(&table->frame));
    for (int i = 0; i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        if (!(store->field.flags & WEFT_SCRATCH))
            hash = weft_mix(weft_mix(hash, store->name.hash64),
                            (uint64_t)store->field.width << 8 | store->field.type);
    }
    return hash;
}

weft_status weft_digest(weft_context *context, uint64_t *digest)
{
    WEFT_TRY(weft_state_agree(context));
    uint64_t hash = weft_values_hash(context, WEFT_SCRATCH);
    const weft_table *table;
    for (int i = 0; (table = weft_table_at(context, i)); i++) {
        int64_t sum = 0;
        int mark = weft_scratch_mark(&context->worker);
        weft_status status = hash_rows(table, &sum);
        weft_scratch_release(&context->worker, mark);
        WEFT_TRY(weft_agree(context, status));
        WEFT_TRY(weft_host_allreduce(context, &sum, 1, WEFT_REDUCE_SUM));
        hash = weft_mix(weft_mix(hash, hash_description(table)), (uint64_t)sum);
    }
    *digest = hash;
    return WEFT_OK;
}
