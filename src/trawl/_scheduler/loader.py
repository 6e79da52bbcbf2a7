"""Which hosts this run holds in memory, and when their queues are refilled from the store."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

from .._core.config import CrawlConfig
from .._core.records.queued import Admission, QueuedRequest, State
from .._store.commits import SEEDING, Commit, CommitResult
from .._store.store import MOST_HOSTS
from .host import Host
from .slot import Slot

_REQUESTS_IN_MEMORY = 16_000  # shared among the windows of all hosts
# A load sends the store the ids that are in memory already, so their number is capped.
_MOST_WAITING_FOR_RETRY = 2_000


class QueueLoader:
    """Adds to each commit the hosts to lease, load and release, and takes in the store's answer.

    `on_changed` is called for a host whose queue has changed, and `on_forgotten` for one that is dropped.
    """

    def __init__(
        self, config: CrawlConfig, on_changed: Callable[[Host], None], on_forgotten: Callable[[Host], None]
    ) -> None:
        self._config = config
        self._on_changed = on_changed
        self._on_forgotten = on_forgotten
        self._widest_window = max(256, 4 * min(config.per_host, config.concurrency))
        self.hosts: dict[str, Host] = {}
        self.lowest_priority = math.inf  # of all requests loaded so far
        self._leased_count = 0
        self._to_check: dict[Host, None] = {}
        self._to_load: dict[Host, None] = {}
        self._to_save: set[Host] = set()
        self._exhausted: dict[Host, None] = {}  # idle when last checked, with nothing more in the store
        self._handing_over: set[Host] = set()
        self._must_save = False
        self._find_hosts = True
        self._hosts_waiting = False  # the store has hosts for which there was no room
        self._stopped = False

    def host(self, name: str) -> Host:
        if (host := self.hosts.get(name)) is None:
            host = self.hosts[name] = Host(name, self._config)
        return host

    def check(self, host: Host) -> None:
        """Note that a host's queue has shrunk, so that it may need a load or may be idle."""
        self._to_check[host] = None

    def save(self, host: Host, *, at_once: bool = False) -> None:
        """Put a host's state in the next commit. `at_once` asks for that commit."""
        self._to_save.add(host)
        self._must_save |= at_once

    def stop(self) -> None:
        """Load nothing more."""
        self._stopped = True

    def needs_store(self, *, pool_is_full: bool) -> bool:
        self._run_checks()
        if self._to_load or self._find_hosts or self._must_save:
            return True
        # While there is enough to fetch, exchanging idle hosts for waiting ones can wait for the next commit.
        if self._hosts_waiting and self._exhausted and not (self._stopped or pool_is_full):
            return True
        return any(host.is_idle for host in self._handing_over)

    def refresh_queues(self, *, find_new_hosts: bool) -> None:
        """Reload our hosts' queues, because any of them may have gained requests."""
        self._find_hosts |= find_new_hosts
        for host in self.hosts.values():
            if host.leased:
                host.queue.expect_more()
                self.check(host)

    def prepare(self, commit: Commit, now: float, *, last: bool) -> bool:
        """Fill in the commit's hosts. Returns whether the run still wants new work from the store."""
        self._note_new(commit.seeds)
        for result in commit.results:
            self._note_new(result.successors)
        self._run_checks()
        leaving = [host for host in (self.hosts.values() if last else self._remove_idle(now)) if host.leased]
        commit.host_states = {
            host.name: host.state(now, leaving=False) for host in self._to_save if host.leased
        }
        commit.host_states |= {host.name: host.state(now, leaving=True) for host in leaving}
        commit.release = [host.name for host in leaving]
        if last:
            commit.release.append(SEEDING)
        self._to_save.clear()
        self._must_save = False
        for host in leaving:
            self._end_lease(host)
        to_load, self._to_load = self._to_load, {}
        find_hosts, self._find_hosts = self._find_hosts, False
        if self._stopped or last:
            return False
        commit.window, commit.room = self._window, MOST_HOSTS - self._leased_count
        commit.find_hosts = find_hosts
        for host in to_load:
            if host.leased and not host.queue.is_closed:
                host.queue.expect_more(False)
                commit.load[host.name] = list(host.queue.loaded)
        return True

    def apply(
        self, commit: Commit, result: CommitResult, now: float, enqueue: Callable[[Slot, float], None]
    ) -> None:
        """Take in the hosts and requests that the store gave. `enqueue` gets each request and its wait."""
        if result.lease_lost:
            for host in self.hosts.values():
                if host.leased:
                    self._end_lease(host)
        for name, state in result.granted.items():
            if name != SEEDING:
                self._leased_count += 1
                host = self.host(name)
                host.lease(state, now)
                if host.delay > state.delay or state.down_for is not None:
                    self.save(host)
        if commit.find_hosts or commit.release or result.queues_changed:
            self._hosts_waiting = result.more_hosts
        for name, requests in result.loaded.items():
            self._load(self.hosts[name], requests, commit.window, enqueue)
        if result.out_of_pages:
            for host in self.hosts.values():
                host.queue.keep_only(lambda slot: slot.request.admitted == Admission.COUNTED)
                self._on_changed(host)
        if result.queues_changed:
            self.refresh_queues(find_new_hosts=False)
        self._hand_over(result.surplus - len(self._handing_over))

    @property
    def _window(self) -> int:
        return max(4, min(self._widest_window, _REQUESTS_IN_MEMORY // max(1, self._leased_count)))

    def _run_checks(self) -> None:
        if not self._to_check:
            return
        low, most_loaded = self._window // 2, self._widest_window + _MOST_WAITING_FOR_RETRY
        for host in self._to_check:
            queue = host.queue
            if not queue.more_in_store:
                if host.is_idle:
                    self._exhausted[host] = None
            elif len(queue) < low and len(queue.loaded) < most_loaded:
                self._to_load[host] = None
        self._to_check.clear()

    def _note_new(self, requests: Iterable[QueuedRequest]) -> None:
        """Plan the loads that these requests call for, since the same commit adds them to the store."""
        best: dict[str, int] = {}
        for request in requests:
            if request.state == State.PENDING and request.priority > best.get(request.host, -math.inf):
                best[request.host] = request.priority
        for name, priority in best.items():
            host = self.hosts.get(name)
            if host is None or not host.leased:
                self._find_hosts = True
                continue
            host.queue.expect_more()
            self.check(host)
            if priority > host.queue.lowest_priority:
                self._to_load[host] = None

    def _remove_idle(self, now: float) -> list[Host]:
        idle = {host: None for host in self._handing_over if host.is_idle}
        # An exhausted host is kept, with its robots.txt, until its place in memory is needed.
        if self._hosts_waiting and not self._stopped:
            for host in self._exhausted:
                # The store keeps a leased host's delay. Any other's would be lost, so it must have passed.
                if host.is_idle and not host.queue.more_in_store and (host.leased or host.ready_at <= now):
                    idle[host] = None
            self._exhausted.clear()
        for host in idle:
            if self.hosts.get(host.name) is host:
                del self.hosts[host.name]
                self._on_forgotten(host)
        return list(idle)

    def _end_lease(self, host: Host) -> None:
        self._leased_count -= 1
        self._handing_over.discard(host)
        host.end_lease()
        self._on_changed(host)

    def _load(
        self, host: Host, requests: list[QueuedRequest], window: int, enqueue: Callable[[Slot, float], None]
    ) -> None:
        for request in requests:
            slot = Slot(request)
            host.queue.track(slot)
            self.lowest_priority = min(self.lowest_priority, request.priority)
            enqueue(slot, request.wait)
        cut_off = max((-each.priority, each.id) for each in requests) if len(requests) >= window else None
        host.queue.trim(cut_off, 2 * window)
        self.check(host)

    def _hand_over(self, count: int) -> None:
        """Let some busy hosts finish what is in flight, so that they can pass to other workers."""
        if count > 0:
            busy = [host for host in self.hosts.values() if host.queue.loaded and not host.queue.is_closed]
            for host in busy[-count:]:
                host.queue.close()
                self._handing_over.add(host)
                self._on_changed(host)
