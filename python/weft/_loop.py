"""Running a model in the C run loop: its callbacks, their exceptions, and Ctrl-C."""

from __future__ import annotations

import contextlib
import ctypes
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _mpi
from . import _structs as c
from ._errors import Error, UsageError
from ._library import lib
from ._output import Output
from ._run import Run

if TYPE_CHECKING:
    from ._model import Model

_running = threading.Lock()


class Outcome(NamedTuple):
    """How a run ended. Unless ranks were lost, all have the same but for `raised`."""

    exit: str
    interrupted: bool
    message: str  # of a failure
    raised: BaseException | None  # by a callback, on the one rank that is to report it


def _fork() -> int:
    """For --audit, whose copies of the process need an interpreter that knows of them."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # of other threads
            return os.fork()
    except OSError:
        return -1


class Loop:
    """One call of weft_run_model, which for a sweep makes several runs in turn."""

    def __init__(self, model: Model, description: Any, integers: set[str]) -> None:
        self._model, self._description, self._integers = model, description, integers
        self._run: Run | None = None
        self._raised: BaseException | None = None
        self._interrupted = self._in_model = False
        for name in "start", "prepare", "step", "settle":
            if model._defines(name):
                setattr(description, name, c.Callback(self._callback(getattr(model, name))))
        description.observe = c.Observe(self._callback(self._observe))
        description.release = c.Release(self._release)
        description.fork = c.Fork(_fork)

    def _observe(self, run: Run, row: Any) -> None:
        run._record(self._model.observe(run), row)

    def _callback(self, method: Callable[..., None]) -> Callable[..., int]:
        def call(pointer: int, *more: Any) -> int:
            if self._run is None:
                self._run = Run(pointer, self._model.observables, self._integers)
            run = self._run
            try:
                try:
                    self._in_model = True
                    method(run, *more)
                finally:
                    self._in_model = False
                # The loop may move rows before the next callback, as when it saves them.
                run.context._loans.end()
                run.context._loans.settle(run.context)
            except UsageError as error:
                return lib.run_refuse(pointer, "%s", str(error).replace("\0", " "))
            except BaseException as error:
                self._raised = self._raised or error
                return run.context._fail(error)
            if self._interrupted:
                lib.run_stop(pointer)
            return 0

        return call

    def _release(self, _: int) -> None:
        run, self._run = self._run, None
        if run is None:
            return
        try:
            self._model.release(run)
        except BaseException as error:
            self._raised = self._raised or error
        finally:
            run.context._end()

    def _interrupt(self, *_: Any) -> None:
        """The first Ctrl-C stops the run after a step. Another breaks into the model's own code."""
        again, self._interrupted = self._interrupted, True
        if again and self._in_model:
            self._in_model = False
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def _alone_with_ctrl_c(self) -> Iterator[None]:
        if not _running.acquire(blocking=False):
            raise RuntimeError("a process runs one model at a time")
        with contextlib.ExitStack() as stack:
            stack.callback(_running.release)
            before = signal.getsignal(signal.SIGINT)
            if threading.current_thread() is threading.main_thread() and callable(before):
                signal.signal(signal.SIGINT, self._interrupt)
                stack.callback(signal.signal, signal.SIGINT, before)
            yield

    def play(self, program: str, arguments: list[str], comm: Any) -> Outcome:
        """Collective."""
        words = c.strings([program, *arguments])
        with self._alone_with_ctrl_c():
            with Output(sys.stdout) as out, Output(sys.stderr) as messages:
                model, count = ctypes.byref(self._description), len(words) - 1
                code = lib.run_model(
                    model, _mpi.handle(comm), count, words, out.file, messages.file
                )
            exit = c.name_of(c.EXITS, code)
            said = ("\n" + messages.tail).rpartition(f"\n{os.path.basename(program)}: ")[2]
            message = said.partition("\nTry '")[0].strip()
            raised, self._raised = self._raised, None
            if exit == "lost":
                _mpi.abort_at_exit()
                return Outcome(exit, False, message, raised)
            return _share(comm, Outcome(exit, self._interrupted, message, raised))


def _share(comm: Any, own: Outcome) -> Outcome:
    """Ranks that wait in a collective call hear of another's exception as an Error, so an exception
    of any other kind is the one to report."""
    raised = None if own.exit == "usage" else own.raised
    failure = None if raised is None else (isinstance(raised, Error), comm.rank, repr(raised))
    ranks = comm.allgather((own.interrupted, failure))
    exit, message = own.exit, comm.bcast(own.message)
    _, first, what = min((failure for _, failure in ranks if failure), default=(0, None, ""))
    if first is not None and exit != "failed":
        exit, message = "failed", f"rank {first}: {what}"
    interrupted = any(interrupted for interrupted, _ in ranks)
    return Outcome(exit, interrupted, message, raised if comm.rank == first else None)
