/* Timing the steps of a bundled model, through the run loop. */
#ifndef APPS_BENCH_TIMED_RUN_H
#define APPS_BENCH_TIMED_RUN_H

#include "apps/bench/bench.h"
#include "apps/models/models.h"

/* A run of a model whose last steps are timed. */
typedef struct timed_run {
    particles_state state; /* the model's, if that is of this type */
    const weft_model *model;
    int64_t rows, warm_up, steps;
    const char *const *settings; /* for --set, up to a NULL; or NULL */
    const char *numerics;        /* for --numerics; or NULL */
    weft_space_info space;       /* at the end */
    double seconds;              /* a step */
    double sent;                 /* bytes in a step, by all ranks */
    double observed[6];
    uint64_t digest;
    size_t peak_bytes;
    bool logged; /* at every step */
    bool finished;
} timed_run;

/* Collective. Runs the job on the ranks, device and transport of run->context. */
weft_status time_model(bench_run *run, timed_run *job);

#endif
