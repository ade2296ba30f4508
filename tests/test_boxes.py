"""dpd and lj in boxes that tilt and change, and what they measure of their structure."""

from pathlib import Path

import harness
import models
from lammps_runs import lmp
from models import by_id, columns, h5py, np, run, settings

FLUID = ["dpd", "--particles", 1000]
DOUBLE = settings(precision="double")
CHAINS = settings(chain="3x1,2x2", bond="harmonic", images=1, **{"bond.k": 4, "bond.r0": 0.5})
PAIRS = ["xx", "yy", "zz", "xy", "xz", "yz"]


def edges_of(output, step):
    """The box's lower corner, and its edges as rows."""
    with h5py.File(f"{output}/step-{step:09}.h5") as file:
        box = file["tables/particles"].attrs
        edges = np.diag(box["box_upper"] - box["box_lower"])
        edges[np.tril_indices(3, -1)] = box.get("box_tilt", 0)
        return box["box_lower"], edges


def nearest(apart, edges):
    return apart - np.rint(apart @ np.linalg.inv(edges)) @ edges


def write_tilted_liquid():
    """An fcc crystal with hot atoms, in a box that is tilted on all three axes."""
    random = np.random.default_rng(5)
    edges = np.array([[9, 0, 0], [2.5, 8.5, 0], [-3, 1.75, 9.5]])
    basis = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
    sites = (np.array(list(np.ndindex(5, 5, 5)))[:, None] + basis).reshape(-1, 3) / 5
    images = random.integers(-2, 3, sites.shape)
    at = (sites + 0.03) @ edges - 1 + random.uniform(-0.05, 0.05, sites.shape)
    text = "Tilted\n\n500 atoms\n1 atom types\n-1 8 xlo xhi\n-1 7.5 ylo yhi\n-1 8.5 zlo zhi\n"
    text += "2.5 -3 1.75 xy xz yz\n\nMasses\n\n1 1\n\nAtoms # atomic\n\n"
    for i, (x, image) in enumerate(zip(at, images, strict=True), 1):
        text += " ".join(map(str, [i, 1, *x, *image])) + "\n"
    text += "\nVelocities\n\n"
    for i, v in enumerate(random.normal(size=(500, 3)), 1):
        text += " ".join(map(str, [i, *v])) + "\n"
    Path("tilted.data").write_text(text)
    return edges


def test_a_tilted_liquid_matches_lammps_and_is_written_for_it(backend):
    models.need_first(backend)
    edges = write_tilted_liquid()
    style = "\npair_style lj/cut 2.5\npair_coeff 1 1 1 1\nneigh_modify every 1 delay 0\n"
    tensor = " ".join(f"$(p{pair}:%.17g)" for pair in PAIRS)
    script = f"read_data tilted.data{style}fix 1 all nve\nthermo_style custom pxx\nrun 0\n"
    script += f"print '{tensor}' file tensor.txt"
    observed, first, last = lmp(script, 100, "xu yu zu fx fy fz")
    for precision, tolerance in (("double", 1e-9), ("single", 2e-4)):
        model = ["lj", "--input", "tilted.data", *settings(precision=precision, pressure_tensor=1)]
        log = columns(run(model, 0, precision, backend=backend)[1])
        for name in ("temperature", "potential_energy", "pressure"):
            assert abs(log[name][0] - observed[name]) < tolerance, name
        found = [log[f"pressure_{pair}"][0] for pair in PAIRS]
        assert np.abs(found - np.loadtxt("tensor.txt")).max() < 10 * tolerance
        assert np.abs(by_id(precision, 0, "force") - first[:, 3:]).max() < 100 * tolerance
        run(model, 100, precision, "--resume", ranks=2, backend=backend)
        unwrapped = by_id(precision, 100, "position") + by_id(precision, 100, "image") @ edges
        assert np.abs(unwrapped - last[:, :3]).max() < 10 * tolerance
    harness.weft(["export", f"double/step-{100:09}.h5", "again.data"])
    again = lmp(f"read_data again.data{style}", 0, "xu yu zu fx fy fz")[1]
    assert np.abs(again - last).max() < 1e-6


def test_changing_boxes_keep_the_promise(backend):
    for model in (
        [*FLUID, *CHAINS, *settings(shear=6, target_pressure=20, pressure_damp=0.2)],
        [*FLUID, *settings(shear=-1, rdf=8, profile=4, **{"strain.y": -1, "strain.z": 2})],
        ["lj", "--particles", 864, *settings(shear=10, damp=1, **{"strain.x": -0.5})],
        ["lj", "--particles", 864, *DOUBLE, *settings(target_pressure=2, pressure_tensor=1)],
    ):
        models.check_promise(model, backend, models.COUNTS[-1:])


def test_chains_stay_whole_as_a_strained_box_shears_many_times(backend):
    models.need_long_run(backend)
    model = ["dpd", "--particles", 500, *CHAINS, *settings(shear=1, **{"strain.z": 0.05})]
    log = columns(run(model, 370, "out", "--log-every", 370, backend=backend)[1])
    side = np.cbrt(500 / 3)
    edges = edges_of("out", 370)[1]
    assert np.allclose(edges / side, [[1, 0, 0], [3.7 - 4, 1, 0], [0, 0, 1.185]])
    assert np.isclose(log["volume"][-1], 500 / 3 * 1.185)
    chains = (by_id("out", 370, "position") + by_id("out", 370, "image") @ edges).reshape(-1, 5, 3)
    assert np.linalg.norm(np.diff(chains, axis=1), axis=2).max() < side / 2


def volumes(particles, backend, **values):
    model = ["dpd", "--particles", particles, *settings(pressure_damp=0.2, **values)]
    return columns(run(model, 8000, "out", "--log-every", 10, backend=backend)[1])["volume"][50:]


def test_the_barostat_gives_an_ideal_gas_its_gamma_distribution(backend):
    models.need_long_run(backend)
    volume = volumes(200, backend, a=0, density=2, target_pressure=2, modulus=2)
    assert abs(volume.mean() / (200 / 2) - 1) < 0.02, volume.mean()
    assert abs(volume.var() / (200 / 2**2) - 1) < 0.25, volume.var()


def test_the_barostat_gives_the_fluid_its_density_and_compressibility(backend):
    """Groot and Warren (1997) chose a = 25 so that dP/d(density) is water's, 16 kT."""
    models.need_long_run(backend)
    volume = volumes(375, backend, target_pressure=23.66, dt=0.02)
    assert abs(375 / volume.mean() / 3 - 1) < 0.005, volume.mean()
    assert abs(volume.var() / volume.mean() * 3 * 16 - 1) < 0.25, volume.var()


def test_shear_and_poiseuille_flow_give_one_viscosity(backend):
    models.need_long_run(backend)
    model = ["dpd", "--particles", 900, *settings(shear=0.4, dt=0.02, profile=6)]
    log = columns(run(model, 4000, "shear", "--log-every", 10, backend=backend)[1])
    sheared = -log["pressure_xy"][20:].mean() / 0.4
    assert abs(log["temperature"][20:].mean() - 1) < 0.06
    with h5py.File("shear/log.h5") as file:
        slope = np.polyfit(file["profile.at"][-1], file["profile.velocity"][20:, 0].mean(0), 1)[0]
    assert abs(slope / 0.4 - 1) < 0.05, slope
    program = [harness.BUILD / "tests/poiseuille"]
    log = columns(run(program, 6000, "pushed", "--log-every", 2000, backend=backend)[1])
    pushed = log["viscosity"][2:].mean()
    print(f"# viscosity: {sheared:.3f} from shear, {pushed:.3f} from Poiseuille flow")
    assert 0.8 < sheared < 0.95 and abs(pushed / sheared - 1) < 0.1


def test_structure_is_what_numpy_finds_in_the_checkpoint(backend):
    model = [*FLUID, *settings(types=2, shear=3, rdf=12, profile=5, **{"profile.axis": "z"})]
    run(model, 10, "out", "--log-every", 10, ranks=models.COUNTS[-1], backend=backend)
    (lower, edges), at = edges_of("out", 10), by_id("out", 10, "position")
    kind, volume = by_id("out", 10, "type"), np.linalg.det(edges)
    distance = np.linalg.norm(nearest(at[None] - at[:, None], edges), axis=2) + 9 * np.eye(1000)
    shells = np.diff(4 * np.pi / 3 * np.linspace(0, 3, 13) ** 3) / volume
    with h5py.File("out/log.h5") as file:
        log = {name: file[name][-1] for name in file}
    pairs = np.histogram(distance, 12, (0, 3))[0]
    assert np.abs(log["rdf.g"] * 1000 * 999 * shells - pairs).max() < 2.5  # a pair on an edge
    assert np.allclose(log["rdf.at"], np.arange(0.125, 3, 0.25))
    unlike = distance[kind == 1][:, kind == 2]
    found = log["rdf.g_by_type"][0, 1] * unlike.size * shells
    assert np.abs(found - np.histogram(unlike, 12, (0, 3))[0]).max() < 1.5
    slab = (5 * (at[:, 2] - lower[2]) / edges[2, 2]).astype(int)
    assert np.allclose(log["profile.density"] * volume / 5, np.bincount(slab))
    assert np.allclose(log["profile.density_by_type"][1] * volume / 5, np.bincount(slab[kind == 2]))
    speed = np.bincount(slab, by_id("out", 10, "velocity")[:, 1]) / np.bincount(slab)
    assert np.allclose(log["profile.velocity"][1], speed, atol=1e-6)


def test_g_of_r_loses_the_bins_that_a_changing_box_cannot_hold(backend):
    model = ["dpd", "--particles", 700, *settings(rdf=20, shear=1, **{"strain.x": -0.1})]
    whole = run(model, 70, "whole", "--log-every", 10, backend=backend)
    for steps in 60, 70:
        line = ["--log-every", 10, "--resume"]
        resumed = run(model, steps, "out", *line, ranks=models.COUNTS[-1], backend=backend)
    assert resumed == whole
    edges, at = edges_of("out", 70)[1], by_id("out", 70, "position")
    held = int(0.5 / np.linalg.norm(np.linalg.inv(edges), axis=0).max() / 0.15)
    with h5py.File("out/log.h5") as file:
        first, last = file["rdf.g"][0], file["rdf.g"][-1]
    assert 10 < held < 20 and np.isfinite(first).all() and np.isnan(last[held:]).all()
    distance = np.linalg.norm(nearest(at[None] - at[:, None], edges), axis=2) + 9 * np.eye(700)
    shells = np.diff(4 * np.pi / 3 * np.linspace(0, 3, 21) ** 3) / np.linalg.det(edges)
    pairs = np.histogram(distance, 20, (0, 3))[0]
    assert np.abs(last * 700 * 699 * shells - pairs)[:held].max() < 2.5


def test_a_branch_can_turn_the_barostat_off_and_a_snapshot_keeps_it():
    def volumes(name, output, *more):
        line = ["--input", f"npt/{name}-000000010.h5", "--log-every", 5, *more]
        return columns(run(["dpd", *line], 20, output, backend="cpu")[1])["volume"]

    model = [*FLUID, *settings(target_pressure=30, pressure_damp=0.1, cutoff=1.2)]
    run(model, 10, "npt", "--snapshot-every", 10, backend="cpu")
    assert len(set(volumes("snapshot", "again"))) == 3
    with h5py.File("again/step-000000020.h5") as file:
        assert file["values/cutoff"][0] == 1.2
    assert len(set(volumes("step", "fixed", *settings(pressure_damp=0, shear=0.1)))) == 1
    strained = volumes("step", "strained", *settings(pressure_damp=0, **{"strain.x": 1}))
    assert np.allclose(strained / strained[0], [1, 1.05, 1.1])


def test_impossible_boxes_are_refused_by_name(backend):
    models.need_first(backend)
    for values, words in (
        ({"strain.x": 1, "target_pressure": 3}, "cannot go with target_pressure"),
        ({"target_pressure": 3, "pressure_damp": 0}, "at least dt"),
        ({"modulus": 3}, "need target_pressure"),
        ({"rdf": 5, "rdf.range": 4}, "over half the box"),
        ({"profile": 5, "profile.axis": "w"}, "takes x, y or z"),
        ({"strain.x": -20}, "radius"),
    ):
        line = ["run", *FLUID, *settings(**values), *harness.BACKEND_OPTIONS[backend]]
        done = harness.weft(line, models.COUNTS[-1], status=None)
        assert done.returncode in (1, 2) and words in done.stderr, done.stderr


harness.main()
