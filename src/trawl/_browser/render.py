"""Rendering one page in one tab, from its fetched document to its DOM."""

from __future__ import annotations

import contextlib
import functools
import logging
import math
from collections.abc import Iterator

import attrs
import trio

from .._core import urls
from .._core.action import Navigation
from .._core.errors import FetchError, TrawlError
from .._http.messages import HttpRequest, HttpResponse, Send
from .._http.session.cookies import CookieJar
from .._page.links import page_route
from . import scripts
from .action_runner import ActionRunner, failure
from .cookies import SharedCookies
from .faults import Fault
from .requests import document_fields, redirect_headers, rendered_headers, same_site
from .session import BrowserSession
from .settling import Settling
from .tab import PausedRequest, Tab, TabEvent
from .thread import BrowserThread
from .traffic import Network, Traffic

_FORM_HEADERS = ("content-type", "origin", "referer")
_BUSY = "A script in the page did not end"
_READ_SECONDS = 5.0  # This much is left for reading a page, even if waiting for it took the whole timeout.
_MEND_SECONDS = 3.0  # A page has this long to repeat a request that failed.

log = logging.getLogger("trawl")


class Render:
    """One attempt to render a page. It ends with the DOM, with a redirect if the page leaves, or in error."""

    def __init__(
        self,
        thread: BrowserThread,
        tab: Tab,
        session: BrowserSession,
        jar: CookieJar,
        network: Network,
        request: HttpRequest,
        fetched: HttpResponse,
        send: Send,
    ) -> None:
        self._thread = thread
        self._tab = tab
        self._session = session
        self._timeout = timeout = network.timeout
        self._request = request
        self._fetched = fetched
        given_cookies = session.cookies if request.trusted else {}
        self._cookies = SharedCookies(thread, tab, jar, request.url, given_cookies)
        self._traffic = Traffic(thread, tab, session, network, self._cookies, request, send)
        self._settling = Settling(thread, tab, self._traffic, request.url, timeout)
        runner = functools.partial(ActionRunner, thread, tab, self._settling, request.url, timeout)
        self._session_runner = runner(optional_clicks=True)
        self._request_runner = runner(optional_clicks=False)
        self._send_event, self._events = trio.open_memory_channel[TabEvent](math.inf)
        self._document_given = False
        self._deadline = trio.current_time() + timeout
        self._result: HttpResponse | TrawlError | None = None
        self._running = trio.CancelScope()

    async def run(self) -> HttpResponse:
        with self._running:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._listen, nursery)
                try:
                    self._end(await self._read())
                except TrawlError as error:
                    self._end(error)
        assert self._result is not None
        if isinstance(self._result, TrawlError):
            raise self._result
        if fault := self._traffic.faults.certain:
            raise self._error_for(fault)
        self._deadline = trio.current_time() + self._timeout
        with self._in_time(_BUSY):
            await self._cookies.to_jar()
        return attrs.evolve(self._result, page_requests=self._traffic.sent)

    def _end(self, result: HttpResponse | TrawlError) -> None:
        """Stop rendering. If several tasks call this, the first one's result stands."""
        self._result = self._result or result
        self._running.cancel()

    @contextlib.contextmanager
    def _in_time(self, otherwise: str) -> Iterator[None]:
        with trio.move_on_at(self._deadline) as scope:
            yield
        if scope.cancelled_caught:
            raise FetchError("timeout", f"{otherwise} within {self._timeout:g} s.", transient=True)

    async def _read(self) -> HttpResponse:
        thread, tab, request, session = self._thread, self._tab, self._request, self._session
        with self._in_time("The page did not load"):
            await self._cookies.to_tab()
            await thread.call(tab.load, request.url + request.route, self._on_tab_event)
        if session.actions or request.actions:
            await self._settling.after_load()
            await self._session_runner.run(session.actions)
            await self._request_runner.run(request.actions)
            self._deadline = trio.current_time() + self._timeout  # The actions had limits of their own.
        elif session.wait_for is None and not await self._settling.after_load():
            log.info("%s has not settled in time, and is read as it is.", urls.shown(request.url))
        if session.wait_for is not None:
            await self._wait_for(session.wait_for)
            await self._settling.until_readable()
        else:
            self._check_content()
        self._deadline = max(self._deadline, trio.current_time() + min(_READ_SECONDS, self._timeout / 2))
        with self._in_time(_BUSY):
            body = await thread.call(tab.html, request.url)
        return attrs.evolve(
            self._fetched,
            headers=rendered_headers(self._fetched),
            body=body,
            raw=body,
            rendered=True,
            captured=self._traffic.captured,
        )

    def _check_content(self) -> None:
        """Raise if the page has no content, and is still loading or one of its requests may be the reason."""
        progress = self._settling.progress
        fault = self._traffic.faults.likeliest(is_loading=progress.shows_loading)
        if fault is not None and progress.lacks_content:
            raise self._error_for(fault)
        if progress.is_placeholder:
            raise FetchError(
                "browser",
                f"The page was still loading after {self._timeout:g} s. If it is complete as it is, "
                "name its content with wait_for.",
                transient=not self._request_runner.may_have_had_effects,
            )

    async def _wait_for(self, selector: str) -> None:
        call, evaluate, actions = self._thread.call, self._tab.evaluate, self._session.actions
        with self._in_time(f"Nothing in the page matched wait_for={selector!r}"):
            acted_too_early = bool(actions) and not await call(evaluate, scripts.MATCHES, selector)
            await call(evaluate, scripts.UNTIL_MATCHED, selector)
        if acted_too_early:
            # The page seemed to have settled before its content came, so there was nothing to act on.
            await self._session_runner.run(actions)
            self._deadline = trio.current_time() + self._timeout

    def _on_tab_event(self, event: TabEvent) -> None:
        """This is called on the browser's thread."""
        self._thread.tell(self._send_event.send_nowait, event)

    async def _listen(self, nursery: trio.Nursery) -> None:
        async for event in self._events:
            if isinstance(event, PausedRequest):
                nursery.start_soon(self._answer, event)
            else:
                self._end(FetchError("browser", "The tab crashed, or Chromium was killed.", transient=True))

    async def _answer(self, paused: PausedRequest) -> None:
        try:
            if not paused.navigates:
                await self._serve(paused)
            elif not self._document_given:
                self._document_given = True
                fields = document_fields(self._request, self._fetched)
                await self._thread.call(self._tab.answer, paused, 200, fields, self._fetched.body)
            else:
                # The tab never leaves. The engine fetches the next page, so scope and robots.txt apply.
                self._result = self._result or self._leaving(paused)
                await self._thread.call(self._tab.refuse, paused)
                if self._result is not None:
                    self._running.cancel()
        except TrawlError as error:
            self._end(error)

    async def _serve(self, paused: PausedRequest) -> None:
        await self._traffic.serve(paused)
        # A page whose data has failed would otherwise be waited for until the timeout.
        if fault := self._traffic.faults.certain:
            await trio.sleep(_MEND_SECONDS)
            if self._traffic.faults.certain is fault:
                raise self._error_for(fault)

    def _error_for(self, fault: Fault) -> FetchError:
        return fault.as_error(may_retry=not self._request_runner.may_have_had_effects)

    def _leaving(self, paused: PausedRequest) -> HttpResponse | FetchError | None:
        """The result if the page asks for another document. It is None if the page must stay as it is."""
        request, action = self._request, self._request_runner.latest
        is_reload = paused.method == "GET" and urls.bare(paused.url) == request.url
        if self._session_runner.running and not is_reload:
            # An action for every page would otherwise replace each page of the crawl with another.
            return None
        navigation = Navigation(page_route(paused.url), tuple(request.actions[self._request_runner.taken :]))
        if paused.method != "GET":
            if action is None:
                return None  # A page may not submit a form of its own accord.
            if paused.body is None:
                return failure(action, "Chromium does not show the body of the form")
            if not same_site(urls.bare(paused.url), request.url):
                return failure(action, f"the form posts to another site, {urls.shown(paused.url)}")
            headers = {name: value for name, value in paused.headers.items() if name.lower() in _FORM_HEADERS}
            navigation = attrs.evolve(navigation, form=paused.body, form_headers=headers)
        is_plain_redirect = navigation == Navigation() and not (request.actions or request.route)
        return attrs.evolve(
            self._fetched,
            status=302,
            status_line="HTTP/1.1 302 Found",
            headers=redirect_headers(self._fetched, paused.url),
            body=b"",
            raw=b"",
            navigation=None if is_plain_redirect else navigation,
        )
