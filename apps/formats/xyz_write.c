/* Extended XYZ. Every field is a property of its own name, and velocities and forces are also
 * written under the names that ASE and OVITO know. */
#include "apps/formats/export.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct property_name {
    char text[WEFT_NAME_MAX + 1];
} property_name;

typedef struct frame {
    FILE *out;
    /* OVITO takes the first of "type" and "species" as the particles' type, so "type" leads. */
    const export_column *type;
    /* The columns behind "velo" (OVITO's), "momenta" with "masses" (ASE's), and "forces". Each is
     * NULL if there is none, or if a field has that name itself. */
    const export_column *velo, *momenta, *forces;
    const export_column *mass;
    double *type_masses; /* the value "mass", for types from 1 to `types`; or NULL */
    int types;
} frame;

/* The list of properties has no way to quote a name. */
static property_name name_of(const export_column *column)
{
    property_name name = {0};
    const char *given = column->field->name;
    for (int i = 0; given[i]; i++)
        name.text[i] = isalnum((unsigned char)given[i]) ? given[i] : (char)'_';
    return name;
}

static weft_status check_names(const export_source *source)
{
    for (int c = 0; c < source->column_count; c++) {
        property_name name = name_of(&source->columns[c]);
        bool taken = strcmp(name.text, "species") == 0 || strcmp(name.text, "pos") == 0;
        for (int earlier = 0; earlier < c; earlier++)
            taken = taken || strcmp(name.text, name_of(&source->columns[earlier]).text) == 0;
        if (taken)
            return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                             "field '%s' would be the second XYZ property named '%s'",
                             source->columns[c].field->name, name.text);
    }
    return WEFT_OK;
}

static void write_numbers(FILE *out, const char *key, const double *numbers, int count)
{
    fprintf(out, "%s=", key);
    for (int i = 0; i < count; i++)
        fprintf(out, "%c%s", i ? ' ' : '"', real_format(numbers[i]).text);
    fputs("\" ", out);
}

static void write_box(FILE *out, const weft_box *box)
{
    export_cell cell = export_cell_of(box);
    write_numbers(out, "Lattice", (const double *)cell.edges, 9);
    write_numbers(out, "Origin", cell.origin, 3);
    fprintf(out, "pbc=\"%c %c %c\" ", "TF"[box->open[0]], "TF"[box->open[1]],
            "TF"[box->open[2] || box->dimensions == 2]);
}

static const export_column *find_vector(const export_source *source, const char *name,
                                        const char *alias)
{
    const export_column *column = export_find(source, name);
    return column && export_is_vector(source, column) && !export_find(source, alias) ? column
                                                                                     : NULL;
}

static const export_column *find_scalar(const export_source *source, const char *name)
{
    const export_column *column = export_find(source, name);
    return column && column->field->width == 1 ? column : NULL;
}

static double mass_of(const frame *f, size_t row)
{
    if (f->mass)
        return (double)number_at(f->mass->field->type, f->mass->data, row);
    long double type = f->type ? number_at(f->type->field->type, f->type->data, row) : 1;
    return type >= 1 && type <= f->types ? f->type_masses[(int)type - 1] : 1;
}

static void write_momentum(const frame *f, size_t row)
{
    const weft_file_field *field = f->momenta->field;
    double mass = mass_of(f, row), momentum[3] = {0};
    for (size_t axis = 0, width = (size_t)field->width; axis < width; axis++)
        momentum[axis] =
            mass * (double)number_at(field->type, f->momenta->data, row * width + axis);
    export_print_point(f->out, momentum);
    fprintf(f->out, " %s", real_format(mass).text);
}

static weft_status write_rows(const export_source *source, void *data)
{
    const frame *f = data;
    FILE *out = f->out;
    for (int64_t row = 0; row < source->count; row++) {
        fputs(f->type ? number_format(f->type->field->type, f->type->data, (size_t)row).text : "X",
              out);
        export_print_point(out, source->points[row]);
        if (f->type)
            fputs(" X", out);
        for (int c = 0; c < source->column_count; c++)
            if (&source->columns[c] != f->type)
                export_print(out, &source->columns[c], row);
        if (f->velo)
            export_print_vector(out, f->velo, row);
        if (f->momenta)
            write_momentum(f, (size_t)row);
        if (f->forces)
            export_print_vector(out, f->forces, row);
        fputc('\n', out);
    }
    return WEFT_OK;
}

static void write_properties(const export_source *source, const frame *f)
{
    fputs(f->type ? "Properties=type:I:1:pos:R:3:species:S:1" : "Properties=species:S:1:pos:R:3",
          f->out);
    for (int c = 0; c < source->column_count; c++) {
        const export_column *column = &source->columns[c];
        if (column != f->type)
            fprintf(f->out, ":%s:%c:%d", name_of(column).text,
                    is_real(column->field->type) ? 'R' : 'I', column->field->width);
    }
    fprintf(f->out, "%s%s%s", f->velo ? ":velo:R:3" : "",
            f->momenta ? ":momenta:R:3:masses:R:1" : "", f->forces ? ":forces:R:3" : "");
}

static weft_status write_frame(export_source *source, void *out)
{
    WEFT_TRY(check_names(source));
    const weft_file_info *info = weft_file_describe(source->file);
    const weft_file_field *masses = weft_file_field_find(info->values, "mass");
    const export_column *type = find_scalar(source, "type");
    frame f = {.out = out,
               .type = type && !is_real(type->field->type) ? type : NULL,
               .velo = find_vector(source, "velocity", "velo"),
               .momenta = export_find(source, "masses")
                              ? NULL
                              : find_vector(source, "velocity", "momenta"),
               .forces = find_vector(source, "force", "forces"),
               .mass = find_scalar(source, "mass"),
               .types = masses ? masses->width : 0};
    fprintf(out, "%" PRId64 "\n", source->table->rows);
    if (source->table->box)
        write_box(out, source->table->box);
    write_properties(source, &f);
    fprintf(out, " step=%" PRId64, info->step);
    if (!isnan(source->time))
        fprintf(out, " time=%s", real_format(source->time).text);
    fputc('\n', out);
    weft_status status = export_value(source, masses, WEFT_F64, (void **)&f.type_masses);
    if (status == WEFT_OK)
        status = export_scan(source, write_rows, &f);
    free(f.type_masses);
    return status;
}

weft_status export_xyz(export_frames *frames, const char *path)
{
    return export_text(frames, path, write_frame);
}
