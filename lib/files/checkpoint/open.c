/* Opening an HDF5 file, and saying why HDF5 failed. Of its failures, only those that the file's own
 * bytes cause are damage: a resume sets a damaged checkpoint aside. */
#include "lib/files/checkpoint/library.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <weft/private.h>

static bool mentions(const weft_h5_guard *guard, const char *words)
{
    return strstr(guard->cause, words) != NULL;
}

/* Gives WEFT_ERROR_DAMAGED if nothing but the file's bytes can be at fault. */
static weft_status diagnose(const weft_h5_guard *guard, char *reason, size_t room)
{
    const char *cause = guard->cause;
    if (guard->system_error) {
        snprintf(reason, room, "%s", strerror(guard->system_error));
        return guard->system_error == ENOMEM ? WEFT_ERROR_MEMORY : WEFT_ERROR_FILE;
    }
    if (mentions(guard, "already open for")) {
        snprintf(reason, room,
                 "another program has it open for writing: close it there, or if that program "
                 "has died, run h5clear -s on the file");
        return WEFT_ERROR_FILE;
    }
    /* HDF5 opens a file once in a process, and refuses to share it under other settings. */
    if (mentions(guard, "values don't match") || mentions(guard, "file close degree")) {
        snprintf(reason, room, "this program has it open elsewhere, as with h5py: close it first");
        return WEFT_ERROR_FILE;
    }
    if (mentions(guard, "not registered")) {
        snprintf(reason, room, "%s: compress it with gzip, or set HDF5_PLUGIN_PATH", cause);
        return WEFT_ERROR_UNAVAILABLE;
    }
    /* HDF5 decodes an object's messages only once their checksum has passed. */
    if (mentions(guard, "bad version number for")) {
        snprintf(reason, room,
                 "it was written by a newer HDF5 than weft's %d.%d.%d (%s): write it without "
                 "libver='latest', or build weft with that HDF5",
                 H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE, cause);
        return WEFT_ERROR_UNAVAILABLE;
    }
    /* HDF5 does not report every failed system call as one. The C library sets these in passing. */
    int left = guard->left_errno;
    if (left && left != ENOENT && left != EINVAL && left != ENOSYS && left != ERANGE) {
        snprintf(reason, room, "%s (%s)", strerror(left), cause);
        return WEFT_ERROR_FILE;
    }
    snprintf(reason, room, "%s", *cause ? cause : "it is inconsistent");
    return WEFT_ERROR_DAMAGED;
}

weft_status weft_h5_unreadable(weft_context *context, const weft_h5_guard *guard, const char *path,
                               const char *what)
{
    char reason[WEFT_MESSAGE_MAX];
    weft_status status = diagnose(guard, reason, sizeof reason);
    if (status != WEFT_ERROR_DAMAGED)
        return weft_fail(context, status, "cannot read %s of %s: %s", what, path, reason);
    return weft_fail(context, status, "%s is damaged: cannot read %s (%s)", path, what, reason);
}

weft_status weft_hdf5_fail(weft_context *context, const char *verb, const char *name)
{
    weft_h5_guard guard = {0};
    char reason[WEFT_MESSAGE_MAX];
    weft_h5_note_errors(H5E_DEFAULT, &guard);
    weft_status status = diagnose(&guard, reason, sizeof reason);
    return weft_fail(context, status == WEFT_ERROR_DAMAGED ? WEFT_ERROR_FILE : status,
                     "cannot %s '%s': %s", verb, name, reason);
}

static weft_status refuse(weft_context *context, const weft_h5_guard *guard, const char *path,
                          weft_hdf5_mode mode)
{
    char reason[WEFT_MESSAGE_MAX];
    weft_status status = diagnose(guard, reason, sizeof reason);
    if (mode == WEFT_HDF5_CREATE)
        return weft_fail(context, WEFT_ERROR_FILE, "cannot create %s: %s", path, reason);
    if (status != WEFT_ERROR_DAMAGED)
        return weft_fail(context, status, "cannot open %s: %s", path, reason);
    weft_h5_exit_quietly();
    if (mentions(guard, "signature not found"))
        return weft_fail(context, status, "%s is not an HDF5 file: it lacks HDF5's signature",
                         path);
    return weft_fail(context, status, "%s is damaged (%s)", path, reason);
}

weft_status weft_h5_open(weft_context *context, const weft_h5_guard *guard, const char *path,
                         weft_hdf5_mode mode, hid_t access, hid_t *file)
{
    /* HDF5 would wait for ever for a pipe's writer. */
    struct stat facts;
    *file = -1;
    if (mode != WEFT_HDF5_CREATE && stat(path, &facts) != 0)
        return weft_fail(context, WEFT_ERROR_FILE, "cannot open %s: %s", path, strerror(errno));
    if (mode != WEFT_HDF5_CREATE && !S_ISREG(facts.st_mode))
        return weft_fail(context, WEFT_ERROR_FILE, "cannot open %s: it is %s", path,
                         S_ISDIR(facts.st_mode) ? "a directory" : "not a regular file");
#if H5_VERSION_GE(1, 12, 1) ||                                                                     \
    (H5_VERSION_GE(1, 10, 7) && H5_VERS_MAJOR == 1 && H5_VERS_MINOR == 10)
    /* weft writes only under names of its own, and some cluster file systems fail to lock. */
    H5Pset_file_locking(access, false, true);
#endif
    if (mode == WEFT_HDF5_CREATE)
        *file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    else
        *file = H5Fopen(path, mode == WEFT_HDF5_UPDATE ? H5F_ACC_RDWR : H5F_ACC_RDONLY, access);
    return *file < 0 ? refuse(context, guard, path, mode) : WEFT_OK;
}

weft_status weft_hdf5_open(weft_context *context, const char *path, weft_hdf5_mode mode,
                           int64_t *file)
{
    *file = -1;
    if (!path || (unsigned)mode > WEFT_HDF5_CREATE)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "an HDF5 file needs a path and a mode");
    weft_h5_guard guard;
    weft_h5_enter(&guard);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    weft_status status = weft_h5_open(context, &guard, path, mode, access, file);
    weft_h5_close(access);
    weft_h5_leave(&guard);
    return status;
}
