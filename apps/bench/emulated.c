/* One rank's step of dpd among 4,096, emulated. The planner gives the worst rank's peers and
 * ghosts. A periodic box that is thin enough to have as many ghosts then sends them to itself,
 * divided among as many peers, over the real transport and an emulated delay. */
#include "apps/bench/timed_run.h"

#include <inttypes.h>
#include <weft/math.h>

enum {
    RANKS = 4096,
    DENSITY = 3
};

/* The share of a box's cells that lie at its faces. */
static double border_share(double side, double longer)
{
    const double sides[3] = {side, side / longer, side * longer};
    double inner = 1;
    for (int axis = 0; axis < 3; axis++)
        inner *= 1 - 2 / weft_floor(sides[axis]);
    return 1 - inner;
}

static weft_status imitate_worst_rank(bench_run *run, timed_run *job)
{
    double side = weft_cbrt((double)job->rows / DENSITY), world = side * weft_cbrt((double)RANKS);
    weft_box box = {.size = sizeof box, .dimensions = 3, .upper = {world, world, world}};
    weft_space_options options = {.size = sizeof options, .radius = 1};
    const weft_space_info *worst;
    WEFT_TRY(weft_space_estimate(run->context, &box, &options, job->rows * RANKS, RANKS, &worst));
    double longer = 1;
    while (side / longer >= 4 &&
           border_share(side, longer) * (double)job->rows < (double)worst->ghosts)
        longer *= 1.002;
    job->state.bench.stretch = longer - 1;
    job->state.bench.space = (weft_space_options){.loopback = true,
                                                  .emulated_peers = worst->peers,
                                                  .emulated_latency = run->latency,
                                                  .emulated_bandwidth = run->bandwidth};
    return WEFT_OK;
}

static weft_status report_emulation(bench_run *run, timed_run emulated)
{
    timed_run plain = emulated;
    plain.state.bench.space = (weft_space_options){0};
    WEFT_TRY(time_model(run, &plain));
    WEFT_TRY(time_model(run, &emulated));
    bench_row row = {.seconds = emulated.seconds,
                     .items = (double)emulated.rows,
                     .unit = "rows",
                     .peer = "no ghosts",
                     .peer_seconds = plain.seconds,
                     .agrees = emulated.digest == plain.digest};
    return bench_report(run, &row, "emulated %s, %" PRId64 ": %d peers, %.1f%% ghosts, %.1f MB",
                        emulated.numerics ? "update" : "step", emulated.rows, emulated.space.peers,
                        100 * (double)emulated.space.ghosts / (double)emulated.rows,
                        1e-6 * emulated.sent);
}

/* Under numerics version 1, dpd is a program of ordinary kernels and weft_space_update. */
static weft_status report_size(bench_run *run, int64_t rows, int64_t steps)
{
    timed_run job = {
        .model = &dpd_model, .rows = bench_size(run, rows), .warm_up = steps / 2, .steps = steps};
    WEFT_TRY(imitate_worst_rank(run, &job));
    WEFT_TRY(report_emulation(run, job));
    job.numerics = "1";
    return report_emulation(run, job);
}

weft_status bench_emulated(bench_run *run)
{
    if (weft_ranks(run->context) > 1)
        return WEFT_OK;
    if (run->on_gpu)
        WEFT_TRY(report_size(run, 4194304, 300));
    return report_size(run, 131072, run->on_gpu ? 1000 : 20);
}
