"""The run loop's command line, log and resume, through the model in toy_model.c."""

import csv
import io
import math
import os
import shutil
import subprocess
from pathlib import Path

import harness
from runs import TOY, checkpoint, digest, files, log, said, steps, toy


def expected_rows(last, every, dt=0.1, growth=1.0, speed=1.0, particles=10):
    time, x, rows = 0.0, [float(i + 1) for i in range(particles)], []
    for step in range(last + 1):
        if step % every == 0:
            rows.append([step, time, math.fsum(x)])
        x = [value + speed * dt for value in x]
        time, dt = time + dt, dt * growth
    return rows


def rows(text):
    return [[int(row[0]), *map(float, row[1:3])] for row in list(csv.reader(text.splitlines()))[1:]]


def test_log_holds_exact_numbers_on_the_cadence(backend):
    result = toy(
        *["--steps", 25, "--log-every", 4, "--particles", "1e2", "--output", "a/b/"],
        *["--set", "speed=1e-7", "--set", "growth=1.01", "--checkpoint-every", 10],
        *harness.BACKEND_OPTIONS[backend],
        ranks=3,
    )
    assert result.stdout == digest(result) + "\n"
    said(result, "3 ranks, device ")
    assert log("a/b").startswith(b"step,time,total,pair\n0,0,5050,nan\n")
    assert rows(log("a/b").decode()) == expected_rows(25, 4, 0.1, 1.01, 1e-7, 100)
    assert steps("a/b") == [10, 20, 25]


def test_without_output_the_log_goes_to_standard_output():
    label = 'a,"b"\nc'
    result = toy("--steps", 0, "--set", f"label={label}", "--set", "pair.1.2=5e-324")
    table = list(csv.reader(io.StringIO(result.stdout)))
    assert table[0] == ["step", "time", "total", label]
    assert [float(cell) for cell in table[1]] == [0, 0, 55, 5e-324]
    assert table[2:] == [[digest(result)]]
    assert not os.listdir()


def test_numbers_ignore_the_locale():
    made = shutil.which("localedef") and subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./comma"],
        capture_output=True,
        check=False,
    )
    if not made or made.returncode:
        raise harness.Skip("needs localedef and the source of the locale de_DE")
    line = ["--steps", 2, "--log-every", 1, "--set", "dt=0.25"]
    result = toy(*line, env={"LOCPATH": os.getcwd(), "LC_ALL": "comma"})
    assert result.stdout.splitlines()[2] == "1,0.25,57.5,nan"
    said(toy("--set", "dt=0,25", env={"LOCPATH": os.getcwd(), "LC_ALL": "comma"}, status=2), "0,25")


def test_digest_follows_the_state_and_not_the_cadences():
    plain = digest(toy("--steps", 12))
    cadences = ["--log-every", 1, "--checkpoint-every", 1, "--keep", 2, "--blocking"]
    assert digest(toy("--steps", 12, "--output", "a", *cadences, ranks=2)) == plain
    assert steps("a") == [11, 12]
    assert digest(toy("--steps", 12, "--log-every", 0, "--set", "dt = 1e-1")) == plain
    assert digest(toy("--steps", 12, "--seed", 2**64 - 1)) != plain


MISTAKES = [
    ("--stpes 3", "unknown or ambiguous option '--stpes'"),
    ("--checkpoint 3", "unknown or ambiguous option '--checkpoint'"),
    ("-steps 3", "unknown or ambiguous option '-steps'"),
    ("--dt=1", "write --set dt=VALUE"),
    ("--set dt=1 speed=2", "write --set speed=VALUE"),
    ("file.data", "unexpected argument 'file.data'"),
    ("--steps", "--steps needs a value"),
    ("--output --resume", "--output needs a value"),
    ("--resume=yes", "--resume takes no value"),
    ("--steps -1", "--steps takes a whole number from 0 to 1099511627775, not '-1'"),
    ("--steps 1,000", "not '1,000'"),
    ("--steps 1.5", "not '1.5'"),
    ("--seed 18446744073709551616", "--seed takes a whole number"),
    ("--output a --keep 0", "--keep takes a whole number from 1"),
    ("--output a --checkpoint-every 10m", "use --checkpoint-interval"),
    ("--output a --time-limit 1:30", "--time-limit takes a time"),
    ("--output a --time-limit 30m1h", "--time-limit takes a time"),
    ("--output a --time-limit 0", "--time-limit takes a time"),
    ("--resume", "--resume needs --output"),
    ("--time-limit 1h", "--time-limit needs --output"),
    ("--snapshot-fields x", "--snapshot-fields needs --output"),
    ("--snapshot-period 1", "--snapshot-period needs --output"),
    ("--until -1", "--until takes a simulated time from 0 up, not '-1'"),
    ("--until 10s", "not '10s'"),
    ("--log-period nan", "--log-period takes a simulated time"),
    ("--input a --particles 3", "--input or --particles, not both"),
    ("--device gpu", "--device takes auto, cpu or cuda, not 'gpu'"),
    ("--transport tcp", "--transport takes auto, nccl, mpi or staged, not 'tcp'"),
    ("--set dt", "--set takes NAME=VALUE"),
    ("--set Dt=1", "unknown parameter 'Dt'; toy has dt, growth,"),
    ("--set dt=0", "dt takes a finite number in (0, 1], not '0'"),
    ("--set speed=nan", "speed takes a finite number, not 'nan'"),
    ("--set space=0.5", "space takes a whole number"),
    ("--set pair.1=1", "unknown parameter"),
    ("--set pair.01.2=1", "unknown parameter"),
    ("--set pair.I.J=1", "unknown parameter"),
    ("--set note.a/b=1", "cannot name a parameter"),
    ("--set pair.3.4=1", "there is no type 4"),
    ("--input .", "is a directory"),
]


def test_a_mistake_gets_one_message_and_status_2():
    for line, cause in MISTAKES:
        result = toy(*line.split(), status=2)
        said(result, cause)
        said(result, "toy_model: ")
        assert not result.stdout and not os.listdir(), line
    said(toy("--set", "pair.3.4=1", ranks=3, status=2), "toy_model: ")


def test_help_is_printed_once():
    text = toy("-h", ranks=2).stdout
    for part in "toy: rows that drift", "in (0, 1] [0.1]", "Logs time, total.", "--resume":
        assert text.count(part) == 1, text


def test_options_that_differ_between_ranks_give_one_error():
    said(toy("--seed", 1, ":", "-n", 2, TOY, "--bad", ranks=1, status=2), "the ranks differ")


def test_resume_takes_the_same_line_or_none_of_it():
    line = ["--seed", 7, "--particles", 20, "--log-every", 3, "--set", "growth=1.02"]
    line += ["--set", "dt=0.3", "--set", "pair.1.2=4", "--set", "note.why=a=b", "--resume"]
    whole = digest(toy(*line, "--steps", 30, "--output", "whole"))
    toy(*line, "--steps", 0, "--output", "a")
    said(toy(*line, "--steps", 10, "--output", "a", ranks=3), "origin resumed")
    assert digest(toy("--steps", 30, "--output", "a", "--resume", ranks=2)) == whole
    assert log("a") == log("whole")
    assert checkpoint("a", 30).read_bytes() == checkpoint("whole", 30).read_bytes()
    before = files("a")
    assert digest(toy(*line, "--steps", 30, "--output", "a")) == whole

    for change, cause in [
        ("--seed 8", "--seed 8 contradicts the run in a, which has 7"),
        ("--particles 21", "which has 20"),
        ("--log-every 4", "which has 3"),
        ("--set speed=2", "--set speed=2 contradicts the run in a, which has 1"),
        ("--set note.why=a", "which has a=b"),
        ("--set pair.2.2=4", "which did not set it"),
        ("--input other.h5", "which started from generated particles"),
        ("--steps 29", "a is at step 30, past --steps 29"),
    ]:
        said(toy("--output", "a", "--resume", *change.split(), status=2), cause)
    said(toy("--output", "a", status=2), "add --resume")
    other = harness.weft(["run", "dpd", "--output", "a", "--resume"], status=2)
    said(other, "a holds a run of toy, not of dpd")
    assert files("a") == before


def test_resume_cuts_the_log_back():
    line = ["--log-every", 2, "--checkpoint-every", 5, "--set", "label=two\nlines", "--resume"]
    toy(*line, "--steps", 12, "--output", "whole")
    whole = log("whole")
    kept = whole[: whole.index(b"\n6,") + 1]
    for tail in whole[len(kept) :], b"6,0.6", b"1", b"\0" * 40 + b"\n3,junk\n":
        shutil.rmtree("a", ignore_errors=True)
        os.mkdir("a")
        shutil.copy(checkpoint("whole", 5), "a")
        Path("a/log.csv").write_bytes(kept + tail)
        toy(*line, "--steps", 12, "--output", "a")
        assert log("a") == whole

    Path("a/log.csv").write_bytes(b"my own notes\n")
    said(toy(*line, "--output", "a", status=1), "does not start with this run's header")
    assert log("a") == b"my own notes\n"
    os.remove("a/log.csv")
    said(toy(*line, "--steps", 14, "--output", "a"), "has lost rows up to step 12")
    assert log("a").startswith(b'step,time,total,"two\nlines"\n14,')


def test_a_finished_run_stays_finished_and_its_branch_goes_on():
    line = ["--set", "dt=0.25", "--set", "until=2", "--output", "a", "--resume"]
    first = toy(*line)
    said(first, "finished at step 8")
    assert digest(toy(*line, ranks=2)) == digest(first) and steps("a") == [8]
    said(toy("--input", checkpoint("a", 8), "--set", "until=3"), "finished at step 12")


def test_a_branch_inherits_what_it_does_not_set():
    line = ["--set", "dt=0.5", "--seed", 3]
    toy(*line, "--steps", 4, "--output", "a")
    shutil.copy(checkpoint("a", 4), "start")
    same = toy("--input", "start", "--steps", 9, ranks=2)
    said(same, "origin branched")
    assert digest(same) == digest(toy(*line, "--steps", 9))
    said(toy("--input", "start", "--steps", 3, status=2), "past --steps 3")

    line = ["--input", "start", "--set", "speed=-2", "--log-every", 2, "--output", "b", "--resume"]
    toy(*line, "--steps", 6)
    os.remove("start")
    toy(*line, "--steps", 8)
    assert rows(log("b").decode()) == [[4, 2, 75], [6, 3, 55], [8, 4, 35]]
    said(toy("--input", "start", status=1), "cannot open start: No such file")


def test_input_from_h5py():
    h5py = harness.need("h5py")
    with h5py.File("mine.h5", "w") as file:
        file["tables/rows/id"] = [9, 4, 7]
        file["tables/rows/x"] = [10, 20, 30]
    result = toy("--input", "mine.h5", "--steps", 2, "--set", "dt=1", "--output", "a", ranks=2)
    said(result, "origin imported")
    with h5py.File(checkpoint("a", 2)) as file:
        assert list(file["tables/rows/id"]) == [9, 4, 7]
        assert list(file["tables/rows/x"]) == [12, 22, 32]
    Path("text").write_text("not HDF5\n")
    said(toy("--input", "text", status=1), "toy_model: ")


def test_files_that_are_not_a_runs_own_are_never_replaced():
    toy("--steps", 1, "--output", "a", "--timings", "t.csv")
    before = files("a")
    saved = checkpoint("a", 1)
    said(toy("--input", saved, "--timings", saved, status=1), "is not a run's timings")
    said(toy("--output", "b", "--timings", "b/log.csv", status=1), "is not a run's timings")
    assert files("a") == before
    toy("--steps", 1, "--output", "b", "--timings", "t.csv")
    os.mkdir("c")
    Path("c/log.csv").write_text("notes\n")
    said(toy("--output", "c", ranks=2, status=1), "is not a run's log")
    assert log("c") == b"notes\n"


def test_what_a_model_does_not_take_from_a_file_is_named():
    h5py = harness.need("h5py")
    with h5py.File("start.h5", "w") as file:
        table = file.create_group("tables/particles")
        table.attrs.update(box_lower=[0, 0, 0], box_upper=[4, 4, 4])
        table.update(position=[[1, 1, 1], [2, 2, 2]], velocities=[[1, 0, 0], [0, 0, 0]])
        table["type"] = [1, 1]
        file["values/kT"] = [2]
    line = ["run", "dpd", "--device", "cpu", "--steps", 0, "--input", "start.h5"]
    result = harness.weft(line, ranks=2)
    said(result, "declares no field 'velocities'")
    said(result, "has no 'velocity'")
    said(result, "value 'kT' gives way to the default")
    said(result, "has no 'id'")
    assert result.stderr.count("start.h5: ") == 3
    with h5py.File("start.h5", "a") as file:
        file["tables/particles/velocity"] = [[0, 0, 0], [0, float("nan"), 0]]
    said(harness.weft(line, status=1), "at id 2: the velocity in the file is not finite")
    with h5py.File("start.h5", "a") as file:
        file["tables/particles"].attrs["box_open"] = [0, 1, 0]
    said(harness.weft(line, status=1), "periodic, and by box_open y is not")


def test_snapshots_have_their_own_cadence():
    h5py = harness.need("h5py")
    line = ["--set", "dt=1", "--output", "a", "--resume", "--checkpoint-every", 2, "--keep", 1]
    line += ["--snapshot-every", 3, "--snapshot-fields", "x", "--snapshot-where", "id > 7"]
    toy(*line, "--steps", 4, ranks=3)
    assert digest(toy(*line, "--steps", 10)) == digest(toy("--set", "dt=1", "--steps", 10))
    assert steps("a") == [10] and steps("a", "snapshot") == [0, 3, 6, 9]
    for step in steps("a", "snapshot"):
        with h5py.File(f"a/snapshot-{step:09}.h5") as file:
            assert list(file["tables/rows"]) == ["id", "x"]
            assert list(file["tables/rows/id"]) == [8, 9, 10]
            assert list(file["tables/rows/x"]) == [8 + step, 9 + step, 10 + step]
    for option in "--snapshot-fields", "--snapshot-where", "--snapshot-table":
        said(toy(*line, option, "y", status=2), option)
    said(toy("--output", "b", "--snapshot-fields", "x"), "without --snapshot-every")
    assert not steps("b", "snapshot")
    os.remove(checkpoint("a", 10))
    said(toy(*line, "--steps", 0), "origin fresh")


def test_weft_run_lists_and_checks_models():
    text = harness.weft(["run", "--help"]).stdout
    assert "\ndpd: " in text and "a.I.J" in text and "--checkpoint-every" in text
    said(harness.weft(["run", "pdp"], ranks=2, status=2), "unknown model 'pdp'; the models are")
    said(harness.weft(["run", "--steps", 1], status=2), "name comes first")
    said(harness.weft(["run", "dpd", "--set", "a.3.4=1"], status=2), "weft run dpd: a.3.4")
    mixed = harness.run([harness.WEFT, "run", "dpd", ":", "-n", 1, harness.WEFT, "run"], 1, 2)
    said(mixed, "the ranks differ")


def test_the_documented_model_runs():
    Path("relax.c").write_text(harness.blocks("run-loop.md", "c")[0])
    _, env = harness.install()
    harness.run(["weftcc", "relax.c", "-o", "relax"], env=env)
    result = harness.run(["./relax", "--steps", 2, "--log-every", 1, "--device", "cpu"], env=env)
    assert result.stdout.splitlines()[:-1] == ["step,furthest", "0,0", "1,4", "2,6"]


def test_the_documented_inputs_are_read():
    h5py = harness.need("h5py")
    exec(harness.blocks("input-files.md", "python")[0], {})
    line = ["run", "dpd", "--device", "cpu", "--steps", 0, "--input"]
    harness.weft([*line, "start.h5", "--output", "a"], ranks=2)
    with h5py.File("start.h5") as given, h5py.File(checkpoint("a", 0)) as saved:
        rows = saved["tables/particles/id"][:] - 1
        wanted = given["tables/particles/position"][:][rows]
        assert len(rows) == 375 and abs(saved["tables/particles/position"][:] - wanted).max() < 1e-8

    Path("two.data").write_text(
        harness.blocks("input-files.md", "text")[0] + "Pair Coeffs\n1 1\n2 1\n"
    )
    result = harness.weft([*line, "two.data"], ranks=2)
    said(result, "two.data:13: skipped the section 'Pair Coeffs'")
    assert float(result.stdout.splitlines()[1].split(",")[2]) == 25 * 0.5**2 / 2 / 2


harness.main()
