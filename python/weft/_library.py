"""Finding and loading libweft, and calling it with checked arguments."""

from __future__ import annotations

import ctypes
import itertools
import json
import operator
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from ._functions import I32, I64, SIGNATURES, U32, U64, D, S
from ._structs import decode, encode


def _open() -> ctypes.CDLL:
    here = Path(__file__).parent
    record = here / "build.json"
    built = json.loads(record.read_text()) if record.exists() else {}
    path = os.environ.get("WEFT_LIBRARY") or (built and str(here / built["library"]))
    if not path:
        raise ImportError("weft is not installed: use pip, or set WEFT_LIBRARY to a libweft.so")
    try:
        library = ctypes.CDLL(path)
        library.weft_version.restype = S
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot load weft's library: {error}. Load the modules that it was built with, "
            "or install weft again"
        ) from None
    found = decode(library.weft_version())
    if found != built.get("version", found):
        raise ImportError(f"this package is for weft {built['version']}, but {path} is {found}")
    return library


def _integer(kind: Any) -> Callable[[Any], int]:
    def convert(value: Any) -> int:
        number = operator.index(value)
        if kind(number).value != number:
            raise OverflowError(f"{number} is out of range")
        return number

    return convert


# ctypes alone would let integers wrap around, and cut a string at a NUL.
_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {
    S: encode,
    D: float,
    **{kind: _integer(kind) for kind in (I32, U32, I64, U64)},
}


def _bind(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    try:
        function = library[f"weft_{name}"]
    except AttributeError:
        raise ImportError(f"{library._name} is older than this package: no weft_{name}") from None
    function.restype, function.argtypes = result, arguments
    steps = [(at, _CONVERSIONS[kind]) for at, kind in enumerate(arguments) if kind in _CONVERSIONS]
    if not steps:
        return function

    def call(*given: Any) -> Any:
        values = list(given)
        for at, convert in steps:
            values[at] = convert(values[at])
        return function(*values)

    return call


def listed(at: Callable[..., Any], owner: Any) -> Iterator[Any]:
    """The results of a function such as weft_table_at, up to the first NULL."""
    return itertools.takewhile(bool, (at(owner, index) for index in itertools.count()))


def build_summary() -> str:
    """The libraries in this build and their versions, one "name: version" a line."""
    return decode(lib.build_summary())


library = _open()
lib = SimpleNamespace(**{name: _bind(name, *types) for name, types in SIGNATURES.items()})
version = decode(lib.version())
