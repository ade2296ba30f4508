#include <weft/kernel.h>

/* It serves both precisions. */
WEFT_KERNEL(flow_scale_velocities, k)
{
    double factor = WEFT_VALUE(k, double, "flow.factor");
    for (int axis = 0; axis < 3; axis++) {
        if (WEFT_VALUE(k, int32_t, "flow.bits") == 64) {
            WEFT_VECTORS(k, double, 3, "velocity")[k->row][axis] *= factor;
        } else {
            float *v = WEFT_VECTORS(k, float, 3, "velocity")[k->row];
            v[axis] = (float)((double)v[axis] * factor);
        }
    }
}

#if WEFT_HOST

#include "apps/models/models.h"

/* Finding the pressure costs a step or two, so the barostat takes five turns in its time constant.
 */
#define TURN 0.2
#define LOG_VOLUME_CHANGE_MAX 0.05 /* in a turn */
#define NOISE_KEY 0x6261726f73746174U

static double number_or(const weft_run *run, const char *name, double otherwise)
{
    double number = weft_run_number(run, name);
    return weft_isnan(number) ? otherwise : number;
}

/* A branch that sets a strain measures it from its own first box. */
static weft_status prepare_strain(weft_run *run, const weft_box *box, flow *found)
{
    static const char *const names[] = {"strain.x", "strain.y", "strain.z"};
    weft_context *context = weft_run_context(run);
    weft_origin origin = weft_run_origin(run);
    bool strained = false, anew = origin < WEFT_BRANCHED;
    double first[3];
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = box->upper[axis] - box->lower[axis];
        strained |= number_or(run, names[axis], 0) != 0;
        anew |= origin == WEFT_BRANCHED && weft_run_given(run, names[axis]);
    }
    if (!strained)
        return WEFT_OK;
    if (found->period)
        return weft_run_refuse(run, "a strain sets the volume, so it cannot go with "
                                    "target_pressure; in a branch, set pressure_damp=0");
    WEFT_TRY(anew ? weft_value_set(context, "first_sides", WEFT_F64, 3, 0, first)
                  : weft_value_get(context, "first_sides", WEFT_F64, 3, first));
    for (int axis = 0; axis < 3; axis++)
        found->growth[axis] =
            number_or(run, names[axis], 0) * weft_run_number(run, "dt") * first[axis];
    found->deforms = true;
    return WEFT_OK;
}

static weft_status prepare_barostat(weft_run *run, double modulus, flow *found)
{
    double dt = weft_run_number(run, "dt"), damp = number_or(run, "pressure_damp", 1);
    found->target = weft_run_number(run, "target_pressure");
    if (weft_isnan(found->target)) {
        if (weft_run_given(run, "pressure_damp") || weft_run_given(run, "modulus"))
            return weft_run_refuse(run, "pressure_damp and modulus need target_pressure");
        return WEFT_OK;
    }
    if (damp == 0 &&
        (weft_run_origin(run) == WEFT_RESUMED || !weft_run_given(run, "target_pressure")))
        return WEFT_OK;
    if (damp < dt)
        return weft_run_refuse(run,
                               "pressure_damp must be at least dt, or the barostat is unstable");
    found->period = (int64_t)weft_min(weft_max(weft_rint(TURN * damp / dt), 1.0), 1e12);
    found->gain = (double)found->period * dt / (damp * number_or(run, "modulus", modulus));
    found->kT = weft_run_number(run, "kT");
    return WEFT_OK;
}

weft_status flow_prepare(weft_run *run, weft_table *particles, double modulus, flow *found)
{
    static const weft_parameter parameters[] = {FLOW_PARAMETERS, {0}};
    for (const weft_parameter *parameter = parameters; parameter->name; parameter++)
        WEFT_TRY(disown_value(run, parameter->name));
    double shear = number_or(run, "shear", 0);
    *found = (flow){.deforms = shear != 0, .shear = shear * weft_run_number(run, "dt"), .scale = 1};
    WEFT_TRY(prepare_barostat(run, modulus, found));
    WEFT_TRY(prepare_strain(run, weft_table_box(particles), found));
    found->changes = found->deforms || found->period;
    return molecules_set_reals(particles, "flow.shear", 1, &shear);
}

bool flow_barostat_is_due(const flow *f, int64_t step)
{
    return f->period && (step - 1) % f->period == 0;
}

int64_t flow_last_free_step(const flow *f, int64_t step)
{
    return f->period ? (step + f->period - 1) / f->period * f->period : WEFT_STEP_LIMIT;
}

double flow_volume(const weft_box *box)
{
    double volume = 1;
    for (int axis = 0; axis < 3; axis++)
        volume *= box->upper[axis] - box->lower[axis];
    return volume;
}

/* Stochastic cell rescaling (Bernetti and Bussi, 2020), in the logarithm of the volume. The noise
 * is the mean of this turn's and the next one's (Leimkuhler and Matthews), so the fluctuations of a
 * linear fluid are exact, however long the turn and whatever `modulus` says. */
weft_status flow_press(flow *f, weft_table *particles, double pressure)
{
    weft_context *context = weft_table_context(particles);
    const weft_box *box = weft_table_box(particles);
    uint64_t turn = (uint64_t)(weft_step(context) / f->period), seed = weft_seed(context);
    double noise = (weft_normal_f64(weft_philox(turn, seed, NOISE_KEY)) +
                    weft_normal_f64(weft_philox(turn + 1, seed, NOISE_KEY))) /
                   2;
    double change = f->gain * (pressure - f->target) +
                    weft_sqrt(2 * f->kT * f->gain / flow_volume(box)) * noise;
    change = weft_min(weft_max(change, -LOG_VOLUME_CHANGE_MAX), LOG_VOLUME_CHANGE_MAX);
    f->scale = weft_exp(change / 3);
    WEFT_TRY(
        weft_value_set(context, "flow.factor", WEFT_F64, 1, WEFT_SCRATCH, &(double){1 / f->scale}));
    WEFT_TRY(weft_value_set(context, "flow.bits", WEFT_I32, 1, WEFT_SCRATCH, &box->bits));
    return weft_launch(particles, &flow_scale_velocities);
}

/* Sides grow about their middles, and a tilt grows with the axis that it lies along. */
void flow_reshape(void *data, weft_box *box)
{
    flow *f = data;
    double ratio[3];
    for (int axis = 0; axis < 3; axis++) {
        double side = box->upper[axis] - box->lower[axis];
        double growth = side * (f->scale - 1) + f->growth[axis];
        box->lower[axis] -= growth / 2;
        box->upper[axis] += growth / 2;
        ratio[axis] = 1 + growth / side;
    }
    box->tilt[2] *= ratio[1];
    box->tilt[1] = box->tilt[1] * ratio[0] + f->shear * box->tilt[2];
    box->tilt[0] = box->tilt[0] * ratio[0] + f->shear * (box->upper[1] - box->lower[1]);
    f->scale = 1;
}

#endif
