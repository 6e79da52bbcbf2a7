"""Running the segments on one page. Each kind of segment has a function that says what should happen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from .page import QueriedPage
from .syntax import Deep, Hop, Segment, Select


class CrawlIntent(NamedTuple):
    """Fetch `urls` for the segment at `position`."""

    urls: list[str]
    position: int


class DataIntent(NamedTuple):
    """Give `values` as results."""

    values: list[Any]


class ExtractIntent(NamedTuple):
    """Run the segments from `position` on the whole page."""

    position: int


class ProcessIntent(NamedTuple):
    """Run the segments from `position` on the items chosen so far."""

    position: int
    chosen: list[Any]


class InfiniteCrawlIntent(NamedTuple):
    """Apply the deep crawl at `position` to this page too."""

    position: int


# The intents that reach beyond the page.
Effect: TypeAlias = CrawlIntent | DataIntent
Intent: TypeAlias = Effect | ExtractIntent | ProcessIntent | InfiniteCrawlIntent


class _Place(NamedTuple):
    """Where a segment runs: the page, the items chosen so far, and the segment's place in the expression."""

    page: QueriedPage
    chosen: list[Any]
    position: int
    last: bool


def _select(segment: Select, at: _Place) -> list[Intent]:
    if at.last:
        return [DataIntent(segment.query.values(at.page, at.chosen))]
    return [ProcessIntent(at.position + 1, segment.query.choose(at.page, at.chosen))]


def _fetch(segment: Hop | Deep, at: _Place) -> list[Intent]:
    return [CrawlIntent(at.page.resolve(segment.links.strings(at.page, at.chosen)), at.position)]


_HANDLERS: Mapping[type, Callable[[Any, _Place], list[Intent]]] = {Select: _select, Hop: _fetch, Deep: _fetch}


def _arrival(segment: Segment, position: int) -> list[Intent]:
    """What to do first on a page that `segment` fetched."""
    again = [InfiniteCrawlIntent(position)] if isinstance(segment, Deep) else []
    return [ExtractIntent(position + 1), *again]


def needs_lxml(segments: Sequence[Segment], fetched_by: int) -> bool:
    """Whether `effects` needs lxml's tree of the page, as it does when elements are among the results."""
    last = len(segments) - 1
    if isinstance(deep := segments[fetched_by], Deep) and deep.links.needs_lxml:
        return True
    for position, segment in enumerate(segments[fetched_by + 1 :], fetched_by + 1):
        if isinstance(segment, Hop | Deep):
            return segment.links.needs_lxml
        assert isinstance(segment, Select)
        # A segment before the last must choose elements, since only elementpath goes on from other items.
        if segment.query.needs_lxml or segment.query.gives_elements == (position == last):
            return True
    return fetched_by == last


def effects(
    segments: Sequence[Segment], fetched_by: int, page: QueriedPage, *, gives_results: bool
) -> Iterator[Effect]:
    """Follow the intents that stay in the page, depth first, and give those that leave it."""
    waiting = _arrival(segments[fetched_by], fetched_by)
    while waiting:
        intent = waiting.pop(0)
        if isinstance(intent, CrawlIntent | DataIntent):
            yield intent
            continue
        position = intent.position
        chosen = intent.chosen if isinstance(intent, ProcessIntent) else [page.root]
        if position == len(segments):
            waiting[:0] = [DataIntent(chosen)] if gives_results else []
            continue
        segment, last = segments[position], position == len(segments) - 1
        if gives_results or not (last and isinstance(segment, Select)):
            waiting[:0] = _HANDLERS[type(segment)](segment, _Place(page, chosen, position, last))
