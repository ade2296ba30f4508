#include "lib/space/crowding.h"

#include "kernels/sample.h"
#include "lib/space/space.h"

#include <stdlib.h>
#include <string.h>

/* An entry of an open-addressed table of cells or tiles. */
typedef struct weft_occupancy {
    weft_tile_id place; /* 0 in an empty entry */
    int64_t rows;
} weft_occupancy;

/* A sample of 8 sqrt(rows) has 32 pairs for each mate of a row. */
static double share_wanted(int64_t rows)
{
    return weft_min_f64((8 * weft_sqrt_f64((double)rows) + 1024) / (double)rows, 1);
}

/* Leaves this rank's part of the sample in scratch memory, if it has room. */
static weft_status try_to_draw(weft_space *space, weft_row_sample *job, uint64_t *count)
{
    weft_worker *worker = &space->context->worker;
    WEFT_TRY(weft_scratch_items(space->context, (int64_t)job->room + 1, sizeof *job->count,
                                &job->count));
    WEFT_TRY(worker->ops->device->fill(worker, job->count, 0, sizeof *job->count));
    job->taken = job->count + 1;
    for (int i = 0; i < space->list_count; i++) {
        const weft_table *table = space->lists[i].table;
        job->position = weft_store_read(weft_store_find(table, "position"));
        job->id = weft_store_read(weft_store_find(table, "id"));
        job->salt = table->hashed.hash64;
        WEFT_TRY(worker->ops->space->sample(worker, job, table->rows));
    }
    return weft_download(space->context, count, job->count, sizeof *count);
}

static weft_status make_room(weft_context *context, weft_crowding *crowding)
{
    while (crowding->mask < 2 * (size_t)crowding->count)
        crowding->mask = 2 * crowding->mask + 1;
    WEFT_TRY(
        weft_host_alloc(context, crowding->mask + 1, sizeof *crowding->places, &crowding->places));
    return weft_host_alloc(context, (size_t)crowding->count + 1, sizeof *crowding->sample,
                           &crowding->sample);
}

static weft_status gather(weft_space *space, weft_crowding *crowding)
{
    weft_context *context = space->context;
    double share = share_wanted(crowding->rows);
    weft_row_sample job = {.dimensions = space->grid.dimensions,
                           .bits = space->grid.bits,
                           .limit = (uint64_t)(share * 0x1p32)};
    for (int i = 0; i < space->list_count; i++)
        job.room += (uint64_t)(2 * share * (double)space->lists[i].table->rows);
    uint64_t mine = 0;
    weft_status status = try_to_draw(space, &job, &mine);
    if (status == WEFT_OK && mine > job.room) {
        job.room = mine;
        status = try_to_draw(space, &job, &mine);
    }
    WEFT_TRY(weft_agree(context, status));
    int64_t before;
    WEFT_TRY(weft_host_offset(context, (int64_t)mine, &before, &crowding->count));
    /* Only repeated ids can swell a sample so, and the update goes on to report them. */
    if ((double)crowding->count > 2 * share * (double)crowding->rows)
        crowding->count = 0;
    status = make_room(context, crowding);
    if (status == WEFT_OK && crowding->count && mine)
        status =
            weft_download(context, crowding->sample + before, job.taken, mine * sizeof *job.taken);
    WEFT_TRY(weft_agree(context, status));
    return weft_host_allreduce(context, (int64_t *)crowding->sample, (int)crowding->count,
                               WEFT_REDUCE_SUM);
}

weft_status weft_crowding_sample(weft_space *space, int64_t rows, weft_crowding *crowding)
{
    weft_worker *worker = &space->context->worker;
    crowding->rows = rows;
    int mark = weft_scratch_mark(worker);
    weft_status status = gather(space, crowding);
    weft_scratch_release(worker, mark);
    return status;
}

void weft_crowding_free(weft_crowding *crowding)
{
    free(crowding->sample);
    free(crowding->places);
}

/* In blocks of 2^bits cells along each axis. */
static double count_mates(const weft_crowding *crowding, const weft_grid *grid,
                          const uint32_t bits[3])
{
    weft_occupancy *places = crowding->places;
    memset(places, 0, (crowding->mask + 1) * sizeof *places);
    int64_t pairs = 0;
    for (int64_t i = 0; i < crowding->count; i++) {
        uint32_t along[3];
        for (int axis = 0; axis < 3; axis++)
            along[axis] = (uint32_t)((uint64_t)weft_tile_axis(crowding->sample[i], axis) *
                                         grid->cells[axis] >>
                                     (WEFT_AXIS_BITS + bits[axis]));
        weft_tile_id place = weft_tile_id_of(along[0], along[1], along[2]);
        size_t at = weft_mix(0, place) & crowding->mask;
        while (places[at].place && places[at].place != place)
            at = (at + 1) & crowding->mask;
        places[at].place = place;
        pairs += places[at].rows++;
    }
    double count = (double)crowding->count;
    return pairs ? 2 * (double)pairs / (count * (count - 1)) * (double)(crowding->rows - 1) : 0;
}

double weft_cell_mates(const weft_crowding *crowding, const weft_grid *grid)
{
    return count_mates(crowding, grid, (uint32_t[3]){0, 0, 0});
}

double weft_tile_mates(const weft_crowding *crowding, const weft_grid *grid)
{
    return count_mates(crowding, grid, grid->tile_bits);
}
