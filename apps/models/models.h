/* The models that `weft run` offers. */
#ifndef WEFT_APPS_MODELS_H
#define WEFT_APPS_MODELS_H

#include "apps/models/flow.h"
#include "apps/models/molecules/molecules.h"
#include "apps/models/structure.h"

#include <weft.h>

extern const weft_model dpd_model, lj_model, circles_model, sir_model, ensemble_model;

/* The run's state in dpd, lj, circles and sir. A benchmark can give its own, to set `bench`. */
typedef struct particles_state {
    weft_table *particles;
    weft_space *space;
    struct {
        weft_space_options space; /* what dpd and lj leave at the default */
        double stretch;           /* dpd's box is 1 + this times as long in z, and thinner in y */
    } bench;

    /* The rest is for verlet.h. */
    bool kick_owed;               /* the latest step has left its second half-kick to the next */
    bool in_order;                /* it ended with an update, which observing and saving need */
    const weft_step_kernel *step; /* or NULL, if `forces` finds the forces */
    const weft_kernel *kick_drift, *forces;
    /* Both call verlet_tally. The second can also find the stress, and may be the slower. */
    const weft_step_kernel *measure, *measure_stress;
    molecules molecules;
    flow flow;
    structure structure;
    bool logs_tensor;
    double stress_range; /* of one pair's part of that */
} particles_state;

/* Finds the table "particles", and checks that it has 32-bit positions in so many dimensions, with
 * every axis open or every axis periodic: a user's own file may have anything. */
weft_status open_particles(weft_run *run, int dimensions, bool open, weft_table **particles);

/* The same, for positions of so many bits. */
weft_status open_particles_with(weft_run *run, int dimensions, bool open, int bits,
                                weft_table **particles);

/* In `prepare`, for a numeric parameter with no preset: unsets it, with a notice, if its value came
 * from another program's file. The run loop does the like for those that have presets. */
weft_status disown_value(weft_run *run, const char *name);

/* Refuses a box whose positions would be too coarse for interactions of this radius. A run that is
 * resumed gets a notice instead. */
weft_status check_resolution(weft_run *run, const weft_table *particles, double radius);

/* In `prepare`: a notice for each of these parameters, up to a NULL, that was set for a run that
 * starts from an HDF5 file. */
void notice_start_only(const weft_run *run, const char *const *names);

/* In `prepare`: fills table[(I - 1) * types + J - 1] from the parameters NAME.I.J, which hold for
 * both orders of a pair, and with `otherwise` for the pairs that have none. */
weft_status read_pair_parameters(weft_run *run, const char *name, int types, double otherwise,
                                 double *table);

/* Not physics: the distributed sort, for scaling studies. */
extern const weft_model sort_model;

/* In the order that --help lists them; ends with NULL. */
extern const weft_model *const bundled_models[];

#endif
