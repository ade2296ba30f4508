"""Users' arrays as arguments and results of a call.

Contiguous arrays on the context's device are used where they lie. Other host arrays are copied to
the device for the call, and back if it writes them.
"""

from __future__ import annotations

import contextlib
import math
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import _dlpack, _types
from ._context import Context
from ._library import lib


class Array(NamedTuple):
    """An argument in device memory."""

    address: int | None
    dtype: np.dtype
    shape: tuple[int, ...]

    @property
    def rows(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])


def _locate(context: Context, array: Any, what: str) -> tuple[np.ndarray, bool]:
    """A description of an array, and whether it is on a GPU."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return np.asarray(array), False
    kind, index = array.__dlpack_device__()
    if kind in (_dlpack.CPU, _dlpack.PINNED):
        return _dlpack.describe(array, None), False
    usable = kind == _dlpack.MANAGED or (kind, index) == context._dlpack_device
    if not (context._on_gpu and usable):
        raise ValueError(
            f"{what} is on another device than the context, which is on {context.device}"
        )
    return _dlpack.describe(array, context.stream), True


def _empty_like(like: Any, rows: int, dtype: np.dtype) -> Any:
    """An array from the library that `like` came from, if that is CuPy or PyTorch."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(like, torch.Tensor):
        return torch.empty(rows, dtype=getattr(torch, dtype.name), device=like.device)
    if cupy and isinstance(like, cupy.ndarray):
        return cupy.empty(rows, dtype)
    return np.empty(rows, dtype)


class Arguments:
    """The arrays of one call, which goes inside a `with` statement. Results are complete after."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._alive: list[np.ndarray] = []
        self._copies: list[int | None] = []
        self._written: list[tuple[np.ndarray, int | None]] = []

    def checking(self, collective: bool) -> contextlib.AbstractContextManager[None]:
        """Each rank brings its own arrays, so one that refuses them must tell the others."""
        return self._context.agree() if collective else contextlib.nullcontext()

    def take(
        self,
        given: Any,
        what: str,
        *,
        dtype: DTypeLike | None = None,
        flat: bool = False,
        written: bool = False,
        copy: bool = True,
    ) -> Array:
        """With `dtype`, numbers on the host are converted, unless they are to be written."""
        context = self._context
        array, on_gpu = _locate(context, given, what)
        is_array = isinstance(given, np.ndarray) or hasattr(given, "__dlpack__")
        if written and not (is_array and array.flags.writeable):
            raise TypeError(f"{what} must be a writable array")
        if dtype is not None and array.dtype != dtype:
            if on_gpu or written:
                raise TypeError(f"{what} must be {np.dtype(dtype)}, not {array.dtype}")
            array = _types.cast(array if is_array else given, dtype, what)
        if array.dtype.hasobject:
            raise TypeError(f"{what} must be numbers, not Python objects")
        if array.ndim == 0 or (flat and array.ndim > 1):
            raise ValueError(f"{what} cannot have the shape {array.shape}")
        self._alive.append(array)
        if on_gpu == context._on_gpu and array.flags.c_contiguous and array.flags.aligned:
            address = array.ctypes.data if array.size else None
        elif on_gpu or not copy:
            raise ValueError(f"{what} must be contiguous, and on the context's {context.device}")
        else:
            address = self._upload(np.ascontiguousarray(array))
            if written:
                self._written.append((array, address))
        return Array(address, array.dtype, array.shape)

    def result(
        self, out: Any, rows: int, dtype: DTypeLike | None, like: Any = None
    ) -> tuple[Any, Array]:
        """The user's `out`, checked, or else a new array."""
        if out is None:
            out = _empty_like(like, rows, np.dtype(dtype))
        array = self.take(out, "out", dtype=dtype, flat=True, written=True)
        if array.rows != rows:
            raise ValueError(f"out must have {rows} elements, not {array.rows}")
        return out, array

    def _upload(self, array: np.ndarray) -> int | None:
        context = self._context
        address = context._make(lib.alloc, context._handle, array.nbytes)
        self._copies.append(address)
        context._call(lib.upload, context._handle, address, array.ctypes.data, array.nbytes)
        return address

    def release(self) -> None:
        while self._copies:
            lib.free(self._context._handle, self._copies.pop())
        self._alive.clear()

    def __enter__(self) -> Arguments:
        return self

    def __exit__(self, raised: Any, *_: Any) -> None:
        context = self._context
        try:
            if raised:
                return
            context._wait()
            for array, address in self._written:
                host = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
                context._call(lib.download, context._handle, host.ctypes.data, address, host.nbytes)
                if host is not array:
                    array[...] = host
        finally:
            self.release()
