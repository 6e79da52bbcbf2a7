"""Which origins are sent a session's secrets: its headers, cookies and auth."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from .._core import urls
from .._core.errors import ConfigError
from .._core.records.details import RequestDetails
from .._core.request import DEFAULT_SESSION
from .._http.session import Session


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
