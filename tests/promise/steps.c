/* Step kernels. After the update, one table wanders off in a few rounds of advances, looking at
 * another as it goes, and is then brought back exactly. */
#include "tests/promise/kernel.h"

typedef struct badge {
    uint64_t tag;
    weft_token token;
    float charge;
    uint32_t late; /* written and refreshed after the advance */
} badge;

enum {
    ROUNDS_MAX = 6
};

WEFT_FUNCTION uint64_t tag_of(uint64_t id, int32_t round)
{
    return scramble(id, (uint64_t)round);
}

/* Towards the middle of an open axis, so that no row leaves its reach. */
WEFT_INLINE void wander(const weft_thread *k, int32_t round, weft_real sign)
{
    const double *home = WEFT_VECTORS(k, double, 3, "steps_home")[k->row];
    const double *middle = WEFT_ARRAY(k, double, "steps_middle");
    double stride = WEFT_VALUE(k, double, "steps_stride");
    weft_real by[3];
    for (int axis = 0; axis < 3; axis++) {
        double length = stride * (2 * scramble_unit(tag_of(weft_id(k), round), (uint64_t)axis) - 1);
        if (!weft_isnan(middle[axis]))
            length = home[axis] < middle[axis] ? weft_abs(length) : -weft_abs(length);
        by[axis] = sign * (weft_real)length;
    }
    weft_move(k, by[0], by[1], by[2]);
}

REAL_KERNEL(steps_begin, k)
{
    for (int axis = 0; axis < 3; axis++)
        WEFT_VECTORS(k, double, 3, "steps_home")[k->row][axis] = weft_position(k, axis);
}

/* Also notes where the row is for the check, as fractions of 2^64. */
REAL_KERNEL(steps_dress, k)
{
    uint64_t tag = tag_of(weft_id(k), WEFT_VALUE(k, int32_t, "steps_round"));
    WEFT_FIELD(k, uint64_t, "tag")[k->row] = tag;
    WEFT_FIELD(k, float, "charge")[k->row] = (float)scramble_unit(tag, 9);
    for (int axis = 0; axis < k->dimensions; axis++)
        WEFT_VECTORS(k, uint64_t, 3, "steps_at")
    [k->row][axis] = (uint64_t)weft_raw_position(k)[axis] << (64 - 8 * sizeof(weft_fixed));
}

REAL_KERNEL(steps_dress_late, k)
{
    WEFT_FIELD(k, uint32_t, "late")[k->row] = (uint32_t)WEFT_FIELD(k, uint64_t, "tag")[k->row] + 1;
    WEFT_FIELD(k, uint64_t, "tag")[k->row] = 0;
}

REAL_STEP_KERNEL(steps_roam, k, badge)
{
    int32_t round = WEFT_VALUE(k, int32_t, "steps_round");
    uint64_t *met = WEFT_VECTORS(k, uint64_t, 3, "steps_met")[k->row], least = UINT64_MAX;
    double *felt = WEFT_VECTORS(k, double, 2, "steps_felt")[k->row];
    weft_real radius = WEFT_PARAMETER(k, "steps_radius");
    weft_fixed_sum pull = weft_sum_within(2 * radius), charge = weft_sum_within(2);
    weft_token own = weft_own_token(k);
    /* The move comes first, and must change nothing that this launch sees. */
    wander(k, round, 1);
    met[0] = met[1] = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        badge other = WEFT_SEEN(k, badge, n.row);
        if (other.late != (uint32_t)other.tag + 1)
            WEFT_FAIL(k, "a neighbour shows a member that was not refreshed");
        met[0]++;
        met[1] += other.tag;
        met[2] += weft_pair_bits(own, other.token, 0) + weft_draw_pair(k, &n, 9, 0).word[0];
        weft_sum_add_vector(&pull, (weft_real)other.charge, n.d);
        weft_sum_add(&charge, (weft_real)other.charge);
        least = weft_other_id(k, &n) < least ? weft_other_id(k, &n) : least;
    }
    felt[0] += (double)weft_sum_total(k, &pull);
    felt[1] = (double)weft_sum_total(k, &charge);

    weft_links leash = WEFT_LINKS(k, "leash");
    if (leash.count && WEFT_VALUE(k, int32_t, "steps_leashed")) {
        weft_neighbour n = weft_partner(k, &leash, 0);
        if (WEFT_SEEN(k, badge, n.row).tag != tag_of(*weft_link_ids(&leash, 0), round))
            WEFT_FAIL(k, "a partner shows the wrong tag");
        felt[0] += (double)n.d[1];
    } else if (!leash.count && met[0] && tag_of(weft_id(k), round) % 64 == 0) {
        weft_link_make(k, &leash, least);
    }
}

REAL_KERNEL(steps_return, k)
{
    for (int32_t round = WEFT_VALUE(k, int32_t, "steps_round"); round >= 0; round--)
        wander(k, round, -1);
}

#if FEATURE_HOST

#include <math.h>

static int walker, seen; /* tables */
static int32_t rounds;
static double stride;
static int32_t leashed; /* partners are looked for */

static bool draw(scenario *s, uint64_t *stream)
{
    if (draw_chance(stream, 0.5))
        return false;
    walker = draw_between(stream, 0, s->tables - 1);
    seen = draw_chance(stream, 0.6) ? walker : draw_between(stream, 0, s->tables - 1);
    rounds = draw_between(stream, 1, ROUNDS_MAX);
    leashed = draw_chance(stream, 0.5);
    double most = s->radius;
    for (int axis = 0; axis < s->box.dimensions; axis++)
        if (s->box.open[axis])
            most = fmin(most, (s->most[axis] - s->least[axis]) / 8);
    /* Wider cells would leave a small open box too few. */
    bool roomy = most == s->radius;
    s->skin = roomy && draw_chance(stream, 0.6) ? s->radius * draw_scale(stream, 0.02, 0.6) : 0;
    stride = s->skin > 0 ? s->skin * draw_scale(stream, 0.03, 0.3)
                         : most * draw_scale(stream, 0.01, 0.5);
    scenario_say(s, " of table %d among %d, %d rounds of %.2g radii, skin %.2g%s", walker, seen,
                 rounds, stride / s->radius, s->skin / s->radius, leashed ? ", leashed" : "");
    return true;
}

static weft_status show_badges(const stage *on)
{
    static const weft_member members[] = {WEFT_MEMBER(badge, tag, WEFT_U64),
                                          WEFT_TOKEN_MEMBER(badge, token),
                                          WEFT_MEMBER(badge, charge, WEFT_F32),
                                          WEFT_MEMBER(badge, late, WEFT_U32),
                                          {0}};
    static const weft_layout layout = {sizeof layout, sizeof(badge), members, false};
    return weft_space_show(on->table[seen], &layout);
}

static weft_status declare(const stage *on)
{
    const scenario *s = on->scenario;
    weft_table *table = on->table[walker];
    for (int i = 0; i < 2; i++) {
        weft_table *each = on->table[i ? seen : walker];
        WEFT_TRY(weft_table_add(each, "tag", WEFT_U64, 1, 0));
        WEFT_TRY(weft_table_add(each, "charge", WEFT_F32, 1, 0));
        WEFT_TRY(weft_table_add(each, "late", WEFT_U32, 1, 0));
        WEFT_TRY(weft_table_add(each, "steps_at", WEFT_U64, 3, 0));
    }
    WEFT_TRY(weft_table_add(table, "steps_home", WEFT_F64, 3, WEFT_SCRATCH));
    WEFT_TRY(weft_table_add(table, "steps_met", WEFT_U64, 3, 0));
    WEFT_TRY(weft_table_add(table, "steps_felt", WEFT_F64, 2, 0));
    weft_links_options leash = {sizeof leash, 1, .other = on->table[seen], .one_way = true,
                                .ids_only = !leashed};
    WEFT_TRY(weft_links_add(table, "leash", &leash));
    double middle[3];
    for (int axis = 0; axis < 3; axis++)
        middle[axis] = s->box.open[axis] ? (s->least[axis] + s->most[axis]) / 2 : (double)NAN;
    WEFT_TRY(weft_value_set(on->context, "steps_middle", WEFT_F64, 3, 0, middle));
    WEFT_TRY(weft_value_set(on->context, "steps_stride", WEFT_F64, 1, 0, &stride));
    WEFT_TRY(weft_value_set(on->context, "steps_radius", WEFT_F64, 1, 0, &s->radius));
    WEFT_TRY(weft_value_set(on->context, "steps_leashed", WEFT_I32, 1, 0, &leashed));
    return show_badges(on);
}

static weft_status play_round(const stage *on, int32_t round)
{
    weft_table *table = on->table[walker], *other = on->table[seen];
    WEFT_TRY(weft_value_set(on->context, "steps_round", WEFT_I32, 1, WEFT_SCRATCH, &round));
    WEFT_TRY(weft_launch(table, FOR_BOX(on, steps_dress)));
    WEFT_TRY(weft_launch(other, FOR_BOX(on, steps_dress)));
    /* Rank counts sort at different times, which must not show. */
    bool ordered = (on->step + round + weft_ranks(on->context)) % 5 == 0;
    WEFT_TRY(ordered ? weft_space_update(on->space) : weft_space_advance(on->space));
    WEFT_TRY(weft_launch(other, FOR_BOX(on, steps_dress_late)));
    WEFT_TRY(weft_space_refresh(other, "late"));
    return weft_launch_step(table, other, FOR_BOX(on, steps_roam));
}

static weft_status look(const stage *on)
{
    WEFT_TRY(show_badges(on));
    WEFT_TRY(weft_launch(on->table[walker], FOR_BOX(on, steps_begin)));
    for (int32_t round = 0; round < rounds; round++)
        WEFT_TRY(play_round(on, round));
    WEFT_TRY(weft_launch(on->table[walker], FOR_BOX(on, steps_return)));
    return weft_space_update(on->space);
}

/* The last round, by brute force. The earlier ones leave their mark in what one rank must match. */
static const char *check(const stage *on, const table_copy *before, const table_copy *now)
{
    (void)before;
    table_copy own = now[walker], other = now[seen];
    own.position = copy_field(&own, "steps_at");
    other.position = copy_field(&other, "steps_at");
    const uint64_t *met = copy_field(&own, "steps_met");
    const double *felt = copy_field(&own, "steps_felt");
    uint64_t *tags = test_host((size_t)other.rows * sizeof *tags);
    for (int64_t row = 0; row < other.rows; row++)
        tags[row] = tag_of(other.id[row], rounds - 1);
    for (int64_t row = 0; row < own.rows; row++) {
        if (!copy_has_neighbours(&own, row, walker == seen ? &own : &other, on->scenario->radius,
                                 tags, met[3 * row], met[3 * row + 1]))
            return test_format("id %" PRIu64 " did not see its neighbours", own.id[row]);
        if (felt[2 * row + 1] < 0 || felt[2 * row + 1] > (double)met[3 * row])
            return test_format("id %" PRIu64 " has a sum beyond its terms", own.id[row]);
    }
    return NULL;
}

const feature steps_feature = {"steps", .draw = draw, .declare = declare, .look = look,
                               .check = check};

#endif
