"""weft export DIR, read back by MDAnalysis, ASE, VTK and OVITO, against the snapshots."""

import functools
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
import installation
from models import h5py, np, settings
from runs import said

warnings.simplefilter("ignore")
# The sheared box flips twice. The one that is held at a pressure leans along all three axes.
BOXES = {"fixed": {}, "sheared": {"shear": 0.4, "strain.x": -0.02}, "held": {"target_pressure": 15}}
TIMES = np.arange(21) * 0.2


@dataclass
class Frame:
    time: float
    edges: Any  # one in each row
    ids: Any
    unwrapped: Any


def frame(time, edges, ids, position, image) -> Frame:
    return Frame(float(time), np.array(edges), np.array(ids), position + image @ edges)


def read_snapshot(path: Path) -> Frame:
    with h5py.File(path) as file:
        table = file["tables/particles"]
        edges = np.diag(table.attrs["box_upper"] - table.attrs["box_lower"])
        edges[[1, 2, 2], [0, 0, 1]] = table.attrs.get("box_tilt", 0)
        order = np.argsort(table["id"][:])
        assert (np.diff(order) < 0).any(), "a snapshot is in the order of the cells"
        fields = (table[name][:][order] for name in ("id", "position", "image"))
        return frame(file["values/weft.time"][0], edges, *fields)


def leaning_start() -> str:
    random = np.random.default_rng(18)
    with h5py.File("start.h5", "w") as file:
        table = file.create_group("tables/particles")
        table.attrs.update(box_lower=[-1, 2, 3], box_upper=[3, 6.5, 7], box_tilt=[1, -1.5, -0.7])
        edges = [[4, 0, 0], [1, 4.5, 0], [-1.5, -0.7, 4]]
        table["position"] = random.uniform(0.01, 0.99, (200, 3)) @ edges + [-1, 2, 3]
        table.update(type=random.integers(1, 3, 200), image=np.zeros((200, 3), "i4"))
    return "start.h5"


def run_dpd(output, box, *options, ranks=1):
    line = ["run", "dpd", "--until", 4, "--snapshot-period", 0.2, *settings(**BOXES[box]), *options]
    generated = ["--particles", 200, *settings(images=1, types=2)]
    line += ["--input", leaning_start()] if box == "held" else generated
    harness.weft([*line, "--output", output], ranks, "cpu")


@functools.lru_cache(maxsize=None)
def simulated(box: str) -> tuple[Path, list[Frame]]:
    directory = installation.lasting_directory()
    run_dpd(directory, box)
    frames = [read_snapshot(path) for path in sorted(directory.glob("snapshot-*.h5"))]
    assert np.allclose([each.time for each in frames], TIMES)
    assert np.allclose(frames[0].edges, frames[-1].edges) == (box == "fixed")
    flips = np.count_nonzero(np.diff([each.edges[1, 0] for each in frames]) < -1)
    assert flips == 2 * (box == "sheared") and displacements(frames)[-1] > 3
    return directory, frames


def displacements(frames: list[Frame]) -> list[float]:
    """The mean square, from the first frame."""
    return [((each.unwrapped - frames[0].unwrapped) ** 2).sum(axis=1).mean() for each in frames]


def check(read, name, tolerance=1e-9):
    for box in BOXES:
        directory, expected = simulated(box)
        assert not harness.weft(["export", directory, f"{box}.{name}"]).stderr
        found = list(read(f"{box}.{name}"))
        assert np.allclose(displacements(found), displacements(expected), rtol=tolerance, atol=0)
        for own, true in zip(found, expected, strict=True):
            assert abs(own.time - true.time) < 1e-12 and own.ids.tolist() == list(range(1, 201))
            assert np.allclose(own.edges, true.edges, rtol=0, atol=tolerance), box


def test_mdanalysis_reads_the_dump():
    mda = harness.need("MDAnalysis")

    def read(path):
        """Its own unwrapping ignores tilts, and it counts positions from the box's corner."""
        more = ["d_time", "ix", "iy", "iz"]
        whole = mda.Universe(path, format="LAMMPSDUMP", additional_columns=more)
        snapshots = sorted(simulated(Path(path).stem)[0].glob("snapshot-*.h5"))
        for step, snapshot in zip(whole.trajectory, snapshots, strict=True):
            with h5py.File(snapshot) as file:
                position = step.positions + file["tables/particles"].attrs["box_lower"]
            edges, image = step.triclinic_dimensions, np.transpose([step.data[n] for n in more[1:]])
            yield frame(step.data["d_time"][0], edges, whole.atoms.ids, position, image)

    check(read, "lammpstrj", tolerance=1e-4)
    analysis = harness.need("MDAnalysis.analysis.msd")
    unwrapped = mda.Universe("fixed.lammpstrj", format="LAMMPSDUMP", unwrap_images=True)
    msd = analysis.EinsteinMSD(unwrapped, fft=False).run().results.timeseries
    assert np.isclose(msd[-1], displacements(simulated("fixed")[1])[-1], rtol=1e-5)


def test_ase_reads_extended_xyz():
    io = harness.need("ase.io")

    def read(path):
        for atoms in io.iread(path):
            assert atoms.pbc.all()
            ids, image = atoms.arrays["id"], atoms.arrays["image"]
            yield frame(atoms.info["time"], atoms.cell[:], ids, atoms.positions, image)

    check(read, "xyz")


def vtk_steps(path):
    """The time, the points, and the arrays of the points and of the frame."""
    reader = harness.need("vtkmodules.vtkIOHDF").vtkHDFReader()
    array = harness.need("vtkmodules.util.numpy_support").vtk_to_numpy
    reader.SetFileName(path)
    reader.UpdateInformation()
    for step in range(reader.GetNumberOfSteps()):
        reader.SetStep(step)
        reader.Update()
        grid = reader.GetOutput()
        count = grid.GetNumberOfPoints()
        assert [grid.GetCell(i).GetPointId(0) for i in range(count)] == list(range(count))
        arrays = {
            data.GetArrayName(i): array(data.GetArray(i)).copy()
            for data in (grid.GetPointData(), grid.GetFieldData())
            for i in range(data.GetNumberOfArrays())
        }
        yield reader.GetTimeValue(), array(grid.GetPoints().GetData()).copy(), arrays


def test_vtk_reads_the_steps():
    def read(path):
        for time, points, held in vtk_steps(path):
            yield frame(time, held["box_edges"].reshape(3, 3), held["id"], points, held["image"])

    check(read, "vtkhdf")


def test_ovito_reads_the_dump_and_extended_xyz():
    io = harness.need("ovito.io")

    def read(path):
        for data in io.import_file(path).frames:
            rows, is_dump = data.particles, path.endswith("dump")
            time = rows["d_time"][0] if is_dump else data.attributes["time"]
            image = rows["Periodic Image" if is_dump else "image"][...]
            assert set(rows.particle_types[...]) == {1, 2}
            yield frame(time, data.cell[:, :3].T, rows.identifiers, rows.positions[...], image)

    check(read, "dump")
    check(read, "extxyz")


def dumped(path):
    """id, type, position and image, for each frame and row."""
    parts = Path(path).read_text().split("ITEM: TIMESTEP\n")[1:]
    assert all("ITEM: ATOMS id type x y z ix iy iz" in part for part in parts)
    return [np.loadtxt(part.splitlines()[8:], ndmin=2)[:, :8] for part in parts]


def test_missing_images_are_counted_from_frame_to_frame():
    for box in "sheared", "held":
        run_dpd(box, box, "--snapshot-fields", "position,type", ranks=2 if box == "held" else 1)
        said(harness.weft(["export", box, "counted.dump"], ranks=2), "no field 'image'")
        harness.weft(["export", simulated(box)[0], "true.dump"])
        assert np.array_equal(dumped("counted.dump"), dumped("true.dump")), box


def test_a_plane_whose_rows_come_and_go_and_have_no_time():
    line = ["run", "sir", "--particles", 400, "--steps", 12, "--snapshot-every", 2, "--output", "a"]
    harness.weft([*line, *settings(birth=0.05, death=0.03)], backend="cpu")
    harness.weft(["export", "a", "a.dump"])
    frames, seen = dumped("a.dump"), {}
    for rows, path in zip(frames, sorted(Path("a").glob("snapshot-*.h5")), strict=True):
        with h5py.File(path) as file:
            ids, position = file["tables/particles/id"][:], file["tables/particles/position"][:]
        assert np.array_equal(rows[:, [0, 2, 3]], np.c_[ids, position][np.argsort(ids)])
        for row in rows:
            here = row[2:5] + 20 * row[5:8]
            assert np.abs(here - seen.get(row[0], here)).max() < 5 and here[2] == 0
            seen[row[0]] = here
    assert len(seen) > 450 and len(frames[0]) != len(frames[-1]) and frames[-1][:, 5:].any()
    harness.weft(["export", "a", "a.vtkhdf"])
    for step, (time, points, held) in enumerate(vtk_steps("a.vtkhdf")):
        assert time == 2 * step
        assert np.array_equal(np.c_[held["id"], held["type"], points, held["image"]], frames[step])
    assert step == 6


def test_vtkhdf_refuses_a_field_that_changes_its_type_or_width():
    def frame_with(step, values):
        with h5py.File(f"a/snapshot-{step:09}.h5", "w") as file:
            file["tables/particles/position"] = np.ones((5, 3))
            file["tables/particles/q"] = values

    Path("a").mkdir()
    frame_with(0, np.ones((5, 4), "i4"))
    frame_with(1, np.ones((5, 4), "i4"))
    harness.weft(["export", "a", "same.vtkhdf"])
    for values in np.ones((5, 3), "i4"), np.full((5, 4), 2.75):
        frame_with(1, values)
        said(harness.weft(["export", "a", "out.vtkhdf"], status=1), "not those of the first")


def test_bad_input_is_named_and_leaves_the_old_result():
    def refused(cause, output, *more, status=1):
        Path(output).write_text("earlier")
        said(harness.weft(["export", *more, "a", output], status=status), cause)
        assert Path(output).read_text() == "earlier" and not list(Path().glob("*.part"))

    line = ["run", "dpd", "--particles", 200, "--snapshot-every", 1, "--resume", "--output", "a"]
    Path("a").mkdir()
    said(harness.weft(["export", "a", "out.xyz"], ranks=2, status=1), "a has no snapshots")
    harness.weft([*line, "--steps", 1], backend="cpu")
    refused("a data file holds one frame", "out.data", status=2)
    for name in "a/step-000000001.h5", "a/snapshot-000000001.h5":
        for command in ["export", "--format", "vtkhdf", "a"], ["import", "any.data"]:
            said(harness.weft([*command, name], status=2), "belongs to a run")
    refused("there is no table 'walls'", "out.xyz", "--table", "walls")
    harness.weft([*line, "--steps", 2, "--snapshot-fields", "position"], backend="cpu")
    refused("snapshot-000000002.h5: its fields are not those of the first snapshot", "out.vtkhdf")
    harness.weft([*line, "--steps", 3, "--snapshot-fields", "velocity"], backend="cpu")
    refused("snapshot-000000003.h5: table 'particles' has no field 'position'", "out.dump")
    with h5py.File("a/snapshot-000000001.h5", "a") as file:
        file["tables/particles/position"][0, 0] += 1
    refused("snapshot-000000001.h5 is damaged", "out.dump")


harness.main()
