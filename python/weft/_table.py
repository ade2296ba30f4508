"""Tables: rows spread over the ranks, with typed fields found by name."""

from __future__ import annotations

import ctypes
import warnings
import zlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _box, _frames, _types
from . import _structs as c
from ._arrays import Arguments
from ._box import Box
from ._context import Context, require_context
from ._errors import ArgumentError
from ._handle import Handle
from ._keys import take_keys
from ._library import lib, listed
from ._module import Kernel, kernel_pointer
from ._types import Field
from ._view import View

if TYPE_CHECKING:
    import pandas

    from ._space import Space
    from ._streams import Streams


class Summary(NamedTuple):
    """An expression over the rows of all ranks. The sum is exact, and rounded once."""

    sum: float
    min: float
    max: float
    rows: int


def before_moving(context: Context, tables: Iterable[Table | None]) -> None:
    """Precedes a collective call that may move the rows of these tables; None stands for all."""
    try:
        for table in tables:
            context._loans.end(table)
    except Exception:
        # This answers the agreement that opens the other ranks' call.
        with context.agree():
            raise


def _require_same(context: Context, what: str, value: Any) -> None:
    text = repr(value).encode()
    context._call(lib.require_same, context._handle, what, text, len(text))


def _checksums(arrays: dict[str, np.ndarray]) -> list[tuple[int, int]]:
    return [(len(arrays[name]), zlib.crc32(arrays[name].ravel().data)) for name in sorted(arrays)]


def _alike(context: Context, arrays: dict[str, np.ndarray]) -> bool:
    """Collective. Whether all ranks have the same arrays."""
    try:
        _require_same(context, "the rows", _checksums(arrays))
    except ArgumentError:
        return False
    return True


class Table(Handle):
    """Local. Finds the table of this name, or makes an empty one. With `box`, it gets positions.

    Checkpoints and the digest cover every named table. One without a name is left out of them, and
    lasts while it is referred to. Even splits give ranks whole blocks of `granule` rows.

    Every rank must declare the same fields. Expressions are text, such as "v += dt * f / m".
    """

    name: str | None

    def __new__(cls, context: Context, name: str | None = None, **_: Any) -> Table:
        require_context(context)
        known = context._tables.get(name or "")
        return super().__new__(cls) if known is None else known

    def __init__(
        self, context: Context, name: str | None = None, *, box: Box | None = None, granule: int = 0
    ) -> None:
        options = c.table_options(granule=granule)
        self._open(context, name, lib.table_open, ctypes.byref(options))
        if box is not None:
            self.add_position(box)

    def _open(
        self, context: Context, name: str | None, how: Callable[..., int], *more: Any
    ) -> None:
        pointer = context._make(how, context._handle, name, *more)
        if self._pointer is not None:
            return
        self.name = name
        self._space: Space | None = None
        self._attached: dict[str, Arguments] = {}
        self._partners: dict[str, Table | None] = {}
        self._adopt(context, pointer, held=name is not None)
        if name is not None:
            context._tables[name] = self

    def _destroy(self) -> None:
        if self._space is not None:
            self._space.close()
        self.context._loans.settle(self.context)
        self.context._loans.end(self, last=True)
        lib.table_destroy(self._handle)
        self.context._tables.pop(self.name or "", None)
        self.context._loans.attached -= len(self._attached)
        self._attached = {}

    def _move(self, function: Callable[..., int], *arguments: Any) -> None:
        """A collective call on this table that may move its rows, or those of its space."""
        handle = self._handle
        before_moving(self.context, self._space.tables if self._space else [self])
        self.context._call(function, handle, *arguments)

    def _call(self, function: Callable[..., int], *arguments: Any) -> None:
        self.context._call(function, self._handle, *arguments)

    def _field(self, name: str) -> Any:
        found = isinstance(name, str) and lib.table_field(self._handle, name)
        if not found:
            raise KeyError(f"there is no field {name!r}, only: {', '.join(self.fields)}")
        return found.contents

    def __repr__(self) -> str:
        if self._pointer is None:
            return "<weft.Table, closed>"
        name = f" {self.name!r}" if self.name else ""
        return f"<weft.Table{name} of {self.total} rows: {', '.join(self.fields)}>"

    # Fields

    @property
    def fields(self) -> dict[str, Field]:
        """The fields, in name order."""
        found = listed(lib.table_field_at, self._handle)
        return {c.decode(field[0].name): _types.describe(field[0]) for field in found}

    def add(
        self,
        name: str,
        dtype: DTypeLike,
        width: int = 1,
        *,
        scratch: bool = False,
        ghost: bool = False,
        recomputed: bool = False,
    ) -> None:
        """Local. Adds a field of zeros. If it exists with this type and width, sets its flags.

        Checkpoints and the digest leave `scratch` out. Neighbours can read a `ghost` field. A
        `recomputed` one is undefined after each update of the space.
        """
        code, known = _types.code(dtype), lib.table_field(self._handle, name)
        if known and known[0].type != code:
            self.context._loans.end(self, name)
        flags = _types.flags(scratch=scratch, ghost=ghost, recomputed=recomputed)
        self._call(lib.table_add, name, code, width, flags)

    def attach(self, name: str, array: Any) -> None:
        """Local. Adds a field over your own array on the context's device, with no copy. The table
        cannot then outgrow the array or join a space. `resize` says how many rows are in use."""
        holder = Arguments(self.context)
        given = holder.take(array, name, written=True, copy=False)
        code = _types.code(given.dtype)
        self._call(lib.table_attach, name, code, given.width, given.address, given.rows)
        self._attached[name] = holder
        self.context._loans.attached += 1
        self.context._loans.in_use = True

    def remove(self, name: str) -> None:
        """Local. Removes a field, or a set of links."""
        for field in self.fields:
            if field == name or field.startswith(f"{name}."):
                self.context._loans.end(self, field)
        self._call(lib.table_remove, name)
        self._partners.pop(name, None)
        if self._attached.pop(name, None):
            self.context._loans.attached -= 1

    @property
    def box(self) -> Box | None:
        """The present box, or None if the table has no positions."""
        box = lib.table_box_2(self._handle)
        return _box.from_c(box[0]) if box else None

    def add_position(self, box: Box) -> None:
        """Local. Adds the field "position". A table that has it refuses another box."""
        self.context._loans.end(self)
        self._call(lib.table_add_position, ctypes.byref(_box.to_c(box)))

    def reshape(self, box: Box) -> None:
        """Local. Gives the box other bounds and tilts. The rows deform with it."""
        self._call(lib.table_reshape, ctypes.byref(_box.to_c(box)))

    # Rows

    @property
    def rows(self) -> int:
        """On this rank."""
        return lib.table_rows(self._handle)

    @property
    def total(self) -> int:
        """The rows on all ranks."""
        return lib.table_total(self._handle)

    def first(self) -> int:
        """Collective. The global position of this rank's first row."""
        first = ctypes.c_int64()
        self._call(lib.table_first, ctypes.byref(first))
        return first.value

    def resize(self, rows: int) -> None:
        """Collective; `rows` is this rank's own. Keeps the leading rows. New ones are zero."""
        self._move(lib.table_resize, rows)

    def generate(self, total: int) -> None:
        """Collective. Replaces the rows by zeros, split evenly, with an "id" that counts from 1."""
        self._move(lib.table_generate, total)

    def append(self, count: int) -> None:
        """Collective. Adds `count` rows of zeros, in all, to the end."""
        self._move(lib.table_append, count)

    def rebalance(self) -> None:
        """Collective. Splits the rows evenly over the ranks, keeping their order."""
        self._move(lib.table_rebalance)

    def check_ids(self) -> None:
        """Collective. After writing ids: refuses duplicates, and numbers births from above them."""
        self._call(lib.table_check_ids)

    def allow_turnover(self) -> None:
        """Local. Lets kernels call weft_die and weft_bear."""
        self._call(lib.table_allow_turnover)

    def turnover(self) -> tuple[int, int]:
        """Collective. Carries out the births and deaths that kernels asked for, and counts them."""
        births, deaths = ctypes.c_int64(), ctypes.c_int64()
        self._move(lib.table_turnover, ctypes.byref(births), ctypes.byref(deaths))
        return births.value, deaths.value

    def sort(self, key: Any) -> None:
        """Collective. Sorts the rows stably over all ranks, by a field, an expression, or an array
        with a key for each of this rank's rows."""
        if isinstance(key, str) and key in self.fields:
            return self._move(lib.table_sort, key)
        if isinstance(key, str):
            return self._move(lib.expr_sort, self.context._parse(key))
        with Arguments(self.context) as arguments:
            with arguments.checking(collective=True):
                keys, _ = take_keys(arguments, key)
            self._move(lib.table_sort_by, ctypes.byref(keys))

    # NumPy and pandas

    def _host_type(self, name: str, raw: bool) -> np.dtype:
        scaled = name == "position" and not raw and lib.table_box_2(self._handle)
        return np.dtype(np.float64) if scaled else _types.DTYPES[self._field(name).type]

    def read(self, name: str, *, raw: bool = False) -> np.ndarray:
        """Local. A copy of this rank's rows of a field, with a second axis if it is wider than 1.
        "position" is in the box's units, or if `raw`, in fixed point."""
        shape = _types.shape(self.rows, self._field(name).width)
        array = np.empty(shape, self._host_type(name, raw))
        self._call(lib.table_read, name, _types.code(array.dtype), 0, len(array), array.ctypes.data)
        return array

    def write(self, name: str, values: ArrayLike, *, raw: bool = False) -> None:
        """Local. The reverse of `read`. The values are broadcast to this rank's rows."""
        shape = _types.shape(self.rows, self._field(name).width)
        array = _types.cast(values, self._host_type(name, raw), repr(name))
        try:
            array = array[:, 0] if array.shape == (*shape, 1) else array
            array = np.ascontiguousarray(np.broadcast_to(array, shape))
        except ValueError:
            raise ValueError(f"{name!r} has the shape {shape}, not {array.shape}") from None
        self._call(
            lib.table_write, name, _types.code(array.dtype), 0, len(array), array.ctypes.data
        )

    def view(self, name: str) -> View:
        """Local. The field without a copy, for CuPy, PyTorch or NumPy."""
        return View(self, name)

    def to_pandas(self, *names: str) -> pandas.DataFrame:
        """Local. A frame of this rank's rows, of these fields or of all."""
        return _frames.to_frame({name: self.read(name) for name in names or self.fields})

    def assign(self, data: Any, *, whole: bool | None = None) -> None:
        """Collective. Replaces the rows by a dict of arrays, a structured array or a frame.

        Each rank gives its own rows. With `whole`, each gives all the rows, which must be the same
        everywhere, and keeps its share. Equal rows from all ranks get a warning unless `whole` is
        True or False.

        Missing fields are added with the data's types, and those that the data lacks are zero. If
        the table has positions or ids and the data has no "id", the rows are numbered from 1.
        """
        self._assign(data, whole)

    def _assign(self, data: Any, whole: bool | None) -> None:
        context = self.context
        with context.agree():
            known = self.fields
            arrays = {n: self._convert(n, v, known) for n, v in _frames.to_fields(data).items()}
            lengths = {len(array) for array in arrays.values()}
            if len(lengths) > 1:
                raise ValueError(f"the fields differ in length: {sorted(lengths)}")
        layout = sorted((n, a.dtype.str, a.shape[1]) for n, a in arrays.items())
        _require_same(context, "the names, types or widths of the fields", layout)
        _require_same(context, "the argument `whole`", whole)
        rows, doubts = lengths.pop(), []
        if whole and context.ranks > 1:
            _require_same(context, "the rows that are given with whole=True", _checksums(arrays))
            first, end = (rows * (context.rank + at) // context.ranks for at in (0, 1))
            arrays, rows = {name: array[first:end] for name, array in arrays.items()}, end - first
        elif whole is None and context.ranks > 1 and _alike(context, arrays) and rows:
            doubts.append(
                f"all {context.ranks} ranks gave the same {rows} rows, which makes "
                f"{context.ranks * rows}: pass whole=True to share them out, or whole=False to "
                "keep the copies"
            )
        if self.box and "position" not in arrays and {"x", "y"} <= arrays.keys():
            doubts.append(
                "'x' and 'y' are ordinary fields, so all rows lie at one point: coordinates go in "
                "'position', or in the columns 'position[0]', 'position[1]' and so on"
            )
        with context.agree():
            for doubt in doubts if context.rank == 0 else ():
                warnings.warn(doubt, stacklevel=3)
            for name in sorted(arrays.keys() - known.keys()):
                self.add(name, arrays[name].dtype, arrays[name].shape[1])
        self.resize(0)
        self.resize(rows)
        if "id" not in arrays and ("id" in known or self.box):
            arrays["id"] = np.arange(self.rows, dtype=np.uint64) + np.uint64(self.first() + 1)
        with context.agree():
            if "id" in arrays and "id" not in self.fields:
                self.add("id", np.uint64)
            for name in sorted(arrays):
                self.write(name, arrays[name])
        if "id" in arrays:
            self.check_ids()

    def _convert(self, name: str, values: Any, known: dict[str, Field]) -> np.ndarray:
        if name in known:
            dtype = self._host_type(name, raw=False)
        elif name == "id":
            dtype = np.dtype(np.uint64)
        else:
            try:
                dtype = _types.nearest(np.asarray(values).dtype)
            except TypeError as error:
                raise TypeError(f"{name!r} cannot be a field: {error}") from None
        array = _types.cast(values, dtype, repr(name))
        if name in known and array.shape == (0,):
            return array.reshape(0, known[name].width)
        array = array[:, None] if array.ndim == 1 else array
        if array.ndim != 2 or (name in known and array.shape[1] != known[name].width):
            wanted = f"(rows, {known[name].width})" if name in known else "(rows,) or (rows, width)"
            raise ValueError(f"{name!r} must have the shape {wanted}, not {np.shape(values)}")
        return array

    # Kernels

    def _other(self, other: Table | None) -> int:
        return self._handle if other is None else self.context._own(other, Table)

    def launch(self, kernel: Kernel) -> None:
        """Local. Runs the kernel for each row. A later collective call reports errors."""
        self._call(lib.launch, kernel_pointer(self.context, kernel, step=False))

    def launch_neighbours(self, kernel: Kernel, other: Table | None = None) -> None:
        """Collective. Runs a kernel that visits each row's neighbours, in this table or `other`."""
        pointer = kernel_pointer(self.context, kernel, step=False)
        self._call(lib.launch_neighbours, self._other(other), pointer)

    def launch_step(self, kernel: Kernel, other: Table | None = None) -> None:
        """Collective. Runs a step kernel, which sees what this table or `other` shows."""
        pointer = kernel_pointer(self.context, kernel, step=True)
        self._call(lib.launch_step, self._other(other), pointer)

    # Expressions

    def transform(self, assignments: str, streams: Streams | None = None) -> None:
        """Local, or collective with `streams` to draw from. Carries them out on every row."""
        source = None if streams is None else streams._before_use(self.context)
        self._call(lib.expr_transform, self.context._parse(assignments), source)

    def evaluate(self, expression: str, out: Any = None) -> Any:
        """Local. The result for each of this rank's rows, in `out` or in a new NumPy array."""
        parsed, code = self.context._parse(expression), ctypes.c_int()
        self._call(lib.expr_type, parsed, ctypes.byref(code))
        with Arguments(self.context) as arguments:
            dtype = _types.DTYPES[code.value] if out is None else None
            out, result = arguments.result(out, self.rows, dtype)
            self._call(lib.expr_evaluate, parsed, _types.code(result.dtype), result.address)
        return out

    def select(self, condition: str) -> np.ndarray:
        """Local. The numbers of this rank's rows that meet the condition."""
        parsed, count = self.context._parse(condition), ctypes.c_int64()
        with Arguments(self.context) as arguments:
            out, result = arguments.result(None, self.rows, np.uint32)
            self._call(lib.expr_select, parsed, result.address, ctypes.byref(count))
        return out[: count.value]

    def reduce(self, expression: str, where: str | None = None) -> Summary:
        """Collective. Reduces over the rows of all ranks, or over those that meet `where`."""
        parsed, result = self.context._parse(expression), c.summary()
        if where is None:
            self._call(lib.expr_reduce, parsed, ctypes.byref(result))
        else:
            condition = self.context._parse(where)
            self._call(lib.expr_reduce_where, parsed, condition, ctypes.byref(result))
        return Summary(result.sum, result.min, result.max, result.count)

    def scan(self, term: str, *, before: str | None = None, through: str | None = None) -> float:
        """Collective. Puts the sum of `term` over the earlier rows in the field `before`, and that
        with the row's own in `through`. Gives the total."""
        total = ctypes.c_double()
        self._call(lib.expr_scan, self.context._parse(term), before, through, ctypes.byref(total))
        return total.value

    def filter(self, condition: str) -> None:
        """Collective. Keeps the rows that meet the condition, in order and on their ranks."""
        self._move(lib.expr_filter, self.context._parse(condition))

    def repeat(self, copies: str) -> None:
        """Collective. Replaces each row by that many copies of it."""
        self._move(lib.expr_repeat, self.context._parse(copies))

    def bear(self, children: str, into: Table | None = None) -> None:
        """Collective. For each row, adds that many children to the end of this table or `into`."""
        target = self._other(into)
        before_moving(self.context, [into or self])
        self._move(lib.expr_bear, self.context._parse(children), target)
