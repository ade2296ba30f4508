/* The calls that write files: one at a time, or into a run's directory, from which it resumes. */
#include "lib/base/timers.h"
#include "lib/comm/transport.h"
#include "lib/files/checkpoint/file.h"
#include "lib/files/checkpoint/writer.h"
#include "lib/launch/turnover.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_PATIENCE 5.0

enum {
    DAMAGED_NAMED = 8 /* more would crowd the rest out of the notice */
};

struct weft_series {
    weft_attachment attachment;
    weft_context *context;
    weft_writer *writer;
    weft_directory directory;
    bool blocking;
    int64_t latest_asked; /* the step of the latest checkpoint that was queued */
};

static weft_status save(weft_context *context, const weft_order *order)
{
    WEFT_TRY(weft_state_agree(context));
    WEFT_TRY(order->table ? weft_snapshot_prepare(order->table, order->snapshot)
                          : weft_turnover_require_done(context));
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_CHECKPOINT);
    weft_writer *writer;
    weft_status status = weft_agree(context, weft_writer_create(context, &writer));
    if (status == WEFT_OK)
        status = weft_writer_add(writer, order);
    weft_writer_destroy(writer);
    return weft_phase_leave(context, outer, status);
}

weft_status weft_checkpoint_save(weft_context *context, const char *path)
{
    return save(context, &(weft_order){.path = path, .stem = "", .blocking = true});
}

static weft_status read_snapshot_options(weft_context *context, const weft_snapshot_options *given,
                                         weft_snapshot_options *options)
{
    WEFT_TRY(weft_options_read(context, "weft_snapshot_options", given, options, sizeof *options));
    if (!options->name)
        options->name = "snapshot";
    if (strcmp(options->name, WEFT_CHECKPOINT_STEM) == 0)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "snapshots cannot be named '%s': checkpoints are", WEFT_CHECKPOINT_STEM);
    return weft_name_check(context, "snapshot", options->name);
}

weft_status weft_snapshot_save(weft_table *table, const char *path,
                               const weft_snapshot_options *given)
{
    weft_context *context = table->context;
    weft_snapshot_options options;
    WEFT_TRY(weft_agree(context, read_snapshot_options(context, given, &options)));
    weft_order order = {path, "", .blocking = true, .table = table, .snapshot = &options};
    return save(context, &order);
}

static void destroy(weft_context *context, weft_attachment *attachment)
{
    (void)context;
    weft_series *series = (weft_series *)attachment;
    weft_writer_destroy(series->writer);
    weft_directory_release(&series->directory);
    free(series);
}

static weft_status read_options(weft_context *context, const char *path,
                                const weft_series_options *given, weft_series_options *options)
{
    WEFT_TRY(weft_options_read(context, "weft_series_options", given, options, sizeof *options));
    if (!path || !*path || strlen(path) >= WEFT_DIRECTORY_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a directory's path must be 1 to %d bytes long", WEFT_DIRECTORY_MAX - 1);
    if (options->keep < 0 || !(options->patience >= 0))
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "`keep` and `patience` cannot be negative");
    if (options->log && strlen(options->log) > NAME_MAX)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "the log's name is too long");
    if (options->patience == 0)
        options->patience = DEFAULT_PATIENCE;
    return WEFT_OK;
}

static weft_status create(weft_context *context, const char *path,
                          const weft_series_options *options, weft_series **result)
{
    WEFT_TRY(weft_host_alloc(context, 1, sizeof **result, result));
    weft_series *series = *result;
    weft_directory *directory = &series->directory;
    int length = (int)strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    snprintf(directory->path, sizeof directory->path, "%.*s", length, path);
    snprintf(directory->log, sizeof directory->log, "%s", options->log ? options->log : "");
    directory->keep = options->keep;
    directory->lock = -1;
    series->blocking = options->blocking;
    series->context = context;
    WEFT_TRY(weft_writer_create(context, &series->writer));
    if (context->rank == 0)
        WEFT_TRY(weft_directory_claim(&context->worker, directory, options->patience));
    return WEFT_OK;
}

/* The checkpoints that a resume has yet to try. Only rank 0 knows them. */
typedef struct candidates {
    int64_t *steps; /* oldest first, for free() */
    int count;
} candidates;

/* Collective. */
static weft_status list_candidates(weft_series *series, candidates *left)
{
    weft_context *context = series->context;
    weft_status status = WEFT_OK;
    if (context->rank == 0)
        status =
            weft_directory_steps(&context->worker, &series->directory, &left->steps, &left->count);
    return weft_agree(context, status);
}

/* Collective. The step is -1 if none is left. */
static weft_status take_newest(weft_series *series, candidates *left, int64_t *step)
{
    *step = left->count ? left->steps[--left->count] : -1;
    return weft_host_broadcast(series->context, step, sizeof *step, 0);
}

/* Collective. */
static weft_status find_newest(weft_series *series)
{
    candidates left = {0};
    weft_status status = list_candidates(series, &left);
    if (status == WEFT_OK)
        status = take_newest(series, &left, &series->writer->info.newest);
    free(left.steps);
    return status;
}

/* Collective. Every rank opens a new file, as it will for a checkpoint. */
static weft_status check_shared(weft_series *series)
{
    weft_context *context = series->context;
    char path[PATH_MAX];
    weft_directory_name(&series->directory, "probe", 0, path);
    weft_partial probe = {""};
    int descriptor = -1;
    weft_status status = weft_partial_create(context, WEFT_OK, path, &probe);
    if (status == WEFT_OK)
        status = weft_partial_open(&context->worker, context->rank, &probe, &descriptor);
    if (descriptor >= 0)
        close(descriptor);
    status = weft_agree(context, status);
    weft_partial_remove(context, &probe);
    return status;
}

weft_status weft_series_open(weft_context *context, const char *directory,
                             const weft_series_options *given, weft_series **result)
{
    *result = NULL;
    weft_series_options options;
    WEFT_TRY(weft_agree(context, read_options(context, directory, given, &options)));
    int choices[] = {options.keep, options.blocking};
    WEFT_TRY(weft_require_same(context, "the directory's path", directory, strlen(directory)));
    WEFT_TRY(weft_require_same(context, "the series' options", choices, sizeof choices));

    weft_series *series = NULL;
    weft_status status = weft_agree(context, create(context, directory, &options, &series));
    if (!series)
        return status;
    if (status == WEFT_OK)
        status = check_shared(series);
    if (status == WEFT_OK)
        status = find_newest(series);
    if (status != WEFT_OK) {
        destroy(context, &series->attachment);
        return status;
    }
    series->attachment = (weft_attachment){context->attachments, destroy};
    context->attachments = &series->attachment;
    *result = series;
    return WEFT_OK;
}

weft_status weft_series_close(weft_series *series)
{
    if (!series)
        return WEFT_OK;
    weft_context *context = series->context;
    weft_status status = weft_series_wait(series);
    weft_attachment **link = &context->attachments;
    while (*link != &series->attachment)
        link = &(*link)->next;
    *link = series->attachment.next;
    destroy(context, &series->attachment);
    return status;
}

/* A file under a checkpoint's name that is something else counts as damaged. */
static weft_status load_step(weft_series *series, int64_t step, weft_loaded *loaded)
{
    weft_context *context = series->context;
    char path[PATH_MAX];
    weft_directory_name(&series->directory, WEFT_CHECKPOINT_STEM, step, path);
    weft_file *file;
    WEFT_TRY(weft_file_open_together(context, path, &file));
    const weft_file_info *info = weft_file_describe(file);
    weft_status status;
    if (info->kind != WEFT_FILE_CHECKPOINT)
        status = weft_fail(context, WEFT_ERROR_DAMAGED, "%s is not a checkpoint: it %s", path,
                           info->kind == WEFT_FILE_PLAIN ? "has no checksums" : "is a snapshot");
    else if (info->step != step)
        status = weft_fail(context, WEFT_ERROR_DAMAGED, "%s is misnamed: it holds step %" PRId64,
                           path, info->step);
    else
        status = weft_file_load(file, loaded);
    weft_file_close(file);
    return status;
}

static weft_status all_damaged(weft_series *series, weft_loaded *loaded)
{
    loaded->notice[strlen(loaded->notice) - 1] = '\0';
    weft_context *context = series->context;
    weft_status status = weft_fail(context, WEFT_ERROR_DAMAGED,
                                   "no checkpoint in %s is sound: restore one, or remove them all "
                                   "to start afresh\n%s",
                                   series->directory.path, loaded->notice);
    *loaded->notice = '\0';
    return weft_agree(context, status);
}

/* The state is loaded by now, so a failure to rename is no reason to fail. It leaves the damaged
 * files in the way, and weft_series_checkpoint will say so. */
static weft_status set_aside(weft_series *series, int64_t step, weft_loaded *loaded)
{
    weft_context *context = series->context;
    weft_status status = WEFT_OK;
    if (context->rank == 0)
        status = weft_directory_set_aside(&context->worker, &series->directory, step);
    status = weft_agree(context, status);
    if (status == WEFT_OK)
        weft_loaded_note(loaded,
                         "fell back to step %" PRId64 ", and renamed the newer files to "
                         "*.damaged",
                         step);
    else
        weft_loaded_note(loaded, "fell back to step %" PRId64 ", but %s", step,
                         weft_error(context));
    if (status == WEFT_OK)
        series->writer->info.newest = step;
    return status == WEFT_ERROR_LOST ? status : WEFT_OK;
}

static weft_status load_newest_sound(weft_series *series, candidates *left, weft_loaded *loaded)
{
    weft_context *context = series->context;
    int64_t step;
    int damaged = 0;
    WEFT_TRY(list_candidates(series, left));
    WEFT_TRY(take_newest(series, left, &step));
    series->writer->info.newest = step;
    while (step >= 0) {
        weft_status status = load_step(series, step, loaded);
        if (status == WEFT_OK)
            break;
        if (status != WEFT_ERROR_DAMAGED)
            return weft_agree(context, status);
        if (damaged++ < DAMAGED_NAMED)
            weft_loaded_note(loaded, "%s", weft_error(context));
        WEFT_TRY(take_newest(series, left, &step));
    }
    if (damaged > DAMAGED_NAMED)
        weft_loaded_note(loaded, "%d older files are damaged too", damaged - DAMAGED_NAMED);
    if (damaged == 0)
        return WEFT_OK;
    return step >= 0 ? set_aside(series, step, loaded) : all_damaged(series, loaded);
}

weft_status weft_series_resume(weft_series *series, weft_loaded *loaded)
{
    weft_context *context = series->context;
    weft_loaded unwanted = {.size = sizeof unwanted};
    loaded = loaded ? loaded : &unwanted;
    WEFT_TRY(weft_agree(context, weft_loaded_start(context, loaded)));
    WEFT_TRY(weft_series_wait(series));
    WEFT_TRY(weft_state_agree(context));
    candidates left = {0};
    weft_status status = load_newest_sound(series, &left, loaded);
    free(left.steps);
    return status;
}

static weft_status add(weft_series *series, const char *stem, weft_table *table,
                       const weft_snapshot_options *snapshot)
{
    char path[PATH_MAX];
    weft_directory_name(&series->directory, stem, series->context->step, path);
    weft_order order = {path, stem, &series->directory, series->blocking, table, snapshot};
    weft_phase outer = weft_phase_enter(series->context, WEFT_PHASE_CHECKPOINT);
    return weft_phase_leave(series->context, outer, weft_writer_add(series->writer, &order));
}

weft_status weft_series_checkpoint(weft_series *series)
{
    weft_context *context = series->context;
    WEFT_TRY(weft_state_agree(context));
    WEFT_TRY(weft_turnover_require_done(context));
    if (context->step < series->latest_asked)
        WEFT_TRY(weft_series_wait(series));
    int64_t newest = series->writer->info.newest;
    if (context->step < newest)
        return weft_agree(context,
                          weft_fail(context, WEFT_ERROR_ARGUMENT,
                                    "%s holds a checkpoint of step %" PRId64 ", which a resumed "
                                    "run would prefer to this one of step %" PRId64
                                    ": resume from it, remove it, or use another directory",
                                    series->directory.path, newest, context->step));
    series->latest_asked = context->step;
    return add(series, WEFT_CHECKPOINT_STEM, NULL, NULL);
}

weft_status weft_series_snapshot(weft_series *series, weft_table *table,
                                 const weft_snapshot_options *given)
{
    weft_context *context = series->context;
    weft_snapshot_options options;
    weft_status status = read_snapshot_options(context, given, &options);
    if (!table || table->context != context)
        status = weft_fail(context, WEFT_ERROR_ARGUMENT,
                           "a snapshot needs a table of the series' context");
    WEFT_TRY(weft_agree(context, status));
    WEFT_TRY(weft_state_agree(context));
    WEFT_TRY(weft_snapshot_prepare(table, &options));
    return add(series, options.name, table, &options);
}

static weft_status advance(weft_series *series, bool wait)
{
    weft_context *context = series->context;
    if (!series->writer->info.pending)
        return WEFT_OK;
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_CHECKPOINT);
    return weft_phase_leave(context, outer, weft_writer_advance(series->writer, wait));
}

weft_status weft_series_poll(weft_series *series)
{
    return advance(series, false);
}

weft_status weft_series_wait(weft_series *series)
{
    return advance(series, true);
}

const weft_series_info *weft_series_describe(weft_series *series)
{
    return &series->writer->info;
}
