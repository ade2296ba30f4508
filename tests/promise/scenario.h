/* A scenario is a whole run, drawn from a seed: a box, tables in one space, some steps, and the
 * legs between its restarts. What the rows hold and do comes from features.
 *
 * To add a feature, write a file like refresh.c, and list it in features.c and Makefile.inc, and
 * in f64.c if it has a REAL_KERNEL. Name its fields and values after it, and take draw sites that
 * no other feature has. */
#ifndef TESTS_PROMISE_SCENARIO_H
#define TESTS_PROMISE_SCENARIO_H

#include "tests/harness.h"

enum {
    TABLES_MAX = WEFT_SPACE_TABLES_MAX,
    RANKS_MAX = 16,
    LEGS_MAX = 3,
    STEPS_MAX = 24
};

/* The steps from `begin` to before `end`. Every leg but the first starts from a checkpoint. */
typedef struct leg {
    int begin, end;
    int ranks;
    bool loopback;
    int emulated_peers;
    bool reference;     /* the run that others are compared with, which takes no short cuts */
    bool updates_first; /* a restart begins with an update that an unbroken run lacks */
    bool load_first;    /* the checkpoint is loaded before anything is declared, and not after */
} leg;

typedef struct scenario {
    uint64_t seed;
    weft_box box;
    double radius, cell_width, skin;
    double least[3], most[3]; /* where rows may be: the box, and nearly all its reach */
    int tables, steps;
    int64_t first_step; /* the context's step at step 0 */
    int legs;
    leg leg[LEGS_MAX];
    int64_t rows[TABLES_MAX]; /* at the start; the population draws them */
    char description[1024];
} scenario;

/* A scenario as it is being played, on one rank. */
typedef struct stage {
    const scenario *scenario;
    const leg *leg;
    weft_context *context;
    weft_space *space;
    weft_table *table[TABLES_MAX];
    int step; /* from 0 */
} stage;

/* The host's copy of all ranks' rows of a table, in order of id. */
typedef struct table_copy {
    int64_t rows;
    const uint64_t *id;
    weft_box box;
    const uint64_t *position; /* three fractions of 2^64 for each row, whatever the box */
    int fields;
    weft_field *field;   /* with their data on the host */
    uint64_t order_hash; /* of all but scratch, in the table's global order */
} table_copy;

/* Any hook may be NULL. All but `check` are called on all ranks, for one feature after another.
 *
 * A feature keeps what it has drawn in static variables, and nothing else: each scenario is played
 * twice, and a rank may join at any restart. What must last goes in fields and values. */
typedef struct feature {
    const char *name;
    /* Draws the settings from a stream of the feature's own, so that a new feature leaves the
     * others as they were. Returns whether the feature takes part. */
    bool (*draw)(scenario *s, uint64_t *stream);
    /* Declares fields and the like, at the start and at each restart. */
    weft_status (*declare)(const stage *on);
    /* Gives the rows their first values. */
    weft_status (*fill)(const stage *on);
    /* A step is `change`, weft_space_update and `look`. Only `change` may move or add rows. */
    weft_status (*change)(const stage *on);
    weft_status (*look)(const stage *on);
    /* On rank 0 alone, after each step. `before` and `now` hold each table, as it was before the
     * step and as it is. Returns what is wrong, from test_format, or NULL. */
    const char *(*check)(const stage *on, const table_copy *before, const table_copy *now);
} feature;

/* features.c: in the order of their calls, and then NULL. */
extern const feature *const features[];

/* scenario.c */

/* The same on all ranks. Rank counts above `ranks` are folded into those up to it. Returns the
 * features that take part, and then NULL. */
const feature **scenario_draw(scenario *s, uint64_t seed, int ranks);
/* Adds to the description. */
void scenario_say(scenario *s, const char *format, ...) __attribute__((format(printf, 2, 3)));

bool draw_chance(uint64_t *stream, double chance);
int draw_between(uint64_t *stream, int least, int most);
/* Between two positive numbers, evenly in the logarithm. */
double draw_scale(uint64_t *stream, double least, double most);

/* copy.c */

/* Collective. Only rank 0 gets the copy, which lasts until test_release. */
void copy_table(weft_table *table, table_copy *copy);
const void *copy_field(const table_copy *copy, const char *name);
/* The row with this id, or -1. */
int64_t copy_find(const table_copy *copy, uint64_t id);
/* By brute force, whether a row of `own` has `count` neighbours in `other`, whose `weights` add up
 * to `sum`. A pair within rounding of the radius may count or not. */
bool copy_has_neighbours(const table_copy *own, int64_t row, const table_copy *other, double radius,
                         const uint64_t *weights, uint64_t count, uint64_t sum);

/* boxes.c */

/* Between the two nearest faces that are periodic; infinite if none are. */
double box_thickness(const weft_box *box);
/* Turns fractions of the spans into a vector, and returns for each component the sum of its terms'
 * sizes, to which its rounding is in proportion. The second does the reverse. */
void box_to_vector(const weft_box *box, double v[3], double size[3]);
void box_to_fractions(const weft_box *box, double v[3], double size[3]);
/* Where a row that had these fractions of 2^64 and this image has them after the step's reshaping.
 */
void box_follow_flips(const stage *on, const weft_box *now, uint64_t at[3], int64_t image[3]);

/* play.c */

/* What rank 0 has seen of a scenario so far. */
typedef struct outcome {
    const char *wrong; /* the first failure, or NULL */
    table_copy latest[TABLES_MAX];
    uint64_t order_hash[STEPS_MAX];
    uint64_t digest; /* at the end of the latest leg */
} outcome;

/* Collective. Plays a leg, from and to the checkpoint at `path`, and clears the context. The
 * features' checks are made only if it is `checked`. */
void play_leg(weft_context *context, const scenario *s, const feature *const *cast, const leg *part,
              const char *path, bool checked, outcome *seen);

/* Collective. Rank 0's text, of under `room` bytes, for which the others wait asleep. */
void share_text(MPI_Comm comm, char *text, size_t room);

#endif
