"""Running blocking work off trio's thread."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

import trio

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


class Threads:
    """A few threads of a crawl's own, so that it never queues behind the program's other work."""

    def __init__(self, count: int) -> None:
        self._limiter = trio.CapacityLimiter(count)
        # A mock clock would jump ahead while a thread works, so under one the work is done in place.
        self._inline = hasattr(trio.lowlevel.current_clock(), "autojump_threshold")

    async def run(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        if self._inline:
            await trio.lowlevel.checkpoint()
            return function(*arguments)
        return await trio.to_thread.run_sync(function, *arguments, limiter=self._limiter)
