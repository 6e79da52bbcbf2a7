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
from .faults import Faults, Need, need_for, transient_fault
from .frames import MAX_FRAMES
from .requests import VISUAL_KINDS, frame_fields, http_request_for, resource_fields
from .session import BrowserSession
from .tab import PausedRequest, Tab
from .thread import BrowserThread

_MAX_REQUESTS = 500
_AT_ONCE = 6  # as browsers do for one host
_RETRY_SECONDS = 0.25

log = logging.getLogger("trawl")


@attrs.frozen
class Network:
    """The crawl's limits for the pages of one session, and the files that those pages share."""

    timeout: float
    max_bytes: float
    respects_robots: bool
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
        self.faults = Faults()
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
        request.is_frame_under_robots_txt = paused.kind == "Document" and self._network.respects_robots
        self.started = number = self.started + 1
        self._in_flight += 1
        async with self._slots:
            await self._cookies.to_jar()
            if (response := await self._fetch(request, paused.kind)) is None:
                await self._thread.call(self._tab.refuse, paused)
            else:
                self._capture(number, request, response)
                await self._cookies.to_tab()
                await self._answer(paused, request, response)
        self._in_flight -= 1
        if not self._in_flight:
            self._idle.set()
            self._idle = trio.Event()

    async def _answer(self, paused: PausedRequest, request: HttpRequest, response: HttpResponse) -> None:
        # Chromium follows a redirect with a new request, so each hop is checked, and CORS holds.
        if paused.kind == "Document":
            fields = frame_fields(self._page, request.url, response)
        else:
            fields = resource_fields(response)
        if fields is None:
            await self._thread.call(self._tab.refuse, paused)
        else:
            await self._thread.call(self._tab.answer, paused, response.status, fields, response.body)

    def _allows(self, kind: str) -> bool:
        # Images and frames have limits of their own, so that they cannot crowd out the page's data.
        group, limit = "requests", _MAX_REQUESTS
        if kind in VISUAL_KINDS:
            group = "requests for images and fonts"
        elif kind == "Document":
            group, limit = "requests for frames", MAX_FRAMES
        self._allowed[group] += 1
        if self._allowed[group] == limit:
            shown = urls.shown(self._page.url)
            log.warning("%s has made %d %s, and may make no more.", shown, limit, group)
        return self._allowed[group] <= limit

    async def _fetch(self, request: HttpRequest, kind: str) -> HttpResponse | None:
        is_asset = request.method == "GET" and kind in ("Script", "Stylesheet")
        if is_asset and (response := self._network.assets.get(request)):
            return response
        need = need_for(request, kind, self._page.url)
        self.faults.note_sent(request, need)
        answer = await self._attempt(request)
        if need in (Need.POSSIBLE, Need.UNLIKELY) and request.idempotent and transient_fault(answer):
            # The page may be given without this request, so it gets a second chance of its own.
            await trio.sleep(_RETRY_SECONDS)
            answer = await self._attempt(request)
        self.faults.note_answer(request, need, answer)
        if isinstance(answer, FetchError):
            log.info("%s could not load %s. %s", urls.shown(self._page.url), urls.shown(request.url), answer)
            return None
        if is_asset:
            self._network.assets.put(request, answer)
        return answer

    async def _attempt(self, request: HttpRequest) -> HttpResponse | FetchError:
        # It is counted now, since the page may be read before the answer comes.
        position = len(self.sent)
        self.sent.append((None, 0))
        try:
            response = await self._send(request)
        except FetchError as error:
            return error
        self.sent[position] = (response.status, response.size)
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
