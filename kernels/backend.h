/* One rank's device, and the table of operations that each back end implements for it.
 *
 * Operations queue their work on worker->stream and take device pointers, unless they say
 * otherwise. They trust their arguments: lib/ has checked them. A count of 0 is always allowed. */
#ifndef WEFT_KERNELS_BACKEND_H
#define WEFT_KERNELS_BACKEND_H

#include <stdarg.h>
#include <weft/types.h>

WEFT_BEGIN_C

typedef struct weft_worker weft_worker;
typedef struct weft_backend weft_backend;

enum {
    WEFT_MESSAGE_MAX = 1024,
    WEFT_SCRATCH_DEPTH = 32
};

typedef struct weft_block {
    void *data;
    size_t bytes;
} weft_block;

/* A worker keeps one stream for life. To work on another stream, use another worker. */
struct weft_worker {
    const weft_backend *ops;
    void *stream;
    weft_worker *main; /* of a side worker, which leaves its messages there; otherwise NULL */
    int index;         /* the CUDA device, or -1 */
    int multiprocessors;
    int architecture; /* 90 for sm_90 */
    char name[256];
    char uuid[16];

    char message[WEFT_MESSAGE_MAX];
    bool agreed; /* every rank has this message */

    size_t held, peak, limit; /* bytes; a limit of 0 is none */
    weft_block *blocks;       /* every live allocation */
    size_t block_count, block_room;
    weft_block scratch[WEFT_SCRATCH_DEPTH];
    int scratch_depth;
};

typedef struct weft_device_ops {
    /* Selects the device of `stream`, or with NULL the local_rank-th one, and fills in the worker.
     * Fails with WEFT_ERROR_UNAVAILABLE if there is none. */
    weft_status (*open)(weft_worker *worker, int local_rank, void *stream);
    weft_status (*allocate)(weft_worker *worker, size_t bytes, void **memory);
    void (*release)(weft_worker *worker, void *memory); /* waits; `worker` may be NULL */
    /* Pinned host memory, which kernels can also write. */
    weft_status (*allocate_host)(weft_worker *worker, size_t bytes, void **memory);
    void (*release_host)(weft_worker *worker, void *memory);
    /* Either side may be host or device memory. */
    weft_status (*copy)(weft_worker *worker, void *to, const void *from, size_t bytes);
    weft_status (*fill)(weft_worker *worker, void *to, int byte, size_t bytes);
    weft_status (*wait)(weft_worker *worker);                 /* for worker->stream */
    weft_status (*idle)(weft_worker *worker, double seconds); /* the stream does nothing */

    /* Another thread uses a worker of its own, opened on a stream of its own. */
    weft_status (*stream_create)(weft_worker *worker, bool urgent, void **stream);
    void (*stream_destroy)(weft_worker *worker, void *stream);
    weft_status (*event_create)(weft_worker *worker, bool timed, void **event);
    void (*event_destroy)(weft_worker *worker, void *event);
    weft_status (*event_record)(weft_worker *worker, void *event);
    weft_status (*event_await)(weft_worker *worker, void *event); /* the stream waits, not us */
    weft_status (*event_poll)(weft_worker *worker, void *event, bool *done);
    /* Between two timed events that are done. */
    weft_status (*event_seconds)(weft_worker *worker, void *from, void *to, double *seconds);

    /* Open and close a named range on a profiler's timeline of this thread. Ranges nest. */
    void (*range_push)(const char *name);
    void (*range_pop)(void);
} weft_device_ops;

/* Each topic's operations are declared in kernels/TOPIC.h. */
struct weft_backend {
    bool on_host; /* the host can address device memory */
    const weft_device_ops *device;
    const struct weft_rows_ops *rows;
    const struct weft_expr_ops *expr;
    const struct weft_table_ops *table;
    const struct weft_space_ops *space;
    const struct weft_balance_ops *balance;
    const struct weft_trade_ops *trade;
    const struct weft_links_ops *links;
    const struct weft_views_ops *views;
    const struct weft_tally_ops *tally;
    const struct weft_random_ops *random;
    const struct weft_sort_ops *sort;
    const struct weft_search_ops *search;
    const struct weft_join_ops *join;
    const struct weft_scan_ops *scan;
    const struct weft_module_ops *module;
};

extern const weft_backend weft_cpu_backend;
extern const weft_backend weft_cuda_backend; /* in CUDA builds */
extern const weft_device_ops weft_cpu_device_ops, weft_cuda_device_ops;

/* Makes a worker on a new urgent stream of the same device; the caller destroys that stream. It has
 * scratch of its own, whose memory is the main worker's. */
weft_status weft_worker_open_side(weft_worker *worker, weft_worker *side);

/* Sets the message, which may quote the present one, and returns `status`. */
weft_status weft_worker_fail(weft_worker *worker, weft_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
weft_status weft_worker_vfail(weft_worker *worker, weft_status status, const char *format,
                              va_list arguments) __attribute__((format(printf, 3, 0)));

/* Device memory that counts towards the worker's limit. NULL may be freed. */
weft_status weft_worker_alloc(weft_worker *worker, size_t bytes, void **memory);
void weft_worker_free(weft_worker *worker, void *memory);

/* Stops counting such memory, which is then the caller's to release. False if it is unknown. */
bool weft_worker_disown(weft_worker *worker, const void *memory);

/* Makes a block at least this large. Growing it discards its contents. */
weft_status weft_block_reserve(weft_worker *worker, weft_block *block, size_t bytes);
void weft_block_free(weft_worker *worker, weft_block *block);

/* Scratch is a stack of blocks that are kept for reuse, so a repeated call allocates nothing:
 *     int mark = weft_scratch_mark(worker);
 *     weft_status status = work_that_calls_weft_scratch_take(worker);
 *     weft_scratch_release(worker, mark);
 * Work already queued on the main stream may still use a released block. */
int weft_scratch_mark(const weft_worker *worker);
weft_status weft_scratch_take(weft_worker *worker, size_t bytes, void **memory);
void weft_scratch_release(weft_worker *worker, int mark);
void weft_scratch_trim(weft_worker *worker); /* frees the blocks not in use */

WEFT_END_C

#endif
