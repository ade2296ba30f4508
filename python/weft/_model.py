"""Models: classes that get the command line, log, checkpoints and audit of `weft run`."""

from __future__ import annotations

import dataclasses
import numbers
import os
import signal
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from . import _mpi
from . import _structs as c
from ._errors import Error, LostError, UsageError
from ._loop import Loop, Outcome
from ._run import Run

if TYPE_CHECKING:
    from mpi4py import MPI


@dataclasses.dataclass(frozen=True)
class Parameter:
    """What --set NAME=VALUE may set. Kernels read a number with WEFT_PARAMETER.

    The type of `default` says whether it is a float, an int or a str. For no default, as with a
    pattern such as "a.I.J", give the type itself. `range` is an interval such as "(0, inf)".
    """

    default: float | str | type
    range: str | None = None
    help: str = ""


def _parameter(name: str, given: Parameter | float | str) -> Any:
    parameter = given if isinstance(given, Parameter) else Parameter(given)
    default = parameter.default
    own = default if isinstance(default, type) else type(default)
    for kind, base in ("integer", numbers.Integral), ("real", numbers.Real), ("text", str):
        if issubclass(own, base):
            return c.parameter(
                name=name,
                preset=None if own is default else _word(default),
                kind=c.PARAMETER_KINDS[kind],
                range=parameter.range,
                help=parameter.help,
            )
    raise TypeError(
        f"the parameter {name!r} must be a float, an int, a str or a Parameter, not {default!r}"
    )


def _word(value: Any) -> str:
    if isinstance(value, (list, tuple, range)):
        return ",".join(map(_word, value))
    if isinstance(value, bool):
        return str(int(value))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _arguments(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        option = "--" + name.replace("_", "-")
        if isinstance(value, Mapping):
            for key in value:
                yield from (option, f"{key}={_word(value[key])}")
        elif value is True:
            yield option
        elif value is not None and value is not False:
            yield from (option, _word(value))


class Model:
    """The base of a model, which defines `step` and whichever other callbacks it needs.

    Every rank calls each callback, and an exception on any rank ends the run on all. Whatever later
    steps depend on belongs in tables and values, which checkpoints keep, and not in attributes.
    The first line of the class's docstring goes into --help.
    """

    name: str | None = None
    """By default the class's, in lower case. Only a model of the same name resumes a checkpoint."""
    parameters: Mapping[str, Parameter | float | str] = {}
    """Each is a Parameter, or just its default."""
    observables: Sequence[str] = ()
    """The columns of the log."""
    particles: int = 0
    """The default of --particles."""
    input: str | None = None
    """What `start` can read from --input, such as "a LAMMPS data file"."""

    def start(self, run: Run) -> None:
        """In a fresh run only: makes the rows."""

    def prepare(self, run: Run) -> None:
        """After `start` or a load: compiles kernels, opens the tables and makes the space."""

    def step(self, run: Run) -> None:
        """Computes the step run.context.step, which is 1 at first."""
        raise NotImplementedError

    def settle(self, run: Run) -> None:
        """Finishes what `step` left for the next step, before the state is observed or saved."""

    def observe(self, run: Run) -> Mapping[str, Any]:
        """Gives each observable by name. It may change nothing but scratch."""
        return {}

    def release(self, run: Run) -> None:
        """At the end, even after a failure. It is the last chance to read the tables."""

    def run(self, *arguments: str, comm: MPI.Intracomm | None = None, **options: Any) -> bool:
        """Collective. Runs the model, and says whether it reached its end without being stopped.

        The options are those of the command line, as words or as keywords:
        run(steps=200, output="out", resume=True, set={"noise": 2}).

        A failure raises on all ranks: a callback's own exception on the lowest rank that had one,
        and Error on the others. Ctrl-C stops the run cleanly, then raises KeyboardInterrupt.
        """
        words = [*arguments, *_arguments(options)]
        comm = _mpi.communicator(comm, words)
        outcome = self._play(self._name(), words, comm)
        error = outcome.raised
        if error is None and outcome.exit in ("done", "stopped"):
            if not outcome.interrupted:
                return outcome.exit == "done"
            error = KeyboardInterrupt()
        elif error is None:
            kind = {"usage": UsageError, "lost": LostError}.get(outcome.exit, Error)
            error = kind(outcome.message)
        if outcome.exit != "lost":
            _mpi.mark_shared(error, comm.size)
        raise error

    def main(self) -> NoReturn:
        """Collective. Runs the model as sys.argv says, and exits as `weft run` does, or with 130
        if Ctrl-C stopped it."""
        # A scheduler's signal stays pending until the loop is there, whichever thread gets it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGUSR1, lambda number, _: signal.raise_signal(number))
        outcome = self._play(sys.argv[0], sys.argv[1:], _mpi.communicator(None, sys.argv[1:]))
        if outcome.raised is not None:
            error = outcome.raised
            from_the_model = error.__traceback__ and error.__traceback__.tb_next
            traceback.print_exception(type(error), error, from_the_model)
        if outcome.interrupted and outcome.exit == "stopped":
            sys.exit(128 + signal.SIGINT)
        sys.exit(c.EXITS["failed" if outcome.exit == "lost" else outcome.exit])

    def _name(self) -> str:
        return self.name or type(self).__name__.lower()

    def _defines(self, callback: str) -> bool:
        return getattr(getattr(self, callback), "__func__", None) is not getattr(Model, callback)

    def _play(self, program: str, arguments: list[str], comm: Any) -> Outcome:
        if not self._defines("step"):
            raise TypeError(f"{type(self).__name__} must define step")
        if isinstance(self.observables, str):
            raise TypeError("observables is a list of names")
        parameters = [_parameter(*item) for item in self.parameters.items()]
        whole = c.PARAMETER_KINDS["integer"]
        description = c.model(
            name=self._name(),
            summary=(type(self).__doc__ or "").strip().partition("\n")[0] or None,
            parameters=(c.parameter * (len(parameters) + 1))(*parameters),
            observables=c.strings(list(self.observables)),
            particles=self.particles,
            input=self.input,
        )
        integers = {c.decode(each.name) for each in parameters if each.kind == whole}
        return Loop(self, description, integers).play(program, arguments, comm)
