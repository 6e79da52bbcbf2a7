"""Putting together the scheduler and the parts that fetch."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from .._browser.browsers import Browsers
from .._core import urls
from .._core.records.queued import PageResult, QueuedRequest, Role
from .._fetch.attempt import Attempt
from .._fetch.extra import ExtraFetches
from .._fetch.fetcher import Fetcher
from .._fetch.layers.companions import Companions
from .._fetch.layers.dev_cache import DevCache
from .._fetch.layers.exchange import Exchange, Layer
from .._fetch.layers.guard import Guard, GuardRules
from .._fetch.layers.recorder import Recorder
from .._fetch.layers.replay import Replay
from .._fetch.login import Logins
from .._fetch.robots_policy import RobotsPolicy
from .._fetch.trust import TrustedOrigins
from .._fetch.unstored import UnstoredFetches
from .._handler.handler import Handler, page_purpose
from .._handler.spec import CrawlSpec
from .._handler.url_filter import UrlFilter
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse
from .._recording.redactor import Redactor
from .._scheduler.scheduler import Scheduler
from .._store.commits import Commit
from .evidence import EvidenceKeeper
from .storage.base import CrawlStorage


class Fetching:
    """The parts of one run that decide what is requested and when. This class puts them together.

    `on_change` is the scheduler's `notify`, `give_up_login` pauses the run, and `request_commit` is the
    committer's.
    """

    def __init__(
        self,
        handler: Handler,
        client: Client,
        browsers: Browsers,
        storage: CrawlStorage,
        on_change: Callable[[], None],
        give_up_login: Callable[[str], None],
        request_commit: Callable[[], None],
    ) -> None:
        spec, login_hooks = handler.spec, handler.login_hooks()
        config = spec.config
        sessions = {name: each.session for name, each in client.sessions.items()}
        agents = {name: each.agent for name, each in client.sessions.items()}
        self.rendering_sessions = browsers.session_names
        self.origins = TrustedOrigins(spec.start_urls, spec.written_addresses, sessions)

        guard = Guard(client, self.origins, _guard_rules(spec))
        self._redactor = redactor = Redactor(
            client, spec.start_urls, has_login=login_hooks.log_in is not None
        )
        companions = Companions(redactor)
        self._evidence = EvidenceKeeper(companions, redactor, storage)
        self._answers = storage.answers
        self._browsers = browsers
        self._recorder: Recorder | None = None
        layers: list[Layer] = [guard, companions]
        if storage.answers is not None:
            layers.append(Replay(storage.answers, redactor, self._render, config.max_bytes))
        elif storage.notes.recording is not None:
            self._recorder = Recorder(redactor, storage.find_earlier_answer, request_commit)
            layers.append(self._recorder)
        if config.dev_cache and not storage.is_dry:
            may_log_in = bool(login_hooks.log_in or handler.hooks("send"))
            layers.append(DevCache(storage.cache_folder, client, may_log_in=may_log_in))
        self.exchange = Exchange(layers, client, browsers)

        is_replayed = storage.answers is not None and storage.answers.is_whole
        self.logins = Logins(
            login_hooks, config, client, self.origins, give_up_login, retries=not is_replayed
        )
        self.robots = RobotsPolicy(config, agents, self._is_exempt_from_robots_txt)
        self.scheduler = Scheduler(
            config,
            self.robots,
            needs_turn=self.exchange.needs_turn,
            waits_for=_is_waited_for(spec),
            notify=on_change,
            is_shared=storage.store.db.shared,
        )
        self.unstored = UnstoredFetches(self.scheduler)
        self.fetcher = Fetcher(
            self.exchange, client, self.logins, storage.keep_download, sends_referer=config.referer
        )
        self.extra = ExtraFetches(
            page_purpose(handler), self.unstored, self.exchange, guard, self.robots, self.logins
        )

    def page_ended(self, attempt: Attempt, result: PageResult) -> None:
        self._evidence.look_at(attempt, result)
        if self._recorder is not None:
            self._recorder.page_ended(result)

    def add_to(self, commit: Commit, *, last: bool) -> None:
        """Add what is to be kept of the exchanges."""
        self._evidence.add_to(commit)
        if self._recorder is None:
            commit.disguises = self._redactor.known
        else:
            self._recorder.add_to(commit, login_has_ended=last or self.logins.is_logged_in)

    def _render(self, request: HttpRequest, response: HttpResponse) -> Awaitable[HttpResponse]:
        return self._browsers.render(request, response, self.exchange.send)

    def _is_exempt_from_robots_txt(self, request: QueuedRequest) -> bool:
        is_saved_page = self._answers is not None and not self._answers.is_whole and request.role is Role.PAGE
        # Sites often disallow their login form, but a redirect to it is how a lapsed login shows.
        is_login_form = bool(request.details.redirected_from) and self.logins.is_login_page(request.url)
        return is_saved_page or is_login_form


def _guard_rules(spec: CrawlSpec) -> GuardRules:
    url_filter = UrlFilter(spec)
    guards_private_addresses = spec.config.block_private_addresses is None
    return GuardRules(url_filter.refusal, url_filter.denial, spec.allowed_domains, guards_private_addresses)


def _is_waited_for(spec: CrawlSpec) -> Callable[[str], bool]:
    """The test of whether a host gets any patience."""
    if spec.waits_for_other_hosts:
        return lambda host: True
    own = {urls.site_of(urls.bare(url)) for url in spec.start_urls}
    return lambda host: host.removeprefix("www.") in own
