/* weft inspect: what a file holds, for people or as JSON. */
#include "apps/commands/files.h"
#include "apps/formats/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    ELEMENTS_SHOWN = 8
};

static const char help[] =
    "Usage: weft inspect [--json] FILE\n"
    "Show the step, values, tables and fields of a checkpoint, a snapshot or a plain file.\n"
    "It does not read the rows: weft verify does.\n\n"
    "  --json             print one JSON object, with every element of the values\n" HELP_OPTION;

static const char *const flag_names[] = {"scratch", "ghost", "recomputed"};
static const int flag_count = sizeof flag_names / sizeof *flag_names;

/* The length of the UTF-8 character that starts here, or 0 if it is not one. */
static int character_length(const unsigned char *c)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*c < 0x80)
        return 1;
    int length = *c >= 0xf8 ? 0 : *c >= 0xf0 ? 4 : *c >= 0xe0 ? 3 : *c >= 0xc0 ? 2 : 0;
    uint32_t code = *c & 0x7fU >> length;
    for (int i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

/* A byte that is not UTF-8 is taken for Latin-1. */
static void print_quoted(const char *text)
{
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = character_length(c);
        if (*c == '"' || *c == '\\')
            printf("\\%c", *c);
        else if (*c < ' ' || !length)
            printf("\\u%04x", *c);
        else
            printf("%.*s", length, (const char *)c);
        c += length ? length : 1;
    }
    putchar('"');
}

/* Text parameters are kept as bytes that end in a NUL. */
static bool is_text(const weft_file_field *value, const char *data)
{
    int length = 0;
    if (value->type != WEFT_U8)
        return false;
    while (length < value->width &&
           ((data[length] >= ' ' && data[length] <= '~') || data[length] == '\n'))
        length++;
    return length > 0 && length == value->width - 1 && data[length] == '\0';
}

/* JSON has no numbers for NaN and infinity, so they are quoted. */
static void print_numbers(weft_type type, const void *data, int count, bool json)
{
    for (int i = 0; i < count; i++) {
        const char *quote = json && !isfinite(number_at(type, data, (size_t)i)) ? "\"" : "";
        printf("%s%s%s%s", i ? ", " : "", quote, number_format(type, data, (size_t)i).text, quote);
    }
}

static void print_value(const weft_file_field *value, const void *data, bool json)
{
    int shown = json || value->width < ELEMENTS_SHOWN ? value->width : ELEMENTS_SHOWN;
    if (is_text(value, data)) {
        print_quoted(data);
    } else if (value->width == 1) {
        print_numbers(value->type, data, 1, json);
    } else {
        putchar('[');
        print_numbers(value->type, data, shown, json);
        printf("%s]", shown < value->width ? ", ..." : "");
    }
}

static void print_type(const weft_file_field *field)
{
    printf("  %-24s %s", field->name, weft_type_name(field->type));
    if (field->width != 1)
        printf(" x %d", field->width);
}

static weft_status print_values(weft_context *context, weft_file *file, bool json)
{
    const weft_file_field *value;
    for (int v = 0; (value = weft_file_field_at(weft_file_describe(file)->values, v)); v++) {
        void *data = calloc((size_t)value->width + 1, weft_type_size(value->type));
        if (!data)
            return weft_fail(context, WEFT_ERROR_MEMORY, "out of host memory");
        weft_status status = weft_file_read(file, value, value->type, 0, 1, data);
        if (status == WEFT_OK && json) {
            printf("%s\n    ", v ? "," : "");
            print_quoted(value->name);
            printf(": ");
            print_value(value, data, json);
        } else if (status == WEFT_OK) {
            printf("%s", v ? "" : "values\n");
            print_type(value);
            printf(" = ");
            print_value(value, data, json);
            putchar('\n');
        }
        free(data);
        WEFT_TRY(status);
    }
    return WEFT_OK;
}

static void print_table(const weft_file_table *table)
{
    printf("table %s: %" PRId64 " rows\n", table->name, table->rows);
    const weft_box *box = table->box;
    for (int axis = 0; box && axis < box->dimensions; axis++)
        printf("  box %c from %s to %s, %s\n", 'x' + axis, real_format(box->lower[axis]).text,
               real_format(box->upper[axis]).text, box->open[axis] ? "open" : "periodic");
    for (int i = 0; box && i < 3; i++)
        if (box->tilt[i] != 0)
            printf("  box tilt %.2s %s\n", &"xyxzyz"[2 * i], real_format(box->tilt[i]).text);
    const weft_file_field *field;
    for (int f = 0; (field = weft_file_field_at(table, f)); f++) {
        print_type(field);
        putchar('\n');
    }
}

static weft_status print_text(weft_context *context, weft_file *file, const char *path)
{
    const weft_file_info *info = weft_file_describe(file);
    printf("%s: %s, %" PRId64 " bytes\n", path, kind_name(info->kind), info->bytes);
    if (info->kind != WEFT_FILE_PLAIN)
        printf("format version %d, numerics version %d\n", info->format_version,
               info->numerics_version);
    printf("step %" PRId64 ", seed %" PRIu64 "\n", info->step, info->seed);
    WEFT_TRY(print_values(context, file, false));
    for (int t = 0; weft_file_table_at(file, t); t++)
        print_table(weft_file_table_at(file, t));
    return WEFT_OK;
}

static void print_json_box(const weft_box *box)
{
    printf("{\"lower\": [");
    print_numbers(WEFT_F64, box->lower, box->dimensions, true);
    printf("], \"upper\": [");
    print_numbers(WEFT_F64, box->upper, box->dimensions, true);
    printf("], \"open\": [");
    for (int axis = 0; axis < box->dimensions; axis++)
        printf("%s%s", axis ? ", " : "", box->open[axis] ? "true" : "false");
    printf("], \"bits\": %d, \"reach\": ", box->bits);
    print_numbers(WEFT_F64, &box->reach, 1, true);
    if (box->tilt[0] != 0 || box->tilt[1] != 0 || box->tilt[2] != 0) {
        printf(", \"tilt\": [");
        print_numbers(WEFT_F64, box->tilt, 3, true);
        putchar(']');
    }
    putchar('}');
}

static void print_json_field(const weft_file_field *field, bool has_crc)
{
    print_quoted(field->name);
    printf(": {\"type\": \"%s\", \"width\": %d, \"flags\": [", weft_type_name(field->type),
           field->width);
    for (int bit = 0, shown = 0; bit < flag_count; bit++)
        if (field->flags >> bit & 1)
            printf("%s\"%s\"", shown++ ? ", " : "", flag_names[bit]);
    putchar(']');
    if (has_crc)
        printf(", \"crc32\": %" PRIu32, field->crc32);
    putchar('}');
}

static void print_json_table(const weft_file_table *table, bool has_crc)
{
    print_quoted(table->name);
    printf(": {\n      \"rows\": %" PRId64 ", \"granule\": %" PRId64 ", \"next_id\": %" PRIu64
           ",\n      \"box\": ",
           table->rows, table->granule, table->next_id);
    if (table->box)
        print_json_box(table->box);
    else
        printf("null");
    printf(",\n      \"fields\": {");
    for (int f = 0; weft_file_field_at(table, f); f++) {
        printf("%s\n        ", f ? "," : "");
        print_json_field(weft_file_field_at(table, f), has_crc);
    }
    printf("\n      }\n    }");
}

static weft_status print_json(weft_context *context, weft_file *file)
{
    const weft_file_info *info = weft_file_describe(file);
    printf("{\n  \"kind\": \"%s\", \"bytes\": %" PRId64 ",\n", kind_name(info->kind), info->bytes);
    printf("  \"format_version\": %d, \"numerics_version\": %d,\n", info->format_version,
           info->numerics_version);
    printf("  \"step\": %" PRId64 ", \"seed\": %" PRIu64 ",\n  \"values\": {", info->step,
           info->seed);
    WEFT_TRY(print_values(context, file, true));
    printf("\n  },\n  \"tables\": {");
    for (int t = 0; weft_file_table_at(file, t); t++) {
        printf("%s\n    ", t ? "," : "");
        print_json_table(weft_file_table_at(file, t), info->kind != WEFT_FILE_PLAIN);
    }
    printf("\n  }\n}\n");
    return WEFT_OK;
}

static weft_status inspect(weft_context *context, const char *path, bool json)
{
    weft_file *file;
    WEFT_TRY(weft_file_open(context, path, &file));
    weft_status status = json ? print_json(context, file) : print_text(context, file, path);
    weft_file_close(file);
    return status;
}

int inspect_command(int argc, char **argv)
{
    static const struct option known[] = {
        {"json", no_argument, NULL, 'j'}, {"help", no_argument, NULL, 'h'}, {0}};
    bool json = false;
    for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (code == 'h') {
            say("%s", help);
            return STATUS_DONE;
        }
        if (code != 'j')
            return usage_hint();
        json = true;
    }
    if (argc - optind != 1)
        return usage_error("give one file");

    weft_context *context;
    weft_status status = file_context(&context);
    if (status == WEFT_OK && is_first_rank())
        status = inspect(context, argv[optind], json);
    return command_end(context, status);
}
