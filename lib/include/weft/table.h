/* Tables: rows spread over the ranks, with typed fields found by name, in device memory.
 *
 * Rank 0's rows, then rank 1's and so on make the table's global order. No call makes that order
 * depend on the rank count. */
#ifndef WEFT_TABLE_H
#define WEFT_TABLE_H

#include <weft/context.h>

WEFT_BEGIN_C

typedef struct weft_table weft_table;
typedef struct weft_detached weft_detached;

/* A name is 1 to WEFT_NAME_MAX bytes, with no '/' or control character, and is not ".". */
#define WEFT_FIELDS_MAX 4096 /* in one table */
#define WEFT_WIDTH_MAX 4096  /* elements in one row of a field */

enum weft_field_flags {
    /* Left out of checkpoints and the digest. */
    WEFT_SCRATCH = 1,
    /* Ghosts carry it, so that kernels can read it from neighbours. */
    WEFT_GHOST = 2,
    /* Rewritten after each weft_space_update, which saves time by leaving its contents undefined.
     * Cannot be sent with ghosts by that call, only by weft_space_refresh. */
    WEFT_RECOMPUTED = 4
};

typedef struct weft_field {
    const char *name;
    weft_type type;
    int width; /* elements in a row */
    unsigned flags;
    /* This rank's rows in device memory, one after another. It changes when rows are added,
     * removed or reordered. */
    void *data;
} weft_field;

/* Set `size` to the struct's size. Zero is the default of every other member. */
typedef struct weft_table_options {
    size_t size;
    int64_t granule; /* even splits give ranks whole blocks of this many rows [1] */
} weft_table_options;

/* The region that a table's positions lie in. Positions are stored as fixed-point fractions of
 * it, so their resolution is the same everywhere. */
typedef struct weft_box {
    size_t size;
    int dimensions; /* 2 or 3 */
    int bits;       /* of a coordinate: 32 for f32 kernels, 64 for f64 kernels [32] */
    double lower[3], upper[3];
    bool open[3]; /* the axis is not periodic: rows may leave the box */
    double reach; /* how far beyond an open face rows may go, in box lengths [7.5] */
    /* xy, xz and yz, as in LAMMPS: the edges are (lx, 0, 0), (xy, ly, 0) and (xz, yz, lz), where lx
     * is upper[0] - lower[0] and so on. A tilt joins two periodic axes. */
    double tilt[3];
} weft_box;

/* Local. Finds the table of this name, such as one that a checkpoint brought, or makes an empty
 * one. Checkpoints and the digest cover every named table; a NULL name makes a new table that they
 * leave out. `options` may be NULL. The table belongs to the context. */
WEFT_API weft_status weft_table_open(weft_context *context, const char *name,
                                     const weft_table_options *options, weft_table **table);

/* Local; waits. Destroys the table, and the space that it is in, before the context does. */
WEFT_API void weft_table_destroy(weft_table *table);

/* Local. The table of this name, and the index-th named table in name order; otherwise NULL. */
WEFT_API weft_table *weft_table_find(weft_context *context, const char *name);
WEFT_API weft_table *weft_table_at(weft_context *context, int index);

/* Local. */
WEFT_API weft_context *weft_table_context(const weft_table *table);
WEFT_API const char *weft_table_name(const weft_table *table); /* "" if it has none */
WEFT_API int64_t weft_table_rows(const weft_table *table);     /* on this rank */
WEFT_API int64_t weft_table_total(const weft_table *table);    /* on all ranks */

/* Collective. The global position of this rank's first row. */
WEFT_API weft_status weft_table_first(weft_table *table, int64_t *first);

/* Local, but every rank must have the same fields at the table's next collective call. Adds a
 * field of zeros. If the field exists with this type and width, only its flags are set. A
 * field that a plain file brought is converted to the type that is first declared for it. */
WEFT_API weft_status weft_table_add(weft_table *table, const char *name, weft_type type, int width,
                                    unsigned flags);

/* Like weft_table_add for a new field, over the caller's device array of `capacity` rows, with no
 * copy. The array stays the caller's and stays in place: the table cannot outgrow it or join a
 * space. */
WEFT_API weft_status weft_table_attach(weft_table *table, const char *name, weft_type type,
                                       int width, void *data, int64_t capacity);

/* Local; waits. For a field whose address others still hold when its rows are about to move. The
 * field goes on in a copy, and the array that it had becomes the caller's: it stays in place, even
 * after the context, until weft_detached_free. An attached array stays the field's, and gives NULL.
 * With `ending`, no copy is made, and the table may then only be destroyed. */
WEFT_API weft_status weft_table_detach(weft_table *table, const char *name, bool ending,
                                       weft_detached **detached);

/* Local; waits. Any thread may call it, at any time. NULL is allowed. */
WEFT_API void weft_detached_free(weft_detached *detached);

/* Local, like weft_table_add; waits. */
WEFT_API weft_status weft_table_remove(weft_table *table, const char *name);

/* Local. The field of this name, and the index-th field in name order; otherwise NULL. The result
 * is the table's, and lasts until a field is added or removed. */
WEFT_API const weft_field *weft_table_field(const weft_table *table, const char *name);
WEFT_API const weft_field *weft_table_field_at(const weft_table *table, int index);

/* Local, like weft_table_add. Adds the fixed-point field "position", of `dimensions` unsigned
 * integers. If the table also has an i32 field "image" of that width, it counts each row's
 * crossings of the periodic faces. A table that has positions refuses another box, but one that has
 * been reshaped takes any bounds and tilt, and keeps its own. */
WEFT_API weft_status weft_table_add_position(weft_table *table, const weft_box *box);

/* Local. The present box with its defaults filled in, or NULL if the table has no positions. */
WEFT_API const weft_box *weft_table_box(const weft_table *table) WEFT_SYMBOL(weft_table_box_2);

/* Local, like weft_table_add. Gives the box other bounds and tilts, for all tables of this one's
 * space. The rows deform with it, and the space needs an update or advance. If a tilt is then over
 * half its axis, the box flips to the equivalent one that leans least: rows are wrapped into that,
 * and "image" is recounted. So to shear without end, keep adding to the present tilt. */
WEFT_API weft_status weft_table_reshape(weft_table *table, const weft_box *box);

/* Collective; `rows` is this rank's own. Keeps the leading rows; new ones are zero, except in
 * attached arrays, which are left as they are. */
WEFT_API weft_status weft_table_resize(weft_table *table, int64_t rows);

/* Collective. Replaces the rows by `total` rows of zeros, split evenly, with a u64 field "id" that
 * counts from 1. */
WEFT_API weft_status weft_table_generate(weft_table *table, int64_t total);

/* Collective; waits. Splits the rows evenly over the ranks, keeping their order. */
WEFT_API weft_status weft_table_rebalance(weft_table *table);

/* Local; wait. Copy `count` of this rank's rows, from row `first`, between a field and a host
 * array of `type`. That is the field's own type; or WEFT_F64 for an f32 field, or for "position"
 * in the box's units. Written positions wrap on periodic axes; one that is not finite or is out of
 * reach is refused. */
WEFT_API weft_status weft_table_read(weft_table *table, const char *name, weft_type type,
                                     int64_t first, int64_t count, void *host);
WEFT_API weft_status weft_table_write(weft_table *table, const char *name, weft_type type,
                                      int64_t first, int64_t count, const void *host);

/* Collective; waits. Call it after writing ids of your own: it refuses duplicates in the u64 field
 * "id", naming one, and numbers later births from above the largest. */
WEFT_API weft_status weft_table_check_ids(weft_table *table);

/* Local, like weft_table_add. Lets kernels call weft_die and weft_bear on this table's rows. */
WEFT_API weft_status weft_table_allow_turnover(weft_table *table);

/* Collective; waits. Carries out the births and deaths that kernels have asked for, and gives
 * their global counts (either pointer may be NULL). A child is a copy of its parent with a new id,
 * placed right after it, and with no links; links to the dead are broken. Storage grows as needed;
 * if memory runs out, nothing has changed. */
WEFT_API weft_status weft_table_turnover(weft_table *table, int64_t *births, int64_t *deaths);

WEFT_END_C

#endif
