/* The timers at the end of a run: a summary for people, and with --timings a row of CSV. */
#include "lib/run/run.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

typedef struct figure {
    const char *name;
    size_t offset;
} figure;

#define AT(member) offsetof(weft_timers_info, member)

static const figure figures[] = {
    {"compute", AT(compute)},         {"binning", AT(binning)},
    {"exchange", AT(exchange)},       {"waiting", AT(waiting)},
    {"checkpoint", AT(checkpoint)},   {"total", AT(total)},
    {"messages", AT(messages)},       {"bytes", AT(bytes)},
    {"collectives", AT(collectives)}, {"device_waits", AT(device_waits)},
};
enum {
    TIMES = WEFT_PHASES + 1,
    FIGURES = sizeof figures / sizeof *figures
};

static const weft_spread *spread_of(const weft_timers_info *info, int index)
{
    return (const weft_spread *)((const char *)info + figures[index].offset);
}

static weft_status fail(const weft_run *run, const char *verb)
{
    return weft_fail(run->context, WEFT_ERROR_FILE, "cannot %s %s: %s", verb, run->options.timings,
                     strerror(errno));
}

weft_status weft_timings_open(weft_run *run)
{
    if (run->rank != 0 || !run->options.timings)
        return WEFT_OK;
    WEFT_TRY(weft_run_may_replace(run, run->options.timings, "model,ranks,", "a run's timings"));
    run->timings = fopen(run->options.timings, "we");
    return run->timings ? WEFT_OK : fail(run, "create");
}

weft_status weft_timings_start(weft_run *run)
{
    int64_t every = run->options.time_every;
    if (every == 0)
        return WEFT_OK;
    weft_timers_options options = {sizeof options, every == WEFT_NOT_GIVEN ? 0 : every};
    /* The first call makes the events and may fail. The second starts all ranks together. */
    WEFT_TRY(weft_sync_after(run->context, weft_timers_start(run->context, &options)));
    return weft_timers_start(run->context, &options);
}

static void summarise(const weft_run *run, const weft_timers_info *info)
{
    weft_run_notice(run, "%-18s %11s %11s %11s", "a step, over ranks", "min", "mean", "max");
    for (int i = 0; i < FIGURES; i++) {
        const weft_spread *spread = spread_of(info, i);
        double scale = (i < TIMES ? 1e3 : 1) / (double)info->steps;
        char share[16] = "";
        if (i < WEFT_PHASES && info->total.mean > 0)
            snprintf(share, sizeof share, " %5.1f%%", 100 * spread->mean / info->total.mean);
        int digits = i < TIMES ? 4 : 1;
        weft_run_notice(run, "  %-12s %3s %11.*f %11.*f %11.*f%s", figures[i].name,
                        i < TIMES ? "ms" : "", digits, scale * spread->min, digits,
                        scale * spread->mean, digits, scale * spread->max, share);
    }
    if (info->timed_steps < info->steps)
        weft_run_notice(run, "the phases are estimated from %" PRId64 " of %" PRId64 " steps",
                        info->timed_steps, info->steps);
}

/* One line of the file, which has the cells' names or their values. */
typedef struct line {
    const weft_run *run;
    bool header, begun;
} line;

static void put_text(line *l, const char *name, const char *value)
{
    FILE *file = l->run->timings;
    fputs(l->begun ? "," : "", file);
    weft_csv_put(file, l->header ? name : value);
    l->begun = true;
}

static void put_number(line *l, const char *name, const char *suffix, double value)
{
    char full[64];
    snprintf(full, sizeof full, "%s%s", name, suffix);
    put_text(l, full, weft_format_real(l->run, value).text);
}

static void put_versions(line *l)
{
    for (const char *entry = weft_build_summary(); *entry; entry = strchr(entry, '\n') + 1) {
        char name[64], version[128];
        const char *value = strchr(entry, ':') + 2;
        snprintf(name, sizeof name, "%.*s_version", (int)strcspn(entry, ":"), entry);
        snprintf(version, sizeof version, "%.*s", (int)strcspn(value, "\n"), value);
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower_l((unsigned char)*letter, l->run->c_locale);
        if (strcmp(name, "numerics_version") == 0)
            snprintf(version, sizeof version, "%d", weft_numerics(l->run->context));
        put_text(l, name, version);
    }
}

static int64_t count_particles(weft_context *context)
{
    if (weft_table_find(context, "particles"))
        return weft_table_total(weft_table_find(context, "particles"));
    int64_t rows = 0;
    for (int i = 0; weft_table_at(context, i); i++)
        rows += weft_table_total(weft_table_at(context, i));
    return rows;
}

static void put_line(line *l, const weft_timers_info *info, const weft_machine *machine,
                     const char *digest)
{
    weft_context *context = l->run->context;
    put_text(l, "model", l->run->model.name);
    put_number(l, "ranks", "", context->ranks);
    put_number(l, "particles", "", (double)count_particles(context));
    put_number(l, "steps", "", (double)info->steps);
    put_number(l, "timed_steps", "", (double)info->timed_steps);
    put_text(l, "digest", digest);
    for (int i = 0; i < FIGURES; i++) {
        put_number(l, figures[i].name, "_min", spread_of(info, i)->min);
        put_number(l, figures[i].name, "_mean", spread_of(info, i)->mean);
        put_number(l, figures[i].name, "_max", spread_of(info, i)->max);
    }
    put_number(l, "hosts", "", (double)machine->hosts);
    put_number(l, "ranks_per_gpu", "", machine->ranks_per_gpu);
    put_number(l, "ranks_per_core", "", machine->ranks_per_core);
    put_text(l, "device", weft_context_describe(context)->device_name);
    put_text(l, "transport", weft_context_describe(context)->transport_name);
    put_text(l, "host", machine->host);
    put_text(l, "processor", machine->processor);
    put_text(l, "system", machine->system);
    put_text(l, "driver", machine->driver);
    put_versions(l);
    fputc('\n', l->run->timings);
}

static weft_status write_file(weft_run *run, const weft_timers_info *info,
                              const weft_machine *machine, uint64_t digest)
{
    /* The file may have been removed or replaced since the run began. */
    struct stat about;
    if (fstat(fileno(run->timings), &about) == 0 && S_ISREG(about.st_mode) && !about.st_nlink) {
        fclose(run->timings);
        run->timings = NULL;
        WEFT_TRY(weft_timings_open(run));
    }
    char hex[17];
    snprintf(hex, sizeof hex, "%016" PRIx64, digest);
    put_line(&(line){run, true, false}, info, machine, hex);
    put_line(&(line){run, false, false}, info, machine, hex);
    FILE *file = run->timings;
    run->timings = NULL;
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? fail(run, "write") : WEFT_OK;
}

weft_status weft_timings_report(weft_run *run, const weft_timers_info *info, uint64_t digest)
{
    if (info->steps)
        summarise(run, info);
    if (!run->options.timings)
        return WEFT_OK;
    weft_machine machine;
    WEFT_TRY(weft_machine_survey(run->context, &machine));
    return weft_agree(run->context,
                      run->timings ? write_file(run, info, &machine, digest) : WEFT_OK);
}
