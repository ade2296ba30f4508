"""two_stream.c against theory and NumPy, and through it the log of arrays."""

import errno
import functools
import resource
import shutil
import signal
from pathlib import Path
from typing import Any

import harness
import installation
import models
import runs
from models import by_id, columns, h5py, np, run, settings

CELLS, SPEEDS, COUNT, DT = 128, 64, 1024, 0.05
LENGTH = 2 * np.pi / np.sqrt(3 / 8)


@functools.lru_cache(maxsize=None)
def built() -> Path:
    program = installation.lasting_directory() / "two_stream"
    source = installation.installed("two_stream.c")[0]
    installation.run("weftcc", source, *installation.STRICT, "-o", program)
    return program


def plasma(**values: float) -> list:
    return [built(), "--particles", COUNT, *settings(**values)]


def arrays(directory: str, name: str = "log.h5") -> tuple[list[int], Any]:
    with h5py.File(Path(directory, name)) as file:
        return list(file["step"][:]), file["phase_space"][:]


def go(steps: int, output: str, *more: Any, **options: Any) -> Any:
    line = [*plasma(ripple=0.01), "--device", "cpu", "--steps", steps, "--output", output]
    return harness.run([*line, "--log-every", 2, "--checkpoint-every", 10, *more], **options)


@functools.lru_cache(maxsize=None)
def unbroken() -> tuple[list[int], Any]:
    go(30, "unbroken")
    return arrays("unbroken")


def same(found: tuple[list[int], Any], rows: slice = slice(None)) -> bool:
    return found[0] == unbroken()[0][rows] and np.array_equal(found[1], unbroken()[1][rows])


def test_the_fastest_mode_grows_at_the_rate_of_theory(backend: str) -> None:
    models.need_long_run(backend)
    log = columns(run([built()], 1000, "out", "--log-every", 10, backend=backend)[1])
    energy, time = log["field_energy"], log["step"] * DT
    linear = (time > 14) & (time < 28)
    rate = np.polyfit(time[linear], np.log(energy[linear]), 1)[0] / 2
    assert abs(rate / 0.35355 - 1) < 0.01, rate
    total = energy + log["kinetic_energy"]
    assert energy.max() > 0.05 and np.ptp(total) < 0.03 * energy.max(), np.ptp(total)


def test_the_steps_follow_a_spectral_solver(backend: str) -> None:
    model = plasma(ripple=0.05)
    run(model, 0, "start", backend=backend)
    run(model, 60, "out", "--log-every", 60, backend=backend, ranks=2)
    x, v = by_id("start", 0, "x"), by_id("start", 0, "v")
    width = LENGTH / CELLS
    angle = 2 * np.pi * np.fft.rfftfreq(CELLS)[1:]
    for _ in range(60):
        cell, part = x.astype(int), x % 1
        ahead = (cell + 1) % CELLS
        count = np.bincount(cell, 1 - part, CELLS) + np.bincount(ahead, part, CELLS)
        charge = np.fft.rfft(1 - count * CELLS / COUNT)[1:]
        field = np.fft.irfft([0, *(charge * width / (2j * np.tan(angle / 2)))])
        v -= DT * (field[cell] * (1 - part) + field[ahead] * part)
        x = (x + v * DT / width) % CELLS
    assert np.abs(by_id("out", 60, "v") - v).max() < 1e-7 and np.ptp(np.abs(v)) > 0.3
    expected = np.histogram2d(v, x, (SPEEDS, CELLS), ((-4, 4), (0, CELLS)))[0]
    assert arrays("out")[0] == [0, 60] and np.array_equal(arrays("out")[1][1], expected)


def test_one_digest_and_log_on_any_rank_count_and_across_a_restart(backend: str) -> None:
    models.check_recorded("two_stream", models.check_promise(plasma(ripple=0.01), backend))
    for path in Path().glob("*/log.h5"):
        assert same(arrays(str(path.parent)), slice(0, 7, 2))


def test_it_passes_the_audit() -> None:
    assert "the audit found nothing" in harness.run([*plasma(), "--steps", 3, "--audit"]).stdout


def test_a_resumed_run_cuts_the_log_back_to_its_checkpoint() -> None:
    go(26, "out", "--keep", 9)
    for step in 20, 26:
        runs.checkpoint("out", step).unlink()
    assert "log.h5" not in go(14, "out", "--resume").stderr
    assert same(arrays("out"), slice(8))
    go(30, "out", "--resume")
    assert same(arrays("out")) and [path.name for path in Path("out").glob("*log.h5*")] == [
        "log.h5"
    ]


def test_a_killed_run_leaves_a_log_that_resumes() -> None:
    line = [*plasma(ripple=0.01), "--device", "cpu", "--output", "out", "--log-every", 2]
    process = harness.start([*line, "--steps", runs.FOREVER, "--checkpoint-every", 10])
    runs.wait_for(lambda: max(runs.steps("out"), default=0) >= 30, process)
    process.send_signal(signal.SIGKILL)
    harness.kill(process)
    end = max(runs.steps("out")) + 10
    go(end, "out", "--resume")
    steps, rows = arrays("out")
    assert steps == list(range(0, end + 1, 2)) and same((steps[:16], rows[:16]))
    assert (rows.sum(axis=(1, 2)) == COUNT).all()


def test_a_damaged_log_is_set_aside_and_a_missing_one_is_mentioned() -> None:
    go(10, "first")
    whole = Path("first/log.h5").read_bytes()
    for name, content in ("cut", whole[:9000]), ("zeros", bytes(9000)), ("gone", None):
        shutil.copytree("first", name)
        Path(name, "log.h5").unlink()
        if content:
            Path(name, "log.h5").write_bytes(content)
        runs.said(go(30, name, "--resume"), "log.h5 has lost rows up to step 10")
        assert same(arrays(name), slice(6, None))
        assert not content or Path(name, "log.h5.old-1").read_bytes() == content


def test_a_fresh_run_without_arrays_removes_only_an_earlier_runs() -> None:
    go(0, "earlier")
    runs.checkpoint("earlier", 0).unlink()
    for name in "own", "text":
        Path(name).mkdir()
    with h5py.File("own/log.h5", "w") as file:
        file["step"] = [1, 2]
    Path("text/log.h5").write_text("notes")
    for name in "earlier", "own", "text":
        before = runs.files(name)["log.h5"]
        runs.toy("--steps", 1, "--output", name, ranks=2)
        assert runs.files(name).get("log.h5") == (None if name == "earlier" else before)


def test_a_log_with_a_changed_step_is_set_aside() -> None:
    go(10, "first")
    for row, step in (2, 90), (5, 90), (0, 90), (0, 12):
        name = f"{row}-{step}"
        shutil.copytree("first", name)
        with h5py.File(f"{name}/log.h5", "r+") as file:
            file["step"][row] = step
        changed = Path(name, "log.h5").read_bytes()
        runs.said(go(10, name, "--resume"), "log.h5 has lost rows up to step 10")
        assert Path(name, "log.h5.old-1").read_bytes() == changed
        assert same(arrays(name), slice(row))


def test_no_failed_call_loses_a_row() -> None:
    """A resumed run meets one failure on its log or the draft, and is then resumed again."""

    def attempt(what: str) -> Any:
        shutil.rmtree("out", ignore_errors=True)
        shutil.copytree("before", "out")
        env = {**runs.fault(f"{what} {errno.EIO}", "out/*log.h5*"), "LC_ALL": "C"}
        return go(20, "out", "--resume", env=env, status=None)

    go(10, "before")
    assert attempt("any -1").returncode == 0
    calls = [line.split()[0] for line in runs.traced()]
    chosen = [f"any {nth + 1}" for nth in range(len(calls))]
    if not harness.switched_on("WEFT_TEST_LARGE"):
        reads = calls[: calls.index("rename")].count("read")
        chosen = [f"read {nth}" for nth in range(6, reads, 4)]
        chosen += ["access 1", "access 2", "ftruncate 1"]
    failures = 0
    for what in chosen:
        result = attempt(what)
        where = f"{what}: {[call for call in runs.traced() if call.endswith('!')]}\n{result.stderr}"
        assert result.returncode in (0, 1), where
        renewed = "rename out/.log.h5.new" in runs.traced()
        if result.returncode:
            failures += 1
            assert "Input/output error" in result.stderr, where
            result = go(20, "out", "--resume")
        assert "lost rows" not in result.stderr and same(arrays("out"), slice(11)), where
        # Only a failure amid new rows can tear the file, and then only after its checkpoint.
        assert renewed or not list(Path("out").glob("*.old-*")), where
    assert failures > len(chosen) / 2
    print(f"# {len(chosen)} of {len(calls)} calls failed in turn; {failures} ended the run")


def test_a_failed_call_does_not_overwrite_a_log_that_was_set_aside() -> None:
    Path("out").mkdir()
    for name in "log.h5", "log.h5.old-1":
        Path("out", name).write_text(name)
    go(0, "out", env=runs.fault(f"stat 1 {errno.EIO}", "out/log.h5.old-1"), status=1)
    assert all(Path("out", name).read_text() == name for name in ("log.h5", "log.h5.old-1"))


def test_a_full_disk_fails_the_run_and_loses_no_row() -> None:
    """The second run cannot even copy the log. The last copies it in several pieces."""
    for megabytes in 16, 12:
        limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, [megabytes << 20] * 2)
        failed = go(600, "out", "--resume", preexec_fn=limit, status=1)
        runs.said(failed, "cannot write out/log.h5: File too large")
    assert "log.h5" not in go(600, "out", "--resume").stderr
    steps, rows = arrays("out")
    assert steps == list(range(0, 601, 2)) and same((steps[:16], rows[:16]))
    assert (rows.sum(axis=(1, 2)) == COUNT).all()
    assert Path("out/log.h5").stat().st_size < 1.02 * rows.nbytes


def test_no_file_of_another_run_is_lost() -> None:
    Path("out").mkdir()
    with h5py.File("out/log.h5", "w") as file:
        file["mine"] = [1, 2]
    runs.said(go(10, "out"), "kept whole as out/log.h5.old-1")
    with h5py.File("out/log.h5", "r+") as file:
        file.move("phase_space", "renamed")
    before = runs.files("out")
    runs.said(go(20, "out", "--resume", status=1), "no array 'phase_space' of this run's shape")
    assert runs.files("out") == before
    with h5py.File("out/log.h5", "r+") as file:
        file.copy("renamed", "phase_space")
    runs.said(go(30, "out", "--resume"), "kept whole as out/log.h5.old-2")
    assert same(arrays("out"))


def test_arrays_need_an_output_directory() -> None:
    runs.said(harness.run([*plasma(), "--steps", 1]), "logged only with --output")


harness.main()
