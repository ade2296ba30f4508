/* What the tests of modules share. */
#ifndef TESTS_MODULE_TEXT_H
#define TESTS_MODULE_TEXT_H

#include "tests/harness.h"

#include <stdio.h>
#include <string.h>

/* `opening`, and then tests/module_kernels.h. */
static inline const char *kernels_text(const char *opening)
{
    const size_t room = 8192;
    const char *path = test_data("../module_kernels.h");
    char *text = test_host(room);
    FILE *file = fopen(path, "r");
    if (!file || !fread(text, 1, room - 1, file) || !feof(file))
        test_abort("cannot read %s", path);
    fclose(file);
    return test_format("%s%s", opening, text);
}

static inline const char *names_in(const weft_module *module)
{
    const char *names = "";
    for (int i = 0; weft_module_name_at(module, i); i++)
        names = test_format("%s%s ", names, weft_module_name_at(module, i));
    return names;
}

/* With either compiler, errors are at the user's lines, whatever the file is called. */
static inline void check_error_lines(weft_context *context)
{
    static const struct {
        const char *text, *place, *word;
    } mistakes[] = {
        {"/* #include <weft/kernel.h>\n */ #define WEFT_DOUBLE\n\nWEFT_KERNEL(a, k)\n{\n"
         "    char is_double[sizeof(weft_real) == 8 ? 1 : -1] = {0};\n    quokka = 1;\n}",
         "46:", "quokka"},
        {"#include <weft/kernel.h>\nWEFT_KERNEL(a, k)\n{\n    const char *name = \"x\";\n"
         "    WEFT_SUM(k, name, 1);\n}\n",
         "44:", "must be a string literal"}};
    weft_module_options options = {sizeof options, "a \"b\"\\%s.py", 40, test_directory(context)};
    for (size_t i = 0; i < TEST_LENGTH(mistakes); i++) {
        weft_module *module;
        CHECK(weft_module_compile(context, mistakes[i].text, &options, &module) ==
              WEFT_ERROR_ARGUMENT);
        CHECK_THAT(strstr(weft_error(context), mistakes[i].word), "%s", weft_error(context));
        const char *place = test_format("%s:%s", options.file, mistakes[i].place);
        CHECK_THAT(strncmp(weft_error(context), place, strlen(place)) == 0, "%s",
                   weft_error(context));
        CHECK(!module);
    }
}

#endif
