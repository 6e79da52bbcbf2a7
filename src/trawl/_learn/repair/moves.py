"""Finding an old item's page by its title, where the URL has changed beyond recognition or was never kept."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..addresses import is_action, site_of
from ..selectors.cover import layout_of
from ..selectors.tree import Node, Tree
from .baseline import LONGEST_KEY, Baseline, OldItem

_FEWEST_ROWS = 3
_MOST_LEVELS = 4


def titles_on(tree: Tree, baseline: Baseline) -> dict[Node, OldItem]:
    named = (
        (node, baseline.named(node.folded)) for node in tree.nodes if 0 < node.folded_length <= LONGEST_KEY
    )
    return {node: item for node, item in named if item is not None}


def note_moves(tree: Tree, baseline: Baseline) -> None:
    """Tell the baseline where the rows of a listing lead."""
    layouts: dict[object, dict[Node, OldItem]] = defaultdict(dict)
    for node, item in titles_on(tree, baseline).items():
        layouts[layout_of(node)][node] = item
    for titles in layouts.values():
        # A lone title that is no link may be the page's own heading, with any link beside it.
        is_listing = len(set(titles.values())) >= _FEWEST_ROWS
        nodes = list(titles)
        near = {node: list(_links_near(node, nodes, is_listing)) for node in nodes}
        # A link that several rows have is to a category or an author.
        counts = Counter(url for links in near.values() for url in set(links))
        for node, links in near.items():
            if url := next((each for each in links if counts[each] == 1), None):
                baseline.note_address(url, titles[node])


def _links_near(title: Node, titles: list[Node], is_listing: bool) -> Iterator[str]:
    """The nearest first, up to the element that also holds another row."""
    site = site_of(title.tree.response.url)
    for node in itertools.islice(title.lineage(), _MOST_LEVELS):
        if len(node.among(titles)) > 1 or (not is_listing and node.folded_length > title.folded_length):
            return
        links = (each.link for each in node.among(node.tree.links))
        yield from (url for url in links if url and site_of(url) == site and not is_action(url))
