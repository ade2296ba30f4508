/* Compiled code on disk: a file for each key, which holds a checksum and then the code. Files are
 * renamed into place, so runs may share a directory. None is synced: a torn one fails its sum. */
#include "kernels/mix.h"
#include "lib/module/module.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool entry_path(const char *directory, uint64_t key, char path[PATH_MAX])
{
    const char *const choices[][2] = {{directory, ""},
                                      {getenv("WEFT_CACHE"), ""},
                                      {getenv("XDG_CACHE_HOME"), "/weft"},
                                      {getenv("HOME"), "/.cache/weft"}};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (choices[i][0] && *choices[i][0])
            return snprintf(path, PATH_MAX, "%s%s/%016" PRIx64 ".code", choices[i][0],
                            choices[i][1], key) < PATH_MAX;
    return false;
}

static uint64_t checksum(uint64_t key, const weft_block *code)
{
    return weft_mix_bytes(key, code->data, code->bytes);
}

bool weft_cache_find(const char *directory, uint64_t key, weft_block *code)
{
    char path[PATH_MAX];
    struct stat about;
    uint64_t sum;
    FILE *file = entry_path(directory, key, path) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    weft_block found = {0};
    if (fstat(fileno(file), &about) == 0 && about.st_size > (off_t)sizeof sum &&
        about.st_size <= INT_MAX) {
        found.bytes = (size_t)about.st_size - sizeof sum;
        found.data = malloc(found.bytes);
    }
    bool sound = found.data && fread(&sum, sizeof sum, 1, file) == 1 &&
                 fread(found.data, found.bytes, 1, file) == 1 && sum == checksum(key, &found);
    fclose(file);
    if (sound)
        *code = found;
    else
        free(found.data);
    return sound;
}

/* What they hold will be run, so new directories are private. */
static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

void weft_cache_keep(const char *directory, uint64_t key, const weft_block *code)
{
    char path[PATH_MAX], partial[PATH_MAX + 8];
    if (!entry_path(directory, key, path))
        return;
    make_parents(path);
    snprintf(partial, sizeof partial, "%s.XXXXXX", path);
    int file = mkstemp(partial);
    if (file < 0)
        return;
    uint64_t sum = checksum(key, code);
    bool written = write(file, &sum, sizeof sum) == sizeof sum &&
                   write(file, code->data, code->bytes) == (ssize_t)code->bytes;
    if (close(file) != 0 || !written || rename(partial, path) != 0)
        unlink(partial);
}
