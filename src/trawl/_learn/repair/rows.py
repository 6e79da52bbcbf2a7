"""Candidates for a selector on whose elements further selectors are run: a listing's rows, or one box."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from ..selectors.cover import Cover, Worth, covers, layout_of
from ..selectors.tree import Node
from .baseline import OldItem
from .forms import spots_for
from .group import NEW_ITEM, Group, held_by_node, scopes_of
from .tracing import Call

# What an element is about. A row is about exactly one thing.
About: TypeAlias = Callable[[Node], Sequence[object]]

_MOST_LEVELS = 7
_TRIED_PER_KIND = 3


def row_queries(group: Group, calls: list[Call]) -> Iterator[str]:
    """The likeliest selectors that would do better than the present one."""
    scopes = scopes_of(calls)
    first_calls = {call.scope: call for call in reversed(calls)}
    present = [first_calls[scope].nodes for scope in scopes]
    hints = group.hints(calls[0], "row")
    for about, mentions in _kinds(group, scopes):
        worth = _worth(group, about)
        seeds = [
            (row, scope)
            for node, scope in mentions
            for row in itertools.islice(node.lineage(scope), _MOST_LEVELS)
            if len(about(row)) == 1 and row is not scope and row.tag not in ("body", "head")
        ]
        to_beat = worth(present) + 0.5
        better = (each for each in covers(scopes, seeds, worth, hints) if worth(each.found) > to_beat)
        for cover in _of_other_sizes(better):
            yield calls[0].form.query(cover.paths, scopes)


def _kinds(group: Group, scopes: list[Node]) -> Iterator[tuple[About, list[tuple[Node, Node]]]]:
    """The things of which there may be a row for each, with the elements that show them and their scopes."""
    yield (
        group.items_in,
        [(node, scope) for scope in scopes for node, _ in group.mentions if _holds(scope, node)],
    )
    owned = [(scope, owner) for scope in scopes if (owner := group.owners.get(scope.tree)) is not None]
    # On an item's own page, the rows may be those of a list inside it, or there is one box around its values.
    for name in group.baseline.names:
        mentions = [
            (spot.node, scope, (owner, text))
            for scope, owner in owned
            for text in owner.fields.get(name, ())
            for spot in spots_for(text, scope, group.baseline)[:3]
        ]
        is_list = any(len(owner.fields.get(name, ())) > 1 for _, owner in owned)
        if is_list or name == group.baseline.key:
            yield _about(mentions), [(node, scope) for node, scope, _ in mentions]


def _about(mentions: Sequence[tuple[Node, Node, object]]) -> About:
    held = held_by_node((node, what) for node, _, what in mentions)
    return lambda node: held.get(node, ())


def _worth(group: Group, about: About) -> Worth:
    @functools.cache
    def richness(row: Node) -> float:
        """The share of its item's fields that a row holds."""
        item = next((each for each in group.items_in(row) if isinstance(each, OldItem)), None)
        if item is None:
            return 0.0
        held = sum(
            any(spots_for(text, row, group.baseline) for text in texts[:20]) for texts in item.fields.values()
        )
        return held / len(item.fields)

    def worth(found: list[list[Node]]) -> float:
        rows = [(row, about(row)) for each in found for row in each]
        if len(rows) > 20 * (1 + sum(len(things) == 1 for _, things in rows)):
            return -len(rows)
        layouts = {layout_of(row) for row, things in rows if len(things) == 1}
        total, seen = 0.0, set[object]()
        for row, things in rows:
            if not things:  # It may be a new item, of which nothing is known.
                total += NEW_ITEM / 4 if layout_of(row) in layouts and row.folded_length else -0.5
            elif len(things) > 1 or things[0] in seen:
                total -= 1.0
            else:
                total += NEW_ITEM if isinstance(things[0], str) else 0.5 + richness(row)
                seen.add(things[0])
        return total

    return worth


def _of_other_sizes(ranked: Iterator[Cover]) -> Iterator[Cover]:
    """Only a trial shows whether the selectors inside need a larger row, so the next best are not twins."""
    sizes: set[object] = set()
    for cover in ranked:
        size = sum(row.end - row.number for rows in cover.found for row in rows)
        if size not in sizes and len(sizes) < _TRIED_PER_KIND:
            sizes.add(size)
            yield cover


def _holds(scope: Node, node: Node) -> bool:
    return scope.tree is node.tree and scope.holds(node)
