/* Looking inside a checkpoint, a snapshot or a plain file without loading it. */
#ifndef WEFT_FILE_H
#define WEFT_FILE_H

#include <weft/table.h>

WEFT_BEGIN_C

/* The format that this release writes, and the newest that it reads. */
#define WEFT_FORMAT_VERSION 1

typedef struct weft_file weft_file;

typedef enum weft_file_kind {
    WEFT_FILE_NONE = 0,
    WEFT_FILE_CHECKPOINT,
    WEFT_FILE_SNAPSHOT,
    WEFT_FILE_PLAIN /* tables in the same layout with no checksums, as a user writes them */
} weft_file_kind;

/* A dataset. A checkpoint's fixed-point positions are two: "position_raw", and "position" as f64
 * in the box's units. */
typedef struct weft_file_field {
    const char *name;
    weft_type type; /* in a plain file, the nearest to the stored one */
    int width;
    unsigned flags;
    uint32_t crc32;
} weft_file_field;

typedef struct weft_file_table {
    const char *name;
    int64_t rows, granule;
    uint64_t next_id, first_newborn;
    const weft_box *box; /* or NULL */
} weft_file_table;

typedef struct weft_file_info {
    weft_file_kind kind;
    int format_version, numerics_version; /* 0 if a plain file does not say */
    int64_t step;
    uint64_t seed;
    int64_t bytes;
    const weft_file_table *values; /* as the fields of a table with one row */
} weft_file_info;

/* Local. Opens a file and verifies its attributes and structure; weft_file_verify checks its
 * data. Close it before the context, which takes the messages. */
WEFT_API weft_status weft_file_open(weft_context *context, const char *path, weft_file **file);
WEFT_API void weft_file_close(weft_file *file); /* NULL is allowed */

/* Collective, with one file open on all ranks. Reads a share on each, in little memory, and checks
 * it against the checksums. A plain file has none, which is WEFT_ERROR_ARGUMENT. */
WEFT_API weft_status weft_file_verify(weft_file *file);

/* Local. The results are the file's. Tables and fields come in name order, then NULL. */
WEFT_API const weft_file_info *weft_file_describe(const weft_file *file);
WEFT_API const weft_file_table *weft_file_table_at(const weft_file *file, int index);
WEFT_API const weft_file_table *weft_file_table_find(const weft_file *file, const char *name);
WEFT_API const weft_file_field *weft_file_field_at(const weft_file_table *table, int index);
WEFT_API const weft_file_field *weft_file_field_find(const weft_file_table *table,
                                                     const char *name);

/* Local. Copies `count` rows of a field, from row `first`, to a host array of `type`. A number
 * that an integer type cannot hold, or that is too large for f32, is an error. */
WEFT_API weft_status weft_file_read(weft_file *file, const weft_file_field *field, weft_type type,
                                    int64_t first, int64_t count, void *host);

WEFT_END_C

#endif
