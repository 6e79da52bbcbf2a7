"""Reading items from a file: examples that a user has typed, or a crawl's output."""

from __future__ import annotations

import csv
import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .._core.errors import ConfigError
from .._page.decoding import decode_saved_file

ENDINGS = (".jsonl", ".ndjson", ".json", ".csv")
_LARGEST = 64 * 2**20  # bytes that are read of one file
_SEPARATORS = ",;\t"
_BETWEEN_ITEMS = re.compile(r"[\s,\[\]]*")


def read_items(path: Path, most: int) -> list[dict[str, Any]]:
    """The first items of JSON Lines, a JSON array or a CSV file, any of which may be gzipped."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(_LARGEST)
    except (OSError, EOFError, zlib.error) as error:
        raise ConfigError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    is_cut = len(data) == _LARGEST
    text = decode_saved_file(data, path)
    if path.name.lower().removesuffix(".gz").endswith(".csv"):
        items = _rows(text.rpartition("\n")[0] if is_cut else text, path)
    else:
        items = _objects(text, path, is_cut=is_cut)
    return list(itertools.islice(items, most))


def _objects(text: str, path: Path, *, is_cut: bool) -> Iterator[dict[str, Any]]:
    at, decoder = 0, json.JSONDecoder()
    while (between := _BETWEEN_ITEMS.match(text, at)) and between.end() < len(text):
        try:
            item, at = decoder.raw_decode(text, between.end())
        except (ValueError, RecursionError):
            item = None
        if isinstance(item, dict):
            yield item
        elif is_cut:
            return
        else:
            line = text.count("\n", 0, between.end()) + 1
            raise ConfigError(f'{path}, line {line}, is not a JSON object such as {{"title": "Assam"}}.')


def _rows(text: str, path: Path) -> Iterator[dict[str, Any]]:
    """The header is the first row that has several cells. Above it may stand a title."""
    lines = io.StringIO(text.removeprefix("sep="), newline="").readlines()
    header = next(
        (line for line in lines if re.search(rf"[^\s{_SEPARATORS}] *[{_SEPARATORS}][\s\"]*\w", line)), ""
    )
    separator = max(_SEPARATORS, key=header.count)
    reader = csv.reader(lines[lines.index(header) :] if header else lines, delimiter=separator)
    try:
        rows = (row for row in reader if any(map(str.strip, row)))
        names = [name.strip() for name in next(rows, [])]
        for row in rows:
            if any(row[len(names) :]):
                raise ConfigError(f"A row of {path} has more cells than the header: {row[0]!r:.80}.")
            # trawl writes an apostrophe before text that a spreadsheet would run.
            cells = (re.sub(r"^'(?=[=+@-])", "", cell) for cell in row)
            yield {name: _cell_value(cell) for name, cell in zip(names, cells, strict=False) if name}
    except csv.Error as error:
        raise ConfigError(f"{path} cannot be read as CSV: {error}.") from None


def _cell_value(cell: str) -> Any:
    """A list or a mapping is written as JSON."""
    try:
        return json.loads(cell) if cell.startswith(('["', "[{", '{"', "[]")) else cell
    except (ValueError, RecursionError):
        return cell
