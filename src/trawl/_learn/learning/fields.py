"""Choosing how to read one field.

A candidate must give the examples. Among those that do, the pages or rows without an example decide: it
should give a value there too, which looks like the example's and which other places on the page agree with.
"""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import mean
from typing import Any, NamedTuple, TypeAlias

from ..selectors.names import Hints, cost_of_place
from ..selectors.paths import Path
from ..selectors.proposals import paths_to
from ..selectors.spots import Spot, spots_of
from ..selectors.tree import Node, Tree
from ..values import folded, likeness, single_spaced
from .data_paths import DataPath, Source, data_paths, places_of, sources_of
from .examples import Value, texts_of
from .readings import Reading, readings_at

Sample: TypeAlias = tuple[Node, Value]  # a page or a row, and the field's value in it

_MOST_SPOTS = 16
_MOST_TRIED, _MOST_KEPT = 500, 30  # paths for one spot
_MOST_COMPARED = 250
_SOURCE_COSTS = {"structured_data": 1.6, "script_data": 3.5}
_SUBJECT = "subject"  # the origin of what the page declares about the item itself
_PER_MISS = 40.0  # for an example that is not given at all
_PER_DOUBT = 8.0  # for being wrong in every scope without an example
_AMBIGUOUS = 2.5
_MARKUP = re.compile(r"&#?\w+;|</?[a-z]+[ >]")


class OfElements(NamedTuple):
    """Reads a field with a selector."""

    path: Path
    reading: Reading


class OfData(NamedTuple):
    """Reads a field from JSON-LD or script state."""

    source: Source
    path: DataPath


Extractor: TypeAlias = OfElements | OfData


class Choice(NamedTuple):
    """How a field is read. A further extractor is for the pages on which the first finds nothing."""

    extractors: list[Extractor]
    cost: float


class _Candidate(NamedTuple):
    extractor: Extractor
    cost: float
    origin: object  # Candidates with different origins read different places, so each is a witness.
    node: Node | None = None


class Fields:
    """Learns fields, and keeps what it has read of each page's data."""

    def __init__(self) -> None:
        self._subject: Source | None = None
        self._sources = functools.cache(lambda tree: sources_of(tree.response))
        self._data = functools.cache(lambda source, tree: source.read(tree.response))

    def find_subject(self, tree: Tree, example: Mapping[str, Value]) -> None:
        """The entry of JSON-LD with most of the example is the item: a Product, and not its WebPage."""
        counts = Counter(
            source
            for source, data in self.data_of(tree)
            for value in example.values()
            if source.method == "structured_data"
            and any(places_of(text, data) for text in texts_of(value)[:3])
        )
        (best, most), (_, next_most) = [*counts.most_common(2), (None, 0), (None, 0)][:2]
        self._subject = best if most > max(next_most, 1, len(example) / 2) else None

    def data_of(self, tree: Tree) -> Iterator[tuple[Source, Any]]:
        return ((source, self._data(source, tree)) for source in self._sources(tree))

    def read(self, extractor: Extractor, scope: Node) -> Value | None:
        if isinstance(extractor, OfData):
            return extractor.path.value(self._data(extractor.source, scope.tree))
        return extractor.reading.value(extractor.path.select(scope))

    def value(self, choice: Choice, scope: Node) -> Value | None:
        return next(filter(None, (self.read(each, scope) for each in choice.extractors)), None)

    def choose(self, name: str, samples: Sequence[Sample], others: Sequence[Node]) -> Choice | None:
        """`others` are the pages or rows that have no example."""
        hints = Hints.of([name], [text for _, value in samples[:1] for text in texts_of(value)])
        found: dict[object, _Candidate] = {}
        for scope, value in samples:
            for each in (*self._by_selector(scope, value, hints), *self._by_data(scope, value, hints)):
                key = each.extractor if each.node is None else (each.extractor[0][0], each.extractor[1])
                found.setdefault(key, each)
        costed = [each._replace(cost=each.cost + self._misfit(each, samples)) for each in found.values()]
        costed = sorted(costed, key=lambda each: each.cost)[:_MOST_COMPARED]
        if not costed:
            return None
        doubts = self._doubts(costed, samples, others)
        ranked = [each._replace(cost=each.cost + doubt) for each, doubt in zip(costed, doubts, strict=True)]
        best = min(ranked, key=lambda each: each.cost)
        fallbacks = self._for_missed_examples(name, best, samples) or self._declared(
            best, found.values(), samples, others
        )
        return Choice([best.extractor, *fallbacks], best.cost)

    def _for_missed_examples(self, name: str, best: _Candidate, samples: Sequence[Sample]) -> list[Extractor]:
        """A site may have several templates, of which the examples show more than one."""
        missed = [(scope, value) for scope, value in samples if not self.read(best.extractor, scope)]
        rest = self.choose(name, missed, []) if 0 < len(missed) < len(samples) else None
        return [] if rest is None else rest.extractors

    def _declared(
        self, best: _Candidate, found: Iterable[_Candidate], samples: Sequence[Sample], others: Sequence[Node]
    ) -> list[Extractor]:
        """A page in a template that no example shows may still declare the value."""
        missed = [scope for scope in others if not self.read(best.extractor, scope)]
        declared = [
            each
            for each in found
            if each.origin in (_SUBJECT, "structured_data")
            and any(_key(self.read(each.extractor, scope)) for scope in missed)
            and mean(_fit(self.read(each.extractor, scope), value) for scope, value in samples) > 0.5
        ]
        declared.sort(key=lambda each: each.cost + self._misfit(each, samples))
        return [each.extractor for each in declared[:1]]

    def _by_selector(self, scope: Node, value: Value, hints: Hints) -> Iterator[_Candidate]:
        texts = texts_of(value)
        for text in dict.fromkeys([texts[0], max(texts, key=len)]):
            for spot in self._spots(text, scope, hints):
                readings = list(readings_at(spot, text, value))
                yield from self._at_spot(spot.node, readings, scope, value, hints)
        if isinstance(value, str) and (first := _first_paragraph(value, scope)) is not None:
            yield from self._at_spot(first, [(Reading("joined"), 2.0)], scope, value, hints)

    def _spots(self, text: str, scope: Node, hints: Hints) -> list[Spot]:
        spots = spots_of(text, scope)[: 10 * _MOST_SPOTS]
        spots.sort(key=lambda spot: min(spot.extra, 30) / 15 + cost_of_place(spot.node, scope, hints))
        return spots[:_MOST_SPOTS]

    def _at_spot(
        self, node: Node, readings: list[tuple[Reading, float]], scope: Node, value: Value, hints: Hints
    ) -> Iterator[_Candidate]:
        if not readings:
            return
        place, kept = cost_of_place(node, scope, hints), 0
        fit = functools.cache(lambda reading, nodes: _fit(reading.value(list(nodes)), value))
        for path in paths_to(node, scope, hints, _MOST_TRIED):
            nodes = tuple(path.select(scope))
            fits = [(reading, cost, fit(reading, nodes)) for reading, cost in readings]
            for reading, cost, share in fits:
                if share >= 0.3:
                    yield _Candidate(OfElements(path, reading), path.cost + cost + place, _origin(node), node)
            kept += any(share == 1 for _, _, share in fits)
            if kept == _MOST_KEPT:
                return

    def _by_data(self, scope: Node, value: Value, hints: Hints) -> Iterator[_Candidate]:
        if scope is not scope.tree.root:
            return
        for source, data in self.data_of(scope.tree):
            for keys in (keys for text in texts_of(value)[:3] for keys in places_of(text, data)):
                for path, cost in data_paths(keys, hints, many=isinstance(value, list)):
                    origin = _SUBJECT if source == self._subject else source.method
                    yield _Candidate(OfData(source, path), _SOURCE_COSTS[source.method] + cost, origin)

    def _misfit(self, candidate: _Candidate, samples: Sequence[Sample]) -> float:
        """The cost of the examples that it does not give, or gives only by luck."""
        costs = []
        for scope, value in samples:
            found = self.read(candidate.extractor, scope)
            fit = _fit(found, value)
            # A fallback can make up for an empty value, but not for a wrong one.
            cost = 0.0 if fit == 1 else 3 + _PER_MISS * (1 - fit) * (1 if found else 0.7)
            if fit == 1 and sorted(map(single_spaced, filter(None, texts_of(found)))) != sorted(
                texts_of(value)
            ):
                cost += 3
            costs.append(cost + _untidiness(found) + _ambiguity(candidate.extractor, scope))
        return mean(costs)

    def _doubts(
        self, candidates: list[_Candidate], samples: Sequence[Sample], others: Sequence[Node]
    ) -> list[float]:
        if not others:
            return [0.0] * len(candidates)
        examples = [text for _, value in samples for text in texts_of(value)[:5]]
        sound = [all(_fit(self.read(each.extractor, s), v) == 1 for s, v in samples) for each in candidates]
        doubts = [0.0] * len(candidates)
        seen: list[set[object]] = [{_key(value) for _, value in samples} for _ in candidates]
        for scope in others:
            values = [self.read(each.extractor, scope) for each in candidates]
            support = _support(
                [(each, value) for each, value, ok in zip(candidates, values, sound, strict=True) if ok]
            )
            most = max(support.values(), default=0)
            for at, (each, value) in enumerate(zip(candidates, values, strict=True)):
                doubt = _doubt(each, scope, value, examples, support.get(_key(value), 0), most)
                doubts[at] += doubt / len(others)
                seen[at].update(filter(None, [_key(value)]))
        # Where the field differs from page to page, a place that never does is boilerplate.
        varies = any(len(each) > 1 and doubt < 0.4 for each, doubt in zip(seen, doubts, strict=True))
        fixed = [varies and len(each) == 1 for each in seen]
        return [_PER_DOUBT * (doubt + 0.8 * is_fixed) for doubt, is_fixed in zip(doubts, fixed, strict=True)]


def _support(given: list[tuple[_Candidate, Value | None]]) -> dict[object, float]:
    """For each value that the sound candidates give on one page, the weight of the witnesses for it."""
    said: dict[object, set[object]] = defaultdict(set)
    for candidate, value in given:
        if isinstance(candidate.extractor, OfElements) or candidate.extractor.path.unescapes:
            said[candidate.origin].add(_key(value))
    support: dict[object, float] = defaultdict(float)
    for origin, keys in said.items():
        # If two paths into the data gave the example and now differ, its shape is another here.
        if len(keys) == 1 or origin not in (_SUBJECT, *_SOURCE_COSTS):
            for key in filter(None, keys):
                support[key] += _weight(origin)
    return support


def _doubt(
    candidate: _Candidate,
    scope: Node,
    value: Value | None,
    examples: list[str],
    witnesses: float,
    most: float,
) -> float:
    """From 0 to about 1, how likely this value is to be wrong."""
    texts = [single_spaced(text) for text in texts_of(value) if text.strip()]
    if not texts:
        return 1.0 if most > 1 else 0.6
    doubt = 0.6 * (1 - witnesses / max(1, most))
    doubt += 0.5 * mean(1 - max(likeness(text, each) for each in examples) for text in texts[:20])
    extractor = candidate.extractor
    if isinstance(extractor, OfElements) and candidate.node is not None:
        nodes = extractor.path.select(scope)
        nodes = nodes if extractor.reading.many else nodes[:1]
        if witnesses < 2 and any(_kin(node) != _kin(candidate.node) for node in nodes):
            doubt += 0.35
        is_cut = any(node.children for node in nodes) and not candidate.node.children
        if extractor.reading.kind == "own" and is_cut:
            doubt += 0.5
    return doubt + (_untidiness(value) + _ambiguity(extractor, scope)) / _PER_DOUBT


def _kin(node: Node) -> tuple[object, ...]:
    """What the elements for one field have in common. A link to a tag is not one to a category."""
    folder = (node.link or "").split("/")[3:-1][:1] if node.tag == "a" and node.link else None
    return node.tag, node.classes[:1], folder, node.parent and node.parent.tag


def _origin(node: Node) -> object:
    """An element and its wrappers are one witness, and so are all the tags in the head."""
    if node.tag == "meta" or any(each.tag == "head" for each in node.lineage()):
        return "head"
    alike = [each for each in node.lineage() if each.folded_length == node.folded_length]
    return tuple((each.tag, *each.classes[:1]) for each in alike[-1].lineage())


def _weight(origin: object) -> float:
    """A site declares its data on purpose, but adapts the tags in its head to search engines."""
    weights: dict[object, float] = {_SUBJECT: 4.0, "structured_data": 1.5, "head": 0.5}
    return weights.get(origin, 1.0)


def _key(value: Value | None) -> tuple[str, ...]:
    return tuple(sorted(filter(None, map(folded, texts_of(value)))))


def _fit(found: Value | None, wanted: Value) -> float:
    """The F1 of what was found."""
    if isinstance(found, list) != isinstance(wanted, list) or len(texts_of(found)) > 50 * len(
        texts_of(wanted)
    ):
        return 0.0
    given, right = Counter(_key(found)), Counter(_key(wanted))
    return 2 * (given & right).total() / (given.total() + right.total())


def _untidiness(value: Value | None) -> float:
    texts = texts_of(value)
    has_spaces = any(not text or text != text.strip() or "\n" in text for text in texts)
    return 1.2 * has_spaces + 2.0 * any(map(_MARKUP.search, texts))


def _ambiguity(extractor: Extractor, scope: Node) -> float:
    """`get()` takes the first match, and on another page the first may be another."""
    if isinstance(extractor, OfData) or extractor.reading.many or extractor.reading.kind == "joined":
        return 0.0
    nodes = extractor.path.select(scope)
    values = {folded(text) for text in extractor.reading.values(nodes[:20])} - {""}
    is_vague = len(values) > 1 or (len(nodes) > 1 and bool(extractor.reading.pattern))
    return _AMBIGUOUS + min(len(nodes), 20) / 10 if is_vague else 0.2 * (len(nodes) > 1)


def _first_paragraph(value: str, scope: Node) -> Node | None:
    """For a text that runs through several elements, and is not all that their parent holds."""
    start = scope.tree.folded.find(folded(value), *scope.folded_span)
    if start < 0:
        return None
    holder = scope.tree.holder_of(start, start + len(folded(value)))
    return next(
        (child for child in holder.children if child.folded_span[0] == start < child.folded_span[1]), None
    )
