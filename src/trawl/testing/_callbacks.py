"""Calling one callback on one made-up response."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping
from typing import Any

from .._core import urls
from .._core.config import CrawlConfig, checked_config
from .._core.errors import ConfigError
from .._core.records.counts import Counts
from .._core.request import Request
from .._core.typed_json import encode_kwargs
from .._page.response import Links, Response
from .._spider.callbacks import flattened, produced
from .._spider.current_page import CurrentPage
from .._spider.one_page import fetch_one_page
from .._spider.snapshots import snapshot
from .._spider.spider import Spider
from ._web import FakeWeb, Reply, run

_FETCH_SETTINGS = (
    *("allowed_response_codes", "max_blocked_retries", "max_bytes", "max_retries"),
    *("respect_robots", "timeout", "user_agent"),
)


def fake_response(
    url: str,
    body: str | bytes | dict[str, Any] | list[Any] = "",
    *,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    meta: Mapping[str, Any] | None = None,
    depth: int = 0,
    cb_kwargs: Mapping[str, Any] | None = None,
) -> Response:
    """Text is HTML and a dict or list is JSON, unless `headers` says otherwise."""
    fields, content = Reply(body, status, headers or {})._encoded()
    request = Request(url, meta=meta, cb_kwargs=cb_kwargs)
    return Response(
        urls.bare(request.url), status=status, headers=fields, body=content, request=request, depth=depth
    )


def run_callback(
    callback: Callable[..., Any], response: Response, *, web: FakeWeb | None = None
) -> list[Any]:
    """The items and Requests that a callback gives, in order. Call it from a test that is not async.

    `web` answers the callback's `self.fetch`. Calls of `self.count` are checked, and then dropped.
    """
    spider = getattr(callback, "__self__", None)
    name = getattr(callback, "__name__", "The callback")

    async def fetch(request: Request) -> Response:
        if web is None:
            raise ConfigError(f"{name} calls self.fetch. Give run_callback the pages, as web=FakeWeb(...).")
        return await _fetch(web, request, spider if isinstance(spider, Spider) else Spider())

    async def gather() -> list[Any]:
        found: list[Any] = []
        # A test may pass something else in place of the response, such as a mock.
        named = response.request.cb_kwargs if isinstance(response, Response) else {}
        with CurrentPage(Counts(), fetch, lambda url: response.follow(url)):
            async with contextlib.aclosing(produced(callback, response, **named)) as values:
                async for yielded in values:
                    for value in flattened(yielded, name):
                        found += value if isinstance(value, Links) else [_as_yielded(value)]
        for request in (each for each in found if isinstance(each, Request)):
            encode_kwargs(request.cb_kwargs)  # A crawl would refuse what cannot be stored.
        return found

    return run(gather)


def _as_yielded(value: Any) -> Any:
    """A callback may change an item and yield it again, and a crawl would give both values."""
    try:
        return value if isinstance(value, Request) else snapshot(value)
    except RecursionError:
        return value


async def _fetch(web: FakeWeb, request: Request, owner: Spider) -> Response:
    """Fetch one page with the real engine, under the owner's settings for a single fetch."""
    own = checked_config(owner.config)
    config = CrawlConfig(**{name: getattr(own, name) for name in _FETCH_SETTINGS})
    return await fetch_one_page(
        request, web._sessions_like(owner), config=config, is_blocked=owner.is_blocked
    )
