/* Observables that are arrays, and their log: an HDF5 file with a row of each for each logged step.
 *
 * Rank 0 holds rows back, and has the file open only while it adds them, so a run that is killed
 * nearly always leaves it whole. A resumed run copies the rows up to its step to a new file, which
 * sheds whatever a kill did tear. */
#include "lib/files/checkpoint/library.h"
#include "lib/run/run.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/private.h>

#define MARK "weft_log" /* an attribute of the file: its version */

enum {
    AXES_MAX = 4,
    ELEMENTS_MAX = 1 << 24,
    HELD_ELEMENTS = 1 << 20,
    CHUNK_ELEMENTS = 1 << 11,
    INDEX_BYTES = 1 << 16 /* more than the nodes that one write can split in a dataset's index */
};

typedef struct array {
    weft_name name;
    weft_type type; /* of eight bytes */
    int axes;
    hsize_t shape[1 + AXES_MAX]; /* after a place for the rows */
    size_t elements;
    double *row;  /* what `observe` fills in */
    double *held; /* rows that are not in the file yet */
} array;

struct weft_array_log {
    weft_catalogue arrays;
    array step;
    hsize_t room, held; /* rows; there is no room unless this rank logs */
    char path[PATH_MAX], draft[PATH_MAX];
    weft_h5_guard guard;
};

/* The arrays, then the steps, then NULL. Steps are written last, and so vouch for the rest. */
static array *array_at(weft_array_log *log, int index)
{
    if (index < log->arrays.count)
        return log->arrays.items[index];
    return index == log->arrays.count ? &log->step : NULL;
}

static weft_status describe(weft_run *run, const char *name, int axes, const int64_t *shape,
                            array *made)
{
    if (run->observed || !run->model.observe)
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                         "an array needs an `observe` callback, and is added no later than in "
                         "`prepare`");
    WEFT_TRY(weft_name_check(run->context, "logged array", name));
    if (strcmp(name, "step") == 0 ||
        (run->arrays && weft_catalogue_find(&run->arrays->arrays, name)))
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT, "the log has an array '%s' already",
                         name);
    *made = (array){.type = WEFT_F64, .axes = axes, .elements = 1};
    bool valid = shape && axes >= 1 && axes <= AXES_MAX;
    for (int axis = 0; valid && axis < axes; axis++) {
        valid = shape[axis] >= 1 && shape[axis] <= ELEMENTS_MAX / (int64_t)made->elements;
        made->shape[1 + axis] = (hsize_t)shape[axis];
        made->elements *= (size_t)shape[axis];
    }
    return valid
               ? WEFT_OK
               : weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                           "the array '%s' must have from 1 to %d axes, and from 1 to %d elements",
                           name, AXES_MAX, ELEMENTS_MAX);
}

weft_status weft_run_add_array(weft_run *run, const char *name, int axes, const int64_t *shape,
                               double **elements)
{
    weft_context *context = run->context;
    array described = {0}, *added;
    WEFT_TRY(describe(run, name, axes, shape, &described));
    if (!run->arrays)
        WEFT_TRY(weft_host_alloc(context, 1, sizeof *run->arrays, (void *)&run->arrays));
    WEFT_TRY(weft_host_alloc(context, 1, sizeof *added + described.elements * sizeof(double),
                             (void *)&added));
    *added = described;
    added->row = (double *)(added + 1);
    weft_name_set(&added->name, name);
    weft_status status = weft_catalogue_insert(context, &run->arrays->arrays, added);
    if (status == WEFT_OK)
        *elements = added->row;
    else
        free(added);
    return status;
}

static hid_t create_dataset(hid_t file, const array *a)
{
    hsize_t most[1 + AXES_MAX], chunk[1 + AXES_MAX];
    memcpy(most, a->shape, sizeof most);
    memcpy(chunk, a->shape, sizeof chunk);
    most[0] = H5S_UNLIMITED;
    chunk[0] = (CHUNK_ELEMENTS + a->elements - 1) / a->elements;
    hid_t space = H5Screate_simple(1 + a->axes, a->shape, most);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, 1 + a->axes, chunk);
    H5Pset_obj_track_times(creation, false);
    hid_t dataset = H5Dcreate2(file, a->name.text, weft_h5_type(a->type), space, H5P_DEFAULT,
                               creation, H5P_DEFAULT);
    weft_h5_close(creation);
    weft_h5_close(space);
    return dataset;
}

/* The rows in an array's dataset; -1 if there is none of its shape. */
static int64_t count_rows(hid_t file, const array *a)
{
    hsize_t shape[H5S_MAX_RANK];
    hid_t dataset = H5Dopen2(file, a->name.text, H5P_DEFAULT);
    hid_t space = H5Dget_space(dataset);
    bool suits = H5Sget_simple_extent_dims(space, shape, NULL) == 1 + a->axes &&
                 memcmp(shape + 1, a->shape + 1, (size_t)a->axes * sizeof *shape) == 0;
    weft_h5_close(space);
    weft_h5_close(dataset);
    return suits ? (int64_t)shape[0] : -1;
}

/* Moves rows between `held` and the file. Those that are written become its last. */
static bool transfer(hid_t file, const array *a, hsize_t first, hsize_t rows, bool writing)
{
    hsize_t start[1 + AXES_MAX] = {first}, shape[1 + AXES_MAX];
    memcpy(shape, a->shape, sizeof shape);
    shape[0] = first + rows;
    hid_t dataset = H5Dopen2(file, a->name.text, H5P_DEFAULT);
    bool done = !writing || H5Dset_extent(dataset, shape) >= 0;
    shape[0] = rows;
    hid_t type = weft_h5_type(a->type);
    hid_t memory = H5Screate_simple(1 + a->axes, shape, NULL), stored = H5Dget_space(dataset);
    done = done && H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
           (writing ? H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, a->held)
                    : H5Dread(dataset, type, memory, stored, H5P_DEFAULT, a->held)) >= 0;
    weft_h5_close(stored);
    weft_h5_close(memory);
    return H5Dclose(dataset) >= 0 && done;
}

static bool transfer_all(weft_array_log *log, hid_t file, hsize_t first, hsize_t rows, bool writing)
{
    bool done = true;
    for (int i = 0; done && array_at(log, i); i++)
        done = transfer(file, array_at(log, i), first, rows, writing);
    return done;
}

/* Closes a file that has been written. */
static weft_status finish(weft_run *run, hid_t file, bool written)
{
    const weft_h5_guard *guard = &run->arrays->guard;
    if (weft_h5_close_file(file) && written)
        return WEFT_OK;
    weft_h5_exit_quietly();
    return weft_fail(run->context, WEFT_ERROR_FILE, "cannot write %s: %s", run->arrays->path,
                     guard->system_error ? strerror(guard->system_error) : guard->cause);
}

/* HDF5 cannot recover from a full disk: it leaves a file that it will not open, and may crash at
 * exit. So the file gets room for the rows first. HDF5 gives back what is left over. */
static weft_status reserve(weft_run *run, const char *path, hsize_t rows)
{
    size_t bytes = 0;
    for (int i = 0; array_at(run->arrays, i); i++) {
        size_t elements = rows * array_at(run->arrays, i)->elements + 2 * (size_t)CHUNK_ELEMENTS;
        bytes += (elements + elements / 32) * sizeof(double) + INDEX_BYTES;
    }
    struct stat about;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    int error = descriptor < 0 || fstat(descriptor, &about) != 0
                    ? errno
                    : posix_fallocate(descriptor, about.st_size, (off_t)bytes);
    if (descriptor >= 0)
        close(descriptor);
    return error ? weft_fail(run->context, WEFT_ERROR_FILE, "cannot write %s: %s",
                             run->arrays->path, strerror(error))
                 : WEFT_OK;
}

/* Adds the first rows of `held` to a file that has been laid out. */
static weft_status append(weft_run *run, const char *path, hsize_t rows)
{
    int64_t file;
    WEFT_TRY(reserve(run, path, rows));
    WEFT_TRY(weft_hdf5_open(run->context, path, WEFT_HDF5_UPDATE, &file));
    int64_t first = count_rows(file, &run->arrays->step);
    return finish(run, file,
                  first >= 0 && transfer_all(run->arrays, file, (hsize_t)first, rows, true));
}

static bool lay_out(weft_array_log *log, hid_t file)
{
    hid_t scalar = H5Screate(H5S_SCALAR);
    hid_t mark = H5Acreate2(file, MARK, H5T_NATIVE_INT, scalar, H5P_DEFAULT, H5P_DEFAULT);
    bool done = H5Awrite(mark, H5T_NATIVE_INT, &(int){1}) >= 0;
    weft_h5_close(mark);
    weft_h5_close(scalar);
    for (int i = 0; done && array_at(log, i); i++)
        done = H5Dclose(create_dataset(file, array_at(log, i))) >= 0;
    return done;
}

static weft_status sync_file(weft_run *run, const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    return error && error != ENOENT && error != EINVAL
               ? weft_fail(run->context, WEFT_ERROR_FILE, "cannot sync %s: %s", path,
                           strerror(error))
               : WEFT_OK;
}

/* Only ENOENT means that there is no file. */
static weft_status find_file(weft_run *run, bool *exists)
{
    *exists = access(run->arrays->path, F_OK) == 0;
    return *exists || errno == ENOENT
               ? WEFT_OK
               : weft_fail(run->context, WEFT_ERROR_FILE, "cannot open %s: %s", run->arrays->path,
                           strerror(errno));
}

/* Fails if a system call has failed in HDF5, whose answers then say nothing about the file. */
static weft_status check_reads(weft_run *run)
{
    int error = run->arrays->guard.system_error;
    if (!error)
        return WEFT_OK;
    weft_h5_exit_quietly();
    return weft_fail(run->context, WEFT_ERROR_FILE, "cannot read %s: %s", run->arrays->path,
                     strerror(error));
}

/* What a resumed run has made of the old file. */
typedef struct salvage {
    int64_t last; /* the step of the last row that it has copied; -1 if there is none */
    int64_t next; /* the lowest step that it has left behind; INT64_MAX if there is none */
    bool whole;   /* it has met the end, or a later step, and nothing that it could not read */
} salvage;

static int64_t held_step(const weft_array_log *log, hsize_t row)
{
    int64_t step;
    memcpy(&step, log->step.held + row, sizeof step);
    return step;
}

/* The lowest step from row `first` on, as far as they can be read: a kill may have torn the end. */
static int64_t lowest_step(weft_array_log *log, hid_t from, hsize_t first, hsize_t rows)
{
    int64_t lowest = INT64_MAX;
    for (hsize_t piece; first < rows; first += piece) {
        piece = rows - first < log->room ? rows - first : log->room;
        if (!transfer(from, &log->step, first, piece, false))
            break;
        for (hsize_t row = 0; row < piece; row++)
            lowest = held_step(log, row) < lowest ? held_step(log, row) : lowest;
    }
    return lowest;
}

static weft_status copy_rows(weft_run *run, hid_t from, salvage *got)
{
    weft_array_log *log = run->arrays;
    hsize_t rows = (hsize_t)count_rows(from, &log->step), most = log->room;
    WEFT_TRY(check_reads(run));
    for (hsize_t first = 0, kept = 0; first < rows; first += kept) {
        hsize_t piece = rows - first < most ? rows - first : most;
        kept = 0;
        if (!transfer_all(log, from, first, piece, false)) {
            WEFT_TRY(check_reads(run));
            got->whole = piece > 1;
            most = piece / 2;
            if (!most)
                break;
            continue;
        }
        for (int64_t step; kept < piece; kept++, got->last = step) {
            step = held_step(log, kept);
            got->whole = step > got->last;
            if (!got->whole || step > weft_step(run->context))
                break;
        }
        if (kept)
            WEFT_TRY(append(run, log->draft, kept));
        if (kept < piece) {
            got->next = lowest_step(log, from, first + kept, rows);
            break;
        }
    }
    return check_reads(run);
}

/* Makes the draft, with the rows of `old` if that is not negative. */
static weft_status write_draft(weft_run *run, hid_t old, salvage *got)
{
    weft_array_log *log = run->arrays;
    for (int i = 0; old >= 0 && array_at(log, i); i++) {
        int64_t rows = count_rows(old, array_at(log, i));
        WEFT_TRY(check_reads(run));
        if (rows < 0)
            return weft_fail(
                run->context, WEFT_ERROR_FILE,
                "%s has no array '%s' of this run's shape: restore it, or move it away "
                "to start a new log",
                log->path, array_at(log, i)->name.text);
    }
    int64_t file;
    WEFT_TRY(weft_hdf5_open(run->context, log->draft, WEFT_HDF5_CREATE, &file));
    weft_status status = reserve(run, log->draft, 0);
    if (status != WEFT_OK) {
        weft_h5_close_file(file);
        return status;
    }
    WEFT_TRY(finish(run, file, lay_out(log, file)));
    if (old >= 0)
        WEFT_TRY(copy_rows(run, old, got));
    return sync_file(run, log->draft);
}

/* A file that holds anything which the new one ought to, and does not, is set aside. */
static weft_status renew(weft_run *run, bool resumed)
{
    weft_array_log *log = run->arrays;
    int64_t old = -1;
    bool exists;
    WEFT_TRY(find_file(run, &exists));
    weft_status status = exists ? weft_hdf5_open(run->context, log->path, WEFT_HDF5_READ, &old) : 0;
    if (status != WEFT_OK && status != WEFT_ERROR_DAMAGED)
        return status;
    bool ours = old >= 0 && H5Aexists(old, MARK) > 0;
    H5G_info_t root = {0};
    bool more = ours && resumed && H5Gget_info(old, &root) >= 0 &&
                root.nlinks > (hsize_t)log->arrays.count + 1;
    salvage got = {-1, INT64_MAX, ours};
    status = check_reads(run);
    if (status == WEFT_OK)
        status = write_draft(run, ours && resumed ? old : -1, &got);
    if (old >= 0 && !weft_h5_close_file(old) && status == WEFT_OK)
        status = check_reads(run);
    if (status != WEFT_OK) {
        unlink(log->draft);
        return status;
    }
    int64_t step = weft_step(run->context), every = run->options.log_every;
    int64_t wanted = weft_log_last_step(run);
    bool left = got.next != INT64_MAX;
    /* A branch may have had no row to write yet. */
    bool unbegun = got.last < 0 && got.whole && (!left || got.next == wanted + every);
    bool lost = resumed && wanted >= 0 && got.last != wanted && !unbegun;
    if (lost)
        weft_run_notice(run, "%s has lost rows up to step %" PRId64 "; going on without them",
                        log->path, wanted);
    if (exists && (!got.whole || more || got.next <= step || (lost && left)))
        WEFT_TRY(weft_aside_arrays(run));
    if (rename(log->draft, log->path) != 0)
        return weft_fail(run->context, WEFT_ERROR_FILE, "cannot create %s: %s", log->path,
                         strerror(errno));
    return WEFT_OK;
}

/* An earlier run's arrays would pass for this one's. Any other file of that name may be the model's
 * own, and so may one that cannot be read. */
static weft_status remove_earlier(weft_run *run)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WEFT_ARRAY_LOG_NAME, run->options.output);
    int64_t file;
    if (access(path, F_OK) != 0 ||
        weft_hdf5_open(run->context, path, WEFT_HDF5_READ, &file) != WEFT_OK)
        return WEFT_OK;
    weft_h5_guard guard;
    weft_h5_enter(&guard);
    bool ours = H5Aexists(file, MARK) > 0;
    weft_h5_close_file(file);
    weft_h5_leave(&guard);
    if (!ours || unlink(path) == 0)
        return WEFT_OK;
    return weft_fail(run->context, WEFT_ERROR_FILE, "cannot remove an earlier run's %s: %s", path,
                     strerror(errno));
}

weft_status weft_array_log_open(weft_run *run)
{
    weft_array_log *log = run->arrays;
    if (!log && run->series && run->origin != WEFT_RESUMED)
        return remove_earlier(run);
    if (log && !run->series && (run->options.log_every || run->log_timing.period > 0))
        weft_run_notice(run, "the model's arrays are logged only with --output");
    if (!log || !run->series)
        return WEFT_OK;
    log->step = (array){.type = WEFT_I64, .elements = 1};
    weft_name_set(&log->step.name, "step");
    snprintf(log->path, sizeof log->path, "%s/" WEFT_ARRAY_LOG_NAME, run->options.output);
    snprintf(log->draft, sizeof log->draft, "%s/." WEFT_ARRAY_LOG_NAME ".new", run->options.output);
    size_t elements = 1;
    for (int i = 0; i < log->arrays.count; i++)
        elements += array_at(log, i)->elements;
    size_t room = (HELD_ELEMENTS + elements - 1) / elements;
    for (int i = 0; array_at(log, i); i++)
        WEFT_TRY(weft_host_alloc(run->context, room * array_at(log, i)->elements, sizeof(double),
                                 (void *)&array_at(log, i)->held));
    log->room = room;
    weft_h5_enter(&log->guard);
    weft_status status = renew(run, run->origin == WEFT_RESUMED);
    weft_h5_leave(&log->guard);
    return status;
}

weft_status weft_array_log_row(weft_run *run)
{
    weft_array_log *log = run->arrays;
    if (!log || !log->room)
        return WEFT_OK;
    for (int i = 0; i < log->arrays.count; i++) {
        const array *a = array_at(log, i);
        memcpy(a->held + log->held * a->elements, a->row, a->elements * sizeof *a->row);
    }
    int64_t step = weft_step(run->context);
    memcpy(log->step.held + log->held++, &step, sizeof step);
    return log->held == log->room ? weft_array_log_flush(run) : WEFT_OK;
}

/* Rows go to whatever file has the log's name now. */
static weft_status write_held(weft_run *run, hsize_t rows)
{
    weft_array_log *log = run->arrays;
    bool exists;
    WEFT_TRY(find_file(run, &exists));
    if (!exists) {
        weft_run_notice(run, "%s was removed; the rows go on under that name", log->path);
        WEFT_TRY(renew(run, false));
    }
    return append(run, log->path, rows);
}

weft_status weft_array_log_flush(weft_run *run)
{
    weft_array_log *log = run->arrays;
    if (!log || !log->held)
        return WEFT_OK;
    hsize_t rows = log->held;
    log->held = 0;
    weft_h5_enter(&log->guard);
    weft_status status = write_held(run, rows);
    weft_h5_leave(&log->guard);
    return status;
}

weft_status weft_array_log_sync(weft_run *run)
{
    return run->arrays && run->arrays->room ? sync_file(run, run->arrays->path) : WEFT_OK;
}

void weft_array_log_free(weft_array_log *log)
{
    if (!log)
        return;
    for (int i = 0; i < log->arrays.count; i++) {
        free(array_at(log, i)->held);
        free(log->arrays.items[i]);
    }
    free(log->step.held);
    free((void *)log->arrays.items);
    free(log);
}
