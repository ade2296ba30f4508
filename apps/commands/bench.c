/* weft bench: times the building blocks beside their peers. The cases are in apps/bench/. */
#include "apps/bench/bench.h"

#include <string.h>

enum {
    OPTION_CSV = OPTION_OWN,
    OPTION_SHRINK,
    OPTION_REPEATS,
    OPTION_DIRECTORY,
    OPTION_LATENCY,
    OPTION_BANDWIDTH
};

static int help(void)
{
    say("Usage: weft bench [OPTION]... [CASE]...\n"
        "Time weft beside its peers, and check that their results agree. All cases run unless\n"
        "some are named; the part of a name before its '-' selects a group.\n\n"
        "  --csv              print CSV, with times in seconds and rates in units a second\n"
        "  --shrink N         divide the sizes by 2^N, for a quick check or a small device [0]\n"
        "  --repeats N        take the median of N timings, after a warm-up [9]\n"
        "  --directory DIR    where cases write their temporary files [.]\n"
        "  --latency N        microseconds for a round on the emulated network [50]\n"
        "  --bandwidth N      its GB/s [40]\n" COMMON_HELP
        "\n'ratio' is the peer's time over weft's. 'copy' is the bytes that must be read and\n"
        "written a second, as a share of those of a large copy.\n\nCases:\n");
    for (const bench_case *entry = bench_cases; entry->name; entry++)
        say("  %-18s %s%s\n", entry->name, entry->summary, entry->needs_gpu ? " (GPU)" : "");
    return STATUS_DONE;
}

static bool selects(const char *word, const bench_case *entry)
{
    size_t length = strlen(word);
    return strncmp(word, entry->name, length) == 0 &&
           (entry->name[length] == '\0' || entry->name[length] == '-');
}

static bool is_known(const char *word)
{
    for (const bench_case *entry = bench_cases; entry->name; entry++)
        if (selects(word, entry))
            return true;
    return false;
}

static bool is_wanted(const bench_case *entry, char **words)
{
    for (char **word = words; *word; word++)
        if (selects(*word, entry))
            return true;
    return !*words;
}

static weft_status run_step(bench_run *run, const char *name, weft_status (*step)(bench_run *))
{
    run->case_name = name;
    weft_status status = weft_agree(run->context, step(run));
    if (status != WEFT_OK && status != WEFT_ERROR_LOST)
        complain("case %s failed%s", name,
                 status == WEFT_ERROR_MEMORY ? "; --shrink makes it smaller" : "");
    if (status == WEFT_OK)
        weft_context_clear(run->context);
    if (status != WEFT_ERROR_LOST)
        bench_release(run);
    return status;
}

static weft_status run_cases(bench_run *run, char **words)
{
    run->on_gpu = weft_context_describe(run->context)->device == WEFT_DEVICE_CUDA;
    WEFT_TRY(run_step(run, "copy", bench_calibrate));
    bench_print_heading(run);
    for (const bench_case *entry = bench_cases; entry->name; entry++) {
        if (!is_wanted(entry, words))
            continue;
        if (entry->needs_gpu && !run->on_gpu)
            complain("skipped %s, which needs a GPU", entry->name);
        else
            WEFT_TRY(run_step(run, entry->name, entry->run));
    }
    if (run->disagreements)
        return weft_fail(run->context, WEFT_ERROR_KERNEL, "%d result(s) are wrong",
                         run->disagreements);
    return WEFT_OK;
}

static bool read_option(int code, bench_run *run, weft_context_options *options)
{
    int64_t value;
    if (code == OPTION_CSV) {
        run->csv = true;
    } else if (code == OPTION_DIRECTORY) {
        run->directory = optarg;
    } else if (code == OPTION_SHRINK && read_count("--shrink", optarg, 0, 40, &value)) {
        run->shrink = (int)value;
    } else if (code == OPTION_REPEATS &&
               read_count("--repeats", optarg, 1, BENCH_REPEATS_MAX, &value)) {
        run->repeats = (int)value;
    } else if (code == OPTION_LATENCY && read_count("--latency", optarg, 0, 1000000, &value)) {
        run->latency = 1e-6 * (double)value;
    } else if (code == OPTION_BANDWIDTH && read_count("--bandwidth", optarg, 1, 1000000, &value)) {
        run->bandwidth = 1e9 * (double)value;
    } else {
        return read_context_option(code, optarg, options);
    }
    return true;
}

int bench_command(int argc, char **argv)
{
    static const struct option known[] = {{"csv", no_argument, NULL, OPTION_CSV},
                                          {"shrink", required_argument, NULL, OPTION_SHRINK},
                                          {"repeats", required_argument, NULL, OPTION_REPEATS},
                                          {"directory", required_argument, NULL, OPTION_DIRECTORY},
                                          {"latency", required_argument, NULL, OPTION_LATENCY},
                                          {"bandwidth", required_argument, NULL, OPTION_BANDWIDTH},
                                          COMMON_OPTIONS,
                                          {0}};
    weft_context_options options = {.size = sizeof options};
    bench_run run = {.repeats = 9, .directory = ".", .latency = 50e-6, .bandwidth = 40e9};
    for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (code == 'h')
            return help();
        if (!read_option(code, &run, &options))
            return usage_hint();
    }
    for (int i = optind; i < argc; i++)
        if (!is_known(argv[i]))
            return usage_error("unknown case '%s'", argv[i]);

    weft_status status = command_context(&options, &run.context);
    if (status == WEFT_OK)
        status = run_cases(&run, argv + optind);
    return command_end(run.context, status);
}
