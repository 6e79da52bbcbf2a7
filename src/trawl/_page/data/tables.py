"""A page's tables of data, as rows of text under their headers."""

from __future__ import annotations

import itertools
import logging

from turbohtml import Element

from ..._core import urls
from ..document import Document, select
from .shown import shown_text
from .table_grid import Allowance, Row, TooLargeError, read_grid

log = logging.getLogger("trawl")

# Spans and headers repeat text, so a small page can describe a table of any size. These limit the characters.
_MOST_GROWTH = 50
_ALWAYS_ALLOWED = 2_000_000
_LAYOUT_ROLES = ("presentation", "none")
# A table without headers that holds one of these lays out a page, a form or code with its line numbers.
_LAYOUT_CONTENT = (
    "table, h1, h2, h3, nav, main, article, pre, textarea, input:is([type=text], [type=password])"
)


def page_tables(document: Document, css: str | None) -> list[list[dict[str, str]]]:
    allowance = Allowance(max(_MOST_GROWTH * len(document.markup), _ALWAYS_ALLOWED))
    found = []
    try:
        for element, is_named in _chosen(document, css).items():
            if is_named or not _says_it_is_layout(element):
                table = _Table(element, allowance)
                if is_named or table.holds_data():
                    found.append(table.records())
    except TooLargeError:
        url = urls.shown(document.url)
        log.warning("%s has a table that is too large, which is skipped with those after it.", url)
    return found


def _chosen(document: Document, css: str | None) -> dict[Element, bool]:
    """The tables to look at, and for each whether `css` matches the table itself."""
    tables = document.tree.iter_elements("table")
    if css is None:
        return dict.fromkeys(tables, False)
    matched = set(select(document.tree, css))
    return {
        each: each in matched for each in tables if each in matched or not matched.isdisjoint(each.ancestors)
    }


def _says_it_is_layout(table: Element) -> bool:
    return (table.attr("role") or "").strip().lower() in _LAYOUT_ROLES


class _Table:
    def __init__(self, element: Element, allowance: Allowance) -> None:
        self._element = element
        self._allowance = allowance
        self._texts: dict[Element | None, str] = {None: ""}
        self._rows = read_grid(element, allowance)

    def holds_data(self) -> bool:
        has_head = any(row.section == "thead" for row in self._rows)
        if not (has_head or any(cell and cell.tag == "th" for row in self._rows for cell in row.cells)):
            is_grid = sum(len(set(row.cells) - {None}) > 1 for row in self._rows) > 1
            if not is_grid or self._element.select_one(_LAYOUT_CONTENT) is not None:
                return False
        return any(any(self._texts_of(row)) for row in self._rows)

    def records(self) -> list[dict[str, str]]:
        head, body = self._split()
        names = _numbered([self._name(head, column) for column in range(len(body[0].cells) if body else 0)])
        records = []
        for row in body:
            texts = self._texts_of(row)
            self._allowance.spend(sum(map(len, names)) + sum(map(len, texts)))
            records.append(dict(zip(names, texts, strict=True)))
        return records

    def _split(self) -> tuple[list[Row], list[Row]]:
        """The rows of headers and the rows of data. A long table may repeat its headers among the data."""
        rows = [row for row in self._rows if any(self._texts_of(row))]
        if len(rows) > 2 and _is_title(rows[0]) and self._is_header(rows[1]):
            rows = rows[1:]
        head = list(itertools.takewhile(lambda row: row.section == "thead", rows))
        if len(head) in (0, len(rows)):  # Some pages put every row in the head.
            head = self._leading_headers(rows) or head[:1]
        if len(head) == len(rows) and any(row.section != "thead" for row in rows):
            head = head[:1]  # Some make every cell a header.
        repeats = {tuple(self._texts_of(row)) for row in head}
        return head, [row for row in rows[len(head) :] if tuple(self._texts_of(row)) not in repeats]

    def _leading_headers(self, rows: list[Row]) -> list[Row]:
        head = list(itertools.takewhile(self._is_header, rows))
        # One wide cell below the headers is the title of the first group of rows.
        while len(head) > 1 and _is_one_cell(head[-1]):
            head.pop()
        if not head and len(rows) > 1 and self._is_bold(rows[0]) and not self._is_bold(rows[1]):
            return rows[:1]
        return head

    def _is_header(self, row: Row) -> bool:
        """The corner above a column of row headers may be an empty cell of data."""
        filled = [cell for cell in row.cells if cell is not None and self._text(cell)]
        only_labels_row = len(filled) == 1 and filled[0] == row.cells[0] and len(row.cells) > 1
        if only_labels_row:
            return False
        return all(cell.tag == "th" and cell.attr("scope") != "row" for cell in filled)

    def _is_bold(self, row: Row) -> bool:
        for cell in set(row.cells):
            bold = cell and cell.select_one("b, strong")
            if self._text(cell) != self._text(bold):
                return False
        return True

    def _name(self, head: list[Row], column: int) -> str:
        cells = dict.fromkeys(row.cells[column] for row in head)
        name = " ".join(filter(None, map(self._text, cells)))
        self._allowance.spend(len(name))
        return name or str(column + 1)

    def _texts_of(self, row: Row) -> list[str]:
        return [self._text(cell) for cell in row.cells]

    def _text(self, cell: Element | None) -> str:
        if cell is not None and cell not in self._texts:
            # The markup is counted, since a table in a cell is read again for each table around it.
            self._allowance.spend(len(cell.html))
            self._texts[cell] = shown_text(cell, most_nodes=None)
        return self._texts[cell]


def _is_one_cell(row: Row) -> bool:
    return len(row.cells) > 1 and len(set(row.cells)) == 1


def _is_title(row: Row) -> bool:
    first = row.cells[0]
    return _is_one_cell(row) and first is not None and first.tag == "td"


def _numbered(names: list[str]) -> list[str]:
    """The names, with a number after each repeat: Price, Price 2, Price 3."""
    taken, last_number, unique = set(names), {}, []
    for name in names:
        if name not in last_number:
            last_number[name] = 1
            unique.append(name)
            continue
        while f"{name} {last_number[name]}" in taken or last_number[name] == 1:
            last_number[name] += 1
        unique.append(f"{name} {last_number[name]}")
        taken.add(unique[-1])
    return unique
