"""Mending one callback after another, until a sample crawl finds nothing more to mend."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import attrs

from ..._core import urls
from ..addresses import is_action
from .baseline import Baseline, OldItem
from .candidates import Candidates
from .fields import FieldMender
from .group import Change, Group, Past, Patch, calls_by_literal
from .harness import CallbackPage, Harness, Run, SampleCrawl
from .links import is_container, mend_links, part_of
from .moves import note_moves
from .rows import row_queries
from .sampling import Sample
from .source import StringLiteral
from .stubs import with_guards, with_stubs
from .tally import outputs_of, owner_of
from .today import Today

_MOST_CRAWLS = 6
_LISTING_PAGES = 5
_DEEPEST_ROWS = 3


class Mender:
    """Finds a patch. Whether it holds in the real code is for the caller to prove."""

    def __init__(self, harness: Harness, today: Today, sample: Sample, pasts: dict[int, Past]) -> None:
        self._harness = harness
        self._today = today
        self._sample = sample
        self._baseline = sample.baseline
        self._pasts = pasts

    def crawl(self, patch: Patch) -> SampleCrawl:
        return self._harness.crawl(patch.swaps, self._today.fetch, self._sample)

    def mend(self) -> Patch:
        patch, done = Patch(), set[object]()
        for _ in range(_MOST_CRAWLS):
            crawl, before = self.crawl(patch), patch
            for group in self.groups(crawl):
                key = frozenset(
                    (page.url, page.callback, repr(page.request.cb_kwargs)) for page in group.pages
                )
                if key not in done and patch == before:  # A change may lead the later callbacks elsewhere.
                    done.add(key)
                    patch = _mended(group, patch, set(), _DEEPEST_ROWS)
            if patch == before:
                break
        return patch

    def groups(self, crawl: SampleCrawl) -> list[Group]:
        run = functools.partial(self._harness.run, fetch=self._today.recall)
        groups = []
        for name in dict.fromkeys(each.page.callback for each in crawl.runs):
            own = [each for each in crawl.runs if each.page.callback == name]
            others = [each for each in crawl.runs if each.page.callback != name]
            pages = self._with_next_pages([each.page for each in own])
            for tree in filter(None, (page.tree for page in pages)):
                note_moves(tree, self._baseline)
            reached = reached_items(others, self._baseline) - reached_items(own, self._baseline)
            groups.append(Group(pages, run, self._harness.callback_of, self._baseline, self._pasts, reached))
        return [group for group in groups if group.pages]

    def _with_next_pages(self, pages: list[CallbackPage]) -> list[CallbackPage]:
        """A broken listing ends at its first page, which says too little about its rows and its pager."""
        if len(pages) >= _LISTING_PAGES:
            return pages
        chain = [pages[0]]
        while len(chain) < _LISTING_PAGES and (page := self._page_after(chain[-1])) is not None:
            chain.append(page)
        known = {page.url for page in pages}
        more = {page.url: page for page in chain if page.url not in known}
        return [*pages, *more.values()]

    def _page_after(self, page: CallbackPage) -> CallbackPage | None:
        url = page.next_page
        if url is None or urls.site_of(url) != urls.site_of(page.url) or is_action(url):
            return None
        if page.request.method != "GET" or owner_of(page, self._baseline):
            return None
        (found,) = self._harness.pages([attrs.evolve(page.request, url=url)], self._today.fetch)
        return found if isinstance(found, CallbackPage) else None


def _mended(group: Group, patch: Patch, settled: set[StringLiteral], depth: int) -> Patch:
    """The outermost rows come first. A selector for them is as good as what can then be mended inside."""
    for literal, calls in calls_by_literal(group.run(patch.swaps)).items():
        if depth and literal not in settled and is_container(group, patch, literal, calls[0]):
            settled = {*settled, literal}
            best = _mended(group, patch, settled, depth - 1)
            # Rows that are only more, and of which the good crawl had none, may be left out on purpose.
            known_before, to_beat = group.merit(group.run(best.swaps))[0], -math.inf
            for query in row_queries(group, calls):
                if (text := calls[0].text_for(query)) is not None:
                    tried = _mended(group, patch.changed(literal, Change(text, "rows")), settled, depth - 1)
                    known, new = group.merit(group.run(tried.swaps))
                    if known > known_before and known + new > to_beat:
                        best, to_beat = tried, known + new
            return best
    return _mended_inside(group, patch, settled)


def _mended_inside(group: Group, patch: Patch, rows: set[StringLiteral]) -> Patch:
    def others(patch: Patch) -> set[StringLiteral]:
        by_literal = calls_by_literal(group.run(patch.swaps))
        return rows | {
            literal for literal, calls in by_literal.items() if part_of(group, patch, literal, calls)
        }

    patch, candidates = mend_links(group, patch), Candidates(group)
    stubbed = with_stubs(group, patch, candidates, others(patch))
    if stubbed != patch:  # A selector that raised may have kept those for links from being run.
        patch = mend_links(group, stubbed)
    mended = FieldMender(group, candidates, others(patch)).mended(patch)
    return mended if mended == patch else mend_links(group, with_guards(group, mended))


def reached_items(runs: Sequence[Run], baseline: Baseline) -> set[OldItem]:
    """The old items that these runs give or lead to."""
    given = (each.owner or baseline.like(each.fields) for each in outputs_of(runs, baseline))
    linked = (baseline.at(urls.bare(request.url)) for run in runs for request in run.requests)
    return {item for item in (*given, *linked) if item is not None}


def pasts_of(crawl: SampleCrawl, baseline: Baseline) -> dict[int, Past]:
    """`crawl` has run on the good crawl's recording."""
    pasts: dict[int, Past] = {}
    for run in crawl.runs:
        owner, requested = owner_of(run.page, baseline), {urls.bare(each.url) for each in run.requests}
        for call in run.calls:
            if call.literal is None:
                continue
            past = pasts.setdefault(call.literal.number, Past())
            written = [each for each in call.found if isinstance(each, str)]
            if owner is not None:
                past.texts.setdefault(owner, []).extend([*written, *(node.text for node in call.nodes)])
            links = {node.link for each in call.nodes for node in each.among(each.tree.links)}
            links.update(urls.bare(url) for url in map(call.scope.tree.resolve, written) if url)
            past.links |= requested & links
            past.was_pager |= run.page.next_page in requested & links and len(requested & links) < 15
    return pasts
