"""The data that the App Router of Next.js streams into a page, in the format of React's server components.

It is a series of numbered rows. Most are JSON, in which a string that starts with "$" has a special meaning.
"""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .literals import JSON, Literals
from .references import Reference, resolved
from .tokens import Tokens

ROWS = "__next_f"
PROPS = "__next_f.props"

_TEXT, _BASE64 = 1, 3  # the kinds of piece that belong to the stream
# Text and typed arrays give their length in bytes. Any other row ends with its line.
_ROW = re.compile(rb"([\da-f]{0,12}):(?:([TAOobUSsLlGgMmV])([\da-f]{1,12}),|([A-Z#rx]?)([^\n]*+)\n?)")
_STREAM_TAGS = (b"R", b"r", b"X", b"x")
_REFERENCE = re.compile(r"\$([L@QW]?)([\da-f]{1,12})((?::[^:]*+){0,64})")
_LONGEST_PATH = 100


def read_rows(programs: Iterable[str]) -> dict[str, Any] | None:
    """The rows by their ids, without those that another row holds."""
    stream = _Stream(programs)
    outermost = {name: value for name, value in stream.rows.items() if name == "0" or name not in stream.held}
    return stream.resolved(outermost) if stream.rows else None


def read_props(programs: Iterable[str]) -> list[dict[str, Any]] | None:
    """What the server passes to each client component, apart from its children."""
    stream = _Stream(programs)
    own_props = (
        {name: value for name, value in element["props"].items() if name != "children"}
        for element in stream.elements
        if stream.is_import(element["type"]) and isinstance(element["props"], dict)
    )
    return stream.resolved(list(filter(None, own_props))) if stream.rows else None


class _Stream:
    def __init__(self, programs: Iterable[str]) -> None:
        self.rows: dict[str, Any] = {}
        self.held: set[str] = set()
        self.elements: list[dict[str, Any]] = []
        self._imports: set[str] = set()
        self._series: set[str] = set()  # These ids come again with each further value.
        data = b"".join(piece for program in programs if ROWS in program for piece in _pieces(program))
        self._length = len(data)
        for name, tag, content in _rows(data):
            self._add(name, tag, content.decode(errors="replace"))

    def resolved(self, value: Any) -> Any:
        return resolved(value, self._look_up, self._length)

    def is_import(self, value: Any) -> bool:
        return isinstance(value, Reference) and value.key[1] in self._imports

    def _add(self, name: str, tag: bytes, text: str) -> None:
        if tag == b"I":
            self._imports.add(name)
        elif tag in _STREAM_TAGS:
            self._series.add(name)
            self.rows[name] = []
        elif tag in (b"", b"T"):
            try:
                value = text if tag else self._decoded(JSON.decode(text))
            except ValueError:
                return  # The page was cut short.
            if name in self._series:
                self.rows[name].append(value)
            else:
                self.rows[name] = value

    def _decoded(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._special(value) if value.startswith("$") else value
        if isinstance(value, dict):
            return {key: self._decoded(member) for key, member in value.items()}
        if not isinstance(value, list):
            return value
        if len(value) < 4 or value[0] != "$":
            return list(map(self._decoded, value))
        element = {"type": self._decoded(value[1]), "key": self._decoded(value[2])}
        self.elements.append(element)
        element["props"] = self._decoded(value[3])
        return element

    def _special(self, text: str) -> Any:
        if reference := _REFERENCE.fullmatch(text):
            kind, name, path = reference.groups()
            if not path:
                self.held.add(name)
            return Reference((kind, name, *path.split(":")[1:]))
        if text.startswith("$$"):
            return text[1:]
        if text.startswith(("$D", "$S")):  # a date, or the name of a symbol
            return text[2:]
        if text.startswith("$n") or text == "$-0":
            with contextlib.suppress(ValueError):
                return int(text.lstrip("$n"))
        return None

    def _look_up(self, key: tuple[str, ...]) -> Any:
        kind, name, *path = key
        value = self.rows.get(name)
        if kind == "Q" and isinstance(value, list):  # a Map
            if path:
                return None
            pairs = (each for each in value if isinstance(each, list) and len(each) == 2)
            return {each: member for each, member in pairs if isinstance(each, str | int | float)}
        for index, step in enumerate(path):
            if isinstance(value, Reference):
                onwards = (*value.key, *path[index:])
                return Reference(onwards) if len(onwards) <= _LONGEST_PATH else None
            value = _member(value, step)
        return value


def _member(value: Any, step: str) -> Any:
    if isinstance(value, list) and step.isdecimal() and len(step) < 10:
        return value[int(step)] if int(step) < len(value) else None
    return value.get(step) if isinstance(value, dict) else None


def _pieces(program: str) -> Iterator[bytes]:
    """What a script passes to `self.__next_f.push`."""
    tokens = Tokens(program)
    literals = Literals(tokens)
    while tokens.next.kind != "end":
        if tokens.take().text == ROWS and tokens.take_if(".", "push", "("):
            match literals.value():
                case [kind, str(text)] if kind == _TEXT:
                    yield text.encode(errors="replace")
                case [kind, str(text)] if kind == _BASE64:
                    with contextlib.suppress(ValueError):
                        yield base64.b64decode(text)


def _rows(data: bytes) -> Iterator[tuple[str, bytes, bytes]]:
    """Each row's id, tag and content."""
    offset = 0
    while row := _ROW.match(data, offset):
        offset = row.end()
        if row[2]:
            offset = min(offset + int(row[3], 16), len(data))
            yield row[1].decode(), row[2], data[row.end() : offset]
        else:
            yield row[1].decode(), row[4], row[5]
