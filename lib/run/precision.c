/* What limits the precision of a run: the resolution of its boxes, and the processor's mode.
 *
 * Kernels count their small moves in some steps (<weft/row.h>). The counts are compared with the
 * rows of those steps at times that depend on the step alone, so the ranks make no difference. */
#include "lib/run/run.h"
#include "lib/state/table.h"

#include <float.h>
#include <math.h>
#include <weft/row.h>

enum {
    FIRST_REVIEW = 4, /* counted steps; later reviews come after twice as many each time */
    ROWS_TO_A_SMALL_MOVE = 10
};

void weft_precision_state(const weft_run *run)
{
    for (int i = 0; i < run->context->tables.count; i++) {
        const weft_table *table = run->context->tables.items[i];
        const double *unit = table->frame.unit;
        if (table->box.size)
            weft_run_notice(run, "positions in '%s' have a resolution of %.2g", table->name,
                            fmax(unit[0], fmax(unit[1], unit[2])));
    }
    volatile float least = FLT_MIN;
    least /= 2;
    if (least == 0)
        weft_run_notice(run,
                        "this process flushes tiny numbers to zero, as it does if any part was "
                        "linked with -ffast-math, so its results may differ from other builds'");
}

weft_status weft_precision_review(weft_run *run)
{
    weft_context *context = run->context;
    weft_move_counts *counts = &run->moves;
    if (counts->warned || counts->rows == 0)
        return WEFT_OK;
    int64_t small = 0;
    const weft_remarks *remarks = (weft_remarks *)context->fault;
    WEFT_TRY(
        weft_agree(context, weft_download(context, &small, &remarks->small_moves, sizeof small)));
    WEFT_TRY(weft_host_allreduce(context, &small, 1, WEFT_REDUCE_SUM));
    double share = (double)(small - counts->reviewed) / (double)counts->rows;
    counts->reviewed = small;
    counts->rows = 0;
    counts->warned = share * ROWS_TO_A_SMALL_MOVE >= 1;
    if (counts->warned)
        weft_run_notice(run,
                        "warning: %.0f%% of the rows make moves of under %d times the resolution "
                        "of their positions, which rounding distorts or loses: see \"Resolution\" "
                        "in boxes.md",
                        100 * fmin(share, 1), WEFT_SMALL_MOVE);
    return WEFT_OK;
}

int64_t weft_precision_next_review(const weft_run *run, int64_t step)
{
    int64_t counted = FIRST_REVIEW;
    while (counted <= run->moves.steps)
        counted *= 2;
    while (!weft_counts_moves(step))
        step++;
    return step + (counted - run->moves.steps - 1) * WEFT_MOVES_COUNTED_EVERY;
}

weft_status weft_precision_follow(weft_run *run, int64_t first)
{
    weft_move_counts *counts = &run->moves;
    bool due = run->context->step == weft_precision_next_review(run, first);
    for (int64_t step = first; step <= run->context->step; step++) {
        counts->steps += weft_counts_moves(step);
        for (int i = 0; weft_counts_moves(step) && i < run->context->tables.count; i++) {
            const weft_table *table = run->context->tables.items[i];
            counts->rows += table->box.size ? table->total : 0;
        }
    }
    return due ? weft_precision_review(run) : WEFT_OK;
}
