"""One host's state: its queue, its limiter, its delay, its throttle and its health."""

from __future__ import annotations

import math
from collections import deque

import trio

from .._core.config import AutoThrottle, CrawlConfig
from .._store.commits import HostState
from .health import HostHealth, Phase
from .observation import Observation, Pace
from .queue import HostQueue
from .slot import Slot
from .throttle import Throttle

_LONGEST_REST = 60.0


class Host:
    """A host name with its port, which is the unit of politeness."""

    def __init__(self, name: str, config: CrawlConfig) -> None:
        self.name = name
        self.queue = HostQueue()
        self.health = HostHealth()
        self.throttle = Throttle()
        self.unstored: deque[Slot] = deque()  # these go before the queue
        self.leased = False  # the store has given this worker the host's queue
        self._limiter = trio.CapacityLimiter(config.per_host)
        self._autothrottle = config.autothrottle
        self._in_flight: set[Slot] = set()
        self._least_delay = config.host_delay  # Crawl-delay may raise it
        self.delay = max(self._least_delay, self._autothrottle.start_delay if self._autothrottle else 0.0)
        self._last_start = -math.inf
        self._held_until = -math.inf
        self._rested_until = -math.inf
        # The delay counts from when a request is written. Until then, no other request may start.
        self._connecting: Slot | None = None

    @property
    def in_flight(self) -> int:
        return len(self._in_flight)

    @property
    def ready_at(self) -> float:
        """When the delay, the throttle's gap and any Retry-After have passed."""
        return max(self._held_until, self._last_start + max(self.delay, self.throttle.gap))

    def ready_for(self, slot: Slot) -> float:
        """When this request may start."""
        if not self.throttle.is_active:
            return self.ready_at
        return max(self.ready_at, self.throttle.ready_for(slot, self._last_start, self._in_flight))

    @property
    def is_idle(self) -> bool:
        return not (self.queue.loaded or self.unstored or self._in_flight or self.health.is_waited_for)

    @property
    def has_room(self) -> bool:
        """Whether another request may start as soon as the host is `ready_for` it."""
        if self.delay and (self._connecting or self._limiter.borrowed_tokens > len(self._in_flight)):
            return False
        return self._limiter.available_tokens > 0

    def add(self, slot: Slot) -> None:
        if slot.stored:
            self.queue.push(slot, self.throttle.places_back(slot))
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
        # One that a layer answers has not waited for a token, so there may be none.
        if slot.uses_network:
            self._limiter.acquire_on_behalf_of_nowait(slot)

    def end_reservation(self, slot: Slot) -> None:
        if slot.uses_network:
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

    def adapt_throttle(self, slot: Slot, observation: Observation, now: float) -> bool:
        """Learn from an attempt, before `health` does. Returns whether it was refused for the pace alone."""
        health, trouble = self.health, observation.trouble
        if trouble is not None:
            if trouble.is_refusal and slot.is_probe and not health.failed_probes:
                self.throttle.refused_first_probe()
            if not (trouble.is_refusal and trouble.may_repeat) or slot.is_probe:
                return False
            return self.throttle.refused(slot, observation)
        if health.phase is not Phase.UP and slot.started_at >= health.troubled_since:
            self._end_trouble(slot, now)
        self.throttle.served(slot, now, health.failed_probes)
        return False

    def _end_trouble(self, probe: Slot, now: float) -> None:
        """A host that was suspect or down has answered well."""
        health, trouble = self.health, self.health.last_trouble
        if trouble is None or not trouble.answered:
            return
        if health.phase is not Phase.SUSPECT:
            self.throttle.came_back(probe.started_at - health.troubled_since, now)
        elif trouble.is_refusal and health.has_streak:
            # A rate limit may serve each probe only because the refusals before it take so long. The pages
            # would then never get a turn, so the next of them is given as long a rest as the probe has had.
            rest = probe.started_at - max(health.last_good_start, self._rested_until)
            self._rested_until = probe.started_at + min(rest, _LONGEST_REST)
            self.hold(self._rested_until)

    def adapt_delay(self, pace: Pace) -> bool:
        """Returns whether the delay follows the host's pace at all."""
        if self._autothrottle is None:
            return False
        self.delay = next_delay(self.delay, pace, self._autothrottle, self._least_delay)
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
        if self._autothrottle and state.delay:
            self.delay = max(self._least_delay, min(state.delay, self._autothrottle.max_delay))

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
