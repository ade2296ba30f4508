/* The cases of `weft bench`, in the order they run. */
#include "apps/bench/bench.h"

#ifdef HAVE_CUDA
#define ON_GPU(function) function, true
#else
#define ON_GPU(function) NULL, true
#endif
#define ANYWHERE(function) function, false

const bench_case bench_cases[] = {
    {"copy", ANYWHERE(bench_copy), "the device's own copy, to show the noise"},
    /* Fields */
    {"fields", ON_GPU(bench_fields), "fields found by name, beside raw pointers"},

    /* Tallies */
    {"tally-bins", ON_GPU(bench_bins), "2^26 rows into 1,000 and 2^21 bins, beside float atomics"},
    {"tally-log", ANYWHERE(bench_logging), "dpd logging every step, beside not logging"},

/* Random numbers */
#if defined(HAVE_CURAND) || !defined(HAVE_CUDA)
    {"random-kernel", ON_GPU(bench_random_kernel), "draws inside a kernel, beside cuRAND"},
    {"random-fill", ON_GPU(bench_random_fill), "filling arrays, beside cuRAND and memset"},
    {"random-seed", ON_GPU(bench_random_seed), "seeding streams"},
#endif

    /* Records */
    {"records-table", ON_GPU(bench_records_table), "fields to records and back, 1 to 32 words"},
    {"records-kernel", ON_GPU(bench_records_kernel), "the same with the calls for kernels"},

    /* Expressions */
    {"expr", ON_GPU(bench_expr), "a fused expression, against compiled Thrust"},

    /* Sort and search */
    {"sort-local", ON_GPU(bench_sort_local), "2^28 pairs on one rank, beside CUB"},
    {"sort-ranks", ANYWHERE(bench_sort_ranks), "pairs across all ranks, beside one rank alone"},
    {"sort-path", ANYWHERE(bench_sort_path),
     "one rank's own work among imagined ranks, with no network"},
    {"search-queries", ON_GPU(bench_search_queries), "2^26 random lower bounds, beside Thrust"},
    {"search-dense", ON_GPU(bench_search_dense), "2^26 consecutive lower bounds, beside Thrust"},
    {"join", ON_GPU(bench_join), "sums by key of 2^26 rows in groups of about 4, beside Thrust"},

    /* Whole steps */
    {"step-dpd", ANYWHERE(bench_dpd), "the default fluid, large and small"},
    {"step-dilute", ANYWHERE(bench_dilute), "dpd at a density of 1e-4, and its memory"},
    {"step-melt", ANYWHERE(bench_melt), "dpd with chains of ten beads, beside the fluid"},
    {"step-box", ANYWHERE(bench_boxes), "dpd and lj in changing boxes, beside fixed ones"},
    {"step-lj", ANYWHERE(bench_lj), "the default Lennard-Jones liquid, large and small"},
    {"step-circles", ANYWHERE(bench_circles), "steps 11 to 210 of circles"},
    {"step-emulated", ANYWHERE(bench_emulated), "dpd on one rank that emulates one of 4,096"},
    {"step-huge", bench_dpd_huge, true, "dpd with 2^28 particles, which needs 30 GB"},
    {"plan", ANYWHERE(bench_plan), "the worst domain in many boxes, on 8 to 4,096 imagined ranks"},

    /* Checkpoints */
    {"checkpoint", ANYWHERE(bench_checkpoint), "what writes and restarts cost a dpd run"},

    {0},
};
