"""Kernels, compiled from C text."""

from __future__ import annotations

import ast
import ctypes
import inspect
import linecache
import os
import re
from collections.abc import Iterator
from pathlib import Path

from . import _structs as c
from ._context import Context, require_context
from ._library import lib, listed


class Kernel:
    """A kernel of a Module, for a table to launch."""

    def __init__(self, context: Context, name: str, pointer: int, is_step: bool) -> None:
        self.name = name
        self._context, self._pointer, self._is_step = context, pointer, is_step

    def __repr__(self) -> str:
        return f"<weft.Kernel {self.name!r}>"


def kernel_pointer(context: Context, kernel: Kernel, step: bool) -> int:
    """The pointer of an argument, which must be of the right kind and of this context."""
    if not isinstance(kernel, Kernel):
        raise TypeError(f"expected a Kernel of a Module, not {type(kernel).__name__}")
    if kernel._context is not context:
        raise ValueError(f"the kernel {kernel.name!r} was compiled for another context")
    if kernel._is_step != step:
        advice = "is not a step kernel" if step else "is a step kernel: use launch_step"
        raise TypeError(f"{kernel.name!r} {advice}")
    return kernel._pointer


class Module:
    """Collective. Compiles C text, or the file at a Path, for the context's device.

    Each kernel is then an attribute, and an item by its name. A compiler's errors name the line of
    the Python file in which the text stands; for generated text, `file` and `line` can say where it
    begins. `cache` is a directory, in place of $WEFT_CACHE or the default.
    """

    def __init__(
        self,
        context: Context,
        source: str | os.PathLike[str],
        *,
        file: str | None = None,
        line: int = 1,
        cache: str | os.PathLike[str] | None = None,
    ) -> None:
        require_context(context)
        with context.agree():
            if not isinstance(source, str):
                source, file = Path(source).read_text(), file or os.fspath(source)
            if file is None:
                file, line = _find(source) or ("<kernels>", line)
            directory = None if cache is None else os.fspath(cache)
            options = c.module_options(file=file, line=line, cache=directory)
        module = context._make(lib.module_compile, context._handle, source, ctypes.byref(options))
        self._kernels = {}
        for name in map(c.decode, listed(lib.module_name_at, module)):
            step = lib.module_step_kernel(module, name)
            pointer = step or lib.module_kernel(module, name)
            self._kernels[name] = Kernel(context, name, pointer, bool(step))

    def __getitem__(self, name: str) -> Kernel:
        return self._kernels[name]

    def __getattr__(self, name: str) -> Kernel:
        kernels = vars(self).get("_kernels", {})
        if name not in kernels:
            raise AttributeError(f"there is no kernel {name!r}, only: {', '.join(kernels)}")
        return kernels[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._kernels)

    def __repr__(self) -> str:
        return f"<weft.Module of {', '.join(self)}>"


def _callers_files() -> Iterator[str]:
    frame = inspect.currentframe()
    while frame:
        if os.path.dirname(frame.f_code.co_filename) != os.path.dirname(__file__):
            yield frame.f_code.co_filename
        frame = frame.f_back


def _find(text: str) -> tuple[str, int] | None:
    """Where the text begins, if it is a literal in a caller's file or in a notebook's cell."""
    cells = [name for name, entry in linecache.cache.items() if entry[1:2] == (None,)]
    for file in dict.fromkeys([*_callers_files(), *reversed(cells)]):
        lines = linecache.getlines(file)
        source = "".join(lines)
        try:
            nodes = ast.walk(ast.parse(source if "WEFT_" in source else ""))
        except (SyntaxError, ValueError):
            continue
        for node in nodes:
            if isinstance(node, ast.Constant) and node.value == text:
                opening = lines[node.lineno - 1].encode()[node.col_offset :]
                return file, node.lineno + bool(re.fullmatch(rb"""["']+\\\s*""", opening))
    return None
