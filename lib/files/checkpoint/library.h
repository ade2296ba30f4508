/* What writing and reading share of HDF5. All of it is local, and for the context's thread.
 *
 * Every call of HDF5 that can fail is made with a guard entered. Guards nest. An identifier that is
 * not above 0 stands for none, and HDF5 refuses it, so a chain of calls needs only one test. */
#ifndef WEFT_LIB_FILES_CHECKPOINT_LIBRARY_H
#define WEFT_LIB_FILES_CHECKPOINT_LIBRARY_H

#include "lib/base/context.h"

#include <hdf5.h>
#include <weft/private.h>

#define WEFT_CRC_ATTRIBUTE "crc32"

/* HDF5 prints its errors. Between these two calls it does not, and the cause of the first is kept,
 * since the calls that tidy up after a failure would erase it. */
typedef struct weft_h5_guard {
    H5E_auto2_t printer;
    void *printer_data;
    char cause[256];  /* "" while nothing has failed */
    int system_error; /* the errno of any system call that has failed in HDF5, or 0 */
    int left_errno;   /* errno as the first failure left it, which may be from a harmless call */
} weft_h5_guard;

void weft_h5_enter(weft_h5_guard *guard);
void weft_h5_leave(const weft_h5_guard *guard);

/* Adds a stack of errors to a weft_h5_guard. */
herr_t weft_h5_note_errors(hid_t stack, void *guard);

/* weft_hdf5_open, with the guard entered and a list of access properties, which it adds to. No
 * other code opens an HDF5 file on a disk. */
weft_status weft_h5_open(weft_context *context, const weft_h5_guard *guard, const char *path,
                         weft_hdf5_mode mode, hid_t access, hid_t *file);

/* Fails with what the guard has noted: WEFT_ERROR_DAMAGED only if the file's bytes are at fault. */
weft_status weft_h5_unreadable(weft_context *context, const weft_h5_guard *guard, const char *path,
                               const char *what);

/* HDF5 leaks an object header that fails its checksum, and at exit would print a screenful about an
 * "infinite loop closing library". Call this after meeting damage. */
void weft_h5_exit_quietly(void);

/* Closes an identifier of any kind; a failed call's negative result is allowed. */
void weft_h5_close(hid_t id);

/* Closes a file on a disk. If that fails, HDF5 keeps the identifier of what it has half freed, and
 * its exit handler would crash. The process's exit then stops short of it, with EXIT_FAILURE. */
bool weft_h5_close_file(hid_t file);

hid_t weft_h5_type(weft_type type);

/* The nearest element type to a stored one, or 0 if that is not a number. */
weft_type weft_h5_nearest(hid_t stored);

/* Converts numbers in place, in a buffer with room for either type. False if an integer type
 * cannot hold one of them, or one is too large for f32. */
bool weft_h5_convert(void *data, size_t count, weft_type from, weft_type to);

/* The checksum of a file's names, types, shapes and attributes, as docs/checkpoint-format.md
 * defines it. False if one cannot be read or is of a kind that the format does not use. */
bool weft_h5_structure_crc(hid_t file, uint32_t *crc);

#endif
