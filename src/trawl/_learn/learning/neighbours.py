"""Finding a few more pages like the example's, and the links that lead to such pages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..._core import urls
from ..._core.errors import FetchError
from ..._core.request import Request
from ..._page.links import is_media
from ..addresses import folders_above, is_action, shape_of
from ..selectors.cover import covers, layout_of, link_worth, without_boilerplate
from ..selectors.names import Hints, is_generated
from ..selectors.spots import spots_of
from ..selectors.tree import Node, Tree
from ..site import SiteReader, fetch_all
from .examples import LearningError, texts_of
from .listings import Item

MOST_PAGES = 25  # besides those that the user has named
_NEIGHBOURS = 5
_LISTING_PAGES = 5
_MOST_GROUPS = 4


class Pages:
    """Fetches pages as trees, up to the limit."""

    def __init__(self, site: SiteReader, texts: Sequence[str]) -> None:
        self._site = site
        self._texts = texts  # of the examples
        self._trees: dict[str, Tree | None] = {}
        self._left = MOST_PAGES

    def named(self, url: str) -> Tree:
        """A page that the user has named, without which nothing can be learnt."""
        (outcome,) = fetch_all(self._site.fetch, [Request(url)])
        if isinstance(outcome, FetchError):
            raise LearningError(f"{urls.shown(url)} could not be fetched. {outcome}")
        if outcome.kind != "html":
            raise LearningError(f"{urls.shown(url)} is not an HTML page, but {outcome.kind}.")
        tree = self._trees.get(outcome.url) or Tree(outcome, self._texts)
        self._trees[outcome.url] = self._trees[url] = tree
        return tree

    def found(self, links: Sequence[str]) -> list[Tree]:
        """Those of the pages that can be had."""
        new = [url for url in dict.fromkeys(links) if url not in self._trees and not is_action(url)]
        new = new[: self._left]
        self._left -= len(new)
        for url, outcome in zip(new, fetch_all(self._site.fetch, list(map(Request, new))), strict=True):
            if isinstance(outcome, FetchError) or outcome.kind != "html":
                self._trees[url] = None
            else:
                self._trees[url] = self._trees.get(outcome.url) or Tree(outcome)
        return list(dict.fromkeys(filter(None, map(self._trees.get, links))))

    def listing(self, first: Tree) -> list[Tree]:
        """The first pages of a listing."""
        pages = [first]
        while len(pages) < _LISTING_PAGES and (url := pages[-1].response.next_page()):
            more = self.found([url]) if urls.site_of(url) == urls.site_of(first.response.url) else []
            if not more or more[0] in pages:
                break
            pages += more
        return pages


class Neighbours:
    """The pages that are like an example's detail page."""

    def __init__(self, pages: Pages, items: Sequence[Item]) -> None:
        self.trees: list[Tree] = []
        self._pages = pages
        self._items = items
        self._shapes = {shape_of(item.tree.response.url) for item in items}
        self._signatures = [_signatures(item) for item in items]

    def look_around(self) -> None:
        """Follow the example page's own links, and then those of the pages above it."""
        self._follow([item.tree for item in self._items])
        for url in folders_above(self._items[0].tree.response.url):
            if len(self.trees) < _NEIGHBOURS - 1:
                self._follow(self._pages.found([url]))

    def links_on(self, listing: Sequence[Tree]) -> str | None:
        """A selector for a listing's links to such pages."""
        links = self._follow(listing, tries_other_shapes=True)
        if not self.trees and len({node.link for node in links}) <= 1:
            return None
        own = [
            node for node, _ in without_boilerplate([(node, node.link) for node in links], len(listing))
        ] or links
        values = {node.link or "": 0.0 for node in links} | {node.link or "": 1.0 for node in own}
        seeds = [(node, node.tree.root) for node in own]
        roots = [page.root for page in listing]
        return covers(roots, seeds, link_worth(values), Hints.of(["title", "row"]))[0].css()

    def _follow(self, sources: Sequence[Tree], *, tries_other_shapes: bool = False) -> list[Node]:
        """Try a link of each group, and give the links of the groups that lead to such pages."""
        accepted: list[Node] = []
        own = {item.tree.response.url for item in self._items}
        for group in self._groups(sources, tries_other_shapes)[: _MOST_GROUPS * (1 + 3 * tries_other_shapes)]:
            links = list(dict.fromkeys(node.link or "" for node in group))
            others = [url for url in links if url not in own]
            is_known = len(others) < len(links) and len(links) > 2
            if is_known or not others or self._keep(others[-1:]) or self._keep(others[:1]):
                accepted += group
                room = max(0, _NEIGHBOURS - len(self.trees))
                self._keep(others[:: max(1, len(others) // _NEIGHBOURS)][:room])
            if len(self.trees) >= _NEIGHBOURS and not tries_other_shapes:
                break
        return accepted

    def _groups(self, sources: Sequence[Tree], tries_other_shapes: bool) -> list[list[Node]]:
        """Links that have the same place in the layout and the same kind of URL, the most promising first."""
        site = urls.site_of(self._items[0].tree.response.url)
        skipped = {url for each in sources for url in (each.response.url, each.response.next_page())}
        groups: dict[object, list[Node]] = {}
        for node in (node for source in sources for node in source.links if node.tag == "a"):
            url = node.link or ""
            if urls.site_of(url) == site and url not in skipped and not is_media(url):
                groups.setdefault((layout_of(node), shape_of(url)), []).append(node)

        def promise(group: list[Node]) -> tuple[bool, int]:
            return shape_of(group[0].link or "") in self._shapes, len({node.link for node in group})

        ranked = sorted(groups.values(), key=promise, reverse=True)
        alike = [group for group in ranked if promise(group)[0]]
        # Where the first folder is a category, one listing has links of many shapes.
        beside = {layout_of(group[0]) for group in alike if _are_titles(group)}
        others = [group for group in ranked if not promise(group)[0] and _are_titles(group)]
        alike += [group for group in others if tries_other_shapes and layout_of(group[0]) in beside]
        return alike or (ranked if tries_other_shapes else [])

    def _keep(self, links: Sequence[str]) -> bool:
        alike = [tree for tree in self._pages.found(links) if self._is_alike(tree)]
        own = [item.tree for item in self._items]
        self.trees += [tree for tree in alike if tree not in self.trees and tree not in own]
        return bool(alike)

    def _is_alike(self, tree: Tree) -> bool:
        """Whether it has the elements that hold the example's values, and about as many of each."""
        counts = Counter(map(_signature, tree.nodes))
        for item, signatures in zip(self._items, self._signatures, strict=True):
            if not signatures:
                return shape_of(tree.response.url) == shape_of(item.tree.response.url)
            held = sum(
                any(0 < counts[signature] <= most for signature, most in field.items())
                for field in signatures
            )
            if held > len(signatures) / 2:
                return True
        return False


def _are_titles(links: list[Node]) -> bool:
    """Titles differ from row to row, and buttons do not."""
    return all(node.folded_length for node in links) and len({node.folded for node in links}) > len(links) / 2


def _signatures(item: Item) -> list[dict[object, float]]:
    """For each field that the page shows, what its elements look like, and how many a page may have."""
    counts = Counter(map(_signature, item.tree.nodes))
    fields = []
    for value in item.fields.values():
        spots = spots_of(texts_of(value)[0], item.tree.root)
        shown = [spot.node for spot in spots if spot.node.tag not in ("meta", "title", "link")][:6]
        slack = 1.5 if isinstance(value, str) else 1000
        fields.append({_signature(node): slack * counts[_signature(node)] + 1 for node in shown})
    return list(filter(None, fields))


def _signature(node: Node) -> object:
    parent = node.parent or node
    return tuple(
        (each.tag, next((n for n in each.classes if not is_generated(n)), "")) for each in (node, parent)
    )
