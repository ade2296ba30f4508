/* What a file holds, apart from the data: one description for writing and for reading.
 *
 * A group is a table, or one of the two sets of arrays: the values and the tallies. A set of arrays
 * has the name "" and one row, which is rank 0's, and each of its datasets is as wide as its array
 * is long. Groups and datasets never move once they are started, because the public structs at
 * their starts point into them, and callers' pointers to those are cast back. All ranks have the
 * same groups and datasets in the same order; only `first`, `share`, share_crc and the sources
 * differ. */
#ifndef WEFT_LIB_FILES_CHECKPOINT_CONTENTS_H
#define WEFT_LIB_FILES_CHECKPOINT_CONTENTS_H

#include "lib/state/table.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold the bytes of memory");

#define WEFT_POSITION "position"
#define WEFT_POSITION_RAW "position_raw"

/* Indices of groups. */
enum {
    WEFT_VALUES_GROUP,
    WEFT_TALLIES_GROUP, /* a file has it only if it is not empty */
    WEFT_FIRST_TABLE
};

/* Bits of the attribute required_features. */
enum {
    WEFT_FEATURE_TALLIES = 1,
    WEFT_FEATURE_LINKS = 2,
    WEFT_FEATURE_TILT = 4,
    WEFT_FEATURE_NUMERICS_2 = 8
};

typedef struct weft_group weft_group;

typedef struct weft_dataset {
    weft_file_field field;
    char name[WEFT_NAME_MAX + 1];
    const weft_group *group;
    uint32_t share_crc; /* of the rows that this rank has read or written so far; 0 for none */

    /* For writing. */
    int64_t offset;      /* in the file; 0 if it has no rows */
    const void *source;  /* this rank's rows on the device; an array's data on the host */
    size_t source_bytes; /* of one row there */
    bool decoded;        /* the source is fixed-point, and the file gets the box's units */
} weft_dataset;

struct weft_group {
    weft_file_table table;
    char name[WEFT_NAME_MAX + 1]; /* "" for a set of arrays */
    const char *parent;           /* the path that the name follows */
    weft_box box;                 /* table.box points here, or is NULL */
    weft_cell_choice cells;
    weft_frame frame; /* for reading, only the heights of a box that has been reshaped */
    bool reshaped;
    char unread[128]; /* for reading: the names of box_ attributes that had no effect, or "" */
    bool is_stored;   /* while a very large table is parsed: some dataset has been written */
    weft_dataset *datasets;
    int count;
    int64_t first, share; /* this rank's rows */
};

typedef struct weft_contents {
    weft_file_info info;
    uint64_t features; /* that a reader must know */
    weft_group *groups;
    int count;
} weft_contents;

/* Local. Make room for the groups, and for one group's datasets. */
weft_status weft_contents_start(weft_context *context, weft_contents *contents, int tables);
weft_status weft_group_start(weft_context *context, weft_group *group, const char *name, int room);
weft_dataset *weft_group_add(weft_group *group, const weft_file_field *field);
void weft_contents_free(weft_contents *contents);

/* Gives this rank its share of an even split. */
void weft_group_split(const weft_context *context, weft_group *group, int64_t granule);

weft_dataset *weft_group_find(const weft_group *group, const char *name);
size_t weft_row_bytes(const weft_dataset *dataset);

/* "/values/NAME", "/tallies/NAME" or "/tables/TABLE/NAME". */
typedef struct weft_dataset_path {
    char text[2 * WEFT_NAME_MAX + 16];
} weft_dataset_path;
weft_dataset_path weft_path_of(const weft_dataset *dataset);

/* The size of the buffers that rows go through: small enough to stay in cache between the copy,
 * the checksum and the system call, and large enough for any row of a table. */
enum {
    WEFT_PIECE_BYTES = 1 << 21
};

/* The rows in one piece: at least one. */
int64_t weft_piece_rows(const weft_context_options *options, size_t row_bytes);

/* zlib's CRC-32, continued over more bytes. */
uint32_t weft_crc32(uint32_t crc, const void *data, size_t bytes);

/* Collective. Turns each dataset's share_crc into the checksum of the whole dataset. */
weft_status weft_checksums_combine(weft_context *context, weft_contents *contents);

/* The metadata of a file, which come before all its data. */
typedef struct weft_header {
    void *data; /* for free() */
    size_t bytes;
} weft_header;

/* Local. Lays the file out in memory, and sets info.bytes and the offsets, which do not depend on
 * the checksums. */
weft_status weft_lay_out(weft_context *context, weft_contents *contents, weft_header *header);

#endif
