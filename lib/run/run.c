/* What a model's callbacks can ask of the run. */
#include "lib/run/run.h"

#include "lib/comm/transport.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

weft_context *weft_run_context(const weft_run *run)
{
    return run->context;
}

void *weft_run_state(const weft_run *run)
{
    return run->state;
}

weft_origin weft_run_origin(const weft_run *run)
{
    return run->origin;
}

bool weft_run_inherits(const weft_run *run)
{
    return run->inherits;
}

const char *weft_run_input(const weft_run *run)
{
    return run->options.input;
}

int64_t weft_run_particles(const weft_run *run)
{
    ((weft_run *)run)->particles_unread = false;
    return run->options.particles;
}

double weft_run_number(const weft_run *run, const char *name)
{
    const weft_value *value = weft_value_find(run->context, name);
    if (!value || value->type != WEFT_F64 || value->count != 1)
        return (double)NAN;
    return *(const double *)value->data;
}

const char *weft_run_text(const weft_run *run, const char *name)
{
    const weft_value *value = weft_value_find(run->context, name);
    if (!value || value->type != WEFT_U8)
        return NULL;
    const char *text = value->data;
    return text[value->count - 1] ? NULL : text;
}

bool weft_record_is_this_model(const weft_run *run)
{
    const char *model = weft_run_text(run, "weft.model");
    return model && strcmp(model, run->model.name) == 0;
}

bool weft_run_given(const weft_run *run, const char *name)
{
    for (int i = 0; i < run->options.assignment_count; i++)
        if (strcmp(run->options.assignments[i].name, name) == 0)
            return true;
    return false;
}

void weft_run_stop(weft_run *run)
{
    run->stop_wanted = true;
}

bool weft_run_due(const weft_run *run)
{
    return run->due;
}

weft_status weft_run_refuse(weft_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    weft_worker_vfail(&run->context->worker, WEFT_ERROR_ARGUMENT, format, arguments);
    va_end(arguments);
    run->refused = true;
    return WEFT_ERROR_ARGUMENT;
}

static bool say(const weft_run *run, const char *format, va_list arguments)
{
    if (run->rank != 0 || !run->messages)
        return false;
    char line[2 * WEFT_MESSAGE_MAX];
    vsnprintf(line, sizeof line, format, arguments);
    fprintf(run->messages, "%s: %s\n", run->program, line);
    fflush(run->messages);
    return true;
}

void weft_run_notice(const weft_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say(run, format, arguments);
    va_end(arguments);
}

bool weft_run_misuse(const weft_run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (say(run, format, arguments))
        fprintf(run->messages, "Try '%s --help'.\n", run->program);
    va_end(arguments);
    return false;
}

weft_exit weft_run_leave_alone(const weft_run *run, const char *message)
{
    if (run->messages) {
        if (strncmp(message, "rank ", 5) == 0)
            fprintf(run->messages, "%s: %s\n", run->program, message);
        else
            fprintf(run->messages, "%s: rank %d: %s\n", run->program, run->rank, message);
        fflush(run->messages);
    }
    if (run->context)
        weft_cut_off(run->context);
    return WEFT_EXIT_LOST;
}
