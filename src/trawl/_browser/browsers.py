"""The browsers of one run: one for each `BrowserSession`."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._http.bodies import BodyReader
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse, Send
from .session import BrowserSession

if TYPE_CHECKING:
    from .browser import Browser


class Browsers:
    """Runs a page in Chromium after it has been fetched, if its session is a `BrowserSession`."""

    def __init__(self, client: Client, config: CrawlConfig) -> None:
        self._client = client
        self._config = config
        self._bodies = BodyReader(config.max_bytes)
        self._browsers: dict[str, Browser] = {}
        self._sessions = {
            name: each.session
            for name, each in client.sessions.items()
            if isinstance(each.session, BrowserSession)
        }
        for name, session in self._sessions.items():
            if session.cookies_of is not None:
                if session.cookies_of not in client.sessions:
                    raise ConfigError(f"cookies_of={session.cookies_of!r} names no session.")
                client.sessions[name].visit_as(client.sessions[session.cookies_of])

    @property
    def session_names(self) -> frozenset[str]:
        return frozenset(self._sessions)

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            for name, session in self._sessions.items():
                # These import asyncio, which is slow, and most crawls have no browser.
                from .browser import Browser
                from .traffic import Network

                client = self._client.sessions[name]
                network = Network(self._config.timeout, self._bodies.limit, self._config.respect_robots)
                browser = Browser(session, client.jar, client.agent, network)
                self._browsers[name] = await stack.enter_async_context(browser.opened())
            yield

    async def render(self, request: HttpRequest, fetched: HttpResponse, send: Send) -> HttpResponse:
        """`send` makes the requests of the page's scripts."""
        browser = self._browsers.get(request.session)
        if browser is None:
            return fetched
        response = await browser.render(request, fetched, send)
        self._bodies.check(len(response.body), [])
        return response
