/* Expressions on tables and arrays, over any split of the rows, against plain loops. */
#include "tests/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <weft/warp.h>

enum {
    ROWS = 5003
};

static int64_t number_of(int64_t row)
{
    uint64_t seed = (uint64_t)row;
    return (int64_t)test_random(&seed);
}

/* Fields "row", the global position, and "k", its number_of. */
static weft_table *numbered(weft_context *context, test_split split, int64_t total)
{
    test_range share = test_share(context, split, total);
    int64_t *host = test_host((size_t)share.count * sizeof *host);
    weft_table *table;
    CHECK_OK(weft_table_open(context, NULL, NULL, &table));
    CHECK_OK(weft_table_resize(table, share.count));
    for (int field = 0; field < 2; field++) {
        for (int64_t i = 0; i < share.count; i++)
            host[i] = field ? number_of(share.first + i) : share.first + i;
        CHECK_OK(weft_table_add(table, field ? "k" : "row", WEFT_I64, 1, 0));
        CHECK_OK(weft_table_write(table, field ? "k" : "row", WEFT_I64, 0, share.count, host));
    }
    return table;
}

static void *whole_field(weft_table *table, const char *name)
{
    weft_context *context = weft_table_context(table);
    const weft_field *field = weft_table_field(table, name);
    size_t bytes = (size_t)(weft_table_rows(table) * field->width) * weft_type_size(field->type);
    return test_gather(context, test_download(context, field->data, bytes), bytes, NULL);
}

static void select_and_filter(weft_context *context)
{
    const weft_expr *condition = weft_expr_parse(context, "k % 3");
    for (test_split split = 0; split < TEST_SPLITS; split++) {
        weft_table *table = numbered(context, split, ROWS);
        test_range share = test_share(context, split, ROWS);
        size_t bytes = (size_t)share.count * sizeof(uint32_t);
        uint32_t *device_index = test_device(context, bytes);
        int64_t count = -1, expected = 0;
        CHECK_OK(weft_expr_select(table, condition, device_index, &count));
        const uint32_t *index = test_download(context, device_index, (size_t)count * sizeof *index);
        for (int64_t i = 0; i < share.count; i++)
            if (number_of(share.first + i) % 3 != 0 && expected++ < count)
                CHECK(index[expected - 1] == i);
        CHECK(count == expected && weft_table_total(table) == ROWS);

        CHECK_OK(weft_expr_filter(table, condition));
        CHECK(weft_table_rows(table) == expected);
        const int64_t *kept = whole_field(table, "row");
        int64_t total = 0;
        for (int64_t row = 0; row < ROWS; row++)
            if (number_of(row) % 3 != 0 && total++ < weft_table_total(table))
                CHECK(kept[total - 1] == row);
        CHECK(weft_table_total(table) == total);
        CHECK_OK(weft_expr_filter(table, weft_expr_parse(context, "false")));
        CHECK(weft_table_total(table) == 0);
    }
}

static void sort_by_key(weft_context *context)
{
    for (test_split split = 0; split < TEST_SPLITS; split++) {
        weft_table *table = numbered(context, split, ROWS);
        CHECK_OK(
            weft_expr_sort(table, weft_expr_parse(context, split % 2 ? "i8(k)" : "0.5 * i8(k)")));
        const int64_t *rows = whole_field(table, "row");
        for (int key = INT8_MIN; key <= INT8_MAX; key++)
            for (int64_t row = 0; row < ROWS; row++)
                if ((int8_t)number_of(row) == key && !CHECK(*rows++ == row))
                    break;
    }
}

static weft_summary reduced(weft_table *table, const char *text, const char *condition)
{
    weft_context *context = weft_table_context(table);
    weft_summary summary = {0};
    CHECK_OK(weft_expr_reduce_where(table, weft_expr_parse(context, text),
                                    weft_expr_parse(context, condition), &summary));
    return summary;
}

static void reductions_are_exact(weft_context *context)
{
    __int128 sum = 0;
    int64_t least = INT64_MAX, most = INT64_MIN, count = 0;
    for (int64_t row = 0; row < ROWS; row += 2, count++) {
        sum += number_of(row);
        least = number_of(row) < least ? number_of(row) : least;
        most = number_of(row) > most ? number_of(row) : most;
    }
    for (test_split split = 0; split < TEST_SPLITS; split++) {
        weft_table *table = numbered(context, split, ROWS);
        weft_summary s = reduced(table, "k", "row % 2 == 0");
        CHECK(s.sum == (double)sum && s.count == count);
        CHECK(s.min == (double)least && s.max == (double)most);
        s = reduced(table, "row == 7 ? 1e300 : row == 5000 ? -1e300 : 0.25", "true");
        CHECK(s.sum == (ROWS - 2) * 0.25 && s.min == -1e300 && s.max == 1e300 && s.count == ROWS);
        s = reduced(table, "row % 2 ? 9007199254740993 : -9007199254740992", "row > 0");
        CHECK(s.sum == (ROWS - 1) * 0.5);
        s = reduced(table, "sqrt(f32(row) - 1)", "true");
        CHECK(isnan(s.sum) && isnan(s.min) && isnan(s.max));
        s = reduced(table, "k", "row % 2 == 2");
        CHECK(s.sum == 0 && s.min == (double)INFINITY && s.max == -(double)INFINITY &&
              s.count == 0);
    }
}

static void ranks_must_agree(weft_context *context)
{
    weft_table *table = numbered(context, TEST_EVEN, 10);
    bool last = weft_rank(context) == weft_ranks(context) - 1;
    weft_summary summary;
    CHECK_FAILS(weft_expr_filter(table, weft_expr_parse(context, last ? "k <" : "k < 0")),
                WEFT_ERROR_ARGUMENT, "column 4");
    CHECK_FAILS(weft_expr_sort(table, weft_expr_parse(context, last ? "q" : "k")),
                WEFT_ERROR_ARGUMENT, "named 'q'");
    if (weft_ranks(context) == 1)
        return;
    CHECK_FAILS(weft_expr_reduce(table, weft_expr_name(context, last ? "k" : "row"), &summary),
                WEFT_ERROR_ARGUMENT, "the expression");
    int32_t limit = last;
    CHECK_OK(weft_value_set(context, "limit", WEFT_I32, 1, WEFT_SCRATCH, &limit));
    CHECK_FAILS(weft_expr_filter(table, weft_expr_parse(context, "row < limit")),
                WEFT_ERROR_ARGUMENT, "the values that it reads");
    CHECK(weft_table_total(table) == 10);
}

/* The five results of the expression in `draws_follow_the_streams`, for 32 rows. */
static void draw_group(weft_warp_state *state, int64_t first, int64_t total, double (*rows)[5])
{
    static const int steps[6] = {4, 1, 2, 2, 4, 2};
    weft_bits bits[6][WEFT_LANES];
    for (int draw = 0; draw < 6; draw++)
        weft_lanes_bits(state, steps[draw], bits[draw]);
    for (int lane = 0; lane < WEFT_LANES && first + lane < total; lane++) {
        double *row = rows[first + lane];
        uint64_t id = (uint64_t)(first + lane + 1);
        row[0] += weft_normal_f64(bits[0][lane]);
        row[1] =
            id % 2 ? (double)weft_uniform_f32(bits[1][lane]) : weft_exponential_f64(bits[2][lane]);
        row[2] = (double)weft_normal_f32(bits[3][lane]);
        row[3] = (double)weft_below(bits[4][lane], id);
        row[4] = weft_uniform_f64(bits[5][lane]);
    }
}

static void draws_follow_the_streams(weft_context *context)
{
    const int64_t total = 3 * WEFT_STREAM_ROWS + 300;
    weft_table_options options = {.size = sizeof options, .granule = WEFT_STREAM_ROWS};
    weft_table *table, *streams;
    CHECK_OK(weft_table_open(context, NULL, &options, &table));
    CHECK_OK(weft_table_add(table, "r", WEFT_F64, 5, 0));
    CHECK_OK(weft_table_generate(table, total));
    CHECK_OK(weft_streams_open(context, NULL, 42, WEFT_STREAMS_FOR(total), &streams));
    weft_warp_state *states = whole_field(streams, "state");
    double(*expected)[5] = test_host((size_t)total * sizeof *expected);
    const char *text = "r[0] += normal(); r[1] = id % 2 ? uniform_f32() : exponential();"
                       "r[2] = normal_f32(); r[3] = random_below(id); r[4] = uniform()";
    for (int pass = 0; pass < 2; pass++) {
        CHECK_OK(weft_expr_transform(table, weft_expr_parse(context, text), streams));
        for (int64_t first = 0; first < total; first += WEFT_LANES)
            draw_group(&states[first / WEFT_STREAM_ROWS], first, total, expected);
    }
    CHECK(memcmp(whole_field(table, "r"), (void *)expected, (size_t)total * sizeof *expected) == 0);
    CHECK(memcmp(whole_field(streams, "state"), states, 4 * sizeof *states) == 0);

    /* An inner expression is drawn once, and each mention of a shared one again. */
    const weft_expr *u = weft_expr_parse(context, "uniform()");
    const weft_expr *outer = weft_expr_parse(context, "r[0] = _1 - _1; r[1] = _1 - _2");
    const weft_expr *twice = weft_expr_compose(context, outer, 2, (const weft_expr *[]){u, u});
    CHECK_OK(weft_expr_transform(table, twice, streams));
    CHECK(reduced(table, "1", "r[0] == 0 && r[1] != 0").count == total);

    /* So many draws that a GPU's block holds a single warp. */
    text = "r[0] = 0";
    for (int i = 0; i < WEFT_EXPR_DRAWS_MAX; i++)
        text = test_format("%s + random_below(1000)", text);
    states = whole_field(streams, "state");
    CHECK_OK(weft_expr_transform(table, weft_expr_parse(context, text), streams));
    double(*found)[5] = whole_field(table, "r");
    for (int64_t first = 0; first < total; first += WEFT_LANES)
        for (int i = 0; i < WEFT_EXPR_DRAWS_MAX; i++) {
            weft_bits bits[WEFT_LANES];
            weft_lanes_bits(&states[first / WEFT_STREAM_ROWS], 4, bits);
            for (int lane = 0; lane < WEFT_LANES && first + lane < total; lane++)
                found[first + lane][0] -= (double)weft_below(bits[lane], 1000);
        }
    for (int64_t row = 0; row < total && CHECK(found[row][0] == 0); row++)
        continue;
}

static void positions_read_in_box_units(weft_context *context)
{
    for (int bits = 32; bits <= 64; bits += 32) {
        weft_box box = {sizeof box, 3, bits, {-5, 0, 2}, {5, 1, 9}, .open = {false, true, false}};
        double given[3] = {-4.3, -2.7, 8.1}, stored[3];
        weft_table *table;
        CHECK_OK(weft_table_open(context, NULL, NULL, &table));
        CHECK_OK(weft_table_add_position(table, &box));
        CHECK_OK(weft_table_resize(table, 1));
        CHECK_OK(weft_table_write(table, "position", WEFT_F64, 0, 1, given));
        CHECK_OK(weft_table_read(table, "position", WEFT_F64, 0, 1, stored));
        for (int axis = 0; axis < 3; axis++) {
            double x = reduced(table, test_format("position[%d]", axis), "true").sum;
            CHECK(x == stored[axis] && fabs(x - given[axis]) < 1e-8);
        }
    }
}

/* The arrays start one element into their allocations, and have a guard element after them. */
static void own_arrays(weft_context *context)
{
    static const size_t sizes[] = {0, 1, 33, 1023, 1024, 1025, 100003};
    const weft_expr *expr = weft_expr_parse(context, "2 * _1 + _2");
    for (size_t k = 0; k < TEST_LENGTH(sizes); k++) {
        size_t n = sizes[k];
        float *host = test_host((n + 2) * sizeof *host);
        for (size_t i = 0; i < n + 2; i++)
            host[i] = (float)i;
        float *x = test_upload(context, host, (n + 2) * sizeof *host);
        float *y = test_upload(context, host, (n + 2) * sizeof *host);
        weft_expr_array in[] = {{WEFT_F32, x + 1}, {WEFT_F32, y + 1}};
        CHECK_OK(weft_expr_map(context, expr, (int64_t)n, 2, in, in[1]));

        weft_table *table;
        CHECK_OK(weft_table_open(context, NULL, NULL, &table));
        CHECK_OK(weft_table_resize(table, (int64_t)n));
        CHECK_OK(weft_table_attach(table, "_1", WEFT_F32, 1, x + 1, (int64_t)n));
        CHECK_OK(weft_table_attach(table, "_2", WEFT_F32, 1, y + 1, (int64_t)n));
        CHECK_OK(weft_expr_transform(table, weft_expr_parse(context, "_2 += 2 * _1"), NULL));
        const float *found = test_download(context, y, (n + 2) * sizeof *y);
        for (size_t i = 0; i < n + 2; i++)
            if (!CHECK(found[i] == (i == 0 || i > n ? host[i] : 5 * host[i])))
                break;
        weft_table_destroy(table);
    }
}

static void bad_arrays_are_refused(weft_context *context)
{
    char *data = test_device(context, 64);
    const weft_expr *first = weft_expr_placeholder(context, 1);
    const weft_expr_array in = {WEFT_F32, data};
    const struct {
        weft_expr_array output;
        const char *message;
    } wrong[] = {{{WEFT_F32, data + 4}, "overlaps input 1"},
                 {{WEFT_F64, data}, "overlaps input 1"},
                 {{WEFT_F32, data + 33}, "not aligned"},
                 {{WEFT_F32, NULL}, "NULL"},
                 {{0, data}, "no valid type"}};
    for (size_t i = 0; i < TEST_LENGTH(wrong); i++)
        CHECK_FAILS(weft_expr_map(context, first, 4, 1, &in, wrong[i].output), WEFT_ERROR_ARGUMENT,
                    wrong[i].message);
    CHECK_FAILS(weft_expr_map(context, weft_expr_parse(context, "_1 + _2"), 4, 1, &in, in),
                WEFT_ERROR_ARGUMENT, "column 6: '_2' is neither");
}

static void over_two_billion_rows(weft_context *context)
{
    const int64_t n = ((int64_t)1 << 31) + 777;
    weft_table *table;
    CHECK_OK(weft_table_open(context, NULL, NULL, &table));
    CHECK_OK(weft_table_add(table, "b", WEFT_U8, 1, 0));
    CHECK_OK(weft_table_resize(table, n));
    CHECK_OK(weft_table_write(table, "b", WEFT_U8, n - 1, 1, "\x05"));
    CHECK_OK(weft_expr_transform(table, weft_expr_parse(context, "b += 1"), NULL));
    weft_summary s = reduced(table, "b", "true");
    CHECK(s.count == n && s.sum == (double)(n + 5) && s.min == 1 && s.max == 6);
    uint32_t *index = test_device(context, (size_t)n * sizeof *index);
    int64_t count = 0;
    CHECK_OK(weft_expr_select(table, weft_expr_parse(context, "b > 1"), index, &count));
    CHECK(count == 1 && *(uint32_t *)test_download(context, index, sizeof *index) == n - 1);
}

static const test_case cases[] = {
    {"select and filter", select_and_filter, 0},
    {"sort by a key", sort_by_key, 0},
    {"reductions are exact", reductions_are_exact, 0},
    {"ranks must agree", ranks_must_agree, 0},
    {"draws follow the streams", draws_follow_the_streams, 0},
    {"positions read in the box's units", positions_read_in_box_units, TEST_ONE_RANK},
    {"the caller's own arrays", own_arrays, TEST_ONE_RANK},
    {"bad arrays are refused", bad_arrays_are_refused, TEST_ONE_RANK},
    {"over 2^31 rows", over_two_billion_rows, TEST_ONE_RANK | TEST_GPU_ONLY | TEST_LARGE}};
TEST_MAIN(cases)
