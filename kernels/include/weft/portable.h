/* What lets one source compile as C11, as C++, under nvcc and under NVRTC. */
#ifndef WEFT_PORTABLE_H
#define WEFT_PORTABLE_H

#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#else
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

/* WEFT_FUNCTION marks a function for host and device, WEFT_INLINE one that only kernels call.
 * WEFT_HOST is 0 while a model's source is compiled for the GPU: its host code goes under
 * #if WEFT_HOST. */
#ifdef __CUDACC__
#define WEFT_FUNCTION static __host__ __device__ __forceinline__
#define WEFT_INLINE static __device__ __forceinline__
#ifdef __CUDA_ARCH__
#define WEFT_UNROLL _Pragma("unroll")
#else
#define WEFT_UNROLL /* nvcc would hand the pragma to a host compiler that does not know it */
#endif
#define WEFT_NO_UNROLL _Pragma("unroll 1")
#define WEFT_HOST 0
#else
#define WEFT_FUNCTION static inline __attribute__((always_inline, unused))
#define WEFT_INLINE WEFT_FUNCTION
#define WEFT_UNROLL _Pragma("GCC unroll 32")
#define WEFT_NO_UNROLL
#define WEFT_HOST 1
#endif

#ifdef __cplusplus
#define WEFT_BEGIN_C extern "C" {
#define WEFT_END_C }
#else
#define WEFT_BEGIN_C
#define WEFT_END_C
#endif

#define WEFT_API __attribute__((visibility("default")))
/* For a function whose own name, as a symbol, serves programs that were built for release 0.1. */
#define WEFT_SYMBOL(name) __asm__(#name)

#endif
