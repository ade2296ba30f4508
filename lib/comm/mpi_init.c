/* Starting MPI. */
#include "config.h"

#include "lib/comm/gpu.h"

#include <string.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#if defined(HAVE_CUDA) && defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT

static bool asks_for_cpu(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--device=cpu") == 0 ||
            (strcmp(argv[i - 1], "--device") == 0 && strcmp(argv[i], "cpu") == 0))
            return true;
    return false;
}

/* Open MPI sets up its copies between GPUs only if one is current when it starts. Until then only
 * the launcher knows the rank on the node. A failure is left for the context to report. */
static void open_gpu_early(int argc, char **argv)
{
    int rank = weft_launcher_rank();
    weft_worker worker = {.ops = &weft_cuda_backend};
    if (rank >= 0 && !asks_for_cpu(argc, argv))
        (void)weft_cuda_device_ops.open(&worker, rank, NULL);
}

#else

static void open_gpu_early(int argc, char **argv)
{
    (void)argc;
    (void)argv;
}

#endif

void weft_mpi_init(int *argc, char ***argv)
{
    int provided = 0;
    open_gpu_early(argc && argv ? *argc : 0, argv ? *argv : NULL);
    /* A context may pass from one thread to another. */
    MPI_Init_thread(argc, argv, MPI_THREAD_SERIALIZED, &provided);
}
