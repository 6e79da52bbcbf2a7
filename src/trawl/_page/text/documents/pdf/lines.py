"""The lines of a PDF's page, from the pieces of text that liteparse places on it."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from liteparse.types import AnnotationRect, LayoutBlock, LayoutCell, ParsedPage, TextItem

HEADING_SIZE = 1.13  # times the size of the body's type
_MONOSPACED = re.compile("mono|courier|consolas|menlo|cmtt", re.I)
_SPACE = 0.1  # times the size of the type


class Line(NamedTuple):
    """Pieces of text at one height, from left to right. Places are in points from the page's top left."""

    items: list[TextItem]

    @property
    def text(self) -> str:
        pieces = [self.items[0].text]
        for gap, item in zip(self.gaps, self.items[1:], strict=True):
            pieces.append(" " + item.text if gap > _SPACE else item.text)
        return " ".join("".join(pieces).split())

    @property
    def gaps(self) -> list[float]:
        """The room between each piece and the next, as a multiple of the size of the type."""
        size = self.size or 1
        return [(right.x - left.x - left.width) / size for left, right in itertools.pairwise(self.items)]

    @property
    def is_code(self) -> bool:
        return all(_MONOSPACED.search(item.font_name or "") for item in self.items)

    @property
    def top(self) -> float:
        return min(item.y for item in self.items)

    @property
    def bottom(self) -> float:
        return max(item.y + item.height for item in self.items)

    @property
    def left(self) -> float:
        return self.items[0].x

    @property
    def right(self) -> float:
        return max(item.x + item.width for item in self.items)

    @property
    def size(self) -> float:
        """The size of the type in which most of the line is set."""
        return _size(max(self.items, key=lambda item: len(item.text)))


def lines_of(items: Iterable[TextItem]) -> list[Line]:
    """From top to bottom."""
    rows: list[list[TextItem]] = []
    for item in sorted((item for item in items if item.text.strip()), key=_middle):
        if not rows or _middle(item) - _middle(rows[-1][0]) > max(_size(item), _size(rows[-1][0])) / 2:
            rows.append([])
        rows[-1].append(item)
    return [Line(sorted(row, key=lambda item: item.x)) for row in rows]


def lines_in(block: LayoutBlock, page: ParsedPage) -> list[Line]:
    return lines_of(item for item in page.text_items if lies_in(item, block.bbox))


def lies_in(item: TextItem, box: AnnotationRect | None) -> bool:
    if box is None or not box.y <= _middle(item) <= box.y + box.height:
        return False
    return box.x <= item.x + item.width / 2 <= box.x + box.width


def box_of(lines: list[Line]) -> AnnotationRect:
    left, right = min(line.left for line in lines), max(line.right for line in lines)
    return AnnotationRect(left, lines[0].top, right - left, lines[-1].bottom - lines[0].top)


def rows_of(table: LayoutBlock) -> list[list[LayoutCell]]:
    return [row for row in (table.header, *(table.rows or ())) if row]


def body_size(pages: Iterable[ParsedPage]) -> float:
    """The size of the type in which most of the document is set."""
    sizes: Counter[float] = Counter()
    for item in (item for page in pages for item in page.text_items):
        sizes[round(_size(item), 1)] += len(item.text)
    return max(sizes, key=sizes.__getitem__, default=0.0)


def _size(item: TextItem) -> float:
    return item.font_height or item.height


def _middle(item: TextItem) -> float:
    return item.y + item.height / 2
