/* Where a run's state comes from: its own directory, an HDF5 file, or the model's `start`. */
#include "lib/comm/transport.h"
#include "lib/files/checkpoint/library.h"
#include "lib/run/run.h"
#include "lib/state/links.h"
#include "lib/state/table.h"
#include "lib/state/tally.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

void weft_run_pass_on(const weft_run *run, const weft_loaded *loaded)
{
    for (const char *line = loaded->notice; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        weft_run_notice(run, "%.*s", length, line);
        line += length;
    }
}

static weft_status open_directory(weft_run *run)
{
    const weft_run_options *options = &run->options;
    weft_series_options series = {.size = sizeof series,
                                  .keep = (int)options->keep,
                                  .blocking = options->blocking,
                                  .log = WEFT_LOG_NAME};
    WEFT_TRY(weft_series_open(run->context, options->output, &series, &run->series));
    int64_t newest = weft_series_describe(run->series)->newest;
    if (newest >= 0 && !options->resume)
        return weft_run_refuse(run,
                               "%s holds checkpoints, up to step %" PRId64
                               ": add --resume to go on from them, or choose another directory",
                               options->output, newest);
    if (newest < 0)
        return WEFT_OK;
    weft_loaded loaded = {.size = sizeof loaded};
    WEFT_TRY(weft_series_resume(run->series, &loaded));
    weft_run_pass_on(run, &loaded);
    if (loaded.kind != WEFT_FILE_NONE)
        run->origin = WEFT_RESUMED;
    return WEFT_OK;
}

/* A damaged signature should be reported as damage, so the name counts too. A pipe is left
 * unread, for the model. */
static bool looks_like_hdf5(const char *path, const struct stat *about)
{
    static const char signature[8] = "\211HDF\r\n\032\n";
    const char *dot = strrchr(path, '.');
    if (dot && (strcmp(dot, ".h5") == 0 || strcmp(dot, ".hdf5") == 0))
        return true;
    FILE *file = S_ISREG(about->st_mode) ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    char start[sizeof signature];
    bool found = fread(start, sizeof start, 1, file) && !memcmp(start, signature, sizeof start);
    fclose(file);
    return found;
}

static weft_status look_at_input(weft_run *run, bool *hdf5)
{
    const char *path = run->options.input;
    struct stat about;
    if (stat(path, &about) != 0)
        return weft_fail(run->context, WEFT_ERROR_FILE, "cannot open %s: %s", path,
                         strerror(errno));
    if (S_ISDIR(about.st_mode))
        return weft_run_refuse(run, "--input takes a file, and %s is a directory", path);
    *hdf5 = !run->model.input || looks_like_hdf5(path, &about);
    return WEFT_OK;
}

/* A space needs ids, which a user's file need not bother with. */
static weft_status number_rows(weft_table *table)
{
    int64_t first = 0;
    WEFT_TRY(weft_table_first(table, &first));
    table->undeclared.first_id = (uint64_t)first + 1;
    WEFT_TRY(weft_agree(table->context, weft_table_add(table, "id", WEFT_U64, 1, 0)));
    return weft_table_check_ids(table);
}

/* A checkpoint that no run wrote, as from weft import, may hold what the model has no use for. Its
 * fields await the model's declarations, like a plain file's. */
static void loosen_fields(weft_context *context)
{
    const weft_table *table;
    for (int t = 0; (table = weft_table_at(context, t)); t++) {
        for (int i = 0; i < table->stores.count; i++) {
            weft_store *store = weft_store_at(table, i);
            const char *name = store->field.name;
            if (strcmp(name, "id") != 0 && strcmp(name, "position") != 0 &&
                strcmp(name, "image") != 0)
                store->convert = weft_h5_convert;
        }
    }
}

static weft_status load_input(weft_run *run)
{
    weft_loaded loaded = {.size = sizeof loaded};
    weft_status status = weft_checkpoint_load(run->context, run->options.input, &loaded);
    if (status == WEFT_ERROR_DAMAGED && !run->model.input &&
        strstr(weft_error(run->context), "is not an HDF5 file"))
        return weft_agree(run->context,
                          weft_fail(run->context, status,
                                    "%s. This model reads no CSV or other text: write the columns "
                                    "with h5py, as /tables/TABLE/FIELD",
                                    weft_error(run->context)));
    WEFT_TRY(status);
    weft_run_pass_on(run, &loaded);
    bool branch = loaded.kind == WEFT_FILE_CHECKPOINT && weft_record_is_this_model(run);
    run->origin = branch ? WEFT_BRANCHED : WEFT_IMPORTED;
    if (loaded.kind == WEFT_FILE_CHECKPOINT && !weft_run_text(run, "weft.model"))
        loosen_fields(run->context);
    if (run->options.atom_style)
        weft_run_notice(run, "--atom-style does nothing for an HDF5 file");
    if (!branch)
        weft_tallies_clear(run->context);
    weft_table *table;
    for (int i = 0; !branch && (table = weft_table_at(run->context, i)); i++)
        if (weft_table_box(table) && !weft_table_field(table, "id"))
            WEFT_TRY(number_rows(table));
    return WEFT_OK;
}

static weft_status begin(weft_run *run)
{
    bool hdf5 = false;
    if (run->options.input) {
        WEFT_TRY(weft_agree(run->context, run->rank == 0 ? look_at_input(run, &hdf5) : WEFT_OK));
        WEFT_TRY(weft_host_broadcast(run->context, &hdf5, sizeof hdf5, 0));
    }
    if (hdf5)
        WEFT_TRY(load_input(run));
    if (run->options.seed_given)
        weft_set_seed(run->context, run->options.seed);
    WEFT_TRY(weft_numerics_choose(run));
    /* Another model's parameters may share a name with ours and mean something else. */
    run->inherits = weft_record_is_this_model(run);
    WEFT_TRY(weft_parameters_apply(run, run->inherits));
    WEFT_TRY(weft_record_write(run));
    return !hdf5 && run->model.start ? run->model.start(run) : WEFT_OK;
}

weft_status weft_run_originate(weft_run *run)
{
    if (run->options.output)
        WEFT_TRY(open_directory(run));
    if (run->origin == WEFT_RESUMED) {
        run->inherits = true;
        WEFT_TRY(weft_record_resume(run));
        WEFT_TRY(weft_parameters_apply(run, true));
    } else {
        WEFT_TRY(begin(run));
    }
    if (weft_step(run->context) > run->options.steps)
        return weft_run_refuse(run,
                               "%s is at step %" PRId64 ", past --steps %" PRId64
                               ", which is the step to end on and not a number of further steps",
                               run->origin == WEFT_RESUMED ? run->options.output
                                                           : run->options.input,
                               weft_step(run->context), run->options.steps);
    return weft_agree(run->context, WEFT_OK);
}

/* `prepare` may fill or take tallies as it recomputes things, which an unbroken run would not do at
 * this step. A branch's may be filling them for its first row. So may release 0.1's checkpoints
 * rely on it, since they hold none. */
weft_status weft_run_prepare_model(weft_run *run, weft_status (*prepare)(weft_run *run))
{
    weft_context *context = run->context;
    if (run->origin != WEFT_RESUMED && run->origin != WEFT_BRANCHED)
        return prepare(run);
    weft_catalogue pending = {0};
    weft_status status = weft_tallies_get(context, &pending);
    context->incidental = true;
    if (status == WEFT_OK)
        status = prepare(run);
    context->incidental = false;
    if (status == WEFT_OK)
        status = weft_tallies_set(context, &pending,
                                  run->origin == WEFT_RESUMED && context->numerics > 1);
    weft_pending_tallies_free(&pending);
    return status;
}

/* An imported file has links as lists, in tables of their own. */
static bool holds_links(const weft_table *table, const weft_store *store)
{
    for (int i = 0; i < table->link_sets.count; i++) {
        const weft_link_set *set = weft_link_set_at(table, i);
        weft_link_fields fields = weft_link_fields_of(table, set);
        if (store == fields.count || weft_slot_bytes(set, fields.slots, store))
            return true;
    }
    return false;
}

static void review_table(const weft_run *run, const weft_table *table, const weft_file_table *given)
{
    for (int i = 0; i < table->stores.count; i++) {
        const weft_store *store = weft_store_at(table, i);
        const char *name = store->field.name;
        bool derived = store->field.flags & (WEFT_SCRATCH | WEFT_RECOMPUTED);
        if (store->convert)
            weft_run_notice(run, "%s: the model declares no field '%s' in the table '%s'",
                            run->options.input, name, table->name);
        else if (derived || holds_links(table, store) || weft_file_field_find(given, name))
            continue;
        else if (store == weft_store_of(table, "id", WEFT_U64, 1))
            weft_run_notice(run, "%s: the table '%s' has no 'id', so its rows are numbered from 1",
                            run->options.input, table->name);
        else
            weft_run_notice(run, "%s: the table '%s' has no '%s', which gets the model's default",
                            run->options.input, table->name, name);
    }
}

weft_status weft_run_review_import(weft_run *run)
{
    if (run->rank != 0)
        return WEFT_OK;
    weft_file *file;
    WEFT_TRY(weft_file_open(run->context, run->options.input, &file));
    if (weft_file_describe(file)->kind == WEFT_FILE_SNAPSHOT)
        weft_run_notice(run,
                        "%s is a snapshot, so this run does not continue the one that wrote it",
                        run->options.input);
    const weft_file_table *given;
    for (int i = 0; (given = weft_file_table_at(file, i)); i++)
        if (weft_table_find(run->context, given->name))
            review_table(run, weft_table_find(run->context, given->name), given);
    weft_file_close(file);
    return WEFT_OK;
}
