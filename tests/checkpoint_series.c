/* A run's directory: background writes, snapshots, recovery, and disks that fail. */
#include "tests/checkpoint_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <hdf5.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

enum {
    ROWS = 300,
    NOBODY = 65534
};

static weft_series *open_series(weft_context *context, const char *directory, int keep)
{
    weft_series_options options = {.size = sizeof options, .keep = keep, .log = "log.csv"};
    weft_series *series;
    if (weft_series_open(context, directory, &options, &series) != WEFT_OK)
        test_abort("%s", weft_error(context));
    return series;
}

static const char *step_path(const char *directory, int step)
{
    return test_format("%s/step-%09d.h5", directory, step);
}

static weft_status checkpoint_at(weft_context *context, weft_series *series, int step)
{
    WEFT_TRY(weft_set_step(context, step));
    return weft_series_checkpoint(series);
}

/* Collective. `expected` is a pattern, with a space after each name. */
static void check_listing(weft_context *context, const char *directory, const char *expected)
{
    struct dirent **entries;
    const char *found = "";
    meet(context);
    int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0)
        test_abort("cannot list %s", directory);
    for (int i = 0; i < count; i++) {
        if (*entries[i]->d_name != '.')
            found = test_format("%s%s ", found, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    CHECK_THAT(fnmatch(expected, found, 0) == 0, "the directory holds: %s", found);
    meet(context);
}

static void write_file(const char *path, const void *data, size_t bytes)
{
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(data, 1, bytes, file) != bytes || fclose(file) != 0)
        test_abort("cannot write %s", path);
}

/* Collective. Flips a bit of the last byte, or cuts the file in half. */
static void damage(weft_context *context, const char *path, bool cut)
{
    meet(context);
    if (weft_rank(context) == 0) {
        size_t bytes;
        char *data = read_file(path, &bytes);
        data[bytes - 1] ^= 4;
        write_file(path, data, cut ? bytes / 2 : bytes);
    }
    meet(context);
}

static void the_file_holds_the_state_at_the_call(weft_context *context)
{
    const char *top = test_directory(context), *directory = path_in(top, "runs/a/");
    const char *reference = path_in(top, "reference.h5");
    weft_series *series = open_series(context, directory, 0);
    sample_make(context, TEST_RAGGED, 50000);
    CHECK_OK(weft_checkpoint_save(context, reference));
    CHECK(weft_series_describe(series)->newest == -1);
    CHECK_OK(weft_series_checkpoint(series));
    sample_make(context, TEST_EVEN, 3);
    CHECK(weft_series_describe(series)->pending == 1);
    check_listing(context, directory, "step-000000020.h5.????????????????.part ");
    while (weft_series_describe(series)->pending && CHECK_OK(weft_series_poll(series)))
        usleep(1000);
    CHECK(weft_series_describe(series)->newest == 20 && !weft_series_describe(series)->no_room);
    CHECK(same_bytes(step_path(directory, 20), reference));
    CHECK_OK(weft_series_close(series));
}

static void no_room_on_one_rank_blocks(weft_context *context)
{
    const char *directory = test_directory(context);
    int64_t rows = 15000 * (int64_t)weft_ranks(context);
    weft_context_options options = test_options();
    if (weft_rank(context) == weft_ranks(context) - 1)
        options.memory_limit = 1 << 20;
    weft_context *small = part_of(context, weft_ranks(context), options);
    weft_series *series = open_series(small, directory, 0);
    sample_make(small, TEST_EVEN, rows);
    CHECK_OK(weft_series_checkpoint(series));
    const weft_series_info *info = weft_series_describe(series);
    CHECK(info->no_room == 1 && info->pending == 0 && info->newest == 20);
    weft_context_destroy(small);
    CHECK_OK(weft_checkpoint_load(context, step_path(directory, 20), NULL));
    sample_check(context, rows);
}

static void keep_spares_snapshots_and_leftovers_go(weft_context *context)
{
    const char *directory = test_directory(context);
    const char *strays[] = {"step-000000099.h5.part", "snapshot-000000007.h5.0123456789abcdef.part",
                            "notes.part", "step-1.h5"};
    for (size_t i = 0; weft_rank(context) == 0 && i < TEST_LENGTH(strays); i++)
        write_file(path_in(directory, strays[i]), "x", 1);
    weft_series *series = open_series(context, directory, 2);
    weft_table *table = sample_make(context, TEST_EVEN, ROWS);
    for (int step = 999999998; step <= 1000000001; step++) {
        CHECK_OK(checkpoint_at(context, series, step));
        if (step % 3 == 2)
            CHECK_OK(weft_series_snapshot(series, table, NULL));
    }
    CHECK_FAILS(checkpoint_at(context, series, 5), WEFT_ERROR_ARGUMENT, "step 1000000001");
    CHECK_OK(weft_series_close(series));
    check_listing(context, directory,
                  "notes.part snapshot-1000000001.h5 snapshot-999999998.h5 step-1.h5 "
                  "step-1000000000.h5 step-1000000001.h5 ");
}

static void resume_falls_back(weft_context *context)
{
    const char *directory = test_directory(context);
    weft_loaded loaded = {.size = sizeof loaded};
    weft_series *series = open_series(context, directory, 0);
    CHECK_OK(weft_series_resume(series, &loaded));
    CHECK(loaded.kind == WEFT_FILE_NONE);
    weft_table *table = sample_make(context, TEST_EVEN, ROWS);
    for (int step = 1; step <= 3; step++)
        CHECK_OK(checkpoint_at(context, series, step));
    CHECK_OK(weft_set_step(context, 4));
    CHECK_OK(weft_snapshot_save(table, step_path(directory, 4), NULL));
    CHECK_OK(weft_checkpoint_save(context, step_path(directory, 5)));
    CHECK_OK(weft_series_close(series));
    damage(context, step_path(directory, 3), true);
    damage(context, step_path(directory, 2), false);

    weft_context_clear(context);
    series = open_series(context, directory, 1);
    CHECK_OK(weft_series_resume(series, &loaded));
    CHECK(loaded.kind == WEFT_FILE_CHECKPOINT && weft_step(context) == 1);
    CHECK(strstr(loaded.notice, "05.h5 is misnamed") && strstr(loaded.notice, "is a snapshot"));
    CHECK(strstr(loaded.notice, "03.h5 is damaged") && strstr(loaded.notice, "02.h5 is damaged"));
    CHECK(weft_series_describe(series)->newest == 1);
    sample_check(context, ROWS);
    CHECK_OK(checkpoint_at(context, series, 2));
    CHECK_OK(weft_series_wait(series));
    const char *listing = "step-000000002.h5 step-000000002.h5.damaged step-000000003.h5.damaged "
                          "step-000000004.h5.damaged step-000000005.h5.damaged ";
    check_listing(context, directory, listing);

    damage(context, step_path(directory, 2), false);
    sample_make(context, TEST_RAGGED, 9);
    uint64_t digest = digest_of(context);
    CHECK_FAILS(weft_series_resume(series, NULL), WEFT_ERROR_DAMAGED, "02.h5 is damaged");
    CHECK(digest_of(context) == digest);
    check_listing(context, directory, listing);
    CHECK_OK(weft_series_close(series));
}

/* Whether HDF5 shares an open file depends on its version. */
static void a_file_that_is_open_is_not_damaged(weft_context *context)
{
    const char *directory = test_directory(context);
    weft_series *series = open_series(context, directory, 0);
    sample_make(context, TEST_EVEN, ROWS);
    for (int step = 1; step <= 2; step++)
        CHECK_OK(checkpoint_at(context, series, step));
    CHECK_OK(weft_series_wait(series));
    hid_t file = H5Fopen(step_path(directory, 2), H5F_ACC_RDONLY, H5P_DEFAULT);
    weft_status status = weft_series_resume(series, NULL);
    CHECK(status == WEFT_OK || strstr(weft_error(context), "close it first"));
    CHECK(H5Fclose(file) >= 0);
    CHECK_OK(weft_series_resume(series, NULL));
    CHECK(weft_step(context) == 2);
    check_listing(context, directory, "step-000000001.h5 step-000000002.h5 ");
    CHECK_OK(weft_series_close(series));
}

static void two_runs_cannot_share_a_directory(weft_context *context)
{
    const char *directory = test_directory(context);
    weft_series *first = open_series(context, directory, 0), *second;
    weft_series_options options = {.size = sizeof options, .patience = 0.01};
    CHECK_FAILS(weft_series_open(context, directory, &options, &second), WEFT_ERROR_FILE,
                "in use by another run (process");

    /* Without the lock file, as where locks do not work, the later run wins. */
    CHECK_OK(checkpoint_at(context, first, 1));
    if (weft_rank(context) == 0)
        CHECK(unlink(path_in(directory, ".lock")) == 0);
    CHECK_OK(weft_series_wait(first));
    second = open_series(context, directory, 0);
    CHECK_FAILS(checkpoint_at(context, first, 2), WEFT_ERROR_FILE, "taken over by another run");
    CHECK_OK(weft_series_close(first));
    CHECK_OK(weft_series_close(second));
    CHECK_OK(weft_series_close(open_series(context, directory, 0)));
    check_listing(context, directory, "step-000000001.h5 ");
}

static void a_failed_write_on_any_rank_reaches_all(weft_context *context)
{
    const char *directory = test_directory(context);
    weft_series *series = open_series(context, directory, 1);
    weft_table *table = sample_make(context, TEST_EVEN, ROWS);
    CHECK_OK(checkpoint_at(context, series, 1));
    CHECK_OK(weft_series_wait(series));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    for (int failing = 0; failing < weft_ranks(context); failing++) {
        rlim_t limit = weft_rank(context) == failing ? 20000 : usual.rlim_cur;
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){limit, usual.rlim_max});
        CHECK_OK(weft_set_step(context, 2));
        CHECK_OK(weft_series_snapshot(series, table, NULL));
        CHECK_OK(weft_series_checkpoint(series));
        CHECK_FAILS(weft_series_wait(series), WEFT_ERROR_FILE, "000000002.h5: File too large");
        CHECK_FAILS(weft_checkpoint_save(context, step_path(directory, 1)), WEFT_ERROR_FILE,
                    "File too large");
        setrlimit(RLIMIT_FSIZE, &usual);
        check_listing(context, directory, "step-000000001.h5 ");
    }
    CHECK_OK(weft_series_resume(series, NULL));
    CHECK(weft_step(context) == 1);
    sample_check(context, ROWS);
    CHECK_OK(checkpoint_at(context, series, 3));
    CHECK_OK(weft_series_close(series));
    check_listing(context, directory, "step-000000003.h5 ");
}

/* A link to itself cannot be opened, so the log cannot be synced. */
static void no_checkpoint_appears_before_its_log_is_synced(weft_context *context)
{
    const char *directory = test_directory(context);
    if (weft_rank(context) == 0)
        CHECK(symlink("log.csv", path_in(directory, "log.csv")) == 0);
    weft_series *series = open_series(context, directory, 0);
    CHECK_OK(checkpoint_at(context, series, 1));
    CHECK_FAILS(weft_series_close(series), WEFT_ERROR_FILE, "log.csv");
    check_listing(context, directory, "log.csv ");
}

static void a_read_only_directory_is_an_error(weft_context *context)
{
    const char *directory = test_directory(context);
    weft_series *series = open_series(context, directory, 1), *other;
    sample_make(context, TEST_EVEN, ROWS);
    CHECK_OK(checkpoint_at(context, series, 1));
    CHECK_OK(weft_series_wait(series));
    bool is_root = geteuid() == 0;
    if (weft_rank(context) == 0)
        CHECK(chmod(directory, 0555) == 0 && (!is_root || seteuid(NOBODY) == 0));
    CHECK_FAILS(checkpoint_at(context, series, 2), WEFT_ERROR_FILE, "Permission denied");
    CHECK_OK(weft_series_close(series));
    CHECK_FAILS(weft_series_open(context, directory, NULL, &other), WEFT_ERROR_FILE,
                "Permission denied");
    if (weft_rank(context) == 0)
        CHECK((!is_root || seteuid(0) == 0) && chmod(directory, 0755) == 0);
    check_listing(context, directory, "step-000000001.h5 ");
    CHECK_OK(weft_checkpoint_verify(context, step_path(directory, 1)));
}

static void destroying_the_context_abandons_a_write(weft_context *context)
{
    const char *directory = test_directory(context);
    weft_context *doomed = part_of(context, weft_ranks(context), test_options());
    sample_make(doomed, TEST_EVEN, ROWS);
    CHECK_OK(weft_series_checkpoint(open_series(doomed, directory, 0)));
    weft_context_destroy(doomed);
    check_listing(context, directory, "");
}

static bool passes(int64_t row)
{
    return (uint16_t)sample_bits(5, row, 0) % 3 == 1;
}

static int64_t count_passing(void)
{
    int64_t count = 0;
    for (int64_t row = 0; row < ROWS; row++)
        count += passes(row);
    return count;
}

static void check_frame(weft_context *context, const char *path, const double *positions)
{
    weft_file *file;
    if (!CHECK_OK(weft_checkpoint_verify(context, path)) ||
        !CHECK_OK(weft_file_open(context, path, &file)))
        return;
    const weft_file_table *table = weft_file_table_find(file, "particles");
    CHECK(weft_file_describe(file)->kind == WEFT_FILE_SNAPSHOT && table->box);
    CHECK(weft_file_field_find(table, "work") && !weft_file_field_at(table, 3));
    uint64_t ids[ROWS];
    double found[ROWS][3];
    int64_t kept = 0, rows = table->rows;
    CHECK_OK(weft_file_read(file, weft_file_field_find(table, "id"), WEFT_U64, 0, rows, ids));
    CHECK_OK(weft_file_read(file, weft_file_field_at(table, 1), WEFT_F64, 0, rows, found));
    for (int64_t row = 0; row < ROWS && kept < rows; row++)
        if (passes(row)) {
            CHECK(ids[kept] == sample_bits(0, row, 0));
            CHECK(found[kept][0] == positions[3 * row] && found[kept][2] == positions[3 * row + 2]);
            kept++;
        }
    CHECK(rows == count_passing());
    weft_file_close(file);
}

static void snapshots_hold_chosen_fields_and_rows(weft_context *context)
{
    const char *directory = test_directory(context), *single = path_in(directory, "single.h5");
    weft_table *table = sample_make(context, TEST_RAGGED, ROWS);
    size_t bytes = (size_t)weft_table_rows(table) * 3 * sizeof(double);
    double *positions = test_host(bytes);
    CHECK_OK(weft_table_read(table, "position", WEFT_F64, 0, weft_table_rows(table), positions));
    const char *fields[] = {"work", "position", "id", "colour"};
    weft_snapshot_options options = {sizeof options, fields, 3, "type % 3 == 1", .name = "frame"};
    weft_series *series = open_series(context, directory, 0);
    CHECK_OK(weft_series_snapshot(series, table, &options));
    CHECK_OK(weft_snapshot_save(table, single, &options));

    options.name = "bad";
    options.filter = "type +";
    CHECK_FAILS(weft_series_snapshot(series, table, &options), WEFT_ERROR_ARGUMENT, "column");
    options.field_count = 4;
    CHECK_FAILS(weft_series_snapshot(series, table, &options), WEFT_ERROR_ARGUMENT, "'colour'");
    options.name = "step";
    CHECK_FAILS(weft_series_snapshot(series, table, &options), WEFT_ERROR_ARGUMENT, "'step'");
    weft_loaded loaded = {.size = sizeof loaded};
    CHECK_OK(weft_series_resume(series, &loaded));
    CHECK(loaded.kind == WEFT_FILE_NONE);
    CHECK_OK(weft_series_close(series));
    check_listing(context, directory, "frame-000000020.h5 single.h5 ");
    CHECK(same_bytes(single, path_in(directory, "frame-000000020.h5")));
    check_frame(context, single, test_gather(context, positions, bytes, NULL));

    weft_context_clear(context);
    CHECK_OK(weft_checkpoint_load(context, single, &loaded));
    CHECK(loaded.kind == WEFT_FILE_SNAPSHOT &&
          weft_table_total(weft_table_at(context, 0)) == count_passing());
}

/* Either the damage is noticed and nothing changes, or it fell in padding. */
static bool is_noticed(weft_context *context, const char *path, uint64_t digest, size_t where)
{
    weft_status status = weft_checkpoint_load(context, path, NULL);
    CHECK_THAT(status == WEFT_OK ||
                   (status == WEFT_ERROR_DAMAGED && strstr(weft_error(context), path)),
               "byte %zu: %s", where, weft_error(context));
    CHECK_THAT(digest_of(context) == digest, "byte %zu changed the state", where);
    return status != WEFT_OK;
}

/* Every byte that is in use, one way; with WEFT_TEST_LARGE, every bit of every byte. */
static void flip_bytes(weft_context *context, bool every_bit)
{
    const char *path = path_in(test_directory(context), "a.h5");
    sample_make(context, TEST_EVEN, 2);
    /* HDF5 indexes a group of more than 8 in another way. */
    for (int v = 0; v < 8; v++)
        CHECK_OK(weft_value_set(context, test_format("v%d", v), WEFT_I32, 1, 0, &v));
    CHECK_OK(weft_checkpoint_save(context, path));
    uint64_t digest = digest_of(context), state = 1;
    size_t bytes, noticed = 0;
    char *data = read_file(path, &bytes);
    int descriptor = open(path, O_WRONLY);
#ifdef __SANITIZE_ADDRESS__
    /* HDF5 1.10 itself loses each object header whose checksum fails, and reuses older blocks. */
    H5garbage_collect();
    __lsan_disable();
#endif
    for (size_t at = 0; at < bytes; at++) {
        bool is_used = data[at] || data[at + 1] || (at && data[at - 1]);
        for (int bit = 0; bit < (every_bit ? 8 : is_used || at % 32 == 0); bit++) {
            char flipped = data[at] ^ (char)(every_bit ? 1U << bit : 1 + test_random(&state) % 255);
            CHECK(pwrite(descriptor, &flipped, 1, (off_t)at) == 1);
            noticed += is_noticed(context, path, digest, at);
        }
        CHECK(pwrite(descriptor, &data[at], 1, (off_t)at) == 1);
    }
#ifdef __SANITIZE_ADDRESS__
    __lsan_enable();
#endif
    CHECK(noticed > 1000);
    for (size_t length = bytes; length > 0;) {
        length -= length > bytes - 20 || length < 60 || every_bit ? 1 : 37;
        CHECK(ftruncate(descriptor, (off_t)length) == 0);
        CHECK(is_noticed(context, path, digest, length));
    }
    close(descriptor);
}

static void damage_is_harmless(weft_context *context)
{
    flip_bytes(context, false);
}

static void every_bit_is_harmless(weft_context *context)
{
    flip_bytes(context, true);
}

static const test_case cases[] = {
    {"the file holds the state at the call", the_file_holds_the_state_at_the_call, 0},
    {"no room on one rank makes the write block", no_room_on_one_rank_blocks, 0},
    {"keep spares snapshots, and leftovers go", keep_spares_snapshots_and_leftovers_go, 0},
    {"resume falls back, and stops if all are damaged", resume_falls_back, 0},
    {"a file that the program has open is not damaged", a_file_that_is_open_is_not_damaged, 0},
    {"two runs cannot share a directory", two_runs_cannot_share_a_directory, 0},
    {"a failed write on any rank reaches all", a_failed_write_on_any_rank_reaches_all, 0},
    {"no checkpoint appears before its log is synced",
     no_checkpoint_appears_before_its_log_is_synced, 0},
    {"a read-only directory is an error", a_read_only_directory_is_an_error, 0},
    {"destroying the context abandons a write", destroying_the_context_abandons_a_write, 0},
    {"snapshots hold chosen fields and rows", snapshots_hold_chosen_fields_and_rows, 0},
    {"flipped bytes and truncation are harmless", damage_is_harmless,
     TEST_ONE_RANK | TEST_CPU_ONLY},
    {"every flipped bit is harmless", every_bit_is_harmless,
     TEST_ONE_RANK | TEST_CPU_ONLY | TEST_LARGE},
};
TEST_MAIN(cases)
