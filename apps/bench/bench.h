/* What a case of `weft bench` works with. A case is a function in apps/bench/TOPIC.c or .cu,
 * declared below and listed in cases.c. Every rank runs it, on a cleared context. It times weft and
 * the peer, compares their results, and reports one or more rows:
 *
 *     bench_row row = {};
 *     WEFT_TRY(bench_time(run, [&] { return weft_something(...); }, &row.seconds));
 *     WEFT_TRY(bench_time(run, [&] { thrust_something(...); return WEFT_OK; }, &row.peer_seconds));
 *     WEFT_TRY(bench_equal(run, ours, theirs, bytes, &row.agrees));
 *     row.items = n, row.unit = "keys", row.bytes = 8.0 * n, row.peer = "Thrust";
 *     return bench_report(run, &row, "something, %d keys", n);
 */
#ifndef APPS_BENCH_H
#define APPS_BENCH_H

#include "apps/commands/commands.h"

#ifdef HAVE_CUDA
#include <cuda_runtime_api.h>
#endif

WEFT_BEGIN_C

#define BENCH_REPEATS_MAX 1000

typedef struct bench_run {
    weft_context *context;
    bool on_gpu;
    int shrink;                /* sizes are divided by 2^shrink */
    int repeats;               /* timings that a median is taken of */
    const char *directory;     /* where a case may write files, which it must remove */
    double latency, bandwidth; /* of an emulated network, in seconds and bytes a second */
    double copy_rate;          /* bytes read plus written a second by a large device copy */

    /* The rest belongs to the functions below. */
    const char *case_name;
    bool csv;
    int disagreements;
    void **memory;
    int memory_count;
} bench_run;

typedef struct bench_case {
    const char *name; /* TOPIC or TOPIC-PART; naming the topic selects all its parts */
    weft_status (*run)(bench_run *run);
    bool needs_gpu;
    const char *summary;
} bench_case;

extern const bench_case bench_cases[]; /* ends with a NULL name */

/* Fields */
weft_status bench_fields(bench_run *run);

/* Tallies */
weft_status bench_bins(bench_run *run);
weft_status bench_logging(bench_run *run);

/* Random numbers */
weft_status bench_random_kernel(bench_run *run);
weft_status bench_random_fill(bench_run *run);
weft_status bench_random_seed(bench_run *run);

/* Records */
weft_status bench_records_table(bench_run *run);
weft_status bench_records_kernel(bench_run *run);

/* Expressions */
weft_status bench_expr(bench_run *run);

/* Sort and search */
weft_status bench_sort_local(bench_run *run);
weft_status bench_sort_ranks(bench_run *run);
weft_status bench_sort_path(bench_run *run);
weft_status bench_search_queries(bench_run *run);
weft_status bench_search_dense(bench_run *run);
weft_status bench_join(bench_run *run);

/* Whole steps */
weft_status bench_dpd(bench_run *run);
weft_status bench_dpd_huge(bench_run *run);
weft_status bench_dilute(bench_run *run);
weft_status bench_melt(bench_run *run);
weft_status bench_boxes(bench_run *run);
weft_status bench_lj(bench_run *run);
weft_status bench_circles(bench_run *run);
weft_status bench_emulated(bench_run *run);
weft_status bench_plan(bench_run *run);

/* Checkpoints */
weft_status bench_checkpoint(bench_run *run);

/* Copying */
weft_status bench_copy(bench_run *run);

/* Sets run->copy_rate. */
weft_status bench_calibrate(bench_run *run);

/* The size to use in place of `full`: smaller under --shrink, but not below 1024. */
int64_t bench_size(const bench_run *run, int64_t full);

/* Device memory, which lasts until the case ends or calls bench_release. `pointer` is a T **. */
weft_status bench_alloc(bench_run *run, size_t bytes, void *pointer);
void bench_release(bench_run *run);

/* Fills a device array, aligned to 16 bytes, with random bits. */
weft_status bench_scramble(bench_run *run, void *data, size_t bytes, uint64_t seed);

/* Waits. Compares two device arrays. */
weft_status bench_equal(bench_run *run, const void *a, const void *b, size_t bytes, bool *equal);

/* Local. Waits for the device, and reports a failed launch of a peer's kernel. */
weft_status bench_wait(bench_run *run);

#ifdef HAVE_CUDA
/* Turns the result of a CUDA call into a status. */
weft_status bench_cuda(bench_run *run, cudaError_t error);

/* The GPU's side of bench_scramble and bench_equal. */
weft_status bench_scramble_on_gpu(bench_run *run, void *data, size_t bytes, uint64_t seed);
weft_status bench_equal_on_gpu(bench_run *run, const void *a, const void *b, size_t bytes,
                               bool *equal);
#endif

typedef struct bench_job {
    weft_status (*work)(void *data);
    weft_status (*prepare)(void *data); /* before each run of `work`, untimed; may be NULL */
    void *data;
    /* By default the time is that between two events on weft_stream, where peers must work too.
     * This takes the host's time instead, until the stream is idle. */
    bool host_clock;
    bool once; /* one timing with no warm-up, for work that cannot be repeated */
} bench_job;

/* Collective. The median over run->repeats runs, after a warm-up, of the slowest rank's time. */
weft_status bench_measure(bench_run *run, const bench_job *job, double *seconds);

/* Collective. bench_measure for a copy within the device. */
weft_status bench_time_copy(bench_run *run, void *to, void *from, size_t bytes, double *seconds);

/* The host's monotonic clock, in seconds. */
double bench_clock(void);

typedef struct bench_row {
    double seconds;
    double items;     /* done in that time, by weft and by the peer alike */
    const char *unit; /* what an item is: "keys", "B", "steps" */
    double bytes;     /* the least that must be read plus written; 0 if that says nothing */
    const char *peer; /* NULL if there is none */
    double peer_seconds;
    bool agrees; /* the results were checked and are right; false makes the command fail */
} bench_row;

/* Collective. Prints a row, whose label is made as by printf. */
weft_status bench_report(bench_run *run, const bench_row *row, const char *format, ...)
    PRINTF_LIKE(3);
void bench_print_heading(const bench_run *run);

WEFT_END_C

#ifdef __CUDACC__
/* bench_measure for lambdas that return a status. */
template <class Prepare, class Work>
weft_status bench_time(bench_run *run, Prepare prepare, Work work, double *seconds)
{
    struct calls {
        Prepare &prepare;
        Work &work;
    } both = {prepare, work};
    bench_job job = {};
    job.work = [](void *data) -> weft_status { return static_cast<calls *>(data)->work(); };
    job.prepare = [](void *data) -> weft_status { return static_cast<calls *>(data)->prepare(); };
    job.data = &both;
    return bench_measure(run, &job, seconds);
}

template <class Work> weft_status bench_time(bench_run *run, Work work, double *seconds)
{
    return bench_time(
        run, [] { return WEFT_OK; }, work, seconds);
}

static inline cudaStream_t bench_stream(const bench_run *run)
{
    return static_cast<cudaStream_t>(weft_stream(run->context));
}
#endif

#endif
