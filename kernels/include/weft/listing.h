/* How code that weft_module_compile has made tells what kernels it has. Include <weft/kernel.h>. */
#ifndef WEFT_LISTING_H
#define WEFT_LISTING_H

#include <weft/portable.h>

typedef enum weft_listed_kind {
    WEFT_LISTED_PLAIN = 1, /* a listing of zeros would take no room in the code */
    WEFT_LISTED_BINS,
    WEFT_LISTED_STEP
} weft_listed_kind;

/* Each kernel has one, whose symbol is this prefix and its name. It holds no address, so it can be
 * read from code that has not been loaded. */
#define WEFT_LISTING_PREFIX "weft_listed_"
typedef struct weft_listing {
    uint32_t kind;
    /* Of a step kernel: as in weft_step_kernel, its WEFT_VIEW_BYTES, and WEFT_WINDOWS. */
    uint32_t bits, shown_offset, shown_bytes, view_bytes, windows;
} weft_listing;

#if defined(__CUDACC_RTC__)
#define WEFT_LISTING(name, ...)                                                                    \
    extern "C" __device__ const weft_listing weft_listed_##name = {__VA_ARGS__};
#elif defined(WEFT_IN_MODULE)
#define WEFT_LISTING(name, ...) const weft_listing weft_listed_##name = {__VA_ARGS__};
#else
#define WEFT_LISTING(name, ...)
#endif

#define WEFT_STEP_LISTING(name, T)                                                                 \
    WEFT_LISTING(name, WEFT_LISTED_STEP, 8 * sizeof(weft_fixed), WEFT_SHOWN_OFFSET(T), sizeof(T),  \
                 WEFT_VIEW_BYTES(T), WEFT_WINDOWS)

#endif
