"""Sorting and searching users' arrays."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _structs as c
from . import _types
from ._arrays import Arguments, Array
from ._context import Context
from ._handle import Handle
from ._library import lib


def take_keys(
    arguments: Arguments, given: Any, by: str | None = None, written: bool = False
) -> tuple[Any, np.dtype]:
    """A weft_keys, and the type of a key."""
    array = arguments.take(given, "keys", flat=True, written=written)
    if by is None and array.dtype.names is None:
        return c.keys(
            type=_types.code(array.dtype), data=array.address, count=array.rows
        ), array.dtype
    members: Any = array.dtype.fields or {}
    if by not in members:
        raise ValueError(f"`by` must name a member of a structured array, and cannot be {by!r}")
    dtype, offset = members[by][:2]
    keys = c.keys(type=_types.code(dtype), data=array.address, count=array.rows, key_offset=offset)
    keys.record_bytes = array.dtype.itemsize
    return keys, dtype


def _carry(values: Array, rows: int) -> Any:
    if values.rows != rows:
        raise ValueError(f"there are {rows} keys, but {values.rows} values")
    size = values.width * values.dtype.itemsize
    return c.sort_options(values=values.address, sorted_values=values.address, value_bytes=size)


def sort(
    context: Context,
    keys: Any,
    values: Any = None,
    *,
    by: str | None = None,
    count: int | None = None,
    local: bool = False,
) -> int:
    """Collective, unless `local`. Sorts the arrays of all ranks as one, stably and in place.

    `keys` are numbers of 32 or 64 bits, or records whose member `by` is the key. The rows of
    `values` move with them. This rank brings the first `count` of its keys, by default all. It gets
    back an even share, for which its arrays must have room, and the result says how many.
    """
    with Arguments(context) as arguments:
        with arguments.checking(collective=not local):
            given, _ = take_keys(arguments, keys, by, written=True)
            room, options = given.count, c.sort_options()
            if values is not None:
                options = _carry(arguments.take(values, "values", written=True), room)
            if count is not None:
                if not 0 <= operator.index(count) <= room:
                    raise ValueError(f"count is {count}, but there are {room} keys")
                given.count = count
        share = ctypes.c_int64(given.count)
        common = context._handle, ctypes.byref(given), given.data, ctypes.byref(options)
        if local:
            context._call(lib.sort_local, *common)
        else:
            context._call(lib.sort, *common, room, ctypes.byref(share))
    return share.value


class Search(Handle):
    """Collective, unless `local`. Searches sorted keys: rank 0's, then rank 1's and so on.

    The keys are as for `sort`, and must not change while it is open. `index` makes queries several
    times faster, and `check` refuses keys that are not sorted.

    A `bound` is "lower", the number of keys below a query; "upper", the number not above it; or
    "count", the number equal to it. Answers are int64, in `out` or in a new array like the queries.
    """

    def __init__(
        self,
        context: Context,
        keys: Any,
        *,
        by: str | None = None,
        local: bool = False,
        index: bool = False,
        check: bool = False,
    ) -> None:
        self._keys, self._local = Arguments(context), local
        options = c.search_options(local=local, index=index, check=check)
        try:
            with self._keys.checking(collective=not local):
                given, self._dtype = take_keys(self._keys, keys, by)
            made = context._make(
                lib.search_create, context._handle, ctypes.byref(given), ctypes.byref(options)
            )
        except BaseException:
            self._keys.release()
            raise
        self._adopt(context, made)

    def _destroy(self) -> None:
        lib.search_destroy(self._handle)
        self._keys.release()

    def _ask(self, function: Callable[..., int], queries: Any, bound: str, out: Any) -> Any:
        handle, code = self._handle, c.choose(c.BOUNDS, bound, "bound")
        with Arguments(self.context) as arguments:
            with arguments.checking(collective=not self._local):
                asked = arguments.take(queries, "queries", dtype=self._dtype, flat=True)
                out, answers = arguments.result(out, asked.rows, np.int64, like=queries)
            self.context._call(function, handle, code, asked.address, asked.rows, answers.address)
        return out

    def query(self, queries: Any, bound: str = "lower", *, out: Any = None) -> Any:
        """Collective. Each rank brings queries of its own, and gets their answers."""
        return self._ask(lib.search_query, queries, bound, out)

    def shared(self, queries: Any, bound: str = "lower", *, out: Any = None) -> Any:
        """Collective. Every rank brings the same queries, which is quicker."""
        return self._ask(lib.search_shared, queries, bound, out)

    def dense(self, first: int, count: int, bound: str = "lower", *, out: Any = None) -> Any:
        """Collective. Like `shared`, for `count` whole numbers from `first`."""
        handle, code = self._handle, c.choose(c.BOUNDS, bound, "bound")
        with Arguments(self.context) as arguments:
            with arguments.checking(collective=not self._local):
                out, answers = arguments.result(out, count, np.int64)
            self.context._call(lib.search_dense, handle, code, first, count, answers.address)
        return out
