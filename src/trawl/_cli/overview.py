"""The table that `trawl status` prints when there are several crawls."""

from __future__ import annotations

import argparse
import copy
import textwrap
import time
from collections.abc import Iterator, Sequence

from .._core.errors import StateError
from .._reports.overview import Overview, read_overview
from .crawls import directory_of, reading

_LONGEST_PROBLEM = 100
_HEADINGS = ("crawl", "state", "last run", "last good", "pages", "items", "failed")
_TEXT_COLUMNS = 4


def read_overviews(options: argparse.Namespace, names: Sequence[str]) -> Iterator[Overview]:
    for name in names:
        one = copy.copy(options)
        one.name = name
        try:
            with reading(one) as reader:
                overview = read_overview(name, reader, directory_of(one) if one.store is None else None)
        except StateError as error:  # It must not hide the others.
            overview = Overview(name=name, state="unreadable", problem=str(error))
        yield overview


def overview_lines(crawls: Sequence[Overview]) -> Iterator[str]:
    rows = [_HEADINGS, *map(_cells, crawls)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, problem in zip(rows, [None, *(each.problem for each in crawls)], strict=True):
        cells = [
            cell.ljust(width) if column < _TEXT_COLUMNS else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        yield "  ".join(
            [*cells, textwrap.shorten(problem or "", _LONGEST_PROBLEM, placeholder=" ...")]
        ).rstrip()


def _cells(crawl: Overview) -> tuple[str, ...]:
    times = [_when(crawl.last_run), _when(crawl.last_good)]
    counts = [f"{count:,}" for count in (crawl.pages, crawl.items, crawl.failed)]
    return (" ".join(crawl.name.split()), crawl.state, *times, *counts)


def _when(moment: float | None) -> str:
    return "-" if moment is None else time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
