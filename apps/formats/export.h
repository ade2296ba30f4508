/* Writing one table of a file in other programs' formats, a block of rows at a time. A trajectory
 * is that table of several files, each a frame. */
#ifndef APPS_FORMATS_EXPORT_H
#define APPS_FORMATS_EXPORT_H

#include "apps/formats/numbers.h"

#include <stdio.h>
#include <weft.h>

typedef struct export_column {
    const weft_file_field *field;
    void *data; /* the block's rows */
} export_column;

typedef struct export_source {
    weft_context *context;
    weft_file *file;
    const weft_file_table *table;
    const char *name;             /* of the result, for messages */
    struct export_tracks *tracks; /* NULL unless the rows come in order of id: see tracks.h */

    double time;            /* NaN if the file has none */
    export_column *columns; /* every field but the positions */
    int column_count;
    const weft_file_field *position;
    double (*points)[3]; /* the block's positions; z is 0 in two dimensions */
    int64_t first, count, block_rows;
    int64_t loaded; /* the `first` of the block that is in memory, or -1 */
    int64_t *place; /* with tracks: where each of the file's rows comes in order of id */
    void *piece;    /* likewise: room for some of one field, in the file's order */
} export_source;

/* Takes the first five members. Close the source even if it failed to open. */
weft_status export_open(export_source *source);
void export_close(export_source *source);

/* Calls `visit` for each block. */
weft_status export_scan(export_source *source,
                        weft_status (*visit)(const export_source *source, void *data), void *data);

const export_column *export_find(const export_source *source, const char *name);

/* Reads one of the file's values into memory for free(), with an element of 0 after it. A NULL
 * value gives NULL. */
weft_status export_value(const export_source *source, const weft_file_field *value, weft_type type,
                         void **data);

/* Whether the column holds vectors of the table's space: reals or "image", one for each axis. */
bool export_is_vector(const export_source *source, const export_column *column);

/* Writes a row's elements, each after a space. */
void export_print(FILE *out, const export_column *column, int64_t row);
void export_print_point(FILE *out, const double point[3]);
/* Zeros make the elements up to three. The column may be NULL. */
void export_print_vector(FILE *out, const export_column *column, int64_t row);

/* A box's origin and its three edges. In two dimensions it gets a thickness of 1. */
typedef struct export_cell {
    double origin[3], edges[3][3];
} export_cell;

export_cell export_cell_of(const weft_box *box);
bool export_is_tilted(const export_source *source);

/* The frames that a writer is to take. `each` opens them in turn, and calls `visit`. */
typedef struct export_frames export_frames;
typedef weft_status (*export_visit)(export_source *source, void *data);
struct export_frames {
    weft_context *context;
    const char *name; /* of the result, for messages */
    bool trajectory;  /* otherwise there is one frame */
    weft_status (*each)(export_frames *frames, export_visit visit, void *data);
};

/* Makes a text file, with `write` for each frame, and checks that all of it was written. The data
 * that `write` gets is the FILE. */
weft_status export_text(export_frames *frames, const char *path, export_visit write);

weft_status export_vtkhdf(export_frames *frames, const char *path);
weft_status export_lammps(export_frames *frames, const char *path);
weft_status export_dump(export_frames *frames, const char *path);
weft_status export_xyz(export_frames *frames, const char *path);

#endif
