"""Fetching one page with the whole engine, for the shell and for tests."""

from __future__ import annotations

from typing import Any

import attrs

from .._core.errors import FetchError
from .._core.request import Request
from .._engine.options import RunOptions
from .._engine.runner import Runner
from .._http.session import SessionManager
from .._page.response import Response
from .._recording.answers import Answers
from .handler import SpiderHandler
from .spider import Spider


class _OnePage(Spider):
    request: Request
    response: Response | None = None

    def start_requests(self) -> list[Request]:
        return [attrs.evolve(self.request, callback=None, errback=None)]

    def parse(self, response: Response, **_: Any) -> None:
        self.response = response


async def fetch_one_page(
    request: Request, sessions: SessionManager, answers: Answers | None = None, **attributes: Any
) -> Response:
    """`attributes` are a spider's, such as its `config`. Raises `FetchError` if there is no page."""
    spider = _OnePage(request=request, **attributes)
    runner = Runner(sessions, RunOptions(is_dry=True, answers=answers))
    result = await runner.crawl(SpiderHandler(spider), progress=False)
    if spider.response is None:
        raise FetchError(result.failures[0].cause, result.failures[0].message)
    return spider.response
