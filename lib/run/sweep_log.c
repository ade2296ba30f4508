/* A sweep's own files: the members' logs joined into one, and a list of their results. Both are
 * made afresh at the end of each turn. Members may differ in their columns. */
#include "lib/run/sweep.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MEMBERS_NAME "members.csv"
#define FIRST_COLUMN "member,"

typedef struct joining {
    const weft_run *run;
    const weft_sweep_plan *plan;
    const weft_member_result *results;
    FILE *out;
    char *columns; /* of all members, each after a comma; or NULL */
    char *header, *row;
    size_t header_room, row_room;
} joining;

bool weft_sweep_may_log(const weft_run *run)
{
    static const char *const names[] = {WEFT_LOG_NAME, MEMBERS_NAME};
    for (int i = 0; i < 2; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", run->options.output, names[i]);
        if (weft_is_other_file(path, FIRST_COLUMN)) {
            weft_run_notice(run, "%s exists and is not a sweep's: move it away, or write elsewhere",
                            path);
            return false;
        }
    }
    return true;
}

/* The cell of `row` in the column that `header` has this name for, or NULL. */
static const char *find_cell(const char *header, const char *row, const char *name)
{
    size_t length = weft_csv_cell_length(name);
    while (weft_csv_cell_length(header) != length || strncmp(header, name, length) != 0) {
        header += weft_csv_cell_length(header);
        row += weft_csv_cell_length(row);
        if (*header++ != ',' || *row++ != ',')
            return NULL;
    }
    return row;
}

/* Reads the header. NULL if the member has none. */
static FILE *open_log(joining *job, int member)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s/" WEFT_LOG_NAME, job->run->options.output,
             weft_name_of_member(job->plan, member).text);
    FILE *log = fopen(path, "re");
    if (log && getline(&job->header, &job->header_room, log) <= 0) {
        fclose(log);
        return NULL;
    }
    return log;
}

static bool collect_columns(joining *job)
{
    for (const char *name = job->header;; name++) {
        size_t length = weft_csv_cell_length(name), used = job->columns ? strlen(job->columns) : 0;
        if (!used || !find_cell(job->columns + 1, job->columns + 1, name)) {
            char *columns = realloc(job->columns, used + length + 2);
            if (!columns)
                return false;
            job->columns = columns;
            snprintf(columns + used, length + 2, ",%.*s", (int)length, name);
        }
        name += length;
        if (*name != ',')
            return true;
    }
}

/* A swept name that is also a column, such as a temperature, gets a prefix. */
static void put_names(const joining *job)
{
    fputs("member", job->out);
    for (int i = 0; i < job->plan->swept_count; i++) {
        char name[sizeof "sweep." + WEFT_NAME_MAX];
        const char *own = job->plan->swept[i].name;
        bool taken = job->columns && find_cell(job->columns + 1, job->columns + 1, own);
        snprintf(name, sizeof name, "%s%s", taken ? "sweep." : "", own);
        fputc(',', job->out);
        weft_csv_put(job->out, name);
    }
}

/* An apostrophe keeps a spreadsheet from taking a text for a formula. */
static void put_values(const joining *job, int member)
{
    fputs(weft_name_of_member(job->plan, member).text, job->out);
    for (int i = 0; i < job->plan->swept_count; i++) {
        char cell[NAME_MAX + 2];
        const char *value = weft_member_value(job->plan, member, i);
        bool formula = job->plan->swept[i].is_text && *value && strchr("=+-@\t\r", *value);
        snprintf(cell, sizeof cell, "%s%s", formula ? "'" : "", value);
        fputc(',', job->out);
        weft_csv_put(job->out, cell);
    }
}

static void put_rows(joining *job, int member, FILE *log)
{
    while (getline(&job->row, &job->row_room, log) > 0 && strchr(job->row, '\n')) {
        put_values(job, member);
        for (const char *name = job->columns; *name; name += 1 + weft_csv_cell_length(name + 1)) {
            const char *cell = find_cell(job->header, job->row, name + 1);
            fprintf(job->out, ",%.*s", cell ? (int)weft_csv_cell_length(cell) : 0,
                    cell ? cell : "");
        }
        fputc('\n', job->out);
    }
}

static bool put_log(joining *job)
{
    bool done = true;
    for (int member = 0; done && member < job->plan->members; member++) {
        FILE *log = open_log(job, member);
        done = !log || collect_columns(job);
        if (log)
            fclose(log);
    }
    put_names(job);
    fprintf(job->out, "%s\n", job->columns ? job->columns : "");
    for (int member = 0; done && job->columns && member < job->plan->members; member++) {
        FILE *log = open_log(job, member);
        if (log) {
            put_rows(job, member, log);
            done = !ferror(log);
            fclose(log);
        }
    }
    return done;
}

static bool put_members(joining *job)
{
    put_names(job);
    fputs(",status,digest\n", job->out);
    for (int member = 0; member < job->plan->members; member++) {
        weft_member_result result = job->results[member];
        put_values(job, member);
        if (result.started && result.exit == WEFT_EXIT_DONE)
            fprintf(job->out, ",finished,%016" PRIx64 "\n", result.digest);
        else
            fprintf(job->out, ",%s,\n",
                    result.started && result.exit != WEFT_EXIT_STOPPED ? "failed" : "unfinished");
    }
    return true;
}

static bool replace(joining *job, const char *name, bool (*put)(joining *job))
{
    char path[PATH_MAX], draft[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", job->run->options.output, name);
    snprintf(draft, sizeof draft, "%s/.%s.new", job->run->options.output, name);
    job->out = fopen(draft, "we");
    bool done = job->out && put(job) && !ferror(job->out);
    done = (!job->out || fclose(job->out) == 0) && done && rename(draft, path) == 0;
    if (!done) {
        weft_run_notice(job->run, "cannot write %s: %s", path, strerror(errno));
        remove(draft);
    }
    return done;
}

bool weft_sweep_log(const weft_run *run, const weft_sweep_plan *plan,
                    const weft_member_result *results)
{
    joining job = {.run = run, .plan = plan, .results = results};
    bool done = replace(&job, WEFT_LOG_NAME, put_log) && replace(&job, MEMBERS_NAME, put_members);
    free(job.columns);
    free(job.header);
    free(job.row);
    return done;
}
