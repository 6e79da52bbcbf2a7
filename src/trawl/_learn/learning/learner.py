"""From examples to a spider, and to what it gives on the pages that were looked at."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from ..._browser.session import BrowserSession
from ..._core import urls
from ..._core.config import CrawlConfig
from ..._core.request import DEFAULT_SESSION, Request
from ..._http.session import SessionManager
from ..._page.data.paging.addresses import page_number
from ..._page.response import Response
from ..._spider.spider import Spider
from ..selectors.spots import spots_of
from ..selectors.tree import Tree
from ..site import SiteReaders, search
from ..values import folded, single_spaced
from .data_paths import places_of
from .examples import Example, LearningError, texts_of
from .fields import Choice, Fields
from .listings import DataRows, Item, Rows, find_data_rows, find_rows, is_subject, pager_for
from .neighbours import Neighbours, Pages
from .program import Plan, write_spider

_PER_HOST = 2
_LONGEST_QUOTE = 150


class Learnt(NamedTuple):
    """A spider, and what running it has shown."""

    code: str
    is_listing: bool
    items: list[dict[str, Any]]  # from the examples' pages and the others
    pages: int  # how many those are
    remarks: list[str]


class _Visitor(Spider):
    name = "learn"

    def parse(self, response: Response) -> None:
        """The learner reads the pages itself."""


async def learn(
    examples: Sequence[Example],
    *,
    start: str | None = None,
    name: str | None = None,
    config: CrawlConfig | None = None,
    sessions: SessionManager | None = None,
) -> Learnt:
    """Raises `LearningError` if a page cannot be had, or lacks a value."""
    start = None if start is None else urls.absolute(start)
    named = [*(example.url for example in examples), *filter(None, [start])]
    config = attrs.evolve(config or CrawlConfig(), per_host=_PER_HOST)
    spider = _Visitor(start_urls=named, config=config)

    def work(sites: SiteReaders) -> Learnt:
        texts = [text for each in examples for value in each.fields.values() for text in texts_of(value)]
        pages = Pages(sites.open(spider, {}, sessions, Request(named[0])), texts)
        plan, trees = _Learner(pages, examples, start).plan(name or _name_for(named[0]))
        return _tried(attrs.evolve(plan, browser=_browser_of(sessions)), trees, examples)

    return await search(work)


class _Learner:
    def __init__(self, pages: Pages, examples: Sequence[Example], start: str | None) -> None:
        self._pages = pages
        self._fields = Fields()
        self._items = _with_one_type([Item(pages.named(each.url), each.fields) for each in examples])
        self._trees = list(dict.fromkeys(item.tree for item in self._items))
        self._start = None if start is None else pages.named(start)

    def plan(self, name: str) -> tuple[Plan, list[Tree]]:
        """The plan, and the pages on which it gives items."""
        if problems := [each for item in self._items for each in self._absent(item)]:
            raise LearningError("\n".join(problems))
        rows = self._rows(self._trees)
        if rows is None and len(self._trees) < len(self._items):
            raise LearningError("Several examples are on one page, but no kind of row holds each of them.")
        return self._for_details(name) if rows is None else self._for_listing(name, rows)

    def _rows(self, trees: Sequence[Tree]) -> Rows | DataRows | None:
        if len(self._trees) == len(self._items) and is_subject(self._items[0]):
            return None
        return find_rows(self._items, trees, self._fields) or find_data_rows(self._items[0], self._fields)

    def _for_listing(self, name: str, rows: Rows | DataRows) -> tuple[Plan, list[Tree]]:
        starts = self._trees if self._start is None else [self._start]
        listing = self._pages.listing(starts[0])
        trees = list(dict.fromkeys([*self._trees, *listing]))
        if len(trees) > len(self._trees):
            rows = self._rows(trees) or rows
        if isinstance(rows, Rows) and not rows.path.select(starts[0].root):
            raise LearningError(f"{urls.shown(starts[0].response.url)} has no rows like the example's.")
        return _plan(name, starts, rows, listing), trees

    def _for_details(self, name: str) -> tuple[Plan, list[Tree]]:
        neighbours = Neighbours(self._pages, self._items)
        listing, links = [], None
        if self._start is None:
            neighbours.look_around()
        else:
            listing = self._pages.listing(self._start)
            if (links := neighbours.links_on(listing)) is None:
                raise LearningError(
                    f"{urls.shown(self._start.response.url)} links to no page like the example's. "
                    "Start from a page that lists such pages."
                )
        self._fields.find_subject(*self._items[0])
        names = dict.fromkeys(field for item in self._items for field in item.fields)
        choices = {field: self._choice(field, neighbours.trees) for field in names}
        plan = _plan(name, listing[:1] or self._trees, choices, listing)
        return attrs.evolve(plan, links=links), [*self._trees, *neighbours.trees]

    def _choice(self, name: str, others: Sequence[Tree]) -> Choice:
        samples = [(item.tree.root, item.fields[name]) for item in self._items if name in item.fields]
        choice = self._fields.choose(name, samples, [tree.root for tree in others])
        if choice is None:
            scope, value = samples[0]
            text = texts_of(value)[0]
            raise LearningError(
                f"No selector gives just {_quoted(text)} for {name!r}.{_nearest(text, scope.tree)}"
            )
        return choice

    def _absent(self, item: Item) -> Iterator[str]:
        for name, value in item.fields.items():
            text = next((each for each in texts_of(value) if not self._has(item.tree, each)), None)
            if text is not None:
                page = urls.shown(item.tree.response.url)
                yield f"The value of {name!r}, {_quoted(text)}, is not on {page}.{_nearest(text, item.tree)}"

    def _has(self, tree: Tree, text: str) -> bool:
        if folded(text) in tree.folded or spots_of(text, tree.root):
            return True
        return any(places_of(text, data) for _, data in self._fields.data_of(tree))


def _with_one_type(items: list[Item]) -> list[Item]:
    """A field that is a list in one example is a list in all."""
    lists = {name for item in items for name, value in item.fields.items() if isinstance(value, list)}
    return [
        Item(tree, {name: texts_of(value) if name in lists else value for name, value in fields.items()})
        for tree, fields in items
    ]


def _plan(name: str, starts: Sequence[Tree], items: Any, listing: Sequence[Tree]) -> Plan:
    has_pages = any(page.response.next_page() for page in listing)
    return Plan(
        name=name,
        start_urls=[urls.without_secrets(tree.response.url) for tree in starts],
        items=items,
        has_pages=has_pages,
        pager=pager_for(listing) if has_pages else None,
    )


def _tried(plan: Plan, trees: Sequence[Tree], examples: Sequence[Example]) -> Learnt:
    """Run the code as it is written, so that what is shown is what the user will get."""
    code = write_spider(plan)
    module: dict[str, Any] = {"__name__": "learnt"}
    exec(compile(code, "learnt spider", "exec"), module)
    spider = next(each for each in module.values() if isinstance(each, type))()
    items: list[dict[str, Any]] = []
    for response in (tree.response for tree in trees):
        try:
            items += spider.parse_item(response)
        except (TypeError, ValueError) as error:  # A page's data may have another shape than the example's.
            raise LearningError(
                f"The spider would fail on {urls.shown(response.url)}: {error}. Add that page as an example."
            ) from None
    is_listing = isinstance(plan.items, Rows | DataRows)
    remarks = [*_remarks(items, examples), *_about_the_start(plan.start_urls[0], is_listing=is_listing)]
    return Learnt(code, is_listing, items, len(trees), remarks)


def _about_the_start(url: str, *, is_listing: bool) -> Iterator[str]:
    if "=***" in url:
        yield "A secret in the start URL is written as ***. Put it back before you run the spider."
    if is_listing and (page_number(url) or 0) > 1:
        yield "The spider starts in the middle of the listing. Give its first page as the start."


def _remarks(items: list[dict[str, Any]], examples: Sequence[Example]) -> Iterator[str]:
    def key(value: Any) -> list[str]:
        return sorted(filter(None, (folded(str(each or "")) for each in _as_list(value))))

    for name in dict.fromkeys(name for example in examples for name in example.fields):
        given = [key(item[name]) for item in items]
        if any(key(each.fields[name]) not in given for each in examples if name in each.fields):
            yield f"No selector gives exactly the example of {name!r}, so the spider has the nearest one."
        if empty := given.count([]):
            yield f"{name!r} is empty in {empty} of {len(items)} items. If that is wrong, add an example."


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _nearest(text: str, tree: Tree) -> str:
    texts = {single_spaced(node.text) for node in tree.nodes if 0 < node.folded_length <= 2 * len(text) + 40}
    texts.update(
        each for node in tree.nodes for each in node.attributes.values() if "//" in text and "/" in each
    )
    likeness = functools.partial(difflib.SequenceMatcher, None, text[:_LONGEST_QUOTE].casefold())
    rough = sorted(sorted(texts), key=lambda each: -likeness(each[:_LONGEST_QUOTE].casefold()).quick_ratio())
    best = max(rough[:200], key=lambda each: likeness(each[:_LONGEST_QUOTE].casefold()).ratio(), default=None)
    has_little_text = len(tree.folded) < 500 and tree.by_tag["script"] and not tree.response.rendered
    hint = " If scripts fill the page in, pass --render." if has_little_text else ""
    return hint if best is None else f" The nearest text is {_quoted(best)}.{hint}"


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def _name_for(url: str) -> str:
    name = urls.hostname(urls.site_of(urls.bare(url))).partition(".")[0]
    return name if name[0].isalpha() else "site"


def _browser_of(sessions: SessionManager | None) -> dict[str, str | bool] | None:
    session = None if sessions is None else sessions[DEFAULT_SESSION]
    if not isinstance(session, BrowserSession):
        return None
    given = {"if_needed": session.if_needed, "wait_for": session.wait_for}
    return {name: value for name, value in given.items() if value}
