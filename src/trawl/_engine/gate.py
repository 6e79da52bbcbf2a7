"""What is asked of a request before its turn: the limits on URLs, and robots.txt."""

from __future__ import annotations

import logging
import math
from typing import NamedTuple

import trio

from .._core import urls
from .._core.errors import FetchError
from .._core.request import DEFAULT_SESSION
from .._fetch import robots_txt as robots
from .._fetch.cache import DevCache
from .._http.messages import HttpRequest, HttpResponse
from .._store.details import RequestDetails, unpack
from .._store.protocol import fingerprint
from .errands import fetch_following
from .fetcher import Fetcher
from .hosts import Ticket
from .login import Logins
from .reach import Reach
from .rules import is_transient

_FRESH_FOR = 24 * 3600.0
_UNREACHABLE_FOR = 60.0
_HOPS = 5

log = logging.getLogger("trawl")


class DisallowedError(FetchError):
    def __init__(self, agent: str) -> None:
        super().__init__("robots", f"robots.txt disallows this URL for {agent}.")


class _Known(NamedTuple):
    rules: robots.RobotsRules | FetchError | None  # None while it is being fetched
    expires: float


class Gate:
    def __init__(self, fetcher: Fetcher, reach: Reach, cache: DevCache | None, logins: Logins) -> None:
        self._fetcher = fetcher
        self._reach = reach
        self._cache = cache
        self._logins = logins
        self._agents = {name: robots.identity(each.agent) for name, each in fetcher.client.sessions.items()}
        self.nursery: trio.Nursery | None = None

    def screen(self, ticket: Ticket, now: float) -> bool:
        job = ticket.job
        detail = unpack(job.extra) if '"session"' in job.extra or self._logins.pages else None
        session = DEFAULT_SESSION if detail is None else detail.session
        if session not in self._agents:
            ticket.refusal = FetchError("callback", f"The crawl no longer has the session {session!r}.")
        elif problem := urls.beyond_limits(job.url):
            ticket.refusal = FetchError("url", f"It was not fetched, since {problem}.")
        elif self._fetcher.config.respect_robots and not (
            detail and detail.chain and self._logins.is_page(job.url)
        ):
            rules = self._rules(ticket, now)
            if rules is None:
                return False
            if isinstance(rules, FetchError):
                ticket.refusal = rules
            elif not rules.allows(job.url, self._agents[session]):
                ticket.refusal = DisallowedError(self._agents[session])
        return True

    def _rules(self, ticket: Ticket, now: float) -> robots.RobotsRules | FetchError | None:
        origin = urls.origin_of(ticket.job.url)
        known = ticket.host.robots.get(origin)
        if known is None or known.expires <= now:
            assert self.nursery is not None
            self.nursery.start_soon(self._learn, ticket, origin, known and known.rules)
            known = ticket.host.robots[origin] = _Known(None, math.inf)
        return known.rules

    async def _learn(self, ticket: Ticket, origin: str, earlier: object) -> None:
        frontier, host, detail = self._fetcher.frontier, ticket.host, unpack(ticket.job.extra)
        try:
            rules = robots.RobotsRules(await self._read(ticket, detail, f"{origin}/robots.txt"))
        except FetchError as error:
            cause = "robots" if error.cause in ("status", "decode") else error.cause
            refusal = FetchError(
                cause, f"{origin}/robots.txt could not be read, so nothing there is fetched. {error}"
            )
            log.info("%s", refusal)
            # RFC 9309 lets a copy serve on while the file is unreachable.
            known = _Known(earlier if isinstance(earlier, robots.RobotsRules) else refusal, _UNREACHABLE_FOR)
        else:
            known = _Known(rules, _FRESH_FOR)
            frontier.crawl_delay(host, rules.crawl_delay(self._agents[detail.session]), trio.current_time())
        host.robots[origin] = known._replace(expires=trio.current_time() + known.expires)
        frontier.touch(host)
        self._fetcher.wake()

    async def _read(self, ticket: Ticket, detail: RequestDetails, url: str) -> bytes:
        key = f"robots-{fingerprint(url)}"
        reply: HttpResponse | None = None if self._cache is None else await self._cache.get(key)
        if reply is None:
            call = HttpRequest(url, session=detail.session, first_bytes=robots.MAX_BYTES)
            call.wants_body = lambda status, _: 200 <= status < 300
            try:
                _, reply = await fetch_following(
                    self._fetcher,
                    call,
                    hops=_HOPS,
                    trusts=lambda at: self._reach.trusts(at, detail),
                    behalf=ticket.job,
                )
            except FetchError as error:
                if error.cause != "redirect":
                    raise
                return b""  # a redirect to nowhere counts as no file
            if is_transient(reply.status):
                raise FetchError("status", f"It answers HTTP {reply.status}.")
            if self._cache is not None:
                await self._cache.put(key, reply)
        return reply.body
