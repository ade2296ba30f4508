/* From a user's text to a compiler's source, and from its messages back to the user's lines. */
#include "lib/module/module.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ERRORS_SHOWN = 3
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at != 0);
}

/* Past white space and comments. */
static const char *next_token(const char *at)
{
    for (;;) {
        const char *end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (starts_with(at, "//"))
            at = next_line(at);
        else if (isspace((unsigned char)*at))
            at++;
        else
            return at;
    }
}

/* Past the line's end, or that of a comment that starts on it. */
static const char *next_statement(const char *at)
{
    at += strcspn(at, "/\n");
    while (*at == '/' && next_token(at) == at)
        at += 1 + strcspn(at + 1, "/\n");
    return next_token(at);
}

/* What follows "#name", or "". */
static const char *after_directive(const char *at, const char *name)
{
    if (*at != '#' || !starts_with(at = next_token(at + 1), name))
        return "";
    return next_token(at + strlen(name));
}

static bool includes_weft(const char *text)
{
    for (const char *at = next_token(text); *at; at = next_statement(at)) {
        const char *header = after_directive(at, "include");
        if (*header && (starts_with(header + 1, "weft/") || starts_with(header + 1, "weft.h")))
            return true;
    }
    return false;
}

/* The header goes after any settings for it, such as WEFT_DOUBLE, that the text opens with. */
weft_status weft_source_of(weft_context *context, const char *text, char **source)
{
    const char *body = next_token(text);
    while (starts_with(after_directive(body, "define"), "WEFT_"))
        body = next_statement(body);
    int line = 1;
    const char *line_start = text;
    for (const char *at = text; at < body; at++)
        if (*at == '\n')
            line++, line_start = at + 1;

    size_t room = 2 * strlen(text) + 128;
    WEFT_TRY(weft_host_alloc(context, room, 1, source));
    if (includes_weft(text))
        snprintf(*source, room, "#line 1 \"" WEFT_TEXT_FILE "\"\n%s\n", text);
    else
        snprintf(*source, room,
                 "#line 1 \"" WEFT_TEXT_FILE "\"\n%.*s\n#include <weft/bins.h>\n#line %d\n%*s%s\n",
                 (int)(body - text), text, line, (int)(body - line_start), "", body);
    return WEFT_OK;
}

/* Within one line of a log. */
static const char *find_in_line(const char *line, const char *text)
{
    for (; *line && *line != '\n'; line++)
        if (starts_with(line, text))
            return line;
    return NULL;
}

/* Compilers indent the source that they quote. A linker's errors are not marked as such. */
static bool is_error(const char *line)
{
    return *line != ' ' && (find_in_line(line, "error: ") || find_in_line(line, "error #") ||
                            find_in_line(line, "error   :") || find_in_line(line, "fatal   :") ||
                            find_in_line(line, "undefined reference"));
}

/* The line of the text that a line of a log names, or 0. A C compiler writes FILE:LINE, and NVRTC
 * FILE(LINE) or "line LINE of FILE". `rest` is set to what follows. */
static long place_in(const char *line, const char **rest)
{
    const char *file = find_in_line(line, WEFT_TEXT_FILE);
    if (!file)
        return 0;
    char *end;
    *rest = file + strlen(WEFT_TEXT_FILE);
    if ((**rest == ':' || **rest == '(') && isdigit((unsigned char)(*rest)[1])) {
        long number = strtol(*rest + 1, &end, 10);
        *rest = end + (*end == ')');
        return number;
    }
    const char *words = find_in_line(line, "at line ");
    return words ? strtol(words + strlen("at line "), &end, 10) : 0;
}

/* An error inside one of weft's macros or templates has the text's line in the notes after it. */
static void print_error(FILE *out, const weft_module_options *options, const char *error)
{
    const char *rest = error, *unused;
    long line = starts_with(error, WEFT_TEXT_FILE) ? place_in(error, &rest) : 0;
    for (const char *note = next_line(error); !line && *note && !is_error(note);
         note = next_line(note))
        line = place_in(note, &unused);
    if (line)
        fprintf(out, "%s:%ld%s", options->file, line - 1 + options->line,
                rest == error ? ": " : "");
    fprintf(out, "%.*s\n", (int)strcspn(rest, "\n"), rest);
}

weft_status weft_source_fail(weft_context *context, const weft_module_options *options,
                             const char *log)
{
    char errors[WEFT_MESSAGE_MAX] = "";
    FILE *out = fmemopen(errors, sizeof errors - 1, "w");
    if (!out)
        return weft_fail(context, WEFT_ERROR_MEMORY, "host memory ran out");
    int count = 0;
    for (const char *line = log; *line && count < ERRORS_SHOWN; line = next_line(line))
        if (is_error(line)) {
            print_error(out, options, line);
            count++;
        }
    fclose(out);
    size_t length = strlen(errors);
    if (length && errors[length - 1] == '\n')
        errors[length - 1] = 0;
    return weft_fail(context, WEFT_ERROR_ARGUMENT, "%s", count ? errors : log);
}
