"""Saving and loading checkpoints and snapshots."""

from __future__ import annotations

import atexit
import ctypes
import os
import sys
import warnings
import weakref
from collections.abc import Sequence
from typing import Any

from . import _structs as c
from ._context import Context
from ._handle import Handle
from ._library import lib
from ._table import Table, before_moving

_series: weakref.WeakSet[Series] = weakref.WeakSet()


def report(context: Context, loaded: Any) -> None:
    """Passes the notices of a load on, as a warning on rank 0."""
    if loaded.notice and context.rank == 0:
        warnings.warn(c.decode(loaded.notice).strip(), stacklevel=3)


def _snapshot(tables: Sequence[Table], fields: Sequence[str] | None, **options: Any) -> Any:
    if isinstance(fields, str):
        raise TypeError("fields is a list of names")
    first = tables[0]
    others = [first._other(table) for table in tables[1:]]
    made = c.snapshot_options(
        others=(ctypes.c_void_p * len(others))(*others), other_count=len(others), **options
    )
    if fields is not None:
        made.fields, made.field_count = c.strings(list(fields)), len(fields)
    before_moving(first.context, [None])
    return ctypes.byref(made)


def save_checkpoint(context: Context, path: str | os.PathLike[str]) -> None:
    """Collective. Saves the seed, the step, the values, the named tables and the tallies."""
    before_moving(context, [None])
    context._call(lib.checkpoint_save, context._handle, os.fspath(path))


def load_checkpoint(context: Context, path: str | os.PathLike[str]) -> str:
    """Collective. Loads a file, split evenly, and says whether it was a "checkpoint", a "snapshot"
    or "plain". On failure the state is as it was."""
    loaded = c.loaded()
    before_moving(context, [None])
    context._call(lib.checkpoint_load, context._handle, os.fspath(path), ctypes.byref(loaded))
    report(context, loaded)
    return c.name_of(c.FILE_KINDS, loaded.kind)


def save_snapshot(
    table: Table,
    path: str | os.PathLike[str],
    *,
    fields: Sequence[str] | None = None,
    where: str | None = None,
    others: Sequence[Table] = (),
) -> None:
    """Collective. Saves a frame for analysis: the ids and `fields`, by default all but scratch, of
    the rows that meet `where`, and of all rows of the `others`."""
    options = _snapshot([table, *others], fields, filter=where)
    table._call(lib.snapshot_save, os.fspath(path), options)


class Series(Handle):
    """Collective. A directory of checkpoints and snapshots, which are written in the background.

    It keeps the newest `keep` checkpoints, by default all. With `blocking`, each file is finished
    at once. `log` names a file there to sync before a checkpoint appears. It waits `patience`
    seconds for another run to let go of the directory. Close it, or pending files are lost.
    """

    def __init__(
        self,
        context: Context,
        directory: str | os.PathLike[str],
        *,
        keep: int = 0,
        blocking: bool = False,
        log: str | None = None,
        patience: float = 5,
    ) -> None:
        options = c.series_options(keep=keep, blocking=blocking, log=log, patience=patience)
        self.directory = os.fspath(directory)
        made = context._make(
            lib.series_open, context._handle, self.directory, ctypes.byref(options)
        )
        self._adopt(context, made, held=True)
        context._series.append(self)
        _series.add(self)

    def close(self) -> None:
        """Collective. Finishes the pending files, and lets go of the directory."""
        super().close()

    def __exit__(self, *raised: Any) -> None:
        if self.context._may_close_after(raised[1]):
            self.close()

    def _destroy(self) -> None:
        self.context._series.remove(self)
        self.context._call(lib.series_close, self._handle)

    def _outlive(self) -> None:
        self._forget()

    @property
    def newest(self) -> int | None:
        """The step of the newest checkpoint."""
        step = lib.series_describe(self._handle)[0].newest
        return None if step < 0 else step

    @property
    def pending(self) -> int:
        """The files that have been asked for, and are not yet known to be durable."""
        return lib.series_describe(self._handle)[0].pending

    def resume(self) -> bool:
        """Collective. Loads the newest sound checkpoint, and says whether there was one."""
        loaded = c.loaded()
        before_moving(self.context, [None])
        self.context._call(lib.series_resume, self._handle, ctypes.byref(loaded))
        report(self.context, loaded)
        return bool(loaded.kind)

    def checkpoint(self) -> None:
        """Collective. Starts to write the present state."""
        before_moving(self.context, [None])
        self.context._call(lib.series_checkpoint, self._handle)

    def snapshot(
        self,
        table: Table,
        *,
        fields: Sequence[str] | None = None,
        where: str | None = None,
        others: Sequence[Table] = (),
        name: str = "snapshot",
    ) -> None:
        """Collective. Starts to write NAME-STEP.h5, as save_snapshot would."""
        pointer = self.context._own(table, Table)
        options = _snapshot([table, *others], fields, filter=where, name=name)
        self.context._call(lib.series_snapshot, self._handle, pointer, options)

    def poll(self) -> None:
        """Collective. Moves pending files on, without waiting. Call it every second or so."""
        self.context._call(lib.series_poll, self._handle)

    def wait(self) -> None:
        """Collective. Returns when nothing is pending."""
        self.context._call(lib.series_wait, self._handle)


@atexit.register
def _warn_of_pending_files() -> None:
    for series in _series:
        if series._pointer and series.context.rank == 0 and series.pending:
            print(f"weft: files in {series.directory} are lost: close the Series", file=sys.stderr)
