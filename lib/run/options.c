/* The command line of a run. */
#include "lib/run/run.h"

#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_STEPS 1000

typedef enum option_kind {
    FLAG,
    TEXT,
    COUNT,
    POSITIVE_COUNT,
    DURATION,
    SIMULATED,
    SEED,
    NUMERICS,
    SET,
    SWEEP,
    DEVICE,
    TRANSPORT
} option_kind;

typedef struct run_option {
    const char *name, *argument;
    option_kind kind;
    size_t offset;
    const char *needs; /* another option, without which this one would do nothing */
    const char *help;
} run_option;

#define AT(member) offsetof(weft_run_options, member)

static const run_option table[] = {
    {"input", "FILE", TEXT, AT(input), NULL, "start from a file; from a checkpoint, branch"},
    {"particles", "N", COUNT, AT(particles), NULL, "or generate this many particles"},
    {"atom-style", "NAME", TEXT, AT(atom_style), "input",
     "of a LAMMPS data file [the one that it names or fits]"},
    {"steps", "N", COUNT, AT(steps), NULL, "the step to end on, counted from 0 [1000]"},
    {"until", "T", SIMULATED, AT(until), NULL, "or the simulated time to end on"},
    {"seed", "N", SEED, AT(seed), NULL, "of all random numbers [0]"},
    {"set", "NAME=VALUE", SET, 0, NULL, "set a parameter of the model"},
    {"sweep", "NAME=VALUES", SWEEP, 0, "output",
     "run for each seed or parameter: 1,2,5 or 1:9 or 0:1:0.25"},
    {"group", "N", POSITIVE_COUNT, AT(group), "sweep", "ranks for each run of a sweep [1]"},
    {"numerics", "VERSION", NUMERICS, AT(numerics), NULL,
     "1 gives the bits of release 0.1 [2, or the checkpoint's]"},
    {"output", "DIR", TEXT, AT(output), NULL, "write log.csv and checkpoints there"},
    {"log-every", "N", COUNT, AT(log_every), NULL, "steps between rows of the log [100]"},
    {"log-period", "T", SIMULATED, AT(log_period), NULL, "or the simulated time between them"},
    {"checkpoint-every", "N", COUNT, AT(checkpoint_every), "output",
     "steps between checkpoints [only at the end]"},
    {"checkpoint-interval", "TIME", DURATION, AT(checkpoint_interval), "output",
     "the longest time between checkpoints"},
    {"keep", "N", POSITIVE_COUNT, AT(keep), "output", "keep only the newest checkpoints [all]"},
    {"blocking", NULL, FLAG, AT(blocking), "output", "pause while files are written"},
    {"resume", NULL, FLAG, AT(resume), "output", "go on from DIR's newest sound checkpoint"},
    {"time-limit", "TIME", DURATION, AT(time_limit), "output",
     "then checkpoint and exit with 75, as on SIGUSR1"},
    {"snapshot-every", "N", COUNT, AT(snapshot_every), "output", "steps between snapshots"},
    {"snapshot-period", "T", SIMULATED, AT(snapshot_period), "output",
     "or the simulated time between them"},
    {"snapshot-fields", "A,B,...", TEXT, AT(snapshot_fields), "output",
     "the fields in a snapshot, besides id [all]"},
    {"snapshot-where", "EXPR", TEXT, AT(snapshot_where), "output",
     "its rows, such as 'type == 2' [all]"},
    {"snapshot-table", "A,B,...", TEXT, AT(snapshot_table), "output",
     "its tables [particles, or all that have positions]"},
    {"audit", NULL, FLAG, AT(audit), NULL, "check the model against the rules, on one CPU core"},
    {"timings", "FILE", TEXT, AT(timings), NULL,
     "write the times by phase and the hardware as CSV"},
    {"warm-up", "N", COUNT, AT(warm_up), NULL, "steps to leave out of those times [0]"},
    {"time-every", "N", COUNT, AT(time_every), NULL,
     "time one step in N; 0 for none [CPU 1, GPU 64]"},
    {"device", "NAME", DEVICE, 0, NULL, "auto, cpu or cuda [auto]"},
    {"transport", "NAME", TRANSPORT, 0, NULL, "auto, nccl, mpi or staged [auto]"},
    {"timeout", "TIME", DURATION, AT(context.timeout), NULL,
     "give up on a silent rank after this long [30m]"},
    {"help", NULL, FLAG, AT(help), NULL, "print this text"},
};
enum {
    OPTIONS = sizeof table / sizeof *table,
    FIRST_CODE = 256
};

void weft_run_help(FILE *out)
{
    fputs("Options:\n", out);
    for (const run_option *option = table; option < table + OPTIONS; option++)
        fprintf(out, "  --%s %-*s %s\n", option->name, 25 - (int)strlen(option->name),
                option->argument ? option->argument : "", option->help);
    fputs("TIME is written as 90s, 30m, 1h30m, 2d or [DAYS-]HH:MM:SS; a bare number is seconds.\n"
          "Exit status: 0 done, 1 failed, 2 bad usage, 75 stopped early with a checkpoint.\n",
          out);
}

static int find_option(const char *name)
{
    int index = 0;
    while (strcmp(table[index].name, name) != 0)
        index++;
    return index;
}

static bool read_count(const weft_run *run, const run_option *option, const char *text,
                       int64_t *count)
{
    uint64_t least = option->kind == POSITIVE_COUNT;
    uint64_t most = least ? INT_MAX : WEFT_STEP_LIMIT - 1;
    uint64_t value = 0;
    double seconds = 0;
    if (weft_parse_whole(run, text, &value) && value >= least && value <= most) {
        *count = (int64_t)value;
        return true;
    }
    bool timed = option->offset == AT(checkpoint_every) && strpbrk(text, "dhms:") &&
                 weft_parse_duration(run, text, &seconds);
    return weft_run_misuse(
        run, "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'%s", option->name,
        least, most, text, timed ? "; for a time, use --checkpoint-interval" : "");
}

static bool read_choice(weft_run *run, const run_option *option, const char *text)
{
    /* In the order of their enums. */
    static const char *const devices[] = {"auto", "cpu", "cuda", NULL};
    static const char *const transports[] = {"auto", "nccl", "mpi", "staged", NULL};
    bool device = option->kind == DEVICE;
    const char *const *names = device ? devices : transports;
    int choice = 0;
    while (names[choice] && strcmp(names[choice], text) != 0)
        choice++;
    if (!names[choice])
        return weft_run_misuse(run, "--%s takes %.*s, not '%s'", option->name,
                               (int)strcspn(option->help, "[") - 1, option->help, text);
    if (device)
        run->options.context.device = (weft_device)choice;
    else
        run->options.context.transport = (weft_transport)choice;
    return true;
}

static bool read_numerics(weft_run *run, const char *text)
{
    uint64_t version = 0;
    if (!weft_parse_whole(run, text, &version) || version < 1 || version > WEFT_NUMERICS_VERSION)
        return weft_run_misuse(run, "--numerics takes a version from 1 to %d, not '%s'",
                               WEFT_NUMERICS_VERSION, text);
    run->options.numerics = (int)version;
    return true;
}

/* The last --set of a name wins, as the last of any option does. */
static bool read_assignment(weft_run *run, const char *text)
{
    weft_run_options *options = &run->options;
    weft_assignment assignment;
    if (!weft_assignment_read(run, text, &assignment))
        return false;
    int place = 0;
    while (place < options->assignment_count &&
           strcmp(options->assignments[place].name, assignment.name) != 0)
        place++;
    options->assignments[place] = assignment;
    options->assignment_count += place == options->assignment_count;
    return true;
}

static bool read_value(weft_run *run, const run_option *option, const char *text)
{
    void *place = (char *)&run->options + option->offset;
    if (option->kind != FLAG && (!*text || strncmp(text, "--", 2) == 0))
        return weft_run_misuse(run, "--%s needs a value: %s", option->name, option->argument);
    switch (option->kind) {
    case FLAG:
        *(bool *)place = true;
        return true;
    case TEXT:
        *(const char **)place = text;
        return true;
    case COUNT:
    case POSITIVE_COUNT:
        return read_count(run, option, text, place);
    case DURATION:
        return weft_parse_duration(run, text, place) ||
               weft_run_misuse(run, "--%s takes a time such as 90s, 1h30m or 12:00:00, not '%s'",
                               option->name, text);
    case SIMULATED:
        return (weft_parse_real(run, text, place) && *(double *)place >= 0) ||
               weft_run_misuse(run, "--%s takes a simulated time from 0 up, not '%s'", option->name,
                               text);
    case SWEEP:
        run->options.sweeps[run->options.sweep_count++] = text;
        return true;
    case SEED:
        run->options.seed_given = true;
        return weft_parse_whole(run, text, place) ||
               weft_run_misuse(run, "--seed takes a whole number from 0 to 2^64 - 1, not '%s'",
                               text);
    case NUMERICS:
        return read_numerics(run, text);
    case SET:
        return read_assignment(run, text);
    default:
        return read_choice(run, option, text);
    }
}

static bool refuse_word(const weft_run *run, const char *word)
{
    const char *bare = word + strspn(word, "-");
    char name[WEFT_NAME_MAX + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(bare, "="), bare);
    if (weft_parameter_find(&run->model, name))
        return weft_run_misuse(run, "'%s' is not an option; write --set %s=VALUE", word, name);
    if (*word != '-')
        return weft_run_misuse(run, "unexpected argument '%s'", word);
    return weft_run_misuse(run, "unknown or ambiguous option '%s'", word);
}

static bool read_words(weft_run *run, int argc, char **argv, bool *given)
{
    struct option known[OPTIONS + 1] = {{0}};
    for (int i = 0; i < OPTIONS; i++)
        known[i] = (struct option){
            table[i].name, table[i].argument ? required_argument : no_argument, 0, FIRST_CODE + i};
    /* "+" leaves argv in its order, and ":" leaves the messages to us. */
    optind = 0;
    for (int at = 1, code; (code = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         at = optind) {
        if (code == '?' && optopt >= FIRST_CODE)
            return weft_run_misuse(run, "--%s takes no value", table[optopt - FIRST_CODE].name);
        if (code == '?')
            return refuse_word(run, argv[at]);
        int index = code == 'h' ? find_option("help") : (code == ':' ? optopt : code) - FIRST_CODE;
        given[index] = true;
        if (!read_value(run, &table[index], code == ':' ? "" : optarg))
            return false;
    }
    return optind >= argc || refuse_word(run, argv[optind]);
}

bool weft_run_read_options(weft_run *run, int argc, char **argv)
{
    weft_run_options *options = &run->options;
    options->context.size = sizeof options->context;
    options->steps = DEFAULT_STEPS;
    options->particles = options->log_every = options->time_every = WEFT_NOT_GIVEN;
    options->until = options->log_period = options->snapshot_period = WEFT_NOT_GIVEN;
    options->group = 1;
    bool given[OPTIONS] = {false};
    if (!read_words(run, argc, argv, given))
        return false;
    if (options->help)
        return true;
    for (int i = 0; i < OPTIONS; i++)
        if (given[i] && table[i].needs && !given[find_option(table[i].needs)])
            return weft_run_misuse(run, "--%s needs --%s", table[i].name, table[i].needs);
    if (options->until >= 0 && !given[find_option("steps")])
        options->steps = WEFT_STEP_LIMIT - 1;
    if (options->sweep_count && (options->audit || options->timings))
        return weft_run_misuse(run, "--audit and --timings are for one run: leave --sweep out");
    if (options->input && options->particles != WEFT_NOT_GIVEN)
        return weft_run_misuse(run, "give --input or --particles, not both");
    if (options->audit && options->context.device == WEFT_DEVICE_CUDA)
        return weft_run_misuse(run, "--audit runs on the CPU: leave --device out");
    if (options->audit)
        options->context.device = WEFT_DEVICE_CPU;
    if (options->time_every == 0 && (options->timings || options->warm_up))
        return weft_run_misuse(
            run, "--timings and --warm-up need the timers, which --time-every 0 switches off");
    return true;
}
