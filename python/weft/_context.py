"""A context: the ranks, each rank's device, and the transport between them."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from . import _dlpack, _mpi
from . import _structs as c
from ._errors import BY_STATUS, Error, LostError, status_of
from ._handle import Closable, Handle
from ._library import lib, listed
from ._values import Values
from ._view import Loans

if TYPE_CHECKING:
    from mpi4py import MPI

    from ._table import Table

H = TypeVar("H", bound=Handle)

_open: weakref.WeakSet[Context] = weakref.WeakSet()
_abandoned: list[Context] = []


class ContextInfo(NamedTuple):
    """What a context runs on, as in weft_context_info."""

    device_name: str
    device_index: int
    transport: str
    notice: str
    memory_held: int
    memory_peak: int


class Spread(NamedTuple):
    """One figure: this rank's, and over all ranks."""

    own: float
    min: float
    mean: float
    max: float


class Context(Closable):
    """Collective over `comm`, which is COMM_WORLD by default. MPI is started if need be.

    `device` is "auto", "cpu" or "cuda", and `transport` is "auto", "nccl", "mpi" or "staged".
    `stream` is the address of a CUDA stream to work on, which must outlive the context. `timeout`
    is in seconds, and the sizes are in bytes; 0 gives the defaults of weft_context_options.

    Use it in a `with` statement, or close it. It belongs to one thread at a time.
    """

    comm: MPI.Intracomm
    """A communicator of the context's ranks."""
    rank: int
    ranks: int
    device: str
    """Either "cpu" or "cuda"."""

    def __init__(
        self,
        comm: MPI.Intracomm | None = None,
        *,
        device: str = "auto",
        transport: str = "auto",
        stream: int | None = None,
        timeout: float = 0,
        message_bytes: int = 0,
        memory_limit: int = 0,
    ) -> None:
        options = c.context_options(
            device=c.choose(c.DEVICES, device, "device"),
            transport=c.choose(c.TRANSPORTS, transport, "transport"),
            stream=stream,
            timeout=timeout,
            message_bytes=message_bytes,
            memory_limit=memory_limit,
        )
        comm = _mpi.communicator(comm, ["--device", device])
        _close_abandoned()
        made = ctypes.c_void_p()
        status = lib.context_create(_mpi.handle(comm), ctypes.byref(options), ctypes.byref(made))
        if status:
            error = _error(made.value, status)
            lib.context_destroy(made)
            raise error
        self._begin(made.value, comm, owned=True)
        _open.add(self)

    @classmethod
    def _of_run(cls, pointer: int) -> Context:
        context = cls.__new__(cls)
        context._begin(pointer, _mpi.borrow(lib.comm(pointer)), owned=False)
        return context

    def _begin(self, pointer: int | None, comm: MPI.Intracomm, owned: bool) -> None:
        info = lib.context_describe(pointer).contents
        self.comm, self.rank, self.ranks = comm, lib.rank(pointer), lib.ranks(pointer)
        self.device = c.name_of(c.DEVICES, info.device)
        self._on_gpu = self.device == "cuda"
        self._dlpack_device = (
            (_dlpack.CUDA, info.device_index) if self._on_gpu else (_dlpack.CPU, 0)
        )
        self._owned = owned
        self._handles: weakref.WeakSet[Handle] = weakref.WeakSet()
        self._held: set[Handle] = set()
        self._garbage: list[Handle] = []
        self._series: list[Handle] = []  # in an order that all ranks share
        self._tables: dict[str, Table] = {}
        self._loans = Loans()
        self._pointer = pointer

    def close(self) -> None:
        """Collective. Finishes pending files, and destroys the context and all that it holds."""
        if self._pointer is None:
            return
        if not self._owned:
            raise ValueError("a run closes its own context")
        with contextlib.ExitStack() as stack:
            stack.callback(self._destroy)
            if not _mpi.has_ended():
                for series in self._series:
                    stack.callback(series.close)

    def __exit__(self, *raised: Any) -> None:
        if self._may_close_after(raised[1]):
            self.close()

    def _may_close_after(self, error: BaseException | None) -> bool:
        """After an exception of this rank's own, the others would never join in."""
        return error is None or _mpi.is_shared(error, self.ranks)

    def __del__(self) -> None:
        if self._pointer is not None and self._owned and self.ranks == 1:
            _abandoned.append(self)

    def _destroy(self) -> None:
        pointer = self._pointer
        self._end()
        lib.context_destroy(pointer)

    def _end(self) -> None:
        """Cuts every tie to the C context, which is destroyed next."""
        self._loans.settle(self)
        for handle in [*self._handles, *self._held, *self._garbage]:
            if handle._pointer is not None:
                handle._outlive()
        self._garbage.clear()
        self._tables.clear()
        self._pointer = None
        if not self._owned:
            _mpi.give_back(self.comm)

    def _check(self, status: int) -> None:
        if status:
            raise _error(self._pointer, status)

    def _call(self, function: Callable[..., int], *arguments: Any) -> None:
        """Calls a function that gives a status. While other libraries share memory with this
        context, their work comes before the call's, and the call's before their next."""
        shared = self._loans.settle(self)
        self._check(function(*arguments))
        if shared:
            self._wait()

    def _make(self, function: Callable[..., int], *arguments: Any) -> int | None:
        """Calls a function whose last argument takes a new pointer."""
        made = ctypes.c_void_p()
        self._call(function, *arguments, ctypes.byref(made))
        return made.value

    def _wait(self) -> None:
        """Local. Waits for the context's stream."""
        if self._on_gpu:
            self._check(lib.download(self._handle, None, None, 0))

    def _own(self, given: H, kind: type[H]) -> int:
        """The pointer of an argument, which must be of this kind and of this context."""
        if not isinstance(given, kind):
            raise TypeError(f"expected a {kind.__name__}, not {type(given).__name__}")
        pointer = given._handle
        if given.context is not self:
            raise ValueError(f"that {kind.__name__} belongs to another context")
        return pointer

    def _parse(self, text: str) -> int:
        expression = lib.expr_parse(self._handle, text)
        self._check(0 if expression else c.STATUSES["argument"])
        return expression

    def _fail(self, error: BaseException) -> int:
        """Makes an exception the context's latest failure, and gives its status."""
        status = status_of(error)
        if isinstance(error, Error) and str(error) == c.decode(lib.error(self._handle)):
            return status
        where = f"rank {self.rank}: " if self.ranks > 1 else ""
        message = f"{where}{type(error).__name__}: {error}".replace("\0", " ").removesuffix(": ")
        return lib.fail(self._handle, status, "%s", message)

    @contextlib.contextmanager
    def agree(self) -> Iterator[None]:
        """Collective. A `with` block of local work: if it raises on any rank, it raises on all."""
        handle = self._handle
        try:
            yield
        except Exception as error:
            if lib.agree(handle, self._fail(error)) != c.STATUSES["lost"]:
                _mpi.mark_shared(error, self.ranks)
            raise
        status = lib.agree(handle, 0)
        if status:
            common = _error(handle, status)
            if not isinstance(common, LostError):
                _mpi.mark_shared(common, self.ranks)
            raise common

    def sync(self) -> None:
        """Collective. Waits for the device, and raises any error that a kernel has met."""
        self._call(lib.sync, self._handle)

    def digest(self) -> int:
        """Collective. A 64-bit hash of the seed, the step, the values and the named tables."""
        digest = ctypes.c_uint64()
        self._call(lib.digest, self._handle, ctypes.byref(digest))
        return digest.value

    @property
    def seed(self) -> int:
        """With the step, it keys the kernels' draws. Set it alike on all ranks."""
        return lib.seed(self._handle)

    @seed.setter
    def seed(self, seed: int) -> None:
        lib.set_seed(self._handle, seed)

    @property
    def step(self) -> int:
        """The step being computed. In a loop of your own, set it alike on all ranks."""
        return lib.step(self._handle)

    @step.setter
    def step(self, step: int) -> None:
        self._check(lib.set_step(self._handle, step))

    @property
    def numerics(self) -> int:
        """The numerics version. Set it before making spaces."""
        return lib.numerics(self._handle)

    @numerics.setter
    def numerics(self, version: int) -> None:
        self._check(lib.set_numerics(self._handle, version))

    @property
    def values(self) -> Values:
        """The named values, which kernels and expressions read."""
        return Values(self)

    @property
    def tables(self) -> dict[str, Table]:
        """The named tables, such as those that a checkpoint brought."""
        from ._table import Table

        names = [c.decode(lib.table_name(table)) for table in listed(lib.table_at, self._handle)]
        return {name: Table(self, name) for name in names}

    @property
    def stream(self) -> int | None:
        """The address of the CUDA stream that the context works on; None on the CPU."""
        return lib.stream(self._handle)

    def describe(self) -> ContextInfo:
        """Local. The hardware, and the device memory that weft holds on this rank."""
        info = lib.context_describe(self._handle).contents
        return ContextInfo(
            c.decode(info.device_name),
            info.device_index,
            c.name_of(c.TRANSPORTS, info.transport),
            c.decode(info.notice),
            info.memory_held,
            info.memory_peak,
        )

    def start_timers(self, every: int = 0) -> None:
        """Local. Starts the timers from zero. They time one step in `every`."""
        self._call(lib.timers_start, self._handle, ctypes.byref(c.timers_options(every=every)))

    def read_timers(self) -> dict[str, Spread]:
        """Collective. The seconds by phase and the counts, as named in weft_timers_info."""
        info = c.timers_info.from_address(self._make(lib.timers_read, self._handle))
        spreads = {name: getattr(info, name) for name, kind in info._fields_ if kind is c.spread}
        return {name: Spread(s.own, s.min, s.mean, s.max) for name, s in spreads.items()}

    def __repr__(self) -> str:
        state = "" if self._pointer else ", closed"
        return f"<weft.Context on {self.device}, rank {self.rank} of {self.ranks}{state}>"


def require_context(given: object) -> None:
    if not isinstance(given, Context):
        raise TypeError(
            f"the first argument is a Context, such as run.context, not {type(given).__name__}"
        )


def _error(context: int | None, status: int) -> Error:
    if status == c.STATUSES["lost"]:
        _mpi.abort_at_exit()
    return BY_STATUS[status](c.decode(lib.error(context)))


def _close_abandoned() -> None:
    """So that running a notebook's cell again does not fill the device."""
    if any(context._pointer for context in _open):
        gc.collect()
    while _abandoned:
        _abandoned.pop().close()
