"""The selectors that lead to an element."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator

from .names import Hints
from .paths import Combinator, Path, Step
from .steps import (
    Option,
    labelled_steps,
    leading_label,
    named_steps,
    placed_steps,
    steps_by_icon,
    whole_label,
)
from .tree import Node

_MOST_ANCESTORS = 12
_PER_LAST_STEP = 3
_NEAR = 3  # So many ancestors may be the middle step, or stand beside a label.
_CHILD = 0.1  # A redesign often wraps an element in another.


def paths_to(node: Node, scope: Node, hints: Hints, most: int, *, by_own_text: bool = False) -> list[Path]:
    """About `most`, the cheapest first. Each matches `node` inside `scope`, and perhaps others too.

    `by_own_text` is for an element whose text is the same on every page, such as a link named "Next".
    """
    own = named_steps(node, hints)[:10] + placed_steps(node, hints)
    own += labelled_steps(node, whole_label(node) if by_own_text else leading_label(node), hints)
    own += steps_by_icon(node, hints)
    paths = [Path(((" ", step),), cost) for step, cost in own]
    for start, combinator in _ways_to(node, scope, hints):
        # After a good anchor, a plain tag is all that the last step needs.
        paths += [start.then(combinator, step, cost if step.tests else cost / 2) for step, cost in own]
    cheapest: dict[object, Path] = {}
    for path in sorted(paths, key=lambda path: path.cost):
        cheapest.setdefault(path.steps, path)
    # The cheapest may all end in the same few steps, none of which tells the node from its neighbours.
    kept, uses = list[Path](), Counter[Step]()
    for path in cheapest.values():
        uses[path.steps[-1][1]] += 1
        if len(kept) < most or uses[path.steps[-1][1]] <= _PER_LAST_STEP:
            kept.append(path)
    return kept


def _ways_to(node: Node, scope: Node, hints: Hints) -> Iterator[tuple[Path, Combinator]]:
    """The beginnings of paths, each with the combinator that leads on to the node."""
    ancestors = [each for each in node.lineage(scope) if each is not node and each.tag != "html"]
    ancestors = ancestors[:_MOST_ANCESTORS]
    anchors = [_anchors(ancestor, hints, distance) for distance, ancestor in enumerate(ancestors)]
    if node is not scope:
        yield from _after_siblings(node, hints)
    for distance, ancestor in enumerate(ancestors):
        starts = list(anchors[distance])
        if distance < _NEAR and ancestor is not scope:
            starts += _through(ancestor, anchors[distance + 1 :], hints)
        for start in starts:
            yield start, " "
            if distance == 0:
                yield start._replace(cost=start.cost + _CHILD), ">"


def _anchors(node: Node, hints: Hints, distance: int) -> list[Path]:
    options = named_steps(node, hints)[: 4 if distance < _NEAR else 2]
    if distance < _NEAR:
        options += labelled_steps(node, leading_label(node), hints)
    return _paths(options, distance / 20)


def _through(middle: Node, anchors_above: list[list[Path]], hints: Hints) -> Iterator[Path]:
    """Paths that end at an ancestor which says too little by itself."""
    named, placed = named_steps(middle, hints), placed_steps(middle, hints)
    plain = [(step, cost / 2) for step, cost in named if not step.tests]
    yield from _paths(placed, 0)
    for start, combinator in _after_siblings(middle, hints):
        yield from (start.then(combinator, step, cost) for step, cost in plain)
    best = sorted(itertools.chain.from_iterable(anchors_above), key=lambda path: path.cost)[:4]
    for step, cost in dict([*named[:1], *plain, *placed]).items():
        yield from (anchor.then(" ", step, cost) for anchor in best)
        for parent in anchors_above[0][:2] if anchors_above else ():
            yield parent.then(">", step, cost + _CHILD)


def _after_siblings(node: Node, hints: Hints) -> Iterator[tuple[Path, Combinator]]:
    """An element is often known by what comes before it: a label, a heading or the current page's number."""
    previous = node.previous
    if previous is None or previous.tag == "head":
        return
    named = [option for option in named_steps(previous, hints) if option[0].tests][:3]
    for start in _paths(named, 1.5) + _paths(labelled_steps(previous, whole_label(previous), hints), 0.2):
        yield start, "+"
    earlier = node.parent.children[max(0, node.place - 30) : node.place] if node.parent else []
    heading = next((each for each in reversed(earlier) if each.tag in ("h2", "h3", "h4", "h5")), None)
    if heading is not None:
        for start in _paths(labelled_steps(heading, whole_label(heading), hints), 1.5):
            yield start, "~"


def _paths(options: list[Option], more: float) -> list[Path]:
    return [Path(((" ", step),), cost + more) for step, cost in options]
