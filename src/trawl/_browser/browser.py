"""Running a session's pages in Chromium. It has no network of its own, so trawl fetches all that it loads."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator

import attrs
import trio

from .._core import urls
from .._core.action import Navigation
from .._core.errors import ConfigError, FetchError
from .._core.threads import Threads
from .._http.messages import HttpRequest, HttpResponse, Send
from .._http.session.cookies import CookieJar
from .._page.kinds import kind_of, media_type
from .._page.links import page_route
from .._page.response import Response
from .executable import find_chromium
from .needed import needs_browser
from .process import Chromium
from .render import Render
from .session import BrowserSession
from .tab import Tab
from .thread import BrowserThread
from .traffic import Network

_MAX_PAGES_PER_TAB = 100  # A tab's memory grows with each page.
_OPEN_SECONDS = 180.0  # This is time enough to end a hung browser and start another.
_CLEAN_UP_SECONDS = 3.0


class Browser:
    """The Chromium of one `BrowserSession` during one run, and its pool of tabs."""

    _thread: BrowserThread
    _chromium: Chromium

    def __init__(self, session: BrowserSession, jar: CookieJar, agent: str, network: Network) -> None:
        self._session = session
        self._jar = jar
        self._agent = agent
        self._network = network
        self._worker = Threads(1)
        self._start_lock = trio.Lock()
        self._started = False
        self._tab_slots = trio.Semaphore(session.tabs)
        self._idle_tabs: list[Tab] = []

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[Browser]:
        """Render inside this block. With `if_needed`, Chromium starts only when a page needs it."""
        self._chromium = Chromium(find_chromium(self._session.executable), self._agent)
        self._thread = BrowserThread(finish=self._chromium.close)
        try:
            if not self._session.if_needed:
                await self._start()
            yield self
        finally:
            await self._thread.stop()

    async def render(self, request: HttpRequest, fetched: HttpResponse, send: Send) -> HttpResponse:
        """The page as its scripts leave it, or a redirect to where they would go."""
        if not await self._must_render(request, fetched):
            return _with_next_route(request, fetched)
        await self._start()
        async with self._tab_slots:
            tab, reusable = await self._take_tab(), False
            try:
                render = Render(
                    self._thread, tab, self._session, self._jar, self._network, request, fetched, send
                )
                response = await render.run()
                with trio.move_on_after(_CLEAN_UP_SECONDS), contextlib.suppress(FetchError):
                    await self._thread.call(tab.clear)
                    reusable = tab.pages_shown < _MAX_PAGES_PER_TAB
                return response
            finally:
                if reusable:
                    self._idle_tabs.append(tab)
                else:
                    await self._discard(tab)

    async def _must_render(self, request: HttpRequest, fetched: HttpResponse) -> bool:
        media = media_type(fetched.headers.get("content-type"))
        if not (200 <= fetched.status < 300 and fetched.body):
            return False
        if kind_of(media, request.url, fetched.body) != "html":
            return False
        if request.actions or request.route or not self._session.if_needed:
            return True
        page = Response(request.url, headers=fetched.headers, body=fetched.body)
        return await self._worker.run(needs_browser, page)

    async def _start(self) -> None:
        async with self._start_lock:
            if not self._started:
                await self._thread.call(self._chromium.start)
                if self._session.wait_for is not None:
                    await self._check_selector(self._session.wait_for)
                self._started = True

    async def _check_selector(self, selector: str) -> None:
        try:
            self._idle_tabs.append(tab := await self._take_tab())
            accepted = await self._thread.call(tab.accepts_selector, selector)
        except FetchError as error:
            raise ConfigError(f"{error} Give another browser as BrowserSession(executable=...).") from None
        if not accepted:
            raise ConfigError(f"wait_for={selector!r} is not a CSS selector that Chromium accepts.")

    async def _take_tab(self) -> Tab:
        # A tab that died while it was idle must not cost a page one of its attempts.
        while self._idle_tabs:
            with contextlib.suppress(FetchError):
                return await self._prepare(self._idle_tabs.pop(), new=False)
        return await self._prepare(Tab(), new=True)

    async def _prepare(self, tab: Tab, *, new: bool) -> Tab:
        try:
            with trio.move_on_after(_OPEN_SECONDS if new else _CLEAN_UP_SECONDS):
                await (self._thread.call(tab.open, self._chromium) if new else self._thread.call(tab.reuse))
                return tab
            raise FetchError("browser", "Chromium did not open a tab in time.", transient=True)
        except BaseException:
            await self._discard(tab)
            raise

    async def _discard(self, tab: Tab) -> None:
        with trio.move_on_after(_CLEAN_UP_SECONDS, shield=True), contextlib.suppress(FetchError):
            await self._thread.call(tab.close)


def _with_next_route(request: HttpRequest, fetched: HttpResponse) -> HttpResponse:
    """Keep the route of a server's redirect, as to /app#/home. The engine would drop the fragment."""
    leads_to_get = 300 < fetched.status <= 303 or (fetched.status in (307, 308) and request.method == "GET")
    location = fetched.headers.get("location") if leads_to_get else None
    target = location and urls.resolve(urls.from_header(location), request.url)
    if not (target and (route := page_route(target))):
        return fetched
    return attrs.evolve(fetched, navigation=Navigation(route, tuple(request.actions)))
