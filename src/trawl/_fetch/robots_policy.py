"""Fetching and remembering robots.txt, and refusing the requests that it or a limit forbids."""

from __future__ import annotations

import logging
import math
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import NamedTuple

import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._core.records.details import unpack
from .._core.records.queued import QueuedRequest, Role
from .._scheduler.scheduler import Scheduler
from .._scheduler.waiting import Screen
from . import robots_txt
from .policy import FetchRules, is_transient
from .purpose import Purpose
from .robots_txt import RobotsRules
from .unstored import UnstoredFetches

_UNREACHABLE_SECONDS = 60.0
# Past this many bytes of files, those of finished hosts are dropped. Parsed rules take many times the room.
_BYTES_KEPT = 4 * 2**20
_BYTES_OF_AN_ENTRY = 200

log = logging.getLogger("trawl")


class DisallowedError(FetchError):
    """robots.txt forbids a request."""

    def __init__(self, agent: str) -> None:
        super().__init__("robots", f"robots.txt disallows this URL for {agent}.")


class _Entry(NamedTuple):
    """What is known of one origin's robots.txt."""

    # A FetchError if the file could not be read, and None while it is being fetched.
    rules: RobotsRules | FetchError | None
    expires: float
    size: int = 0
    # A private address is refused for the page that led there, and may be allowed for another.
    only_for: str | None = None

    def holds_for(self, request: QueuedRequest, now: float) -> bool:
        return self.expires > now and (self.only_for is None or self.only_for == request.session_only())


class _Wanted(NamedTuple):
    """A robots.txt that must be fetched before `request` can be judged."""

    request: QueuedRequest
    expired: _Entry | None
    urgent: bool = False


class RobotsPolicy(Screen):
    """Refuses what robots.txt forbids. It never waits: a file that it lacks is fetched by a task of `run`."""

    def __init__(
        self, config: CrawlConfig, user_agents: Mapping[str, str], is_exempt: Callable[[QueuedRequest], bool]
    ) -> None:
        """`user_agents` has the User-Agent of each session."""
        self._enabled = config.respect_robots
        self._agents = {session: robots_txt.identity(agent) for session, agent in user_agents.items()}
        self._is_exempt = is_exempt
        self._purpose = Purpose(
            # A 403 that lasts means that there are no rules, but one from a rate limiter must not.
            FetchRules(config.max_retries, max_redirects=robots_txt.MAX_REDIRECTS, retried_statuses={403}),
            wants_body=lambda _, status, headers: 200 <= status < 300,
            first_bytes=robots_txt.MAX_BYTES,
        )
        # By host, with the most recently used last, and then by origin.
        self._entries: OrderedDict[str, dict[str, _Entry]] = OrderedDict()
        self._bytes_until_sweep = _BYTES_KEPT
        self._wanted, self._to_fetch = trio.open_memory_channel[_Wanted](math.inf)
        self._urgent: dict[str, trio.Event] = {}  # by origin

    async def run(self, scheduler: Scheduler, unstored: UnstoredFetches) -> None:
        """Fetch the files that are needed, until cancelled."""
        async with trio.open_nursery() as nursery:
            async for wanted in self._to_fetch:
                nursery.start_soon(self._learn, wanted, scheduler, unstored)

    def can_tell(self, request: QueuedRequest, now: float) -> bool:
        if not self._applies_to(request):
            return True
        entries, origin = self._entries.setdefault(request.host, {}), urls.origin_of(request.url)
        entry = entries.get(origin)
        if entry is not None and entry.holds_for(request, now):
            return entry.rules is not None
        if self._unsendable(request):
            return True
        entries[origin] = _Entry(None, math.inf)
        self._wanted.send_nowait(_Wanted(request, entry))
        return False

    def refusal(self, request: QueuedRequest) -> FetchError | None:
        if (error := self._unsendable(request)) or not self._applies_to(request):
            return error
        self._entries.move_to_end(request.host)
        rules = self._entries[request.host][urls.origin_of(request.url)].rules
        if not isinstance(rules, RobotsRules):
            return rules
        agent = self._agents[request.details.session]
        return None if rules.allows(request.url, agent) else DisallowedError(agent)

    async def check(self, request: QueuedRequest) -> None:
        """Raise the refusal, if any, for a request that a running callback needs."""
        origin = urls.origin_of(request.url)
        while self._applies_to(request) and not self._unsendable(request):
            entries = self._entries.setdefault(request.host, {})
            entry = entries.get(origin)
            if (
                entry is not None
                and entry.rules is not None
                and entry.holds_for(request, trio.current_time())
            ):
                break
            # A fetch that `can_tell` began is not urgent, so it may never start while callbacks wait for it.
            if (fetching := self._urgent.get(origin)) is None:
                fetching = self._urgent[origin] = trio.Event()
                self._wanted.send_nowait(_Wanted(request, entry, urgent=True))
            await fetching.wait()
        if error := self.refusal(request):
            raise FetchError(error.cause, str(error), gave_up=error._gave_up)

    def forget(self, host: str) -> None:
        self._entries.pop(host, None)

    def _applies_to(self, request: QueuedRequest) -> bool:
        return self._enabled and not self._is_exempt(request)

    def _unsendable(self, request: QueuedRequest) -> FetchError | None:
        if (session := request.details.session) not in self._agents:
            return FetchError("callback", f"The crawl no longer has the session {session!r}.")
        if problem := urls.beyond_limits(request.url):
            return FetchError("url", f"It was not fetched, since {problem}.")
        return None

    async def _learn(self, wanted: _Wanted, scheduler: Scheduler, unstored: UnstoredFetches) -> None:
        request, expired, urgent = wanted
        origin = urls.origin_of(request.url)
        rules: RobotsRules | FetchError
        try:
            body = await self._read(f"{origin}/robots.txt", wanted, unstored)
        except FetchError as error:
            cause = "robots" if error.cause in ("status", "decode") else error.cause
            message = f"{origin}/robots.txt could not be read, so nothing there is fetched. {error}"
            log.info("%s", message)
            # RFC 9309 lets an old copy serve for as long as the file is unreachable.
            old = None if expired is None else expired.rules
            rules = (
                old if isinstance(old, RobotsRules) else FetchError(cause, message, gave_up=error._gave_up)
            )
            lifetime, delay = _UNREACHABLE_SECONDS, 0.0
            size = _BYTES_OF_AN_ENTRY if expired is None else expired.size
        else:
            rules, lifetime = RobotsRules(body), robots_txt.FRESH_SECONDS
            size = len(body) + _BYTES_OF_AN_ENTRY
            delay = rules.crawl_delay(self._agents[request.details.session])
        self._make_room(size, scheduler)
        is_private = isinstance(rules, FetchError) and rules.cause == "private_address"
        entry = _Entry(
            rules, trio.current_time() + lifetime, size, request.session_only() if is_private else None
        )
        self._entries.setdefault(request.host, {})[origin] = entry
        self._entries.move_to_end(request.host)
        scheduler.rules_learnt(request.host, delay, trio.current_time())
        if urgent:
            self._urgent.pop(origin).set()

    def _make_room(self, size: int, scheduler: Scheduler) -> None:
        """Now and then, drop the files of the finished hosts that were used longest ago.

        A host that gets more pages after all has its file fetched again.
        """
        self._bytes_until_sweep -= size
        if self._bytes_until_sweep > 0:
            return
        self._bytes_until_sweep = _BYTES_KEPT // 4
        room = _BYTES_KEPT
        for host, entries in reversed(list(self._entries.items())):
            if scheduler.is_finished(host) and all(each.rules is not None for each in entries.values()):
                room -= sum(each.size for each in entries.values())
                if room < 0:
                    self.forget(host)

    async def _read(self, url: str, wanted: _Wanted, unstored: UnstoredFetches) -> bytes:
        details = unpack(wanted.request.session_only())
        ranked_as = None if wanted.urgent else wanted.request
        try:
            attempt = await unstored.fetch(url, details, Role.ROBOTS_TXT, self._purpose, ranked_as=ranked_as)
        except FetchError as error:
            if error.cause != "redirect":
                raise
            return b""  # A redirect that leads nowhere counts as no file.
        response = attempt.http_response
        assert response is not None
        if is_transient(response.status):
            raise FetchError("status", f"It answers HTTP {response.status}.")
        return response.body
