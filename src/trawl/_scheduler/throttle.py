"""Slowing down to the pace that a host allows, and speeding up again when it allows more."""

from __future__ import annotations

import math
import weakref
from collections.abc import Collection
from typing import NamedTuple

from .._core.records.queued import QueuedRequest
from .noise import Moment, Noise
from .observation import Observation
from .slot import Slot, reset_retries

_SHORTEST_GAP = 0.0001  # A shorter one is dropped.
_LONGEST_FIRST_GAP = 0.25
_LONGEST_GAP = 120.0
# One slowdown multiplies the gap by a factor between these.
_LEAST_SLOWDOWN = 1.04
_MOST_SLOWDOWN = 4.0
_SHARE_OF_AVERAGE_GAP = 0.8

# Each served request shortens the gap by a share of it, the step, and makes the next step larger. The first
# step is so small a part of the slowdown before it that a steady limit is met once in about 30 requests.
_FIRST_STEP_OF_SLOWDOWN = 1 / 70
_STEP_GROWTH = 1.06
_LARGEST_STEP = 0.1

_EXCUSED_REFUSALS = 2
_REFUSALS_IN_PLACE = 4  # Each further one sends a page back in its queue.
_PLACES_FOR_A_REFUSAL = 50
_GAPS_AFTER_ONE_REFUSAL = 1.25
_GAPS_AFTER_MORE_REFUSALS = 1.6
_GAPS_BEFORE_LAST_ATTEMPT = 3.0
_MOST_GAPS_BEFORE_LAST_ATTEMPT = 12.0
# A host that serves this many requests between two attempts at a page is not just refusing every crowd.
_SERVED_BY_A_WILLING_HOST = 8

# A request that has been in flight for both of these is not waited for.
_OVERDUE_LATENCIES = 8
_OVERDUE_SECONDS = 5.0

_PROBES_IN_A_REAL_OUTAGE = 2  # Fewer may have been refused by chance.
_LATENCY_SAMPLE = 16  # the number of answers over which the average is taken


class _Refusal(NamedTuple):
    """The last time that a request was refused."""

    started_at: float
    rest: float  # the time from the host's last good answer
    retry_after: float
    times: int  # how often the request has been refused
    has_one_attempt_left: bool
    moment: Moment
    # The host's totals before it.
    served_before: int
    refused_before: int


class Throttle:
    """Finds the gap between requests that one host allows.

    A refusal alone proves nothing, because its page may be forbidden or broken. The host's pace is at fault
    when it serves a request that it has refused, or comes back after it has refused even a probe. Only then
    does the gap grow, so pages that are always refused slow nothing down.

    The gap also limits the requests in flight, for a host that refuses whatever comes while it is busy.
    """

    def __init__(self) -> None:
        self.is_active = False  # Until the host turns a request away, the throttle has nothing to say.
        self.gap = 0.0
        self.slowed_at = -math.inf
        self._step = _LARGEST_STEP
        self._served = 0
        self._refused = 0
        self._served_at_slowdown = 0
        self._gap_at_slowdown = 0.0
        self._sum_of_gaps = 0.0  # since the last slowdown
        self._latency = 0.0
        self._last_served_at = -math.inf
        self._too_short_rest = 0.0  # the longest after which the host refused a request that it later served
        self._refusals: weakref.WeakKeyDictionary[QueuedRequest, _Refusal] = weakref.WeakKeyDictionary()
        self._noise = Noise()

    def ready_for(self, slot: Slot, last_start: float, in_flight: Collection[Slot]) -> float:
        """When a request may start."""
        if not (self.gap or self._refusals):
            return last_start
        ready_at = last_start + self._gap_before(slot)
        may_overlap = self._may_overlap(slot, in_flight)
        if len(in_flight) <= may_overlap:
            return ready_at
        # It waits for an answer, but one long download must not hold up the host.
        starts = sorted((each.started_at for each in in_flight), reverse=True)
        overdue_at = starts[may_overlap] + max(_OVERDUE_LATENCIES * self._latency, _OVERDUE_SECONDS)
        return max(ready_at, overdue_at)

    def places_back(self, slot: Slot) -> int:
        """Pages that are refused again and again let others go first, so that those can show the pace."""
        refusal = self._refusals.get(slot.request) if self.is_active else None
        return 0 if refusal is None else _PLACES_FOR_A_REFUSAL * max(0, refusal.times - _REFUSALS_IN_PLACE)

    def refused(self, slot: Slot, observation: Observation) -> bool:
        """Note a refusal. Returns whether it is put down to the pace, and so costs the request no retry."""
        assert observation.trouble is not None
        earlier = self._refusals.get(slot.request)
        times = 1 if earlier is None else earlier.times + 1
        is_excused = (self.gap > 0 or self._noise.is_found) and times <= _EXCUSED_REFUSALS
        self._refusals[slot.request] = _Refusal(
            slot.started_at,
            slot.started_at - self._last_served_at if self._served else 0.0,
            observation.trouble.retry_after,
            times,
            observation.attempts_left <= 1 and not is_excused,
            self._noise.now,
            self._served,
            self._refused,
        )
        self.is_active = True
        self._refused += 1
        if earlier is None:
            self._noise.tried(was_refused=True)
        return is_excused

    def refused_first_probe(self) -> None:
        self._noise.tried(was_refused=True)

    def served(self, slot: Slot, now: float, failed_probes: int) -> None:
        """Note a good answer. If it ends an outage, `failed_probes` have come before it."""
        self._served += 1
        self._latency += (now - slot.started_at - self._latency) / min(self._served, _LATENCY_SAMPLE)
        if not self.is_active:
            self._last_served_at = now
            return
        refusal = self._refusals.pop(slot.request, None)
        if refusal is not None:
            self._too_short_rest = max(self._too_short_rest, refusal.rest)
        self._tell_noise(refusal, failed_probes, now)
        if slot.is_probe:
            return  # While only bad pages are left, probes must not keep the host at its limit.
        # A refusal from before the last slowdown has been dealt with.
        if refusal is None or refusal.started_at < self.slowed_at:
            self._speed_up()
        elif self._noise.explains(self.gap):
            self.gap = 0.0
        else:
            refused, served = self._refused - refusal.refused_before, self._served - refusal.served_before
            self._slow_down((now - refusal.started_at) * refused / (refused + served), now)

    def came_back(self, seconds_down: float, now: float) -> None:
        """The host has turned every request away for a while."""
        self.is_active = True
        if self._noise.explains(self.gap):
            self.gap = 0.0
        else:
            # While only bad pages are left, the gap must grow until no probe is refused, or they never fail.
            self._slow_down(seconds_down, now)

    def _tell_noise(self, refusal: _Refusal | None, failed_probes: int, now: float) -> None:
        gap = min(now - self._last_served_at, _LONGEST_GAP)
        self._last_served_at = now
        # The crawl's own waits, for a probe or for other pages' retries, say nothing about the host.
        if failed_probes < _PROBES_IN_A_REAL_OUTAGE:
            gap = min(gap, max(self.gap, self._latency))
        if refusal is not None or failed_probes:
            self._noise.refused(self._noise.now if refusal is None else refusal.moment)
        else:
            self._noise.tried(was_refused=False)
        self._noise.served(gap)

    def _gap_before(self, slot: Slot) -> float:
        """The gap is longer for a request that was refused, so that one more refusal says more about it."""
        refusal = self._refusals.get(slot.request)
        if refusal is None:
            return self.gap
        if self._goes_alone(slot):
            return max(self._gap_before_last_attempt(), 2 * self._latency, refusal.retry_after)
        if refusal.has_one_attempt_left:
            return self._gap_before_last_attempt()
        return self.gap * (_GAPS_AFTER_ONE_REFUSAL if refusal.times == 1 else _GAPS_AFTER_MORE_REFUSALS)

    def _gap_before_last_attempt(self) -> float:
        """While the gap still grows towards a slow limit, the refusals show better what rest it needs."""
        enough = min(2 * self._too_short_rest, self.gap * _MOST_GAPS_BEFORE_LAST_ATTEMPT)
        return max(self.gap * _GAPS_BEFORE_LAST_ATTEMPT, enough)

    def _may_overlap(self, slot: Slot, in_flight: Collection[Slot]) -> int:
        """How many requests may be in flight when this one starts."""
        if any(self._goes_alone(each) for each in (slot, *in_flight)):
            return 0
        if not self.gap:
            return len(in_flight)
        # A run of slow answers must not pile up more requests than the gap does on average.
        average = int(self._latency / self._gap_before(slot))
        refusal = self._refusals.get(slot.request)
        if in_flight and refusal is not None and refusal.served_before == self._served:
            return min(average, len(in_flight) - 1)  # The host is as busy as when it refused the request.
        return average

    def _goes_alone(self, slot: Slot) -> bool:
        """Requests that are sent together can be refused together each time, so a last attempt goes alone."""
        refusal = self._refusals.get(slot.request)
        if refusal is None or not refusal.has_one_attempt_left:
            return False
        return bool(refusal.retry_after) or self._served - refusal.served_before < _SERVED_BY_A_WILLING_HOST

    def _speed_up(self) -> None:
        self._sum_of_gaps += self.gap
        self.gap *= 1 - self._step
        if self.gap < _SHORTEST_GAP:
            self.gap = 0.0
        self._step = min(self._step * _STEP_GROWTH, _LARGEST_STEP)

    def _slow_down(self, seconds_lost: float, now: float) -> None:
        """Spread the time that was lost over the requests that were served since the last slowdown."""
        is_first = not self._gap_at_slowdown
        if is_first:
            self._forgive()
        served = max(1, self._served - self._served_at_slowdown)
        # A host that allows bursts lets the gap fall far below its limit before it refuses anything.
        too_short = max(self.gap, _SHARE_OF_AVERAGE_GAP * self._sum_of_gaps / served, _SHORTEST_GAP)
        wanted = max(too_short + seconds_lost / served, too_short * max(_LEAST_SLOWDOWN, 1 + self._step))
        most = min(max(self._gap_at_slowdown * _MOST_SLOWDOWN, _LONGEST_FIRST_GAP), _LONGEST_GAP)
        if wanted > most or is_first:
            # This may be an outage or one stray refusal, after which the crawl should soon be at full speed.
            self._step = _LARGEST_STEP
        else:
            self._step = math.log(wanted / too_short) * _FIRST_STEP_OF_SLOWDOWN
        self.gap = self._gap_at_slowdown = min(wanted, most)
        self.slowed_at, self._served_at_slowdown, self._sum_of_gaps = now, self._served, 0.0

    def _forgive(self) -> None:
        """The refusals so far came at full speed, which has turned out to be too fast."""
        for request in self._refusals:
            reset_retries(request)
        self._refusals.clear()
