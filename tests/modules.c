/* Kernels from text, for any test. */
#include "tests/harness.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* One cache serves all rank counts, so that each text is compiled once. */
static char lasting_cache[4096];

static void remove_lasting_cache(void)
{
    char pattern[sizeof lasting_cache + 2];
    glob_t entries = {0};
    snprintf(pattern, sizeof pattern, "%s/*", lasting_cache);
    glob(pattern, 0, NULL, &entries);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        unlink(entries.gl_pathv[i]);
    globfree(&entries);
    rmdir(lasting_cache);
}

weft_module *test_module(weft_context *context, const char *text)
{
    if (!*lasting_cache) {
        const char *parent = getenv("TMPDIR");
        snprintf(lasting_cache, sizeof lasting_cache, "%s/weft-test-XXXXXX",
                 parent ? parent : "/tmp");
        if (!mkdtemp(lasting_cache) || atexit(remove_lasting_cache) != 0)
            test_abort("cannot create %s", lasting_cache);
    }
    weft_module *module;
    weft_module_options options = {.size = sizeof options, .cache = lasting_cache};
    if (weft_module_compile(context, text, &options, &module) != WEFT_OK)
        test_abort("%s", weft_error(context));
    return module;
}
