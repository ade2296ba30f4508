/* Compiling users' kernels with NVRTC, to machine code for worker->architecture. */
#include "kernels/cuda/module_compile.h"

#include "kernels/embedded.h"
#include "kernels/mix.h"

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The arithmetic is that of weftcc. */
static const char *const options[] = {"--fmad=false", "--std=c++17", "--disable-warnings",
                                      "--device-as-default-execution-space",
                                      "--pre-include=kernels/cuda/standard.cuh"};

/* A text may include these. They are empty, since standard.cuh has come first. */
static const char *const standard_headers[] = {"float.h",  "limits.h", "math.h",  "stdbool.h",
                                               "stddef.h", "stdint.h", "string.h"};

enum {
    OPTIONS = sizeof options / sizeof *options,
    STANDARD_HEADERS = sizeof standard_headers / sizeof *standard_headers
};

uint64_t weft_nvrtc_target(const weft_worker *worker)
{
    return (uint64_t)worker->architecture;
}

weft_status weft_nvrtc_identify(weft_worker *worker, uint64_t *hash)
{
    (void)worker;
    int version[2] = {0, 0};
    nvrtcVersion(&version[0], &version[1]);
    *hash = weft_mix_bytes(0, version, sizeof version);
    for (int i = 0; i < OPTIONS; i++)
        *hash = weft_mix_bytes(*hash, options[i], strlen(options[i]) + 1);
    return WEFT_OK;
}

static nvrtcResult create(const char *source, nvrtcProgram *unit)
{
    int count = weft_embedded_count + STANDARD_HEADERS;
    const char **names = calloc(2 * (size_t)count, sizeof *names);
    if (!names)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    const char **texts = names + count;
    for (int i = 0; i < count; i++) {
        names[i] =
            i < STANDARD_HEADERS ? standard_headers[i] : weft_embedded_names[i - STANDARD_HEADERS];
        texts[i] = i < STANDARD_HEADERS ? "" : weft_embedded_texts[i - STANDARD_HEADERS];
    }
    nvrtcResult result = nvrtcCreateProgram(unit, source, "text.cu", count, texts, names);
    free(names);
    return result;
}

static nvrtcResult compile(nvrtcProgram unit, int architecture, weft_block *code)
{
    char target[32];
    snprintf(target, sizeof target, "-arch=sm_%d", architecture);
    const char *all[1 + OPTIONS] = {target};
    memcpy(all + 1, options, sizeof options);
    nvrtcResult result = nvrtcCompileProgram(unit, 1 + OPTIONS, all);
    if (result == NVRTC_SUCCESS)
        result = nvrtcGetCUBINSize(unit, &code->bytes);
    if (result != NVRTC_SUCCESS)
        return result;
    code->data = malloc(code->bytes);
    return code->data ? nvrtcGetCUBIN(unit, code->data) : NVRTC_ERROR_OUT_OF_MEMORY;
}

weft_status weft_nvrtc_compile(weft_worker *worker, const char *source, weft_block *code,
                               char **log)
{
    nvrtcProgram unit = NULL;
    nvrtcResult result = create(source, &unit);
    if (result == NVRTC_SUCCESS)
        result = compile(unit, worker->architecture, code);
    size_t bytes;
    if (unit && nvrtcGetProgramLogSize(unit, &bytes) == NVRTC_SUCCESS &&
        (*log = calloc(bytes + 1, 1)))
        nvrtcGetProgramLog(unit, *log);
    if (unit)
        nvrtcDestroyProgram(&unit);
    if (result == NVRTC_SUCCESS)
        return WEFT_OK;
    if (result == NVRTC_ERROR_COMPILATION && *log)
        return WEFT_ERROR_ARGUMENT;
    return weft_worker_fail(
        worker, result == NVRTC_ERROR_OUT_OF_MEMORY ? WEFT_ERROR_MEMORY : WEFT_ERROR_UNAVAILABLE,
        "NVRTC could not compile kernels for sm_%d (%s): %s", worker->architecture,
        nvrtcGetErrorString(result), *log ? *log : "");
}
