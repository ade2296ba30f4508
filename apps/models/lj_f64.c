/* lj's kernels again, in double precision. */
#define WEFT_DOUBLE
#define WEFT_BLOCKS_AT_ONCE 5
/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "apps/models/lj_general.c"
#include "apps/models/lj_kernels.c"
#include "apps/models/structure_kernels.c"
/* NOLINTEND(bugprone-suspicious-include) */
