"""One callback's pages, and what is known to be on them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

import attrs

from ..._core import urls
from ..._core.request import Request
from ..addresses import shape_of
from ..selectors.cover import without_boilerplate
from ..selectors.names import Hints
from ..selectors.tree import Node, number_of
from .baseline import Baseline, OldItem
from .harness import CallbackPage, Run
from .moves import titles_on
from .source import StringLiteral
from .tally import Output, Tally, outputs_of, owner_of, tally_of
from .tracing import Call, Swaps

T = TypeVar("T")
# An element, and the item that it names or links to: an old one, or the URL of what seems to be a new one.
Mention: TypeAlias = tuple[Node, OldItem | str]

NEW_ITEM = 0.7  # the worth of finding one, where that of an old item is 1


class Change(NamedTuple):
    """A new text for a literal, and what it is for."""

    text: str
    part: str  # "rows", "links", "next page" or "field"
    field: str = ""


@attrs.frozen
class Patch:
    """The changes so far. A stub only keeps a callback from raising, so that its other fields can be seen."""

    changes: Mapping[int, Change] = attrs.Factory(dict)
    stubs: Swaps = attrs.Factory(dict)

    @property
    def swaps(self) -> Swaps:
        return {**self.stubs, **{number: change.text for number, change in self.changes.items()}}

    def changed(self, literal: StringLiteral, change: Change) -> Patch:
        stubs = {number: stub for number, stub in self.stubs.items() if number != literal.number}
        return Patch({**self.changes, literal.number: change}, stubs)


@attrs.define
class Past:
    """What a selector gave on the good crawl's pages. Only a recording can tell."""

    texts: dict[OldItem, list[str]] = attrs.Factory(dict)  # on each item's own page
    links: set[str] = attrs.Factory(set)
    was_pager: bool = False

    def varying_texts(self, item: OldItem) -> list[str]:
        """The item's texts without the words that all items had, since those were part of the design."""
        first_few = [set(" ".join(texts).split()) for texts in itertools.islice(self.texts.values(), 10)]
        common = set.intersection(*first_few) if len(first_few) > 1 else set()
        kept = ([word for word in text.split() if word not in common] for text in self.texts.get(item, ()))
        return [" ".join(words) for words in kept if words]


class Group:
    """`run` runs the callback. `reached` has the old items that other callbacks lead to or give."""

    def __init__(
        self,
        pages: Sequence[CallbackPage],
        run: Callable[[Sequence[CallbackPage], Swaps], list[Run]],
        callback_of: Callable[[Request], str],
        baseline: Baseline,
        pasts: Mapping[int, Past],
        reached: set[OldItem],
    ) -> None:
        self.pages = [page for page in pages if page.tree is not None]
        self.callback_of = callback_of
        self.baseline = baseline
        self.pasts = pasts
        self.reached = reached
        self.owners = {page.tree: owner_of(page, baseline) for page in self.pages}
        self._run = run

    def run(self, swaps: Swaps, pages: Sequence[CallbackPage] | None = None) -> list[Run]:
        return self._run(self.pages if pages is None else pages, swaps)

    def outputs(self, runs: Iterable[Run]) -> list[Output]:
        return list(outputs_of(runs, self.baseline))

    def tally(self, name: str, runs: Iterable[Run]) -> Tally:
        return tally_of(name, self.outputs(runs), self.baseline)

    def merit(self, runs: Sequence[Run]) -> tuple[float, float]:
        """How much of the good crawl the callback gives or leads to, and how much that seems to be new."""
        outputs = self.outputs(runs)
        values = sum(len(tally_of(name, outputs, self.baseline).same) for name in self.baseline.names)
        items = [repr(each.fields) for each in outputs if each.fields and not each.is_part]
        requested = {urls.bare(request.url) for run in runs for request in run.requests}
        links = [self.link_values.get(url) for url in requested]
        faults = len(items) - len(set(items)) + 2 * sum(run.error is not None for run in runs)
        return values + links.count(1.0) - faults, NEW_ITEM * (len(set(items)) + links.count(NEW_ITEM))

    def hints(self, call: Call, *names: str) -> Hints:
        """The old selector's words often come back in the new markup."""
        assert call.literal is not None
        words = call.literal.text.replace("::text", "").replace("text()", "").replace("contains(@class", "")
        return Hints.of([*names, words])

    @functools.cached_property
    def mentions(self) -> list[Mention]:
        """The titles of items, and the links to them, on pages that are not an item's own."""
        trees = [tree for tree, owner in self.owners.items() if tree is not None and owner is None]
        known: list[Mention] = []
        for tree in trees:
            known += [(node, item) for node in tree.links if (item := self.baseline.at(node.link))]
            # Another item may have had the title that a link has now, so the link counts.
            titles = titles_on(tree, self.baseline).items()
            known += [(node, item) for node, item in titles if not self._is_in_known_link(node)]
        shapes = {shape_of(node.link) for node, _ in known if node.link is not None}
        mentioned = {node for node, _ in known}
        others = {url for page in self.pages for url in (page.url, page.next_page)}
        new = [
            (node, node.link)
            for tree in trees
            for node in tree.links
            if node.link
            and node not in mentioned
            and node.link not in others
            and shape_of(node.link) in shapes
        ]
        mentions = without_boilerplate([*known, *new], len(trees))
        return sorted(mentions, key=lambda mention: number_of(mention[0]))

    def _is_in_known_link(self, title: Node) -> bool:
        near = (title, *title.children[:1], title.parent)
        return any(self.baseline.at(each.link) for each in near if each is not None)

    @functools.cached_property
    def link_values(self) -> dict[str, float]:
        """What it is worth to request each link to an item."""
        links = [(node.link, what) for node, what in self.mentions if node.link]
        return {url: NEW_ITEM for url, _ in links} | {url: 1.0 for url, what in links if what != url}

    @functools.cached_property
    def _mentions_by_node(self) -> dict[Node, list[OldItem | str]]:
        return held_by_node(self.mentions)

    def items_in(self, node: Node) -> list[OldItem | str]:
        """The items that an element is about."""
        if (owner := self.owners.get(node.tree)) is not None:
            return [owner]
        return self._mentions_by_node.get(node, [])


def held_by_node(shown: Iterable[tuple[Node, T]]) -> dict[Node, list[T]]:
    """For each element, the distinct things that it or its descendants show."""
    held: dict[Node, dict[T, None]] = {}
    for node, what in shown:
        for ancestor in node.lineage():
            held.setdefault(ancestor, {})[what] = None
    return {node: list(things) for node, things in held.items()}


def calls_by_literal(runs: Iterable[Run]) -> dict[StringLiteral, list[Call]]:
    calls: dict[StringLiteral, list[Call]] = {}
    for call in (call for run in runs for call in run.calls):
        if call.literal is not None:
            calls.setdefault(call.literal, []).append(call)
    return calls


def scopes_of(calls: Iterable[Call]) -> list[Node]:
    return list(dict.fromkeys(call.scope for call in calls))
