/* A table's box, and the fixed-point frame of its positions. */
#include "lib/state/table.h"

#include <math.h>

#define DEFAULT_REACH 7.5

/* Within these lengths, the unit of a coordinate and squared distances are normal floats. */
#define LENGTH_MIN 1e-15
#define LENGTH_MAX 1e15
#define TILT_MAX 100.0 /* lengths of either axis */

static weft_status read_axis(weft_context *context, const weft_box *box, int axis,
                             weft_frame *frame)
{
    double length = box->upper[axis] - box->lower[axis];
    double margin = box->open[axis] ? box->reach * length : 0;
    double span = length + 2 * margin;
    if (!(length >= LENGTH_MIN && span <= LENGTH_MAX))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the box runs from %g to %g in %c: its length must be from %g to %g",
                         box->lower[axis], box->upper[axis], "xyz"[axis], LENGTH_MIN, LENGTH_MAX);
    frame->origin[axis] = box->lower[axis] - margin;
    frame->span[axis] = span;
    frame->per_span[axis] = 1 / span;
    frame->unit[axis] = ldexp(span, -box->bits);
    frame->per_span_f32[axis] = (float)frame->per_span[axis];
    frame->unit_f32[axis] = (float)frame->unit[axis];
    frame->open |= (unsigned)box->open[axis] << axis;
    return WEFT_OK;
}

static weft_status read_tilt(weft_context *context, const weft_box *box, weft_tilt tilt,
                             weft_frame *frame)
{
    int along = tilt == WEFT_YZ, edge = tilt == WEFT_XY ? 1 : 2;
    const char name[] = {"xyz"[along], "xyz"[edge], '\0'};
    if (box->tilt[tilt] == 0)
        return WEFT_OK;
    if (edge >= box->dimensions || box->open[along] || box->open[edge])
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the box has the tilt %s, and so needs both those axes, periodic", name);
    if (!(fabs(box->tilt[tilt]) <= TILT_MAX * fmin(frame->span[along], frame->span[edge])))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the box's tilt %s is %g: the most is %g times the shorter of those axes",
                         name, box->tilt[tilt], TILT_MAX);
    frame->slope[tilt] = box->tilt[tilt] / frame->span[edge];
    frame->slope_f32[tilt] = (float)frame->slope[tilt];
    frame->tilted = true;
    return WEFT_OK;
}

double weft_frame_height(const weft_frame *frame, int axis)
{
    const double *slope = frame->slope;
    double across = axis == 0 ? slope[WEFT_XY] : 0;
    double up = axis == 0   ? slope[WEFT_XZ] - slope[WEFT_XY] * slope[WEFT_YZ]
                : axis == 1 ? slope[WEFT_YZ]
                            : 0;
    return frame->span[axis] / sqrt(1 + across * across + up * up);
}

bool weft_boxes_are_alike(const weft_box *a, const weft_box *b)
{
    bool alike = a->dimensions == b->dimensions && a->bits == b->bits;
    for (int axis = 0; axis < 3; axis++)
        alike = alike && a->open[axis] == b->open[axis] && (!a->open[axis] || a->reach == b->reach);
    return alike;
}

weft_status weft_box_read(weft_context *context, const weft_box *given, weft_box *box,
                          weft_frame *frame)
{
    WEFT_TRY(weft_options_read(context, "weft_box", given, box, sizeof *box));
    box->bits = box->bits ? box->bits : 32;
    box->reach = box->reach != 0 ? box->reach : DEFAULT_REACH;
    if (box->dimensions != 2 && box->dimensions != 3)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "a box has 2 or 3 dimensions, not %d",
                         box->dimensions);
    if (box->bits != 32 && box->bits != 64)
        return weft_fail(context, WEFT_ERROR_ARGUMENT, "coordinates have 32 or 64 bits, not %d",
                         box->bits);
    if (!(box->reach > 0 && box->reach <= 1e9))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "a box's reach is above 0 and at most 1e9, not %g", box->reach);
    if (box->dimensions == 2) {
        box->lower[2] = box->upper[2] = 0;
        box->open[2] = false;
    }
    *frame = (weft_frame){.dimensions = box->dimensions, .bits = box->bits};
    for (int axis = 0; axis < box->dimensions; axis++)
        WEFT_TRY(read_axis(context, box, axis, frame));
    for (weft_tilt tilt = WEFT_XY; tilt <= WEFT_YZ; tilt++)
        WEFT_TRY(read_tilt(context, box, tilt, frame));
    for (int axis = 0; axis < box->dimensions; axis++)
        frame->height[axis] = weft_frame_height(frame, axis);
    return WEFT_OK;
}

/* Whether the frame differs from the table's only in bits that its file did not state. */
static bool may_widen(const weft_table *table, const weft_frame *frame)
{
    weft_frame widened = table->frame;
    widened.bits = 64;
    return table->undeclared.positions && !table->space && table->frame.bits == 32 &&
           weft_frame_hash(&widened) == weft_frame_hash(frame);
}

weft_status weft_table_add_position(weft_table *table, const weft_box *given)
{
    weft_box box;
    weft_frame frame = {0};
    WEFT_TRY(weft_box_read(table->context, given, &box, &frame));
    if (table->reshaped && weft_boxes_are_alike(&box, &table->box)) {
        box = table->box;
        frame = table->frame;
    }
    if (may_widen(table, &frame))
        WEFT_TRY(weft_table_widen(table, &frame));
    else if (table->box.size && weft_frame_hash(&frame) != weft_frame_hash(&table->frame))
        return weft_fail(table->context, WEFT_ERROR_ARGUMENT,
                         "the table '%s' already has positions, in a box with other bounds, tilts, "
                         "open axes, bits or reach",
                         table->name);
    WEFT_TRY(weft_table_add(table, "position", box.bits == 32 ? WEFT_U32 : WEFT_U64, box.dimensions,
                            WEFT_GHOST));
    table->box = box;
    table->frame = frame;
    weft_table_rehash(table);
    return WEFT_OK;
}

const weft_box *weft_table_box(const weft_table *table)
{
    return table->box.size ? &table->box : NULL;
}
