"""Tallies: sums and extremes that kernels contribute to."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import _structs as c
from ._context import Context, require_context
from ._library import lib


class Totals(NamedTuple):
    """What a tally without bins has gathered. The sum is exact, and rounded once."""

    sum: float
    min: float
    max: float


class Tally:
    """Local, but alike on all ranks. Declares a tally, unless it exists.

    With `bins`, `kind` is "sums", "minima" or "maxima". Each contribution to a sum is rounded to a
    multiple of `quantum`; with 0, sums are exact.
    """

    def __init__(
        self,
        context: Context,
        name: str,
        bins: int | None = None,
        *,
        kind: str = "sums",
        quantum: float = 0,
    ) -> None:
        require_context(context)
        if bins is None and (kind != "sums" or quantum):
            raise ValueError("kind and quantum are for a tally with bins")
        self.context, self.name, self._bins = context, name, bins
        if bins is None:
            context._call(lib.tally_add, context._handle, name)
        else:
            code = c.choose(c.BIN_KINDS, kind, "kind")
            context._call(lib.tally_add_bins, context._handle, name, code, bins, quantum)

    def take(self, *, keep: bool = False) -> Any:
        """Collective. Empties it, and gives its Totals over all ranks, or an array of its bins.
        With `keep`, later kernels can read them through WEFT_TOTAL."""
        return take(self, keep=keep)[0]

    def __repr__(self) -> str:
        return f"<weft.Tally {self.name!r}>"


def take(*tallies: Tally, keep: bool = False, fetch: bool = True) -> list[Any]:
    """Collective. Takes several tallies in one reduction, and gives what each one's `take` would.
    Without `fetch`, it gives nothing and does not wait for the device."""
    if not tallies:
        return []
    context = tallies[0].context
    if any(tally.context is not context for tally in tallies):
        raise ValueError("the tallies belong to different contexts")
    results = [np.empty(tally._bins or 3) for tally in tallies] if fetch else []
    takes = (c.take * len(tallies))(*(c.take(name=tally.name, keep=keep) for tally in tallies))
    for at, result in enumerate(results):
        setattr(takes[at], "bins" if tallies[at]._bins else "tally", result.ctypes.data)
    context._call(lib.tallies_take, context._handle, takes, len(takes))
    return [r if tallies[at]._bins else Totals(*r.tolist()) for at, r in enumerate(results)]
