"""Between fields and columns. A frame has the columns "v[0]", "v[1]", ... for a wide field."""

from __future__ import annotations

import re
from typing import Any

import numpy as np


def to_fields(data: Any) -> dict[str, Any]:
    """From a mapping, a structured array or a frame."""
    names = data.dtype.names if isinstance(data, np.ndarray) else getattr(data, "keys", tuple)()
    if names is None or not len(names):
        raise TypeError("rows are given as a dict of arrays, a structured array or a DataFrame")
    fields: dict[str, Any] = {}
    parts: dict[str, dict[int, Any]] = {}
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a field's name is a str, not {name!r}")
        match = re.fullmatch(r"(.+)\[(\d+)\]", name)
        if match:
            parts.setdefault(match[1], {})[int(match[2])] = data[name]
        else:
            fields[name] = data[name]
    for name, columns in parts.items():
        if name in fields or max(columns) != len(columns) - 1:
            raise ValueError(f"the columns of {name!r} must be {name}[0], {name}[1] and so on")
        fields[name] = np.stack([columns[at] for at in sorted(columns)], axis=1)
    return fields


def to_frame(fields: dict[str, np.ndarray]) -> Any:
    import pandas

    columns = {}
    for name, array in fields.items():
        if array.ndim == 1:
            columns[name] = array
        else:
            columns.update({f"{name}[{at}]": column for at, column in enumerate(array.T)})
    return pandas.DataFrame(columns)
