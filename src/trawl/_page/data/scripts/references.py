"""Following the references in a payload, which may repeat one another or form a loop."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

# With references, a small payload can describe a value of any size. Written out, it may be this much larger.
_MOST_GROWTH = 100
_ALWAYS_ALLOWED = 1_000_000


class TooLargeError(Exception):
    """A value is past the limit, once its references are written out."""


class Reference(NamedTuple):
    key: Any


def resolved(value: Any, look_up: Callable[[Any], Any], length: int) -> Any:
    """`value` with what `look_up` gives in place of each reference. `length` is that of the payload's text.

    A reference to a value that holds it becomes None, so the result has no loops.
    """
    return _Resolver(look_up, length).resolve(value)[0]


class _Resolver:
    """Resolves each reference and each container once, and adds up how long the result is as text."""

    def __init__(self, look_up: Callable[[Any], Any], length: int) -> None:
        self._look_up = look_up
        self._limit = max(_MOST_GROWTH * length, _ALWAYS_ALLOWED)
        self._most_steps = length + 100  # A path through references can lead to ever new ones.
        self._known: dict[Hashable, tuple[Any, int]] = {}
        self._seen: list[Any] = []  # While a container is alive, no other can have its id.

    def resolve(self, value: Any) -> tuple[Any, int]:
        if not isinstance(value, Reference | list | dict):
            return value, 1 + len(value) if isinstance(value, str) else 4
        key = value if isinstance(value, Reference) else id(value)
        if key in self._known:
            return self._known[key]
        self._known[key] = None, 4
        self._seen.append(value)
        result: Any
        if isinstance(value, Reference):
            result, size = self.resolve(self._look_up(value.key))
        else:
            result, size = value.copy(), 2
            for name, member in value.items() if isinstance(value, dict) else enumerate(value):
                result[name], member_size = self.resolve(member)
                size += member_size + (len(name) if isinstance(name, str) else 0)
        if size > self._limit or len(self._known) > self._most_steps:
            raise TooLargeError
        self._known[key] = result, size
        return result, size
