"""The JSON-LD and the microdata of a page, as plain dicts."""

from __future__ import annotations

import collections
import logging
import re
from collections.abc import Iterator
from typing import Any

from turbohtml import Element

from ..._core import urls
from ..document import Document, collapsed
from .json_ld import read_json_ld, types_of

log = logging.getLogger("trawl")

MAX_DEPTH = 64
# With `itemref`, a small page can describe an item of any size. This many values may be repeats.
MAX_REPEATED_VALUES = 100_000

_SCHEMA_ORG = re.compile(r"^(?:https?://(?:www\.)?schema\.org/|schema:)")
_URL_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}


def structured_data(document: Document, wanted: str | None) -> list[dict[str, Any]]:
    json_ld = read_json_ld(document)
    for error in json_ld.errors:
        log.warning(
            "%s has JSON-LD that cannot be read, which is skipped: %s", urls.shown(document.url), error
        )
    items = [*json_ld.items, *_Microdata(document).items(document.url)]
    return items if wanted is None else [item for item in items if _has_type(item, wanted)]


def _has_type(item: dict[str, Any], wanted: str) -> bool:
    return _short(wanted) in map(_short, types_of(item))


def _short(type_name: str) -> str:
    return _SCHEMA_ORG.sub("", type_name)


class _TooLargeError(Exception):
    """A microdata item is past one of the limits."""


class _Microdata:
    """Reads a page's microdata items into the shape of JSON-LD."""

    def __init__(self, document: Document) -> None:
        self._document = document
        properties = document.tree.select("[itemprop]")
        self._values_left = len(properties) + MAX_REPEATED_VALUES
        self._properties: dict[Element | None, list[Element]] = collections.defaultdict(list)
        for element in properties:
            self._properties[_item_around(element)].append(element)
        self._by_id: dict[str | None, Element] = {}
        if document.tree.select_one("[itemref]"):
            self._by_id = {each.attr("id"): each for each in reversed(document.tree.select("[id]"))}
        self._referenced: dict[str, list[Element]] = {}

    def items(self, url: str) -> Iterator[dict[str, Any]]:
        scopes = self._document.tree.select("[itemscope]")
        names = dict.fromkeys(name for scope in scopes for name in _words(scope, "itemref"))
        self._referenced = {name: self._properties_at(name) for name in names}
        referenced = {element for elements in self._referenced.values() for element in elements}
        for scope in scopes:
            # Sites often give an item a property name although no item surrounds it.
            if not _words(scope, "itemprop") or (_item_around(scope) is None and scope not in referenced):
                try:
                    yield self._item(scope, ())
                except _TooLargeError:
                    log.warning(
                        "%s has a microdata item that is too large, which is skipped.", urls.shown(url)
                    )

    def _properties_at(self, name: str) -> list[Element]:
        """The properties that `itemref="name"` adds to an item."""
        if (element := self._by_id.get(name)) is None:
            return []
        found = [element] if element.attr("itemprop") else []
        if element.attr("itemscope") is None:
            around = _item_around(element)
            found += [each for each in element.select("[itemprop]") if _item_around(each) == around]
        return found

    def _item(self, scope: Element, outer: tuple[Element, ...]) -> dict[str, Any]:
        elements = [*self._properties[scope]]
        elements += (
            each for name in dict.fromkeys(_words(scope, "itemref")) for each in self._referenced[name]
        )
        self._values_left -= len(elements)
        if len(outer) > MAX_DEPTH or (elements and self._values_left < 0):
            raise _TooLargeError
        values: dict[str, list[Any]] = collections.defaultdict(list)
        values["@type"] = [_short(each) for each in _words(scope, "itemtype")]
        values["@id"] = [self._url(each) for each in _words(scope, "itemid")]
        path = (*outer, scope)
        for element in dict.fromkeys(elements):
            if element not in path:
                is_item = element.attr("itemscope") is not None
                value = self._item(element, path) if is_item else self._value(element)
                for name in dict.fromkeys(_words(element, "itemprop")):
                    values[_short(name)].append(value)
        return {name: found[0] if len(found) == 1 else found for name, found in values.items() if found}

    def _value(self, element: Element) -> Any:
        tag = element.tag
        if tag in _URL_ATTRIBUTES and (link := element.attr(_URL_ATTRIBUTES[tag])) is not None:
            return link and self._url(link)
        # The standard reads `content` only on a meta element. Sites and search engines use it on any.
        for name in ("content", _VALUE_ATTRIBUTES.get(tag)):
            if name and (value := element.attr(name)) is not None:
                return value
        return collapsed(element.text)

    def _url(self, written: str) -> Any:
        return self._document.resolve(written) or written


def _item_around(element: Element) -> Element | None:
    return element.parent.closest("[itemscope]") if isinstance(element.parent, Element) else None


def _words(element: Element, attribute: str) -> list[str]:
    return (element.attr(attribute) or "").split()
