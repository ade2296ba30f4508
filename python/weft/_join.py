"""Joins: reducing and looking up by key, between rows on any ranks."""

from __future__ import annotations

from collections.abc import Mapping

from . import _structs as c
from ._handle import Handle
from ._library import lib
from ._table import Table


class Join(Handle):
    """Local. Matches each row of `to` with the rows of `source` whose key equals its own.

    The tables may be the same. Keys are integer expressions, which each use works out afresh.
    """

    def __init__(self, to: Table, to_key: str, source: Table, source_key: str) -> None:
        context = to.context
        sides = to._handle, context._parse(to_key), to._other(source), context._parse(source_key)
        self._tables = to, source
        self._adopt(context, context._make(lib.join_create, *sides))

    def _destroy(self) -> None:
        lib.join_destroy(self._handle)

    def _usable(self) -> int:
        for table in self._tables:
            self.context._own(table, Table)
        return self._handle

    def reduce(self, how: str, value: str, field: str, where: str | None = None) -> None:
        """Collective. Reduces `value` over each row's matches, or over those that meet `where`,
        into a field of `to`. `how` is "sum", "count", "min", "max" or "id_of_least"."""
        context = self.context
        common = self._usable(), c.choose(c.REDUCTIONS, how, "how"), context._parse(value)
        if where is None:
            context._call(lib.join_reduce, *common, field)
        else:
            context._call(lib.join_reduce_where, *common, context._parse(where), field)

    def fetch(self, fields: Mapping[str, str]) -> None:
        """Collective. Fills each of these fields of `to` from the match's field that it maps to.
        Of several matches, a row gets the one with the lowest id; with none, it gets zeros."""
        sources, targets = c.strings(list(fields.values())), c.strings(list(fields))
        self.context._call(lib.join_fetch, self._usable(), len(fields), sources, targets)
