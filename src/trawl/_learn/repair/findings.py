"""What a sample crawl with the patched spider proves, and what it shows to be wrong still."""

from __future__ import annotations

import contextlib
import datetime
import json
import re
from collections.abc import Iterator

from ..._core import urls
from ..._core.messages import counted
from .baseline import MOST_ITEMS, Baseline
from .group import Change, Group
from .harness import Run, SampleCrawl
from .mender import reached_items
from .tally import ENOUGH, Tally, outputs_of, tally_of

_FEWEST_KNOWN = 3
_MOST_LOST = 0.2  # of a field's values. They change more often than they vanish.
_LEAST_KEPT, _MOST_GROWTH = 0.85, 1.5  # of the number of items
_LONGEST_QUOTE = 60


class Findings:
    """`groups` are those of the crawl's callbacks, and `random` the fields that differ in every run."""

    def __init__(
        self,
        crawl: SampleCrawl,
        groups: list[Group],
        baseline: Baseline,
        random: set[str],
        *,
        had_pager: bool,
    ) -> None:
        self.pages = len(crawl.runs)
        self._random = random
        self._had_pager = had_pager
        self._crawl = crawl
        self._groups = groups
        self._baseline = baseline
        self._outputs = [each for each in outputs_of(crawl.runs, baseline) if not each.is_part]
        self.tallies = {name: tally_of(name, self._outputs, baseline) for name in baseline.filled}
        self.reached = reached_items(crawl.runs, baseline)
        self.is_thin = len(self.reached) < min(_FEWEST_KNOWN, len(baseline.items))
        self._requested = {urls.bare(request.url) for run in crawl.runs for request in run.requests}

    def works(self, name: str) -> bool:
        tally = self.tallies[name]
        has_lost_many = tally.lost > max(2, _MOST_LOST * len(tally.pairs))
        return tally.share >= ENOUGH and not (has_lost_many or tally.invents)

    def evidence_for(self, change: Change) -> str | None:
        """None if the change has not done what it was for."""
        if change.part == "field":
            tally = self.tallies[change.field]
            counts = f"{len(tally.same):,} of {counted(len(tally.pairs), 'old value')}"
            return f"gives {counts}" if tally.share >= ENOUGH else None
        if change.part == "next page":
            turned = len(self._turned())
            return f"leads on from {counted(turned, 'page')}" if turned else None
        # That a link was followed proves nothing, unless its page gives what the old item had.
        fields = [name for name in self.tallies if name not in self._baseline.url_fields]
        if not self.reached or (self._outputs and fields and not any(map(self.works, fields))):
            return None
        found = f"{len(self.reached):,} of the {counted(len(self._baseline.items), 'old item')}"
        return f"finds {found} on the pages that were tried"

    def _turned(self) -> list[Run]:
        """The runs that have asked for their next page."""
        return [run for run in self._crawl.runs if run.page.next_page in {each.url for each in run.requests}]

    def problems(self, *, has_changed: bool) -> Iterator[str]:
        """`has_changed` says that the site is known not to be as it was."""
        yield from self._about_errors()
        if self.is_thin:
            found = f"Only {len(self.reached)}" if self.reached else "None"
            yield f"{found} of the last good crawl's items could be found again, which is too few to go by."
            return
        if not self._outputs:
            yield "The spider gives no item, so its fields could not be compared."
            return
        yield from self._about_pages()
        for name, tally in self.tallies.items():
            if name not in self._random and not self.works(name) and not _is_time_of_crawl(tally):
                yield from _about_field(name, tally, has_changed)

    def _about_errors(self) -> Iterator[str]:
        failed = [run for run in self._crawl.runs if run.error is not None]
        for run in failed[:1]:
            count, error = counted(len(failed), "page"), f"{type(run.error).__name__}: {run.error}"
            yield f"The spider raises on {count}, such as {urls.shown(run.page.url)}: {error[:300]}"
        if len(self._crawl.faults) > len(self._crawl.runs) / 4:
            request, fault = self._crawl.faults[0]
            count = counted(len(self._crawl.faults), "page")
            yield f"{count} could not be fetched, such as {urls.shown(request.url)}: {fault}"

    def _about_pages(self) -> Iterator[str]:
        runs, before = self._crawl.runs, len(self._baseline.items)
        leading = {run.page.callback for run in runs if run.requests}
        callbacks = self._crawl.unvisited
        is_whole = leading.isdisjoint(callbacks) and before < MOST_ITEMS
        per_page = len(self._outputs) / max(1, sum(bool(run.items) for run in runs))
        count = len({repr(each.fields) for each in self._outputs}) + round(per_page * len(callbacks))
        # An item may have moved on to a later page, which a spider that reads only the first never sees.
        visited = {run.page.tree for run in runs}
        mentions = [
            mention
            for group in self._groups
            for mention in group.mentions
            if not is_whole or mention[0].tree in visited
        ]
        listed = [(node, item) for node, item in mentions if not isinstance(item, str)]
        missed = {
            item: node
            for node, item in listed
            if item not in self.reached and node.link not in self._requested
        }
        turning = {run.page.callback for run in self._turned()}
        ends = [
            run.page
            for run in runs
            if run.page.callback in turning and run.page.next_page not in (None, *self._requested)
        ]
        if self._had_pager and not turning and count < before:
            yield "The spider no longer finds a next page, and no selector for one was found."
        elif ends and not is_whole:
            yield f"The spider does not go on from {urls.shown(ends[0].url)} to its next page."
        elif is_whole and not _LEAST_KEPT * before <= count <= _MOST_GROWTH * before + 5:
            yield f"The spider finds about {counted(count, 'item')}, where the good crawl had {before:,}."
        elif len(missed) > (0 if is_whole else len({item for _, item in listed}) / 3):
            page = urls.shown(next(iter(missed.values())).tree.response.url)
            yield f"The spider misses {counted(len(missed), 'old item')} that the site lists, as on {page}."


def _about_field(name: str, tally: Tally, has_changed: bool) -> Iterator[str]:
    if not tally.pairs:
        if has_changed and tally.is_empty:
            yield f"{name!r} could not be checked, since none of the old items that were found again had it."
    elif not any(new for _, new in tally.pairs):
        example = _quoted(tally.pairs[0][0])
        yield f"{name!r} is empty, and no selector is proved to give its old values, such as {example}."
    else:
        differing = [pair for pair in tally.pairs if pair[0] != pair[1]] or tally.pairs
        old, new = max(differing, key=lambda pair: bool(pair[1]))
        yield (
            f"{name!r} has its old value in {len(tally.same):,} of {counted(len(tally.pairs), 'item')}, and "
            f"no selector does clearly better. One was {_quoted(old)} and is now {_quoted(new)}. "
            "If only the values have changed, the spider is right as it is."
        )


def _is_time_of_crawl(tally: Tally) -> bool:
    """Whether the old values are all of about one day, and the new ones of today, in whichever time zone."""
    olds, news = ([_day_of(pair[side]) for pair in tally.pairs] for side in (0, 1))
    today = datetime.date.today()
    is_today = all(day is not None and abs((day - today).days) <= 1 for day in news)
    return bool(olds) and is_today and None not in olds and len(set(olds)) <= 2


def _day_of(texts: tuple[str, ...]) -> datetime.date | None:
    """Of a date in ISO 8601, or of a Unix time."""
    text = "".join(texts)
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d{10}(?:\.\d+)?", text):
            return datetime.date.fromtimestamp(float(text))
        return datetime.date.fromisoformat(text[:10])
    return None


def _quoted(texts: tuple[str, ...]) -> str:
    cut = [text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..." for text in texts[:3]]
    return json.dumps(cut[0] if len(texts) == 1 else cut or None, ensure_ascii=False)
