"""Between lxml's elements and Python's values on one side, and elementpath's items on the other."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Iterator
from typing import Any

import turbohtml
from elementpath import DocumentNode, ElementNode, XPathNode, datatypes, get_node_tree
from elementpath.xpath_nodes import EtreeElementNode
from elementpath.xpath_tokens import XPathArray, XPathFunction, XPathMap
from lxml import etree

from .errors import EvaluationError
from .page import QueriedPage
from .values import collapsed

_MOMENTS: tuple[tuple[Any, Any], ...] = (
    (datatypes.DateTime, datetime.datetime),
    (datatypes.Date, datetime.date),
    (datatypes.Time, datetime.time),
)


def text_of(element: Any) -> str:
    """The string value of an element of either tree."""
    if isinstance(element, turbohtml.Element):
        return element.text
    text: str = etree.tostring(element, method="text", encoding="unicode", with_tail=False)
    return text


class _Element(EtreeElementNode):
    """elementpath's own string value puts nested text out of order, and loses what follows a comment."""

    __slots__ = ()

    @property
    def string_value(self) -> str:
        return text_of(self.value)

    @property
    def compat_string_value(self) -> str:
        return text_of(self.value)

    @property
    def iter_typed_values(self) -> Iterator[datatypes.UntypedAtomic]:
        yield datatypes.UntypedAtomic(text_of(self.value))


def document_of(page: QueriedPage) -> Any:
    if page.nodes is None:
        page.nodes = get_node_tree(page.root.getroottree(), uri=page.task.url)
        # The tree builder takes no node class.
        for node in page.nodes.tree.elements.values():
            if type(node) is EtreeElementNode:
                node.__class__ = _Element
    return page.nodes


def to_item(page: QueriedPage, chosen: Any) -> Any:
    return document_of(page).tree.elements[chosen] if isinstance(chosen, etree._Element) else chosen


def from_item(item: Any) -> Any:
    """The page's elements become lxml's, on which either evaluator can go on. The rest stay as they are."""
    return item.value if isinstance(item, _Element) else item


def to_python(item: Any) -> Any:
    if isinstance(item, DocumentNode):
        item = item.getroot()
    if isinstance(item, ElementNode):
        return item.value
    if isinstance(item, XPathNode):
        return item.string_value
    if isinstance(item, XPathMap):
        return {to_python(key): to_python(value) for key, value in item.items()}
    if isinstance(item, XPathArray):
        return [to_python(member) for member in item.items()]
    if isinstance(item, XPathFunction):
        raise EvaluationError("A function cannot be a result. Call it.")
    if item is None or isinstance(item, list):
        return collapsed([to_python(inner) for inner in item or ()])
    return _atom(item)


def _atom(item: Any) -> Any:
    for plain in (bool, int, float, decimal.Decimal):
        if isinstance(item, plain):
            return plain(item)
    for theirs, ours in _MOMENTS:
        if isinstance(item, theirs):
            try:
                return ours.fromisoformat(str(item))
            except ValueError:
                break  # such as a date with a time zone, which Python has no type for
    return str(item)
