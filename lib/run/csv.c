/* Cells of CSV. */
#include "lib/run/run.h"

#include <string.h>

void weft_csv_put(FILE *file, const char *text)
{
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    fputs(quote, file);
    for (; *text; text++)
        fprintf(file, "%c%s", *text, *text == '"' ? "\"" : "");
    fputs(quote, file);
}

size_t weft_csv_cell_length(const char *text)
{
    size_t length = 0;
    for (bool quoted = false; text[length] && (quoted || !strchr(",\n", text[length])); length++)
        quoted ^= text[length] == '"';
    return length;
}
