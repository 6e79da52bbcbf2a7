"""The two trees of one page, and which of them answers a query."""

from __future__ import annotations

from typing import Any

import turbohtml
from lxml import etree
from turbohtml import Comment, Element, Node

from ..document import Document
from ..trees import html_tree
from .pairing import paired
from .shape import reshape, tree_to_reshape
from .source import NeedsLxmlError, Source
from .xpath import Query

# For `following-sibling::tr[1]`, turbohtml visits every later row and lxml stops at the first. In a loop
# over the rows of a long table, turbohtml's time would grow with the square of their number.
_MAX_SIDEWAYS_QUERIES = 1000
_HAS_INSTRUCTION = turbohtml.XPath("boolean(//processing-instruction())")


class PageTrees:
    """The turbohtml tree of a page, and its lxml tree from the moment that something needs one.

    Whoever holds an lxml element can change that tree, as `drop()` does. So once it exists, it answers
    every query.
    """

    def __init__(self, document: Document, url: str) -> None:
        """Raises `NeedsLxmlError` if only lxml can answer for this page.

        This changes the document's tree, in ways that leave its links as they are. Do it once a document.
        """
        tree, text = tree_to_reshape(document), document.markup
        self.source = Source(text)
        self.root = reshape(tree, text, self.source)
        self.uses_lxml = False
        self._tree = tree
        self._text = text
        self._url = url
        self._pairs: dict[Node, Any] = {}
        self._named_booleans: set[str] = set()
        self._sideways_queries = 0
        self._has_instruction: bool | None = None

    def can_answer(self, query: Query, context: Node) -> bool:
        """Whether the turbohtml tree gives the right answer to `query`. This prepares the tree for it."""
        if query.run is None or self.has_counterpart(context):
            return False
        if query.looks_sideways:
            self._sideways_queries += 1
            if self._sideways_queries > _MAX_SIDEWAYS_QUERIES:
                return False
        if query.sees_comments:
            # A browser keeps `<?php ... ?>` as a processing instruction, and lxml as a comment.
            if self._has_instruction is None:
                self._has_instruction = bool(_HAS_INSTRUCTION(self.root))
            if self._has_instruction:
                return False
        if query.booleans:
            try:
                self._name_booleans(query.booleans - self._named_booleans)
            except NeedsLxmlError:
                return False
        return True

    def has_counterpart(self, node: Node) -> bool:
        """Whether lxml's tree exists and has this node, so that it must answer for it."""
        return self.uses_lxml and node in self._pairs

    def counterpart(self, node: Element | Comment) -> Any:
        """The same node in lxml's tree. For a node that only a browser builds, it is a detached copy."""
        if not self.uses_lxml:
            self._pairs = paired(self.root, html_tree(self._text, self._url))
            self.uses_lxml = True
        if (found := self._pairs.get(node)) is not None:
            return found
        if isinstance(node, Comment):
            return html_tree(f"<body>{node.html}", self._url)[0][0]
        return next(html_tree(f"<body>{node.html}", self._url).iter(node.tag.lower()), etree.Element("span"))

    def _name_booleans(self, names: frozenset[str]) -> None:
        """Give each bare `checked` or the like its own name as its value, as lxml does."""
        for name in names:
            for element in self._tree.select(f'[{name}=""]'):
                if name in self.source.bare_attributes(element):
                    element.attrs[name] = name
            self._named_booleans.add(name)
