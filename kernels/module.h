/* Compiling users' kernels at run time, and loading them. All of it is work on the host. Code is an
 * ELF image in host memory: a shared object for the CPU, and a cubin for a GPU. */
#ifndef WEFT_KERNELS_MODULE_H
#define WEFT_KERNELS_MODULE_H

#include "kernels/backend.h"

#include <weft/listing.h>
#include <weft/scope.h>

WEFT_BEGIN_C

/* One kernel of loaded code. Its name follows it in memory, so that a launch finds it from
 * weft_scope.kernel, which is that address. */
typedef struct weft_loaded_kernel {
    const char *name;
    weft_listing listing;
    weft_step_kernel step; /* of a kernel of another kind, only step.kernel is used */

    /* On a GPU. The entries are for 2 and for 3 dimensions. */
    const void *on_rows[2];  /* a thread takes one row: in a step kernel, with kept lists */
    const void *on_cells[2]; /* of a step kernel */
    const void *on_bins;     /* of a bins kernel, of which so many blocks fit on the GPU */
    int resident_blocks;
    bool chained;
} weft_loaded_kernel;

typedef struct weft_module_ops {
    /* Ranks with the same target can load each other's code. */
    uint64_t (*target)(const weft_worker *worker);
    /* Hashes the compiler and its options, without running it. */
    weft_status (*identify)(weft_worker *worker, uint64_t *hash);
    /* If the compiler refuses the source, the status is WEFT_ERROR_ARGUMENT, and *log is what it
     * said in place of a message. Whatever the status, the caller frees code->data and *log. */
    weft_status (*compile)(weft_worker *worker, const char *source, weft_block *code, char **log);
    /* The code outlasts the library. Whatever the status, a library that is set must be unloaded.
     */
    weft_status (*load)(weft_worker *worker, const weft_block *code, void **library);
    /* Fills in the entries of a kernel that has its name and listing. */
    weft_status (*bind)(weft_worker *worker, void *library, weft_loaded_kernel *kernel);
    /* None of its kernels is still queued. */
    void (*unload)(void *library);
} weft_module_ops;

extern const weft_module_ops weft_cpu_module_ops, weft_cuda_module_ops;

WEFT_END_C

#endif
