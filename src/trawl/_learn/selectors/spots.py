"""The places on a page where a value stands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._core import urls
from ..values import folded
from .tree import Node

_MOST_OCCURRENCES = 300
_MOST_OTHER_TEXT = 120  # characters beside the value
_MOST_WRAPPERS = 3
_URL_ATTRIBUTES = ("href", "src", "data-src", "data-href", "data-url", "content", "poster")


class Spot(NamedTuple):
    """An element's text, or one of its attributes."""

    node: Node
    attribute: str | None = None
    extra: int = 0  # how many characters it has besides the value
    is_link: bool = False  # The value is the attribute's, made absolute.


def spots_of(value: str, scope: Node) -> list[Spot]:
    """Those that hold the least besides the value come first."""
    key = folded(value)
    if not key:
        return []
    found = [*_as_link(value, scope), *_in_text(key, scope), *_in_attributes(key, scope)]
    return sorted(dict.fromkeys(found), key=lambda spot: spot.extra)


def _in_text(key: str, scope: Node) -> Iterator[Spot]:
    tree, (at, end) = scope.tree, scope.folded_span
    for _ in range(_MOST_OCCURRENCES):
        at = tree.folded.find(key, at, end)
        if at < 0:
            return
        holder = tree.holder_of(at, at + len(key))
        at += len(key)
        extra = holder.folded_length - len(key)
        if extra > _MOST_OTHER_TEXT:
            # A value may stand between two line breaks in a long element.
            own = [len(text) - len(key) for text in map(folded, holder.own_texts) if key in text]
            if own and min(own) <= _MOST_OTHER_TEXT:
                yield Spot(holder, extra=min(own) + 1)
            continue
        for node in list(holder.lineage(scope))[: _MOST_WRAPPERS + 1]:
            if node.folded_length == holder.folded_length and node.tag not in ("html", "head", "body"):
                yield Spot(node, extra=extra)


def _in_attributes(key: str, scope: Node) -> Iterator[Spot]:
    attributes = scope.tree.folded_attributes
    for node in scope.tree.nodes[scope.number : scope.end]:
        for name, text in attributes.get(node, {}).items():
            if key in text and len(text) - len(key) <= _MOST_OTHER_TEXT:
                yield Spot(node, name, len(text) - len(key))


def _as_link(value: str, scope: Node) -> Iterator[Spot]:
    url = urls.resolve(value) if value.startswith(("http://", "https://")) else None
    if url is None:
        return
    for name in _URL_ATTRIBUTES:
        for node in scope.among(scope.tree.by_attribute[name]):
            if node.url_in(name) == url:
                yield Spot(node, name, is_link=True)
