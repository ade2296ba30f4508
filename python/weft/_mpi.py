"""Starting and ending MPI, and passing mpi4py's communicators to C."""

from __future__ import annotations

import atexit
import ctypes
import functools
import sys
import time
from collections.abc import Sequence
from typing import Any

import mpi4py

from ._errors import UnavailableError
from ._library import lib, library
from ._structs import strings

_SHARED = "_weft_ranks"
_PATIENCE = 3.0  # seconds
_exit_comm: list[Any] = []  # a duplicate of the world, on which only leaving ranks meet


def _require_one_mpi(mpi: Any) -> None:
    theirs, ours = (getattr(code, "MPI_Init", None) for code in (_code_of(mpi), library))
    if theirs and ours and len({ctypes.cast(f, ctypes.c_void_p).value for f in (theirs, ours)}) > 1:
        raise UnavailableError(
            "mpi4py and weft use different MPI libraries: with weft's mpicc on the PATH, run "
            "pip install --force-reinstall --no-cache-dir --no-binary mpi4py mpi4py"
        )


def _code_of(module: Any) -> ctypes.CDLL:
    return ctypes.CDLL(module.__file__)


def _import(arguments: Sequence[str]) -> Any:
    """Unless the program has seen to MPI, weft starts it, as it must to open the GPU first."""
    ours = "mpi4py.MPI" not in sys.modules and mpi4py.rc.initialize
    if ours:
        mpi4py.rc.initialize = False
        mpi4py.rc.finalize = mpi4py.rc.finalize is not False
    from mpi4py import MPI

    _require_one_mpi(MPI)
    if ours and not MPI.Is_initialized():
        words = strings(["weft", *arguments])
        count = ctypes.c_int(len(words) - 1)
        lib.mpi_init(ctypes.byref(count), ctypes.byref(ctypes.pointer(words)))
        for comm in MPI.COMM_WORLD, MPI.COMM_SELF:
            comm.Set_errhandler(MPI.ERRORS_RETURN)
    return MPI


def communicator(comm: Any, arguments: Sequence[str]) -> Any:
    """The user's communicator, checked, or else the world. `arguments` may name the device."""
    mpi = _import(arguments)
    if mpi.Is_finalized() or not mpi.Is_initialized():
        raise UnavailableError("MPI has ended" if mpi.Is_finalized() else "MPI has not started")
    _watch_exit()
    comm = mpi.COMM_WORLD if comm is None else comm
    if not isinstance(comm, mpi.Intracomm) or comm == mpi.COMM_NULL:
        raise TypeError(f"comm must be an intracommunicator of mpi4py, not {comm!r}")
    if not _exit_comm and comm.size == mpi.COMM_WORLD.size > 1:
        _exit_comm.append(comm.Dup())
    return comm


def handle(comm: Any) -> Any:
    """The MPI_Comm inside a communicator."""
    mpi = sys.modules["mpi4py.MPI"]
    narrow = mpi._sizeof(mpi.Comm) == ctypes.sizeof(ctypes.c_int)
    return (ctypes.c_int if narrow else ctypes.c_void_p).from_address(mpi._addressof(comm))


def borrow(value: int) -> Any:
    """A communicator for an MPI_Comm that stays weft's."""
    comm = sys.modules["mpi4py.MPI"].Intracomm()
    handle(comm).value = value
    return comm


def give_back(comm: Any) -> None:
    handle(comm).value = handle(sys.modules["mpi4py.MPI"].COMM_NULL).value


def has_ended() -> bool:
    return bool(sys.modules["mpi4py.MPI"].Is_finalized())


def abort_at_exit() -> None:
    """MPI_Finalize would wait for ranks that are gone or are waiting for this one."""
    from mpi4py.run import set_abort_status

    set_abort_status(1)


def mark_shared(error: BaseException, ranks: int) -> None:
    """Notes that so many ranks are raising an exception together."""
    setattr(error, _SHARED, ranks)


def is_shared(error: BaseException, ranks: int) -> bool:
    return getattr(error, _SHARED, 1) >= ranks


def _all_are_leaving() -> bool:
    """Some ranks may have caught the exception that they all raised."""
    request, deadline = _exit_comm[0].Ibarrier(), time.monotonic() + _PATIENCE
    while not request.Test():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def _leave() -> None:
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    if uncaught is None or has_ended():
        return
    world = sys.modules["mpi4py.MPI"].COMM_WORLD
    if world.size > 1 and not (is_shared(uncaught, world.size) and _all_are_leaving()):
        abort_at_exit()


@functools.cache
def _watch_exit() -> None:
    atexit.register(_leave)
