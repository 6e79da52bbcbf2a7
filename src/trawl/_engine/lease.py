"""How long this worker may still act on the hosts that it holds in a shared store."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import Iterator

import trio

from .bell import Bell


def on_trio_clock(monotonic: float) -> float:
    return trio.current_time() + monotonic - time.monotonic()


class Lease:
    """The heartbeat's thread renews it, so it does not lapse while a callback holds trio's thread."""

    def __init__(self, epoch: int) -> None:
        self.epoch = epoch
        self.news = Bell()
        self._until = -math.inf
        self._flights: set[trio.CancelScope] = set()

    @property
    def lapsed(self) -> bool:
        return time.monotonic() >= self._until

    def renew(self, epoch: int, until: float) -> None:
        if epoch == self.epoch:
            self._until = until

    async def enforce(self) -> None:
        """Cancel the fetches in flight before another worker can be given their hosts."""
        while True:
            if self.lapsed:
                for scope in self._flights:
                    scope.cancel()
                await self.news.wait()
            else:
                await trio.sleep_until(on_trio_clock(self._until))

    @contextlib.contextmanager
    def guard(self) -> Iterator[None]:
        with trio.CancelScope() as scope:
            if self.lapsed:
                scope.cancel()
            self._flights.add(scope)
            try:
                yield
            finally:
                self._flights.discard(scope)
