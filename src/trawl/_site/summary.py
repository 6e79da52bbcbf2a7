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
from .._handler.spec import CrawlSpec
from .._store.reader import CrawlReader
from .page import Change

# The names of a site crawl's events.
DUPLICATE, NO_TEXT, PDF_WITHOUT_TEXT, PDF_LEFT_OUT = "duplicate", "no_text", "pdf_no_text", "pdf_left_out"
ASSETS = "assets"
_TALLY = "tally"
_FEW_PAGES = 5
_MANY_PAGES = 50
_SAMPLE = 20_000  # URLs, which keeps the summary quick on any crawl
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
    if count := total[PDF_WITHOUT_TEXT]:
        yield f"{counted(count, 'PDF')} had no text, for being scanned, encrypted or damaged."
    if count := total[PDF_LEFT_OUT]:
        yield f"The text of {counted(count, 'PDF')} was left out, because the pdf extra is not installed."


def crawl_shape_lines(reader: CrawlReader, spec: CrawlSpec) -> list[str]:
    """Signs that the crawl went somewhere other than the user meant, each with the flag that helps."""
    lines = [_narrow_scope(reader, spec), _dominant_pattern(reader)]
    if trap := next(reader.skips("trap"), None):
        lines.append(f"Links that look like a trap were not followed, such as {urls.shown(trap.url)}.")
    if logout := next(reader.skips("logout"), None):
        lines.append(f"Logout links were not followed, such as {urls.shown(logout.url)}.")
    return list(filter(None, lines))


def _narrow_scope(reader: CrawlReader, spec: CrawlSpec) -> str | None:
    counts = reader.counts()
    was_cut_short = counts.pending or counts.capped or spec.config.max_depth == 0
    if was_cut_short or not counts.offsite or counts.pages > _FEW_PAGES or not counts.starts:
        return None
    first_page = itertools.islice(reader.page_urls(), 1)
    roots = [*map(urls.bare, spec.start_urls), *first_page]
    outside = [skip.url for skip in itertools.islice(reader.skips("offsite"), _SAMPLE)]
    ending = f"The crawl ended after {counted(counts.pages, 'page')} because other links are out of scope"
    for flag, scope in (("host", CrawlScope.SAME_HOST), ("subdomains", CrawlScope.SAME_HOST_AND_SUBDOMAINS)):
        territory = Territory(scope, roots)
        wider = [url for url in outside if territory.covers(url)]
        if wider and spec.scope != scope:
            return f"{ending}, such as {urls.shown(wider[0])}. To follow them, pass --scope {flag}."
    # A small site that also links to others is complete, but a single page may have been a signpost.
    if outside and counts.pages <= len(spec.start_urls):
        example = urls.shown(outside[0])
        return f"{ending}, such as {example}. No --scope covers that host, so add it as a start URL."
    return None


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
