"""The JSON-LD in a page's scripts, read as forgivingly as search engines read it."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..document import Document

_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_COMMENT = r"//[^\n]*+ | /\*.*?(?:\*/|\Z)"
# A string is matched first, so that nothing inside one is taken for a comment or a comma.
_STRING = r""" "(?:[^"\\]++|\\.)*+"? """
_STRING_OR_WRAPPING = re.compile(
    rf"""({_STRING}) | //\s*+<!\[CDATA\[ | {_COMMENT}
    | <!--(?!\s*+[\[{{]).*?(?:-->|\Z) | <!-- | --> | <!\[CDATA\[ | ]]>""",
    re.S | re.X,
)
_STRING_OR_SPARE_COMMA = re.compile(rf"({_STRING}) | ,(?=\s*+[,\]}}])", re.S | re.X)
_ESCAPE = re.compile(r"""(\\["\\/bfnrt] | \\u[0-9A-Fa-f]{4}) | \\(')?""", re.X)
_SCHEMA_ORG = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)")
_BETWEEN_VALUES = re.compile(r"[\s;,\ufeff]*")


class JsonLd(NamedTuple):
    """A page's top-level items with `@graph` flattened, and an error for each script that is unreadable."""

    items: list[dict[str, Any]]
    errors: list[Exception]


def read_json_ld(document: Document) -> JsonLd:
    found = JsonLd([], [])
    for script in document.tree.iter_elements("script"):
        if (script.attr("type") or "").partition(";")[0].strip().lower() == "application/ld+json":
            try:
                items = list(_flattened(_loaded(script.text)))
            except (ValueError, RecursionError) as error:
                found.errors.append(error)
            else:
                found.items.extend(items)
    return found


def listed(value: Any) -> list[Any]:
    """Any property may hold one value or a list of them."""
    return value if isinstance(value, list) else [value]


def short_name(name: str) -> str:
    """A type or a property of schema.org, without its prefix."""
    return _SCHEMA_ORG.sub("", name)


def keyword(item: dict[str, Any], name: str) -> Any:
    """The item's `@type` or `@id`. schema.org's context lets a page write these without the `@`."""
    return item.get(f"@{name}", item.get(name))


def types_of(item: dict[str, Any]) -> list[str]:
    return [short_name(name) for name in listed(keyword(item, "type")) if isinstance(name, str)]


def items_within(items: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The items and all the items inside them, each once, in the order in which they are written."""
    waiting: list[Any] = items[::-1]
    seen: set[int] = set()  # In microdata, one item can be the value of many properties.
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += reversed(value)
        elif isinstance(value, dict) and id(value) not in seen:
            seen.add(id(value))
            yield value
            waiting += (inner for name, inner in reversed(value.items()) if name != "@context")


def types_within(items: list[dict[str, Any]]) -> set[str]:
    """The types of the items, and of all the items inside them."""
    return {name for item in items_within(items) for name in types_of(item)}


def _loaded(text: str) -> list[Any]:
    try:
        return [_DECODER.decode(text)]
    except ValueError:
        text = _mended(text)
    values, offset = [], 0
    while (offset := _BETWEEN_VALUES.match(text, offset).end()) < len(text):  # type: ignore[union-attr]
        value, offset = _DECODER.raw_decode(text, offset)
        values.append(value)
    return values


def _mended(text: str) -> str:
    """Undo what templates do to JSON: HTML escaping, comments, wrappers, spare commas and backslashes."""
    if '"' not in text:
        text = html.unescape(text)
    text = _STRING_OR_WRAPPING.sub(lambda match: match[1] or " ", text)
    text = _STRING_OR_SPARE_COMMA.sub(lambda match: match[1] or "", text)
    return _ESCAPE.sub(lambda match: match[1] or match[2] or "\\\\", text)


def _flattened(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for each in value:
            yield from _flattened(each)
    elif isinstance(value, dict):
        graph = value.pop("@graph", None)
        # An object that only wraps a graph is not an item itself.
        if value.keys() - ({"@context"} if graph is None else {"@context", "@id", "id"}):
            yield value
        yield from _flattened(graph)
