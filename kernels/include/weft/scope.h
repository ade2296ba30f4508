/* What a launch hands to a kernel. Kernels reach it through <weft/kernel.h>; its layout may change
 * between releases, and a launch refuses a kernel that was compiled for another. */
#ifndef WEFT_SCOPE_H
#define WEFT_SCOPE_H

#include <weft/cells.h>
#include <weft/frame.h>
#include <weft/types.h>

#define WEFT_SCOPE_LAYOUT 4

/* A row's fate is one byte: its children in the low bits, and whether it dies. */
#define WEFT_BIRTHS_MAX 127
#define WEFT_FATE_DIES 128

/* The widths of the parts of a draw's key. The step takes 40 bits and the kind of draw 2. */
#define WEFT_SITES 256
#define WEFT_DRAW_INDICES 16384

/* The same name may be used once in each of these. */
typedef enum weft_namespace {
    WEFT_NAMES_OWN,
    WEFT_NAMES_OTHER,
    WEFT_NAMES_VALUE,
    WEFT_NAMES_ARRAY,
    WEFT_NAMES_TALLY,
    WEFT_NAMES_LINKS, /* sets of links, and the fields of their slots */
    WEFT_NAMES_BINS   /* see <weft/tally.h> */
} weft_namespace;

/* An entry of an open-addressed table of names. One comparison checks a whole look-up. */
typedef struct weft_slot {
    uint64_t tag;   /* weft_slot_tag; 0 in an empty slot */
    uint64_t exact; /* the tag plus the elements in a row, or in an array */
    uint64_t data;  /* a device address, or the bits of a value */
} weft_slot;

/* These slots travel among the kernel's arguments, where a literal name's first probe is a
 * constant operand. Names that do not fit go to a larger table in device memory. */
#define WEFT_NEAR_SLOTS 128

WEFT_FUNCTION uint32_t weft_slot_home(uint32_t hash, weft_namespace names)
{
    return hash + 37U * (uint32_t)names;
}

WEFT_FUNCTION uint64_t weft_slot_tag(uint64_t hash64, weft_namespace names, weft_type type)
{
    return hash64 << 7 | (uint64_t)names << 4 | (uint64_t)type;
}

WEFT_FUNCTION weft_namespace weft_tag_names(uint64_t tag)
{
    return (weft_namespace)(tag >> 4 & 7);
}

WEFT_FUNCTION weft_type weft_tag_type(uint64_t tag)
{
    return (weft_type)(tag & 15);
}

/* The entry of a set of links has its slots as the width. Its data are the set's traits: the
 * members of a link, plus these flags, plus WEFT_LINKS_FIELD for each field of the slots. */
#define WEFT_LINKS_SOUGHT 8U   /* updates look for the partners */
#define WEFT_LINKS_REACHED 16U /* they have been found, among this launch's other rows */
#define WEFT_LINKS_FIELD 32U

/* Those fields have entries of their own, whose width is the bytes in one slot. */
WEFT_FUNCTION uint32_t weft_slot_field_home(uint32_t set_home, uint32_t field)
{
    return set_home + 1 + field;
}

WEFT_FUNCTION uint64_t weft_slot_field_tag(uint64_t set_tag, uint32_t field)
{
    return set_tag + ((uint64_t)(field + 1) << 7);
}

/* What a set's name is followed by in its field of counts, and in the scratch field that has a word
 * for each id: where the partner was found, or WEFT_FOUND_UNKNOWN. */
#define WEFT_LINKS_COUNT ".count"
#define WEFT_LINKS_FOUND ".found"
#define WEFT_FOUND_UNKNOWN 0U

WEFT_FUNCTION weft_other_row weft_found_row(uint32_t found)
{
    return (weft_other_row)(found ^ 0x80000000U);
}

WEFT_FUNCTION uint32_t weft_found_at(weft_other_row row)
{
    return (uint32_t)row ^ 0x80000000U;
}

typedef enum weft_fault_kind {
    WEFT_FAULT_NONE = 0,
    WEFT_FAULT_NAME,      /* no such name, or another type or width */
    WEFT_FAULT_INDEX,     /* in a checked build */
    WEFT_FAULT_MOVE,      /* not finite, or out of reach */
    WEFT_FAULT_DRAW,      /* a site or index out of range */
    WEFT_FAULT_BIRTHS,    /* too many children */
    WEFT_FAULT_IMMORTAL,  /* the table does not allow turnover */
    WEFT_FAULT_NO_PAIRS,  /* a neighbour loop in a plain launch */
    WEFT_FAULT_NESTED,    /* a neighbour loop inside another */
    WEFT_FAULT_STALE,     /* rows have moved since the update */
    WEFT_FAULT_RESTLESS,  /* a move in a neighbour launch */
    WEFT_FAULT_PRECISION, /* weft_real does not suit the positions, or there are none */
    WEFT_FAULT_NO_ID,
    WEFT_FAULT_DUPLICATE, /* two rows of one cell have one id */
    WEFT_FAULT_USER,
    /* The text of these is the name of a set of links. */
    WEFT_FAULT_LINK_COUNT,   /* more slots in use than there are */
    WEFT_FAULT_LINK_SLOT,    /* one that is not in use */
    WEFT_FAULT_LINK_MEMBERS, /* a call for pairs on a larger link, or the reverse */
    WEFT_FAULT_LINK_UNFOUND, /* a partner that this launch cannot reach */
    WEFT_FAULT_LINKS_FULL,
    WEFT_FAULT_RANGE,   /* a term of a fixed-point sum; the detail is the range's bits, as an f64 */
    WEFT_FAULT_NO_VIEW, /* WEFT_SEEN outside a step kernel, or of a larger struct */
    WEFT_FAULT_UNSEEN,  /* WEFT_OTHER_FIELD inside one */
    WEFT_FAULT_UNORDERED, /* something that needs neighbours in order, in a step kernel */
    /* Of tallies with bins. */
    WEFT_FAULT_BIN,     /* there is no such bin */
    WEFT_FAULT_QUANTA,  /* a contribution is too large, or NaN */
    WEFT_FAULT_OVERFLOW /* a total is too large */
} weft_fault_kind;

/* The first error that a rank's kernels met. */
typedef struct weft_fault {
    uint32_t kind;
    uint32_t has_id;
    uint64_t row; /* its id if has_id */
    int64_t detail[3];
    const void *kernel, *table, *other; /* host addresses */
    char text[128];                     /* a name, or the user's message */
} weft_fault;

/* How a launch finds neighbours. Cells are numbered within one rank's list of tiles. */
typedef struct weft_neighbourhood {
    weft_grid grid;
    const weft_tile *tiles;      /* NULL in a plain launch */
    const weft_cell_index *cell; /* of each own row, with WEFT_CELL_BORDER */
    const uint32_t *own_coarse;  /* of each own row */

    /* These are of the other table. */
    const weft_stored_row *begin; /* the stored row that each cell starts at */
    const uint32_t *coarse;       /* of each stored row, and 32 more */
    int32_t offset;               /* stored rows before row 0 */
    int32_t stored;               /* rows, ghosts included */
    weft_stored_row
        self_offset; /* the stored row of own row 0; beyond every row for another table */
    const void *position;
    const uint64_t *id;
    const uint32_t *moved;

    int32_t order; /* who comes first in an unordered pair: own -1, other 1, by id 0 */
    uint64_t key, directed_key;
} weft_neighbourhood;

#define WEFT_PAIRS_AT_ONCE 16

/* The draws for one row's pairs with `count` rows, which are padded to a multiple of that. The
 * results are words 0 and 1, and words 2 and 3, with the earlier word in the low half. */
typedef struct weft_pair_draws {
    uint64_t id, key;
    int32_t order; /* as in weft_neighbourhood */
    uint32_t count;
    const uint64_t *ids;
    const weft_other_row *rows;
    uint64_t *early, *late;
} weft_pair_draws;

typedef struct weft_scope {
    weft_slot near[WEFT_NEAR_SLOTS];
    const weft_slot *far; /* or NULL */
    uint32_t far_mask;

    int64_t rows; /* this rank's */
    /* The launch covers `count` rows: those in `list` if there is one, otherwise from 0 on, less
     * those whose cell has a bit of `skip`. */
    int64_t count;
    const weft_own_row *list;
    uint32_t skip;

    int64_t step;
    uint64_t key; /* of the draws for rows */
    uint64_t first_newborn;
    const uint64_t *id; /* these are NULL if the table lacks them */
    void *position;
    int32_t *image;
    uint8_t *fate;
    uint32_t *moved; /* two flags, since the space's update: a row has moved; one has a new link */
    weft_frame frame;
    weft_neighbourhood around;

    weft_fault *fault;
    const void *kernel, *table, *other; /* host addresses, for the fault */
    void (*escape)(void *to);           /* ends a CPU launch */
    void *escape_to;
    void (*draw_pairs)(const weft_pair_draws *draws); /* on a CPU with vectors for it, or NULL */
} weft_scope;

/* Rows that may be neighbours: bit b of `mask` stands for the row `top` - b. A list of
 * windows ends with an empty one. */
typedef struct __attribute__((aligned(8))) weft_window {
    uint32_t top, mask;
} weft_window;

/* A row's view is what step kernels see of it: three fixed-point coordinates and then the user's
 * struct, padded to a multiple of this many bytes. */
#define WEFT_VIEW_ALIGNMENT 16
#define WEFT_VIEW_BYTES_MAX 128

/* A table's views. On a CPU, each row's is in one piece. On a GPU, the first 16 bytes of all rows
 * come first, then the next 16 of all, and so on, which keeps both reads and writes dense. */
typedef struct weft_views {
    const void *row_0; /* own row 0's */
    uint32_t bytes;    /* of one */
    uint32_t pitch;    /* on a GPU: the rows that there is room for */
} weft_views;

/* A part is all the lines of a tile, and so many cells of each. It is given as WEFT_TILE_X times
 * the tile's number, plus its first x. */
#define WEFT_PART_WIDTH_MIN 3
#define WEFT_PART_WIDTH_MAX 10
#define WEFT_PART_WIDTHS (WEFT_PART_WIDTH_MAX - WEFT_PART_WIDTH_MIN + 1)

/* Those of one width that may hold a rank's own rows: the interior's, and then the border's. */
typedef struct weft_parts {
    const uint32_t *list;
    uint32_t interior, count;
} weft_parts;

/* The scope of a step kernel. */
typedef struct weft_step_scope {
    weft_scope scope;
    weft_views own, other;
    uint64_t token_key; /* of the kernel's table */

    /* Kept lists, or NULL: window w of a row is kept[row * row_stride + w * window_stride], for w
     * below `room`. */
    const weft_window *kept;
    uint32_t row_stride, window_stride, room;

    /* On a GPU, without kept lists. The own rows end where the device says, since scope.rows may be
     * only a bound. A launch with `border_only` covers what one with scope.skip leaves. */
    const weft_stored_row *own_end;
    bool border_only;

    /* For a GPU's blocks to take a part of a tile each: see <weft/stage.h>. */
    const weft_stored_row *own_begin; /* like around.begin, for the kernel's table */
    weft_stored_row own_offset;
    const weft_parts *parts;          /* on the host, for each width from the least on */
    float own_density, other_density; /* rows in a cell, around the own rows */
    uint32_t part_width;              /* in cells along x; the launch sets it, or leaves 0 */
    const uint32_t *block_part;       /* of each block; likewise */
    uint32_t per_line;                /* 2^16 over the cells in a staged line, rounded up */
} weft_step_scope;

/* What WEFT_KERNEL defines. */
typedef struct weft_kernel {
    int layout;
    const char *name;
    void (*on_cpu)(const weft_scope *scope);
    void (*on_wide_cpu)(const weft_scope *scope);         /* with AVX2, FMA and BMI2 */
    int (*on_gpu)(const weft_scope *scope, void *stream); /* or NULL; returns a cudaError_t */
} weft_kernel;

/* What WEFT_STEP_KERNEL defines. Its entries take the scope inside a weft_step_scope. */
typedef struct weft_step_kernel {
    weft_kernel kernel;
    int bits;                         /* of a coordinate */
    size_t shown_offset, shown_bytes; /* of the struct in a view */
} weft_step_kernel;

/* The struct of a table that shows positions alone. */
typedef struct weft_nothing {
    uint32_t unused;
} weft_nothing;

/* Random bits that belong to (seed, table, step, id), from which pairs draw cheaply. */
typedef uint32_t weft_token;

#endif
