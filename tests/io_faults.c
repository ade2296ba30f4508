/* A preloaded library that makes calls on files go wrong.
 *
 *     IO_FAULT_FILES   a pattern for the paths that it watches, as the program gives them
 *     IO_FAULT         "CALL N EFFECT": the Nth such call on them, or every one if N is 0. CALL may
 *                      be "any". EFFECT is an errno, "stall" to sleep for ever, "slow" to sleep for
 *                      a moment, "stale" to open the file that first had the name, as an NFS client
 *                      may, or "astray" to open some other file
 *     IO_FAULT_RANK    the one rank that is affected [all]
 *     IO_FAULT_TRACE   a file that gets a line for each watched call, with "!" if it went wrong
 *
 * The C library's streams make their system calls out of reach, so watched files get streams that
 * go through the calls here. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr) */

#define REAL(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

enum {
    DESCRIPTORS = 1024,
    PATH_BYTES = 256,
    REMEMBERED = 64
};

typedef enum effect {
    NONE,
    FAIL,
    STALE,
    ASTRAY
} effect;

static char paths[DESCRIPTORS][PATH_BYTES]; /* "" unless the descriptor is watched */

static const char *path_of(int descriptor)
{
    return descriptor >= 0 && descriptor < DESCRIPTORS ? paths[descriptor] : "";
}

static bool is_watched(const char *path)
{
    const char *pattern = getenv("IO_FAULT_FILES"), *wanted = getenv("IO_FAULT_RANK");
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    if (wanted && strcmp(wanted, rank ? rank : "0") != 0)
        return false;
    /* NCCL opens a null path, and expects the system's error. */
    return pattern && path && *path && fnmatch(pattern, path, 0) == 0;
}

static void trace(const char *call, const char *path, bool wrong)
{
    const char *name = getenv("IO_FAULT_TRACE");
    int descriptor = name ? REAL(open)(name, O_WRONLY | O_APPEND | O_CREAT, 0666) : -1;
    if (descriptor < 0)
        return;
    dprintf(descriptor, "%s %s%s\n", call, path, wrong ? " !" : "");
    REAL(close)(descriptor);
}

/* Sets errno if the call is to fail. */
static effect meet(const char *call, const char *path)
{
    static atomic_long count;
    if (!is_watched(path))
        return NONE;
    char wanted[32] = "", nth[32] = "", what[32] = "";
    sscanf(getenv("IO_FAULT") ? getenv("IO_FAULT") : "", "%31s %31s %31s", wanted, nth, what);
    bool wrong = (strcmp(wanted, "any") == 0 || strcmp(wanted, call) == 0) &&
                 (++count == strtol(nth, NULL, 10) || strcmp(nth, "0") == 0);
    trace(call, path, wrong);
    if (!wrong)
        return NONE;
    while (strcmp(what, "stall") == 0)
        sleep(1);
    if (strcmp(what, "slow") == 0)
        usleep(200000);
    errno = (int)strtol(what, NULL, 10);
    return errno                         ? FAIL
           : strcmp(what, "stale") == 0  ? STALE
           : strcmp(what, "astray") == 0 ? ASTRAY
                                         : NONE;
}

static int open_stale(const char *path, int flags, mode_t mode)
{
    static char names[REMEMBERED][PATH_BYTES];
    static int kept[REMEMBERED], count;
    for (int i = 0; i < count; i++)
        if (strcmp(names[i], path) == 0)
            return dup(kept[i]);
    int descriptor = REAL(open)(path, flags, mode);
    if (descriptor >= 0 && count < REMEMBERED) {
        snprintf(names[count], PATH_BYTES, "%s", path);
        kept[count++] = dup(descriptor);
    }
    return descriptor;
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode =
        flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    effect what = meet("open", path);
    if (what == FAIL)
        return -1;
    int descriptor = what == STALE    ? open_stale(path, flags, mode)
                     : what == ASTRAY ? REAL(open)("astray", flags | O_CREAT, 0666)
                                      : REAL(open)(path, flags, mode);
    if (descriptor >= 0 && descriptor < DESCRIPTORS)
        snprintf(paths[descriptor], PATH_BYTES, "%s", is_watched(path) ? path : "");
    return descriptor;
}

/* As on Linux, the descriptor is gone even if the call fails. */
int close(int descriptor)
{
    bool fails = meet("close", path_of(descriptor)) == FAIL;
    if (*path_of(descriptor))
        *paths[descriptor] = '\0';
    int result = REAL(close)(descriptor);
    return fails ? -1 : result;
}

#define WRAP(type, name, call, path, parameters, arguments)                                        \
    type name parameters                                                                           \
    {                                                                                              \
        return meet(call, path) == FAIL ? -1 : REAL(name) arguments;                               \
    }

/* clang-format off */
WRAP(ssize_t, read, "read", path_of(d), (int d, void *to, size_t n), (d, to, n))
WRAP(ssize_t, pread, "read", path_of(d), (int d, void *to, size_t n, off_t at), (d, to, n, at))
WRAP(ssize_t, write, "write", path_of(d), (int d, const void *from, size_t n), (d, from, n))
WRAP(ssize_t, pwrite, "write", path_of(d), (int d, const void *from, size_t n, off_t at),
     (d, from, n, at))
WRAP(off_t, lseek, "lseek", path_of(d), (int d, off_t at, int whence), (d, at, whence))
WRAP(int, fsync, "fsync", path_of(d), (int d), (d))
WRAP(int, ftruncate, "ftruncate", path_of(d), (int d, off_t size), (d, size))
WRAP(int, flock, "flock", path_of(d), (int d, int how), (d, how))
WRAP(int, fstat, "stat", path_of(d), (int d, struct stat *about), (d, about))
WRAP(int, stat, "stat", path, (const char *path, struct stat *about), (path, about))
WRAP(int, lstat, "stat", path, (const char *path, struct stat *about), (path, about))
WRAP(int, access, "access", path, (const char *path, int how), (path, how))
WRAP(int, faccessat, "access", path, (int d, const char *path, int how, int flags),
     (d, path, how, flags))
WRAP(int, mkdir, "mkdir", path, (const char *path, mode_t mode), (path, mode))
WRAP(int, rename, "rename", from, (const char *from, const char *to), (from, to))
WRAP(int, unlink, "unlink", path, (const char *path), (path))
WRAP(int, scandir, "scandir", path,
     (const char *path, struct dirent ***found, int (*wanted)(const struct dirent *),
      int (*order)(const struct dirent **, const struct dirent **)), (path, found, wanted, order))
/* clang-format on */

/* The names that code built for large files calls. On a 64-bit system they are the same calls. */
#define ALIAS(name)                                                                                \
    __asm__(".globl " #name "64\n.type " #name "64, @function\n.set " #name "64, " #name)
ALIAS(open);
ALIAS(pread);
ALIAS(pwrite);
ALIAS(lseek);
ALIAS(ftruncate);
ALIAS(fstat);
ALIAS(stat);
ALIAS(lstat);
ALIAS(scandir);
ALIAS(fopen);

static ssize_t read_stream(void *cookie, char *to, size_t bytes)
{
    return read((int)(intptr_t)cookie, to, bytes);
}

static ssize_t write_stream(void *cookie, const char *from, size_t bytes)
{
    ssize_t written = write((int)(intptr_t)cookie, from, bytes);
    return written < 0 ? 0 : written;
}

static int seek_stream(void *cookie, off64_t *at, int whence)
{
    *at = lseek((int)(intptr_t)cookie, *at, whence);
    return *at < 0 ? -1 : 0;
}

static int close_stream(void *cookie)
{
    return close((int)(intptr_t)cookie);
}

FILE *fopen(const char *path, const char *mode)
{
    if (!is_watched(path))
        return REAL(fopen)(path, mode);
    int flags = strchr(mode, '+') ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    flags |= *mode == 'w' ? O_CREAT | O_TRUNC : *mode == 'a' ? O_CREAT | O_APPEND : 0;
    int descriptor = open(path, flags | (strchr(mode, 'x') ? O_EXCL : 0), 0666);
    if (descriptor < 0)
        return NULL;
    if (*mode == 'a' && !strchr(mode, '+'))
        REAL(lseek)(descriptor, 0, SEEK_END);
    cookie_io_functions_t calls = {read_stream, write_stream, seek_stream, close_stream};
    FILE *file = fopencookie((void *)(intptr_t)descriptor, mode, calls);
    if (file)
        file->_fileno = descriptor; /* for fileno */
    return file;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name, performance-no-int-to-ptr) */
/* NOLINTEND(bugprone-macro-parentheses) */
