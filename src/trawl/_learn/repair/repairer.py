"""A whole repair: find a patch, prove it with the patched code, and say what is left."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ..._core.errors import ConfigError
from ..._http.session import SessionManager
from ..._spider.spider import Spider
from ..site import Sites, search
from .baseline import Baseline
from .bench import Bench, Page, Tour
from .findings import Findings
from .group import Change, Patch
from .mender import Mender, pasts_of
from .source import Slot, SpiderSource
from .stored import Stored
from .tally import outputs_of, tally_of
from .today import Today


class Mended(NamedTuple):
    """One change, with what the patched spider has shown."""

    slot: Slot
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
    def __init__(self, subject: Subject, stored: Stored, sites: Sites) -> None:
        self._subject = subject
        self._baseline = baseline = stored.baseline
        self._page_of = functools.cache(Page.of)
        spider = subject.make(subject.source.data)
        bench = Bench(spider, subject.source, self._page_of)
        if not bench.starts:
            raise ConfigError("The spider has no start request.")
        open_site = functools.partial(
            sites.open, spider, subject.arguments, subject.sessions, bench.starts[0]
        )
        self._today = Today(None if stored.bad is None else open_site(stored.bad), open_site())
        then = (
            Tour([], [], [])
            if stored.good is None
            else bench.tour({}, open_site(stored.good).fetch, baseline.at)
        )
        bench.drop_idle_steps()
        self._changing = _changing_fields(then, baseline)
        self._mender = Mender(bench, self._today, baseline, pasts_of(then, baseline))

    def repair(self) -> Repair:
        patch = self._mender.mend()
        before, _ = self._tried(Patch())
        while True:
            after, tour = self._tried(patch)
            kept = {number: change for number, change in patch.changes.items() if after.evidence_for(change)}
            # One string may serve two callbacks, and suit only one of them now.
            if after.is_thin or any(before.works(name) and not after.works(name) for name in after.tallies):
                kept = {}
            if len(kept) == len(patch.changes):
                break
            patch = Patch(kept, patch.props if kept else {})
        source = self._subject.source
        mended = [
            Mended(source.slots[number], change, after.evidence_for(change) or "")
            for number, change in sorted(patch.changes.items())
        ]
        problems = list(after.problems(ignored=self._changing, is_redesigned=bool(mended)))
        problems += [
            f"The callback gives nothing as long as {slot.text!r}, in line {slot.line}, is not mended."
            for slot in map(source.slots.__getitem__, patch.props)
        ]
        return Repair(self._patched(patch), mended, problems, len(tour.runs), len(self._today.fetched))

    def _patched(self, patch: Patch) -> bytes:
        return self._subject.source.patched({number: change.text for number, change in patch.changes.items()})

    def _tried(self, patch: Patch) -> tuple[Findings, Tour]:
        """Load the patched file and run it on plain responses. Only props, if any, need tracing."""
        data = self._patched(patch)
        bench = Bench(self._subject.make(data), SpiderSource(self._subject.source.path, data), self._page_of)
        tour = bench.tour(patch.props or None, self._today.fetch, self._baseline.at)
        groups = Mender(bench, self._today, self._baseline, {}).groups(tour)
        return Findings(tour, groups, self._baseline), tour


def _changing_fields(then: Tour, baseline: Baseline) -> set[str]:
    """Those that are filled but differ even on the good crawl's own pages, so that no page is the cause."""
    outputs = [each for each in outputs_of(then.runs, baseline) if not each.is_part]
    tallies = {name: tally_of(name, outputs, baseline) for name in baseline.filled}
    differing = {name for name, each in tallies.items() if not each.same and each.pairs}
    return {name for name in differing if all(new for _, new in tallies[name].pairs)}
