"""Mending the selectors for links: those to items, to the next page and to other listings.

No link is followed to see what it is. It must lead to a page that the good crawl knew, have an old item's
title, or be the next page.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable

from ..._core import urls
from ..._core.request import Request
from ..addresses import is_action, shape_of, slug_of
from ..selectors.cover import Cover, covers, link_worth
from ..selectors.tree import Node, Tree
from .group import NEW_ITEM, Change, Group, Past, Patch, calls_by_literal, scopes_of
from .harness import CallbackPage, Run
from .source import StringLiteral
from .tracing import Call

_MOST_TRIED = 25
_PAGER_WORDS = re.compile(r"next|older|pag(?:er|in|e-?n)|load-?more|[\u00bb\u203a\u27e9\u2192]", re.I)


def mend_links(group: Group, patch: Patch) -> Patch:
    for literal, calls in calls_by_literal(group.run(patch.swaps)).items():
        part = None if literal.number in patch.changes else part_of(group, patch, literal, calls)
        if part == "next page":
            patch = _mended_pager(group, patch, calls)
        elif part == "links":
            patch = _mended_links(group, patch, calls)
    return patch


def part_of(group: Group, patch: Patch, literal: StringLiteral, calls: list[Call]) -> str | None:
    """If the literal decides which links are followed, this is "links" or "next page"."""
    call = calls[0]
    if call.form.gives in ("text", "all text") or is_container(group, patch, literal, call):
        return None
    pages = [page for page in group.pages if page.tree is call.scope.tree]
    links = [node for node in call.scope.tree.links if node.tag == "a"]
    mentioned = [node for node, _ in group.mentions if node.tree is call.scope.tree and node.link]
    nexts = [node for node in links if node.link == pages[0].next_page]
    # The callback may leave out some links, or have them from another selector too.
    probes = [*mentioned[:2], *nexts[:1], *links[:2], *links[-2:], *links[:: len(links) // 6 + 1]]
    requested: dict[str | None, list[Request]] = {}
    for node in {node.link: node for node in probes}.values():
        given = node.element if call.form.gives == "element" else node.attributes["href"]
        runs = group.run({**patch.swaps, literal.number: (given,)}, pages)
        requested[node.link] = [request for run in runs for request in run.requests]
    counts = Counter(
        url for each in requested.values() for url in {urls.bare(request.url) for request in each}
    )
    for link, requests in requested.items():
        # A link that is requested whatever the literal gives is another selector's.
        own = [each for each in requests if urls.bare(each.url) == link and counts[link] == 1]
        if own:
            is_same_callback = group.callback_of(own[0]) == pages[0].callback
            return "next page" if _is_pager(group, literal, calls, is_same_callback) else "links"
    return None


def is_container(group: Group, patch: Patch, literal: StringLiteral, call: Call) -> bool:
    """Whether further selectors are run on what this one gives."""
    if call.form.gives != "element" or call.form.wrapper:
        return False
    pages = [page for page in group.pages if page.tree is call.scope.tree]
    runs = group.run({**patch.swaps, literal.number: (call.scope.element,)}, pages)
    return any(each.parent == literal and each.literal is not None for run in runs for each in run.calls)


def _is_pager(group: Group, literal: StringLiteral, calls: list[Call], is_same_callback: bool) -> bool:
    past = group.pasts.get(literal.number, Past())
    if past.links:
        return past.was_pager
    if _PAGER_WORDS.search(f"{literal.text} {literal.name}"):
        return True
    return is_same_callback and calls[0].scope.parent is None and not _is_for_items(group)


def _is_for_items(group: Group) -> bool:
    """Whether one callback reads both the listings and the items' own pages."""
    return any(group.owners.values())


def _mended_pager(group: Group, patch: Patch, calls: list[Call]) -> Patch:
    """Each page must lead to its own next one. That another page also links there may be chance."""
    nexts = {page.tree: page.next_page for page in group.pages if not is_action(page.next_page or page.url)}
    scopes = scopes_of(calls)
    fixed = [_requested([run]) for run in group.run({**patch.swaps, _number(calls): ()})]

    def worth_of_links(tree: Tree | None, links: set[str | None]) -> float:
        wanted = nexts.get(tree)
        others = [url for url in links if url != wanted]
        # Another page of the same listing does no harm, but says less clearly what is meant.
        strays = sum(not any(_is_other_page(url, page) for page in group.pages) for url in others)
        return (wanted is not None and wanted in links) - 0.1 * bool(others) - strays

    def worth(runs: list[Run]) -> float:
        pairs = zip(runs, fixed, strict=True)
        return sum(worth_of_links(run.page.tree, {*(_requested([run]) - before)}) for run, before in pairs)

    def worth_of_nodes(found: list[list[Node]]) -> float:
        pairs = zip(scopes, found, strict=True)
        return sum(worth_of_links(scope.tree, {node.link for node in nodes}) for scope, nodes in pairs)

    runs = group.run(patch.swaps)
    if all(nexts.get(run.page.tree) in {None, *_requested([run])} for run in runs):
        return patch
    seeds = [
        (node, scope) for scope in scopes for node in _links_in(scope) if node.link == nexts.get(scope.tree)
    ]
    ranked = covers(scopes, seeds, worth_of_nodes, group.hints(calls[0], "next"), by_own_text=True)
    return _best(group, patch, calls, "next page", ranked, worth)


def _mended_links(group: Group, patch: Patch, calls: list[Call]) -> Patch:
    scopes, past = scopes_of(calls), group.pasts.get(_number(calls), Past())
    values = _values(group, past)
    before = _requested(group.run(patch.swaps))
    fixed = _requested(group.run({**patch.swaps, _number(calls): ()}))
    wanted = {
        url for url, value in values.items() if value == 1 and group.baseline.at(url) not in group.reached
    }
    was_precise = bool(past.links) and all(map(group.baseline.at, past.links))
    if wanted <= before and not (was_precise and before - fixed - values.keys()):
        return patch

    def worth(runs: list[Run]) -> float:
        return sum(values.get(url, -1.0) for url in _requested(runs) - fixed)

    seeds = [(node, scope) for scope in scopes for node in _links_in(scope) if values.get(node.link or "")]
    ranked = covers(scopes, seeds, link_worth(values), group.hints(calls[0], "title"))
    return _best(group, patch, calls, "links", ranked, worth)


def _best(
    group: Group,
    patch: Patch,
    calls: list[Call],
    part: str,
    ranked: list[Cover],
    worth: Callable[[list[Run]], float],
) -> Patch:
    """Only a run shows whether the code takes all of a selector's matches or the first."""
    literal, form = calls[0].literal, calls[0].form._replace(attribute="href")
    assert literal is not None

    def merit(tried: Patch) -> float:
        runs = group.run(tried.swaps)
        return worth(runs) - sum(run.error is not None for run in runs)

    best, to_beat = patch, merit(patch) + 0.5
    for cover in ranked[:_MOST_TRIED]:
        if (text := calls[0].text_for(form.query(cover.paths, scopes_of(calls)))) is not None:
            tried = patch.changed(literal, Change(text, part))
            if (its_merit := merit(tried)) > to_beat:
                best, to_beat = tried, its_merit + 0.15
    return best


def _values(group: Group, past: Past) -> dict[str, float]:
    """What it is worth to follow each link. Any other counts against a selector."""
    links = {node.link or "" for page in group.pages if page.tree for node in page.tree.links}
    if not past.links or sum(group.baseline.at(url) is not None for url in past.links) > len(past.links) / 4:
        return {url: 0.0 for url in links if group.baseline.at(url)} | group.link_values
    # These led to other listings, such as those of categories.
    slugs = set(map(slug_of, past.links)) - {""}
    known = {url for url in links if url in past.links or slug_of(url) in slugs}
    shapes = set(map(shape_of, known))
    return {url: NEW_ITEM for url in links if shape_of(url) in shapes} | dict.fromkeys(known, 1.0)


def _is_other_page(url: str | None, page: CallbackPage) -> bool:
    known = [re.sub(r"\d+", "", each) for each in (page.url, page.next_page) if each]
    return url is not None and re.sub(r"\d+", "", url) in known


def _number(calls: list[Call]) -> int:
    assert calls[0].literal is not None
    return calls[0].literal.number


def _links_in(scope: Node) -> list[Node]:
    return scope.among(scope.tree.links)


def _requested(runs: Iterable[Run]) -> set[str]:
    return {urls.bare(request.url) for run in runs for request in run.requests}
