/* Neighbours against brute force, and against one CPU rank, in awkward spaces. */
#include <weft/kernel.h>

/* A CPU makes pair draws in batches, which must give what the generator gives for one. */
WEFT_INLINE void check_draw(weft_thread *k, const weft_neighbour *n, bool directed)
{
    uint64_t own = weft_id(k);
    uint64_t other = weft_other_id(k, n);
    uint64_t key = directed ? k->scope->around.directed_key : k->scope->around.key;
    bool own_first = directed || own < other;
    weft_bits wanted =
        weft_philox(own_first ? own : other, own_first ? other : own, weft_draw_key(k, key, 1, 2));
    weft_bits found = directed ? weft_draw_directed(k, n, 1, 2) : weft_draw_pair(k, n, 1, 2);
    for (int i = 0; i < 4; i++)
        if (found.word[i] != wanted.word[i])
            WEFT_FAIL(k, "a pair's draw is not the generator's");
}

WEFT_KERNEL(look_around, k)
{
    const uint16_t *colour = WEFT_OTHER_FIELD(k, uint16_t, "colour");
    uint64_t *seen = WEFT_VECTORS(k, uint64_t, 4, "seen")[k->row];
    double *pull = WEFT_VECTORS(k, double, 3, "pull")[k->row];
    weft_real sum[3] = {0, 0, 0};
    seen[0] = seen[1] = seen[2] = seen[3] = 0;
    weft_neighbour earliest = weft_neighbours_start(k);
    WEFT_FOR_NEIGHBOURS (k, n) {
        check_draw(k, &n, weft_id(k) % 3 == 0);
        if (seen[0] == 0)
            earliest = n;
        uint64_t other = weft_other_id(k, &n);
        uint64_t noise = weft_draw_pair(k, &n, 1, 2).word[1];
        seen[0]++;
        seen[1] += other * other;
        seen[2] += colour[n.row];
        seen[3] += weft_id(k) < other ? noise : 0 - noise;
        for (int axis = 0; axis < 3; axis++)
            sum[axis] += n.d[axis];
    }
    if (seen[0])
        check_draw(k, &earliest, false);
    for (int axis = 0; axis < 3; axis++)
        pull[axis] = (double)sum[axis];
}

WEFT_KERNEL(hop, k)
{
    weft_real length = WEFT_PARAMETER(k, "hop");
    weft_real by[3];
    for (unsigned axis = 0; axis < 3; axis++)
        by[axis] = length * (weft_real)(2 * weft_uniform_f32(weft_draw(k, 0, axis)) - 1);
    weft_move(k, by[0], by[1], by[2]);
}

#if WEFT_HOST

#include "tests/reference_run.h"

#include <math.h>

typedef enum layout {
    SPREAD,
    ONE_CELL,
    ON_FACES,
    IN_PAIRS,
    CLUMPS
} layout;

typedef struct world {
    const char *name;
    int dimensions;
    double length[3];
    int rows;
    layout layout;
    double hop;
    unsigned open;
    double cell_width;
} world;

#define LOWER (-3.0)

static const world worlds[] = {
    {"a fluid", 3, {9.3, 8, 7.1}, 1200, SPREAD, 0.05, 0, 0},
    {"several tiles along x", 3, {70.5, 5, 4.2}, 1500, SPREAD, 0.3, 0, 0},
    {"a last tile of one cell", 3, {33, 5, 9}, 1200, SPREAD, 0.3, 0, 0},
    {"jumps of several boxes", 3, {6, 7, 8}, 600, SPREAD, 40, 0, 0},
    {"a box two cutoffs wide", 3, {2, 2, 2}, 150, SPREAD, 0.2, 0, 0},
    {"axes of two, three and many cells", 3, {2.9, 3, 30}, 600, SPREAD, 0.5, 0, 0},
    {"all rows in one cell", 3, {12, 12, 12}, 300, ONE_CELL, 0.001, 0, 0},
    {"rows on faces and an ulp off", 3, {5, 4, 6}, 400, ON_FACES, 1e-9, 0, 0},
    {"rows at one point", 3, {5, 5, 5}, 200, IN_PAIRS, 0, 0, 0},
    {"fewer rows than ranks", 3, {2.5, 2.5, 2.5}, 2, SPREAD, 1, 0, 0},
    {"no rows", 3, {4, 4, 4}, 0, SPREAD, 1, 0, 0},
    {"rows that leave an open box", 3, {5, 5, 5}, 700, SPREAD, 2, 7, 0},
    {"open and periodic axes", 3, {6, 3.5, 5}, 500, SPREAD, 1, 5, 0},
    {"clumps in a vast box", 3, {3000, 2000, 1000}, 600, CLUMPS, 1.5, 0, 0},
    {"wide cells", 3, {11, 7, 3}, 700, SPREAD, 0.4, 0, 3.4},
    {"a plane", 2, {45, 37.7, 0}, 1500, SPREAD, 0.7, 0, 0},
    {"a crowded plane", 2, {3, 3, 0}, 2500, SPREAD, 0.3, 0, 0},
    {"an open plane", 2, {9, 2.2, 0}, 200, SPREAD, 1, 1, 0},
};

static double coordinate(const world *w, int row, int axis, uint64_t *seed)
{
    double length = w->length[axis];
    double unit = test_random_unit(seed);
    const double faces[] = {LOWER,
                            LOWER + length,
                            nextafter(LOWER, -INFINITY),
                            nextafter(LOWER, INFINITY),
                            nextafter(LOWER + length, -INFINITY),
                            nextafter(LOWER + length, INFINITY),
                            -1e-30,
                            LOWER + length * unit};
    uint64_t shared = (uint64_t)(w->layout == IN_PAIRS ? row / 2 : row % 5) * 3 + (uint64_t)axis;
    switch (w->layout) {
    case ONE_CELL:
        return 0.1 + 0.8 * unit;
    case ON_FACES:
        return row % 3 == axis || row % 16 == 0 ? faces[test_random_below(seed, 8)] : faces[7];
    case IN_PAIRS:
        return LOWER + length * test_random_unit(&shared);
    case CLUMPS:
        return LOWER + (row % 5 ? length * test_random_unit(&shared) : -2) + 4 * unit;
    default:
        return faces[7];
    }
}

/* Ids lie around 2^31, 2^32 and 2^63, and some are 2^32 apart. */
static uint64_t id_of(int row)
{
    const uint64_t starts[] = {((uint64_t)1 << 31) - 50, ((uint64_t)1 << 32) - 50,
                               ((uint64_t)2 << 32) - 50, ((uint64_t)1 << 63) - 50};
    return starts[row % 4] + (uint64_t)(row / 4);
}

static weft_status populate(weft_context *context, const world *w, weft_table **made)
{
    weft_box box = {
        .size = sizeof box, .dimensions = w->dimensions, .bits = 8 * sizeof(weft_fixed)};
    for (int axis = 0; axis < w->dimensions; axis++) {
        box.lower[axis] = LOWER;
        box.upper[axis] = LOWER + w->length[axis];
        box.open[axis] = w->open >> axis & 1;
    }
    double *x = test_host((size_t)w->rows * 3 * sizeof *x);
    uint64_t *id = test_host((size_t)w->rows * sizeof *id);
    uint16_t *colour = test_host((size_t)w->rows * sizeof *colour);
    uint64_t seed = (uint64_t)w->rows;
    for (int row = 0; row < w->rows; row++) {
        id[row] = id_of(row);
        colour[row] = (uint16_t)test_random(&seed);
        for (int axis = 0; axis < w->dimensions; axis++)
            x[row * w->dimensions + axis] = coordinate(w, row, axis, &seed);
    }
    test_range mine = test_share(context, (test_split)((w - worlds) % TEST_SPLITS), w->rows);
    WEFT_TRY(weft_table_open(context, "rows", NULL, made));
    weft_table *table = *made;
    WEFT_TRY(weft_table_add_position(table, &box));
    WEFT_TRY(weft_table_add(table, "id", WEFT_U64, 1, 0));
    WEFT_TRY(weft_table_add(table, "colour", WEFT_U16, 1, WEFT_GHOST));
    WEFT_TRY(weft_table_add(table, "seen", WEFT_U64, 4, 0));
    WEFT_TRY(weft_table_add(table, "pull", WEFT_F64, 3, WEFT_RECOMPUTED));
    WEFT_TRY(weft_table_resize(table, mine.count));
    WEFT_TRY(weft_table_write(table, "id", WEFT_U64, 0, mine.count, id + mine.first));
    WEFT_TRY(weft_table_write(table, "colour", WEFT_U16, 0, mine.count, colour + mine.first));
    WEFT_TRY(weft_table_write(table, "position", WEFT_F64, 0, mine.count,
                              x + mine.first * w->dimensions));
    return weft_value_set(context, "hop", WEFT_F64, 1, 0, &w->hop);
}

static bool loopback;

static weft_status wander(weft_context *context, const void *argument)
{
    const world *w = argument;
    weft_table *table;
    weft_space *space;
    weft_space_options options = {
        .size = sizeof options, .radius = 1, .cell_width = w->cell_width, .loopback = loopback};
    loopback = false; /* the run to compare with has none */
    WEFT_TRY(populate(context, w, &table));
    WEFT_TRY(weft_space_create(table, &options, &space));
    for (int step = 0; step < 3; step++) {
        WEFT_TRY(weft_set_step(context, step));
        if (step)
            WEFT_TRY(weft_launch(table, &hop));
        WEFT_TRY(weft_space_update(space));
        WEFT_TRY(weft_launch_neighbours(table, table, &look_around));
    }
    return WEFT_OK;
}

static double separation(const world *w, const double *x, int from, int to, double *d)
{
    double r2 = 0;
    for (int axis = 0; axis < w->dimensions; axis++) {
        d[axis] = x[to * w->dimensions + axis] - x[from * w->dimensions + axis];
        if (!(w->open >> axis & 1))
            d[axis] -= w->length[axis] * rint(d[axis] / w->length[axis]);
        r2 += d[axis] * d[axis];
    }
    return r2;
}

/* A row with a pair within rounding of the radius has no one right answer; few may be such. */
static void compare_with_brute_force(weft_context *context, const world *w)
{
    weft_table *table = weft_table_find(context, "rows");
    if (!CHECK_THAT(weft_table_total(table) == w->rows, "%s: rows were lost", w->name))
        return;
    const double *x = test_whole_field(table, "position", WEFT_F64);
    const double *pull = test_whole_field(table, "pull", WEFT_F64);
    const uint64_t *id = test_whole_field(table, "id", WEFT_U64);
    const uint64_t *seen = test_whole_field(table, "seen", WEFT_U64);
    const uint16_t *colour = test_whole_field(table, "colour", WEFT_U16);
    const double rounding = sizeof(weft_real) == 4 ? 1e-6 : 1e-11;
    int wrong = 0;
    int doubtful = 0;
    uint64_t noise = 0;
    uint64_t ids = 0;
    for (int i = 0; weft_rank(context) == 0 && i < w->rows; i++) {
        uint64_t expected[3] = {0, 0, 0};
        double sum[3] = {0, 0, 0};
        bool doubt = false;
        for (int j = 0; j < w->rows; j++) {
            double d[3] = {0, 0, 0};
            double r2 = separation(w, x, i, j, d);
            doubt |= fabs(r2 - 1) < rounding;
            if (j == i || r2 >= 1)
                continue;
            expected[0]++;
            expected[1] += id[j] * id[j];
            expected[2] += colour[j];
            for (int axis = 0; axis < 3; axis++)
                sum[axis] += d[axis];
        }
        for (int c = 0; c < 3 && !doubt; c++)
            wrong += seen[4 * i + c] != expected[c] ||
                     fabs(pull[3 * i + c] - sum[c]) > rounding * (double)expected[0];
        doubtful += doubt;
        noise += seen[4 * i + 3];
        ids += id[i] * id[i] - id_of(i) * id_of(i);
    }
    CHECK_THAT(!wrong && doubtful <= w->rows / 20, "%s: %d wrong, %d doubtful", w->name, wrong,
               doubtful);
    CHECK_THAT(noise == 0, "%s: the two sides of a pair drew different numbers", w->name);
    CHECK_THAT(ids == 0, "%s: the ids have changed", w->name);
}

static void check_worlds(weft_context *context, bool through_transport)
{
    for (const world *w = worlds; w < worlds + TEST_LENGTH(worlds); w++) {
        loopback = through_transport;
        CHECK_THAT(test_same_as_alone(context, wander, w), "%s: another digest", w->name);
        compare_with_brute_force(context, w);
        weft_context_clear(context);
        test_release(context);
    }
}

static void in_every_world(weft_context *context)
{
    check_worlds(context, false);
}

static void with_loopback(weft_context *context)
{
    check_worlds(context, true);
}

static const test_case cases[] = {
    {"neighbours equal brute force, with the bits of one CPU rank", in_every_world, 0},
    {"the same with periodic ghosts sent through the transport", with_loopback, TEST_ONE_RANK},
};

TEST_MAIN(cases)

#endif
