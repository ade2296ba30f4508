/* Calls for the weft program alone. This header is not installed, and no release keeps to it. */
#ifndef WEFT_PRIVATE_H
#define WEFT_PRIVATE_H

#include <weft/sort.h>

WEFT_BEGIN_C

typedef enum weft_hdf5_mode {
    WEFT_HDF5_READ = 0,
    WEFT_HDF5_UPDATE,
    WEFT_HDF5_CREATE /* replaces any file */
} weft_hdf5_mode;

/* Local. Opens any HDF5 file as weft does, without the lock that some cluster file systems refuse.
 * `file` gets an hid_t for H5Fclose. */
WEFT_API weft_status weft_hdf5_open(weft_context *context, const char *path, weft_hdf5_mode mode,
                                    int64_t *file);

/* Local. Like weft_fail, with "cannot VERB 'NAME': " and why the latest call of HDF5 failed. */
WEFT_API weft_status weft_hdf5_fail(weft_context *context, const char *verb, const char *name);

/* Local. Reads a group's links into HDF5's cache. Call it before going through them in name order:
 * if a read fails while HDF5 1.10 sorts a group of more than 8, it frees memory at random. */
WEFT_API bool weft_hdf5_links_readable(int64_t group, bool recursive);

/* Local; waits, then queues the last part. For timing: does the work of one rank in a weft_sort
 * among `ranks` imagined ones that all have keys like these, and communicates nothing. The keys are
 * bare, of type u32 or u64. The result is that of weft_sort_local. */
WEFT_API weft_status weft_sort_rehearse(weft_context *context, const weft_keys *keys, void *sorted,
                                        const weft_sort_options *options, int ranks);

WEFT_END_C

#endif
