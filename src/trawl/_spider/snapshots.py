"""Copying an item as it is yielded, because a callback may go on to change it and yield it again."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

from .._core.serialise import fields_of, is_pydantic_model

_IMMUTABLE = frozenset({str, int, float, bool, type(None)})


def snapshot(value: Any) -> Any:
    """A copy of the same type that shares no container with `value`.

    This is several times as fast as `copy.deepcopy`, and leaves alone what is not part of the item, such as
    a dataclass's attributes that are not fields.
    """
    kind = type(value)
    if kind is dict:
        return {key: inner if type(inner) in _IMMUTABLE else snapshot(inner) for key, inner in value.items()}
    if kind is list:
        return [inner if type(inner) in _IMMUTABLE else snapshot(inner) for inner in value]
    if kind in _IMMUTABLE:
        return value
    if kind is tuple:
        return tuple(map(snapshot, value))
    if isinstance(value, Mapping | list | tuple | set) or is_pydantic_model(value):
        try:
            return copy.deepcopy(value)
        except TypeError:  # A view, such as a MappingProxyType, cannot be copied.
            return snapshot(dict(value)) if isinstance(value, Mapping) else value
    if (fields := fields_of(value)) is not None:
        copied = copy.copy(value)
        for name, inner in fields.items():
            object.__setattr__(copied, name, snapshot(inner))
        return copied
    return value
