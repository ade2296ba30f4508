"""Spaces, which keep tables sorted by cell and balanced over the ranks."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from . import _box, _types
from . import _structs as c
from ._box import Box
from ._handle import Handle
from ._library import lib
from ._module import Kernel, kernel_pointer
from ._table import Table, before_moving

TOKEN = c.TOKEN_NAME
"""For Space.show: a member of type weft_token, which weft fills in."""


class SpaceInfo(NamedTuple):
    """One rank's share of a space, as in weft_space_info."""

    rows: int
    ghosts: int
    peers: int
    ghost_cells: int
    bookkeeping_bytes: int
    migrants: int
    plans: int
    sorts: int


class Space(Handle):
    """Local. A space for tables that have one box, and ids. It lasts until it is closed.

    Rows closer than `radius` are neighbours. Cells are at least `cell_width` wide. With a `skin`,
    step kernels keep lists of the rows within radius + skin.
    """

    tables: tuple[Table, ...]

    def __init__(
        self, table: Table, *others: Table, radius: float, cell_width: float = 0, skin: float = 0
    ) -> None:
        context = table.context
        options = c.space_options(radius=radius, cell_width=cell_width, skin=skin)
        context._loans.end(table)
        made = context._make(lib.space_create, table._handle, ctypes.byref(options))
        self.tables, table._space = (table,), self
        self._adopt(context, made, held=True)
        try:
            for other in others:
                self.add(other)
        except BaseException:
            self.close()
            raise

    def _destroy(self) -> None:
        lib.space_destroy(self._handle)
        for table in self.tables:
            table._space = None

    def _member(self, table: Table) -> int:
        if self._handle and table not in self.tables:
            raise ValueError(f"{table!r} is not in this space")
        return table._handle

    def _move(self, function: Callable[..., int], *arguments: Any) -> None:
        handle = self._handle
        before_moving(self.context, self.tables)
        self.context._call(function, handle, *arguments)

    def add(self, table: Table) -> None:
        """Local. Adds another table with the same box."""
        pointer = self.context._own(table, Table)
        self.context._loans.end(table)
        self.context._call(lib.space_add, self._handle, pointer)
        self.tables, table._space = (*self.tables, table), self

    def update(self) -> None:
        """Collective. After rows have moved or been added: sends each to its rank, orders them,
        exchanges ghosts and finds the partners of links."""
        self._move(lib.space_update)

    def advance(self) -> None:
        """Collective. A quicker update for step kernels, which leaves rows in no fixed order."""
        self._move(lib.space_advance)

    def refresh(self, table: Table, field: str) -> None:
        """Collective. Sends the ghosts a field that has been written since the update."""
        self.context._call(lib.space_refresh, self._member(table), field)

    def weigh(self, table: Table, field: str | None) -> None:
        """Local. Balances the costs in an integer field, or with None, the number of rows."""
        self.context._call(lib.space_weigh, self._member(table), field)

    def show(self, table: Table, *members: str) -> None:
        """Local. Declares the struct that step kernels see of a table's rows. Name its members in
        their order: fields, or TOKEN."""
        pointer = self._member(table)
        fields = [None if name == TOKEN else table._field(name) for name in members]
        kinds = [(_types.DTYPES[f.type], f.width) if f else (np.dtype("u4"), 1) for f in fields]
        listing = (c.member * (len(members) + 1))()
        end, alignment = 0, 1
        for at, (dtype, width) in enumerate(kinds):
            size = dtype.itemsize
            offset, alignment = end + -end % size, max(alignment, size)
            end = offset + size * width
            listing[at] = c.member(
                name=members[at], type=_types.code(dtype), offset=offset, bytes=size * width
            )
        layout = c.layout(record_bytes=end + -end % alignment, members=listing)
        self.context._call(lib.space_show, pointer, ctypes.byref(layout) if members else None)

    def launch_steps(
        self,
        *calls: Kernel | tuple[Table, Kernel, Table],
        last: int,
        reshape: Callable[[Box], Box] | None = None,
    ) -> None:
        """Collective. Takes the present step and those up to `last`, without returning to Python.

        Each makes the calls and then advances. A call is a step kernel for the first table, or
        (table, kernel, other). `reshape` is given the box once a step, and returns the next.
        """
        listing = (c.step_call * len(calls))()
        for at, call in enumerate(calls):
            table, kernel, other = call if isinstance(call, tuple) else self._on_first(call)
            listing[at] = c.step_call(
                table=self._member(table),
                other=self._member(other),
                kernel=kernel_pointer(self.context, kernel, step=True),
            )
        steps = c.steps(calls=listing, call_count=len(calls))
        raised: list[BaseException] = []
        if reshape:
            steps.reshape = _reshaper(reshape, raised)
        try:
            self._move(lib.launch_steps, ctypes.byref(steps), last)
        finally:
            if raised:
                raise raised[0] from None

    def _on_first(self, kernel: Kernel) -> tuple[Table, Kernel, Table]:
        return self.tables[0], kernel, self.tables[0]

    def describe(self) -> SpaceInfo:
        """Local. This rank's share."""
        info = lib.space_describe(self._handle).contents
        return SpaceInfo(*(getattr(info, name) for name in SpaceInfo._fields))


def _reshaper(reshape: Callable[[Box], Box], raised: list[BaseException]) -> Any:
    def callback(_: int, address: int) -> None:
        box = (c.box * 1).from_address(address)
        try:
            box[0] = _box.to_c(reshape(_box.from_c(box[0])))
        except BaseException as error:
            raised.append(error)
            box[0].dimensions = 0  # which ends the batch on all ranks

    return c.Reshape(callback)
