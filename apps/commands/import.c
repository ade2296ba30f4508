/* weft import: from a LAMMPS data file to an HDF5 file for --input. */
#include "apps/commands/files.h"

#include <string.h>

static const char help[] =
    "Usage: weft import [OPTION]... FILE OUT.h5\n"
    "Convert a LAMMPS data file, with its topology and coefficients, for --input.\n\n"
    "  --atom-style NAME  atomic, charge, bond, angle, molecular, full or sphere\n"
    "                     [the file's comment, or the only style that fits]\n"
    "  --precision NAME   of the model's positions and reals: single or double [single]\n"
    "  --dimensions N     2 or 3 [3]\n"
    "  --open AXES        those that are not periodic, such as z or xyz [none]\n" HELP_OPTION;

static bool read_option(int code, const char *text, weft_lammps_options *options, weft_box *box)
{
    if (code == 'a') {
        options->atom_style = text;
    } else if (code == 'p') {
        bool single = strcmp(text, "single") == 0;
        options->precision = single ? WEFT_F32 : WEFT_F64;
        if (!single && strcmp(text, "double") != 0) {
            complain("--precision takes single or double, not '%s'", text);
            return false;
        }
    } else if (code == 'd') {
        int64_t dimensions = 0;
        if (!read_count("--dimensions", text, 2, 3, &dimensions))
            return false;
        box->dimensions = (int)dimensions;
    } else if (code == 'o') {
        for (int axis = 0; axis < 3; axis++)
            box->open[axis] = strchr(text, 'x' + axis);
        if (text[strspn(text, "xyz")]) {
            complain("--open takes the letters x, y and z, not '%s'", text);
            return false;
        }
    }
    return code != '?';
}

static weft_status import(weft_context *context, const char *input, const char *output,
                          const weft_lammps_options *options)
{
    weft_table *particles;
    weft_loaded loaded = {.size = sizeof loaded};
    WEFT_TRY(weft_agree(context, weft_table_open(context, "particles", NULL, &particles)));
    weft_status status = weft_lammps_read(particles, input, options, &loaded);
    char *rest = NULL;
    for (char *line = strtok_r(loaded.notice, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest))
        complain("%s", line);
    WEFT_TRY(status);
    /* Release 0.1 would run such a file without its terms and charges. */
    WEFT_TRY(weft_value_set(context, "weft.needs", WEFT_I32, 1, 0, &(int32_t){2}));
    return weft_checkpoint_save(context, output);
}

int import_command(int argc, char **argv)
{
    static const struct option known[] = {{"atom-style", required_argument, NULL, 'a'},
                                          {"precision", required_argument, NULL, 'p'},
                                          {"dimensions", required_argument, NULL, 'd'},
                                          {"open", required_argument, NULL, 'o'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    weft_box box = {.size = sizeof box};
    weft_lammps_options options = {.size = sizeof options, .keep = WEFT_LAMMPS_ALL, .box = &box};
    for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (code == 'h') {
            say("%s", help);
            return STATUS_DONE;
        }
        if (!read_option(code, optarg, &options, &box))
            return usage_hint();
    }
    if (argc - optind != 2)
        return usage_error("give the data file to read and the HDF5 file to write");
    const char *input = argv[optind], *output = argv[optind + 1];
    if (check_output(input, output) != STATUS_DONE)
        return STATUS_USAGE;

    weft_context *context;
    weft_status status = file_context(&context);
    if (status == WEFT_OK)
        status = import(context, input, output, &options);
    return command_end(context, status);
}
