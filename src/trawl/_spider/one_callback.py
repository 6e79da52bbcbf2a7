"""Running one of a spider's callbacks on one page."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Mapping
from typing import Any

import attrs

from .._core import urls
from .._core.records.queued import QueuedRequest, Skip
from .._core.request import Request
from .._core.results import Failure
from .._fetch.login import LoginHooks
from .._handler.builder import PageBuilder
from .._page.response import Response
from .crawlers import SitemapSpider
from .handler import SpiderHandler
from .spider import Spider, listed

# These settings are about a crawl as a whole. Without children, a debugger works in the callback.
FOR_ONE_PAGE: dict[str, Any] = {
    **dict.fromkeys(("max_pages", "max_items", "max_time", "item_key", "expect", "callback_timeout")),
    "processes": 1,
    "patience": 0,
}


class OneCallbackHandler(SpiderHandler):
    """Starts from one request, and collects in `requests` and `skips` what a crawl would go on with."""

    _start: Request | QueuedRequest
    _login_hooks: LoginHooks

    def __init__(self, spider: Spider, arguments: Mapping[str, str]) -> None:
        super().__init__(spider, arguments)
        config = attrs.evolve(self.spec.config, **FOR_ONE_PAGE)
        self.spec = attrs.evolve(self.spec, config=config, lazy_start=False)
        self.has_run = False
        self.requests: list[QueuedRequest] = []
        self.skips: list[Skip] = []

    def is_sitemap(self, url: str) -> bool:
        """Whether the spider itself would read this URL as a sitemap."""
        spider = self._spider
        return isinstance(spider, SitemapSpider) and url in map(urls.absolute, listed(spider, "sitemap_urls"))

    def start_from(self, request: Request | QueuedRequest, *, logs_in: bool, is_file: bool) -> None:
        """Call this before the run. A page from a file needs no login, but what its callback fetches does."""
        self._start = request
        hooks = super().login_hooks() if logs_in else LoginHooks()
        self._login_hooks = LoginHooks(hooks.log_in, is_deferred=True) if is_file else hooks
        if isinstance(request, Request):  # Its user has typed this URL, so it counts as a start URL.
            self.spec = attrs.evolve(self.spec, start_urls=[*self.spec.start_urls, request.url])

    async def start_requests(self) -> AsyncGenerator[Request | QueuedRequest]:
        yield self._start

    async def handle_response(self, response: Response, builder: PageBuilder) -> None:
        await super().handle_response(response, builder)
        self.has_run = True
        self.requests, self.skips = builder.take_links()

    async def handle_failure(self, failure: Failure, response: Response | None, builder: PageBuilder) -> None:
        await super().handle_failure(failure, response, builder)
        self.requests, self.skips = builder.take_links()

    def login_hooks(self) -> LoginHooks:
        return self._login_hooks
