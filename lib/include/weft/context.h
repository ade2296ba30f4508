/* A context: the ranks, each rank's device, and the transport between them. */
#ifndef WEFT_CONTEXT_H
#define WEFT_CONTEXT_H

#include <mpi.h>
#include <weft/types.h>

WEFT_BEGIN_C

typedef struct weft_context weft_context;

/* The newest numerics version, which a new context has. Equal bits are promised between runs with
 * the same version, whichever release computes them. See weft_set_numerics. */
#define WEFT_NUMERICS_VERSION 2

typedef enum weft_device {
    WEFT_DEVICE_AUTO = 0, /* CUDA if every rank has a GPU, otherwise the CPU */
    WEFT_DEVICE_CPU,
    WEFT_DEVICE_CUDA
} weft_device;

typedef enum weft_transport {
    WEFT_TRANSPORT_AUTO = 0, /* the first of the three that is available */
    WEFT_TRANSPORT_NCCL,
    WEFT_TRANSPORT_MPI,   /* MPI on device memory: on GPUs it must be CUDA-aware */
    WEFT_TRANSPORT_STAGED /* MPI through pinned host memory */
} weft_transport;

/* Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_context_options {
    size_t size;
    weft_device device;
    weft_transport transport;
    /* A cudaStream_t to work on, which stays the caller's and selects the GPU. By default the GPU
     * is chosen by the rank among the job's on this node, and the context makes a stream.
     * That GPU becomes the thread's current one, and must be so at every later call. */
    void *stream;
    double timeout;       /* seconds to wait for other ranks before WEFT_ERROR_LOST [1800] */
    size_t message_bytes; /* larger messages go in pieces of this size [1 GiB, the maximum] */
    size_t memory_limit;  /* bytes of device memory that this rank may hold [no limit] */
} weft_context_options;

/* What a context runs on. The strings live as long as the context. */
typedef struct weft_context_info {
    weft_device device;
    weft_transport transport;
    const char *device_name; /* such as "NVIDIA H100 80GB HBM3", or "CPU" */
    int device_index;        /* the CUDA device number, or -1 */
    const char *transport_name;
    const char *notice; /* why an automatic choice passed over the GPU or NCCL; otherwise "" */
    size_t memory_held; /* bytes of device memory that weft holds on this rank */
    size_t memory_peak;
    unsigned char device_uuid[16]; /* tells GPUs apart where each rank sees one; 0 for the CPU */
} weft_context_info;

/* The release, such as "0.1.0". */
WEFT_API const char *weft_version(void);

/* The libraries in this build and their versions, one "name: version" a line. */
WEFT_API const char *weft_build_summary(void);

/* Collective. MPI_Init with MPI_THREAD_SERIALIZED; both arguments may be NULL. A CUDA-aware Open
 * MPI copies directly between GPUs only if they are open when it starts. So with one, this first
 * opens the GPU that a context on MPI_COMM_WORLD will take, unless the arguments hold
 * "--device cpu". */
WEFT_API void weft_mpi_init(int *argc, char ***argv);

/* Collective over `comm`, which is duplicated. `options` may be NULL. A device or transport that
 * is asked for and unavailable is an error. On failure *context holds only the message: read it
 * with weft_error, then destroy it. */
WEFT_API weft_status weft_context_create(MPI_Comm comm, const weft_context_options *options,
                                         weft_context **context);

/* Collective; waits. Destroys the context and its tables, spaces and values. NULL is allowed. */
WEFT_API void weft_context_destroy(weft_context *context);

/* Local; waits. Destroys the tables, spaces, values and tallies, zeroes the seed and step, and
 * returns to the newest numerics version. */
WEFT_API void weft_context_clear(weft_context *context);

/* Local. The result is the context's, and is brought up to date by each call. */
WEFT_API const weft_context_info *weft_context_describe(weft_context *context);

/* Local. */
WEFT_API int weft_rank(const weft_context *context);
WEFT_API int weft_ranks(const weft_context *context);
WEFT_API void *weft_stream(const weft_context *context); /* a cudaStream_t, or NULL on the CPU */

/* Local. A duplicate of the communicator that made the context, for your own messages, with any
 * tags. It ends with the context. */
WEFT_API MPI_Comm weft_comm(const weft_context *context);

/* Local. The message of the latest failure. */
WEFT_API const char *weft_error(const weft_context *context);

/* Local. Sets the message, which may quote the present one, and returns `status`. */
WEFT_API weft_status weft_fail(weft_context *context, weft_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Collective. Turns a local outcome into a common one: if any rank passes a failure, all return
 * the status and message of the lowest such rank. A failure that came from a collective call is
 * common already, and is returned at once. */
WEFT_API weft_status weft_agree(weft_context *context, weft_status status);

/* Collective. Fails unless every rank passes the same bytes; `what` names them in the message. */
WEFT_API weft_status weft_require_same(weft_context *context, const char *what, const void *data,
                                       size_t bytes);

/* Collective; waits. Reports any error that a kernel has met on any rank. */
WEFT_API weft_status weft_sync(weft_context *context);

/* Local. Device memory, aligned to 256 bytes, which the caller releases with weft_free. */
WEFT_API weft_status weft_alloc(weft_context *context, size_t bytes, void **memory);
WEFT_API void weft_free(weft_context *context, void *memory);

/* Local; wait. Copy from host to device memory, and back. */
WEFT_API weft_status weft_upload(weft_context *context, void *to, const void *from, size_t bytes);
WEFT_API weft_status weft_download(weft_context *context, void *to, const void *from, size_t bytes);

WEFT_END_C

#endif
