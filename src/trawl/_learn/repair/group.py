"""One callback's pages, and what is known to be on them."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import attrs

from ..._core import urls
from ..._core.request import Request
from ..addresses import shape_of
from ..selectors.cover import without_frame
from ..selectors.names import Hints
from ..selectors.tree import Node, number_of
from .baseline import Baseline, OldItem
from .bench import Page, Run
from .moves import titles_on
from .source import Slot
from .tally import Output, Tally, outputs_of, owner_of, tally_of
from .tracing import Call, Swaps

# What an element stands for: an old item, or the URL of what seems to be a new one.
Mark: TypeAlias = tuple[Node, OldItem | str]

NEW_ITEM = 0.7  # the worth of finding one, where that of an old item is 1


class Change(NamedTuple):
    """A new text for a slot, and what it is for."""

    text: str
    part: str  # "rows", "links", "next page" or "field"
    field: str = ""


@attrs.frozen
class Patch:
    """The changes so far. A prop only keeps a callback from raising, so that its other fields can be seen."""

    changes: Mapping[int, Change] = attrs.Factory(dict)
    props: Swaps = attrs.Factory(dict)

    @property
    def swaps(self) -> Swaps:
        return {**self.props, **{number: change.text for number, change in self.changes.items()}}

    def changed(self, slot: Slot, change: Change) -> Patch:
        props = {number: prop for number, prop in self.props.items() if number != slot.number}
        return Patch({**self.changes, slot.number: change}, props)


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
        pages: Sequence[Page],
        run: Callable[[Sequence[Page], Swaps], list[Run]],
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

    def run(self, swaps: Swaps, pages: Sequence[Page] | None = None) -> list[Run]:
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
        assert call.slot is not None
        words = call.slot.text.replace("::text", "").replace("text()", "").replace("contains(@class", "")
        return Hints.of([*names, words])

    @functools.cached_property
    def marks(self) -> list[Mark]:
        """The titles of items, and the links to them, on pages that are not an item's own."""
        trees = [tree for tree, owner in self.owners.items() if tree is not None and owner is None]
        known: list[Mark] = []
        for tree in trees:
            known += [(node, item) for node in tree.links if (item := self.baseline.at(node.link))]
            # Another item may have had the title that a link has now, so the link counts.
            titles = titles_on(tree, self.baseline).items()
            known += [(node, item) for node, item in titles if not self._is_in_known_link(node)]
        shapes = {shape_of(node.link) for node, _ in known if node.link is not None}
        marked = {node for node, _ in known}
        others = {url for page in self.pages for url in (page.url, page.next_page)}
        new = [
            (node, node.link)
            for tree in trees
            for node in tree.links
            if node.link and node not in marked and node.link not in others and shape_of(node.link) in shapes
        ]
        marks = without_frame([*known, *new], len(trees))
        return sorted(marks, key=lambda mark: number_of(mark[0]))

    def _is_in_known_link(self, title: Node) -> bool:
        near = (title, *title.children[:1], title.parent)
        return any(self.baseline.at(each.link) for each in near if each is not None)

    @functools.cached_property
    def link_values(self) -> dict[str, float]:
        """What it is worth to request each link to an item."""
        links = [(node.link, what) for node, what in self.marks if node.link]
        return {url: NEW_ITEM for url, _ in links} | {url: 1.0 for url, what in links if what != url}

    @functools.cached_property
    def _marks_by_node(self) -> dict[Node, list[OldItem | str]]:
        held: dict[Node, list[OldItem | str]] = {}
        for node, what in self.marks:
            for ancestor in node.lineage():
                held.setdefault(ancestor, []).append(what)
        return held

    def items_in(self, node: Node) -> list[OldItem | str]:
        """The items that an element is about."""
        if (owner := self.owners.get(node.tree)) is not None:
            return [owner]
        return list(dict.fromkeys(self._marks_by_node.get(node, ())))


def calls_by_slot(runs: Iterable[Run]) -> dict[Slot, list[Call]]:
    calls: dict[Slot, list[Call]] = {}
    for call in (call for run in runs for call in run.calls):
        if call.slot is not None:
            calls.setdefault(call.slot, []).append(call)
    return calls


def scopes_of(calls: Iterable[Call]) -> list[Node]:
    return list(dict.fromkeys(call.scope for call in calls))
