/* Copying an HDF5 file and overwriting datasets in the copy, with serial HDF5. */
#include "apps/formats/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/private.h>

enum {
    COPY_BYTES = 1 << 22
};

static weft_status system_fail(const rewrite *copy, const char *doing, const char *path)
{
    return weft_fail(copy->source->context, WEFT_ERROR_FILE, "cannot %s '%s': %s", doing, path,
                     strerror(errno));
}

static bool rounds_values(hid_t creation, const dataset *set)
{
    unsigned flags;
    return H5Tget_class(set->type) == H5T_FLOAT &&
           H5Pget_filter_by_id2(creation, H5Z_FILTER_SCALEOFFSET, &flags, NULL, NULL, 0, NULL,
                                NULL) >= 0;
}

const char *rewrite_obstacle(const group *source, const dataset *set)
{
    char file[PATH_MAX] = "";
    H5Fget_name(set->id, file, sizeof file);
    hid_t creation = H5Dget_create_plist(set->id);
    const char *obstacle = NULL;
    if (strcmp(file, source->path) != 0 || H5Pget_external_count(creation) > 0)
        obstacle = "is stored in another file";
    else if (H5Pget_layout(creation) == H5D_VIRTUAL)
        obstacle = "is virtual";
    else if (rounds_values(creation, set))
        obstacle = "has the lossy scale-offset filter, which would change its values";
    H5Pclose(creation);
    return obstacle;
}

/* The bytes of a dataset whose rows lie in the file as they do in memory; otherwise none. */
static row_range plain_bytes(const dataset *set)
{
    hsize_t bytes = (hsize_t)set->rows * set->row_bytes;
    haddr_t offset = H5Dget_offset(set->id);
    if (offset == HADDR_UNDEF || dataset_is_indirect(set) || H5Dget_storage_size(set->id) != bytes)
        return (row_range){0, 0};
    return (row_range){(int64_t)offset, (int64_t)bytes};
}

static bool write_all(int file, const char *data, size_t bytes, off_t offset)
{
    for (ssize_t done; bytes > 0; data += done, bytes -= (size_t)done, offset += done)
        if ((done = pwrite(file, data, bytes, offset)) < 0)
            return false;
    return true;
}

/* A full disk may show only here, and each node must flush what it wrote. */
static weft_status sync_and_close(const rewrite *copy, int file, weft_status status)
{
    if (status == WEFT_OK && (file < 0 || fsync(file) != 0))
        status = system_fail(copy, "write", copy->target);
    if (file >= 0 && close(file) != 0 && status == WEFT_OK)
        status = system_fail(copy, "write", copy->target);
    return status;
}

static weft_status copy_span(const rewrite *copy, int from, int to, int64_t at, int64_t end)
{
    static char buffer[COPY_BYTES];
    for (ssize_t got; at < end; at += got) {
        errno = ENODATA;
        got = pread(from, buffer, (size_t)(end - at < COPY_BYTES ? end - at : COPY_BYTES), at);
        if (got <= 0)
            return system_fail(copy, "read", copy->source->path);
        if (!write_all(to, buffer, (size_t)got, at))
            return system_fail(copy, "write", copy->target);
    }
    return WEFT_OK;
}

static int by_start(const void *a, const void *b)
{
    int64_t x = ((const row_range *)a)->first, y = ((const row_range *)b)->first;
    return (x > y) - (x < y);
}

/* Leaves out the bytes that rewrite_rows will replace one for one. */
static weft_status copy_around_rows(const rewrite *copy, int from, int to, row_range share)
{
    const group *source = copy->source;
    row_range *holes;
    WEFT_TRY(allocate_rows(source->context, source->count, sizeof *holes, &holes));
    for (int i = 0; i < source->count; i++)
        if (source->datasets[i].chosen)
            holes[i] = plain_bytes(&source->datasets[i]);
    qsort(holes, (size_t)source->count, sizeof *holes, by_start);
    int64_t at = share.first, end = share.first + share.count;
    weft_status status = WEFT_OK;
    for (int i = 0; i < source->count && holes[i].first < end && status == WEFT_OK; i++) {
        status = copy_span(copy, from, to, at, holes[i].first);
        if (at < holes[i].first + holes[i].count)
            at = holes[i].first + holes[i].count;
    }
    free(holes);
    return status == WEFT_OK ? copy_span(copy, from, to, at, end) : status;
}

static weft_status copy_share(const rewrite *copy, int64_t bytes)
{
    int from = open(copy->source->path, O_RDONLY);
    if (from < 0)
        return system_fail(copy, "read", copy->source->path);
    int to = open(copy->partial, O_WRONLY);
    weft_status status =
        to < 0 ? system_fail(copy, "reach, from every node,", copy->target)
               : copy_around_rows(copy, from, to, share_of(copy->source->context, bytes));
    close(from);
    return sync_and_close(copy, to, status);
}

static weft_status create_partial(rewrite *copy, int64_t bytes)
{
    snprintf(copy->partial, sizeof copy->partial, "%s.partial-XXXXXX", copy->target);
    int file = mkstemp(copy->partial);
    if (file < 0) {
        copy->partial[0] = '\0';
        return system_fail(copy, "create", copy->target);
    }
    return sync_and_close(
        copy, file, ftruncate(file, bytes) ? system_fail(copy, "write", copy->target) : WEFT_OK);
}

weft_status rewrite_begin(const group *source, const char *path, rewrite *copy)
{
    weft_context *context = source->context;
    *copy = (rewrite){.source = source};
    /* A symbolic link stays one, and the file behind it is replaced. */
    if (!realpath(path, copy->target))
        snprintf(copy->target, sizeof copy->target, "%s", path);
    struct stat about;
    weft_status status = WEFT_OK;
    if (stat(source->path, &about) != 0)
        status = system_fail(copy, "read", source->path);
    else if (weft_rank(context) == 0)
        status = create_partial(copy, about.st_size);
    WEFT_TRY(weft_agree(context, status));
    MPI_Bcast(copy->partial, sizeof copy->partial, MPI_CHAR, 0, weft_comm(context));
    return weft_agree(context, copy_share(copy, about.st_size));
}

static weft_status write_plain(const rewrite *copy, int64_t offset, const void *data, size_t bytes)
{
    int file = open(copy->partial, O_WRONLY);
    bool written = file >= 0 && write_all(file, data, bytes, offset);
    return sync_and_close(copy, file, written ? WEFT_OK : system_fail(copy, "write", copy->target));
}

static weft_status write_through_hdf5(const rewrite *copy, const dataset *set, row_range rows,
                                      const void *data)
{
    weft_context *context = copy->source->context;
    hid_t file;
    WEFT_TRY(weft_hdf5_open(context, copy->partial, WEFT_HDF5_UPDATE, &file));
    hid_t parent = H5Gopen2(file, copy->source->name, H5P_DEFAULT);
    hid_t id = H5Dopen2(parent, set->name, H5P_DEFAULT);
    weft_status status = id < 0 ? weft_hdf5_fail(context, "write the dataset", set->name)
                                : dataset_write(context, set, id, rows, data);
    if ((H5Dclose(id) < 0 || H5Gclose(parent) < 0 || H5Fclose(file) < 0) && status == WEFT_OK)
        status = weft_hdf5_fail(context, "write", copy->target);
    return status == WEFT_OK ? sync_and_close(copy, open(copy->partial, O_WRONLY), status) : status;
}

weft_status rewrite_rows(const rewrite *copy, const dataset *set, row_range rows, const void *data)
{
    weft_context *context = copy->source->context;
    row_range plain = plain_bytes(set);
    if (plain.count > 0)
        return weft_agree(context,
                          write_plain(copy, plain.first + rows.first * (int64_t)set->row_bytes,
                                      data, (size_t)rows.count * set->row_bytes));
    /* Chunks and heaps change the file's metadata, so the ranks take turns. */
    for (int turn = 0; turn < weft_ranks(context); turn++) {
        bool mine = turn == weft_rank(context) && rows.count > 0;
        WEFT_TRY(weft_agree(context, mine ? write_through_hdf5(copy, set, rows, data) : WEFT_OK));
    }
    return WEFT_OK;
}

static bool drop(hid_t parent, const char *object, const char *name)
{
    htri_t exists = H5Aexists_by_name(parent, object, name, H5P_DEFAULT);
    return exists == 0 || (exists > 0 && H5Adelete_by_name(parent, object, name, H5P_DEFAULT) >= 0);
}

static weft_status drop_all(const rewrite *copy, const char *name)
{
    const group *source = copy->source;
    hid_t file;
    WEFT_TRY(weft_hdf5_open(source->context, copy->partial, WEFT_HDF5_UPDATE, &file));
    hid_t parent = H5Gopen2(file, source->name, H5P_DEFAULT);
    bool done = parent >= 0 && drop(file, "/", name);
    for (int i = 0; done && i < source->count; i++)
        done = !source->datasets[i].chosen || drop(parent, source->datasets[i].name, name);
    weft_status status = done ? WEFT_OK : weft_hdf5_fail(source->context, "write", copy->target);
    if ((H5Gclose(parent) < 0 || H5Fclose(file) < 0) && status == WEFT_OK)
        status = weft_hdf5_fail(source->context, "write", copy->target);
    return status == WEFT_OK ? sync_and_close(copy, open(copy->partial, O_WRONLY), status) : status;
}

weft_status rewrite_drop_attribute(const rewrite *copy, const char *name)
{
    weft_context *context = copy->source->context;
    return weft_agree(context, weft_rank(context) == 0 ? drop_all(copy, name) : WEFT_OK);
}

/* Those of the file that is replaced, or else those of any new file. */
static mode_t permissions_for(const char *path)
{
    struct stat about;
    mode_t mask = umask(0);
    umask(mask);
    return stat(path, &about) == 0 ? about.st_mode & 0777 : 0666 & ~mask;
}

static weft_status publish(rewrite *copy)
{
    /* Some file systems have no permissions, or cannot sync a directory: neither loses data. */
    chmod(copy->partial, permissions_for(copy->target));
    if (rename(copy->partial, copy->target) != 0)
        return system_fail(copy, "replace", copy->target);
    int directory = open(dirname(copy->partial), O_RDONLY);
    if (directory >= 0) {
        fsync(directory);
        close(directory);
    }
    return WEFT_OK;
}

weft_status rewrite_end(rewrite *copy, weft_status status)
{
    weft_context *context = copy->source->context;
    bool first = weft_rank(context) == 0;
    status = weft_agree(context, status);
    if (status == WEFT_OK)
        status = weft_agree(context, first ? publish(copy) : WEFT_OK);
    if (status != WEFT_OK && first && copy->partial[0])
        unlink(copy->partial);
    return status;
}
