"""Running a spider's callbacks and errbacks on one page."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import AsyncGenerator, Callable, Iterator
from typing import Any, TypeAlias

from .._core import urls
from .._core.errors import FetchError, Retry, is_page_error
from .._core.records.counts import Count, Counts
from .._core.request import Request
from .._core.results import Failure
from .._core.serialise import ITEMS, Record, item_json
from .._handler.builder import PageBuilder
from .._handler.extension import call_hook
from .._page.response import Links, Response
from .callbacks import flattened, produced
from .crawlers import SITEMAP_CALLBACK, LinkSpider
from .current_page import CurrentPage
from .data_guard import DataGuard
from .habits import WarnOnce, check_meta
from .rules import Route
from .snapshots import snapshot
from .spider import Spider

# Something that a callback has given: requests, or an item with its stored form.
_Output: TypeAlias = Request | Links | tuple[Any, Record]

log = logging.getLogger("trawl")


class PageReader:
    """Calls the spider's methods for a page, and adds what they yield to the page's builder.

    With `copies_items`, each item is copied as it is yielded, because a stream gives it to its reader later.
    """

    def __init__(self, spider: Spider, warn: WarnOnce, guard: DataGuard, *, copies_items: bool) -> None:
        self._spider = spider
        self._warn = warn
        self._guard = guard
        self._copies_items = copies_items

    async def read(self, response: Response, builder: PageBuilder) -> None:
        name, values = call_callback(self._spider, response, builder.callback)
        try:
            with self._current_page(builder, builder.counts, response):
                await self._collect(values, name, builder, builder.counts, functools.partial(_add, builder))
        except ExceptionGroup as group:
            # A nursery in the callback wraps what its tasks raise, which must not change the meaning.
            errors = _leaves(group)
            if all(isinstance(error, Retry | FetchError) for error in errors):
                raise errors[0] from None
            raise

    async def read_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        """Run the request's errback and then `on_error`. If either raises, the other is not affected."""
        if errback := builder.request.details.errback:
            with _as_hook_error(f"The errback {errback}", failure, builder):
                await self._run_errback(errback, failure, response, builder)
        with _as_hook_error("on_error", failure, builder):
            with self._current_page(builder, builder.counts, response):
                await call_hook(self._spider.on_error, failure)
            self._guard.after_callback()

    async def _run_errback(
        self, name: str, failure: Failure, response: Response | None, builder: PageBuilder
    ) -> None:
        # The failure is committed whatever happens, so the builder gets nothing until the errback has ended.
        counts, held = Counts(), list[_Output]()
        with self._current_page(builder, counts, response):
            values = produced(getattr(self._spider, name), failure)
            await self._collect(values, name, builder, counts, held.append)
        # Only a request can still be refused, so the items come last.
        for output in sorted(held, key=lambda output: isinstance(output, tuple)):
            _add(builder, output)
        builder.counts.merge(counts)

    async def _collect(
        self,
        values: AsyncGenerator[Any],
        source: str,
        builder: PageBuilder,
        counts: Counts,
        keep: Callable[[_Output], None],
    ) -> None:
        async with contextlib.aclosing(values):
            async for yielded in values:
                for value in flattened(yielded, source):
                    if isinstance(value, Request | Links):
                        meta = value.meta if isinstance(value, Request) else value.options.get("meta")
                        check_meta(meta, self._warn)
                        keep(value)
                    elif builder.gives_results:
                        item = await builder.clean_item(value, counts)
                        if item is not None:
                            record = Record(ITEMS, item_json(item))
                            keep((snapshot(item) if self._copies_items else item, record))
        self._guard.after_callback()

    def _current_page(self, builder: PageBuilder, counts: Counts, response: Response | None) -> CurrentPage:
        async def fetch(request: Request) -> Response:
            check_meta(request.meta, self._warn)
            return await builder.fetch(request)

        def request_for(url: str) -> Request | None:
            if response is not None:
                return response.follow(url)
            found = urls.resolve(url, builder.request.url)
            return None if found is None else Request(found, session=builder.request.details.session)

        return CurrentPage(counts, fetch, request_for)


def call_callback(spider: Spider, response: Response, name: str) -> tuple[str, AsyncGenerator[Any]]:
    """The name to show in messages, and the values that the callback with this stored name yields."""
    if isinstance(spider, LinkSpider):
        route = Route.from_callback_name(name)
        if route is not None or not name:
            return (route and route.method) or "parse", produced(spider._apply_rules, response, route)
    name = name or "parse"
    return name, produced(getattr(spider, name), response, **response.request.cb_kwargs)


def _add(builder: PageBuilder, output: _Output) -> None:
    if isinstance(output, Links):
        builder.follow(output.urls, same_depth=builder.callback == SITEMAP_CALLBACK, **output.options)
    elif isinstance(output, Request):
        builder.add_request(output)
    else:
        builder.add_item(*output)


def _leaves(error: Exception) -> list[Exception]:
    if isinstance(error, ExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


@contextlib.contextmanager
def _as_hook_error(hook: str, failure: Failure, builder: PageBuilder) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if not is_page_error(error):
            raise
        log.exception("%s raised for %s.", hook, urls.shown(failure.url))
        builder.counts.add(Count.HOOK_ERRORS)
