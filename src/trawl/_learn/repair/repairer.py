"""A whole repair: find a patch, prove it with the patched code, and say what is left."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..._core.errors import ConfigError
from ..._http.session import SessionManager
from ..._spider.spider import Spider
from ..site import SiteReaders, search
from .baseline import flat
from .findings import Findings
from .group import Change, Past, Patch
from .harness import CallbackPage, Harness, Run
from .mender import Mender, pasts_of
from .sampling import Sample
from .source import SpiderSource, StringLiteral
from .stored import Stored
from .today import Today


class Mended(NamedTuple):
    """One change, with what the patched spider has shown."""

    literal: StringLiteral
    change: Change
    evidence: str


class Repair(NamedTuple):
    """The spider works again if there are no `problems`."""

    patched: bytes
    mended: list[Mended]
    problems: list[str]
    pages: int  # on which the patched spider was run
    fetched: int


class Subject(NamedTuple):
    """The spider that is to be mended."""

    source: SpiderSource
    make: Callable[[bytes], Spider]  # from a text of its file
    arguments: Mapping[str, str]
    sessions: SessionManager | None


async def repair(subject: Subject, stored: Stored) -> Repair:
    return await search(lambda sites: _Repairer(subject, stored, sites).repair())


class _Repairer:
    def __init__(self, subject: Subject, stored: Stored, sites: SiteReaders) -> None:
        self._subject = subject
        self._baseline = baseline = stored.baseline
        self._page_of = functools.cache(CallbackPage.of)
        spider = subject.make(subject.source.data)
        harness = Harness(spider, subject.source, self._page_of)
        if not harness.starts:
            raise ConfigError("The spider has no start request.")
        open_site = functools.partial(
            sites.open, spider, subject.arguments, subject.sessions, harness.starts[0]
        )
        self._today = Today(None if stored.bad is None else open_site(stored.bad), open_site())
        self._sample = Sample(baseline, [each for each in stored.troubled if harness.can_call(each)])
        self._pasts: dict[int, Past] = {}
        if stored.good is not None:
            then = harness.crawl({}, open_site(stored.good).fetch, Sample(baseline))
            self._pasts = pasts_of(then, baseline)
        # A hook that changes no item may well store them, so it must get no wrong one. Only a recording can
        # show that, and without one the hooks must be taken to shape the items.
        self._hook_effects = set(harness.hook_effects) or {"changes"}
        if "changes" not in self._hook_effects:
            harness.skip_item_hooks()
        self._mender = Mender(harness, self._today, self._sample, self._pasts)

    def repair(self) -> Repair:
        patch = self._mender.mend()
        before = self._tried(Patch())
        while True:
            after = before if patch == Patch() else self._tried(patch)
            kept = {number: change for number, change in patch.changes.items() if after.evidence_for(change)}
            # One string may serve two callbacks, and suit only one of them now.
            if after.is_thin or any(before.works(name) and not after.works(name) for name in after.tallies):
                kept = {}
            if len(kept) == len(patch.changes):
                break
            patch = Patch(kept, patch.stubs if kept else {})
        literals = self._subject.source.literals
        mended = [
            Mended(literals[number], change, after.evidence_for(change) or "")
            for number, change in patch.changes.items()
        ]
        problems = list(after.problems(has_changed=bool(mended or self._sample.troubled)))
        problems += [
            f"The callback gives nothing until {literal.text!r}, in line {literal.line}, is mended. "
            "The figures here are with a stub for it."
            for literal in map(literals.__getitem__, patch.stubs)
        ]
        return Repair(self._patched(patch), mended, problems, after.pages, len(self._today.fetched))

    def _patched(self, patch: Patch) -> bytes:
        return self._subject.source.patched({number: change.text for number, change in patch.changes.items()})

    def _tried(self, patch: Patch) -> Findings:
        """Load the patched file and run it on plain responses. Only stubs, if any, need tracing."""
        data = self._patched(patch)
        harness = Harness(
            self._subject.make(data), SpiderSource(self._subject.source.path, data), self._page_of
        )
        # A filter decides how many items there are, so the proof needs it, but not for a stub's values.
        needs_filter = "drops" in self._hook_effects and not patch.stubs
        if not (needs_filter or "changes" in self._hook_effects):
            harness.skip_item_hooks()
        crawl = harness.crawl(patch.stubs or None, self._today.fetch, self._sample)
        groups = Mender(harness, self._today, self._sample, {}).groups(crawl)
        giving = [run.page for run in crawl.runs if run.items][:1]
        twice = [harness.run(giving, patch.stubs or None, self._today.recall) for _ in range(2)]
        had_pager = any(past.was_pager for past in self._pasts.values())
        return Findings(crawl, groups, self._baseline, _differing_fields(*twice), had_pager=had_pager)


def _differing_fields(one: list[Run], other: list[Run]) -> set[str]:
    """Those that differ between two runs on the same page, such as a timestamp or a random id."""
    first, second = ([flat(item) for run in runs for item in run.items] for runs in (one, other))
    return {name for a, b in zip(first, second, strict=False) for name in a if a[name] != b.get(name)}
