"""One page in one tab, from its reply to its DOM."""

from __future__ import annotations

import logging
import math

import attrs
import trio

from .._core import urls
from .._core.errors import FetchError, TrawlError
from .._http.cookies import CookieJar
from .._http.messages import HttpRequest, HttpResponse
from .cookies import SharedCookies
from .requests import (
    Assets,
    call_for,
    document_fields,
    redirect_headers,
    rendered_headers,
    shown_fields,
)
from .session import BrowserSession
from .tab import Event, Held, Tab
from .thread import BrowserThread

_QUIET_SECONDS = 0.5
_SETTLE_SECONDS = 10.0
_MOST_REQUESTS = 500
_AT_ONCE = 6  # as browsers do for one host

log = logging.getLogger("trawl")


class Render:
    def __init__(
        self,
        thread: BrowserThread,
        tab: Tab,
        session: BrowserSession,
        jar: CookieJar,
        assets: Assets,
        call: HttpRequest,
        reply: HttpResponse,
    ) -> None:
        self._thread = thread
        self._tab = tab
        self._session = session
        self._assets = assets
        self._call = call
        self._reply = reply
        self._cookies = SharedCookies(thread, tab, jar, call.url, session.cookies if call.trusted else {})
        self._post, self._events = trio.open_memory_channel[Event](math.inf)
        self._slots = trio.Semaphore(_AT_ONCE)
        self._made = 0
        self._in_flight = 0
        self._idle = trio.Event()
        self._shown = False
        self._awaited = "The page did not load"
        self._ending: HttpResponse | TrawlError | None = None
        self._running = trio.CancelScope()

    async def run(self, timeout: float) -> HttpResponse:
        with trio.move_on_after(timeout):
            with self._running:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._listen, nursery)
                    try:
                        self._end(await self._read(min(_SETTLE_SECONDS, timeout / 2)))
                    except TrawlError as error:
                        self._end(error)
            if not isinstance(self._ending, HttpResponse):
                assert self._ending is not None
                raise self._ending
            await self._cookies.to_jar()
            return self._ending
        raise FetchError("timeout", f"{self._awaited} within {timeout:g} s.", transient=True)

    def _end(self, ending: HttpResponse | TrawlError) -> None:
        self._ending = self._ending or ending
        self._running.cancel()

    async def _read(self, settle_within: float) -> HttpResponse:
        thread, tab, url = self._thread, self._tab, self._call.url
        deadline = trio.current_time() + settle_within
        await self._cookies.to_tab()
        await thread.call(
            tab.load, url, urls.origin_of(url), lambda event: thread.tell(self._post.send_nowait, event)
        )
        if (selector := self._session.wait_for) is not None:
            self._awaited = f"Nothing in the page matched wait_for={selector!r}"
            await thread.call(tab.matched, selector)
        else:
            with trio.move_on_at(deadline) as waiting:
                await self._settled()
            if waiting.cancelled_caught:
                log.info("%s has not settled in %g s, and is read as it is.", urls.shown(url), settle_within)
        self._awaited = "A script in the page did not end"
        body = await thread.call(tab.html)
        return attrs.evolve(self._reply, headers=rendered_headers(self._reply), body=body, raw=body)

    async def _settled(self) -> None:
        while True:
            while self._in_flight:
                await self._idle.wait()
            made = self._made
            await self._thread.call(self._tab.quiet, _QUIET_SECONDS)
            if made == self._made:
                return

    async def _listen(self, nursery: trio.Nursery) -> None:
        async for event in self._events:
            if isinstance(event, Held):
                nursery.start_soon(self._answer, event)
            else:
                self._end(FetchError("browser", "The tab crashed, or Chromium was killed.", transient=True))

    async def _answer(self, held: Held) -> None:
        try:
            if held.navigates:
                await self._navigate(held)
            elif (call := call_for(held, self._call, self._session)) and self._made < _MOST_REQUESTS:
                await self._serve(held, call)
            else:
                await self._thread.call(self._tab.refuse, held)
        except TrawlError as error:
            self._end(error)

    async def _navigate(self, held: Held) -> None:
        reply = self._reply
        if not self._shown:
            self._shown = True
            await self._thread.call(self._tab.answer, held, 200, document_fields(reply), reply.body)
            return
        # A form's POST is stopped too, but no redirect could stand for it.
        if held.method == "GET":
            headers, line = redirect_headers(reply, held.url), "HTTP/1.1 302 Found"
            self._ending = self._ending or attrs.evolve(
                reply, status=302, status_line=line, headers=headers, body=b"", raw=b""
            )
        await self._thread.call(self._tab.refuse, held)
        if self._ending is not None:
            self._running.cancel()

    async def _serve(self, held: Held, call: HttpRequest) -> None:
        self._made += 1
        self._in_flight += 1
        if self._made == _MOST_REQUESTS:
            log.warning(
                "%s has made %d requests, and may make no more.", urls.shown(self._call.url), self._made
            )
        async with self._slots:
            await self._cookies.to_jar()
            try:
                reply = await self._assets.fetch(call, held.kind)
            except FetchError as error:
                log.info("%s could not load %s. %s", urls.shown(self._call.url), urls.shown(call.url), error)
                await self._thread.call(self._tab.refuse, held)
            else:
                await self._cookies.to_tab()
                # A redirect comes back as another held request, so each hop is judged, and CORS holds.
                await self._thread.call(self._tab.answer, held, reply.status, shown_fields(reply), reply.body)
        self._in_flight -= 1
        if not self._in_flight:
            self._idle.set()
            self._idle = trio.Event()
