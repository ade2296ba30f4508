/* The timers, against a clock that the test sets; and the counts, against what MPI is given. */
#include <weft/kernel.h>

/* Each rank has the same stretch of a strip, whatever their number. */
enum {
    WIDTH = 16,
    STRETCH = 64,
    DENSITY = 3,
    ROWS = DENSITY * WIDTH * STRETCH,
    STEPS = 20
};

WEFT_KERNEL(scatter, k)
{
    double length = WEFT_VALUE(k, double, "length");
    weft_place(k, WIDTH * weft_uniform_f64(weft_draw(k, 0, 0)),
               length * weft_uniform_f64(weft_draw(k, 0, 1)), 0);
}

WEFT_KERNEL(jiggle, k)
{
    weft_move(k, 0.01f, 0.02f * (weft_uniform_f32(weft_draw(k, 1, 0)) - 0.5f), 0);
}

WEFT_KERNEL(count_others, k)
{
    uint32_t count = 0;
    WEFT_FOR_NEIGHBOURS (k, n)
        count++;
    WEFT_FIELD(k, uint32_t, "count")[k->row] = count;
}

#if WEFT_HOST

#include "lib/base/timers.h"
#include "tests/harness.h"

#include <math.h>
#include <string.h>

/* MPI's profiling interface shows what the library really sends. */
static weft_counts seen;

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    seen.messages++;
    seen.bytes += count;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    seen.collectives++;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

static const weft_timers_info *read_timers(weft_context *context)
{
    const weft_timers_info *info = NULL;
    if (!CHECK_OK(weft_timers_read(context, &info)))
        test_abort("no timers to test");
    return info;
}

static bool near(double found, double expected)
{
    return fabs(found - expected) <= 1e-8;
}

static weft_status make_strip(weft_context *context, weft_table **table, weft_space **space)
{
    double length = STRETCH * weft_ranks(context);
    weft_box box = {.size = sizeof box, .dimensions = 2, .upper = {WIDTH, length}};
    weft_space_options options = {.size = sizeof options, .radius = 1};
    WEFT_TRY(weft_value_set(context, "length", WEFT_F64, 1, 0, &length));
    WEFT_TRY(weft_table_open(context, "strip", NULL, table));
    WEFT_TRY(weft_table_add_position(*table, &box));
    WEFT_TRY(weft_table_add(*table, "count", WEFT_U32, 1, WEFT_RECOMPUTED));
    WEFT_TRY(weft_table_generate(*table, (int64_t)ROWS * weft_ranks(context)));
    WEFT_TRY(weft_launch(*table, &scatter));
    return weft_space_create(*table, &options, space);
}

static weft_status take_steps(weft_table *table, weft_space *space, int steps)
{
    weft_context *context = weft_table_context(table);
    for (int i = 0; i < steps; i++) {
        WEFT_TRY(weft_set_step(context, weft_step(context) + 1));
        WEFT_TRY(weft_launch(table, &jiggle));
        WEFT_TRY(weft_space_update(space));
        WEFT_TRY(weft_launch_neighbours(table, table, &count_others));
    }
    return WEFT_OK;
}

static void steady_traffic(weft_context *context)
{
    weft_table *table = NULL;
    weft_space *space = NULL;
    if (!CHECK_OK(make_strip(context, &table, &space)) || !CHECK_OK(take_steps(table, space, 2)))
        return;
    CHECK_OK(weft_timers_start(context, NULL));
    seen = (weft_counts){0};
    CHECK_OK(take_steps(table, space, STEPS));
    weft_counts sent = seen;
    const weft_timers_info *info = read_timers(context);
    bool alone = weft_ranks(context) == 1;
    weft_transport transport = weft_context_describe(context)->transport;
    if (transport != WEFT_TRANSPORT_NCCL)
        CHECK(info->messages.own == sent.messages && info->bytes.own == sent.bytes);
    CHECK(info->collectives.own == sent.collectives);
    CHECK(info->steps == STEPS);

    /* No bound below has the rank count in it. Each end of the stretch gets one message, with room
     * for twice the usual ghosts, for 64 other rows, and for the counts. */
    CHECK(info->collectives.max == (alone ? 0 : 2 * STEPS));
    CHECK_THAT(info->messages.max <= 2 * STEPS, "%g messages", info->messages.max);
    double row_bytes = 16, end_bytes = (2 * DENSITY * WIDTH + 64) * row_bytes + 32;
    CHECK_THAT(info->bytes.max <= 2 * end_bytes * STEPS, "%g B", info->bytes.max);
    CHECK((info->bytes.min > 0) == !alone);

    /* The update waits for what the rank sends, and for what it gets. MPI is not in stream order,
     * so it adds a wait before the exchange, and one after it if it is staged. */
    int for_peers = alone                              ? 0
                    : transport == WEFT_TRANSPORT_NCCL ? 1
                    : transport == WEFT_TRANSPORT_MPI  ? 2
                                                       : 3;
    CHECK_THAT(info->device_waits.max == (1 + for_peers) * STEPS, "%g", info->device_waits.max);

    CHECK(info->compute.min > 0 && info->binning.min > 0 && info->checkpoint.max == 0);
    CHECK((info->exchange.max > 0) == !alone && (info->waiting.max > 0) == !alone);
    double messages = info->messages.own, collectives = info->collectives.own;
    info = read_timers(context);
    CHECK(info->messages.own == messages && info->collectives.own == collectives);
}

/* A device whose clock the test sets, and which can fall behind the host or fail. */
static struct {
    weft_backend backend;
    weft_device_ops ops;
    double now;
    bool behind, broken;
    int records, depth, ranges;
    const char *range;
} fake;

static weft_status fake_record(weft_worker *worker, void *event)
{
    if (fake.broken)
        return weft_worker_fail(worker, WEFT_ERROR_DEVICE, "the clock broke");
    fake.records++;
    *(double *)event = fake.now;
    return WEFT_OK;
}

static weft_status fake_poll(weft_worker *worker, void *event, bool *done)
{
    (void)worker;
    (void)event;
    *done = !fake.behind;
    return WEFT_OK;
}

static weft_status fake_seconds(weft_worker *worker, void *from, void *to, double *seconds)
{
    (void)worker;
    CHECK(!fake.behind);
    *seconds = *(double *)to - *(double *)from;
    return WEFT_OK;
}

static void fake_push(const char *name)
{
    fake.depth++;
    fake.ranges++;
    fake.range = name;
}

static void fake_pop(void)
{
    CHECK(fake.depth-- > 0);
}

static void start_on_fake(weft_context *context, int64_t every)
{
    memset(&fake, 0, sizeof fake);
    fake.backend = weft_cpu_backend;
    fake.backend.device = &fake.ops;
    fake.ops = weft_cpu_device_ops;
    fake.ops.event_record = fake_record;
    fake.ops.event_poll = fake_poll;
    fake.ops.event_seconds = fake_seconds;
    fake.ops.range_push = fake_push;
    fake.ops.range_pop = fake_pop;
    context->worker.ops = &fake.backend;
    weft_timers_options options = {sizeof options, every};
    CHECK_OK(weft_timers_start(context, &options));
}

static void leave_fake(weft_context *context)
{
    CHECK(fake.depth == 0);
    weft_timers_free(context);
    context->worker.ops = &weft_cpu_backend;
}

static void spend(weft_context *context, weft_phase phase, double seconds)
{
    weft_phase outer = weft_phase_enter(context, phase);
    fake.now += seconds;
    weft_phase_leave(context, outer, WEFT_OK);
}

static void fake_steps(weft_context *context, int steps, double compute, double binning)
{
    for (int i = 0; i < steps; i++) {
        CHECK_OK(weft_set_step(context, weft_step(context) + 1));
        fake.now += compute;
        spend(context, WEFT_PHASE_BINNING, binning);
    }
}

static void phases_nest(weft_context *context)
{
    start_on_fake(context, 1);
    int rank = weft_rank(context), ranks = weft_ranks(context);
    fake.now += 1;
    weft_phase outer = weft_phase_enter(context, WEFT_PHASE_BINNING);
    fake.now += 2;
    spend(context, WEFT_PHASE_EXCHANGE, 10 + rank);
    CHECK(strcmp(fake.range, "weft exchange") == 0);
    spend(context, WEFT_PHASE_BINNING, 3);
    spend(context, WEFT_PHASE_WAITING, 100 - rank);
    weft_phase_leave(context, outer, WEFT_OK);
    outer = weft_phase_enter(context, WEFT_PHASE_CHECKPOINT);
    spend(context, WEFT_PHASE_WAITING, 7);
    weft_phase_leave(context, outer, WEFT_OK);
    CHECK(fake.ranges == 4);

    const weft_timers_info *info = read_timers(context);
    CHECK(info->compute.own == 1 && info->binning.own == 5 && info->checkpoint.own == 7);
    CHECK(info->exchange.own == 10 + rank && info->waiting.own == 100 - rank);
    CHECK(info->exchange.min == 10 && info->exchange.max == 9 + ranks);
    CHECK(near(info->exchange.mean, 10 + (ranks - 1) / 2.0));
    CHECK(info->total.min == 123 && info->total.max == 123);
    fake.now += 4;
    CHECK(read_timers(context)->compute.own == 5);
    CHECK_OK(weft_timers_start(context, NULL));
    CHECK(read_timers(context)->total.max == 0);
    leave_fake(context);
}

/* Neither a slow first step nor a checkpoint may colour the steps that are not timed. */
static void sampling(weft_context *context)
{
    start_on_fake(context, 64);
    fake_steps(context, 1, 5000, 0);
    for (int i = 0; i < 10; i++) {
        fake_steps(context, 1000, 3, 1);
        spend(context, WEFT_PHASE_CHECKPOINT, 50);
    }
    int records = fake.records;
    const weft_timers_info *info = read_timers(context);
    CHECK(info->steps == 10001 && info->timed_steps >= 16 + 156 && info->timed_steps <= 16 + 157);
    CHECK_THAT(records <= 4 * info->timed_steps + 20, "%d events", records);
    CHECK(near(info->compute.own, 35000) && near(info->binning.own, 10000));
    CHECK(info->checkpoint.own == 500 && near(info->total.own, 45500));
    leave_fake(context);
}

/* A wait would never end here, since the device finishes nothing while it is behind. */
static void host_runs_ahead(weft_context *context)
{
    start_on_fake(context, 1);
    fake_steps(context, 20, 3, 1);
    fake.behind = true;
    fake_steps(context, 1000, 3, 1);
    CHECK(fake.records <= 128);
    fake.behind = false;
    fake_steps(context, 1000, 3, 1);
    const weft_timers_info *info = read_timers(context);
    CHECK(near(info->total.own, 4 * 2020) && info->device_waits.own == 0);
    CHECK_THAT(fabs(info->binning.own - 2020) < 5, "%g s", info->binning.own);
    leave_fake(context);
}

static void failures(weft_context *context)
{
    const weft_timers_info *info = NULL;
    weft_timers_free(context);
    CHECK_FAILS(weft_timers_read(context, &info), WEFT_ERROR_ARGUMENT, "call weft_timers_start");
    weft_timers_options options = {sizeof options, -1};
    CHECK_FAILS(weft_timers_start(context, &options), WEFT_ERROR_ARGUMENT, "negative");

    start_on_fake(context, 1);
    weft_fail(context, WEFT_OK, "an earlier message");
    fake.broken = weft_rank(context) == weft_ranks(context) - 1;
    spend(context, WEFT_PHASE_BINNING, 1);
    fake.broken = false;
    CHECK(strcmp(weft_error(context), "an earlier message") == 0);
    CHECK_FAILS(weft_timers_read(context, &info), WEFT_ERROR_DEVICE, "the clock broke");
    leave_fake(context);
}

static const test_case cases[] = {
    {"a steady step's traffic and waits do not grow with the ranks", steady_traffic, 0},
    {"time goes to the innermost phase, and is compared over ranks", phases_nest, TEST_CPU_ONLY},
    {"sampled steps stand for the others", sampling, TEST_CPU_ONLY | TEST_ONE_RANK},
    {"a host that runs ahead never waits", host_runs_ahead, TEST_CPU_ONLY | TEST_ONE_RANK},
    {"misuse and a failed event are reported on all ranks", failures, TEST_CPU_ONLY},
};
TEST_MAIN(cases)

#endif
