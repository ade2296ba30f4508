/* Changing a box. Positions are fractions of it, so no row changes unless the box flips. */
#include "kernels/table.h"
#include "lib/state/table.h"

#include <math.h>

/* A tilt of exactly half, as in a hexagonal box, must not flip by rounding. */
#define FLIP_BEYOND 0.501

/* Cells divide the least height that the box has had, until it has grown by this much. So a box
 * that breathes does not keep changing its cells. It belongs to numerics version 2. */
#define GROWTH 1.01

static bool goes_with(const weft_table *table, const weft_table *other)
{
    return other == table || (table->space && other->space == table->space);
}

static weft_status flip_rows(weft_table *table, weft_flip flip)
{
    weft_worker *worker = &table->context->worker;
    WEFT_TRY(weft_table_finish_ghosts(table));
    flip.position = weft_store_write(table, weft_store_find(table, "position"));
    flip.image = weft_store_write(table, weft_store_of(table, "image", WEFT_I32, flip.dimensions));
    return worker->ops->table->flip(worker, &flip, table->rows);
}

static weft_status reduce_tilt(weft_table *table, weft_box *box, weft_tilt tilt)
{
    const weft_catalogue *tables = &table->context->tables;
    weft_flip flip = {.dimensions = box->dimensions,
                      .bits = box->bits,
                      .along = tilt == WEFT_YZ,
                      .edge = tilt == WEFT_XY ? 1 : 2,
                      .back = box->tilt[tilt] < 0};
    double length = box->upper[flip.along] - box->lower[flip.along], sign = flip.back ? -1 : 1;
    while (sign * box->tilt[tilt] > FLIP_BEYOND * length) {
        box->tilt[tilt] -= sign * length;
        if (tilt == WEFT_YZ)
            box->tilt[WEFT_XZ] -= sign * box->tilt[WEFT_XY];
        for (int i = 0; i < tables->count; i++)
            if (goes_with(table, tables->items[i]))
                WEFT_TRY(flip_rows(tables->items[i], flip));
    }
    return WEFT_OK;
}

weft_status weft_table_reshape(weft_table *table, const weft_box *given)
{
    weft_context *context = table->context;
    weft_box box, reduced;
    weft_frame frame;
    WEFT_TRY(weft_box_read(context, given, &reduced, &frame));
    if (!table->box.size || !weft_boxes_are_alike(&reduced, &table->box))
        return weft_fail(context, WEFT_ERROR_ARGUMENT,
                         "the table '%s' can be reshaped only if it has positions, with the same "
                         "dimensions, bits, open axes and reach",
                         table->name);
    WEFT_TRY(reduce_tilt(table, &reduced, WEFT_YZ));
    WEFT_TRY(reduce_tilt(table, &reduced, WEFT_XZ));
    WEFT_TRY(reduce_tilt(table, &reduced, WEFT_XY));
    WEFT_TRY(weft_box_read(context, &reduced, &box, &frame));
    for (int axis = 0; axis < box.dimensions; axis++)
        if (frame.height[axis] <= GROWTH * table->frame.height[axis])
            frame.height[axis] = fmin(frame.height[axis], table->frame.height[axis]);
    for (int i = 0; i < context->tables.count; i++) {
        weft_table *each = context->tables.items[i];
        if (!goes_with(table, each))
            continue;
        weft_table_forget_file(each);
        each->box = box;
        each->frame = frame;
        each->reshaped = true;
    }
    return WEFT_OK;
}
