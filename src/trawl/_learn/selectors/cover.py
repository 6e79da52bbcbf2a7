"""Choosing a selector for a set of elements on several pages, such as a listing's rows or its links."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from .names import Hints
from .paths import Path
from .proposals import paths_to
from .tree import Node, number_of

T = TypeVar("T")
# How good it is to match these elements, which are given for each scope.
Worth: TypeAlias = Callable[[list[list[Node]]], float]

_MOST_SEEDS = 20
_MOST_PATHS = 150  # for one seed
_MOST_PARTS = 3
_PER_COST = 0.04  # of one wanted element's worth
_PER_PART = 0.3


class Cover(NamedTuple):
    """A selector of one path, or of several where a page has more than one layout."""

    paths: tuple[Path, ...]
    found: list[list[Node]]
    merit: float

    def css(self) -> str:
        return ", ".join(path.css() for path in self.paths)


def covers(
    scopes: Sequence[Node],
    seeds: Iterable[tuple[Node, Node]],
    worth: Worth,
    hints: Hints,
    *,
    by_own_text: bool = False,
) -> list[Cover]:
    """The best first, and one for each set of matches. `seeds` are wanted elements, each with its scope."""
    paths = {
        path.steps: path
        for node, scope in _varied(seeds, by_own_text)
        for path in paths_to(node, scope, hints, _MOST_PATHS, by_own_text=by_own_text)
    }
    singles: dict[object, Cover] = {}
    for path in sorted(paths.values(), key=lambda path: path.cost):
        found = [path.select(scope) for scope in scopes]
        key = tuple(map(tuple, found))
        if key not in singles:
            singles[key] = _cover((path,), found, worth)
    ranked = sorted(singles.values(), key=lambda cover: -cover.merit)
    return sorted([*ranked, *_unions(ranked, worth)], key=lambda cover: -cover.merit)


def _cover(paths: tuple[Path, ...], found: list[list[Node]], worth: Worth) -> Cover:
    cost = _PER_COST * sum(path.cost for path in paths) + _PER_PART * (len(paths) - 1)
    return Cover(paths, found, worth(found) - cost)


def _unions(ranked: list[Cover], worth: Worth) -> Iterable[Cover]:
    def joined(one: Cover, other: Cover) -> Cover:
        found = [sorted({*a, *b}, key=number_of) for a, b in zip(one.found, other.found, strict=True)]
        return _cover(one.paths + other.paths, found, worth)

    for best in ranked[:3]:
        for _ in range(_MOST_PARTS - 1):
            wider = max((joined(best, other) for other in ranked[:60]), key=lambda cover: cover.merit)
            if wider.merit <= best.merit:
                break
            yield (best := wider)


def _varied(seeds: Iterable[tuple[Node, Node]], by_own_text: bool) -> list[tuple[Node, Node]]:
    """One for each layout, the most common first."""
    layouts: dict[object, list[tuple[Node, Node]]] = {}
    for node, scope in seeds:
        layouts.setdefault((layout_of(node), node.folded if by_own_text else ""), []).append((node, scope))
    common_first = sorted(layouts.values(), key=lambda alike: -len(alike))
    # The last of a kind is less likely than the first to have a class such as "featured".
    return [alike[-1] for alike in itertools.islice(common_first, _MOST_SEEDS)]


def layout_of(node: Node) -> tuple[str, ...]:
    """What an element has in common with its counterparts in other rows and on other pages."""
    names = (name for each in node.lineage() for name in each.classes if not any(map(str.isdigit, name)))
    return (next(names, ""), *(each.tag for each in node.lineage()))


def without_boilerplate(found: list[tuple[Node, T]], pages: int) -> list[tuple[Node, T]]:
    """Leave out what most pages have in the same place, such as a sidebar's list of recent posts."""
    seen = Counter(key for key, _ in {((layout_of(node), what), node.tree) for node, what in found})
    return [(node, what) for node, what in found if seen[layout_of(node), what] <= max(1, pages / 2)]


def link_worth(values: dict[str, float]) -> Worth:
    """For links: each URL counts once by its value, and one that has no value counts against."""

    def worth(found: list[list[Node]]) -> float:
        nodes = [node for each in found for node in each]
        links = {node.link for node in nodes}
        # Of two selectors that lead to the same pages, the one without repeats says what is meant.
        repeats = (len(nodes) - len(links)) / max(1, len(nodes))
        # A title is linked in every row, where a date, a picture or "Read more" may not be.
        titles = sum(map(_is_title, nodes)) / max(1, len(nodes))
        return sum(values.get(link or "", -1.0) for link in links) - repeats / 10 + titles / 10

    return worth


def _is_title(link: Node) -> bool:
    near = [*itertools.islice(link.lineage(), 2), *link.children[:3]]
    return any(node.tag in ("h1", "h2", "h3", "h4") for node in near)
