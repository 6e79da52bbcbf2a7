"""The checks that make a crawl good or not. Everything here is a pure function."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from ..._core import urls
from ..._core.config import Expect
from ..._core.messages import counted
from ..._core.records.counts import Counts
from ..._core.results import GONE, Failure
from ..._fetch.policy import REDIRECT_STATUSES
from ..._handler.spec import CrawlSpec
from .figures import CALLBACK_CAUSES, Figures, Standard, Tally

_MOST_LOST = 0.05
_MOST_DROP = 0.5
_MOST_GUEST_STARTS = 0.5
# A shop may shrink by a fifth and leave its old links in place. Beyond this, a listing was likely cut.
_MOST_DROP_WITH_DEAD_ENDS = 0.25
_LEAST_DROP_TO_TELL = 5  # items
_LEAST_FILLED = 0.5
# A night with few new pages is a small sample, in which one or two odd items prove nothing.
_FEWEST_TO_TELL = 3
_LONGEST_MESSAGE = 400

_RETRY = "When the site is back, run trawl retry."
_LOOK = "Look at the site, and mend the crawl or run trawl accept."
_ADVICE = re.compile(r"(?<=\.) [A-Z][a-z, ]* run trawl (?:(?:retry|accept)\.|why \S+)")


def unmet(figures: Figures, standard: Standard, spec: CrawlSpec) -> list[str]:
    """A sentence for each check that the crawl fails. Each says what was seen, and what to do."""
    # A link check looks for failed pages, and its items are faults, so it has no use for an Expect.
    expect = Expect() if spec.items_are_faults else spec.config.expect or Expect()
    sitemaps = list(_about_sitemaps(figures, standard))
    if start := list(_about_the_start(figures, has_sitemap_fault=bool(sitemaps))):
        return [*start, *sitemaps]
    sentences = [*sitemaps, *_about_files(figures), *_about_the_login(figures)]
    if expect.max_failed_share is not None:
        sentences += _about_failed_share(figures, expect.max_failed_share)
    else:
        sentences += _about_callbacks(figures)
        if not spec.items_are_faults:
            sentences += _about_lost_pages(figures, standard)
    if not spec.items_are_faults:
        sentences += _about_size(figures, standard, expect)
        sentences += _about_fields(figures, standard, expect)
        sentences += _about_the_key(figures, tuple(spec.config.item_key or ()), expect)
    return sentences


def without_advice(sentences: str) -> str:
    """An entry of `unmet` for a replay, to which the commands for a stored crawl do not apply."""
    return _ADVICE.sub("", sentences)


def _about_the_start(figures: Figures, *, has_sitemap_fault: bool) -> Iterator[str]:
    counts, first = figures.counts, figures.failures.of_start_pages.first
    if figures.pages_done or counts.already_fetched:
        return
    if first is not None:
        remedy = "Mend the code" if first.cause in CALLBACK_CAUSES else "Check the URL and the site"
        yield f"No start page could be read. {_example(first)} {remedy}, and run the crawl again."
    elif figures.has_read_anything or has_sitemap_fault:
        return
    elif counts.offsite:
        yield "Every start URL is out of scope, or redirects out of it. Check the scope and allowed_domains."
    elif figures.start_url is None:
        yield "The crawl had nothing to start from. Give it a start URL."
    else:
        yield f"No start page could be read. For the reason, run trawl why {urls.shown(figures.start_url)}"


def _about_the_login(figures: Figures) -> Iterator[str]:
    # In a list of many sites, some always lead elsewhere.
    if figures.counts.guest_starts > _MOST_GUEST_STARTS * figures.counts.starts:
        yield (
            "The start URL redirects to another origin, which is not sent the cookies or the password, so "
            "the crawl was a guest there. Renew the login if it has lapsed. If that origin should have it, "
            f"start there. To see it, run trawl why {urls.shown(figures.start_url or '')}"
        )


def _about_sitemaps(figures: Figures, standard: Standard) -> Iterator[str]:
    failures = figures.failures
    tallies = [failures.of_sitemaps]
    # Sites often name a sitemap that is long gone. That matters only if no other could be read.
    if not figures.counts.sitemaps:
        tallies.append(failures.named_sitemaps_gone)
        if standard.counts is not None and standard.counts.sitemaps:
            tallies.append(failures.guessed_sitemaps_gone)
    if tally := next(filter(lambda each: each.count, tallies), None):
        yield (
            f"{counted(tally.count, 'sitemap')} could not be read, so any number of pages may be missing. "
            f"{_example(tally)} {_RETRY}"
        )


def _about_files(figures: Figures) -> Iterator[str]:
    if (files := figures.failures.of_files).count:
        yield (
            f"{counted(files.count, 'download')} could not be saved. {_example(files)} "
            "Mend that, and run the crawl again."
        )


def _about_failed_share(figures: Figures, most: float) -> Iterator[str]:
    failed = figures.failures.of_pages
    pages = _pages(figures)
    if failed.count > most * pages:
        yield (
            f"{failed.count:,} of {pages:,} pages failed ({_percent(failed.count / pages)}), and "
            f"max_failed_share allows {_percent(most)}. {_example(failed)} Mend that, and run trawl retry."
        )


def _about_callbacks(figures: Figures) -> Iterator[str]:
    if (callbacks := figures.failures.of_callbacks).count:
        yield (
            f"A callback raised, stalled or crashed on {counted(callbacks.count, 'page')}. "
            f"{_example(callbacks)} Mend the code, and run trawl retry."
        )
    if errors := figures.counts.hook_errors:
        yield (
            f"An errback or on_error raised on {counted(errors, 'page')}, as the log shows. "
            "Mend the code, and run trawl retry."
        )


def _about_lost_pages(figures: Figures, standard: Standard) -> Iterator[str]:
    lost, newly_lost, hidden = figures.failures.lost, figures.failures.newly_lost, figures.hidden
    lost_once = figures.failures.newly_lost_once
    # Dead links are not pages, so they count on neither side.
    pages = figures.pages_done + figures.counts.already_fetched + lost.count
    # A crawl of thousands of sites always has a broken listing somewhere.
    hosts_with_cuts = len({urls.host_of(failure.url) for failure in hidden.cut_chains})
    if lost.count > _MOST_LOST * pages:
        how = (
            "lost to hosts that stayed down beyond patience"
            if figures.counts.gave_up
            else "blocked or failed"
        )
        yield f"{lost.count:,} of {pages:,} pages were {how}. {_example(lost)} {_RETRY}"
    elif lost_once.count >= _FEWEST_TO_TELL and lost_once.count > figures.once_pages.read:
        # The pages that `once` has skipped must not hide that nothing new can be read.
        new = lost_once.count + figures.once_pages.read
        yield (
            f"{lost_once.count:,} of the {new:,} new pages were blocked or failed. "
            f"{_example(lost_once)} {_RETRY}"
        )
    elif hosts_with_cuts > _MOST_LOST * figures.hosts:
        yield (
            "A lost page was the only way on through a listing, so any number of pages may be missing. "
            f"{_example(hidden.cut_chains[0])} {_RETRY}"
        )
    elif standard.counts is not None:
        before, found = standard.counts.found, figures.counts.found
        if newly_lost.count and found < (1 - _MOST_LOST) * before:
            yield (
                f"The crawl lost {counted(newly_lost.count, 'page')}, and its items fell from {before:,} to "
                f"{found:,}. {_example(newly_lost)} {_RETRY}"
            )
    elif hidden.example is not None and lost.count + hidden.pages > _MOST_LOST * (pages + hidden.pages):
        yield (
            f"The crawl lost {counted(lost.count, 'page')}, which would probably have led to about "
            f"{hidden.pages:,} more. {_example(hidden.example)} {_RETRY}"
        )


def _about_size(figures: Figures, standard: Standard, expect: Expect) -> Iterator[str]:
    found = figures.counts.found
    before = None if standard.counts is None else standard.counts.found
    start = "" if figures.start_url is None else f" It started at {urls.shown(figures.start_url)}."
    drop = (before - found) / before if before else 0.0
    fell = f"The items fell from {before or 0:,} to {found:,} ({_percent(drop)}) since the last good crawl"

    if expect.min_items is not None:
        if found < expect.min_items:
            yield f"The crawl found {found:,} items, and min_items asks for {expect.min_items:,}. {_LOOK}"
    elif not (found or figures.counts.already_fetched or before == 0 or expect.max_drop == 1):
        yield f"The crawl gave no item and saved no file.{start} {_LOOK} min_items=0 allows this."
        return

    if expect.max_drop is not None:
        if drop > expect.max_drop:
            yield f"{fell}, and max_drop allows {_percent(expect.max_drop)}. {_LOOK}"
    elif expect.min_items != 0:
        read, empty, first_empty = figures.once_pages
        if drop > _MOST_DROP:
            yield f"{fell}.{start} {_LOOK}"
        elif drop > _MOST_DROP_WITH_DEAD_ENDS and (sign := _new_dead_ends(figures, standard.counts)):
            yield f"{fell}, and {sign}. {_LOOK}"
        elif empty >= _FEWEST_TO_TELL and empty > _MOST_DROP * read:
            yield (
                f"{empty:,} of the {read:,} new pages gave no item, such as {urls.shown(first_empty)}, "
                f"although such pages used to. {_LOOK}"
            )


def _new_dead_ends(figures: Figures, before: Counts | None) -> str | None:
    """A clause about links that lead to nothing more often than they did in the last good crawl."""
    if before is None or before.found - figures.counts.found < _LEAST_DROP_TO_TELL:
        return None
    now, gone = figures.counts, figures.failures.gone.first

    def rise(statuses: Iterable[int]) -> int:
        return sum(now.statuses.get(each, 0) - before.statuses.get(each, 0) for each in statuses)

    signs = [
        (rise(GONE), "are not found", None if gone is None else gone.url),
        (now.dead_ends - before.dead_ends, "give nothing", figures.a_dead_end),
        (rise(REDIRECT_STATUSES), "redirect", figures.a_redirect),
    ]
    count, what, url = max(signs, key=lambda sign: sign[0])
    if count <= 0 or url is None:
        return None
    return f"more of the pages that the site links to {what}, such as {urls.shown(url)}"


def _about_fields(figures: Figures, standard: Standard, expect: Expect) -> Iterator[str]:
    counts = figures.counts
    # Having no item to look at is no fault, if every page was unchanged or had been fetched once before.
    if not counts.seen_items and (counts.found or counts.already_fetched):
        return
    is_sample = bool(counts.already_fetched) or figures.reason != "finished"
    for field in {**standard.fields, **expect.filled}:
        filled = counts.filled.get(field, 0)
        share = filled / max(1, counts.seen_items)
        seen = f"The field {field!r} is filled in {_percent(share)} of the items"
        page = figures.empty_fields.get(field)
        where = "" if page is None else f" It is empty on {urls.shown(page)}."
        if field in expect.filled:
            if share < expect.filled[field]:
                yield f"{seen}, and filled asks for {_percent(expect.filled[field])}.{where} {_LOOK}"
        elif share < _LEAST_FILLED and counts.seen_items - filled >= (_FEWEST_TO_TELL if is_sample else 1):
            yield f"{seen}, where the last good crawl had {_percent(standard.fields[field])}.{where} {_LOOK}"


def _about_the_key(figures: Figures, key: tuple[str, ...], expect: Expect) -> Iterator[str]:
    if (
        key
        and figures.counts.seen_items
        and not figures.has_keyed_item
        and expect.filled.keys().isdisjoint(key)
    ):
        names = " and ".join(map(repr, key))
        page = next(filter(None, map(figures.empty_fields.get, key)), None)
        where = "" if page is None else f" It is missing on {urls.shown(page)}."
        yield f"No item has a value for the item_key {names}.{where} Mend the spider or item_key."


def _pages(figures: Figures) -> int:
    return figures.pages_done + figures.counts.already_fetched + figures.failures.of_pages.count


def _example(failures: Tally | Failure) -> str:
    failure = failures.first if isinstance(failures, Tally) else failures
    assert failure is not None
    message = textwrap.shorten(
        failure.message[: 10 * _LONGEST_MESSAGE], _LONGEST_MESSAGE, placeholder=" [...]"
    ).rstrip(".")
    return f"At {urls.shown(failure.url)}: {message}."


def _percent(share: float) -> str:
    return f"{round(100 * share, 2):g}%"
