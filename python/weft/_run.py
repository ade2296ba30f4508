"""What a model's callbacks can ask of the run."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from . import _structs as c
from . import _types
from ._context import Context
from ._library import lib


class Run:
    """The argument of a model's callbacks. It ends with the run. `run[name]` gives a parameter."""

    context: Context

    def __init__(self, pointer: int, columns: Sequence[str], integers: Collection[str]) -> None:
        self.context = Context._of_run(lib.run_context(pointer))
        self._pointer, self._columns, self._integers = pointer, list(columns), integers
        self._arrays: dict[str, tuple[int | None, tuple[int, ...]]] = {}

    @property
    def _handle(self) -> int:
        if self.context._pointer is None:
            raise ValueError("this run has ended")
        return self._pointer

    def __getitem__(self, name: str) -> Any:
        text, number = lib.run_text(self._handle, name), lib.run_number(self._handle, name)
        if text is not None:
            return c.decode(text)
        if math.isnan(number):
            raise KeyError(f"no parameter {name!r} has been set")
        return int(number) if name in self._integers else number

    def __contains__(self, name: str) -> bool:
        return name in self.context.values

    def given(self, name: str) -> bool:
        """Whether this command line sets the parameter."""
        return lib.run_given(self._handle, name)

    @property
    def origin(self) -> str:
        """Where the state came from: "fresh", "imported", "branched" or "resumed"."""
        return c.name_of(c.ORIGINS, lib.run_origin(self._handle))

    @property
    def input(self) -> str | None:
        """The file of --input."""
        path = lib.run_input(self._handle)
        return None if path is None else c.decode(path)

    @property
    def particles(self) -> int:
        """--particles, or the model's default."""
        return lib.run_particles(self._handle)

    @property
    def due(self) -> bool:
        """In `prepare` and `step`: whether `observe` is next. The state must not depend on it."""
        return lib.run_due(self._handle)

    @property
    def horizon(self) -> int:
        """In `step`: the last step that this call may take as well, with Space.launch_steps."""
        return lib.run_horizon(self._handle)

    @property
    def time(self) -> float:
        """The simulated time at the end of the present step, or NaN if steps have no length."""
        return lib.run_time(self._handle)

    def set_time_step(self, length: float) -> None:
        """In `prepare` or `step`: the simulated time of a step, for --until and periods."""
        self.context._call(lib.run_set_time_step, self._handle, length)

    def add_observable(self, name: str, shape: int | Sequence[int] = ()) -> None:
        """In `prepare`: adds a column to the log, or with a shape, an array to log.h5."""
        axes = np.array(shape, np.int64, ndmin=1)
        if not len(axes):
            self.context._call(lib.run_add_observable, self._handle, name)
            self._columns.append(name)
            return
        elements = self.context._make(
            lib.run_add_array, self._handle, name, len(axes), axes.ctypes.data
        )
        self._arrays[name] = elements, tuple(axes.tolist())

    def snapshot(self) -> None:
        """In `prepare` or `step`, on every rank: with --output, this step gets a snapshot."""
        self.context._call(lib.run_snapshot, self._handle)

    def finish(self) -> None:
        """In `prepare` or `step`, on every rank: makes the present step the last, for good."""
        self.context._call(lib.run_finish, self._handle)

    def stop(self) -> None:
        """On any rank: stops the run soon. With --output, it can be resumed."""
        lib.run_stop(self._handle)

    def need_numerics(self, version: int, what: str) -> None:
        """Before making spaces: the run needs at least that numerics version for `what`."""
        self.context._call(lib.run_need_numerics, self._handle, version, what)

    def notice(self, message: str) -> None:
        """Writes a line among the run's messages, on rank 0."""
        lib.run_notice(self._handle, "%s", message)

    def _record(self, observed: Mapping[str, Any], row: Any) -> None:
        wanted = [*self._columns, *self._arrays]
        if not isinstance(observed, Mapping) or set(observed) != set(wanted):
            raise ValueError(f"observe must return a dict with the keys {wanted}, not {observed!r}")
        for at, name in enumerate(self._columns):
            try:
                row[at] = float(observed[name])
            except (TypeError, ValueError):
                raise TypeError(f"{name!r} must be one number, not {observed[name]!r}") from None
        for name, (elements, shape) in self._arrays.items():
            array = _types.cast(observed[name], np.float64, repr(name))
            if array.shape != shape:
                raise ValueError(f"{name!r} must have the shape {shape}, not {array.shape}")
            ctypes.memmove(elements or 0, array.ctypes.data, array.nbytes)
