/* What the commands that look at checkpoints share. */
#ifndef APPS_COMMANDS_FILES_H
#define APPS_COMMANDS_FILES_H

#include "apps/commands/commands.h"

#define HELP_OPTION "  -h, --help         print this text\n"

/* Parses a command line whose only option is --help. False if the command is to end at once, with
 * *status. */
bool read_help_option(int argc, char **argv, const char *help, int *status);

/* Collective. command_context on the CPU: files are read on the host, so no GPU is woken. */
weft_status file_context(weft_context **context);

/* Collective. Opens a file on every rank, and verifies its data if it has checksums. */
weft_status open_verified(weft_context *context, const char *path, weft_file **file);

/* A usage error if `output` is the input, or a run's checkpoint or snapshot. */
int check_output(const char *input, const char *output);

const char *kind_name(weft_file_kind kind);

#endif
