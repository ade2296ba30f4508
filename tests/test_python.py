"""The Python package: the programs in tests/python, the examples, and the manual's page."""

import os
import re
import shlex
import tempfile
from pathlib import Path

import harness
import installation
import models
from models import by_id, columns, np
from python_package import COUNTS, MOST, PROGRAMS, need, python

FLOCK, DPD = (harness.SOURCE / "examples" / name for name in ("flock.py", "dpd.py"))
WALK = PROGRAMS / "walk.py"


def passes(program: str, *arguments: str, backend: str) -> None:
    path = PROGRAMS / program
    for ranks in COUNTS:
        done = python(path, *arguments, backend=backend, ranks=ranks, cwd=tempfile.mkdtemp(dir="."))
        assert done.stdout.endswith(f"{path.read_text().count('def check_')} passed\n"), done
        assert "Exception ignored" not in done.stderr, done.stderr


def test_tables_expressions_and_files(backend: str) -> None:
    need("pandas")
    passes("tables.py", backend=backend)


def test_kernels_spaces_links_and_tallies(backend: str) -> None:
    passes("spaces.py", backend=backend)


def test_arrays_and_views_of_numpy(backend: str) -> None:
    passes("arrays.py", "--library", "numpy", backend=backend)


def test_arrays_and_views_through_bare_dlpack(backend: str) -> None:
    if np.lib.NumpyVersion(np.__version__) < "2.2.5":
        raise harness.Skip("needs NumPy 2.2.5, whose from_dlpack gives writable arrays")
    passes("arrays.py", "--library", "dlpack", backend=backend)


def test_the_waits_for_streams_on_a_pretended_gpu() -> None:
    assert python(PROGRAMS / "pretend_gpu.py", backend="cpu").stdout == "2 passed\n"


def test_arrays_and_views_of_cupy(backend: str) -> None:
    need("cupy")
    if backend == "cpu":
        raise harness.Skip("CuPy needs a GPU")
    passes("arrays.py", "--library", "cupy", backend=backend)


def test_arrays_and_views_of_torch(backend: str) -> None:
    need("torch")
    passes("arrays.py", "--library", "torch", backend=backend)


def test_objects_are_freed_in_any_order(backend: str) -> None:
    for ending, ranks in ("exit", 1), ("exit", MOST), ("finalize", MOST):
        options = {"backend": backend, "ranks": ranks, "cwd": tempfile.mkdtemp(dir=".")}
        done = python(PROGRAMS / "endings.py", "--ending", ending, **options)
        assert done.stdout.count("ended") == ranks and "Traceback" not in done.stderr, done


def test_an_uncaught_exception_on_one_rank_ends_the_job(backend: str) -> None:
    options = {"backend": backend, "ranks": MOST, "status": 1, "timeout": 50}
    done = python(PROGRAMS / "endings.py", "--ending", "raise", **options)
    assert "LookupError: one rank's own" in done.stderr and "ended" not in done.stdout
    done = python(PROGRAMS / "endings.py", "--ending", "catch", **options)
    assert "LookupError: all hear of it" in done.stderr and "ended" not in done.stdout
    done = python(PROGRAMS / "endings.py", "--ending", "go-on", **options)
    assert "LookupError: all raise it" in done.stderr and "ended" not in done.stdout


def test_a_model_as_a_library_survives_ctrl_c_and_failures(backend: str) -> None:
    for ranks in COUNTS:
        here = Path(tempfile.mkdtemp(dir="."))
        done = python(WALK, "--library", backend=backend, ranks=ranks, cwd=here)
        assert "with a checkpoint" in done.stderr and "Traceback" not in done.stderr, done.stderr
        swept = columns((here / "swept" / "gain.1=3" / "log.csv").read_text())
        assert list(swept["mean"]) == [0, 6, 12]


def test_a_callbacks_traceback_is_shown_once(backend: str) -> None:
    said = python(WALK, "--set", "mishap=raise", backend=backend, ranks=MOST, status=1).stderr
    assert said.count("Traceback") == said.count("in misbehave") == 1, said
    assert re.search(r"^walk.py: (rank \d: )?LookupError: the last rank's own", said, re.MULTILINE)


def test_ctrl_c_leaves_a_checkpoint_that_resumes(backend: str) -> None:
    line = ["--set", "mishap=interrupt", "--steps", 50, "--log-every", 10, "--resume", "--output"]
    said = python(WALK, *line, "out", backend=backend, status=130).stderr
    assert "with a checkpoint" in said and not Path("out/step-000000050.h5").exists()
    python(WALK, *line, "out", backend=backend)
    assert list(columns(Path("out/log.csv").read_text())["mean"]) == [0, 10, 20, 30, 40, 50]
    with models.h5py.File("out/log.h5") as file:
        assert list(file["ends"][-1]) == [50, 25]


def test_help_usage_and_the_audit() -> None:
    shown = python(WALK, "--help").stdout
    assert all(part in shown for part in ("rows that count", "the step of the mishap", "--resume"))
    assert "Traceback" not in python(WALK, "--set", "at=0.5", status=2).stderr
    said = python(WALK, "--audit", "--steps", 20, "--set", "mishap=hide", status=1).stderr
    assert "audit: a restart from step" in said, said
    assert "the audit found nothing" in python(FLOCK, "--audit", "--steps", 6).stdout


def test_the_flock_has_the_digest_of_c_and_each_resumes_the_other(backend: str) -> None:
    need()
    assert len(FLOCK.read_text().splitlines()) < 50
    only = ["--cpu-only"] if backend == "cpu" else []
    installation.run("weftcc", *only, harness.SOURCE / "examples" / "flock.c", "-o", "flock")

    def in_c(*line):
        return installation.run("./flock", *line, *harness.BACKEND_OPTIONS[backend]).stdout

    expected = in_c("--steps", 12, "--log-every", 4, "--output", "whole")
    models.check_recorded("flock", expected.strip())
    for ranks in COUNTS:
        line = ["--resume", "--log-every", 4, "--output", f"out-{ranks}", "--steps"]
        python(FLOCK, *line, 3, backend=backend, ranks=ranks)
        in_c(*line, 7)
        assert python(FLOCK, *line, 12, backend=backend, ranks=ranks).stdout == expected
        logs = (columns(Path(out, "log.csv").read_text()) for out in ("whole", f"out-{ranks}"))
        assert np.allclose(*(log["order"] for log in logs), rtol=1e-14, atol=0)


def test_the_fluid_has_the_bits_of_the_bundled_dpd(backend: str) -> None:
    line = ["--particles", 1000, "--log-every", 20]
    expected = columns(models.run(["dpd"], 40, "bundled", *line, backend=backend)[1])
    for steps, ranks in (13, MOST), (40, 1):
        more = ["--steps", steps, "--output", "out", "--resume"]
        python(DPD, *line, *more, backend=backend, ranks=ranks)
    for field in "position", "velocity", "force":
        assert (by_id("out", 40, field) == by_id("bundled", 40, field)).all(), field
    for name, column in columns(Path("out/log.csv").read_text()).items():
        assert np.allclose(column, expected[name], rtol=1e-6), name


def test_the_manuals_page_prints_what_it_shows() -> None:
    need("pandas", *(["cupy"] if os.environ["WEFT_TEST_GPUS"] != "0" else []))
    model, *pieces = harness.blocks("python.md", "python")
    assert model in FLOCK.read_text()
    Path("flock.py").write_text(FLOCK.read_text())
    for entry in "".join(harness.blocks("python.md", "console")).split("$ ")[1:]:
        command, _, shown = entry.partition("\n")
        ranks, rest = re.fullmatch(r"(?:mpirun -n (\d+) )?python (.*)", command).groups("1")
        assert python(*shlex.split(rest), ranks=int(ranks)).stdout == shown, command
    script = "\n".join([*harness.blocks("../README.md", "python"), *pieces])
    Path("page.py").write_text(script)
    shown = re.findall(r"print\(.*\)  # (.*)", script)
    found = python("page.py").stdout.splitlines()
    assert len(shown) > 3 and found == shown, found


harness.main()
