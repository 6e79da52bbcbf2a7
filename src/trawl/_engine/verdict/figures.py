"""The facts about a crawl and its job's last good crawl that the verdict rests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import attrs

from ..._core import urls
from ..._core.records.counts import Counts
from ..._core.records.queued import DEAD_END, State
from ..._core.results import Failure, Reason, is_gone
from ..._handler.spec import CrawlSpec
from ..._store.history import items, once, pages
from ..._store.history.losses import FailedPage, failed_pages
from ..._store.history.runs import PastRun, earlier_good_runs, extent_of, has_same_start
from ..._store.reader import CrawlReader
from .chains import Hidden, look_behind

CALLBACK_CAUSES = frozenset({"callback", "item", "stalled", "crashed"})

_USUAL_SHARE = 0.9
_ENOUGH_ITEMS = 20
_MOST_LOOKED_BEHIND = 1000


@attrs.define
class Tally:
    """How many failures there are of one kind, and the first of them."""

    count: int = 0
    first: Failure | None = None

    def add(self, failure: Failure) -> None:
        self.count += 1
        self.first = self.first or failure


@attrs.define
class Failures:
    """A crawl's failures, by what they say about it. One may be in several tallies."""

    of_pages: Tally = attrs.Factory(Tally)
    of_start_pages: Tally = attrs.Factory(Tally)
    of_callbacks: Tally = attrs.Factory(Tally)
    of_files: Tally = attrs.Factory(Tally)  # downloads that could not be kept
    of_sitemaps: Tally = attrs.Factory(Tally)  # those that the user named, or that are there and were lost
    named_sitemaps_gone: Tally = attrs.Factory(Tally)  # those that only the site names
    guessed_sitemaps_gone: Tally = attrs.Factory(Tally)
    gone: Tally = attrs.Factory(Tally)  # pages and sitemaps that answer 404 or 410
    lost: Tally = attrs.Factory(Tally)
    newly_lost: Tally = attrs.Factory(Tally)  # Those did not fail in the last good crawl.
    newly_lost_once: Tally = attrs.Factory(Tally)  # Those are `once` requests too.


@attrs.frozen(kw_only=True)
class Figures:
    """The crawl that is being judged."""

    counts: Counts
    reason: Reason = "finished"
    start_url: str | None = None
    pages_done: int = 0
    hosts: int = 1  # on which a page was read
    has_read_anything: bool = True  # a sitemap or a robots.txt counts
    failures: Failures = attrs.Factory(Failures)
    hidden: Hidden = attrs.Factory(Hidden)
    once_pages: once.OncePages = attrs.Factory(once.OncePages)
    a_dead_end: str | None = None
    a_redirect: str | None = None
    has_keyed_item: bool = True
    empty_fields: Mapping[str, str] = attrs.Factory(dict)  # for a field, a page on which it was empty


@attrs.frozen
class Standard:
    """What the job's earlier good crawls lead one to expect."""

    counts: Counts | None = None  # of the last one whose size can be compared
    fields: Mapping[str, float] = attrs.Factory(dict)  # the usual fields, each with its share of the items
    has_other_extent: bool = False  # There are good crawls, but all had other start URLs or bounds.


def read_standard(reader: CrawlReader, spec: CrawlSpec, reason: Reason) -> Standard:
    runs = earlier_good_runs(reader.db)
    extent = extent_of(reader.notes().identity or {})
    alike = [run for run in runs if run.extent == extent]
    if not alike and _went_nowhere(reader):
        # Other bounds cannot be why the crawl is small, since no link has met them.
        alike = [run for run in runs if has_same_start(run.extent, extent)]
    last = _comparable_run(alike, reason, spec.config.max_pages)
    # A page's fields, such as its ETag, say nothing about whether a site crawl went well.
    fields = {} if spec.keeps_history else _usual_fields(alike or runs)
    return Standard(None if last is None else last.counts, fields, has_other_extent=bool(runs and not alike))


def _went_nowhere(reader: CrawlReader) -> bool:
    counts = reader.counts()
    return 0 < counts.pages == counts.starts and not (counts.capped or counts.pending or reader.has_skips())


def _comparable_run(runs: Sequence[PastRun], reason: Reason, max_pages: int | None) -> PastRun | None:
    if reason == "max_items":  # It has found all that it was asked for.
        return None
    if reason == "max_pages":
        return next((run for run in runs if run.max_pages == max_pages), None)
    uncut = (run for run in runs if run.reason == "finished")
    return next(uncut, next(iter(runs), None))


def _usual_fields(runs: Sequence[PastRun]) -> dict[str, float]:
    """A crawl that skipped pages may have seen only a few items, so the crawls before it are added."""
    total = Counts()
    for run in runs:
        total.merge(run.counts)
        saw_every_item = run.reason == "finished" and not run.counts.already_fetched
        if saw_every_item or run.accepted or total.seen_items >= _ENOUGH_ITEMS:
            break
    shares = {field: count / total.seen_items for field, count in total.filled.items() if count}
    return {field: share for field, share in shares.items() if share >= _USUAL_SHARE}


def read_figures(reader: CrawlReader, spec: CrawlSpec, reason: Reason) -> Figures:
    failures, may_hide_pages = Failures(), list[FailedPage]()
    for page in failed_pages(reader.db):
        if page.details.callback == spec.asset_callback:
            continue
        if is_gone(page.failure):
            failures.gone.add(page.failure)
        if not spec.is_page(page.details.callback):
            _add_sitemap(failures, page)
        elif _add_page(failures, page) and len(may_hide_pages) < _MOST_LOOKED_BEHIND:
            is_at_last_depth = page.failure.depth == spec.config.max_depth
            # A site crawl follows the links that it remembers for a page that it cannot read.
            has_known_links = spec.keeps_history and pages.history_of(reader.db, page.id) is not None
            if not (is_at_last_depth or has_known_links):
                may_hide_pages.append(page)
    done = reader.pages_done()
    return Figures(
        counts=reader.counts(),
        reason=reason,
        start_url=next((request.url for request in reader.first_start_requests(1)), None),
        pages_done=sum(done.values()),
        hosts=len(done),
        has_read_anything=reader.has_requests(State.DONE),
        failures=failures,
        hidden=look_behind(reader, may_hide_pages),
        once_pages=once.pages_read(reader.db),
        a_dead_end=reader.last_url(State.DONE, DEAD_END),
        a_redirect=reader.last_url(State.REDIRECTED),
        has_keyed_item=items.has_keyed_item(reader.db),
        empty_fields=reader.notes().empty_fields,
    )


def _add_page(failures: Failures, page: FailedPage) -> bool:
    """Returns whether the page counts as lost."""
    failure = page.failure
    failures.of_pages.add(failure)
    if failure.depth == 0:
        failures.of_start_pages.add(failure)
    if failure.cause in CALLBACK_CAUSES:
        failures.of_callbacks.add(failure)
    elif failure.cause == "file":
        failures.of_files.add(failure)
    elif page.is_lost and not page.is_excused:
        failures.lost.add(failure)
        if page.known is None or not page.known.has_failed:
            failures.newly_lost.add(failure)
            if page.details.once:
                failures.newly_lost_once.add(failure)
        return True
    return False


def _add_sitemap(failures: Failures, page: FailedPage) -> None:
    failure = page.failure
    if failure.cause in CALLBACK_CAUSES:
        failures.of_callbacks.add(failure)
    elif page.is_excused or urls.path_of(failure.url) == "/robots.txt":
        return
    elif failure.parent is None:
        failures.of_sitemaps.add(failure)
    elif (page.details.meta or {}).get("guess") and failure.status is not None and failure.status < 500:
        failures.guessed_sitemaps_gone.add(failure)
    elif page.is_lost:
        failures.of_sitemaps.add(failure)
    else:
        failures.named_sitemaps_gone.add(failure)
