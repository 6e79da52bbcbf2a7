"""Putting together the scheduler and the parts that fetch."""

from __future__ import annotations

from collections.abc import Callable

from .._browser.session import BrowserSession
from .._core import urls
from .._fetch.cache import DevCache
from .._fetch.extra import ExtraFetches
from .._fetch.fetcher import Fetcher
from .._fetch.login import Logins
from .._fetch.robots_policy import RobotsPolicy
from .._fetch.trust import TrustedOrigins
from .._fetch.unstored import UnstoredFetches
from .._handler.handler import Handler, page_purpose
from .._handler.spec import CrawlSpec
from .._http.client import Client
from .._scheduler.scheduler import Scheduler
from .storage.base import CrawlStorage


class Fetching:
    """The parts of one run that decide what is requested and when. This class only makes them.

    `on_change` is the scheduler's `notify`, and `give_up_login` pauses the run.
    """

    def __init__(
        self,
        handler: Handler,
        client: Client,
        storage: CrawlStorage,
        on_change: Callable[[], None],
        give_up_login: Callable[[str], None],
    ) -> None:
        config = handler.spec.config
        sessions = {name: each.session for name, each in client.sessions.items()}
        agents = {name: each.agent for name, each in client.sessions.items()}
        cache = DevCache(storage.cache_folder) if config.dev_cache else None
        self.rendering_sessions = frozenset(
            name for name in sessions if isinstance(sessions[name], BrowserSession)
        )
        self.origins = TrustedOrigins(handler.spec.start_urls, sessions)
        self.logins = Logins(handler.login_hooks(), config, client, self.origins, give_up_login)
        self.robots = RobotsPolicy(config, agents, cache, self.logins.is_login_page)
        self.scheduler = Scheduler(config, self.robots, on_change, _is_waited_for(handler.spec))
        self.unstored = UnstoredFetches(self.scheduler)
        self.fetcher = Fetcher(
            client,
            self.scheduler,
            self.origins,
            self.logins,
            cache,
            storage.keep_download,
            sends_referer=config.referer,
        )
        self.extra = ExtraFetches(page_purpose(handler), self.unstored, self.robots, self.logins)


def _is_waited_for(spec: CrawlSpec) -> Callable[[str], bool]:
    """The test of whether a host gets any patience."""
    if spec.waits_for_other_hosts:
        return lambda host: True
    own = {urls.host_of(urls.bare(url)).removeprefix("www.") for url in spec.start_urls}
    return lambda host: host.removeprefix("www.") in own
