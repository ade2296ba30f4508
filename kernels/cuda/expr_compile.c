/* Compiling with NVRTC. The result is machine code, which even a driver older than NVRTC loads. */
#include "kernels/cuda/expr_compile.h"

#include "kernels/embedded.h"

#include <nvrtc.h>
#include <stdlib.h>

static weft_status out_of_memory(weft_worker *worker)
{
    return weft_worker_fail(worker, WEFT_ERROR_MEMORY,
                            "host memory ran out while compiling an expression");
}

static weft_status failure(weft_worker *worker, nvrtcProgram unit, nvrtcResult result)
{
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return out_of_memory(worker);
    size_t bytes = 0;
    char *log =
        unit && nvrtcGetProgramLogSize(unit, &bytes) == NVRTC_SUCCESS ? calloc(bytes + 1, 1) : NULL;
    if (log)
        nvrtcGetProgramLog(unit, log);
    weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE,
                     "NVRTC could not compile an expression for sm_%d (%s): %s",
                     worker->architecture, nvrtcGetErrorString(result), log ? log : "");
    free(log);
    return WEFT_ERROR_UNAVAILABLE;
}

static nvrtcResult compile(nvrtcProgram unit, int architecture, void **cubin)
{
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d", architecture);
    const char *const options[] = {target, "--fmad=false", "--std=c++17", "--disable-warnings"};
    nvrtcResult result = nvrtcCompileProgram(unit, sizeof options / sizeof *options, options);
    size_t bytes = 0;
    if (result == NVRTC_SUCCESS)
        result = nvrtcGetCUBINSize(unit, &bytes);
    if (result != NVRTC_SUCCESS)
        return result;
    *cubin = malloc(bytes);
    return *cubin ? nvrtcGetCUBIN(unit, *cubin) : NVRTC_ERROR_OUT_OF_MEMORY;
}

static weft_status compile_source(weft_worker *worker, const char *source, void **cubin)
{
    nvrtcProgram unit = NULL;
    nvrtcResult result = nvrtcCreateProgram(&unit, source, "expression.cu", weft_embedded_count,
                                            weft_embedded_texts, weft_embedded_names);
    if (result == NVRTC_SUCCESS)
        result = compile(unit, worker->architecture, cubin);
    weft_status status = result == NVRTC_SUCCESS ? WEFT_OK : failure(worker, unit, result);
    if (unit)
        nvrtcDestroyProgram(&unit);
    return status;
}

weft_status weft_expr_cubin(weft_worker *worker, const weft_program *program, void **cubin)
{
    char *source = NULL;
    size_t bytes;
    *cubin = NULL;
    FILE *out = open_memstream(&source, &bytes);
    if (!out)
        return out_of_memory(worker);
    weft_expr_write_source(out, program);
    bool written = !ferror(out);
    written &= fclose(out) == 0;
    weft_status status = written ? compile_source(worker, source, cubin) : out_of_memory(worker);
    free(source);
    if (status != WEFT_OK) {
        free(*cubin);
        *cubin = NULL;
    }
    return status;
}
