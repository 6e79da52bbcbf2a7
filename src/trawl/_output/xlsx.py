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

from .._core.serialise import dumps
from .items import Items, columns, encodable, rows

# Excel's limits.
_MAX_ROWS = 1_048_576
_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767  # In UTF-16 units.
_MAX_EXACT_INT = 10**15 - 1  # Excel keeps 15 digits of a number, and turns the rest into zeros.

log = logging.getLogger("trawl")


def write_xlsx(name: str, items: Items, file: BinaryIO) -> None:
    """Write the workbook called `name`, and warn about whatever passes Excel's limits."""
    with tempfile.TemporaryDirectory(prefix="trawl-") as folder:
        path = Path(folder, "items.xlsx")
        workbook = xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        try:
            with contextlib.closing(workbook):
                table = _Table(workbook, columns(items))
                for row in rows(items):
                    table.add(row)
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError that XlsxWriter wrapped.
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)
    for problem in table.problems():
        log.warning("%s: %s", name, problem)


class _Table:
    """The items in a workbook. When a sheet is full, the table continues on a new one."""

    def __init__(self, workbook: Any, names: list[str]) -> None:
        self._workbook = workbook
        self._names, self._left_out = names[:_MAX_COLUMNS], names[_MAX_COLUMNS:]
        self._bold = workbook.add_format({"bold": True})
        self._sheets = 0
        self._cut_cells = 0
        self._first_cut = ""
        self._start_sheet()

    def _start_sheet(self) -> None:
        self._sheets += 1
        self._sheet = self._workbook.add_worksheet("items" if self._sheets == 1 else f"items {self._sheets}")
        self._sheet.freeze_panes(1, 0)
        self._row = 0
        self._write_row(self._names, self._bold)

    def add(self, row: dict[str, Any]) -> None:
        if self._row == _MAX_ROWS:
            self._start_sheet()
        self._write_row(map(row.get, self._names))

    def _write_row(self, values: Iterable[Any], style: Any = None) -> None:
        for column, value in enumerate(values):
            if isinstance(value, bool):
                self._sheet.write_boolean(self._row, column, value)
            elif isinstance(value, float) or (isinstance(value, int) and abs(value) <= _MAX_EXACT_INT):
                self._sheet.write_number(self._row, column, value)
            elif value is not None:
                self._write_text(column, encodable(value) if isinstance(value, str) else dumps(value), style)
        self._row += 1

    def _write_text(self, column: int, text: str, style: Any) -> None:
        kept = text.encode("utf-16-le")[: 2 * _MAX_CELL_LENGTH].decode("utf-16-le", "ignore")
        if len(kept) < len(text):
            self._cut_cells += 1
            place = f"{self._names[column][:80]!r} in row {self._row + 1:,} of the sheet {self._sheet.name!r}"
            self._first_cut = self._first_cut or place
        # Unlike `write`, `write_string` never turns text into a formula, a number or a link.
        self._sheet.write_string(self._row, column, kept, style)

    def problems(self) -> list[str]:
        found = []
        if self._sheets > 1:
            found.append(
                f"Excel's limit is {_MAX_ROWS:,} rows in a sheet, so the items are on {self._sheets} sheets."
            )
        if self._left_out:
            found.append(
                f"Excel's limit is {_MAX_COLUMNS:,} columns, so the fields from {self._left_out[0][:80]!r} "
                f"on were left out ({len(self._left_out):,} in all). Another format keeps them."
            )
        if self._cut_cells:
            found.append(
                f"Excel's limit is {_MAX_CELL_LENGTH:,} characters in a cell, so longer text was cut "
                f"({self._cut_cells:,} in all, first {self._first_cut}). Another format keeps it whole."
            )
        return found
