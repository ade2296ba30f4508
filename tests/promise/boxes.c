/* Boxes that start tilted, and that breathe and shear along their periodic axes until they flip.
 * The other features' checks follow the box, with the geometry that is here. */
#include "tests/promise/scenario.h"

#include <math.h>

/* The axes of xy, xz and yz. */
static const int along[3] = {0, 0, 1}, edge[3] = {1, 2, 2};

static double span_of(const weft_box *box, int axis)
{
    if (axis >= box->dimensions)
        return 1;
    return (box->upper[axis] - box->lower[axis]) * (box->open[axis] ? 1 + 2 * box->reach : 1);
}

void box_to_vector(const weft_box *box, double v[3], double size[3])
{
    const double fraction[3] = {v[0], v[1], v[2]};
    for (int axis = 0; axis < 3; axis++)
        size[axis] = fabs(v[axis] *= span_of(box, axis));
    for (int i = 0; i < 3; i++) {
        v[along[i]] += box->tilt[i] * fraction[edge[i]];
        size[along[i]] += 2 * fabs(box->tilt[i] * fraction[edge[i]]);
    }
}

void box_to_fractions(const weft_box *box, double v[3], double size[3])
{
    for (int axis = 2; axis >= 0; axis--) {
        size[axis] = fabs(v[axis]);
        for (int i = 0; i < 3; i++) {
            v[axis] -= along[i] == axis ? box->tilt[i] * v[edge[i]] : 0;
            size[axis] += along[i] == axis ? 2 * fabs(box->tilt[i]) * size[edge[i]] : 0;
        }
        v[axis] /= span_of(box, axis);
        size[axis] /= span_of(box, axis);
    }
}

double box_thickness(const weft_box *box)
{
    double squares[3] = {0, 0, 0}, least = INFINITY, size[3];
    for (int from = 0; from < box->dimensions; from++) {
        double unit[3] = {from == 0, from == 1, from == 2};
        box_to_fractions(box, unit, size);
        for (int axis = 0; axis < 3; axis++)
            squares[axis] += unit[axis] * unit[axis];
    }
    for (int axis = 0; axis < box->dimensions; axis++)
        least = box->open[axis] ? least : fmin(least, 1 / sqrt(squares[axis]));
    return least;
}

/* The edges that were asked for are whole multiples of those that the box has. */
void box_follow_flips(const stage *on, const weft_box *now, uint64_t at[3], int64_t image[3])
{
    const weft_value *value = weft_value_find(on->context, "boxes_asked");
    __extension__ unsigned __int128 whole[3], flipped[3];
    for (int axis = 0; axis < 3; axis++)
        flipped[axis] = whole[axis] =
            (__extension__(unsigned __int128) image[axis]) << 64 | at[axis];
    for (int e = 1; value && e < now->dimensions; e++) {
        const double *tilt = value->data;
        double asked[3] = {tilt[e - 1], e == 1 ? span_of(now, 1) : tilt[2],
                           e == 2 ? span_of(now, 2) : 0};
        double size[3];
        box_to_fractions(now, asked, size);
        for (int axis = 0; axis < e; axis++)
            flipped[axis] += whole[e] * (__extension__(unsigned __int128) llrint(asked[axis]));
    }
    for (int axis = 0; axis < 3; axis++) {
        at[axis] = (uint64_t)flipped[axis];
        image[axis] = (int64_t)(flipped[axis] >> 64);
    }
}

static double growth[STEPS_MAX][3], shear[3]; /* shear is in lengths of the shorter axis a step */

static bool may_tilt(const weft_box *box, int i)
{
    return edge[i] < box->dimensions && !box->open[along[i]] && !box->open[edge[i]];
}

static double shorter_axis(const weft_box *box, int i)
{
    return fmin(span_of(box, along[i]), span_of(box, edge[i]));
}

static bool draw(scenario *s, uint64_t *stream)
{
    if (draw_chance(stream, 0.55))
        return false;
    weft_box tilted = s->box;
    double breath = draw_chance(stream, 0.6) ? draw_scale(stream, 1e-3, 0.1) : 0;
    for (int i = 0; i < 3; i++) {
        bool tilts = may_tilt(&s->box, i) && draw_chance(stream, 0.7);
        tilted.tilt[i] = tilts ? (test_random_unit(stream) - 0.5) * shorter_axis(&s->box, i) : 0;
        shear[i] = tilts && draw_chance(stream, 0.7) ? draw_scale(stream, 1e-3, 1.5) : 0;
        shear[i] *= draw_chance(stream, 0.5) ? 1 : -1;
        for (int step = 0; step < s->steps; step++)
            growth[step][i] = s->box.open[i] ? 0 : breath * (2 * test_random_unit(stream) - 1);
    }
    if (draw_chance(stream, 0.6) && box_thickness(&tilted) > 2.001 * s->radius)
        s->box = tilted;
    scenario_say(s, " from tilts %.2g %.2g %.2g, shear %.2g %.2g %.2g, breath %.2g", s->box.tilt[0],
                 s->box.tilt[1], s->box.tilt[2], shear[0], shear[1], shear[2], breath);
    return true;
}

/* An empty table shows how the box would flip. */
static weft_status is_thick_enough(const stage *on, const weft_box *box, bool *thick)
{
    weft_table *trial;
    WEFT_TRY(weft_table_open(on->context, NULL, NULL, &trial));
    WEFT_TRY(weft_table_add_position(trial, &on->scenario->box));
    *thick = weft_table_reshape(trial, box) == WEFT_OK &&
             box_thickness(weft_table_box(trial)) > 2.001 * on->scenario->radius;
    weft_table_destroy(trial);
    return WEFT_OK;
}

static weft_status change(const stage *on)
{
    weft_table *table = on->table[on->step % on->scenario->tables];
    weft_box box = *weft_table_box(table);
    for (int i = 0; i < 3; i++) {
        box.upper[i] += growth[on->step][i] * (box.upper[i] - box.lower[i]);
        box.tilt[i] += shear[i] * shorter_axis(&box, i);
    }
    bool thick;
    WEFT_TRY(is_thick_enough(on, &box, &thick));
    const double *asked = thick ? box.tilt : weft_table_box(table)->tilt;
    WEFT_TRY(weft_value_set(on->context, "boxes_asked", WEFT_F64, 3, 0, asked));
    return thick ? weft_table_reshape(table, &box) : WEFT_OK;
}

static const char *check(const stage *on, const table_copy *before, const table_copy *now)
{
    (void)before;
    for (int t = 0; t < on->scenario->tables; t++)
        for (int i = 0; i < 3; i++)
            if (fabs(now[t].box.tilt[i]) > 0.502 * span_of(&now[t].box, along[i]) ||
                now[t].box.tilt[i] != now[0].box.tilt[i])
                return test_format("table %d has the tilt %g", t, now[t].box.tilt[i]);
    return NULL;
}

const feature boxes_feature = {"boxes", .draw = draw, .change = change, .check = check};
