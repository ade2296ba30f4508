/* The grammar of a LAMMPS data file, read in one pass by one process. Calls that return bool fail
 * by writing the parser's `lines`. */
#ifndef WEFT_LIB_FILES_LAMMPS_PARSE_H
#define WEFT_LIB_FILES_LAMMPS_PARSE_H

#include "lib/files/lammps/lines.h"

#include <weft/lammps.h>

#define LAMMPS_LABEL_MAX 63
#define LAMMPS_LABELS_MAX WEFT_LAMMPS_TYPES_MAX /* of one kind */
#define LAMMPS_VALUES_MAX 40 /* two for each section of coefficients, and the counts of types */

/* What has types. All but the first are terms. */
typedef enum lammps_kind {
    LAMMPS_ATOM,
    LAMMPS_BOND,
    LAMMPS_ANGLE,
    LAMMPS_DIHEDRAL,
    LAMMPS_IMPROPER,
    LAMMPS_KINDS
} lammps_kind;

typedef struct lammps_kind_info {
    const char *name, *plural;
    int members;
    unsigned part; /* of weft_lammps_parts; 0 for atoms, which are always kept */
} lammps_kind_info;

extern const lammps_kind_info lammps_kinds[LAMMPS_KINDS];

/* The sections whose rows are spread over the ranks: one for each kind, and Velocities. */
enum {
    LAMMPS_VELOCITY = LAMMPS_KINDS,
    LAMMPS_LISTS
};

/* A row of Atoms. Two styles can fit its columns until the file's end, one with molecule ids and
 * one without, so `type` and `charge` have both readings: index them by the style's `molecule`. */
typedef struct lammps_atom {
    uint64_t id; /* its place in the section, from 1, if the file's ids are all 0 */
    int64_t line;
    double position[3];
    int64_t molecule;
    double charge[2], radius, mass;
    int32_t image[3];
    /* A label may be used before it is defined, so it is given as -1 - k, for the summary's
     * label_type[k]. */
    int32_t type[2];
} lammps_atom;

typedef struct lammps_velocity {
    uint64_t id;
    int64_t line;
    double linear[3], angular[3];
} lammps_velocity;

typedef struct lammps_term {
    uint64_t members[4];
    int64_t line;
    int32_t type;
} lammps_term;

/* The columns that an atom style has besides id, type and position. */
typedef struct lammps_style {
    bool molecule, charge, sphere;
} lammps_style;

/* What every rank needs to know. It holds no pointer. */
typedef struct lammps_summary {
    int64_t counts[LAMMPS_KINDS], types[LAMMPS_KINDS];
    double lower[3], upper[3], tilt[3];
    lammps_style style;
    unsigned kept; /* the parts that the state is to get */
    bool has_velocities;
    double mass[WEFT_LAMMPS_TYPES_MAX + 1]; /* by type, from 1; 0 until it is known */
    int32_t label_type[LAMMPS_LABELS_MAX];
} lammps_summary;

typedef struct lammps_value {
    char name[WEFT_NAME_MAX + 1];
    weft_type type;
    int count;
    void *data; /* for free() */
} lammps_value;

typedef struct lammps_label {
    char name[LAMMPS_LABEL_MAX + 1];
    int32_t type; /* 0 until it is defined */
    int64_t line; /* where it first appears */
    double mass;  /* 0 unless Masses names it */
} lammps_label;

/* One style that Atoms may have. */
typedef struct lammps_candidate {
    const char *name; /* NULL if there is no such candidate */
    lammps_style style;
    int64_t failed_line; /* of the first row that does not fit; 0 while all do */
    char failure[LAMMPS_MESSAGE_MAX];
    int64_t charged_line, molecule_line; /* the first with one that is not 0; otherwise 0 */
} lammps_candidate;

/* Set the members up to `lines.file`, and zero the rest. */
typedef struct lammps_parser {
    const char *path;
    const weft_lammps_options *options;
    int dimensions;
    weft_loaded *notices;
    lammps_summary *summary;
    /* Takes the index-th row of a list, from 0 and below the header's count. False ends the parse
     * with no message. */
    bool (*take)(void *taker, int list, int64_t index, const void *row);
    void *taker;
    lammps_lines lines;

    lammps_value values[LAMMPS_VALUES_MAX]; /* the caller frees them, even after a failure */
    int value_count;

    int64_t index; /* of the row in its section */
    /* Those of Atoms and Velocities are the first row's, and 0 before it. */
    int atom_columns, velocity_columns;
    int64_t atoms_line, velocities_line, masses_line; /* of the heading; 0 without one */
    bool style_stated, ids_known, has_ids, noticed_flags, noticed_depth;
    lammps_candidate candidates[2]; /* indexed by the style's `molecule` */
    int label_counts[LAMMPS_KINDS];
    lammps_label labels[LAMMPS_KINDS][LAMMPS_LABELS_MAX];
} lammps_parser;

/* sections.c. Reads the file to its end. */
bool lammps_parse(lammps_parser *p);

/* parse.c. Adds a line to the notices. */
void lammps_notice(const lammps_parser *p, int64_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* For a part that changes a model's results: refuses it, unless it is kept or ignored. */
bool lammps_admit(lammps_parser *p, unsigned part, const char *what);
/* Calls `read_row` for each line up to the next heading, and requires `rows` of them. */
bool lammps_rows(lammps_parser *p, const char *section, int64_t rows,
                 bool (*read_row)(lammps_parser *p, void *data), void *data);
/* Adds a value named "lammps.STEM.ENDING", with a copy of `data`. */
bool lammps_keep_value(lammps_parser *p, const char *stem, const char *ending, weft_type type,
                       size_t count, const void *data);

/* header.c. From the title to the first section's heading. */
bool lammps_parse_header(lammps_parser *p);

/* types.c. A type as a number or a label. Only with `early` may it be a label that is not defined
 * yet, which gives a negative type as in lammps_atom. */
bool lammps_type(lammps_parser *p, lammps_kind kind, int word, bool early, int32_t *type);
bool lammps_read_label(lammps_parser *p, void *kind);
bool lammps_read_mass(lammps_parser *p, void *unused);
bool lammps_finish_types(lammps_parser *p);

/* atoms.c. The first is for the heading of Atoms, and the last for the file's end. */
bool lammps_start_atoms(lammps_parser *p);
bool lammps_read_atom(lammps_parser *p, void *unused);
bool lammps_read_velocity(lammps_parser *p, void *unused);
bool lammps_finish_atoms(lammps_parser *p);
/* Fails, with no line, unless the name is of a style that can be read. */
bool lammps_check_style(lammps_lines *lines, const char *name);

/* coeffs.c. Reads the section whose heading is the present line. `stem` names its values. */
bool lammps_read_coeffs(lammps_parser *p, const char *section, const char *stem, lammps_kind kind,
                        bool of_pairs);

#endif
