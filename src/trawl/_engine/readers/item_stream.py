"""Items on their way from the committer to the reader of a stream."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any

import trio

from ..._core.records.queued import PageResult
from ..._core.serialise import ITEMS
from ..._core.wakeup import Wakeup

MOST_AHEAD = 100  # how many items the crawl may be ahead of the reader


class ItemStream:
    """A queue of committed items.

    It has no bound of its own, so the committer never waits for it. Instead, no new fetch starts while the
    reader is `MOST_AHEAD` items behind. A `raw` stream carries the stored records in place of the items.
    """

    def __init__(self, *, raw: bool) -> None:
        self.raw = raw
        self._send, self._receive = trio.open_memory_channel[Any](math.inf)
        self._taken = Wakeup()
        self._listeners: list[Callable[[], None]] = [self._taken.set]
        # These three count items from the start of the crawl.
        self.queued = 0
        self.delivered = 0
        self.acknowledged = 0  # The reader has come back for more, so it is done with these.

    @property
    def waiting(self) -> int:
        return self.queued - self.delivered

    def start_at(self, count: int) -> None:
        self.queued = self.delivered = self.acknowledged = count

    def call_when_taken(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def put(self, values: Iterable[Any]) -> None:
        for value in values:
            self._send.send_nowait(value)
            self.queued += 1

    def put_results(self, results: Iterable[PageResult]) -> None:
        for result in results:
            self.put((each for each in result.records if each.channel == ITEMS) if self.raw else result.items)

    async def take(self, at_most: int) -> list[Any]:
        """At least one item, or none when the crawl has ended."""
        self.acknowledged = self.delivered
        try:
            values = [await self._receive.receive()]
        except trio.EndOfChannel:
            return []
        values += [self._receive.receive_nowait() for _ in range(min(at_most, self.waiting) - 1)]
        self.delivered += len(values)
        for listener in self._listeners:
            listener()
        return values

    async def wait_until_empty(self) -> None:
        while self.waiting:
            await self._taken.wait()

    def end(self) -> None:
        """Only a run that has succeeded calls this, so that a crash never looks like the end."""
        self._send.close()
