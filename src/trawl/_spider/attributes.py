"""Digests of a spider's plain data, which show whether it differs between two runs or two moments."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import functools
import hashlib
import re
import uuid
from collections import deque
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import attrs

# The crawl's identity covers the last three, and the first three may differ between the runs of one crawl.
_NOT_DATA = frozenset({"config", "sessions", "state", "name", "start_urls", "allowed_domains"})
_PRIVATE_PREFIX = "_trawl_"
_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_WRITTEN_BY_STR = (
    str | int | float | range | decimal.Decimal | uuid.UUID | PurePath,
    datetime.date | datetime.time | datetime.timedelta,
)


class _NotPlain(Exception):
    """A value has no text that is the same in every process."""


def instance_attributes(spider: object) -> dict[str, Any]:
    """The attributes that are set on the object itself, whether in its `__dict__` or in slots."""
    state: Any = object.__getstate__(spider)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def digests(values: Mapping[str, Any]) -> dict[str, str]:
    """A digest of each value that is plain data. Others, such as a database connection, are left out."""
    found = {}
    for name, value in values.items():
        if is_own_data(name):
            try:
                found[name] = hashlib.sha256(_text(value).encode()).hexdigest()[:32]
            except (_NotPlain, RecursionError, ValueError):
                continue
    return found


def data_marks(spider: object, base: type) -> dict[str, object]:
    """For each attribute that holds data, a value that changes when the data does.

    This includes the attributes of the spider's classes, other than `base` and its own bases.
    """
    values: dict[str, Any] = {}
    for kind in reversed(type(spider).__mro__):
        if not issubclass(base, kind):
            values |= vars(kind)
    for name, value in instance_attributes(spider).items():
        if not isinstance(values.get(name), functools.cached_property):  # That is computed again if needed.
            values[name] = value
    sizes = {
        name: len(value)
        for name, value in values.items()
        if is_own_data(name) and isinstance(value, list | dict | set | deque)
    }
    # A long container is judged by its length alone, so that a run does not start by reading all of it.
    return {
        **sizes,
        **digests({name: value for name, value in values.items() if sizes.get(name, 0) < 10_000}),
    }


def is_own_data(name: str) -> bool:
    """Whether an attribute of this name belongs to the spider's author, and not to trawl or Python."""
    return name not in _NOT_DATA and not name.startswith((_PRIVATE_PREFIX, "__"))


def _text(value: Any) -> str:
    if type(value) in _SCALARS:
        return repr(value)
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, _WRITTEN_BY_STR):
        return f"{type(value).__name__}({str(value)!r})"
    if isinstance(value, re.Pattern):
        return f"Pattern({value.pattern!r}, {value.flags})"
    if isinstance(value, list | tuple | deque):
        return f"[{','.join(map(_text, value))}]"
    # The order of a set differs between processes, and so does that of a dict which was made from one.
    if isinstance(value, set | frozenset):
        return f"set({','.join(sorted(map(_text, value)))})"
    if isinstance(value, dict):
        return f"dict({','.join(sorted(f'{_text(key)}:{_text(inner)}' for key, inner in value.items()))})"
    if attrs.has(type(value)) or dataclasses.is_dataclass(type(value)):
        return type(value).__name__ + _text(instance_attributes(value))
    raise _NotPlain
