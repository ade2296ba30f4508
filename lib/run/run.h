/* The inside of the run loop.
 *
 * A run goes through main.c (options, the context), origin.c (the state), and loop.c (`prepare`,
 * the steps, the digest); main.c then reports any failure and releases everything.
 *
 * All ranks have the same command line, so they find the same mistakes in it without being told.
 * Whatever depends on a clock, a signal or a file is agreed before it steers the loop. Only rank 0
 * prints, or touches the log and the timings.
 *
 * The row of the log and the snapshot of a step are written before its checkpoint. So a resumed run
 * has all of them up to its first step, and writes again those that follow. */
#ifndef WEFT_LIB_RUN_RUN_H
#define WEFT_LIB_RUN_RUN_H

#include "lib/state/state.h"

#include <locale.h>

#define WEFT_LOG_NAME "log.csv"
#define WEFT_ARRAY_LOG_NAME "log.h5"
#define WEFT_NOT_GIVEN (-1) /* a count that the command line left out, where 0 has a meaning */

typedef struct weft_real_text {
    char text[32];
} weft_real_text;

/* One --set. */
typedef struct weft_assignment {
    char name[WEFT_NAME_MAX + 1];
    const weft_parameter *parameter;
    const char *text;
} weft_assignment;

/* The command line. A cadence or a duration of 0 means never, and a `keep` of 0 all. Texts point
 * into argv, and are NULL unless given. */
typedef struct weft_run_options {
    const char *input, *atom_style, *output;
    int64_t particles, log_every; /* WEFT_NOT_GIVEN until the state is there */
    int64_t steps, checkpoint_every, keep, snapshot_every;
    double until, log_period, snapshot_period; /* of simulated time; negative unless given */
    uint64_t seed;
    int numerics; /* 0 unless given */
    bool seed_given, resume, blocking, audit, help;
    double time_limit, checkpoint_interval;
    const char *snapshot_table, *snapshot_fields, *snapshot_where;
    const char *timings;
    int64_t warm_up, time_every; /* time_every may be WEFT_NOT_GIVEN */
    weft_context_options context;
    weft_assignment *assignments;
    int assignment_count;
    const char **sweeps; /* each --sweep */
    int sweep_count;
    int64_t group;
} weft_run_options;

/* Of the steps in which kernels count their small moves. */
typedef struct weft_move_counts {
    int64_t steps;
    int64_t rows;     /* that have positions, added up over those steps since the last review */
    int64_t reviewed; /* the small moves before that */
    bool warned;
} weft_move_counts;

/* A step ends at the time `base` + (step - `base_step`) * `length`, which is 0 until it is set. */
typedef struct weft_pace {
    double base, base_step, length;
} weft_pace;

/* How the log goes by simulated time. */
typedef struct weft_log_timing {
    double timed; /* 1 if the log has a column of the time */
    double period;
    double last_step; /* that has a row, if there is a period */
} weft_log_timing;

typedef struct weft_array_log weft_array_log;

struct weft_run {
    weft_model model;
    weft_run_options options;
    const char *program;
    FILE *out, *messages; /* the caller's; either may be NULL */
    locale_t c_locale;
    int rank;
    double began; /* by weft_clock; --time-limit counts from here */

    weft_context *context; /* NULL until the options have been read */
    weft_series *series;   /* NULL without --output */
    void *state;
    weft_origin origin;
    bool inherits;
    bool prepared;        /* `prepare` has returned */
    bool has_stepped;     /* this process has begun a step */
    bool due;             /* the present step gets a row of the log */
    bool snapshot_wanted; /* by the model, for the present step */
    bool is_member;       /* of a sweep, whose options it passes over */
    uint64_t digest;      /* once the run has ended */
    weft_pace pace;
    weft_log_timing log_timing;
    bool may_finish;       /* inside `prepare` or `step` */
    bool stop_wanted;      /* on this rank */
    bool finished;         /* the value "weft.finished" */
    bool refused;          /* the failure is a mistake in the command line */
    bool particles_unread; /* --particles was given to a new run, and the model has not asked */
    /* No kernel of this rank failed before this step. It is 0 until the first step begins. */
    int64_t suspect_step;
    int64_t horizon;      /* of the latest call of `step` */
    int64_t roll_call[2]; /* after a failure; MPI may still hold it if the other ranks never come */

    char *header; /* of the log, without its newline */
    int observable_count;
    bool logs_time;   /* in a column before theirs */
    double *observed; /* NULL until the log is open, after which its columns are fixed */
    /* Where rows are printed: with --output, to `log_text`, from which each flush moves them to
     * `log_file`; without, to `out`. NULL on other ranks than 0, and if nothing is logged. */
    FILE *log;
    char *log_text;
    size_t log_bytes;
    off_t log_end; /* the length of log_file, unless something else has changed it */
    FILE *log_file;
    weft_array_log *arrays; /* NULL if the model has added none */
    FILE *timings;          /* on rank 0, with --timings */

    weft_move_counts moves;
    bool warned_of_undefined;
    struct weft_replays *replays; /* NULL without --audit */

    weft_table **snapshot_tables; /* NULL until snapshots are planned */
    weft_snapshot_options snapshot;
};

/* run.c. Reports a mistake in the command line before there is a context, and returns false. */
bool weft_run_misuse(const weft_run *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Whether the state holds a record of this model's. */
bool weft_record_is_this_model(const weft_run *run);

/* numbers.c: text that means the same in every locale. A real prints with the fewest digits, of
 * 15 to 17, that read back exactly. */
bool weft_parse_real(const weft_run *run, const char *text, double *value);
bool weft_parse_whole(const weft_run *run, const char *text, uint64_t *value);
bool weft_parse_duration(const weft_run *run, const char *text, double *seconds);
weft_real_text weft_format_real(const weft_run *run, double value);
weft_real_text weft_format_duration(double seconds);

/* options.c. Fills in run->options, or reports the mistake. */
bool weft_run_read_options(weft_run *run, int argc, char **argv);

/* parameters.c. The first two report their own failures. */
bool weft_parameters_check(const weft_run *run);
bool weft_assignment_read(const weft_run *run, const char *argument, weft_assignment *assignment);
const weft_parameter *weft_parameter_find(const weft_model *model, const char *name);
/* Sets the values of the parameters: those given; and presets, for all others or for those that
 * have no value yet. */
weft_status weft_parameters_apply(weft_run *run, bool keep_present);
/* Lists their present values in the record. */
weft_status weft_record_parameters(weft_run *run);
/* The first numerics version that has one of the model's parameters. */
int weft_parameter_numerics(const weft_model *model, const weft_parameter *parameter);
/* Bring the defaults of version 2's parameters into the state, and take them out of it. The second
 * refuses a state in which one has another value. */
weft_status weft_parameters_promote(weft_run *run);
weft_status weft_parameters_demote(weft_run *run);

/* numerics.c. After any file is loaded and before the parameters are applied: obeys --numerics,
 * and the needs of each --set. */
weft_status weft_numerics_choose(weft_run *run);

/* record.c: the settings that a run started with, kept in its checkpoints. */
weft_status weft_record_write(weft_run *run);
weft_status weft_record_log_timing(weft_run *run);
/* Refuses options that contradict the record, and takes from it those that were not given. */
weft_status weft_record_resume(weft_run *run);

/* origin.c. Collective. Brings the state into being, up to the model's `prepare`. */
weft_status weft_run_originate(weft_run *run);
/* Collective. Calls `prepare`, and then gives the tallies what the checkpoint, if any, held. */
weft_status weft_run_prepare_model(weft_run *run, weft_status (*prepare)(weft_run *run));
/* Local. Writes each line of a notice. */
void weft_run_pass_on(const weft_run *run, const weft_loaded *loaded);
/* Local; after `prepare`. Names the fields that only the imported file or only the model has. */
weft_status weft_run_review_import(weft_run *run);

/* unused.c. Local; after `prepare`. Names the options and tables that the model passed over. */
weft_status weft_run_review_unused(const weft_run *run);

/* aside.c. On rank 0. Copy the log, which is open for reading; and move any snapshots, with their
 * log, to a new subdirectory. Both give a notice. */
weft_status weft_aside_log(weft_run *run, FILE *log);
weft_status weft_aside_snapshots(weft_run *run);
/* Renames the log of arrays, likewise. */
weft_status weft_aside_arrays(weft_run *run);

/* log.c. Local; only rank 0 touches the file. */
weft_status weft_log_open(weft_run *run);
weft_status weft_log_row(weft_run *run);
weft_status weft_log_flush(weft_run *run);
weft_status weft_log_close(weft_run *run);
/* Whether there is a file that does not begin with `start`, of under 32 bytes. The second then
 * fails, and says that it is not of this `kind`. */
bool weft_is_other_file(const char *path, const char *start);
weft_status weft_run_may_replace(weft_run *run, const char *path, const char *start,
                                 const char *kind);

/* precision.c. Local. Gives the notices that a run starts with. */
void weft_precision_state(const weft_run *run);
/* Collective. These warn, once, if many moves are too small: after the steps from `first` on, which
 * end at the next review at the latest; and after the last step. */
weft_status weft_precision_follow(weft_run *run, int64_t first);
int64_t weft_precision_next_review(const weft_run *run, int64_t step);
weft_status weft_precision_review(weft_run *run);

/* array_log.c. Local. The log's own calls make the first three; only rank 0 opens. */
weft_status weft_array_log_open(weft_run *run);
weft_status weft_array_log_row(weft_run *run);
weft_status weft_array_log_flush(weft_run *run);
weft_status weft_array_log_sync(weft_run *run);
void weft_array_log_free(weft_array_log *log);

/* snapshots.c. Local. Checks the snapshot options against the prepared state, if there are any. */
weft_status weft_snapshots_plan(weft_run *run);
/* Collective. Starts to write one, of a settled state. */
weft_status weft_snapshots_write(weft_run *run);

/* time.c. Local. Takes the pace from a loaded state, and refuses one that is past --until; and puts
 * the time there, for files. */
weft_status weft_time_recall(weft_run *run);
weft_status weft_time_record(weft_run *run);
/* Refuses options that need a time, if the model has given none. */
weft_status weft_time_require(weft_run *run);
/* Whether the present step gets a row of the log; a snapshot; and whether it has reached --until.
 */
bool weft_log_falls_due(const weft_run *run);
bool weft_snapshot_falls_due(const weft_run *run);
bool weft_time_is_up(const weft_run *run);
/* The latest step up to the present one that has had a row, or -1. */
int64_t weft_log_last_step(const weft_run *run);

/* csv.c. Writes a cell, with quotes if it needs them. */
void weft_csv_put(FILE *file, const char *text);
/* The length of the cell that starts a text, with its quotes. */
size_t weft_csv_cell_length(const char *text);

/* Where a run ran. The text is about this rank's host. */
typedef struct weft_machine {
    int64_t hosts;
    double ranks_per_gpu, ranks_per_core; /* on the most crowded one; 0 without a GPU */
    char host[MPI_MAX_PROCESSOR_NAME], processor[128], system[256], driver[128];
} weft_machine;

/* machine.c. Collective. */
weft_status weft_machine_survey(weft_context *context, weft_machine *machine);

/* timings.c. Local; only rank 0 touches the file. */
weft_status weft_timings_open(weft_run *run);
/* Collective. Starts the timers from zero, unless they are switched off. */
weft_status weft_timings_start(weft_run *run);
/* Collective. Gives the summary, and writes the file. */
weft_status weft_timings_report(weft_run *run, const weft_timers_info *info, uint64_t digest);

/* warnings.c. The first is local, for a settled state that is to be saved or digested. The second
 * is collective, and waits. */
void weft_warn_of_undefined(weft_run *run);
weft_status weft_warn_of_written_arrays(weft_run *run);

/* replays.c. Local. With --audit: before any callback of the model; after a run that went well; and
 * in any case. */
weft_status weft_replays_open(weft_run *run);
weft_status weft_replays_run(weft_run *run);
void weft_replays_close(weft_run *run);

/* sweep.c. Collective. Makes a run of each member with `play`, which takes a communicator and a
 * command line, and gives the digest. */
typedef weft_exit (*weft_player)(const weft_run *sweep, MPI_Comm comm, int argc, char **argv,
                                 uint64_t *digest);
weft_exit weft_sweep_run(weft_run *run, MPI_Comm comm, int argc, char **argv, weft_player play);

/* loop.c. Collective. From `prepare` to the digest. */
weft_status weft_run_steps(weft_run *run, bool *stopped);

/* run.c. Local. Gives up on the other ranks. Rank 0 may be the one that is stuck, so this rank
 * speaks for itself. Returns WEFT_EXIT_LOST. */
weft_exit weft_run_leave_alone(const weft_run *run, const char *message);

#endif
