/* Errors, types and the structure's checksum, on top of HDF5. */
#include "lib/files/checkpoint/library.h"
#include "lib/files/checkpoint/contents.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ERRNO_MARK ", errno = "

enum {
    ATTRIBUTE_BYTES_MAX = 1 << 16 /* what HDF5 keeps in an object's header */
};

static herr_t note_cause(unsigned depth, const H5E_error2_t *error, void *data)
{
    weft_h5_guard *guard = data;
    (void)depth;
    /* A missing filter's name comes after the failures to find it among the plugins. */
    if (!error->desc || error->maj_num == H5E_PLUGIN)
        return 0;
    /* HDF5 gives the system's error only in its text, after the file's name. */
    for (const char *at = error->desc; (at = strstr(at, ERRNO_MARK)); at++)
        guard->system_error = (int)strtol(at + strlen(ERRNO_MARK), NULL, 10);
    if (*guard->cause)
        return 0;
    snprintf(guard->cause, sizeof guard->cause, "%.*s", (int)strcspn(error->desc, "\n"),
             error->desc);
    if (strstr(guard->cause, "memory allocation failed"))
        guard->system_error = ENOMEM;
    return 0;
}

herr_t weft_h5_note_errors(hid_t stack, void *guard)
{
    return H5Ewalk2(stack, H5E_WALK_UPWARD, note_cause, guard);
}

static herr_t note_failure(hid_t stack, void *data)
{
    weft_h5_guard *guard = data;
    if (!*guard->cause)
        guard->left_errno = errno;
    return weft_h5_note_errors(stack, guard);
}

void weft_h5_enter(weft_h5_guard *guard)
{
    *guard = (weft_h5_guard){0};
    H5Eget_auto2(H5E_DEFAULT, &guard->printer, &guard->printer_data);
    H5Eset_auto2(H5E_DEFAULT, note_failure, guard);
    errno = 0;
}

void weft_h5_leave(const weft_h5_guard *guard)
{
    H5Eset_auto2(H5E_DEFAULT, guard->printer, guard->printer_data);
}

static void stop_printing(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

/* Handlers run last to first, so this one comes before HDF5's. */
static void register_handler(void)
{
    atexit(stop_printing);
}

void weft_h5_exit_quietly(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handler);
}

void weft_h5_close(hid_t id)
{
    if (id > 0)
        H5Idec_ref(id);
}

static void exit_at_once(void)
{
    fflush(NULL);
    _Exit(EXIT_FAILURE);
}

bool weft_h5_close_file(hid_t file)
{
    if (H5Fclose(file) >= 0)
        return true;
    atexit(exit_at_once);
    return false;
}

hid_t weft_h5_type(weft_type type)
{
    const hid_t types[] = {H5T_NATIVE_INT8,  H5T_NATIVE_UINT8,  H5T_NATIVE_INT16, H5T_NATIVE_UINT16,
                           H5T_NATIVE_INT32, H5T_NATIVE_UINT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT64,
                           H5T_NATIVE_FLOAT, H5T_NATIVE_DOUBLE};
    return types[type - WEFT_I8];
}

weft_type weft_h5_nearest(hid_t stored)
{
    H5T_class_t class = H5Tget_class(stored);
    size_t size = H5Tget_size(stored);
    if (class == H5T_FLOAT)
        return size <= 4 ? WEFT_F32 : WEFT_F64;
    /* h5py stores booleans as an enumeration. */
    if ((class != H5T_INTEGER && class != H5T_ENUM) || size > 8)
        return 0;
    weft_type type = H5Tget_sign(stored) == H5T_SGN_NONE ? WEFT_U8 : WEFT_I8;
    while (weft_type_size(type) < size)
        type += 2;
    return type;
}

static H5T_conv_ret_t refuse_loss(H5T_conv_except_t what, hid_t from_type, hid_t to_type,
                                  void *from, void *to, void *data)
{
    (void)from_type, (void)to_type, (void)from, (void)to, (void)data;
    return what == H5T_CONV_EXCEPT_PRECISION ? H5T_CONV_UNHANDLED : H5T_CONV_ABORT;
}

bool weft_h5_convert(void *data, size_t count, weft_type from, weft_type to)
{
    weft_h5_guard guard;
    weft_h5_enter(&guard);
    hid_t strict = H5Pcreate(H5P_DATASET_XFER);
    bool done = H5Pset_type_conv_cb(strict, refuse_loss, NULL) >= 0 &&
                H5Tconvert(weft_h5_type(from), weft_h5_type(to), count, data, NULL, strict) >= 0;
    weft_h5_close(strict);
    weft_h5_leave(&guard);
    return done;
}

typedef struct walk {
    uint32_t crc;
    bool at_root;
} walk;

/* Adds "NAME f4 96" and a NUL: the element type as NumPy spells it, and the number of elements. */
static bool add_array(walk *state, const char *name, hid_t type, hssize_t elements)
{
    weft_type number = weft_h5_nearest(type);
    bool text = H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0;
    if (elements < 0 || (!number && !text))
        return false;
    char shape[64];
    int length = snprintf(shape, sizeof shape, " %c%zu %lld", text ? 'S' : *weft_type_name(number),
                          H5Tget_size(type), (long long)elements);
    state->crc = weft_crc32(state->crc, name, strlen(name));
    state->crc = weft_crc32(state->crc, shape, (size_t)length + 1);
    return true;
}

static herr_t add_attribute(hid_t object, const char *name, const H5A_info_t *info, void *data)
{
    walk *state = data;
    if (state->at_root && strcmp(name, WEFT_CRC_ATTRIBUTE) == 0)
        return 0;
    char bytes[ATTRIBUTE_BYTES_MAX];
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    hssize_t elements = H5Sget_simple_extent_npoints(space);
    size_t size = (size_t)elements * H5Tget_size(type);
    bool done = info->data_size <= sizeof bytes && size <= sizeof bytes &&
                add_array(state, name, type, elements) && H5Aread(attribute, type, bytes) >= 0;
    if (done)
        state->crc = weft_crc32(state->crc, bytes, size);
    weft_h5_close(space);
    weft_h5_close(type);
    weft_h5_close(attribute);
    return done ? 0 : -1;
}

static bool add_dataset(walk *state, const char *name, hid_t dataset)
{
    hid_t type = H5Dget_type(dataset);
    hid_t space = H5Dget_space(dataset);
    bool done = add_array(state, name, type, H5Sget_simple_extent_npoints(space));
    weft_h5_close(space);
    weft_h5_close(type);
    return done;
}

static herr_t add_object(hid_t file, const char *name, const H5L_info_t *link, void *data)
{
    walk *state = data;
    state->at_root = !link;
    hid_t object = H5Oopen(file, name, H5P_DEFAULT);
    bool done = object >= 0;
    if (done && H5Iget_type(object) == H5I_DATASET)
        done = add_dataset(state, name, object);
    else
        state->crc = weft_crc32(state->crc, name, strlen(name) + 1);
    done = done && H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, NULL, add_attribute, state) >= 0;
    weft_h5_close(object);
    return done ? 0 : -1;
}

static herr_t pass_over(hid_t group, const char *name, const H5L_info_t *link, void *data)
{
    (void)group, (void)name, (void)link, (void)data;
    return 0;
}

bool weft_hdf5_links_readable(int64_t group, bool recursive)
{
    return (recursive
                ? H5Lvisit(group, H5_INDEX_NAME, H5_ITER_NATIVE, pass_over, NULL)
                : H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, pass_over, NULL)) >= 0;
}

bool weft_h5_structure_crc(hid_t file, uint32_t *crc)
{
    walk state = {0};
    bool done = weft_hdf5_links_readable(file, true) && add_object(file, "/", NULL, &state) >= 0 &&
                H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, add_object, &state) >= 0;
    *crc = state.crc;
    return done;
}
