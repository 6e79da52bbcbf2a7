"""What one session becomes for one run: its cookies, its proxies and its transports."""

from __future__ import annotations

import base64
import os
import ssl
import time
from typing import Any

import httpx
import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import ConfigError, FetchError, missing_extra
from .._core.headers import HARMLESS, Headers
from .._core.threads import Threads
from .cookies import CookieJar
from .decode import ACCEPTED
from .dial import Dialer, refuse_private
from .messages import HttpRequest
from .proxies import FromEnvironment, Proxy, Rotation, parse_proxy
from .session import Session
from .transport import KeepAliveTransport, Pool
from .wire import Head

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
_Fields = dict[str, tuple[bytes, bytes]]


def basic_header(credentials: bytes) -> str:
    return "Basic " + base64.b64encode(credentials).decode()


def _encoded(headers: Any) -> _Fields:
    return {name.lower(): (name.encode(), value.encode()) for name, value in headers.items()}


class SessionClient:
    def __init__(
        self, session: Session, jar: CookieJar, config: CrawlConfig, pool: Pool, dialer: Dialer
    ) -> None:
        self.session = session
        self.jar = jar
        self.proxies = Rotation([parse_proxy(each, "proxy") for each in session.proxy])
        if not session.proxy and session.transport is None:
            self.proxies = FromEnvironment()
        self._dialer = dialer
        self._public_only = config.block_private_addresses
        self._own = KeepAliveTransport(pool, dialer, self.tls, public_only=self._public_only)
        self._others: dict[Proxy | None, httpx.AsyncBaseTransport] = {}
        self._context: ssl.SSLContext | None = None
        self._loading = trio.Lock()
        self._open = _encoded(
            {"User-Agent": config.user_agent, "Accept": _ACCEPT, "Accept-Encoding": ACCEPTED}
        )
        self._secret: _Fields = {}
        if isinstance(session.auth, tuple):
            self.add_headers({"Authorization": basic_header(":".join(session.auth).encode())})
        self.add_headers(session.headers)

    @property
    def agent(self) -> str:
        return self._open["user-agent"][1].decode()

    @property
    def has_secrets(self) -> bool:
        return bool(self._secret or self.session.cookies or self.session.auth)

    def add_headers(self, headers: Any) -> None:
        for name, field in _encoded(headers).items():
            (self._open if name in HARMLESS else self._secret)[name] = field

    def share_cookies_with(self, other: SessionClient) -> None:
        """Use the other session's cookie jar from now on."""
        self.jar = other.jar

    def fields(self, call: HttpRequest) -> list[tuple[bytes, bytes]]:
        fields = {"host": (b"Host", urls.host_of(call.url).encode()), **self._open}
        if call.trusted:
            fields.update(self._secret)
        if call.headers:
            fields.update(_encoded(call.headers))
        if call.body or call.method in ("POST", "PUT", "PATCH"):
            fields["content-length"] = (b"Content-Length", b"%d" % len(call.body))
        if cookies := self._cookies(call, fields.get("cookie")):
            fields["cookie"] = (b"Cookie", cookies)
        return list(fields.values())

    def _cookies(self, call: HttpRequest, written: tuple[bytes, bytes] | None) -> bytes:
        """Those written in a header, then the jar's, then the session's own, each name once."""
        if not (call.cookies and (self.jar.domains or self.session.cookies)):
            return b""
        held = self.jar.matching(call.url, time.time())
        sources = [[(f"{c.name}={c.value}" if c.name else c.value).encode("latin-1") for c in held]]
        if call.trusted:
            sources.append([f"{name}={value}".encode() for name, value in self.session.cookies.items()])
        pairs = [pair.strip() for pair in written[1].split(b";")] if written else []
        for source in sources:
            names = {pair.partition(b"=")[0] for pair in pairs}
            pairs += [pair for pair in source if pair.partition(b"=")[0] not in names]
        return b"; ".join(pairs)

    async def tls(self) -> ssl.SSLContext:
        # Reading the system's certificates takes long, and many crawls never need them.
        async with self._loading:
            if self._context is None:
                self._context = await Threads(1).run(_tls_context, self.session.verify)
        return self._context

    async def send(self, call: HttpRequest, proxy: Proxy | None) -> tuple[Head, httpx.AsyncByteStream]:
        """The caller must close the body."""
        session = self.session
        own = (
            session.transport is None
            and not session.http2
            and not (proxy and proxy.scheme.startswith("socks"))
        )
        if self._public_only and (proxy or not own):
            name = urls.hostname(urls.host_of(call.url))
            refuse_private(name, await self._dialer.addresses(name))
        auth = session.auth if call.trusted and isinstance(session.auth, httpx.Auth) else None
        if own and auth is None:
            return await self._own.exchange(call, self.fields(call), proxy)
        transport: httpx.AsyncBaseTransport = self._own
        extensions: dict[str, Any] = {"proxy": proxy, "sent": call.on_sent}
        if not own:
            transport = session.transport or await self._httpx_transport(proxy)
            extensions = {"trace": _check_peer} if self._public_only and proxy is None else {}
            if call.on_sent is not None:
                call.on_sent()
        stream = httpx.ByteStream(call.body)
        request = httpx.Request(
            call.method, call.url, headers=self.fields(call), stream=stream, extensions=extensions
        )
        request.read()
        response = await (
            _authenticated(auth, transport, request) if auth else transport.handle_async_request(request)
        )
        assert isinstance(response.stream, httpx.AsyncByteStream)
        version = response.extensions.get("http_version", b"HTTP/1.1").decode("latin-1")
        headers = Headers(
            (name.decode("latin-1"), value.decode("latin-1")) for name, value in response.headers.raw
        )
        return Head(version, response.status_code, response.reason_phrase, headers), response.stream

    async def _httpx_transport(self, proxy: Proxy | None) -> httpx.AsyncBaseTransport:
        context = await self.tls()
        if proxy not in self._others:
            through = None
            if proxy is not None:
                user, _, password = (proxy.credentials or b"").decode(errors="replace").partition(":")
                through = httpx.Proxy(str(proxy), auth=(user, password) if proxy.credentials else None)
            # A request that is cancelled while it queues in httpcore's pool can lose its slot for good.
            limits = httpx.Limits(max_connections=None, max_keepalive_connections=100)
            try:
                transport = httpx.AsyncHTTPTransport(
                    context, http2=self.session.http2, limits=limits, proxy=through
                )
            except ImportError:
                raise missing_extra("A SOCKS proxy", "socks") from None
            self._others[proxy] = transport
        return self._others[proxy]

    async def aclose(self) -> None:
        for transport in self._others.values():
            await transport.aclose()


async def _check_peer(event: str, details: dict[str, Any]) -> None:
    """httpx looks the name up again, and the second answer may differ from the one that was judged."""
    if event == "connection.connect_tcp.complete":
        stream = details["return_value"]
        try:
            refuse_private("The server", [stream.get_extra_info("server_addr")[0]])
        except FetchError:
            await stream.aclose()
            raise


async def _authenticated(
    auth: httpx.Auth, transport: httpx.AsyncBaseTransport, request: httpx.Request
) -> httpx.Response:
    flow = auth.async_auth_flow(request)
    try:
        request = await anext(flow)
        while True:
            response = await transport.handle_async_request(request)
            response.request = request
            try:
                request = await flow.asend(response)
            except StopAsyncIteration:
                return response
            except BaseException:
                await response.aclose()
                raise
            await response.aclose()
            request.read()
    finally:
        await flow.aclose()


def _tls_context(verify: bool | str | os.PathLike[str] | ssl.SSLContext) -> ssl.SSLContext:
    try:
        if isinstance(verify, bool | ssl.SSLContext):
            return httpx.create_ssl_context(verify)
        if os.path.isdir(verify):
            return ssl.create_default_context(capath=verify)
        return ssl.create_default_context(cafile=verify)
    except OSError as error:
        source = "SSL_CERT_FILE" if verify is True else f"verify={str(verify)!r}"
        raise ConfigError(f"The certificates in {source} cannot be read: {error.strerror}.") from None
