/* Reading LAMMPS data files. In a model's `start`:
 *
 *     weft_lammps_options options = {.size = sizeof options,
 *                                    .keep = WEFT_LAMMPS_VELOCITIES | WEFT_LAMMPS_BONDS};
 *     WEFT_TRY(weft_run_read_lammps(run, particles, &options));
 *
 * The table gets the atoms in order of id, evenly split, with the fields "id" (u64), "type" (i32,
 * from 1), "position", and "image" (i32 x dimensions) if a flag is not 0 or a position wraps. All
 * else is a part that the caller asks for. It arrives as fields, tables and values, which
 * checkpoints keep, so `prepare` finds the same in a file from `weft import`. */
#ifndef WEFT_LAMMPS_H
#define WEFT_LAMMPS_H

#include <weft/checkpoint.h>
#include <weft/run.h>

WEFT_BEGIN_C

#define WEFT_LAMMPS_TYPES_MAX 1024 /* of atoms */

/* A real is of the options' `precision`. */
enum weft_lammps_parts {
    /* The field "velocity" (real x dimensions); zeros if the file has none. */
    WEFT_LAMMPS_VELOCITIES = 1,
    /* The value "mass": an f64 for each type from 1; ones if the file has none. Not for spheres. */
    WEFT_LAMMPS_MASSES = 2,
    /* The fields "molecule" (i64, of any sign) and "charge" (real), if the atom style has them. */
    WEFT_LAMMPS_MOLECULES = 4,
    WEFT_LAMMPS_CHARGES = 8,
    /* For the style sphere: the fields "radius", "mass" and "angular_velocity" (real x 1, 1 and 3),
     * and the value "lammps.atom.types" (i32). */
    WEFT_LAMMPS_SPHERES = 16,
    /* If the file has such terms, the table "bonds", "angles", "dihedrals" or "impropers", in the
     * file's order and evenly split, with the fields "members" (u64 x 2, 3, 4 or 4: the atoms' ids)
     * and "type" (i32, from 1). If it has such types, the value "lammps.bond.types" (i32) and so
     * on, and their coefficients. */
    WEFT_LAMMPS_BONDS = 32,
    WEFT_LAMMPS_ANGLES = 64,
    WEFT_LAMMPS_DIHEDRALS = 128,
    WEFT_LAMMPS_IMPROPERS = 256,
    /* The coefficients of pairs, with the value "lammps.atom.types". */
    WEFT_LAMMPS_PAIR_COEFFS = 512,
    WEFT_LAMMPS_ALL = 1023
};

/* A section of coefficients such as "Bond Coeffs # fene" becomes these values. Others are named
 * likewise, by the heading's first word in lower case: pair, pairij, angle, bondbond, ...
 *
 *   "lammps.bond.style"   text (u8, ending in a NUL): "fene". Absent if there is no comment.
 *   "lammps.bond.coeffs"  f64: a row for each type from 1, so count / types is a row's width. Short
 *                         rows end in NaNs. pairij has both orders of each pair: its row
 *                         (i - 1) * types + j - 1 is for the types i and j.
 *   "lammps.bond.words"   text with a line for each row, in place of the numbers if any coefficient
 *                         is not one, as in hybrid styles. */

/* Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_lammps_options {
    size_t size;
    /* The parts to keep. Of the others, terms, spheres and charges that are not 0 are refused by
     * name, unless they are in `ignore`. The rest are left out with a notice. */
    unsigned keep, ignore;
    /* Also leave out what is idle: charges that are all 0, the types and coefficients of terms that
     * the file has none of, and molecule ids if no terms are kept. */
    bool lean;
    weft_type precision; /* WEFT_F32 or WEFT_F64 [WEFT_F32] */
    /* Gives `dimensions`, `bits`, `open` and `reach`; the file gives the rest [3 periodic axes,
     * with as many bits as `precision`]. */
    const weft_box *box;
    /* atomic, charge, bond, angle, molecular, full or sphere [the comment after "Atoms"; without
     * one, the only style that fits the file]. */
    const char *atom_style;
} weft_lammps_options;

/* Collective; waits. Fills a table that has no rows and no positions. Rank 0 reads the file, which
 * may be compressed with gzip or be a pipe, and no rank holds more than its share. The message of a
 * failure gives the file, the line and the cause; the state may then hold part of the file.
 * `loaded` takes the notices. It and `options` may be NULL. */
WEFT_API weft_status weft_lammps_read(weft_table *table, const char *path,
                                      const weft_lammps_options *options, weft_loaded *loaded);

/* Collective; waits. In `start`: weft_lammps_read of --input, which passes the notices on.
 * --atom-style replaces the options' own. */
WEFT_API weft_status weft_run_read_lammps(weft_run *run, weft_table *table,
                                          const weft_lammps_options *options);

WEFT_END_C

#endif
