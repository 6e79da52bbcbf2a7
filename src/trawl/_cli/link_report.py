"""The report of a link check for a terminal, grouped by the page to fix."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from .._core.messages import counted
from .._core.serialise import Record
from .._core.urls import shown

# A link that is on more pages than this usually comes from a template, and is fixed in one place.
_MOST_PAGES = 10


class LinkReport:
    """Collects the broken links of a check, which come in order of URL, to list them by page."""

    def __init__(self) -> None:
        self._faults: list[dict[str, Any]] = []

    def add(self, records: Iterable[Record]) -> None:
        self._faults += (json.loads(record.text) for record in records)

    def lines(self) -> Iterator[str]:
        by_page: dict[str, list[dict[str, Any]]] = {}
        widespread: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        for fault in self._faults:
            if len(pages := fault["referrers"]) > _MOST_PAGES:
                widespread.setdefault(tuple(pages), []).append(fault)
            else:
                for page in pages:
                    by_page.setdefault(page, []).append(fault)
        for page, faults in sorted(by_page.items()):
            yield from _section(shown(page), faults)
        for pages, faults in widespread.items():
            yield from _section(f"{shown(pages[0])} and {len(pages) - 1:,} other pages", faults)
        if self._faults:
            pages_to_fix = set(by_page).union(*widespread)
            yield ""
            yield f"{counted(len(self._faults), 'broken link')} on {counted(len(pages_to_fix), 'page')}."


def _section(heading: str, faults: list[dict[str, Any]]) -> Iterator[str]:
    yield ""
    yield heading
    width = max(len(fault["kind"]) for fault in faults)
    for fault in faults:
        yield f"  {fault['kind']:{width}}  {_one_line(shown(fault['url']))}"
        redirect = f"It redirects to {shown(fault['redirects'][-1])}. " if fault["redirects"] else ""
        yield f"  {'':{width}}  {redirect}{_one_line(fault['problem'])}"


def _one_line(text: str) -> str:
    """A malformed URL may hold line breaks, which would pass for lines of the report."""
    return " ".join(text.split())
