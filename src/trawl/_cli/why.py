"""trawl why: what became of a URL, and how the crawl came to it."""

from __future__ import annotations

import argparse
import json
import sys

from .._core import urls
from .._core.records.details import unpack
from .._core.records.queued import State
from .._fetch.policy import MAX_REDIRECTS
from .._store.reader import CrawlReader, Trace
from .crawls import add_crawl, reading
from .terminal import say

_REASONS = {
    "offsite": "it is outside the scope or allowed_domains",
    "path": "its path lacks what require_path_contains asks for",
    "depth": "it is beyond max_depth",
    "robots": "robots.txt disallows it",
    "deny": "it matches the deny pattern {}",
    "params": "ignore_params or ignore_tracking_params makes it the same page as {}",
    "nofollow": "it was linked with nofollow, and respect_meta_robots is on",
    "logout": "it looks like a logout link, and the crawl was given credentials",
    "trap": "it looks like a trap, where each link is longer than the last and the pages repeat",
    "guess": "a script names it, but it could not be fetched",
    "once": "it is a once request, and an earlier crawl has made it",
}
# Why a page that was fetched gave no results.
_WITHHELD = {
    "claim": " With dedupe, it is given only if no other page has the same content.",
    "noindex": " It gave no results: it says noindex, and respect_meta_robots is on.",
}
_VERDICTS = {
    State.PENDING: "pending",
    State.WAITING: "pending: it waits until every shallower page is done",
    State.PARKED: "pending: another request for it is under way",
    State.CAPPED: "skipped: the crawl reached max_pages",
    State.DUPLICATE: "skipped: another request fetched it",
}
_LONGEST_TRAIL = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("url", metavar="URL")
    add_crawl(parser)


def main(options: argparse.Namespace) -> int:
    url = urls.absolute(options.url)
    with reading(options) as reader:
        lines = _story(reader, urls.bare(url), urls.route_of(url))
    say("\n".join(lines), sys.stdout)
    return 0


def _story(reader: CrawlReader, url: str, route: str = "") -> list[str]:
    """The lines that tell what became of a URL. A `route` picks among the pages of a rendered application."""
    traces = _traces(reader, url)
    traces = [trace for trace in traces if unpack(trace.extra).route == route] or traces
    if not traces:
        if skip := reader.skip(url):
            lines = [f"{url} skipped: {_explained(skip.reason)}.", *_trail(reader, skip.parent)]
            rule, _, page = skip.reason.partition(" ")
            return lines + _story(reader, page) if rule == "params" else lines
        return [f"{url} is unknown: no page that was fetched led the crawl to it."]
    lines = []
    for trace in traces:
        details = unpack(trace.extra)
        method = "" if details.method == "GET" else f"{details.method} "
        lines.append(f"{method}{trace.url}{details.route} {_verdict(trace)}")
        lines += [f"  redirected from {each}" for each in reversed(details.redirected_from)]
        lines += _trail(reader, trace.parent)
    seen, trace = {url}, traces[0]
    while trace.state == State.REDIRECTED and trace.detail not in seen and len(seen) <= MAX_REDIRECTS:
        seen.add(trace.detail)
        if not trace.detail or not (onward := _traces(reader, trace.detail)):
            break
        trace = onward[0]
        lines.append(f"{trace.url} {_verdict(trace)}")
    return lines


def _traces(reader: CrawlReader, url: str) -> list[Trace]:
    """The requests for a URL. Redirects and duplicates are left out if another request has a verdict."""
    traces = reader.traces(url)
    final = [trace for trace in traces if trace.state not in (State.REDIRECTED, State.DUPLICATE)]
    return [trace for trace in final if trace.detail or trace.state != State.DONE] or final or traces[:1]


def _verdict(trace: Trace) -> str:
    if trace.state == State.DONE:
        status = f": HTTP {trace.detail}" if trace.detail else ""
        return f"fetched{status}, at depth {trace.depth}.{_WITHHELD.get(trace.cause, '')}"
    if trace.state == State.FAILED:
        failure = json.loads(trace.detail)
        traceback = f"\n{failure['traceback']}" if failure["traceback"] else ""
        return f"failed ({trace.cause}): {failure['message']}{traceback}"
    if trace.state == State.REDIRECTED:
        return (
            f"fetched: HTTP {trace.cause} to {trace.detail}" if trace.detail else "pending: the login lapsed."
        )
    if trace.state == State.SKIPPED:
        redirect = f"it redirects to {trace.detail}, and " if trace.detail else ""
        return f"skipped: {redirect}{_explained(trace.cause)}."
    return _VERDICTS[trace.state] + "."


def _explained(reason: str) -> str:
    rule, _, detail = reason.partition(" ")
    return _REASONS[rule].format(detail)


def _trail(reader: CrawlReader, parent: str | None) -> list[str]:
    if parent is None:
        return ["  a start URL"]
    found: list[str] = []
    while parent is not None and parent not in found and len(found) < _LONGEST_TRAIL:
        found.append(parent)
        parent = next((trace.parent for trace in reader.traces(parent)), None)
    return [f"  reached from {each}" for each in found]
