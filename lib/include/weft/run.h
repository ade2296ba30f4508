/* The run loop: a command line, a log, progress, checkpoints and resume for your own model.
 *
 *     static const weft_model model = {.size = sizeof model, .name = "walk", .step = step, ...};
 *
 *     int main(int argc, char **argv)
 *     {
 *         return weft_main(&model, argc, argv);
 *     }
 *
 * Whatever later steps depend on belongs in the context's tables and values, which checkpoints
 * keep. Names of values that start with "weft." are the loop's, and stay out of the digest. */
#ifndef WEFT_RUN_H
#define WEFT_RUN_H

#include <stdio.h>
#include <weft/context.h>

WEFT_BEGIN_C

typedef struct weft_run weft_run;

typedef enum weft_exit {
    WEFT_EXIT_DONE = 0,
    WEFT_EXIT_FAILED = 1,
    WEFT_EXIT_USAGE = 2,
    WEFT_EXIT_LOST = 3,    /* ranks are gone or out of step: exit without MPI_Finalize */
    WEFT_EXIT_STOPPED = 75 /* early, with a checkpoint written if there is --output */
} weft_exit;

typedef enum weft_parameter_kind {
    WEFT_REAL = 0, /* finite; becomes an f64 value of the same name, which kernels can read */
    WEFT_INTEGER,  /* likewise, but whole and below 2^53 in size */
    WEFT_TEXT      /* becomes a u8 value that ends in a NUL */
} weft_parameter_kind;

/* What --set NAME=VALUE may set: {"dt", "0.01", WEFT_REAL, "(0, inf)", "the time step"}.
 *
 * A name can be a pattern. After a dot, one capital letter stands for a whole number and a word of
 * capitals for any word: "a.I.J" admits a.1.2, and "start.FIELD" admits start.x. Find the values
 * that were set with weft_value_at. */
typedef struct weft_parameter {
    const char *name;
    const char *preset; /* the default, as a user would type it; NULL for none, as for a pattern */
    weft_parameter_kind kind;
    const char *range; /* an interval such as "[0, 1]" or "(0, inf)"; NULL for any value */
    const char *help;
} weft_parameter;

/* Where the state came from. */
typedef enum weft_origin {
    WEFT_FRESH = 0, /* `start` made it */
    WEFT_IMPORTED,  /* --input with an HDF5 file other than this model's checkpoint */
    WEFT_BRANCHED,  /* --input with this model's checkpoint; parameters and seed may be new */
    WEFT_RESUMED    /* --resume: nothing in the state may be changed before the next step */
} weft_origin;

/* Set `size` to the struct's size. Only `name` and `step` are required.
 *
 * Every rank calls each callback. One that fails, even on a single rank, ends the run with the
 * context's message: return the status of the call that failed, or use weft_fail. */
typedef struct weft_model {
    size_t size;
    const char *name;
    const char *summary;              /* one line, for --help */
    const weft_parameter *parameters; /* ends with {0} */
    const char *const *observables;   /* the log's columns after "step"; ends with NULL */
    int64_t particles;                /* the default of --particles */
    /* What `start` can read from --input, such as "a LAMMPS data file". If NULL, the option takes
     * only HDF5 files, which the loop reads itself. */
    const char *input;
    /* For weft_run_state: your own pointer, or else the size of a zeroed block that the loop holds
     * for the run. Neither is checkpointed. */
    void *state;
    size_t state_size;

    /* Fresh runs only. Makes the rows, from weft_run_input or else weft_run_particles. */
    weft_status (*start)(weft_run *run);
    /* Always, after `start` or after a file has been loaded. Opens the tables, adds scratch
     * fields, makes the space and derives values. */
    weft_status (*prepare)(weft_run *run);
    /* Computes the step weft_step(context): 1 on the first call of a fresh run. */
    weft_status (*step)(weft_run *run);
    /* Finishes work that `step` left for the next step to fuse with its own. It is called once
     * before the state that a step left is observed, saved or digested. Whether and when it is
     * called must not change the bits of later steps. */
    weft_status (*settle)(weft_run *run);
    /* Fills in one number for each observable. It may change nothing but scratch. */
    weft_status (*observe)(weft_run *run, double *observed);
    /* Frees what the other callbacks made, even if they failed or never ran. Tables, spaces and
     * values need no freeing: the context is destroyed next. */
    void (*release)(weft_run *run);

    /* More parameters, which are new in numerics version 2; ends with {0}. Under version 1 their
     * defaults are scratch values: readable as ever, but in neither digests nor checkpoints.
     * Setting one acts as weft_run_need_numerics does. */
    const weft_parameter *parameters_2;

    /* What --audit calls in place of fork, for an interpreter that has to know of one. */
    int (*fork)(void);
} weft_model;

/* Collective over MPI_COMM_WORLD; waits. weft_run_model on stdout and stderr, for `main` to return.
 * If MPI has not been started, it starts MPI, ends it unless ranks were lost, and returns
 * WEFT_EXIT_FAILED in place of WEFT_EXIT_LOST. */
WEFT_API int weft_main(const weft_model *model, int argc, char **argv);

/* Collective over `comm`; waits. Runs the model as the command line says; argv[0] names the
 * program in messages. Rank 0 writes help and results to `out`, and progress and errors to
 * `messages`; either may be NULL. It uses getopt_long, and until it returns it unblocks and catches
 * SIGUSR1 and ignores SIGXFSZ and SIGPIPE, so a process makes one such call at a time. */
WEFT_API weft_exit weft_run_model(const weft_model *model, MPI_Comm comm, int argc, char **argv,
                                  FILE *out, FILE *messages);

/* Local. Write the parts of --help: the loop's options, and one model's parameters and log. */
WEFT_API void weft_run_help(FILE *out);
WEFT_API void weft_model_help(const weft_model *model, FILE *out);

/* The calls below are for the callbacks. All are local, and what they return is the run's. */

WEFT_API weft_context *weft_run_context(const weft_run *run);
WEFT_API void *weft_run_state(const weft_run *run);
WEFT_API weft_origin weft_run_origin(const weft_run *run);

/* Whether the state is from a checkpoint or snapshot of this model, and so are its parameters. */
WEFT_API bool weft_run_inherits(const weft_run *run);

/* --input, or NULL; and --particles, or the model's default. */
WEFT_API const char *weft_run_input(const weft_run *run);
WEFT_API int64_t weft_run_particles(const weft_run *run);

/* An f64 value such as a numeric parameter, or NaN if there is none; and a text parameter, or
 * NULL. The text lasts until a value is next set. */
WEFT_API double weft_run_number(const weft_run *run, const char *name);
WEFT_API const char *weft_run_text(const weft_run *run, const char *name);

/* Whether this command line has --set for the parameter. */
WEFT_API bool weft_run_given(const weft_run *run, const char *name);

/* In `prepare` and `step`: whether `observe` is called next, so that a pass which the model makes
 * anyway can fill tallies for it. The state must not depend on the answer. */
WEFT_API bool weft_run_due(const weft_run *run);

/* In `step`: the last step that this call may take as well, as weft_launch_steps does. Nothing
 * falls due before it, and it is not logged unless it is the present step. */
WEFT_API int64_t weft_run_horizon(const weft_run *run);

/* In `prepare`, on every rank: each later step covers this much simulated time. In `step`: so does
 * the present one, so call it before weft_run_due. That gives --until and periods their meaning.
 * In `prepare` of a resumed run, the checkpoint's length holds. */
WEFT_API weft_status weft_run_set_time_step(weft_run *run, double length);

/* The simulated time at the end of the present step, or NaN if no length has been set. */
WEFT_API double weft_run_time(const weft_run *run);

/* In `prepare` or `step`, on every rank: with --output, the present step gets a snapshot. */
WEFT_API weft_status weft_run_snapshot(weft_run *run);

/* In `prepare`: adds a column to the log, after the model's own. The name is copied. */
WEFT_API weft_status weft_run_add_observable(weft_run *run, const char *name);

/* In `prepare`: adds an observable that is an array, with up to 4 axes and 2^24 elements, the last
 * axis running fastest. `observe` fills in *elements, which is the run's host memory. With
 * --output, rank 0's goes to log.h5. */
WEFT_API weft_status weft_run_add_array(weft_run *run, const char *name, int axes,
                                        const int64_t *shape, double **elements);

/* In `prepare` or `step`, on every rank: makes the present step the last. Checkpoints record it,
 * so a resumed run stays finished; a branch goes on. */
WEFT_API weft_status weft_run_finish(weft_run *run);

/* In any callback, on any rank: stops the run soon, as SIGUSR1 does, but even without --output. */
WEFT_API void weft_run_stop(weft_run *run);

/* In `start` or `prepare`, on every rank, before making spaces: this run needs at least that
 * numerics version for `what`, such as "bonds". A run that began from an older checkpoint with
 * --input moves to it, with a notice. One that is resumed or has a lower --numerics is refused. */
WEFT_API weft_status weft_run_need_numerics(weft_run *run, int version, const char *what);

/* Like weft_fail, for a mistake in the command line: the run ends with WEFT_EXIT_USAGE. */
WEFT_API weft_status weft_run_refuse(weft_run *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Writes one line to the message stream, on rank 0. */
WEFT_API void weft_run_notice(const weft_run *run, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

WEFT_END_C

#endif
