/* The signals that a run answers. There is one flag for the process, and so one run at a time. */
#ifndef WEFT_LIB_RUN_SIGNALS_H
#define WEFT_LIB_RUN_SIGNALS_H

#include <signal.h>
#include <stdbool.h>

typedef struct weft_handlers {
    struct sigaction stop, file_size, pipe;
    sigset_t blocked;
} weft_handlers;

/* With SIGXFSZ and SIGPIPE ignored, a limit on file size or a closed pipe is only a failed write.
 * SIGUSR1 is unblocked, so one that the caller has held back is noted now.
 * Calls nest. The second puts back what the first found, and forgets any signal. */
void weft_signals_catch(weft_handlers *before);
void weft_signals_restore(const weft_handlers *before);

/* Whether SIGUSR1 has come since it was last taken. */
bool weft_signal_pending(void);
bool weft_signal_take(void);
void weft_signal_put_back(void);

#endif
