/* How crowded a space's cells and tiles would be at any width, judged from a sample of its rows.
 * The sample is chosen by id, and pairs are counted in integers. So the answers depend on the rows
 * alone, and not on their order or their ranks. */
#ifndef WEFT_LIB_SPACE_CROWDING_H
#define WEFT_LIB_SPACE_CROWDING_H

#include "lib/space/domain.h"

/* It starts as zeros. */
typedef struct weft_crowding {
    int64_t rows;                  /* of all tables */
    int64_t count;                 /* of those in the sample */
    uint64_t *sample;              /* their positions, as in kernels/sample.h */
    struct weft_occupancy *places; /* for counting */
    size_t mask;
} weft_crowding;

/* Collective; waits. Gives every rank the same sample of the space's `rows` rows. Free it after a
 * failure too. */
weft_status weft_crowding_sample(weft_space *space, int64_t rows, weft_crowding *crowding);
void weft_crowding_free(weft_crowding *crowding);

/* The mean number of other rows in a row's cell, and in its tile. */
double weft_cell_mates(const weft_crowding *crowding, const weft_grid *grid);
double weft_tile_mates(const weft_crowding *crowding, const weft_grid *grid);

#endif
