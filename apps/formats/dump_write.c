/* A LAMMPS dump: id type x y z ix iy iz, and then the other fields, under LAMMPS's names where it
 * has them. The time is the last column, since MDAnalysis cannot read an ITEM: TIME. */
#include "apps/formats/export.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct dump {
    FILE *out;
    const export_column *id, *type, *image; /* each may be NULL */
    double least[3], most[3];
    number_text time;
} dump;

static const export_column *find_whole(const export_source *source, const char *name, int width)
{
    const export_column *column = export_find(source, name);
    return column && column->field->width == width && !is_real(column->field->type) ? column : NULL;
}

static bool is_other(const dump *d, const export_column *column)
{
    return column != d->id && column != d->type && column != d->image;
}

/* A name of the user's is one word, and gets the prefix by which LAMMPS marks a custom property. */
static void write_names(const export_source *source, const export_column *column, FILE *out)
{
    static const char *const known[][2] = {{"velocity", "v"},   {"force", "f"},
                                           {"molecule", "mol"}, {"charge", "q"},
                                           {"mass", "mass"},    {"radius", "radius"}};
    const weft_file_field *field = column->field;
    for (int i = 0; i < field->width; i++) {
        int k = 0;
        while (k < 6 && (strcmp(field->name, known[k][0]) != 0 ||
                         (k < 2 ? !export_is_vector(source, column) : field->width != 1)))
            k++;
        if (k < 6) {
            fprintf(out, " %s%.*s", known[k][1], k < 2, &"xyz"[i]);
            continue;
        }
        fprintf(out, " %c%s_", is_real(field->type) ? 'd' : 'i', field->width > 1 ? "2" : "");
        for (const char *byte = field->name; *byte; byte++)
            fputc(isalnum((unsigned char)*byte) ? *byte : '_', out);
        if (field->width > 1)
            fprintf(out, "[%d]", i + 1);
    }
}

static weft_status survey(const export_source *source, void *data)
{
    dump *d = data;
    for (int64_t row = 0; row < source->count; row++) {
        for (int axis = 0; axis < source->position->width; axis++) {
            d->least[axis] = fmin(d->least[axis], source->points[row][axis]);
            d->most[axis] = fmax(d->most[axis], source->points[row][axis]);
        }
    }
    return WEFT_OK;
}

/* A tilted box is given by the bounds around it. Without a box, they are those of the rows. */
static weft_status write_box(export_source *source, dump *d)
{
    const weft_box none = {.dimensions = source->position->width, .open = {true, true, true}};
    const weft_box *box = source->table->box ? source->table->box : &none;
    for (int axis = 0; axis < 3; axis++) {
        d->least[axis] = axis < box->dimensions ? box->lower[axis] : -0.5;
        d->most[axis] = axis < box->dimensions ? box->upper[axis] : 0.5;
    }
    if (box == &none)
        WEFT_TRY(export_scan(source, survey, d));
    const double *tilt = box->tilt;
    const double below[3] = {fmin(tilt[0], 0) + fmin(tilt[1], 0), fmin(tilt[2], 0), 0};
    const double above[3] = {fmax(tilt[0], 0) + fmax(tilt[1], 0), fmax(tilt[2], 0), 0};
    fprintf(d->out, "ITEM: BOX BOUNDS%s", export_is_tilted(source) ? " xy xz yz" : "");
    for (int axis = 0; axis < 3; axis++)
        fputs(box->open[axis] ? " ff" : " pp", d->out);
    for (int axis = 0; axis < 3; axis++) {
        fprintf(d->out, "\n%s %s", real_format(d->least[axis] + below[axis]).text,
                real_format(d->most[axis] + above[axis]).text);
        if (export_is_tilted(source))
            fprintf(d->out, " %s", real_format(tilt[axis]).text);
    }
    return WEFT_OK;
}

static weft_status write_rows(const export_source *source, void *data)
{
    const dump *d = data;
    for (int64_t row = 0; row < source->count; row++) {
        if (d->id)
            fputs(number_format(d->id->field->type, d->id->data, (size_t)row).text, d->out);
        else
            fprintf(d->out, "%" PRId64, source->first + row + 1);
        if (d->type)
            export_print(d->out, d->type, row);
        else
            fputs(" 1", d->out);
        export_print_point(d->out, source->points[row]);
        export_print_vector(d->out, d->image, row);
        for (int c = 0; c < source->column_count; c++)
            if (is_other(d, &source->columns[c]))
                export_print(d->out, &source->columns[c], row);
        if (!isnan(source->time))
            fprintf(d->out, " %s", d->time.text);
        fputc('\n', d->out);
    }
    return WEFT_OK;
}

static weft_status write_frame(export_source *source, void *out)
{
    dump d = {.out = out,
              .id = find_whole(source, "id", 1),
              .type = find_whole(source, "type", 1),
              .image = find_whole(source, "image", source->position->width)};
    d.time = real_format(source->time);
    fprintf(out, "ITEM: TIMESTEP\n%" PRId64 "\nITEM: NUMBER OF ATOMS\n%" PRId64 "\n",
            weft_file_describe(source->file)->step, source->table->rows);
    WEFT_TRY(write_box(source, &d));
    fputs("\nITEM: ATOMS id type x y z ix iy iz", out);
    for (int c = 0; c < source->column_count; c++)
        if (is_other(&d, &source->columns[c]))
            write_names(source, &source->columns[c], out);
    fputs(isnan(source->time) ? "\n" : " d_time\n", out);
    return export_scan(source, write_rows, &d);
}

weft_status export_dump(export_frames *frames, const char *path)
{
    return export_text(frames, path, write_frame);
}
