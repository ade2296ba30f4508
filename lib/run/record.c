/* The settings that a run started with. They are values named "weft.*", so checkpoints keep them
 * and the digest leaves them out. */
#include "lib/run/run.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_LOG_EVERY 100
#define ADVICE "; to change it, branch with --input CHECKPOINT into another directory"

static weft_status set_text(weft_run *run, const char *name, const char *text)
{
    return weft_value_set(run->context, name, WEFT_U8, (int)strlen(text) + 1, 0, text);
}

/* A requeued job may reach the same file by another path, so only the last part is compared. */
static const char *input_name(const weft_run *run)
{
    const char *input = run->options.input ? run->options.input : "";
    const char *slash = strrchr(input, '/');
    return slash ? slash + 1 : input;
}

weft_status weft_record_log_timing(weft_run *run)
{
    return weft_value_set(run->context, "weft.log_timing", WEFT_F64, 3, 0, &run->log_timing);
}

weft_status weft_record_write(weft_run *run)
{
    weft_run_options *options = &run->options;
    if (options->log_every == WEFT_NOT_GIVEN)
        options->log_every = options->log_period >= 0 ? 0 : DEFAULT_LOG_EVERY;
    bool timed = options->until >= 0 || options->log_period >= 0 || options->snapshot_period >= 0;
    run->log_timing =
        (weft_log_timing){timed, options->log_period > 0 ? options->log_period : 0, -1};
    if (timed || weft_value_find(run->context, "weft.log_timing"))
        WEFT_TRY(weft_record_log_timing(run));
    run->particles_unread = options->particles != WEFT_NOT_GIVEN;
    if (options->particles == WEFT_NOT_GIVEN)
        options->particles = run->model.particles;
    uint8_t finished = 0;
    WEFT_TRY(set_text(run, "weft.model", run->model.name));
    WEFT_TRY(set_text(run, "weft.input", input_name(run)));
    WEFT_TRY(weft_value_set(run->context, "weft.particles", WEFT_I64, 1, 0, &options->particles));
    WEFT_TRY(weft_value_set(run->context, "weft.log_every", WEFT_I64, 1, 0, &options->log_every));
    WEFT_TRY(weft_value_set(run->context, "weft.finished", WEFT_U8, 1, 0, &finished));
    return weft_record_parameters(run);
}

weft_status weft_run_finish(weft_run *run)
{
    if (!run->may_finish)
        return weft_fail(run->context, WEFT_ERROR_ARGUMENT,
                         "call weft_run_finish from `prepare` or `step`: anywhere else, the "
                         "result would depend on the cadence of the log or of checkpoints");
    uint8_t finished = 1;
    run->finished = true;
    return weft_value_set(run->context, "weft.finished", WEFT_U8, 1, 0, &finished);
}

static const char *recorded_parameter(const weft_run *run, const char *name)
{
    const char *list = weft_run_text(run, "weft.parameters");
    const char *end = list ? list + weft_value_find(run->context, "weft.parameters")->count : NULL;
    size_t length = strlen(name);
    for (const char *entry = list; entry != end; entry += strlen(entry) + 1)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}

static weft_status check_parameter(weft_run *run, const weft_assignment *given)
{
    const char *recorded = recorded_parameter(run, given->name);
    if (!recorded)
        return weft_run_refuse(run,
                               "--set %s contradicts the run in %s, which did not set it" ADVICE,
                               given->name, run->options.output);
    double number = 0;
    bool numeric =
        given->parameter->kind != WEFT_TEXT && weft_parse_real(run, given->text, &number);
    weft_real_text spelt = weft_format_real(run, number);
    if (strcmp(recorded, numeric ? spelt.text : given->text) == 0)
        return WEFT_OK;
    return weft_run_refuse(run,
                           "--set %s=%.200s contradicts the run in %s, which has %.200s" ADVICE,
                           given->name, given->text, run->options.output, recorded);
}

static weft_status take_count(weft_run *run, const char *option, const char *name, int64_t *count)
{
    int64_t recorded = 0;
    WEFT_TRY(weft_value_get(run->context, name, WEFT_I64, 1, &recorded));
    if (*count != WEFT_NOT_GIVEN && *count != recorded)
        return weft_run_refuse(run,
                               "--%s %" PRId64 " contradicts the run in %s, which has %" PRId64,
                               option, *count, run->options.output, recorded);
    *count = recorded;
    return WEFT_OK;
}

static weft_status take_log_timing(weft_run *run)
{
    double given = run->options.log_period;
    if (weft_value_find(run->context, "weft.log_timing"))
        WEFT_TRY(weft_value_get(run->context, "weft.log_timing", WEFT_F64, 3, &run->log_timing));
    if (given < 0 || given == run->log_timing.period)
        return WEFT_OK;
    return weft_run_refuse(run, "--log-period %s contradicts the run in %s, which has %s",
                           weft_format_real(run, given).text, run->options.output,
                           weft_format_real(run, run->log_timing.period).text);
}

static weft_status check_start(weft_run *run)
{
    weft_run_options *options = &run->options;
    const char *input = weft_run_text(run, "weft.input");
    input = input ? input : "";
    if (options->input ? strcmp(input, input_name(run)) != 0
                       : *input && options->particles != WEFT_NOT_GIVEN)
        return weft_run_refuse(run, "--%s contradicts the run in %s, which started from %s",
                               options->input ? "input" : "particles", options->output,
                               *input ? input : "generated particles");
    return take_count(run, "particles", "weft.particles", &options->particles);
}

weft_status weft_record_resume(weft_run *run)
{
    weft_run_options *options = &run->options;
    const char *model = weft_run_text(run, "weft.model");
    if (!weft_record_is_this_model(run))
        return weft_run_refuse(run, "%s holds a run of %s, not of %s", options->output,
                               model ? model : "another program", run->model.name);
    if (options->seed_given && options->seed != weft_seed(run->context))
        return weft_run_refuse(
            run, "--seed %" PRIu64 " contradicts the run in %s, which has %" PRIu64 ADVICE,
            options->seed, options->output, weft_seed(run->context));
    WEFT_TRY(check_start(run));
    WEFT_TRY(take_count(run, "log-every", "weft.log_every", &options->log_every));
    WEFT_TRY(take_log_timing(run));
    WEFT_TRY(weft_numerics_choose(run));
    for (int i = 0; i < options->assignment_count; i++)
        WEFT_TRY(check_parameter(run, &options->assignments[i]));
    uint8_t finished = 0;
    WEFT_TRY(weft_value_get(run->context, "weft.finished", WEFT_U8, 1, &finished));
    run->finished = finished;
    return WEFT_OK;
}
