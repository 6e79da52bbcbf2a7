"""How long this worker may still act on the hosts that it holds in a shared store."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator

import trio


def on_trio_clock(monotonic: float) -> float:
    return trio.current_time() + monotonic - time.monotonic()


class Lease:
    def __init__(self) -> None:
        self.until = -math.inf
        self._flights: set[trio.CancelScope] = set()

    def renew(self, until: float) -> None:
        self.until = until
        for scope in self._flights:
            scope.deadline = until

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        """Cancels a fetch before another worker can be given its host."""
        with trio.CancelScope(deadline=self.until) as scope:
            self._flights.add(scope)
            try:
                yield
            finally:
                self._flights.discard(scope)
