/* The background thread's work: a rank's share of a file, and making the file appear. */
#define _GNU_SOURCE /* for sync_file_range */
#include "lib/files/checkpoint/job.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef struct output {
    weft_writer_thread *thread;
    const weft_job *job;
    int descriptor;
} output;

static weft_status write_at(const output *out, const void *data, size_t bytes, int64_t offset)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written =
            pwrite(out->descriptor, (const char *)data + done, bytes - done, offset + (off_t)done);
        if (written < 0 && errno != EINTR)
            return weft_system_fail(&out->thread->worker, "write", out->job->path);
        done += written > 0 ? (size_t)written : 0;
    }
    out->thread->progress++;
    return WEFT_OK;
}

static void decode(const weft_frame *frame, const void *raw, int64_t rows, double *positions)
{
    for (int64_t row = 0, i = 0; row < rows; row++)
        for (int axis = 0; axis < frame->dimensions; axis++, i++)
            positions[i] = weft_frame_position_in(frame, axis, raw, row);
}

/* Gives rows of this rank's share on the host, as the file has them. */
static weft_status fetch(const output *out, const weft_dataset *dataset, int64_t first,
                         int64_t rows, const void **host)
{
    weft_writer_thread *thread = out->thread;
    weft_worker *worker = &thread->worker;
    const weft_capture *capture = &out->job->capture;
    *host = (const char *)dataset->source + (size_t)first * dataset->source_bytes;
    if (!*dataset->group->name)
        return WEFT_OK;
    if (weft_is_filtered(capture, dataset)) {
        WEFT_TRY(worker->ops->rows->gather(worker, capture->gathered, dataset->source,
                                           dataset->source_bytes, capture->index + first, rows));
        *host = capture->gathered;
    }
    if (!worker->ops->on_host) {
        WEFT_TRY(worker->ops->device->copy(worker, thread->downloaded, *host,
                                           (size_t)rows * dataset->source_bytes));
        WEFT_TRY(worker->ops->device->wait(worker));
        *host = thread->downloaded;
    }
    if (dataset->decoded) {
        decode(&dataset->group->frame, *host, rows, thread->decoded);
        *host = thread->decoded;
    }
    return WEFT_OK;
}

static weft_status write_dataset(const output *out, weft_dataset *dataset)
{
    const weft_group *group = dataset->group;
    size_t row_bytes = weft_row_bytes(dataset);
    int64_t most = weft_piece_rows(&out->thread->options, row_bytes);
    for (int64_t done = 0; done < group->share && !out->thread->cancelled; done += most) {
        int64_t rows = group->share - done < most ? group->share - done : most;
        int64_t offset = dataset->offset + (group->first + done) * (int64_t)row_bytes;
        size_t bytes = (size_t)rows * row_bytes;
        const void *host;
        WEFT_TRY(fetch(out, dataset, done, rows, &host));
        dataset->share_crc = weft_crc32(dataset->share_crc, host, bytes);
        WEFT_TRY(write_at(out, host, bytes, offset));
        /* Starts the disk on this piece while we prepare the next. Errors come up in fsync. */
        if (bytes > WEFT_PIECE_BYTES / 2)
            sync_file_range(out->descriptor, offset, (off_t)bytes, SYNC_FILE_RANGE_WRITE);
    }
    return WEFT_OK;
}

static weft_status open_output(output *out)
{
    WEFT_TRY(weft_partial_open(&out->thread->worker, out->thread->rank, &out->job->partial,
                               &out->descriptor));
    /* Linux's NFS client widens writes to whole pages, over a neighbouring rank's rows, unless the
     * process holds a lock on part of the file. Other file systems may refuse the lock. */
    struct flock part = {.l_type = F_WRLCK, .l_start = out->thread->rank, .l_len = 1};
    fcntl(out->descriptor, F_SETLK, &part);
    return WEFT_OK;
}

/* A full disk may first show in fsync, or even in close. */
static weft_status close_output(const output *out, weft_status status)
{
    weft_worker *worker = &out->thread->worker;
    if (status == WEFT_OK && !out->thread->cancelled && fsync(out->descriptor) != 0)
        status = weft_system_fail(worker, "write", out->job->path);
    if (close(out->descriptor) != 0 && status == WEFT_OK)
        status = weft_system_fail(worker, "write", out->job->path);
    return status;
}

weft_status weft_job_write(weft_writer_thread *thread, weft_job *job)
{
    output out = {thread, job, -1};
    WEFT_TRY(thread->worker.ops->device->event_await(&thread->worker, job->captured));
    WEFT_TRY(open_output(&out));
    weft_contents *contents = &job->capture.contents;
    weft_status status = WEFT_OK;
    for (int g = 0; g < contents->count; g++)
        for (int d = 0; status == WEFT_OK && d < contents->groups[g].count; d++)
            status = write_dataset(&out, &contents->groups[g].datasets[d]);
    if (status == WEFT_OK)
        status = write_at(&out, &(char){1}, 1, contents->info.bytes + thread->rank);
    return close_output(&out, status);
}

static weft_status check_marks(const output *out)
{
    weft_worker *worker = &out->thread->worker;
    char marks[1024];
    for (int rank = 0; rank < out->thread->ranks;) {
        ssize_t count = pread(out->descriptor, marks, sizeof marks,
                              out->job->capture.contents.info.bytes + rank);
        if (count < 0)
            return weft_system_fail(worker, "read back", out->job->path);
        const char *gap = memchr(marks, 0, (size_t)count);
        rank += (int)(gap ? gap - marks : count);
        if ((gap || count == 0) && rank < out->thread->ranks)
            return weft_worker_fail(worker, WEFT_ERROR_FILE,
                                    "what rank %d wrote has not reached rank 0's %s: the directory "
                                    "must be on a file system that all ranks share",
                                    rank, out->job->partial.path);
    }
    return WEFT_OK;
}

static weft_status write_header(weft_writer_thread *thread, const weft_job *job)
{
    output out = {thread, job, -1};
    WEFT_TRY(open_output(&out));
    weft_status status = check_marks(&out);
    if (status == WEFT_OK)
        status = write_at(&out, job->header.data, job->header.bytes, 0);
    if (status == WEFT_OK && ftruncate(out.descriptor, job->capture.contents.info.bytes) != 0)
        status = weft_system_fail(&thread->worker, "write", job->path);
    return close_output(&out, status);
}

weft_status weft_job_publish(weft_writer_thread *thread, const weft_job *job)
{
    weft_worker *worker = &thread->worker;
    const weft_file_info *info = &job->capture.contents.info;
    const weft_directory *directory = *job->directory.path ? &job->directory : NULL;
    bool is_restart_point = directory && info->kind == WEFT_FILE_CHECKPOINT;
    if (directory)
        WEFT_TRY(weft_directory_check(worker, directory));
    WEFT_TRY(write_header(thread, job));
    if (is_restart_point)
        WEFT_TRY(weft_directory_sync_log(worker, directory));
    if (thread->cancelled)
        return WEFT_OK;
    if (rename(job->partial.path, job->path) != 0)
        return weft_system_fail(worker, "rename a new file to", job->path);
    WEFT_TRY(weft_sync_parent(worker, job->path));
    if (!is_restart_point || job->unchecked || thread->cancelled)
        return WEFT_OK;
    return weft_directory_prune(worker, directory, info->step);
}
