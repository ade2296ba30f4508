/* From a user's text to a cubin: `target`, `identify` and `compile` of kernels/module.h. None of
 * this needs a GPU or a driver. */
#ifndef WEFT_KERNELS_CUDA_MODULE_COMPILE_H
#define WEFT_KERNELS_CUDA_MODULE_COMPILE_H

#include "kernels/backend.h"

WEFT_BEGIN_C

uint64_t weft_nvrtc_target(const weft_worker *worker);
weft_status weft_nvrtc_identify(weft_worker *worker, uint64_t *hash);
weft_status weft_nvrtc_compile(weft_worker *worker, const char *source, weft_block *code,
                               char **log);

WEFT_END_C

#endif
