"""weft-plot: what its figures hold, and the files that it reads."""

import functools
import runpy
import shlex
import sys
import tracemalloc
import types
from pathlib import Path

import harness
import runs

SCRIPTS = harness.SOURCE / "apps" / "scripts"
STUDY = """\
study,label,model,device,ranks,seconds_per_step,ranks_per_gpu,ranks_per_core,\
compute_mean,binning_mean,exchange_mean,waiting_mean,checkpoint_mean
strong,'=$x^$,dpd,H100,2,0.8,1,1,6,2,0,0,0
strong,'=$x^$,dpd,H100,4,0.5,1,1,2,1,1,0,0
strong,'=$x^$,dpd,H100,4,5,1,1,2,1,0,1,0
strong,'=$x^$,dpd,H100,4,0.4,1,1,1,0,0,0,1
strong,'=$x^$,dpd,H100,8,0.4,2,1,1,1,1,1,0
weak,,sort,H100,1,0.3,1,1,0,1,0,0,0
weak,,sort,H100,8,0.4,1,1,0,1,1,0,0
"""
LOG = "step,energy,mean $x\n0,1.5,-2\n10,0.25,nan\n20,1e-3,4\n"


@functools.lru_cache(maxsize=None)
def script():
    harness.need("matplotlib")
    harness.need("h5py")
    return types.SimpleNamespace(**runpy.run_path(str(SCRIPTS / "weft-plot")))


def figure(line):
    options = script().read_options([*shlex.split(line), "-o", "unused.png"])
    return options.plot(options)


def refused(line, message):
    try:
        figure(line)
    except script().Problem as problem:
        assert message in str(problem), problem
    else:
        raise AssertionError(f"{line} was drawn")


def command(*arguments, status=0):
    script()
    return harness.run([sys.executable, SCRIPTS / "weft-plot", *arguments], status=status)


def points(line):
    return [(x, round(y, 9)) for x, y in line.get_xydata().tolist()]


def test_speed_up_efficiency_and_phases():
    Path("study.csv").write_text(STUDY)
    drawn = figure("scaling study.csv")
    speed_up, efficiency, strong, _ = drawn.axes
    for axes, curves, shared in [
        (speed_up, [[(2, 1), (4, 1.6)], [(1, 1), (8, 6)]], (8, 2)),
        (efficiency, [[(2, 1), (4, 0.8)], [(1, 1), (8, 0.75)]], (8, 0.5)),
    ]:
        solid = [points(line) for line in axes.lines if line.get_linestyle() == "-"]
        assert [line for line in solid if line[0][0] != line[-1][0]] == curves
        assert [points(line) for line in axes.lines if line.get_mfc() == "white"] == [[shared]]
    assert [(4, 0.08), (4, 1)] in [points(line) for line in efficiency.lines]
    legend = [text.get_text().strip() for text in speed_up.get_legend().get_texts()]
    assert legend[:2] == [r"=\$x^\$, strong, H100", "sort, weak, H100"]
    assert legend[-1].startswith("ranks share a GPU")
    on_four = {bars.get_label(): round(bars[1].get_height(), 9) for bars in strong.containers}
    assert on_four == dict(compute=0.5, binning=0.2, exchange=0.1, waiting=0.1, checkpoint=0.1)
    assert [text.get_text() for text in strong.texts] == ["800", "500", "400"]
    drawn.savefig("study.png", dpi=20)


def test_logs_as_people_save_them():
    semicolons = LOG.replace(",", ";")
    for text, options in [
        (LOG, ""),
        ("\ufeff" + LOG.replace("\n", "\r\n"), ""),
        ("Run 7, quenched\n\n" + LOG.replace("\n", ",\n").replace("step", "Step") + ",,,\n", ""),
        (LOG.replace(",", "\t"), ""),
        (LOG.replace(",", ", ").replace("nan", ""), ""),
        ("sep=;\n" + semicolons.replace(".", ","), "--decimal-comma"),
        (LOG + "digest 0123456789abcdef\n", ""),
        ('note,mean $x,step,energy\n"a, b",4,20,0.001\n,-2,0,1.5\nok,nan,10,.25', ""),
    ]:
        Path("log.csv").write_text(text, encoding="utf-8")
        panels = figure(f"log log.csv {options}").axes
        assert {axes.get_title("left"): str(points(axes.lines[0])) for axes in panels} == {
            "energy": "[(0.0, 1.5), (10.0, 0.25), (20.0, 0.001)]",
            r"mean \$x": "[(0.0, -2.0), (10.0, nan), (20.0, 4.0)]",
        }, text
    assert len(figure("log log.csv --column energy").axes) == 1


def test_doubtful_files_are_refused():
    semicolons = LOG.replace(",", ";")
    for line, text, message in [
        ("log", semicolons.replace(".", ","), "line 2: energy is '1,5', not a number; for decimal"),
        ("log --decimal-comma", semicolons, "--decimal-comma allows no points"),
        ("log", LOG.replace("1.5", "1,5"), "line 2 has 4 cell(s), but the header has 3"),
        ("log", LOG + "30,0.", "line 5 has 2 cell(s)"),
        ("log", LOG.replace("10,", "#REF!,"), "line 3: step is '#REF!'"),
        ("log", LOG.replace("mean $x", "energy"), "two columns 'energy'"),
        ("log --column heat", LOG, "no column 'heat'; it has: energy, mean $x"),
        ("log", "step,energy\n", "no rows"),
        ("log", STUDY, "no column 'step'"),
        ("scaling", STUDY.replace("0.8", "0"), "line 2: seconds_per_step is '0', not a positive"),
        ("scaling", STUDY.replace("ranks_per_gpu", "gpus"), "no column 'ranks_per_gpu'"),
    ]:
        Path("in.csv").write_text(text)
        refused(f"{line} in.csv", message)


def legend_of(axes):
    return [text.get_text().strip() for text in axes.get_legend().get_texts()]


def test_a_log_goes_by_its_time_and_a_tensor_shares_two_panels():
    parts = "xx yy zz xy xz yz".split()
    header = ",".join(["step", "time", "heat_xy", *(f"pressure_{part}" for part in parts)])
    Path("log.csv").write_text(f"{header}\n0,0,9,1,2,3,4,5,6\n7,0.5,8,11,12,13,14,15,16\n")
    heat, normal, shear = figure("log log.csv").axes
    assert (heat.get_title("left"), shear.get_xlabel()) == ("heat_xy", "time")
    assert legend_of(normal) + legend_of(shear) == parts
    drawn = [points(line) for line in [*normal.lines, *shear.lines]]
    assert drawn == [[(0, value), (0.5, value + 10)] for value in range(1, 7)]
    assert points(figure("log log.csv --column time").axes[0].lines[0]) == [(0, 0), (7, 0.5)]
    (axes,) = figure("log log.csv --column pressure_xy --against heat_xy").axes
    assert points(axes.lines[0]) == [(9, 4), (8, 14)]
    Path("old.csv").write_text(LOG)
    assert figure("log log.csv old.csv").axes[-1].get_xlabel() == "step"
    refused("log old.csv --against time", "no column 'time'")


def test_a_sweep_gets_a_line_for_each_member():
    runs.toy("--sweep", "speed=1:20", "--steps", 2, "--log-every", 1, "--output", "out")
    (axes,) = figure("log out/log.csv --column total").axes
    expected = [[(step / 10, 55 + step * speed) for step in range(3)] for speed in range(1, 21)]
    assert [points(line) for line in axes.lines] == expected
    assert len({tuple(line.get_color()) for line in axes.lines}) == 20
    names = legend_of(axes)
    assert (len(names), names[0], names[-1]) == (12, "speed=1", "speed=20")
    assert [axes.get_title("left") for axes in figure("log out/log.csv").axes] == ["total", "pair"]


def test_arrays_are_averaged_and_drawn_at_their_places():
    numpy, h5py = harness.need("numpy"), harness.need("h5py")
    line = ["run", "dpd", "--particles", 200, "--steps", 6, "--log-every", 2, "--output", "out"]
    for setting in "types=2", "rdf=4", "rdf.range=2", "profile=100":
        line += ["--set", setting]
    harness.weft(line, backend="cpu")
    drawn = figure("arrays out/log.h5 --from 1 --to 4").axes
    panels = {axes.get_title("left").removesuffix(": mean of steps 2 to 4"): axes for axes in drawn}
    with h5py.File("out/log.h5") as file:
        logged = {name: file[name][1:3] for name in file}
    assert set(panels) == set(logged) - {"step", "rdf.at", "profile.at"}
    assert panels["rdf.g"].lines[0].get_xdata().tolist() == [0.25, 0.75, 1.25, 1.75]
    assert numpy.allclose(panels["rdf.g"].lines[0].get_ydata(), logged["rdf.g"].mean(axis=0))
    pairs = panels["rdf.g_by_type"]
    assert legend_of(pairs) == ["types 1 and 1", "types 1 and 2", "types 2 and 2"]
    assert numpy.allclose(pairs.lines[2].get_ydata(), logged["rdf.g_by_type"][:, 1, 1].mean(axis=0))
    flow, velocity = panels["profile.velocity"], numpy.ma.masked_invalid(logged["profile.velocity"])
    assert legend_of(flow) == ["x", "y", "z"] and velocity.mask.sum(axis=0).tolist()[2].count(1)
    mean = velocity.mean(axis=0).filled(numpy.nan)
    assert numpy.allclose([line.get_ydata() for line in flow.lines], mean, equal_nan=True)
    assert numpy.allclose(flow.lines[0].get_xdata(), logged["profile.at"][0])

    with h5py.File("own.h5", "w") as file:
        file.attrs["weft_log"] = 1
        file.update(step=[5], cases=[[3.0, 1]], wide=numpy.zeros((1, 300, 2)))
    (axes,) = figure("arrays own.h5 --array cases").axes
    assert (axes.get_title("left"), points(axes.lines[0])) == ("cases: step 5", [(0, 3), (1, 1)])
    refused("arrays own.h5", "'wide' would take over 256 lines")
    refused("arrays own.h5 --array g", "no array 'g'; it has: cases, wide")
    refused("arrays own.h5 --from 6", "its steps run from 5 to 5")
    refused(f"arrays {runs.checkpoint('out', 6)}", "is not a run's log.h5")
    refused("arrays out/log.csv", "not an HDF5 file")


def write_table(position, box=None, **fields):
    with harness.need("h5py").File("in.h5", "w") as file:
        table = file.create_group("tables/particles")
        table.update(position=position, **fields)
        if box:
            table.attrs.update(box_lower=[0, 0, 0], box_upper=box, box_open=[0, 0, 0])


def test_a_slice_shows_the_front_of_its_slab():
    position = [[1, 1, 9.8], [1, 1, 0.5], [5, 2, 9.6], [7, 3, 0.9], [3, 3, 5], [9, 1, 1.1]]
    write_table(position, [10, 4, 10], type=[1, 2, 1, 2, 1, 1], v=[[3.0, 4.0]] * 5 + [[0, 1]])
    axes = figure("slice in.h5 --at 0 --thickness 2").axes[0]
    assert axes.get_title("left") == "4 particles with z from -1 to 1"
    assert axes.collections[0].get_offsets().tolist() == [[5, 2], [1, 1], [7, 3]]
    assert [red > blue for red, _, blue, _ in axes.collections[0].get_facecolor()] == [0, 1, 1]
    assert (axes.get_xlim(), axes.get_ylim()) == ((0, 10), (0, 4))

    axes, bar = figure("slice in.h5 --axis x --at 8 --thickness 3 --colour v").axes
    assert axes.collections[0].get_offsets().tolist() == [[3, 0.9], [1, 1.1]]
    assert (axes.get_xlabel(), axes.get_ylabel(), bar.get_ylim()) == ("y", "z", (1, 5))
    assert figure("slice in.h5 --colour v[1] --thickness 99").axes[1].get_ylim() == (1, 4)
    refused("slice in.h5 --at 7 --thickness 1", "no particle has z from 6.5 to 7.5")
    refused("slice in.h5 --colour heat", "the fields are: position, type, v")
    refused("slice in.h5 --colour v[2]", "no component 2")
    refused("slice in.h5 --table other", "those with positions are: particles")

    write_table([[-3.0, 1], [5, 2]])
    axes = figure("slice in.h5").axes[0]
    assert (axes.get_title("left"), axes.get_xlim()) == ("2 particles", (-3, 5))


def test_a_slice_of_a_tilted_box_shows_true_images_within_its_outline():
    write_table([[11, 3, 0.5], [3, 1.5, 9.5], [-1, 4.5, 9.8], [6, 2, 5]], [10, 4, 10])
    with harness.need("h5py").File("in.h5", "a") as file:
        file["tables/particles"].attrs["box_tilt"] = [2, -4, 1]
    axes = figure("slice in.h5 --at 0 --thickness 2").axes[0]
    assert axes.collections[0].get_offsets().tolist() == [[7, 0.5], [3, 3.5], [11, 3]]
    assert axes.patches[0].get_xy().tolist()[:4] == [[0, 0], [10, 0], [12, 4], [2, 4]]
    assert axes.get_xlim() == (0, 12)
    axes = figure("slice in.h5 --axis y --at 0 --thickness 2.5").axes[0]
    assert axes.collections[0].get_offsets().tolist() == [[9, 0.5], [-3, 9.8]]
    assert axes.get_xlim() == (-4, 10)


def test_a_slice_never_holds_the_whole_table():
    numpy = harness.need("numpy")
    position = numpy.random.default_rng(1).uniform(0, 100, (3_000_000, 3))
    write_table(position, [100, 100, 100])
    script()
    tracemalloc.start()
    axes = figure("slice in.h5 --thickness 0.5").axes[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < position.nbytes / 2
    inside = position[abs(position[:, 2] - 50) <= 0.25]
    assert axes.get_title("left").startswith(f"{len(inside):,} particles")
    front = {
        (int(4 * x), int(4 * y)): (x, y) for x, y, _ in inside[inside[:, 2].argsort()].tolist()
    }
    assert set(map(tuple, axes.collections[0].get_offsets().tolist())) == set(front.values())


def test_a_runs_directory_stands_for_its_files():
    Path("run").mkdir()
    Path("run/log.csv").write_text(LOG)
    assert figure("log run").axes[0].get_title("left") == "energy"
    assert "holds no checkpoint" in command("slice", "run", "-o", "x.png", status=1).stderr
    for name in "log", "step-000000009", "step-000000010", "snapshot-000000010":
        script().h5py.File(f"run/{name}.h5", "w").close()
    assert script().read_options(["arrays", "run", "-o", "x.png"]).files == [Path("run/log.h5")]
    assert script().read_options(["slice", "run", "-o", "x.png"]).file.name == "step-000000010.h5"
    refused("log run/log.h5", "draw it with 'arrays'")


def test_the_command_draws_what_weft_writes():
    launcher = shlex.quote(str(harness.BUILD / "tests" / "launch"))
    study = ["strong", "--ranks", 1, "--repeats", 1, "--launcher", launcher, "--csv", "study.csv"]
    line = harness.weft_command(["run", "dpd", "--steps", 2, "--log-every", 1], "cpu")
    harness.run([sys.executable, SCRIPTS / "weft-scaling", *study, "--", *line, "--output", "out"])
    assert figure("scaling study.csv").axes[2].get_title("left").endswith("dpd, strong, CPU")
    titles = [axes.get_title("left") for axes in figure("log out/ranks-1-run-1/log.csv").axes]
    assert titles == ["temperature", "potential_energy", "pressure"]
    checkpoint = runs.checkpoint("out/ranks-1-run-1", 2)
    command("slice", checkpoint, "--thickness", 99, "--title", "$5 or $^", "-o", "slice.svg")
    picture = Path("slice.svg").read_text()
    assert "Step 2: 3,000 particles" in picture and "5 or " in picture
    refused("slice study.csv", "not an HDF5 file")
    result = command("log", "absent.csv", "-o", "log.png", status=1)
    assert result.stderr == "weft-plot: absent.csv: No such file or directory\n"


harness.main()
