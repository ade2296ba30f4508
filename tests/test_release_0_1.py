"""Release 0.1's programs and checkpoints keep working, and keep their bits."""

import functools
import re
import shutil
from pathlib import Path

import harness
import installation
import models

OLD = harness.DATA / "release-0.1"
RUNS = {name: words for name, *words in map(str.split, (OLD / "runs.txt").read_text().splitlines())}
# What 0.1's `weft check` expected after 12 steps: larger runs than those with checkpoints.
CHECKED = [
    ("dpd", 12000, "65a8bf43dc680a2e"),
    ("circles", 3000, "110c1e77e0dbf507"),
    ("sir", 5000, "f0bc93ccc3444404"),
    ("ensemble", 50000, "cf462663c3f04191"),
]
# The library allocates these, and programs only read them through a pointer.
LIBRARY_OWNED = {
    f"weft_{name}"
    for name in "context_info field file_field file_info file_table series_info space_info "
    "timers_info value".split()
}
# What compiled kernels read. They say which layout they expect, and 0.1's is refused.
KERNELS_OWN = {f"weft_{name}" for name in ("scope", "neighbourhood", "grid", "frame")}
OLD_BINARY = """
#include <stdio.h>
#include <weft.h>
#include <weft/scope.h>
weft_status old_scope_get(weft_table *, weft_table *, void *) __asm__("weft_scope_get");
int main(void)
{
    weft_context *context;
    weft_table *table;
    weft_context_options options = {.size = sizeof options, .device = WEFT_DEVICE_CPU};
    weft_kernel kernel = {.layout = 2, .name = "old"};
    char scope[3552];
    weft_mpi_init(NULL, NULL);
    if (weft_context_create(MPI_COMM_WORLD, &options, &context) ||
        weft_table_open(context, "rows", NULL, &table))
        return 1;
    puts(weft_launch(table, &kernel) ? weft_error(context) : "launched");
    puts(old_scope_get(table, NULL, scope) ? weft_error(context) : "filled in");
    weft_context_destroy(context);
    return MPI_Finalize();
}
"""


@functools.lru_cache(maxsize=None)
def built(source):
    program = installation.lasting_directory() / Path(source).stem
    installation.run("weftcc", *installation.STRICT, OLD / "examples" / source, "-o", program)
    return program


def command(name):
    model, *options = RUNS[name]
    options = [OLD / word if word.endswith(".data") else word for word in options]
    return [built(model) if model.endswith(".c") else model, *options, "--log-every", 4]


def reached(name):
    return (OLD / name / "digest.txt").read_text().strip(), (OLD / name / "final.csv").read_text()


def rank_counts(backend, turn):
    """One rank, and each of the larger counts in turn."""
    several = [count for count in models.COUNTS if count > 1] or [1]
    alone = [1] if backend == harness.backends()[0] else []
    return sorted({*alone, several[turn % len(several)]})


def test_checkpoints_resume_to_the_digests_and_logs_of_the_release(backend):
    for turn, name in enumerate(RUNS):
        for ranks in rank_counts(backend, turn):
            out = Path(f"{name}-{ranks}")
            out.mkdir()
            for file in "step-000000005.h5", "log.csv":
                shutil.copyfile(OLD / name / file, out / file)
            resumed = models.run(command(name), 12, out, "--resume", ranks=ranks, backend=backend)
            assert resumed == reached(name), (name, ranks)
            with models.h5py.File(out / "step-000000012.h5") as file:
                assert file.attrs["numerics_version"] == 1, name


def test_fresh_runs_of_numerics_version_1_give_the_digests_of_the_release(backend):
    models.need_first(backend)
    for name in RUNS:
        fresh = models.run(command(name), 12, name, "--numerics", 1, backend=backend)
        assert fresh == reached(name), name
    for model, particles, digest in CHECKED:
        line = ["run", model, "--particles", particles, "--steps", 12, "--numerics", 1]
        assert harness.weft(line, backend=backend).stdout.endswith(f"digest {digest}\n"), model


def test_the_example_without_a_run_loop_resumes(backend):
    line = ["--years", 12, "--load", OLD / "households" / "year-5.h5"]
    for ranks in rank_counts(backend, 0):
        done = harness.run([built("households.c"), *line, *harness.BACKEND_OPTIONS[backend]], ranks)
        assert done.stdout == (OLD / "households" / "digest.txt").read_text(), ranks


def test_every_function_is_still_exported():
    libraries = installation.installed("libweft.so")
    if not libraries:
        raise harness.Skip("built without the shared library")
    exported = installation.run("nm", "-D", "--defined-only", libraries[0]).stdout.split()
    old = set((OLD / "exports.txt").read_text().split())
    assert len(old) == 138 and old <= set(exported), old - set(exported)


def present_members(struct):
    headers = "".join(header.read_text() for header in installation.installed("*.h"))
    code = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    body = re.search(rf"struct {struct} \{{(.*?)\}} {struct};", code, re.DOTALL)[1]
    body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.DOTALL)
    return set(re.findall(r"(\w+)(?:\[[^;,]*\])?[;,]", body))


def layout_conditions(line):
    """A struct that says its size may grow, but not into its old padding, which old programs leave
    unset. weft_loaded may not, since the library fills in all of it."""
    struct, size, *members = line.split()
    old = {name: place for name, *place in (member.split(":") for member in members)}
    if struct in KERNELS_OWN:
        return
    for name, (offset, length) in old.items():
        yield f"offsetof({struct}, {name}) == {offset}"
        yield f"sizeof((({struct} *)0)->{name}) == {length}"
    if struct in LIBRARY_OWNED:
        return
    grows = "size" in old and struct != "weft_loaded"
    yield f"sizeof({struct}) {'>=' if grows else '=='} {size}"
    present = present_members(struct)
    assert present >= old.keys(), struct
    for name in present - old.keys():
        yield f"offsetof({struct}, {name}) >= {size}"


def test_kernels_that_were_compiled_for_the_release_ask_to_be_rebuilt():
    Path("old.c").write_text(OLD_BINARY)
    installation.run("cc", "old.c", *installation.link_flags(), "-o", "old")
    said = installation.run("./old").stdout.splitlines()
    assert len(said) == 2 and all(line.endswith("rebuild it") for line in said), said


def test_public_structs_keep_their_layout():
    lines = ["#include <stddef.h>", "#include <weft.h>", "#include <weft/scope.h>"]
    for line in (OLD / "layouts.txt").read_text().splitlines():
        lines += [f'_Static_assert({test}, "{test}");' for test in layout_conditions(line)]
    Path("layouts.c").write_text("\n".join(lines) + "\n")
    installation.run("cc", "-fsyntax-only", *installation.pkg_config("--cflags"), "layouts.c")


harness.main()
