"""Running a spider's callbacks outside the engine: on chosen pages, or in a small crawl of their own."""

from __future__ import annotations

import contextlib
import copy
import json
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import attrs
import trio

from ..._core import urls
from ..._core.errors import ConfigError, FetchError, is_page_error
from ..._core.records.counts import Counts
from ..._core.request import Request
from ..._core.serialise import item_json
from ..._handler.extension import through_hooks
from ..._handler.url_filter import UrlFilter, gives_results
from ..._page.response import Links, Response
from ..._spider.callbacks import flattened
from ..._spider.current_page import CurrentPage
from ..._spider.handler import SpiderHandler
from ..._spider.pages import call_callback
from ..._spider.snapshots import snapshot
from ..._spider.spider import Spider
from ..._store.commits import SpiderData
from ..selectors.tree import Tree
from ..site import Outcome, fetch_all
from .sampling import Queue, Sample
from .source import SpiderSource
from .tracing import Call, Swaps, TracedResponse, Tracer

R = TypeVar("R", bound=Response)
# It gives None for a page that would be one too many.
Fetch: TypeAlias = Callable[[Request], Awaitable[Outcome | None]]
# What the `on_scraped_item` hooks do with an item.
HookEffect: TypeAlias = Literal["keeps", "changes", "drops"]

_MOST_STARTS = 200


@attrs.frozen(eq=False)
class CallbackPage:
    """A response, with the request and the callback that it is for."""

    request: Request
    callback: str
    response: Response
    tree: Tree | None  # if it is HTML
    next_page: str | None
    answers: dict[object, list[Any]]  # of the selectors that have been run on it

    @classmethod
    def of(cls, response: Response) -> CallbackPage:
        tree = Tree(response) if response.kind == "html" else None
        return cls(response.request, "", response, tree, response.next_page(), {})

    @property
    def url(self) -> str:
        return self.response.url


@attrs.define
class Run:
    """What a callback gave on one page. If it raised, this is what it gave until then."""

    page: CallbackPage
    calls: list[Call] = attrs.Factory(list)
    items: list[Any] = attrs.Factory(list)  # in their JSON form
    requests: list[Request] = attrs.Factory(list)
    error: BaseException | None = None


class SampleCrawl(NamedTuple):
    """A crawl of a few pages for each callback."""

    runs: list[Run]
    unvisited: list[str]  # the callback of each request that was not made
    faults: list[tuple[Request, FetchError]]


class Harness:
    """One spider, which is put back as it was before each trial. Its methods are for the search's thread."""

    def __init__(
        self, spider: Spider, source: SpiderSource, page_of: Callable[[Response], CallbackPage]
    ) -> None:
        self.handler = SpiderHandler(spider)
        self._spider = spider
        self._source = source
        self._filter = UrlFilter(self.handler.spec)
        self._item_hooks = self.handler.hooks("on_scraped_item")
        self.hook_effects: set[HookEffect] = set()  # on the items so far
        self._page_of = page_of
        self.starts = trio.from_thread.run(self._start)
        # A callback may skip what it has seen, and must not have seen an earlier trial.
        self._data = {name: copy.deepcopy(value) for name, value in _plain_data(spider).items()}

    def callback_of(self, request: Request) -> str:
        return self.handler.callback_name(request.callback)

    def can_call(self, request: Request) -> bool:
        """A stored request may name a callback that the spider has lost since."""
        try:
            self.callback_of(request)
        except ConfigError:
            return False
        return True

    def skip_item_hooks(self) -> None:
        """Give no further item to `on_scraped_item`."""
        self._item_hooks = []

    def run(self, pages: Sequence[CallbackPage], swaps: Swaps | None, fetch: Fetch) -> list[Run]:
        """Without `swaps`, the callbacks get plain responses and nothing is traced."""
        self._restore()
        return self._run_each(pages, swaps, fetch)

    def pages(self, requests: Sequence[Request], fetch: Fetch) -> list[CallbackPage | FetchError | None]:
        found: list[CallbackPage | FetchError | None] = []
        for request, outcome in zip(requests, fetch_all(fetch, requests), strict=True):
            if isinstance(outcome, Response):
                page = self._page_of(outcome)
                found.append(attrs.evolve(page, request=request, callback=self.callback_of(request)))
            else:
                found.append(outcome)
        return found

    def crawl(self, swaps: Swaps | None, fetch: Fetch, sample: Sample) -> SampleCrawl:
        self._restore()
        crawl, queue = SampleCrawl([], [], []), Queue(self.callback_of, sample)
        queue.add(self.starts)
        while batch := queue.take():
            runs = self._run_each(self._fetched(batch, fetch, crawl, queue), swaps, fetch)
            crawl.runs.extend(runs)
            for run in runs:
                queue.add(list(filter(self._is_followed, run.requests)), run.page.callback)
        crawl.unvisited.extend(map(self.callback_of, queue.passed_over))
        return crawl

    def _fetched(
        self, batch: list[Request], fetch: Fetch, crawl: SampleCrawl, queue: Queue
    ) -> list[CallbackPage]:
        pages = []
        for request, outcome in zip(batch, self.pages(batch, fetch), strict=True):
            if outcome is None:
                crawl.unvisited.append(self.callback_of(request))
            elif isinstance(outcome, FetchError):
                crawl.faults.append((request, outcome))
            elif outcome.url == urls.bare(request.url) or queue.is_new(Request(outcome.url)):
                pages.append(outcome)  # A crawl reads a page once, however many URLs redirect to it.
        return pages

    def _is_followed(self, request: Request) -> bool:
        writes_files = request.save_to is not None or any(
            each.name == "screenshot" for each in request.actions
        )
        is_page = self.handler.spec.is_page(self.callback_of(request))
        return not writes_files and not (is_page and self._filter.skip_reason(urls.bare(request.url), None))

    def _restore(self) -> None:
        for name, value in self._data.items():
            if getattr(self._spider, name) != value:
                setattr(self._spider, name, copy.deepcopy(value))

    def _run_each(self, pages: Sequence[CallbackPage], swaps: Swaps | None, fetch: Fetch) -> list[Run]:
        async def run_each() -> list[Run]:
            return [await self._run(page, swaps, fetch) for page in pages]

        return trio.from_thread.run(run_each)

    async def _start(self) -> list[Request]:
        if not self._source.needs_on_start():
            vars(self._spider)["on_start"] = lambda resuming: None
        await self.handler.run_started(False, SpiderData())
        starts: list[Request] = []
        async with contextlib.aclosing(self.handler.start_requests()) as requests:
            async for request in requests:
                assert isinstance(request, Request)
                starts.append(request)
                if len(starts) == _MOST_STARTS:
                    break
        return starts

    async def _run(self, page: CallbackPage, swaps: Swaps | None, fetch: Fetch) -> Run:
        await trio.lowlevel.checkpoint()
        given = page.request
        request = attrs.evolve(
            given, meta=copy.deepcopy(given.meta), cb_kwargs=copy.deepcopy(given.cb_kwargs)
        )
        run, tree = Run(page), page.tree
        if tree is None or swaps is None:
            await self._collect(run, _copy(page.response, Response, request), fetch)
            return run
        response = _copy(page.response, TracedResponse, request)
        response._document = tree.response.document
        response.tracer = tracer = Tracer(self._source, tree, page.answers, swaps)
        await self._collect(run, response, fetch)
        tracer.restore()
        run.calls = tracer.calls
        return run

    async def _collect(self, run: Run, response: Response, fetch: Fetch) -> None:
        async def fetch_more(request: Request) -> Response:
            outcome = None if request.save_to else await fetch(request)
            if not isinstance(outcome, Response):
                raise outcome or FetchError("not_recorded", "A repair fetches only a few pages, and no file.")
            return _copy(outcome, Response, request)

        name, values = call_callback(self._spider, response, run.page.callback)
        try:
            with CurrentPage(Counts(), fetch_more, lambda url: response.follow(url)):
                async with contextlib.aclosing(values):
                    async for yielded in values:
                        for value in flattened(yielded, name):
                            await self._keep(run, value)
        except BaseException as error:
            if not is_page_error(error):
                raise
            run.error = error

    async def _keep(self, run: Run, value: Any) -> None:
        if isinstance(value, Request | Links):
            for request in value if isinstance(value, Links) else [value]:
                self.callback_of(request)  # It raises for a callback that a crawl would refuse.
                run.requests.append(attrs.evolve(request, cb_kwargs=copy.deepcopy(request.cb_kwargs)))
            return
        if self._item_hooks:
            before, value = snapshot(value), await through_hooks(self._item_hooks, value)
            self.hook_effects.add(_effect(before, value))
        if value is not None and gives_results(run.page.url, self.handler.spec.config):
            run.items.append(json.loads(item_json(value)))


def _effect(before: Any, after: Any) -> HookEffect:
    if after is None:
        return "drops"
    return "keeps" if after == before else "changes"


def _copy(response: Response, kind: type[R], request: Request) -> R:
    """The same answer, with nothing parsed yet."""
    return kind(
        response.url,
        status=response.status,
        headers=response.headers,
        body=response.body,
        request=request,
        captured=response.captured,
        rendered=response.rendered,
    )


def _plain_data(spider: Spider) -> dict[str, Any]:
    """The attributes in which a callback may count or gather things."""
    owners = [*reversed(type(spider).__mro__), spider]
    values = {name: value for owner in owners for name, value in vars(owner).items() if name[:2] != "__"}
    values["state"] = spider.state
    return {name: value for name, value in values.items() if _is_plain(value)}


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | set | tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float)
