"""Start URLs from a file: one a line, or a column of a CSV."""

from __future__ import annotations

import csv
import io
import re
import sys
from pathlib import Path

from .._core import urls
from .._core.errors import ConfigError
from .._page.decoding import decode_saved_file
from .terminal import say

_SEPARATORS = "\t;,|"
_STARTS_URL = re.compile(r"https?://", re.I)
_NAMES_URL = re.compile(r"(?:^|[^a-z])(?:ur[li]s?|links?|href|loc|address|web ?site)(?:$|[^a-z])")
# A cell with these holds a remark or a second URL, which must not be taken as part of the first URL.
_MORE_THAN_A_URL = re.compile(r"\s|^[^?]*[;,|]https?://", re.I)
_QUOTED_LINE = re.compile(r"""^(["'])(.*)\1$""")
# What is left of a URL without its scheme, or with a mistyped one: a host, perhaps with more, or a path.
_LACKS_SCHEME = re.compile(
    r"""["']?(?:
        / | h[tps]{2,5}[:;/] | t?tps?:/
        | (?:[^\s/@:]+:[^\s/@]*@)?                             # user:password@
          (?: (?:[\w-]+\.)+[^\W\d_][\w-]+\.?                   # a.example
            | \d+(?:\.\d+){3} | \[[\da-f:]+\]                  # an IP address
            | localhost | [\w-]+:\d+ | [\w-]{2,}/\S+$          # intranet:8080, intranet/wiki
          ) (?:$|[\s:/?#,;|"'])
    )""",
    re.I | re.X,
)
_MOST_FAULTS = 10
_Row = tuple[int, list[str]]


def read_url_list(source: str) -> list[str]:
    """The URLs in a file, or in standard input for "-".

    A line that was meant as a URL and cannot be read stops the command. Any other is reported and left out.
    """
    name = "standard input" if source == "-" else source
    try:
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        raise ConfigError(f"{name} cannot be read: {error.strerror}.") from None
    lines = list(io.StringIO(decode_saved_file(data, name), newline=None))
    found, faults = [], []
    for number, cell in _cells(lines, name):
        if _STARTS_URL.match(cell) and not _MORE_THAN_A_URL.search(cell) and (url := urls.resolve(cell)):
            found.append(url)
            continue
        fault = f"{name}, line {number}: {urls.shown(cell)!r} is not one http or https URL.{_hint(cell)}"
        if _STARTS_URL.search(cell) or _LACKS_SCHEME.match(cell):
            faults.append(fault)
        else:
            say(fault)
    if faults:
        more = [f"And {len(faults) - _MOST_FAULTS:,} more."] if len(faults) > _MOST_FAULTS else []
        raise ConfigError("\n".join([*faults[:_MOST_FAULTS], *more]))
    if not found:
        raise ConfigError(f"There is no http or https URL in {name}.")
    return found


def _hint(cell: str) -> str:
    if _LACKS_SCHEME.match(cell) and not _STARTS_URL.match(cell):
        return " It must begin with http:// or https://."
    return " In a URL, write a space as %20." if _STARTS_URL.match(cell) and " " in cell else ""


def _clean(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b").strip()


def _is_heading(cell: str) -> bool:
    if "." in cell or (cell.islower() and _LACKS_SCHEME.match(cell)):
        return False
    return bool(_NAMES_URL.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).lower()))


def _cells(lines: list[str], name: str) -> list[tuple[int, str]]:
    """The text that stands where a URL should, with its line number.

    `csv.Sniffer` cannot choose the separator. It gives up at a title row or a comment, and it takes the
    commas in URLs and in decimal numbers for separators.
    """
    tables = {each: _rows(lines, each) for each in _SEPARATORS if any(each in line for line in lines)}
    for separator, rows in tables.items():
        if (column := _column(rows, separator, name)) is not None:
            return column
    found = [(number, _unquoted(line)) for number, line in enumerate(lines, 1)]
    found = [(number, line) for number, line in found if line.strip(_SEPARATORS) and not line.startswith("#")]
    first = next((at for at, (_, line) in enumerate(found) if _STARTS_URL.match(line)), 0)
    headings = {line for _, line in found[:first] if _is_heading(line)}
    has_one_column = any(set(line).isdisjoint(_SEPARATORS) for line in headings)
    if not has_one_column:
        for rows in tables.values():
            _refuse_if_table(rows, len(found) - first, name)
    # Words above the header are a title, even if they name a site.
    header = next((at for at, (_, line) in enumerate(found) if line in headings), 0)
    headings.update(line for _, line in found[:header] if " " in line)
    return [(number, line) for number, line in found if line not in headings]


def _unquoted(line: str) -> str:
    """A separator at the end of a line is left from code or from a table, unless it is inside quotes."""
    line = _clean(line).rstrip(_SEPARATORS + " ")
    return _clean(_QUOTED_LINE.sub(r"\2", line).replace('""', '"'))


def _refuse_if_table(rows: list[_Row], line_count: int, name: str) -> None:
    """A URL may hold a separator. If most lines do, or a capital letter follows one, this may be a table."""
    split = [(number, cells) for number, cells in rows if _STARTS_URL.match(cells[0]) and any(cells[1:])]
    most_are_split = len(split) > max(1, line_count / 2)
    has_label = any(cells[1][:1].isupper() for _, cells in split)
    if most_are_split or has_label:
        raise ConfigError(
            f"{name}, line {split[0][0]}: this could be a table, or URLs that hold separators. "
            "Put a header line above it: 'url' alone, or 'url' and a name for each other column."
        )


def _rows(lines: list[str], separator: str) -> list[_Row]:
    """The lines as a table with this separator, without its empty rows and comments."""
    rows, at, tried_to = [], 0, 0
    while at < len(lines):
        rest = (lines[each] for each in range(at, at + 1 if at < tried_to else len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:  # A quote that is left open must not take in the rows after it.
            cells, length = lines[at].split(separator), 1
            tried_to = max(tried_to, at + reader.line_num - 1)
        rows.append((at + 1, [_clean(cell) for cell in cells] or [""]))
        at += length
    # If URLs are not in the first column, a row that starts with "#1 seller" is data and not a comment.
    leads = any(_STARTS_URL.match(cells[0]) for _, cells in rows)
    return [
        (number, cells)
        for number, cells in rows
        if any(cells) and (not re.match("#.", cells[0]) or (not leads and any(map(_STARTS_URL.match, cells))))
    ]


def _column(rows: list[_Row], separator: str, name: str) -> list[tuple[int, str]] | None:
    """The URL column of `rows`, or None unless they are plainly a table."""
    first = next((at for at, (_, cells) in enumerate(rows) if any(map(_STARTS_URL.match, cells))), None)
    if first is None:
        return None
    columns = sorted({at for _, cells in rows for at, cell in enumerate(cells) if _STARTS_URL.match(cell)})
    wide = [row for row in rows[:first] if len(row[1]) > max(1, columns[0])]
    # The first row with a URL need not be the first row of data, since a URL may lack its scheme.
    data_from = next(
        (number for number, cells in wide if _LACKS_SCHEME.match(cells[columns[0]])), rows[first][0]
    )
    above = [row for row in wide if row[0] < data_from]
    named = [row for row in wide if any(_is_heading(cell) for c, cell in enumerate(row[1]) if c in columns)]
    start, header = (named or above or [(data_from - 1, [])])[-1]
    titles = dict(enumerate(header))
    exact = [column for column, title in titles.items() if title.lower() in ("url", "urls")]
    if columns[0] == 0 and not exact:  # What follows a URL on its line may be part of it.
        rest = [cell for _, cells in rows[first:] for cell in cells[1:]]
        widths = {len(cells) for _, cells in rows[first:]}
        headed = named or (widths == {len(header)} and len(rows) > first + 1)
        apart = separator == "\t" or columns[1:] or not any(rest) or any(" " in cell for cell in rest)
        if not (rest and len(widths) == 1 and (headed or apart)):
            return None
    chosen = exact or [column for column in columns if _is_heading(titles.get(column, ""))] or columns
    if len(chosen) > 1:
        which = " and ".join(repr(titles.get(column, column + 1)) for column in chosen)
        raise ConfigError(f"{name} has URLs in the columns {which}. Name the one to crawl 'url'.")
    body = [(number, cells) for number, cells in rows if number > start and cells != header]
    # Between commas, a cell can end in one only if it was quoted to keep it.
    leftover = "" if separator == "," else ","
    return [(number, "".join(cells[chosen[0] : chosen[0] + 1]).rstrip(leftover)) for number, cells in body]
