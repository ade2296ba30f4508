/* A LAMMPS data file, in the plainest atom style that holds the table. */
#include "apps/commands/commands.h"
#include "apps/formats/lammps_topology.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* LAMMPS packs three image flags into 32 bits, unless it is built with -DLAMMPS_BIGBIG. */
#define IMAGE_LIMIT 512

typedef struct data_file {
    FILE *out;
    /* Each is NULL unless it is written. Only spheres have the last three. */
    const export_column *id, *type, *velocity, *image, *molecule, *charge, *radius, *mass, *spin;
    term_set terms[TERM_KINDS];
    const char *style;
    bool molecular; /* the style has molecule ids */
    int64_t types;
    double least[3], most[3];
    bool spheres_are_sound;
    int64_t far_image; /* the first flag beyond the limit; otherwise 0 */
} data_file;

static bool has_shape(const export_column *column, int width, bool whole)
{
    return column->field->width == width && !(whole && is_real(column->field->type));
}

/* A field with another shape than LAMMPS's means something else, and is left out. */
static const export_column *find_optional(const export_source *source, const char *name, int width,
                                          bool whole)
{
    const export_column *column = export_find(source, name);
    return column && has_shape(column, width, whole) ? column : NULL;
}

static weft_status find_column(const export_source *source, const char *name, int width, bool whole,
                               const export_column **column)
{
    *column = export_find(source, name);
    if (*column && !has_shape(*column, width, whole))
        return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                         "LAMMPS needs the field '%s' to have %d %s a row", name, width,
                         whole ? "integer(s)" : "number(s)");
    return WEFT_OK;
}

static long double cell_at(const export_column *column, int64_t index, int64_t otherwise)
{
    return column ? number_at(column->field->type, column->data, (size_t)index) : otherwise;
}

static weft_status survey(const export_source *source, void *data)
{
    data_file *file = data;
    for (int64_t row = 0; row < source->count; row++) {
        long double id = cell_at(file->id, row, source->first + row + 1);
        long double type = cell_at(file->type, row, 1);
        if (id < 1 || id > INT64_MAX || type < 1 || type > INT32_MAX)
            return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                             "id %.0Lf has type %.0Lf, but LAMMPS needs ids and types that are "
                             "positive signed integers",
                             id, type);
        if (type > file->types)
            file->types = (int64_t)type;
        file->spheres_are_sound &=
            cell_at(file->radius, row, -1) >= 0 && cell_at(file->mass, row, 0) > 0;
        for (int axis = 0; !file->far_image && axis < source->position->width; axis++) {
            long double flag = cell_at(file->image, row * source->position->width + axis, 0);
            file->far_image = flag < -IMAGE_LIMIT || flag >= IMAGE_LIMIT ? (int64_t)flag : 0;
        }
        for (int axis = 0; axis < 3; axis++) {
            file->least[axis] = fmin(file->least[axis], source->points[row][axis]);
            file->most[axis] = fmax(file->most[axis], source->points[row][axis]);
        }
    }
    return WEFT_OK;
}

/* LAMMPS loses atoms outside the box, so an open axis grows to hold them all. */
static void write_bounds(const data_file *file, const weft_box *box, int axis)
{
    bool given = box && axis < box->dimensions;
    double lower = given ? box->lower[axis] : -0.5, upper = given ? box->upper[axis] : 0.5;
    if (!given || box->open[axis]) {
        lower = file->least[axis] <= lower ? file->least[axis] - 0.5 : lower;
        upper = file->most[axis] >= upper ? file->most[axis] + 0.5 : upper;
    }
    fprintf(file->out, "%s %s %clo %chi\n", real_format(lower).text, real_format(upper).text,
            'x' + axis, 'x' + axis);
}

/* The value "mass" has an element for each type, from type 1. Without it, masses are 1. */
static weft_status write_masses(const export_source *source, const data_file *file,
                                const weft_file_field *mass)
{
    double *masses;
    weft_status status = export_value(source, mass, WEFT_F64, (void **)&masses);
    fputs("\nMasses\n\n", file->out);
    for (int64_t type = 0; type < file->types; type++)
        fprintf(file->out, "%" PRId64 " %s\n", type + 1,
                real_format(mass && masses && type < mass->width ? masses[type] : 1).text);
    free(masses);
    return status;
}

static void write_id(const export_source *source, const data_file *file, int64_t row)
{
    fprintf(file->out, "%" PRId64, (int64_t)cell_at(file->id, row, source->first + row + 1));
}

/* The density is a short number if that gives the same mass. A point has its mass there. */
static void write_sphere(const data_file *file, int64_t row)
{
    double diameter = 2 * (double)cell_at(file->radius, row, 0);
    double mass = (double)cell_at(file->mass, row, 0);
    number_text across = file->radius->field->type == WEFT_F32
                             ? number_format(WEFT_F32, &(float){(float)diameter}, 0)
                             : real_format(diameter);
    double r = strtod(across.text, NULL) / 2, volume = r > 0 ? 4 * M_PI / 3 * r * r * r : 1;
    number_text density;
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(density.text, sizeof density.text, "%.*g", digits, mass / volume);
        double again = volume * strtod(density.text, NULL);
        if (file->mass->field->type == WEFT_F32 ? (float)again == (float)mass : again == mass)
            break;
    }
    fprintf(file->out, " %s %s", across.text, density.text);
}

static weft_status write_atoms(const export_source *source, void *data)
{
    const data_file *file = data;
    if (source->first == 0)
        fprintf(file->out, "\nAtoms # %s\n\n", file->style);
    for (int64_t row = 0; row < source->count; row++) {
        write_id(source, file, row);
        if (file->molecular)
            fprintf(file->out, " %.0Lf", cell_at(file->molecule, row, 0));
        fprintf(file->out, " %d", (int)cell_at(file->type, row, 1));
        if (file->charge)
            export_print(file->out, file->charge, row);
        if (file->radius)
            write_sphere(file, row);
        export_print_point(file->out, source->points[row]);
        if (file->image)
            export_print_vector(file->out, file->image, row);
        fputc('\n', file->out);
    }
    return WEFT_OK;
}

static weft_status write_velocities(const export_source *source, void *data)
{
    const data_file *file = data;
    if (source->first == 0)
        fputs("\nVelocities\n\n", file->out);
    for (int64_t row = 0; row < source->count; row++) {
        write_id(source, file, row);
        export_print_vector(file->out, file->velocity, row);
        if (file->radius)
            export_print_vector(file->out, file->spin, row);
        fputc('\n', file->out);
    }
    return WEFT_OK;
}

static weft_status find_columns(const export_source *source, data_file *file)
{
    int dimensions = source->position->width;
    file->molecule = find_optional(source, "molecule", 1, true);
    file->charge = find_optional(source, "charge", 1, false);
    file->radius = find_optional(source, "radius", 1, false);
    file->mass = find_optional(source, "mass", 1, false);
    file->spin = find_optional(source, "angular_velocity", 3, false);
    WEFT_TRY(find_column(source, "id", 1, true, &file->id));
    WEFT_TRY(find_column(source, "type", 1, true, &file->type));
    WEFT_TRY(find_column(source, "velocity", dimensions, false, &file->velocity));
    return find_column(source, "image", dimensions, true, &file->image);
}

/* No one style has both spheres and terms, and then the terms are kept. */
static void choose_style(data_file *file)
{
    const term_set *terms = file->terms;
    bool torsions = terms[DIHEDRALS].types || terms[IMPROPERS].types;
    bool any_terms = terms[BONDS].types || terms[ANGLES].types || torsions;
    if (file->radius && file->mass && file->spheres_are_sound && !any_terms) {
        file->style = "sphere";
        file->molecule = file->charge = NULL;
        return;
    }
    file->radius = file->mass = file->spin = NULL;
    file->molecular = any_terms || file->molecule;
    if (!file->molecular)
        file->style = file->charge ? "charge" : "atomic";
    else if (file->charge)
        file->style = "full";
    else if (torsions || !any_terms)
        file->style = "molecular";
    else
        file->style = terms[ANGLES].types ? "angle" : "bond";
}

static bool is_written(const data_file *file, const export_column *column)
{
    const export_column *const own[] = {file->id,     file->type,     file->velocity,
                                        file->image,  file->molecule, file->charge,
                                        file->radius, file->mass,     file->spin};
    bool found = false;
    for (size_t i = 0; i < sizeof own / sizeof(void *); i++)
        found |= column == own[i];
    for (const term_set *set = file->terms; set < file->terms + TERM_KINDS; set++)
        found |= column == set->links || column == set->link_counts || column == set->link_types;
    return found;
}

static void give_notices(const export_source *source, const data_file *file)
{
    char names[512] = "";
    for (int c = 0; c < source->column_count; c++) {
        size_t used = strlen(names);
        if (!is_written(file, &source->columns[c]))
            snprintf(names + used, sizeof names - used, "%s'%s'", used ? ", " : "",
                     source->columns[c].field->name);
    }
    if (*names)
        complain("the atom style %s has no place for these fields: %s", file->style, names);
    if (file->far_image)
        complain("an image flag is %" PRId64 ": LAMMPS misreads any outside %d to %d, unless it is "
                 "built with -DLAMMPS_BIGBIG",
                 file->far_image, -IMAGE_LIMIT, IMAGE_LIMIT - 1);
}

static void write_header(const export_source *source, const data_file *file)
{
    FILE *out = file->out;
    fprintf(out, "LAMMPS data file from weft, step %" PRId64 "\n\n",
            weft_file_describe(source->file)->step);
    fprintf(out, "%" PRId64 " atoms\n%" PRId64 " atom types\n", source->table->rows, file->types);
    for (const term_set *set = file->terms; set < file->terms + TERM_KINDS; set++)
        if (set->types)
            fprintf(out, "%" PRId64 " %s\n%" PRId64 " %s types\n", set->count, set->plural,
                    set->types, set->name);
    fputc('\n', out);
    for (int axis = 0; axis < 3; axis++)
        write_bounds(file, source->table->box, axis);
    if (export_is_tilted(source)) {
        const double *tilt = source->table->box->tilt;
        fprintf(out, "%s %s %s xy xz yz\n", real_format(tilt[0]).text, real_format(tilt[1]).text,
                real_format(tilt[2]).text);
    }
}

static weft_status write_data(export_source *source, void *out)
{
    const weft_file_field *mass =
        weft_file_field_find(weft_file_describe(source->file)->values, "mass");
    data_file file = {.out = out,
                      .least = {HUGE_VAL, HUGE_VAL, HUGE_VAL},
                      .most = {-HUGE_VAL, -HUGE_VAL, -HUGE_VAL},
                      .spheres_are_sound = true};
    int64_t with_masses = mass ? mass->width : 1;
    WEFT_TRY(declared_types(source, "atom", &file.types));
    file.types = with_masses > file.types ? with_masses : file.types;
    WEFT_TRY(find_columns(source, &file));
    WEFT_TRY(export_scan(source, survey, &file));
    WEFT_TRY(find_terms(source, file.id, file.terms));
    choose_style(&file);
    give_notices(source, &file);

    write_header(source, &file);
    if (!file.radius)
        WEFT_TRY(write_masses(source, &file, mass));
    WEFT_TRY(write_coeffs(source, file.types, file.terms, out));
    WEFT_TRY(export_scan(source, write_atoms, &file));
    if (file.velocity || file.spin)
        WEFT_TRY(export_scan(source, write_velocities, &file));
    for (int kind = 0; kind < TERM_KINDS; kind++)
        WEFT_TRY(write_terms(source, file.id, &file.terms[kind], out));
    return WEFT_OK;
}

weft_status export_lammps(export_frames *frames, const char *path)
{
    return export_text(frames, path, write_data);
}
