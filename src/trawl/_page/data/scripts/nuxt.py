"""Nuxt's state: the payload of Nuxt 3 and later, and the function call of Nuxt 2."""

from __future__ import annotations

import contextlib
from typing import Any

from .literals import JSON, UNKNOWN, Literals
from .references import Reference, resolved
from .tokens import Tokens

PAYLOAD = "__NUXT_DATA__"

_NEGATIVE_ZERO, _SPARSE = -6, -7


def decoded_payload(entries: Any, length: int) -> Any:
    """The payload is in the format of the devalue library: a flat list, in which containers hold indexes."""
    if not isinstance(entries, list):
        return entries
    return resolved(Reference(0), _Payload(entries).value_at, length)


class _Payload:
    def __init__(self, entries: list[Any]) -> None:
        self._entries = entries

    def value_at(self, index: int) -> Any:
        entry = self._entry(index)
        if isinstance(entry, dict):
            return {key: _reference(each) for key, each in entry.items()}
        if not (isinstance(entry, list) and entry):
            return entry
        if isinstance(entry[0], str):
            return self._typed(entry[0], entry[1:])
        if entry[0] == _SPARSE:
            # Its length comes first, and could be billions. So only its members are given.
            return [_reference(each) for each in entry[3::2]]
        return [_reference(each) for each in entry]

    def _entry(self, index: Any) -> Any:
        """The other negative indexes stand for undefined, a hole, NaN and the infinities."""
        if index == _NEGATIVE_ZERO:
            return 0
        return self._entries[index] if isinstance(index, int) and 0 <= index < len(self._entries) else None

    def _typed(self, kind: str, parts: list[Any]) -> Any:
        if kind == "Set":
            return [_reference(each) for each in parts]
        if kind in ("Map", "null"):  # The second is an object without a prototype.
            keys = map(self._entry, parts[::2]) if kind == "Map" else parts[::2]
            pairs = zip(keys, parts[1::2], strict=False)
            return {key: _reference(each) for key, each in pairs if isinstance(key, str | int | float)}
        first = parts[0] if parts else None
        if kind in ("BigInt", "EmptyRef", "EmptyShallowRef"):
            return _small_value(first if kind == "BigInt" else self._entry(first))
        # A date, a URL or a pattern holds its text. A wrapper, such as Ref or Reactive, holds an index.
        return first if isinstance(first, str) else _reference(first)


def _reference(index: Any) -> Reference | None:
    return Reference(index) if isinstance(index, int) else None


def _small_value(written: Any) -> Any:
    if isinstance(written, str) and len(written) < 100:
        with contextlib.suppress(ValueError):
            return JSON.decode(written.removesuffix("n"))
    return None


def called_function(tokens: Tokens) -> Any:
    """The value of `(function(a,b){b.x=a;return {...}}(1,{}))`, in which Nuxt 2 names what it repeats."""
    start = tokens.next.start
    tokens.take_if("(")
    if not tokens.take_if("function", "("):
        return UNKNOWN
    names = []
    while tokens.next.kind == "name":
        names.append(tokens.take().text)
        tokens.take_if(",")
    if not tokens.take_if(")", "{"):
        return UNKNOWN
    literals = Literals(tokens, frozenset(names), may_be_json=False)
    members = _members(tokens, literals)
    if not tokens.take_if("return"):
        return UNKNOWN
    members += _members(tokens, literals)  # A minifier moves them here, with commas between them.
    value = literals.value()
    tokens.take_if(";")
    if value is UNKNOWN or not tokens.take_if("}"):
        return UNKNOWN
    tokens.take_if(")")
    arguments = literals.values_until(")") if tokens.take_if("(") else UNKNOWN
    if arguments is UNKNOWN:
        return UNKNOWN
    values = dict(zip(names, arguments, strict=False))
    for name, key, member in members:
        _set_member(values, name, key, member)
    return resolved(value, values.get, tokens.next.start - start)


def _members(tokens: Tokens, literals: Literals) -> list[tuple[str, Any, Any]]:
    """The assignments such as `a.b=1` and `a[0]=1`, which fill the function's arguments."""
    members = []
    while tokens.next.kind == "name" and tokens.next.text != "return":
        name = tokens.take().text
        key = UNKNOWN
        if tokens.take_if("."):
            key = tokens.take().text
        elif tokens.take_if("["):
            key = literals.value()
            tokens.take_if("]")
        if not (isinstance(key, str | int) and tokens.take_if("=")):
            break
        members.append((name, key, literals.member()))
        if not (tokens.take_if(";") or tokens.take_if(",")):
            break
    return members


def _set_member(values: dict[str, Any], name: str, key: str | int, member: Any) -> None:
    # An array is passed as Array(3), which is no literal.
    if values.get(name) is None:
        values[name] = [] if isinstance(key, int) else {}
    container = values[name]
    if isinstance(container, list):
        container.append(member)
    elif isinstance(container, dict):
        container[key] = member
