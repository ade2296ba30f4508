/* The beginning and the end of a run: MPI, signals, and turning a failure into one message. */
#include "kernels/mix.h"
#include "lib/comm/transport.h"
#include "lib/run/run.h"
#include "lib/run/signals.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/names.h>

/* How long a rank that has failed waits for the others to hear of it. */
#define FAILURE_PATIENCE 3.0

/* A kernel's failure comes to light at the next wait for the device, which may be steps later. */
static void add_step(const weft_run *run, weft_status status)
{
    weft_context *context = run->context;
    int64_t last = weft_step(context);
    int64_t first = run->suspect_step < last ? run->suspect_step : last;
    if (status != WEFT_ERROR_KERNEL || first == 0)
        return;
    if (first == last || context->worker.ops->on_host)
        weft_fail(context, status, "%s (first failure: step %" PRId64 ")", weft_error(context),
                  first);
    else
        weft_fail(context, status, "%s (first failure: steps %" PRId64 " to %" PRId64 ")",
                  weft_error(context), first, last);
}

/* Ranks in a steady step may be waiting for this one's ghosts, and leave weft_agree unanswered. So
 * the wait is short, and a roll call on a communicator of its own confirms that all have come. */
static bool fail_together(weft_run *run, weft_status *status, MPI_Comm roll)
{
    weft_context *context = run->context;
    double timeout = context->options.timeout;
    context->options.timeout = fmin(timeout, FAILURE_PATIENCE);
    *status = weft_agree(context, *status);
    MPI_Request request = MPI_REQUEST_NULL;
    int64_t *votes = run->roll_call;
    votes[0] = run->refused;
    votes[1] = -run->suspect_step;
    bool together = *status != WEFT_OK && *status != WEFT_ERROR_LOST &&
                    MPI_Iallreduce(MPI_IN_PLACE, votes, 2, MPI_INT64_T, MPI_MAX, roll, &request) ==
                        MPI_SUCCESS &&
                    weft_host_complete(context, &request, 1) == WEFT_OK;
    context->options.timeout = timeout;
    if (together) {
        run->refused = votes[0];
        run->suspect_step = -votes[1];
    }
    return together;
}

static weft_exit report_failure(weft_run *run, weft_status status, MPI_Comm roll)
{
    if (!*weft_error(run->context))
        weft_fail(run->context, status,
                  "a callback of the model returned %d and no message: return WEFT_OK, or fail "
                  "with weft_fail",
                  (int)status);
    char message[WEFT_MESSAGE_MAX];
    snprintf(message, sizeof message, "%s", weft_error(run->context));
    weft_status own = status;
    if (!fail_together(run, &status, roll)) {
        add_step(run, weft_fail(run->context, own, "%s", message));
        return weft_run_leave_alone(run, weft_error(run->context));
    }
    add_step(run, status);
    snprintf(message, sizeof message, "%s", weft_error(run->context));
    weft_log_flush(run);
    weft_run_notice(run, "%s", message);
    /* A checkpoint from before the failure is worth finishing. */
    weft_status finished = run->series ? weft_series_wait(run->series) : WEFT_OK;
    if (finished == WEFT_ERROR_LOST)
        return weft_run_leave_alone(run, weft_error(run->context));
    if (finished != WEFT_OK)
        weft_run_notice(run, "%s", weft_error(run->context));
    return run->refused && status == WEFT_ERROR_ARGUMENT ? WEFT_EXIT_USAGE : WEFT_EXIT_FAILED;
}

static weft_exit simulate(weft_run *run, MPI_Comm comm)
{
    weft_status status = weft_context_create(comm, &run->options.context, &run->context);
    if (!run->context || status == WEFT_ERROR_LOST)
        return weft_run_leave_alone(run, weft_error(run->context));
    if (status != WEFT_OK) {
        weft_run_notice(run, "%s", weft_error(run->context));
        return WEFT_EXIT_FAILED;
    }
    MPI_Comm roll = MPI_COMM_NULL;
    if (MPI_Comm_dup(run->context->comm, &roll) != MPI_SUCCESS)
        return weft_run_leave_alone(run, "MPI could not duplicate the communicator");

    bool stopped = false;
    status = run->options.audit ? weft_replays_open(run) : WEFT_OK;
    if (status == WEFT_OK)
        status = weft_run_originate(run);
    if (status == WEFT_OK)
        status = weft_run_steps(run, &stopped);
    if (status == WEFT_OK && run->options.audit && !stopped)
        status = weft_replays_run(run);
    if (status == WEFT_OK)
        status = weft_agree(run->context, WEFT_OK);
    weft_exit result = stopped ? WEFT_EXIT_STOPPED : WEFT_EXIT_DONE;
    if (status != WEFT_OK)
        result = report_failure(run, status, roll);
    if (result != WEFT_EXIT_LOST)
        MPI_Comm_free(&roll);
    if (run->model.release)
        run->model.release(run);
    return result;
}

static bool take_model(weft_run *run, const weft_model *model)
{
    if (model && model->size <= sizeof *model)
        memcpy(&run->model, model, model->size);
    if (!run->model.name || !run->model.step) {
        weft_run_notice(run, "a weft_model needs `name`, `step`, and `size` set to its size, with "
                             "headers no newer than the library");
        return false;
    }
    return weft_parameters_check(run);
}

static bool allocate(weft_run *run, int argc)
{
    run->options.assignments = calloc((size_t)argc + 1, sizeof *run->options.assignments);
    run->options.sweeps = calloc((size_t)argc + 1, sizeof *run->options.sweeps);
    run->header = strdup("step");
    run->state = run->model.state ? run->model.state : calloc(1, run->model.state_size + 1);
    return run->options.assignments && run->options.sweeps && run->header && run->state;
}

static void release(weft_run *run)
{
    weft_log_close(run);
    if (run->timings)
        fclose(run->timings);
    weft_context_destroy(run->context);
    weft_replays_close(run);
    if (run->state != run->model.state)
        free(run->state);
    free(run->options.assignments);
    free(run->header);
    free(run->observed);
    weft_array_log_free(run->arrays);
    free((void *)run->snapshot.fields);
    free((void *)run->snapshot_tables);
    free((void *)run->options.sweeps);
    if (run->c_locale)
        freelocale(run->c_locale);
}

/* If they are the same, every rank finds the same mistakes in the options without being told. */
static weft_exit compare_commands(const weft_run *run, MPI_Comm comm, int argc, char **argv)
{
    uint64_t hash = weft_hash64(run->model.name);
    for (int i = 1; i < argc; i++)
        hash = weft_mix(hash, weft_hash64(argv[i]));
    int64_t votes[2] = {(int64_t)hash, (int64_t)~hash};
    if (MPI_Allreduce(MPI_IN_PLACE, votes, 2, MPI_INT64_T, MPI_MAX, comm) != MPI_SUCCESS)
        return weft_run_leave_alone(run, "MPI could not compare the ranks' options");
    if (votes[0] == ~votes[1])
        return WEFT_EXIT_DONE;
    weft_run_misuse(run,
                    "the ranks differ in their model or options, which must be the same on all");
    return WEFT_EXIT_USAGE;
}

static weft_exit play_member(const weft_run *sweep, MPI_Comm comm, int argc, char **argv,
                             uint64_t *digest);

static weft_exit obey(weft_run *run, const weft_model *model, MPI_Comm comm, int argc, char **argv)
{
    if (run->c_locale && !take_model(run, model))
        return WEFT_EXIT_FAILED;
    if (!run->c_locale || !allocate(run, argc))
        return weft_run_leave_alone(run, "out of host memory");
    weft_exit compared = compare_commands(run, comm, argc, argv);
    if (compared != WEFT_EXIT_DONE)
        return compared;
    if (!weft_run_read_options(run, argc, argv))
        return WEFT_EXIT_USAGE;
    if (!run->options.help && run->options.sweep_count && !run->is_member)
        return weft_sweep_run(run, comm, argc, argv, play_member);
    if (!run->options.help)
        return simulate(run, comm);
    if (run->rank == 0 && run->out) {
        fprintf(run->out, "Usage: [mpirun -n RANKS] %s [OPTION]...\n\n", run->program);
        weft_model_help(&run->model, run->out);
        fputc('\n', run->out);
        weft_run_help(run->out);
    }
    return WEFT_EXIT_DONE;
}

static weft_exit play(weft_run *run, const weft_model *model, MPI_Comm comm, int argc, char **argv)
{
    run->program = argc > 0 ? argv[0] : "weft";
    if (strrchr(run->program, '/'))
        run->program = strrchr(run->program, '/') + 1;
    run->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    MPI_Comm_rank(comm, &run->rank);
    weft_exit result = obey(run, model, comm, argc, argv);
    release(run);
    return result;
}

static weft_exit play_member(const weft_run *sweep, MPI_Comm comm, int argc, char **argv,
                             uint64_t *digest)
{
    weft_run run = {.messages = sweep->messages, .began = sweep->began, .is_member = true};
    weft_exit result = play(&run, &sweep->model, comm, argc, argv);
    *digest = run.digest;
    return result;
}

weft_exit weft_run_model(const weft_model *model, MPI_Comm comm, int argc, char **argv, FILE *out,
                         FILE *messages)
{
    weft_run run = {.out = out, .messages = messages, .began = weft_clock()};
    weft_handlers before;
    weft_signals_catch(&before);
    weft_exit result = play(&run, model, comm, argc, argv);
    weft_signals_restore(&before);
    return result;
}

int weft_main(const weft_model *model, int argc, char **argv)
{
    int started = 0;
    MPI_Initialized(&started);
    if (started)
        return weft_run_model(model, MPI_COMM_WORLD, argc, argv, stdout, stderr);

    /* The scheduler's signal must not kill a process that is starting or ending MPI. */
    weft_handlers before;
    weft_signals_catch(&before);
    weft_mpi_init(&argc, &argv);
    weft_exit result = weft_run_model(model, MPI_COMM_WORLD, argc, argv, stdout, stderr);
    if (result == WEFT_EXIT_LOST)
        return WEFT_EXIT_FAILED;
    MPI_Finalize();
    return result;
}
