"""Sessions: the headers, cookies, credentials and network settings with which a crawl visits sites."""

from __future__ import annotations

import importlib.util
import os
import re
import ssl
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import attrs

from ..._core import urls
from ..._core.errors import ConfigError, missing_extra
from ..._core.headers import checked_headers, checked_value
from ..._core.request import DEFAULT_SESSION
from ..proxies import parse_proxy
from ..transport.addresses import refuse_private
from .cookies import CookieJar

if TYPE_CHECKING:
    import httpx


def _cookies(cookies: Mapping[str, str] | None) -> dict[str, str]:
    if not (cookies is None or isinstance(cookies, Mapping)):
        raise ConfigError(f"cookies must be a mapping of names to values, not {type(cookies).__name__}.")
    for name, value in (cookies or {}).items():
        if re.search(r"[;=\s]", checked_value("A cookie's name", name)) or name != name.strip():
            raise ConfigError("A cookie's name holds a space, a semicolon or an equals sign.")
        if ";" in checked_value(f"The cookie {name}", value):
            raise ConfigError(f"The cookie {name} holds a semicolon, which would start another cookie.")
    return dict(cookies or {})


class _NoProxies(tuple[str, ...]):
    """What `proxy=None` becomes. A copy of a session passes it on, so it must differ from an empty list."""


def _proxies(proxy: str | Iterable[str] | None) -> tuple[str, ...]:
    if proxy is None or isinstance(proxy, _NoProxies):
        return _NoProxies()
    given = tuple(proxy) if isinstance(proxy, Iterable) and not isinstance(proxy, str) else (proxy,)
    if not given:
        raise ConfigError(
            "proxy is an empty list, so the crawl would go direct. If that is meant, give None."
        )
    for each in given:
        parse_proxy(each, "proxy")  # This raises if the URL cannot be used.
    return given


def _origins(origins: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if origins is None:
        return None
    if not isinstance(origins, Iterable):
        raise ConfigError(f"origins must be a URL or a list of URLs, not {type(origins).__name__}.")
    given = [origins] if isinstance(origins, str) else origins
    return tuple(urls.origin_of(urls.bare(urls.absolute(each))) for each in given)


def _is_httpx(value: object, class_name: str) -> bool:
    # Importing httpx is slow, and most crawls do not need it.
    import httpx

    return isinstance(value, getattr(httpx, class_name))


@attrs.frozen(repr=False, eq=False)
class Session:
    """Headers, cookies, credentials and network settings. Each run keeps its own cookies and connections.

    `headers`, `cookies` and `auth` go only to the origin that a start request, or a request that names this
    session, was made for, and never to one that only a page has named. `origins` replaces that rule with a
    list. `proxy` is a URL, or a list that rotates. `verify` is False, a CA file or an `ssl.SSLContext`.
    """

    headers: Mapping[str, str] = attrs.field(default=None, converter=checked_headers)
    cookies: Mapping[str, str] = attrs.field(default=None, converter=_cookies)
    auth: tuple[str, str] | httpx.Auth | None = None
    proxy: tuple[str, ...] = attrs.field(default=None, converter=_proxies)
    verify: bool | str | os.PathLike[str] | ssl.SSLContext = True
    http2: bool = False
    transport: httpx.AsyncBaseTransport | None = None
    origins: tuple[str, ...] | None = attrs.field(default=None, converter=_origins, kw_only=True)

    def __attrs_post_init__(self) -> None:
        pair = isinstance(self.auth, tuple) and [isinstance(each, str) for each in self.auth] == [True, True]
        if not (pair or self.auth is None or _is_httpx(self.auth, "Auth")):
            raise ConfigError("auth must be (user, password) or an httpx.Auth.")
        if not isinstance(self.verify, bool | str | os.PathLike | ssl.SSLContext):
            raise ConfigError(f"verify must be a boolean, a CA file or an SSLContext, not {self.verify!r}.")
        if self.http2 and not importlib.util.find_spec("h2"):
            raise missing_extra("http2", "http2")
        if self.transport is not None:
            if not _is_httpx(self.transport, "AsyncBaseTransport"):
                raise ConfigError(f"transport must be an httpx.AsyncBaseTransport, not {self.transport!r}.")
            if self.proxy or self.http2 or self.verify is not True:
                raise ConfigError("proxy, verify and http2 have no meaning beside transport. Set them on it.")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} with headers {list(self.headers)} and cookies {list(self.cookies)}>"


class SessionManager(Mapping[str, Session]):
    """Sessions by name. "default" is made if it is missing. Several crawls may share one manager."""

    def __init__(self, sessions: Mapping[str, Session] | None = None, /, **named: Session) -> None:
        self._sessions = {DEFAULT_SESSION: Session()}
        if not (sessions is None or isinstance(sessions, Mapping)):
            raise ConfigError(
                "SessionManager takes sessions by name, as in SessionManager(default=Session())."
            )
        for name, session in {**(sessions or {}), **named}.items():
            self.add(name, session)

    def add(self, name: str, session: Session) -> None:
        if not isinstance(session, Session):
            raise ConfigError(f"The session {name!r} must be a Session, not {type(session).__name__}.")
        self._sessions[name] = session

    def _jar(self, name: str) -> CookieJar:
        """The cookie jar with which a run starts. `trawl shell` overrides this to keep its cookies."""
        return CookieJar()

    def _refuse_private(self, name: str, port: int, addresses: list[str]) -> None:
        """The rule of `block_private_addresses=True`. `trawl mcp` overrides this to allow some hosts."""
        refuse_private(name, addresses)

    def __getitem__(self, name: str) -> Session:
        return self._sessions[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._sessions)

    def __len__(self) -> int:
        return len(self._sessions)


def checked_sessions(sessions: object) -> SessionManager:
    if not (sessions is None or isinstance(sessions, SessionManager)):
        raise ConfigError(
            f"The sessions must be a SessionManager, not {type(sessions).__name__}. "
            "Write SessionManager(default=Session(...))."
        )
    return sessions or SessionManager()
