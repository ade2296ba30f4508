"""Links: rows that name other rows by id, as bonds, angles and contacts do."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _structs as c
from . import _types
from ._library import lib
from ._table import Table, before_moving


class Links:
    """Local, but alike on all ranks. Declares a set of links; do so again after a load.

    A link has 2 to 4 `members`, and a row has `slots` for them, by default as many as a list needs.
    Partners may be in an `other` table of the space. Only the first member holds a `one_way` pair.
    With `ids_only`, partners are never looked for.
    """

    def __init__(
        self,
        table: Table,
        name: str,
        *,
        members: int = 2,
        slots: int = 0,
        other: Table | None = None,
        scratch: bool = False,
        one_way: bool = False,
        ids_only: bool = False,
    ) -> None:
        options = c.links_options(
            slots=slots,
            members=members,
            other=None if other is None else table._other(other),
            flags=_types.flags(scratch=scratch),
            one_way=one_way,
            ids_only=ids_only,
        )
        table.context._loans.end(table)
        table._call(lib.links_add, name, ctypes.byref(options))
        table._partners[name] = other
        self.table, self.name, self._members = table, name, members

    def add_field(self, name: str, dtype: DTypeLike, width: int = 1) -> None:
        """Local. Adds the field "SET.NAME", with `width` elements for each slot."""
        self.table.context._loans.end(self.table)
        self.table._call(lib.links_add_field, self.name, name, _types.code(dtype), width)

    def from_list(self, links: Any, *, whole: bool | None = None) -> None:
        """Collective. Replaces the links by a list, of which any rank may bring any part.

        That is a Table, or data for Table.assign, with the ids in the field "members". Its other
        fields become fields of the slots. `whole` is for data, as in Table.assign.
        """
        context = self.table.context
        if isinstance(links, Table):
            if whole:
                raise ValueError("whole=True is for arrays and frames, not for a Table")
            pointer = context._own(links, Table)
            before_moving(context, [links])
            return self.table._move(lib.links_from_list, self.name, pointer)
        with Table(context) as table:
            table.add("members", np.uint64, self._members)
            table._assign(links, whole)
            self.from_list(table)

    def to_list(self) -> Table:
        """Collective. A new table without a name, with a row for each link, split evenly."""
        links = Table(self.table.context)
        self.table._move(lib.links_to_list, self.name, links._handle)
        return links

    def __repr__(self) -> str:
        return f"<weft.Links {self.name!r}>"
