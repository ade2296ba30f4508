/* The grid that a space has at each update: its curve, and the width of its cells.
 *
 * Under numerics version 2, a space with no cell_width widens its cells for dilute rows. The width
 * sets the order of rows and of sums, so it must depend on neither the ranks nor a restart:
 * - A choice is a function of the rows' ids and positions, the box and the options.
 * - The tables keep it, as do checkpoints. It is reviewed only by the first update of a step, which
 *   is never the extra one of a restart.
 * - Where the kept choice does not fit and cannot be reviewed, an update makes one for itself, and
 *   leaves no trace of it. */
#ifndef WEFT_LIB_SPACE_WIDTH_H
#define WEFT_LIB_SPACE_WIDTH_H

#include "lib/space/domain.h"

/* Collective, but silent unless it samples the rows or changes the grid. Brings the grid up to
 * date, and drops the plan if that changes it. */
weft_status weft_space_follow_grid(weft_space *space);

/* Whether that would neither sample the rows nor change the cells. It is the same on all ranks. */
bool weft_space_keeps_grid(const weft_space *space);

/* The grid that a space would have if so many rows filled the frame evenly. */
weft_grid weft_grid_for_even_rows(const weft_frame *frame, const weft_space_options *options,
                                  int numerics, int64_t rows);

#endif
