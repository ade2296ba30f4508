"""--sweep: its members against the same runs made alone, its files, and resuming it."""

import csv
import itertools
import os
from pathlib import Path

import harness
from runs import digest, files, log, said, steps, toy


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def digests(result):
    """By member."""
    return {line.split()[2]: line.rpartition(" ")[0] for line in result.stdout.splitlines()}


def statuses(directory):
    return [row["status"] for row in rows(f"{directory}/members.csv")]


def started(result):
    """The toy's members that got as far as `prepare`."""
    lines = [line for line in result.stderr.splitlines() if "]: origin " in line]
    return sorted(line.partition("[")[2].partition("]")[0] for line in lines)


def test_members_are_the_runs_made_alone_in_groups_of_any_size(backend):
    dpd = ["run", "dpd", "--particles", 200, "--until", 0.2, "--log-period", 0.1]
    alone, joined = {}, []
    for a, seed in itertools.product(["20", "25.5"], ["3", "4"]):
        name = f"a={a}_seed={seed}"
        line = [*dpd, "--set", f"a={a}", "--seed", seed, "--output", name]
        alone[name] = digest(harness.weft(line, backend="cpu"))
        joined += [{"member": name, "a": a, "seed": seed, **row} for row in rows(f"{name}/log.csv")]
    assert len(set(alone.values())) == 4 and len(joined) == 12
    for ranks, group in (3, 1), (4, 2):
        line = [*dpd, "--sweep", "a=20,25.5", "--sweep", "seed=3:4", "--group", group]
        result = harness.weft([*line, "--output", f"in/{group}"], ranks, backend)
        assert list(digests(result).items()) == list(alone.items())
        assert result.stderr.count(f"]: {group} rank") == 4
        assert rows(f"in/{group}/log.csv") == joined
        listed = rows(f"in/{group}/members.csv")
        assert {row["member"]: f"digest {row['digest']}" for row in listed} == alone
        for name in alone:
            assert files(name).items() < files(f"in/{group}/{name}").items()


def test_no_bundled_model_carries_anything_over_to_the_next_member():
    for model in "lj", "circles", "sir", "ensemble", "sort":
        line = ["run", model, "--particles", 500, "--steps", 3]
        swept = harness.weft([*line, "--sweep", "seed=1,2", "--output", model], backend="cpu")
        alone = harness.weft([*line, "--seed", 2], backend="cpu")
        assert digests(swept)["seed=2"] == digest(alone), model


def test_the_same_line_resumes_only_what_is_unfinished():
    line = ["--sweep", "speed=1:4", "--steps", 10, "--log-every", 2, "--resume", "--output"]
    whole = toy(*line, "whole")
    toy("--sweep", "speed=1", *line[2:], "a")
    stopped = toy(*line, "a", mishap="usr1 0 1", status=75)
    said(stopped, "of 4 members, 1 finished, 0 failed and 3 can go on with --resume")
    assert statuses("a") == ["finished", "unfinished", "unfinished", "unfinished"]
    assert started(stopped) == ["speed=2"] and steps("a/speed=2") == [1]
    resumed = toy(*line, "a", ranks=2)
    assert started(resumed) == ["speed=2", "speed=3", "speed=4"]
    said(resumed, "[speed=2]: resuming from step 1")
    again = toy(*line, "a")
    assert not started(again) and again.stdout == resumed.stdout == whole.stdout
    for name in "log.csv", "members.csv":
        assert Path("a", name).read_bytes() == Path("whole", name).read_bytes()

    before = log("a")
    said(toy(*line[:-2], "--output", "a", ranks=2, status=2), "add --resume")
    assert log("a") == before and statuses("a") == ["finished"] * 4
    further = toy(*line, "a", "--steps", 20)
    assert digests(further)["speed=3"] == digest(toy("--set", "speed=3", "--steps", 20))
    assert toy(*line, "a", "--set", "dt=0.5", status=2).stderr.count("contradicts") == 4
    assert statuses("a") == ["finished"] * 4


def test_a_signal_in_a_members_last_step_stops_the_sweep():
    line = ["--sweep", "until=0.1,5,6", "--output", "a"]
    toy(*line, mishap="usr1 0 1", status=75)
    assert statuses("a") == ["finished", "unfinished", "unfinished"]


def test_a_member_that_fails_leaves_the_others_to_finish():
    line = ["--sweep", "until=0.15,5,0.25", "--log-every", 1, "--resume", "--output", "a"]
    result = toy(*line, "--group", 2, ranks=2, mishap="fail 1 4", status=1)
    said(result, "the toy broke")
    assert statuses("a") == ["finished", "failed", "finished"]
    assert list(digests(result)) == ["until=0.15", "until=0.25"]
    assert started(toy(*line)) == ["until=5"] and statuses("a") == ["finished"] * 3


def test_ranges_include_their_ends():
    line = ["--sweep", "speed=0.3:-0.3:-0.1,7", "--sweep", "speed=1e3:1002:2", "--steps", 0]
    toy(*line, "--output", "a")
    speeds = " ".join(row["speed"] for row in rows("a/members.csv"))
    assert speeds == "0.3 0.2 0.1 0 -0.1 -0.2 -0.3 7 1000 1002"


def test_texts_stay_texts_and_members_may_differ_in_their_columns():
    texts = ['a, "b"', "../up", "=1+1", "$(x) é"]
    options = [word for text in texts for word in ("--sweep", f"label={text}")]
    toy(*options, "--set", "pair.1.2=7", "--steps", 0, "--output", "a")
    names = ["a%2C%20%22b%22", "..%2Fup", "%3D1+1", "%24%28x%29%20%C3%A9"]
    assert os.listdir() == ["a"]
    assert set(os.listdir("a")) == {"log.csv", "members.csv", *(f"label={n}" for n in names)}
    joined = rows("a/log.csv")
    assert [row["label"] for row in joined] == [*texts[:2], "'=1+1", texts[3]]
    assert [list(row.values())[-4:] for row in joined] == [
        ["7" * (column == member) for column in range(4)] for member in range(4)
    ]
    toy("--sweep", "speed=2,3", "--set", "label=speed", "--steps", 0, "--output", "b")
    assert log("b").startswith(b"member,sweep.speed,step,time,total,speed\n")


MISTAKES = [
    ("--sweep speed", "it takes NAME=VALUES"),
    ("--sweep sped=1,2", "for seed or one of the model's parameters"),
    ("--sweep dt=0.5,2", "dt takes a finite number in (0, 1], not '2'"),
    ("--sweep speed=1,,2", "speed takes a finite number"),
    ("--sweep seed=-1,2", "a seed is a whole number"),
    ("--sweep speed=3:1", "a range is FIRST:LAST"),
    ("--sweep speed=1:3:0", "a range is FIRST:LAST"),
    ("--sweep speed=1:3,2", "gives speed=2 twice"),
    ("--sweep seed=1,2 --seed 3", "another option gives it one value"),
    ("--sweep seed=1:1e9", "at most 100,000 members"),
    ("--sweep seed=1:1000 --sweep speed=1:101", "at most 100,000 members"),
    (" ".join(f"--sweep extra.{i}=1" for i in range(1, 18)), "at most 16 names"),
    (f"--sweep label={'x' * 250}", "must fit in 255 bytes"),
    ("--sweep seed=1,2 --audit", "are for one run"),
    ("--group 2", "--group needs --sweep"),
]


def test_a_mistake_gets_one_message_and_writes_nothing():
    for line, cause in MISTAKES:
        said(toy(*line.split(), "--output", "a", status=2), cause)
    said(toy("--sweep", "seed=1,2", status=2), "--sweep needs --output")
    line = ["--sweep", "seed=1,2", "--steps", 1, "--output"]
    said(toy(*line, "a", "--group", 2, ranks=3, status=2), "--group 2 does not divide the 3 ranks")
    assert not os.listdir()

    toy("--output", "single")
    toy(*line, "swept")
    before = log("single"), log("swept")
    said(toy(*line, "single", status=1), "exists and is not a sweep's")
    said(toy("--output", "swept", status=1), "exists and is not a run's log")
    assert (log("single"), log("swept")) == before


harness.main()
