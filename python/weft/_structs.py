"""The structs and constants of <weft.h>, under their C names. A test holds them to the headers."""

from __future__ import annotations

import ctypes
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_ubyte,
    c_uint,
    c_uint64,
    c_void_p,
)
from typing import Any, TypeVar

T = TypeVar("T")


def _numbered(names: str, first: int = 0) -> dict[str, int]:
    return {name: first + index for index, name in enumerate(names.split())}


def _bits(names: str) -> dict[str, int]:
    return {name: 1 << index for name, index in _numbered(names).items()}


STATUSES = _numbered("argument unavailable memory file damaged kernel device lost", 1)
TYPES = _numbered("i8 u8 i16 u16 i32 u32 i64 u64 f32 f64", 1)
DEVICES = _numbered("auto cpu cuda")
TRANSPORTS = _numbered("auto nccl mpi staged")
FLAGS = _bits("scratch ghost recomputed")
BIN_KINDS = _numbered("sums minima maxima", 1)
BOUNDS = _numbered("lower upper count")
REDUCTIONS = _numbered("sum count min max id_of_least")
DISTRIBUTIONS = _numbered("bits integers uniform normal lognormal exponential", 1)
FILE_KINDS = _numbered("checkpoint snapshot plain", 1)
PARAMETER_KINDS = _numbered("real integer text")
ORIGINS = _numbered("fresh imported branched resumed")
EXITS = {**_numbered("done failed usage lost"), "stopped": 75}
LAMMPS_PARTS = _bits(
    "velocities masses molecules charges spheres bonds angles dihedrals impropers pair_coeffs"
)
STREAM_ROWS = 4096
TOKEN_NAME = "weft.token"


def choose(choices: dict[str, T], name: str, what: str) -> T:
    """The constant for a name that a user gave."""
    if name not in choices:
        raise ValueError(f"{what} is one of {', '.join(choices)}, not {name!r}")
    return choices[name]


def name_of(choices: dict[str, int], value: int) -> str:
    return next(name for name in choices if choices[name] == value)


def encode(text: str | None) -> bytes | None:
    """A C string, or NULL."""
    if text is None:
        return None
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL character")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def strings(texts: list[str]) -> Any:
    """An array of C strings that ends with NULL."""
    return (c_char_p * (len(texts) + 1))(*map(encode, texts))


class Struct(ctypes.Structure):
    """Sets `size`, takes str for C strings, and refuses an integer that would wrap around."""

    def __init__(self, **members: Any) -> None:
        super().__init__()
        kinds = {member[0]: member[1] for member in self._fields_}
        if "size" in kinds:
            self.size = ctypes.sizeof(self)
        for name, value in members.items():
            try:
                setattr(self, name, encode(value) if kinds[name] is c_char_p else value)
            except TypeError:
                raise TypeError(f"{name} cannot be {value!r}") from None
            if kinds[name] in (c_int, c_uint, c_int64, c_uint64) and getattr(self, name) != value:
                raise OverflowError(f"{name} cannot be {value}")


def _struct(name: str, /, **members: Any) -> Any:
    return type(name, (Struct,), {"_fields_": list(members.items())})


Callback = CFUNCTYPE(c_int, c_void_p)
Observe = CFUNCTYPE(c_int, c_void_p, POINTER(c_double))
Release = CFUNCTYPE(None, c_void_p)
Fork = CFUNCTYPE(c_int)
Reshape = CFUNCTYPE(None, c_void_p, c_void_p)

# fmt: off
context_options = _struct(
    "weft_context_options", size=c_size_t, device=c_int, transport=c_int, stream=c_void_p,
    timeout=c_double, message_bytes=c_size_t, memory_limit=c_size_t)
context_info = _struct(
    "weft_context_info", device=c_int, transport=c_int, device_name=c_char_p, device_index=c_int,
    transport_name=c_char_p, notice=c_char_p, memory_held=c_size_t, memory_peak=c_size_t,
    device_uuid=c_ubyte * 16)
field = _struct("weft_field", name=c_char_p, type=c_int, width=c_int, flags=c_uint, data=c_void_p)
table_options = _struct("weft_table_options", size=c_size_t, granule=c_int64)
box = _struct(
    "weft_box", size=c_size_t, dimensions=c_int, bits=c_int, lower=c_double * 3,
    upper=c_double * 3, open=c_bool * 3, reach=c_double, tilt=c_double * 3)
value = _struct("weft_value", name=c_char_p, type=c_int, count=c_int, flags=c_uint, data=c_void_p)
tally = _struct("weft_tally", sum=c_double, min=c_double, max=c_double)
take = _struct("weft_take", name=c_char_p, tally=c_void_p, bins=c_void_p, keep=c_bool)
summary = _struct("weft_summary", sum=c_double, min=c_double, max=c_double, count=c_int64)
space_options = _struct(
    "weft_space_options", size=c_size_t, radius=c_double, cell_width=c_double, loopback=c_bool,
    skin=c_double, emulated_peers=c_int, emulated_latency=c_double, emulated_bandwidth=c_double)
space_info = _struct(
    "weft_space_info", rows=c_int64, ghosts=c_int64, peers=c_int, ghost_cells=c_int64,
    bookkeeping_bytes=c_int64, migrants=c_int64, plans=c_int64, sorts=c_int64)
member = _struct("weft_member", name=c_char_p, type=c_int, offset=c_size_t, bytes=c_size_t)
layout = _struct(
    "weft_layout", size=c_size_t, record_bytes=c_size_t, members=POINTER(member), on_device=c_bool)
step_call = _struct("weft_step_call", table=c_void_p, other=c_void_p, kernel=c_void_p)
steps = _struct(
    "weft_steps", size=c_size_t, calls=POINTER(step_call), call_count=c_int, reshape=Reshape,
    data=c_void_p)
module_options = _struct(
    "weft_module_options", size=c_size_t, file=c_char_p, line=c_int, cache=c_char_p)
links_options = _struct(
    "weft_links_options", size=c_size_t, slots=c_int, members=c_int, other=c_void_p, flags=c_uint,
    one_way=c_bool, ids_only=c_bool)
keys = _struct(
    "weft_keys", type=c_int, data=c_void_p, count=c_int64, record_bytes=c_size_t,
    key_offset=c_size_t)
sort_options = _struct(
    "weft_sort_options", size=c_size_t, values=c_void_p, sorted_values=c_void_p,
    value_bytes=c_size_t)
search_options = _struct(
    "weft_search_options", size=c_size_t, local=c_bool, index=c_bool, check=c_bool)
expr_array = _struct("weft_expr_array", type=c_int, data=c_void_p)
variate = _struct(
    "weft_variate", size=c_size_t, distribution=c_int, location=c_double, scale=c_double,
    lowest=c_int64, count=c_uint64)
loaded = _struct("weft_loaded", size=c_size_t, kind=c_int, notice=c_char * 4096)
snapshot_options = _struct(
    "weft_snapshot_options", size=c_size_t, fields=POINTER(c_char_p), field_count=c_int,
    filter=c_char_p, name=c_char_p, others=POINTER(c_void_p), other_count=c_int)
series_options = _struct(
    "weft_series_options", size=c_size_t, keep=c_int, blocking=c_bool, log=c_char_p,
    patience=c_double)
series_info = _struct("weft_series_info", newest=c_int64, pending=c_int, no_room=c_int64)
file_field = _struct(
    "weft_file_field", name=c_char_p, type=c_int, width=c_int, flags=c_uint, crc32=c_uint)
file_table = _struct(
    "weft_file_table", name=c_char_p, rows=c_int64, granule=c_int64, next_id=c_uint64,
    first_newborn=c_uint64, box=POINTER(box))
file_info = _struct(
    "weft_file_info", kind=c_int, format_version=c_int, numerics_version=c_int, step=c_int64,
    seed=c_uint64, bytes=c_int64, values=POINTER(file_table))
lammps_options = _struct(
    "weft_lammps_options", size=c_size_t, keep=c_uint, ignore=c_uint, lean=c_bool,
    precision=c_int, box=POINTER(box), atom_style=c_char_p)
timers_options = _struct("weft_timers_options", size=c_size_t, every=c_int64)
spread = _struct("weft_spread", own=c_double, min=c_double, mean=c_double, max=c_double)
timers_info = _struct(
    "weft_timers_info", steps=c_int64, timed_steps=c_int64, total=spread, compute=spread,
    binning=spread, exchange=spread, waiting=spread, checkpoint=spread, messages=spread,
    bytes=spread, collectives=spread, device_waits=spread)
parameter = _struct(
    "weft_parameter", name=c_char_p, preset=c_char_p, kind=c_int, range=c_char_p, help=c_char_p)
model = _struct(
    "weft_model", size=c_size_t, name=c_char_p, summary=c_char_p, parameters=POINTER(parameter),
    observables=POINTER(c_char_p), particles=c_int64, input=c_char_p, state=c_void_p,
    state_size=c_size_t, start=Callback, prepare=Callback, step=Callback, settle=Callback,
    observe=Observe, release=Release, parameters_2=POINTER(parameter), fork=Fork)
# fmt: on
