/* The planner at large rank counts: dpd's domains in boxes of many shapes and sizes. */
#include "apps/bench/bench.h"

#include <weft/math.h>

enum {
    DENSITY = 3,
    GHOST_BYTES = 36,     /* dpd's id, position, type and velocity */
    SMALL_SHARE = 100000, /* rows a rank */
    RANKS_LEAST = 8,
    RANKS_MOST = 4096
};

static const weft_space_options unit_cells = {.size = sizeof unit_cells, .radius = 1};

static weft_status report_large_shares(bench_run *run)
{
    int64_t each = bench_size(run, 4194304);
    for (int ranks = RANKS_LEAST; ranks <= RANKS_MOST; ranks *= 8) {
        double side = weft_cbrt_f64((double)(each * ranks) / DENSITY);
        weft_box box = {.size = sizeof box, .dimensions = 3, .upper = {side, side, side}};
        const weft_space_info *worst;
        double start = bench_clock();
        WEFT_TRY(weft_space_estimate(run->context, &box, &unit_cells, each * ranks, ranks, &worst));
        bench_row row = {.seconds = bench_clock() - start,
                         .items = ranks,
                         .unit = "plans",
                         .agrees = worst->rows >= each && worst->rows <= each + 4};
        WEFT_TRY(bench_report(
            run, &row, "%d ranks: %d peers, %.1f%% ghosts, %.1f MB in, %.1f MB held", ranks,
            worst->peers, 100 * (double)worst->ghosts / (double)each,
            1e-6 * (double)(worst->ghosts * GHOST_BYTES), 1e-6 * (double)worst->bookkeeping_bytes));
    }
    return WEFT_OK;
}

/* A kind of box. Each of its sizes is tried with the odd axis in every direction. */
typedef struct shape {
    const char *name;
    int dimensions;
    int cells[8][2]; /* along the odd axis and along the others; then zeros */
} shape;

static const shape shapes[] = {
    {"cubes",
     3,
     {{65, 65},
      {97, 97},
      {170, 170},
      {193, 193},
      {257, 257},
      {400, 400},
      {545, 545},
      {1025, 1025}}},
    {"slabs", 3, {{33, 257}, {65, 513}, {47, 1025}}},
    {"rods", 3, {{1025, 33}, {4097, 65}, {2500, 129}}},
    {"squares", 2, {{545, 545}, {1025, 1025}, {3000, 3000}, {4097, 4097}, {12001, 12001}}},
    {"strips", 2, {{4097, 257}, {16385, 1025}, {100000, 545}}},
};

/* The worst over a shape's boxes and rank counts. */
typedef struct sweep {
    double excess; /* ghosts, over those of a cube or square of as many rows */
    int peers;
    int64_t plans;
    bool even;
} sweep;

static weft_status try_ranks(bench_run *run, const weft_box *box, double cells, int ranks,
                             sweep *found)
{
    const weft_space_info *worst;
    int64_t total = DENSITY * (int64_t)cells;
    WEFT_TRY(weft_space_estimate(run->context, box, &unit_cells, total, ranks, &worst));
    double side = box->dimensions == 3 ? weft_cbrt(cells / ranks) : weft_sqrt(cells / ranks);
    double shell = box->dimensions == 3 ? 6 * side * side + 12 * side + 8 : 4 * side + 4;
    found->excess = weft_max(found->excess, (double)worst->ghost_cells / shell);
    found->peers = worst->peers > found->peers ? worst->peers : found->peers;
    found->plans += ranks;
    found->even &= worst->rows <= total / ranks + DENSITY + 1;
    return WEFT_OK;
}

/* From the most ranks that each get a small share, down through awkward counts. */
static weft_status try_box(bench_run *run, const weft_box *box, sweep *found)
{
    double cells = box->upper[0] * box->upper[1] * (box->dimensions == 3 ? box->upper[2] : 1);
    int most = (int)weft_min(DENSITY * cells / SMALL_SHARE, (double)RANKS_MOST);
    if (most > RANKS_LEAST && most > RANKS_MOST >> run->shrink)
        return WEFT_OK;
    for (int ranks = most; ranks > RANKS_LEAST; ranks = ranks * 2 / 7)
        WEFT_TRY(try_ranks(run, box, cells, ranks, found));
    return try_ranks(run, box, cells, RANKS_LEAST, found);
}

static weft_status report_shape(bench_run *run, const shape *kind)
{
    sweep found = {.even = true};
    double start = bench_clock();
    for (size_t i = 0; i < sizeof kind->cells / sizeof *kind->cells && kind->cells[i][0]; i++) {
        const int *cells = kind->cells[i];
        for (int odd = 0; odd < (cells[0] == cells[1] ? 1 : kind->dimensions); odd++) {
            weft_box box = {.size = sizeof box, .dimensions = kind->dimensions};
            for (int axis = 0; axis < kind->dimensions; axis++)
                box.upper[axis] = cells[axis != odd];
            WEFT_TRY(try_box(run, &box, &found));
        }
    }
    if (!found.plans)
        return WEFT_OK;
    bench_row row = {.seconds = bench_clock() - start,
                     .items = (double)found.plans,
                     .unit = "plans",
                     .agrees = found.even && found.excess <= 2 && found.peers <= 64};
    return bench_report(run, &row, "%s: %d peers, %.2f times a %s's ghosts", kind->name,
                        found.peers, found.excess, kind->dimensions == 3 ? "cube" : "square");
}

weft_status bench_plan(bench_run *run)
{
    WEFT_TRY(report_large_shares(run));
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++)
        WEFT_TRY(report_shape(run, &shapes[i]));
    return WEFT_OK;
}
