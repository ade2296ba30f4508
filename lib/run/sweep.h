/* A sweep: a run for each combination of the values that --sweep gives. Each is an ordinary run,
 * in a directory that is named after its values. */
#ifndef WEFT_LIB_RUN_SWEEP_H
#define WEFT_LIB_RUN_SWEEP_H

#include "lib/run/run.h"

#include <limits.h>

#define WEFT_MEMBERS_MAX 100000
#define WEFT_SWEPT_MAX 16

/* The seed, or a parameter. */
typedef struct weft_swept {
    char name[WEFT_NAME_MAX + 1];
    bool is_text;
    char **settings; /* each NAME=VALUE */
    int count;
} weft_swept;

typedef struct weft_sweep_plan {
    weft_swept swept[WEFT_SWEPT_MAX]; /* the last runs fastest */
    int swept_count;
    int members;
} weft_sweep_plan;

/* All zeros for a member that has not been started. */
typedef struct weft_member_result {
    uint64_t started, exit, digest;
} weft_member_result;

typedef struct weft_member_name {
    char text[NAME_MAX + 1]; /* "" if it would be too long */
} weft_member_name;

/* sweep_plan.c. Reads the options into a plan of zeros, or reports the mistake. Free it anyway. */
bool weft_sweep_read(const weft_run *run, weft_sweep_plan *plan);
void weft_sweep_free(weft_sweep_plan *plan);
/* A member's NAME=VALUE for one of the swept names, and the VALUE alone. */
char *weft_member_setting(const weft_sweep_plan *plan, int member, int swept);
char *weft_member_value(const weft_sweep_plan *plan, int member, int swept);
weft_member_name weft_name_of_member(const weft_sweep_plan *plan, int member);

/* sweep_log.c. On rank 0; both report their failures. The first checks that the directory holds no
 * other kind of log. The second joins the members' logs, and lists their results. */
bool weft_sweep_may_log(const weft_run *run);
bool weft_sweep_log(const weft_run *run, const weft_sweep_plan *plan,
                    const weft_member_result *results);

#endif
