"""Which URLs a crawl follows, which it gives results from, and which may have a session's secrets."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from urllib.parse import unquote

from .._core import urls
from .._core.config import CrawlConfig
from .._core.request import DEFAULT_SESSION
from .._core.scope import Territory, under
from .._http.session import SessionManager
from .._store.details import RequestDetails
from .plan import Plan


class Reach:
    def __init__(self, plan: Plan, sessions: SessionManager) -> None:
        config = plan.config
        starts = [urls.bare(url) for url in plan.starts]
        self._sessions = sessions
        self._domains = plan.allowed_domains
        self._scope = config.scope or plan.default_scope
        self._territory = None if self._scope is None else Territory(self._scope, starts)
        self._origins = {urls.origin_of(url) for url in starts}
        self._required = tuple(config.require_path_contains)
        self._around = functools.lru_cache(256)(self._territory_of)

    def _territory_of(self, root: str) -> Territory:
        assert self._scope is not None
        return Territory(self._scope, [root])

    def allows_domain(self, url: str) -> bool:
        return not self._domains or under(urls.hostname(urls.host_of(url)), self._domains)

    def in_scope(self, url: str, root: str | None) -> bool:
        if self._territory is None or self._territory.covers(url):
            return True
        return root is not None and self._around(root).covers(url)

    def root_for(self, url: str) -> str | None:
        """What a start URL's descendants must carry for the scope to include it."""
        if self._territory is None or self._territory.includes(self._around(url)):
            return None
        return url

    def refusal(self, url: str, root: str | None) -> str | None:
        """Why a link is not followed."""
        if not (self.allows_domain(url) and self.in_scope(url, root)):
            return "offsite"
        return "path" if self._required and not _holds(url, self._required) else None

    def home_for(self, url: str, session: str) -> str | None:
        origin = urls.origin_of(url)
        return None if session == DEFAULT_SESSION and origin in self._origins else origin

    def trusts(self, url: str, detail: RequestDetails) -> bool:
        origin = urls.origin_of(url)
        if (listed := self._sessions[detail.session].origins) is not None:
            return any(urls.same_party(meant, origin) for meant in listed)
        if detail.home is not None and urls.same_party(detail.home, origin):
            return True
        twin = "http" + origin[5:] if origin.startswith("https") else origin
        return detail.session == DEFAULT_SESSION and (origin in self._origins or twin in self._origins)


def indexes(url: str, config: CrawlConfig) -> bool:
    """Whether a page gives results."""
    if config.accept_extensions:
        path = urls.path_of(url).lower()
        if not any(path.endswith(f".{extension}") for extension in config.accept_extensions):
            return False
    return not config.index_path_contains or _holds(url, config.index_path_contains)


def _holds(url: str, parts: Iterable[str]) -> bool:
    path = urls.path_of(url)
    return all(part in path or part in unquote(path) for part in parts)
