"""DLPack's capsules, in both directions.

NumPy makes the capsules that go out, over an array that it never reads, and only their device is
changed here. So their deleters are C code that any thread may call, even while Python exits.
"""

from __future__ import annotations

import ctypes
import functools
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace
from typing import Any

import numpy as np

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
_KINDS = {0: "i", 1: "u", 2: "f", 6: "b"}
_READ_ONLY = 1


class _Tensor(ctypes.Structure):
    _fields_ = [
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    ]


class _Versioned(ctypes.Structure):
    _fields_ = [
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_ctx", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    ]


_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Description(np.ndarray):
    """An array that may lie on a GPU, and so must not be read, even by a debugger."""

    def __repr__(self) -> str:
        return f"<{self.dtype} memory of the shape {self.shape}>"

    __str__ = __repr__


def over(
    owner: Any,
    address: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    strides: tuple[int, ...] | None = None,
    read_only: bool = False,
) -> np.ndarray:
    """An array that describes memory on any device, and keeps its owner alive."""
    interface = {
        "version": 3,
        "data": (address, read_only),
        "shape": shape,
        "typestr": dtype.str,
        "strides": strides,
    }
    return np.asarray(SimpleNamespace(owner=owner, __array_interface__=interface)).view(
        _Description
    )


def _open(capsule: Any) -> tuple[_Tensor, int]:
    """The tensor inside, and its flags."""
    name = _name(capsule)
    if name == b"dltensor":
        return _Tensor.from_address(_pointer(capsule, name)), 0
    managed = _Versioned.from_address(_pointer(capsule, b"dltensor_versioned"))
    if managed.major != 1:
        raise BufferError(f"DLPack {managed.major} is not supported")
    return managed.tensor, managed.flags


def _ask(array: Any, max_version: tuple[int, int] | None, **options: Any) -> Any:
    try:
        return array.__dlpack__(max_version=max_version, **options)
    except TypeError:
        return array.__dlpack__(**options)


def export(array: np.ndarray, device: tuple[int, int], max_version: tuple[int, int] | None) -> Any:
    """A capsule for an array that describes memory on that device."""
    capsule = _ask(array, max_version)
    tensor, _ = _open(capsule)
    tensor.device_type, tensor.device_id = device
    if device[0] != CPU and not array.size:
        tensor.data = None
    return capsule


def describe(array: Any, stream: int | None) -> np.ndarray:
    """An array that describes another library's, whose pending work `stream` now waits for. The
    capsule is left unconsumed, so it frees its tensor itself."""
    capsule = _ask(array, (1, 0), **({} if stream is None else {"stream": stream}))
    tensor, flags = _open(capsule)
    if tensor.code not in _KINDS or tensor.lanes != 1:
        raise TypeError(f"weft cannot use an array of {getattr(array, 'dtype', 'this type')}")
    dtype = np.dtype(f"{_KINDS[tensor.code]}{tensor.bits // 8}")
    axes = range(tensor.ndim)
    shape = tuple(tensor.shape[axis] for axis in axes)
    if 0 in shape:
        return np.empty(shape, dtype)
    strides = tuple(tensor.strides[a] * dtype.itemsize for a in axes) if tensor.strides else None
    address = tensor.data + tensor.byte_offset
    return over(capsule, address, shape, dtype, strides, bool(flags & _READ_ONLY))


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def wait_for_gpu() -> None:
    """Waits for all libraries' streams. A failure is sticky, so weft's next call reports it."""
    _driver().cuCtxSynchronize()
