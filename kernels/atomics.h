/* Updates that are atomic on a GPU, and plain on the CPU's one thread. Each returns what the word
 * held. To claim a word is to store the value there if it holds 0. */
#ifndef WEFT_KERNELS_ATOMICS_H
#define WEFT_KERNELS_ATOMICS_H

#include <weft/math.h>

WEFT_INLINE uint32_t weft_count_up(uint32_t *counter)
{
    return WEFT_DEVICE_OR_HOST(atomicAdd(counter, 1), (*counter)++);
}

/* The same for a counter that many lanes are likely to share. */
WEFT_INLINE uint32_t weft_count_up_together(uint32_t *counter)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
    uint32_t lanes = __match_any_sync(__activemask(), (unsigned long long)counter);
    uint32_t earlier = __popc(lanes & ((1U << threadIdx.x % 32) - 1));
    uint32_t held = earlier ? 0 : atomicAdd(counter, __popc(lanes));
    return __shfl_sync(lanes, held, __ffs(lanes) - 1) + earlier;
#else
    return weft_count_up(counter);
#endif
}

WEFT_INLINE uint64_t weft_add_64(uint64_t *counter, uint64_t more)
{
    return WEFT_DEVICE_OR_HOST(atomicAdd((unsigned long long *)counter, more),
                               (*counter += more) - more);
}

WEFT_INLINE uint64_t weft_count_up_64(uint64_t *counter)
{
    return weft_add_64(counter, 1);
}

WEFT_INLINE uint32_t weft_raise(uint32_t *word, uint32_t value)
{
#ifdef __CUDA_ARCH__
    return atomicMax(word, value);
#else
    uint32_t held = *word;
    *word = held > value ? held : value;
    return held;
#endif
}

WEFT_INLINE uint32_t weft_claim_32(uint32_t *word, uint32_t value)
{
    return WEFT_DEVICE_OR_HOST(atomicCAS(word, 0, value), *word ? *word : (*word = value, 0));
}

WEFT_INLINE uint64_t weft_claim_64(uint64_t *word, uint64_t value)
{
    return WEFT_DEVICE_OR_HOST(atomicCAS((unsigned long long *)word, 0, value),
                               *word ? *word : (*word = value, 0));
}

#endif
