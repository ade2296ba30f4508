/* Fixed-point sums against integer arithmetic, and step kernels in uneven fluids against an
 * ordinary neighbour kernel, which runs on a twin of the table in a space of its own. */
#include <weft/kernel.h>

WEFT_FUNCTION uint64_t stir(uint64_t a, uint64_t b)
{
    a = (a + b + 1) * 0x9e3779b97f4a7c15U;
    a = (a ^ a >> 29) * 0xbf58476d1ce4e5b9U + b;
    return a ^ a >> 32;
}

/* Sums. */

/* In quarters of a quantum, and within a third of the range. */
WEFT_FUNCTION int64_t quarters_of(uint64_t id, int term, int axis)
{
    const int64_t most = ((int64_t)4 << WEFT_SUM_BITS) / 3 - 2;
    int64_t size = (int64_t)(stir(id, 3 * (uint64_t)term + (uint64_t)axis) % (uint64_t)most);
    return axis == 0 || (axis == 1 && term % 2) ? size : -size;
}

WEFT_KERNEL(add_many, k)
{
    weft_real quarter = WEFT_PARAMETER(k, "quarter"), total[3];
    weft_fixed_sum sum = weft_sum_within(WEFT_PARAMETER(k, "range"));
    for (int term = WEFT_VALUE(k, int32_t, "terms") - 1; term >= 0; term--) {
        weft_real v[3];
        for (int axis = 0; axis < 3; axis++)
            v[axis] = (weft_real)quarters_of(weft_id(k), term, axis) * quarter;
        weft_sum_add_vector(&sum, 3, v);
    }
    weft_sum_vector(k, &sum, total);
    for (int axis = 0; axis < 3; axis++)
        WEFT_VECTORS(k, double, 3, "total")[k->row][axis] = (double)total[axis];
}

/* Only id 3 has the term. */
WEFT_KERNEL(add_copies, k)
{
    weft_fixed_sum sum = weft_sum_within(weft_id(k) == 3 ? WEFT_PARAMETER(k, "range") : 1);
    for (int i = 0; weft_id(k) == 3 && i < WEFT_VALUE(k, int32_t, "terms"); i++)
        weft_sum_add(&sum, WEFT_PARAMETER(k, "term"));
    WEFT_VECTORS(k, double, 3, "total")[k->row][0] = (double)weft_sum_total(k, &sum);
}

/* Fluids. */

WEFT_FUNCTION uint32_t payload_of(uint64_t id, int32_t round, int word)
{
    return (uint32_t)id * 0x9e3779b1U + (uint32_t)round * 0x85ebca6bU +
           (uint32_t)word * 0xc2b2ae35U;
}

typedef struct findings {
    uint64_t count, hash;
    weft_fixed_sum pull;
} findings;

WEFT_INLINE void note(const weft_thread *k, const weft_neighbour *n, uint32_t payload,
                      findings *found)
{
    found->count++;
    found->hash += stir(weft_other_id(k, n) << 32 | payload, WEFT_REAL_BITS(n->r2));
    weft_sum_add_vector(&found->pull, 1 - n->r2, n->d);
}

WEFT_INLINE void record(const weft_thread *k, const findings *found)
{
    uint64_t *seen = WEFT_VECTORS(k, uint64_t, 2, "seen")[k->row];
    weft_real pull[3];
    weft_sum_vector(k, &found->pull, pull);
    seen[0] += found->count;
    seen[1] = stir(seen[1], found->hash);
    for (int axis = 0; axis < 3; axis++)
        seen[1] = stir(seen[1], WEFT_REAL_BITS(pull[axis]));
}

/* Each row keeps its course, and takes on the next round's payload. */
WEFT_INLINE void fly(const weft_thread *k)
{
    weft_real by[3];
    for (int axis = 0; axis < 3; axis++)
        by[axis] = (weft_real)((int)(stir(weft_id(k), (uint64_t)axis) % 91) - 45) / 1000;
    weft_move(k, by[0], by[1], by[2]);
    for (int word = 0; word < WEFT_VALUE(k, int32_t, "words"); word++)
        WEFT_AT(k, uint32_t, "payload", k->row, word) =
            payload_of(weft_id(k), WEFT_VALUE(k, int32_t, "round") + 1, word);
}

WEFT_KERNEL(fly_alone, k)
{
    fly(k);
}

WEFT_KERNEL(survey_in_order, k)
{
    int32_t words = WEFT_VALUE(k, int32_t, "words"), round = WEFT_VALUE(k, int32_t, "round");
    findings found = {0, 0, weft_sum_within(1)};
    WEFT_FOR_NEIGHBOURS (k, n) {
        uint32_t payload = 0;
        for (int word = 0; word < words; word++)
            payload += payload_of(weft_other_id(k, &n), round, word) * (2 * (uint32_t)word + 1);
        note(k, &n, payload, &found);
    }
    record(k, &found);
}

/* For views of so many bytes. */
#define WORDS_IN(bytes) ((int)(((bytes)-3 * sizeof(weft_fixed)) / 4))
#define SURVEY(name, T, bytes)                                                                     \
    typedef struct T {                                                                             \
        uint32_t payload[WORDS_IN(bytes)];                                                         \
    } T; /* NOLINT(bugprone-macro-parentheses) */                                                  \
    WEFT_STEP_KERNEL(name, k, T)                                                                   \
    {                                                                                              \
        findings found = {0, 0, weft_sum_within(1)};                                               \
        WEFT_FOR_NEIGHBOURS (k, n) {                                                               \
            T other = WEFT_SEEN(k, T, n.row);                                                      \
            uint32_t payload = 0;                                                                  \
            for (int word = 0; word < WORDS_IN(bytes); word++)                                     \
                payload += other.payload[word] * (2 * (uint32_t)word + 1);                         \
            note(k, &n, payload, &found);                                                          \
        }                                                                                          \
        record(k, &found);                                                                         \
        fly(k);                                                                                    \
    }

#define LEAST_VIEW (4 * sizeof(weft_fixed))
SURVEY(survey_least, least_load, LEAST_VIEW)
SURVEY(survey_small, small_load, LEAST_VIEW + 16)
SURVEY(survey_middle, middle_load, LEAST_VIEW + 32)
SURVEY(survey_most, most_load, WEFT_VIEW_BYTES_MAX)

#if WEFT_HOST

#include "tests/reference_run.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void set_real(weft_context *context, const char *name, double value)
{
    CHECK_OK(weft_value_set(context, name, WEFT_F64, 1, 0, &value));
}

static void set_whole(weft_context *context, const char *name, int32_t value)
{
    CHECK_OK(weft_value_set(context, name, WEFT_I32, 1, 0, &value));
}

enum {
    SUMS = 5
};

static weft_table *open_sums(weft_context *context)
{
    weft_table *table = NULL;
    CHECK_OK(weft_table_open(context, "sums", NULL, &table));
    CHECK_OK(weft_table_generate(table, SUMS));
    CHECK_OK(weft_table_add(table, "total", WEFT_F64, 3, 0));
    return table;
}

/* To the nearest quantum, and from half way to the even one. */
static int64_t round_quarters(int64_t quarters)
{
    int64_t left = (quarters % 4 + 4) % 4, below = (quarters - left) / 4;
    return below + (left == 3 || (left == 2 && below % 2));
}

static void sums_are_exact(weft_context *context)
{
    static const struct {
        double range;
        int power, terms;
    } sums[] = {{1, 0, 0},         {1, 0, 1},        {256, 8, 7},
                {257, 9, 5000},    {0.3, -1, 65535}, {1.1e-20, -66, 3000},
                {0.9e20, 67, 3000}};
    weft_table *table = open_sums(context);
    for (size_t i = 0; i < TEST_LENGTH(sums); i++) {
        double quantum = ldexp(1, sums[i].power - WEFT_SUM_BITS);
        set_real(context, "range", sums[i].range);
        set_real(context, "quarter", quantum / 4);
        set_whole(context, "terms", sums[i].terms);
        CHECK_OK(weft_launch(table, &add_many));
        CHECK_OK(weft_sync(context));
        const double *total = test_whole_field(table, "total", WEFT_F64);
        for (int at = 0; at < 3 * SUMS; at++) {
            int64_t quanta = 0;
            for (int term = 0; term < sums[i].terms; term++)
                quanta += round_quarters(3 * quarters_of((uint64_t)at / 3 + 1, term, at % 3));
            CHECK_THAT(total[at] == (double)(weft_real)quanta * quantum,
                       "%d terms within %g give %a, not %" PRId64 " quanta", sums[i].terms,
                       sums[i].range, total[at], quanta);
        }
    }
}

static weft_status add_up(weft_table *table, double range, int terms, double term)
{
    weft_context *context = weft_table_context(table);
    set_real(context, "range", range);
    set_real(context, "term", term);
    set_whole(context, "terms", terms);
    CHECK_OK(weft_launch(table, &add_copies));
    return weft_sync(context);
}

static void terms_out_of_range_are_errors(weft_context *context)
{
    weft_table *table = open_sums(context);
    double quantum = ldexp(8, -WEFT_SUM_BITS), most = 8 - quantum;
    for (int sign = -1; sign <= 1; sign += 2) {
        CHECK_OK(add_up(table, 8, 65535, sign * most));
        const double *total = test_whole_field(table, "total", WEFT_F64);
        CHECK(total[6] == (double)(weft_real)(65535 * (sign * most)));
        const double beyond[] = {8 + quantum,      16,         24, 32, 64, 1e9, 3e38,
                                 (double)INFINITY, (double)NAN};
        for (size_t i = 0; i < TEST_LENGTH(beyond); i++)
            for (int terms = 1; terms <= 2; terms++)
                CHECK_FAILS(add_up(table, 8, terms, sign * beyond[i]), WEFT_ERROR_KERNEL,
                            "at id 3: a term of a sum is not finite or is beyond its range of 8,");
    }
    CHECK_FAILS(add_up(table, 8, 1, 8), WEFT_ERROR_KERNEL, "its range of 8,");
    CHECK_FAILS(add_up(table, 5, 1, 9), WEFT_ERROR_KERNEL, "its range of 8,");
    const double ranges[] = {0, -1, 1e-21, 1e21, (double)INFINITY, (double)NAN};
    for (size_t i = 0; i < TEST_LENGTH(ranges); i++)
        CHECK_FAILS(add_up(table, ranges[i], 1, 0), WEFT_ERROR_KERNEL, "range");
    if (sizeof(weft_real) == 8)
        CHECK_FAILS(add_up(table, 8, 65536, 1), WEFT_ERROR_KERNEL, "over 65,535 terms");
    else
        CHECK_OK(add_up(table, 8, 65536, 1));
}

enum {
    ROUNDS = 5,
    VIEWS = 4
};

typedef struct fluid {
    int dimensions;
    double length[3];
    double density; /* rows in a cell, outside the void */
    int clump;      /* more rows, within half a radius */
    int view;
    double skin;
    bool loopback, open;
    double tilt[3];
} fluid;

/* The void is a fifth of the x axis, and the clump lies where tiles meet if the box has several. */
static double *scatter(const fluid *f, int64_t *rows)
{
    double cells = 0.8;
    for (int axis = 0; axis < f->dimensions; axis++)
        cells *= f->length[axis] / (1 + f->skin);
    *rows = (int64_t)(f->density * cells) + f->clump;
    double *at = test_host((size_t)(*rows * f->dimensions) * sizeof *at);
    uint64_t seed = (uint64_t)*rows;
    for (int64_t i = 0; i < *rows * f->dimensions; i++) {
        int axis = (int)(i % f->dimensions);
        double unit = test_random_unit(&seed), length = f->length[axis];
        double corner = axis == 0 ? 32 : f->dimensions == 2 ? 16 : 4;
        if (i / f->dimensions < f->clump)
            at[i] = fmod(length * corner / floor(length / (1 + f->skin)) + unit / 2 - 0.25, length);
        else
            at[i] = length * (axis ? unit : 0.8 * unit + (unit > 0.5 ? 0.2 : 0));
    }
    return at;
}

static weft_table *pour(weft_context *context, const fluid *f, int words, bool twin,
                        weft_space **space)
{
    weft_box box = {.size = sizeof box,
                    .dimensions = f->dimensions,
                    .bits = 8 * sizeof(weft_fixed),
                    .open = {false, f->open, false}};
    memcpy(box.upper, f->length, sizeof box.upper);
    memcpy(box.tilt, f->tilt, sizeof box.tilt);
    int64_t rows, first = 0;
    const double *at = scatter(f, &rows);
    weft_table *table = NULL;
    CHECK_OK(weft_table_open(context, twin ? "twin" : "fluid", NULL, &table));
    CHECK_OK(weft_table_generate(table, rows));
    CHECK_OK(weft_table_add_position(table, &box));
    CHECK_OK(weft_table_add(table, "seen", WEFT_U64, 2, 0));
    CHECK_OK(weft_table_add(table, "payload", WEFT_U32, words, 0));
    CHECK_OK(weft_table_first(table, &first));
    CHECK_OK(weft_table_write(table, "position", WEFT_F64, 0, weft_table_rows(table),
                              at + first * f->dimensions));
    CHECK_OK(weft_launch(table, &fly_alone));
    weft_space_options options = {.size = sizeof options,
                                  .radius = 1,
                                  .loopback = !twin && f->loopback && weft_ranks(context) == 1,
                                  .skin = twin ? 0 : f->skin};
    CHECK_OK(weft_space_create(table, &options, space));
    return table;
}

static const uint64_t *seen_by_id(weft_table *table)
{
    const uint64_t *id = test_whole_field(table, "id", WEFT_U64);
    const uint64_t *seen = test_whole_field(table, "seen", WEFT_U64);
    uint64_t *by_id = test_host(2 * (size_t)weft_table_total(table) * sizeof *by_id);
    for (int64_t row = 0; row < weft_table_total(table); row++)
        memcpy(by_id + 2 * (id[row] - 1), seen + 2 * row, 2 * sizeof *seen);
    return by_id;
}

static void compare(const fluid *f, weft_table *table, weft_table *twin)
{
    const uint64_t *found = seen_by_id(table), *wanted = seen_by_id(twin);
    int64_t row = 0, rows = weft_table_total(table);
    while (row < rows - 1 && !memcmp(found + 2 * row, wanted + 2 * row, 2 * sizeof *found))
        row++;
    CHECK_THAT(!memcmp(found + 2 * row, wanted + 2 * row, 2 * sizeof *found),
               "%d-D, %g long, %g a cell, view %d, skin %g, loopback %d: id %" PRId64
               " differs, with %" PRIu64 " meetings for %" PRIu64,
               f->dimensions, f->length[0], f->density, f->view, f->skin, f->loopback, row + 1,
               found[2 * row], wanted[2 * row]);
    CHECK(wanted[0] >= (uint64_t)f->clump);
}

static void survey(weft_context *context, const fluid *f)
{
    static const weft_step_kernel *const kernels[VIEWS] = {&survey_least, &survey_small,
                                                           &survey_middle, &survey_most};
    const weft_step_kernel *kernel = kernels[f->view];
    const weft_member members[] = {{"payload", WEFT_U32, 0, kernel->shown_bytes}, {0}};
    int words = (int)kernel->shown_bytes / 4;
    set_whole(context, "words", words);
    set_whole(context, "round", -1);
    weft_space *space = NULL, *twins = NULL;
    weft_table *table = pour(context, f, words, false, &space);
    weft_table *twin = pour(context, f, words, true, &twins);
    CHECK_OK(weft_space_show(
        table, &(weft_layout){sizeof(weft_layout), kernel->shown_bytes, members, false}));
    for (int round = 0; round < ROUNDS; round++) {
        set_whole(context, "round", round);
        CHECK_OK(weft_space_advance(space));
        CHECK_OK(weft_launch_step(table, table, kernel));
        CHECK_OK(weft_space_update(twins));
        CHECK_OK(weft_launch_neighbours(twin, twin, &survey_in_order));
        CHECK_OK(weft_launch(twin, &fly_alone));
    }
    CHECK_OK(weft_sync(context));
    int64_t sorts = weft_space_describe(space)->sorts;
    CHECK_THAT(f->skin > 0 ? sorts > 1 && sorts < ROUNDS : sorts == ROUNDS, "%" PRId64 " sorts",
               sorts);
    compare(f, table, twin);
    weft_table_destroy(table);
    weft_table_destroy(twin);
    test_release(context);
}

/* A sample has each view, with and without a skin, and loopback at each density. */
static void survey_fluids(weft_context *context, bool all)
{
    static const double densities[] = {1, 3, 12};
    for (int i = 0; i < 12; i++) {
        double skin = i % 2 ? 0.3 : 0, cell = 1 + skin;
        fluid plane = {2, {70.3 * cell, 19.2 * cell, 0}, .skin = skin};
        fluid solid = {3, {35.3 * cell, 5.2 * cell, 5.1 * cell}, .skin = skin};
        fluid f = i / 2 % 2 ? plane : solid;
        f.density = densities[i / 4];
        for (int variant = 0; variant < 2 * VIEWS; variant++) {
            f.view = variant / 2;
            f.loopback = variant % 2;
            f.clump = test_on_gpu() && (i + variant) % 3 ? 3500 : 200;
            if (all || (f.view == (i / 2 + i % 2) % VIEWS && f.loopback == (i % 3 == 0)))
                survey(context, &f);
        }
    }
}

static void fluids(weft_context *context)
{
    survey_fluids(context, test_on_gpu());
}

static void every_fluid(weft_context *context)
{
    survey_fluids(context, true);
}

static void narrow_boxes(weft_context *context)
{
    static const fluid boxes[] = {{3, {2, 2, 2}, 60, 5, 0, 0.4, false, false, {0}},
                                  {3, {2.9, 2.7, 4.3}, 20, 5, 1, 0.4, true, false, {0}},
                                  {3, {2, 2.5, 3}, 12, 5, 2, 0, true, false, {0}},
                                  {3, {4, 3, 2.1}, 20, 5, 3, 0.4, false, true, {0}},
                                  {2, {2.2, 9, 0}, 20, 5, 0, 0.4, true, true, {0}},
                                  {2, {9, 2.05, 0}, 20, 5, 1, 0.4, false, false, {3, 0, 0}},
                                  {3, {9, 5, 2.05}, 20, 5, 2, 0.4, true, false, {0, 3, 0}},
                                  {3, {3, 9, 2.05}, 20, 5, 3, 0.4, false, false, {0, 0, 3}}};
    for (size_t i = 0; i < TEST_LENGTH(boxes); i++)
        survey(context, &boxes[i]);
}

static const test_case cases[] = {
    {"sums are exact", sums_are_exact, TEST_ONE_RANK},
    {"terms out of range are errors", terms_out_of_range_are_errors, 0},
    {"fluids with a clump and a void", fluids, 0},
    {"boxes narrower than two cells", narrow_boxes, 0},
    {"every fluid", every_fluid, TEST_LARGE | TEST_CPU_ONLY},
};
TEST_MAIN(cases)

#endif
