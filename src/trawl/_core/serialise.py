"""Python values as JSON: strictly for what must come back the same, sensibly for items."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import math
import os
import uuid
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import attrs

from .errors import ConfigError, TrawlError

ITEMS = "items"
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False)
_SAME = frozenset({str, int, bool, type(None)})


class Record(NamedTuple):
    """Something that a page gave, as it is stored. `channel` says which outputs want it."""

    channel: str
    text: str
    blob: bytes | None = None


class ItemError(TrawlError):
    """An item holds a value that has no written form."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path = ""

    def __str__(self) -> str:
        return f"The field {self.path.lstrip('.')} {self.problem}" if self.path else f"An item {self.problem}"


def dumps(value: object) -> str:
    """Compact JSON that can always be encoded as UTF-8."""
    text = _COMPACT.encode(value)
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def check_json(value: object, name: str) -> None:
    """Refuse what JSON would give back altered, such as a tuple, a date or an integer key."""
    try:
        _check(value, name)
    except RecursionError:
        raise ConfigError(f"{name} contains itself, or is nested too deeply.") from None


def _check(value: object, path: str) -> None:
    if isinstance(value, dict):
        for key, inner in value.items():
            if not isinstance(key, str):
                raise ConfigError(f"{path} is stored as JSON, so its key {key!r} must be a string.")
            _check(inner, f"{path}[{key!r}]")
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            _check(inner, f"{path}[{index}]")
    elif not (value is None or isinstance(value, str | int | float)):
        raise ConfigError(
            f"{path} is a {type(value).__name__}, which JSON cannot give back as it is. "
            "Use strings, numbers, booleans, None, lists and dicts."
        )


def is_item(value: object) -> bool:
    return isinstance(value, Mapping) or _fields(value) is not None


def item_json(item: object) -> str:
    try:
        return dumps(_plain(item))
    except RecursionError:
        raise ItemError("contains itself, or is nested too deeply.") from None


def _fields(value: Any) -> dict[str, Any] | None:
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def _plain(value: Any) -> Any:
    if type(value) in _SAME:
        return value
    if isinstance(value, Mapping):
        found = {_key(key): _inside(inner, ".{}", key) for key, inner in value.items()}
        if len(found) < len(value):
            raise ItemError("has two keys that are written the same.")
        return found
    if isinstance(value, list | tuple):
        return [_inside(inner, "[{}]", index) for index, inner in enumerate(value)]
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal | uuid.UUID | os.PathLike):
        return str(value)
    if isinstance(value, Set):
        return sorted(_plain(list(value)), key=lambda inner: (isinstance(inner, str), _order(inner)))
    if (fields := _fields(value)) is not None:
        return _plain(fields)
    hint = " Call .get() on a selector." if hasattr(value, "getall") else ""
    # A subclass that is private to trawl goes by the name of the class that users know.
    kind = next(each for each in type(value).__mro__ if not each.__module__.startswith("trawl._page.select"))
    raise ItemError(f"is of type {kind.__name__}, which cannot be written.{hint}")


def _order(value: object) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (math.inf, dumps(value))


def _inside(value: object, step: str, key: object) -> Any:
    if type(value) in _SAME:
        return value
    try:
        return _plain(value)
    except ItemError as error:
        error.path = step.format(key) + error.path
        raise


def _key(key: object) -> str:
    written = _plain(key)
    return written if isinstance(written, str) else dumps(written)
