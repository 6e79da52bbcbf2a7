"""Small operations on a parsed tree that the text modules share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from turbohtml import Element, Node

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def text_length(node: Node) -> int:
    """The number of characters that are not white space."""
    return len("".join(node.text.split()))


def is_blank(node: Node) -> bool:
    """Whether there is neither text nor an image to see."""
    return not node.text.strip() and next(node.iter_elements("img", include_self=True), None) is None


def parents(node: Node) -> Iterator[Element]:
    """The elements around `node`, from the nearest outwards."""
    while isinstance(parent := node.parent, Element):
        yield parent
        node = parent


def outermost(elements: list[Element]) -> list[Element]:
    """Those of `elements` that are not inside another of them."""
    members = set(elements)
    return [element for element in elements if members.isdisjoint(element.ancestors)]


def with_parents(elements: Iterable[Node | None]) -> set[Element]:
    """`elements` and every element around them. Each is visited once, however deep the tree is."""
    found: set[Element] = set()
    for element in elements:
        node: Node | None = element
        while isinstance(node, Element) and node not in found:
            found.add(node)
            node = node.parent
    return found


def names_of(element: Element) -> str:
    """The element's class and id in lower case."""
    return f"{element.attr('class') or ''} {element.attr('id') or ''}".lower()
