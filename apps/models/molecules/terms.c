/* A run's terms: from a data file or a checkpoint to sets of links with coefficients. */
#include "apps/models/molecules/forces.h"

/* The range of the types in use, up to a bound. */
WEFT_KERNEL(molecules_survey_types, k)
{
    const int32_t *asked = WEFT_ARRAY(k, int32_t, "molecules.survey");
    molecules_terms terms = molecules_terms_of(k, (molecules_kind)asked[0], true);
    for (int slot = 0; slot < terms.links.count; slot++) {
        if (terms.type[slot] > asked[1])
            continue;
        WEFT_MIN(k, "molecules.survey", terms.type[slot]);
        WEFT_MAX(k, "molecules.survey", terms.type[slot]);
    }
}

WEFT_KERNEL(molecules_survey_charges, k)
{
    bool charged = WEFT_VALUE(k, int32_t, "molecules.survey") == WEFT_F64
                       ? WEFT_FIELD(k, double, "charge")[k->row] != 0
                       : WEFT_FIELD(k, float, "charge")[k->row] != 0;
    WEFT_MAX(k, "molecules.survey", charged);
}

#if WEFT_HOST

#include "apps/models/molecules/styles.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", "
#define TYPES_MAX 65536

static const char *const energies[MOLECULES_KINDS] = {"bond_energy", "angle_energy",
                                                      "dihedral_energy"};

/* The kinds of terms come first, in their order. */
static const struct {
    const char *name;
    unsigned part;
} ignorable[] = {{"bonds", WEFT_LAMMPS_BONDS},         {"angles", WEFT_LAMMPS_ANGLES},
                 {"dihedrals", WEFT_LAMMPS_DIHEDRALS}, {"impropers", WEFT_LAMMPS_IMPROPERS},
                 {"charges", WEFT_LAMMPS_CHARGES},     {0}};

static weft_status read_ignored(weft_run *run, unsigned *ignored)
{
    const char *word = weft_run_text(run, "ignore");
    for (*ignored = 0; word && *(word += strspn(word, SEPARATORS));) {
        size_t length = strcspn(word, SEPARATORS), i = 0;
        while (ignorable[i].name &&
               (strncmp(word, ignorable[i].name, length) != 0 || ignorable[i].name[length]))
            i++;
        if (!ignorable[i].name)
            return weft_run_refuse(run,
                                   "ignore takes charges, impropers, dihedrals, angles and bonds, "
                                   "not '%.*s'",
                                   (int)length, word);
        *ignored |= ignorable[i].part;
        word += length;
    }
    return WEFT_OK;
}

/* Charges and impropers are kept too, so that `prepare` refuses them alike from any file. */
weft_status molecules_read(weft_run *run, weft_table *particles, weft_lammps_options options)
{
    WEFT_TRY(read_ignored(run, &options.ignore));
    for (int i = 0; ignorable[i].name; i++)
        options.keep |= ignorable[i].part & ~options.ignore;
    options.keep |= WEFT_LAMMPS_MOLECULES;
    options.lean = true;
    return weft_run_read_lammps(run, particles, &options);
}

static weft_status survey(weft_table *particles, const weft_kernel *kernel, const int32_t *asked,
                          int count, weft_tally *answer)
{
    weft_context *context = weft_table_context(particles);
    WEFT_TRY(weft_value_set(context, "molecules.survey", WEFT_I32, count, WEFT_SCRATCH, asked));
    WEFT_TRY(weft_tally_add(context, "molecules.survey"));
    WEFT_TRY(weft_launch(particles, kernel));
    return weft_tally_take(context, "molecules.survey", answer);
}

/* A list that the input brought. A checkpoint of this model has only those that it never used. */
static weft_table *find_list(weft_run *run, const char *name)
{
    weft_table *list = weft_table_find(weft_run_context(run), name);
    bool fresh = weft_run_origin(run) < WEFT_BRANCHED;
    return fresh && list && weft_table_field(list, "members") ? list : NULL;
}

static weft_status drop_impropers(weft_run *run, unsigned ignored)
{
    weft_table *list = find_list(run, "impropers");
    if (list && weft_table_total(list) && !(ignored & WEFT_LAMMPS_IMPROPERS))
        return weft_run_refuse(run,
                               "%s has impropers, which this model lacks: to leave them out, "
                               "use --set ignore=impropers",
                               weft_run_input(run));
    if (list)
        weft_table_destroy(list);
    return WEFT_OK;
}

/* On rank 0: whether the input is as weft import writes it. */
static weft_status look_at_input(weft_run *run, bool *converted)
{
    weft_file *file;
    WEFT_TRY(weft_file_open(weft_run_context(run), weft_run_input(run), &file));
    const weft_file_info *info = weft_file_describe(file);
    *converted = info->kind == WEFT_FILE_CHECKPOINT && info->numerics_version >= 2;
    weft_file_close(file);
    return WEFT_OK;
}

/* In a user's own HDF5 file, "charge" is a field like any other, which the run loop names. */
static weft_status drop_charges(weft_run *run, weft_table *particles, unsigned ignored)
{
    weft_context *context = weft_run_context(run);
    const weft_field *charge = weft_table_field(particles, "charge");
    if (!charge || weft_run_origin(run) >= WEFT_BRANCHED)
        return WEFT_OK;
    bool from_lammps = weft_run_origin(run) == WEFT_FRESH;
    bool looks = !from_lammps && weft_rank(context) == 0;
    WEFT_TRY(weft_agree(context, looks ? look_at_input(run, &from_lammps) : WEFT_OK));
    MPI_Bcast(&from_lammps, 1, MPI_C_BOOL, 0, weft_comm(context));
    if (!from_lammps)
        return WEFT_OK;
    weft_tally charged;
    WEFT_TRY(survey(particles, &molecules_survey_charges, &(int32_t){charge->type}, 1, &charged));
    if (charged.max > 0 && !(ignored & WEFT_LAMMPS_CHARGES))
        return weft_run_refuse(run,
                               "%s has charges, which this model lacks: to leave them out, "
                               "use --set ignore=charges",
                               weft_run_input(run));
    return weft_table_remove(particles, "charge");
}

/* Declares the kind's set, from its list or from fields, unless the run has no such terms. */
static weft_status declare_set(weft_run *run, weft_table *particles, molecules_kind kind,
                               bool ignored, bool *has)
{
    const term_names *names = &term_kinds[kind];
    weft_table *list = find_list(run, names->many);
    bool listed = list && weft_table_total(list) && !ignored;
    bool held =
        weft_table_field(particles, names->many) && weft_table_field(particles, names->count);
    *has = (listed || held) && !ignored;
    if (*has)
        WEFT_TRY(weft_run_need_numerics(run, 2, names->many));
    weft_links_options options = {.size = sizeof options, .members = term_members(kind)};
    if (listed || held)
        WEFT_TRY(weft_links_add(particles, names->many, &options));
    if (listed) {
        WEFT_TRY(weft_table_add(list, "members", WEFT_U64, options.members, 0));
        if (weft_table_field(list, "type"))
            WEFT_TRY(weft_table_add(list, "type", WEFT_I32, 1, 0));
        WEFT_TRY(weft_links_from_list(particles, names->many, list));
    }
    if (list)
        weft_table_destroy(list);
    if (held && ignored)
        return weft_table_remove(particles, names->many);
    return *has && weft_table_field(particles, names->type)
               ? weft_links_add_field(particles, names->many, "type", WEFT_I32, 1)
               : WEFT_OK;
}

/* The largest type in use up to `bound`, or 0. */
static weft_status largest_type(weft_table *particles, molecules_kind kind, int bound, int *largest)
{
    *largest = 1;
    if (!weft_table_field(particles, term_kinds[kind].type))
        return WEFT_OK;
    weft_tally types;
    WEFT_TRY(survey(particles, &molecules_survey_types, (int32_t[]){kind, bound}, 2, &types));
    if (types.min < 1 || types.max > TYPES_MAX)
        return weft_fail(weft_table_context(particles), WEFT_ERROR_ARGUMENT,
                         "the %s types run from %.0f to %.0f: they must lie from 1 to %d",
                         term_kinds[kind].one, types.min, types.max, TYPES_MAX);
    *largest = (int)weft_max(types.max, 0.0);
    return WEFT_OK;
}

weft_status molecules_set_reals(weft_table *particles, const char *name, int count, double *reals)
{
    bool single = weft_table_box(particles)->bits == 32;
    for (int i = 0; single && i < count; i++)
        memcpy((char *)reals + (size_t)i * sizeof(float), &(float){(float)reals[i]}, sizeof(float));
    return weft_value_set(weft_table_context(particles), name, single ? WEFT_F32 : WEFT_F64, count,
                          WEFT_SCRATCH, reals);
}

/* A type that no term has needs no coefficients. */
static weft_status fill_coefficients(weft_run *run, weft_table *particles, const term_style *style,
                                     int types, double (*table)[MOLECULES_COEFFICIENTS])
{
    for (int type = types; type > 0;) {
        if (!term_coefficients(run, style, type, table[type - 1])) {
            term_coefficients_convert(style, table[--type]);
            continue;
        }
        int used;
        WEFT_TRY(largest_type(particles, style->kind, type, &used));
        if (used == type)
            return term_refuse_type(run, style, type);
        type = used;
    }
    char name[WEFT_NAME_MAX + 1];
    snprintf(name, sizeof name, "molecules.%s", term_kinds[style->kind].one);
    return molecules_set_reals(particles, name, types * MOLECULES_COEFFICIENTS, (double *)table);
}

/* Gives the kind's byte of the plan. */
static weft_status derive_kind(weft_run *run, weft_table *particles, molecules_kind kind,
                               uint32_t *plan)
{
    const term_style *style;
    int types, declared = term_types_declared(run, kind);
    WEFT_TRY(term_style_choose(run, kind, &style));
    WEFT_TRY(largest_type(particles, kind, INT32_MAX, &types));
    types = types > 1 ? types : 1;
    WEFT_TRY(term_parameters_review(run, kind, style, declared > types ? declared : types));
    *plan = style->code | (types > 1 ? MOLECULES_TYPED : 0);
    if (types == 1 && weft_table_field(particles, term_kinds[kind].type))
        WEFT_TRY(weft_table_remove(particles, term_kinds[kind].type));

    double(*table)[MOLECULES_COEFFICIENTS] = calloc((unsigned)types, sizeof *table);
    if (!table)
        return weft_fail(weft_run_context(run), WEFT_ERROR_MEMORY, "out of host memory");
    weft_status status = fill_coefficients(run, particles, style, types, table);
    free(table);
    return status;
}

static weft_status derive_weights(weft_run *run, weft_table *particles, const char *preset,
                                  molecules *found)
{
    const char *given = weft_run_text(run, "special"), *text = given ? given : preset;
    const char *rest = text;
    double weights[3];
    bool valid = true;
    for (int i = 0; i < 3; i++) {
        char *end;
        weights[i] = strtod(rest, &end);
        valid = valid && end != rest && weights[i] >= 0 && weights[i] <= 1;
        rest = end + strspn(end, SEPARATORS);
        valid = valid && (rest != end || i == 2);
        if (weights[i] != 1 && found->has[MOLECULES_BONDS])
            found->special_depth = i + 1;
    }
    if (!valid || *rest)
        return weft_run_refuse(
            run, "special takes three weights from 0 to 1, such as 0,0,0.5, not '%.80s'", text);
    if (!found->has[MOLECULES_BONDS] && weft_run_given(run, "special"))
        weft_run_notice(run, "special does nothing: there are no bonds");
    return found->special_depth ? molecules_set_reals(particles, "molecules.weights", 3, weights)
                                : WEFT_OK;
}

static weft_status prepare_log(weft_run *run)
{
    weft_context *context = weft_run_context(run);
    for (int kind = 0; kind < MOLECULES_KINDS; kind++) {
        WEFT_TRY(weft_tally_add(context, energies[kind]));
        WEFT_TRY(weft_run_add_observable(run, energies[kind]));
    }
    return weft_tally_add(context, "bond_virial");
}

weft_status molecules_prepare(weft_run *run, weft_table *particles, const char *special,
                              molecules *found)
{
    unsigned ignored;
    uint32_t plan = 0;
    *found = (molecules){0};
    WEFT_TRY(read_ignored(run, &ignored));
    WEFT_TRY(drop_impropers(run, ignored));
    WEFT_TRY(drop_charges(run, particles, ignored));
    for (molecules_kind kind = 0; kind < MOLECULES_KINDS; kind++) {
        uint32_t byte = 0;
        bool *has = &found->has[kind];
        WEFT_TRY(declare_set(run, particles, kind, ignored & ignorable[kind].part, has));
        WEFT_TRY(*has ? derive_kind(run, particles, kind, &byte)
                      : term_parameters_review(run, kind, NULL, 0));
        plan |= byte << 8 * kind;
    }
    const weft_field *molecule = weft_table_field(particles, "molecule");
    if (plan && molecule) /* carried along, for weft export */
        WEFT_TRY(weft_table_add(particles, "molecule", molecule->type, molecule->width, 0));
    WEFT_TRY(derive_weights(run, particles, special, found));
    plan |= (uint32_t)found->special_depth << MOLECULES_DEPTH_SHIFT;
    WEFT_TRY(
        weft_value_set(weft_run_context(run), "molecules.plan", WEFT_U32, 1, WEFT_SCRATCH, &plan));
    return plan ? prepare_log(run) : WEFT_OK;
}

weft_status molecules_observe(weft_table *particles, const molecules *found, weft_take *takes,
                              int count, double *columns, double *energy, double *virial)
{
    weft_tally tallies[MOLECULES_TALLIES] = {0};
    bool any = molecules_any(found);
    for (int i = 0; any && i < MOLECULES_TALLIES; i++)
        takes[count++] =
            (weft_take){i < MOLECULES_KINDS ? energies[i] : "bond_virial", .tally = &tallies[i]};
    WEFT_TRY(weft_tallies_take(weft_table_context(particles), takes, count));
    *energy = 0;
    for (int kind = 0; any && kind < MOLECULES_KINDS; kind++) {
        columns[kind] = tallies[kind].sum / weft_max((double)weft_table_total(particles), 1.0);
        *energy += tallies[kind].sum;
    }
    *virial = tallies[MOLECULES_KINDS].sum;
    return WEFT_OK;
}

#endif
