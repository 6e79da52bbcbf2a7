"""The reader's end of a stream, for a program on asyncio."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Iterable
from typing import Any

from .run_stream import RunStream
from .trio_thread import call_on_loop


class AsyncioRunStream(RunStream):
    """A `RunStream` whose items wait on the reader's asyncio loop, while the crawl is in another thread.

    An item counts as delivered in the very step that gives it to the reader, so a cancelled read loses
    none, and no read waits for the crawl's thread. That thread alone writes `queued`, and once items flow,
    the loop alone writes `delivered` and `acknowledged`.
    """

    def __init__(self, *, raw: bool) -> None:
        super().__init__(raw=raw)
        self._loop = asyncio.get_running_loop()
        self._values: deque[Any] = deque()
        self._changed = asyncio.Event()
        self._ended_on_loop = asyncio.Event()
        self._is_stopped = False
        self._error: BaseException | None = None

    def put(self, values: Iterable[Any]) -> None:
        if batch := list(values):
            self.queued += len(batch)
            call_on_loop(self._loop, self._receive_batch, batch)

    def crawl_ended(self, error: BaseException | None) -> None:
        self._error = error
        call_on_loop(self._loop, self._mark_ended)

    async def take(self, at_most: int) -> list[Any]:
        self.acknowledged = self.delivered
        await asyncio.sleep(0)  # A reader that always finds an item must still let other tasks run.
        while not (self._values or self._is_stopped or self.has_ended):
            self._changed.clear()
            await self._changed.wait()
        if self._is_stopped:
            return []
        if self._error is not None:
            raise self._error
        if self.has_ended:
            return []
        values = [self._values.popleft() for _ in range(min(at_most, len(self._values)))]
        self.delivered += len(values)
        self._call_on_trio(self._tell_listeners)
        return values

    async def wait_until_ended(self) -> None:
        await self._ended_on_loop.wait()

    def stop(self) -> None:
        self._is_stopped = True
        self._changed.set()
        self.stop_soon()

    def _receive_batch(self, batch: list[Any]) -> None:
        self._values += batch
        self._changed.set()

    def _mark_ended(self) -> None:
        self.has_ended = True
        self._ended_on_loop.set()
        self._changed.set()

    def _tell_listeners(self) -> None:
        for listener in self._listeners:
            listener()
