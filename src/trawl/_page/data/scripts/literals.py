"""JavaScript's literals as Python values."""

from __future__ import annotations

import contextlib
import json
import math
import re
from collections.abc import Set
from typing import Any
from urllib.parse import unquote

from .references import Reference
from .tokens import Tokens

JSON = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
UNKNOWN: Any = object()  # the value of an expression that would have to be run

_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None, "NaN": None, "Infinity": None}
_ESCAPE = re.compile(r"\\(?:u\{([\da-fA-F]{1,6})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(\r\n|.))", re.S)
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0", "\n": "", "\r\n": ""}
_ENDS = (",", ";", ")", "]", "}", "")


class Literals:
    """Reads values from `tokens`. Each of `names` stands for a value that the caller fills in later."""

    def __init__(self, tokens: Tokens, names: Set[str] = frozenset(), *, may_be_json: bool = True) -> None:
        self._tokens = tokens
        self._names = names
        self._may_be_json = may_be_json

    def value(self) -> Any:
        """The next value, or UNKNOWN if it is no literal or if an operator follows it."""
        value = self._json()
        if value is UNKNOWN:
            value = self._literal()
        after = self._tokens.next
        return value if after.text in _ENDS or (after.starts_line and after.kind == "name") else UNKNOWN

    def member(self) -> Any:
        """One member that is no literal, such as a function, does not cost the caller all the others."""
        depth = self._tokens.depth
        value = self.value()
        if value is not UNKNOWN:
            return value
        self._skip_member(depth)
        return None

    def values_until(self, closer: str) -> Any:
        """The rest of an array or of a call's arguments, as a list."""
        tokens, values = self._tokens, []
        while not tokens.take_if(closer):
            values.append(self.member())
            if not tokens.take_if(",") and tokens.next.text != closer:
                return UNKNOWN
        return values

    def _json(self) -> Any:
        """Most state is plain JSON, which is far quicker to read as such."""
        tokens = self._tokens
        if self._may_be_json and tokens.next.text in ("{", "["):
            try:
                value, end = JSON.raw_decode(tokens.text, tokens.next.start)
            except ValueError:
                self._may_be_json = False  # An error costs as much as all the text before it.
            else:
                tokens.skip_value_to(end)
                return value
        return UNKNOWN

    def _literal(self) -> Any:
        tokens = self._tokens
        kind, text = tokens.next[:2]
        if kind == "string":
            return string_of(tokens.take().text)
        if kind == "number":
            return _number_of(tokens.take().text)
        if text in _CONSTANTS:
            return _CONSTANTS[tokens.take().text]
        if text in self._names:
            return Reference(tokens.take().text)
        if tokens.take_if("{"):
            return self._object()
        if tokens.take_if("["):
            return self.values_until("]")
        if text in ("-", "+", "!", "void"):
            return self._after_operator(tokens.take().text)
        if text == "JSON" and tokens.take_if("JSON", ".", "parse", "("):
            return self._parsed()
        if text in ("Object", "new"):
            return self._wrapped()
        return UNKNOWN

    def _after_operator(self, operator: str) -> Any:
        """Minifiers write true as !0, and undefined as void 0."""
        number = _number_of(self._tokens.take().text) if self._tokens.next.kind == "number" else UNKNOWN
        if number is UNKNOWN or number is None:
            return number
        return {"-": -number, "+": number, "!": not number, "void": None}[operator]

    def _parsed(self) -> Any:
        tokens = self._tokens
        is_encoded = tokens.take_if("decodeURIComponent", "(")
        text = string_of(tokens.take().text) if tokens.next.kind == "string" else UNKNOWN
        if text is UNKNOWN or (is_encoded and not tokens.take_if(")")) or not tokens.take_if(")"):
            return UNKNOWN
        try:
            return JSON.decode(unquote(text) if is_encoded else text)
        except ValueError:
            return UNKNOWN

    def _wrapped(self) -> Any:
        """The argument of `Object.freeze(...)`, `new Set(...)` or `new Date(...)`, as it is written."""
        tokens = self._tokens
        if tokens.take_if("new"):
            is_wrapper = (tokens.take_if("Date") or tokens.take_if("Set")) and tokens.take_if("(")
        else:
            is_wrapper = tokens.take_if("Object", ".", "freeze", "(")
        arguments = self.values_until(")") if is_wrapper else UNKNOWN
        return arguments[0] if arguments is not UNKNOWN and len(arguments) == 1 else UNKNOWN

    def _object(self) -> Any:
        tokens, members = self._tokens, {}
        while not tokens.take_if("}"):
            depth, key = tokens.depth, self._key()
            if key is not UNKNOWN and tokens.take_if(":"):
                members[key] = self.member()
            else:
                self._skip_member(depth)  # It is a method, a spread or the like.
            if not tokens.take_if(",") and tokens.next.text != "}":
                return UNKNOWN
        return members

    def _key(self) -> Any:
        kind = self._tokens.next.kind
        if kind == "string":
            return string_of(self._tokens.take().text)
        return self._tokens.take().text if kind in ("name", "number") else UNKNOWN

    def _skip_member(self, depth: int) -> None:
        tokens = self._tokens
        while tokens.next.kind != "end" and not (tokens.depth <= depth and tokens.next.text in _ENDS):
            tokens.take()


def string_of(written: str) -> Any:
    if len(written) < 2 or written[-1] != written[0]:
        return UNKNOWN
    if written[0] == '"':
        with contextlib.suppress(ValueError):
            return JSON.decode(written)
    text = _ESCAPE.sub(_unescaped, written[1:-1])
    # This joins the halves of each surrogate pair.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _unescaped(escape: re.Match[str]) -> str:
    if (character := escape[4]) is not None:
        return _ESCAPED.get(character, character)
    return chr(min(int(escape[1] or escape[2] or escape[3], 16), 0x10FFFF))


def _number_of(written: str) -> Any:
    with contextlib.suppress(ValueError):
        return int(written.removesuffix("n"), 0)
    # A leading zero makes an integer octal, unless it has an 8 or a 9.
    with contextlib.suppress(ValueError):
        return int(written, 8)
    try:
        number = float(written)
    except ValueError:
        return UNKNOWN
    return number if math.isfinite(number) else None
