/* tests/module.c's kernels in double precision. */
#define WEFT_DOUBLE
#include "tests/module_kernels.h"
