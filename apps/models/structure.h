/* The structure of a fluid, for dpd and lj: g(r), and profiles along an axis. Both are logged as
 * arrays. These values are scratch:
 *
 *     "structure.shape"  i32: the bins of the measurement in hand, the types that are told apart (1
 *                        if none are), and the profile's axis
 *     "structure.scale"  f64: g(r)'s bins to a unit of length; or the box's lower y, for a profile
 */
#ifndef WEFT_APPS_STRUCTURE_H
#define WEFT_APPS_STRUCTURE_H

#include <weft.h>

/* clang-format off */
#define STRUCTURE_PARAMETERS                                                                       \
    {"rdf", NULL, WEFT_INTEGER, "[0, 4096]", "log g(r) in so many bins"},                          \
    {"rdf.range", NULL, WEFT_REAL, "(0, 1e12]", "its largest r [3 cutoffs in dpd, 2 in lj]"},      \
    {"profile", NULL, WEFT_INTEGER, "[0, 4096]", "log the density and velocity in so many slabs"}, \
    {"profile.axis", NULL, WEFT_TEXT, NULL, "across x, y or z [y]"}
/* clang-format on */

/* The arrays are the run's. Those by type are NULL if types are not told apart. */
typedef struct structure {
    int types;
    struct {
        int bins;
        double range;
        double *at, *g, *by_type;
    } rdf;
    struct {
        int bins, axis;
        double *at, *density, *by_type, *velocity;
    } profile;
} structure;

/* In `prepare`. `range` is the default of rdf.range. */
weft_status structure_prepare(weft_run *run, const weft_table *particles, int types, double range,
                              structure *found);

/* In `observe`. */
weft_status structure_observe(weft_table *particles, const structure *s);

#endif
