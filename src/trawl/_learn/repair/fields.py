"""Mending the selectors for fields."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import mean
from typing import NamedTuple

from ..selectors.names import Hints, is_other_version
from ..values import likeness
from .candidates import Candidate, Candidates
from .group import Change, Group, Patch, calls_by_literal, scopes_of
from .harness import CallbackPage, Run
from .source import StringLiteral
from .stubs import placeholder
from .tally import Tally, tally_of
from .tracing import Call

_SOUND = 0.95  # of the old values. Below this, another selector may do better.
_PER_VALUE = 2.0  # in a selector's cost
_MOST_PROBES, _MOST_PROBED_PAGES = 8, 6
_MOST_TRIED = 20


class _Trial(NamedTuple):
    candidate: Candidate
    patch: Patch
    runs: list[Run]
    tally: Tally


class FieldMender:
    """Tries, for each field that is wrong, the literals that may be the cause."""

    def __init__(self, group: Group, candidates: Candidates, others: set[StringLiteral]) -> None:
        self._group = group
        self._candidates = candidates
        self._others = others  # the literals for rows and links

    def mended(self, patch: Patch) -> Patch:
        for name in self._group.baseline.names:
            patch = self._with_field(patch, name)
        return patch

    def _with_field(self, patch: Patch, name: str) -> Patch:
        runs = self._group.run(patch.swaps)
        present = self._group.tally(name, runs)
        if not present.pairs and not present.unpaired:
            return patch
        by_literal = {
            literal: calls
            for literal, calls in calls_by_literal(runs).items()
            if literal not in self._others and literal.number not in patch.changes
        }
        for literal in sorted(
            by_literal, key=lambda literal: self._candidates.names_for(literal).index(name)
        ):
            calls = by_literal[literal]
            if literal.number in patch.stubs and self._decides(patch, literal, calls, name, present):
                return self._best(patch, calls, name, Tally()) or patch
            is_wrong = present.share < _SOUND and self._could_mend(patch, calls, name, runs)
            if is_wrong and (better := self._best(patch, calls, name, present)):
                return better
        return patch

    def _decides(
        self, patch: Patch, literal: StringLiteral, calls: list[Call], name: str, present: Tally
    ) -> bool:
        """Whether a stub is what gives this field its values. Then the field changes with it."""
        others = [tuple(call.found) for call in calls if call.found]
        for given in (placeholder(calls[0]), *others[:1], *others[-1:]):
            runs = self._group.run({**patch.swaps, literal.number: given})
            tally = self._group.tally(name, runs)
            if any(run.items or run.requests for run in runs) and len(tally.same) < len(present.same):
                return True
        return False

    def _could_mend(self, patch: Patch, calls: list[Call], name: str, runs: list[Run]) -> bool:
        """A quick trial on a few pages, to see whether the field depends on this literal at all."""
        pages = self._pages_that_lack(name, runs)
        if not pages:
            return False
        before = len(self._group.tally(name, [run for run in runs if run.page in pages]).same)
        trials = (
            self._trial(patch, calls, name, each, pages)
            for each in self._candidates.of(calls, name)[:_MOST_PROBES]
        )
        return any(trial is not None and len(trial.tally.same) > before for trial in trials)

    def _pages_that_lack(self, name: str, runs: list[Run]) -> list[CallbackPage]:
        """A page on which no item is recognised counts too, since this field may be the key to them."""
        tallies = {run.page: self._group.tally(name, [run]) for run in runs}
        wrong = [page for page, each in tallies.items() if len(each.same) < len(each.pairs)]
        unknown = [page for page, each in tallies.items() if each.unpaired and not each.pairs]
        return [*wrong, *unknown][:_MOST_PROBED_PAGES]

    def _best(self, patch: Patch, calls: list[Call], name: str, present: Tally) -> Patch | None:
        candidates = self._candidates.of(calls, name)
        trials = list(
            filter(None, (self._trial(patch, calls, name, each) for each in candidates[:_MOST_TRIED]))
        )
        trials += filter(None, (self._trial(patch, calls, name, each) for each in _unions(candidates)))
        others = self._other_values(name, self._group.run(patch.swaps))
        sound = [
            trial
            for trial in trials
            if trial.tally.beats(present)
            and self._is_convincing(trial, calls, name)
            and self._other_values(name, trial.runs) >= others
        ]
        best = min(sound, key=lambda trial: _rank(trial, calls, name), default=None)
        return None if best is None else best.patch

    def _other_values(self, name: str, runs: list[Run]) -> int:
        outputs, baseline = self._group.outputs(runs), self._group.baseline
        return sum(len(tally_of(each, outputs, baseline).same) for each in baseline.names if each != name)

    def _is_convincing(self, trial: _Trial, calls: list[Call], name: str) -> bool:
        hints = self._group.hints(calls[0], name)
        matches = (path.select(scope) for scope in scopes_of(calls) for path in trial.candidate.paths)
        firsts = [nodes[0] for nodes in matches if nodes]
        # When prices are cut, the old ones are still on the page, struck out.
        if sum(is_other_version(node, hints) for node in firsts) > len(firsts) / 10:
            return False
        if self._candidates.near_misses(trial.candidate, calls, name) > 1:
            return False
        is_apt = any(Hints.of([name]).suit(path.css()) for path in trial.candidate.paths)
        return trial.tally.is_convincing(self._group.baseline.filled[name], is_aptly_named=is_apt)

    def _trial(
        self,
        patch: Patch,
        calls: list[Call],
        name: str,
        candidate: Candidate,
        pages: Sequence[CallbackPage] | None = None,
    ) -> _Trial | None:
        text, literal = candidate.text_for(calls), calls[0].literal
        if text is None or literal is None:
            return None
        changed = patch.changed(literal, Change(text, "field", name))
        runs = self._group.run(changed.swaps, pages)
        return _Trial(candidate, changed, runs, self._group.tally(name, runs))


def _unions(candidates: list[Candidate]) -> Iterator[Candidate]:
    """The best one with another for the rows or pages that have a layout of their own."""
    for best in candidates[:1]:
        # Where the best one finds a value that has merely changed, the old one may stand anywhere by chance.
        adding = [
            each
            for each in candidates
            if each.form == best.form and not any(map(best.paths[0].select, each.hits))
        ]
        for other in adding[:3]:
            yield Candidate(
                best.paths + other.paths, best.form, best.cost + other.cost, best.hits | other.hits
            )


def _rank(trial: _Trial, calls: list[Call], name: str) -> tuple[int, float]:
    """The old values count most, but a far-fetched selector that gives one more has only been lucky."""
    tally = trial.tally
    olds = [text for old in tally.same[:5] for text in old[:3]]
    news = [*tally.unpaired, *(new for _, new in tally.pairs)]
    doubts = [(1 - max(likeness(new[0], old) for old in olds)) / 2 if new else 0.7 for new in news]
    is_gappy = any(not new for new in tally.unpaired) and all(old for old, _ in tally.pairs)
    paths, scopes = trial.candidate.paths, scopes_of(calls)[:10]
    is_single = all(len(old) <= 1 for old, _ in tally.pairs)
    is_ambiguous = is_single and any(len({node.folded for node in paths[0].select(s)}) > 1 for s in scopes)
    values = [item.get(name) for run in trial.runs for item in run.items if isinstance(item, dict)]
    is_untidy = any(isinstance(value, str) and value != value.strip() for value in values)
    is_untidy |= any("#" in "".join(new) and "#" not in "".join(old) for old, new in tally.pairs if old)
    cost = trial.candidate.cost + 12 * mean(doubts) + 3 * is_gappy + 2 * is_ambiguous + 2 * is_untidy
    errors = sum(run.error is not None for run in trial.runs)
    return errors, cost + _PER_VALUE * (len(tally.pairs) - 2 * len(tally.same))
