/* Monte Carlo paths with no C to write: independent rows, whose fields, start and step are given as
 * expressions. ensemble_log.c has the observables. */
#include "apps/models/ensemble.h"

#include <stdlib.h>
#include <string.h>
#include <weft/warp.h>

/* The Ornstein-Uhlenbeck process, by its exact transition: any dt gives the right distribution. */
#define DEFAULT_START "x = x0"
#define DEFAULT_STEP                                                                               \
    "let decay = exp(-theta * dt);"                                                                \
    "x = mu + (x - mu) * decay + sigma * sqrt((1 - decay**2) / (2 * theta)) * normal()"

#define OWN_PREFIX "param."

static const weft_parameter parameters[] = {
    {"fields", NULL, WEFT_TEXT, NULL, "such as \"x, n:i32, v:f32[3]\" (default: x, an f64)"},
    {"start", NULL, WEFT_TEXT, NULL, "assignments made once (without fields: x = x0)"},
    {"step", NULL, WEFT_TEXT, NULL,
     "assignments of each step (without fields: Ornstein-Uhlenbeck)"},
    {OWN_PREFIX "NAME", NULL, WEFT_REAL, NULL, "a number that expressions read as NAME"},
    {"dt", "0.01", WEFT_REAL, "(0, inf)", "the time step"},
    {"theta", "1", WEFT_REAL, "(0, inf)", "the rate of return to the mean"},
    {"mu", "0", WEFT_REAL, NULL, "the long-run mean"},
    {"sigma", "1", WEFT_REAL, "[0, inf)", "the volatility"},
    {"x0", "1", WEFT_REAL, NULL, "the starting point"},
    {"mean.NAME", NULL, WEFT_TEXT, NULL, "log the mean of this expression"},
    {"variance.NAME", NULL, WEFT_TEXT, NULL, "log its sample variance"},
    {"error.NAME", NULL, WEFT_TEXT, NULL, "log the standard error of its mean"},
    {"sum.NAME", NULL, WEFT_TEXT, NULL, "log its sum"},
    {"min.NAME", NULL, WEFT_TEXT, NULL, "log its least value"},
    {"max.NAME", NULL, WEFT_TEXT, NULL, "log its greatest value"},
    {"count.NAME", NULL, WEFT_TEXT, NULL, "log the number of rows where it holds"},
    {"quantile.NAME", NULL, WEFT_TEXT, NULL, "log its quantiles"},
    {"levels", "0.05,0.25,0.5,0.75,0.95", WEFT_TEXT, NULL, "of all quantiles"},
    {"histogram.NAME", NULL, WEFT_TEXT, NULL, "log the rows in each of its bins"},
    {"edges.NAME", NULL, WEFT_TEXT, NULL, "of those bins: \"0,1,10\", or LOW:HIGH:BINS"},
    {0}};

weft_status ensemble_blame(weft_run *run, const char *parameter, weft_status status)
{
    if (status != WEFT_ERROR_ARGUMENT)
        return status;
    return weft_run_refuse(run, "--set %s: %s", parameter, weft_error(weft_run_context(run)));
}

/* Reads ":TYPE" and "[WIDTH]", both optional. Gives what follows, or NULL if they are wrong. */
static const char *read_shape(const char *text, weft_type *type, long *width)
{
    *type = WEFT_F64;
    *width = 1;
    if (*text == ':') {
        text += 1 + strspn(text + 1, " ");
        *type = WEFT_I8;
        while (strncmp(text, weft_type_name(*type), strlen(weft_type_name(*type))) != 0)
            if (++*type > WEFT_F64)
                return NULL;
        text += strlen(weft_type_name(*type));
    }
    if (*text == '[') {
        char *end;
        *width = strtol(text + 1, &end, 10);
        if (*end != ']' || *width < 1 || *width > WEFT_WIDTH_MAX)
            return NULL;
        text = end + 1;
    }
    return *text == '\0' || strchr(ENSEMBLE_SEPARATORS, *text) ? text : NULL;
}

static weft_status add_fields(weft_run *run, weft_table *table)
{
    const char *text = weft_run_text(run, "fields");
    text = text ? text : "x";
    while (*(text += strspn(text, ENSEMBLE_SEPARATORS))) {
        char name[WEFT_NAME_MAX + 2];
        int length = (int)strcspn(text, ":[" ENSEMBLE_SEPARATORS);
        snprintf(name, sizeof name, "%.*s", length, text);
        weft_type type;
        long width;
        const char *rest = read_shape(text + length, &type, &width);
        if (!rest)
            return weft_run_refuse(run,
                                   "--set fields: cannot read '%.80s'; write NAME, NAME:TYPE or "
                                   "NAME:TYPE[WIDTH], with a type from i8, u8, ... to f32, f64",
                                   text);
        WEFT_TRY(ensemble_blame(run, "fields", weft_table_add(table, name, type, (int)width, 0)));
        text = rest;
    }
    return WEFT_OK;
}

/* Makes param.NAME readable as NAME. Each new value moves the others up, so one may be seen twice.
 */
static weft_status name_parameters(weft_run *run, weft_table *table)
{
    weft_context *context = weft_run_context(run);
    const weft_value *value;
    for (int i = 0; (value = weft_value_at(context, i)); i++) {
        if (strncmp(value->name, OWN_PREFIX, strlen(OWN_PREFIX)) != 0)
            continue;
        char name[WEFT_NAME_MAX + 1];
        snprintf(name, sizeof name, "%s", value->name + strlen(OWN_PREFIX));
        const weft_value *other = weft_value_find(context, name);
        if (other && !(other->flags & WEFT_SCRATCH))
            return weft_run_refuse(run, "--set %s: the model has its own '%s'; use --set %s",
                                   value->name, name, name);
        if (weft_table_field(table, name))
            return weft_run_refuse(run, "--set %s: a field has the name '%s'", value->name, name);
        double number = weft_run_number(run, value->name);
        WEFT_TRY(weft_value_set(context, name, WEFT_F64, 1, WEFT_SCRATCH, &number));
    }
    return WEFT_OK;
}

/* A branch that was given a new seed gets new streams; with the old one they carry on. */
static weft_status open_streams(weft_context *context, ensemble *e)
{
    uint64_t seed = weft_seed(context), seeded_with = seed;
    if (weft_value_find(context, "ensemble.seed"))
        WEFT_TRY(weft_value_get(context, "ensemble.seed", WEFT_U64, 1, &seeded_with));
    if (seeded_with != seed && weft_table_find(context, "streams"))
        weft_table_destroy(weft_table_find(context, "streams"));
    WEFT_TRY(weft_value_set(context, "ensemble.seed", WEFT_U64, 1, 0, &seed));
    return weft_streams_open(context, "streams", seed, WEFT_STREAMS_FOR(weft_table_total(e->rows)),
                             &e->streams);
}

/* Parses "start" or "step", which may be absent, and tries it on no rows, so that a mistake stops
 * the run before it has written anything. */
static weft_status read_assignments(weft_run *run, const char *parameter, const char *preset,
                                    const weft_expr **assignments)
{
    weft_context *context = weft_run_context(run);
    const ensemble *e = weft_run_state(run);
    const char *text = weft_run_text(run, parameter);
    if (!text && !weft_run_text(run, "fields"))
        text = preset;
    if (!text || !*text)
        return WEFT_OK;
    *assignments = weft_expr_parse(context, text);
    if (!*assignments)
        return ensemble_blame(run, parameter, WEFT_ERROR_ARGUMENT);

    weft_table *empty, *streams;
    const weft_field *field;
    WEFT_TRY(weft_streams_open(context, NULL, 0, 0, &streams));
    WEFT_TRY(weft_table_open(context, NULL, NULL, &empty));
    for (int i = 0; (field = weft_table_field_at(e->rows, i)); i++)
        WEFT_TRY(weft_table_add(empty, field->name, field->type, field->width, 0));
    WEFT_TRY(ensemble_blame(run, parameter, weft_expr_transform(empty, *assignments, streams)));
    weft_table_destroy(empty);
    weft_table_destroy(streams);
    return WEFT_OK;
}

static weft_status open_rows(weft_run *run, ensemble *e)
{
    weft_table_options options = {.size = sizeof options, .granule = WEFT_STREAM_ROWS};
    return weft_table_open(weft_run_context(run), "particles", &options, &e->rows);
}

static weft_status start(weft_run *run)
{
    ensemble *e = weft_run_state(run);
    WEFT_TRY(open_rows(run, e));
    return weft_table_generate(e->rows, weft_run_particles(run));
}

static weft_status prepare(weft_run *run)
{
    ensemble *e = weft_run_state(run);
    const weft_expr *first = NULL;
    WEFT_TRY(open_rows(run, e));
    WEFT_TRY(add_fields(run, e->rows));
    WEFT_TRY(weft_table_rebalance(e->rows));
    WEFT_TRY(name_parameters(run, e->rows));
    WEFT_TRY(open_streams(weft_run_context(run), e));
    if (weft_run_origin(run) == WEFT_FRESH)
        WEFT_TRY(read_assignments(run, "start", DEFAULT_START, &first));
    WEFT_TRY(read_assignments(run, "step", DEFAULT_STEP, &e->step));
    WEFT_TRY(ensemble_plan_log(run));
    WEFT_TRY(weft_run_set_time_step(run, weft_run_number(run, "dt")));
    return first ? weft_expr_transform(e->rows, first, e->streams) : WEFT_OK;
}

static weft_status step(weft_run *run)
{
    const ensemble *e = weft_run_state(run);
    return e->step ? weft_expr_transform(e->rows, e->step, e->streams) : WEFT_OK;
}

const weft_model ensemble_model = {
    .size = sizeof ensemble_model,
    .name = "ensemble",
    .summary = "Monte Carlo paths from expressions; by default an Ornstein-Uhlenbeck process",
    .parameters = parameters,
    .particles = 100000,
    .state_size = sizeof(ensemble),
    .start = start,
    .prepare = prepare,
    .step = step,
    .observe = ensemble_observe};
