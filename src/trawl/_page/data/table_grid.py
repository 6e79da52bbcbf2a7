"""Which cell covers each place of a table, by the rules of HTML."""

from __future__ import annotations

import bisect
import re
from typing import NamedTuple

from turbohtml import Element

_NUMBER = re.compile(r"\s*\+?0*(\d{1,9})", re.A)
_PLACE = 20  # what a place costs, however short its text is
_WIDEST_SPAN = 1000  # as in the HTML standard


class TooLargeError(Exception):
    """The page's tables are past their limit."""


class Allowance:
    """What a page's tables may still take, counted in characters."""

    def __init__(self, amount: int) -> None:
        self._left = amount

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise TooLargeError


class Row(NamedTuple):
    """A merged cell is in each place that it covers. A place that nothing covers has None."""

    section: str  # thead, tbody or tfoot
    cells: list[Element | None]


class _Span(NamedTuple):
    start: int
    end: int
    last_row: int
    cell: Element


def read_grid(table: Element, allowance: Allowance) -> list[Row]:
    """The rows, with the head first and the foot last.

    Only a column in which some cell starts is kept, since `colspan=99` is a common way to say "all".
    """
    sections = [each for tag in ("thead", "tbody", "tfoot") for each in _children(table, tag)]
    rows = [(section.tag, spans) for section in sections for spans in _spans(section, allowance)]
    starts = sorted({span.start for _, spans in rows for span in spans})
    allowance.spend(_PLACE * len(starts) * len(rows))
    return [Row(section, _places(spans, starts, allowance)) for section, spans in rows]


def _spans(section: Element, allowance: Allowance) -> list[list[_Span]]:
    """For each row, the cells that cover it. No cell reaches beyond its section."""
    rows: list[list[_Span]] = []
    elements = _children(section, "tr")
    for index, row in enumerate(elements):
        from_above = sorted((each for each in rows[-1] if each.last_row >= index), key=_start) if rows else []
        allowance.spend(_PLACE * len(from_above))
        spans, column, passed = list(from_above), 0, 0
        for cell in _children(row, "td", "th"):
            while passed < len(from_above) and from_above[passed].start <= column:
                column = max(column, from_above[passed].end)
                passed += 1
            width = min(_span_of(cell, "colspan") or 1, _WIDEST_SPAN)
            height = _span_of(cell, "rowspan") or len(elements)
            spans.append(_Span(column, column + width, index + height - 1, cell))
            column += width
        rows.append(spans)
    return rows


def _start(span: _Span) -> int:
    return span.start


def _places(spans: list[_Span], starts: list[int], allowance: Allowance) -> list[Element | None]:
    places: list[Element | None] = [None] * len(starts)
    for span in spans:
        first, after = bisect.bisect_left(starts, span.start), bisect.bisect_left(starts, span.end)
        allowance.spend(after - first)  # Cells may overlap.
        places[first:after] = [span.cell] * (after - first)
    return places


def _span_of(cell: Element, attribute: str) -> int:
    written = cell.attr(attribute)
    number = written and _NUMBER.match(written)
    return int(number[1]) if number else 1


def _children(parent: Element, *tags: str) -> list[Element]:
    return [child for child in parent if isinstance(child, Element) and child.tag in tags]
