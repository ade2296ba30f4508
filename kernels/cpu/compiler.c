/* The C compiler runs in a temporary directory that holds the source and the embedded headers. No
 * shell is involved, and its messages name no file by that directory. */
#define _GNU_SOURCE
#include "kernels/cpu/compiler.h"

#include "kernels/embedded.h"
#include "kernels/mix.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* weftcc's options. A call to an unknown function fails here, and not when the code is loaded. */
#define OPTIONS                                                                                    \
    "-O2 -Werror=double-promotion " KERNEL_OPTIONS " -Werror=implicit-function-declaration "       \
    "-DWEFT_IN_MODULE -I. -fPIC -shared -Wl,-Bsymbolic,-z,defs text.c -lm -o code"

typedef struct command {
    char text[PATH_MAX], *words[PATH_MAX / 2 + 1];
    char program[PATH_MAX]; /* an absolute path */
    uint64_t hash;
} command;

static const char *variable_or(const char *name, const char *otherwise)
{
    const char *value = getenv(name);
    return value && value[strspn(value, " \t")] ? value : otherwise;
}

/* Links are left as they are, since a wrapper may look at the name that it is called by. */
static bool try_program(command *cc, const char *directory, int length, struct stat *about)
{
    char here[PATH_MAX] = "";
    if (*(length ? directory : cc->words[0]) != '/' && !getcwd(here, sizeof here))
        return false;
    return snprintf(cc->program, PATH_MAX, "%s%s%.*s%s%s", here, *here ? "/" : "", length,
                    directory, length ? "/" : "", cc->words[0]) < PATH_MAX &&
           stat(cc->program, about) == 0 && S_ISREG(about->st_mode) &&
           access(cc->program, X_OK) == 0;
}

static bool find_program(command *cc, struct stat *about)
{
    const char *path = strchr(cc->words[0], '/') ? "" : variable_or("PATH", "/usr/bin:/bin");
    for (int length;; path += length + 1) {
        length = (int)strcspn(path, ":");
        if (try_program(cc, path, length, about))
            return true;
        if (!path[length])
            return false;
    }
}

static weft_status find_command(weft_worker *worker, command *cc)
{
    int length = snprintf(cc->text, PATH_MAX, "%s " OPTIONS, variable_or("WEFT_CC", "cc"));
    if (length >= PATH_MAX)
        return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE, "WEFT_CC is too long");
    cc->hash = weft_mix_bytes(0, cc->text, (size_t)length);
    char *rest, **word = cc->words;
    for (*word = strtok_r(cc->text, " \t", &rest); *word;)
        *++word = strtok_r(NULL, " \t", &rest);
    struct stat about;
    if (!cc->words[0] || !find_program(cc, &about))
        return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE,
                                "kernels from text need a C compiler on the CPU, and '%s' was not "
                                "found: install one, or name it in WEFT_CC",
                                cc->text);
    cc->hash = weft_mix_bytes(cc->hash, cc->program, strlen(cc->program));
    cc->hash = weft_mix(weft_mix(cc->hash, (uint64_t)about.st_size), (uint64_t)about.st_mtime);
    cc->words[0] = cc->program;
    return WEFT_OK;
}

weft_status weft_cc_identify(weft_worker *worker, uint64_t *hash)
{
    command cc = {0};
    weft_status status = find_command(worker, &cc);
    *hash = cc.hash;
    return status;
}

static bool write_file(int directory, const char *name, const char *text)
{
    for (const char *slash = name; (slash = strchr(slash + 1, '/'));) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - name), name);
        if (mkdirat(directory, parent, 0700) != 0 && errno != EEXIST)
            return false;
    }
    int file = openat(directory, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool written = dprintf(file, "%s", text) >= 0;
    return close(file) == 0 && written;
}

/* A zero byte follows the contents. */
static bool read_file(int directory, const char *name, weft_block *contents)
{
    struct stat about;
    int file = openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool whole = fstat(file, &about) == 0 &&
                 (contents->data = calloc((size_t)about.st_size + 1, 1)) &&
                 read(file, contents->data, (size_t)about.st_size) == about.st_size;
    contents->bytes = whole ? (size_t)about.st_size : 0;
    close(file);
    return whole;
}

/* The caller's environment, but for messages in English and temporary files that go with ours. */
static char **environment(void)
{
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **variables = calloc(count + 3, sizeof *variables);
    if (!variables)
        return NULL;
    variables[kept++] = "LC_ALL=C";
    variables[kept++] = "TMPDIR=.";
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LC_ALL=", 7) != 0 && strncmp(environ[i], "TMPDIR=", 7) != 0)
            variables[kept++] = environ[i];
    return variables;
}

/* Returns an errno. */
static int spawn(const command *cc, int directory, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return ENOMEM;
    char **variables = environment();
    bool ready = variables && !posix_spawn_file_actions_addfchdir_np(&actions, directory) &&
                 !posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0) &&
                 !posix_spawn_file_actions_addopen(&actions, 1, "log", O_WRONLY | O_CREAT, 0600) &&
                 !posix_spawn_file_actions_adddup2(&actions, 1, 2);
    int error =
        ready ? posix_spawn(child, cc->program, &actions, NULL, cc->words, variables) : ENOMEM;
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return error;
}

static weft_status run(weft_worker *worker, const command *cc, int directory, weft_block *code,
                       char **log)
{
    pid_t child;
    int error = spawn(cc, directory, &child), end = 0;
    if (error)
        return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE, "cannot run the C compiler %s: %s",
                                cc->program, strerror(error));
    /* Where SIGCHLD is ignored, this waits and learns nothing: the files then tell. */
    while (waitpid(child, &end, 0) < 0 && errno == EINTR)
        continue;
    if (end == 0 && read_file(directory, "code", code))
        return WEFT_OK;
    weft_block said = {0};
    bool spoke = read_file(directory, "log", &said);
    *log = said.data;
    if (spoke && WIFEXITED(end) && strstr(*log, "error"))
        return WEFT_ERROR_ARGUMENT;
    return weft_worker_fail(worker, WEFT_ERROR_UNAVAILABLE, "the C compiler %s %s%s%s", cc->program,
                            WIFEXITED(end) ? "made no code" : "was killed", said.bytes ? ": " : "",
                            said.bytes ? *log : "");
}

static bool write_sources(int directory, const char *source)
{
    for (int i = 0; i < weft_embedded_count; i++)
        if (!write_file(directory, weft_embedded_names[i], weft_embedded_texts[i]))
            return false;
    return write_file(directory, "text.c", source);
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    return remove(path);
}

weft_status weft_cc_compile(weft_worker *worker, const char *source, weft_block *code, char **log)
{
    command cc = {0};
    WEFT_TRY(find_command(worker, &cc));
    const char *parent = variable_or("TMPDIR", "/tmp");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/weft-XXXXXX", parent);
    bool made = mkdtemp(path);
    int directory = made ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    weft_status status =
        directory >= 0 && write_sources(directory, source)
            ? run(worker, &cc, directory, code, log)
            : weft_worker_fail(worker, WEFT_ERROR_FILE, "cannot compile kernels in %s (TMPDIR): %s",
                               parent, strerror(errno));
    if (directory >= 0)
        close(directory);
    if (made)
        nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    return status;
}
