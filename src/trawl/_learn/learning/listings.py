"""Whether an example is one row of a listing, and how to find the other rows and the next page."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from statistics import mean, median
from typing import Any, NamedTuple

import jmespath

from ..selectors.cover import covers, layout_of
from ..selectors.names import Hints, cost_of_place, names_of
from ..selectors.paths import Path
from ..selectors.proposals import paths_to
from ..selectors.spots import spots_of
from ..selectors.tree import Node, Tree
from ..values import folded, likeness, single_spaced
from .data_paths import DataPath, Source, expression_for, places_of
from .examples import Value, texts_of
from .fields import Choice, Fields

_MOST_LEVELS = 5  # between the smallest element that holds the example, and its row
_TELLING_LENGTH = 25
_BESIDE_THE_CONTENT = re.compile(r"\b(?:aside|nav)\b|footer|sidebar|ticker|marquee|widget|slide", re.I)
_MOST_SPOTS = 12
_MOST_PATHS = 120
_MOST_ROW_SETS = 8
_MOST_OTHER_ROWS = 40


class Rows(NamedTuple):
    """A listing in a page's elements."""

    path: Path
    fields: dict[str, Choice]
    merit: float


class DataRows(NamedTuple):
    """A listing in a page's scripts."""

    source: Source
    expression: str
    fields: dict[str, DataPath]


class Item(NamedTuple):
    """An example on its page."""

    tree: Tree
    fields: dict[str, Value]


def is_subject(item: Item) -> bool:
    """Whether the page is about this item, as its title shows. A menu may then list it among others."""
    response = item.tree.response
    titles = response.css("title::text, meta[property='og:title']::attr(content)").getall()
    values = [folded(value) for value in item.fields.values() if isinstance(value, str)]
    # A listing's title may well name the author or the category that all its rows have.
    key = max(values, key=lambda value: len(value) * (not value.startswith("http")), default="")
    if [node.folded for node in item.tree.by_tag["h1"]] == [key]:
        return True
    # Either may be cut short.
    return len(key) > 3 and any(key[:_TELLING_LENGTH] in folded(title) for title in titles)


def find_rows(items: Sequence[Item], pages: Sequence[Tree], fields: Fields) -> Rows | None:
    """`pages` are the listing's pages, with those of the examples."""
    hints = Hints.of(["row"], _all_texts(items[0]))
    options: dict[tuple[Node, ...], tuple[float, Path, float]] = {}
    for row, key in _possible_rows(items[0]):
        counterparts = [_counterparts(key, row, page) for page in pages]
        if sum(map(len, counterparts)) < 2:
            continue
        for path in paths_to(row, row.tree.root, hints, _MOST_PATHS):
            if path.steps[-1][0] == "+":  # It would lose the first row.
                continue
            found = [path.select(page.root) for page in pages]
            # A row that is only a link leaves no room for the next field that its user will want.
            cost = path.cost + cost_of_place(row, row.tree.root, hints) + 1.5 * (row is key)
            rows = tuple(itertools.chain(*found))
            if rows not in options or cost < options[rows][0]:
                options[rows] = cost, path, _promise(found, counterparts, _prominence(row, items[0]))
    likely = sorted((each for each in options.values() if each[2]), key=lambda each: each[0] / 20 - each[2])
    tried = (_with_fields(path, cost, items, pages, fields) for cost, path, _ in likely[:_MOST_ROW_SETS])
    return max(filter(None, tried), key=lambda rows: rows.merit, default=None)


def _possible_rows(item: Item) -> Iterator[tuple[Node, Node]]:
    """Elements that hold the whole example, each with the element that has its longest value."""
    first, *others = sorted(_all_texts(item), key=len, reverse=True)
    root, seen = item.tree.root, set[Node]()
    places = [[spot.node for spot in spots_of(text, root)] for text in others]
    for spot in spots_of(first, root)[:_MOST_SPOTS]:
        holders = (node for node in spot.node.lineage() if all(any(map(node.holds, each)) for each in places))
        for node in itertools.islice(holders, _MOST_LEVELS):
            if node not in seen and node.tag not in ("html", "head", "body", "meta"):
                seen.add(node)
                yield node, spot.node


def _counterparts(key: Node, row: Node, page: Tree) -> list[Node]:
    """The elements that stand in their row as `key` does in its own."""
    depth = len(list(key.lineage(row)))
    found = []
    for node in page.by_tag[key.tag]:
        chain = list(itertools.islice(node.lineage(), depth))
        is_alike = len(chain) == depth and all(map(_have_one_role, chain, key.lineage()))
        if is_alike and _kinship(chain[-1], row):
            found.append(node)
    return found


def _have_one_role(one: Node, other: Node) -> bool:
    """A class that only one of them has may mark a state, such as "new"."""
    share_a_class = not set(one.classes).isdisjoint(other.classes)
    return one.tag == other.tag and (share_a_class or not (one.classes and other.classes) or one.tag == "tr")


def _kinship(row: Node, example: Node) -> float:
    """What a row is worth. A featured one stands somewhere else, but so does a teaser or a menu's entry."""
    near = zip(itertools.islice(row.lineage(), 3), example.lineage(), strict=False)
    if layout_of(row)[1:] == layout_of(example)[1:] and all(itertools.starmap(_have_one_role, near)):
        return 1.0
    shares_a_name = row.tag == "article" or not set(row.classes).isdisjoint(example.classes)
    return 0.3 if row.tag == example.tag and shares_a_name and row.children else 0.0


def _promise(found: list[list[Node]], counterparts: list[list[Node]], prominence: float) -> float:
    """A quick guess at how good these rows are. It is 0 if they cannot be a listing's."""
    if any(one.holds(other) for rows in found for one, other in itertools.pairwise(rows)):
        return 0.0
    filled = [
        sum(bool(row.among(keys)) for row in rows) for rows, keys in zip(found, counterparts, strict=True)
    ]
    share = sum(filled) / sum(map(len, found))
    return 3 * share + math.log1p(prominence * sum(filled)) if max(filled) > 1 and share > 0.6 else 0.0


def _with_fields(
    path: Path, cost: float, items: Sequence[Item], pages: Sequence[Tree], fields: Fields
) -> Rows | None:
    rows = [row for page in pages for row in path.select(page.root)]
    found = (next((row for row in rows if _holds(row, item)), None) for item in items)
    own = [row for row in found if row is not None]
    if len(own) < len(items):
        return None
    others = [row for row in rows if row not in own]
    others = others[:: len(others) // _MOST_OTHER_ROWS + 1]
    choices = {}
    for name in dict.fromkeys(name for item in items for name in item.fields):
        samples = [
            (row, item.fields[name]) for row, item in zip(own, items, strict=True) if name in item.fields
        ]
        if (choice := fields.choose(name, samples, others)) is None:
            return None
        choices[name] = choice
    read = [{name: fields.value(choice, row) for name, choice in choices.items()} for row in rows]
    # A row that is no item counts against, and so does one that a sidebar repeats.
    qualities = [_quality(each, items[0]) for each in read]
    if median(qualities) < 0.5:  # These are rows of another kind, such as a product's specifications.
        return None
    worths: dict[str, float] = {}
    for each, row, quality in zip(read, rows, qualities, strict=True):
        if any(each.values()) and (kinship := _kinship(row, own[0])):
            worths.setdefault(repr(each), kinship * quality)
    good, bad = _prominence(own[0], items[0]) * sum(worths.values()), len(rows) - len(worths)
    if len(rows) - bad <= len(pages) or bad > len(rows) / 3:
        return None
    return Rows(path, choices, good - bad - (cost + mean(each.cost for each in choices.values())) / 8)


def _prominence(row: Node, item: Item) -> float:
    """A ticker or a list of recent posts may repeat the example among more rows than the listing has."""
    around = [each for each in row.lineage() if each.folded_length < row.tree.root.folded_length / 2]
    names = " ".join(name for each in around for name in (each.tag, *names_of(each)))
    is_bare = row.folded_length < sum(len(folded(text)) for text in _all_texts(item)) + 10
    return (0.2 if _BESIDE_THE_CONTENT.search(names) else 1.0) * (0.5 if is_bare else 1.0)


def _holds(row: Node, item: Item) -> bool:
    return row.tree is item.tree and all(spots_of(text, row) for text in _all_texts(item))


def _quality(read: dict[str, Value | None], example: Item) -> float:
    """From 0 to 1, how much a row's values look like the example's. The longest one matters most."""

    def quality(name: str) -> float:
        wanted = texts_of(example.fields[name])[0]
        return max(
            (likeness(single_spaced(each), wanted) for each in texts_of(read[name]) if each.strip()),
            default=0,
        )

    key = max(example.fields, key=lambda name: len(texts_of(example.fields[name])[0]))
    return min(1.0, 0.6 * quality(key) + 0.6 * mean(map(quality, example.fields)))


def _all_texts(item: Item) -> list[str]:
    return [text for value in item.fields.values() for text in texts_of(value)[:3]]


def find_data_rows(item: Item, fields: Fields) -> DataRows | None:
    """An array of which one member holds the whole example."""
    for source, data in fields.data_of(item.tree):
        for keys in places_of(max(_all_texts(item), key=len), data):
            for at in reversed([at for at, key in enumerate(keys) if isinstance(key, int)]):
                expression = expression_for(keys[: at + 1], [at])
                rows = jmespath.search(expression, data) or []
                paths = _paths_in(jmespath.search(expression_for(keys[: at + 1], []), data), item)
                if paths and sum(all(path.value(row) for path in paths.values()) for row in rows) > 1:
                    return DataRows(source, expression, paths)
    return None


def _paths_in(row: Any, item: Item) -> dict[str, DataPath] | None:
    paths = {}
    for name, value in item.fields.items():
        keys = next(filter(None, places_of(texts_of(value)[0], row)), None)
        if keys is None:
            return None
        indexes = [at for at, key in enumerate(keys) if isinstance(key, int)]
        paths[name] = DataPath(expression_for(keys, indexes[-1:] if isinstance(value, list) else []))
    return paths


def pager_for(pages: Sequence[Tree]) -> str | None:
    """A selector for the link to the next page, if one says plainly that that is what it is."""
    nexts = [page.response.next_page() for page in pages]
    seeds = [
        (node, page.root)
        for page, url in zip(pages, nexts, strict=True)
        for node in page.links
        if node.link == url
    ]

    def worth(found: list[list[Node]]) -> float:
        pairs = zip(found, nexts, strict=True)
        return float(all({node.link for node in nodes} == {url} - {None} for nodes, url in pairs))

    best = covers([page.root for page in pages], seeds, worth, Hints.of(["next"]), by_own_text=True)[:1]
    return next((each.css() for each in best if each.merit > 0.8 and "next" in each.css().lower()), None)
