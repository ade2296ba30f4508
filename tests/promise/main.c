/* The promise, on scenarios drawn from seeds: each is checked at every step by its features, and
 * must give the bits of an unbroken run on one CPU rank.
 *
 * A leg on n ranks is played by the first n. Every rank draws every scenario, and sleeps until
 * rank 0 calls it to its next leg. */
#include "tests/promise/scenario.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Seeds that are played unless others are asked for. */
enum {
    CPU_SHARE = 350,
    SANITIZED_SHARE = 80,
    GPU_SHARE = 8
};

/* Indexed by rank count. A communicator is null on the ranks that are not in it, and a context is
 * made when it is first needed. */
typedef struct teams {
    int rank, ranks;
    MPI_Comm comm[RANKS_MAX + 1];
    weft_context *context[RANKS_MAX + 1];
    weft_context *alone; /* this rank, on the CPU */
} teams;

static weft_context *make_context(MPI_Comm comm, weft_context_options options)
{
    weft_context *context;
    if (weft_context_create(comm, &options, &context) != WEFT_OK)
        test_abort("%s", weft_error(context));
    return context;
}

static void form_teams(teams *all, weft_context *world)
{
    *all = (teams){.rank = weft_rank(world), .ranks = weft_ranks(world)};
    if (all->ranks > RANKS_MAX)
        all->ranks = RANKS_MAX;
    else
        all->context[all->ranks] = world;
    for (int n = 1; n <= all->ranks; n++)
        MPI_Comm_split(weft_comm(world), all->rank < n ? 0 : MPI_UNDEFINED, 0, &all->comm[n]);
    weft_context_options cpu = {.size = sizeof cpu, .device = WEFT_DEVICE_CPU};
    all->alone = make_context(MPI_COMM_SELF, cpu);
}

static void disband_teams(teams *all, const weft_context *world)
{
    for (int n = all->rank + 1; n <= all->ranks; n++) {
        if (all->context[n] != world)
            weft_context_destroy(all->context[n]);
        MPI_Comm_free(&all->comm[n]);
    }
    weft_context_destroy(all->alone);
}

static const char *compare_with_one_rank(const teams *all, const scenario *s,
                                         const feature *const *cast, const outcome *seen)
{
    outcome alone = {0};
    play_leg(all->alone, s, cast, &(leg){.end = s->steps, .ranks = 1, .reference = true}, NULL,
             false, &alone);
    if (alone.wrong)
        return test_format("on one CPU rank, %s", alone.wrong);
    for (int step = 0; step < s->steps; step++)
        if (seen->order_hash[step] != alone.order_hash[step])
            return test_format("step %d: the rows or their order are not one CPU rank's", step);
    return seen->digest == alone.digest ? NULL : "the digest is not one CPU rank's";
}

/* Returns what went wrong, on rank 0; otherwise NULL. */
static const char *play_scenario(teams *all, const scenario *s, const feature *const *cast)
{
    outcome seen = {0};
    const char *directory = all->rank == 0 && s->legs > 1 ? test_directory(all->alone) : "";
    for (const leg *part = s->leg; part < s->leg + s->legs; part++) {
        int n = part->ranks;
        if (all->rank >= n)
            continue;
        char path[PATH_MAX] = ""; /* stays empty if an earlier leg has failed */
        if (!seen.wrong)
            snprintf(path, sizeof path, "%s/checkpoint.h5", directory);
        share_text(all->comm[n], path, sizeof path);
        if (!path[0])
            continue;
        /* Small messages go in pieces, and send ghosts apart from migrants as large runs do. */
        weft_context_options options = test_options();
        options.message_bytes = n % 3 ? 16384 : 0;
        if (!all->context[n])
            all->context[n] = make_context(all->comm[n], options);
        play_leg(all->context[n], s, cast, part, path, true, &seen);
    }
    if (all->rank != 0)
        return NULL;
    return seen.wrong ? seen.wrong : compare_with_one_rank(all, s, cast, &seen);
}

static test_range seeds_wanted(void)
{
    const char *text = getenv("WEFT_TEST_SCENARIOS");
    if (!text || !*text) {
        const char *sanitized = getenv("WEFT_TEST_SANITIZED");
        bool slow = sanitized && strcmp(sanitized, "yes") == 0;
        return (test_range){0, test_on_gpu() ? GPU_SHARE : slow ? SANITIZED_SHARE : CPU_SHARE};
    }
    char *end;
    test_range seeds = {strtoll(text, &end, 10), 1};
    if (end != text && *end == ':')
        seeds.count = strtoll(end + 1, &end, 10);
    if (*end || seeds.first < 0 || seeds.count < 1 || seeds.count > INT64_MAX - seeds.first)
        test_abort("WEFT_TEST_SCENARIOS is SEED or FIRST:COUNT, not %s", text);
    return seeds;
}

static void keep_the_promise(weft_context *world)
{
    test_range seeds = seeds_wanted();
    teams all;
    form_teams(&all, world);
    int64_t failed = 0;
    for (int64_t seed = seeds.first; seed < seeds.first + seeds.count; seed++) {
        scenario s;
        const feature **cast = scenario_draw(&s, (uint64_t)seed, all.ranks);
        /* Said first, so that a crash or a hang has its seed too. */
        if (all.rank == 0) {
            printf("# seed %" PRId64 ": %s\n", seed, s.description);
            fflush(stdout);
        }
        const char *wrong = play_scenario(&all, &s, cast);
        if (wrong) {
            failed++;
            printf("# FAILED with WEFT_TEST_SCENARIOS=%" PRId64 " WEFT_TEST_RANKS=%d: %s\n", seed,
                   all.ranks, wrong);
        }
        test_release(all.alone);
    }
    share_text(weft_comm(world), (char[1]){""}, 1);
    disband_teams(&all, world);
    CHECK_THAT(!failed, "%" PRId64 " of %" PRId64 " scenarios failed", failed, seeds.count);
}

static const test_case cases[] = {
    {"drawn scenarios equal brute force, with the bits of one CPU rank", keep_the_promise,
     TEST_ALL_RANKS},
};

TEST_MAIN(cases)
