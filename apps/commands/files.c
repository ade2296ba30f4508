#include "apps/commands/files.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool read_help_option(int argc, char **argv, const char *help, int *status)
{
    static const struct option known[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int code = getopt_long(argc, argv, "h", known, NULL);
    if (code == 'h')
        say("%s", help);
    *status = code == 'h' || code == -1 ? STATUS_DONE : usage_hint();
    return code == -1;
}

weft_status file_context(weft_context **context)
{
    weft_context_options options = {.size = sizeof options, .device = WEFT_DEVICE_CPU};
    return command_context(&options, context);
}

weft_status open_verified(weft_context *context, const char *path, weft_file **file)
{
    WEFT_TRY(weft_agree(context, weft_file_open(context, path, file)));
    if (weft_file_describe(*file)->kind == WEFT_FILE_PLAIN)
        return WEFT_OK;
    return weft_file_verify(*file);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

int check_output(const char *input, const char *output)
{
    const char *slash = strrchr(output, '/'), *name = slash ? slash + 1 : output;
    bool of_run = !fnmatch("step-[0-9]*.h5", name, 0) || !fnmatch("snapshot-[0-9]*.h5", name, 0);
    if (is_same_file(input, output))
        return usage_error("'%s' is the file to read", output);
    if (of_run && access(output, F_OK) == 0)
        return usage_error("'%s' belongs to a run: choose another name, or remove it", output);
    return STATUS_DONE;
}

const char *kind_name(weft_file_kind kind)
{
    if (kind == WEFT_FILE_PLAIN)
        return "plain";
    return kind == WEFT_FILE_SNAPSHOT ? "snapshot" : "checkpoint";
}
