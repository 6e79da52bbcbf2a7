"""The frontier schedules hosts, not URLs. It is synchronous, and takes the time as an argument."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable

from .._core.config import CrawlConfig
from .._store.protocol import Admission
from .hosts import Host, Ticket
from .rules import next_delay


class Frontier:
    """`screen` is asked about each ticket that reaches the head of its host. It may set the ticket's
    `refusal`, and returns False if it cannot tell yet; the host then waits to be touched."""

    def __init__(self, config: CrawlConfig, screen: Callable[[Ticket, float], bool]) -> None:
        self._config = config
        self._screen = screen
        self.hosts: dict[str, Host] = {}
        self.active = 0  # tickets that have a place in the pool
        self.asking: list[Ticket] = []  # for the store to count against max_pages
        self.touched: dict[Host, None] = {}  # whose queue has shrunk
        self.repaced: set[Host] = set()
        self.not_before = -math.inf  # by min_delay
        self.not_after = math.inf  # among several workers, the end of the reserved start
        self.wants_slot = False
        self._errands_only = False
        self._asked = 0
        self._stale: dict[Host, None] = {}
        self._order = itertools.count()
        self._ready: list[tuple[bool, int, int, int, int, Host]] = []
        self._timers: list[tuple[float, int, Host | Ticket]] = []

    def host(self, name: str) -> Host:
        if (host := self.hosts.get(name)) is None:
            host = self.hosts[name] = Host(name, self._config)
        return host

    def touch(self, host: Host) -> None:
        self._stale[host] = None

    def hold(self, errands_only: bool) -> None:
        self._errands_only = errands_only
        self._stale.update(dict.fromkeys(self.hosts.values()))

    def put(self, ticket: Ticket, at: float, now: float) -> None:
        if at > now:
            heapq.heappush(self._timers, (at, next(self._order), ticket))
            return
        if ticket.errand is None:
            ticket.host.push(ticket)
        else:
            ticket.host.errands.append(ticket)
        self._stale[ticket.host] = None

    def take(self, now: float) -> Ticket | None:
        """The best ticket that may start now: the highest priority, then the fewest in flight."""
        while self.active < self._config.concurrency:
            if self._timers and self._timers[0][0] <= now:
                self._wake(now)
            if (host := self._best(now)) is None:
                return None
            ticket = host.errands[0] if host.errands else host.queue[0][2]
            must_ask = self._must_ask(ticket)
            if ticket.metered and self._config.min_delay and not self._may_start(now, must_ask):
                return None
            heapq.heappop(self._ready)
            if ticket.errand is None:
                heapq.heappop(host.queue)
                self.touched[host] = None
            else:
                host.errands.popleft()
            self._stale[host] = None
            self.active += 1
            if not must_ask:
                return self._start(ticket, now)
            host.asking += 1
            self._asked += 1
            self.asking.append(ticket)
        return None

    def next_time(self, now: float) -> float:
        """After `take` gave nothing: when time alone could change that."""
        if self.active >= self._config.concurrency:
            return math.inf
        soonest = self._timers[0][0] if self._timers else math.inf
        return min(soonest, self.not_before) if self._ready and self.not_before > now else soonest

    def sent(self, ticket: Ticket, now: float) -> None:
        """The request has been written. Connecting took some of the gap, which starts again."""
        ticket.host.last_start = now
        self.not_before = max(self.not_before, now + self._config.min_delay)
        if ticket.host.unsent is ticket:
            ticket.host.unsent = None
            self._stale[ticket.host] = None

    def fetched(self, ticket: Ticket) -> None:
        """The host is free of this ticket, though its callback may run on."""
        if ticket.holds_token:
            host = ticket.host
            ticket.holds_token = False
            host.limiter.release_on_behalf_of(ticket)
            host.busy -= 1
            if host.unsent is ticket:
                host.unsent = None
            self._stale[host] = None

    def leave_pool(self) -> None:
        self.active -= 1

    def answered(self, ticket: Ticket, admitted: bool, now: float) -> None:
        """The store has said whether a ticket is within max_pages."""
        self.active -= 1
        self._asked -= 1
        ticket.host.asking -= 1
        if admitted:
            ticket.job.admitted = Admission.COUNTED
        self.put(ticket, now, now)

    def observe(self, host: Host, latency: float, status: int | None) -> None:
        if (throttle := self._config.autothrottle) is not None:
            host.delay = next_delay(host.delay, latency, status, throttle, host.floor)
            self._repace(host)

    def hold_host(self, host: Host, until: float) -> None:
        host.held_until = max(host.held_until, until)
        self._repace(host)

    def crawl_delay(self, host: Host, delay: float, now: float) -> None:
        if delay > host.floor:
            host.floor, host.delay, host.last_start = delay, max(host.delay, delay), now
            self._repace(host)

    def _repace(self, host: Host) -> None:
        self.repaced.add(host)
        self._stale[host] = None

    def _must_ask(self, ticket: Ticket) -> bool:
        return (
            self._config.max_pages is not None
            and ticket.job.admitted == Admission.NOT_YET
            and ticket.refusal is None
        )

    def _may_start(self, now: float, must_ask: bool) -> bool:
        if must_ask:
            return not self._asked  # pages counted far ahead of their start would jump the queue
        self.wants_slot = now > self.not_after
        return self.not_before <= now <= self.not_after

    def _start(self, ticket: Ticket, now: float) -> Ticket:
        if ticket.metered:
            host = ticket.host
            host.limiter.acquire_on_behalf_of_nowait(ticket)
            ticket.holds_token = True
            host.busy += 1
            host.last_start = now
            host.unsent = ticket if host.delay else None
            self.not_before = now + self._config.min_delay
            if self.not_after < math.inf:
                self.not_after = -math.inf
        return ticket

    def _wake(self, now: float) -> None:
        while self._timers and self._timers[0][0] <= now:
            _, version, sleeper = heapq.heappop(self._timers)
            if isinstance(sleeper, Ticket):
                self.put(sleeper, now, now)
            elif sleeper.version == version:
                self._stale[sleeper] = None

    def _best(self, now: float) -> Host | None:
        while self._stale:
            self._review(self._stale.popitem()[0], now)
        ready = self._ready
        if len(ready) > 2 * len(self.hosts) + 64:
            ready[:] = sorted(entry for entry in ready if entry[4] == entry[5].version)
        while ready and ready[0][4] != ready[0][5].version:
            heapq.heappop(ready)
        return ready[0][5] if ready else None

    def _review(self, host: Host, now: float) -> None:
        """Put a host where it now belongs: among the ready, on a timer, or nowhere."""
        host.version = version = next(self._order)
        if host.errands:
            ticket = host.errands[0]
        elif host.queue and not self._errands_only:
            ticket = host.queue[0][2]
            if not ticket.screened:
                if not self._screen(ticket, now):
                    return
                ticket.screened = True
        else:
            return
        if metered := ticket.metered:
            if not host.has_turn():
                return
            if (ready_at := host.ready_at) > now:
                heapq.heappush(self._timers, (ready_at, version, host))
                return
        heapq.heappush(self._ready, (metered, -ticket.job.priority, host.busy, ticket.job.id, version, host))
