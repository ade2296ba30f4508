"""Named values."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _structs as c
from . import _types
from ._library import lib, listed

if TYPE_CHECKING:
    from ._context import Context


class Values(Mapping[str, Any]):
    """A context's values. Each reads as a NumPy scalar, or if it has several numbers, an array.

    Every rank must hold the same. Checkpoints and the digest cover all but scratch.
    """

    def __init__(self, context: Context) -> None:
        self._context = context

    def set(
        self, name: str, value: ArrayLike, dtype: DTypeLike | None = None, *, scratch: bool = False
    ) -> None:
        """Local. Makes or replaces a value. Text is stored as bytes that end in a NUL."""
        if isinstance(value, str):
            value = np.frombuffer(value.encode() + b"\0", np.uint8)
        dtype = _types.nearest(np.asarray(value).dtype) if dtype is None else dtype
        data = _types.cast(value, dtype, f"the value {name!r}")
        flags = _types.flags(scratch=scratch)
        context, code = self._context, _types.code(dtype)
        context._call(
            lib.value_set, context._handle, name, code, data.size, flags, data.ctypes.data
        )

    def text(self, name: str) -> str:
        """A value that holds text."""
        data = np.atleast_1d(self[name])
        if data.dtype != np.uint8 or data[-1]:
            raise TypeError(f"the value {name!r} is not text")
        return c.decode(data[:-1].tobytes())

    def __setitem__(self, name: str, value: ArrayLike) -> None:
        """Like set, but a value that exists keeps its type and stays scratch if it is."""
        found = lib.value_find(self._context._handle, name)
        if found:
            scratch = bool(found[0].flags & c.FLAGS["scratch"])
            self.set(name, value, _types.DTYPES[found[0].type], scratch=scratch)
        else:
            self.set(name, value)

    def __getitem__(self, name: str) -> Any:
        found = isinstance(name, str) and lib.value_find(self._context._handle, name)
        if not found:
            raise KeyError(name)
        data = np.empty(found[0].count, _types.DTYPES[found[0].type])
        ctypes.memmove(data.ctypes.data, found[0].data, data.nbytes)
        return data[0] if data.size == 1 else data

    def __iter__(self) -> Iterator[str]:
        return iter([c.decode(v[0].name) for v in listed(lib.value_at, self._context._handle)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<weft.Values {dict(self)}>"
