/* Kernels from text compile with NVRTC. A CPU context is given a back end that compiles for a GPU,
 * and that inspects the cubin in place of loading it, so no GPU is needed. */
#include "kernels/cuda/module_compile.h"
#include "kernels/module.h"
#include "lib/base/context.h"
#include "tests/module_text.h"

#include <weft/sweep.h>

static int compilations;
static const weft_block *cubin;

static bool cubin_has(const char *text, size_t bytes)
{
    for (size_t at = 0; at + bytes <= cubin->bytes; at++)
        if (memcmp((const char *)cubin->data + at, text, bytes) == 0)
            return true;
    return false;
}

/* An entry has a section of its own, under the name that it is looked up by. */
static bool has_entry(const char *prefix, const char *name)
{
    const char *section = test_format(".text.%s%s", prefix, name);
    return cubin_has(section, strlen(section) + 1);
}

static weft_status compile(weft_worker *worker, const char *source, weft_block *code, char **log)
{
    compilations++;
    return weft_nvrtc_compile(worker, source, code, log);
}

static weft_status load(weft_worker *worker, const weft_block *code, void **library)
{
    (void)worker, (void)library;
    cubin = code;
    return WEFT_OK;
}

static weft_status bind(weft_worker *worker, void *library, weft_loaded_kernel *kernel)
{
    (void)worker, (void)library;
    const char *name = kernel->name;
    bool step = kernel->listing.kind == WEFT_LISTED_STEP;
    CHECK(has_entry("weft_rows_2_", name) && has_entry("weft_rows_3_", name));
    CHECK(has_entry("weft_cells_2_", name) == step && has_entry("weft_cells_3_", name) == step);
    CHECK(has_entry("weft_bins_of_", name) == (kernel->listing.kind == WEFT_LISTED_BINS));
    CHECK(!step || (kernel->listing.view_bytes == 32 && kernel->listing.windows == WEFT_WINDOWS));
    return WEFT_OK;
}

static weft_context *compiling_context(weft_context *outer, int architecture)
{
    static const weft_module_ops ops = {
        weft_nvrtc_target, weft_nvrtc_identify, compile, load, bind, NULL};
    static weft_backend backend;
    backend = weft_cpu_backend;
    backend.module = &ops;
    weft_context *context;
    weft_context_options options = test_options();
    if (weft_context_create(weft_comm(outer), &options, &context) != WEFT_OK)
        test_abort("%s", weft_error(context));
    context->worker.ops = &backend;
    context->worker.architecture = architecture;
    compilations = 0;
    return context;
}

static void every_kind_has_its_entries(weft_context *outer)
{
    weft_context *context = compiling_context(outer, 90);
    weft_module *module;
    weft_module_options options = {.size = sizeof options, .cache = test_directory(outer)};
    if (CHECK_OK(weft_module_compile(context, kernels_text("#define WEFT_DOUBLE\n"), &options,
                                     &module))) {
        CHECK(strcmp(names_in(module), "gather_f64 jostle_f64 profile_f64 scatter_f64 ") == 0);
        const weft_step_kernel *step = weft_module_step_kernel(module, "jostle_f64");
        CHECK(step && step->bits == 64 && step->shown_offset == 24 && step->shown_bytes == 8);
        CHECK(has_entry("weft_bins_of_", "profile_f64"));
    }
    weft_context_destroy(context);
}

static void each_architecture_compiles_once(weft_context *outer)
{
    const char *text = "#include <float.h>\n#include <weft/kernel.h>\n#include <weft/variates.h>\n"
                       "#if __CUDA_ARCH__ == 800\nWEFT_KERNEL(for_80, k)\n"
                       "#else\nWEFT_KERNEL(for_90, k)\n#endif\n"
                       "{ WEFT_FIELD(k, float, \"x\")[k->row] = FLT_MAX; }";
    int rank = weft_rank(outer), architecture = rank % 2 ? 80 : 90;
    weft_module_options options = {.size = sizeof options, .cache = test_directory(outer)};
    for (int cached = 0; cached < 2; cached++) {
        weft_context *context = compiling_context(outer, architecture);
        weft_module *module;
        if (CHECK_OK(weft_module_compile(context, text, &options, &module)))
            CHECK(strcmp(names_in(module), test_format("for_%d ", architecture)) == 0);
        CHECK(compilations == (!cached && rank < 2));
        weft_context_destroy(context);
    }
}

static void errors_have_lines(weft_context *outer)
{
    weft_context *context = compiling_context(outer, 90);
    check_error_lines(context);
    weft_context_destroy(context);
}

static const test_case cases[] = {
    {"every kind of kernel has its entries", every_kind_has_its_entries,
     TEST_ONE_RANK | TEST_CPU_ONLY},
    {"each architecture compiles once", each_architecture_compiles_once,
     TEST_ALL_RANKS | TEST_CPU_ONLY},
    {"errors are at the user's lines", errors_have_lines, TEST_ONE_RANK | TEST_CPU_ONLY}};
TEST_MAIN(cases)
