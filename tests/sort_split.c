/* How a sort divides keys among real and imagined ranks, against qsort. */
#include "lib/keys/sort/split.h"
#include "lib/state/table.h"
#include "tests/keys.h"

#include <weft/private.h>

typedef enum arrangement {
    SHUFFLED,
    ASCENDING,
    DESCENDING,
    HALF_TIED, /* every other key or so is the same */
    ARRANGEMENTS
} arrangement;

/* All ranks' bare keys, on the host. */
static weft_keys draw_keys(int64_t total, uint64_t *seed)
{
    weft_keys keys = {.type = key_types[test_random(seed) % TEST_LENGTH(key_types)],
                      .count = total};
    fill_keys(&keys, (key_shape)(test_random(seed) % KEY_SHAPES), seed);
    size_t bytes = key_stride(&keys);
    arrangement how = (arrangement)(test_random(seed) % ARRANGEMENTS);
    char *data = (char *)keys.data;
    if (how == ASCENDING || how == DESCENDING) {
        const char *sorted = in_order(data, bytes, stable_order(&keys), total);
        for (int64_t i = 0; i < total; i++)
            memcpy(data + (size_t)(how == ASCENDING ? i : total - 1 - i) * bytes,
                   sorted + (size_t)i * bytes, bytes);
    }
    for (int64_t i = 1; how == HALF_TIED && i < total; i++)
        if (test_random(seed) % 2)
            memcpy(data + (size_t)i * bytes, data, bytes);
    return keys;
}

/* Each rank's first key, and then the total. All ranks have some, or about half, or few. */
static int64_t *draw_starts(int ranks, int64_t total, uint64_t *seed)
{
    int64_t *starts = test_host(((size_t)ranks + 1) * sizeof *starts);
    uint64_t one_in = (uint64_t[]){1, 2, (uint64_t)ranks}[test_random(seed) % 3];
    starts[0] = 0;
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] =
            starts[rank] + (test_random(seed) % one_in ? 0 : 1 + (int64_t)(test_random(seed) % 9));
    int64_t weights = starts[ranks] ? starts[ranks] : 1;
    for (int rank = 0; rank < ranks; rank++)
        starts[rank] = starts[rank] * total / weights;
    starts[ranks] = total;
    return starts;
}

/* One split plays every rank in turn, and these stand for the reductions and the exchange. */
typedef struct world {
    weft_split split;
    weft_keys all;
    const char *device;
    const int64_t *starts;
    int64_t *sample, *sizes, *ties;
    placed_key **inboxes; /* each key's value, and its place among all */
    int64_t *arrived, *surplus, *arriving;
} world;

static int64_t *zeros(int64_t count)
{
    size_t bytes = (size_t)count * sizeof(int64_t);
    return memset(test_host(bytes), 0, bytes);
}

static void add(int64_t *sums, const int64_t *more, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] = (int64_t)((uint64_t)sums[i] + (uint64_t)more[i]);
}

/* Takes a rank through 1, 2 or 3 stages, and adds up what the last one leaves. */
static void play(world *w, int rank, int stages)
{
    weft_split *split = &w->split;
    int64_t first = w->starts[rank];
    weft_scratch_release(&split->context->worker, 0);
    split->rank = rank;
    split->keys = weft_bare_keys(w->all.type, w->device + (size_t)first * key_stride(&w->all),
                                 w->starts[rank + 1] - first);
    weft_split_place(split, first, w->all.count);
    int64_t samples = split->sampling.samples, buckets = weft_split_buckets(split);
    CHECK_OK(weft_split_draw(split));
    if (stages == 1) {
        add(w->sample, split->sums, samples);
        return;
    }
    memcpy(split->sums, w->sample, (size_t)samples * sizeof *w->sample);
    CHECK_OK(weft_split_count(split));
    if (stages == 2) {
        add(w->sizes, split->sums, buckets);
        return;
    }
    memcpy(split->sums, w->sizes, (size_t)buckets * sizeof *w->sizes);
    weft_split_locate(split);
    add(w->ties, split->ties, split->ranks);
    memcpy(split->ties, w->ties, (size_t)split->ranks * sizeof *w->ties);
}

static void send_keys(world *w, int rank, int64_t room)
{
    weft_split *split = &w->split;
    uint32_t *device_order = NULL;
    weft_route_free(&split->route);
    CHECK_OK(weft_split_route(split));
    CHECK_OK(weft_split_order(split, (weft_words){0}, &device_order));
    CHECK(!split->lopsided && split->parts < 2 * split->ranks);
    w->surplus[rank] = split->surplus;
    w->arriving[rank] = split->arriving;
    const uint32_t *order =
        test_download(split->context, device_order, (size_t)split->keys.count * sizeof *order);
    for (int i = 0; i < split->route.out.count; i++) {
        weft_route_part part = split->route.out.parts[i];
        if (!CHECK(w->arrived[part.rank] + part.count <= room))
            return;
        for (int64_t k = part.first; k < part.first + part.count; k++) {
            int64_t place = w->starts[rank] + order[k];
            const char *key = (const char *)w->all.data + (size_t)place * key_stride(&w->all);
            w->inboxes[part.rank][w->arrived[part.rank]++] =
                (placed_key){key_value(w->all.type, key), place};
        }
    }
}

/* The keys in a rank's share that a stable sort of its inbox would get wrong. */
static int64_t misplaced(const world *w, int rank, const placed_key *expected)
{
    const weft_split *split = &w->split;
    int64_t first = weft_even_split(w->all.count, split->granule, split->ranks, rank);
    int64_t share = weft_even_split(w->all.count, split->granule, split->ranks, rank + 1) - first;
    int64_t count = w->arrived[rank], wrong = 0;
    if (count != w->arriving[rank] || w->surplus[rank] + share > count)
        return 1 + share;
    placed_key *sorted = test_host((size_t)count * sizeof *sorted);
    for (int64_t i = 0; i < count; i++)
        sorted[i] = (placed_key){w->inboxes[rank][i].value, i};
    qsort(sorted, (size_t)count, sizeof *sorted, compare_placed);
    for (int64_t i = 0; i < share; i++)
        wrong +=
            w->inboxes[rank][sorted[w->surplus[rank] + i].place].place != expected[first + i].place;
    return wrong;
}

static void check_imagined(weft_context *context, int ranks, int64_t total, uint64_t seed)
{
    uint64_t given = seed;
    world w = {.split = {.context = context, .ranks = ranks, .granule = seed % 4 ? 1 : 32},
               .all = draw_keys(total, &seed)};
    w.starts = draw_starts(ranks, total, &seed);
    w.device = test_upload(context, w.all.data, (size_t)total * key_stride(&w.all));
    w.sample = zeros(total);
    w.sizes = zeros(2 * total + 1);
    w.ties = zeros(ranks);
    w.arrived = zeros(ranks);
    w.surplus = zeros(ranks);
    w.arriving = zeros(ranks);
    w.inboxes = (placed_key **)test_host((size_t)ranks * sizeof *w.inboxes);
    int64_t room = 2 * (total / ranks) + w.split.granule, arrived = 0, wrong = 0;
    for (int rank = 0; rank < ranks; rank++)
        w.inboxes[rank] = test_host((size_t)room * sizeof(placed_key));
    CHECK_OK(weft_split_open(&w.split));
    for (int stages = 1; stages <= 3; stages++)
        for (int rank = 0; rank < ranks; rank++) {
            if (stages == 3 || w.starts[rank] < w.starts[rank + 1])
                play(&w, rank, stages);
            if (stages == 3)
                send_keys(&w, rank, room);
        }
    const placed_key *expected = stable_order(&w.all);
    for (int rank = 0; rank < ranks; rank++) {
        wrong += misplaced(&w, rank, expected);
        arrived += w.arrived[rank];
    }
    CHECK_THAT(wrong == 0 && arrived <= total + total / 16,
               "seed %d, %d ranks, %d keys: %d are wrong, and %d were sent", (int)given, ranks,
               (int)total, (int)wrong, (int)arrived);
    weft_scratch_release(&context->worker, 0);
    weft_split_close(&w.split);
    test_release(context);
}

static void splits_among_imagined_ranks(weft_context *context)
{
    uint64_t seed = 1;
    for (uint64_t turn = 0; turn < 80; turn++) {
        int ranks = 2 + (int)(test_random(&seed) % 30);
        check_imagined(context, ranks, 1 + (int64_t)(test_random(&seed) % (turn % 3 ? 9000 : 60)),
                       turn);
    }
    /* With the most parts that one pass takes, and with more. */
    for (uint64_t turn = 0; turn < 4; turn++)
        check_imagined(context, turn % 2 ? 128 : 160, 40000, 100 + turn);
    check_imagined(context, 2000, 3000, 105);
}

static void splits_among_thousands_of_ranks(weft_context *context)
{
    for (uint64_t turn = 0; turn < 6; turn++)
        check_imagined(context, turn % 3 ? 1024 : 2500, 200000, 200 + turn);
}

static int64_t collectives_since(const weft_context *context, int64_t before)
{
    return context->counts.collectives - before;
}

/* Sorts the keys with their places, as arrays and as a table, and returns the most collectives. */
static int64_t check_real(weft_context *context, weft_keys all, const int64_t *starts)
{
    int64_t total = all.count, first = starts[context->rank];
    size_t bytes = key_stride(&all);
    uint64_t *places = test_host((size_t)total * sizeof *places);
    for (int64_t i = 0; i < total; i++)
        places[i] = (uint64_t)i;
    weft_table *table = NULL;
    int64_t count = starts[context->rank + 1] - first;
    CHECK_OK(weft_table_open(context, NULL, NULL, &table));
    CHECK_OK(weft_table_resize(table, count));
    CHECK_OK(weft_table_add(table, "key", all.type, 1, 0));
    CHECK_OK(weft_table_add(table, "place", WEFT_U64, 1, 0));
    CHECK_OK(weft_table_write(table, "key", all.type, 0, count,
                              (const char *)all.data + (size_t)first * bytes));
    CHECK_OK(weft_table_write(table, "place", WEFT_U64, 0, count, places + first));
    const weft_field *key = weft_table_field(table, "key");
    const weft_field *place = weft_table_field(table, "place");

    void *sorted = test_device(context, (size_t)total * bytes);
    weft_sort_options options = {sizeof options, place->data,
                                 test_device(context, (size_t)total * sizeof *places),
                                 sizeof *places};
    int64_t before = context->counts.collectives;
    CHECK_OK(weft_sort(context, &(weft_keys){all.type, key->data, count, 0, 0}, sorted, &options,
                       total, &count));
    int64_t for_arrays = collectives_since(context, before);
    CHECK_OK(weft_table_sort(table, "key"));
    int64_t for_table = collectives_since(context, before) - for_arrays;

    CHECK(count == weft_table_rows(table) && count >= total / context->ranks &&
          count <= (total + context->ranks - 1) / context->ranks);
    const placed_key *order = stable_order(&all);
    const void *found[] = {sorted, options.sorted_values, key->data, place->data};
    for (int i = 0; i < 4; i++) {
        size_t size = i % 2 ? sizeof *places : bytes;
        CHECK_THAT(joined_equal(context, found[i], (size_t)count * size,
                                in_order(i % 2 ? places : all.data, size, order, total),
                                (size_t)total * size),
                   "result %d of %d %s keys", i, (int)total, weft_type_name(all.type));
    }
    weft_table_destroy(table);
    return for_arrays > for_table ? for_arrays : for_table;
}

static void sorts_at_random_in_ten_collectives(weft_context *context)
{
    uint64_t seed = 2;
    for (int turn = 0; turn < 16; turn++) {
        int64_t total = (int64_t)(test_random(&seed) % (turn % 4 ? 20000 : 20));
        weft_keys all = draw_keys(total, &seed);
        CHECK(check_real(context, all, draw_starts(context->ranks, total, &seed)) <= 10);
        test_release(context);
    }
}

/* The keys that the first samplings draw are below all others. */
static void survives_samples_that_miss(weft_context *context)
{
    enum {
        TOTAL = 30000
    };
    uint64_t seed = 3, *keys = test_host(TOTAL * sizeof *keys);
    for (int i = 0; i < TOTAL; i++)
        keys[i] = test_random(&seed) | 1U << 20;
    weft_split split = {.ranks = context->ranks, .granule = 1};
    weft_split_place(&split, 0, TOTAL);
    int64_t before = 0;
    for (; split.sampling.seed < 4; split.sampling.seed++) {
        for (int64_t i = 0; i < split.sampling.samples; i++)
            keys[weft_sample_place(split.sampling, i)] = (uint64_t)i;
        int64_t collectives = check_real(context, (weft_keys){WEFT_U64, keys, TOTAL, 0, 0},
                                         draw_starts(context->ranks, TOTAL, &seed));
        /* Each miss costs another sampling, until the fourth is made do with. */
        CHECK(context->ranks == 1 ||
              (split.sampling.seed < 3 ? collectives > before : collectives == before));
        before = collectives;
    }
}

static void rehearses(weft_context *context)
{
    uint64_t seed = 4;
    for (key_shape shape = 0; shape < KEY_SHAPES; shape++) {
        weft_keys all = {.type = shape % 2 ? WEFT_U32 : WEFT_U64, .count = 20011};
        fill_keys(&all, shape, &seed);
        size_t bytes = (size_t)all.count * key_stride(&all);
        const char *values = random_bytes((size_t)all.count * 4, &seed);
        weft_keys keys = {all.type, test_upload(context, all.data, bytes), all.count, 0, 0};
        void *device = test_upload(context, values, (size_t)all.count * 4);
        weft_sort_options options = {sizeof options, device, device, 4};
        CHECK_OK(
            weft_sort_rehearse(context, &keys, (void *)keys.data, &options, shape % 3 ? 64 : 5000));
        const placed_key *order = stable_order(&all);
        CHECK(joined_equal(context, keys.data, bytes,
                           in_order(all.data, key_stride(&all), order, all.count), bytes));
        CHECK(joined_equal(context, device, (size_t)all.count * 4,
                           in_order(values, 4, order, all.count), (size_t)all.count * 4));
    }
    weft_keys floats = {WEFT_F32, test_device(context, 4), 1, 0, 0};
    void *same = (void *)floats.data;
    CHECK_FAILS(weft_sort_rehearse(context, &floats, same, NULL, 8), WEFT_ERROR_ARGUMENT, "u32");
    CHECK_FAILS(weft_sort_rehearse(context, &floats, same, NULL, 1), WEFT_ERROR_ARGUMENT, "not 1");
    CHECK_FAILS(weft_sort_rehearse(context, NULL, same, NULL, 8), WEFT_ERROR_ARGUMENT, "NULL");
}

static const test_case cases[] = {
    {"splits at random among imagined ranks", splits_among_imagined_ranks, TEST_ONE_RANK},
    {"splits among thousands of ranks", splits_among_thousands_of_ranks,
     TEST_ONE_RANK | TEST_LARGE},
    {"sorts at random in ten collectives", sorts_at_random_in_ten_collectives, 0},
    {"survives samples that miss", survives_samples_that_miss, 0},
    {"rehearses one rank's work", rehearses, TEST_ONE_RANK}};

TEST_MAIN(cases)
