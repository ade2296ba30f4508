/* Kernels from text: the bits of the same kernels from weftcc, the cache, and errors. */
#include "tests/module_kernels.h"

#if WEFT_HOST
#include "tests/module_text.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

extern const weft_kernel scatter_f64, gather_f64, profile_f64;
extern const weft_step_kernel jostle_f64;

typedef struct kernels {
    const weft_kernel *scatter, *gather, *profile;
    const weft_step_kernel *jostle;
} kernels;

static const char small_text[] = "WEFT_KERNEL(refuse, k) { WEFT_FAIL(k, \"no\"); }";

static weft_context *another_context(weft_context *context)
{
    weft_context *another;
    weft_context_options options = test_options();
    if (weft_context_create(weft_comm(context), &options, &another) != WEFT_OK)
        test_abort("%s", weft_error(another));
    return another;
}

/* With three rows to a cell, a GPU's blocks stage them. */
static weft_status simulate(weft_context *context, kernels with, int dimensions, int bits,
                            double skin, uint64_t *digest)
{
    static const weft_member members[] = {
        WEFT_TOKEN_MEMBER(bead, token), WEFT_MEMBER(bead, charge, WEFT_F32), {0}};
    const weft_layout shown = {
        .size = sizeof shown, .record_bytes = sizeof(bead), .members = members};
    const double side = dimensions == 2 ? 32 : test_on_gpu() ? 32 : 8;
    weft_box box = {
        .size = sizeof box, .dimensions = dimensions, .bits = bits, .upper = {side, side, side}};
    weft_space_options options = {.size = sizeof options, .radius = 1, .skin = skin};
    weft_table *table;
    weft_space *space;
    double bins[5];
    weft_context_clear(context);
    WEFT_TRY(weft_value_set(context, "side", WEFT_F64, 1, 0, &side));
    WEFT_TRY(weft_tally_add_bins(context, "profile", WEFT_SUMS, 5, 0x1p-20));
    WEFT_TRY(weft_table_open(context, "beads", NULL, &table));
    WEFT_TRY(weft_table_add_position(table, &box));
    WEFT_TRY(weft_table_add(table, "charge", WEFT_F32, 1, 0));
    WEFT_TRY(weft_table_add(table, "density", WEFT_F64, 1, 0));
    WEFT_TRY(weft_table_generate(table, (int64_t)(3 * side * side * (dimensions == 3 ? side : 1))));
    WEFT_TRY(weft_launch(table, with.scatter));
    WEFT_TRY(weft_space_create(table, &options, &space));
    WEFT_TRY(weft_space_show(table, &shown));
    WEFT_TRY(weft_space_advance(space));
    weft_step_call call = {table, table, with.jostle};
    WEFT_TRY(weft_launch_steps(
        space, &(weft_steps){.size = sizeof(weft_steps), .calls = &call, .call_count = 1}, 3));
    WEFT_TRY(weft_space_update(space));
    WEFT_TRY(weft_launch_neighbours(table, table, with.gather));
    WEFT_TRY(weft_launch(table, with.profile));
    WEFT_TRY(weft_launch_neighbours(table, table, with.profile));
    WEFT_TRY(weft_tallies_take(context, &(weft_take){.name = "profile", .bins = bins}, 1));
    CHECK(bins[0] > 0);
    WEFT_TRY(weft_value_set(context, "bins", WEFT_F64, 5, 0, bins));
    return weft_digest(context, digest);
}

static void compare(weft_context *context, kernels built, const char *opening, const char *ending,
                    int bits)
{
    const weft_module *module = test_module(context, kernels_text(opening));
    kernels made = {weft_module_kernel(module, test_format("scatter%s", ending)),
                    weft_module_kernel(module, test_format("gather%s", ending)),
                    weft_module_kernel(module, test_format("profile%s", ending)),
                    weft_module_step_kernel(module, test_format("jostle%s", ending))};
    /* A copy serves too, and this one has the CPU take the entry that it would not choose. */
    weft_kernel narrow = *made.gather;
    narrow.on_wide_cpu = narrow.on_cpu;
    for (int variant = 0; variant < 4; variant++) {
        int dimensions = 2 + variant / 2;
        double skin = variant % 2 ? 0.3 : 0;
        kernels with = made;
        with.gather = variant % 2 ? &narrow : made.gather;
        uint64_t expected = 0, found = 1;
        CHECK_OK(simulate(context, built, dimensions, bits, skin, &expected));
        CHECK_OK(simulate(context, with, dimensions, bits, skin, &found));
        CHECK_THAT(found == expected, "in %d dimensions, with a skin of %g", dimensions, skin);
    }
}

static void same_bits(weft_context *context)
{
    compare(context, (kernels){&scatter, &gather, &profile, &jostle}, "#define WEFT_BLOCK 256\n",
            "", 32);
}

static void same_bits_f64(weft_context *context)
{
    compare(context, (kernels){&scatter_f64, &gather_f64, &profile_f64, &jostle_f64},
            "#define WEFT_DOUBLE\n", "_f64", 64);
}

static void finds_by_name(weft_context *context)
{
    const char *text = kernels_text("#define WEFT_BLOCKS_AT_ONCE 8\n");
    const weft_module *module = test_module(context, text);
    CHECK(strcmp(names_in(module), "gather jostle profile scatter ") == 0);
    CHECK(!weft_module_name_at(module, -1) && !weft_module_kernel(module, "absent"));
    CHECK(!weft_module_kernel(module, "jostle") && !weft_module_step_kernel(module, "gather"));
    CHECK(test_module(context, text) == module);
    CHECK(!weft_module_name_at(test_module(context, ""), 0));
}

static void faults_name_the_kernel(weft_context *outer)
{
    weft_context *context = another_context(outer);
    const weft_kernel *refuse = weft_module_kernel(test_module(context, small_text), "refuse");
    weft_table *table;
    CHECK_OK(weft_table_open(context, NULL, NULL, &table));
    CHECK_OK(weft_table_generate(table, 1));
    CHECK_OK(weft_launch(table, refuse));
    CHECK(weft_sync(context) == WEFT_ERROR_KERNEL);
    CHECK(strcmp(weft_error(context), "in refuse, at id 1: no") == 0);
    /* This fault is still to be reported when the module ends. */
    CHECK_OK(weft_launch(table, refuse));
    weft_context_destroy(context);
}

static void write_text(const char *path, const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        test_abort("cannot write %s", path);
}

/* Compiles in a new context, and returns how often the compiler has run so far. */
static int runs_after(weft_context *outer, const char *text, const char *cache, const char *runs)
{
    weft_context *context = another_context(outer);
    weft_module *module;
    weft_module_options options = {.size = sizeof options, .cache = cache};
    if (CHECK_OK(weft_module_compile(context, text, &options, &module)))
        CHECK(weft_module_kernel(module, "refuse"));
    weft_context_destroy(context);
    struct stat about;
    int count = stat(runs, &about) == 0 ? (int)about.st_size : 0;
    CHECK_OK(weft_agree(outer, WEFT_OK));
    return count;
}

static void compiles_only_when_it_must(weft_context *context)
{
    const char *directory = test_directory(context), *runs = test_format("%s/runs", directory);
    const char *script = test_format("%s/cc", directory),
               *cache = test_format("%s/a b/c", directory);
    bool first = weft_rank(context) == 0;
    if (first) {
        write_text(script, "w", test_format("#!/bin/sh\necho >>'%s'\nexec cc \"$@\"\n", runs));
        chmod(script, 0700);
    }
    /* The other ranks have no compiler. */
    setenv("WEFT_CC", first ? script : "/absent/cc", 1);
    CHECK(runs_after(context, small_text, cache, runs) == 1);
    setenv("WEFT_CACHE", cache, 1);
    CHECK(runs_after(context, small_text, NULL, runs) == 1);
    unsetenv("WEFT_CACHE");

    glob_t entries = {0};
    if (first &&
        CHECK(glob(test_format("%s/*", cache), 0, NULL, &entries) == 0 && entries.gl_pathc == 1))
        write_text(entries.gl_pathv[0], "r+", "damage within the code");
    globfree(&entries);
    CHECK(runs_after(context, small_text, cache, runs) == 2);
    CHECK(runs_after(context, small_text, cache, runs) == 2);
    CHECK(runs_after(context, small_text, test_format("%s/within a file", script), runs) == 3);
    setenv("WEFT_CC", test_format("%s -g0", script), 1);
    CHECK(runs_after(context, small_text, cache, runs) == 4);
    unsetenv("WEFT_CC");
}

static void needs_a_compiler(weft_context *context)
{
    weft_module *module;
    weft_module_options options = {.size = sizeof options, .cache = test_directory(context)};
    setenv("WEFT_CC", "absent-cc -O1", 1);
    CHECK_FAILS(weft_module_compile(context, ";", &options, &module), WEFT_ERROR_UNAVAILABLE,
                "'absent-cc' was not found");
    setenv("WEFT_CC", "false", 1);
    CHECK_FAILS(weft_module_compile(context, ";", &options, &module), WEFT_ERROR_UNAVAILABLE,
                "made no code");
    unsetenv("WEFT_CC");
}

static void refuses_what_would_differ_or_not_load(weft_context *context)
{
    weft_module *module;
    weft_module_options options = {.size = sizeof options, .cache = test_directory(context)};
    CHECK_FAILS(weft_module_compile(
                    context, "#include <weft/portable.h>\nfloat f(float x) { return x * 0.1 + 1; }",
                    &options, &module),
                WEFT_ERROR_ARGUMENT, "kernels:2:");
    CHECK_FAILS(
        weft_module_compile(
            context,
            "#include <weft/portable.h>\nint quokka(void);\nint f(void) { return quokka(); }",
            &options, &module),
        WEFT_ERROR_ARGUMENT, "quokka");
}

static void refuses_bad_arguments(weft_context *context)
{
    weft_module *module;
    bool last = weft_rank(context) == weft_ranks(context) - 1;
    weft_module_options options = {.cache = test_directory(context)};
    CHECK_FAILS(weft_module_compile(context, "", &options, &module), WEFT_ERROR_ARGUMENT,
                "weft_module_options.size");
    options.size = sizeof options;
    CHECK_FAILS(weft_module_compile(context, last ? NULL : "", &options, &module),
                WEFT_ERROR_ARGUMENT, "NULL");
    if (weft_ranks(context) > 1)
        CHECK_FAILS(weft_module_compile(context, last ? " " : "", &options, &module),
                    WEFT_ERROR_ARGUMENT, "differ in the text");
    options.line = -last;
    CHECK_FAILS(weft_module_compile(context, "", &options, &module), WEFT_ERROR_ARGUMENT,
                "negative");
}

static void stays_on_its_device(weft_context *context)
{
    weft_context *cpu;
    weft_table *table;
    weft_context_options options = {.size = sizeof options, .device = WEFT_DEVICE_CPU};
    CHECK_OK(weft_context_create(MPI_COMM_SELF, &options, &cpu));
    CHECK_OK(weft_table_open(cpu, NULL, NULL, &table));
    CHECK(weft_launch(table, weft_module_kernel(test_module(context, small_text), "refuse")) ==
          WEFT_ERROR_ARGUMENT);
    weft_context_destroy(cpu);
}

static const test_case cases[] = {
    {"text gives weftcc's bits", same_bits, 0},
    {"text gives weftcc's bits in double precision", same_bits_f64, 0},
    {"kernels are found by name and kind", finds_by_name, TEST_ONE_RANK},
    {"faults name the kernel", faults_name_the_kernel, TEST_ONE_RANK},
    {"one rank compiles, and only when it must", compiles_only_when_it_must,
     TEST_ALL_RANKS | TEST_CPU_ONLY},
    {"errors are at the user's lines", check_error_lines, TEST_ALL_RANKS},
    {"a missing compiler is named", needs_a_compiler, TEST_CPU_ONLY},
    {"promotions and undefined functions are refused", refuses_what_would_differ_or_not_load,
     TEST_ONE_RANK | TEST_CPU_ONLY},
    {"bad arguments are refused", refuses_bad_arguments, 0},
    {"a GPU's kernel is refused on the CPU", stays_on_its_device, TEST_ONE_RANK | TEST_GPU_ONLY}};
TEST_MAIN(cases)
#endif
