/* The features of a scenario. The population comes first, because it makes the rows. */
#include "tests/promise/scenario.h"

extern const feature payload_feature;
extern const feature batches_feature;
extern const feature boxes_feature;
extern const feature costs_feature;
extern const feature draws_feature;
extern const feature joins_feature;
extern const feature links_feature;
extern const feature modules_feature;
extern const feature motion_feature;
extern const feature neighbours_feature;
extern const feature population_feature;
extern const feature refresh_feature;
extern const feature steps_feature;
extern const feature tallies_feature;
extern const feature turnover_feature;

/* clang-format off */
const feature *const features[] = {
    &population_feature,
    &payload_feature,
    &costs_feature,
    &turnover_feature,
    &boxes_feature, /* before the rows move in the new box */
    &motion_feature,
    &batches_feature, /* these two before those that look, because they update the space again */
    &steps_feature,
    &neighbours_feature,
    &refresh_feature,
    &tallies_feature,
    &draws_feature,
    &links_feature,
    &joins_feature,
    &modules_feature,
    NULL
};
/* clang-format on */
