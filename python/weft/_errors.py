"""An exception for each status."""

from __future__ import annotations

from ._structs import STATUSES


class Error(Exception):
    """A failure in weft. A collective call raises it on all ranks, with one message."""


class ArgumentError(Error, ValueError):
    """A bad argument or input, or one that differs between ranks. The data is as it was."""


class UsageError(ArgumentError):
    """A mistake in a run's options. A model may raise it too."""


class UnavailableError(Error):
    """Something is not in this build, or not on this machine."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out. The data is as it was."""


class FileError(Error, OSError):
    """A file could not be opened, read or written."""


class DamagedError(FileError):
    """A file is truncated or fails its checksums."""


class KernelError(Error):
    """A kernel met an error. The rows that it writes are partly updated."""


class DeviceError(Error):
    """The GPU failed, and its data is lost."""


class LostError(Error):
    """A rank or the network is gone. The job is aborted when Python exits."""


BY_STATUS: dict[int, type[Error]] = {
    STATUSES["argument"]: ArgumentError,
    STATUSES["unavailable"]: UnavailableError,
    STATUSES["memory"]: OutOfMemoryError,
    STATUSES["file"]: FileError,
    STATUSES["damaged"]: DamagedError,
    STATUSES["kernel"]: KernelError,
    STATUSES["device"]: DeviceError,
    STATUSES["lost"]: LostError,
}


def status_of(error: BaseException) -> int:
    """The status that is nearest to any exception."""
    for status, kind in reversed(BY_STATUS.items()):
        if isinstance(error, kind):
            return status
    if isinstance(error, MemoryError):
        return STATUSES["memory"]
    return STATUSES["file" if isinstance(error, OSError) else "argument"]
