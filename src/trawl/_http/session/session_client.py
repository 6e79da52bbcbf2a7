"""The state that one session has during one run: its headers, cookies, proxies and transport."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..._core import urls
from ..._core.compression import ACCEPTED
from ..._core.config import CrawlConfig
from ..._core.headers import HARMLESS, Headers, basic_header
from ..._core.suffixes import suffix_list
from ..._core.threads import Threads
from ..bodies import BodyReader
from ..messages import HttpRequest
from ..proxies import FromEnvironment, Proxy, Rotation, parse_proxy
from ..transport.default import Transport
from ..transport.dial import Dialer
from ..transport.pool import Pool
from ..transport.tls import TlsContexts
from ..transport.tunnels import CredentialsRefusedError
from ..transport.wire import Body, Fields, Head
from .cookies import CookieJar
from .given_cookies import GivenCookies, name_of, split_cookies
from .sessions import Session

if TYPE_CHECKING:
    import httpx

    from ..transport.httpx_transport import HttpxTransport

_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
# Header fields, encoded for sending, by their lower-case names.
_FieldsByName = dict[str, tuple[bytes, bytes]]


def _encode(headers: Mapping[str, str]) -> _FieldsByName:
    return {name.lower(): (name.encode(), value.encode()) for name, value in headers.items()}


class SessionClient:
    """Sends requests as one session: it adds the session's headers and cookies, and keeps new cookies."""

    def __init__(
        self,
        session: Session,
        jar: CookieJar,
        config: CrawlConfig,
        pool: Pool,
        dialer: Dialer,
        bodies: BodyReader,
        send_hooks: Sequence[Callable[..., Any]],
    ) -> None:
        self.session = session
        self.jar = jar
        self.proxies = Rotation([parse_proxy(each, "proxy") for each in session.proxy])
        if not session.proxy and session.transport is None:
            self.proxies = FromEnvironment()
        self.tls = TlsContexts(session.verify)
        self._dialer = dialer
        self._bodies = bodies
        self._send_hooks = send_hooks
        self._public_only = public_only = config.block_private_addresses is True
        self._transport: Transport | HttpxTransport
        if session.transport is None:
            self._transport = Transport(pool, dialer, self.tls, http2=session.http2, public_only=public_only)
        else:
            # Importing httpx is slow, and only a session with a transport or an `httpx.Auth` needs it.
            from ..transport import httpx_transport

            self._transport = httpx_transport.HttpxTransport(session.transport, public_only=public_only)
        self._suffixes_loaded = False
        # Public fields go to every origin. Secret ones go only with a request that is `trusted`.
        self._public_fields = _encode(
            {"User-Agent": config.user_agent, "Accept": _ACCEPT, "Accept-Encoding": ACCEPTED}
        )
        self._secret_fields: _FieldsByName = {}
        self.given_cookies = GivenCookies()
        self._give(f"{name}={value}".encode() for name, value in session.cookies.items())
        if isinstance(session.auth, tuple):
            self._add_fields({"Authorization": basic_header(":".join(session.auth).encode())})
        self._add_fields(session.headers)

    @property
    def agent(self) -> str:
        return self._public_fields["user-agent"][1].decode()

    @property
    def has_secrets(self) -> bool:
        return bool(self._secret_fields or self.given_cookies or self.session.auth)

    def secret_fields(self) -> list[tuple[str, str]]:
        """The header fields that only a trusted request bears."""
        fields = [*self._secret_fields.values(), *((b"Cookie", pair) for pair in self.given_cookies.pairs())]
        return [(name.decode(), value.decode()) for name, value in fields]

    def add_headers(self, headers: Mapping[str, str]) -> None:
        """Send these from now on. A cookie with a new value replaces what sites have set under its name."""
        self.jar.forget(self._add_fields(headers))

    def _add_fields(self, headers: Mapping[str, str]) -> list[str]:
        """Returns the names of the cookies that have got a new value."""
        fields = _encode(headers)
        _, cookies = fields.pop("cookie", (b"", b""))
        for name, field in fields.items():
            (self._public_fields if name in HARMLESS else self._secret_fields)[name] = field
        return self._give(split_cookies(cookies))

    def _give(self, cookies: Iterable[bytes]) -> list[str]:
        names = self.given_cookies.add(cookies)
        self.jar.given_names.update(names)
        return names

    def visit_as(self, other: SessionClient) -> None:
        """Use the other session's cookie jar from now on, and its proxies unless this one has its own."""
        other.jar.given_names.update(self.jar.given_names)
        self.jar = other.jar
        if other.has_proxies and not self.has_proxies and self.session.transport is None:
            self.proxies = other.proxies

    @property
    def has_proxies(self) -> bool:
        """Whether the session was given any. Those of the environment do not count."""
        return bool(self.proxies.proxies)

    async def is_private(self, url: str) -> bool:
        """Whether a URL's host has a private address, as far as this session can tell."""
        # To choose among the session's own proxies would advance their rotation.
        proxy = self.proxies.proxies[0] if self.has_proxies else self.proxies.choose(url, 0.0)
        name = urls.hostname(urls.host_of(url))
        return await self._dialer.is_private(name, is_direct=self._is_direct(proxy))

    def _is_direct(self, proxy: Proxy | None) -> bool:
        return proxy is None and self.session.transport is None

    def take_cookies(self, url: str, headers: Headers, *, replace: bool = True) -> None:
        for line in headers.get_list("set-cookie"):
            self.jar.receive(url, line, time.time(), replace=replace)

    def retire_connections(self, proxy: Proxy, host: str) -> None:
        """Send no more requests on the connections that lead to `host` through `proxy` at present."""
        if isinstance(self._transport, Transport):
            self._transport.retire_connections(proxy, host)

    async def send(self, request: HttpRequest, proxy: Proxy | None) -> tuple[Head, Body]:
        """Send a request and wait for the head of its response. The caller must close the body."""
        fields = self._fields(request)
        auth = self.session.auth
        if auth is not None and request.trusted and not isinstance(auth, tuple):
            return await self._send_with_auth(auth, request, fields, proxy)
        self._add_cookies(request, fields)
        return await self._send_once(request, list(fields.values()), proxy)

    def _fields(self, request: HttpRequest) -> _FieldsByName:
        fields = {"host": (b"Host", urls.host_of(request.url).encode()), **self._public_fields}
        if request.trusted:
            fields.update(self._secret_fields)
        if request.headers or request.conditions:
            fields.update(_encode({**request.headers, **request.conditions}))
        if request.body or request.method in ("POST", "PUT", "PATCH"):
            fields["content-length"] = (b"Content-Length", b"%d" % len(request.body))
        return fields

    def _add_cookies(self, request: HttpRequest, fields: _FieldsByName) -> list[bytes]:
        """Complete the Cookie field, and return the `name=value` pairs that were added to it.

        A cookie in the request's own header wins over one of the same name in the jar or in the session.
        """
        if not (request.cookies and (self.jar.domains or self.given_cookies)):
            return []
        in_jar = self.jar.matching(request.url, time.time())
        ours = [(f"{c.name}={c.value}" if c.name else c.value).encode("latin-1") for c in in_jar]
        if request.trusted and self.given_cookies:
            ours += self.given_cookies.to_send(request.url, self.jar)
        written = split_cookies(fields["cookie"][1]) if "cookie" in fields else []
        names = set(map(name_of, written))
        added = [pair for pair in ours if name_of(pair) not in names] if names else ours
        if written or added:
            fields["cookie"] = (b"Cookie", b"; ".join(written + added))
        return added

    async def _send_with_auth(
        self, auth: httpx.Auth, page: HttpRequest, page_fields: _FieldsByName, proxy: Proxy | None
    ) -> tuple[Head, Body]:
        from .auth import send_with_auth

        added = set(self._add_cookies(page, page_fields))

        async def send(request: HttpRequest, fields: Fields) -> tuple[Head, Body]:
            # An earlier response may have changed the jar, so the cookies that we added are chosen afresh.
            cookies = [pair for k, v in fields if k.lower() == b"cookie" for pair in split_cookies(v)]
            written = b"; ".join(pair for pair in cookies if pair not in added)
            extra: _FieldsByName = {"cookie": (b"Cookie", written)} if written else {}
            self._add_cookies(request, extra)
            if not any(name.lower() == b"user-agent" for name, _ in fields):
                extra["user-agent"] = self._public_fields["user-agent"]
            fields = [field for field in fields if field[0].lower() != b"cookie"] + list(extra.values())
            return await self._send_once(request, fields, self.proxies.choose_beside(proxy, request.url))

        return await send_with_auth(auth, page, list(page_fields.values()), send, self._bodies)

    async def _send_once(
        self, request: HttpRequest, fields: Fields, proxy: Proxy | None
    ) -> tuple[Head, Body]:
        if self._send_hooks:
            answer = await self._send_with_extensions(request, fields, proxy)
        else:
            answer = await self._transmit(request, fields, proxy)
        return await self._keeping_cookies(request, *answer)

    async def _keeping_cookies(self, request: HttpRequest, head: Head, body: Body) -> tuple[Head, Body]:
        if request.cookies and (cookies := head.headers.get("set-cookie")):
            try:
                if not self._suffixes_loaded and "domain" in cookies.lower():
                    await Threads(1).run(suffix_list)
                    self._suffixes_loaded = True
                self.take_cookies(request.url, head.headers)
            except BaseException:
                await body.aclose()
                raise
        return head, body

    async def _send_with_extensions(
        self, page: HttpRequest, page_fields: Fields, proxy: Proxy | None
    ) -> tuple[Head, Body]:
        from .extensions import send_with_extensions  # It imports httpx, which is slow.

        async def send(request: HttpRequest, fields: Fields) -> tuple[Head, Body]:
            answer = await self._transmit(request, fields, self.proxies.choose_beside(proxy, request.url))
            # The extension may not return this answer, as with a 401, but its cookies still count.
            return await self._keeping_cookies(request, *answer)

        return await send_with_extensions(self._send_hooks, page, page_fields, send, self._bodies)

    async def _transmit(self, request: HttpRequest, fields: Fields, proxy: Proxy | None) -> tuple[Head, Body]:
        if self._public_only or request.may_be_private is not None:
            await self._check_address(request, is_direct=self._is_direct(proxy))
        head, body = await self._transport.send(request, fields, proxy)
        if head.status == 407 and proxy is not None:
            await body.aclose()
            raise CredentialsRefusedError(proxy, "HTTP 407")
        return head, body

    async def _check_address(self, request: HttpRequest, *, is_direct: bool) -> None:
        name, dialer = urls.hostname(urls.host_of(request.url)), self._dialer
        if request.may_be_private is not None:
            if await dialer.is_private(name, is_direct=is_direct) and not await request.may_be_private():
                await dialer.require_public_address(name, is_direct=is_direct)
        elif not is_direct:  # Otherwise the dialer checks the very addresses that it connects to.
            scheme, _, host = urls.origin_of(request.url).partition("://")
            await dialer.require_public(name, urls.port_of(scheme, host))
