/* The header of a LAMMPS data file: counts and the box. */
#include "lib/files/lammps/parse.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define COUNT_MAX (((int64_t)1 << 53) - 1)

typedef enum entry_kind {
    COUNT,
    TYPES,
    BOUNDS,
    TILT,
    EDGE,
    ORIGIN,
    ABSENT, /* a count of things that weft has no place for */
    EXTRA   /* room that LAMMPS is to reserve */
} entry_kind;

typedef struct entry {
    const char *keyword;
    entry_kind kind;
    int numbers;
    int index; /* an axis, or a lammps_kind */
} entry;

static const entry entries[] = {
    {"atoms", COUNT, 1, LAMMPS_ATOM},
    {"atom types", TYPES, 1, LAMMPS_ATOM},
    {"xlo xhi", BOUNDS, 2, 0},
    {"ylo yhi", BOUNDS, 2, 1},
    {"zlo zhi", BOUNDS, 2, 2},
    {"xy xz yz", TILT, 3, 0},
    {"avec", EDGE, 3, 0},
    {"bvec", EDGE, 3, 1},
    {"cvec", EDGE, 3, 2},
    {"abc origin", ORIGIN, 3, 0},
    {"bonds", COUNT, 1, LAMMPS_BOND},
    {"angles", COUNT, 1, LAMMPS_ANGLE},
    {"dihedrals", COUNT, 1, LAMMPS_DIHEDRAL},
    {"impropers", COUNT, 1, LAMMPS_IMPROPER},
    {"crossterms", ABSENT, 1, 0},
    {"ellipsoids", ABSENT, 1, 0},
    {"lines", ABSENT, 1, 0},
    {"triangles", ABSENT, 1, 0},
    {"bodies", ABSENT, 1, 0},
    {"bond types", TYPES, 1, LAMMPS_BOND},
    {"angle types", TYPES, 1, LAMMPS_ANGLE},
    {"dihedral types", TYPES, 1, LAMMPS_DIHEDRAL},
    {"improper types", TYPES, 1, LAMMPS_IMPROPER},
    {"extra bond per atom", EXTRA, 1, 0},
    {"extra angle per atom", EXTRA, 1, 0},
    {"extra dihedral per atom", EXTRA, 1, 0},
    {"extra improper per atom", EXTRA, 1, 0},
    {"extra special per atom", EXTRA, 1, 0},
};
enum {
    ENTRIES = sizeof entries / sizeof entries[0]
};

typedef struct header {
    lammps_parser *parser;
    lammps_lines *lines;
    lammps_summary *summary;
    bool seen[ENTRIES];
    bool started, has_atoms, has_bounds, has_vectors;
    bool has_axis[3];
    double origin[3]; /* of a box that is given by its edges */
} header;

/* Old files have "extra bond per atom 2". This moves such a number to the front. */
static void put_number_first(lammps_lines *lines)
{
    if (lines->count != 5 || strcasecmp(lines->words[0], "extra") != 0)
        return;
    char *number = lines->words[4];
    for (int i = 4; i > 0; i--)
        lines->words[i] = lines->words[i - 1];
    lines->words[0] = number;
}

static const entry *find_entry(lammps_lines *lines)
{
    put_number_first(lines);
    for (int i = 0; i < ENTRIES; i++)
        if (!strcasecmp(lammps_phrase(lines, entries[i].numbers), entries[i].keyword))
            return &entries[i];
    return NULL;
}

static bool read_count(header *head, const entry *found)
{
    lammps_lines *lines = head->lines;
    int64_t count = 0;
    if (found->kind == TYPES && found->index == LAMMPS_ATOM)
        return lammps_integer(lines, 0, "the number of types", 1, WEFT_LAMMPS_TYPES_MAX,
                              &head->summary->types[LAMMPS_ATOM]);
    if (!lammps_integer(lines, 0, "a count", 0, COUNT_MAX, &count))
        return false;
    if (found->kind == ABSENT && count)
        return lammps_fail(lines, "the file has %s, which weft cannot read", found->keyword);
    if (found->kind == TYPES)
        head->summary->types[found->index] = count;
    if (found->kind != COUNT)
        return true;
    head->summary->counts[found->index] = count;
    head->has_atoms |= found->index == LAMMPS_ATOM;
    const lammps_kind_info *kind = &lammps_kinds[found->index];
    return !count || lammps_admit(head->parser, kind->part, kind->plural);
}

static bool set_axis(header *head, int axis, double lower, double upper)
{
    if (!(lower < upper) || !isfinite(upper - lower))
        return lammps_fail(head->lines, "the box must have a positive, finite length along %c",
                           "xyz"[axis]);
    head->summary->lower[axis] = lower;
    head->summary->upper[axis] = upper;
    head->has_axis[axis] = true;
    return true;
}

static bool read_box(header *head, const entry *found, int dimensions)
{
    double value[3] = {0};
    for (int i = 0; i < found->numbers; i++) {
        if (!lammps_real(head->lines, i, "a box dimension", &value[i]))
            return false;
        if (found->kind == EDGE && i > found->index && value[i] != 0)
            return lammps_fail(head->lines, "the box is a general triclinic one; weft needs avec "
                                            "along x, and bvec in the xy plane");
        if (found->kind == TILT)
            head->summary->tilt[i] = value[i];
        if (found->kind == EDGE && i < found->index)
            head->summary->tilt[i + found->index - 1] = value[i];
        if (found->kind == ORIGIN)
            head->origin[i] = value[i];
    }
    head->has_bounds |= found->kind == BOUNDS;
    head->has_vectors |= found->kind == EDGE || found->kind == ORIGIN;
    if (head->has_bounds && head->has_vectors)
        return lammps_fail(head->lines, "the box is given both by bounds and by edge vectors");
    if (found->kind == TILT || found->kind == ORIGIN || found->index >= dimensions)
        return true;
    return found->kind == BOUNDS ? set_axis(head, found->index, value[0], value[1])
                                 : set_axis(head, found->index, 0, value[found->index]);
}

static bool read_entry(header *head, const entry *found, int dimensions)
{
    if (head->seen[found - entries])
        return lammps_fail(head->lines, "a second '%s' line", found->keyword);
    head->seen[found - entries] = true;
    return found->numbers == 1 ? read_count(head, found) : read_box(head, found, dimensions);
}

static bool finish(header *head, int dimensions)
{
    lammps_lines *lines = head->lines;
    if (!head->has_atoms)
        return lammps_fail(lines, "the header ends here with no 'N atoms' line; in a LAMMPS data "
                                  "file, line 1 is the title and no other line is");
    if (!head->summary->types[LAMMPS_ATOM])
        return lammps_fail(lines, "the header has no 'N atom types' line");
    for (int axis = 0; axis < dimensions; axis++) {
        if (!head->has_axis[axis])
            return lammps_fail(lines, "the header has no '%clo %chi' line", "xyz"[axis],
                               "xyz"[axis]);
        head->summary->lower[axis] += head->origin[axis];
        head->summary->upper[axis] += head->origin[axis];
    }
    return true;
}

bool lammps_parse_header(lammps_parser *p)
{
    lammps_lines *lines = &p->lines;
    int dimensions = p->dimensions;
    header head = {.parser = p, .lines = lines, .summary = p->summary};
    if (!lammps_skip_title(lines))
        return false;
    while (lammps_next_line(lines)) {
        const entry *found = find_entry(lines);
        if (!found && !head.started && strpbrk(lammps_phrase(lines, 0), ",;"))
            return lammps_fail(lines, "this looks like a CSV file, not a LAMMPS data file: save "
                                      "its columns as the datasets of an HDF5 file");
        head.started = true;
        if (!found && lammps_at_heading(lines))
            return finish(&head, dimensions);
        if (!found)
            return lammps_fail(lines, "'%s' is not a header line of a LAMMPS data file%s",
                               lammps_phrase(lines, 0),
                               lines->number == 2 ? ", as write_data makes; is this a dump?" : "");
        if (!read_entry(&head, found, dimensions))
            return false;
    }
    return false;
}
