/* Whole steps of the bundled models, through the run loop. */
#include "apps/bench/timed_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <weft/math.h>

static timed_run fluid(const bench_run *run, int64_t rows, int64_t warm_up, int64_t steps)
{
    return (timed_run){
        .model = &dpd_model, .rows = bench_size(run, rows), .warm_up = warm_up, .steps = steps};
}

static bench_row row_of(const timed_run *job)
{
    return (bench_row){.seconds = job->seconds, .items = (double)job->rows, .unit = "rows"};
}

static double bytes_each(const bench_run *run, const timed_run *job)
{
    return (double)job->peak_bytes * weft_ranks(run->context) / (double)job->rows;
}

/* By then the heat of a random start has mostly gone into the thermostat. */
static weft_status report_fluid(bench_run *run, timed_run job)
{
    WEFT_TRY(time_model(run, &job));
    bench_row row = row_of(&job);
    row.agrees = job.observed[0] > 0.9 && job.observed[0] < (job.warm_up < 500 ? 1.5 : 1.1);
    return bench_report(run, &row, "dpd step, %" PRId64 ", %.0f B a particle", job.rows,
                        bytes_each(run, &job));
}

weft_status bench_dpd(bench_run *run)
{
    if (run->on_gpu)
        WEFT_TRY(report_fluid(run, fluid(run, 4194304, 500, 200)));
    return report_fluid(run, fluid(run, 32768, 500, run->on_gpu ? 5000 : 200));
}

weft_status bench_dpd_huge(bench_run *run)
{
    return report_fluid(run, fluid(run, 268435456, 100, 20));
}

weft_status bench_melt(bench_run *run)
{
    timed_run plain = fluid(run, run->on_gpu ? 4194304 : 32768, 500, 200);
    timed_run melt = plain;
    melt.settings = (const char *const[]){"chain=5x1,5x2", "a.1.2=45",  "bond=harmonic",
                                          "bond.k=2",      "bond.r0=0", NULL};
    WEFT_TRY(time_model(run, &plain));
    WEFT_TRY(time_model(run, &melt));
    bench_row row = row_of(&melt);
    row.peer = "no bonds";
    row.peer_seconds = plain.seconds;
    /* Alone, each of the 0.9 bonds a bead would hold 1.5 kT. The repulsion stretches them. */
    double temperature = melt.observed[0], bond_energy = melt.observed[3];
    row.agrees = temperature > 0.9 && temperature < 1.1 && bond_energy > 1.35 && bond_energy < 2;
    char sent[32] = "";
    if (plain.sent > 0)
        (void)snprintf(sent, sizeof sent, ", sends %.2f times", melt.sent / plain.sent);
    return bench_report(run, &row, "melt step, %" PRId64 ", %.0f B a bead%s", melt.rows,
                        bytes_each(run, &melt), sent);
}

/* The lattice has melted by then, and half its heat has become potential energy. */
static weft_status report_liquid(bench_run *run, int64_t rows, int64_t steps)
{
    int64_t cells = (int64_t)weft_rint(weft_cbrt((double)bench_size(run, rows) / 4));
    timed_run job = {
        .model = &lj_model, .rows = 4 * cells * cells * cells, .warm_up = 250, .steps = steps};
    WEFT_TRY(time_model(run, &job));
    bench_row row = row_of(&job);
    double temperature = job.observed[0], energy = job.observed[1];
    row.agrees = temperature > 0.6 && temperature < 0.9 && energy > -5.9 && energy < -5.3;
    return bench_report(run, &row, "lj step, %" PRId64 ", %.0f B a particle", job.rows,
                        bytes_each(run, &job));
}

weft_status bench_lj(bench_run *run)
{
    if (run->on_gpu)
        WEFT_TRY(report_liquid(run, 4000000, 200));
    return report_liquid(run, 32000, run->on_gpu ? 5000 : 200);
}

/* The changes are gentle, so that the number of pairs stays that of the fixed box. */
static weft_status report_boxes(bench_run *run, timed_run fixed, const char *pressure)
{
    const char *const changes[] = {"shear=0.01", "strain.x=0.0001", pressure};
    timed_run changing = fixed;
    WEFT_TRY(time_model(run, &fixed));
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        timed_run job = changing;
        job.settings =
            (const char *const[]){changes[i], changes[i] == pressure ? "modulus=3000" : NULL, NULL};
        WEFT_TRY(time_model(run, &job));
        bench_row row = row_of(&job);
        row.peer = "fixed box";
        row.peer_seconds = fixed.seconds;
        row.agrees = weft_abs_f64(job.observed[0] / fixed.observed[0] - 1) < 0.1;
        WEFT_TRY(bench_report(run, &row, "%s step, %" PRId64 ", %s", job.model->name, job.rows,
                              changes[i]));
    }
    return WEFT_OK;
}

weft_status bench_boxes(bench_run *run)
{
    timed_run job = fluid(run, run->on_gpu ? 4000000 : 32000, 500, 200);
    WEFT_TRY(report_boxes(run, job, "target_pressure=23.66"));
    job.model = &lj_model;
    return report_boxes(run, job, "target_pressure=0.5");
}

weft_status bench_circles(bench_run *run)
{
    timed_run job = {.model = &circles_model,
                     .rows = bench_size(run, run->on_gpu ? 1000000 : 27000),
                     .warm_up = 10,
                     .steps = 200};
    WEFT_TRY(time_model(run, &job));
    bench_row row = row_of(&job);
    /* FLAME GPU's drift at step 210 is 0.00575 with a million agents. No move exceeds 0.05. */
    double drift = job.observed[0];
    row.agrees =
        job.rows == 1000000 ? weft_abs_f64(drift / 0.00575 - 1) < 0.03 : drift > 0 && drift < 0.05;
    return bench_report(run, &row, "circles step, %" PRId64, job.rows);
}

weft_status bench_logging(bench_run *run)
{
    timed_run plain = fluid(run, 131072, run->on_gpu ? 500 : 10, run->on_gpu ? 2000 : 20);
    timed_run logged = plain;
    logged.logged = true;
    WEFT_TRY(time_model(run, &plain));
    WEFT_TRY(time_model(run, &logged));
    bench_row row = row_of(&logged);
    row.peer = "no log";
    row.peer_seconds = plain.seconds;
    row.agrees = logged.digest == plain.digest;
    return bench_report(run, &row, "dpd step, %" PRId64 ", logging each", logged.rows);
}
