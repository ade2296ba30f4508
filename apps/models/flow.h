/* Boxes that change, for dpd and lj: a barostat, steady strain, and shear.
 *
 * Rows deform with the box. Under shear their velocities are relative to the flow, which is `shear`
 * times the height above the box's lower face. So nothing changes when a row crosses a face, and
 * the motion is that of Lees and Edwards. */
#ifndef WEFT_APPS_FLOW_H
#define WEFT_APPS_FLOW_H

#include <weft.h>

/* clang-format off */
#define FLOW_PARAMETERS                                                                            \
    {"target_pressure", NULL, WEFT_REAL, "[-1e12, 1e12]", "the pressure that a barostat holds"},   \
    {"pressure_damp", NULL, WEFT_REAL, "[0, 1e12]", "its time constant, or 0 for none [1]"},       \
    {"modulus", NULL, WEFT_REAL, "(0, 1e12]", "the bulk modulus it expects [the default fluid's]"},\
    {"strain.x", NULL, WEFT_REAL, "[-1e12, 1e12]", "that side's growth in unit time, over its first length"}, \
    {"strain.y", NULL, WEFT_REAL, "[-1e12, 1e12]", "the same for y"},                              \
    {"strain.z", NULL, WEFT_REAL, "[-1e12, 1e12]", "the same for z"},                              \
    {"shear", NULL, WEFT_REAL, "[-1e12, 1e12]", "the xy shear rate"}
/* clang-format on */

typedef struct flow {
    bool changes;     /* the box, in any way */
    bool deforms;     /* it, in every step */
    double growth[3]; /* of each side, in a step */
    double shear;     /* likewise */
    int64_t period;   /* steps between the barostat's turns; 0 without one */
    double target, gain, kT;
    double scale; /* that the barostat asks of the present step; otherwise 1 */
} flow;

/* In `prepare`. `modulus` is that parameter's default. */
weft_status flow_prepare(weft_run *run, weft_table *particles, double modulus, flow *found);

/* Whether the present step starts with the barostat's turn; and the last step before its next. */
bool flow_barostat_is_due(const flow *f, int64_t step);
int64_t flow_last_free_step(const flow *f, int64_t step);

/* That turn, given the pressure of the settled rows: sets `scale`, and scales their velocities. */
weft_status flow_press(flow *f, weft_table *particles, double pressure);

/* Changes a box by one step of a flow, as weft_steps.reshape does. */
void flow_reshape(void *data, weft_box *box);

double flow_volume(const weft_box *box);

#endif
