/* An index over sorted keys that usually leads to the answer with one read of the keys.
 *
 * The keys are cut into segments of equal population, found through a small tree. Each segment's
 * range of codes is cut into slots of equal width, and a table gives each slot's first key. The
 * segments follow any skew at large scale, so a slot holds few keys, spread about evenly, and a
 * query's place within the slot's width predicts its place among them.
 * A slot that is crowded all the same is narrowed down in a sample of the keys. */
#ifndef WEFT_KERNELS_KEY_INDEX_H
#define WEFT_KERNELS_KEY_INDEX_H

#include "kernels/keys.h"

#include <weft/math.h>

enum {
    WEFT_INDEX_DEPTH_MAX = 10,
    WEFT_INDEX_SEGMENT_MIN = 512, /* keys */
    WEFT_INDEX_SLOT_MIN = 8,      /* keys on average: the table then takes an eighth as much */
    WEFT_INDEX_SLOT_MAX = 64,     /* beyond this, predictions miss too often */
    WEFT_INDEX_CACHED = 1 << 22,  /* slots that stay in a GPU's second cache */
    WEFT_INDEX_SAMPLE_STEP = 64,
    WEFT_INDEX_CROWDED = 128, /* keys in a slot */
    WEFT_WINDOW_BYTES = 32    /* one memory sector */
};

typedef struct weft_key_index {
    /* The codes at the segments' edges, as wide as keys: the first at 0, the last at 2^depth, and
     * between them a binary tree in which node n has the children 2n and 2n + 1. */
    void *tree;
    void *samples;    /* the codes of keys 0, WEFT_INDEX_SAMPLE_STEP, ... */
    uint32_t *starts; /* slots + 1 for each segment, counted from its first key */
    int depth;
    uint32_t slots, segment_keys;
} weft_key_index;

/* Shapes an index for `count` keys. Its depth is 0 if they are too few to need one. */
WEFT_FUNCTION weft_key_index weft_key_index_plan(int64_t count)
{
    weft_key_index index = {NULL, NULL, NULL, 0, 0, 0};
    while (index.depth < WEFT_INDEX_DEPTH_MAX &&
           count >> (index.depth + 1) >= WEFT_INDEX_SEGMENT_MIN)
        index.depth++;
    uint32_t slot_keys = WEFT_INDEX_SLOT_MIN;
    while (slot_keys < WEFT_INDEX_SLOT_MAX && count / slot_keys > WEFT_INDEX_CACHED)
        slot_keys *= 2;
    index.segment_keys = (uint32_t)((count - 1) >> index.depth) + 1;
    index.slots = index.segment_keys / slot_keys;
    return index;
}

WEFT_FUNCTION int64_t weft_index_nodes(weft_key_index index)
{
    return ((int64_t)1 << index.depth) + 1;
}

WEFT_FUNCTION int64_t weft_index_starts(weft_key_index index)
{
    return ((int64_t)index.slots + 1) << index.depth;
}

/* The number of samples before a position. */
WEFT_FUNCTION int64_t weft_index_samples(int64_t position)
{
    return (int64_t)(((uint64_t)position + WEFT_INDEX_SAMPLE_STEP - 1) / WEFT_INDEX_SAMPLE_STEP);
}

/* The position of a segment's first key; past the last segment, of the last key. */
WEFT_FUNCTION int64_t weft_segment_edge(weft_key_array keys, weft_key_index index, int64_t segment)
{
    int64_t position = segment * index.segment_keys;
    return position < keys.count ? position : keys.count - 1;
}

/* Rounding does an index no harm, so long as it is built and read on one device. */
WEFT_FUNCTION float weft_rough_quotient(float a, float b)
{
    return WEFT_DEVICE_OR_HOST(__fdividef(a, b), a / b);
}

WEFT_FUNCTION float weft_code_distance(weft_type type, uint64_t from, uint64_t to)
{
    return weft_type_size(type) == 4 ? (float)(uint32_t)(to - from) : (float)(to - from);
}

/* The slot of a code `offset` into a segment's `span`, with a fraction. It never falls as the
 * offset rises. */
WEFT_FUNCTION float weft_slot_place(float offset, float span, uint32_t slots)
{
    return offset * weft_rough_quotient((float)slots, span);
}

WEFT_FUNCTION void weft_index_build_node(weft_key_array keys, weft_key_index index, int64_t segment)
{
    int64_t node = segment;
    if (segment > 0 && segment < weft_index_nodes(index) - 1) {
        node += (int64_t)1 << index.depth;
        node /= 2 * (node & -node);
    }
    weft_word_store(index.tree, weft_type_size(keys.type), node,
                    weft_key_code(keys, weft_segment_edge(keys, index, segment)));
}

WEFT_FUNCTION void weft_index_build_start(weft_key_array keys, weft_key_index index, int64_t entry)
{
    int64_t segment = entry / (index.slots + 1);
    uint32_t slot = (uint32_t)(entry - segment * (index.slots + 1));
    int64_t first = weft_segment_edge(keys, index, segment);
    int64_t high = weft_segment_edge(keys, index, segment + 1);
    uint64_t base = weft_key_code(keys, first);
    float span = weft_code_distance(keys.type, base, weft_key_code(keys, high));
    int64_t low = slot == index.slots || span == 0 ? high : first;
    while (low < high) {
        int64_t middle = (low + high) >> 1;
        float offset = weft_code_distance(keys.type, base, weft_key_code(keys, middle));
        if (weft_slot_place(offset, span, index.slots) < (float)slot)
            low = middle + 1;
        else
            high = middle;
    }
    index.starts[entry] = (uint32_t)(low - first);
}

/* Builds element i of each array that has one. The table of starts is the longest. */
WEFT_FUNCTION void weft_index_build(weft_key_array keys, weft_key_index index, int64_t i)
{
    if (i < weft_index_nodes(index))
        weft_index_build_node(keys, index, i);
    if (i < weft_index_samples(keys.count))
        weft_word_store(index.samples, weft_type_size(keys.type), i,
                        weft_key_code(keys, i * WEFT_INDEX_SAMPLE_STEP));
    weft_index_build_start(keys, index, i);
}

/* Where a lower bound lies, counted from `first`: in [low, high], and probably near `guess`. */
typedef struct weft_bracket {
    int64_t first;
    int32_t low, high, guess;
} weft_bracket;

/* The share of a slot's codes that lie below one `fraction` of the way across it. Counting whole
 * codes matters where keys repeat, and a slot may be narrower than one code. */
WEFT_FUNCTION float weft_share_below(float fraction, float slot_width)
{
    float below = weft_floor_f32(fraction * slot_width);
    float above = weft_floor_f32(weft_abs_f32(1 - fraction) * slot_width);
    return weft_rough_quotient(below, below + 1 + above);
}

/* Narrows a bracket to the keys between two samples. `below` and `above` enclose the code. */
WEFT_FUNCTION weft_bracket weft_bracket_sample(weft_type type, const void *samples, weft_bracket b,
                                               uint64_t below, uint64_t code, uint64_t above)
{
    int64_t first = weft_index_samples(b.first + b.low);
    int32_t origin = (int32_t)(first * WEFT_INDEX_SAMPLE_STEP - b.first);
    samples = (const char *)samples + (size_t)first * weft_type_size(type);
    for (int32_t low = 0, high = (int32_t)(weft_index_samples(b.first + b.high) - first);
         low < high;) {
        int32_t middle = (low + high) >> 1;
        uint64_t sample = weft_word_load(samples, weft_type_size(type), middle);
        if (sample < code) {
            low = middle + 1;
            b.low = origin + middle * WEFT_INDEX_SAMPLE_STEP + 1;
            below = sample;
        } else {
            high = middle;
            b.high = origin + middle * WEFT_INDEX_SAMPLE_STEP;
            above = sample;
        }
    }
    float share = weft_rough_quotient(weft_code_distance(type, below + 1, code),
                                      weft_code_distance(type, below, above));
    b.guess = b.low + (int32_t)(share * (float)(b.high - b.low));
    return b;
}

WEFT_FUNCTION weft_bracket weft_index_bracket(weft_key_array keys, weft_key_index index,
                                              uint64_t code)
{
    size_t bytes = weft_type_size(keys.type);
    uint32_t segments = 1U << index.depth;
    uint64_t below = weft_word_load(index.tree, bytes, 0);
    uint64_t above = weft_word_load(index.tree, bytes, segments);
    if (code <= below || code > above) {
        weft_bracket outside = {code <= below ? 0 : keys.count, 0, 0, 0};
        return outside;
    }
    uint32_t node = 1;
    WEFT_UNROLL
    for (int level = 0; level < WEFT_INDEX_DEPTH_MAX; level++) {
        if (level == index.depth)
            break;
        uint64_t edge = weft_word_load(index.tree, bytes, node);
        below = edge < code ? edge : below;
        above = edge < code ? above : edge;
        node = 2 * node + (edge < code);
    }
    uint32_t segment = node - segments;
    float span = weft_code_distance(keys.type, below, above);
    float place = weft_slot_place(weft_code_distance(keys.type, below, code), span, index.slots);
    uint32_t slot = (uint32_t)place < index.slots ? (uint32_t)place : index.slots - 1;
    const uint32_t *start = index.starts + (size_t)segment * (index.slots + 1) + slot;
    weft_bracket b = {weft_segment_edge(keys, index, segment), (int32_t)start[0], (int32_t)start[1],
                      0};
    float share =
        weft_share_below(place - (float)slot, weft_rough_quotient(span, (float)index.slots));
    if (b.high - b.low > WEFT_INDEX_CROWDED && share > 0)
        return weft_bracket_sample(keys.type, index.samples, b, below, code, above);
    b.guess = b.low + (int32_t)(share * (float)(b.high - b.low));
    return b;
}

/* The number of keys below `code` in an aligned window. */
WEFT_FUNCTION int weft_window_below(weft_type type, const char *window, uint64_t code)
{
    int below = 0;
    WEFT_UNROLL
    for (int offset = 0; offset < WEFT_WINDOW_BYTES; offset += WEFT_VECTOR_BYTES) {
        uint64_t bits[WEFT_VECTOR_KEYS_MAX];
        weft_vector_load(type, window + offset, bits);
        WEFT_UNROLL
        for (int i = 0; i < WEFT_VECTOR_KEYS_MAX; i++)
            below += i < weft_vector_keys(type) && weft_key_encode(type, bits[i]) < code;
    }
    return below;
}

/* Reads bare keys a window at a time: at the guess, then beside it, then by halving. Stops short
 * at a window that overhangs the array. */
WEFT_FUNCTION weft_bracket weft_bracket_narrow(weft_key_array keys, weft_bracket b, uint64_t code)
{
    int bytes = (int)weft_type_size(keys.type), width = WEFT_WINDOW_BYTES / bytes;
    const char *first = keys.first + b.first * bytes;
    int32_t skew = (int32_t)((uintptr_t)first % WEFT_WINDOW_BYTES) / bytes;
    int32_t least = b.first < width ? 0 : -width;
    int32_t most =
        (keys.count - b.first < INT32_MAX ? (int32_t)(keys.count - b.first) : INT32_MAX) - width;
    for (int reads = 0; b.low < b.high; reads++) {
        int32_t at = reads < 3 ? b.guess : b.low + ((b.high - b.low) >> 1);
        at = at < b.low ? b.low : at;
        at = at < b.high ? at : b.high - 1;
        at -= (at + skew) & (width - 1);
        if (at < least || at > most)
            break;
        int below = weft_window_below(keys.type, first + (int64_t)at * bytes, code);
        if (below > 0)
            b.low = at + below;
        if (below < width)
            b.high = at + below;
    }
    return b;
}

/* The lower bound of a code, with or without an index. */
WEFT_FUNCTION int64_t weft_keys_below(weft_key_array keys, weft_key_index index, uint64_t code)
{
    code &= weft_code_max(keys.type); /* which tells the compiler its width */
    int64_t low = 0, high = keys.count;
    if (index.tree) {
        weft_bracket b = weft_index_bracket(keys, index, code);
        if (keys.stride == weft_type_size(keys.type))
            b = weft_bracket_narrow(keys, b, code);
        low = b.first + b.low;
        high = b.first + b.high;
    }
    while (low < high) {
        int64_t middle = (low + high) >> 1;
        if (weft_key_code(keys, middle) < code)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
