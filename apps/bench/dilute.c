/* A thin gas, for which the space must widen its cells. */
#include "apps/bench/timed_run.h"

#include <inttypes.h>

typedef struct gas_run {
    timed_run timed;
    int64_t plans;
} gas_run;

static weft_status observe(weft_run *run, double *observed)
{
    gas_run *gas = weft_run_state(run);
    gas->plans = weft_space_describe(gas->timed.state.space)->plans;
    return dpd_model.observe(run, observed);
}

weft_status bench_dilute(bench_run *run)
{
    weft_model model = dpd_model;
    model.observe = observe;
    gas_run gas = {.timed = {.model = &model,
                             .rows = bench_size(run, run->on_gpu ? 4194304 : 131072),
                             .warm_up = 10,
                             .steps = 100,
                             .settings = (const char *const[]){"density=1e-4", NULL}}};
    const timed_run *job = &gas.timed;
    WEFT_TRY(time_model(run, &gas.timed));
    double bytes = (double)job->peak_bytes * weft_ranks(run->context) / (double)job->rows;
    bench_row row = {.seconds = job->seconds, .items = (double)job->rows, .unit = "rows"};
    row.agrees = job->observed[0] > 0.9 && job->observed[0] < 1.1;
    return bench_report(run, &row, "thin dpd, %" PRId64 ", %.0f B each, %" PRId64 " plans",
                        job->rows, bytes, gas.plans);
}
