/* From the --sweep options to the members of a sweep. */
#include "lib/run/sweep.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    const weft_run *run;
    const char *option;
    weft_swept *swept;
} reading;

static bool refuse(const reading *job, const char *cause)
{
    return weft_run_misuse(job->run, "--sweep %.200s: %s", job->option, cause);
}

static bool is_seed(const weft_swept *swept)
{
    return strcmp(swept->name, "seed") == 0;
}

static bool add_value(const reading *job, const char *value, size_t length)
{
    weft_swept *swept = job->swept;
    if (swept->count == WEFT_MEMBERS_MAX)
        return refuse(job, "a sweep has at most 100,000 members");
    size_t bytes = strlen(swept->name) + length + 2;
    char **settings =
        realloc((void *)swept->settings, ((size_t)swept->count + 1) * sizeof *settings);
    char *setting = settings ? malloc(bytes) : NULL;
    swept->settings = settings ? settings : swept->settings;
    if (!setting)
        return refuse(job, "out of host memory");
    snprintf(setting, bytes, "%s=%.*s", swept->name, (int)length, value);
    settings[swept->count++] = setting;
    if (!is_seed(swept))
        return weft_assignment_read(job->run, setting, &(weft_assignment){0});
    return weft_parse_whole(job->run, setting + sizeof "seed", &(uint64_t){0}) ||
           refuse(job, "a seed is a whole number from 0 to 2^64 - 1");
}

/* FIRST:LAST or FIRST:LAST:STEP. Twelve digits hide the rounding of the steps. */
static bool add_range(const reading *job, const char *text, size_t length)
{
    char copy[128], *rest = NULL, *parts[4] = {NULL};
    snprintf(copy, sizeof copy, "%.*s", (int)length, text);
    double bounds[3] = {0, 0, 1};
    bool valid = true, whole = true;
    for (int i = 0; i < 4 && (parts[i] = strtok_r(i ? NULL : copy, ":", &rest)); i++) {
        valid = valid && i < 3 && weft_parse_real(job->run, parts[i], &bounds[i]);
        whole = valid && whole && bounds[i] == floor(bounds[i]);
    }
    double steps = (bounds[1] - bounds[0]) / bounds[2];
    if (!valid || !parts[1] || !(steps >= 0) || bounds[2] == 0 ||
        fmax(fabs(bounds[0]), fabs(bounds[1])) >= 0x1p53)
        return refuse(job, "a range is FIRST:LAST or FIRST:LAST:STEP, leads from the first to the "
                           "last, and stays below 2^53");
    for (int i = 0; i <= steps + 1e-9; i++) {
        double value = bounds[0] + i * bounds[2];
        locale_t outer = uselocale(job->run->c_locale);
        int printed = snprintf(copy, sizeof copy, whole ? "%.0f" : "%.12g",
                               fabs(value) < 1e-9 * fabs(bounds[2]) ? 0 : value);
        uselocale(outer);
        if (!add_value(job, copy, (size_t)printed))
            return false;
    }
    return true;
}

static bool is_repeated(const weft_run_options *options, size_t name_length, const char *option)
{
    int count = 0;
    for (int i = 0; i < options->sweep_count; i++)
        count += strncmp(options->sweeps[i], option, name_length + 1) == 0;
    return count > 1;
}

/* Texts may hold commas, so each option gives a whole one if its name is swept more than once. */
static bool add_values(const reading *job, size_t name_length)
{
    const char *text = job->option + name_length + 1;
    bool whole = job->swept->is_text && is_repeated(&job->run->options, name_length, job->option);
    do {
        size_t length = whole ? strlen(text) : strcspn(text, ",");
        bool range = !job->swept->is_text && memchr(text, ':', length);
        if (!(range ? add_range(job, text, length) : add_value(job, text, length)))
            return false;
        text += length;
    } while (*text++);
    return true;
}

static bool read_option(const weft_run *run, weft_sweep_plan *plan, const char *option)
{
    reading job = {run, option, plan->swept};
    char name[WEFT_NAME_MAX + 1];
    size_t length = strcspn(option, "=");
    snprintf(name, sizeof name, "%.*s", (int)length, option);
    const weft_parameter *parameter = weft_parameter_find(&run->model, name);
    if (!option[length] || length > WEFT_NAME_MAX || (!parameter && strcmp(name, "seed") != 0))
        return refuse(&job, "it takes NAME=VALUES, for seed or one of the model's parameters");
    if (strcmp(name, "seed") == 0 ? run->options.seed_given : weft_run_given(run, name))
        return refuse(&job, "another option gives it one value");
    while (job.swept < plan->swept + plan->swept_count && strcmp(job.swept->name, name) != 0)
        job.swept++;
    if (job.swept == plan->swept + WEFT_SWEPT_MAX)
        return refuse(&job, "a sweep varies at most 16 names");
    plan->swept_count += job.swept == plan->swept + plan->swept_count;
    memcpy(job.swept->name, name, sizeof name);
    job.swept->is_text = parameter && parameter->kind == WEFT_TEXT;
    return add_values(&job, length);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Two members would share a directory. */
static bool check_distinct(const weft_run *run, const weft_swept *swept)
{
    char **sorted = malloc((size_t)swept->count * sizeof *sorted);
    if (!sorted)
        return weft_run_misuse(run, "out of host memory");
    memcpy((void *)sorted, (void *)swept->settings, (size_t)swept->count * sizeof *sorted);
    qsort((void *)sorted, (size_t)swept->count, sizeof *sorted, compare_texts);
    bool distinct = true;
    for (int i = 1; distinct && i < swept->count; i++)
        distinct = strcmp(sorted[i - 1], sorted[i]) != 0 ||
                   weft_run_misuse(run, "--sweep gives %.200s twice", sorted[i]);
    free((void *)sorted);
    return distinct;
}

bool weft_sweep_read(const weft_run *run, weft_sweep_plan *plan)
{
    for (int i = 0; i < run->options.sweep_count; i++)
        if (!read_option(run, plan, run->options.sweeps[i]))
            return false;
    plan->members = 1;
    for (const weft_swept *swept = plan->swept; swept < plan->swept + plan->swept_count; swept++) {
        if ((int64_t)plan->members * swept->count > WEFT_MEMBERS_MAX)
            return weft_run_misuse(run, "a sweep has at most 100,000 members");
        if (!check_distinct(run, swept))
            return false;
        plan->members *= swept->count;
    }
    for (int member = 0; member < plan->members; member++)
        if (!*weft_name_of_member(plan, member).text)
            return weft_run_misuse(run, "--sweep: a member's values name its directory, and must "
                                        "fit in 255 bytes");
    return true;
}

void weft_sweep_free(weft_sweep_plan *plan)
{
    for (weft_swept *swept = plan->swept; swept < plan->swept + plan->swept_count; swept++) {
        for (int i = 0; i < swept->count; i++)
            free(swept->settings[i]);
        free((void *)swept->settings);
    }
}

char *weft_member_setting(const weft_sweep_plan *plan, int member, int swept)
{
    for (int later = plan->swept_count - 1; later > swept; later--)
        member /= plan->swept[later].count;
    return plan->swept[swept].settings[member % plan->swept[swept].count];
}

char *weft_member_value(const weft_sweep_plan *plan, int member, int swept)
{
    return weft_member_setting(plan, member, swept) + strlen(plan->swept[swept].name) + 1;
}

/* Any other byte is written as in a URL, and so is an '=' in a value. So the name is one
 * directory's, no other member's, and a plain cell of CSV. */
weft_member_name weft_name_of_member(const weft_sweep_plan *plan, int member)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.+-_";
    weft_member_name name = {""};
    size_t used = 0;
    for (int i = 0; i < plan->swept_count; i++) {
        for (const char *byte = weft_member_setting(plan, member, i);; byte++) {
            if (used + sizeof "%00" > sizeof name.text)
                return (weft_member_name){""};
            if (!*byte)
                break;
            bool kept = strchr(plain, *byte) || byte + 1 == weft_member_value(plan, member, i);
            used += (size_t)sprintf(name.text + used, kept ? "%c" : "%%%02X", (unsigned char)*byte);
        }
        used += (size_t)sprintf(name.text + used, "%s", i + 1 < plan->swept_count ? "_" : "");
    }
    return name;
}
