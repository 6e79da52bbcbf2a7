"""Making, counting and capturing the requests of one page."""

from __future__ import annotations

import collections
import logging

import attrs
import trio

from .._core import urls
from .._core.errors import FetchError
from .._http.messages import HttpRequest, HttpResponse, Send
from .assets import AssetCache
from .cookies import SharedCookies
from .requests import VISUAL_KINDS, http_request_for, resource_fields
from .session import BrowserSession
from .tab import PausedRequest, Tab
from .thread import BrowserThread

_MAX_REQUESTS = 500
_AT_ONCE = 6  # as browsers do for one host

log = logging.getLogger("trawl")


@attrs.frozen
class Network:
    """The crawl's limits for the pages of one session, and the files that those pages share."""

    timeout: float
    max_bytes: float
    assets: AssetCache = attrs.Factory(AssetCache)


class Traffic:
    """Answers the requests that a page makes while it runs, and knows when none is in flight."""

    def __init__(
        self,
        thread: BrowserThread,
        tab: Tab,
        session: BrowserSession,
        network: Network,
        cookies: SharedCookies,
        page: HttpRequest,
        send: Send,
    ) -> None:
        self.started = 0  # requests, those that the asset cache answered included
        self.sent: list[tuple[int | None, int]] = []  # the status and size of each that went to the network
        self._thread = thread
        self._tab = tab
        self._session = session
        self._network = network
        self._cookies = cookies
        self._page = page
        self._send = send
        self._slots = trio.Semaphore(_AT_ONCE)
        self._allowed: collections.Counter[str] = collections.Counter()
        self._in_flight = 0
        self._idle = trio.Event()
        self._captured: dict[int, tuple[str, HttpResponse]] = {}  # by the order of their requests
        self._captured_bytes = 0
        self._redirect_targets: set[str | None] = set()  # of requests that `capture` matched

    @property
    def captured(self) -> list[tuple[str, HttpResponse]]:
        return [self._captured[number] for number in sorted(self._captured)]

    async def wait_until_idle(self) -> None:
        while self._in_flight:
            await self._idle.wait()

    async def serve(self, paused: PausedRequest) -> None:
        """Answer or refuse a request. This raises only if the whole page must fail."""
        request = http_request_for(paused, self._page, self._session)
        if request is None or not self._allows(paused.kind):
            await self._thread.call(self._tab.refuse, paused)
            return
        self.started = number = self.started + 1
        self._in_flight += 1
        async with self._slots:
            await self._cookies.to_jar()
            if (response := await self._fetch(request, paused.kind)) is None:
                await self._thread.call(self._tab.refuse, paused)
            else:
                self._capture(number, request, response)
                await self._cookies.to_tab()
                # Chromium follows a redirect with a new request, so each hop is checked, and CORS holds.
                fields = resource_fields(response)
                await self._thread.call(self._tab.answer, paused, response.status, fields, response.body)
        self._in_flight -= 1
        if not self._in_flight:
            self._idle.set()
            self._idle = trio.Event()

    def _allows(self, kind: str) -> bool:
        # Images have a limit of their own, so that they cannot crowd out the page's data.
        group = "requests for images and fonts" if kind in VISUAL_KINDS else "requests"
        self._allowed[group] += 1
        if self._allowed[group] == _MAX_REQUESTS:
            shown = urls.shown(self._page.url)
            log.warning("%s has made %d %s, and may make no more.", shown, _MAX_REQUESTS, group)
        return self._allowed[group] <= _MAX_REQUESTS

    async def _fetch(self, request: HttpRequest, kind: str) -> HttpResponse | None:
        is_asset = request.method == "GET" and kind in ("Script", "Stylesheet")
        if is_asset and (response := self._network.assets.get(request)):
            return response
        # It is counted now, since the page may be read before the answer comes.
        position = len(self.sent)
        self.sent.append((None, 0))
        try:
            response = await self._send(request)
        except FetchError as error:
            log.info("%s could not load %s. %s", urls.shown(self._page.url), urls.shown(request.url), error)
            return None
        self.sent[position] = (response.status, response.size)
        if is_asset:
            self._network.assets.put(request, response)
        return response

    def _capture(self, number: int, request: HttpRequest, response: HttpResponse) -> None:
        pattern = self._session.capture
        if pattern is None or request.method == "OPTIONS":
            return
        if not (urls.search([pattern], request.url) or request.url in self._redirect_targets):
            return
        if 300 <= response.status < 400 and (location := response.headers.get("location")):
            # The page sees only the response at the end of the redirects, so that is the one to keep.
            target = urls.resolve(urls.from_header(location), request.url)
            self._redirect_targets.add(target and urls.bare(target))
            return
        self._captured_bytes += len(response.body)
        if self._captured_bytes > self._network.max_bytes:
            raise FetchError(
                "too_large",
                f"The responses that capture={pattern.pattern!r} matches are larger than max_bytes "
                f"({self._network.max_bytes:,}) together. Narrow the pattern, or raise max_bytes.",
            )
        self._captured[number] = (request.url, HttpResponse(response.status, response.headers, response.body))
