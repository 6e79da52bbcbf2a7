"""The requests that wait for their start: in their host's queue, for a retry, or for an outage to end."""

from __future__ import annotations

import abc
import heapq
import itertools
import math
from collections.abc import Callable

from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest
from .health import Phase
from .host import Host
from .loader import QueueLoader
from .observation import Observation
from .outages import Outages
from .ready import ReadyHosts
from .sharing import Sharing
from .slot import Slot


class Screen(abc.ABC):
    """The rules, such as robots.txt, that a page must pass before it takes its host's turn."""

    @abc.abstractmethod
    def can_tell(self, request: QueuedRequest, now: float) -> bool:
        """Whether the rules are known. If not, the host waits until `Scheduler.rules_learnt` is called."""

    @abc.abstractmethod
    def refusal(self, request: QueuedRequest) -> FetchError | None:
        """Why the request must not be sent, if it must not."""

    @abc.abstractmethod
    def forget(self, host: str) -> None:
        """The host has left the scheduler's memory."""


class Waiting:
    """Holds the requests that have not started, and knows which of them each host would start next.

    The arguments are those of `Scheduler`.
    """

    def __init__(
        self,
        config: CrawlConfig,
        screen: Screen,
        needs_turn: Callable[[QueuedRequest], bool],
        waits_for: Callable[[str], bool],
        notify: Callable[[], None],
        *,
        is_shared: bool,
    ) -> None:
        self.notify = notify
        self.ready = ReadyHosts(self._allowed_head_of if is_shared else self.head_of)
        self.loader = QueueLoader(config, self.ready.changed, self._forget)
        self.sharing = Sharing(config.per_host, self.loader.host, self.changed) if is_shared else None
        self.outages = Outages(config.patience, waits_for, self.loader, self.add, self.changed)
        self.pages_are_held = False
        self._screen = screen
        self._needs_turn = needs_turn
        self._numbers = itertools.count()
        self._retries: list[tuple[float, int, Slot]] = []  # a heap, by the time at which each may start

    @property
    def next_time(self) -> float:
        """When a delay, a back-off or the wait for a probe next ends."""
        next_retry = self._retries[0][0] if self._retries else math.inf
        return min(self.ready.next_wakeup, next_retry, self.outages.next_time)

    def catch_up(self, now: float) -> None:
        """Queue the retries and the probes whose time has come."""
        while self._retries and self._retries[0][0] <= now:
            self.add(heapq.heappop(self._retries)[2])
        self.outages.check_network(now)

    def add(self, slot: Slot) -> None:
        host = self.loader.host(slot.request.host)
        if not self.outages.hold_last_attempt(host, slot):
            host.add(slot)
        self.changed(host)

    def add_after(self, slot: Slot, wait: float, now: float) -> None:
        # A wait is for the host's sake, so a request that a layer will answer has none.
        if wait > 0 and self._needs_turn(slot.request):
            heapq.heappush(self._retries, (now + wait, next(self._numbers), slot))
            self.notify()
        else:
            self.add(slot)

    def report(
        self, host: Host, slot: Slot, observation: Observation | None, attempt: object, now: float
    ) -> bool:
        """Take in an attempt. Returns True if its request waits here again, and the attempt is dropped."""
        is_excused = observation is not None and host.adapt_throttle(slot, observation, now)
        if host.throttle.is_active:
            self.changed(host)
        if not is_excused:
            return self.outages.report(host, slot, observation, attempt, now)
        assert observation is not None
        # The refusal may be the start of an outage, but it cannot be the request's last attempt.
        if not self.outages.report(host, slot, observation._replace(attempts_left=math.inf), attempt, now):
            self.add(slot)
        return True

    def changed(self, host: Host) -> None:
        """The host may now be able to start another request, or no longer."""
        self.ready.changed(host)
        self.notify()

    def pace_changed(self, host: Host) -> None:
        """The host's delay has changed, which the next run must know too."""
        self.loader.save(host)
        self.changed(host)

    def _forget(self, host: Host) -> None:
        self._screen.forget(host.name)
        if self.sharing is not None:
            self.sharing.pass_on(host)

    def _allowed_head_of(self, host: Host, now: float) -> Slot | None:
        assert self.sharing is not None
        slot = self.head_of(host, now)
        return None if slot is not None and slot.uses_network and not self.sharing.allows(host) else slot

    def head_of(self, host: Host, now: float) -> Slot | None:
        """The request that a host would start next.

        For a host that may be down, that is a probe. For one that was given up, it is marked to fail.
        """
        health = host.health
        if health.phase is Phase.UP and not health.held:
            return self._first_in_queue(host, now)
        if health.probe_in_flight is not None:
            return None
        slot = None if health.phase is Phase.GIVEN_UP else self._first_in_queue(host, now)
        if self.outages.needs_probe(host, now, has_request=slot is not None):
            return self._probe_for(host, slot, now)
        return slot or self._first_in_queue(host, now, self.outages.refusal(host))

    def _probe_for(self, host: Host, first: Slot | None, now: float) -> Slot:
        """A probe, or a request that serves as one or needs none. `first` is the head of the queue."""
        health = host.health
        # A page cannot start while the pool is full, and it stays full while callbacks wait for this probe.
        is_awaited = self.outages.callbacks_may_wait_for(host)
        may_use_page = health.wants_page_as_probe and not is_awaited
        if may_use_page and first is None and (held := health.take_page_for_probe()):
            host.add(held)
            first = self._first_in_queue(host, now)
        if first is None:
            return health.new_probe()
        if not first.uses_network and (first.urgent or not is_awaited):
            return first
        if may_use_page and first.stored and first.request.details.idempotent:
            return first
        return health.new_probe()

    def _first_in_queue(self, host: Host, now: float, refusal: FetchError | None = None) -> Slot | None:
        if host.unstored:
            slot = host.unstored[0]
            if slot.is_withdrawn:
                refusal = FetchError("callback", "The fetch was cancelled.")
        elif self.pages_are_held or not host.queue:
            return None
        else:
            slot = host.queue.peek()
        if slot.needs_turn is None:
            slot.needs_turn = self._needs_turn(slot.request)
        if refusal is not None and slot.uses_network:
            slot.mark_screened(refusal)
        elif slot.stored and not slot.screened:
            if not self._screen.can_tell(slot.request, now):
                return None
            slot.mark_screened(self._screen.refusal(slot.request))
        return slot
