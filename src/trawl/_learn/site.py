"""Fetching single pages on demand, with the whole engine.

A search decides on each page after it has read the last, so it cannot be a crawl. One dry crawl is therefore
held open in its first callback, and every later page is a `self.fetch` of that one. So robots.txt, delays,
the login and the guard all apply, and a URL from a page is never trusted as a start URL would be.
"""

from __future__ import annotations

import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import attrs
import trio

from .._core import urls
from .._core.errors import FetchError
from .._core.request import Request
from .._core.results import CrawlResult, Failure
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._handler.builder import PageBuilder
from .._http.session import SessionManager
from .._page.response import Response
from .._recording.answers import Answers
from .._spider.handler import SpiderHandler
from .._spider.one_callback import FOR_ONE_PAGE
from .._spider.spider import Spider
from .._store.commits import SpiderData

T = TypeVar("T")
Outcome: TypeAlias = Response | FetchError


class _HeldOpen(SpiderHandler):
    """Fetches the first request, and then keeps its page open for further fetches."""

    def __init__(self, spider: Spider, arguments: Mapping[str, str], first: Request) -> None:
        super().__init__(spider, arguments)
        config = attrs.evolve(self.spec.config, **FOR_ONE_PAGE, max_depth=None, dev_cache=False)
        start_urls = [*self.spec.start_urls, first.url]
        self.spec = attrs.evolve(self.spec, config=config, lazy_start=False, start_urls=start_urls)
        self.first = first
        self.builder: PageBuilder | None = None
        self.outcome: Outcome = FetchError("redirect", "It is out of the scope, or redirects out of it.")
        self.is_ready = trio.Event()
        self.may_end = trio.Event()

    async def run_started(self, resuming: bool, saved: SpiderData) -> None:
        """Several sites may share one spider, so its `on_start` is left to whoever opens them."""
        self._guard.start(saved)

    def gathered_data(self) -> SpiderData:
        return SpiderData()

    def run_ended(self, result: CrawlResult[Any]) -> None:
        """Nothing is kept, so nothing can be lost."""

    async def start_requests(self) -> AsyncGenerator[Request]:
        yield self.first

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        await self._hold(response, builder)

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        await self._hold(FetchError(failure.cause, failure.message), builder)

    async def _hold(self, outcome: Outcome, builder: PageBuilder) -> None:
        self.outcome, self.builder = outcome, builder
        self.is_ready.set()
        await self.may_end.wait()


class SiteReader:
    """A site as a spider sees it, live or in a recording. Its crawl starts with the first fetch."""

    def __init__(self, nursery: trio.Nursery, handler: _HeldOpen, runner: Runner) -> None:
        self.outcomes: dict[str, Outcome] = {}  # by `request_key`
        self._nursery = nursery
        self._handler = handler
        self._runner = runner
        self._is_started = False

    async def fetch(self, request: Request) -> Outcome:
        """A page is fetched once, however often it is asked for."""
        key = request_key(request)
        if key not in self.outcomes:
            self.outcomes[key] = await self._fetch(request)
        return self.outcomes[key]

    async def _fetch(self, request: Request) -> Outcome:
        handler = self._handler
        if not self._is_started:
            self._is_started = True
            self._nursery.start_soon(self._crawl)
        await handler.is_ready.wait()
        if handler.builder is None or request_key(request) == request_key(handler.first):
            return handler.outcome
        try:
            return await handler.builder.fetch(_plain(request))
        except FetchError as error:
            return error

    async def _crawl(self) -> None:
        result = await self._runner.crawl(self._handler, progress=False)
        if result.error is not None:
            self._handler.outcome = FetchError("logged_out", result.error)
        self._handler.is_ready.set()


class SiteReaders:
    """Opens sites for a search, and closes them when it ends."""

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._handlers: list[_HeldOpen] = []

    def open(
        self,
        spider: Spider,
        arguments: Mapping[str, str],
        sessions: SessionManager | None,
        first: Request,
        answers: Answers | None = None,
    ) -> SiteReader:
        """`first` is the spider's first start request. With `answers`, nothing is sent."""
        self._handlers.append(handler := _HeldOpen(spider, arguments, _plain(first)))
        options = RunOptions(is_dry=True, answers=answers, keeps_items=False)
        return SiteReader(self._nursery, handler, Runner(sessions, options))

    def close(self) -> None:
        for handler in self._handlers:
            handler.may_end.set()


async def search(work: Callable[[SiteReaders], T]) -> T:
    """Run `work` in a thread, since it computes for seconds. It fetches through `fetch_all`."""
    try:
        async with trio.open_nursery() as nursery:
            with contextlib.closing(SiteReaders(nursery)) as sites:
                result = await trio.to_thread.run_sync(work, sites, abandon_on_cancel=True)
    except BaseExceptionGroup as group:
        raise group.exceptions[0] from None
    return result


def fetch_all(fetch: Callable[[Request], Awaitable[T]], requests: Sequence[Request]) -> list[T]:
    """Fetch several pages at once, from the search's thread."""
    outcomes: dict[int, T] = {}

    async def fetch_one(number: int) -> None:
        outcomes[number] = await fetch(requests[number])

    async def fetch_each() -> None:
        async with trio.open_nursery() as nursery:
            for number in range(len(requests)):
                nursery.start_soon(fetch_one, number)

    trio.from_thread.run(fetch_each)
    return [outcomes[number] for number in range(len(requests))]


def request_key(request: Request) -> str:
    """What tells one answer from another."""
    parts = (request.method, request.session, request.body, dict(request.headers), request.actions)
    return urls.url_key(request.url) + urls.route_of(request.url) + repr(parts)


def _plain(request: Request) -> Request:
    """The request without what only its callback needs."""
    return attrs.evolve(request, callback=None, errback=None, cb_kwargs=None, meta=None, once=False)
