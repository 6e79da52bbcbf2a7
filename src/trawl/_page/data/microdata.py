"""A page's microdata, in the shape of JSON-LD."""

from __future__ import annotations

import collections
import logging
from collections.abc import Callable, Iterator
from typing import Any

from turbohtml import Element

from ..._core import urls
from ..document import Document
from .json_ld import short_name

log = logging.getLogger("trawl")

MAX_DEPTH = 64
# With `itemref`, a small page can describe an item of any size. This many values may be repeats.
MAX_REPEATED_VALUES = 100_000

_URL_ATTRIBUTES = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUE_ATTRIBUTES = {"data": "value", "meter": "value", "time": "datetime"}


class _TooLargeError(Exception):
    """A microdata item is past one of the limits."""


class Microdata:
    """Reads a page's microdata items into the shape of JSON-LD. `text_of` gives the text of an element."""

    def __init__(self, document: Document, text_of: Callable[[Element], str]) -> None:
        self._document = document
        self._text_of = text_of
        properties = document.tree.select("[itemprop]")
        self._positions = {element: position for position, element in enumerate(properties)}
        self._values_left = len(properties) + MAX_REPEATED_VALUES
        self._properties: dict[Element | None, list[Element]] = collections.defaultdict(list)
        for element in properties:
            self._properties[_item_around(element)].append(element)
        self._by_id: dict[str | None, Element] = {}
        if document.tree.select_one("[itemref]"):
            self._by_id = {each.attr("id"): each for each in reversed(document.tree.select("[id]"))}
        self._referenced: dict[str, list[Element]] = {}

    def items(self) -> Iterator[tuple[Element, dict[str, Any]]]:
        """Each top-level item, after the element that holds it."""
        scopes = self._document.tree.select("[itemscope]")
        names = dict.fromkeys(name for scope in scopes for name in _words(scope, "itemref"))
        self._referenced = {name: self._properties_at(name) for name in names}
        referenced = {element for elements in self._referenced.values() for element in elements}
        for scope in scopes:
            # Sites often give an item a property name although no item surrounds it.
            if not _words(scope, "itemprop") or (_item_around(scope) is None and scope not in referenced):
                try:
                    yield scope, self._item(scope, ())
                except _TooLargeError:
                    url = urls.shown(self._document.url)
                    log.warning("%s has a microdata item that is too large, which is skipped.", url)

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
        referenced = (self._referenced[name] for name in dict.fromkeys(_words(scope, "itemref")))
        groups = [self._properties[scope], *referenced]
        count = sum(map(len, groups))
        self._values_left -= count
        if len(outer) > MAX_DEPTH or (count and self._values_left < 0):
            raise _TooLargeError
        values: dict[str, list[Any]] = collections.defaultdict(list)
        values["@type"] = [short_name(each) for each in _words(scope, "itemtype")]
        values["@id"] = [self._url(each) for each in _words(scope, "itemid")]
        path = (*outer, scope)
        for element in sorted(set().union(*groups), key=self._positions.__getitem__):
            if element not in path:
                is_item = element.attr("itemscope") is not None
                value = self._item(element, path) if is_item else self._value(element)
                for name in dict.fromkeys(_words(element, "itemprop")):
                    values[short_name(name)].append(value)
        return {name: found[0] if len(found) == 1 else found for name, found in values.items() if found}

    def _value(self, element: Element) -> Any:
        tag = element.tag
        if tag in _URL_ATTRIBUTES and (link := element.attr(_URL_ATTRIBUTES[tag])) is not None:
            return link and self._url(link)
        # The standard reads `content` only on a meta element. Sites and search engines use it on any.
        for name in ("content", _VALUE_ATTRIBUTES.get(tag)):
            if name and (value := element.attr(name)) is not None:
                return value
        return self._text_of(element)

    def _url(self, written: str) -> Any:
        return self._document.resolve(written) or written


def _item_around(element: Element) -> Element | None:
    return element.parent.closest("[itemscope]") if isinstance(element.parent, Element) else None


def _words(element: Element, attribute: str) -> list[str]:
    return (element.attr(attribute) or "").split()
