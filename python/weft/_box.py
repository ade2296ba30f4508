"""The region that a table's positions lie in."""

from __future__ import annotations

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any

from . import _structs as c


@dataclasses.dataclass(frozen=True)
class Box:
    """A box of 2 or 3 dimensions, from `lower`, by default the origin, to `upper`.

    `open` says which axes are not periodic, and `reach` how many box lengths rows may go beyond
    them. `bits` is 32 for kernels in f32, or 64 for f64. `tilt` is xy, xz and yz, as in LAMMPS.
    dataclasses.replace gives a changed box.
    """

    upper: Sequence[float]
    lower: Sequence[float] = ()
    open: Sequence[bool] = ()
    bits: int = 32
    reach: float = 7.5
    tilt: Sequence[float] = (0, 0, 0)

    def __post_init__(self) -> None:
        for name in "upper", "lower", "open", "tilt":
            if isinstance(getattr(self, name), numbers.Number):
                raise TypeError(f"a box's {name} is a sequence, not {getattr(self, name)!r}")
        axes = len(self.upper)
        if axes not in (2, 3):
            raise ValueError(f"a box has 2 or 3 dimensions, not {axes}")
        members = ("upper", float, axes), ("lower", float, axes), ("open", bool, axes)
        for name, kind, count in (*members, ("tilt", float, 3)):
            values = tuple(map(kind, getattr(self, name))) or (kind(0),) * count
            if len(values) != count:
                raise ValueError(f"{name} must have {count} elements, not {len(values)}")
            object.__setattr__(self, name, values)


def to_c(box: Box) -> Any:
    if not isinstance(box, Box):
        raise TypeError(f"expected a Box, not {type(box).__name__}")
    return c.box(dimensions=len(box.upper), **dataclasses.asdict(box))


def from_c(box: Any) -> Box:
    axes = box.dimensions
    return Box(
        box.upper[:axes], box.lower[:axes], box.open[:axes], box.bits, box.reach, box.tilt[:]
    )
