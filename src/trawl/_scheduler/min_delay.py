"""The gap between any two requests, whatever their hosts."""

from __future__ import annotations

import math


class MinDelay:
    """Keeps `min_delay` between starts.

    The workers of a fleet share the gap. Each must then reserve a short span of time from the store, and may
    start one request within it.
    """

    def __init__(self, gap: float, *, is_shared: bool) -> None:
        self.gap = gap
        self.not_before = -math.inf
        self._not_after = -math.inf if is_shared else math.inf
        self.wants_reservation = False

    def reserved(self, start: float, end: float) -> None:
        self.not_before, self._not_after, self.wants_reservation = start, end, False

    def take_request_for_reservation(self) -> float:
        """The gap to reserve in the next commit, or 0 if no reservation is needed."""
        wanted, self.wants_reservation = self.wants_reservation, False
        return self.gap if wanted else 0.0

    def allows_start(self, now: float) -> bool:
        self.wants_reservation = now > self._not_after
        return self.not_before <= now <= self._not_after

    def started(self, now: float) -> None:
        self.not_before = now + self.gap
        if self._not_after < math.inf:
            self._not_after = -math.inf

    def sent(self, now: float) -> None:
        """Start the gap again, because connecting may have used some of it."""
        self.not_before = max(self.not_before, now + self.gap)
