"""Running blocking work off trio's thread."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import trio

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def has_mock_clock() -> bool:
    """Such a clock jumps ahead whenever trio's thread is idle, so no work may be done elsewhere."""
    # The class is in trio.testing, which is slow to import.
    return hasattr(trio.lowlevel.current_clock(), "autojump_threshold")


class Threads:
    """A few threads of a crawl's own, so that it never queues behind the program's other work."""

    def __init__(self, count: int) -> None:
        self._limiter = trio.CapacityLimiter(count)
        self._inline = has_mock_clock()

    async def run(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        if self._inline:
            await trio.lowlevel.checkpoint()
            return function(*arguments)
        return await trio.to_thread.run_sync(function, *arguments, limiter=self._limiter)
