/* The headers that kernels include, as the build embeds them: see kernels/embed.sh. */
#ifndef WEFT_KERNELS_EMBEDDED_H
#define WEFT_KERNELS_EMBEDDED_H

#include <weft/portable.h>

WEFT_BEGIN_C

extern const int weft_embedded_count;
extern const char *const weft_embedded_names[], *const weft_embedded_texts[];

WEFT_END_C

#endif
