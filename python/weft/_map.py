"""Expressions over users' arrays."""

from __future__ import annotations

from typing import Any

from . import _structs as c
from . import _types
from ._arrays import Arguments
from ._context import Context
from ._library import lib


def map_arrays(context: Context, expression: str, *inputs: Any, out: Any = None) -> Any:
    """Local. The expression for each element, with the inputs as _1, _2 and so on. The result is
    cast into `out`, which may be an input, or into a new array like the first input."""
    if not inputs:
        raise TypeError("map_arrays needs at least one input")
    parsed = context._parse(expression)
    with Arguments(context) as arguments:
        arrays = [arguments.take(array, "an input", flat=True) for array in inputs]
        first = arrays[0]
        if any(array.rows != first.rows for array in arrays):
            raise ValueError(f"the inputs differ in length: {[array.rows for array in arrays]}")
        dtype = first.dtype if out is None else None
        out, result = arguments.result(out, first.rows, dtype, like=inputs[0])
        *sources, target = (
            c.expr_array(type=_types.code(array.dtype), data=array.address)
            for array in (*arrays, result)
        )
        given = (c.expr_array * len(sources))(*sources)
        context._call(lib.expr_map, context._handle, parsed, first.rows, len(given), given, target)
    return out
