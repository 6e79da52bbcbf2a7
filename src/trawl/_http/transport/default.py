"""The default transport: it finds or opens a connection for each request, directly or through a proxy."""

from __future__ import annotations

import functools
import itertools
import re
import ssl
from collections import Counter
from http import HTTPStatus
from typing import TYPE_CHECKING, NamedTuple, cast

import trio

from ..._core import urls
from ..._core.errors import FetchError
from ..messages import HttpRequest, Reservation
from ..proxies import Proxy
from .dial import Dialer
from .faults import (
    Http1RequiredError,
    NotProcessedError,
    TargetRefusedError,
    TargetUnreachableError,
    network_fault,
)
from .http1 import Http1Connection
from .pool import Connection, Pool
from .streams import Stream, TlsStream
from .tls import TlsContexts
from .tunnels import CredentialsRefusedError, open_http_tunnel, open_socks_tunnel
from .wire import Body, Fields, Head

if TYPE_CHECKING:
    from .http2.connection import Http2Connection

# How many new HTTP/2 connections may turn one request away before the attempt fails.
_MAX_REFUSALS = 3
_CONNECTION_LOGIN = re.compile(rb"(?:ntlm|negotiate)\b", re.I)


class _Route(NamedTuple):
    """Requests may share a connection if they agree in all of these."""

    transport: Transport  # Each session has its own.
    scheme: str
    host: str
    proxy: Proxy | None
    offers_http2: bool
    # A server serves every request on a logged-in connection as that user. So a request that may not bear
    # the session's secrets must never get a connection on which an auth flow has run.
    may_be_logged_in: bool
    generation: int  # It rises when the connections to this host through this proxy are retired.


class Transport:
    """Sends one session's requests over HTTP/1.1, or over HTTP/2 if `http2` is set and the server agrees."""

    def __init__(
        self, pool: Pool, dialer: Dialer, tls: TlsContexts, *, http2: bool, public_only: bool
    ) -> None:
        self._pool = pool
        self._dialer = dialer
        self._tls = tls
        self._http2 = http2
        self._public_only = public_only
        # HTTP/2 connections that are in use. Idle ones are in the pool.
        self._shared: dict[_Route, list[Http2Connection]] = {}
        self._connecting: dict[_Route, trio.Event] = {}
        self._http1_hosts: set[str] = set()
        self._generations: Counter[tuple[Proxy | None, str]] = Counter()
        # The idle connections of the auth flows that are under way.
        self._reserved: dict[Reservation, list[tuple[_Route, Http1Connection]]] = {}

    async def send(self, request: HttpRequest, fields: Fields, proxy: Proxy | None) -> tuple[Head, Body]:
        """Send a request and wait for the head of its response. The caller must close the body."""
        await trio.lowlevel.checkpoint_if_cancelled()
        head, body = await self._send(request, fields, proxy, may_reuse=True)
        # The request has not been acted on, and another connection may reach a server that is meant for it
        # (RFC 9110 section 15.5.20). A host with a delay (`on_sent` is set) must not be asked again so soon.
        if head.status == HTTPStatus.MISDIRECTED_REQUEST and head.version == "HTTP/2" and not request.on_sent:
            await body.aclose()
            return await self._send(request, fields, proxy, may_reuse=False)
        return head, body

    def retire_connections(self, proxy: Proxy, host: str) -> None:
        """Close the idle connections to `host` through `proxy`, and the others when they become idle."""
        generation = self._generations[proxy, host]
        self._generations[proxy, host] += 1
        for scheme, http2, logged_in in itertools.product(("http", "https"), (False, True), (False, True)):
            self._pool.close_route(_Route(self, scheme, host, proxy, http2, logged_in, generation))

    async def _send(
        self, request: HttpRequest, fields: Fields, proxy: Proxy | None, *, may_reuse: bool
    ) -> tuple[Head, Body]:
        refusals = 0
        while True:
            route, reused = self._route(request, fields, proxy), None
            if may_reuse:
                route, reused = await self._find(route, request)
            connection = reused or await self._open(route)
            if isinstance(connection, Http1Connection):
                connection.on_idle = functools.partial(self._release, route, request.reservation)
            try:
                return await connection.send(request, fields)
            except Http1RequiredError as error:
                self._http1_hosts.add(route.host)
                if not route.offers_http2 or (error._sent and not request.idempotent):
                    raise
            except NotProcessedError:
                if reused is None:
                    refusals += 1
                if refusals == _MAX_REFUSALS:
                    raise
            except FetchError as error:
                # A server may close an idle connection just as we use it, so try once more on a new one. The
                # server may have read the request, though. If the host has a delay (`on_sent` is set), the
                # second request must wait for its turn, so it is left to the scheduler.
                if not reused or not request.idempotent or request.on_sent or error.cause == "too_large":
                    raise
                may_reuse = False

    def _route(self, request: HttpRequest, fields: Fields, proxy: Proxy | None) -> _Route:
        scheme, _, host = urls.origin_of(request.url).partition("://")
        logs_in = _logs_in_connection(fields)
        if logs_in:
            # Such a login has no meaning on a connection that carries several requests at once.
            self._http1_hosts.add(host)
        offers_http2 = self._http2 and scheme == "https" and host not in self._http1_hosts
        may_be_logged_in = logs_in or request.reservation is not None
        return _Route(
            self, scheme, host, proxy, offers_http2, may_be_logged_in, self._generations[proxy, host]
        )

    async def _find(self, route: _Route, request: HttpRequest) -> tuple[_Route, Connection | None]:
        """An open connection that the request may use, if there is one, and its route."""
        if request.reservation is not None and (reserved := self._take_reserved(route, request.reservation)):
            return reserved
        if route.offers_http2 and (shared := await self._join(route)):
            return route, shared
        return route, self._take_idle(route, request)

    def _take_reserved(self, wanted: _Route, reservation: Reservation) -> tuple[_Route, Connection] | None:
        """Even a POST takes this connection, and even if it was retired, since the login needs it."""
        waiting = self._reserved.get(reservation, [])
        for route, connection in list(waiting):
            if (route.scheme, route.host, route.proxy) == (wanted.scheme, wanted.host, wanted.proxy):
                waiting.remove((route, connection))
                if not connection.stream.is_readable():
                    return route, connection
                connection.close()
        return None

    def _take_idle(self, route: _Route, request: HttpRequest) -> Connection | None:
        connection = self._pool.take(route)
        if connection is not None and not request.idempotent:
            # If the connection turned out to be closed, the request could not safely be sent again.
            connection.close()
            return None
        if connection is not None and not isinstance(connection, Http1Connection):
            self._shared.setdefault(route, []).append(cast("Http2Connection", connection))
        return connection

    async def _join(self, route: _Route) -> Connection | None:
        """An HTTP/2 connection that is in use and has room. One that is being opened is waited for."""
        while not (found := next((each for each in self._shared.get(route, ()) if each.has_room), None)):
            if (connecting := self._connecting.get(route)) is None:
                break
            await connecting.wait()
            if route not in self._shared:
                break  # It failed or chose HTTP/1.1, so the tasks that waited each open their own.
        return found

    def _release_shared(self, route: _Route, connection: Http2Connection) -> None:
        self._shared[route].remove(connection)
        if not self._shared[route]:
            del self._shared[route]
        if connection.needs_http1:
            self._http1_hosts.add(route.host)
        if connection.retired:
            connection.close()
        else:
            self._keep(route, connection)

    def _release(self, route: _Route, reservation: Reservation | None, connection: Http1Connection) -> None:
        if reservation is None or reservation.has_ended:
            self._keep(route, connection)
        else:
            self._reserved.setdefault(reservation, []).append((route, connection))
            reservation.on_end = self._release_reserved

    def _release_reserved(self, reservation: Reservation) -> None:
        for route, connection in self._reserved.pop(reservation):
            self._keep(route, connection)

    def _keep(self, route: _Route, connection: Connection) -> None:
        if route.generation == self._generations[route.proxy, route.host]:
            self._pool.keep(route, connection)
        else:
            connection.close()

    async def _open(self, route: _Route) -> Connection:
        if not route.offers_http2 or route in self._connecting:
            return await self._connect(route)
        self._connecting[route] = trio.Event()
        try:
            return await self._connect(route)
        finally:
            self._connecting.pop(route).set()

    async def _connect(self, route: _Route) -> Connection:
        scheme, host, proxy = route.scheme, route.host, route.proxy
        name, port = urls.hostname(host), urls.port_of(scheme, host)
        stream: Stream
        if proxy is None:
            stream = await self._dialer.connect(name, port, public_only=self._public_only)
        elif scheme == "https" or proxy.is_socks:
            stream = await self._connect_to_proxy(proxy, tunnel_to=(name, port))
        else:
            return Http1Connection(await self._connect_to_proxy(proxy), host, proxy.fields)
        try:
            if scheme == "https":
                stream = await TlsStream.start(stream, await self._context_for(route), name)
                if self._http2 and stream.is_http2:
                    return await self._start_http2(route, stream, host)
        except BaseException:
            stream.close()
            raise
        return Http1Connection(stream, host)

    async def _context_for(self, route: _Route) -> ssl.SSLContext:
        if not self._http2:
            return await self._tls.get()
        # A user's context may offer HTTP/2 by itself, so the list is also given when it must not.
        return await self._tls.offering(["h2", "http/1.1"] if route.offers_http2 else ["http/1.1"])

    async def _start_http2(self, route: _Route, stream: Stream, host: str) -> Connection:
        from .http2.connection import Http2Connection

        connection = Http2Connection(stream, host, functools.partial(self._release_shared, route))
        await connection.start()
        self._shared.setdefault(route, []).append(connection)
        return connection

    async def _connect_to_proxy(self, proxy: Proxy, tunnel_to: tuple[str, int] | None = None) -> Stream:
        stream: Stream | None = None
        try:
            stream = await self._dialer.connect(proxy.name, proxy.port, public_only=False)
            if proxy.scheme == "https":
                stream = await TlsStream.start(stream, await self._tls.get(), proxy.name)
            if tunnel_to is not None:
                await (open_socks_tunnel if proxy.is_socks else open_http_tunnel)(stream, proxy, *tunnel_to)
        except BaseException as error:
            if stream is not None:
                stream.close()
            fault = network_fault(error, proxy.name, sent=False) if isinstance(error, OSError) else error
            if isinstance(fault, FetchError) and not isinstance(
                fault, CredentialsRefusedError | TargetRefusedError | TargetUnreachableError
            ):
                message = f"The proxy {proxy} failed. {fault}"
                raise FetchError("proxy", message, transient=True, sent=False) from None
            raise
        return stream


def _logs_in_connection(fields: Fields) -> bool:
    """Whether a request logs in by a scheme that binds the login to its connection (RFC 4559)."""
    return any(name.lower() == b"authorization" and _CONNECTION_LOGIN.match(value) for name, value in fields)
