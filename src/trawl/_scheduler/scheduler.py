"""The scheduler chooses among hosts, so that no fetch task ever waits for one."""

from __future__ import annotations

import heapq
import itertools
import math
import weakref
from collections.abc import Callable

from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._core.records.queued import Admission, PageResult, QueuedRequest, State
from .._store.commits import Commit, CommitResult
from .health import Phase
from .host import Host
from .interface import Assignment, Kind, Screen
from .loader import QueueLoader
from .min_delay import MinDelay
from .observation import Observation
from .outages import Outages
from .ready import ReadyHosts
from .slot import Slot


class Scheduler:
    """Decides which request may start now, and is the only part that changes a host's state.

    It does no I/O, and takes the time as an argument. It calls `notify` whenever `next` may have something
    new to give. `waits_for` says which hosts are waited for when they go down.

    The pool has `concurrency` places. A request takes one in `next`, and keeps it until `leave_pool`, which
    for a page is when its callback starts.
    """

    def __init__(
        self,
        config: CrawlConfig,
        screen: Screen,
        notify: Callable[[], None],
        waits_for: Callable[[str], bool],
    ) -> None:
        self._config = config
        self._screen = screen
        self._notify = notify
        self._ready = ReadyHosts(self._head_of)
        self._loader = QueueLoader(config, self._ready.changed, lambda host: screen.forget(host.name))
        self._outages = Outages(config.patience, waits_for, self._loader, self._enqueue, self._changed)
        self._min_delay = MinDelay(config.min_delay)
        self._numbers = itertools.count()
        self._retries: list[tuple[float, int, Slot]] = []  # a heap, by the time at which each may start
        self._started: dict[QueuedRequest, tuple[Slot, Host]] = {}
        self._in_pool: set[QueuedRequest] = set()
        self._fetching: set[QueuedRequest] = set()  # those in the pool that occupy a fetch task
        # With max_pages, the store counts each page before it is requested. These wait for the next commit.
        self._to_admit: list[tuple[Slot, Host]] = []
        # These are being counted by the commit that is in progress.
        self._being_admitted: list[tuple[Slot, Host]] = []
        self._withdrawn: weakref.WeakSet[QueuedRequest] = weakref.WeakSet()
        self._pages_held = False

    @property
    def is_fetching(self) -> bool:
        return bool(self._fetching)

    @property
    def is_idle(self) -> bool:
        return not (self._in_pool or self._started)

    def hosts_down(self, now: float) -> dict[str, float]:
        """The hosts that are being waited for, each with the seconds that it has been down."""
        return self._outages.hosts_down(now)

    def has_fetch_waiting_for_outage(self) -> bool:
        """Whether an urgent request is waiting for a host that is down."""
        return self._outages.holds_urgent_request()

    # Starting requests

    def next(self, now: float, *, urgent_only: bool = False) -> Assignment | None:
        """The best request that may start now: by priority, and then by the fewest in flight on its host."""
        while self._retries and self._retries[0][0] <= now:
            self._enqueue(heapq.heappop(self._retries)[2])
        self._outages.check_network(now)
        concurrency = self._config.concurrency
        while len(self._fetching) < concurrency and (best := self._ready.best(now)):
            host, slot = best
            # An urgent request needs only a free fetch task. The pages that hold the pool may be waiting
            # for the very callbacks that need it.
            if not slot.urgent and (urgent_only or len(self._in_pool) >= concurrency):
                return None
            must_admit = self._must_admit(slot)
            if slot.uses_network and self._min_delay.gap and not self._may_start(now, must_admit):
                return None
            host.take(slot)
            self._ready.changed(host)
            self._loader.check(host)
            self._in_pool.add(slot.request)
            if not must_admit:
                return self._start(host, slot, now)
            host.reserve(slot)
            self._to_admit.append((slot, host))
        return None

    def next_time(self, now: float) -> float:
        """After `next` gave nothing, the time at which it may give something even without a `notify`."""
        if len(self._fetching) >= self._config.concurrency:
            return math.inf
        next_retry = self._retries[0][0] if self._retries else math.inf
        soonest = min(self._ready.next_wakeup, next_retry, self._outages.next_time)
        not_before = self._min_delay.not_before
        return min(soonest, not_before) if self._ready and not_before > now else soonest

    def add_unstored(self, request: QueuedRequest, wait: float, now: float, *, urgent: bool) -> None:
        """Queue a request that is not a page of the crawl. It obeys its host's limits like any other."""
        self._enqueue_after(Slot(request, stored=False, urgent=urgent), wait, now)

    def withdraw(self, request: QueuedRequest) -> None:
        """Nobody waits for this unstored request any more, so it must not use up a turn of its host."""
        self._withdrawn.add(request)
        self.recheck(request.host)

    def hold_pages(self, held: bool) -> None:
        """Start only unstored requests, or lift that. A login needs the site to itself."""
        self._pages_held = held
        for host in self._loader.hosts.values():
            self._changed(host)

    def recheck(self, host: str) -> None:
        """The screen has learnt the rules for this host."""
        self._changed(self._loader.host(host))

    # What becomes of a started request

    def wants_sent_time(self, request: QueuedRequest) -> bool:
        return bool(self._min_delay.gap or self._started[request][1].delay)

    def sent(self, request: QueuedRequest, now: float) -> None:
        """The request has been written, which is when the delays start."""
        slot, host = self._started[request]
        host.sent(slot, now)
        self._min_delay.sent(now)
        self._changed(host)

    def release_host(self, request: QueuedRequest) -> None:
        """Free the host's token as soon as the body is read, before any hook or callback runs."""
        slot, host = self._started[request]
        if host.release(slot):
            self._changed(host)

    def fetch_ended(
        self, request: QueuedRequest, observation: Observation | None, attempt: object, now: float
    ) -> bool:
        """The request's fetch task is free. Returns whether the attempt should be passed on.

        If so, the request keeps its place in the pool. If not, the host may be at fault, and the
        scheduler has taken the request back. It may hand `attempt` out later, as a `failed_attempt`.
        """
        self.release_host(request)
        self._fetching.remove(request)
        slot, host = self._started[request]
        if taken_back := self._outages.report(host, slot, observation, attempt, now) or slot.is_probe:
            del self._started[request]
            self._in_pool.remove(request)
        if not slot.stored:
            self._loader.check(host)
        self._notify()
        return not taken_back

    def leave_pool(self, request: QueuedRequest) -> None:
        self._in_pool.remove(request)
        if not self._started[request][0].stored:
            del self._started[request]
        self._notify()

    def requeue(self, request: QueuedRequest, wait: float, now: float) -> None:
        """Make a started request pending again."""
        slot, _ = self._started.pop(request)
        self._in_pool.discard(request)
        self._enqueue_after(slot, wait, now)

    def finished(self, result: PageResult, now: float) -> None:
        """A page's result is on its way to the store."""
        if result.state == State.PENDING:
            self.requeue(result.request, result.wait, now)
        elif (successors := result.successors) and (
            not self._started[result.request][1].queue
            or any(each.priority > self._loader.lowest_priority for each in successors)
        ):
            # The page keeps a place until the commit has loaded its links. Otherwise they would find the pool
            # full, although they outrank what is queued or are all that their host has to do.
            self._in_pool.add(result.request)
        self._notify()

    # What a response teaches about its host

    def observe_latency(
        self, request: QueuedRequest, latency: float, status: int | None, *, blocked: bool
    ) -> None:
        if self._config.autothrottle is not None:
            (host := self._started[request][1]).adapt_delay(latency, status, blocked=blocked)
            self._state_changed(host)

    def hold_host(self, name: str, until: float) -> None:
        (host := self._loader.host(name)).hold(until)
        self._state_changed(host)

    def set_crawl_delay(self, name: str, delay: float, now: float) -> None:
        if delay:
            (host := self._loader.host(name)).obey_crawl_delay(delay, now)
            self._state_changed(host)

    # Talking to the store

    def needs_store(self) -> bool:
        """Whether a commit is needed even if there is no result to write."""
        if self._loader.needs_store(pool_is_full=len(self._in_pool) >= self._config.concurrency):
            return True
        return bool(self._to_admit) or self._min_delay.wants_reservation

    def prepare(self, commit: Commit, now: float, *, last: bool) -> None:
        """Add to a commit what the scheduler must tell the store, and what it needs from it."""
        self._being_admitted, self._to_admit = self._to_admit, []
        gap = self._min_delay.take_request_for_reservation()
        if self._loader.prepare(commit, now, last=last):
            commit.admit = [slot.request.id for slot, _ in self._being_admitted]
            commit.reserve_gap = gap

    def apply(self, commit: Commit, result: CommitResult, now: float) -> None:
        """Take in the store's answer to a commit that `prepare` filled in."""
        for page in commit.results:
            if page.state != State.PENDING:
                slot, host = self._started.pop(page.request)
                self._in_pool.discard(page.request)
                host.queue.forget(slot)
                self._loader.check(host)
        admitted = set(result.admitted)
        for slot, host in self._being_admitted:
            host.end_reservation(slot)
            self._in_pool.remove(slot.request)
            if slot.request.id in admitted:
                slot.request.admit()
            self._enqueue(slot)
        self._being_admitted = []
        self._loader.apply(commit, result, now, lambda slot, wait: self._enqueue_after(slot, wait, now))
        self._notify()

    def refresh_queues(self, *, find_new_hosts: bool) -> None:
        """Reload our hosts' queues, because another worker may have added requests."""
        self._loader.refresh_queues(find_new_hosts=find_new_hosts)
        self._notify()

    def stop_loading(self) -> None:
        self._loader.stop()

    def share_min_delay(self) -> None:
        """From now on, start a request only in a span of time that was given to `allow_start`."""
        self._min_delay.require_reservations()

    def allow_start(self, not_before: float, not_after: float) -> None:
        self._min_delay.reserved(not_before, not_after)

    def _head_of(self, host: Host, now: float) -> Slot | None:
        """The request that a host would start next.

        For a host that may be down, that is a probe. For one that was given up, it is marked to fail.
        """
        health = host.health
        if health.phase is Phase.UP and not health.held:
            return self._first_waiting(host, now)
        if health.probe_in_flight is not None:
            return None
        slot = None if health.phase is Phase.GIVEN_UP else self._first_waiting(host, now)
        if not self._outages.needs_probe(host, now, has_request=slot is not None):
            return slot or self._first_waiting(host, now, self._outages.refusal(host))
        # A page cannot start while the pool is full, and it stays full while callbacks wait for this probe.
        may_use_page = health.wants_page_as_probe and not self._outages.callbacks_may_wait_for(host)
        if may_use_page and slot is None and (held := health.take_page_for_probe()):
            host.add(held)
            slot = self._first_waiting(host, now)
        if (
            slot is not None
            and not slot.uses_network
            and (slot.urgent or not self._outages.callbacks_may_wait_for(host))
        ):
            return slot
        if may_use_page and slot is not None and slot.stored and slot.request.details.idempotent:
            return slot
        return health.new_probe()

    def _first_waiting(self, host: Host, now: float, refusal: FetchError | None = None) -> Slot | None:
        if host.unstored:
            slot = host.unstored[0]
            if slot.request in self._withdrawn:
                refusal = FetchError("callback", "The fetch was cancelled.")
        elif self._pages_held or not host.queue:
            return None
        else:
            slot = host.queue.peek()
        if refusal is not None and slot.uses_network:
            slot.mark_screened(refusal)
        elif slot.stored and not slot.screened:
            if not self._screen.can_tell(slot.request, now):
                return None
            slot.mark_screened(self._screen.refusal(slot.request))
        return slot

    def _must_admit(self, slot: Slot) -> bool:
        limited = self._config.max_pages is not None
        return limited and slot.request.admitted == Admission.NOT_YET and slot.refusal is None

    def _may_start(self, now: float, must_admit: bool) -> bool:
        if must_admit:
            # One at a time, because pages that were counted long before their start would jump the queue.
            return not (self._to_admit or self._being_admitted)
        return self._min_delay.allows_start(now)

    def _start(self, host: Host, slot: Slot, now: float) -> Assignment:
        kind = Kind.PAGE if slot.stored else Kind.UNSTORED
        if slot.is_probe:
            kind = Kind.PROBE if host.health.probe_has_worked else Kind.UNTRIED_PROBE
        assignment = Assignment(slot.request, kind, slot.try_cache, slot.refusal, slot.failed_attempt)
        if slot.uses_network:
            host.start(slot, now)
            self._min_delay.started(now)
            if host.health.phase is not Phase.UP:
                host.health.probe_started(slot)
        slot.mark_started(now, host_was_up=self._outages.host_answered_since_trouble(host, slot))
        self._started[slot.request] = slot, host
        self._fetching.add(slot.request)
        return assignment

    def _enqueue_after(self, slot: Slot, wait: float, now: float) -> None:
        if wait > 0:
            heapq.heappush(self._retries, (now + wait, next(self._numbers), slot))
            self._notify()
        else:
            self._enqueue(slot)

    def _enqueue(self, slot: Slot) -> None:
        host = self._loader.host(slot.request.host)
        if not self._outages.hold_last_attempt(host, slot):
            host.add(slot)
        self._changed(host)

    def _changed(self, host: Host) -> None:
        self._ready.changed(host)
        self._notify()

    def _state_changed(self, host: Host) -> None:
        self._loader.save(host)
        self._changed(host)
