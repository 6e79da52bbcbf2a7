"""The default transport: HTTP/1.1 on trio streams, with idle connections kept by origin."""

from __future__ import annotations

import ssl
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeAlias

import httpx
import trio

from .._core import urls
from .._core.errors import FetchError
from .._core.request import IDEMPOTENT_METHODS
from .dial import Dialer, network_fault, secure
from .messages import HttpRequest
from .proxies import Proxy
from .streams import SocketStream
from .wire import Head, ResponseReader

_IDLE_SECONDS = 30.0
_SURELY_OPEN_SECONDS = 0.02
Fields: TypeAlias = list[tuple[bytes, bytes]]
_Route: TypeAlias = tuple["KeepAliveTransport", str, Proxy | None]  # whose, to which origin, and through what


class _Connection:
    __slots__ = ("idle_since", "route", "socket", "stream")

    def __init__(self, route: _Route, stream: SocketStream) -> None:
        self.route = route
        self.socket = stream
        self.stream: trio.abc.Stream = stream
        self.idle_since = 0.0

    async def ask(self, message: bytes, reader: ResponseReader, sent: Callable[[], None] | None) -> Head:
        try:
            await self.stream.send_all(message)
        except (OSError, trio.BrokenResourceError) as error:
            raise network_fault(error, self.route[1].partition("//")[2], sent=True) from None
        if sent is not None:
            sent()
        while (head := reader.read_head(await self.receive())) is None:
            pass
        return head

    async def receive(self) -> bytes:
        try:
            return bytes(await self.stream.receive_some())
        except (OSError, trio.BrokenResourceError) as error:
            raise network_fault(error, self.route[1].partition("//")[2], sent=True) from None


class Pool:
    """The idle connections of a crawl. Past `limit`, the one idle longest is closed."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._idle: OrderedDict[_Connection, None] = OrderedDict()
        self._by_route: dict[_Route, list[_Connection]] = {}

    def take(self, route: _Route) -> _Connection | None:
        while waiting := self._by_route.get(route):
            self._remove(connection := waiting[-1])
            idle = trio.current_time() - connection.idle_since
            # An idle connection is readable only if the server has closed it or sent too much.
            if idle < _SURELY_OPEN_SECONDS or (idle < _IDLE_SECONDS and not connection.socket.is_readable()):
                return connection
            connection.socket.close()
        return None

    def keep(self, connection: _Connection) -> None:
        connection.idle_since = trio.current_time()
        self._by_route.setdefault(connection.route, []).append(connection)
        self._idle[connection] = None
        self.shrink(self._limit)

    def shrink(self, size: int) -> None:
        while len(self._idle) > size:
            self._remove(connection := next(iter(self._idle)))
            connection.socket.close()

    def _remove(self, connection: _Connection) -> None:
        del self._idle[connection]
        (waiting := self._by_route[connection.route]).remove(connection)
        if not waiting:
            del self._by_route[connection.route]


class _Body(httpx.AsyncByteStream):
    def __init__(self, pool: Pool, connection: _Connection, reader: ResponseReader) -> None:
        self._pool = pool
        self._connection = connection
        self._reader = reader
        self._started = False

    # An iterator class, since an async generator that is left early would need closing too.
    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        if not self._started:
            self._started = True
            return self._reader.first_bytes()
        if self._reader.done:
            raise StopAsyncIteration
        return self._reader.read_body(await self._connection.receive())

    async def aclose(self) -> None:
        if self._started and self._reader.done and self._reader.reusable:
            self._pool.keep(self._connection)
        else:
            self._connection.socket.close()


class KeepAliveTransport(httpx.AsyncBaseTransport):
    """`exchange` does the work. A crawl calls it directly, unless an `httpx.Auth` needs httpx's own objects:
    making those took a tenth of a small page's time, and httpx spells some URLs unlike a browser."""

    def __init__(
        self,
        pool: Pool,
        dialer: Dialer,
        tls: Callable[[], Awaitable[ssl.SSLContext]],
        *,
        public_only: bool,
    ) -> None:
        self._pool = pool
        self._dialer = dialer
        self._tls = tls
        self._public_only = public_only

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """It reads two extensions of the request: "proxy", and "sent", which is a call's `on_sent`."""
        call = HttpRequest(
            urls.bare(urls.absolute(str(request.url))),
            request.method,
            body=await request.aread(),
            idempotent=request.method in IDEMPOTENT_METHODS,
            on_sent=request.extensions.get("sent"),
        )
        head, body = await self.exchange(call, request.headers.raw, request.extensions.get("proxy"))
        return httpx.Response(
            head.status,
            headers=[
                (name.encode("latin-1"), value.encode("latin-1")) for name, value in head.headers.fields
            ],
            stream=body,
            extensions={
                "http_version": head.version.encode(),
                "reason_phrase": head.reason.encode("latin-1"),
            },
        )

    async def exchange(
        self, call: HttpRequest, fields: Fields, proxy: Proxy | None
    ) -> tuple[Head, httpx.AsyncByteStream]:
        origin = urls.origin_of(call.url)
        route, target = (self, origin, proxy), call.url[len(origin) :]
        if proxy is not None and origin.startswith("http:"):
            target, fields = call.url, fields + proxy.fields
        message = _head(call.method, target, fields) + call.body
        reused = self._pool.take(route)
        if reused and not call.idempotent:
            # A POST on a connection that turns out to be closed could not be sent again.
            reused.socket.close()
            reused = None
        while True:
            connection = reused or await self._connect(route)
            reader = ResponseReader(call.method)
            try:
                return await connection.ask(message, reader, call.on_sent), _Body(
                    self._pool, connection, reader
                )
            except BaseException as error:
                connection.socket.close()
                # A server may close an idle connection just as it is used. A paced host gets its second
                # request through the frontier, in case it did read the first.
                if not (
                    reused
                    and not call.on_sent
                    and isinstance(error, FetchError)
                    and error.cause != "too_large"
                ):
                    raise
                reused = None

    async def _connect(self, route: _Route) -> _Connection:
        _, origin, proxy = route
        scheme, _, host = origin.partition("://")
        name = urls.hostname(host)
        port = int(host[len(name) + 1 :] or (443 if scheme == "https" else 80))
        if proxy is None:
            connection = _Connection(
                route, await self._dialer.connect(name, port, public_only=self._public_only)
            )
        else:
            connection = await self._through(proxy, route, f"{name}:{port}" if scheme == "https" else None)
        try:
            if scheme == "https":
                connection.stream = await secure(connection.socket, await self._tls(), name)
        except BaseException:
            connection.socket.close()
            raise
        return connection

    async def _through(self, proxy: Proxy, route: _Route, tunnel_to: str | None) -> _Connection:
        connection = None
        try:
            connection = _Connection(
                route, await self._dialer.connect(proxy.name, proxy.port, public_only=False)
            )
            if proxy.scheme == "https":
                await secure(connection.socket, await self._tls(), proxy.name)
            if tunnel_to is not None:
                message = _head("CONNECT", tunnel_to, [(b"Host", tunnel_to.encode()), *proxy.fields])
                status = (await connection.ask(message, ResponseReader("HEAD"), None)).status
                if not 200 <= status < 300:
                    raise FetchError("proxy", f"It answered CONNECT with HTTP {status}.")
        except BaseException as error:
            if connection is not None:
                connection.socket.close()
            if isinstance(error, FetchError):
                raise FetchError(
                    "proxy", f"The proxy {proxy} failed. {error}", transient=True, sent=False
                ) from None
            raise
        return connection


def _head(method: str, target: str, fields: Fields) -> bytes:
    return f"{method} {target} HTTP/1.1\r\n".encode() + b"\r\n".join(map(b": ".join, fields)) + b"\r\n\r\n"
