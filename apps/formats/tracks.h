/* Following rows from frame to frame: putting each frame in order of id, and counting the crossings
 * of the box for a table that has no field "image". A frame takes 8 bytes a row for the first, and
 * 64 more for the second. */
#ifndef APPS_FORMATS_TRACKS_H
#define APPS_FORMATS_TRACKS_H

#include "apps/formats/export.h"

typedef struct export_track {
    uint64_t id;
    float fraction[3]; /* of the box's edges */
    int32_t image[3];
} export_track;

/* It starts as zeros. The rows of both frames are in order of id. */
typedef struct export_tracks {
    weft_file_field image; /* stands for the field that is counted; no name if none is */
    export_track *earlier, *present;
    int64_t earlier_rows, present_rows;
    export_cell earlier_cell, present_cell;
    bool told; /* the user, that crossings are counted */
} export_tracks;

/* Starts a frame: sets source->place, unless it has no ids, and tracks->image. */
weft_status tracks_begin(export_source *source);

/* Counts the crossings of a block whose ids and points have been read. */
void tracks_follow(const export_source *source, int32_t *images);

void tracks_free(export_tracks *tracks);

#endif
