"""A page as blocks of text, and the boxes that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from turbohtml import Element, Node, Text

from ..elements import HEADINGS, with_parents
from .names import ARTICLE, ASIDE, CHROME, FORM, MAIN, POST, PROSE, RELATED, Name, Names

_LISTS = ("ul", "ol")
_CONTAINERS = (
    *("div", "section", "article", "main", "aside", "header", "footer", "nav", "form", "fieldset", "center"),
    *("figure", "figcaption", "blockquote", "details", "summary", "dialog", "address", "dl", "dt", "dd"),
    *("pre", "table", *HEADINGS),
)
_ANY_CONTAINER = ", ".join(_CONTAINERS)
_BLOCK_TAGS = frozenset((*_CONTAINERS, *_LISTS, "li", "p"))
# These are kept or dropped whole, and so is a list of plain items.
_UNDIVIDED = frozenset(("pre", "table", *HEADINGS))
# A box with less than this share of the page's text is judged whole. One with the name of clutter is
# judged whole up to several times that share.
_SMALLEST_DIVIDED = 0.008
_CLUTTER_FACTOR = 10
_FOR_CLUTTER = CHROME | FORM | ASIDE | RELATED
_FOR_CONTENT = MAIN | ARTICLE | PROSE | POST
# A box with this share of the text is no clutter, whatever it is called.
_WHOLE_PAGE = 0.85


class Box:
    """An element that has text, with totals over the blocks in it, which are `Layout.blocks[start:end]`."""

    __slots__ = ("children", "element", "end", "in_link", "length", "linked", "name", "parent", "start")

    def __init__(self, element: Element, name: Name, parent: Box | None, start: int, in_link: bool) -> None:
        self.element = element
        self.name = name
        self.parent = parent
        self.in_link = in_link
        self.start = self.end = start
        self.length = self.linked = 0
        self.children: list[Box] = []

    def add_block(self, block: Block) -> None:
        self.length += block.length
        self.linked += block.linked
        self.end += 1

    def add_box(self, box: Box) -> None:
        self.length += box.length
        self.linked += box.linked
        self.end = box.end
        self.children.append(box)


class Block:
    """A paragraph, heading, list, table or code block, or loose text between two of those, with no tag."""

    __slots__ = ("box", "length", "linked", "nodes", "tag", "text")

    def __init__(self, box: Box, nodes: Sequence[Node], tag: str, text: str) -> None:
        self.box = box
        self.nodes = nodes
        self.tag = tag
        self.text = text
        self.length = length = len(text) if text.isascii() else reading_length(text)
        self.linked = length
        if not box.in_link:
            linked = ""
            for node in nodes:
                for link in node.iter_elements("a", True):
                    linked += f"{link.text} " if link.attr("href") else ""
            self.linked = min(length, reading_length(" ".join(linked.split()))) if linked else 0


def reading_length(text: str) -> int:
    """The length in letters of an alphabet. A Chinese or Japanese character says as much as about three."""
    if text.isascii():
        return len(text)
    size = len(text.encode(errors="replace"))
    return size if size > 2 * len(text) else len(text)


class Layout:
    """The blocks and boxes under `root`, both in document order."""

    def __init__(self, root: Element, names: Names) -> None:
        self.root = Box(root, names.of(root, root.tag), None, 0, False)
        self.boxes = [self.root]
        self.blocks: list[Block] = []
        self._names = names
        self._holds_blocks = with_parents(each.parent for each in root.iter_elements(_BLOCK_TAGS))
        self._around_landmarks = with_parents(root.iter_elements(("main", "h1", "pre")))
        self._smallest_divided = len(root.text) * _SMALLEST_DIVIDED
        # The stack takes the place of recursion, which a deep tree would exhaust.
        stack: list[tuple[Box, Iterator[Node]]] = [(self.root, iter(root))]
        while stack:
            box, children = stack[-1]
            if (inner := self._read(box, children)) is not None:
                stack.append((inner, iter(inner.element)))
                continue
            stack.pop()
            if box.parent is not None and box.length:
                box.parent.add_box(box)
            elif box.parent is not None:
                self.boxes.pop()
        self.hints = self._inherited_hints()

    def close(self) -> None:
        """Break the cycles between boxes, which would keep the page's tree in memory for a long time."""
        for box in self.boxes:
            box.children.clear()

    def _inherited_hints(self) -> dict[Box | None, int]:
        """For each box, its own hints and those of the boxes around it."""
        largest = _WHOLE_PAGE * self.root.length
        hints: dict[Box | None, int] = {None: 0}
        for box in self.boxes:
            own = box.name.hints
            hints[box] = hints[box.parent] | (own if box.length < largest else own & _FOR_CONTENT)
        return hints

    def _read(self, box: Box, children: Iterator[Node]) -> Box | None:
        """Read the box's children up to the next one that is itself divided into blocks, and give that."""
        loose: list[Node] = []
        for node in children:
            if type(node) is not Element:
                if type(node) is Text and (loose or not node.data.isspace()):
                    loose.append(node)
                continue
            tag, holds_blocks = node.tag, node in self._holds_blocks
            if not holds_blocks and tag not in _BLOCK_TAGS:
                loose.append(node)
                continue
            if loose:
                self._add_loose(box, loose)
                loose = []
            raw = node.text
            if not raw or raw.isspace():
                continue
            inner = Box(node, self._names.of(node, tag), box, len(self.blocks), box.in_link or tag == "a")
            self.boxes.append(inner)
            if holds_blocks and self._is_divided(inner, tag, raw):
                return inner
            text = " ".join(raw.split()) if "\n" in raw or "  " in raw else raw.strip()
            self._add(Block(inner, (node,), tag, text))
            box.add_box(inner)
        if loose:
            self._add_loose(box, loose)
        return None

    def _add_loose(self, box: Box, nodes: list[Node]) -> None:
        if text := " ".join("".join([node.text for node in nodes]).split()):
            self._add(Block(box, nodes, "", text))

    def _add(self, block: Block) -> None:
        self.blocks.append(block)
        block.box.add_block(block)

    def _is_divided(self, box: Box, tag: str, text: str) -> bool:
        """Whether the blocks in a box are judged one by one. Judging small boxes whole saves much time."""
        element = box.element
        if tag in _UNDIVIDED or (tag in _LISTS and not element.select_one(_ANY_CONTAINER)):
            return False
        is_clutter = box.name.hints & _FOR_CLUTTER
        if len(text) > self._smallest_divided * (_CLUTTER_FACTOR if is_clutter else 1):
            return True
        return element in self._around_landmarks


class Totals:
    """The sum of one number per block over any run of blocks, in constant time."""

    def __init__(self, values: Iterable[float]) -> None:
        self.before = [0.0, *accumulate(values)]
        # It is never zero, so that it can be divided by.
        self.total = self.before[-1] or 1.0

    def of(self, box: Box) -> float:
        return self.before[box.end] - self.before[box.start]

    def share(self, box: Box) -> float:
        return (self.before[box.end] - self.before[box.start]) / self.total
