"""Storing instances of a user's own classes: enums, and records (attrs classes, dataclasses, named tuples).

A class is stored by name. The name is looked up only in modules that the program has already imported, and
a record is rebuilt without calling its class, so that stored text can never choose code to run.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import sys
import types
from typing import Any

import attrs

from .errors import StateError

# A spider's file has one of these names, as it is run by `trawl run`, by Python, or in a child process.
_SCRIPT_MODULES = ("trawl_spider", "__main__", "__mp_main__")


class Unstorable(Exception):
    """A value would not come back from the store as it is. The message says why."""


def is_record(kind: type) -> bool:
    return attrs.has(kind) or dataclasses.is_dataclass(kind) or _is_named_tuple(kind)


def name_of(kind: type) -> str:
    """The name under which a later run finds the class."""
    name = f"{kind.__module__}:{kind.__qualname__}"
    if _find(name) is not kind:
        raise Unstorable(
            f"a later run could not find the class {kind.__qualname__} by its name. "
            "Define it once, at the top level of a module."
        )
    return name


def attributes_of(value: Any) -> dict[str, Any]:
    """A record's fields, and any further attributes, such as those that `__post_init__` has set."""
    kind = type(value)
    if not _is_named_tuple(kind):
        try:
            object.__new__(kind)
        except TypeError:
            raise Unstorable(
                f"{kind.__name__} derives from a built-in type, as well as having fields."
            ) from None
    found = {name: getattr(value, name) for name in _field_names(kind) if hasattr(value, name)}
    for name, inner in getattr(value, "__dict__", {}).items():
        is_cached = isinstance(getattr(kind, name, None), functools.cached_property)
        if not is_cached and not name.startswith(("__", "_attrs_")):
            found[name] = inner
    return found


def member(name: str, key: str | int) -> enum.Enum:
    """The member of an enum with this name, or the combination of flags with this value."""
    kind = _find(name)
    if kind is None or not issubclass(kind, enum.Enum):
        raise _missing(f"the enum {name}")
    try:
        return kind(key) if issubclass(kind, enum.Flag) else kind[str(key)]
    except (KeyError, ValueError):
        raise _missing(f"the member {key} of {name}") from None


def record(name: str, attributes: dict[str, Any]) -> Any:
    """The record that `attributes_of` described. A field that the class has gained since gets its default."""
    kind: Any = _find(name)
    if kind is None or not is_record(kind):
        raise _missing(f"the class {name}")
    fields = _field_names(kind)
    if _is_named_tuple(kind):
        given = {**kind._field_defaults, **attributes}
        if lacking := [field for field in fields if field not in given]:
            raise _no_default(name, lacking[0])
        made = tuple.__new__(kind, [given[field] for field in fields])
    else:
        # The values have been through the converters and `__post_init__` once, which is enough.
        made = object.__new__(kind)
        for field in fields:
            if field in attributes:
                object.__setattr__(made, field, attributes[field])
            else:
                _set_default(made, field, name)
        if _caches_hash(kind):
            object.__setattr__(made, "_attrs_cached_hash", None)
    if hasattr(made, "__dict__"):
        vars(made).update({key: value for key, value in attributes.items() if key not in fields})
    return made


def _caches_hash(kind: type) -> bool:
    """Whether the class has attrs' `cache_hash`, which needs an attribute that `__init__` would have set."""
    code = getattr(kind.__hash__, "__code__", None)
    return code is not None and "_attrs_cached_hash" in code.co_names


def _set_default(made: Any, name: str, class_name: str) -> None:
    field: Any
    if attrs.has(type(made)):
        field = attrs.fields_dict(type(made))[name]
        value = field.default
        if isinstance(value, attrs.Factory):  # type: ignore[arg-type]
            value = value.factory(made) if value.takes_self else value.factory()
    else:
        field = made.__dataclass_fields__[name]
        value = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
    if value is not attrs.NOTHING and value is not dataclasses.MISSING:
        object.__setattr__(made, name, value)
    elif field.init:
        raise _no_default(class_name, name)


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_field_defaults")


def _field_names(kind: Any) -> list[str]:
    if _is_named_tuple(kind):
        return list(kind._fields)
    return [field.name for field in (attrs.fields(kind) if attrs.has(kind) else dataclasses.fields(kind))]


def _find(name: str) -> type | None:
    module, _, path = name.partition(":")
    for candidate in (module, *_SCRIPT_MODULES) if module in _SCRIPT_MODULES else (module,):
        found: object = sys.modules.get(candidate)
        for part in path.split("."):
            # `getattr` could run a module's own `__getattr__`, which may import.
            found = vars(found).get(part) if isinstance(found, type | types.ModuleType) else None
        if isinstance(found, type):
            return found
    return None


def _missing(what: str) -> StateError:
    return StateError(
        f"The crawl has pending requests whose cb_kwargs need {what}, which this program does not have. "
        "Define or import it at the top of the spider's file, or pass --fresh to start over."
    )


def _no_default(class_name: str, field: str) -> StateError:
    return StateError(
        f"The crawl has pending requests whose cb_kwargs were stored before {class_name} had the field "
        f"{field}. Give the field a default, or pass --fresh to start over."
    )
