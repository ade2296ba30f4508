"""What LAMMPS makes of a data file, and the same from a file of weft's."""

import gzip
import re
import shutil
from pathlib import Path

import h5py
import harness
import numpy as np

TERMS = ["bonds", "angles", "dihedrals", "impropers"]
COLUMNS = {
    "atomic": ["type"],
    "charge": ["type", "charge"],
    "bond": ["molecule", "type"],
    "angle": ["molecule", "type"],
    "molecular": ["molecule", "type"],
    "full": ["molecule", "type", "charge"],
    "sphere": ["type", "diameter", "density"],
}


def need_lammps():
    if not shutil.which("lmp"):
        raise harness.Skip("needs LAMMPS (lmp)")


def read_text(path, size=-1):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rb") as file:
        return file.read(size).decode("latin-1")


def sections(path):
    """The rows of each section of a tidy data file, as lists of words."""
    rows = []
    found = {"header": rows}
    for line in Path(path).read_text().splitlines()[1:]:
        if line[:1].isalpha():
            rows = found[line.partition(" #")[0]] = []
        elif line:
            rows.append(line.split())
    return found


def in_order(terms):
    """Rows of a type and members, sorted. A bond has no direction."""
    terms = np.array(terms, "i8")
    if terms.shape[1] == 3:
        terms[:, 1:].sort()
    return terms[np.lexsort(terms.T)]


def read_with_lammps(path, style, settings=None):
    """Has lmp read a data file and write it again. Without `settings`, coefficients are skipped."""
    how = "noinit nocoeff" if settings is None else "noinit"
    if settings is None:
        kinds = ["bond", "angle", "dihedral", "improper"]
        held = {"bond": 1, "angle": 2, "molecular": 4, "full": 4}.get(style, 0)
        settings = "pair_style zero 0.01 nocoeff\n"
        settings += "".join(f"{kind}_style zero nocoeff\n" for kind in kinds[:held])
    Path("in.lmp").write_text(
        f"atom_style {style}\nspecial_bonds lj/coul 1 1 1\n{settings}\n"
        f'read_data "{path}"\nwrite_data lammps.data {how}\n'
    )
    harness.run(["lmp", "-in", "in.lmp", "-log", "none"])
    found = sections("lammps.data")
    names = ["id", *COLUMNS[style]]
    atoms = np.array(found["Atoms"], float)
    atoms = atoms[np.argsort(atoms[:, 0])]
    moving = np.array(found["Velocities"], float)
    moving = moving[np.argsort(moving[:, 0])]
    state = dict(zip(names, atoms[:, :-6].T, strict=True))
    state.update(position=atoms[:, -6:-3], image=atoms[:, -3:], velocity=moving[:, 1:4])
    bounds = [row[:2] for row in found["header"] if row[-1] in ("xhi", "yhi", "zhi")]
    state["box"] = np.array(bounds, float).T
    tilts = [row[:3] for row in found["header"] if row[-1] == "yz"]
    state["tilt"] = np.array(tilts[0] if tilts else [0, 0, 0], float)
    if style == "sphere":
        radius = state["radius"] = state.pop("diameter") / 2
        state["mass"] = state.pop("density") * np.where(radius > 0, 4 / 3 * np.pi * radius**3, 1)
        state["angular_velocity"] = moving[:, 4:]
    elif re.search(r"^\s*Masses", read_text(path), re.MULTILINE):
        # Without that section, lmp writes masses that it never set.
        state["masses"] = np.array(found["Masses"], float)[:, 1]
    for name in TERMS:
        if name.title() in found:
            state[name] = in_order([row[1:] for row in found[name.title()]])
    return state


def read_with_h5py(path):
    """A file from weft import, in the form that read_with_lammps gives."""
    with h5py.File(path, "r") as file:
        tables = file["tables"]
        table = tables["particles"]
        state = {name: data[...] for name, data in table.items() if name != "position_raw"}
        state.setdefault("image", np.zeros(state["position"].shape))
        state["box"] = np.array([table.attrs["box_lower"], table.attrs["box_upper"]])
        state["tilt"] = table.attrs.get("box_tilt", np.zeros(3))
        if "values/mass" in file:
            state["masses"] = file["values/mass"][...].ravel()
        for name in set(TERMS) & set(tables):
            state[name] = in_order(np.column_stack([tables[name]["type"], tables[name]["members"]]))
    return state


def assert_same(ours, theirs):
    """An atom on a face of the box may be on either side of it, with its flag to match."""
    ours, theirs = dict(ours), dict(theirs)
    if "masses" not in theirs and "masses" in ours:
        assert (ours.pop("masses") == 1).all()
    assert ours.keys() == theirs.keys(), (sorted(ours), sorted(theirs))
    lower, upper = theirs["box"]
    edges, slack = np.diag(upper - lower), 1e-12 * np.abs(theirs["box"]).max()
    edges[np.tril_indices(3, -1)] = theirs["tilt"]
    position = theirs.pop("position")
    turns = ours["image"] - theirs.pop("image")
    along = (position - lower) @ np.linalg.inv(edges)
    on_face = np.minimum(along, 1 - along) * (upper - lower) <= slack
    assert not turns[~on_face].any(), "image"
    assert np.abs(ours["position"] + turns @ edges - position).max() <= slack, "position"
    for name, data in theirs.items():
        exact = name not in ("mass", "masses", "box", "tilt")  # lmp rounds these or computes them
        assert ours[name].shape == data.shape, name
        assert np.allclose(ours[name], data, rtol=0 if exact else 1e-14, atol=0), name
