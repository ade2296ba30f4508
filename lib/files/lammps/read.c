/* From the ranks' shares of a LAMMPS data file to tables. */
#include "lib/files/lammps/share.h"

#include "lib/comm/transport.h"
#include "lib/files/checkpoint/file.h"
#include "lib/state/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Rows keep their line numbers through the sort, for messages about their ids. */
#define LINE_FIELD "weft.line"

enum {
    BATCH = 4096 /* rows in one copy to or from a table */
};

typedef struct reader {
    lammps_share share;
    weft_context *context;
    weft_table *table, *velocity_table;
    uint64_t batch[4 * BATCH];
} reader;

static int64_t batch_rows(int64_t rows, int64_t first)
{
    return rows - first < BATCH ? rows - first : BATCH;
}

static bool keeps(const reader *r, unsigned part)
{
    return r->share.summary.kept & part;
}

/* Adds the crossings that storing the position will make to the row's image flags. */
static weft_status wrap(const reader *r, lammps_atom *atom)
{
    const weft_box *box = &r->table->box;
    for (int axis = 0; axis < box->dimensions; axis++) {
        uint64_t raw = 0;
        int32_t turns = 0;
        double x = atom->position[axis];
        if (!weft_frame_encode(&r->table->frame, axis, atom->position, &raw, &turns) ||
            __builtin_add_overflow(atom->image[axis], turns, &atom->image[axis]))
            return lammps_refuse(&r->share, atom->line, "%c = %g is too far outside the box",
                                 'x' + axis, x);
        if (box->open[axis])
            atom->image[axis] = 0; /* as LAMMPS does */
    }
    return WEFT_OK;
}

/* Leaves the chosen reading of each atom in type[0] and charge[0]. */
static weft_status finish_atoms(reader *r, int64_t *any_image)
{
    const lammps_summary *summary = &r->share.summary;
    const lammps_list *list = &r->share.lists[LAMMPS_ATOM];
    weft_box box = r->share.box;
    memcpy(box.lower, summary->lower, sizeof box.lower);
    memcpy(box.upper, summary->upper, sizeof box.upper);
    memcpy(box.tilt, summary->tilt, sizeof box.tilt);
    if (weft_table_add_position(r->table, &box) != WEFT_OK)
        return lammps_refuse(&r->share, 0, "%s", weft_error(r->context));
    for (int64_t i = 0; i < list->count; i++) {
        lammps_atom *atom = (lammps_atom *)list->rows + i;
        int32_t type = atom->type[summary->style.molecule];
        atom->type[0] = type < 0 ? summary->label_type[-1 - type] : type;
        atom->charge[0] = atom->charge[summary->style.molecule];
        WEFT_TRY(wrap(r, atom));
        for (int axis = 0; axis < box.dimensions; axis++)
            *any_image |= atom->image[axis] != 0;
    }
    return WEFT_OK;
}

/* Copies the member at `offset` of each row into a field that exists. */
static weft_status write_field(reader *r, weft_table *table, const lammps_list *list,
                               const char *name, weft_type type, size_t offset)
{
    size_t bytes = (size_t)weft_table_field(table, name)->width * weft_type_size(type);
    for (int64_t first = 0; first < list->count; first += BATCH) {
        int64_t count = batch_rows(list->count, first);
        for (int64_t i = 0; i < count; i++)
            memcpy((char *)r->batch + (size_t)i * bytes,
                   list->rows + (size_t)(first + i) * list->row_bytes + offset, bytes);
        WEFT_TRY(weft_table_write(table, name, type, first, count, r->batch));
    }
    return WEFT_OK;
}

/* A field that the caller has declared keeps its flags. */
static weft_status declare(weft_table *table, const char *name, weft_type type, int width)
{
    const weft_field *known = weft_table_field(table, name);
    return weft_table_add(table, name, type, width, known ? known->flags : 0);
}

static weft_status add_field(reader *r, weft_table *table, const lammps_list *list,
                             const char *name, weft_type type, int width, size_t offset)
{
    WEFT_TRY(declare(table, name, type, width));
    return write_field(r, table, list, name, type == WEFT_F32 ? WEFT_F64 : type, offset);
}

static weft_status fill_atoms(reader *r, bool images)
{
    const lammps_list *list = &r->share.lists[LAMMPS_ATOM];
    weft_type real = r->share.options.precision;
    int dimensions = r->share.box.dimensions;
    const struct {
        bool wanted;
        const char *name;
        weft_type type;
        int width;
        size_t offset;
    } fields[] = {
        {true, "id", WEFT_U64, 1, offsetof(lammps_atom, id)},
        {true, LINE_FIELD, WEFT_I64, 1, offsetof(lammps_atom, line)},
        {true, "type", WEFT_I32, 1, offsetof(lammps_atom, type)},
        {images, "image", WEFT_I32, dimensions, offsetof(lammps_atom, image)},
        {keeps(r, WEFT_LAMMPS_MOLECULES), "molecule", WEFT_I64, 1, offsetof(lammps_atom, molecule)},
        {keeps(r, WEFT_LAMMPS_CHARGES), "charge", real, 1, offsetof(lammps_atom, charge)},
        {keeps(r, WEFT_LAMMPS_SPHERES), "radius", real, 1, offsetof(lammps_atom, radius)},
        {keeps(r, WEFT_LAMMPS_SPHERES), "mass", real, 1, offsetof(lammps_atom, mass)},
    };
    /* Positions come first, so that the flags replace whatever their wrapping has counted. */
    WEFT_TRY(write_field(r, r->table, list, "position", WEFT_F64, offsetof(lammps_atom, position)));
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        if (fields[i].wanted)
            WEFT_TRY(add_field(r, r->table, list, fields[i].name, fields[i].type, fields[i].width,
                               fields[i].offset));
    return WEFT_OK;
}

static weft_status refuse_row(reader *r, weft_table *table, int64_t row, const char *complaint)
{
    uint64_t id = 0;
    int64_t line = 0;
    WEFT_TRY(weft_table_read(table, "id", WEFT_U64, row, 1, &id));
    WEFT_TRY(weft_table_read(table, LINE_FIELD, WEFT_I64, row, 1, &line));
    return lammps_refuse(&r->share, line, "atom id %" PRIu64 " %s", id, complaint);
}

/* Ids are positive, so 0 can stand for none before the first. */
static weft_status find_repeat(reader *r, weft_table *table, uint64_t before, const char *complaint)
{
    for (int64_t row = 0; row < table->rows; row++) {
        if (row % BATCH == 0)
            WEFT_TRY(weft_table_read(table, "id", WEFT_U64, row, batch_rows(table->rows, row),
                                     r->batch));
        if (r->batch[row % BATCH] == before)
            return refuse_row(r, table, row, complaint);
        before = r->batch[row % BATCH];
    }
    return WEFT_OK;
}

static weft_status sort_distinct(reader *r, weft_table *table, const char *complaint)
{
    weft_context *context = r->context;
    WEFT_TRY(weft_table_sort(table, "id"));
    uint64_t last = 0, before = 0, *lasts = NULL;
    weft_status status = weft_host_alloc(context, (size_t)context->ranks, sizeof *lasts, &lasts);
    if (status == WEFT_OK && table->rows)
        status = weft_table_read(table, "id", WEFT_U64, table->rows - 1, 1, &last);
    status = weft_agree(context, status);
    if (status == WEFT_OK)
        status = weft_host_allgather(context, &last, sizeof last, lasts);
    for (int rank = 0; status == WEFT_OK && rank < context->rank; rank++)
        before = lasts[rank] ? lasts[rank] : before;
    free(lasts);
    WEFT_TRY(status);
    return weft_agree(context, find_repeat(r, table, before, complaint));
}

static weft_status place_atoms(reader *r)
{
    weft_context *context = r->context;
    int64_t any_image = 0;
    WEFT_TRY(weft_agree(context, finish_atoms(r, &any_image)));
    WEFT_TRY(weft_host_allreduce(context, &any_image, 1, WEFT_REDUCE_MAX));
    WEFT_TRY(weft_table_resize(r->table, r->share.lists[LAMMPS_ATOM].count));
    WEFT_TRY(weft_agree(context, fill_atoms(r, any_image)));
    return sort_distinct(r, r->table, "has a second row in Atoms");
}

/* The two tables have as many rows, sorted and split alike, so their ids must match row by row. */
static weft_status match_velocities(reader *r)
{
    uint64_t *atom = r->batch, *moving = r->batch + BATCH;
    for (int64_t first = 0; first < r->table->rows; first += BATCH) {
        int64_t count = batch_rows(r->table->rows, first);
        WEFT_TRY(weft_table_read(r->table, "id", WEFT_U64, first, count, atom));
        WEFT_TRY(weft_table_read(r->velocity_table, "id", WEFT_U64, first, count, moving));
        for (int64_t i = 0; i < count; i++) {
            if (atom[i] < moving[i])
                return refuse_row(r, r->table, first + i, "has no row in Velocities");
            if (atom[i] > moving[i])
                return refuse_row(r, r->velocity_table, first + i, "has no row in Atoms");
        }
    }
    return WEFT_OK;
}

static weft_status fill_velocities(reader *r)
{
    const lammps_list *list = &r->share.lists[LAMMPS_VELOCITY];
    weft_table *table = r->velocity_table;
    weft_type real = r->share.options.precision;
    WEFT_TRY(add_field(r, table, list, "id", WEFT_U64, 1, offsetof(lammps_velocity, id)));
    WEFT_TRY(add_field(r, table, list, LINE_FIELD, WEFT_I64, 1, offsetof(lammps_velocity, line)));
    if (keeps(r, WEFT_LAMMPS_SPHERES))
        WEFT_TRY(add_field(r, table, list, "angular_velocity", real, 3,
                           offsetof(lammps_velocity, angular)));
    return add_field(r, table, list, "velocity", real, r->share.box.dimensions,
                     offsetof(lammps_velocity, linear));
}

/* Adds the field to the atoms, with what the table of velocities holds if there is one. */
static weft_status take_velocities(reader *r, const char *name, int width)
{
    weft_type real = r->share.options.precision;
    WEFT_TRY(declare(r->table, name, real, width));
    for (int64_t first = 0; r->velocity_table && first < r->table->rows; first += BATCH) {
        int64_t count = batch_rows(r->table->rows, first);
        WEFT_TRY(weft_table_read(r->velocity_table, name, real, first, count, r->batch));
        WEFT_TRY(weft_table_write(r->table, name, real, first, count, r->batch));
    }
    return WEFT_OK;
}

static weft_status place_velocities(reader *r)
{
    weft_context *context = r->context;
    if (r->share.summary.has_velocities && keeps(r, WEFT_LAMMPS_VELOCITIES | WEFT_LAMMPS_SPHERES)) {
        weft_table_options alike = {.size = sizeof alike, .granule = r->table->granule};
        WEFT_TRY(weft_agree(context, weft_table_open(context, NULL, &alike, &r->velocity_table)));
        WEFT_TRY(weft_table_resize(r->velocity_table, r->share.lists[LAMMPS_VELOCITY].count));
        WEFT_TRY(weft_agree(context, fill_velocities(r)));
        WEFT_TRY(sort_distinct(r, r->velocity_table, "has a second row in Velocities"));
        WEFT_TRY(weft_agree(context, match_velocities(r)));
    }
    if (keeps(r, WEFT_LAMMPS_VELOCITIES))
        WEFT_TRY(weft_agree(context, take_velocities(r, "velocity", r->share.box.dimensions)));
    if (keeps(r, WEFT_LAMMPS_SPHERES))
        WEFT_TRY(weft_agree(context, take_velocities(r, "angular_velocity", 3)));
    return WEFT_OK;
}

/* `found` is device memory, with the number of atoms that have each member's id. */
static weft_status find_stranger(reader *r, lammps_kind kind, const int64_t *found)
{
    const lammps_list *list = &r->share.lists[kind];
    int members = lammps_kinds[kind].members;
    for (int64_t first = 0; first < list->count; first += BATCH) {
        int64_t count = batch_rows(list->count, first) * members;
        WEFT_TRY(weft_download(r->context, r->batch, found + first * members,
                               (size_t)count * sizeof *found));
        for (int64_t i = 0; i < count; i++) {
            const lammps_term *term = (const lammps_term *)list->rows + first + i / members;
            if (!r->batch[i])
                return lammps_refuse(&r->share, term->line,
                                     "the %s names the atom %" PRIu64 ", which is not in Atoms",
                                     lammps_kinds[kind].name, term->members[i % members]);
        }
    }
    return WEFT_OK;
}

static weft_status check_members(reader *r, lammps_kind kind, const weft_table *terms)
{
    weft_context *context = r->context;
    const void *members = weft_store_read(weft_store_find(terms, "members"));
    int64_t count = terms->rows * lammps_kinds[kind].members;
    weft_keys ids = {.type = WEFT_U64,
                     .data = weft_store_read(weft_store_find(r->table, "id")),
                     .count = r->table->rows};
    weft_search *search = NULL;
    void *found = NULL;
    weft_status status =
        weft_agree(context, weft_alloc(context, (size_t)count * sizeof(int64_t), &found));
    if (status == WEFT_OK)
        status = weft_search_create(context, &ids, NULL, &search);
    if (status == WEFT_OK)
        status = weft_search_query(search, WEFT_COUNT, members, count, found);
    if (status == WEFT_OK)
        status = weft_agree(context, find_stranger(r, kind, found));
    weft_search_destroy(search);
    weft_free(context, found);
    return status;
}

static weft_status fill_terms(reader *r, lammps_kind kind, weft_table *terms)
{
    const lammps_list *list = &r->share.lists[kind];
    WEFT_TRY(add_field(r, terms, list, "members", WEFT_U64, lammps_kinds[kind].members,
                       offsetof(lammps_term, members)));
    return add_field(r, terms, list, "type", WEFT_I32, 1, offsetof(lammps_term, type));
}

static weft_status place_terms(reader *r, lammps_kind kind)
{
    weft_context *context = r->context;
    const char *name = lammps_kinds[kind].plural;
    weft_table *terms;
    WEFT_TRY(weft_agree(context, weft_table_open(context, name, NULL, &terms)));
    if (terms->total)
        return weft_agree(context,
                          lammps_refuse(&r->share, 0, "the table '%s' has rows already", name));
    WEFT_TRY(weft_table_resize(terms, r->share.lists[kind].count));
    WEFT_TRY(weft_agree(context, fill_terms(r, kind, terms)));
    WEFT_TRY(check_members(r, kind, terms));
    return weft_table_rebalance(terms);
}

static weft_status read_file(reader *r)
{
    weft_context *context = r->context;
    const lammps_summary *summary = &r->share.summary;
    WEFT_TRY(lammps_share_file(&r->share));
    WEFT_TRY(place_atoms(r));
    WEFT_TRY(place_velocities(r));
    WEFT_TRY(weft_agree(context, weft_table_remove(r->table, LINE_FIELD)));
    for (lammps_kind kind = LAMMPS_BOND; kind < LAMMPS_KINDS; kind++)
        if (summary->counts[kind] && keeps(r, lammps_kinds[kind].part))
            WEFT_TRY(place_terms(r, kind));
    if (keeps(r, WEFT_LAMMPS_MASSES))
        WEFT_TRY(weft_agree(context, weft_value_set(context, "mass", WEFT_F64,
                                                    (int)summary->types[LAMMPS_ATOM], 0,
                                                    summary->mass + 1)));
    return weft_table_check_ids(r->table);
}

static weft_status read_options(lammps_share *share, const weft_lammps_options *given)
{
    weft_context *context = share->context;
    weft_lammps_options *options = &share->options;
    WEFT_TRY(weft_options_read(context, "weft_lammps_options", given, options, sizeof *options));
    options->precision = options->precision ? options->precision : WEFT_F32;
    if (options->precision != WEFT_F32 && options->precision != WEFT_F64)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "`precision` is WEFT_F32 or WEFT_F64");
    if ((options->keep | options->ignore) & ~(unsigned)WEFT_LAMMPS_ALL)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "`keep` and `ignore` take the flags of weft_lammps_parts");
    weft_box box;
    WEFT_TRY(weft_options_read(context, "weft_box", options->box, &box, sizeof box));
    box.size = sizeof box;
    box.dimensions = box.dimensions ? box.dimensions : 3;
    box.bits = box.bits ? box.bits : 8 * (int)weft_type_size(options->precision);
    /* Any bounds will do for checking the rest before the file is read. */
    for (int axis = 0; axis < 3; axis++) {
        box.lower[axis] = box.tilt[axis] = 0;
        box.upper[axis] = 1;
    }
    return weft_box_read(context, &box, &share->box, &(weft_frame){0});
}

static weft_status start(weft_table *table, const char *path, const weft_lammps_options *options,
                         weft_loaded *loaded, reader **made)
{
    weft_context *context = table->context;
    WEFT_TRY(weft_loaded_start(context, loaded));
    if (!path || table->total || table->box.size)
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "reading a LAMMPS data file takes a path, and a table with no rows and no "
                         "positions");
    WEFT_TRY(weft_host_alloc(context, 1, sizeof **made, made));
    reader *r = *made;
    r->context = r->share.context = context;
    r->table = table;
    r->share.path = path;
    r->share.notices = loaded;
    return read_options(&r->share, options);
}

weft_status weft_lammps_read(weft_table *table, const char *path,
                             const weft_lammps_options *options, weft_loaded *loaded)
{
    weft_loaded unwanted = {.size = sizeof unwanted};
    reader *r = NULL;
    weft_status status =
        weft_table_agree(table, start(table, path, options, loaded ? loaded : &unwanted, &r));
    if (!r)
        return status;
    if (status == WEFT_OK)
        status = read_file(r);
    weft_table_destroy(r->velocity_table);
    for (int list = 0; list < LAMMPS_LISTS; list++)
        free(r->share.lists[list].rows);
    free(r);
    return status;
}
