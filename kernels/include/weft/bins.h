/* Tallies with bins, for kernels: see weft_tally_add_bins. It includes <weft/kernel.h>. */
#ifndef WEFT_BINS_H
#define WEFT_BINS_H

#include <weft/kernel.h>

/* Contribute to one bin of a tally of that kind. A bin that it does not have is an error. */
#define WEFT_BIN_SUM(k, name, bin, x)                                                              \
    weft_bin_sum(k, WEFT_QUERY(WEFT_NAMES_BINS, WEFT_ENTRY_SUMS, 0, name), (int64_t)(bin),         \
                 (double)(x))
#define WEFT_BIN_MIN(k, name, bin, x)                                                              \
    weft_bin_extreme(k, WEFT_QUERY(WEFT_NAMES_BINS, WEFT_ENTRY_MINIMA, 0, name), (int64_t)(bin),   \
                     (double)(x))
#define WEFT_BIN_MAX(k, name, bin, x)                                                              \
    weft_bin_extreme(k, WEFT_QUERY(WEFT_NAMES_BINS, WEFT_ENTRY_MAXIMA, 0, name), (int64_t)(bin),   \
                     (double)(x))

/* A bin's total at the latest take that kept it. A tally without bins has three: its sum, its
 * minimum and its maximum. */
#define WEFT_TOTAL(k, name, bin)                                                                   \
    weft_bin_total(k, WEFT_QUERY(WEFT_NAMES_BINS, WEFT_ENTRY_TOTALS, 0, name), (int64_t)(bin))

WEFT_INLINE weft_found weft_find_entry(const weft_thread *k, weft_query query, weft_type entry)
{
    query.home = weft_entry_home(query.home, entry);
    query.tag = query.tag - weft_tag_type(query.tag) + entry;
    return weft_find(k, query);
}

WEFT_INLINE void weft_require_bin(const weft_thread *k, const char *name, int64_t bin,
                                  uint32_t bins)
{
    if (__builtin_expect((uint64_t)bin >= bins, 0))
        weft_abandon(k->scope, k->row, WEFT_FAULT_BIN, name, bin, bins, 0);
}

WEFT_INLINE weft_found weft_find_bin(const weft_thread *k, weft_query query, int64_t bin)
{
    weft_found found = weft_find_entry(k, query, weft_tag_type(query.tag));
    weft_require_bin(k, query.name, bin, (uint32_t)found.width);
    return found;
}

WEFT_INLINE double weft_bin_total(const weft_thread *k, weft_query query, int64_t bin)
{
    return ((const double *)weft_address_in(weft_find_bin(k, query, bin)))[bin];
}

WEFT_INLINE void weft_bin_extreme(const weft_thread *k, weft_query query, int64_t bin, double x)
{
    uint64_t *orders = (uint64_t *)weft_address_in(weft_find_bin(k, query, bin));
    bool least = weft_tag_type(query.tag) == WEFT_ENTRY_MINIMA;
    uint64_t order = least ? ~weft_order_of(x) : weft_order_of(x);
    weft_accumulator_raise(orders + bin, weft_isnan_f64(x) ? ~(uint64_t)0 : order);
}

/* Sums in quanta, laid out as <weft/tally.h> describes. */
typedef struct weft_bin_sums {
    int64_t *words;
    uint32_t bins, layout;
} weft_bin_sums;

WEFT_INLINE uint32_t weft_copy_mask(weft_bin_sums sums)
{
    return (1U << sums.layout % WEFT_PAGE_BINS) - 1;
}

/* Returns what the word held. */
WEFT_INLINE int64_t weft_add_wrapping(int64_t *word, int64_t amount)
{
#ifdef __CUDACC__
    return (int64_t)atomicAdd((unsigned long long *)word, (unsigned long long)amount);
#else
    int64_t held = *word;
    *word = (int64_t)((uint64_t)held + (uint64_t)amount);
    return held;
#endif
}

WEFT_INLINE void weft_note_wrap(weft_bin_sums sums, uint32_t bin, bool downward)
{
    weft_add_wrapping(sums.words + (sums.bins << sums.layout % WEFT_PAGE_BINS) + bin,
                      downward ? -1 : 1);
}

WEFT_INLINE void weft_add_quanta(weft_bin_sums sums, uint32_t bin, uint32_t copy, int64_t quanta)
{
    uint32_t at = bin << sums.layout % WEFT_PAGE_BINS | (copy & weft_copy_mask(sums));
    int64_t held = weft_add_wrapping(sums.words + at, quanta);
    int64_t now = (int64_t)((uint64_t)held + (uint64_t)quanta);
    if (__builtin_expect(((held ^ now) & (quanta ^ now)) < 0, 0))
        weft_note_wrap(sums, bin, quanta < 0);
}

#ifdef __CUDACC__

/* A block's own sums, in shared memory. A page belongs to the first tally that adds to it. */
typedef struct weft_block_sums {
    uint32_t low[WEFT_BLOCK_BINS];
    int32_t high[WEFT_BLOCK_BINS];
    weft_bin_sums owner[WEFT_BLOCK_BINS / WEFT_PAGE_BINS];
} weft_block_sums;

WEFT_INLINE weft_block_sums *weft_sums_of_block(void)
{
    extern __shared__ weft_block_sums weft_shared_sums[];
    return weft_shared_sums;
}

WEFT_INLINE uint32_t weft_place_in_block(weft_bin_sums sums, uint32_t bin)
{
    return (sums.layout / WEFT_PAGE_BINS * WEFT_PAGE_BINS + bin) % WEFT_BLOCK_BINS;
}

WEFT_INLINE weft_bin_sums *weft_page_owner(weft_bin_sums sums, uint32_t bin)
{
    return &weft_sums_of_block()->owner[weft_place_in_block(sums, bin) / WEFT_PAGE_BINS];
}

/* Whether the bin's page is this tally's, or was free and now is. */
WEFT_INLINE bool weft_claim_page(weft_bin_sums sums, uint32_t bin)
{
    if (sums.bins > WEFT_BLOCK_BINS)
        return false;
    weft_bin_sums *owner = weft_page_owner(sums, bin);
    unsigned long long *claim = (unsigned long long *)&owner->words;
    unsigned long long mine = (unsigned long long)sums.words;
    unsigned long long present = *(volatile unsigned long long *)claim;
    present = present ? present : atomicCAS(claim, 0, mine);
    if (!present)
        owner->bins = sums.bins, owner->layout = sums.layout;
    return !present || present == mine;
}

/* Shared memory adds 32 bits at a time. */
WEFT_INLINE void weft_add_in_block(weft_bin_sums sums, uint32_t bin, int64_t quanta)
{
    weft_block_sums *block = weft_sums_of_block();
    uint32_t at = weft_place_in_block(sums, bin);
    uint32_t low = (uint32_t)quanta;
    int32_t high = (int32_t)(quanta >> 32) + (atomicAdd(&block->low[at], low) + low < low);
    if (high) {
        int32_t held = atomicAdd(&block->high[at], high);
        int32_t now = (int32_t)((uint32_t)held + (uint32_t)high);
        if (__builtin_expect(((held ^ now) & (high ^ now)) < 0, 0))
            weft_note_wrap(sums, bin, high < 0);
    }
}

WEFT_INLINE void weft_block_sums_open(void)
{
    uint32_t *words = (uint32_t *)weft_sums_of_block();
    for (uint32_t i = threadIdx.x; i < sizeof(weft_block_sums) / sizeof *words; i += blockDim.x)
        words[i] = 0;
    __syncthreads();
}

WEFT_INLINE void weft_block_sums_close(void)
{
    const weft_block_sums *block = weft_sums_of_block();
    __syncthreads();
    for (uint32_t at = threadIdx.x; at < WEFT_BLOCK_BINS; at += blockDim.x) {
        int64_t quanta = (int64_t)((uint64_t)block->high[at] << 32 | block->low[at]);
        weft_bin_sums sums = block->owner[at / WEFT_PAGE_BINS];
        uint32_t bin = (at - weft_place_in_block(sums, 0)) % WEFT_BLOCK_BINS;
        if (quanta)
            weft_add_quanta(sums, bin, blockIdx.x, quanta);
    }
}

#endif

WEFT_INLINE void weft_bin_sum(const weft_thread *k, weft_query query, int64_t bin, double x)
{
    weft_found found = weft_find_entry(k, query, WEFT_ENTRY_SUMS);
    weft_found scale = weft_find_entry(k, query, WEFT_ENTRY_SCALE);
    weft_bin_sums sums = {(int64_t *)weft_address_in(found), (uint32_t)found.width,
                          (uint32_t)scale.width};
    double scaled = weft_times_f64(x, weft_f64_from_bits(scale.data));
    bool in_range = weft_abs_f64(scaled) < 0x1p62;
#ifdef __CUDACC__
    int64_t quanta = __double2ll_rn(scaled);
    /* The usual case takes one branch: a tally that owns a page has passed the other tests. */
    if (k->batch &&
        __builtin_expect(
            (*(int64_t *volatile *)&weft_page_owner(sums, (uint32_t)bin)->words == sums.words) &
                ((uint64_t)bin < sums.bins) & in_range,
            1)) {
        weft_add_in_block(sums, (uint32_t)bin, quanta);
        return;
    }
#endif
    weft_require_bin(k, query.name, bin, sums.bins);
    if (!scale.data) {
        uint32_t mask = weft_copy_mask(sums);
        weft_accumulator *copies = (weft_accumulator *)sums.words + bin * (mask + 1);
        weft_accumulator_put(copies + (WEFT_DEVICE_OR_HOST(blockIdx.x, 0) & mask), x);
        return;
    }
    if (__builtin_expect(!in_range, 0))
        weft_abandon(k->scope, k->row, WEFT_FAULT_QUANTA, query.name, (int64_t)weft_f64_bits(x), 0,
                     0);
#ifdef __CUDACC__
    if (k->batch && weft_claim_page(sums, (uint32_t)bin))
        weft_add_in_block(sums, (uint32_t)bin, quanta);
    else
        weft_add_quanta(sums, (uint32_t)bin, threadIdx.x, quanta);
#else
    weft_add_quanta(sums, (uint32_t)bin, 0, (int64_t)weft_rint_f64(scaled));
#endif
}

/* WEFT_BINS_KERNEL is WEFT_KERNEL, with the same results, for a kernel that does little but
 * WEFT_BIN_SUM. On a GPU, a block of a plain launch then takes many rows, and first gathers the
 * sums of tallies with a quantum and up to WEFT_BLOCK_BINS bins in shared memory. */
#ifdef __CUDACC__

#define WEFT_BINS_BLOCK 512

/* A GPU's thread has no other use for `batch`, so there it says that the block has sums. */
template <void (*for_row)(weft_thread *)> WEFT_INLINE void weft_run_on_bins(const weft_scope &scope)
{
    weft_thread thread = weft_thread_of(&scope, 0);
    thread.batch = (struct weft_batch *)&scope;
    weft_block_sums_open();
    for (thread.row = blockIdx.x * WEFT_BINS_BLOCK + threadIdx.x; thread.row < scope.count;
         thread.row += gridDim.x * WEFT_BINS_BLOCK)
        for_row(&thread);
    weft_block_sums_close();
}

#endif

#if defined(__CUDACC_RTC__)

#define WEFT_BINS_KERNEL(name, k)                                                                  \
    WEFT_INLINE void name##_for_row(weft_thread *k);                                               \
    WEFT_ROW_ENTRIES(name, WEFT_LISTED_BINS)                                                       \
    WEFT_NAMED_ENTRY(weft_bins_of_##name, __launch_bounds__(WEFT_BINS_BLOCK), weft_scope,          \
                     weft_run_on_bins<name##_for_row>)                                             \
    WEFT_INLINE void name##_for_row(weft_thread *k)

#elif defined(__CUDACC__)

static inline bool weft_may_gather_bins(const weft_scope *scope)
{
    return !scope->around.tiles && !scope->list && !scope->skip;
}

/* How many blocks of a kernel the GPU holds at once; 0 if it cannot run one. */
static inline int weft_count_resident_blocks(const void *kernel, int device)
{
    int each = 0, multiprocessors = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, WEFT_BINS_BLOCK,
                                                  sizeof(weft_block_sums));
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
    return each * multiprocessors;
}

template <auto kernel> static int weft_resident_blocks(void)
{
    static thread_local int asked = -1, blocks;
    int device = -1;
    cudaGetDevice(&device);
    if (device != asked) {
        blocks = weft_count_resident_blocks((const void *)kernel, device);
        asked = device;
    }
    return blocks;
}

static inline weft_shape weft_bins_shape(const weft_scope *scope, int resident_blocks)
{
    int64_t needed = (scope->count + WEFT_BINS_BLOCK - 1) / WEFT_BINS_BLOCK;
    return {(unsigned)(needed < resident_blocks ? needed : resident_blocks), WEFT_BINS_BLOCK,
            sizeof(weft_block_sums)};
}

template <auto kernel>
static int weft_launch_bins(int (*ordinary)(const weft_scope *, void *), const weft_scope *scope,
                            void *stream)
{
    int most = weft_may_gather_bins(scope) ? weft_resident_blocks<kernel>() : 0;
    if (!most)
        return ordinary(scope, stream);
    cudaLaunchConfig_t launch = weft_configuration(weft_bins_shape(scope, most), stream, nullptr);
    return cudaLaunchKernelEx(&launch, kernel, *scope);
}

#define WEFT_BINS_KERNEL(name, k)                                                                  \
    WEFT_INLINE void name##_for_row(weft_thread *k);                                               \
    WEFT_KERNEL(name##_ordinary, k)                                                                \
    {                                                                                              \
        name##_for_row(k);                                                                         \
    }                                                                                              \
    static __global__ void __launch_bounds__(WEFT_BINS_BLOCK)                                      \
        name##_kernel(const __grid_constant__ weft_scope scope)                                    \
    {                                                                                              \
        weft_run_on_bins<name##_for_row>(scope);                                                   \
    }                                                                                              \
    extern "C" int name##_on_gpu(const weft_scope *scope, void *stream)                            \
    {                                                                                              \
        return weft_launch_bins<name##_kernel>(name##_ordinary_on_gpu, scope, stream);             \
    }                                                                                              \
    WEFT_INLINE void name##_for_row(weft_thread *k)

#else
#define WEFT_BINS_KERNEL WEFT_KERNEL
#endif

#endif
