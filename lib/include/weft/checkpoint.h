/* Checkpoints and snapshots: HDF5 files whose bytes do not depend on the rank count.
 *
 * A checkpoint holds the seed, the step, the values, the named tables without scratch, and what the
 * tallies have gathered. One with duplicate ids is not saved. A file appears whole or not at all.
 * Every rank must see the same directory. */
#ifndef WEFT_CHECKPOINT_H
#define WEFT_CHECKPOINT_H

#include <weft/file.h>

WEFT_BEGIN_C

/* What a load found. Set `size` to the struct's size. */
typedef struct weft_loaded {
    size_t size;
    weft_file_kind kind;
    /* What the user should be told, as whole lines; usually "". It names damaged checkpoints that
     * were passed over, an unknown numerics version, and fields that the file lacks. */
    char notice[4096];
} weft_loaded;

/* A snapshot is a frame for analysis: part of some tables, with their ids, the seed, the step and
 * the values. Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_snapshot_options {
    size_t size;
    const char *const *fields; /* names, which may be of scratch fields [all but scratch] */
    int field_count;
    const char *filter; /* which the first table's rows must pass, such as "type == 2" */
    const char *name;   /* in a series, files are NAME-000000020.h5 ["snapshot"] */
    /* More tables, after the first. Each gives those of the fields that it has. */
    weft_table *const *others;
    int other_count;
} weft_snapshot_options;

/* Collective; wait until the file is durable. They replace any file at `path`. */
WEFT_API weft_status weft_checkpoint_save(weft_context *context, const char *path);
WEFT_API weft_status weft_snapshot_save(weft_table *table, const char *path,
                                        const weft_snapshot_options *options);

/* Collective; waits. Loads a checkpoint, a snapshot or a plain file, verifying its checksums and
 * refusing duplicate ids. Rows are split evenly. On failure the state is as it was.
 *
 * Missing tables, fields, boxes and values are made. Those that exist are matched by name, and a
 * different type or width is refused, as are other bounds unless either box has been reshaped. Only
 * a plain file's numbers are converted, here or by a later weft_table_add or
 * weft_table_add_position. Fields that the file lacks become zero, except that "id" counts from 1.
 * Tables and values that it lacks are left alone; a checkpoint replaces what all tallies hold.
 * `loaded` may be NULL. */
WEFT_API weft_status weft_checkpoint_load(weft_context *context, const char *path,
                                          weft_loaded *loaded);

/* Collective. weft_file_verify, and then refuses duplicate ids as a load would, for which each rank
 * holds its share of one table's ids. */
WEFT_API weft_status weft_checkpoint_verify(weft_context *context, const char *path);

/* One run's directory of checkpoints (step-000000020.h5) and snapshots, which are written in the
 * background and appear in the order in which they were asked for. */
typedef struct weft_series weft_series;

/* Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_series_options {
    size_t size;
    int keep;      /* checkpoints; older ones go once a newer one is durable [all] */
    bool blocking; /* finish each file before returning, and make no copy on the device */
    /* A file in the directory, such as "log.csv", that rank 0 syncs before a checkpoint appears.
     * Flush your own buffers before asking for the checkpoint. */
    const char *log;
    double patience; /* seconds to wait for another run to let go of the directory [5] */
} weft_series_options;

/* The same on all ranks. */
typedef struct weft_series_info {
    int64_t newest;  /* the step of the newest checkpoint in the directory, or -1 */
    int pending;     /* files asked for and not yet known to be durable */
    int64_t no_room; /* writes so far that blocked because a device had no room for a copy */
} weft_series_info;

/* Collective. Makes the directory if need be, locks it against other runs, clears what a
 * killed write left, and checks that every rank sees it. `options` may be NULL. */
WEFT_API weft_status weft_series_open(weft_context *context, const char *directory,
                                      const weft_series_options *options, weft_series **series);

/* Collective; waits. weft_series_wait, then frees the series whatever the outcome. NULL is
 * allowed. Destroying the context instead abandons the pending files. */
WEFT_API weft_status weft_series_close(weft_series *series);

/* Collective; waits. Loads the newest sound checkpoint, as weft_checkpoint_load does, and renames
 * any newer, damaged ones to *.damaged. If all are damaged it fails and renames nothing. With no
 * checkpoint at all it succeeds, and loaded->kind is WEFT_FILE_NONE. */
WEFT_API weft_status weft_series_resume(weft_series *series, weft_loaded *loaded);

/* Collective; wait. Copy the present state on the device and start to write it; if there is no
 * room for the copy, they write it before returning. They first finish a pending file of the same
 * name, and so may report its failure. A checkpoint older than the newest is refused. */
WEFT_API weft_status weft_series_checkpoint(weft_series *series);
WEFT_API weft_status weft_series_snapshot(weft_series *series, weft_table *table,
                                          const weft_snapshot_options *options);

/* Collective. Moves pending files on, without waiting for the disk or the device, and reports a
 * failure in the background, which drops all pending files. A file can only appear after a call
 * that finds every rank's share written, so call it every second or so. It costs one small
 * reduction while files are pending, and nothing otherwise. */
WEFT_API weft_status weft_series_poll(weft_series *series);

/* Collective. Like weft_series_poll, but returns when nothing is pending. */
WEFT_API weft_status weft_series_wait(weft_series *series);

/* Local. The result is the series', and is brought up to date by each call. */
WEFT_API const weft_series_info *weft_series_describe(weft_series *series);

WEFT_END_C

#endif
