/* Births and deaths, by rules that the host can follow. A table without them must keep its ids. */
#include "tests/promise/kernel.h"

/* The elements of the value "turnover": two chances, and the children in one birth. */
enum {
    DEATH,
    BIRTH,
    LITTER,
    RULES
};

WEFT_FUNCTION bool dies(const double *rules, uint64_t id, int64_t step)
{
    return scramble_unit(id, 2 * (uint64_t)step) < rules[DEATH];
}

WEFT_FUNCTION int children(const double *rules, uint64_t id, int64_t step)
{
    return scramble_unit(id, 2 * (uint64_t)step + 1) < rules[BIRTH] ? (int)rules[LITTER] : 0;
}

WEFT_KERNEL(meet_fate, k)
{
    const double *rules = WEFT_ARRAY(k, double, "turnover");
    WEFT_FIELD(k, uint64_t, "turnover_parent")[k->row] = weft_id(k);
    if (children(rules, weft_id(k), weft_now(k)))
        weft_bear(k, (int)rules[LITTER]);
    if (dies(rules, weft_id(k), weft_now(k)))
        weft_die(k);
}

WEFT_KERNEL(note_fate, k)
{
    const double *rules = WEFT_ARRAY(k, double, "turnover");
    uint8_t *fate = WEFT_VECTORS(k, uint8_t, 2, "turnover_fate")[k->row];
    WEFT_FIELD(k, uint64_t, "turnover_parent")[k->row] = weft_id(k);
    fate[0] = (uint8_t)children(rules, weft_id(k), weft_now(k));
    fate[1] = dies(rules, weft_id(k), weft_now(k));
}

#if FEATURE_HOST

#include <math.h>
#include <string.h>

/* The calls that carry out the rules. */
static enum {
    BY_TURNOVER,
    BY_REPEAT,
    BY_BEARING
} way;

static bool mortal[TABLES_MAX];
static double rules[TABLES_MAX][STEPS_MAX][RULES];

/* Steady rates, and one step that may bring a boom or end every row. A table grows a few fold at
 * most, or by a few large litters. */
static void draw_rules(const scenario *s, uint64_t *stream, int t)
{
    double death = draw_chance(stream, 0.2) ? 0 : draw_scale(stream, 0.003, 0.3);
    double birth = draw_chance(stream, 0.2) ? 0 : death + draw_scale(stream, 0.01, 0.7) / s->steps;
    for (int step = 0; step < s->steps; step++)
        memcpy(rules[t][step], (double[RULES]){death, birth, 1}, sizeof rules[t][step]);
    double *event = rules[t][draw_between(stream, 0, s->steps - 1)];
    if (draw_chance(stream, 0.2))
        event[DEATH] = 1;
    if (draw_chance(stream, 0.3)) {
        event[LITTER] = fmin(floor(draw_scale(stream, 1, 200)), 127);
        event[BIRTH] = fmax(1 / event[LITTER], 1.0 / (double)(s->rows[t] + 1));
    }
}

static bool draw(scenario *s, uint64_t *stream)
{
    memset(rules, 0, sizeof rules);
    double chance = draw_chance(stream, 0.4) ? 0.8 : 0;
    for (int t = 0; t < s->tables; t++) {
        mortal[t] = draw_chance(stream, chance);
        if (mortal[t])
            draw_rules(s, stream, t);
        scenario_say(s, " %s", mortal[t] ? "yes" : "no");
    }
    way = draw_chance(stream, 0.5) ? BY_TURNOVER : draw_between(stream, BY_REPEAT, BY_BEARING);
    scenario_say(s, ", by %s", (const char *[]){"turnover", "repeat", "bearing"}[way]);
    return true;
}

static weft_status declare(const stage *on)
{
    for (int t = 0; t < on->scenario->tables; t++) {
        if (!mortal[t])
            continue;
        WEFT_TRY(weft_table_allow_turnover(on->table[t]));
        WEFT_TRY(weft_table_add(on->table[t], "turnover_parent", WEFT_U64, 1, 0));
        WEFT_TRY(weft_table_add(on->table[t], "turnover_fate", WEFT_U8, 2, WEFT_SCRATCH));
    }
    return WEFT_OK;
}

static weft_status turn_over(weft_context *context, weft_table *table)
{
    WEFT_TRY(weft_launch(table, way == BY_TURNOVER ? &meet_fate : &note_fate));
    if (way == BY_TURNOVER)
        return weft_table_turnover(table, NULL, NULL);
    if (way == BY_REPEAT)
        WEFT_TRY(weft_expr_repeat(table, weft_expr_parse(context, "1 + turnover_fate[0]")));
    else
        WEFT_TRY(weft_expr_bear(table, weft_expr_parse(context, "turnover_fate[0]"), table));
    return weft_expr_repeat(table,
                            weft_expr_parse(context, "!turnover_fate[1] || id != turnover_parent"));
}

static weft_status change(const stage *on)
{
    for (int t = 0; t < on->scenario->tables; t++) {
        if (!mortal[t])
            continue;
        WEFT_TRY(weft_value_set(on->context, "turnover", WEFT_F64, RULES, WEFT_SCRATCH,
                                rules[t][on->step]));
        WEFT_TRY(turn_over(on->context, on->table[t]));
    }
    return WEFT_OK;
}

static const char *check_table(const stage *on, int t, const table_copy *before,
                               const table_copy *now)
{
    const uint64_t *parent = mortal[t] ? copy_field(now, "turnover_parent") : now->id;
    int64_t step = weft_step(on->context);
    int *born = test_host((size_t)before->rows * sizeof *born);
    for (int64_t row = 0; row < now->rows; row++) {
        int64_t was = copy_find(before, parent[row]);
        bool child = parent[row] != now->id[row];
        if (was < 0 || (child && now->id[row] <= before->id[before->rows - 1]))
            return test_format("id %" PRIu64 " of table %d is neither a survivor nor a new child",
                               now->id[row], t);
        born[was] += child;
    }
    for (int64_t row = 0; row < before->rows; row++) {
        uint64_t id = before->id[row];
        bool gone = copy_find(now, id) < 0;
        if (gone != dies(rules[t][on->step], id, step) ||
            born[row] != children(rules[t][on->step], id, step))
            return test_format("id %" PRIu64 " of table %d is %s, with %d children", id, t,
                               gone ? "gone" : "alive", born[row]);
    }
    return NULL;
}

static const char *check(const stage *on, const table_copy *before, const table_copy *now)
{
    const char *wrong = NULL;
    for (int t = 0; t < on->scenario->tables && !wrong; t++)
        wrong = check_table(on, t, &before[t], &now[t]);
    return wrong;
}

const feature turnover_feature = {"turnover", .draw = draw, .declare = declare, .change = change,
                                  .check = check};

#endif
