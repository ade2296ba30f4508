/* Running a sweep. Its unfinished members are dealt to the groups of ranks in turn.
 *
 * A member that has finished leaves a file with its digest, and a hash of the options that decide
 * where it ends. A resumed sweep with the same options passes over it. With others, the member is
 * resumed like any run, and so goes further or is refused. */
#include "lib/run/sweep.h"

#include "kernels/mix.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft/math.h>
#include <weft/names.h>

#define FINISHED_NAME "finished"

typedef struct sweep {
    weft_run *run;
    weft_sweep_plan plan;
    weft_member_result *results;
    weft_player play;
    int argc;
    char **argv; /* the sweep's, with room for a member's */
} sweep;

static uint64_t hash_options(const weft_run_options *options)
{
    const char *input = options->input ? options->input : "";
    const uint64_t parts[] = {(uint64_t)options->steps,
                              weft_f64_bits(options->until),
                              (uint64_t)options->particles,
                              (uint64_t)options->numerics,
                              (uint64_t)options->log_every,
                              weft_f64_bits(options->log_period),
                              options->seed,
                              weft_hash64(input)};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = weft_mix(hash, parts[i]);
    for (int i = 0; i < options->assignment_count; i++)
        hash += weft_mix(weft_hash64(options->assignments[i].name),
                         weft_hash64(options->assignments[i].text));
    return hash;
}

static void name_file(const sweep *job, int member, const char *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s%s%s", job->run->options.output,
             weft_name_of_member(&job->plan, member).text, *name ? "/" : "", name);
}

static uint64_t key_of(const sweep *job)
{
    return weft_mix(weft_hash64(job->run->model.name), hash_options(&job->run->options));
}

static void recall_finished(const sweep *job, int member)
{
    char path[PATH_MAX], line[64] = "", *rest = NULL;
    name_file(job, member, FINISHED_NAME, path);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    if (fgets(line, sizeof line, file) && strchr(line, '\n')) {
        uint64_t digest = strtoull(line, &rest, 16);
        if (strtoull(rest, NULL, 16) == key_of(job))
            job->results[member] = (weft_member_result){true, WEFT_EXIT_DONE, digest};
    }
    fclose(file);
}

/* Without the file, a later turn only has to load the member's checkpoint. */
static void note_result(const sweep *job, int member, weft_member_result result)
{
    char path[PATH_MAX];
    name_file(job, member, FINISHED_NAME, path);
    job->results[member] = result;
    if (result.exit == WEFT_EXIT_STOPPED || result.exit == WEFT_EXIT_FAILED)
        remove(path);
    FILE *file = result.exit == WEFT_EXIT_DONE ? fopen(path, "we") : NULL;
    if (file) {
        fprintf(file, "%016" PRIx64 " %016" PRIx64 "\n", result.digest, key_of(job));
        fclose(file);
    }
}

static weft_exit play_member(const sweep *job, MPI_Comm group, int member)
{
    char title[2 * NAME_MAX], directory[PATH_MAX], **argv = job->argv;
    snprintf(title, sizeof title, "%s [%s]", job->run->program,
             weft_name_of_member(&job->plan, member).text);
    name_file(job, member, "", directory);
    int argc = job->argc, rank = 0;
    argv[0] = title;
    for (int i = 0; i < job->plan.swept_count; i++) {
        bool seed = strcmp(job->plan.swept[i].name, "seed") == 0;
        argv[argc++] = seed ? "--seed" : "--set";
        argv[argc++] = (seed ? weft_member_value : weft_member_setting)(&job->plan, member, i);
    }
    argv[argc++] = "--output";
    argv[argc++] = directory;
    uint64_t digest = 0;
    weft_exit result = job->play(job->run, group, argc, argv, &digest);
    MPI_Comm_rank(group, &rank);
    if (rank == 0)
        note_result(job, member, (weft_member_result){true, result, digest});
    return result;
}

static weft_exit lose(const sweep *job)
{
    return weft_run_leave_alone(job->run, "MPI failed between the groups of the sweep");
}

/* A group that is done may wait for hours, and leaves its cores to the others. */
static bool share_results(const sweep *job, MPI_Comm comm)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int result = MPI_Iallreduce(MPI_IN_PLACE, job->results, 3 * job->plan.members, MPI_UINT64_T,
                                MPI_BOR, comm, &request);
    for (int done = 0; result == MPI_SUCCESS && !done;) {
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        result = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    }
    return result == MPI_SUCCESS;
}

static weft_exit play_share(const sweep *job, MPI_Comm comm, int groups)
{
    int own = job->run->rank / (int)job->run->options.group;
    MPI_Comm group = MPI_COMM_NULL;
    if (MPI_Comm_split(comm, own, 0, &group) != MPI_SUCCESS)
        return lose(job);
    weft_exit result = WEFT_EXIT_DONE;
    for (int member = 0, turn = 0; member < job->plan.members; member++) {
        if (!job->results[member].started && turn++ % groups == own)
            result = play_member(job, group, member);
        if (result == WEFT_EXIT_LOST)
            return result;
        if (result == WEFT_EXIT_STOPPED)
            break;
    }
    MPI_Comm_free(&group);
    return WEFT_EXIT_DONE;
}

static weft_exit conclude(const sweep *job)
{
    const weft_run *run = job->run;
    int done = 0, refused = 0, failed = 0;
    for (int member = 0; member < job->plan.members; member++) {
        weft_member_result result = job->results[member];
        bool finished = result.started && result.exit == WEFT_EXIT_DONE;
        done += finished;
        refused += result.exit == WEFT_EXIT_USAGE;
        failed += result.exit == WEFT_EXIT_FAILED;
        if (finished && run->out)
            fprintf(run->out, "digest %016" PRIx64 " %s\n", result.digest,
                    weft_name_of_member(&job->plan, member).text);
    }
    int left = job->plan.members - done - refused - failed;
    weft_run_notice(run, "of %d members, %d finished, %d failed and %d can go on with --resume",
                    job->plan.members, done, refused + failed, left);
    /* A line that every member refuses has changed nothing. */
    if (refused == job->plan.members)
        return WEFT_EXIT_USAGE;
    if (!weft_sweep_log(run, &job->plan, job->results) || failed)
        return WEFT_EXIT_FAILED;
    return refused ? WEFT_EXIT_USAGE : left ? WEFT_EXIT_STOPPED : WEFT_EXIT_DONE;
}

static bool has_checkpoint(const sweep *job, int member)
{
    char path[PATH_MAX];
    name_file(job, member, "", path);
    DIR *directory = opendir(path);
    if (!directory)
        return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(directory));)
        found = fnmatch("step-[0-9]*[0-9].h5", entry->d_name, 0) == 0;
    closedir(directory);
    return found;
}

/* On rank 0. Were each member left to refuse a forgotten --resume, all would be listed as failed.
 */
static weft_exit check_directory(const sweep *job)
{
    const weft_run *run = job->run;
    for (int member = 0; !run->options.resume && member < job->plan.members; member++) {
        if (!has_checkpoint(job, member))
            continue;
        weft_run_notice(run,
                        "%s holds checkpoints of the member %s: add --resume to go on from them, "
                        "or choose another directory",
                        run->options.output, weft_name_of_member(&job->plan, member).text);
        return WEFT_EXIT_USAGE;
    }
    return weft_sweep_may_log(run) ? WEFT_EXIT_DONE : WEFT_EXIT_FAILED;
}

static weft_exit play_all(sweep *job, MPI_Comm comm, int groups)
{
    const weft_run *run = job->run;
    int refusal = run->rank == 0 ? (int)check_directory(job) : WEFT_EXIT_DONE;
    if (!job->results || !job->argv) {
        weft_run_notice(run, "out of host memory");
        refusal = WEFT_EXIT_FAILED;
    }
    if (MPI_Allreduce(MPI_IN_PLACE, &refusal, 1, MPI_INT, MPI_MAX, comm) != MPI_SUCCESS)
        return lose(job);
    if (refusal != WEFT_EXIT_DONE || !job->results || !job->argv)
        return (weft_exit)refusal;
    for (int member = 0; run->rank == 0 && run->options.resume && member < job->plan.members;
         member++)
        recall_finished(job, member);
    if (!share_results(job, comm))
        return lose(job);
    if (play_share(job, comm, groups) == WEFT_EXIT_LOST)
        return WEFT_EXIT_LOST;
    if (!share_results(job, comm))
        return lose(job);
    int result = run->rank == 0 ? (int)conclude(job) : 0;
    return MPI_Bcast(&result, 1, MPI_INT, 0, comm) == MPI_SUCCESS ? (weft_exit)result : lose(job);
}

weft_exit weft_sweep_run(weft_run *run, MPI_Comm comm, int argc, char **argv, weft_player play)
{
    sweep job = {.run = run, .play = play, .argc = argc};
    int ranks = 1, each = (int)run->options.group;
    MPI_Comm_size(comm, &ranks);
    weft_exit result = WEFT_EXIT_USAGE;
    if (ranks % each) {
        weft_run_misuse(run, "--group %d does not divide the %d rank%s", each, ranks,
                        ranks > 1 ? "s" : "");
    } else if (weft_sweep_read(run, &job.plan)) {
        job.results = calloc((size_t)job.plan.members, sizeof *job.results);
        job.argv = calloc((size_t)argc + 2 * (WEFT_SWEPT_MAX + (size_t)2), sizeof *argv);
        if (job.argv)
            memcpy((void *)job.argv, (void *)argv, (size_t)argc * sizeof *argv);
        result = play_all(&job, comm, ranks / each);
    }
    free(job.results);
    free((void *)job.argv);
    weft_sweep_free(&job.plan);
    return result;
}
