"""Element types, and NumPy's arrays on their way to C."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._structs import FLAGS, TYPES

DTYPES = {code: np.dtype(f"{name[0]}{int(name[1:]) // 8}") for name, code in TYPES.items()}
_CODES = {dtype: code for code, dtype in DTYPES.items()}


class Field(NamedTuple):
    """The declaration of a field."""

    dtype: np.dtype
    width: int
    scratch: bool
    ghost: bool
    recomputed: bool


def describe(field: Any) -> Field:
    """From a weft_field or a weft_file_field."""
    flags = {name: bool(field.flags & bit) for name, bit in FLAGS.items()}
    return Field(DTYPES[field.type], field.width, **flags)


def flags(**wanted: bool) -> int:
    return sum(FLAGS[name] for name in wanted if wanted[name])


def code(dtype: DTypeLike) -> int:
    """The weft_type."""
    if dtype is None or np.dtype(dtype) not in _CODES:
        raise TypeError(f"weft has integers of 8 to 64 bits, float32 and float64, not {dtype}")
    return _CODES[np.dtype(dtype)]


def nearest(dtype: np.dtype) -> np.dtype:
    """The type that stores an array's numbers."""
    return np.dtype(np.uint8) if dtype.kind == "b" else DTYPES[code(dtype.newbyteorder("="))]


def shape(rows: int, width: int) -> tuple[int, ...]:
    return (rows,) if width == 1 else (rows, width)


def cast(values: ArrayLike, dtype: DTypeLike, what: str) -> np.ndarray:
    """A contiguous array of that type. Floats may be rounded; integers must keep their values."""
    given = np.asarray(values)
    if given.dtype.kind not in "biuf":
        raise TypeError(f"{what} must be numbers, not {given.dtype}")
    with np.errstate(invalid="ignore"):
        result = np.asarray(given, dtype, order="C")
    if result.dtype.kind == "f" or result.dtype == given.dtype:
        return result
    if given.dtype.kind == "f" and isinstance(values, (list, tuple)):
        # NumPy makes floats of a list that has integers on both sides of 2^63.
        given = np.array(values, object)
        result = given.astype(dtype)
    if not np.array_equal(result, given):
        raise ValueError(f"{what} has a number that {result.dtype} cannot hold")
    return result
