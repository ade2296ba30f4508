/* Sorts of arrays, against qsort. */
#include "tests/keys.h"

typedef struct layout {
    size_t record_keys, key_place; /* in units of the key's size; 0 keys for a bare one */
    size_t value_bytes;
    bool keys_in_place, values_in_place;
} layout;

static const layout layouts[] = {
    {0, 0, 0, true, true},   {0, 0, 0, false, false}, {0, 0, 4, true, true},
    {0, 0, 4, false, false}, {0, 0, 8, true, true},   {0, 0, 8, false, false},
    {0, 0, 4, true, false},  {0, 0, 3, false, true},  {0, 0, 20, true, true},
    {2, 1, 0, true, true},   {2, 0, 0, false, false}, {5, 3, 0, true, true},
    {3, 1, 8, false, false}};

/* The whole input on the host, and this rank's share on the device. */
typedef struct trial {
    weft_keys all, keys;
    const char *values;
    void *sorted;
    weft_sort_options options;
    int64_t capacity;
} trial;

static void *upload_share(weft_context *context, const char *all, size_t bytes, test_range share,
                          int64_t capacity)
{
    void *device = test_device(context, (size_t)capacity * bytes);
    CHECK_OK(weft_upload(context, device, all + (size_t)share.first * bytes,
                         (size_t)share.count * bytes));
    return device;
}

static trial make_trial(weft_context *context, weft_type type, key_shape shape, layout l,
                        int64_t total, test_split split)
{
    uint64_t seed = (uint64_t)total * 100 + (uint64_t)type * 10 + shape;
    size_t bytes = weft_type_size(type);
    trial t = {.all = {type, NULL, total, l.record_keys * bytes, l.key_place * bytes},
               .options = {.size = sizeof t.options, .value_bytes = l.value_bytes},
               .capacity = total};
    fill_keys(&t.all, shape, &seed);
    t.values = random_bytes((size_t)total * l.value_bytes, &seed);
    test_range share = test_share(context, split, total);
    size_t stride = key_stride(&t.all);
    t.keys = t.all;
    t.keys.count = share.count;
    t.keys.data = t.sorted = upload_share(context, t.all.data, stride, share, total);
    if (!l.keys_in_place)
        t.sorted = test_device(context, (size_t)total * stride);
    if (l.value_bytes)
        t.options.values = t.options.sorted_values =
            upload_share(context, t.values, l.value_bytes, share, total);
    if (l.value_bytes && !l.values_in_place)
        t.options.sorted_values = test_device(context, (size_t)total * l.value_bytes);
    return t;
}

static bool holds(weft_context *context, const void *device, int64_t count, const void *expected,
                  int64_t total, size_t bytes)
{
    return joined_equal(context, device, (size_t)count * bytes, expected, (size_t)total * bytes);
}

static bool input_is_intact(weft_context *context, const trial *t)
{
    int64_t count = t->keys.count, total = t->all.count;
    bool keys = holds(context, t->keys.data, count, t->all.data, total, key_stride(&t->all));
    return holds(context, t->options.values, count, t->values, total, t->options.value_bytes) &&
           keys;
}

static bool is_sorted(weft_context *context, const trial *t, int64_t count)
{
    int64_t total = t->all.count;
    size_t stride = key_stride(&t->all), value_bytes = t->options.value_bytes;
    const placed_key *order = stable_order(&t->all);
    bool keys = holds(context, t->sorted, count, in_order(t->all.data, stride, order, total), total,
                      stride);
    return holds(context, t->options.sorted_values, count,
                 in_order(t->values, value_bytes, order, total), total, value_bytes) &&
           keys;
}

static weft_status sort_trial(weft_context *context, const trial *t, int64_t *count)
{
    return weft_sort(context, &t->keys, t->sorted, &t->options, t->capacity, count);
}

static void check_local(weft_context *context, weft_type type, key_shape shape, size_t layout,
                        int64_t count)
{
    trial t = make_trial(context, type, shape, layouts[layout], count, TEST_EVEN);
    CHECK_OK(weft_sort_local(context, &t.keys, t.sorted, &t.options));
    CHECK_THAT(is_sorted(context, &t, count), "%s, shape %d, layout %zu, %d keys",
               weft_type_name(type), shape, layout, (int)count);
    if (!layouts[layout].keys_in_place && !layouts[layout].values_in_place)
        CHECK(input_is_intact(context, &t));
    test_release(context);
}

static void sorts_locally(weft_context *context)
{
    static const int64_t sizes[] = {0, 1, 32, 33, 129};
    size_t turn = 0;
    for (size_t type = 0; type < TEST_LENGTH(key_types); type++)
        for (key_shape shape = 0; shape < KEY_SHAPES; shape++) {
            for (size_t size = 0; size < TEST_LENGTH(sizes); size++)
                check_local(context, key_types[type], shape, turn++ % TEST_LENGTH(layouts),
                            sizes[size]);
            /* A GPU sorts up to some thousand keys in one block, by other code. */
            for (size_t layout = 0; layout < TEST_LENGTH(layouts); layout++)
                check_local(context, key_types[type], shape, layout, test_on_gpu() ? 6001 : 601);
        }
}

/* Enough keys to be sampled, in descending pairs, and then one that the sample misses. */
static void is_not_misled_by_a_sample(weft_context *context)
{
    enum {
        PAIRS = 1 << 21,
        COUNT = 2 * PAIRS + 1
    };
    static const struct {
        weft_type type;
        uint64_t step, last; /* as bits */
        bool in_place, comes_first;
    } trials[] = {{WEFT_U32, 1, 3U << 30, true, false},    {WEFT_U32, 512, 3U << 30, true, false},
                  {WEFT_U32, 1, PAIRS, false, false},      {WEFT_U32, 1, 3U << 30, false, false},
                  {WEFT_U64, 1, 1ULL << 50, false, false}, {WEFT_I32, 1, 3U << 30, false, true},
                  {WEFT_F32, 1, 0xffc00000U, false, false}};
    for (size_t t = 0; t < TEST_LENGTH(trials); t++) {
        size_t bytes = weft_type_size(trials[t].type);
        char *keys = test_host(COUNT * bytes);
        uint32_t *order = test_host(COUNT * sizeof *order);
        for (uint32_t i = 0; i < COUNT; i++) {
            uint64_t key = i / 2 < PAIRS ? (PAIRS - 1 - i / 2) * trials[t].step : trials[t].last;
            memcpy(keys + i * bytes, &key, bytes);
            order[i] = i;
        }
        void *given = test_upload(context, keys, COUNT * bytes);
        void *values = test_upload(context, order, COUNT * sizeof *order);
        void *sorted = trials[t].in_place ? given : test_device(context, COUNT * bytes);
        weft_sort_options options = {sizeof options, values, values, sizeof *order};
        if (!trials[t].in_place)
            options.sorted_values = test_device(context, COUNT * sizeof *order);
        CHECK_OK(weft_sort_local(context, &(weft_keys){trials[t].type, given, COUNT, 0, 0}, sorted,
                                 &options));
        const char *found = test_download(context, sorted, COUNT * bytes);
        order = test_download(context, options.sorted_values, COUNT * sizeof *order);
        uint32_t wrong = 0;
        for (uint32_t i = 0; i < COUNT; i++) {
            uint32_t place = (i + trials[t].comes_first) % COUNT;
            uint32_t source = i / 2 < PAIRS ? (2 * PAIRS - 1 - i) ^ 1 : i;
            wrong += order[place] != source ||
                     memcmp(found + place * bytes, keys + source * bytes, bytes) != 0;
        }
        CHECK_THAT(wrong == 0, "trial %zu has %u keys out of place", t, wrong);
        test_release(context);
    }
}

static void check_global(weft_context *context, const trial *t)
{
    int64_t count = -1, total = t->all.count, ranks = weft_ranks(context);
    if (!CHECK_OK(sort_trial(context, t, &count)))
        return;
    CHECK(count >= total / ranks && count <= (total + ranks - 1) / ranks);
    CHECK_THAT(is_sorted(context, t, count), "%d %s keys in records of %zu bytes, values of %zu",
               (int)total, weft_type_name(t->all.type), t->all.record_bytes,
               t->options.value_bytes);
}

static void sorts_across_ranks(weft_context *context)
{
    static const int64_t sizes[] = {1000, 33, 1, 2500, 129, 0, 32, 700};
    size_t turn = 0;
    for (size_t type = 0; type < TEST_LENGTH(key_types); type++)
        for (key_shape shape = 0; shape < KEY_SHAPES; shape++, turn++) {
            trial t =
                make_trial(context, key_types[type], shape, layouts[turn % TEST_LENGTH(layouts)],
                           sizes[turn % TEST_LENGTH(sizes)], turn % TEST_SPLITS);
            check_global(context, &t);
            test_release(context);
        }
}

static void balances_equal_keys(weft_context *context)
{
    for (test_split split = 0; split < TEST_SPLITS; split++) {
        trial t = make_trial(context, WEFT_F64, KEYS_EQUAL, layouts[4], 1003, split);
        check_global(context, &t);
    }
}

static void sends_in_pieces(weft_context *context)
{
    trial t = make_trial(context, WEFT_I64, KEYS_SKEWED, layouts[12], 200, TEST_RAGGED);
    weft_context *small = context_with(context, 104, 0);
    int64_t count = 0;
    CHECK_OK(sort_trial(small, &t, &count));
    CHECK_OK(weft_sync(small));
    CHECK(is_sorted(context, &t, count));
    weft_context_destroy(small);
}

static void keeps_data_when_memory_runs_out(weft_context *context)
{
    enum {
        LIMIT = 1 << 22
    };
    trial t = make_trial(context, WEFT_F32, KEYS_EXTREME, layouts[8], 2000, TEST_LAST_EMPTY);
    weft_context *limited = context_limited(context, LIMIT);
    int64_t count = 0;
    int failures = 0;
    weft_status status = WEFT_ERROR_MEMORY;
    /* Each try may hold a little more than the last, so every allocation gets its turn to fail. */
    for (; status == WEFT_ERROR_MEMORY && failures < 100; failures += status != WEFT_OK) {
        CHECK(input_is_intact(context, &t));
        void *ballast = leave_room(limited, LIMIT, (size_t)failures * 4096);
        status = sort_trial(limited, &t, &count);
        weft_free(limited, ballast);
    }
    CHECK_OK(weft_sync(limited));
    CHECK(status == WEFT_OK && failures > 1 && is_sorted(context, &t, count));
    weft_context_destroy(limited);
}

/* Only the last rank makes the mistake. */
static void check_refused(weft_context *context, const trial *good, trial bad, const char *text)
{
    int64_t count = 0;
    bool last = weft_rank(context) == weft_ranks(context) - 1;
    CHECK_FAILS(sort_trial(context, last ? &bad : good, &count), WEFT_ERROR_ARGUMENT, text);
}

#define REFUSES(change, text)                                                                      \
    do {                                                                                           \
        trial t = good;                                                                            \
        change;                                                                                    \
        check_refused(context, &good, t, text);                                                    \
    } while (0)

static void refuses_mistakes(weft_context *context)
{
    const trial good = make_trial(context, WEFT_U32, KEYS_ANY_BITS, layouts[2], 100, TEST_EVEN);
    REFUSES(t.keys.type = WEFT_I16, "not i16");
    REFUSES(t.keys.count = -1, "count is -1");
    REFUSES(t.keys.count = (int64_t)1 << 32, "limit of 2^32");
    REFUSES(t.keys.data = NULL, "NULL");
    REFUSES(t.keys.key_offset = 4, "does not fit");
    REFUSES(t.keys.record_bytes = 6, "aligned");
    REFUSES(t.keys.record_bytes = 1 << 20, "limit");
    REFUSES(t.sorted = NULL, "NULL");
    REFUSES(t.sorted = (char *)t.sorted + 4, "overlap");
    REFUSES(t.options.sorted_values = t.sorted, "overlap");
    REFUSES(t.options.value_bytes = 0, "or none");
    REFUSES(t.options.sorted_values = NULL, "or none");
    REFUSES(t.options.size = 0, "weft_sort_options");
    REFUSES(t.capacity = 100 / weft_ranks(context) - 1, "capacity");
    if (weft_ranks(context) > 1) {
        REFUSES(t.keys.type = WEFT_F32, "key type");
        REFUSES(t.options.value_bytes = 2, "value size");
    }
    CHECK(input_is_intact(context, &good));
    check_global(context, &good);
}

enum {
    CHUNK = 1 << 26
};

/* The keys are a permutation of 0, 1, 2, ..., so each one's place is known. */
static void sorts_and_searches_over_2_31_keys(weft_context *context)
{
    const int64_t count = (int64_t)33 * CHUNK, step = 1000003;
    uint32_t *keys = test_device(context, (size_t)count * sizeof *keys);
    uint32_t *chunk = test_host(CHUNK * sizeof *chunk);
    for (int64_t first = 0, key = 0; first < count; first += CHUNK) {
        for (int i = 0; i < CHUNK; i++, key += key + step < count ? step : step - count)
            chunk[i] = (uint32_t)key;
        CHECK_OK(weft_upload(context, keys + first, chunk, CHUNK * sizeof *chunk));
    }
    weft_keys described = {.type = WEFT_U32, .data = keys, .count = count};
    int64_t sorted = 0, wrong = 0;
    CHECK_OK(weft_sort(context, &described, keys, NULL, count, &sorted));
    for (int64_t first = 0; first < count; first += CHUNK) {
        CHECK_OK(weft_download(context, chunk, keys + first, CHUNK * sizeof *chunk));
        for (int i = 0; i < CHUNK; i++)
            wrong += chunk[i] != first + i;
    }
    CHECK(sorted == count && wrong == 0);

    enum {
        QUERIES = 1 << 20
    };
    weft_search *search = NULL;
    weft_search_options options = {.size = sizeof options, .index = true, .check = true};
    if (!CHECK_OK(weft_search_create(context, &described, &options, &search)))
        return;
    uint64_t seed = 31;
    for (int i = 0; i < QUERIES; i++)
        chunk[i] = (uint32_t)test_random(&seed);
    int64_t *answers = test_device(context, sizeof *answers * 2 * QUERIES);
    int64_t first = count - QUERIES / 2;
    CHECK_OK(weft_search_query(search, WEFT_LOWER,
                               test_upload(context, chunk, QUERIES * sizeof *chunk), QUERIES,
                               answers));
    CHECK_OK(weft_search_dense(search, WEFT_LOWER, first, QUERIES, answers + QUERIES));
    const int64_t *found = test_download(context, answers, sizeof *answers * 2 * QUERIES);
    for (int i = 0; i < 2 * QUERIES; i++) {
        int64_t query = i < QUERIES ? chunk[i] : first + i - QUERIES;
        wrong += found[i] != (query < count ? query : count);
    }
    CHECK(wrong == 0);
    weft_search_destroy(search);
}

static const test_case cases[] = {
    {"sorts every type, shape and layout locally", sorts_locally, TEST_ONE_RANK},
    {"is not misled by a sample", is_not_misled_by_a_sample, TEST_ONE_RANK},
    {"sorts across ranks", sorts_across_ranks, 0},
    {"balances equal keys", balances_equal_keys, 0},
    {"sends in pieces", sends_in_pieces, 0},
    {"keeps the data when memory runs out", keeps_data_when_memory_runs_out, 0},
    {"refuses mistakes on all ranks", refuses_mistakes, 0},
    {"sorts and searches over 2^31 keys", sorts_and_searches_over_2_31_keys,
     TEST_ONE_RANK | TEST_GPU_ONLY | TEST_LARGE}};

TEST_MAIN(cases)
