"""The promise for whole commands, drawn from seeds: cadences in steps and in time, sweeps, stops,
rank counts and export, from C and from Python.

The answers are picked by brute force from an unbroken run on one CPU rank that keeps every step."""

import csv
import functools
import itertools
import math
import os
import random
from pathlib import Path

import harness
import python_package
from models import COUNTS, h5py, np
from runs import checkpoint, digest, steps


def bundled(*line, backend, ranks):
    return harness.weft(["run", "dpd", *line], ranks, backend)


in_python = functools.partial(python_package.python, harness.SOURCE / "examples" / "dpd.py")


def seeds(count):
    first, count = map(int, os.environ.get("WEFT_TEST_SCENARIOS", f"0:{count}").split(":"))
    return range(first, first + count)


def draw_cadence(chance, name, dt, end):
    """Its options, and the steps on which it falls due."""
    every, period = chance.randint(2, 12), dt * chance.uniform(0.5, 12)
    periods = [-1] + [math.floor(step * dt / period) for step in range(end + 1)]
    by_step = [f"--{name}-every", every], set(range(0, end + 1, every))
    by_time = (
        [f"--{name}-period", period],
        {step for step in range(end + 1) if periods[step + 1] > periods[step]},
    )
    both = by_step[0] + by_time[0], by_step[1] | by_time[1]
    options, due = chance.choice([by_step, by_time, both])
    return options, sorted(due)


def rows(directory):
    with open(f"{directory}/log.csv", newline="") as file:
        return list(csv.DictReader(file))


def snapshot(directory, step):
    with h5py.File(f"{directory}/snapshot-{step:09}.h5") as file:
        return {name: field[:] for name, field in file["tables/particles"].items()}


def check_log(directory, whole, due, dt):
    found, every = rows(directory), rows(whole)
    times = [float(row.pop("time")) for row in found]
    assert found == [every[step] for step in due]
    assert np.allclose(times, np.multiply(due, dt), rtol=1e-14, atol=0)


def check_snapshots(directory, whole, due):
    assert steps(directory, "snapshot") == due
    harness.weft(["export", directory, f"{whole}.dump"])
    frames = Path(f"{whole}.dump").read_text().split("ITEM: TIMESTEP\n")[1:]
    for step, frame in zip(due, frames, strict=True):
        found, expected = snapshot(directory, step), snapshot(whole, step)
        assert list(found) == list(expected)
        assert all(found[name].tobytes() == expected[name].tobytes() for name in found), step
        names, *lines = frame.partition("ITEM: ATOMS ")[2].splitlines()
        exported = dict(zip(names.split(), np.loadtxt(lines).T, strict=True))
        order = np.argsort(expected["id"])
        assert int(frame.split()[0]) == step and (exported["id"] == expected["id"][order]).all()
        for axis, name in enumerate("xyz"):
            assert (exported[name] == expected["position"][order, axis]).all(), step


def play(seed, program, backend):
    chance = random.Random(seed)
    dt, end = chance.uniform(0.002, 0.02), chance.randint(8, 30)
    model = ["--particles", chance.randint(30, 400), "--set", f"dt={dt}"]
    logging, logged = draw_cadence(chance, "log", dt, end)
    saving, saved = draw_cadence(chance, "snapshot", dt, end)
    values = chance.sample(range(1, 1000), chance.randint(1, 3))
    swept = len(values) > 1
    members = {value: f"{seed}/seed={value}" if swept else f"{seed}" for value in values}
    which = ["--sweep", f"seed={','.join(map(str, values))}"] if swept else ["--seed", values[0]]
    line = [*model, *which, *logging, *saving, "--resume", "--output", seed]

    def leg(*ending):
        ranks = chance.choice(COUNTS)
        group = chance.choice([size for size in range(1, ranks + 1) if ranks % size == 0])
        words = [*line, *ending, *(["--group", group] if swept else [])]
        print(f"# seed {seed}, {ranks} rank(s):", *words)
        return program(*words, backend=backend, ranks=ranks)

    def until(step):
        return "--until", (step - chance.uniform(0.01, 0.99)) * dt

    for stop in sorted(chance.sample(range(1, end), chance.randint(1, 2))):
        leg(*chance.choice([until(stop), ("--steps", stop, *until(end))]))
        for directory in members.values():
            # As after a kill, the log and the snapshots run ahead of the newest checkpoint.
            if len(steps(directory)) > 1 and chance.random() < 0.5:
                checkpoint(directory, stop).unlink()
    ended = leg(*until(end)).stdout.splitlines()[-len(members) :]

    for (value, directory), said in zip(members.items(), ended, strict=True):
        whole = f"whole-{seed}-{value}"
        keeping = ["--log-every", 1, "--snapshot-every", 1, "--output", whole]
        unbroken = program(
            *model, "--seed", value, "--steps", end, *keeping, backend="cpu", ranks=1
        )
        assert said.split()[:2] == digest(unbroken).split()
        check_log(directory, whole, logged, dt)
        check_snapshots(directory, whole, saved)
    if swept:
        joined = itertools.chain.from_iterable(
            [{"member": Path(directory).name, "seed": str(value), **row} for row in rows(directory)]
            for value, directory in members.items()
        )
        assert rows(seed) == list(joined)


def test_random_runs_of_the_bundled_dpd(backend):
    for seed in seeds(8 if backend == "cpu" else 2):
        play(seed, bundled, backend)


def test_random_runs_of_a_model_in_python(backend):
    for seed in seeds(2 if backend == "cpu" else 1):
        play(seed, in_python, backend)


harness.main()
