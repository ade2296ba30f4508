"""C streams that write to Python's, so that a notebook shows a run's log and messages."""

from __future__ import annotations

import codecs
import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_ssize_t, c_void_p
from typing import Any, TextIO

_Write = ctypes.CFUNCTYPE(c_ssize_t, c_void_p, c_void_p, c_size_t)
_TAIL = 8192


class _Functions(ctypes.Structure):
    _fields_ = [("read", c_void_p), ("write", _Write), ("seek", c_void_p), ("close", c_void_p)]


_libc = ctypes.CDLL(None)
_fopencookie = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p, _Functions)(("fopencookie", _libc))
_fclose = ctypes.CFUNCTYPE(c_int, c_void_p)(("fclose", _libc))


class Output:
    """`file` is a FILE * within a `with` statement, and `tail` the end of what was written."""

    def __init__(self, target: TextIO | None) -> None:
        self._target, self.tail = target, ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._functions = _Functions(write=_Write(self._write))

    def _write(self, _: int, data: int, size: int) -> int:
        text = self._decoder.decode(ctypes.string_at(data, size))
        self.tail = (self.tail + text)[-_TAIL:]
        try:
            if self._target:
                self._target.write(text)
                self._target.flush()
        except (OSError, ValueError):
            return 0  # which the run reports
        return size

    def __enter__(self) -> Output:
        self.file = _fopencookie(None, b"w", self._functions)
        if not self.file:
            raise MemoryError
        return self

    def __exit__(self, *_: Any) -> None:
        _fclose(self.file)
