/* Kernels from C text, compiled at run time for the context's device. */
#ifndef WEFT_MODULE_H
#define WEFT_MODULE_H

#include <weft/context.h>
#include <weft/scope.h>

WEFT_BEGIN_C

typedef struct weft_module weft_module;

/* Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_module_options {
    size_t size;
    const char *file; /* where the text came from, for messages ["kernels"] */
    int line;         /* of the text's first line there [1] */
    /* A directory for compiled code [$WEFT_CACHE, else $XDG_CACHE_HOME/weft or ~/.cache/weft]. */
    const char *cache;
} weft_module_options;

/* Collective. Compiles the kernels that `text` defines, to the bits that weftcc gives. If it
 * includes none of weft's headers, <weft/bins.h> is included for it. The GPU needs NVRTC; the CPU
 * needs the C compiler $WEFT_CC, or else cc, and is WEFT_ERROR_UNAVAILABLE without it. A mistake in
 * the text is WEFT_ERROR_ARGUMENT, with the compiler's first errors. `options` may be NULL. The
 * module belongs to the context, and the same text gives the same module again. */
WEFT_API weft_status weft_module_compile(weft_context *context, const char *text,
                                         const weft_module_options *options, weft_module **module);

/* Local. The WEFT_KERNEL or WEFT_BINS_KERNEL of this name, and the WEFT_STEP_KERNEL; otherwise
 * NULL. They last as long as the module's context, and are for its tables. */
WEFT_API const weft_kernel *weft_module_kernel(const weft_module *module, const char *name);
WEFT_API const weft_step_kernel *weft_module_step_kernel(const weft_module *module,
                                                         const char *name);

/* Local. The index-th name of a kernel of any kind, in name order; otherwise NULL. */
WEFT_API const char *weft_module_name_at(const weft_module *module, int index);

WEFT_END_C

#endif
