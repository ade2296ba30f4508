/* The LAMMPS data file reader: what real files hold, what is refused, and mutated files. */
#include "tests/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define BOX "0 8 xlo xhi\n-4 4 ylo yhi\n1 5 zlo zhi\n"
#define HEAD "title\n3 atoms\n2 atom types\n" BOX /* six lines */
#define MASSES "Masses\n1 1.5\n2 4\n"
#define ATOMS "Atoms\n7 2 1 2 3\n2 1 4 -1 2\n30 1 0.5 0 4.5\n"
#define VELOCITIES "Velocities\n30 7 8 9\n7 4 5 6\n2 1 2 3\n"
#define CLEAN HEAD MASSES ATOMS VELOCITIES

/* Nine lines, and then four. */
#define CHAIN_HEAD HEAD "2 bonds\n2 bond types\n# the end of the header\n"
#define CHAIN_ATOMS "Atoms # bond\n7 1 2 1 2 3\n2 1 1 4 -1 2\n30 1 1 0.5 0 4.5\n"
#define CHAIN CHAIN_HEAD CHAIN_ATOMS
#define BONDS "Bonds\n1 2 30 7\n2 1 2 7\n"
#define SPHERES "7 2 2 3 1 2 3\n2 1 0 5 4 -1 2\n30 1 1 6 0.5 0 4.5\n"
#define SPINS "Velocities\n30 7 8 9 0 0 3\n7 4 5 6 0 2 0\n2 1 2 3 1 0 0\n"
#define EVERYTHING                                                                                 \
    "t\n4 atoms\n2 atom types\n3 bonds\n2 bond types\n1 angles\n1 angle types\n1 dihedrals\n"      \
    "1 dihedral types\n1 impropers\n2 improper types\n" BOX MASSES                                 \
    "Bond Type Labels\n1 C-C\n2 C-H\nBonds\n9 C-H 30 7\n8 1 2 7\n7 2 2 5\n"                        \
    "Atoms # full\n7 -1 2 0.1 1 2 3\n2 0 1 -2 4 -1 2\n30 9007199254740993 1 0 0 0 4\n"             \
    "5 3 1 0 1 1 1\nAngles\n1 1 30 7 2\nDihedrals\n1 1 30 7 2 5\nImpropers\n1 2 7 2 5 30\n"        \
    "Bond Coeffs # fene k r0\n2 30 1.5 1 1\nC-C 20 1d0\nAngle Coeffs\n1 5\n"                       \
    "Improper Coeffs # hybrid\n2 cvff  1 -1 2\n1 none\n"                                           \
    "PairIJ Coeffs # dpd\n1 1 25\n2 1 40\n2 2 26\n"

typedef struct reading {
    const char *path;
    weft_box box;
    weft_lammps_options options;
    weft_table *table;
    weft_loaded loaded;
} reading;

static reading *begin(weft_context *context)
{
    reading *r = test_host(sizeof *r);
    *r = (reading){.path = test_format("%s/in", test_directory(context)),
                   .box = {.size = sizeof r->box},
                   .options = {.size = sizeof r->options,
                               .keep = WEFT_LAMMPS_ALL & ~WEFT_LAMMPS_PAIR_COEFFS,
                               .lean = true,
                               .box = &r->box},
                   .loaded = {.size = sizeof r->loaded}};
    return r;
}

static weft_status read_path(weft_context *context, reading *r)
{
    weft_context_clear(context);
    WEFT_TRY(weft_table_open(context, "particles", NULL, &r->table));
    return weft_lammps_read(r->table, r->path, &r->options, &r->loaded);
}

/* `mode` is "wT" for plain text and "w" to compress. Only rank 0 reads the file. */
static void save(weft_context *context, const reading *r, const char *mode, const char *bytes,
                 size_t length)
{
    if (weft_rank(context) != 0)
        return;
    gzFile file = gzopen(r->path, mode);
    CHECK(file && gzwrite(file, bytes, (unsigned)length) == (int)length && gzclose(file) == Z_OK);
}

static weft_status read_text(weft_context *context, reading *r, const char *text)
{
    save(context, r, "wT", text, strlen(text));
    return read_path(context, r);
}

static void *whole_field(const reading *r, const char *name, weft_type type)
{
    int64_t rows = weft_table_rows(r->table);
    size_t bytes = (size_t)rows * weft_table_field(r->table, name)->width * weft_type_size(type);
    void *own = test_host(bytes);
    CHECK_OK(weft_table_read(r->table, name, type, 0, rows, own));
    return test_gather(weft_table_context(r->table), own, bytes, NULL);
}

static bool holds(const reading *r, const char *name, weft_type type, const void *data, size_t size)
{
    return weft_table_field(r->table, name) && !memcmp(whole_field(r, name, type), data, size);
}

static bool value_holds(const reading *r, const char *name, const void *data, size_t size)
{
    const weft_value *value = weft_value_find(weft_table_context(r->table), name);
    return value && (size_t)value->count * weft_type_size(value->type) == size &&
           !memcmp(value->data, data, size);
}

#define VALUE_HOLDS(r, name, c_type, ...)                                                          \
    value_holds(r, name, (c_type[]){__VA_ARGS__}, sizeof((c_type[]){__VA_ARGS__}))
#define TEXT_IS(r, name, text) value_holds(r, name, text, sizeof(text))
#define NOTICED(r, text) (strstr((r)->loaded.notice, text) != NULL)

#define HOLDS(r, name, type, c_type, ...)                                                          \
    holds(r, name, type, (c_type[]){__VA_ARGS__}, sizeof((c_type[]){__VA_ARGS__}))

static bool is_clean(const reading *r)
{
    return weft_table_total(r->table) == 3 && !weft_table_field_at(r->table, 4) &&
           VALUE_HOLDS(r, "mass", double, 1.5, 4) &&
           !weft_value_at(weft_table_context(r->table), 1) &&
           HOLDS(r, "id", WEFT_U64, uint64_t, 2, 7, 30) &&
           HOLDS(r, "type", WEFT_I32, int32_t, 1, 2, 1) &&
           HOLDS(r, "position", WEFT_F64, double, 4, -1, 2, 1, 2, 3, 0.5, 0, 4.5) &&
           HOLDS(r, "velocity", WEFT_F32, float, 1, 2, 3, 4, 5, 6, 7, 8, 9);
}

static const char *const spellings[] = {
    CLEAN,
    HEAD VELOCITIES ATOMS MASSES,
    "\n" BOX "2 atom types # why\n0 bonds\n1 bond types\n0 0 0 xy xz yz\n3 atoms\n" MASSES ATOMS
    "Pair Coeffs # dpd\n\n1 25 4.5\n2 25 4.5\n\nBonds\n" VELOCITIES,
    "\xef\xbb\xbf"
    "9 atoms\r\n3\tatoms\r\n2  atom  types\r" BOX
    "\r\nmasses \r\n2 0.4D+01\r\n1 15d-1#\r\n" VELOCITIES
    "Atoms # id type x y z\n7.0 2.000e+00 +1. 2 3 0 0 0\n\n# aside\n2 1 4 -1 2 0 -0 0\n"
    "30 1 .5 0 4.5 0 0 0",
    "t\n3 atoms\n2 atom types\n8 0 0 avec\n0 8 0 bvec\n0 0 4 cvec\n0 -4 1 abc origin\n" MASSES ATOMS
        VELOCITIES,
    HEAD MASSES VELOCITIES "Atoms # charge\n7 2 0 1 2 3\n2 1 0.0 4 -1 2\n30 1 -0 0.5 0 4.5\n",
    HEAD MASSES VELOCITIES "Atoms #molecular\n7 1 2 1 2 3\n2 5 1 4 -1 2\n30 0 1 0.5 0 4.5\n",
    HEAD MASSES VELOCITIES "Atoms # full/kk\n7 1 2 0 1 2 3\n2 5 1 0 4 -1 2\n30 0 1 0 0.5 0 4.5\n",
    HEAD "Masses\nOw 4\n1 1.5\nAtoms\n7 Ow 1 2 3\n2 H 4 -1 2\n30 1 0.5 0 4.5\n" VELOCITIES
         "Atom Type Labels\n1 H\n2 Ow\n",
    HEAD "extra bond per atom 2\n3 extra special per atom\n" MASSES ATOMS VELOCITIES,
    /* No style is stated, and in turn a type in either place, a density and the header decide. */
    HEAD MASSES VELOCITIES "Atoms\n7 2 0 1 2 3\n2 1 0 4 -1 2\n30 1 0 0.5 0 4.5\n",
    HEAD MASSES VELOCITIES "Atoms\n7 1 2 1 2 3\n2 1 1 4 -1 2\n30 -1 1 0.5 0 4.5\n",
    HEAD "Atoms\n7 1 2 0 1 2 3\n2 1 1 0 4 -1 2\n30 1 1 0 0.5 0 4.5\n" MASSES VELOCITIES,
    HEAD "1 bond types\nAtoms\n7 1 2 1 2 3\n2 1 1 4 -1 2\n30 1 1 0.5 0 4.5\n" MASSES VELOCITIES
         "Bond Coeffs\n1 4 1\n",
};

static void spellings_read_alike(weft_context *context)
{
    reading *r = begin(context);
    for (size_t i = 0; i < TEST_LENGTH(spellings); i++)
        if (CHECK_OK(read_text(context, r, spellings[i])))
            CHECK_THAT(is_clean(r), "spelling %zu", i);
    save(context, r, "w", CLEAN, strlen(CLEAN));
    if (CHECK_OK(read_path(context, r)))
        CHECK(is_clean(r));
}

static void absent_parts_have_defaults(weft_context *context)
{
    reading *r = begin(context);
    if (!CHECK_OK(read_text(context, r, HEAD "Atoms\n0 2 1 2 3\n0 1 4 -1 2\n0 1 0 0 1\n")))
        return;
    CHECK(VALUE_HOLDS(r, "mass", double, 1, 1));
    CHECK(HOLDS(r, "id", WEFT_U64, uint64_t, 1, 2, 3));
    CHECK(HOLDS(r, "type", WEFT_I32, int32_t, 2, 1, 1));
    CHECK(HOLDS(r, "velocity", WEFT_F32, float, 0, 0, 0, 0, 0, 0, 0, 0, 0));
    CHECK_OK(read_text(context, r, "t\n0 atoms\n1 atom types\n" BOX));
    CHECK(weft_table_total(r->table) == 0);
}

static void positions_wrap_into_images(weft_context *context)
{
    const char *text = HEAD "Atoms\n18446744073709551615 1 8 -1e-30 -8 0 0 0\n"
                            "4294967297 1 -1e-30 21 2 1 -2 3\n1 1 1 1 1 0 0 0\n";
    reading *r = begin(context);
    if (!CHECK_OK(read_text(context, r, text)))
        return;
    CHECK(HOLDS(r, "id", WEFT_U64, uint64_t, 1, 4294967297, UINT64_MAX));
    CHECK(HOLDS(r, "position", WEFT_F64, double, 1, 1, 1, 0, -3, 2, 0, 0, 4));
    CHECK(HOLDS(r, "image", WEFT_I32, int32_t, 0, 0, 0, 1, 1, 3, 1, 0, -3));

    r->box = (weft_box){.size = sizeof r->box, .dimensions = 2, .bits = 64, .open = {true, true}};
    r->options.keep = 0;
    if (!CHECK_OK(read_text(context, r, text)))
        return;
    CHECK(HOLDS(r, "position", WEFT_F64, double, 1, 1, 0, 21, 8, 0));
    CHECK(!weft_table_field(r->table, "image") && !weft_table_field(r->table, "velocity"));
    CHECK(NOTICED(r, "in:8: z is not 0"));
    CHECK_FAILS(read_text(context, r, HEAD "Atoms\n1 1 0 0 0\n2 1 0 0 0\n3 1 0 99 0\n"),
                WEFT_ERROR_ARGUMENT, "in:10: y = 99 is too far outside");
}

/* The same reading, with another of its tables. */
static const reading *list_of(const reading *r, const char *name)
{
    reading *other = test_host(sizeof *other);
    other->table = weft_table_find(weft_table_context(r->table), name);
    return other;
}

static void everything_is_kept(weft_context *context)
{
    reading *r = begin(context);
    r->options.keep = WEFT_LAMMPS_ALL;
    r->options.precision = WEFT_F64;
    if (!CHECK_OK(read_text(context, r, EVERYTHING)))
        return;
    CHECK(!*r->loaded.notice && weft_table_box(r->table)->bits == 64);
    CHECK(weft_table_field(r->table, "velocity")->type == WEFT_F64);
    CHECK(HOLDS(r, "molecule", WEFT_I64, int64_t, 0, 3, -1, 9007199254740993));
    CHECK(HOLDS(r, "charge", WEFT_F64, double, -2, 0, 0.1, 0));
    CHECK(HOLDS(list_of(r, "bonds"), "members", WEFT_U64, uint64_t, 30, 7, 2, 7, 2, 5));
    CHECK(HOLDS(list_of(r, "bonds"), "type", WEFT_I32, int32_t, 2, 1, 2));
    CHECK(HOLDS(list_of(r, "angles"), "members", WEFT_U64, uint64_t, 30, 7, 2));
    CHECK(HOLDS(list_of(r, "dihedrals"), "members", WEFT_U64, uint64_t, 30, 7, 2, 5));
    CHECK(HOLDS(list_of(r, "impropers"), "members", WEFT_U64, uint64_t, 7, 2, 5, 30));
    CHECK(HOLDS(list_of(r, "impropers"), "type", WEFT_I32, int32_t, 2));
    CHECK(VALUE_HOLDS(r, "lammps.bond.types", int32_t, 2) &&
          TEXT_IS(r, "lammps.bond.style", "fene"));
    CHECK(VALUE_HOLDS(r, "lammps.bond.coeffs", double, 20, 1, NAN, NAN, 30, 1.5, 1, 1));
    CHECK(VALUE_HOLDS(r, "lammps.angle.coeffs", double, 5));
    CHECK(!weft_value_find(context, "lammps.angle.style"));
    CHECK(TEXT_IS(r, "lammps.improper.words", "none\ncvff 1 -1 2\n"));
    CHECK(VALUE_HOLDS(r, "lammps.pairij.coeffs", double, 25, 40, 40, 26));
    CHECK(VALUE_HOLDS(r, "lammps.atom.types", int32_t, 2));
    CHECK_FAILS(weft_lammps_read(r->table, r->path, NULL, NULL), WEFT_ERROR_ARGUMENT, "no rows");
}

static void spheres_have_sizes_and_spins(weft_context *context)
{
    reading *r = begin(context);
    if (!CHECK_OK(read_text(context, r, HEAD SPINS "Atoms\n" SPHERES)))
        return;
    CHECK(NOTICED(r, "in:11: no atom style is stated: reading 'sphere'"));
    CHECK(HOLDS(r, "radius", WEFT_F32, float, 0, 1, 0.5f));
    CHECK(HOLDS(r, "mass", WEFT_F32, float, 5, (float)(4 * M_PI), (float)M_PI));
    CHECK(HOLDS(r, "velocity", WEFT_F32, float, 1, 2, 3, 4, 5, 6, 7, 8, 9));
    CHECK(HOLDS(r, "angular_velocity", WEFT_F32, float, 1, 0, 0, 0, 2, 0, 0, 0, 3));
    CHECK(VALUE_HOLDS(r, "lammps.atom.types", int32_t, 2) && !weft_value_find(context, "mass"));
}

static void nothing_is_dropped_in_silence(weft_context *context)
{
    static const char *const refused[][2] = {
        {CHAIN BONDS, "in:7: the file has bonds, which this model cannot use"},
        {HEAD "Atoms # charge\n1 1 0 0 0 1\n2 1 -0.8 0 0 1\n3 1 1 0 0 1\n",
         "in:9: the file has charges"},
        {HEAD "Atoms # sphere\n" SPHERES, "in:7: the file has sizes and masses of spheres"}};
    reading *r = begin(context);
    r->options.keep = 0;
    for (size_t i = 0; i < TEST_LENGTH(refused); i++)
        CHECK_FAILS(read_text(context, r, refused[i][0]), WEFT_ERROR_ARGUMENT, refused[i][1]);
    r->options.ignore = WEFT_LAMMPS_ALL;
    if (!CHECK_OK(
            read_text(context, r, EVERYTHING "Velocities\n2 0 0 0\n5 0 0 0\n7 0 0 0\n30 0 0 1\n")))
        return;
    CHECK(!weft_table_field_at(r->table, 3) && !weft_table_at(context, 1) &&
          !weft_value_at(context, 0));
    CHECK(NOTICED(r, "in:4: the bonds are ignored") && NOTICED(r, "the impropers are ignored"));
    CHECK(NOTICED(r, "the charges are ignored") && NOTICED(r, "molecule ids are not kept"));
    CHECK(NOTICED(r, "the masses are not kept") && NOTICED(r, "the velocities are not kept"));
    CHECK(NOTICED(r, "skipped the section 'PairIJ Coeffs'"));
}

static void a_style_can_be_given_or_doubted(weft_context *context)
{
    const char *text = HEAD "Atoms # charge\n1 1 2 0 0 1\n2 1 1 0 0 1\n3 2 1 0 0 1\n";
    reading *r = begin(context);
    r->options.lean = false;
    CHECK_OK(
        read_text(context, r, HEAD "Atoms\n1 1 1 0 1 2.0 2 2\n2 1 1 0 1 5 2 2\n3 1 1 0 1 2 7 4\n"));
    CHECK(NOTICED(r, "in:8: '2.0' is taken as an image flag") && NOTICED(r, "may be another"));
    r->options.atom_style = "angle";
    if (!CHECK_OK(read_text(context, r, text)))
        return;
    CHECK(HOLDS(r, "type", WEFT_I32, int32_t, 2, 1, 1));
    CHECK(HOLDS(r, "molecule", WEFT_I64, int64_t, 1, 1, 2) &&
          !weft_table_field(r->table, "charge"));
    CHECK(NOTICED(r, "in:7: reading the atom style 'angle', as asked, and not 'charge'"));
    r->options.atom_style = "dipole";
    CHECK_FAILS(read_text(context, r, text), WEFT_ERROR_ARGUMENT, "the atom style 'dipole'");
}

static const char *const mistakes[][2] = {
    {"", "in:1: the file is empty"},
    {"3 atoms\n2 atom types\n" BOX ATOMS, "in:6: the header ends here with no 'N atoms' line"},
    {"t\n3 atoms\n" BOX ATOMS, "no 'N atom types' line"},
    {"t\n3 atoms\n2 atom types\n0 8 xlo xhi\n" ATOMS, "no 'ylo yhi' line"},
    {"t\n8 8 xlo xhi\n", "in:2: the box must have a positive"},
    {"t\n3 atom\n", "in:2: '3 atom' is not a header line"},
    {"t\n2000 atom types\n", "from 1 to 1024, not '2000'"},
    {HEAD "4 atoms\n", "in:7: a second 'atoms' line"},
    {"t\n8 1 0 avec\n", "in:2: the box is a general triclinic one"},
    {HEAD "2 ellipsoids\n", "in:7: the file has ellipsoids"},
    {"id,x,y,z\n1,0.5,0.5,0.5\n", "in:2: this looks like a CSV file"},
    {"name;x\nC;0,5\n", "in:2: this looks like a CSV file"},
    {HEAD ATOMS "Bonds\n1 1 2 7\n", "in:12: Bonds has more rows than the header's 0"},
    {HEAD "2 bonds\n" CHAIN_ATOMS, "in:8: the header needs a line 'N bond types'"},
    {CHAIN, "in:13: the file ends with no Bonds section"},
    {CHAIN_HEAD ATOMS, "in:11: 5 columns and the header's topology fit none"},
    {CHAIN_HEAD "Atoms # charge\n", "in:10: the atom style 'charge' has no bonds"},
    {CHAIN_HEAD "Atoms\n0 1 1 0 0 1\n", "in:11: an atom id is 0, but the file's topology"},
    {CHAIN "Bonds\n1 1 2 7\n", "in:15: Bonds ends after 1 rows"},
    {CHAIN "Bonds\n1 1 2 7\n2 1 30 8\n", "in:16: the bond names the atom 8, which is not in"},
    {CHAIN "Bonds\n1 1 31 7\n2 1 0 2\n", "in:15: the bond names the atom 31, which is not in"},
    {CHAIN "Bonds\n1 1 7 7\n", "in:15: the bond names the atom 7 twice"},
    {CHAIN "Bonds\n1 3 2 7\n", "in:15: a bond type must be a whole number from 1 to 2"},
    {CHAIN "Bonds\n1 C-C 2 7\n", "in:15: 'C-C' is not a type number"},
    {CHAIN "Bonds\n1 1 2 7 30\n", "in:15: expected 4 columns"},
    {CHAIN BONDS BONDS, "in:17: a second Bonds section"},
    {CHAIN "Bond Coeffs\n1 4\n1 5\n", "in:16: a second row of coefficients"},
    {CHAIN "Bond Coeffs\n1 4\n" BONDS, "in:16: Bond Coeffs ends after 1 rows"},
    {HEAD "1 bonds\n2000000000 bond types\nBond Coeffs\n", "in:9: a section of coefficients can"},
    {HEAD ATOMS "Velocites\n", "in:11: weft cannot read a section 'Velocites'"},
    {HEAD ATOMS ATOMS, "in:11: a second Atoms section"},
    {HEAD MASSES, "in:9: the file ends with no Atoms section"},
    {HEAD "Atoms\n1 1 0 0 1\n", "in:8: Atoms ends after 1 rows, but by the header it has 3"},
    {HEAD ATOMS "4 1 0 0 1\n", "in:11: Atoms has more rows"},
    {"t\n9000000000000000 atoms\n2 atom types\n" BOX ATOMS, "Atoms ends after 3 rows"},
    {HEAD "Atoms\n1 1 1 0 0 1\n2 1 1 0 0 1\n3 2 1 0 0 1\n",
     "in:7: the 6 columns fit the atom styles 'charge' and 'molecular': choose one with "
     "--atom-style"},
    {HEAD "Atoms\n1 1 1 1 0 0 1\n2 1 1 1 0 0 1\n3 2 1 1 0 0 1\n", "styles 'sphere' and 'full'"},
    {HEAD "Atoms\n1 5 1 0 0 1\n2 5 3 0 0 1\n",
     "not '3' (no atom style is stated, so this was read as"},
    {HEAD MASSES "Atoms\n" SPHERES, "in:12: an atom type must be"},
    {HEAD MASSES "Atoms # sphere\n" SPHERES, "in:7: the atom style 'sphere' has a mass for each"},
    {HEAD VELOCITIES "Atoms # sphere\n" SPHERES, "in:7: Velocities has 4 columns, but the atom"},
    {HEAD ATOMS SPINS, "in:11: Velocities has 7 columns, but the atom style 'atomic' has 4"},
    {HEAD "Atoms # sphere\n1 1 -1 1 0 0 1\n", "in:8: a diameter of -1"},
    {HEAD "Atoms\n1 1 1 0 1 2.5 2 2\n", "in:8: the atom style may be one that weft cannot read"},
    {HEAD "Atoms\n1 1 1 0\n", "in:8: 4 columns fit none of the atom styles"},
    {HEAD "Atoms # atomic\n1 1 0 0 0 1\n", "in:8: the atom style 'atomic' has 5 columns"},
    {HEAD "Atoms # meso\n", "in:7: weft cannot read the atom style 'meso'"},
    {HEAD "Atoms # charge\n1 1 1e39 0 0 1\n", "in:8: the charge 1e+39 is too large"},
    {HEAD "Atoms\n1 1 0 0 1\n2 1 0 0 1 0 0 0\n", "in:9: expected 5 columns"},
    {HEAD "Atoms\n1 3 0 0 1\n", "in:8: an atom type must be a whole number from 1 to 2"},
    {HEAD "Atoms\n1 1 nan 0 1\n", "in:8: a coordinate must be a finite number"},
    {HEAD "Atoms\n1 1 0,5 0 1\n", "with no comma, not '0,5'"},
    {HEAD "Atoms\n-1 1 0 0 1\n", "in:8: an atom id must be"},
    {HEAD "Atoms\n1 1 0 0 1\n0 1 0 0 1\n", "in:9: some atom ids are 0"},
    {HEAD "Atoms\n1 1 0 0 1\n2 1 1e30 0 1\n3 1 0 0 1\n", "in:9: x = 1e+30 is too far"},
    {HEAD "Atoms\n1 1 0 0 1\n2 C 0 0 1\n3 1 0 0 1\n", "in:9: 'C' is not a type number"},
    {HEAD "Atoms\n5 1 0 0 1\n9 1 0 0 1\n5 1 0 0 1\n", "in:10: atom id 5 has a second row in Atoms"},
    {HEAD "Masses\n1 1\n1 2\n", "in:9: a second mass for type 1"},
    {HEAD "Masses\n1 0\n", "in:8: a mass must be positive"},
    {HEAD "Masses\n1 1\n" ATOMS, "in:9: Masses ends after 1 rows"},
    {HEAD ATOMS "Velocities\n2 0 0 0\n7 0 0 0\n2 0 0 0\n", "in:14: atom id 2 has a second row"},
    {HEAD ATOMS "Velocities\n2 0 0 0\n8 0 0 0\n30 0 0 0\n", "in:8: atom id 7 has no row in Vel"},
    {HEAD ATOMS "Velocities\n2 0 0 0\n6 0 0 0\n30 0 0 0\n", "in:13: atom id 6 has no row in Atoms"},
    {HEAD ATOMS "Velocities\n2 1e39 0 0\n", "in:12: the velocity 1e+39 is too large"},
};

static void mistakes_name_their_line_and_cause(weft_context *context)
{
    reading *r = begin(context);
    CHECK_FAILS(read_path(context, r), WEFT_ERROR_FILE, "No such file");
    for (size_t i = 0; i < TEST_LENGTH(mistakes); i++)
        CHECK_FAILS(read_text(context, r, mistakes[i][0]), WEFT_ERROR_ARGUMENT, mistakes[i][1]);
    save(context, r, "wT", "\xff\xfet\0\n\0", 6);
    CHECK_FAILS(read_path(context, r), WEFT_ERROR_ARGUMENT, "UTF-16");
}

/* More rows than one message holds, with the two sections shuffled differently. */
static void many_rows_are_matched_by_id(weft_context *context)
{
    enum {
        ROWS = 30011 /* a prime */
    };
    char *text = test_host((size_t)96 * ROWS);
    char *end =
        text + sprintf(text, "t\n%d atoms\n2 atom types\n%d bonds\n3 bond types\n" BOX "Bonds\n",
                       ROWS, ROWS);
    for (int i = 0; i < ROWS; i++)
        end += sprintf(end, "%d %d %d %d\n", i, i % 3 + 1, 3 * i + 1, 3 * ((i + 9999) % ROWS) + 1);
    end += sprintf(end, "Atoms\n");
    for (int i = 0, k = 0; i < ROWS; i++, k = (k + 7919) % ROWS)
        end += sprintf(end, "%d 0 %d %d 0 1\n", 3 * k + 1, k % 2 + 1, k % 7);
    end += sprintf(end, "Velocities\n");
    for (int i = 0, k = 0; i < ROWS; i++, k = (k + 104) % ROWS)
        end += sprintf(end, "%d 0 0 %d\n", 3 * k + 1, k);
    reading *r = begin(context);
    if (!CHECK_OK(read_text(context, r, text)) || !CHECK(weft_table_total(r->table) == ROWS))
        return;
    CHECK(llabs(weft_table_rows(r->table) - ROWS / weft_ranks(context)) <= 1);
    const uint64_t *id = whole_field(r, "id", WEFT_U64);
    const int32_t *type = whole_field(r, "type", WEFT_I32);
    const double *position = whole_field(r, "position", WEFT_F64);
    const double *velocity = whole_field(r, "velocity", WEFT_F64);
    const reading *bonds = list_of(r, "bonds");
    CHECK(llabs(weft_table_rows(bonds->table) - ROWS / weft_ranks(context)) <= 1);
    const uint64_t *members = whole_field(bonds, "members", WEFT_U64);
    for (int k = 0; k < ROWS; k++)
        if (!CHECK(id[k] == 3U * k + 1 && type[k] == k % 2 + 1 && position[3 * k] == k % 7 &&
                   velocity[3 * k + 2] == k && members[2 * k] == id[k] &&
                   members[2 * k + 1] == id[(k + 9999) % ROWS]))
            return;
}

static size_t mutate(char *text, size_t length, uint64_t *random)
{
    static const char bytes[] = "0123456789-+.eD# \t\r\nAx\xff";
    size_t at = test_random_below(random, length);
    size_t span = test_random_below(random, length - at < 30 ? length - at : 30);
    switch (test_random_below(random, 4)) {
    case 0:
        memmove(text + at, text + at + span, length - at - span);
        return length - span;
    case 1:
        memmove(text + at + span, text + at, length - at);
        return length + span;
    default:
        text[at] = bytes[test_random_below(random, sizeof bytes)];
        return length;
    }
}

static bool is_sound(const reading *r)
{
    weft_context *context = weft_table_context(r->table);
    const weft_value *mass = weft_value_find(context, "mass");
    const uint64_t *id = whole_field(r, "id", WEFT_U64);
    const int32_t *type = whole_field(r, "type", WEFT_I32);
    int64_t atoms = weft_table_total(r->table);
    bool sound = true;
    for (int64_t i = 0; i < atoms; i++)
        sound &= id[i] > (i ? id[i - 1] : 0) && type[i] >= 1 && (!mass || type[i] <= mass->count);
    for (int k = 0; mass && k < mass->count; k++)
        sound &= ((const double *)mass->data)[k] > 0 && isfinite(((const double *)mass->data)[k]);
    const reading *bonds = list_of(r, "bonds");
    const uint64_t *members = bonds->table ? whole_field(bonds, "members", WEFT_U64) : NULL;
    for (int64_t i = 0; members && i < 2 * weft_table_total(bonds->table); i++) {
        int64_t at = 0;
        while (at < atoms && id[at] != members[i])
            at++;
        sound &= at < atoms && members[i] != members[i ^ 1];
    }
    return sound;
}

static void mutated_files_are_sound_or_refused(weft_context *context)
{
    reading *r = begin(context);
    uint64_t random = 11;
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        char text[2048];
        const char *other = round % 9 == 0   ? HEAD SPINS "Atoms\n" SPHERES
                            : round % 9 == 3 ? HEAD "2.5 -1 3e0 xy xz yz\n" MASSES ATOMS
                                             : EVERYTHING;
        size_t length = (size_t)sprintf(
            text, "%s",
            round % 3 ? spellings[test_random_below(&random, TEST_LENGTH(spellings))] : other);
        r->options.keep =
            round % 5 ? WEFT_LAMMPS_ALL : (unsigned)test_random_below(&random, WEFT_LAMMPS_ALL);
        r->options.ignore = WEFT_LAMMPS_ALL;
        r->options.lean = round % 7 == 0;
        for (int i = 0; i <= round % 4; i++)
            length = mutate(text, length, &random);
        save(context, r, "wT", text, length);
        weft_status status = read_path(context, r);
        accepted += status == WEFT_OK;
        CHECK_THAT(status == WEFT_OK ? is_sound(r) : strstr(weft_error(context), "/in:") != NULL,
                   "round %d: %s", round, weft_error(context));
    }
    CHECK_THAT(accepted > 100 && accepted < 2900, "%d accepted", accepted);
}

static const test_case cases[] = {
    {"spellings read alike", spellings_read_alike, 0},
    {"absent parts have defaults", absent_parts_have_defaults, 0},
    {"positions wrap into images", positions_wrap_into_images, 0},
    {"everything is kept", everything_is_kept, 0},
    {"spheres have sizes and spins", spheres_have_sizes_and_spins, 0},
    {"nothing is dropped in silence", nothing_is_dropped_in_silence, TEST_CPU_ONLY},
    {"a style can be given or doubted", a_style_can_be_given_or_doubted, TEST_CPU_ONLY},
    {"mistakes name their line and cause", mistakes_name_their_line_and_cause, TEST_CPU_ONLY},
    {"many rows are matched by id", many_rows_are_matched_by_id, 0},
    {"mutated files are sound or refused", mutated_files_are_sound_or_refused,
     TEST_ONE_RANK | TEST_CPU_ONLY},
};
TEST_MAIN(cases)
