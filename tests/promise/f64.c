/* The features' kernels again, for boxes of 64 bits. */
#define WEFT_DOUBLE
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "tests/promise/batches.c"
#include "tests/promise/links.c"
#include "tests/promise/motion.c"
#include "tests/promise/neighbours.c"
#include "tests/promise/refresh.c"
#include "tests/promise/steps.c"
/* NOLINTEND(bugprone-suspicious-include) */
