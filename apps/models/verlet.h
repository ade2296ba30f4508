/* What dpd and lj share: particles with types, masses and molecules in a periodic box, velocity
 * Verlet, and the log. This is the host's side, which takes its precision from the box, and
 * verlet_row.h is the kernels'. The run's state is a particles_state.
 *
 * A step leaves the rows at their new positions with half-step velocities, and owes the forces
 * there and the half-kick by them. The next step's kernel pays that before its own kick and drift,
 * unless `settle` has. The roundings are the same either way. */
#ifndef WEFT_APPS_VERLET_H
#define WEFT_APPS_VERLET_H

#include "apps/models/models.h"

/* clang-format off */
#define VERLET_PARAMETERS                                                                          \
    {"images", NULL, WEFT_INTEGER, "[0, 1]",                                                       \
     "1 counts crossings of the box, in a generated start"},                                       \
    {"force_range", NULL, WEFT_REAL, "[1e-12, 1e12]",                                              \
     "the limit of one pair's force [from the other parameters]"},                                 \
    {"pressure_tensor", NULL, WEFT_INTEGER, "[0, 1]", "1 logs its six components"},                \
    STRUCTURE_PARAMETERS,                                                                          \
    FLOW_PARAMETERS,                                                                               \
    MOLECULES_PARAMETERS
/* clang-format on */

extern const char *const verlet_observables[];

/* How the models differ. */
typedef struct verlet_traits {
    int bits;
    const weft_kernel *survey, *kick_drift; /* call verlet_survey and verlet_advance */
    const weft_layout *shown;
    unsigned velocity_flags;
    const char *special; /* these are the parameters' defaults */
    double modulus;
    double rdf_cutoffs;
} verlet_traits;

/* In `start`: reads --input, with these parts beyond velocities, masses and molecules. */
weft_status verlet_read(weft_run *run, const verlet_traits *traits, unsigned parts);

/* In `start`: makes rows of zeros in a box from 0 to `sides`, which must hold two cutoffs. */
weft_status verlet_generate(weft_run *run, const verlet_traits *traits, const double sides[3],
                            double cutoff, weft_table **particles);

/* After that: makes the chains, if there are to be any, and the masses. */
weft_status verlet_generate_kinds(weft_run *run, weft_table *particles);

/* First in `prepare`: declares and vets the fields and molecules, and gives the number of types. */
weft_status verlet_open(weft_run *run, const verlet_traits *traits, int *types);

/* Last in `prepare`, once the state has its force kernel: makes the space, and finds the forces
 * unless a checkpoint brought them. `range` is the default of force_range. */
weft_status verlet_begin(weft_run *run, const verlet_traits *traits, weft_space_options options,
                         double range);

/* The callbacks, for a state with a step kernel. */
weft_status verlet_step(weft_run *run);
weft_status verlet_settle(weft_run *run);
weft_status verlet_observe(weft_run *run, double *observed);

/* After a kernel that calls verlet_tally: gives verlet_observables and the molecules' columns, and
 * unless it is NULL, the pressure tensor. */
weft_status verlet_take(const particles_state *state, double *observed, double tensor[6]);

#endif
