#include "lib/run/signals.h"

#include <stdatomic.h>
#include <stddef.h>

static atomic_bool signalled;

static void note_signal(int number)
{
    (void)number;
    atomic_store(&signalled, true);
}

bool weft_signal_pending(void)
{
    return atomic_load(&signalled);
}

bool weft_signal_take(void)
{
    return atomic_exchange(&signalled, false);
}

void weft_signal_put_back(void)
{
    atomic_store(&signalled, true);
}

void weft_signals_catch(weft_handlers *before)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
              &before->stop);
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &before->file_size);
    sigaction(SIGPIPE, &(struct sigaction){.sa_handler = SIG_IGN}, &before->pipe);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGUSR1);
    pthread_sigmask(SIG_UNBLOCK, &stop, &before->blocked);
}

void weft_signals_restore(const weft_handlers *before)
{
    pthread_sigmask(SIG_SETMASK, &before->blocked, NULL);
    sigaction(SIGUSR1, &before->stop, NULL);
    sigaction(SIGPIPE, &before->pipe, NULL);
    sigaction(SIGXFSZ, &before->file_size, NULL);
    weft_signal_take();
}
