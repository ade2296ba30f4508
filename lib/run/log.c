/* The log: CSV with a row for each step on the cadence. */
#include "lib/run/run.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

weft_status weft_run_add_observable(weft_run *run, const char *name)
{
    if (run->observed || !run->model.observe || !name || !*name)
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                         "an observable needs a name and an `observe` callback, and is added no "
                         "later than in `prepare`");
    size_t length = strlen(run->header);
    char *header = realloc(run->header, length + 2 * strlen(name) + sizeof ",\"\"");
    if (!header)
        return weft_fail(run->context, WEFT_ERROR_MEMORY, "out of host memory");
    run->header = header;
    bool quoted = strpbrk(name, ",\"\r\n") != NULL;
    char *end = stpcpy(header + length, quoted ? ",\"" : ",");
    for (; *name; name++) {
        if (*name == '"')
            *end++ = '"';
        *end++ = *name;
    }
    stpcpy(end, quoted ? "\"" : "");
    run->observable_count++;
    return WEFT_OK;
}

static weft_status fail(const weft_run *run, const char *verb)
{
    if (!run->series)
        return weft_fail(run->context, WEFT_ERROR_FILE, "cannot %s the output: %s", verb,
                         strerror(errno));
    return weft_fail(run->context, WEFT_ERROR_FILE, "cannot %s %s/" WEFT_LOG_NAME ": %s", verb,
                     run->options.output, strerror(errno));
}

/* Sets *end to the header's length, or leaves it 0 if the file stops short of that. */
static weft_status skip_header(weft_run *run, off_t *end)
{
    size_t length = strlen(run->header);
    for (size_t i = 0; i <= length; i++) {
        int byte = getc(run->log_file);
        if (byte == EOF)
            return WEFT_OK;
        if (byte != (i < length ? (unsigned char)run->header[i] : '\n'))
            return weft_fail(run->context, WEFT_ERROR_FILE,
                             "%s/" WEFT_LOG_NAME " does not start with this run's header (%.200s): "
                             "restore it, or move it away to start a new log",
                             run->options.output, run->header);
    }
    *end = (off_t)length + 1;
    return WEFT_OK;
}

/* The step of the next whole row, or -1 at the file's end. What follows the checkpoint was not
 * synced, so it may be torn, or after a power cut be anything at all. */
static int64_t read_step(FILE *file, char **line, size_t *room)
{
    for (ssize_t length; (length = getline(line, room, file)) > 0;) {
        char *rest = NULL;
        int64_t step = strtoll(*line, &rest, 10);
        if (rest != *line && step >= 0 && (*rest == ',' || *rest == '\n') &&
            (*line)[length - 1] == '\n')
            return step;
    }
    return -1;
}

/* Where a resumed run cuts its log. */
typedef struct cut {
    off_t end;
    int64_t last; /* the step of the row before it; -1 if there is none */
    int64_t next; /* the lowest step after it; INT64_MAX if there is none */
} cut;

/* Any one step may have been changed, so a row is only certain to be the wanted one if it follows
 * its predecessor. */
static void find_cut(FILE *file, int64_t wanted, int64_t every, cut *found)
{
    char *line = NULL;
    size_t room = 0;
    bool certain = false;
    for (int64_t before = -1, step; (step = read_step(file, &line, &room)) >= 0; before = step) {
        if (certain || step > wanted || step < found->last) {
            found->next = step < found->next ? step : found->next;
            continue;
        }
        *found = (cut){ftello(file), step, INT64_MAX};
        certain = step == wanted && before == wanted - every;
    }
    free(line);
}

static weft_status find_end(weft_run *run, off_t *end)
{
    int64_t step = weft_step(run->context);
    int64_t every = run->options.log_every;
    int64_t wanted = weft_log_last_step(run);
    cut found = {0, -1, INT64_MAX};
    WEFT_TRY(skip_header(run, &found.end));
    if (found.end)
        find_cut(run->log_file, wanted, every, &found);
    off_t size = ftello(run->log_file);
    if (ferror(run->log_file) || size < 0 || found.end < 0)
        return fail(run, "read");
    *end = found.end;
    /* A branch may have had no row to write yet. */
    bool complete = found.last == wanted || (found.last < 0 && found.end &&
                                             (found.next == wanted + every || found.end == size));
    if (!complete)
        weft_run_notice(
            run, "%s/" WEFT_LOG_NAME " has lost rows up to step %" PRId64 "; going on without them",
            run->options.output, wanted);
    bool doubtful = found.next <= step || (!complete && found.end < size);
    return doubtful ? weft_aside_log(run, run->log_file) : WEFT_OK;
}

/* After a power cut, a file of ours can be empty or hold zeros. */
bool weft_is_other_file(const char *path, const char *start)
{
    struct stat about;
    FILE *file = stat(path, &about) == 0 && S_ISREG(about.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    char found[32] = "";
    size_t length = fread(found, 1, strlen(start), file);
    fclose(file);
    return *found && memcmp(found, start, length) != 0;
}

weft_status weft_run_may_replace(weft_run *run, const char *path, const char *start,
                                 const char *kind)
{
    if (!weft_is_other_file(path, start))
        return WEFT_OK;
    return weft_fail(run->context, WEFT_ERROR_FILE,
                     "%s exists and is not %s: move it away, or write elsewhere", path, kind);
}

static void name_file(const weft_run *run, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/" WEFT_LOG_NAME, run->options.output);
}

static weft_status open_file(weft_run *run)
{
    char path[PATH_MAX];
    name_file(run, path);
    if (run->origin != WEFT_RESUMED) {
        WEFT_TRY(weft_run_may_replace(run, path, "step", "a run's log"));
        WEFT_TRY(weft_aside_snapshots(run));
        run->log_file = fopen(path, "we");
        return run->log_file ? WEFT_OK : fail(run, "create");
    }
    run->log_file = fopen(path, "a+e");
    if (!run->log_file)
        return fail(run, "open");
    if (fseeko(run->log_file, 0, SEEK_SET) != 0)
        return fail(run, "read");
    WEFT_TRY(find_end(run, &run->log_end));
    if (ftruncate(fileno(run->log_file), run->log_end) != 0 ||
        fseeko(run->log_file, run->log_end, SEEK_SET) != 0)
        return fail(run, "cut back");
    return WEFT_OK;
}

/* Rows go to whatever file has the log's name now: it may have been edited, emptied or removed. */
static weft_status follow_name(weft_run *run)
{
    char path[PATH_MAX];
    name_file(run, path);
    struct stat named, held;
    bool starts_with_header = run->log_end == 0; /* the text that waits to be written */
    bool exists = stat(path, &named) == 0;
    if (exists ? fstat(fileno(run->log_file), &held) != 0 : errno != ENOENT)
        return fail(run, "look at");
    if (exists && named.st_dev == held.st_dev && named.st_ino == held.st_ino &&
        (!S_ISREG(named.st_mode) || named.st_size == run->log_end))
        return WEFT_OK;
    FILE *file = fopen(path, "ae");
    if (!file)
        return fail(run, "open");
    fclose(run->log_file);
    run->log_file = file;
    if (fstat(fileno(file), &held) != 0)
        return fail(run, "look at");
    if (held.st_size < run->log_end)
        weft_run_notice(run, "%s was shortened or removed; the rows go on under that name", path);
    run->log_end = held.st_size;
    if (run->log_end == 0 && !starts_with_header)
        run->log_end = fprintf(file, "%s\n", run->header);
    return WEFT_OK;
}

/* The time follows the step, unless the model logs one of its own. */
static weft_status add_time_column(weft_run *run)
{
    const char *columns = run->header + strlen("step");
    for (const char *at = columns; *at; at += 1 + weft_csv_cell_length(at + 1))
        if (weft_csv_cell_length(at + 1) == strlen("time") &&
            !strncmp(at, ",time", strlen(",time")))
            return WEFT_OK;
    char *header;
    WEFT_TRY(weft_host_alloc(run->context, sizeof "step,time" + strlen(columns), 1, &header));
    stpcpy(stpcpy(header, "step,time"), columns);
    free(run->header);
    run->header = header;
    run->logs_time = true;
    return WEFT_OK;
}

weft_status weft_log_open(weft_run *run)
{
    if (run->log_timing.timed != 0)
        WEFT_TRY(add_time_column(run));
    WEFT_TRY(weft_host_alloc(run->context, (size_t)run->observable_count + 1, sizeof(double),
                             &run->observed));
    if (run->rank != 0)
        return WEFT_OK;
    if (run->series) {
        WEFT_TRY(open_file(run));
        run->log = open_memstream(&run->log_text, &run->log_bytes);
        if (!run->log)
            return fail(run, "open");
    } else if (run->observable_count && (run->options.log_every || run->log_timing.period > 0)) {
        run->log = run->out;
    }
    WEFT_TRY(weft_array_log_open(run));
    if (run->log && run->log_end == 0)
        fprintf(run->log, "%s\n", run->header);
    return weft_log_flush(run);
}

weft_status weft_log_row(weft_run *run)
{
    if (run->log_timing.period > 0) {
        run->log_timing.last_step = (double)weft_step(run->context);
        WEFT_TRY(weft_record_log_timing(run));
    }
    if (!run->log)
        return WEFT_OK;
    fprintf(run->log, "%" PRId64, weft_step(run->context));
    /* A model that sets its time step only in `step` starts at 0. */
    if (run->logs_time)
        fprintf(run->log, ",%s", weft_format_real(run, fmax(weft_run_time(run), 0)).text);
    for (int i = 0; i < run->observable_count; i++)
        fprintf(run->log, ",%s", weft_format_real(run, run->observed[i]).text);
    fputc('\n', run->log);
    return ferror(run->log) ? fail(run, "write") : weft_array_log_row(run);
}

static weft_status flush_text(weft_run *run)
{
    if (run->log && fflush(run->log) != 0)
        return fail(run, "write");
    size_t bytes = run->log_bytes;
    if (!run->log || !bytes)
        return WEFT_OK;
    WEFT_TRY(follow_name(run));
    bool written =
        fwrite(run->log_text, 1, bytes, run->log_file) == bytes && fflush(run->log_file) == 0;
    weft_status status = written ? WEFT_OK : fail(run, "write");
    run->log_end += (off_t)bytes;
    /* Rows that failed may be in the file in part, so they are not tried again. */
    rewind(run->log);
    return status;
}

weft_status weft_log_flush(weft_run *run)
{
    WEFT_TRY(flush_text(run));
    return weft_array_log_flush(run);
}

weft_status weft_log_close(weft_run *run)
{
    weft_status status = weft_log_flush(run);
    if (run->log && run->log != run->out)
        fclose(run->log);
    if (run->log_file && fclose(run->log_file) != 0 && status == WEFT_OK)
        status = fail(run, "write");
    free(run->log_text);
    run->log = run->log_file = NULL;
    run->log_text = NULL;
    return status;
}
