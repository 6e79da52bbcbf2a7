"""What may be sent where: the URLs that are never requested, and the origins that get a session's secrets.

Private addresses are refused by the dialer, since only it knows the address that it connects to.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping

from ..._core import urls
from ..._core.errors import ConfigError, FetchError
from ..._core.records.details import RequestDetails
from ..._core.records.queued import QueuedRequest, Role
from ..._core.request import DEFAULT_SESSION
from ..._http.client import Client
from ..._http.messages import HttpRequest, HttpResponse, Send
from ..._http.session import Session
from .exchange import Layer

log = logging.getLogger("trawl")


class TrustedOrigins:
    """Secrets go to the origins that a session lists, or else to the origin that a request was made for."""

    def __init__(self, start_urls: Iterable[str], sessions: Mapping[str, Session]) -> None:
        self._start_origins = {urls.origin_of(urls.bare(url)) for url in start_urls}
        self._listed = {name: session.origins for name, session in sessions.items()}

    def check_session(self, name: str) -> None:
        if name not in self._listed:
            raise ConfigError(f"There is no session {name!r}. The sessions are {', '.join(self._listed)}.")

    def origin_for(self, url: str, session: str) -> str | None:
        """The `trusted_origin` of a start request, or of one that changes to another session."""
        origin = urls.origin_of(urls.bare(url))
        is_start_origin = session == DEFAULT_SESSION and origin in self._start_origins
        return None if is_start_origin and urls.credentials_of(url) is None else origin

    def trusts(self, url: str, details: RequestDetails) -> bool:
        origin = urls.origin_of(url)
        if (listed := self._listed[details.session]) is not None:
            return any(urls.same_party(meant, origin) for meant in listed)
        if details.trusted_origin is not None and urls.same_party(details.trusted_origin, origin):
            return True
        plain_twin = "http" + origin[5:] if origin.startswith("https") else origin
        return details.session == DEFAULT_SESSION and not self._start_origins.isdisjoint((origin, plain_twin))


class Guard(Layer):
    """Lets a session's headers, cookies and auth go only to the origins that they are meant for.

    `refusal` gives the rule by which a URL is never requested, if there is one.
    """

    def __init__(self, client: Client, origins: TrustedOrigins, refusal: Callable[[str], str | None]) -> None:
        self._client = client
        self._origins = origins
        self._refusal = refusal
        self._has_warned = False

    def check(self, url: str) -> None:
        """Raise if a URL is never requested. It comes before robots.txt, so the host hears nothing at all."""
        if (rule := self._refusal(url)) is not None:
            raise FetchError("url", f"{urls.shown(url)} is never requested, by the rule: {rule}")

    def send(self, request: HttpRequest, send: Send) -> Awaitable[HttpResponse]:
        # A request that a rendered page makes is trusted no further than that page, which has been judged.
        if request.queued is not None and self._client.sessions[request.session].has_secrets:
            request.trusted = self._is_trusted(request.queued)
        return send(request)

    def _is_trusted(self, request: QueuedRequest) -> bool:
        if self._origins.trusts(request.url, request.details):
            return True
        if request.role in (Role.PAGE, Role.FETCH) and not self._has_warned:
            self._has_warned = True
            log.warning(
                "The session's headers, cookies and auth are not sent to %s, nor to other origins "
                "that they were not given for. Session(origins=...) can list more.",
                urls.origin_of(request.url),
            )
        return False
