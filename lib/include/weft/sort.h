/* Stable sorts of device arrays and of tables, on one rank or across all.
 *
 * Keys order as NumPy's do: -0 equals +0, and all NaNs are equal and come last. Equal keys keep
 * their order and their bits. A rank holds fewer than 2^32 keys at all times, and during a sort
 * across ranks it holds a few percent more than its share. */
#ifndef WEFT_SORT_H
#define WEFT_SORT_H

#include <weft/table.h>

WEFT_BEGIN_C

#define WEFT_RECORD_MAX 65536 /* bytes in a record, or in the value that goes with a key */

/* This rank's keys in device memory, bare or one in each record, aligned to their size. */
typedef struct weft_keys {
    weft_type type;   /* of 32 or 64 bits: WEFT_I32 to WEFT_F64 */
    const void *data; /* the first key or record */
    int64_t count;
    size_t record_bytes; /* 0 for bare keys */
    size_t key_offset;   /* within a record */
} weft_keys;

/* Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_sort_options {
    size_t size;
    /* A device array with value_bytes for each key, which moves with the keys into sorted_values.
     * That is the same array or a separate one. */
    const void *values;
    void *sorted_values;
    size_t value_bytes;
} weft_sort_options;

/* Local; waits, then queues the sort. Writes this rank's keys or whole records in order to
 * `sorted`, which is keys->data or a separate device array. `options` may be NULL. After a
 * failure the input is as it was, but separate results may have been written. */
WEFT_API weft_status weft_sort_local(weft_context *context, const weft_keys *keys, void *sorted,
                                     const weft_sort_options *options);

/* Collective; waits, then queues the last part. Like weft_sort_local over rank 0's keys, then rank
 * 1's and so on, with the result split evenly: this rank gets *count keys, which is the total over
 * the rank count, rounded up or down. `sorted` and sorted_values have room for `capacity`. */
WEFT_API weft_status weft_sort(weft_context *context, const weft_keys *keys, void *sorted,
                               const weft_sort_options *options, int64_t capacity, int64_t *count);

/* Collective; waits. Sorts the rows by a field of width 1, and splits them evenly in blocks of the
 * table's granule. */
WEFT_API weft_status weft_table_sort(weft_table *table, const char *field);

/* Like weft_table_sort, by one key for each of this rank's rows. The keys are only read, unless
 * they lie in a field of the table. */
WEFT_API weft_status weft_table_sort_by(weft_table *table, const weft_keys *keys);

WEFT_END_C

#endif
