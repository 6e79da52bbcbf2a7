"""Digests of a spider's plain data, which show whether it differs between two runs or two moments."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import functools
import hashlib
import inspect
import re
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import attrs

from .._handler.extension import Extension
from .._store.history.jobs import ANY_VALUE
from .passwords import is_login_name, is_password_name, is_token_name, without_password

# The crawl's identity covers the last three, and the first three may differ between the runs of one crawl.
_NOT_DATA = frozenset({"config", "sessions", "state", "name", "start_urls", "allowed_domains"})
_PLACES = ("start_urls", "allowed_domains")
_CONTAINERS = (list, dict, set, deque)
_PRIVATE_PREFIX = "_trawl_"
_SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
_WRITTEN_BY_STR = (
    str | int | float | range | decimal.Decimal | uuid.UUID | PurePath,
    datetime.date | datetime.time | datetime.timedelta,
)

_Clean = Callable[[Any, str], Any]  # It gets a value with its name, and gives what counts of it.


class _NotPlain(Exception):
    """A value has no text that is the same in every process."""


def instance_attributes(spider: object) -> dict[str, Any]:
    """The attributes that are set on the object itself, whether in its `__dict__` or in slots."""
    state: Any = object.__getstate__(spider)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def digests(values: Mapping[str, Any]) -> dict[str, str]:
    """A digest of each value that is plain data. Others, such as a database connection, are left out.

    So is a password, also one inside a value. Anyone who can read the store could guess it from its digest.
    """
    names = (name for name in values if is_own_data(name) and not is_password_name(name))
    found = {name: _digest(values[name], without_password, name) for name in names}
    return {name: digest for name, digest in found.items() if digest is not None}


def former_digests(values: Mapping[str, Any], present: Mapping[str, str]) -> dict[str, str]:
    """Map each value's digest in format 2, which included its passwords, to its digest in `present`."""
    return {_digest(values[name]) or digest: digest for name, digest in present.items()}


def name_positional(init: Callable[..., None], positional: Sequence[Any]) -> dict[str, Any]:
    """Name each argument by its position. A secret gets its parameter's name, so that it is known as one."""
    names = inspect.getfullargspec(init).args[1:] if positional else []
    secrets = {
        position: name
        for position, name in enumerate(names, 1)
        if is_password_name(name) or is_token_name(name) or is_login_name(name)
    }
    return {secrets.get(at, f"argument {at}"): value for at, value in enumerate(positional, 1)}


def argument_digests(arguments: Mapping[str, Any], data: Mapping[str, str]) -> dict[str, str]:
    """The digests by which a spider's arguments make a job. `data` is their `digests`."""
    # These two are no data of the spider's own, but to pass other ones makes another job.
    places = {f"given {name}": arguments[name] for name in _PLACES if name in arguments}
    values = {**arguments, **places}
    empty = (name for name, value in values.items() if isinstance(value, _CONTAINERS) and not value)
    return {**data, **digests(places), **dict.fromkeys(filter(is_own_data, empty), ANY_VALUE)}


def data_marks(spider: object, base: type, limit: int, *, with_state: bool) -> dict[str, object]:
    """For each attribute that holds data, a value that changes when the data does.

    This includes the attributes of the spider's classes, other than `base` and its own bases. A container
    with more than `limit` entries is judged by its length alone.
    """
    values: dict[str, Any] = {}
    for kind in reversed(type(spider).__mro__):
        if not issubclass(base, kind):
            values |= vars(kind)
    for name, value in instance_attributes(spider).items():
        if not isinstance(values.get(name), functools.cached_property):  # That is computed again if needed.
            values[name] = value
    marks: dict[str, object] = {}
    for name, value in values.items():
        if callable(value) or not (is_own_data(name) or (with_state and name == "state")):
            continue
        size = len(value) if isinstance(value, _CONTAINERS) else None
        is_judged_by_length = size is not None and (size == 0 or size > limit)
        mark = size if is_judged_by_length else _digest(value) or size
        if mark is not None:
            marks[name] = mark
    return marks


def _digest(value: Any, clean: _Clean = lambda value, name: value, name: str = "") -> str | None:
    try:
        return hashlib.sha256(_text(value, clean, name).encode()).hexdigest()[:32]
    except (_NotPlain, RecursionError, ValueError):
        return None


def is_own_data(name: str) -> bool:
    """Whether an attribute of this name belongs to the spider's author, and not to trawl or Python."""
    return name not in _NOT_DATA and not name.startswith((_PRIVATE_PREFIX, "__"))


def _text(value: Any, clean: _Clean, name: str) -> str:
    value = clean(value, name)
    if type(value) in _SCALARS:
        return repr(value)
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if isinstance(value, _WRITTEN_BY_STR):
        return f"{type(value).__name__}({str(value)!r})"
    if isinstance(value, re.Pattern):
        return f"Pattern({value.pattern!r}, {value.flags})"
    if isinstance(value, list | tuple | deque):
        return f"[{','.join(_text(each, clean, name) for each in value)}]"
    # The order of a set differs between processes, and so does that of a dict which was made from one.
    if isinstance(value, set | frozenset):
        return f"set({','.join(sorted(_text(each, clean, name) for each in value))})"
    if isinstance(value, dict):
        entries = (
            f"{_text(key, clean, '')}:{_text(inner, clean, key if isinstance(key, str) else name)}"
            for key, inner in value.items()
        )
        return f"dict({','.join(sorted(entries))})"
    # An extension that is a dataclass may count things, and that is not the spider's data.
    if isinstance(value, Extension):
        raise _NotPlain
    if attrs.has(type(value)) or dataclasses.is_dataclass(type(value)):
        return type(value).__name__ + _text(instance_attributes(value), clean, name)
    raise _NotPlain
