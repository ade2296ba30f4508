/* weft export: one table of a file, or of all a run's snapshots, for another program. */
#include "apps/commands/files.h"
#include "apps/formats/tracks.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

static const char help[] =
    "Usage: weft export [OPTION]... FILE|DIR OUT\n"
    "Write a table of a checkpoint, a snapshot or a plain file in another format. From a run's\n"
    "directory, write all its snapshots as one trajectory, in order of id.\n\n"
    "  --format NAME      by default it follows from how OUT ends:\n"
    "                       vtkhdf   .vtkhdf .hdf   for ParaView (before 5.12, use .hdf)\n"
    "                       lammps   .data .lmp     a LAMMPS data file, with any topology\n"
    "                       dump     .lammpstrj .dump   a LAMMPS dump, for MDAnalysis and OVITO\n"
    "                       xyz      .xyz .extxyz   extended XYZ, for ASE and OVITO\n"
    "  --table NAME       [particles, or else the only table with positions]\n" HELP_OPTION;

typedef struct format {
    const char *name, *endings[2];
    weft_status (*write)(export_frames *frames, const char *path);
} format;

static const format formats[] = {{"vtkhdf", {".vtkhdf", ".hdf"}, export_vtkhdf},
                                 {"lammps", {".data", ".lmp"}, export_lammps},
                                 {"dump", {".lammpstrj", ".dump"}, export_dump},
                                 {"xyz", {".xyz", ".extxyz"}, export_xyz}};

static const format *choose_format(const char *name, const char *path)
{
    const char *ending = strrchr(path, '.');
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        const format *each = &formats[i];
        if (name ? strcmp(name, each->name) == 0
                 : ending && (strcasecmp(ending, each->endings[0]) == 0 ||
                              strcasecmp(ending, each->endings[1]) == 0))
            return each;
    }
    return NULL;
}

static weft_status choose_table(export_source *source, const char *name)
{
    source->table = weft_file_table_find(source->file, name ? name : "particles");
    if (source->table)
        return WEFT_OK;
    if (name)
        return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                         "there is no table '%s': weft inspect lists them", name);
    const weft_file_table *table;
    for (int t = 0; (table = weft_file_table_at(source->file, t)); t++) {
        if (!weft_file_field_find(table, "position"))
            continue;
        if (source->table)
            return weft_fail(source->context, WEFT_ERROR_ARGUMENT,
                             "tables '%s' and '%s' both have positions: choose one with --table",
                             source->table->name, table->name);
        source->table = table;
    }
    if (!source->table)
        return weft_fail(source->context, WEFT_ERROR_ARGUMENT, "no table has a field 'position'");
    return WEFT_OK;
}

typedef struct job {
    export_frames frames;
    const char *input, *table;
    const format *chosen;
    weft_file *file; /* the one frame, unless it is a trajectory */
    struct dirent **snapshots;
    int snapshot_count;
    export_tracks tracks;
} job;

static weft_status visit_file(job *all, weft_file *file, export_visit visit, void *data)
{
    bool in_order = all->frames.trajectory || all->chosen->write == export_dump;
    export_source source = {all->frames.context, file, .name = all->frames.name,
                            .tracks = in_order ? &all->tracks : NULL};
    WEFT_TRY(choose_table(&source, all->table));
    weft_status status = export_open(&source);
    if (status == WEFT_OK)
        status = visit(&source, data);
    export_close(&source);
    return status;
}

static weft_status visit_frames(export_frames *frames, export_visit visit, void *data)
{
    job *all = (job *)frames;
    if (!frames->trajectory)
        return visit_file(all, all->file, visit, data);
    for (int i = 0; i < all->snapshot_count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", all->input, all->snapshots[i]->d_name);
        weft_file *file = NULL;
        weft_status status = open_verified(frames->context, path, &file);
        if (status == WEFT_OK &&
            (status = visit_file(all, file, visit, data)) == WEFT_ERROR_ARGUMENT)
            weft_fail(frames->context, status, "%s: %s", path, weft_error(frames->context));
        weft_file_close(file);
        WEFT_TRY(status);
    }
    return WEFT_OK;
}

/* A regular file is replaced only once the new one is whole. Anything else, such as a pipe or the
 * link /dev/stdout, is written in place. */
static weft_status write_result(export_frames *frames, const format *chosen)
{
    struct stat facts;
    if (lstat(frames->name, &facts) == 0 && !S_ISREG(facts.st_mode))
        return chosen->write(frames, frames->name);
    char partial[PATH_MAX + 8];
    snprintf(partial, sizeof partial, "%s.part", frames->name);
    weft_status status = chosen->write(frames, partial);
    if (status == WEFT_OK && rename(partial, frames->name) != 0)
        status = weft_fail(frames->context, WEFT_ERROR_FILE, "cannot write %s: %s", frames->name,
                           strerror(errno));
    if (status != WEFT_OK)
        remove(partial);
    return status;
}

static weft_status export_file(job *all)
{
    weft_status status = open_verified(all->frames.context, all->input, &all->file);
    if (status == WEFT_OK && is_first_rank())
        status = write_result(&all->frames, all->chosen);
    weft_file_close(all->file);
    return status;
}

static int is_snapshot(const struct dirent *entry)
{
    return fnmatch("snapshot-[0-9]*[0-9].h5", entry->d_name, 0) == 0;
}

/* Steps of over nine digits make longer names. */
static int by_step(const struct dirent **a, const struct dirent **b)
{
    int longer = (int)strlen((*a)->d_name) - (int)strlen((*b)->d_name);
    return longer ? longer : strcmp((*a)->d_name, (*b)->d_name);
}

static weft_status write_trajectory(job *all)
{
    weft_context *context = all->frames.context;
    all->snapshot_count = scandir(all->input, &all->snapshots, is_snapshot, by_step);
    if (all->snapshot_count < 0)
        return weft_fail(context, WEFT_ERROR_FILE, "cannot list %s: %s", all->input,
                         strerror(errno));
    weft_status status =
        all->snapshot_count
            ? write_result(&all->frames, all->chosen)
            : weft_fail(context, WEFT_ERROR_ARGUMENT,
                        "%s has no snapshots: run with --snapshot-every or --snapshot-period",
                        all->input);
    for (int i = 0; i < all->snapshot_count; i++)
        free(all->snapshots[i]);
    free((void *)all->snapshots);
    return status;
}

static int export(job *all)
{
    if (!all->frames.trajectory) {
        weft_status status = file_context(&all->frames.context);
        return command_end(all->frames.context, status == WEFT_OK ? export_file(all) : status);
    }
    /* Rank 0 alone reads the frames. */
    weft_context_options options = {.size = sizeof options, .device = WEFT_DEVICE_CPU};
    weft_status status = weft_context_create(MPI_COMM_SELF, &options, &all->frames.context);
    return command_end(all->frames.context,
                       status == WEFT_OK && is_first_rank() ? write_trajectory(all) : status);
}

int export_command(int argc, char **argv)
{
    static const struct option known[] = {{"format", required_argument, NULL, 'f'},
                                          {"table", required_argument, NULL, 't'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    const char *format_name = NULL, *table = NULL;
    for (int code; (code = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        if (code == 'h') {
            say("%s", help);
            return STATUS_DONE;
        }
        if (code != 'f' && code != 't')
            return usage_hint();
        *(code == 'f' ? &format_name : &table) = optarg;
    }
    if (argc - optind != 2)
        return usage_error("give the file to read and the file to write");
    const char *input = argv[optind], *output = argv[optind + 1];
    const format *chosen = choose_format(format_name, output);
    if (!chosen && format_name)
        return usage_error("--format must be vtkhdf, lammps, dump or xyz, not '%s'", format_name);
    if (!chosen)
        return usage_error("'%s' does not end in .vtkhdf, .data, .lammpstrj or .xyz: give --format",
                           output);
    if (check_output(input, output) != STATUS_DONE)
        return STATUS_USAGE;

    struct stat facts;
    bool trajectory = stat(input, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (trajectory && chosen->write == export_lammps)
        return usage_error("a data file holds one frame: for a trajectory, use .lammpstrj");

    job all = {{NULL, output, trajectory, visit_frames}, input, table, chosen, .file = NULL};
    int status = export(&all);
    tracks_free(&all.tracks);
    return status;
}
