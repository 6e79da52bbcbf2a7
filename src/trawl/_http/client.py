"""One attempt at one URL, with one deadline. Redirects and retries are the engine's business."""

from __future__ import annotations

import contextlib
import json
import resource
import time
from collections.abc import AsyncIterable, AsyncIterator, Mapping
from pathlib import Path

import httpx
import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, FetchError
from .._core.headers import Headers
from .._core.suffixes import suffix_list
from .._core.threads import Threads
from .bodies import BodyReader
from .cookies import Cookie
from .decode import codings
from .dial import Dialer, network_fault
from .messages import HttpRequest, HttpResponse
from .proxies import Proxy
from .session import SessionManager
from .session_client import SessionClient
from .transport import Pool
from .wire import Head, content_length

_SPARE_FILES = 64
_MOST_IDLE = 4096
# Reading a body this small costs less than the new connection that leaving it would.
_WORTH_DRAINING = 64 * 1024


def idle_limit(concurrency: int) -> int:
    """How many idle connections fit beside the pool's, in half of the file descriptors left."""
    allowed = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if allowed == resource.RLIM_INFINITY:
        return _MOST_IDLE
    if (spare := allowed - concurrency - min(_SPARE_FILES, allowed // 2)) < 0:
        raise ConfigError(
            f"concurrency={concurrency} needs {allowed - spare} file descriptors, and this process may open "
            f"{allowed}. Lower concurrency, or raise ulimit -n."
        )
    return min(_MOST_IDLE, max(spare // 2, min(spare, concurrency)))


class Client:
    def __init__(self, sessions: SessionManager, config: CrawlConfig) -> None:
        self._timeout = config.timeout
        self._pool = Pool(idle_limit(config.concurrency))
        self._bodies = BodyReader(config.max_bytes)
        self._suffixes_read = False
        dialer = Dialer()
        self.sessions = {
            name: SessionClient(session, sessions._jar(name), config, self._pool, dialer)
            for name, session in sessions.items()
        }

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        try:
            for session in self.sessions.values():
                if session.session.verify is not True:
                    await session.tls()
            yield
        finally:
            await self._close()

    async def _close(self) -> None:
        self._pool.shrink(0)
        with trio.move_on_after(1, shield=True):
            for channel in self.sessions.values():
                await channel.aclose()

    async def fetch(self, call: HttpRequest) -> HttpResponse:
        channel = self.sessions[call.session]
        proxies = channel.proxies
        while True:
            proxy = proxies.choose(call.url, trio.current_time())
            try:
                return await self._attempt(channel, call, proxy)
            except FetchError as error:
                if error.cause == "too_many_files":
                    self._pool.shrink(0)
                if proxy is None or error.cause not in ("proxy", "timeout", "connection", "protocol"):
                    raise
                proxies.rest(proxy, trio.current_time())
                # The site has seen nothing of this attempt, so the next proxy may have it at once.
                if error._sent or not proxies.any_awake(trio.current_time()):
                    raise

    def judge_proxy(self, session: str, proxy: Proxy, *, blocked: bool) -> None:
        proxies = self.sessions[session].proxies
        (proxies.rest if blocked else proxies.recover)(proxy, trio.current_time())

    async def _attempt(self, channel: SessionClient, call: HttpRequest, proxy: Proxy | None) -> HttpResponse:
        started = trio.current_time()
        with trio.move_on_at(started + self._timeout):
            try:
                head, body = await channel.send(call, proxy)
                try:
                    reply = await self._read(call, head, body)
                finally:
                    await body.aclose()
            except (FetchError, ConfigError):
                raise
            except Exception as error:
                raise _translated(error, call, proxy) from None
            if reply.status == 407 and proxy is not None:
                raise FetchError(
                    "proxy", f"The proxy {proxy} wants other credentials (HTTP 407).", sent=False
                )
            reply.elapsed, reply.proxy = trio.current_time() - started, proxy
            return reply
        raise FetchError("timeout", f"No whole answer came within {self._timeout:g} s.", transient=True)

    async def _read(self, call: HttpRequest, head: Head, stream: AsyncIterable[bytes]) -> HttpResponse:
        status, headers = head.status, head.headers
        if call.cookies and (cookies := headers.get("set-cookie")):
            if not self._suffixes_read and "domain" in cookies.lower():
                await Threads(1).run(suffix_list)
                self._suffixes_read = True
            self.take_cookies(call, headers)
        reply = HttpResponse(status, headers, status_line=f"{head.version} {status} {head.reason}")
        if call.method == "HEAD" or status in (204, 304):
            length: int | None = 0
        else:
            length = None if headers.get("transfer-encoding") else content_length(headers)
        if call.wants_body is not None and not call.wants_body(status, headers):
            if length is not None and length <= _WORTH_DRAINING:
                with contextlib.suppress(FetchError):
                    reply.size = len(await _first(stream, _WORTH_DRAINING + 1))
            return reply
        names = codings(headers.get("content-encoding"))
        if call.first_bytes is not None:
            raw = await _first(stream, call.first_bytes)
            reply.size, reply.body = len(raw), BodyReader.start_of(raw, names, call.first_bytes)
            return reply
        self._bodies.check(length or 0, names)
        if call.save_to is not None and 200 <= status < 300:
            reply.size = await self._bodies.save(stream, names, Path(call.save_to))
            return reply
        raw = await self._bodies.receive(stream, names)
        reply.raw, reply.size = raw, len(raw)
        reply.body = await self._bodies.decode(raw, names) if names else raw
        return reply

    def take_cookies(self, call: HttpRequest, headers: Headers) -> None:
        for line in headers.get_list("set-cookie"):
            self.sessions[call.session].jar.receive(call.url, line, time.time())

    def changed_cookies(self) -> dict[str, str]:
        """What the jars have learnt since the last call, as notes for the store."""
        notes = {}
        for name, channel in self.sessions.items():
            while channel.jar.changed:
                domain = channel.jar.changed.pop()
                notes[json.dumps([name, domain])] = json.dumps(list(channel.jar.domains[domain].values()))
        return notes

    def restore_cookies(self, notes: Mapping[str, str]) -> None:
        for key, cookies in notes.items():
            if channel := self.sessions.get(json.loads(key)[0]):
                for cookie in json.loads(cookies):
                    channel.jar.put(Cookie(*cookie), time.time())
                channel.jar.changed.clear()


async def _first(stream: AsyncIterable[bytes], size: int) -> bytes:
    found = bytearray()
    pieces = aiter(stream)
    try:
        while len(found) < size and (piece := await anext(pieces, None)) is not None:
            found += piece
    finally:
        if pieces is not stream and hasattr(pieces, "aclose"):
            await pieces.aclose()
    return bytes(found[:size])


def _translated(error: Exception, call: HttpRequest, proxy: Proxy | None) -> FetchError:
    """An error from a transport that is not ours. Its text may quote a header, so it is not shown."""
    unsent = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
    fault = network_fault(error, str(proxy or urls.host_of(call.url)), sent=not unsent)
    if proxy is not None and unsent and fault.cause != "tls":
        return FetchError("proxy", f"The proxy {proxy} failed. {fault}", transient=True, sent=False)
    if isinstance(error, httpx.TimeoutException):
        return FetchError(
            "timeout", f"The transport gave up: {type(error).__name__}.", transient=True, sent=not unsent
        )
    if isinstance(error, httpx.InvalidURL | UnicodeError):
        return FetchError("url", f"The URL cannot be sent: {error}", sent=False)
    return fault
