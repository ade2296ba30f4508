"""Reading LAMMPS data files."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Collection

import numpy as np
from numpy.typing import DTypeLike

from . import _box, _types
from . import _structs as c
from ._box import Box
from ._checkpoint import report
from ._library import lib
from ._run import Run
from ._table import Table, before_moving


def _parts(names: Collection[str]) -> int:
    if isinstance(names, str):
        raise TypeError("the parts of a file are a list of names")
    return sum({c.choose(c.LAMMPS_PARTS, name, "a part") for name in names})


def read_lammps(
    table: Table,
    source: str | os.PathLike[str] | Run,
    *,
    keep: Collection[str] | None = None,
    ignore: Collection[str] = (),
    lean: bool = False,
    precision: DTypeLike = np.float32,
    box: Box | None = None,
    atom_style: str | None = None,
) -> None:
    """Collective. Fills an empty table from a data file, or in a model's `start`, a Run's --input.

    The parts to `keep` are by default all that are not in `ignore`: velocities, masses, molecules,
    charges, spheres, bonds, angles, dihedrals, impropers and pair_coeffs. Bonds and the like become
    tables, and coefficients values. `lean` leaves out what is idle. `box` gives the dimensions, the
    bits and the open axes, and the file gives the bounds.
    """
    options = c.lammps_options(
        keep=_parts(c.LAMMPS_PARTS) & ~_parts(ignore) if keep is None else _parts(keep),
        ignore=_parts(ignore),
        lean=lean,
        precision=_types.code(precision),
        atom_style=atom_style,
    )
    if box is not None:
        options.box = ctypes.pointer(_box.to_c(box))
    before_moving(table.context, [None])
    if isinstance(source, Run):
        pointer = source.context._own(table, Table)
        table.context._call(lib.run_read_lammps, source._handle, pointer, ctypes.byref(options))
    else:
        loaded = c.loaded()
        table._call(lib.lammps_read, os.fspath(source), ctypes.byref(options), ctypes.byref(loaded))
        report(table.context, loaded)
