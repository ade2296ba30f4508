/* Bound search, against a merge of the sorted queries with the sorted keys. */
#include "tests/keys.h"

typedef struct trial {
    weft_context *context;
    key_shape shape;
    weft_keys all, keys; /* on the host, and this rank's share on the device */
    const placed_key *order;
    weft_search *search;
} trial;

/* The share starts one record into its allocation, so that it is aligned to nothing larger. */
static void upload_share(trial *t, test_split split)
{
    test_range share = test_share(t->context, split, t->all.count);
    size_t stride = key_stride(&t->all), bytes = (size_t)share.count * stride;
    char *device = (char *)test_device(t->context, bytes + stride) + stride;
    CHECK_OK(weft_upload(t->context, device,
                         (const char *)t->all.data + (size_t)share.first * stride, bytes));
    t->keys = t->all;
    t->keys.data = device;
    t->keys.count = share.count;
}

static trial make_trial(weft_context *context, weft_type type, key_shape shape, int64_t total,
                        bool records, test_split split)
{
    uint64_t seed = (uint64_t)total + shape;
    size_t bytes = records ? weft_type_size(type) : 0;
    trial t = {.context = context, .shape = shape, .all = {type, NULL, total, 3 * bytes, bytes}};
    fill_keys(&t.all, shape, &seed);
    t.order = stable_order(&t.all);
    t.all.data = in_order(t.all.data, key_stride(&t.all), t.order, total);
    upload_share(&t, split);
    return t;
}

static weft_status open_search(trial *t, weft_search_options options)
{
    weft_search_destroy(t->search);
    options.size = sizeof options;
    return weft_search_create(t->context, &t->keys, &options, &t->search);
}

static bool answers_are_right(const trial *t, weft_bound bound, const placed_key *queries,
                              int64_t count, const int64_t *device)
{
    const int64_t *answers = test_download(t->context, device, (size_t)count * sizeof *answers);
    int64_t lower = 0, upper = 0;
    for (int64_t i = 0; i < count; i++) {
        while (lower < t->all.count && key_less(t->order[lower].value, queries[i].value))
            lower++;
        while (upper < t->all.count && !key_less(queries[i].value, t->order[upper].value))
            upper++;
        int64_t expected[] = {lower, upper, upper - lower};
        if (!CHECK_THAT(answers[queries[i].place] == expected[bound],
                        "%d %s keys of shape %d: bound %d of %Lg is %d, not %d", (int)t->all.count,
                        weft_type_name(t->all.type), t->shape, bound, queries[i].value,
                        (int)answers[queries[i].place], (int)expected[bound]))
            return false;
    }
    return true;
}

/* Keys that are present, keys like them, and keys of every other shape. */
static weft_keys make_queries(const trial *t, int64_t count, uint64_t seed)
{
    weft_keys queries = {.type = t->all.type, .count = count};
    size_t bytes = weft_type_size(queries.type);
    fill_keys(&queries, t->shape, &seed);
    for (int64_t i = 0; i < count; i += 2) {
        char *query = (char *)queries.data + (size_t)i * bytes;
        any_key other = random_key(queries.type, test_random_below(&seed, KEY_SHAPES), &seed);
        memcpy(query, &other, bytes);
        if (i % 4 == 0 && t->all.count) {
            size_t place = test_random_below(&seed, (uint64_t)t->all.count) * key_stride(&t->all);
            memcpy(query, (const char *)t->all.data + place + t->all.key_offset, bytes);
        }
    }
    return queries;
}

static int64_t *poisoned_answers(weft_context *context, int64_t count)
{
    size_t bytes = (size_t)count * sizeof(int64_t);
    return test_upload(context, memset(test_host(bytes), 0x55, bytes), bytes);
}

typedef weft_status (*query_form)(weft_search *, weft_bound, const void *, int64_t, int64_t *);

static void check_queries(const trial *t, query_form form, weft_bound bound, int64_t count,
                          uint64_t seed)
{
    weft_keys queries = make_queries(t, count, seed);
    const void *device =
        test_upload(t->context, queries.data, (size_t)count * weft_type_size(queries.type));
    int64_t *answers = poisoned_answers(t->context, count);
    if (CHECK_OK(form(t->search, bound, device, count, answers)))
        answers_are_right(t, bound, stable_order(&queries), count, answers);
}

static void check_dense(const trial *t, weft_bound bound, int64_t first, int64_t count)
{
    placed_key *numbers = test_host((size_t)count * sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (placed_key){(long double)(first + i), i};
    int64_t *answers = poisoned_answers(t->context, count);
    if (CHECK_OK(weft_search_dense(t->search, bound, first, count, answers)))
        answers_are_right(t, bound, numbers, count, answers);
}

static void check_locally(trial *t)
{
    for (int index = 0; index < 2; index++) {
        if (!CHECK_OK(open_search(t, (weft_search_options){.index = index, .check = true})))
            return;
        for (weft_bound bound = WEFT_LOWER; bound <= WEFT_COUNT; bound++) {
            check_queries(t, weft_search_query, bound, 50 + t->all.count / 20, bound);
            check_dense(t, bound, index ? -40 : 3, 100);
        }
    }
    weft_search_destroy(t->search);
    test_release(t->context);
}

static void searches_locally(weft_context *context)
{
    static const int64_t sizes[] = {0, 1, 32, 33, 129, 1024, 4099};
    for (size_t type = 0; type < TEST_LENGTH(key_types); type++)
        for (key_shape shape = 0; shape < KEY_SHAPES; shape++)
            for (size_t size = 0; size < TEST_LENGTH(sizes); size++) {
                trial t = make_trial(context, key_types[type], shape, sizes[size],
                                     (type + shape + size) % 4 == 0, TEST_EVEN);
                check_locally(&t);
            }
}

static void keeps_a_deep_index_small(weft_context *context)
{
    enum {
        COUNT = 270001
    };
    trial t = make_trial(context, WEFT_I32, KEYS_SKEWED, COUNT, false, TEST_EVEN);
    size_t before = weft_context_describe(context)->memory_held;
    CHECK_OK(open_search(&t, (weft_search_options){.index = true}));
    size_t index = weft_context_describe(context)->memory_held - before;
    CHECK(index > 0 && index <= COUNT * sizeof(int32_t) * 15 / 100);
    check_locally(&t);
}

/* Enough answers for a GPU's tiles, over keys that crowd some and leave others empty. */
static void answers_long_dense_ranges(weft_context *context)
{
    static const key_shape shapes[] = {KEYS_SKEWED, KEYS_FEW, KEYS_EXTREME, KEYS_POSITIVE};
    size_t turns = test_on_gpu() ? TEST_LENGTH(shapes) * TEST_LENGTH(key_types) : 2;
    for (size_t turn = 0; turn < turns; turn++) {
        key_shape shape = shapes[turn / TEST_LENGTH(key_types)];
        trial t = make_trial(context, key_types[(turn + 4) % TEST_LENGTH(key_types)], shape,
                             shape == KEYS_FEW ? 140000 : 30000, turn % 5 == 1, TEST_EVEN);
        CHECK_OK(open_search(&t, (weft_search_options){0}));
        for (weft_bound bound = WEFT_LOWER; bound <= WEFT_COUNT; bound++)
            check_dense(&t, bound, turn % 2 ? 0 : -5000, 140001);
        weft_search_destroy(t.search);
        test_release(context);
    }
}

static void compares_far_numbers_exactly(weft_context *context)
{
    const int64_t far = ((int64_t)1 << 62) - 8;
    for (size_t type = 0; type < TEST_LENGTH(key_types); type++) {
        trial t = make_trial(context, key_types[type], KEYS_EXTREME, 200, false, TEST_EVEN);
        CHECK_OK(open_search(&t, (weft_search_options){0}));
        const int64_t firsts[] = {-far - 8, (int64_t)INT32_MIN - 4, INT32_MAX - 4, UINT32_MAX - 4,
                                  far};
        for (size_t i = 0; i < TEST_LENGTH(firsts); i++)
            for (weft_bound bound = WEFT_LOWER; bound <= WEFT_COUNT; bound++)
                check_dense(&t, bound, firsts[i], 8);
        weft_search_destroy(t.search);
    }
}

static void check_across_ranks(trial *t, weft_bound bound, bool index)
{
    int rank = weft_rank(t->context);
    if (!CHECK_OK(open_search(t, (weft_search_options){.index = index, .check = true})))
        return;
    check_queries(t, weft_search_shared, bound, 100, 1);
    check_queries(t, weft_search_query, bound, rank == 1 ? 0 : 90 + rank, (uint64_t)rank);
    check_dense(t, bound, -10, 40);
    weft_search_destroy(t->search);
}

static void searches_across_ranks(weft_context *context)
{
    static const int64_t sizes[] = {4000, 129, 0, 700, 1, 33, 2};
    for (size_t turn = 0; turn < 18; turn++) {
        trial t = make_trial(context, key_types[turn % 6], (turn + turn / 6 * 2) % KEY_SHAPES,
                             sizes[turn % TEST_LENGTH(sizes)], turn % 4 == 1, turn % TEST_SPLITS);
        check_across_ranks(&t, (turn + turn / 6) % 3, turn % 2 == 0);
        test_release(context);
    }
}

static void sends_in_pieces(weft_context *context)
{
    weft_context *small = context_with(context, 104, 0);
    trial t = make_trial(small, WEFT_F64, KEYS_FEW, 300, false, TEST_RAGGED);
    check_across_ranks(&t, WEFT_COUNT, false);
    test_release(context);
    weft_context_destroy(small);
}

/* One rank searches while the others do nothing, and sees its own keys alone. */
static void stays_local_on_request(weft_context *context)
{
    trial t = make_trial(context, WEFT_I64, KEYS_FEW, 900, false, TEST_EVEN);
    if (weft_rank(context) != weft_ranks(context) - 1)
        return;
    t.order += t.all.count - t.keys.count;
    t.all.count = t.keys.count;
    CHECK_OK(open_search(&t, (weft_search_options){.local = true, .check = true}));
    check_queries(&t, weft_search_query, WEFT_UPPER, 50, 1);
    check_queries(&t, weft_search_shared, WEFT_LOWER, 50, 1);
    check_dense(&t, WEFT_LOWER, -5, 10);
    weft_search_destroy(t.search);
}

static void finds_unsorted_keys(weft_context *context)
{
    enum {
        COUNT = 84
    };
    static const int culprits[] = {1, 12, 21, 28, 42, 83}; /* some at the borders of ranks */
    float keys[COUNT];
    trial t = {.context = context, .all = {WEFT_F32, keys, COUNT, 0, 0}};
    for (size_t c = 0; c < TEST_LENGTH(culprits); c++) {
        for (int i = 0; i < COUNT; i++)
            keys[i] = i == culprits[c] - 1 ? -NAN : (float)i;
        upload_share(&t, c == 3 ? TEST_RAGGED : TEST_EVEN);
        CHECK_FAILS(open_search(&t, (weft_search_options){.check = true}), WEFT_ERROR_ARGUMENT,
                    test_format("position %d ", culprits[c]));
        CHECK(t.search == NULL);
    }
}

static void survives_unsorted_keys(weft_context *context)
{
    enum {
        COUNT = 140000
    };
    uint64_t seed = 8;
    for (size_t type = 0; type < TEST_LENGTH(key_types); type += 5) {
        trial t = {.context = context, .all = {.type = key_types[type], .count = COUNT}};
        fill_keys(&t.all, KEYS_SKEWED, &seed);
        upload_share(&t, TEST_EVEN);
        int64_t *answers = poisoned_answers(context, COUNT);
        CHECK_OK(open_search(&t, (weft_search_options){.index = true}));
        CHECK_OK(weft_search_dense(t.search, WEFT_COUNT, -100, COUNT, answers));
        CHECK_OK(weft_search_query(t.search, WEFT_UPPER, t.keys.data, COUNT, answers));
        const int64_t *found = test_download(context, answers, COUNT * sizeof *found);
        int outside = 0;
        for (int i = 0; i < COUNT; i++)
            outside += found[i] < 0 || found[i] > COUNT;
        CHECK(outside == 0);
        weft_search_destroy(t.search);
    }
}

static void refuses_mismatches(trial *t, int last, const uint32_t *queries, int64_t *answers)
{
    const weft_status refused = WEFT_ERROR_ARGUMENT;
    CHECK_FAILS(weft_search_query(t->search, last, queries, 4, answers), refused, "bound");
    CHECK_FAILS(weft_search_shared(t->search, 0, queries, 4 + last, answers), refused, "count");
    CHECK_FAILS(weft_search_shared(t->search, 0, queries + last, 4, answers), refused, "queries");
    CHECK_FAILS(weft_search_dense(t->search, 0, last, 4, answers), refused, "search");
    CHECK_FAILS((last ? weft_search_query : weft_search_shared)(t->search, 0, queries, 0, answers),
                refused, "form");
    t->keys.type = last ? WEFT_I32 : WEFT_U32;
    CHECK_FAILS(open_search(t, (weft_search_options){0}), refused, "key type");
}

static void refuses_mistakes(weft_context *context)
{
    const weft_status refused = WEFT_ERROR_ARGUMENT;
    int last = weft_rank(context) == weft_ranks(context) - 1;
    trial t = make_trial(context, WEFT_U32, KEYS_POSITIVE, 100, false, TEST_EVEN);
    const uint32_t *queries = test_upload(context, t.all.data, 8 * sizeof *queries);
    int64_t *answers = poisoned_answers(context, 8);
    CHECK_OK(open_search(&t, (weft_search_options){.check = true}));
    CHECK_FAILS(weft_search_query(t.search, 3 * last, queries, 4, answers), refused, "WEFT_LOWER");
    CHECK_FAILS(weft_search_query(t.search, 0, queries, -last, answers), refused, "count is -1");
    CHECK_FAILS(weft_search_query(t.search, 0, NULL, last, answers), refused, "queries is NULL");
    CHECK_FAILS(weft_search_shared(t.search, 0, queries, 4, NULL), refused, "answers is NULL");
    CHECK_FAILS(weft_search_shared(t.search, 0, answers, 4, answers), refused, "overlap");
    CHECK_FAILS(weft_search_dense(t.search, 0, INT64_MAX, 4, answers), refused, "2^62");
    check_queries(&t, weft_search_query, WEFT_LOWER, 10, 1);
    if (weft_ranks(context) > 1)
        refuses_mismatches(&t, last, queries, answers);
    t.keys.type = last ? WEFT_U8 : WEFT_U32;
    CHECK_FAILS(open_search(&t, (weft_search_options){0}), refused, "not u8");
}

static void fails_together_without_memory(weft_context *context)
{
    enum {
        LIMIT = 1 << 20,
        COUNT = 8000
    };
    weft_context *limited = context_limited(context, LIMIT);
    trial t = make_trial(limited, WEFT_U64, KEYS_ANY_BITS, COUNT, false, TEST_EVEN);
    int64_t *answers = poisoned_answers(limited, COUNT);
    CHECK_OK(open_search(&t, (weft_search_options){0}));
    void *ballast = leave_room(limited, LIMIT, 256);
    if (weft_ranks(context) > 1)
        CHECK_FAILS(weft_search_query(t.search, WEFT_LOWER, t.keys.data, t.keys.count, answers),
                    WEFT_ERROR_MEMORY, "");
    CHECK_FAILS(open_search(&t, (weft_search_options){.index = true}), WEFT_ERROR_MEMORY, "");
    weft_free(limited, ballast);
    check_across_ranks(&t, WEFT_LOWER, true);
    test_release(context);
    weft_context_destroy(limited);
}

static const test_case cases[] = {
    {"searches every type and shape locally", searches_locally, TEST_ONE_RANK},
    {"keeps a deep index small", keeps_a_deep_index_small, TEST_ONE_RANK},
    {"answers long dense ranges", answers_long_dense_ranges, TEST_ONE_RANK},
    {"compares far numbers exactly", compares_far_numbers_exactly, TEST_ONE_RANK},
    {"survives unsorted keys", survives_unsorted_keys, TEST_ONE_RANK},
    {"searches across ranks", searches_across_ranks, 0},
    {"sends in pieces", sends_in_pieces, 0},
    {"stays local on request", stays_local_on_request, 0},
    {"finds unsorted keys", finds_unsorted_keys, 0},
    {"refuses mistakes on all ranks", refuses_mistakes, 0},
    {"fails together without memory", fails_together_without_memory, 0}};

TEST_MAIN(cases)
