"""One attempt at one URL, with one deadline. The engine decides on redirects and retries."""

from __future__ import annotations

import contextlib
import functools
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import trio

from .._core import urls
from .._core.compression import codings
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, FetchError
from .._core.headers import Headers
from .bodies import BodyReader, decode_start, read_start
from .messages import HttpRequest, HttpResponse
from .proxies import Proxy
from .session import SessionManager
from .session.cookies import Cookie
from .session.session_client import SessionClient
from .transport.dial import Dialer
from .transport.faults import TargetRefusedError, TargetUnreachableError, network_fault
from .transport.pool import Pool, idle_limit
from .transport.wire import Body, Head, content_length

# An unwanted body up to this size is read anyway. Leaving it unread would cost a new connection.
_WORTH_DRAINING = 64 * 1024
# When a request goes through a proxy, the proxy may be to blame for these.
_PROXY_FAULTS = ("proxy", "timeout", "connection", "protocol")
# Stored in place of a domain, beside the digests of the cookies that the user gave.
_GIVEN = ""


class Client:
    """The HTTP client of one run. It holds the connections, and a `SessionClient` for each session."""

    def __init__(
        self, sessions: SessionManager, config: CrawlConfig, send_hooks: Sequence[Callable[..., Any]] = ()
    ) -> None:
        """`send_hooks` are the `send` methods of the crawl's extensions."""
        self._timeout = config.timeout
        self._pool = Pool(idle_limit(config.concurrency))
        self._bodies = BodyReader(config.max_bytes)
        dialer = Dialer(sessions._refuse_private, resists_rebinding=config.block_private_addresses is None)
        self.sessions = {
            name: SessionClient(
                session, sessions._jar(name), config, self._pool, dialer, self._bodies, send_hooks
            )
            for name, session in sessions.items()
        }
        self._unsaved = {
            json.dumps([name, _GIVEN]): json.dumps(client.given_cookies.digests())
            for name, client in self.sessions.items()
            if client.given_cookies
        }

    @contextlib.asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        """Fetch inside this block. Leaving it closes the idle connections."""
        try:
            for client in self.sessions.values():
                if client.session.verify is not True:
                    await client.tls.get()  # An unreadable CA file is reported before the first request.
            yield
        finally:
            self._pool.shrink(0)

    async def fetch(self, request: HttpRequest) -> HttpResponse:
        """Return the response, whatever its status, or raise `FetchError`."""
        client = self.sessions[request.session]
        proxies, host = client.proxies, urls.host_of(request.url)
        refusing: set[Proxy] = set()
        while True:
            started = trio.current_time()
            proxy = proxies.choose(request.url, started, without=refusing)
            try:
                response = await self._attempt(client, request, proxy, started)
            except TargetUnreachableError:
                if proxy is not None:
                    proxies.note_unreachable(proxy, host)
                raise
            except TargetRefusedError as error:
                if proxy is None:
                    raise
                proxies.note_refused(proxy, host, trio.current_time())
                # Each proxy has rules of its own, so the page fails only when all of them have refused it.
                refusing.add(proxy)
                if error._sent or refusing.issuperset(proxies.proxies):
                    raise
            except FetchError as error:
                if error.cause == "too_many_files":
                    self._pool.shrink(0)
                if proxy is None or error.cause not in _PROXY_FAULTS:
                    raise
                proxies.rest(proxy, trio.current_time())
                # If the site has seen nothing of this attempt, the next proxy may be tried at once.
                if error._sent or not proxies.any_awake(host, trio.current_time(), without=refusing):
                    raise
            else:
                if proxy is not None:
                    proxies.note_reached(proxy, host, trio.current_time())
                    response.proxy = proxy
                return response

    def judge_proxy(self, session: str, host: str, proxy: Proxy, *, blocked: bool) -> None:
        """Note whether a host has blocked the response that came through a proxy."""
        client = self.sessions[session]
        if blocked:
            client.proxies.note_blocked(proxy, host, trio.current_time())
            # A rotating gateway gives each new connection another address.
            client.retire_connections(proxy, host)
        else:
            client.proxies.note_admitted(proxy, host, trio.current_time())

    async def _attempt(
        self, client: SessionClient, request: HttpRequest, proxy: Proxy | None, started: float
    ) -> HttpResponse:
        with trio.CancelScope(deadline=started + self._timeout):
            try:
                head, body = await client.send(request, proxy)
                try:
                    response = await self._read(request, head, body)
                finally:
                    await body.aclose()
            except (FetchError, ConfigError):
                raise
            except Exception as error:
                # Whatever a server sends or a user's transport does, it costs only this page.
                raise network_fault(error, urls.host_of(request.url), sent=True) from None
            response.elapsed = trio.current_time() - started
            return response
        raise FetchError("timeout", f"No whole answer came within {self._timeout:g} s.", transient=True)

    async def _read(self, request: HttpRequest, head: Head, body: Body) -> HttpResponse:
        """Read as much of the body as the request asks for: none, its start, or all of it."""
        status, headers = head.status, head.headers
        response = HttpResponse(status, headers, status_line=f"{head.version} {status} {head.reason}")
        if request.method == "HEAD" or status in (204, 304):
            length: int | None = 0
        else:
            length = None if headers.get("transfer-encoding") else content_length(headers)
        if request.wants_body is not None and not request.wants_body(status, headers):
            if length is not None and length <= _WORTH_DRAINING:
                with contextlib.suppress(FetchError):
                    response.size = len(await read_start(body, _WORTH_DRAINING + 1))
            return response
        names = codings(headers.get("content-encoding"))
        if request.first_bytes is not None:
            raw = await read_start(body, request.first_bytes)
            response.size, response.body = len(raw), decode_start(raw, names, request.first_bytes)
            return response
        self._bodies.check(length or 0, names)
        if request.save_to is not None and 200 <= status < 300:
            keep = functools.partial(self._keep_unless_page, request, response)
            response.size = await self._bodies.save(body, names, Path(request.save_to), keep)
            return response
        raw = await self._bodies.receive(body, names)
        response.raw, response.size = raw, len(raw)
        response.body = await self._bodies.decode(raw, names) if names else raw
        return response

    async def _keep_unless_page(self, request: HttpRequest, response: HttpResponse, downloaded: Path) -> None:
        assert request.keep_download is not None
        if "html" in (response.headers.get("content-type") or "").lower():
            response.unsaved_page = await self._bodies.read_if_small(downloaded)
        if response.unsaved_page is None:
            await request.keep_download(downloaded)

    async def save_page(self, request: HttpRequest, page: bytes) -> None:
        """Save an `unsaved_page` that has been found good, or raise `FetchError`."""
        assert request.save_to is not None
        assert request.keep_download is not None
        await self._bodies.save_whole(page, Path(request.save_to), request.keep_download)

    def take_cookies(self, request: HttpRequest, headers: Headers, *, replace: bool = True) -> None:
        """Keep the cookies of a response that `fetch` did not give, such as one from the dev cache.

        With `replace=False`, a cookie that this run has got from the network is left alone.
        """
        self.sessions[request.session].take_cookies(request.url, headers, replace=replace)

    def changed_cookies(self) -> dict[str, str]:
        """The cookies of each session and domain that changed since the last call, as JSON for the store."""
        changed, self._unsaved = self._unsaved, {}
        for name, client in self.sessions.items():
            for domain, cookies in client.jar.take_changes().items():
                changed[json.dumps([name, domain])] = json.dumps(cookies)
        return changed

    def restore_cookies(self, notes: Mapping[str, str]) -> None:
        """Load what `changed_cookies` gave in earlier runs."""
        for key, cookies in notes.items():
            name, domain = json.loads(key)
            if domain != _GIVEN and (client := self.sessions.get(name)):
                for cookie in json.loads(cookies):
                    client.jar.put(Cookie(*cookie), time.time())
                client.jar.take_changes()  # The store has these already.
        for name, client in self.sessions.items():
            # A user who gives a new cookie has logged in again, so the renewals of the old one are no use.
            if earlier := notes.get(json.dumps([name, _GIVEN])):
                client.jar.forget(client.given_cookies.changed_since(json.loads(earlier)))
