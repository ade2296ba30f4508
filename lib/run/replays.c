/* The replays of --audit: parts of the run again, each from a checkpoint and in a fresh process.
 *
 * A process is fresh if no callback of the model has run in it, so that its static variables are as
 * they would be after a restart. One such copy, the launcher, is forked before the run begins. It
 * forks a copy of itself for each replay, and clears the audit's directory when the run has gone.
 */
#include "lib/audit/audit.h"
#include "lib/run/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct weft_replays {
    weft_audit_path directory;
    weft_replay *replay; /* in memory that all the processes share */
    int line; /* to the launcher: a byte asks for a replay, and an int says how it ended */
    pid_t launcher;
} weft_replays;

static weft_status resume(weft_run *run)
{
    const char *directory = run->replays->directory.text;
    weft_replay *replay = run->replays->replay;
    weft_run_options *options = &run->options;
    run->out = run->messages = NULL;
    run->origin = WEFT_RESUMED;
    options->steps = replay->until;
    options->timings = NULL;
    options->snapshot_every = 0;
    options->snapshot_period = WEFT_NOT_GIVEN;
    WEFT_TRY(weft_audit_start(run->context, directory, replay->until, replay));
    WEFT_TRY(weft_checkpoint_load(run->context, weft_audit_checkpoint(directory, replay->from).text,
                                  NULL));
    WEFT_TRY(weft_record_resume(run));
    WEFT_TRY(weft_parameters_apply(run, true));
    options->output = NULL;
    if (replay->other_cadence)
        options->log_every = options->log_every != 1;
    bool stopped;
    WEFT_TRY(weft_run_steps(run, &stopped));
    if (weft_step(run->context) == replay->until)
        return WEFT_OK;
    replay->differs = true;
    return weft_fail(run->context, WEFT_ERROR_KERNEL, "ends the run early, at step %" PRId64,
                     weft_step(run->context));
}

static _Noreturn void be_replay(weft_run *run)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        (void)signal(signals[i], SIG_DFL);
    weft_replay *replay = run->replays->replay;
    weft_status status = resume(run);
    if (status != WEFT_OK)
        (void)snprintf(replay->message, sizeof replay->message, "%s%.1000s",
                       replay->differs ? "" : "fails: ", weft_error(run->context));
    replay->ended = true;
    _exit(0);
}

static void remove_directory(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    rmdir(path);
}

static _Noreturn void be_launcher(weft_run *run, int line)
{
    int nowhere = open("/dev/null", O_RDWR);
    for (int stream = STDIN_FILENO; nowhere >= 0 && stream <= STDERR_FILENO; stream++)
        dup2(nowhere, stream);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)signal(SIGCHLD, SIG_DFL);
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    (void)signal(SIGUSR1, SIG_IGN);
    for (char request; read(line, &request, 1) == 1;) {
        int end = 0;
        pid_t child = fork();
        if (child == 0)
            be_replay(run);
        if (child < 0 || waitpid(child, &end, 0) < 0)
            break;
        send(line, &end, sizeof end, MSG_NOSIGNAL);
    }
    remove_directory(run->replays->directory.text);
    _exit(0);
}

static weft_status start_launcher(weft_run *run, weft_replays *replays)
{
    int ends[2];
    void *shared = mmap(NULL, sizeof *replays->replay, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    replays->replay = shared == MAP_FAILED ? NULL : shared;
    if (replays->replay && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        (void)fflush(NULL);
        replays->launcher = run->model.fork ? run->model.fork() : fork();
        if (replays->launcher == 0) {
            close(ends[0]);
            be_launcher(run, ends[1]);
        }
        replays->line = ends[0];
        close(ends[1]);
    }
    if (replays->launcher > 0)
        return WEFT_OK;
    return weft_fail(run->context, WEFT_ERROR_UNAVAILABLE, "audit: cannot start a process: %s",
                     strerror(errno));
}

weft_status weft_replays_open(weft_run *run)
{
    if (weft_ranks(run->context) > 1)
        return weft_run_refuse(run, "--audit runs on one rank: leave mpirun out");
    WEFT_TRY(weft_host_alloc(run->context, 1, sizeof *run->replays, &run->replays));
    weft_replays *replays = run->replays;
    char *directory = replays->directory.text;
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && *temporary ? temporary : "/tmp";
    replays->line = -1;
    (void)snprintf(directory, sizeof replays->directory.text, "%s/weft-audit-XXXXXX", temporary);
    if (!mkdtemp(directory)) {
        *directory = '\0';
        return weft_fail(run->context, WEFT_ERROR_FILE,
                         "audit: cannot make a directory in %s: %s; set TMPDIR", temporary,
                         strerror(errno));
    }
    WEFT_TRY(start_launcher(run, replays));
    return weft_audit_start(run->context, directory, run->options.steps, NULL);
}

void weft_replays_close(weft_run *run)
{
    weft_replays *replays = run->replays;
    if (!replays)
        return;
    if (replays->line >= 0) {
        shutdown(replays->line, SHUT_RDWR);
        close(replays->line);
    }
    if (replays->launcher > 0)
        waitpid(replays->launcher, NULL, 0);
    else
        remove_directory(replays->directory.text);
    if (replays->replay)
        munmap(replays->replay, sizeof *replays->replay);
    free(replays);
}

/* Leaves a message in the replay if that went otherwise than the run. */
static weft_status play_once(weft_run *run)
{
    weft_replay *replay = run->replays->replay;
    replay->ended = replay->differs = false;
    replay->column = 0;
    *replay->message = '\0';
    int end = 0;
    ssize_t got = send(run->replays->line, "", 1, MSG_NOSIGNAL);
    while (got == 1 || (got < 0 && errno == EINTR))
        got = recv(run->replays->line, &end, sizeof end, MSG_WAITALL);
    if (got != sizeof end)
        return weft_fail(run->context, WEFT_ERROR_UNAVAILABLE,
                         "audit: cannot start a process for a restart");
    if (!replay->ended)
        (void)snprintf(replay->message, sizeof replay->message, "ends the program (%s)",
                       WIFSIGNALED(end) ? strsignal(WTERMSIG(end)) : "it exits");
    return WEFT_OK;
}

/* A column of the log that differs between two replays goes by the clock, and is not promised. */
static weft_status play(weft_run *run)
{
    weft_replay *replay = run->replays->replay;
    WEFT_TRY(play_once(run));
    while (replay->column && replay->clocked_count < WEFT_CLOCKED_MAX) {
        uint64_t column = replay->column, number = replay->number;
        WEFT_TRY(play_once(run));
        if (replay->column == column && replay->number == number)
            break;
        replay->clocked[replay->clocked_count++] = column;
        WEFT_TRY(play_once(run));
    }
    return WEFT_OK;
}

/* Each goes on past the next restart, to see what takes some steps to show. */
static weft_status try_restarts(weft_run *run, const weft_audit_summary *summary)
{
    weft_replay *replay = run->replays->replay;
    for (int i = 0; i < summary->restart_count; i++) {
        replay->from = summary->restarts[i];
        replay->until =
            i + 2 < summary->restart_count ? summary->restarts[i + 2] : weft_step(run->context);
        WEFT_TRY(play(run));
        if (*replay->message)
            return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                             "audit: a restart from step %" PRId64
                             " %.600s. Either state lives where no checkpoint "
                             "keeps it, as in a static variable, weft_run_state or scratch, or "
                             "`prepare` changes "
                             "the state on a resumed run (rules 1 and 2 of run-loop.md)",
                             replay->from, replay->message);
    }
    return WEFT_OK;
}

/* The trials of launches have shown that no kernel reads what is undefined. */
static weft_status try_other_rubbish(weft_run *run)
{
    weft_replay *replay = run->replays->replay;
    if (!weft_audit_recomputed(run->context, 0, &replay->other_rubbish))
        return WEFT_OK;
    replay->other_rubbish = -1;
    WEFT_TRY(play(run));
    bool differs = *replay->message;
    const char *name;
    for (int i = 0;
         differs && (name = weft_audit_recomputed(run->context, i, &replay->other_rubbish)); i++) {
        WEFT_TRY(play(run));
        if (*replay->message)
            return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                             "audit: the host or an expression reads the field '%s' while it is "
                             "undefined, after "
                             "weft_space_update: what it holds then %.600s (rule 8 of kernels.md)",
                             name, replay->message);
    }
    replay->other_rubbish = 0;
    return differs
               ? weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                           "audit: the host or an expression reads several WEFT_RECOMPUTED fields "
                           "while they are undefined (rule 8 of kernels.md)")
               : WEFT_OK;
}

static weft_status try_other_cadence(weft_run *run)
{
    weft_replay *replay = run->replays->replay;
    replay->other_cadence = true;
    WEFT_TRY(play(run));
    if (!*replay->message)
        return WEFT_OK;
    return weft_fail(
        run->context, WEFT_ERROR_ARGUMENT,
        "audit: logging %s step %.600s. The state must not depend on `observe`, `settle` or "
        "weft_run_due (rule 3 of run-loop.md)",
        run->options.log_every == 1 ? "no" : "every", replay->message);
}

weft_status weft_replays_run(weft_run *run)
{
    const weft_audit_summary *summary = weft_audit_describe(run->context);
    WEFT_TRY(try_restarts(run, summary));
    if (summary->restart_count) {
        run->replays->replay->from = summary->restarts[0];
        WEFT_TRY(try_other_rubbish(run));
        WEFT_TRY(try_other_cadence(run));
    }
    if (run->out &&
        (fprintf(run->out, "the audit found nothing in %" PRId64 " launches and %d restarts\n",
                 summary->launches, summary->restart_count) < 0 ||
         fflush(run->out) != 0))
        return weft_fail(run->context, WEFT_ERROR_FILE, "cannot write to the output");
    return WEFT_OK;
}
