"""Which remembered pages a crawl has shown to be gone, or out of reach."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Iterator

from .._core import urls
from .._core.records.details import fingerprint
from .._core.records.queued import QueuedRequest, State
from .._core.results import Failure, is_gone
from .._core.serialise import Record, dumps
from .._fetch.policy import MAX_REDIRECTS
from .._store.history.losses import failed_pages
from .._store.history.pages import unreached_pages
from .._store.reader import CrawlReader, Trace
from .history import PageHistory

_PERMANENT = (301, 308)
_REDIRECTS = "redirects"
_GONE = "gone"
_UNREAD = "unread"


def redirect_record(request: QueuedRequest, status: int, target: str) -> Record:
    """The record by which `out_of_reach` knows that a page has redirected, and what its history was."""
    key = request.details.key(request.url)
    return Record(_REDIRECTS, dumps([key, status in _PERMANENT, target, request.history]))


def gone_record(request: QueuedRequest, old: PageHistory) -> Record:
    """The record by which `gone_pages` knows that a remembered page has answered 404 or 410."""
    return Record(_GONE, dumps([request.target or request.key, request.url, old]))


def unread_record(failure: Failure) -> Record:
    """The record by which `has_gaps` knows that a gap is a linked page which no crawl has read."""
    return Record(_UNREAD, fingerprint(failure.url))


def has_gaps(reader: CrawlReader) -> bool:
    """Whether a failure may be hiding pages that are known.

    A page that has never been read, and that the last good crawl did without too, has led to none of them. If
    it counted, one page that keeps failing would stop removals for good, and the history would only grow.
    """
    if not (gaps := reader.counts().gaps):
        return False
    unread = {record.text for record in reader.records(_UNREAD)}
    for page in failed_pages(reader.db):
        has_failed_before = page.known is not None and page.known.has_failed
        if page.key in unread and (has_failed_before or page.is_dead_link):
            unread.remove(page.key)
            gaps -= 1
    return gaps > 0


def gone_pages(reader: CrawlReader) -> Iterator[tuple[str, int | None, PageHistory]]:
    """The key, status and history of each such page, unless a retry has found it since."""
    given: set[str] = set()
    for record in reader.records(_GONE):
        key, url, old = json.loads(record.text)
        traces = reader.traces(url)
        gone = next(filter(_is_gone, traces), None)
        if gone is not None and key not in given and not any(each.state == State.DONE for each in traces):
            given.add(key)
            yield key, json.loads(gone.detail)["status"], old


def out_of_reach(
    reader: CrawlReader, crawl: str, without_ignored: Callable[[str], str]
) -> Iterator[tuple[str, PageHistory]]:
    """The key and history of each page of `crawl` that was not read and that no fault may be hiding.

    `without_ignored` gives the URL that is requested for a link.
    """
    missing: dict[str, PageHistory] = {}
    hops: dict[str, tuple[bool, str]] = {}

    def add(key: str, stored: str | None) -> None:
        if stored is not None and (history := json.loads(stored))["crawl"] == crawl:
            if "chunks" in history:  # The text is large, and is needed only to find a page's old chunks.
                history.pop("text", None)
            missing[key] = history

    for key, stored in unreached_pages(reader.db):
        add(key, stored)
    for record in reader.records(_REDIRECTS):
        key, permanent, target, stored = json.loads(record.text)
        hops[key] = permanent, target
        add(key, stored)

    # A page that was known by a URL with ignored parameters is still there if the URL without them is.
    for key, history in list(missing.items()):
        if (url := without_ignored(history["url"])) != history["url"]:
            end, temporary = _chase(url, reader, hops)
            remains = temporary if end is None else not _is_gone(end)
            if remains:
                del missing[key]

    leads_to = defaultdict(list)
    for key, history in missing.items():
        for url in _ways_to(history):
            leads_to[urls.key_of(without_ignored(url))].append(key)
    kept = [key for key, history in missing.items() if _may_remain(history, reader, hops)]
    while kept:
        if (page := missing.pop(kept.pop(), None)) is not None:
            for link in map(without_ignored, page["links"]):
                kept += leads_to.pop(urls.key_of(link), ())
    yield from missing.items()


def _is_gone(trace: Trace) -> bool:
    return trace.state == State.FAILED and is_gone(Failure(**json.loads(trace.detail)))


def _ways_to(history: PageHistory) -> list[str]:
    return [history["url"], history["via"]] if "via" in history else [history["url"]]


def _may_remain(history: PageHistory, reader: CrawlReader, hops: dict[str, tuple[bool, str]]) -> bool:
    """Whether a page that was not read may still be there, behind a fault or a temporary redirect."""
    home = history["url"]
    for way in _ways_to(history):
        end, temporary = _chase(way, reader, hops)
        if end is None:
            remains = temporary
        elif end.state != State.DONE:
            remains = not _is_gone(end)
        elif way == home:
            remains = temporary or urls.key_of(end.url) == urls.key_of(home)
        else:
            # A link such as /latest may move on within its site, and its old target is then gone. If it
            # leads to another host for a while, that host is only standing in.
            remains = temporary and urls.host_of(end.url) != urls.host_of(home)
        if remains:
            return True
    return False


def _chase(url: str, reader: CrawlReader, hops: dict[str, tuple[bool, str]]) -> tuple[Trace | None, bool]:
    """Where a URL's redirects ended, if that was asked for, and whether any of them was temporary."""
    temporary = False
    for _ in range(MAX_REDIRECTS + 1):
        for trace in reader.traces(url):
            if trace.state in (State.DONE, State.FAILED) or trace.cause == "robots":
                return trace, temporary
        if (hop := hops.get(fingerprint(url))) is None:
            break
        permanent, url = hop
        temporary |= not permanent
    return None, temporary
