"""Items on their way from the committer to a stream's reader."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import trio

from .bell import Bell

AHEAD = 100


class Feed:
    """The buffer has no bound of its own, so the committer never waits. The dispatcher does instead."""

    def __init__(self, *, raw: bool) -> None:
        self.raw = raw  # it carries records as stored, in place of the items as yielded
        self._send, self._receive = trio.open_memory_channel[Any](math.inf)
        self._taken = Bell()
        self.on_taken: Callable[[], None] = lambda: None
        self.queued = 0  # these three count from the start of the crawl
        self.delivered = 0
        self.acknowledged = 0  # the reader has come back for more

    @property
    def waiting(self) -> int:
        return self.queued - self.delivered

    def start_at(self, count: int) -> None:
        self.queued = self.delivered = self.acknowledged = count

    def put(self, values: Iterable[Any]) -> None:
        for value in values:
            self._send.send_nowait(value)
            self.queued += 1

    async def take(self, at_most: int) -> list[Any]:
        """At least one item, or none at the end."""
        self.acknowledged = self.delivered
        try:
            values = [await self._receive.receive()]
        except trio.EndOfChannel:
            return []
        values += [self._receive.receive_nowait() for _ in range(min(at_most, self.waiting) - 1)]
        self.delivered += len(values)
        self._taken.ring()
        self.on_taken()
        return values

    async def emptied(self) -> None:
        while self.waiting:
            await self._taken.wait()

    def end(self) -> None:
        """Only a crawl that has succeeded does this, so that a crash never looks like an end."""
        self._send.close()
