"""Finding an old item's page by its title, where the URL has changed beyond recognition or was never kept."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict

from ..._core import urls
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
    linked = {baseline.at(node.link) for node in tree.links}
    layouts: dict[object, dict[Node, OldItem]] = defaultdict(dict)
    for node, item in titles_on(tree, baseline).items():
        layouts[layout_of(node)][node] = item
    for titles in layouts.values():
        # A lone title that is no link may be the page's own heading, with any link beside it.
        is_listing = len(set(titles.values())) >= _FEWEST_ROWS
        nodes = list(titles)
        near = {node: _links_near(node, nodes, is_listing) for node in nodes}
        # A link that several rows have is to a category or an author.
        counts = Counter(url for links in near.values() for url in {each.link for each in links})
        for title, links in near.items():
            url = _own_link(title, [each for each in links if counts[each.link] == 1])
            if url is not None and titles[title] not in linked:
                baseline.note_address(url, titles[title])


def _links_near(title: Node, titles: list[Node], is_listing: bool) -> list[Node]:
    """Those in the largest element around the title that holds no other row."""
    row = title
    for node in itertools.islice(title.lineage(), _MOST_LEVELS):
        if len(node.among(titles)) > 1 or (not is_listing and node.folded_length > title.folded_length):
            break
        row = node
    site = urls.site_of(title.tree.response.url)
    return [node for node in row.among(row.tree.links) if urls.site_of(node.link or "") == site]


def _own_link(title: Node, links: list[Node]) -> str | None:
    """The link on the title, or else on a picture, or else the only one. Any other may be a button."""
    on_title = [each for each in links if each.holds(title) or title.holds(each)]
    on_picture = [each for each in links if each.among(each.tree.by_tag["img"])]
    urls = {each.link for each in on_title or on_picture or links}
    return urls.pop() if len(urls) == 1 else None
