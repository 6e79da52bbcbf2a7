"""One host's state: its queue, its limiter, its delay and its health."""

from __future__ import annotations

import math
from collections import deque

import trio

from .._core.config import AutoThrottle, CrawlConfig
from .._store.commits import HostState
from .health import HostHealth, Phase
from .observation import Pace
from .queue import HostQueue
from .slot import Slot


class Host:
    """A host name with its port, which is the unit of politeness."""

    def __init__(self, name: str, config: CrawlConfig) -> None:
        self.name = name
        self.queue = HostQueue()
        self.health = HostHealth()
        self.unstored: deque[Slot] = deque()  # these go before the queue
        self.leased = False  # the store has given this worker the host's queue
        self._limiter = trio.CapacityLimiter(config.per_host)
        self._throttle = config.autothrottle
        self._in_flight: set[Slot] = set()
        self._least_delay = config.host_delay  # Crawl-delay may raise it
        self.delay = max(self._least_delay, self._throttle.start_delay if self._throttle else 0.0)
        self._last_start = -math.inf
        self._held_until = -math.inf
        # The delay counts from when a request is written. Until then, no other request may start.
        self._connecting: Slot | None = None

    @property
    def in_flight(self) -> int:
        return len(self._in_flight)

    @property
    def ready_at(self) -> float:
        """When the delay and any Retry-After have passed."""
        return max(self._held_until, self._last_start + max(self.delay, self.health.recovery_delay))

    @property
    def is_idle(self) -> bool:
        return not (self.queue.loaded or self.unstored or self._in_flight or self.health.is_waited_for)

    @property
    def has_room(self) -> bool:
        """Whether another request may start as soon as it is `ready_at`."""
        if self.delay and (self._connecting or self._limiter.borrowed_tokens > len(self._in_flight)):
            return False
        return self._limiter.available_tokens > 0

    def add(self, slot: Slot) -> None:
        if slot.stored:
            self.queue.push(slot)
        elif slot.urgent:
            self.unstored.insert(sum(each.urgent for each in self.unstored), slot)
        else:
            self.unstored.append(slot)

    def take(self, slot: Slot) -> None:
        """Remove a request from the head of the queue that it is in."""
        if slot.stored:
            self.queue.pop()
        elif not slot.is_probe:
            self.unstored.popleft()

    def reserve(self, slot: Slot) -> None:
        """Hold a token for a request while the store counts it against max_pages."""
        self._limiter.acquire_on_behalf_of_nowait(slot)

    def end_reservation(self, slot: Slot) -> None:
        self._limiter.release_on_behalf_of(slot)

    def start(self, slot: Slot, now: float) -> None:
        self._limiter.acquire_on_behalf_of_nowait(slot)
        self._in_flight.add(slot)
        self._last_start = now
        self._connecting = slot if self.delay else None

    def sent(self, slot: Slot, now: float) -> None:
        self._last_start = now
        if self._connecting is slot:
            self._connecting = None

    def release(self, slot: Slot) -> bool:
        """Give back the request's token. Returns whether it held one."""
        if slot not in self._in_flight:
            return False
        self._in_flight.remove(slot)
        self._limiter.release_on_behalf_of(slot)
        if self._connecting is slot:
            self._connecting = None
        return True

    def hold(self, until: float) -> None:
        self._held_until = max(self._held_until, until)

    def adapt_delay(self, pace: Pace) -> bool:
        """Returns whether the delay follows the host's pace at all."""
        if self._throttle is None:
            return False
        self.delay = next_delay(self.delay, pace, self._throttle, self._least_delay)
        return True

    def obey_crawl_delay(self, delay: float, now: float) -> None:
        if delay > self._least_delay:
            self._least_delay, self.delay, self._last_start = delay, max(self.delay, delay), now

    def state(self, now: float, *, leaving: bool) -> HostState:
        """What the next run or worker must know to stay polite, and to wait for the host."""
        health = self.health
        down_for = now - health.troubled_since if health.phase is Phase.DOWN and not leaving else None
        return HostState(max(0.0, self.ready_at - now), self.delay, health.stored_probe(), down_for)

    def lease(self, state: HostState, now: float) -> None:
        """Take the host over from the run or worker that left `state`."""
        self.leased = True
        self.hold(now + state.wait)
        self.health.restore_probe(state.probe)
        if self._throttle and state.delay:
            self.delay = max(self._least_delay, min(state.delay, self._throttle.max_delay))

    def end_lease(self) -> None:
        self.leased = False
        self.queue = HostQueue()


def next_delay(delay: float, pace: Pace, throttle: AutoThrottle, floor: float) -> float:
    """Move a host's delay halfway to what its latency asks for."""
    latency, status, blocked = pace
    wanted = latency / throttle.target_concurrency
    proposed = max((delay + wanted) / 2, wanted)
    if status in (429, 503):
        proposed = max(proposed, 2 * delay)
    elif blocked or status is None or status >= 400:
        # Error pages come back fast, and that must not speed the crawl up.
        proposed = max(proposed, delay)
    return max(floor, min(proposed, throttle.max_delay))
