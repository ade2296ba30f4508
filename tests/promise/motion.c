/* Rows that jitter, fly apart, drift together and jump far. Takes the draw sites 0 and 1. */
#include "tests/promise/kernel.h"

/* The elements of the value "motion". The last three are vectors. */
enum {
    JITTER,      /* the largest random move on an axis */
    FLIGHT,      /* the same, for a move that a row repeats in every step */
    JUMP_CHANCE, /* of a jump to anywhere, by up to three times the range of each axis */
    OPEN_AXES,
    DRIFT,
    LEAST = DRIFT + 3,
    MOST = LEAST + 3,
    MOTION = MOST + 3
};

REAL_KERNEL(move_on, k)
{
    const double *motion = WEFT_ARRAY(k, double, "motion");
    bool jumps = weft_uniform_f64(weft_draw(k, 0, 0)) < motion[JUMP_CHANCE];
    weft_real by[3];
    for (int axis = 0; axis < 3; axis++) {
        double least = motion[LEAST + axis];
        double most = motion[MOST + axis];
        double noise = 2 * weft_uniform_f64(weft_draw(k, 1, (unsigned)axis)) - 1;
        double heading = 2 * scramble_unit(~weft_id(k), (uint64_t)axis) - 1;
        double move = motion[DRIFT + axis] + motion[FLIGHT] * heading +
                      noise * (jumps ? 3 * (most - least) : motion[JITTER]);
        double from = weft_position(k, axis);
        if ((int)motion[OPEN_AXES] >> axis & 1 && (from + move < least || from + move > most))
            move = jumps ? least + (most - least) * weft_abs(noise) - from : 0;
        by[axis] = (weft_real)move;
        WEFT_VECTORS(k, double, 3, "motion_asked")[k->row][axis] = (double)by[axis];
    }
    weft_move(k, by[0], by[1], by[2]);
}

#if FEATURE_HOST

#include <math.h>

static struct {
    double motion[MOTION];
    double jump_chance[STEPS_MAX];
    bool still, images;
} tables[TABLES_MAX];

/* Mostly gentle, because a plan that lasts has more ways to go wrong than a new one. */
static double draw_speed(scenario *s, uint64_t *stream, const char *name)
{
    if (draw_chance(stream, 0.5))
        return 0;
    double cells = draw_scale(stream, 0.02, draw_chance(stream, 0.15) ? 40 : 1);
    scenario_say(s, " %s %.2g", name, cells);
    return cells * fmax(s->radius, s->cell_width);
}

static void draw_table(scenario *s, uint64_t *stream, int t)
{
    double *motion = tables[t].motion;
    motion[JITTER] = draw_speed(s, stream, "jitter");
    motion[FLIGHT] = draw_speed(s, stream, "flight");
    double drift = draw_speed(s, stream, "drift");
    motion[OPEN_AXES] = 0;
    for (int axis = 0; axis < 3; axis++) {
        motion[OPEN_AXES] += s->box.open[axis] << axis;
        motion[DRIFT + axis] = drift * (2 * test_random_unit(stream) - 1);
        motion[LEAST + axis] = s->least[axis];
        motion[MOST + axis] = s->most[axis];
    }
    bool jumps = draw_chance(stream, 0.25);
    double jumpers = draw_scale(stream, 1, 100);
    for (int step = 0; step < s->steps; step++)
        tables[t].jump_chance[step] =
            jumps && draw_chance(stream, 0.25) ? jumpers / (double)(s->rows[t] + 1) : 0;
    tables[t].still = !jumps && motion[JITTER] + motion[FLIGHT] + drift == 0;
    tables[t].images = draw_chance(stream, 0.3);
    scenario_say(s, "%s%s",
                 jumps             ? " jumps"
                 : tables[t].still ? " none"
                                   : "",
                 t + 1 < s->tables ? "," : "");
}

static bool draw(scenario *s, uint64_t *stream)
{
    for (int t = 0; t < s->tables; t++)
        draw_table(s, stream, t);
    return true;
}

static weft_status declare(const stage *on)
{
    for (int t = 0; t < on->scenario->tables; t++) {
        WEFT_TRY(weft_table_add(on->table[t], "motion_asked", WEFT_F64, 3, 0));
        if (tables[t].images)
            WEFT_TRY(
                weft_table_add(on->table[t], "image", WEFT_I32, on->scenario->box.dimensions, 0));
    }
    return WEFT_OK;
}

/* The first step sees the rows where the population put them. */
static weft_status change(const stage *on)
{
    for (int t = 0; on->step > 0 && t < on->scenario->tables; t++) {
        if (tables[t].still)
            continue;
        double *motion = tables[t].motion;
        motion[JUMP_CHANCE] = tables[t].jump_chance[on->step];
        WEFT_TRY(weft_value_set(on->context, "motion", WEFT_F64, MOTION, WEFT_SCRATCH, motion));
        WEFT_TRY(weft_launch(on->table[t], FOR_BOX(on, move_on)));
    }
    return WEFT_OK;
}

/* Lengths are in spans of the axis. Without images, whole turns cannot be told. */
static const char *check_table(const stage *on, int t, const table_copy *before,
                               const table_copy *now)
{
    const int dimensions = now->box.dimensions;
    const double rounding = now->box.bits == 32 ? 0x1p-22 : 0x1p-50;
    const double resolution = now->box.bits == 32 ? 0x1p-32 : 0x1p-51;
    const double *asked = copy_field(now, "motion_asked");
    const int32_t *image = tables[t].images ? copy_field(now, "image") : NULL;
    const int32_t *old_image = image ? copy_field(before, "image") : NULL;
    for (int64_t row = 0; row < now->rows; row++) {
        int64_t was = copy_find(before, now->id[row]), turns[3] = {0, 0, 0};
        uint64_t from[3] = {0, 0, 0};
        double wanted[3] = {0, 0, 0}, size[3];
        for (int axis = 0; was >= 0 && axis < dimensions; axis++) {
            from[axis] = before->position[3 * was + axis];
            turns[axis] = image ? old_image[dimensions * was + axis] : 0;
            wanted[axis] = asked[3 * row + axis];
        }
        box_follow_flips(on, &now->box, from, turns);
        box_to_fractions(&now->box, wanted, size);
        for (int axis = 0; was >= 0 && axis < dimensions; axis++) {
            double moved =
                (double)now->position[3 * row + axis] * 0x1p-64 - (double)from[axis] * 0x1p-64;
            moved += image ? (int32_t)(uint32_t)(image[dimensions * row + axis] - turns[axis])
                           : rint(wanted[axis] - moved);
            if (fabs(moved - wanted[axis]) > rounding * size[axis] + resolution)
                return test_format("id %" PRIu64 " of table %d moved %.17g in %c, for %.17g",
                                   now->id[row], t, moved, "xyz"[axis], wanted[axis]);
        }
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

const feature motion_feature = {"motion", .draw = draw, .declare = declare, .change = change,
                                .check = check};

#endif
