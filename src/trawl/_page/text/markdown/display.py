"""Turns what a browser shows by style into the tags that the Markdown converter knows."""

from __future__ import annotations

from itertools import chain

from turbohtml import Element, Text

from ..elements import outermost
from ..style import Styles

# A browser sets these on lines of their own, but the converter takes them for inline.
_OTHER_BLOCKS = (
    *("center", "dialog", "fieldset", "form", "hgroup", "legend", "marquee", "optgroup", "option", "search"),
    *("select", "textarea"),
)
_INLINE = frozenset(
    """a abbr b bdi big button cite code data del dfn em font i ins kbd label mark output q s samp small span
    strike strong time tt u var""".split()  # noqa: SIM905
)
_STRUCTURE = ("table", "tr", "td", "th", "li", "dt", "dd", "pre", "h1", "h2", "h3", "h4", "h5", "h6")


def apply_display(root: Element, styles: Styles) -> None:
    """Set apart what is shown as a block, and join to its line what is shown inline."""
    for element in list(root.iter_elements((*_OTHER_BLOCKS, "dir"))):
        element.tag = "ul" if element.tag == "dir" else "div"
    for element in _inside(root, styles.blocks):
        is_inline = element.tag in _INLINE or "-" in element.tag  # A custom element is inline too.
        if is_inline and _has_text_beside(element) and element.text.strip() and not element.closest("pre"):
            element.wrap(Element("div"))
    for element in _inside(root, styles.inline):
        if element.tag in ("div", "p"):
            element.tag = "span"


def mark_struck_text(root: Element, styles: Styles) -> None:
    """Mark text that a style strikes out, such as a former price, as `del` marks it."""
    for element in outermost(_inside(root, styles.struck)):
        if element.closest("del, s, strike, pre"):
            continue
        element.strip_tags("del, s, strike")
        if element.tag == "code":
            element.wrap(Element("del"))
        elif next(element.iter_elements(_STRUCTURE), None) is None:
            element.wrap_children(Element("del"))
        else:
            # A `del` around rows or items would break the table or the list.
            for node in list(element.descendants):
                if isinstance(node, Text) and node.data.strip() and not node.closest("pre, code"):
                    node.wrap(Element("del"))


def _inside(root: Element, elements: set[Element]) -> list[Element]:
    return list(filter(elements.__contains__, root.iter_elements(include_self=True))) if elements else []


def _has_text_beside(element: Element) -> bool:
    """An element that is alone in a block, as a link in an item of a list is, is set apart already."""
    parent = element.parent
    if not isinstance(parent, Element) or parent.tag in _INLINE:
        return True
    neighbours = chain(element.previous_siblings, element.next_siblings)
    return any(isinstance(node, Element) or node.text.strip() for node in neighbours)
