"""Deciding whether a crawl that has ended can be trusted."""

from __future__ import annotations

from collections.abc import Iterator

from .._core.config import Expect
from .._handler.spec import CrawlSpec
from .._store.counts import Counts
from .._store.reader import CrawlReader

_MOST_LOST_TO_OUTAGES = 0.05
_MOST_LOST = 0.5
_FEWEST_LOST_TO_COUNT = 10
# One lost page of a paginated listing hides all that follow it, however small its share of the crawl.
_DEPTH_OF_A_LISTING = 10


def unmet_expectations(spec: CrawlSpec, reader: CrawlReader) -> list[str]:
    """A sentence for each reason not to trust the crawl. This reads the store, so it blocks."""
    if spec.items_are_faults:  # Failed pages are what such a crawl looks for.
        return []
    expect, counts = spec.config.expect or Expect(), reader.counts()
    return [*_about_pages(expect, counts, reader), *_about_items(expect, counts, reader)]


def _about_pages(expect: Expect, counts: Counts, reader: CrawlReader) -> Iterator[str]:
    if not (failed := sum(counts.failures.values())):
        return
    pages = reader.settled_pages()
    if expect.max_failed_share is not None:
        if failed > expect.max_failed_share * pages:
            yield (
                f"{failed:,} of {pages:,} pages failed ({_percent(failed / pages)}), "
                f"and max_failed_share allows {_percent(expect.max_failed_share)}."
            )
    elif counts.gave_up > _MOST_LOST_TO_OUTAGES * pages:
        yield f"{counts.gave_up:,} of {pages:,} pages were lost to hosts that stayed down beyond patience."
    elif counts.gave_up and (depth := reader.unanswered_at_greatest_depth() or 0) >= _DEPTH_OF_A_LISTING:
        yield (
            f"A host stayed down beyond patience while the crawl was still finding new pages, "
            f"{depth:,} links from its start. Any number of pages may be missing."
        )
    elif failed >= _FEWEST_LOST_TO_COUNT:
        lost, reachable = reader.lost_pages()
        if lost >= _FEWEST_LOST_TO_COUNT and lost > _MOST_LOST * reachable:
            yield f"{lost:,} of {reachable:,} pages were blocked or failed."


def _about_items(expect: Expect, counts: Counts, reader: CrawlReader) -> Iterator[str]:
    items = _items_found(counts)
    if expect.min_items is not None and items < expect.min_items:
        yield f"The crawl found {items:,} items, and min_items asks for {expect.min_items:,}."
    # Having no item to look at is no fault, if every page was unchanged or had been fetched once before.
    has_nothing_new = not counts.seen_items and (items or counts.already_fetched)
    for field, least in () if has_nothing_new else expect.filled.items():
        share = counts.filled.get(field, 0) / max(1, counts.seen_items)
        if share < least:
            yield (
                f"The field {field!r} is filled in {_percent(share)} of the items, "
                f"and filled asks for {_percent(least)}."
            )
    if expect.max_drop is not None and (last := reader.last_good_run()) is not None:
        before = _items_found(last.counts)
        if before and (drop := (before - items) / before) > expect.max_drop:
            yield (
                f"The items fell from {before:,} to {items:,} ({_percent(drop)}) since the last good crawl, "
                f"and max_drop allows {_percent(expect.max_drop)}."
            )


def _items_found(counts: Counts) -> int:
    """How many items the crawl came across, including any that were left out for being unchanged."""
    compared = sum(counts.changes.get(change, 0) for change in ("new", "changed", "unchanged"))
    return compared or counts.seen_items


def _percent(share: float) -> str:
    return f"{round(100 * share, 2):g}%"
