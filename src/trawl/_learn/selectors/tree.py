"""A page's elements, numbered in document order and indexed by what a selector can test."""

from __future__ import annotations

import bisect
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from lxml import etree

from ..._core import urls
from ..._page.response import Response
from ..addresses import is_action
from ..values import folded

_NOT_TEXT = ("script", "style")
_LONGEST_ATTRIBUTE = 5000
_BUTTON = re.compile(r"add(?:to|$)|buy(?:now|$)|(?:log|sign)(?:out|off)$|(?:delete|remove|unsubscribe)$")
_LONGEST_RUN = 200  # of siblings


class Node:
    """An element. It and its descendants have the numbers from `number` up to `end`."""

    __slots__ = (
        *("attributes", "children", "classes", "element", "end", "folded_span", "number", "own_texts"),
        *("parent", "place", "tag", "text_span", "tree"),
    )

    def __init__(self, tree: Tree, element: Any, parent: Node | None) -> None:
        self.tree = tree
        self.element = element  # lxml's
        self.tag: str = element.tag
        self.attributes: dict[str, str] = dict(element.attrib)
        self.classes = list(dict.fromkeys(self.attributes.get("class", "").split()))
        self.parent = parent
        self.place = 0 if parent is None else len(parent.children)  # among its siblings
        self.children: list[Node] = []
        self.own_texts: list[str] = []
        self.number = self.end = len(tree.nodes)
        self.text_span = self.folded_span = (0, 0)

    @property
    def text(self) -> str:
        return self.tree.text[slice(*self.text_span)]

    @property
    def folded(self) -> str:
        return self.tree.folded[slice(*self.folded_span)]

    @property
    def folded_length(self) -> int:
        return self.folded_span[1] - self.folded_span[0]

    @property
    def previous(self) -> Node | None:
        return self.parent.children[self.place - 1] if self.parent is not None and self.place else None

    @property
    def link(self) -> str | None:
        """Where it leads, without any fragment."""
        url = self.url_in("href") if self.tag in ("a", "area", "link") else None
        return None if url is None else urls.bare(url)

    def url_in(self, attribute: str) -> str | None:
        written = self.attributes.get(attribute)
        return None if written is None else self.tree.resolve(written)

    def holds(self, other: Node) -> bool:
        return self.number <= other.number < self.end

    def lineage(self, top: Node | None = None) -> Iterator[Node]:
        """The node and its ancestors, up to and including `top`."""
        node: Node | None = self
        while node is not None:
            yield node
            node = None if node is top else node.parent

    def among(self, nodes: list[Node]) -> list[Node]:
        """Those of `nodes`, which are in document order, that it holds."""
        first = bisect.bisect_left(nodes, self.number, key=number_of)
        return nodes[first : bisect.bisect_left(nodes, self.end, first, key=number_of)]


def number_of(node: Node) -> int:
    return node.number


class Tree:
    """The tree that a response's selectors see, without most rows of a very long table or list.

    Such rows are all alike, and a search would try each selector on every one. Those with `kept` stay.
    """

    def __init__(self, response: Response, kept: Collection[str] = ()) -> None:
        self.response = response
        self.resolve = functools.cache(response.document.resolve)
        self.nodes: list[Node] = []
        self.by_tag: dict[str, list[Node]] = defaultdict(list)
        self.by_class: dict[str, list[Node]] = defaultdict(list)
        self.by_attribute: dict[str, list[Node]] = defaultdict(list)
        self.matches: dict[object, list[Node]] = {}  # of the steps that have been tried
        self._texts: list[str] = []
        self._foldeds: list[str] = []
        self._lengths = (0, 0)  # of those two, joined
        self._piece_starts: list[int] = []  # in `folded`
        self._piece_owners: list[Node] = []
        own = Response(response.url, headers=response.headers, body=response.body)
        root = own.xpath("/*")[0].root
        _shorten_long_runs(root, list(map(folded, kept)))
        self._read(root)
        self.root = self.nodes[0]
        self.by_element = {node.element: node for node in self.nodes}
        self.text = "".join(self._texts)
        self.folded = "".join(self._foldeds)  # without scripts and styles

    def holder_of(self, start: int, end: int) -> Node:
        """The innermost element that holds this part of `folded`."""
        first = self._piece_owners[bisect.bisect_right(self._piece_starts, start) - 1]
        return next(node for node in first.lineage() if node.folded_span[1] >= end)

    @functools.cached_property
    def links(self) -> list[Node]:
        """Those that may be followed. A button such as "Add to cart" is often a link too."""
        found = (node for node in self.by_attribute["href"] if node.link and not is_action(node.link))
        return [node for node in found if not (node.folded_length < 30 and _BUTTON.match(node.folded))]

    @functools.cached_property
    def folded_attributes(self) -> dict[Node, dict[str, str]]:
        def may_be_data(name: str, value: str) -> bool:
            return len(value) <= _LONGEST_ATTRIBUTE and name != "style" and not name.startswith("on")

        return {
            node: {name: folded(value) for name, value in node.attributes.items() if may_be_data(name, value)}
            for node in self.nodes
            if node.attributes
        }

    def _read(self, root: Any) -> None:
        open_nodes: list[Node] = []
        for event, element in etree.iterwalk(root, events=("start", "end", "comment", "pi")):
            if event == "start":
                open_nodes.append(self._open(element, open_nodes[-1] if open_nodes else None))
                self._add_text(open_nodes[-1], element.text)
                continue
            if event == "end":
                self._close(open_nodes.pop())
            if open_nodes:
                self._add_text(open_nodes[-1], element.tail)

    def _open(self, element: Any, parent: Node | None) -> Node:
        node = Node(self, element, parent)
        node.text_span, node.folded_span = ((length, length) for length in self._lengths)
        self.nodes.append(node)
        self.by_tag[node.tag].append(node)
        for name in node.classes:
            self.by_class[name].append(node)
        for name in node.attributes:
            self.by_attribute[name].append(node)
        if parent is not None:
            parent.children.append(node)
        return node

    def _close(self, node: Node) -> None:
        node.end = len(self.nodes)
        node.text_span = (node.text_span[0], self._lengths[0])
        node.folded_span = (node.folded_span[0], self._lengths[1])

    def _add_text(self, node: Node, text: str | None) -> None:
        if not text:
            return
        node.own_texts.append(text)
        self._texts.append(text)
        piece = "" if node.tag in _NOT_TEXT else folded(text)
        if piece:
            self._foldeds.append(piece)
            self._piece_starts.append(self._lengths[1])
            self._piece_owners.append(node)
        self._lengths = (self._lengths[0] + len(text), self._lengths[1] + len(piece))


def _shorten_long_runs(root: Any, kept: list[str]) -> None:
    for parent in root.xpath(f"//*[*[{_LONGEST_RUN + 1}]]"):
        ((tag, _),) = Counter(child.tag for child in parent).most_common(1)
        found = set[str]()
        for place, child in enumerate([each for each in parent if each.tag == tag][:-1]):
            text = folded(child.text_content()) if kept and isinstance(tag, str) else ""
            # Many rows may have a value such as "1", but only the example's has all that it has.
            has = " ".join(each for each in kept if each in text)
            if place >= _LONGEST_RUN and (not has or has in found):
                parent.remove(child)
            found.add(has)
