"""Warp streams, for random numbers in bulk."""

from __future__ import annotations

import ctypes
from typing import Any

from . import _structs as c
from . import _types
from ._arrays import Arguments
from ._context import Context
from ._library import lib
from ._table import Table, before_moving

STREAM_ROWS = c.STREAM_ROWS
"""The rows that one stream serves."""


def _variate(distribution: str, location: float, scale: float, lowest: int, count: int) -> Any:
    code = c.choose(c.DISTRIBUTIONS, distribution, "distribution")
    return c.variate(distribution=code, location=location, scale=scale, lowest=lowest, count=count)


class Streams:
    """Collective. Enough streams for `rows` rows over all ranks, from `seed` or else the context's.

    Checkpoints keep a set that has a name, and this finds it again. The numbers do not depend on
    how the rows are split.

    For floats, a `distribution` is "uniform", "normal", "lognormal" or "exponential", with a
    `location` and a `scale`. For integers it is "bits", or "integers", which is `count` values
    from `lowest`.
    """

    table: Table
    """The streams, one a row. Closing it ends them."""

    def __init__(
        self, context: Context, rows: int, *, seed: int | None = None, name: str | None = None
    ) -> None:
        self.table = Table.__new__(Table, context, name)
        before_moving(context, [self.table])
        seed = context.seed if seed is None else seed
        self.table._open(context, name, lib.streams_open, seed, -(-rows // STREAM_ROWS))

    def _before_use(self, context: Context) -> int:
        pointer = context._own(self.table, Table)
        before_moving(context, [self.table])
        return pointer

    def fill(
        self,
        array: Any,
        distribution: str,
        *,
        location: float = 0,
        scale: float = 1,
        lowest: int = 0,
        count: int = 0,
    ) -> Any:
        """Collective. Fills and returns this rank's array, whose first axis is the rows."""
        variate = _variate(distribution, location, scale, lowest, count)
        with Arguments(self.table.context) as arguments:
            with arguments.checking(collective=True):
                out = arguments.take(array, "array", written=True)
                layout = _types.code(out.dtype), out.width, out.rows, out.address
            self.table._move(lib.random_fill, ctypes.byref(variate), *layout)
        return array

    def fill_field(
        self,
        table: Table,
        name: str,
        distribution: str,
        *,
        location: float = 0,
        scale: float = 1,
        lowest: int = 0,
        count: int = 0,
    ) -> None:
        """Collective. Fills a field. "bits" spreads "position" uniformly in a periodic box."""
        variate = _variate(distribution, location, scale, lowest, count)
        target = self.table.context._own(table, Table)
        self.table._move(lib.random_fill_field, ctypes.byref(variate), target, name)

    def jump(self, steps: int, shift: int = 0) -> None:
        """Collective. Advances every stream by steps * 2**shift steps."""
        self.table._call(lib.streams_jump, steps, shift)

    def deal(self, count: int) -> None:
        """Collective. Divides the streams in order, `count` of them to this rank."""
        self.table._move(lib.streams_deal, count)

    def match(self, table: Table) -> None:
        """Collective. Moves the streams to the rows of a table whose granule is STREAM_ROWS."""
        self.table._move(lib.streams_match, self.table.context._own(table, Table))
