"""The selectors that may give a field's old values, found without running the spider."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from ..selectors.cover import layout_of
from ..selectors.names import Hints, cost_of_place
from ..selectors.paths import Path, is_plain_name
from ..selectors.proposals import paths_to
from ..selectors.spots import Spot
from ..selectors.tree import Node
from .baseline import OldItem
from .forms import spots_for
from .group import Group, Past, scopes_of
from .queries import Form
from .source import StringLiteral
from .tracing import Call

_MOST_SCOPES = 40
_MOST_SEEDS = 14
_MOST_PATHS = 150
_MOST_TEXTS = 30  # of one list


class Candidate(NamedTuple):
    """A selector for a field."""

    paths: tuple[Path, ...]
    form: Form
    cost: float
    hits: frozenset[Node]  # the scopes in which it picks the old value

    def text_for(self, calls: list[Call]) -> str | None:
        return calls[0].text_for(self.form.query(self.paths, scopes_of(calls)))


class _Place(NamedTuple):
    scope: Node
    texts: int  # how many are wanted there
    spots: list[Spot]


class Candidates:
    """Proposes selectors for a group's literals. What it has found in a scope serves every literal."""

    def __init__(self, group: Group) -> None:
        self._group = group
        self._known: dict[object, list[Candidate]] = {}
        self._spots = functools.cache(lambda text, scope: spots_for(text, scope, group.baseline)[:12])

    def names_for(self, literal: StringLiteral) -> list[str]:
        """The fields, starting with those that the literal's own words point to."""
        own, words = Hints.of([literal.name]), Hints.of([literal.text])
        return sorted(self._group.baseline.names, key=lambda name: (not own.suit(name), not words.suit(name)))

    def of(self, calls: list[Call], name: str) -> list[Candidate]:
        """The likeliest first, and one for each set of matches."""
        key = (calls[0].literal, name, tuple(scopes_of(calls)))
        if key not in self._known:
            self._known[key] = self._found(calls, name)
        return self._known[key]

    def near_misses(self, candidate: Candidate, calls: list[Call], name: str) -> int:
        """In how many scopes it picks the neighbour of the old value. There the value has not changed."""
        count = 0
        for scope in scopes_of(calls)[:_MOST_SCOPES]:
            place = self._place(scope, calls[0], name)
            picked = [node for path in candidate.paths for node in path.select(scope)[:1]]
            if place is not None and place.texts == 1 and picked:
                right = [spot.node for spot in place.spots if spot.attribute is None and spot.extra < 4]
                beside = [node for node in right if node.parent in (picked[0], picked[0].parent)]
                first_text = next(filter(str.strip, picked[0].element.itertext()), "")
                count += bool(beside) and not any(first_text in node.text for node in right)
        return count

    def _found(self, calls: list[Call], name: str) -> list[Candidate]:
        scopes = scopes_of(calls)
        everywhere = (self._place(scope, calls[0], name) for scope in scopes[: 5 * _MOST_SCOPES])
        places = [place for place in everywhere if place is not None]
        # A featured row is the first, and the others must be seen too.
        places = places[:5] + places[5 :: len(places) // _MOST_SCOPES + 1]
        hints, sample = self._group.hints(calls[0], name), _sample(scopes, places)
        found: dict[object, Candidate] = {}

        def add_from(seeds: list[tuple[Spot, _Place]]) -> list[Candidate]:
            for spot, place in seeds:
                own = hints.on_page_with([spot.node.text[:300]])
                more = cost_of_place(spot.node, place.scope, hints) + min(spot.extra, 40) / 20
                for path in paths_to(spot.node, place.scope, own, _MOST_PATHS):
                    matches = tuple(tuple(path.select(scope)) for scope in sample)
                    for form, cost in _forms(calls[0].form, spot):
                        cost += path.cost + more
                        if (form, matches) not in found or cost < found[form, matches].cost:
                            hits = frozenset(each.scope for each in places if _hits(path, form, each))
                            found[form, matches] = Candidate((path,), form, cost, hits)
            useful = [each for each in found.values() if each.hits]
            return sorted(useful, key=lambda each: (-len(each.hits), each.cost))

        ranked = add_from(_seeds(places, hints))
        # Where the best one fails, something may stand in the way that the first seeds did not have.
        missed = [place for place in places if ranked and place.scope not in ranked[0].hits]
        return add_from(_seeds(missed, hints)[:4])

    def _place(self, scope: Node, call: Call, name: str) -> _Place | None:
        assert call.literal is not None
        items = [each for each in self._group.items_in(scope) if isinstance(each, OldItem)]
        texts = [text for item in items for text in item.fields.get(name, ())]
        spots = [spot for text in texts[:_MOST_TEXTS] for spot in self._spots(text, scope)]
        # The spider may have made the value of a text that is nothing like it, as 3 of "stars Three".
        past = self._group.pasts.get(call.literal.number, Past())
        for text in (text for item in items if name in item.fields for text in past.varying_texts(item)[:3]):
            spots += [spot for spot in self._spots(text, scope) if spot not in spots]
        return _Place(scope, len(texts), spots) if spots else None


def _sample(scopes: list[Node], places: list[_Place]) -> list[Node]:
    """Selectors that agree on the old items may differ on the new ones."""
    return list(dict.fromkeys([*(place.scope for place in places), *scopes[:_MOST_SCOPES]]))


def _seeds(places: list[_Place], hints: Hints) -> list[tuple[Spot, _Place]]:
    """One spot for each layout, those that hold the value in the most places first."""
    layouts: dict[object, list[tuple[Spot, _Place]]] = {}
    for place in places:
        for spot in place.spots:
            layouts.setdefault((layout_of(spot.node), spot.attribute), []).append((spot, place))

    def order(alike: list[tuple[Spot, _Place]]) -> tuple[int, float]:
        spot, place = alike[0]
        cost = spot.extra / 10 + cost_of_place(spot.node, place.scope, hints)
        return -len({each.scope for _, each in alike}), cost

    ranked = sorted(layouts.values(), key=order)[:_MOST_SEEDS]
    return [min(reversed(alike), key=lambda each: each[0].extra) for alike in ranked]


def _forms(old: Form, spot: Spot) -> Iterator[tuple[Form, float]]:
    """The forms that can stand in for the old one. The code around it expects elements, or else texts."""
    if old.gives == "element" and not old.wrapper:
        yield old, 3.0 * (spot.attribute is not None and not spot.is_link)
    elif spot.attribute is not None:
        if is_plain_name(spot.attribute) and spot.attribute.islower():
            cost = 0.0 if spot.attribute == old.attribute else 2.0
            yield old._replace(gives="attribute", attribute=spot.attribute), cost
    elif old.wrapper:
        yield old._replace(gives="element", attribute=""), 0.0
    else:
        text = old._replace(gives="text", attribute="")
        if any(map(str.strip, spot.node.own_texts)):
            yield text, 0.5 * (old.gives == "all text")
        if spot.node.children or old.gives == "all text":
            yield text._replace(gives="all text"), 1.0 * (old.gives != "all text")
        if spot.node.children and old.language == "xpath":
            yield old._replace(gives="element", attribute="", wrapper="normalize-space"), 1.5


def _hits(path: Path, form: Form, place: _Place) -> bool:
    nodes = path.select(place.scope)
    attribute = form.attribute or None
    right = {spot.node for spot in place.spots if form.gives == "element" or spot.attribute == attribute}
    if place.texts == 1:
        return bool(nodes) and nodes[0] in right
    # Only the first texts of a long list were looked for. One element may also hold a whole list.
    is_whole = len(nodes) in (1, place.texts) and (
        len(nodes) > 1 or sum(s.node in nodes for s in place.spots) > 1
    )
    return is_whole and all(node in right for node in nodes[: min(place.texts, _MOST_TEXTS)])
