/* The harness of the C tests. A test is a table of cases, each run by all ranks of a context, for
 * every back end in WEFT_TEST_BACKENDS and every rank count in WEFT_TEST_RANKS:
 *
 *     static void adds_up(weft_context *context)
 *     {
 *         CHECK(weft_ranks(context) > 0);
 *     }
 *     static const test_case cases[] = {{"adds up", adds_up, 0}};
 *     TEST_MAIN(cases)
 *
 * Helpers end the whole test if they fail, so that cases need not check them. */
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include <weft.h>

WEFT_BEGIN_C

enum {
    TEST_ONE_RANK = 1, /* once on each device, on one rank */
    TEST_CPU_ONLY = 2,
    TEST_GPU_ONLY = 4,
    TEST_LARGE = 8,     /* only with WEFT_TEST_LARGE=1 */
    TEST_ALL_RANKS = 16 /* once on each back end, on all the ranks that were launched */
};

typedef struct test_case {
    const char *name;
    void (*run)(weft_context *context);
    unsigned flags;
} test_case;

int test_main(int argc, char **argv, const test_case *cases, size_t count);

#define TEST_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define TEST_MAIN(cases)                                                                           \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        return test_main(argc, argv, cases, TEST_LENGTH(cases));                                   \
    }

/* Checks are local. They record a failure, let the case go on, and return whether they passed.
 * CHECK_THAT takes a printf message; CHECK_FAILS wants `text` within the context's message. */
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_THAT(condition, ...)                                                                 \
    test_passed((condition) || (test_fail(__FILE__, __LINE__, __VA_ARGS__), false))
#define CHECK_OK(call) CHECK_FAILS(call, WEFT_OK, "")
#define CHECK_FAILS(call, status, text) test_status(__FILE__, __LINE__, #call, call, status, text)

void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool test_status(const char *file, int line, const char *call, weft_status found,
                 weft_status expected, const char *text);

/* Lets a check stand as a statement without a warning of an unused value. */
static inline bool test_passed(bool passed)
{
    return passed;
}

/* Reports the running case as skipped. Call it on all ranks with a literal, then return. */
void test_skip(const char *reason);

/* Ends the whole test. */
void test_abort(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

/* Waits asleep: a blocking call would spin on a core that the working ranks need. */
void test_await(MPI_Request *request);

/* The options of the running case's context, to make another like it. */
weft_context_options test_options(void);
bool test_on_gpu(void);

/* A host generator (SplitMix64) whose state starts as any seed. */
uint64_t test_random(uint64_t *state);
uint64_t test_random_below(uint64_t *state, uint64_t bound);
double test_random_unit(uint64_t *state); /* in [0, 1) */

/* Every pointer returned below belongs to the harness, which frees it when the case ends. */

/* Zeroed host memory. */
void *test_host(size_t bytes);
/* Memory from weft_alloc; a host array's copy in such memory; and a copy back on the host. */
void *test_device(weft_context *context, size_t bytes);
void *test_upload(weft_context *context, const void *host, size_t bytes);
void *test_download(weft_context *context, const void *device, size_t bytes);
/* Collective: every rank's host array, joined in rank order, on all ranks. `total` may be NULL. */
void *test_gather(weft_context *context, const void *host, size_t bytes, size_t *total);

char *test_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The path of a file in tests/data. */
const char *test_data(const char *name);
/* Collective: a new empty directory, the same on all ranks, removed when the case ends. */
const char *test_directory(weft_context *context);

/* Collective. weft_module_compile, with a cache that ends with the program. */
weft_module *test_module(weft_context *context, const char *text);

/* Frees all of the above now; for cases that loop over much data. Collective. */
void test_release(weft_context *context);

/* Ways to deal rows to ranks: for (test_split s = 0; s < TEST_SPLITS; s++). */
typedef enum test_split {
    TEST_EVEN,
    TEST_RAGGED,
    TEST_FIRST_EMPTY,
    TEST_LAST_EMPTY,
    TEST_ONE_HAS_ALL,
    TEST_SPLITS
} test_split;

typedef struct test_range {
    int64_t first, count;
} test_range;

/* This rank's contiguous share of `rows` rows. */
test_range test_share(weft_context *context, test_split split, int64_t rows);

WEFT_END_C

#endif
