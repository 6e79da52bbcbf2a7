"""Start URLs from a file: one a line, or a column of a CSV."""

from __future__ import annotations

import csv
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from w3lib.encoding import html_to_unicode

from .._model import urls
from .._model.errors import ConfigError
from .terminal import say

_SEPARATORS = "\t;,|"
_STARTS_URL = re.compile(r"https?://", re.I)
_NAMES_URL = re.compile(r"(?:^|[^a-z])(?:ur[li]s?|links?|href|loc|address|web ?site)(?:$|[^a-z])")
_Row = tuple[int, list[str]]


def read_url_list(source: str) -> list[str]:
    """A line that is no URL is reported with its number, and the rest are still crawled."""
    name = "standard input" if source == "-" else source
    try:
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        raise ConfigError(f"{name} cannot be read: {error.strerror}.") from None
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ConfigError(f"{name} is a workbook or an archive. Save it as CSV.")
    text = io.StringIO(html_to_unicode(None, data)[1], newline=None).read().rstrip("\x1a")
    found = []
    try:
        for number, cell in _cells(text, name):
            if url := _url(cell):
                found.append(url)
            else:
                say(f"{name}, line {number}: {urls.shown(cell)!r} is not an http or https URL.")
    except csv.Error as error:
        raise ConfigError(f"{name} is not valid CSV: {error}.") from None
    if not found:
        raise ConfigError(f"There is no http or https URL in {name}.")
    return found


def _url(cell: str) -> str | None:
    # Spaces would be percent-encoded, which would hide two URLs on a line, or a remark after one.
    return (
        urls.resolve(cell) if _STARTS_URL.match(cell) and not re.search(r"\s(?:#|https?:)|\t", cell) else None
    )


def _clean(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b").strip()


def _rows(text: str, separator: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [_clean(cell) for cell in cells]) for cells in reader)
    return [(number, cells) for number, cells in rows if any(cells)]


def _cells(text: str, name: str) -> Iterator[tuple[int, str]]:
    """The text that stands where a URL should, with its line number."""
    for separator in _SEPARATORS:
        if separator in text and (table := _column(_rows(text, separator), name)) is not None:
            yield from table
            return
    above = True
    for number, line in enumerate(text.split("\n"), 1):
        line = _clean(line)
        line = _clean(re.sub(r"""^(["'])(.*)\1[,;]*$""", r"\2", line).replace('""', '"'))
        above = above and not _STARTS_URL.match(line)
        if line.strip(_SEPARATORS) and not line.startswith("#") and not (above and _is_heading(line)):
            yield number, line


def _is_heading(cell: str) -> bool:
    return "." not in cell and bool(_NAMES_URL.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower()))


def _column(rows: list[_Row], name: str) -> list[tuple[int, str]] | None:
    """The URL column of `rows`, or None if they are not a table."""
    rows = [row for row in rows if not row[1][0].startswith("#") or row[1][0] == "#"]
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(_STARTS_URL.match, cells))), None)
    if first is None:
        return None
    width = len(rows[first][1])
    columns = sorted(
        {at for _, cells in rows[first:] for at, cell in enumerate(cells) if _STARTS_URL.match(cell)}
    )
    wide = [at for at in range(first) if len(rows[at][1]) > max(1, columns[0])]
    named = [
        at for at in wide if any(_is_heading(cell) for c, cell in enumerate(rows[at][1]) if c in columns)
    ]
    header = named[-1] if named else next((at for at in reversed(wide) if len(rows[at][1]) == width), None)
    if header is None and columns[0] == 0 and not _is_bare_table(rows, first, name):
        return None
    titles = dict(enumerate(rows[header][1])) if header is not None else {}
    exact = [column for column in columns if titles.get(column, "").lower() in ("url", "urls")]
    chosen = exact or [column for column in columns if _is_heading(titles.get(column, ""))] or columns
    if len(chosen) > 1:
        which = " and ".join(repr(titles.get(column, column + 1)) for column in chosen)
        raise ConfigError(f"{name} has URLs in the columns {which}. Name the one to crawl 'url'.")
    body = rows[first if header is None else header + 1 :]
    heading = None if header is None else rows[header][1]
    return [(number, "".join(cells[chosen[0] : chosen[0] + 1])) for number, cells in body if cells != heading]


def _is_bare_table(rows: list[_Row], first: int, name: str) -> bool:
    """With no header, a separator may be part of a URL. Only a table has as many on every line."""
    widths = {len(cells) for _, cells in rows[first:]}
    if len(widths) > 1 or widths == {1}:
        return False
    rest = [cell for _, cells in rows[first:] for cell in cells[1:]]
    if not any(rest) or any(" " in cell for cell in rest):
        return True
    if len(rows) - first == 1 or any(_is_heading(cells[0]) for _, cells in rows[:first]):
        return False
    raise ConfigError(
        f"{name}, line {rows[first][0]}: this could be a table, or URLs that hold separators. "
        "Put a header line above it: 'url' alone, or a name for each column."
    )
