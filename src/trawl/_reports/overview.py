"""One line about a stored crawl, for a table of many."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import attrs

from .._store.history.runs import last_good_end
from .._store.reader import CrawlReader
from .status import state_of


@attrs.frozen(kw_only=True)
class Overview:
    """Times are wall times in seconds."""

    name: str
    state: Literal["good", "bad", "trial", "running", "paused", "interrupted", "unreadable"]
    last_run: float | None = None
    last_good: float | None = None  # when the job's last good crawl ended
    pages: int = 0
    items: int = 0
    failed: int = 0
    problem: str | None = None  # the first reason why it is bad or unreadable


def read_overview(name: str, reader: CrawlReader, directory: Path | None) -> Overview:
    """`directory` is None for a crawl in PostgreSQL. This blocks."""
    notes, counts = reader.notes(), reader.counts()
    state = state_of(notes, directory, reader.live_workers() if directory is None else None)
    verdict: Literal["good", "bad", "trial"] = "trial" if notes.trial else "good"
    if notes.unmet:
        verdict = "bad"
    return Overview(
        name=notes.name or name,
        state=verdict if state == "finished" else state,
        last_run=notes.ended or reader.last_run(),
        last_good=last_good_end(reader.db),
        pages=counts.pages,
        items=counts.items,
        failed=sum(counts.failures.values()),
        problem=next(iter(notes.unmet), None),
    )
