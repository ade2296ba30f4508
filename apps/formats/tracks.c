#include "apps/formats/tracks.h"

#include "apps/commands/commands.h"

#include <math.h>
#include <stdlib.h>

typedef struct numbered {
    uint64_t id;
    int64_t row;
} numbered;

/* Both a numbered and a track start with their id. */
static int compare_ids(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

static weft_status out_of_memory(const export_source *source)
{
    return weft_fail(source->context, WEFT_ERROR_MEMORY, "out of host memory");
}

static weft_status find_places(export_source *source, const weft_file_field *id, numbered *rows)
{
    size_t count = (size_t)source->table->rows;
    WEFT_TRY(weft_file_read(source->file, id, WEFT_U64, 0, (int64_t)count, source->place));
    for (size_t row = 0; row < count; row++)
        rows[row] = (numbered){(uint64_t)source->place[row], (int64_t)row};
    qsort(rows, count, sizeof *rows, compare_ids);
    for (size_t at = 0; at < count; at++)
        source->place[rows[at].row] = (int64_t)at;
    return WEFT_OK;
}

static bool lacks_images(const export_source *source)
{
    const weft_box *box = source->table->box;
    bool periodic = false;
    for (int axis = 0; box && axis < box->dimensions; axis++)
        periodic |= !box->open[axis];
    return periodic && !weft_file_field_find(source->table, "image");
}

static weft_status start_counting(export_source *source)
{
    export_tracks *tracks = source->tracks;
    free(tracks->earlier);
    tracks->earlier = tracks->present;
    tracks->earlier_rows = tracks->present_rows;
    tracks->earlier_cell = tracks->present_cell;
    tracks->present_rows = source->table->rows;
    tracks->present_cell = export_cell_of(source->table->box);
    tracks->present = calloc((size_t)tracks->present_rows + 1, sizeof *tracks->present);
    tracks->image = (weft_file_field){"image", WEFT_I32, .width = source->position->width};
    if (tracks->earlier && !tracks->told)
        complain("the snapshots have no field 'image', so crossings of the box are counted from "
                 "frame to frame: that is right if no row goes half the box in between");
    tracks->told |= tracks->earlier != NULL;
    return tracks->present ? WEFT_OK : out_of_memory(source);
}

weft_status tracks_begin(export_source *source)
{
    const weft_file_field *id = weft_file_field_find(source->table, "id");
    source->tracks->image.name = NULL;
    if (!id || id->type != WEFT_U64 || id->width != 1)
        return weft_file_describe(source->file)->kind == WEFT_FILE_PLAIN
                   ? WEFT_OK
                   : weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                               "table '%s' has no field 'id', by which to follow its rows",
                               source->table->name);
    size_t count = (size_t)source->table->rows + 1;
    numbered *rows = malloc(count * sizeof *rows);
    source->place = malloc(count * sizeof *source->place);
    weft_status status =
        rows && source->place ? find_places(source, id, rows) : out_of_memory(source);
    free(rows);
    return status == WEFT_OK && lacks_images(source) ? start_counting(source) : status;
}

/* Turns a vector into multiples of a cell's edges. */
static void to_fractions(const export_cell *cell, double v[3])
{
    for (int axis = 2; axis >= 0; axis--) {
        for (int later = axis + 1; later < 3; later++)
            v[axis] -= cell->edges[later][axis] * v[later];
        v[axis] /= cell->edges[axis][axis];
    }
}

/* If a sheared box has flipped, each earlier edge is about a whole multiple of the present ones. */
static void find_flips(const export_tracks *tracks, double flips[3][3])
{
    const export_cell *earlier = &tracks->earlier_cell, *present = &tracks->present_cell;
    for (int edge = 0; tracks->earlier && edge < 3; edge++) {
        for (int axis = 0; axis < 3; axis++)
            flips[edge][axis] = earlier->edges[edge][axis] / earlier->edges[axis][axis] *
                                present->edges[axis][axis];
        to_fractions(present, flips[edge]);
        for (int axis = 0; axis < 3; axis++)
            flips[edge][axis] = rint(flips[edge][axis]);
    }
}

void tracks_follow(const export_source *source, int32_t *images)
{
    const export_tracks *tracks = source->tracks;
    const uint64_t *ids = export_find(source, "id")->data;
    double flips[3][3] = {{0}};
    find_flips(tracks, flips);
    for (int64_t row = 0; row < source->count; row++) {
        export_track *now = &tracks->present[source->first + row];
        const export_track *was =
            tracks->earlier ? bsearch(&ids[row], tracks->earlier, (size_t)tracks->earlier_rows,
                                      sizeof *was, compare_ids)
                            : NULL;
        double at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] = source->points[row][axis] - tracks->present_cell.origin[axis];
        to_fractions(&tracks->present_cell, at);
        now->id = ids[row];
        for (int axis = 0; axis < tracks->image.width; axis++) {
            double from = 0;
            for (int edge = axis; was && edge < tracks->image.width; edge++)
                from += flips[edge][axis] * (was->image[edge] + (double)was->fraction[edge]);
            now->fraction[axis] = (float)at[axis];
            now->image[axis] =
                was && !source->table->box->open[axis] ? (int32_t)llrint(from - at[axis]) : 0;
            *images++ = now->image[axis];
        }
    }
}

void tracks_free(export_tracks *tracks)
{
    free(tracks->earlier);
    free(tracks->present);
}
