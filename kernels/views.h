/* Making the views that step kernels read, and keeping lists of their neighbours. */
#ifndef WEFT_KERNELS_VIEWS_H
#define WEFT_KERNELS_VIEWS_H

#include "kernels/atomics.h"
#include "kernels/backend.h"

#include <weft/draws.h>
#include <weft/scope.h>

WEFT_BEGIN_C

#define WEFT_VIEW_WORDS_MAX (WEFT_VIEW_BYTES_MAX / 4)
#define WEFT_PIECE_WORDS (WEFT_VIEW_ALIGNMENT / 4)

/* Where each word of a table's views comes from. */
typedef struct weft_view_plan {
    uint32_t *views;                       /* stored row 0's; NULL if the table has none */
    uint32_t words;                        /* in a view, a multiple of WEFT_PIECE_WORDS */
    uint32_t row_stride, piece_stride;     /* in pieces, as weft_views lays them out */
    const char *from[WEFT_VIEW_WORDS_MAX]; /* own row 0's word, or NULL for a zero */
    uint8_t stride[WEFT_VIEW_WORDS_MAX];   /* in bytes */
    uint32_t token_word;                   /* 0 if there is none */
    const uint64_t *id;
    uint64_t token_key;
} weft_view_plan;

/* Distances by the top 32 bits of each coordinate, which serve for either kind of box. */
typedef struct weft_ruler {
    float unit[3];    /* 0 for the z of a plane */
    uint32_t word[3]; /* of a view, that holds those bits */
    float slope[3];
    float limit2;
} weft_ruler;

/* Makes the views of the rows [first, first + count). */
typedef struct weft_viewing {
    weft_view_plan plan;
    weft_stored_row offset; /* of own row 0 */
    weft_other_row first;
    /* If there are `anchors`, three words a row, either they are set, or *outgrown is raised when a
     * row has come as far as the ruler's limit from its own. */
    uint32_t *anchors;
    bool set_anchors;
    weft_ruler ruler;
    uint32_t *outgrown;
} weft_viewing;

/* Stores each row's sweep as its kept list: see weft_step_scope. */
typedef struct weft_keeping {
    weft_step_scope step; /* with `kept` set to where they go */
    uint32_t *longest;    /* raised to the room that a list needs, if that is more */
    bool thinned;         /* on a CPU alone: rows beyond the ruler's limit are left out */
    weft_ruler ruler;
} weft_keeping;

/* Adds up, for WEFT_DENSITY_SAMPLES own rows, the rows of two tables in the cells around each. */
#define WEFT_DENSITY_SAMPLES 1024
#define WEFT_DENSITY_CELLS 8

typedef struct weft_density_sample {
    const weft_cell_index *cell;
    int64_t rows;
    const weft_stored_row *begin[2];
    uint64_t *sums; /* two, which start as 0 */
} weft_density_sample;

typedef struct weft_views_ops {
    weft_status (*sample)(weft_worker *worker, const weft_density_sample *sampling);
    weft_status (*view)(weft_worker *worker, const weft_viewing *viewing, int64_t count);
    weft_status (*keep)(weft_worker *worker, const weft_keeping *keeping);
} weft_views_ops;

extern const weft_views_ops weft_cpu_views_ops, weft_cuda_views_ops;

WEFT_END_C

typedef struct __attribute__((aligned(WEFT_VIEW_ALIGNMENT))) weft_view_piece {
    uint32_t word[WEFT_PIECE_WORDS];
} weft_view_piece;

WEFT_INLINE uint32_t weft_view_word(const weft_view_plan *plan, weft_other_row row, uint32_t word)
{
    const char *from = plan->from[word];
    return from ? *(const uint32_t *)(from + (int64_t)row * (int32_t)plan->stride[word]) : 0;
}

WEFT_INLINE void weft_make_view(const weft_view_plan *plan, weft_other_row row, weft_stored_row to)
{
    weft_token token = plan->token_word ? weft_token_for(plan->id[row], plan->token_key) : 0;
    weft_view_piece *view = (weft_view_piece *)plan->views + (size_t)to * plan->row_stride;
    WEFT_UNROLL
    for (uint32_t first = 0; first < WEFT_VIEW_WORDS_MAX; first += WEFT_PIECE_WORDS) {
        if (first >= plan->words)
            break;
        weft_view_piece piece;
        WEFT_UNROLL
        for (uint32_t i = first; i < first + WEFT_PIECE_WORDS; i++)
            piece.word[i - first] =
                i && i == plan->token_word ? token : weft_view_word(plan, row, i);
        *view = piece;
        view += plan->piece_stride;
    }
}

/* The cells are 4 x 2 of the row's tile: a row's own cell alone would always seem fuller than most.
 */
WEFT_INLINE void weft_sample_row(const weft_density_sample *job, int64_t sample)
{
    weft_cell_index cell = job->cell[sample * job->rows / WEFT_DENSITY_SAMPLES];
    cell &= ~(WEFT_CELL_BORDER | WEFT_TILE_X | 3);
    for (int i = 0; i < 2; i++) {
        const weft_stored_row *begin = job->begin[i] + cell;
        weft_add_64(&job->sums[i],
                    begin[4] - begin[0] + begin[WEFT_TILE_X + 4] - begin[WEFT_TILE_X]);
    }
}

WEFT_INLINE bool weft_ruler_reaches(const weft_ruler *ruler, const uint32_t *a, const uint32_t *b)
{
    float apart[3];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        apart[axis] = (float)(int32_t)(a[axis] - b[axis]) * ruler->unit[axis];
    const float *slope = ruler->slope;
    apart[0] += slope[WEFT_XY] * apart[1] + slope[WEFT_XZ] * apart[2];
    apart[1] += slope[WEFT_YZ] * apart[2];
    return apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] < ruler->limit2;
}

WEFT_INLINE void weft_view_row(const weft_viewing *job, int64_t i)
{
    weft_other_row row = job->first + (weft_other_row)i;
    uint32_t at[3];
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        at[axis] = job->anchors ? weft_view_word(&job->plan, row, job->ruler.word[axis]) : 0;
    if (job->anchors && !job->set_anchors &&
        !weft_ruler_reaches(&job->ruler, at, job->anchors + 3 * (size_t)row))
        *job->outgrown = 1;
    if (job->plan.views)
        weft_make_view(&job->plan, row, (weft_stored_row)row + job->offset);
    WEFT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (job->anchors && job->set_anchors)
            job->anchors[3 * (size_t)row + axis] = at[axis];
}

#endif
