"""wxpath's ways to give settings, and how they merge with a CrawlConfig and sessions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Any

import attrs

from .._core.config import CrawlConfig
from .._core.errors import ConfigError
from .._http.session import Session, SessionManager

DEFAULTS = CrawlConfig()


@attrs.frozen(repr=False, eq=False)
class Crawler:
    """The network settings of a WXPathEngine, prepared beforehand. Several engines may share one.

    A User-Agent among `headers` goes to every host. The other headers go only to the start URLs' origins.
    """

    concurrency: int = DEFAULTS.concurrency
    per_host: int = DEFAULTS.per_host
    timeout: float | timedelta = DEFAULTS.timeout
    headers: Mapping[str, str] | None = attrs.field(default=None, kw_only=True)
    proxy: str | Iterable[str] | None = attrs.field(default=None, kw_only=True)
    verify_ssl: bool = attrs.field(default=True, kw_only=True)
    respect_robots: bool = attrs.field(default=True, kw_only=True)

    def __attrs_post_init__(self) -> None:
        session = Session(
            self.headers, proxy=self.proxy, verify=self.verify_ssl
        )  # so that a bad value fails here
        object.__setattr__(self, "proxy", session.proxy or None)  # it is read more than once
        CrawlConfig(**settings_of(self))

    def __repr__(self) -> str:
        return f"<Crawler with concurrency {self.concurrency} and per_host {self.per_host}>"


def settings_of(crawler: Crawler) -> dict[str, Any]:
    names = ("concurrency", "per_host", "timeout", "respect_robots")
    agents = [
        ("user_agent", v) for name, v in (crawler.headers or {}).items() if name.lower() == "user-agent"
    ]
    return {name: getattr(crawler, name) for name in names} | dict(agents)


def sessions_of(crawler: Crawler, sessions: SessionManager | None) -> SessionManager | None:
    headers = {name: value for name, value in (crawler.headers or {}).items() if name.lower() != "user-agent"}
    if not headers and crawler.proxy is None and crawler.verify_ssl is True:
        return sessions
    if sessions is not None:
        raise ConfigError(
            "The crawler's headers, proxy and verify_ssl have no meaning beside session_manager. "
            "Set them on its default Session."
        )
    return SessionManager(default=Session(headers, proxy=crawler.proxy, verify=crawler.verify_ssl))


def merged(config: CrawlConfig, sources: Mapping[str, Mapping[str, Any]]) -> CrawlConfig:
    """A setting counts as given where it is not the default, and all who give it must agree."""
    givers: dict[str, str] = {}
    for source, settings in sources.items():
        checked = CrawlConfig(**settings)
        for name in settings:
            value, so_far = getattr(checked, name), getattr(config, name)
            if value == getattr(DEFAULTS, name):
                continue
            if so_far not in (value, getattr(DEFAULTS, name)):
                other = givers.get(name, "config")
                raise ConfigError(
                    f"{name} is {so_far!r} in {other}, but {value!r} in {source}. Give it once."
                )
            config, givers[name] = attrs.evolve(config, **{name: value}), source
    return config
