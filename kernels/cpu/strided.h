/* Copying one field of many rows, which a CPU does faster than all fields of each row in turn. */
#ifndef WEFT_KERNELS_CPU_STRIDED_H
#define WEFT_KERNELS_CPU_STRIDED_H

#include <string.h>
#include <weft/math.h>

typedef struct strided_copy {
    char *to;
    const char *from;
    size_t to_stride, from_stride;
    const uint32_t *index;    /* of `from`; NULL for 0, 1, 2, ... */
    const uint32_t *to_index; /* likewise. It needs an `index` */
    size_t count;
} strided_copy;

WEFT_FUNCTION void copy_each(strided_copy c, size_t bytes)
{
    if (c.to_index)
        for (size_t i = 0; i < c.count; i++)
            memcpy(c.to + c.to_index[i] * c.to_stride, c.from + c.index[i] * c.from_stride, bytes);
    else if (c.index)
        for (size_t i = 0; i < c.count; i++)
            memcpy(c.to + i * c.to_stride, c.from + c.index[i] * c.from_stride, bytes);
    else
        for (size_t i = 0; i < c.count; i++)
            memcpy(c.to + i * c.to_stride, c.from + i * c.from_stride, bytes);
}

/* With a constant size, memcpy becomes a move or two. */
static inline void copy_strided(strided_copy copy, size_t bytes)
{
    if (bytes == 4)
        copy_each(copy, 4);
    else if (bytes == 8)
        copy_each(copy, 8);
    else if (bytes == 12)
        copy_each(copy, 12);
    else if (bytes == 16)
        copy_each(copy, 16);
    else if (bytes == 24)
        copy_each(copy, 24);
    else if (bytes == 1)
        copy_each(copy, 1);
    else if (bytes == 2)
        copy_each(copy, 2);
    else
        copy_each(copy, bytes);
}

/* Rows whose places have been found, and that are few enough to stay in the first cache. */
#define BATCH_ROWS 128

typedef struct row_batch {
    uint32_t from[BATCH_ROWS], to[BATCH_ROWS];
    uint32_t count;
} row_batch;

static inline void copy_batch(const row_batch *batch, void *to, const void *from, size_t bytes)
{
    copy_strided((strided_copy){to, from, bytes, bytes, batch->from, batch->to, batch->count},
                 bytes);
}

#endif
