/* Launching a kernel while the one before it drains, which saves about a microsecond on sm_90 and
 * later. Include <weft/kernel.h>. */
#ifndef WEFT_CHAIN_H
#define WEFT_CHAIN_H

#include <weft/portable.h>

#ifdef __CUDACC__

/* A kernel for weft_chain starts with this. Afterwards all is as after an ordinary launch. */
WEFT_INLINE void weft_chain_wait(void)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

#endif

#if defined(__CUDACC__) && !defined(__CUDACC_RTC__)

struct weft_shape {
    dim3 blocks;
    unsigned threads;
    size_t shared_bytes;
};

static inline cudaLaunchAttribute weft_chain_attribute(void)
{
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    return early;
}

/* `attribute` may be null. */
static inline cudaLaunchConfig_t weft_configuration(weft_shape shape, void *stream,
                                                    cudaLaunchAttribute *attribute)
{
    return {shape.blocks,         shape.threads, shape.shared_bytes,
            (cudaStream_t)stream, attribute,     attribute != nullptr};
}

/* Only code that was compiled for sm_90 or later has that wait, whichever GPU it runs on. Code that
 * was not optimised keeps static shared memory that it never uses, and so needs leave for more. */
template <auto kernel> static bool weft_chain_allowed(bool shares)
{
    static thread_local int asked = -1;
    static thread_local bool allowed;
    int device = -1;
    cudaGetDevice(&device);
    if (device != asked) {
        cudaFuncAttributes built = {};
        allowed = cudaFuncGetAttributes(&built, kernel) == cudaSuccess && built.ptxVersion >= 90;
        if (shares && built.sharedSizeBytes)
            cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, 48 * 1024);
        asked = device;
    }
    return allowed;
}

template <auto kernel, class... Arguments>
static cudaError_t weft_chain_with(weft_shape shape, void *stream, const Arguments &...arguments)
{
    cudaLaunchAttribute early = weft_chain_attribute();
    cudaLaunchConfig_t launch = weft_configuration(
        shape, stream, weft_chain_allowed<kernel>(shape.shared_bytes > 0) ? &early : nullptr);
    return cudaLaunchKernelEx(&launch, kernel, arguments...);
}

template <auto kernel, class... Arguments>
static cudaError_t weft_chain(unsigned blocks, unsigned threads, void *stream,
                              const Arguments &...arguments)
{
    return weft_chain_with<kernel>({blocks, threads, 0}, stream, arguments...);
}

#endif

#endif
