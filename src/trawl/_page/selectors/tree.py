"""The tree that answers one page's selectors."""

from __future__ import annotations

from typing import Any

from turbohtml import Element, Namespace, Node

from ..document import Document
from .copies import copy_page
from .shape import shaped
from .source import BOOLEAN_ATTRIBUTES
from .xpath import Query

# For `following-sibling::tr[1]`, turbohtml visits every later row and lxml stops at the first. In a loop
# over the rows of a long table, turbohtml's time would grow with the square of their number.
_MAX_SIDEWAYS_QUERIES = 1000


class PageTree:
    """A page's tree in turbohtml, and its copy in lxml from the moment that something needs one.

    Whoever holds an lxml element can change the copy, as `drop()` does. So once the copy exists, it
    answers every query.
    """

    def __init__(self, document: Document) -> None:
        tree, self.source = shaped(document)
        assert tree.root is not None
        self.root = tree.root
        self.is_copied = False
        self._tree = tree
        self._url = document.url
        self._copies: dict[Node, Any] = {}
        self._named_booleans: set[str] = set()
        self._sideways_queries = 0
        # A form feed separates class names in turbohtml's CSS, but not in the XPath that parsel writes.
        if "\f" in document.markup:
            self.in_lxml(self.root)

    def in_lxml(self, node: Node) -> Any:
        """The copy of an element or a comment."""
        if not self.is_copied:
            self._copies = copy_page(self.root, self.source, self._url)
            self.is_copied = True
        return self._copies[node]

    def prepare(self, query: Query) -> bool:
        """Make the tree ready for turbohtml to run `query`. This gives False if lxml must run it."""
        if query.run is None or self.is_copied:
            return False
        if query.looks_sideways:
            self._sideways_queries += 1
            if self._sideways_queries > _MAX_SIDEWAYS_QUERIES:
                return False
        for name in query.booleans - self._named_booleans:
            self._name_boolean(name)
        return True

    def attributes_of(self, element: Element) -> dict[str, str]:
        """The attributes with the names and values that parsel gives them."""
        attributes = {name: element.attr(name) or "" for name in element.attrs}
        if element.namespace is not Namespace.HTML:
            attributes = {name.lower(): value for name, value in attributes.items()}
        for name in BOOLEAN_ATTRIBUTES.intersection(attributes):
            if not attributes[name] and name in self.source.bare_attributes(element):
                attributes[name] = name
        return attributes

    def _name_boolean(self, name: str) -> None:
        """Give each bare `checked` or the like its own name as its value."""
        for element in self._tree.select(f'[{name}=""]'):
            if name in self.source.bare_attributes(element):
                element.attrs[name] = name
        self._named_booleans.add(name)
