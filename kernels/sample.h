/* A sample of a table's rows that depends on their ids alone. */
#ifndef WEFT_KERNELS_SAMPLE_H
#define WEFT_KERNELS_SAMPLE_H

#include "kernels/atomics.h"
#include "kernels/curve.h"
#include "kernels/mix.h"

/* A sampled position is packed like a tile's id, as three fractions of WEFT_AXIS_CELLS_MAX. */
typedef struct weft_row_sample {
    const void *position;
    const uint64_t *id;
    int dimensions, bits;
    uint64_t salt, limit; /* a row is taken if the upper half of its hash is below the limit */
    uint64_t *count;      /* starts as 0 */
    uint64_t *taken;      /* in any order */
    uint64_t room;        /* any more are only counted */
} weft_row_sample;

WEFT_INLINE uint32_t weft_sampled_axis(const weft_row_sample *job, int64_t row, int axis)
{
    int64_t at = row * job->dimensions + axis;
    if (axis >= job->dimensions)
        return 0;
    return job->bits == 32
               ? ((const uint32_t *)job->position)[at] >> (32 - WEFT_AXIS_BITS)
               : (uint32_t)(((const uint64_t *)job->position)[at] >> (64 - WEFT_AXIS_BITS));
}

WEFT_INLINE void weft_sample_by_id(const weft_row_sample *job, int64_t row)
{
    if (weft_mix(job->salt, job->id[row]) >> 32 >= job->limit)
        return;
    uint64_t entry = weft_count_up_64(job->count);
    if (entry < job->room)
        job->taken[entry] =
            weft_tile_id_of(weft_sampled_axis(job, row, 0), weft_sampled_axis(job, row, 1),
                            weft_sampled_axis(job, row, 2));
}

#endif
