"""Unwraps the tables that lay a page out, and gives the others the shape of a pipe table."""

from __future__ import annotations

import re

from turbohtml import Element

from ..elements import HEADINGS, text_length

_WIDEST_SPAN = 32
_LONGEST_DATA_CELL = 600  # characters; a longer cell of several paragraphs is a column of prose
_MOST_PADDING = 10  # times a table's own cells. A table that needs more becomes paragraphs.
_PARTS = ("thead", "tbody", "tfoot", "caption")


def unwrap_layout_tables(root: Element) -> None:
    # Outer tables come first, while the tables inside them can still be seen.
    for table in list(root.iter_elements("table", include_self=True)):
        if _is_layout(table):
            _unwrap(table)


def _unwrap(table: Element) -> None:
    rows = _rows(table)
    cells = [cell for row in rows for cell in _cells(row)]
    for part in (table, *_children(table, _PARTS), *rows, *cells):
        part.tag = "div"


def _is_layout(table: Element) -> bool:
    # A pipe table's cell holds one line, so a table gives way to the code that it holds.
    if _holds(table, "pre", "h1", "main", "article"):
        return True
    # Most tables of data are known by this, without a look at each cell.
    if _holds(table, "th") and not _holds(table, "table"):
        return False
    grid = [_cells(row) for row in _rows(table)]
    cells = [cell for row in grid for cell in row]
    if any(cell.tag == "th" for cell in cells) or _children(table, ("thead", "caption")):
        return any(_holds(cell, "th") or (_holds(cell, "table") and _is_prose(cell)) for cell in cells)
    if table.attr("role") in ("presentation", "none") or _holds(table, "table"):
        return True
    if max(map(len, grid), default=0) < 2 or any(map(_is_prose, cells)):
        return True
    if len(grid) == 1 and _holds(table, "p", "br"):
        return True
    is_regular = len(grid) > 2 and len(set(map(len, grid))) == 1
    return not is_regular and _holds(table, *HEADINGS, "ul", "ol", "dl", "blockquote", "form")


def _is_prose(cell: Element) -> bool:
    return _holds(cell, "p", "br", "div", "li") and text_length(cell) > _LONGEST_DATA_CELL


def _holds(element: Element, *tags: str) -> bool:
    return next(element.iter_elements(tags), None) is not None


def _children(element: Element, tags: tuple[str, ...]) -> list[Element]:
    return [child for child in element if isinstance(child, Element) and child.tag in tags]


def _rows(table: Element) -> list[Element]:
    parts = _children(table, ("tr", "thead", "tbody", "tfoot"))
    return [row for part in parts for row in ([part] if part.tag == "tr" else _children(part, ("tr",)))]


def _cells(row: Element) -> list[Element]:
    return _children(row, ("td", "th"))


def square_tables(root: Element) -> None:
    """A pipe table has no merged cells, and rows of one width. Empty cells make up for both."""
    for table in list(root.iter_elements("table", include_self=True)):
        rows = _rows(table)
        _lift_caption(table)
        if table.select_one("[colspan], [rowspan]") is not None:
            _fill_spans(rows)
        widths = [len(_cells(row)) for row in rows]
        widest = max(widths, default=0)
        if widest * len(rows) > _MOST_PADDING * sum(widths) + _WIDEST_SPAN**2:
            _unwrap(table)
            continue
        for row, width in zip(rows, widths, strict=True):
            if 0 < width < widest:
                row.extend(Element("td") for _ in range(widest - width))


def _lift_caption(table: Element) -> None:
    """The converter would give a table with a caption as its HTML, so the caption goes above it."""
    for caption in _children(table, ("caption",)):
        caption.tag = "div"
        table.insert_before(caption)


def _fill_spans(rows: list[Element]) -> None:
    covered: dict[int, int] = {}  # For each column, how many more rows a cell above fills.
    for row in rows:
        column = 0
        for cell in _cells(row):
            while covered.get(column) and column < _WIDEST_SPAN:
                cell.insert_before(Element(cell.tag))
                column += 1
            across, down = (_span(cell, name) for name in ("colspan", "rowspan"))
            cell.insert_after(*(Element(cell.tag) for _ in range(min(across, _WIDEST_SPAN) - 1)))
            covered.update(dict.fromkeys(range(column, min(column + across, _WIDEST_SPAN)), down))
            column += across
        covered = {column: left - 1 for column, left in covered.items() if left > 1}


def _span(cell: Element, name: str) -> int:
    digits = re.match(r"\s*([0-9]{1,4})", str(cell.attrs.pop(name, "")))
    return max(1, int(digits[1])) if digits else 1
