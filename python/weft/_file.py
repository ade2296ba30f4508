"""Looking inside a file without loading it."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np

from . import _box, _types
from . import _structs as c
from ._box import Box
from ._context import Context
from ._handle import Handle
from ._library import lib, listed
from ._types import Field


class FileTable(NamedTuple):
    """A table in a file."""

    rows: int
    fields: dict[str, Field]
    box: Box | None


def _fields(table: Any) -> dict[str, Any]:
    return {c.decode(field[0].name): field for field in listed(lib.file_field_at, table)}


class File(Handle):
    """Local. Opens a checkpoint, a snapshot or a plain file, and verifies its structure."""

    kind: str
    """One of "checkpoint", "snapshot" and "plain"."""
    step: int
    seed: int
    numerics: int
    tables: dict[str, FileTable]

    def __init__(self, context: Context, path: str | os.PathLike[str]) -> None:
        self._adopt(context, context._make(lib.file_open, context._handle, os.fspath(path)))
        info = lib.file_describe(self._handle).contents
        self.kind = c.name_of(c.FILE_KINDS, info.kind)
        self.step, self.seed, self.numerics = info.step, info.seed, info.numerics_version
        self.tables = {}
        for table in listed(lib.file_table_at, self._handle):
            fields = {name: _types.describe(field[0]) for name, field in _fields(table).items()}
            box = _box.from_c(table[0].box[0]) if table[0].box else None
            self.tables[c.decode(table[0].name)] = FileTable(table[0].rows, fields, box)

    def _destroy(self) -> None:
        lib.file_close(self._handle)

    def _read(self, field: Any, first: int, count: int) -> np.ndarray:
        code = field[0].type
        array = np.empty(_types.shape(count, field[0].width), _types.DTYPES[code])
        self.context._call(
            lib.file_read, self._handle, field, code, first, count, array.ctypes.data
        )
        return array

    def read(self, table: str, name: str, first: int = 0, count: int | None = None) -> np.ndarray:
        """Local. `count` rows of a field from row `first`, by default all."""
        found = table in self.tables and lib.file_table_find(self._handle, table)
        field = found and lib.file_field_find(found, name)
        if not field:
            raise KeyError(f"the file has no table {table!r} with a field {name!r}")
        return self._read(field, first, self.tables[table].rows - first if count is None else count)

    @property
    def values(self) -> dict[str, Any]:
        """The named values."""
        table = lib.file_describe(self._handle)[0].values
        return {name: self._read(field, 0, 1)[0] for name, field in _fields(table).items()}

    def verify(self) -> None:
        """Collective, with one file open on all ranks. Checks the data against its checksums."""
        self.context._call(lib.file_verify, self._handle)
