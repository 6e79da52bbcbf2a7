"""Dicts, lists and sets that can be read as usual, and that raise an error on any change."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NoReturn

from .errors import TrawlError

_MUTATORS = (
    *("__setitem__", "__delitem__", "__iadd__", "__imul__", "__ior__", "__iand__", "__isub__", "__ixor__"),
    *("add", "append", "extend", "insert", "clear", "pop", "popitem", "remove", "discard", "reverse", "sort"),
    *("update", "difference_update", "intersection_update", "symmetric_difference_update"),
)


class ReadOnly:
    """The base of the three containers. A copy of one is an ordinary container again."""

    plain_type: type[Any]

    def __init_subclass__(cls) -> None:
        for name in _MUTATORS:
            if hasattr(cls.plain_type, name):
                setattr(cls, name, cls._refuse)

    def __init__(self, content: Any, message: str) -> None:
        self.plain_type.__init__(self, content)
        self._message = message

    def _refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise TrawlError(self._message)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.plain_type, (self.plain_type(self),)


class _List(ReadOnly, list[Any]):
    """A list that cannot be changed."""

    plain_type = list


class _Set(ReadOnly, set[Any]):
    """A set that cannot be changed."""

    plain_type = set


class _Dict(ReadOnly, dict[Any, Any]):
    """A dict that cannot be changed."""

    plain_type = dict

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else self._refuse()


class _DefaultDict(_Dict):
    """Stands for a defaultdict, in which looking up a missing key is a change."""

    def __missing__(self, key: Any) -> NoReturn:
        self._refuse()


class _Counter(_Dict):
    """Stands for a Counter."""

    def __missing__(self, key: Any) -> int:
        return 0


def read_only(value: Any, message: str, copies: dict[int, Any]) -> Any:
    """A copy of `value` in which a change at any depth raises a TrawlError with `message`.

    The copy of each container is added to `copies`, under the id of the original.
    """
    if isinstance(value, dict):
        kind = _Counter if isinstance(value, Counter) else _Dict
        content = {key: read_only(inner, message, copies) for key, inner in value.items()}
        copies[id(value)] = (_DefaultDict if isinstance(value, defaultdict) else kind)(content, message)
    elif isinstance(value, list):
        copies[id(value)] = _List([read_only(inner, message, copies) for inner in value], message)
    elif isinstance(value, set):
        copies[id(value)] = _Set(value, message)
    return copies.get(id(value), value)
