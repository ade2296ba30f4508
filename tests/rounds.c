/* What a steady step sends and waits for, and what ends a batch of steps. */
#include <weft/kernel.h>

WEFT_KERNEL(scatter, k)
{
    weft_bits bits = weft_draw(k, 0, 0);
    weft_place(k, 24 * 0x1p-32 * bits.word[0], 24 * 0x1p-32 * bits.word[1],
               24 * 0x1p-32 * bits.word[2]);
}

/* The row with id 1 leaps in the step "leap", and fails in the step "fail". The kernel's own step
 * is that of the advance before. */
WEFT_STEP_KERNEL(jitter, k, weft_nothing)
{
    uint32_t met = 0;
    WEFT_FOR_NEIGHBOURS (k, n)
        met++;
    WEFT_FIELD(k, uint32_t, "met")[k->row] += met;
    weft_bits bits = weft_draw(k, 1, 0);
    float by[3];
    for (int axis = 0; axis < 3; axis++)
        by[axis] = 0.02f * 0x1p-31f * (float)(int32_t)bits.word[axis];
    if (weft_id(k) == 1 && weft_now(k) + 1 == WEFT_VALUE(k, int64_t, "leap"))
        by[0] = by[1] = by[2] = 12;
    if (weft_id(k) == 1 && weft_now(k) + 1 == WEFT_VALUE(k, int64_t, "fail"))
        WEFT_FAIL(k, "the planted failure");
    weft_move(k, by[0], by[1], by[2]);
}

#if WEFT_HOST
#include "tests/harness.h"

enum {
    ROWS = 14000,
    WARM = 6,
    STEPS = 12
};

typedef struct gas {
    weft_context *context;
    weft_space *space;
    weft_step_call call;
} gas;

static weft_status batch(const gas *g, int64_t last)
{
    weft_steps steps = {.size = sizeof steps, .calls = &g->call, .call_count = 1};
    return weft_launch_steps(g->space, &steps, last);
}

static weft_status make_table(weft_context *context, weft_table **table)
{
    weft_box box = {.size = sizeof box, .dimensions = 3, .upper = {24, 24, 24}};
    WEFT_TRY(weft_table_open(context, "gas", NULL, table));
    WEFT_TRY(weft_table_add_position(*table, &box));
    WEFT_TRY(weft_table_add(*table, "met", WEFT_U32, 1, 0));
    WEFT_TRY(weft_table_generate(*table, ROWS));
    return weft_launch(*table, &scatter);
}

/* Its channels have been fitted, and the timers have just started. */
static gas warm_gas(weft_context *context, int64_t leap, int64_t fail)
{
    gas g = {context, NULL, {NULL, NULL, &jitter}};
    weft_space_options options = {
        .size = sizeof options, .radius = 1, .loopback = weft_ranks(context) == 1};
    weft_context_clear(context);
    if (weft_value_set(context, "leap", WEFT_I64, 1, 0, &leap) ||
        weft_value_set(context, "fail", WEFT_I64, 1, 0, &fail) ||
        make_table(context, &g.call.table) || weft_space_create(g.call.table, &options, &g.space) ||
        weft_space_advance(g.space) || batch(&g, WARM) || weft_timers_start(context, NULL) ||
        weft_set_step(context, WARM + 1))
        test_abort("%s", weft_error(context));
    return g;
}

static void step_singly(const gas *g)
{
    for (int step = WARM + 1; step <= WARM + STEPS; step++) {
        CHECK_OK(weft_set_step(g->context, step));
        CHECK_OK(weft_launch_step(g->call.table, NULL, &jitter));
        CHECK_OK(weft_space_update(g->space));
    }
}

static uint64_t digest_of(weft_context *context)
{
    uint64_t digest = 0;
    CHECK_OK(weft_digest(context, &digest));
    return digest;
}

static void check_one_round(const gas *g)
{
    const weft_timers_info *timers;
    CHECK_OK(weft_timers_read(g->context, &timers));
    int peers = weft_space_describe(g->space)->peers;
    CHECK_THAT(peers > 0 && timers->messages.own == STEPS * peers, "%g messages to %d peers",
               timers->messages.own, peers);
}

static void one_round_a_step(weft_context *context)
{
    gas g = warm_gas(context, -1, -1);
    step_singly(&g);
    check_one_round(&g);
    uint64_t digest = digest_of(context);

    g = warm_gas(context, -1, -1);
    CHECK_OK(batch(&g, WARM + STEPS));
    check_one_round(&g);
    /* One vote a step, and those that open and close the batch. */
    const weft_timers_info *timers;
    CHECK_OK(weft_timers_read(context, &timers));
    CHECK_THAT(timers->collectives.max <= STEPS + 3, "%g collectives", timers->collectives.max);
    CHECK(weft_step(context) == WARM + STEPS && digest_of(context) == digest);
}

static void a_stray_plans_nothing(weft_context *context)
{
    gas g = warm_gas(context, WARM + 5, -1);
    int64_t plans = weft_space_describe(g.space)->plans;
    step_singly(&g);
    CHECK(weft_space_describe(g.space)->plans == plans);
    uint64_t digest = digest_of(context);

    g = warm_gas(context, WARM + 5, -1);
    CHECK_OK(batch(&g, WARM + STEPS));
    CHECK(weft_space_describe(g.space)->plans == plans && digest_of(context) == digest);
}

static void an_error_ends_the_batch(weft_context *context)
{
    for (int fail = WARM + 1; fail <= WARM + STEPS; fail += 5) {
        gas g = warm_gas(context, -1, fail);
        CHECK_FAILS(batch(&g, WARM + STEPS), WEFT_ERROR_KERNEL, "the planted failure");
        CHECK_THAT(weft_step(context) == fail, "step %d", (int)weft_step(context));
        int64_t rows = weft_table_rows(g.call.table);
        MPI_Allreduce(MPI_IN_PLACE, &rows, 1, MPI_INT64_T, MPI_SUM, weft_comm(context));
        CHECK(rows == ROWS);
        CHECK_OK(weft_table_check_ids(g.call.table));
        CHECK_OK(weft_space_update(g.space));
    }
}

static void refuses_bad_batches(weft_context *context)
{
    gas g = warm_gas(context, -1, -1);
    CHECK_FAILS(batch(&g, WARM), WEFT_ERROR_ARGUMENT, "the last step");
    if (weft_ranks(context) > 1)
        CHECK_FAILS(batch(&g, WARM + 2 + !weft_rank(context)), WEFT_ERROR_ARGUMENT,
                    "the steps that they take");
    CHECK_OK(weft_table_open(context, "outside", NULL, &g.call.table));
    CHECK_FAILS(batch(&g, WARM + 1), WEFT_ERROR_ARGUMENT, "'outside' is not in the space");
}

static void refuses_bad_emulations(weft_context *context)
{
    const weft_space_options bad[] = {
        {sizeof *bad, 1, .emulated_peers = 2},
        {sizeof *bad, 1, .loopback = true, .emulated_latency = 1e-6},
        {sizeof *bad, 1, .loopback = true, .emulated_peers = 2, .emulated_latency = -1},
        {sizeof *bad, 1, .loopback = true, .emulated_peers = 2, .emulated_bandwidth = 40}};
    weft_table *table;
    weft_space *space;
    CHECK_OK(make_table(context, &table));
    for (size_t i = 0; i < TEST_LENGTH(bad); i++)
        CHECK_FAILS(weft_space_create(table, &bad[i], &space), WEFT_ERROR_ARGUMENT, "emulation");
}

static const test_case cases[] = {
    {"a steady step sends each peer one message", one_round_a_step, 0},
    {"one stray makes no new plan", a_stray_plans_nothing, 0},
    {"a kernel's error ends a batch on all ranks, with no row lost", an_error_ends_the_batch, 0},
    {"unfit batches are refused", refuses_bad_batches, 0},
    {"unfit emulations are refused", refuses_bad_emulations, TEST_ONE_RANK},
};

TEST_MAIN(cases)
#endif
