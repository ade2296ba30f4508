/* The weft program: starts MPI and hands over to a subcommand. */
#include "apps/commands/commands.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} command;

static const command commands[] = {
    /* Simulations */
    {"run", run_command, "run a model; `weft run --help` lists them"},

    /* Checkpoints */
    {"inspect", inspect_command, "show what a checkpoint or snapshot holds"},
    {"verify", verify_command, "check files against their checksums"},
    {"diff", diff_command, "show where two files differ"},
    {"import", import_command, "convert a LAMMPS data file for --input"},
    {"export", export_command, "write a file or a trajectory for other programs"},

    /* Any HDF5 file */
    {"sort", sort_command, "order the datasets of an HDF5 group by a key"},
    {"search", search_command, "find values among the sorted keys of an HDF5 group"},

    /* The machine */
    {"bench", bench_command, "time the building blocks beside their peers"},
    {"check", check_command, "test this machine's GPUs, transports and file system"},
    {"info", info_command, "show what was built and what each rank would use"},
};
static const size_t command_count = sizeof commands / sizeof *commands;

static int help(void)
{
    say("Usage: [mpirun -n RANKS] weft COMMAND [ARGUMENT]...\n"
        "Particle, agent and Monte Carlo simulations across many GPUs.\n\nCommands:\n");
    for (size_t i = 0; i < command_count; i++)
        say("  %-10s %s\n", commands[i].name, commands[i].summary);
    say("\nOptions:\n"
        "  -h, --help   print this text; after a command, that command's own\n"
        "  --version    print the release\n\n"
        "Exit status: 0 done, 1 failed, 2 bad usage, 75 stopped early with a checkpoint.\n");
    return STATUS_DONE;
}

static int dispatch(int argc, char **argv)
{
    static char title[32];
    if (argc < 2)
        return usage_error("no command was given");
    char *word = argv[1];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        return help();
    if (strcmp(word, "--version") == 0) {
        say("weft %s\n", weft_version());
        return STATUS_DONE;
    }
    for (size_t i = 0; i < command_count; i++) {
        if (strcmp(word, commands[i].name) != 0)
            continue;
        snprintf(title, sizeof title, "weft %s", commands[i].name);
        command_begin(title);
        argv[1] = title;
        int status = commands[i].run(argc - 1, argv + 1);
        argv[1] = word;
        return status;
    }
    if (word[0] == '-')
        return usage_error("unknown option '%s': the command comes first", word);
    return usage_error("unknown command '%s'", word);
}

/* The scheduler's signal must not kill a run that is starting or ending MPI. The loop lets it in
 * while it runs, and so also gets one that came before. */
static void hold_stop_signal(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGUSR1);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "run") == 0)
        hold_stop_signal();
    weft_mpi_init(&argc, &argv);
    command_begin("weft");
    int status = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write to standard output: %s", strerror(errno));
        status = STATUS_FAILED;
    }
    /* Exit handlers could wait for a GPU that is waiting for a lost rank. */
    if (is_out_of_step())
        _Exit(status == STATUS_DONE ? STATUS_FAILED : status);
    MPI_Finalize();
    return status;
}
