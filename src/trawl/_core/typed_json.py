"""A callback's keyword arguments, in the JSON form in which they are stored.

A JSON value stands for itself. Any other value is written as `{"$": [tag, ...]}`, and so is a dict that has
the key "$" or a key that is not a string. The tags are stored, so they must keep their meaning.
"""

from __future__ import annotations

import base64
import datetime
import decimal
import enum
import math
import pathlib
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from . import stored_classes
from .errors import ConfigError
from .stored_classes import Unstorable

MAX_NESTING = 100
_TAG = "$"
_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}
# These types are written with `str`, and calling the type reads them again.
_AS_TEXT: dict[type, str] = {
    float: "float",
    decimal.Decimal: "decimal",
    uuid.UUID: "uuid",
    type(pathlib.Path()): "path",
    pathlib.PurePosixPath: "posix_path",
    pathlib.PureWindowsPath: "windows_path",
}


def encode_kwargs(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Raises ConfigError for a value that could not be given back as it is."""
    encoded = {}
    for name, value in kwargs.items():
        try:
            encoded[name] = _encode(value, 0)
        except Unstorable as problem:
            raise ConfigError(f"cb_kwargs[{name!r}] cannot be stored: {problem}") from None
    return encoded


def decode_kwargs(encoded: dict[str, Any]) -> dict[str, Any]:
    """Raises StateError if the program lacks the class of a value."""
    return {name: _decode(value) for name, value in encoded.items()}


def _encode(value: Any, depth: int) -> Any:
    # Types are compared exactly, because a subclass would come back as its base class.
    kind = type(value)
    if value is None or kind in (str, bool) or (kind is float and math.isfinite(value)):
        return value
    if kind is int and value.bit_length() <= 64:
        return value
    if depth >= MAX_NESTING:
        raise Unstorable(f"it contains itself, or is nested more than {MAX_NESTING} deep.")
    if kind is list:
        return [_encode(inner, depth + 1) for inner in value]
    if kind is dict and all(type(key) is str and key != _TAG for key in value):
        return {key: _encode(inner, depth + 1) for key, inner in value.items()}
    tag, *parts = _take_apart(value, kind)
    encoded = [_encode(part, depth + 1) for part in parts]
    if kind in (set, frozenset):
        encoded.sort(key=repr)  # Equal requests must have the same stored form in every process.
    return {_TAG: [tag, *encoded]}


def _take_apart(value: Any, kind: type) -> list[Any]:
    """The tag of a value, followed by the parts from which `_put_together` makes it again."""
    if kind in (tuple, set, frozenset):
        return [kind.__name__, *value]
    if kind in _AS_TEXT:
        return [_AS_TEXT[kind], str(value)]
    if kind is dict:
        return ["dict", *map(list, value.items())]
    if kind is int:
        return ["int", hex(value)]
    if kind is bytes:
        return ["bytes", base64.b64encode(value).decode()]
    if kind is datetime.date:
        return ["date", value.isoformat()]
    if kind in (datetime.datetime, datetime.time):
        return [kind.__name__, value.replace(tzinfo=None).isoformat(), value.fold, _zone_parts(value.tzinfo)]
    if kind is datetime.timedelta:
        return ["timedelta", value.days, value.seconds, value.microseconds]
    if isinstance(value, enum.Enum):
        # A combination of flags has no name of its own.
        return [
            "enum",
            stored_classes.name_of(kind),
            value.value if isinstance(value, enum.Flag) else value.name,
        ]
    if stored_classes.is_record(kind):
        return ["record", stored_classes.name_of(kind), stored_classes.attributes_of(value)]
    raise Unstorable(
        f"a {kind.__name__} would not come back as it is. Use JSON values, tuples, sets, bytes, dates, "
        "decimals, UUIDs, paths, enums, named tuples, attrs classes and dataclasses."
    )


def _zone_parts(zone: datetime.tzinfo | None) -> Any:
    if zone is None:
        return None
    if type(zone) is datetime.timezone:
        return list(zone.__getinitargs__())  # type: ignore[attr-defined]
    import zoneinfo

    if type(zone) is zoneinfo.ZoneInfo and zone.key is not None:
        return zone.key
    raise Unstorable(
        f"its time zone is a {type(zone).__name__}. Convert it with astimezone to a zoneinfo.ZoneInfo(name) "
        "or a datetime.timezone."
    )


def _decode(value: Any) -> Any:
    if isinstance(value, list):
        return [_decode(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    if _TAG not in value:
        return {key: _decode(inner) for key, inner in value.items()}
    tag, *parts = value[_TAG]
    return _put_together(tag, [_decode(part) for part in parts])


def _put_together(tag: str, parts: list[Any]) -> Any:
    match tag:
        case "tuple" | "set" | "frozenset":
            return _COLLECTIONS[tag](parts)
        case "dict":
            return dict(parts)
        case "int":
            return int(parts[0], 16)
        case "bytes":
            return base64.b64decode(parts[0])
        case "date":
            return datetime.date.fromisoformat(parts[0])
        case "datetime" | "time":
            text, fold, zone = parts
            kind = datetime.datetime if tag == "datetime" else datetime.time
            return kind.fromisoformat(text).replace(fold=fold, tzinfo=_zone(zone))
        case "timedelta":
            return datetime.timedelta(*parts)
        case "enum":
            return stored_classes.member(*parts)
        case "record":
            return stored_classes.record(*parts)
    return {name: kind for kind, name in _AS_TEXT.items()}[tag](parts[0])


def _zone(parts: Any) -> datetime.tzinfo | None:
    if isinstance(parts, str):
        import zoneinfo

        return zoneinfo.ZoneInfo(parts)
    return None if parts is None else datetime.timezone(*parts)
