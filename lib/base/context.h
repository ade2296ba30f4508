/* The inside of a context, and what every other part needs: failures, memory, waits and names.
 *
 * A call marked "Local" involves no other rank. A failure leaves its message in context->worker.
 * The higher parts keep their state in the context too, and alone touch their own members. */
#ifndef WEFT_LIB_BASE_CONTEXT_H
#define WEFT_LIB_BASE_CONTEXT_H

#include "kernels/backend.h"

#include <weft.h>

/* A name with its hashes. */
typedef struct weft_name {
    const char *text;
    char bytes[WEFT_NAME_MAX + 1];
    uint32_t hash;
    uint64_t hash64;
} weft_name;

void weft_name_set(weft_name *name, const char *text);

/* If `name` is `stem`, or `stem` and then a dot and more, what follows `stem`; otherwise NULL. */
const char *weft_name_after(const char *name, const char *stem);

/* Pointers to structs whose first member is their name (const char *), in name order. It starts as
 * zeros, and owns the array but not the structs. */
typedef struct weft_catalogue {
    void **items;
    int count;
} weft_catalogue;

void *weft_catalogue_find(const weft_catalogue *catalogue, const char *name);
weft_status weft_catalogue_insert(weft_context *context, weft_catalogue *catalogue, void *item);
void weft_catalogue_remove(weft_catalogue *catalogue, const void *item);

/* Something that another part of the library keeps for as long as the context lives. */
typedef struct weft_attachment {
    struct weft_attachment *next;
    void (*destroy)(weft_context *context, struct weft_attachment *attachment);
} weft_attachment;

/* See lib/base/timers.h. */
typedef enum weft_phase {
    WEFT_PHASE_COMPUTE = 0,
    WEFT_PHASE_BINNING,
    WEFT_PHASE_EXCHANGE,
    WEFT_PHASE_WAITING,
    WEFT_PHASE_CHECKPOINT,
    WEFT_PHASES
} weft_phase;

typedef struct weft_counts {
    int64_t messages, bytes, collectives, device_waits;
} weft_counts;

struct weft_kernel;
struct weft_scope;
struct weft_store;

/* What lower parts call while a run is audited: see lib/audit/audit.h. All are local. */
typedef struct weft_audit_hooks {
    /* In place of a launch. `other` is NULL for a plain one. A `step` kernel's scope lies in a
     * weft_step_scope. */
    weft_status (*launch)(weft_table *table, weft_table *other, const struct weft_kernel *kernel,
                          struct weft_scope *scope, bool step);
    /* After an update or advance, for each table; and when weft_space_refresh sends a field. */
    weft_status (*updated)(weft_table *table);
    weft_status (*refreshed)(weft_table *table, struct weft_store *store);
} weft_audit_hooks;

struct weft_context {
    weft_worker worker; /* the main stream, and all messages and memory */
    weft_worker side;   /* an urgent stream, for ghosts and whatever else overlaps the main one */
    weft_context_options options; /* with the defaults filled in */
    weft_context_info info;
    weft_space_info estimate;
    char notice[WEFT_MESSAGE_MAX];
    MPI_Comm comm;
    MPI_Comm lent; /* for the caller's messages, which must not meet weft's */
    MPI_Comm node; /* the ranks on this machine */
    int rank, ranks;
    bool lost; /* a wait for other ranks failed: nothing more may be communicated */
    struct weft_driver *driver; /* the transport's; NULL until it is open */
    /* Fails if ranks are lost, or a wait begun at `since` has outlasted the timeout. */
    weft_status (*watch)(weft_context *context, double since);
    double latency, seconds_a_byte; /* of a network that one rank emulates; otherwise 0 */
    unsigned announcements;         /* of routes, so far */
    void *idle;                     /* an event for weft_wait */
    void *own_stream;               /* the main stream; NULL if the caller gave one */

    uint64_t seed;
    int64_t step;
    int numerics; /* the version: 1 to WEFT_NUMERICS_VERSION */
    /* The work in hand is done only for a log, a file or a restart. Another run may leave it out,
     * so it must make no choice that lasts. */
    bool incidental;
    weft_catalogue tables, values, tallies;
    weft_fault *fault; /* device memory: the first error that a kernel met */
    bool faultless;    /* a take found no fault on any rank, and no scope has been made since */
    struct weft_mailbox *mailbox; /* for tallies; NULL until one is taken to the host */
    weft_block far_slots;         /* device memory: the names that do not fit in a scope */
    uint64_t far_hash;            /* of what far_slots holds */
    weft_attachment *attachments;
    const weft_audit_hooks *audit; /* or NULL */

    weft_phase phase;
    weft_counts counts;
    struct weft_timers *timers; /* NULL until they are started */
};

/* Local. Copies a caller's option struct, which may be NULL or older than ours, over zeros. */
weft_status weft_options_read(weft_context *context, const char *type_name, const void *given,
                              void *options, size_t size);

/* Local. Checks a name's length and characters; `kind` is "field", "table", ... */
weft_status weft_name_check(weft_context *context, const char *kind, const char *name);

/* Local. Zeroed host memory for free(), or WEFT_ERROR_MEMORY. */
weft_status weft_host_alloc(weft_context *context, size_t count, size_t size, void *pointer);

/* Local. weft_alloc, of zeros. */
weft_status weft_alloc_zeros(weft_context *context, size_t bytes, void **memory);

/* Local. Scratch for `count` items; `pointer` is the address of a pointer of any type. */
weft_status weft_scratch_items(weft_context *context, int64_t count, size_t size, void *pointer);

/* Local; waits. Makes a block hold a copy of host memory. */
weft_status weft_block_upload(weft_context *context, weft_block *block, const void *host,
                              size_t bytes);

/* Local. Wait for the main stream, for a worker's, or for one event, and meanwhile watch for lost
 * ranks. */
weft_status weft_wait(weft_context *context);
weft_status weft_wait_for(weft_context *context, weft_worker *worker);
weft_status weft_wait_event(weft_context *context, void *event);

/* Local; waits. Copies between host and device memory on a worker's stream. */
weft_status weft_copy_now(weft_context *context, weft_worker *worker, void *to, const void *from,
                          size_t bytes);

/* Monotonic seconds. */
double weft_clock(void);

#endif
