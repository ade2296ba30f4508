/* weft_launch_steps, against a loop of single steps. One or two tables roam for a batch, in which
 * a gust may overflow the channels and rows may jump, and the box may shrink and shear. They are
 * then put back. Takes draw site 10. */
#include "tests/promise/kernel.h"

typedef struct mood {
    weft_token token;
    uint32_t batches_mood;
} mood;

/* The elements of the value "batches". The last is a vector, with NaN for a periodic axis. */
enum {
    BATCH_STRIDE,
    BATCH_GUST_STEP,
    BATCH_GUST,
    BATCH_JUMP_CHANCE,
    BATCH_JUMP,
    BATCH_MIDDLE,
    BATCH_SETTINGS = BATCH_MIDDLE + 3
};

REAL_KERNEL(batches_begin, k)
{
    uint64_t *home = WEFT_VECTORS(k, uint64_t, 6, "batches_home")[k->row];
    for (int axis = 0; axis < k->dimensions; axis++) {
        home[axis] = weft_raw_position(k)[axis];
        if (k->scope->image)
            home[3 + axis] = (uint32_t)k->scope->image[k->row * k->dimensions + axis];
    }
    WEFT_VECTORS(k, uint64_t, 3, "batches_met")[k->row][2] = 0;
}

REAL_STEP_KERNEL(batches_roam, k, mood)
{
    const double *settings = WEFT_ARRAY(k, double, "batches");
    uint64_t *met = WEFT_VECTORS(k, uint64_t, 3, "batches_met")[k->row];
    uint64_t *at = WEFT_VECTORS(k, uint64_t, 3, "batches_at")[k->row];
    uint32_t felt = WEFT_FIELD(k, uint32_t, "batches_mood")[k->row];
    weft_token own = weft_own_token(k);
    met[0] = met[1] = 0;
    WEFT_FOR_NEIGHBOURS (k, n) {
        mood other = WEFT_SEEN(k, mood, n.row);
        felt += other.batches_mood ^ weft_pair_bits(own, other.token, 0);
        met[0]++;
        met[1] += scramble(weft_other_id(k, &n), 0);
    }
    met[2] += met[0];
    WEFT_SUM(k, "batches_met", (double)met[0]);
    WEFT_FIELD(k, uint32_t, "batches_mood")[k->row] = felt = (uint32_t)scramble(felt, weft_id(k));

    bool jumps = weft_uniform_f64(weft_draw(k, 10, 0)) < settings[BATCH_JUMP_CHANCE];
    bool gust = (double)weft_now(k) == settings[BATCH_GUST_STEP];
    weft_real by[3] = {0, 0, 0};
    for (int axis = 0; axis < k->dimensions; axis++) {
        at[axis] = (uint64_t)weft_raw_position(k)[axis] << (64 - 8 * sizeof(weft_fixed));
        double noise = 2 * scramble_unit(felt, (uint64_t)axis) - 1;
        double length =
            gust ? settings[BATCH_GUST] : noise * settings[jumps ? BATCH_JUMP : BATCH_STRIDE];
        double middle = settings[BATCH_MIDDLE + axis];
        if (!weft_isnan(middle))
            length = weft_position(k, axis) < middle ? weft_abs(length) : -weft_abs(length);
        by[axis] = (weft_real)length;
    }
    weft_move(k, by[0], by[1], by[2]);
}

REAL_KERNEL(batches_return, k)
{
    const uint64_t *home = WEFT_VECTORS(k, uint64_t, 6, "batches_home")[k->row];
    const weft_fixed raw[3] = {(weft_fixed)home[0], (weft_fixed)home[1], (weft_fixed)home[2]};
    const int32_t image[3] = {(int32_t)home[3], (int32_t)home[4], (int32_t)home[5]};
    weft_relocate(k, raw, image, false);
}

#if FEATURE_HOST

#include <math.h>

/* Each of the two tables, which may be one, looks at the other. */
static int pair[2], calls;
static int length, gust_at;
static double settings[BATCH_SETTINGS];
static double shrinkage, shear; /* in a step */
static bool saves; /* a snapshot before the batch, which restores the order under a new plan */

static bool draw(scenario *s, uint64_t *stream)
{
    for (int i = 0; i < 2; i++)
        pair[i] = draw_between(stream, 0, s->tables - 1);
    calls = pair[0] == pair[1] ? 1 : 2;
    length = draw_between(stream, 1, 8);
    gust_at = draw_between(stream, 0, 2 * length);
    double most = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        bool open = s->box.open[axis];
        most = open ? fmin(most, (s->most[axis] - s->least[axis]) / 4) : most;
        settings[BATCH_MIDDLE + axis] = open ? (s->least[axis] + s->most[axis]) / 2 : (double)NAN;
    }
    settings[BATCH_STRIDE] = fmin(s->radius * draw_scale(stream, 0.005, 0.3), most);
    settings[BATCH_GUST] = fmin(s->radius * draw_scale(stream, 0.3, 2), most);
    settings[BATCH_JUMP] = fmin(30 * s->radius, most);
    settings[BATCH_JUMP_CHANCE] =
        draw_chance(stream, 0.3) ? 0.2 / (double)(s->rows[pair[0]] + 1) : 0;
    scenario_say(s, " of %d steps, tables %d and %d%s", length, pair[0], pair[1],
                 settings[BATCH_JUMP_CHANCE] > 0 ? ", jumps" : "");
    bool wanted = draw_chance(stream, 0.4);
    shrinkage = draw_chance(stream, 0.3) ? draw_scale(stream, 1e-4, 0.02) : 0;
    shear = draw_chance(stream, 0.3) ? draw_scale(stream, 1e-3, 0.05) : 0;
    scenario_say(s, ", shrinkage %.2g, shear %.2g", shrinkage, shear);
    saves = draw_chance(stream, 0.3);
    scenario_say(s, "%s", saves ? ", a snapshot" : "");
    return wanted;
}

static weft_status declare(const stage *on)
{
    for (int t = 0; t < on->scenario->tables; t++) {
        weft_table *table = on->table[t];
        WEFT_TRY(weft_table_add(table, "batches_mood", WEFT_U32, 1, WEFT_GHOST));
        WEFT_TRY(weft_table_add(table, "batches_home", WEFT_U64, 6, WEFT_SCRATCH));
        WEFT_TRY(weft_table_add(table, "batches_at", WEFT_U64, 3, 0));
        WEFT_TRY(weft_table_add(table, "batches_met", WEFT_U64, 3, 0));
    }
    return weft_tally_add(on->context, "batches_met");
}

/* Leaves in `seen` the box that the step's kernels had. */
static void reshape(void *seen, weft_box *box)
{
    *(weft_box *)seen = *box;
    for (int axis = 0; axis < box->dimensions; axis++)
        box->upper[axis] -= box->open[axis] ? 0 : shrinkage * (box->upper[axis] - box->lower[axis]);
    if (!box->open[0] && !box->open[1])
        box->tilt[0] += shear * fmin(box->upper[0] - box->lower[0], box->upper[1] - box->lower[1]);
}

static weft_status take_steps(const stage *on, int64_t last, weft_box *seen)
{
    const weft_step_call both[] = {
        {on->table[pair[0]], on->table[pair[1]], FOR_BOX(on, batches_roam)},
        {on->table[pair[1]], on->table[pair[0]], FOR_BOX(on, batches_roam)}};
    bool reshapes = shrinkage + shear > 0 && box_thickness(seen) > 5 * on->scenario->radius;
    weft_steps steps = {sizeof steps, both, calls, reshapes ? reshape : NULL, seen};
    if (!on->leg->reference)
        return weft_launch_steps(on->space, &steps, last);
    for (int64_t step = weft_step(on->context); step <= last; step++) {
        WEFT_TRY(weft_set_step(on->context, step));
        for (int i = 0; i < 2 && i < calls; i++)
            WEFT_TRY(weft_launch_step(both[i].table, both[i].other, both[i].kernel));
        if (reshapes) {
            weft_box box = *weft_table_box(on->table[0]);
            reshape(seen, &box);
            WEFT_TRY(weft_table_reshape(on->table[0], &box));
        }
        WEFT_TRY(weft_space_advance(on->space));
    }
    return WEFT_OK;
}

static weft_status look(const stage *on)
{
    static const weft_member members[] = {
        WEFT_TOKEN_MEMBER(mood, token), WEFT_MEMBER(mood, batches_mood, WEFT_U32), {0}};
    static const weft_layout layout = {sizeof layout, sizeof(mood), members, false};
    int64_t step = weft_step(on->context);
    settings[BATCH_GUST_STEP] = (double)(step + gust_at);
    WEFT_TRY(
        weft_value_set(on->context, "batches", WEFT_F64, BATCH_SETTINGS, WEFT_SCRATCH, settings));
    for (int i = 0; i < calls; i++)
        WEFT_TRY(weft_space_show(on->table[pair[i]], &layout));
    for (int t = 0; t < on->scenario->tables; t++)
        WEFT_TRY(weft_launch(on->table[t], FOR_BOX(on, batches_begin)));
    WEFT_TRY(weft_space_advance(on->space));
    if (saves)
        WEFT_TRY(weft_snapshot_save(
            on->table[pair[0]], test_format("%s/snapshot.h5", test_directory(on->context)), NULL));
    weft_box first = *weft_table_box(on->table[0]), seen = first;
    WEFT_TRY(take_steps(on, step + length - 1, &seen));
    WEFT_TRY(weft_value_set(on->context, "batches_upper", WEFT_F64, 3, 0, seen.upper));
    WEFT_TRY(weft_value_set(on->context, "batches_tilt", WEFT_F64, 3, 0, seen.tilt));
    WEFT_TRY(weft_set_step(on->context, step));
    weft_tally met;
    WEFT_TRY(weft_tally_take(on->context, "batches_met", &met));
    WEFT_TRY(weft_value_set(on->context, "batches_total", WEFT_F64, 1, 0, &met.sum));
    WEFT_TRY(shrinkage + shear > 0 ? weft_table_reshape(on->table[0], &first) : WEFT_OK);
    for (int t = 0; t < on->scenario->tables; t++)
        WEFT_TRY(weft_launch(on->table[t], FOR_BOX(on, batches_return)));
    return weft_space_update(on->space);
}

/* The last step by brute force, and that the tally has every step once. */
static const char *check(const stage *on, const table_copy *before, const table_copy *now)
{
    (void)before;
    uint64_t total = 0;
    for (int i = 0; i < calls; i++) {
        table_copy own = now[pair[i]], other = now[pair[1 - i]];
        own.position = copy_field(&own, "batches_at");
        other.position = copy_field(&other, "batches_at");
        weft_value_get(on->context, "batches_upper", WEFT_F64, 3, own.box.upper);
        weft_value_get(on->context, "batches_tilt", WEFT_F64, 3, own.box.tilt);
        const uint64_t *met = copy_field(&own, "batches_met");
        uint64_t *tags = test_host((size_t)other.rows * sizeof *tags);
        for (int64_t row = 0; row < other.rows; row++)
            tags[row] = scramble(other.id[row], 0);
        for (int64_t row = 0; row < own.rows; row++) {
            total += met[3 * row + 2];
            if (!copy_has_neighbours(&own, row, &other, on->scenario->radius, tags, met[3 * row],
                                     met[3 * row + 1]))
                return test_format("id %" PRIu64 " did not see its neighbours", own.id[row]);
        }
    }
    double tallied = *(const double *)weft_value_find(on->context, "batches_total")->data;
    return tallied == (double)total ? NULL : "the tally is not the sum of the rows' counts";
}

const feature batches_feature = {"batches", .draw = draw, .declare = declare, .look = look,
                                 .check = check};

#endif
