/* The snapshot options are checked before the first step, so that a mistake in them does not end
 * a resumed run hours later. */
#include "lib/audit/audit.h"
#include "lib/files/checkpoint/capture.h"
#include "lib/run/run.h"

#include <stdlib.h>
#include <string.h>

/* Makes a list of the names in a text. They lie after it, in one block for free(). */
static weft_status split_names(weft_run *run, const char *text, const char ***names, int *count)
{
    size_t length = strlen(text) + 1;
    WEFT_TRY(weft_host_alloc(run->context, length, sizeof **names + 1, (void *)names));
    char *rest = NULL, *copy = memcpy((void *)(*names + length), text, length);
    for (char *name = strtok_r(copy, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        (*names)[(*count)++] = name;
    return WEFT_OK;
}

/* A name may itself hold a comma. */
static weft_status find_named_tables(weft_run *run, const char *text, int *count)
{
    if ((run->snapshot_tables[0] = weft_table_find(run->context, text))) {
        *count = 1;
        return WEFT_OK;
    }
    const char **names;
    WEFT_TRY(split_names(run, text, &names, count));
    weft_status status = *count ? WEFT_OK : weft_run_refuse(run, "--snapshot-table names no table");
    for (int i = 0; status == WEFT_OK && i < *count; i++)
        if (!(run->snapshot_tables[i] = weft_table_find(run->context, names[i])))
            status = weft_run_refuse(run, "--snapshot-table: there is no table '%s'", names[i]);
    free((void *)names);
    return status;
}

static weft_status find_usual_tables(weft_run *run, int *count)
{
    weft_context *context = run->context;
    weft_table *table = weft_table_find(context, "particles");
    if (!table && !weft_table_at(context, 1))
        table = weft_table_at(context, 0);
    run->snapshot_tables[0] = table;
    *count = table != NULL;
    if (table)
        return WEFT_OK;
    for (int i = 0; (table = weft_table_at(context, i)); i++)
        if (weft_table_box(table))
            run->snapshot_tables[(*count)++] = table;
    return *count ? WEFT_OK
                  : weft_run_refuse(run, "snapshots need --snapshot-table with this model");
}

static weft_status check_choice(weft_run *run)
{
    const weft_run_options *options = &run->options;
    weft_table *first = run->snapshot_tables[0];
    uint64_t unused;
    if (weft_snapshot_check(first, &run->snapshot, &unused) != WEFT_OK)
        return weft_run_refuse(run, "--snapshot-table: %s", weft_error(run->context));
    if (options->snapshot_fields) {
        WEFT_TRY(split_names(run, options->snapshot_fields, (const char ***)&run->snapshot.fields,
                             &run->snapshot.field_count));
        if (!run->snapshot.field_count)
            return weft_run_refuse(run, "--snapshot-fields names no field");
        if (weft_snapshot_check(first, &run->snapshot, &unused) != WEFT_OK)
            return weft_run_refuse(run, "--snapshot-fields: %s", weft_error(run->context));
    }
    weft_type type = WEFT_U8;
    const char *filter = options->snapshot_where;
    if (filter && weft_expr_type(first, weft_expr_parse(run->context, filter), &type) != WEFT_OK)
        return weft_run_refuse(run, "--snapshot-where: %s", weft_error(run->context));
    return WEFT_OK;
}

static weft_status plan(weft_run *run)
{
    const char *named = run->options.snapshot_table;
    size_t most = (size_t)run->context->tables.count + (named ? strlen(named) : 1);
    int count = 0;
    WEFT_TRY(
        weft_host_alloc(run->context, most, sizeof(weft_table *), (void *)&run->snapshot_tables));
    WEFT_TRY(named ? find_named_tables(run, named, &count) : find_usual_tables(run, &count));
    run->snapshot = (weft_snapshot_options){.size = sizeof run->snapshot,
                                            .filter = run->options.snapshot_where,
                                            .others = run->snapshot_tables + 1,
                                            .other_count = count - 1};
    return check_choice(run);
}

weft_status weft_snapshots_plan(weft_run *run)
{
    const weft_run_options *options = &run->options;
    bool regular = options->snapshot_every || options->snapshot_period > 0;
    bool chosen = options->snapshot_table || options->snapshot_fields || options->snapshot_where;
    if (chosen && !regular && run->series)
        weft_run_notice(run,
                        "without --snapshot-every or --snapshot-period, the only snapshots are "
                        "those that the model asks for");
    return regular || chosen ? plan(run) : WEFT_OK;
}

weft_status weft_run_snapshot(weft_run *run)
{
    if (!run->may_finish)
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                         "call weft_run_snapshot from `prepare` or `step`");
    run->snapshot_wanted = run->prepared || run->origin != WEFT_RESUMED;
    return WEFT_OK;
}

weft_status weft_snapshots_write(weft_run *run)
{
    if (!run->snapshot_tables)
        WEFT_TRY(plan(run));
    const weft_snapshot_options *options = &run->snapshot;
    for (int t = 0; run->context->audit && t <= options->other_count; t++)
        for (int i = 0; i < options->field_count; i++)
            if (weft_table_field(run->snapshot_tables[t], options->fields[i]))
                WEFT_TRY(weft_audit_check_field(run->snapshot_tables[t], options->fields[i]));
    return weft_series_snapshot(run->series, run->snapshot_tables[0], options);
}
