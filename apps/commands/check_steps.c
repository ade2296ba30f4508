/* The steps that weft check times: on all ranks, and for comparison on each rank alone. */
#include "apps/bench/timed_run.h"
#include "apps/commands/check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const weft_model *const models[] = {&dpd_model, &lj_model, &circles_model, &sir_model,
                                           &ensemble_model};

typedef struct comparison {
    bench_run all, alone; /* alone.context is NULL on one rank, or with a shared GPU */
    const char *why_not;  /* why several ranks get no efficiency; or NULL */
    int64_t rows;         /* of a rank */
} comparison;

static int compare_uuids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(((weft_context_info *)0)->device_uuid));
}

static weft_status find_shared_gpus(weft_context *context, bool *shared)
{
    const weft_context_info *info = weft_context_describe(context);
    const int bytes = sizeof info->device_uuid;
    size_t ranks = (size_t)weft_ranks(context);
    unsigned char(*uuids)[sizeof info->device_uuid] = calloc(ranks, sizeof *uuids);
    weft_status status = weft_agree(
        context, uuids ? WEFT_OK : weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory"));
    if (uuids && status == WEFT_OK) {
        MPI_Allgather(info->device_uuid, bytes, MPI_BYTE, uuids, bytes, MPI_BYTE,
                      weft_comm(context));
        qsort(uuids, ranks, sizeof *uuids, compare_uuids);
        for (size_t i = 1; i < ranks; i++)
            *shared |= compare_uuids(uuids[i - 1], uuids[i]) == 0;
    }
    free(uuids);
    return status;
}

/* Makes a failure of one rank's own context common to all ranks. */
static weft_status agree_on_alone(const comparison *job, weft_status status)
{
    if (status != WEFT_OK)
        weft_fail(job->all.context, status, "%s",
                  job->alone.context ? weft_error(job->alone.context) : "out of host memory");
    return weft_agree(job->all.context, status);
}

/* A context of one rank chooses its GPU by what the launcher says, which may be another one. */
static weft_status open_alone(comparison *job)
{
    const weft_context_info *info = weft_context_describe(job->all.context);
    weft_context_options options = {
        .size = sizeof options, .device = info->device, .transport = WEFT_TRANSPORT_STAGED};
    WEFT_TRY(
        agree_on_alone(job, weft_context_create(MPI_COMM_SELF, &options, &job->alone.context)));
    int moved = compare_uuids(weft_context_describe(job->alone.context)->device_uuid,
                              info->device_uuid) != 0;
    MPI_Allreduce(MPI_IN_PLACE, &moved, 1, MPI_INT, MPI_MAX, weft_comm(job->all.context));
    if (moved)
        job->why_not = "a rank alone takes another GPU";
    return WEFT_OK;
}

static weft_status time_steps(bench_run *run, const weft_model *model, int64_t rows,
                              double *seconds)
{
    timed_run job = {.model = model,
                     .rows = rows * weft_ranks(run->context),
                     .warm_up = run->on_gpu ? 100 : 10,
                     .steps = run->on_gpu ? 200 : 30};
    weft_status status = time_model(run, &job);
    *seconds = job.seconds;
    return status;
}

/* The ranks leave the common run together, so their own runs overlap, and compete as its ranks did
 * for memory, cores and power. */
static weft_status compare_steps(comparison *job, const weft_model *model)
{
    double seconds[2] = {0, 0};
    bool compared = job->alone.context && !job->why_not;
    WEFT_TRY(time_steps(&job->all, model, job->rows, &seconds[0]));
    if (compared)
        WEFT_TRY(agree_on_alone(job, time_steps(&job->alone, model, job->rows, &seconds[1])));
    MPI_Allreduce(MPI_IN_PLACE, seconds, 2, MPI_DOUBLE, MPI_MAX, weft_comm(job->all.context));
    char label[WEFT_NAME_MAX + 8];
    snprintf(label, sizeof label, "%s step", model->name);
    say("  %-18s %9.3f ms", label, 1e3 * seconds[0]);
    if (compared)
        say(", alone %.3f ms, efficiency %.0f%%", 1e3 * seconds[1], 100 * seconds[1] / seconds[0]);
    else if (job->why_not)
        say(", no efficiency: %s", job->why_not);
    say("\n");
    fflush(stdout);
    return WEFT_OK;
}

static weft_status compare_models(comparison *job)
{
    bool shared = false;
    if (job->all.on_gpu)
        WEFT_TRY(find_shared_gpus(job->all.context, &shared));
    if (shared)
        job->why_not = "ranks share a GPU";
    else if (weft_ranks(job->all.context) > 1)
        WEFT_TRY(open_alone(job));
    say("  steps of %" PRId64 " rows a rank:\n", job->rows);
    for (size_t i = 0; i < sizeof models / sizeof(weft_model *); i++)
        WEFT_TRY(compare_steps(job, models[i]));
    return WEFT_OK;
}

weft_status check_steps(weft_context *context, int64_t rows)
{
    bool on_gpu = weft_context_describe(context)->device == WEFT_DEVICE_CUDA;
    int64_t usual = on_gpu ? 4194304 : 32768;
    comparison job = {.all = {.context = context, .on_gpu = on_gpu},
                      .alone = {.on_gpu = on_gpu},
                      .rows = rows ? rows : usual};
    weft_status status = compare_models(&job);
    weft_context_destroy(job.alone.context);
    return status;
}
