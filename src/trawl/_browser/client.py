"""The HTTP client that the engine uses. It renders the pages of browser sessions."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse
from .._http.session import SessionManager
from .session import BrowserSession

if TYPE_CHECKING:
    from .browser import Browser


class RenderingClient(Client):
    """A `Client` that runs a page in Chromium after fetching it, if its session is a `BrowserSession`."""

    def __init__(self, sessions: SessionManager, config: CrawlConfig) -> None:
        super().__init__(sessions, config)
        self._browsers: dict[str, Browser] = {}
        for name, session in sessions.items():
            if isinstance(session, BrowserSession) and session.cookies_of is not None:
                if session.cookies_of not in sessions:
                    raise ConfigError(f"cookies_of={session.cookies_of!r} names no session.")
                self.sessions[name].share_cookies_with(self.sessions[session.cookies_of])

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        async with super().opened(), contextlib.AsyncExitStack() as stack:
            for name, client in self.sessions.items():
                if isinstance(client.session, BrowserSession):
                    # These import asyncio, which is slow, and most crawls have no browser.
                    from .browser import Browser
                    from .traffic import Network

                    network = Network(self.fetch, self._timeout, self._bodies.limit)
                    browser = Browser(client.session, client.jar, client.agent, network)
                    self._browsers[name] = await stack.enter_async_context(browser.opened())
            yield

    async def fetch(self, request: HttpRequest) -> HttpResponse:
        response = await super().fetch(request)
        if request.render and (browser := self._browsers.get(request.session)):
            response = await browser.render(request, response)
            self._bodies.check(len(response.body), [])
        return response
