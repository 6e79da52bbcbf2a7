"""Keeping the frontier stocked: which hosts this run holds, and a bounded window of each one's queue."""

from __future__ import annotations

import math
from collections.abc import Iterable

from .._core.config import CrawlConfig
from .._store.protocol import SEEDING, Admission, Commit, CommitResult, HostState, QueuedRequest, State
from .._store.store import MOST_HOSTS
from .frontier import Frontier
from .hosts import Host, Ticket

_TICKETS = 16_000  # shared among the hosts' windows
_MOST_ASLEEP = 2_000  # on one host; each is named in every load


class Supply:
    def __init__(self, frontier: Frontier, config: CrawlConfig) -> None:
        self._frontier = frontier
        self._config = config
        self._widest = max(256, 4 * min(config.per_host, config.concurrency))
        self._leased = 0
        self._wanted: dict[Host, None] = {}
        self._leaving: set[Host] = set()
        self._asked: list[Ticket] = []
        self._look = True
        self._more_hosts = False
        self._retired = False
        self.lowest = math.inf  # of all priorities so far

    @property
    def _window(self) -> int:
        return max(4, min(self._widest, _TICKETS // max(1, self._leased)))

    def needs_store(self) -> bool:
        frontier = self._frontier
        if frontier.touched:
            self._check(frontier.touched)
            frontier.touched.clear()
        if self._wanted or frontier.asking or frontier.wants_slot or self._look:
            return True
        return any(host.is_quiet for host in self._leaving)

    def stir(self, *, look: bool) -> None:
        """Any host may have gained requests, and with `look` there may be new hosts."""
        self._look |= look
        held = [host for host in self._frontier.hosts.values() if host.leased]
        for host in held:
            host.more = True
        self._check(held)

    def retire(self) -> None:
        """Nothing more will be dispatched."""
        self._retired = True

    def _check(self, hosts: Iterable[Host]) -> None:
        low = self._window // 2
        for host in hosts:
            if host.more and len(host.queue) < low and len(host.live) < self._widest + _MOST_ASLEEP:
                self._wanted[host] = None

    def _arrive(self, jobs: Iterable[QueuedRequest]) -> None:
        best: dict[str, int] = {}
        for job in jobs:
            if job.state == State.PENDING and job.priority > best.get(job.host, -math.inf):
                best[job.host] = job.priority
        for name, priority in best.items():
            host = self._frontier.hosts.get(name)
            if host is None or not host.leased:
                self._look = True
                continue
            host.more = True
            self._check([host])
            if priority > host.lowest:
                self._wanted[host] = None

    def prepare(self, batch: Commit, now: float, *, last: bool) -> None:
        """Add to a batch what the frontier needs from the store, or must tell it."""
        frontier = self._frontier
        self._arrive(batch.seeds)
        for outcome in batch.outcomes:
            self._arrive(outcome.successors)
        self.needs_store()
        leaving = [host for host in (frontier.hosts.values() if last else self._to_release()) if host.leased]
        batch.paces = {host.name: host.pace(now) for host in (*frontier.repaced, *leaving) if host.leased}
        batch.release = [host.name for host in leaving] + [SEEDING] * last
        frontier.repaced.clear()
        for host in leaving:
            self._drop(host)
        self._asked, frontier.asking = frontier.asking, []
        wanted, self._wanted = self._wanted, {}
        look, self._look = self._look, False
        wants_slot, frontier.wants_slot = frontier.wants_slot, False
        if self._retired or last:
            return
        batch.admit = [ticket.job.id for ticket in self._asked]
        batch.window, batch.room, batch.look = self._window, MOST_HOSTS - self._leased, look
        batch.gap = self._config.min_delay if wants_slot else 0.0
        for host in wanted:
            if host.leased and not host.leaving:
                host.more = False
                batch.wants[host.name] = list(host.live)

    def _to_release(self) -> list[Host]:
        found = {host for host in self._leaving if host.is_quiet}
        hosts = self._frontier.hosts
        # Idle hosts are kept, with their robots.txt, until their places are needed.
        if self._more_hosts and not self._retired:
            found.update(host for host in hosts.values() if host.is_quiet and not host.more)
        for host in found:
            del hosts[host.name]
        return list(found)

    def _drop(self, host: Host) -> None:
        self._leased -= 1
        self._leaving.discard(host)
        host.leased = host.leaving = host.more = False
        host.queue, host.live = [], {}
        self._frontier.touch(host)

    def settle(self, ticket: Ticket) -> None:
        if ticket.host.live.get(ticket.job.id) is ticket:
            del ticket.host.live[ticket.job.id]
            self._frontier.touched[ticket.host] = None

    def receive(self, batch: Commit, receipt: CommitResult, now: float) -> None:
        frontier = self._frontier
        admitted = set(receipt.admitted)
        for ticket in self._asked:
            frontier.answered(ticket, ticket.job.id in admitted, now)
        if receipt.lost:
            for host in frontier.hosts.values():
                if host.leased:
                    self._drop(host)
        for name, pace in receipt.granted.items():
            if name != SEEDING:
                self._lease(frontier.host(name), pace, now)
        if batch.look or batch.release or receipt.stirred:
            self._more_hosts = receipt.more_hosts
        for name, jobs in receipt.loaded.items():
            self._load(frontier.hosts[name], jobs, batch.window, now)
        if receipt.out_of_pages:
            for host in frontier.hosts.values():
                host.keep_only(sorted(e for e in host.queue if e[2].job.admitted == Admission.COUNTED))
                frontier.touch(host)
        if receipt.stirred:
            self.stir(look=False)
        self._hand_over(receipt.surplus - len(self._leaving))
        if self._more_hosts and not self._retired:
            self._look |= any(host.is_quiet and not host.more for host in frontier.hosts.values())

    def _lease(self, host: Host, pace: HostState, now: float) -> None:
        self._leased += 1
        host.leased = True
        host.held_until = max(host.held_until, now + pace.wait)
        if self._config.autothrottle and pace.delay:
            host.delay = max(host.floor, min(pace.delay, self._config.autothrottle.max_delay))
        if host.delay > pace.delay:
            self._frontier.repaced.add(host)

    def _load(self, host: Host, jobs: list[QueuedRequest], window: int, now: float) -> None:
        probing = self._config.dev_cache
        for job in jobs:
            ticket = host.live[job.id] = Ticket(job, host, probing=probing)
            self.lowest = min(self.lowest, job.priority)
            self._frontier.put(ticket, now + job.wait, now)
        entries = host.queue
        if len(jobs) >= window:
            host.more = True
            # What is still in the store may be better than what was loaded earlier.
            last = max((-job.priority, job.id) for job in jobs)
            entries = [entry for entry in entries if entry[:2] <= last]
        if len(entries) < len(host.queue) or len(entries) > 2 * window:
            host.keep_only(sorted(entries)[: 2 * window])
            host.more = True
        self._frontier.touched[host] = None

    def _hand_over(self, count: int) -> None:
        if count > 0:
            busy = [host for host in self._frontier.hosts.values() if host.live and not host.leaving]
            for host in busy[-count:]:
                host.leaving = True
                host.keep_only([])
                self._leaving.add(host)
                self._frontier.touch(host)
