/* Moving rows on the CPU. */
#include "kernels/rows.h"

#include "kernels/cpu/strided.h"

/* Records are visited once for each column, so they go in blocks that stay in the first cache. */
enum {
    BLOCK_BYTES = 16384,
    BLOCK_ROWS_MIN = 16
};

static size_t rows_in_block(size_t record_bytes, size_t left)
{
    size_t rows = BLOCK_ROWS_MIN + BLOCK_BYTES / (record_bytes + 1);
    return rows < left ? rows : left;
}

static weft_status pack(weft_worker *worker, const weft_column *columns, int column_count,
                        const uint32_t *index, int64_t count, void *records, size_t record_bytes)
{
    (void)worker;
    for (size_t first = 0, rows = 0; first < (size_t)count; first += rows) {
        rows = rows_in_block(record_bytes, (size_t)count - first);
        for (int c = 0; c < column_count; c++) {
            size_t bytes = columns[c].bytes;
            strided_copy copy = {.to = (char *)records + first * record_bytes + columns[c].offset,
                                 .from = (char *)columns[c].data + (index ? 0 : first * bytes),
                                 .to_stride = record_bytes,
                                 .from_stride = bytes,
                                 .index = index ? index + first : NULL,
                                 .count = rows};
            copy_strided(copy, bytes);
        }
    }
    return WEFT_OK;
}

static weft_status unpack(weft_worker *worker, const weft_column *columns, int column_count,
                          int64_t count, const void *records, size_t record_bytes)
{
    (void)worker;
    for (size_t first = 0, rows = 0; first < (size_t)count; first += rows) {
        rows = rows_in_block(record_bytes, (size_t)count - first);
        const char *block = (const char *)records + first * record_bytes;
        for (int c = 0; c < column_count; c++) {
            size_t bytes = columns[c].bytes;
            strided_copy copy = {.to = (char *)columns[c].data + first * bytes,
                                 .from = block + columns[c].offset,
                                 .to_stride = bytes,
                                 .from_stride = record_bytes,
                                 .count = rows};
            copy_strided(copy, bytes);
        }
    }
    return WEFT_OK;
}

static weft_status gather(weft_worker *worker, void *to, const void *from, size_t row_bytes,
                          const uint32_t *index, int64_t count)
{
    (void)worker;
    copy_strided((strided_copy){to, from, row_bytes, row_bytes, index, NULL, (size_t)count},
                 row_bytes);
    return WEFT_OK;
}

const weft_rows_ops weft_cpu_rows_ops = {.pack = pack, .unpack = unpack, .gather = gather};
