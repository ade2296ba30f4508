/* Loading compiled kernels on the CPU. They come from a file in memory, so a rank needs no
 * directory that it may write and run programs in. */
#define _GNU_SOURCE
#include "kernels/module.h"

#include "kernels/cpu/compiler.h"
#include "kernels/mix.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The loader knows a library by its path, so the file stays open to keep that path its own. */
typedef struct shared_object {
    FILE *file;
    void *handle;
} shared_object;

static uint64_t target(const weft_worker *worker)
{
    (void)worker;
    struct utsname host = {0};
    uname(&host);
    return weft_mix_bytes(0, host.machine, strlen(host.machine));
}

static weft_status cannot_load(weft_worker *worker, const char *why)
{
    return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE, "cannot load compiled kernels: %s",
                            why);
}

static weft_status load(weft_worker *worker, const weft_block *code, void **library)
{
    shared_object *object = *library = calloc(1, sizeof *object);
    if (!object)
        return weft_worker_fail(worker, WEFT_ERROR_MEMORY, "host memory ran out");
    int file = memfd_create("weft kernels", MFD_CLOEXEC);
    object->file = file < 0 ? NULL : fdopen(file, "w");
    if (file >= 0 && !object->file)
        close(file);
    /* A debugger would take /proc/self for itself. */
    char files[PATH_MAX], path[PATH_MAX + 16];
    if (!object->file || fwrite(code->data, 1, code->bytes, object->file) != code->bytes ||
        fflush(object->file) != 0 || !realpath("/proc/self/fd", files))
        return cannot_load(worker, strerror(errno));
    snprintf(path, sizeof path, "%s/%d", files, file);
    object->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return object->handle ? WEFT_OK : cannot_load(worker, dlerror());
}

static weft_status bind(weft_worker *worker, void *library, weft_loaded_kernel *kernel)
{
    const weft_kernel *defined = dlsym(((shared_object *)library)->handle, kernel->name);
    if (!defined)
        return cannot_load(worker, dlerror());
    kernel->step.kernel.on_cpu = defined->on_cpu;
    kernel->step.kernel.on_wide_cpu = defined->on_wide_cpu;
    return WEFT_OK;
}

static void unload(void *library)
{
    shared_object *object = library;
    if (object->handle)
        dlclose(object->handle);
    if (object->file)
        fclose(object->file);
    free(object);
}

const weft_module_ops weft_cpu_module_ops = {
    .target = target,
    .identify = weft_cc_identify,
    .compile = weft_cc_compile,
    .load = load,
    .bind = bind,
    .unload = unload,
};
