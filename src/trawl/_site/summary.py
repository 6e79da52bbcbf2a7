"""The sentences that a site crawl adds to the command line's summary."""

from __future__ import annotations

import itertools
import re
import shlex
from collections import Counter
from collections.abc import Iterator
from typing import get_args

from .._core import urls
from .._core.messages import counted
from .._core.scope import CrawlScope, Territory
from .._core.serialise import Record
from .._core.suffixes import registrable_domain
from .._handler.spec import CrawlSpec
from .._store.reader import CrawlReader
from .page import Change

# The names of a site crawl's events.
ASSETS, DUPLICATE, NO_TEXT = "assets", "duplicate", "no_text"
_TALLY = "tally"
_FEW_PAGES = 5
_MANY_PAGES = 50
_SAMPLE = 20_000  # URLs, which keeps the summary quick on any crawl
_OTHER_HOST = "No --scope covers that host, so add it as a start URL."
_NUMBER = re.compile(r"\d+")
_SPECIAL = re.compile(r"[.^$*+?()\[\]{}|\\]")


def tally(name: str) -> Record:
    """A closing record that counts a change or an event, since closing has no counters."""
    return Record(_TALLY, name)


def page_lines(reader: CrawlReader, *, finished: bool, renders: bool) -> Iterator[str]:
    """What became of the pages: their changes, and those that gave no result or no text."""
    counts = reader.counts()
    total = Counter(counts.changes) + Counter(counts.events) + Counter(r.text for r in reader.records(_TALLY))
    if finished and any(total[change] for change in get_args(Change) if change != "new"):
        changes = ", ".join(f"{total[change]:,} {change}" for change in get_args(Change))
        yield f"Since the last good crawl: {changes}."
    if count := total[ASSETS]:
        yield f"Archived with the pages: {counted(count, 'file')}."
    if count := total[DUPLICATE]:
        yield f"Left out as copies of other pages: {counted(count, 'page')}."
    if count := total["noindex"]:
        yield f"Left out for noindex: {counted(count, 'page')}."
    if count := total[NO_TEXT]:
        advice = "" if renders else " If scripts write their text, pass --render."
        yield f"{counted(count, 'page')} had no text.{advice}"


def crawl_shape_lines(reader: CrawlReader, spec: CrawlSpec) -> list[str]:
    """Signs that the crawl went somewhere other than the user meant, each with the flag that helps."""
    lines = [_narrow_scope(reader, spec), _dominant_pattern(reader)]
    if trap := next(reader.skips("trap"), None):
        lines.append(f"Links that look like a trap were not followed, such as {urls.shown(trap.url)}.")
    if logout := next(reader.skips("logout"), None):
        lines.append(f"Logout links were not followed, such as {urls.shown(logout.url)}.")
    return list(filter(None, lines))


def _narrow_scope(reader: CrawlReader, spec: CrawlSpec) -> str | None:
    """A hint if the scope ended the crawl early, or left out more of the site's links than it let in."""
    counts = reader.counts()
    if not counts.offsite or spec.config.max_depth == 0 or not (counts.starts or counts.sitemaps):
        return None
    first_page = itertools.islice(reader.page_urls(), 1)
    roots = [*map(urls.bare, spec.start_urls), *first_page]
    outside = [skip.url for skip in itertools.islice(reader.skips("offsite"), _SAMPLE)]
    ways_out = _ways_out(outside, roots, spec)
    inside = counts.pages + counts.pending + counts.capped
    links_per_sample = counts.offsite / _SAMPLE if len(outside) == _SAMPLE else 1
    for wider, advice in ways_out:
        if len(wider) * links_per_sample > max(inside, _FEW_PAGES):
            return f"Most of the site's links are out of scope, such as {urls.shown(wider[0])}. {advice}"
    if counts.pending or counts.capped or counts.pages > _FEW_PAGES or not counts.starts:
        return None
    # A small site that also links to others is complete, but a single page may have been a signpost.
    ways_out[-1] = (outside if counts.pages <= len(spec.start_urls) else [], _OTHER_HOST)
    ending = f"The crawl ended after {counted(counts.pages, 'page')} because other links are out of scope"
    for wider, advice in ways_out:
        if wider:
            return f"{ending}, such as {urls.shown(wider[0])}. {advice}"
    return None


def _ways_out(outside: list[str], roots: list[str], spec: CrawlSpec) -> list[tuple[list[str], str]]:
    """Ever wider parts of the links that are out of scope, each with what would bring it in.

    Each part begins with the links that the one before lacks. The last is all of the start URLs' domains.
    """
    host = Territory(CrawlScope.SAME_HOST, roots)
    subdomains = Territory(CrawlScope.SAME_HOST_AND_SUBDOMAINS, roots)
    domains = {_domain_of(root) for root in roots}
    on_host = list(filter(host.covers, outside))
    below = [url for url in outside if subdomains.covers(url) and not host.covers(url)]
    beside = [url for url in outside if not subdomains.covers(url) and _domain_of(url) in domains]
    if spec.scope == CrawlScope.SAME_HOST_AND_SUBDOMAINS:
        below = []
    if spec.scope == CrawlScope.SAME_HOST:
        on_host = []
    return [
        (on_host, "To follow them, pass --scope host."),
        (below + on_host, "To follow them, pass --scope subdomains."),
        (beside + below + on_host, _OTHER_HOST),
    ]


def _domain_of(url: str) -> str:
    """The registrable domain. Another port on the same name is another site."""
    host = urls.host_of(url)
    name = urls.hostname(host)
    return registrable_domain(name) + host.removeprefix(name)


def _dominant_pattern(reader: CrawlReader) -> str | None:
    found = list(itertools.islice(reader.page_urls(), _SAMPLE))
    if len(found) < _MANY_PAGES:
        return None
    patterns = Counter(pattern for url in found for pattern in _patterns(url))
    # The shortest of equals is the one that says most plainly what the URLs share.
    pattern = max(patterns, key=lambda each: (patterns[each], -len(each)), default="")
    if patterns[pattern] <= len(found) / 2:
        return None
    example = next(url for url in found if pattern in _patterns(url))
    return (
        f"{patterns[pattern] / len(found):.0%} of the URLs that were found are like {urls.shown(example)}. "
        f"If they are not wanted, pass --deny {shlex.quote(pattern)}."
    )


def _patterns(url: str) -> list[str]:
    """Regular expressions for the URLs like this one: with its path and any query, or with other numbers."""
    path, question, _ = urls.target_of(url).partition("?")
    pattern = _NUMBER.sub(r"\\d+", _SPECIAL.sub(r"\\\g<0>", path))
    if question:
        return [pattern + r"\?"]
    return [pattern + "$"] if _NUMBER.search(path) else []
