"""Particle, agent and Monte Carlo simulations with the same bits on any ranks, on CPU or GPU.

A Model runs under weft's own loop. Without one, begin with a Context.

Every rank of a context makes a *collective* call, in the same order and with the same arguments,
but for its own arrays. If it fails on one rank, it raises on all. A *local* call involves no other.
"""

from ._box import Box
from ._checkpoint import Series, load_checkpoint, save_checkpoint, save_snapshot
from ._context import Context, ContextInfo, Spread
from ._errors import (
    ArgumentError,
    DamagedError,
    DeviceError,
    Error,
    FileError,
    KernelError,
    LostError,
    OutOfMemoryError,
    UnavailableError,
    UsageError,
)
from ._file import File, FileTable
from ._join import Join
from ._keys import Search, sort
from ._lammps import read_lammps
from ._library import build_summary
from ._library import version as __version__
from ._links import Links
from ._map import map_arrays
from ._model import Model, Parameter
from ._module import Kernel, Module
from ._run import Run
from ._space import TOKEN, Space, SpaceInfo
from ._streams import STREAM_ROWS, Streams
from ._table import Summary, Table
from ._tally import Tally, Totals, take
from ._types import Field
from ._values import Values
from ._view import View

# fmt: off
__all__ = [
    "STREAM_ROWS", "TOKEN", "ArgumentError", "Box", "Context", "ContextInfo", "DamagedError",
    "DeviceError", "Error", "Field", "File", "FileError", "FileTable", "Join", "Kernel",
    "KernelError", "Links", "LostError", "Model", "Module", "OutOfMemoryError", "Parameter", "Run",
    "Search", "Series", "Space", "SpaceInfo", "Spread", "Streams", "Summary", "Table", "Tally",
    "Totals", "UnavailableError", "UsageError", "Values", "View", "__version__", "build_summary",
    "load_checkpoint", "map_arrays", "read_lammps", "save_checkpoint", "save_snapshot", "sort",
    "take",
]
# fmt: on

# Tracebacks and help() then name the exceptions as users do.
for _error in Error, UsageError, DamagedError, *Error.__subclasses__():
    _error.__module__ = __name__
