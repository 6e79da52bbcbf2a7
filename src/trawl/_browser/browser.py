"""Running pages in Chromium, which has no network of its own: all that it loads comes through `fetch`."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator

import trio

from .._core.errors import ConfigError, FetchError
from .._http.cookies import CookieJar
from .._http.messages import HttpRequest, HttpResponse
from .._page.kinds import kind_of, media_type
from .process import Chromium
from .render import Render
from .requests import Assets, Fetch
from .session import BrowserSession
from .tab import Tab
from .thread import BrowserThread

_MOST_USES = 100  # a tab's memory grows with each page
_OPEN_SECONDS = 180.0  # time enough to end a hung browser and start another
_TIDY_SECONDS = 3.0


class Browser:
    _thread: BrowserThread

    def __init__(
        self, session: BrowserSession, jar: CookieJar, agent: str, fetch: Fetch, timeout: float
    ) -> None:
        self._session = session
        self._jar = jar
        self._assets = Assets(fetch)
        self._timeout = timeout
        self._chromium = Chromium(session.executable, agent)
        self._places = trio.Semaphore(session.tabs)
        self._idle: list[Tab] = []

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[Browser]:
        self._thread = BrowserThread(finish=self._chromium.close)
        try:
            await self._thread.call(self._chromium.start)
            if self._session.wait_for is not None:
                await self._check(self._session.wait_for)
            yield self
        finally:
            await self._thread.stop()

    async def render(self, call: HttpRequest, reply: HttpResponse) -> HttpResponse:
        """The page as its scripts leave it, or a redirect to where they would go."""
        media = media_type(reply.headers.get("content-type"))
        if not (200 <= reply.status < 300 and reply.body and kind_of(media, call.url, reply.body) == "html"):
            return reply
        async with self._places:
            tab, reusable = await self._take(), False
            try:
                render = Render(self._thread, tab, self._session, self._jar, self._assets, call, reply)
                reply = await render.run(self._timeout)
                tab.uses += 1
                with trio.move_on_after(_TIDY_SECONDS), contextlib.suppress(FetchError):
                    await self._thread.call(tab.clear)
                    reusable = tab.uses < _MOST_USES
                return reply
            finally:
                if reusable:
                    self._idle.append(tab)
                else:
                    await self._discard(tab)

    async def _check(self, selector: str) -> None:
        try:
            self._idle.append(tab := await self._take())
            await self._thread.call(tab.check_selector, selector)
        except FetchError as error:
            raise ConfigError(f"{error} Give another browser as BrowserSession(executable=...).") from None

    async def _take(self) -> Tab:
        # A tab that died while it was idle should cost no page an attempt.
        while self._idle:
            with contextlib.suppress(FetchError):
                return await self._readied(self._idle.pop(), new=False)
        return await self._readied(Tab(), new=True)

    async def _readied(self, tab: Tab, *, new: bool) -> Tab:
        try:
            with trio.move_on_after(_OPEN_SECONDS if new else _TIDY_SECONDS):
                await (self._thread.call(tab.open, self._chromium) if new else self._thread.call(tab.ping))
                return tab
            raise FetchError("browser", "Chromium did not open a tab in time.", transient=True)
        except BaseException:
            await self._discard(tab)
            raise

    async def _discard(self, tab: Tab) -> None:
        with trio.move_on_after(_TIDY_SECONDS, shield=True), contextlib.suppress(FetchError):
            await self._thread.call(tab.close)
