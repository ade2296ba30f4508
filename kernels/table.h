/* Work on whole tables: hashing rows, numbering them, and births and deaths. */
#ifndef WEFT_KERNELS_TABLE_H
#define WEFT_KERNELS_TABLE_H

#include "kernels/backend.h"
#include "kernels/mix.h"

#include <weft/math.h>
#include <weft/scope.h>

WEFT_BEGIN_C

typedef struct weft_hashing {
    const void *data;
    weft_type type;
    int width;
    uint64_t *hashes; /* one a row, which the field is folded into */
} weft_hashing;

typedef struct weft_census {
    int64_t births, deaths;
} weft_census;

typedef struct weft_renewal {
    const uint8_t *fate;
    const weft_census *before; /* each row's count over the rows before it */
    const uint64_t *id;
    uint64_t first_child; /* the id of this rank's first */
    uint32_t *source;     /* out: the old row that each new row is a copy of */
    uint64_t *new_id;     /* out */
    uint32_t *went_to;    /* out: the new row of each old one that lives */
} weft_renewal;

/* Takes the box's edge `along` off its edge `edge`, or if `back` adds it. Rows stay where they are,
 * or go to a periodic image of that. */
typedef struct weft_flip {
    void *position;
    uint32_t *image; /* or NULL */
    int dimensions, bits;
    int along, edge;
    bool back;
} weft_flip;

typedef struct weft_table_ops {
    weft_status (*hash)(weft_worker *worker, const weft_hashing *hashing, int64_t rows);
    /* Adds the values to *total, wrapping around. */
    weft_status (*add_up)(weft_worker *worker, const uint64_t *values, int64_t count,
                          uint64_t *total);
    /* first, first + 1, ... */
    weft_status (*number)(weft_worker *worker, uint64_t *ids, int64_t rows, uint64_t first);
    /* Writes rows + 1 running counts. */
    weft_status (*census)(weft_worker *worker, const uint8_t *fate, int64_t rows,
                          weft_census *before);
    weft_status (*renew)(weft_worker *worker, const weft_renewal *renewal, int64_t rows);
    weft_status (*flip)(weft_worker *worker, const weft_flip *flip, int64_t rows);
    /* Runs a user's kernel for scope->count rows. */
    weft_status (*launch)(weft_worker *worker, const weft_kernel *kernel, weft_scope *scope);
} weft_table_ops;

extern const weft_table_ops weft_cpu_table_ops, weft_cuda_table_ops;

WEFT_END_C

/* An element's bits, with all NaNs alike. */
WEFT_FUNCTION uint64_t weft_element_bits(const void *data, weft_type type, int64_t at)
{
    if (type == WEFT_F32)
        return weft_f32_bits(weft_canonical_f32(((const float *)data)[at]));
    if (type == WEFT_F64)
        return weft_f64_bits(weft_canonical_f64(((const double *)data)[at]));
    switch (weft_type_size(type)) {
    case 1:
        return ((const uint8_t *)data)[at];
    case 2:
        return ((const uint16_t *)data)[at];
    case 4:
        return ((const uint32_t *)data)[at];
    default:
        return ((const uint64_t *)data)[at];
    }
}

WEFT_FUNCTION void weft_hash_row(const weft_hashing *hashing, int64_t row)
{
    uint64_t hash = hashing->hashes[row];
    for (int64_t at = row * hashing->width; at < (row + 1) * hashing->width; at++)
        hash = weft_mix(hash, weft_element_bits(hashing->data, hashing->type, at));
    hashing->hashes[row] = hash;
}

WEFT_FUNCTION void weft_flip_row(const weft_flip *flip, int64_t row)
{
    int64_t to = row * flip->dimensions + flip->along, from = row * flip->dimensions + flip->edge;
    uint64_t *wide = (uint64_t *)flip->position;
    uint32_t *narrow = (uint32_t *)flip->position;
    uint64_t old = flip->bits == 64 ? wide[to] : (uint64_t)narrow[to] << 32;
    uint64_t by = flip->bits == 64 ? wide[from] : (uint64_t)narrow[from] << 32;
    uint64_t now = flip->back ? old - by : old + by;
    if (flip->bits == 64)
        wide[to] = now;
    else
        narrow[to] = (uint32_t)(now >> 32);
    if (flip->image)
        flip->image[to] +=
            flip->back ? 0 - flip->image[from] - (now > old) : flip->image[from] + (now < old);
}

WEFT_FUNCTION weft_census weft_census_of(uint8_t fate)
{
    weft_census census = {fate & WEFT_BIRTHS_MAX, (fate & WEFT_FATE_DIES) != 0};
    return census;
}

WEFT_FUNCTION void weft_renew_row(const weft_renewal *renewal, int64_t row)
{
    weft_census before = renewal->before[row];
    weft_census own = weft_census_of(renewal->fate[row]);
    int64_t next = row + before.births - before.deaths;
    renewal->went_to[row] = (uint32_t)next;
    if (!own.deaths) {
        renewal->source[next] = (uint32_t)row;
        renewal->new_id[next++] = renewal->id[row];
    }
    for (int64_t child = 0; child < own.births; child++) {
        renewal->source[next] = (uint32_t)row;
        renewal->new_id[next++] = renewal->first_child + (uint64_t)(before.births + child);
    }
}

#endif
