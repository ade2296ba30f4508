/* Keys for the tests of sort and search, and their order by the processor's own comparisons. */
#ifndef TESTS_KEYS_H
#define TESTS_KEYS_H

#include "tests/harness.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const weft_type key_types[] = {WEFT_I32, WEFT_U32, WEFT_I64, WEFT_U64, WEFT_F32, WEFT_F64};

typedef enum key_shape {
    KEYS_ANY_BITS,
    KEYS_EQUAL,
    KEYS_FEW,       /* a few values around zero */
    KEYS_EXTREME,   /* the ends of the type, both zeros, and NaNs of either sign */
    KEYS_POSITIVE,  /* whole numbers of 24 bits */
    KEYS_SKEWED,    /* of every magnitude and both signs */
    KEYS_CLUSTERED, /* in tight clusters far apart */
    KEY_SHAPES
} key_shape;

typedef union any_key {
    int32_t i32;
    uint32_t u32;
    int64_t i64;
    uint64_t u64;
    float f32;
    double f64;
} any_key;

/* A long double holds every key exactly. */
_Static_assert(LDBL_MANT_DIG >= 64, "long double is too narrow for 64-bit keys");

static inline long double key_value(weft_type type, const void *place)
{
    any_key key = {0};
    memcpy(&key, place, weft_type_size(type));
    switch (type) {
    case WEFT_I32:
        return key.i32;
    case WEFT_U32:
        return key.u32;
    case WEFT_I64:
        return key.i64;
    case WEFT_U64:
        return key.u64;
    case WEFT_F32:
        return key.f32;
    default:
        return key.f64;
    }
}

static inline bool key_less(long double a, long double b)
{
    return a < b || (isnan(b) && !isnan(a));
}

/* Integers round towards zero, and negative ones wrap in unsigned types. */
static inline any_key key_near(weft_type type, double x)
{
    any_key key = {0};
    if (type == WEFT_F32)
        key.f32 = (float)x;
    else if (type == WEFT_F64)
        key.f64 = x;
    else if (weft_type_size(type) == 4)
        key.u32 = (uint32_t)(int64_t)x;
    else
        key.i64 = (int64_t)x;
    return key;
}

static inline any_key random_key(weft_type type, key_shape shape, uint64_t *seed)
{
    bool narrow = weft_type_size(type) == 4;
    uint64_t bits = test_random(seed), sign = (uint64_t)1 << (narrow ? 31 : 63);
    uint64_t infinity = narrow ? 0x7f800000 : (uint64_t)0x7ff << 52;
    uint64_t extremes[] = {0, 1, infinity - 1, infinity, infinity + 1, sign - 1};
    switch (shape) {
    case KEYS_EQUAL:
        return key_near(type, 7);
    case KEYS_FEW:
        return key_near(type, (double)(bits % 13) / 2 - 3);
    case KEYS_POSITIVE:
        return key_near(type, (double)(bits >> 40));
    case KEYS_SKEWED:
        return key_near(type, ldexp(test_random_unit(seed) - 0.25, (int)(bits % 31)));
    case KEYS_CLUSTERED:
        return key_near(type, (double)(bits % 5 << 21) + 700 * test_random_unit(seed));
    case KEYS_EXTREME:
        bits = extremes[bits % TEST_LENGTH(extremes)] | (test_random(seed) & sign);
        break;
    default:
        break;
    }
    return narrow ? (any_key){.u32 = (uint32_t)bits} : (any_key){.u64 = bits};
}

static inline char *random_bytes(size_t bytes, uint64_t *seed)
{
    char *data = test_host(bytes);
    for (size_t i = 0; i < bytes; i++)
        data[i] = (char)test_random(seed);
    return data;
}

static inline size_t key_stride(const weft_keys *keys)
{
    return keys->record_bytes ? keys->record_bytes : weft_type_size(keys->type);
}

/* Gives a description of keys host data: random keys in records of random bytes. */
static inline void fill_keys(weft_keys *keys, key_shape shape, uint64_t *seed)
{
    char *data = random_bytes((size_t)keys->count * key_stride(keys), seed);
    for (int64_t i = 0; i < keys->count; i++) {
        any_key key = random_key(keys->type, shape, seed);
        memcpy(data + (size_t)i * key_stride(keys) + keys->key_offset, &key,
               weft_type_size(keys->type));
    }
    keys->data = data;
}

typedef struct placed_key {
    long double value;
    int64_t place;
} placed_key;

static inline int compare_placed(const void *left, const void *right)
{
    const placed_key *a = left, *b = right;
    int order = key_less(b->value, a->value) - key_less(a->value, b->value);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

/* Host keys in stable order, by qsort. */
static inline placed_key *stable_order(const weft_keys *keys)
{
    placed_key *order = test_host((size_t)keys->count * sizeof *order);
    for (int64_t i = 0; i < keys->count; i++) {
        const char *record = (const char *)keys->data + (size_t)i * key_stride(keys);
        order[i] = (placed_key){key_value(keys->type, record + keys->key_offset), i};
    }
    qsort(order, (size_t)keys->count, sizeof *order, compare_placed);
    return order;
}

static inline char *in_order(const void *items, size_t bytes, const placed_key *order,
                             int64_t count)
{
    char *ordered = test_host((size_t)count * bytes);
    for (int64_t i = 0; i < count; i++)
        memcpy(ordered + (size_t)i * bytes, (const char *)items + (size_t)order[i].place * bytes,
               bytes);
    return ordered;
}

/* Whether the ranks' device arrays, joined, are the expected bytes. */
static inline bool joined_equal(weft_context *context, const void *device, size_t bytes,
                                const void *expected, size_t expected_bytes)
{
    size_t total = 0;
    const void *all = test_gather(context, test_download(context, device, bytes), bytes, &total);
    return total == expected_bytes && memcmp(all, expected, total) == 0;
}

/* Another context on the same ranks. */
static inline weft_context *context_with(weft_context *like, size_t message_bytes,
                                         size_t memory_limit)
{
    weft_context_options options = test_options();
    options.message_bytes = message_bytes;
    options.memory_limit = memory_limit;
    weft_context *context = NULL;
    if (weft_context_create(weft_comm(like), &options, &context) != WEFT_OK)
        test_abort("%s", weft_error(context));
    return context;
}

/* A memory limit on the last rank alone. */
static inline weft_context *context_limited(weft_context *like, size_t bytes)
{
    return context_with(like, 0, weft_rank(like) == weft_ranks(like) - 1 ? bytes : 0);
}

/* Leaves a limited context about `room` bytes more than it holds. Free the result. */
static inline void *leave_room(weft_context *context, size_t limit, size_t room)
{
    void *ballast = NULL;
    size_t held = weft_context_describe(context)->memory_held;
    if (weft_rank(context) == weft_ranks(context) - 1 && held + room < limit)
        CHECK_OK(weft_alloc(context, limit - held - room, &ballast));
    return ballast;
}

#endif
