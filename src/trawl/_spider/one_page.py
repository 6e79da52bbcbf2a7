"""Fetching one page with the whole engine, for the shell and for tests."""

from __future__ import annotations

import secrets
from typing import Any

import attrs

from .._core.errors import FetchError
from .._core.request import Request
from .._http.session import SessionManager
from .._page.response import Response
from .engine import CrawlerEngine
from .spider import Spider


class _OnePage(Spider):
    request: Request
    response: Response | None = None

    def start_requests(self) -> list[Request]:
        return [attrs.evolve(self.request, callback=None, errback=None)]

    def parse(self, response: Response, **_: Any) -> None:
        self.response = response


async def fetch_one_page(request: Request, sessions: SessionManager, **attributes: Any) -> Response:
    """`attributes` are a spider's, such as its `config`. Raises `FetchError` if there is no page."""
    # With a name of its own, it never meets a paused crawl.
    spider = _OnePage(name=f"page-{secrets.token_hex(4)}", request=request, **attributes)
    result = await CrawlerEngine(spider, sessions).crawl()
    if spider.response is None:
        raise FetchError(result.failures[0].cause, result.failures[0].message)
    return spider.response
