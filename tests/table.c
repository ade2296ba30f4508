/* Contexts, transports and tables. */
#include "lib/comm/transport.h"
#include "tests/reference_run.h"

#include <string.h>

static weft_table *numbered(weft_context *context, const char *name, test_split split, int64_t rows)
{
    weft_table *table = NULL;
    test_range mine = test_share(context, split, rows);
    uint64_t *id = test_host((size_t)mine.count * sizeof *id);
    uint8_t *bytes = test_host((size_t)mine.count * 3);
    for (int64_t i = 0; i < mine.count; i++) {
        id[i] = (uint64_t)(mine.first + i);
        memset(bytes + 3 * i, (int)(id[i] * 7), 3);
    }
    if (weft_table_open(context, name, NULL, &table) != WEFT_OK ||
        weft_table_add(table, "id", WEFT_U64, 1, 0) != WEFT_OK ||
        weft_table_add(table, "bytes", WEFT_U8, 3, 0) != WEFT_OK ||
        weft_table_resize(table, mine.count) != WEFT_OK ||
        weft_table_write(table, "id", WEFT_U64, 0, mine.count, id) != WEFT_OK ||
        weft_table_write(table, "bytes", WEFT_U8, 0, mine.count, bytes) != WEFT_OK)
        test_abort("%s", weft_error(context));
    return table;
}

static void check_rebalance(weft_context *context, test_split split, int64_t rows)
{
    weft_table *table = numbered(context, NULL, split, rows);
    CHECK(weft_table_rebalance(table) == WEFT_OK && weft_table_total(table) == rows);
    int64_t excess = weft_table_rows(table) - rows / weft_ranks(context);
    CHECK(excess == 0 || excess == 1);
    const uint64_t *id = test_whole_field(table, "id", WEFT_U64);
    const uint8_t *bytes = test_whole_field(table, "bytes", WEFT_U8);
    for (int64_t i = 0; i < rows; i++)
        CHECK(id[i] == (uint64_t)i && bytes[3 * i + 2] == (uint8_t)(i * 7));
    weft_table_destroy(table);
}

static void rebalancing_keeps_the_order(weft_context *context)
{
    for (test_split split = 0; split < TEST_SPLITS; split++) {
        check_rebalance(context, split, 1000);
        check_rebalance(context, split, split % 3);
    }
}

static void messages_go_in_pieces(weft_context *context)
{
    enum {
        WORDS = 20
    };
    size_t whole = context->options.message_bytes;
    context->options.message_bytes = 52;
    check_rebalance(context, TEST_ONE_HAS_ALL, 100);
    int64_t words[WORDS];
    int64_t ranks = weft_ranks(context);
    for (weft_reduction how = WEFT_REDUCE_SUM; how <= WEFT_REDUCE_MAX; how++) {
        for (int i = 0; i < WORDS; i++)
            words[i] = (weft_rank(context) - 1) * ((int64_t)i << 40);
        int64_t *data = test_upload(context, words, sizeof words);
        CHECK_OK(weft_allreduce(context, data, WORDS, how));
        const int64_t factor[] = {ranks * (ranks - 3) / 2, -1, ranks - 2};
        const int64_t *result = test_download(context, data, sizeof words);
        for (int i = 0; i < WORDS; i++)
            CHECK(result[i] == factor[how] * ((int64_t)i << 40));
    }
    context->options.message_bytes = whole;
}

static void a_message_over_two_gibibytes(weft_context *context)
{
    if (weft_ranks(context) != 2) {
        test_skip("it is for two ranks");
        return;
    }
    const int64_t rows = 600000000;
    weft_table *table;
    CHECK_OK(weft_table_open(context, "rows", NULL, &table));
    CHECK_OK(weft_table_generate(table, 2 * rows));
    CHECK_OK(weft_table_resize(table, weft_rank(context) == 0 ? rows : 0));
    uint64_t before = 0;
    uint64_t after = 1;
    uint64_t last = 0;
    CHECK_OK(weft_digest(context, &before));
    CHECK_OK(weft_table_rebalance(table));
    CHECK_OK(weft_digest(context, &after));
    CHECK_OK(weft_table_read(table, "id", WEFT_U64, rows / 2 - 1, 1, &last));
    CHECK(before == after && last == (uint64_t)(rows / 2 * (weft_rank(context) + 1)));
}

static uint64_t digest_of(weft_context *context)
{
    uint64_t digest = 0;
    CHECK_OK(weft_digest(context, &digest));
    return digest;
}

static void set_first(weft_table *table, const char *name, uint32_t bits)
{
    if (weft_rank(weft_table_context(table)) == 0)
        CHECK_OK(weft_table_write(table, name, WEFT_F32, 0, 1, &bits));
}

static void the_digest_sees_the_state(weft_context *context)
{
    weft_table *table = numbered(context, "rows", TEST_EVEN, 50);
    uint64_t seen[8];
    int count = 0;
    seen[count++] = digest_of(context);
    CHECK_OK(weft_table_add(table, "temporary", WEFT_F32, 1, WEFT_SCRATCH));
    CHECK_OK(weft_value_set(context, "temporary", WEFT_I32, 1, WEFT_SCRATCH, &count));
    set_first(table, "temporary", 1);
    numbered(context, NULL, TEST_EVEN, 5);
    CHECK(digest_of(context) == seen[0]);

    CHECK_OK(weft_table_add(table, "x", WEFT_F32, 1, 0));
    seen[count++] = digest_of(context);
    set_first(table, "x", 0x80000000);
    seen[count++] = digest_of(context);
    set_first(table, "x", 0x7fc00000);
    seen[count++] = digest_of(context);
    set_first(table, "x", 0xffffffff);
    CHECK(digest_of(context) == seen[count - 1]);
    weft_set_seed(context, 1);
    seen[count++] = digest_of(context);
    CHECK_OK(weft_set_step(context, 1));
    seen[count++] = digest_of(context);
    CHECK_OK(weft_value_set(context, "time", WEFT_F64, 1, 0, &(double){0}));
    seen[count++] = digest_of(context);
    CHECK_OK(weft_value_set(context, "time", WEFT_F64, 1, 0, &(double){1}));
    seen[count++] = digest_of(context);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++)
            CHECK_THAT(seen[i] != seen[j], "states %d and %d", i, j);
}

static void attached_arrays_stay_in_place(weft_context *context)
{
    weft_table *table = numbered(context, NULL, TEST_ONE_HAS_ALL, 70);
    int32_t host[70];
    for (int i = 0; i < 70; i++)
        host[i] = -i;
    void *array = test_upload(context, host, sizeof host);
    CHECK_OK(weft_table_attach(table, "mine", WEFT_I32, 1, array, 70));
    CHECK_OK(weft_table_rebalance(table));
    CHECK(weft_table_field(table, "mine")->data == array);
    CHECK(memcmp(test_whole_field(table, "mine", WEFT_I32), host, sizeof host) == 0);
    CHECK_FAILS(weft_table_resize(table, weft_rank(context) == 0 ? 71 : 1), WEFT_ERROR_MEMORY,
                "'mine' has room for 70");
    CHECK(weft_table_total(table) == 70);
}

static void bad_arguments(weft_context *context)
{
    weft_table *table = numbered(context, "rows", TEST_EVEN, 20);
    const weft_status refused = WEFT_ERROR_ARGUMENT;
    CHECK_FAILS(weft_table_add(table, "a/b", WEFT_F32, 1, 0), refused, "no '/'");
    CHECK_FAILS(weft_table_add(table, test_format("%064d", 0), WEFT_F32, 1, 0), refused,
                "63 bytes");
    CHECK_FAILS(weft_table_add(table, "x", WEFT_F32, 0, 0), refused, "width 0");
    CHECK_FAILS(weft_table_add(table, "id", WEFT_U32, 1, 0), refused, "is u64 x 1, not u32 x 1");
    CHECK_FAILS(weft_table_read(table, "id", WEFT_U64, 0, 21, NULL), refused, "not among");
    CHECK_FAILS(weft_table_resize(table, weft_rank(context) ? 1 : -1), refused, "-1 rows");
    CHECK_FAILS(weft_table_add_position(table, &(weft_box){.dimensions = 3}), refused, "size is 0");
    CHECK_FAILS(weft_table_add_position(table, &(weft_box){sizeof(weft_box), .dimensions = 2}),
                refused, "from 0 to 0 in x");
}

static void failures_reach_all_ranks(weft_context *context)
{
    bool last = weft_rank(context) == weft_ranks(context) - 1;
    weft_table *table = numbered(context, "rows", TEST_EVEN, 20);
    /* One rank fails alone and goes to its own agreement, while the others carry on. */
    CHECK_FAILS(last ? weft_agree(context, weft_fail(context, WEFT_ERROR_FILE, "my %s", "fault"))
                     : weft_agree(context, weft_table_rebalance(table)),
                WEFT_ERROR_FILE, "my fault");
    if (weft_ranks(context) == 1)
        return;
    uint64_t digest;
    CHECK_FAILS(weft_set_numerics(context, 0), WEFT_ERROR_ARGUMENT, "numerics version 0");
    CHECK_OK(weft_set_numerics(context, last ? 1 : 2));
    CHECK_FAILS(weft_digest(context, &digest), WEFT_ERROR_ARGUMENT, "numerics version");
    CHECK_OK(weft_set_numerics(context, 2));
    weft_set_seed(context, last);
    CHECK_FAILS(weft_digest(context, &digest), WEFT_ERROR_ARGUMENT, "differ in their seed");
    CHECK_OK(weft_table_add(table, "x", last ? WEFT_F32 : WEFT_F64, 1, 0));
    CHECK_FAILS(weft_table_rebalance(table), WEFT_ERROR_ARGUMENT, "fields or box of the table");

    weft_context *other;
    weft_context_options options = test_options();
    options.message_bytes = last ? 64 : 0;
    CHECK(weft_context_create(weft_comm(context), &options, &other) == WEFT_ERROR_ARGUMENT);
    CHECK(strstr(weft_error(other), "differ"));
    weft_context_destroy(other);
}

/* Whatever is asked for is what runs, or else there is an error that names it. */
static void no_silent_switch(weft_context *context)
{
    static const char *const names[] = {"", "nccl", "mpi", "staged"};
    for (weft_transport transport = WEFT_TRANSPORT_NCCL; transport <= WEFT_TRANSPORT_STAGED;
         transport++) {
        weft_context *other;
        weft_context_options options = test_options();
        options.transport = transport;
        weft_status status = weft_context_create(weft_comm(context), &options, &other);
        if (status == WEFT_OK)
            CHECK(weft_context_describe(other)->transport == transport &&
                  (test_on_gpu() || transport != WEFT_TRANSPORT_NCCL));
        else
            CHECK(status == WEFT_ERROR_UNAVAILABLE && strstr(weft_error(other), names[transport]));
        weft_context_destroy(other);
    }
}

static void own_messages_do_not_meet_wefts(weft_context *context)
{
    enum {
        TAGS = 8
    };
    int rank = weft_rank(context), ranks = weft_ranks(context), sent[TAGS], got;
    MPI_Request requests[TAGS];
    for (int tag = 0; tag < TAGS; tag++) {
        sent[tag] = 100 * rank + tag;
        MPI_Isend(&sent[tag], 1, MPI_INT, (rank + 1) % ranks, tag, weft_comm(context),
                  &requests[tag]);
    }
    rebalancing_keeps_the_order(context);
    for (int tag = 0, from = (rank + ranks - 1) % ranks; tag < TAGS; tag++) {
        MPI_Recv(&got, 1, MPI_INT, from, MPI_ANY_TAG, weft_comm(context), MPI_STATUS_IGNORE);
        CHECK(got == 100 * from + tag);
    }
    MPI_Waitall(TAGS, requests, MPI_STATUSES_IGNORE);
}

static const test_case cases[] = {
    {"rebalancing keeps the order, with empty ranks", rebalancing_keeps_the_order, 0},
    {"messages and reductions go in pieces", messages_go_in_pieces, 0},
    {"a message of over 2 GiB", a_message_over_two_gibibytes, TEST_LARGE},
    {"the digest sees the state and no scratch", the_digest_sees_the_state, 0},
    {"attached arrays stay in place", attached_arrays_stay_in_place, 0},
    {"bad arguments are named", bad_arguments, 0},
    {"failures and differences reach all ranks", failures_reach_all_ranks, 0},
    {"the caller's messages do not meet weft's", own_messages_do_not_meet_wefts, 0},
    {"a transport is never switched silently", no_silent_switch, TEST_ONE_RANK},
};

TEST_MAIN(cases)
