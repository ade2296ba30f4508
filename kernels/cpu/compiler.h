/* Running the C compiler: `identify` and `compile` of kernels/module.h. */
#ifndef WEFT_KERNELS_CPU_COMPILER_H
#define WEFT_KERNELS_CPU_COMPILER_H

#include "kernels/backend.h"

weft_status weft_cc_identify(weft_worker *worker, uint64_t *hash);
weft_status weft_cc_compile(weft_worker *worker, const char *source, weft_block *code, char **log);

#endif
