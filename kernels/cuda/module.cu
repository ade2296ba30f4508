/* Loading and launching users' kernels that NVRTC has compiled. Each launch has the shape that the
 * headers give to a kernel from nvcc. */
#include "kernels/cuda/common.cuh"
#include "kernels/cuda/module_compile.h"
#include "kernels/module.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <weft/bins.h>

namespace
{

const weft_loaded_kernel *kernel_of(const weft_scope *scope)
{
    return static_cast<const weft_loaded_kernel *>(scope->kernel) - 1;
}

/* The entry's one parameter is copied from `scope`. */
int start(const void *entry, weft_shape shape, bool chained, const void *scope, void *stream)
{
    cudaLaunchAttribute early = weft_chain_attribute();
    cudaLaunchConfig_t launch = weft_configuration(shape, stream, chained ? &early : nullptr);
    void *parameter = const_cast<void *>(scope);
    return cudaLaunchKernelExC(&launch, entry, &parameter);
}

int launch_plain(const weft_scope *scope, void *stream)
{
    const weft_loaded_kernel *kernel = kernel_of(scope);
    return start(kernel->on_rows[scope->frame.dimensions != 2],
                 weft_rows_shape(scope, kernel->listing.block), kernel->chained, scope, stream);
}

int launch_bins(const weft_scope *scope, void *stream)
{
    const weft_loaded_kernel *kernel = kernel_of(scope);
    if (!weft_may_gather_bins(scope) || !kernel->resident_blocks)
        return launch_plain(scope, stream);
    return start(kernel->on_bins, weft_bins_shape(scope, kernel->resident_blocks), false, scope,
                 stream);
}

int launch_step(const weft_scope *scope, void *stream)
{
    const weft_loaded_kernel *kernel = kernel_of(scope);
    weft_step_scope step = *reinterpret_cast<const weft_step_scope *>(scope);
    if (step.kept)
        return launch_plain(scope, stream);
    weft_shape shape = weft_cells_shape(&step, kernel->listing.view_bytes, kernel->listing.windows);
    if (!shape.blocks.x)
        return cudaSuccess;
    return start(kernel->on_cells[scope->frame.dimensions != 2], shape, kernel->chained, &step,
                 stream);
}

weft_status load(weft_worker *worker, const weft_block *code, void **library)
{
    cudaLibrary_t loaded;
    WEFT_TRY(checked(
        worker, cudaLibraryLoadData(&loaded, code->data, nullptr, nullptr, 0, nullptr, nullptr, 0),
        "loading kernels"));
    *library = loaded;
    return WEFT_OK;
}

/* Asking for its attributes loads an entry now, where a failure is agreed, and not at a launch. */
weft_status find_entry(weft_worker *worker, void *library, const char *prefix, const char *name,
                       const void **entry)
{
    size_t bytes = strlen(prefix) + strlen(name) + 1;
    char *symbol = static_cast<char *>(malloc(bytes));
    if (!symbol)
        return weft_worker_fail(worker, WEFT_ERROR_MEMORY, "host memory ran out");
    snprintf(symbol, bytes, "%s%s", prefix, name);
    cudaKernel_t found = nullptr;
    cudaError_t error = cudaLibraryGetKernel(&found, static_cast<cudaLibrary_t>(library), symbol);
    free(symbol);
    *entry = found;
    cudaFuncAttributes attributes;
    if (error == cudaSuccess)
        error = cudaFuncGetAttributes(&attributes, *entry);
    return checked(worker, error, "loading a kernel");
}

weft_status bind(weft_worker *worker, void *library, weft_loaded_kernel *kernel)
{
    const char *name = kernel->name;
    kernel->chained = worker->architecture >= 90;
    kernel->step.kernel.on_gpu = launch_plain;
    WEFT_TRY(find_entry(worker, library, "weft_rows_2_", name, &kernel->on_rows[0]));
    WEFT_TRY(find_entry(worker, library, "weft_rows_3_", name, &kernel->on_rows[1]));
    if (kernel->listing.kind == WEFT_LISTED_STEP) {
        kernel->step.kernel.on_gpu = launch_step;
        WEFT_TRY(find_entry(worker, library, "weft_cells_2_", name, &kernel->on_cells[0]));
        WEFT_TRY(find_entry(worker, library, "weft_cells_3_", name, &kernel->on_cells[1]));
    } else if (kernel->listing.kind == WEFT_LISTED_BINS) {
        kernel->step.kernel.on_gpu = launch_bins;
        WEFT_TRY(find_entry(worker, library, "weft_bins_of_", name, &kernel->on_bins));
        kernel->resident_blocks = weft_count_resident_blocks(kernel->on_bins, worker->index);
    }
    return launched(worker, "loading a kernel");
}

void unload(void *library)
{
    cudaLibraryUnload(static_cast<cudaLibrary_t>(library));
}

} // namespace

extern "C" const weft_module_ops weft_cuda_module_ops = {
    .target = weft_nvrtc_target,
    .identify = weft_nvrtc_identify,
    .compile = weft_nvrtc_compile,
    .load = load,
    .bind = bind,
    .unload = unload,
};
