"""Lending a field's memory to other libraries.

Each array that is made from a view holds a loan. Before any call that may move a table's rows, its
loans are ended: the table goes on in a copy of those fields, and the loans own the old memory.
"""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from . import _dlpack, _types
from ._library import lib

if TYPE_CHECKING:
    from ._context import Context
    from ._table import Table


class _Detached:
    """The memory that a field had. Freeing it involves no context."""

    def __init__(self, pointer: int | None, attached: Any) -> None:
        self._pointer, self._attached, self._free = pointer, attached, lib.detached_free

    def __del__(self) -> None:
        self._free(self._pointer)


class _Loan:
    """One field's present memory, which keeps its table alive until it is detached."""

    def __init__(self, table: Table) -> None:
        self.owner: Table | _Detached = table


class Loans:
    """All the memory that a context shares with other libraries."""

    def __init__(self) -> None:
        self._open: weakref.WeakValueDictionary[tuple[int, str], _Loan]
        self._open = weakref.WeakValueDictionary()
        self.attached = 0  # arrays of the user's that are fields
        self.in_use = False  # other libraries may have queued work on such memory

    def lend(self, table: Table, name: str) -> _Loan:
        self.in_use = True
        return self._open.setdefault((table._handle, name), _Loan(table))

    def settle(self, context: Context) -> bool:
        """Waits for other libraries' work, and says whether they can still queue more."""
        if self.in_use:
            if context._on_gpu:
                _dlpack.wait_for_gpu()
            self.in_use = bool(self._open or self.attached)
        return self.in_use

    def end(self, table: Table | None = None, name: str | None = None, last: bool = False) -> None:
        """Ends the loans of a field, a table or all tables; `last` if it is to be destroyed."""
        if not self.in_use:
            return
        for key, loan in list(self._open.items()):
            owner = loan.owner
            if isinstance(owner, _Detached) or table not in (None, owner):
                continue
            if name in (None, key[1]):
                pointer = owner.context._make(lib.table_detach, *key, last)
                loan.owner = _Detached(pointer, owner._attached.get(key[1]))
                del self._open[key]


class View:
    """This rank's rows of a field, for any library's from_dlpack, or on the CPU for np.asarray.

    Such an array shares the field's memory until a call that may move the table's rows, or the end
    of a model's callback. From then on it has that memory to itself, and no longer follows the
    field: make another from the same view. "position" is in fixed point.
    """

    def __init__(self, table: Table, name: str) -> None:
        table._field(name)
        self._table, self._name = table, name

    @property
    def shape(self) -> tuple[int, ...]:
        return _types.shape(self._table.rows, self._table._field(self._name).width)

    @property
    def dtype(self) -> np.dtype:
        return _types.DTYPES[self._table._field(self._name).type]

    def _lend(self) -> np.ndarray:
        table = self._table
        table.context._wait()
        if not table.rows:
            return np.empty(self.shape, self.dtype)
        loan = table.context._loans.lend(table, self._name)
        address = table._field(self._name).data
        return _dlpack.over(loan, address, self.shape, self.dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._table.context._dlpack_device

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """The context's work is waited for, so the memory is ready on any stream."""
        own, host = self.__dlpack_device__(), (_dlpack.CPU, 0)
        wanted = own if dl_device is None else tuple(dl_device)
        if wanted == own and not copy:
            return _dlpack.export(self._lend(), own, max_version)
        if wanted != host or copy is False:
            raise BufferError("a view can be shared on its own device, or copied to the host")
        return _dlpack.export(self._table.read(self._name, raw=True), host, max_version)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if self._table.context._on_gpu:
            raise TypeError(
                "this field is on a GPU: use Table.read, or from_dlpack of CuPy or torch"
            )
        converts = dtype is not None and np.dtype(dtype) != self.dtype
        if converts and copy is False:
            raise ValueError(f"the field is {self.dtype}, so {dtype} needs a copy")
        return np.array(self._lend(), dtype) if copy or converts else np.asarray(self._lend())

    def __repr__(self) -> str:
        return f"<weft.View of {self._name!r}>"
