"""The texts that stand before and after an element, in the order in which a reader meets them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Set
from typing import Literal, NamedTuple, TypeAlias

from turbohtml import Element, Node, Text

from .names import is_aside, names_of
from .shown import INLINE, is_hidden
from .wording import LONGEST, cleaned

Zone: TypeAlias = Literal["main", "sidebar", "teaser"]

_MOST_NODES = 10_000
_NAMED_LEVELS = 4


class Piece(NamedTuple):
    """A text node, in its `element`. `depth` counts the elements around it that the walk has entered."""

    text: str
    element: Element
    depth: int
    line: int  # Pieces that no block separates have the same number.
    zone: Zone

    def is_named(self, pattern: re.Pattern[str], levels: int = _NAMED_LEVELS) -> bool:
        """Whether the pattern is in the names of one of the nearest elements around the text."""
        element: Node | None = self.element
        for _ in range(min(levels, self.depth)):
            assert isinstance(element, Element)
            if pattern.search(names_of(element)):
                return True
            element = element.parent
        return False


def zone_of(element: Element, teasers: Set[Element]) -> Zone:
    if element in teasers:
        return "teaser"
    # Inside an article, an aside is about that article, and often holds its byline.
    if element.tag == "aside" and element.closest("article") is None:
        return "sidebar"
    if element.attr("id") == "sidebar" or element.has_class("sidebar"):
        return "sidebar"
    return "main"


def pieces_beside(start: Element, teasers: Set[Element], *, backwards: bool = False) -> Iterator[Piece]:
    """The texts that follow `start`, or that lead up to it, with the nearest first. Asides are left out."""
    levels = (start, *start.ancestors)
    siblings = (each.previous_siblings if backwards else each.next_siblings for each in levels)
    nodes: Iterator[Node] = itertools.chain.from_iterable(siblings)
    zone: Zone = "main"
    line, is_block = 0, False
    outer: list[tuple[Iterator[Node], bool, Zone]] = []
    for _ in range(_MOST_NODES):
        node = next(nodes, None)
        if isinstance(node, Text):
            if (text := node.data.strip()) and isinstance(parent := node.parent, Element):
                yield Piece(cleaned(text[:LONGEST]), parent, len(outer), line, zone)
        elif isinstance(node, Element):
            if is_hidden(node) or is_aside(node):
                continue
            outer.append((nodes, is_block, zone))
            nodes = reversed(node.children) if backwards else iter(node)
            is_block = node.tag not in INLINE
            if is_block:
                line += 1
            if zone != "teaser" and (own_zone := zone_of(node, teasers)) != "main":
                zone = own_zone
        elif node is None:
            if not outer:
                return
            if is_block:
                line += 1
            nodes, is_block, zone = outer.pop()
