/* The inside of a table.
 *
 * Each field has a store: one device array of `capacity` stored rows. The table's own rows follow
 * `offset` ghosts there, and more ghosts may follow them. Outside a space, `offset` is 0.
 *
 * STALE DATA. Every store has a stamp, which takes a new value whenever the library changes its
 * contents, and the table's `schema` is the stamp of its declarations. Whatever is derived from
 * them keeps the stamp that it was made from, and is current exactly while the two are equal. No
 * writer can forget: outside lib/state, a writable address comes only from weft_store_write, and
 * the rows change only through weft_table_set_rows, both of which stamp. Kernels write without the
 * host's knowledge, so weft_move raises a flag on the device in place of the stamp. */
#ifndef WEFT_LIB_STATE_TABLE_H
#define WEFT_LIB_STATE_TABLE_H

#include "kernels/rows.h"
#include "lib/comm/route.h"
#include "lib/state/state.h"

#include <weft/frame.h>

#define WEFT_TABLE_ROWS_MAX ((int64_t)1 << 47)

/* 0 is never a table's or a store's, and so stands for "not made yet". A store's only rises. */
typedef uint64_t weft_stamp;

typedef struct weft_store {
    weft_field field; /* as callers see it: field.data is the address of own row 0 */
    weft_name name;
    uint32_t row_bytes;
    weft_stamp stamp;
    weft_stamp sent;  /* the stamp of what the ghosts hold */
    void *base;       /* stored row 0 */
    void *spare;      /* as much again, for a space to reorder into; or NULL */
    int64_t borrowed; /* the rows that the caller's array has room for; -1 if it is ours */
    /* While the field has a plain file's type, and the program has declared none: converts host
     * numbers in place, or is false if one does not fit. Otherwise NULL. */
    bool (*convert)(void *data, size_t count, weft_type from, weft_type to);
} weft_store;

/* The declaration of a set of links. Its contents are in fields: see lib/state/links.h. */
typedef struct weft_link_set {
    weft_name name;
    int members;
    int slots;         /* as declared: 0 lets the set grow to fit a list */
    unsigned flags;    /* of its fields */
    weft_table *other; /* the partners' table; NULL once that has been destroyed */
    bool one_way, ids_only;
    weft_stamp found; /* the weft_links_stamp that partners were last found for */
} weft_link_set;

/* What a loaded file has left for the program to declare. It is zeroed when the rows change. */
typedef struct weft_undeclared {
    uint64_t first_id; /* of own row 0, if "id" is added; 0 after a checkpoint */
    double *positions; /* on the host, as a file without box_bits gave them; or NULL */
    bool has_images;   /* "image" counts the wrapping of those positions */
} weft_undeclared;

/* The width of cells that a space has chosen for its tables: see lib/space/width.h. */
typedef struct weft_cell_choice {
    bool made;    /* otherwise all is 0 */
    double width; /* 0 for the least that the space's options allow */
    int64_t rows; /* of all its tables, at the time */
    int64_t step; /* the latest in which the choice was reviewed */
} weft_cell_choice;

/* What a table needs of the space that it is in. */
typedef struct weft_space_calls {
    weft_status (*finish_ghosts)(weft_space *space); /* local: they have all arrived afterwards */
    weft_status (*restore_order)(weft_space *space); /* collective: an update that loses nothing */
    void (*destroy)(weft_space *space);
} weft_space_calls;

struct weft_table {
    const char *name; /* "" if it has none */
    weft_name hashed;
    weft_context *context;
    weft_catalogue stores;
    weft_catalogue link_sets; /* weft_link_set */
    int64_t rows, total;      /* on this rank, and on all */
    int64_t capacity, offset;

    /* These and the box are the state besides the fields, which a checkpoint keeps. */
    int64_t granule;
    uint64_t next_id;       /* for the next birth; 0 until the ids have been checked */
    uint64_t first_newborn; /* ids from here to next_id came from the latest turnover */
    weft_cell_choice cells;
    weft_box box; /* box.size is 0 if the table has no positions */
    weft_frame frame;
    bool reshaped;    /* frame.height then follows from the earlier boxes too */
    weft_box old_box; /* for programs of release 0.1 */
    weft_undeclared undeclared;
    bool unordered; /* weft_space_advance has left the global order to chance; alike on all ranks */

    weft_stamp schema;   /* a hash of the name, fields, flags, sets of links, granule and bits */
    weft_stamp latest;   /* of any store */
    weft_stamp launched; /* `latest`, when a kernel was last given the table */
    weft_space *space;   /* both NULL if it is in none */
    const weft_space_calls *space_calls;
};

static inline weft_store *weft_store_at(const weft_table *table, int index)
{
    return table->stores.items[index];
}

/* Local. The store of this name, or NULL; and the same if it also has this type and width. */
weft_store *weft_store_find(const weft_table *table, const char *name);
weft_store *weft_store_of(const weft_table *table, const char *name, weft_type type, int width);

/* Local. The address of own row 0: to read; to write, which stamps the store; and for what the
 * stamp does not cover: a user's kernel, or the ghosts. A NULL store gives NULL. */
const void *weft_store_read(const weft_store *store);
void *weft_store_write(weft_table *table, weft_store *store);
void *weft_store_lend(const weft_store *store);

/* Local. Exchanges a store's array with its spare. weft_table_set_rows must follow. */
void weft_store_swap(weft_store *store);

/* The u8 field in which kernels ask for births and deaths: see WEFT_FATE_DIES. */
#define WEFT_FATE_FIELD "weft.fate"

/* Local. Checks a caller's box, and gives it with its defaults filled in, and its frame. */
weft_status weft_box_read(weft_context *context, const weft_box *given, weft_box *box,
                          weft_frame *frame);

/* Local; waits. Converts a field's numbers, if `type` can hold them. The caller rehashes. */
weft_status weft_store_retype(weft_table *table, weft_store *store, weft_type type);

/* Local; waits. Turns 32-bit positions into those of a 64-bit frame, from undeclared.positions. */
weft_status weft_table_widen(weft_table *table, const weft_frame *wide);

/* Local. Frees table->undeclared. */
void weft_table_forget_file(weft_table *table);

uint64_t weft_frame_hash(const weft_frame *frame);

/* Whether the two differ at most in their bounds and tilts. */
bool weft_boxes_are_alike(const weft_box *a, const weft_box *b);

/* The distance between the two faces across an axis, reach included. */
double weft_frame_height(const weft_frame *frame, int axis);

/* Local. Brings table->schema up to date. */
void weft_table_rehash(weft_table *table);

/* Local. Lets any ghosts that are under way arrive. Call it before arrays move or rows change. */
weft_status weft_table_finish_ghosts(weft_table *table);

/* Local. Says that the table now has other rows, `rows` of them after `offset` ghosts. */
void weft_table_set_rows(weft_table *table, int64_t offset, int64_t rows);

/* Local. Says that the same rows are now in other arrays. */
void weft_table_restamp(weft_table *table);

/* Local. Brings each field.data up to date with its store's `base`. */
void weft_table_readdress(weft_table *table);

/* Local. The table takes the fields, rows and counters of `from`, which has all of its fields, of
 * the same type but, unless attached, of any width. Pointers to its own stores stay valid. Destroy
 * `from` afterwards. */
weft_status weft_table_take_over(weft_table *table, weft_table *from);

/* Local. The field of this name; a missing one is an error that lists those that exist. */
weft_status weft_table_require(weft_table *table, const char *name, weft_store **store);

/* Local. Fails if the table is unordered. */
weft_status weft_table_require_order(weft_table *table);

/* Collective; may wait. For a file: updates the space of a table that is unordered. */
weft_status weft_table_restore_order(weft_table *table);

/* Collective. Agrees on `status`, and that the ranks have the same table with the same fields. The
 * first also requires its order; the second is for work whose result cannot depend on that. */
weft_status weft_table_agree(weft_table *table, weft_status status);
weft_status weft_table_agree_in_any_order(weft_table *table, weft_status status);

/* The first row of `rank` when `total` rows are split evenly in blocks of `granule`. The first
 * row of rank `ranks` is `total`. */
int64_t weft_even_split(int64_t total, int64_t granule, int ranks, int rank);

/* Local. Makes room for `rows` rows from row 0, keeping those that the table has. */
weft_status weft_table_reserve(weft_table *table, int64_t rows);

/* Local. Lays the fields out as a record, larger elements first, and returns its size, a multiple
 * of 4. Unpack through the columns only into ghosts, or into rows that weft_table_set_rows stamps.
 * Takes the fields that have all the flags `with` and none of `without`. `columns` has room
 * for every field. */
size_t weft_table_layout(const weft_table *table, unsigned with, unsigned without,
                         weft_column *columns, int *column_count);

/* Collective; waits if there is more than one rank. Takes this rank's rows in the order `index`
 * (device memory; NULL for the present order; it may skip or repeat rows) and sends them along an
 * announced route, which is of no further use. The table then holds what arrived, in rank order. On
 * failure it is unchanged. */
weft_status weft_table_send(weft_table *table, const uint32_t *index, weft_route *route);

/* Collective. Agrees on `status` and the table, announces the route, sends the rows as above, and
 * frees the route, after a failure too. */
weft_status weft_table_redistribute(weft_table *table, weft_status status, const uint32_t *index,
                                    weft_route *route);

/* Local. Row i becomes the old row index[i], for `count` rows; table->total is the caller's to
 * correct if `count` differs from the rows there were. On failure the table is unchanged. */
weft_status weft_table_permute(weft_table *table, const uint32_t *index, int64_t count);

/* Local. Takes the memory for a weft_table_permute that follows, which then cannot run out. */
weft_status weft_table_reserve_permute(weft_table *table, int64_t count);

#endif
