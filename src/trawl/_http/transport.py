"""The default transport: HTTP/1.1 on trio streams, with idle connections kept by origin."""

from __future__ import annotations

import ssl
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeAlias

import httpx
import trio

from .._model.errors import FetchError
from .dial import Dialer, network_fault, secure
from .proxies import Proxy
from .wire import Head, ResponseReader

_READ_SIZE = 256 * 1024
_IDLE_SECONDS = 30.0
_SURELY_OPEN_SECONDS = 0.02
_Route: TypeAlias = tuple[bytes, bytes, int | None, Proxy | None]


class _Connection:
    __slots__ = ("idle_since", "route", "socket", "stream")

    def __init__(self, route: _Route, stream: trio.SocketStream) -> None:
        self.route = route
        self.socket = stream.socket
        self.stream: trio.abc.Stream = stream
        self.idle_since = 0.0

    async def ask(self, message: bytes, reader: ResponseReader, sent: Callable[[], None] | None) -> Head:
        try:
            await self.stream.send_all(message)
        except trio.BrokenResourceError as error:
            raise network_fault(error, self.route[1].decode(), sent=True) from None
        if sent is not None:
            sent()
        while (head := reader.read_head(await self.receive())) is None:
            pass
        return head

    async def receive(self) -> bytes:
        try:
            return bytes(await self.stream.receive_some(_READ_SIZE))
        except trio.BrokenResourceError as error:
            raise network_fault(error, self.route[1].decode(), sent=True) from None


class Pool:
    """The idle connections of a crawl. Past `limit`, the one idle longest is closed."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._idle: OrderedDict[_Connection, None] = OrderedDict()
        self._by_route: dict[tuple[object, _Route], list[_Connection]] = {}
        self._keys: dict[_Connection, tuple[object, _Route]] = {}

    def take(self, owner: object, route: _Route) -> _Connection | None:
        now = trio.current_time()
        while waiting := self._by_route.get((owner, route)):
            connection = waiting[-1]
            self._remove(connection)
            idle = now - connection.idle_since
            # An idle connection is readable only if the server has closed it or sent too much.
            if idle < _SURELY_OPEN_SECONDS or (idle < _IDLE_SECONDS and not connection.socket.is_readable()):
                return connection
            connection.socket.close()
        return None

    def keep(self, owner: object, connection: _Connection) -> None:
        connection.idle_since = trio.current_time()
        key = self._keys[connection] = (owner, connection.route)
        self._by_route.setdefault(key, []).append(connection)
        self._idle[connection] = None
        self.shrink(self._limit)

    def shrink(self, size: int) -> None:
        while len(self._idle) > size:
            connection = next(iter(self._idle))
            self._remove(connection)
            connection.socket.close()

    def _remove(self, connection: _Connection) -> None:
        del self._idle[connection]
        key = self._keys.pop(connection)
        self._by_route[key].remove(connection)
        if not self._by_route[key]:
            del self._by_route[key]


class _Body(httpx.AsyncByteStream):
    def __init__(
        self, transport: KeepAliveTransport, connection: _Connection, reader: ResponseReader
    ) -> None:
        self._transport = transport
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
            self._transport.pool.keep(self._transport, self._connection)
        else:
            self._connection.socket.close()


class KeepAliveTransport(httpx.AsyncBaseTransport):
    """It reads four extensions of a request.

    `target` is the request target as it must be sent, `proxy` a `Proxy`, `sent` is called once the
    request is written, and `fresh` asks for a new connection.
    """

    def __init__(
        self,
        pool: Pool,
        dialer: Dialer,
        tls: Callable[[], Awaitable[ssl.SSLContext]],
        *,
        public_only: bool,
    ) -> None:
        self.pool = pool
        self._dialer = dialer
        self._tls = tls
        self._public_only = public_only

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, extensions = request.url, request.extensions
        route = (url.raw_scheme, url.raw_host, url.port, extensions.get("proxy"))
        target, fields = extensions.get("target") or url.raw_path, request.headers.raw
        if route[3] is not None and route[0] == b"http":
            target, fields = b"http://" + url.netloc + target, fields + route[3].fields
        message = _head(request.method.encode(), target, fields) + request.content
        sent = extensions.get("sent")
        reused = None if extensions.get("fresh") else self.pool.take(self, route)
        while True:
            connection = reused or await self._connect(route)
            reader = ResponseReader(request.method)
            try:
                head = await connection.ask(message, reader, sent)
            except BaseException as error:
                connection.socket.close()
                # A server may close an idle connection just as it is used. A paced host gets its second
                # request through the frontier, in case it did read the first.
                if reused and not sent and isinstance(error, FetchError) and error.cause != "too_large":
                    reused = None
                    continue
                raise
            return httpx.Response(
                head.status,
                headers=head.fields,
                stream=_Body(self, connection, reader),
                extensions={"http_version": head.version, "reason_phrase": head.reason},
            )

    async def _connect(self, route: _Route) -> _Connection:
        scheme, raw_host, port, proxy = route
        name = f"[{raw_host.decode()}]" if b":" in raw_host else raw_host.decode()
        if port is None:
            port = 443 if scheme == b"https" else 80
        if proxy is None:
            connection = _Connection(
                route, await self._dialer.connect(name, port, public_only=self._public_only)
            )
        else:
            connection = await self._through(proxy, route, f"{name}:{port}".encode())
        try:
            if scheme == b"https":
                connection.stream = await secure(connection.stream, await self._tls(), name)
        except BaseException:
            connection.socket.close()
            raise
        return connection

    async def _through(self, proxy: Proxy, route: _Route, authority: bytes) -> _Connection:
        connection = None
        try:
            connection = _Connection(
                route, await self._dialer.connect(proxy.name, proxy.port, public_only=False)
            )
            if proxy.scheme == "https":
                connection.stream = await secure(connection.stream, await self._tls(), proxy.name)
            if route[0] == b"https":
                message = _head(b"CONNECT", authority, [(b"Host", authority), *proxy.fields])
                status = (await connection.ask(message, ResponseReader("HEAD"), None)).status
                if not 200 <= status < 300:
                    raise FetchError("proxy", f"It answered CONNECT with HTTP {status}.")
        except BaseException as error:
            if connection is not None:
                connection.socket.close()
            if isinstance(error, FetchError):
                raise FetchError(
                    "proxy", f"The proxy {proxy} failed. {error}", passing=True, sent=False
                ) from None
            raise
        return connection


def _head(method: bytes, target: bytes, fields: list[tuple[bytes, bytes]]) -> bytes:
    return b"%s %s HTTP/1.1\r\n%s\r\n\r\n" % (method, target, b"\r\n".join(map(b": ".join, fields)))
