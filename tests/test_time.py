"""Runs that go by simulated time: the toy's growing step, dpd's batches, and dam_break.c."""

import functools
import itertools
import math
import random
import re
from pathlib import Path

import harness
import installation
import models
from models import columns, h5py, np, settings
from runs import checkpoint, digest, files, log, said, steps, toy

STEP_ONLY = {"TOY_PACE": ""}
# The surge front Z = z / a at T = t * sqrt(2 g / a), for a column twice as high as it is wide:
# Martin and Moyce (1952), with a = 2.25 in and then 1.125 in, as digitised in PySPH.
MEASURED = [
    *[(0.832, 1.217), (1.219, 1.474), (1.997, 2.292), (2.547, 2.995), (3.345, 4.134)],
    *[(4.034, 4.944), (4.418, 5.881), (5.091, 6.980)],
    *[(0.849, 1.245), (1.212, 1.443), (1.602, 1.884), (2.283, 2.689), (2.950, 3.728)],
    (3.598, 4.528),
]


def first_steps(times, period):
    """The steps that are the first to reach a multiple."""
    counts = [-1] + [math.floor(time / period) for time in times]
    return [step for step in range(len(times)) if counts[step + 1] > counts[step]]


def snapshot(directory, step):
    return h5py.File(f"{directory}/snapshot-{step:09}.h5")


def logged(directory):
    return columns(log(directory).decode())


def kept(directory):
    """The log and the snapshots."""
    return {name: data for name, data in files(directory).items() if not name.startswith("step-")}


def test_things_fall_due_in_the_first_step_that_reaches_their_time():
    times = [0, *itertools.accumulate(0.1 * 1.1**step for step in range(40))]
    times = times[: first_steps(times, 9)[1] + 1]
    line = settings(growth=1.1) + ["--until", 9, "--log-period", 0.77, "--snapshot-period", 2.5]
    ended = toy(*line, "--output", "a", env=STEP_ONLY)
    assert steps("a") == [len(times) - 1]
    assert digest(ended) == digest(toy(*settings(growth=1.1), "--steps", len(times) - 1))
    assert log("a").startswith(b"step,time,total,pair\n")
    assert list(logged("a")["step"]) == first_steps(times, 0.77)
    assert steps("a", "snapshot") == first_steps(times, 2.5)
    for step in steps("a", "snapshot"):
        with snapshot("a", step) as file:
            assert math.isclose(file["values/weft.time"][0], times[step])
    toy(*line, "--steps", 5, "--output", "b", env=STEP_ONLY)
    assert steps("b") == [5]


def test_a_time_step_given_again_on_resume_changes_nothing():
    line = ["--until", 7, "--log-period", 0.3, "--snapshot-period", 1, "--resume", "--output"]
    toy(*line, "whole", env={"TOY_PACE": "0.5"})
    assert steps("whole") == [70]
    toy(*line, "parts", "--steps", 13, env={"TOY_PACE": "0.5"})
    toy(*line, "parts", env={"TOY_PACE": "0.5"})
    assert files("whole").items() <= files("parts").items()


def test_batches_of_steps_end_where_something_falls_due(backend):
    def dpd(*options, ranks=1):
        return digest(harness.weft(["run", "dpd", "--particles", 200, *options], ranks, backend))

    by_step = dpd("--steps", 300, "--log-every", 70, "--snapshot-every", 110, "--output", "a")
    line = ["--log-period", 0.7, "--snapshot-period", 1.1, "--output", "b"]
    dpd(*line, "--until", 1.234)
    assert dpd(*line, "--until", 3, "--resume", ranks=models.COUNTS[-1]) == by_step
    assert steps("b") == [124, 300] and steps("b", "snapshot") == [0, 110, 220]
    plain, timed = logged("a"), logged("b")
    assert np.allclose(timed.pop("time"), [0, 0.7, 1.4, 2.1, 2.8], rtol=1e-14, atol=0)
    assert list(timed) == list(plain) and all((timed[name] == plain[name]).all() for name in plain)

    dpd_branch = ["run", "dpd", "--input", checkpoint("a", 300), "--set", "dt=0.02", "--until", 4]
    harness.weft([*dpd_branch, *line[2:4], "--log-period", 0.5, "--output", "c"], 1, backend)
    assert steps("c", "snapshot") == [300, 315]
    assert list(logged("c")["step"]) == [300, 325, 350]
    assert np.allclose(logged("c")["time"], [3, 3.5, 4])


def test_progress_follows_the_time():
    process = harness.start(
        harness.weft_command(["run", "dpd", "--particles", 3000, "--until", 1e4], "cpu")
    )
    line = next((line for line in process.stderr if "left" in line), "")
    harness.kill(process)
    found = re.search(r"time (\S+) of 10000, step (\d+), (\S+) steps/s, ([\d:.]+)( s)? left", line)
    assert found, line
    time, step, rate = map(float, found.groups()[:3])
    left = sum(60**i * float(part) for i, part in enumerate(found[4].split(":")[::-1]))
    assert math.isclose(time, step / 100, rel_tol=1e-5)
    assert math.isclose(left, (1e6 - step) / rate, rel_tol=0.05), line


def test_mistakes_with_time_are_named():
    said(toy("--until", 1, ranks=2, status=2), "need a model that sets its time step, and toy does")
    said(toy(env={"TOY_PACE": "-1"}, status=1), "must be positive and finite: this one is -1")
    line = ["--output", "a", "--resume"]
    ended = toy(*line, "--until", 1.05, "--log-period", 0.5, env=STEP_ONLY)
    before = files("a")
    assert digest(toy(*line, "--until", 1.05, env=STEP_ONLY)) == digest(ended)
    said(toy(*line, "--until", 0.5, status=2), "a is at time 1.1, past --until 0.5")
    said(toy(*line, "--log-period", 0.2, status=2), "--log-period 0.2 contradicts the run in a")
    said(toy(*line, "--snapshot-table", "rows,rows", status=2), "lists the table 'rows' twice")
    said(toy(*line, "--snapshot-table", "rows,y", status=2), "there is no table 'y'")
    assert files("a") == before


@functools.lru_cache(maxsize=None)
def built() -> Path:
    program = installation.lasting_directory() / "dam_break"
    source = installation.installed("dam_break.c")[0]
    installation.run("weftcc", source, *installation.STRICT, "-o", program)
    return program


def dam(*options, backend, ranks=1, **values):
    line = [built(), *settings(**values), *options, *harness.BACKEND_OPTIONS[backend]]
    return harness.run(line, ranks if ranks > 1 else 0)


def test_the_surge_front_follows_martin_and_moyce(backend):
    """With no gate to lift and no friction on the floor, it leads theirs."""
    models.need_long_run(backend)
    dam("--until", 3.7, "--log-period", 0.02, "--output", "a", backend=backend, across=16)
    when, measured = np.transpose(MEASURED)
    lead = np.interp(when / math.sqrt(2), logged("a")["time"], logged("a")["front"]) / measured - 1
    print(
        f"# the front leads by {lead.min():.1%} to {lead.max():.1%}, {lead.mean():.1%} on average"
    )
    assert 0 < lead.min() and lead.max() < 0.2 and lead.mean() < 0.12


def test_the_step_adapts_and_the_impact_gets_a_snapshot_of_both_tables(backend):
    models.need_first(backend)
    small = {"backend": backend, "across": 6, "length": 2}
    dam("--until", 4, "--log-every", 1, "--output", "a", **small)
    rows, h = logged("a"), 1.5 / 6
    assert np.allclose(np.diff(rows["time"]), 0.5 * h / (20 + rows["top_speed"][:-1]), rtol=1e-9)
    assert rows["time"][-2] < 4 <= rows["time"][-1] and rows["top_speed"].max() > 1
    impact = np.argmax(rows["front"] > 2 - h) + 1
    assert steps("a", "snapshot") == [impact]
    with snapshot("a", impact) as file, h5py.File(checkpoint("a", steps("a")[0])) as last:
        assert math.isclose(
            file["tables/fluid/position"][:, 0].max() + 1 / 12, rows["front"][impact]
        )
        sites = {tuple(site) for site in np.floor(6 * file["tables/walls/position"][:]).tolist()}
        water = last["tables/fluid/position"][:]
    ring = itertools.product(range(-3, 15), range(-3, 21))
    assert sites == {(x, y) for x, y in ring if not (0 <= x < 12 and 0 <= y < 18)}
    assert len(water) == 72 and (abs(water - [1, 1.5]) < np.add([1, 1.5], 1 / 12)).all()

    chosen = ["--snapshot-table", "fluid,walls", "--snapshot-fields", "pressure,density"]
    dam("--until", 1.5, *chosen, "--snapshot-where", "id <= 5", "--output", "b", **small)
    with snapshot("b", impact) as file:
        held = {name: (list(table), len(table["id"])) for name, table in file["tables"].items()}
    assert held == {
        "fluid": (["density", "id", "pressure"], 5),
        "walls": (["id", "pressure"], len(sites)),
    }


def test_the_log_and_snapshots_are_the_same_on_any_ranks_and_across_restarts(backend):
    line = ["--until", 1.3, "--log-period", 0.07, "--snapshot-period", 0.3, "--resume", "--output"]
    small = {"across": 6, "length": 2}
    whole = dam(*line, "whole", backend="cpu", **small)
    assert len(steps("whole", "snapshot")) == 6, "five by the period, and the impact"
    stops = sorted(random.Random(18).sample(range(1, steps("whole")[0]), 3))
    for stop, ranks in zip(stops, itertools.cycle([models.COUNTS[-1], 1])):
        dam(*line, "parts", "--steps", stop, ranks=ranks, backend=backend, **small)
    # As after a kill, the log and the snapshots run ahead of the newest checkpoint.
    checkpoint("parts", stops[-1]).unlink()
    resumed = dam(*line, "parts", ranks=models.COUNTS[-1], backend=backend, **small)
    assert digest(resumed) == digest(whole) and kept("parts") == kept("whole"), stops
    assert "lost" not in resumed.stderr


def test_the_dam_break_passes_the_audit():
    line = ["--until", 1.3, "--log-period", 0.2, "--audit"]
    audited = dam(*line, backend="cpu", across=4, length=2).stdout.splitlines()
    assert audited[-1].startswith("the audit found nothing")
    assert float(audited[-3].split(",")[2]) > 1.7, "it must reach the impact"


harness.main()
