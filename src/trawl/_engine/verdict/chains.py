"""Guessing what a lost page would have led to, from the pages around it.

One lost page of a paginated listing hides all that follow it, however small its share of the crawl. A lost
page among others of its kind hides about as much as they led to.
"""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from ..._core import urls
from ..._core.records.details import unpack
from ..._core.results import Failure
from ..._store.history.losses import FailedPage
from ..._store.reader import CrawlReader

_MOST_PEERS = 200
_NUMBER = re.compile(r"\d+")
_PAGING = re.compile(r"[/?&_-](?:pages?|paged|pg|offset|start|cursor|after)[/=_-]?\w*\d|[?&]cursor=", re.I)


@attrs.frozen
class Hidden:
    """What the lost pages hide."""

    cut_chains: Sequence[Failure] = ()  # the lost pages that were the only way on
    pages: int = 0  # an estimate of what the others would have led to
    example: Failure | None = None  # of those others


class _Link(NamedTuple):
    """A request that a page led to."""

    url: str
    descendants: int


# For a page, the requests that it led to, by their callback. The key None stands for the start.
_Families = dict[str | None, dict[str, list[_Link]]]


def look_behind(reader: CrawlReader, lost: Sequence[FailedPage]) -> Hidden:
    if not lost:
        return Hidden()
    parents = {page.failure.parent for page in lost}
    origins = {url: trace for url in parents if url is not None for trace in reader.traces(url)[-1:]}
    families = _read_families(reader, parents | {trace.parent for trace in origins.values()})

    cut, estimate, example = [], 0, None
    for page in lost:
        failure, callback = page.failure, page.details.callback
        family = families[failure.parent]
        peers = [link for link in family[callback] if link.url != failure.url]
        if failure.parent in origins:
            origin = origins[failure.parent]
            # A listing gives other kinds of page as well, or is itself the only one of its kind.
            is_from_listing = unpack(origin.extra).callback == callback and (
                len(family) > 1 or origin.parent is None or len(families[origin.parent][callback]) == 1
            )
            if (is_from_listing and not peers) or _is_next_page(failure.url, origin.url, peers):
                cut.append(failure)
                continue
        if peers and (usual := _lower_quartile([link.descendants for link in peers])):
            estimate += usual
            example = example or failure
    return Hidden(cut, estimate, example)


def _read_families(reader: CrawlReader, parents: set[str | None]) -> _Families:
    families: _Families = {parent: defaultdict(list) for parent in parents}
    descendants = Counter[str | None]()
    details_of = functools.lru_cache(256)(unpack)
    for url, parent, extra in reader.settled_requests():
        below = descendants.pop(url, 0)
        descendants[parent] += 1 + below
        if parent in families:
            details = details_of(extra)
            if len(links := families[parent][details.callback]) < _MOST_PEERS:
                links.append(_Link(details.first_url(url), below))
    return families


def _is_next_page(url: str, parent: str, peers: Sequence[_Link]) -> bool:
    """Whether a link is the only one of its shape on its page, and looks like that page's next."""
    shape = _shape(url)
    if any(_shape(peer.url) == shape for peer in peers):
        return False
    return shape == _shape(parent) or _PAGING.search(urls.target_of(url)) is not None


def _shape(url: str) -> tuple[str, str, list[str]]:
    """A URL without the numbers in its path and the values in its query."""
    path, _, query = urls.target_of(url).partition("?")
    names = sorted(piece.partition("=")[0] for piece in query.split("&"))
    return urls.host_of(url), _NUMBER.sub("0", path), names


def _lower_quartile(values: list[int]) -> int:
    """A few sections among many plain pages must not make a lost page look like a section."""
    return sorted(values)[len(values) // 4]
