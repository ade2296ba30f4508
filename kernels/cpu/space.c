#include "kernels/binning.h"

#include "kernels/cpu/clones.h"
#include "kernels/cpu/strided.h"

static weft_status survey(weft_worker *worker, const weft_tile_survey *job, int64_t rows)
{
    (void)worker;
    for (int64_t row = 0; row < rows; row++)
        weft_survey_row(job, row);
    return WEFT_OK;
}

static weft_status clear(weft_worker *worker, uint32_t *words, int64_t length)
{
    return worker->ops->device->fill(worker, words, 0, (size_t)length * sizeof *words);
}

/* Jobs are copied so that the compiler knows that no store changes them. */
ALSO_WITH_POPCNT static weft_status count(weft_worker *worker, const weft_binning *binning)
{
    (void)worker;
    const weft_binning job = *binning;
    for (weft_own_row row = 0; row < job.rows; row++) {
        weft_cell_index cell = weft_locate_row(&job, row);
        if (cell != WEFT_NO_CELL)
            job.ticket[row] = job.count[cell]++;
    }
    return WEFT_OK;
}

static weft_status scan(weft_worker *worker, const uint32_t *counts, uint32_t *sums, int64_t length,
                        uint32_t first)
{
    (void)worker;
    for (int64_t i = 0; i < length; i++) {
        sums[i] = first;
        first += counts[i];
    }
    return WEFT_OK;
}

/* Empties the batch. */
static void move_fields(const weft_moved_fields *moved, row_batch *batch)
{
    for (const weft_moved_field *field = moved->field; field < moved->field + moved->count; field++)
        copy_batch(batch, field->to, field->from, field->width * sizeof *field->to);
    batch->count = 0;
}

WEFT_INLINE void move_source(const weft_binning *job, const weft_moved_fields *moved,
                             row_batch *batch, weft_source source, weft_stored_row stored)
{
    job->coarse[stored] = weft_coarse_of(&job->grid, job->position, source);
    weft_settle_source(job, moved, source, stored - job->offset, stored);
    batch->from[batch->count] = source;
    batch->to[batch->count++] = stored;
    if (batch->count == BATCH_ROWS)
        move_fields(moved, batch);
}

static weft_status move(weft_worker *worker, const weft_binning *binning,
                        const weft_moved_fields *fields)
{
    (void)worker;
    const weft_binning job = *binning;
    const weft_moved_fields moved = *fields;
    row_batch batch = {.count = 0};
    for (weft_source source = 0; source < job.sources; source++)
        weft_group_source(&job, source);
    for (uint32_t at = 0, kept = weft_sources_kept(&job); at < kept; at++) {
        weft_source source = job.grouped[at];
        weft_own_row row =
            weft_rank_source(&job, at, job.cell[at], job.id[source], (weft_id_window){NULL, 0, 0});
        move_source(&job, &moved, &batch, source, job.offset + row);
    }
    move_fields(&moved, &batch);
    return WEFT_OK;
}

static weft_status move_unordered(weft_worker *worker, const weft_binning *binning,
                                  const weft_moved_fields *fields, uint32_t *words, int64_t length)
{
    const weft_binning job = *binning;
    const weft_moved_fields moved = *fields;
    row_batch batch = {.count = 0};
    for (weft_source source = 0; source < job.sources; source++) {
        weft_cell_index cell = job.source_cell[source];
        if (cell == WEFT_NO_CELL)
            continue;
        weft_stored_row stored = job.begin[cell] + job.ticket[source];
        job.cell[stored - job.offset] = weft_flagged_cell(&job, cell);
        move_source(&job, &moved, &batch, source, stored);
    }
    move_fields(&moved, &batch);
    return clear(worker, words, length);
}

static weft_status report(weft_worker *worker, const uint32_t *const *probes, int length,
                          uint32_t *out)
{
    (void)worker;
    for (int i = 0; i < length; i++)
        out[i] = *probes[i];
    return WEFT_OK;
}

static weft_status count_listed(weft_worker *worker, const weft_row_listing *listing)
{
    (void)worker;
    for (int64_t i = 0; i < listing->cell_count; i++)
        weft_count_listed(listing, i);
    return WEFT_OK;
}

static weft_status list(weft_worker *worker, const weft_row_listing *listing, int64_t rows)
{
    (void)worker;
    for (uint32_t at = 0, i = 0; at < rows; at++) {
        while (listing->before[i + 1] <= at)
            i++;
        weft_list_row(listing, i, at);
    }
    return WEFT_OK;
}

static weft_status sample(weft_worker *worker, const weft_row_sample *job, int64_t rows)
{
    (void)worker;
    for (int64_t row = 0; row < rows; row++)
        weft_sample_by_id(job, row);
    return WEFT_OK;
}

const weft_space_ops weft_cpu_space_ops = {
    .survey = survey,
    .clear = clear,
    .count = count,
    .scan = scan,
    .move = move,
    .move_unordered = move_unordered,
    .report = report,
    .count_listed = count_listed,
    .list = list,
    .sample = sample,
};
