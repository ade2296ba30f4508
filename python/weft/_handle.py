"""The lifetime of the objects that a context holds.

A finalizer never calls the library: it may run in any thread, in the middle of another call, and at
different times on different ranks. It leaves the object with its context, which destroys it when it
next makes one. So a garbage object's destruction must be local. Objects whose end is collective, or
would change the state, are held by their context until they are closed.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from ._context import Context

T = TypeVar("T", bound="Closable")


class Closable:
    """A pointer that is checked at each use."""

    _pointer: int | None = None

    @property
    def _handle(self) -> int:
        if self._pointer is None:
            raise ValueError(f"this {type(self).__name__} is closed")
        return self._pointer

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} cannot be copied or pickled")


class Handle(Closable):
    """An object that ends with its context, or earlier."""

    context: Context

    def _adopt(self, context: Context, pointer: int | None, *, held: bool = False) -> None:
        self.context, self._pointer = context, pointer
        context._handles.add(self)
        if held:
            context._held.add(self)
        while context._garbage:
            context._garbage.pop().close()

    def _destroy(self) -> None:
        raise NotImplementedError

    def _outlive(self) -> None:
        """The context is about to be destroyed."""
        self.close()

    def _forget(self) -> None:
        self._pointer = None
        self.context._held.discard(self)

    def close(self) -> None:
        """Local. Ends it before its context does. Closing it again does nothing."""
        if self._pointer is not None:
            try:
                self._destroy()
            finally:
                self._forget()

    def __del__(self) -> None:
        if self._pointer is not None and self not in self.context._held:
            self.context._garbage.append(self)
