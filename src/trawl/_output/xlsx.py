"""Excel workbooks, written a row at a time."""

from __future__ import annotations

import contextlib
import logging
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from .._core.errors import StateError
from .._core.serialise import dumps
from .items import Items, encodable, rows

# Excel's limits.
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767  # In UTF-16 units.
_MAX_EXACT_INT = 10**15 - 1  # Excel keeps 15 digits of a number, and turns the rest into zeros.

log = logging.getLogger("trawl")


def write_xlsx(name: str, items: Items, file: BinaryIO) -> None:
    """Write the workbook called `name`, and say where Excel's limits have shaped it."""
    widths = _widths(items)
    if sum(widths.values()) > _MAX_COLUMNS:
        raise StateError(
            f"{name} would need {sum(widths.values()):,} columns, and Excel's limit is {_MAX_COLUMNS:,}. "
            "The items are kept. Name an output of another format."
        )
    with tempfile.TemporaryDirectory(prefix="trawl-") as folder:
        path = Path(folder, "items.xlsx")
        workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            with contextlib.closing(workbook):
                table = _Table(workbook, widths)
                for row in rows(items):
                    table.add(row)
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that XlsxWriter wrapped.
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)
    if table.sheets > 1:
        message = "%s: Excel's limit is %s rows in a sheet, so the items are on %d sheets."
        log.warning(message, name, f"{_MAX_ROWS:,}", table.sheets)
    for field in (field for field, width in widths.items() if width > 1):
        message = "%s: Excel's limit is %s characters in a cell, so %r continues in the columns after it."
        log.warning(message, name, f"{_MAX_CELL_LENGTH:,}", field[:80])


def _widths(items: Items) -> dict[str, int]:
    """For each field, how many columns its longest value needs."""
    widths: dict[str, int] = {}
    for row in rows(items):
        for name, value in row.items():
            widths[name] = max(widths.get(name, 1), len(_cells(value)))
    return widths


def _cells(value: Any) -> list[Any]:
    """A value as Excel can hold it. Long text takes several cells."""
    is_exact_number = isinstance(value, float) or (isinstance(value, int) and abs(value) <= _MAX_EXACT_INT)
    if value is None or is_exact_number:
        return [value]
    text = encodable(value) if isinstance(value, str) else dumps(value)
    cells: list[str] = []
    start = 0
    while start < len(text) or not cells:
        # Decoding drops half a surrogate pair, which then starts the next cell.
        units = text[start : start + _MAX_CELL_LENGTH].encode("utf-16-le")[: 2 * _MAX_CELL_LENGTH]
        cells.append(units.decode("utf-16-le", "ignore"))
        start += len(cells[-1])
    return cells


class _Table:
    """The items in a workbook. When a sheet is full, the table continues on a new one."""

    def __init__(self, workbook: Any, widths: dict[str, int]) -> None:
        self._workbook = workbook
        self._widths = widths
        self._bold = workbook.add_format({"bold": True})
        self.sheets = 0
        self._start_sheet()

    def _start_sheet(self) -> None:
        self.sheets += 1
        self._sheet = self._workbook.add_worksheet("items" if self.sheets == 1 else f"items {self.sheets}")
        self._sheet.freeze_panes(1, 0)
        self._row = 0
        headings = []
        for name, width in self._widths.items():
            headings += [
                _cells(name)[0],
                *(f"{encodable(name)[:80]} ({part})" for part in range(2, width + 1)),
            ]
        self._write_row(headings, self._bold)

    def add(self, row: dict[str, Any]) -> None:
        if self._row == _MAX_ROWS:
            self._start_sheet()
        values = []
        for name, width in self._widths.items():
            cells = _cells(row.get(name))
            values += cells + [None] * (width - len(cells))
        self._write_row(values)

    def _write_row(self, values: Iterable[Any], style: Any = None) -> None:
        for column, value in enumerate(values):
            if isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif isinstance(value, str):
                # Unlike `write`, `write_string` never turns text into a formula, a number or a link.
                self._sheet.write_string(self._row, column, value, style)
            elif value is not None:
                self._sheet.write_number(self._row, column, value)
        self._row += 1
