"""Giving committed items to the handler's `on_commit`."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable
from typing import Any

from .._core.wakeup import Wakeup
from .item_stream import ItemStream

_LARGEST_BATCH = 1000


class CommitHook:
    """Reads a stream of its own, so a slow hook slows the crawl just as a slow reader does.

    `save_position` is called after each batch with the number of items given so far. A kill between the two
    gives that batch again, and so no item is ever missed.
    """

    def __init__(
        self, hook: Callable[[list[Any]], Awaitable[None]], save_position: Callable[[int], Awaitable[None]]
    ) -> None:
        self.stream = ItemStream(raw=True)
        self._hook = hook
        self._save_position = save_position
        self._is_busy = False
        self._batch_done = Wakeup()

    async def run(self) -> None:
        """Call the hook until cancelled. If it raises, the run ends with that error, and is unfinished."""
        while records := await self.stream.take(_LARGEST_BATCH):
            self._is_busy = True
            await self._hook([json.loads(record.text) for record in records])
            await self._save_position(self.stream.delivered)
            self._is_busy = False
            self._batch_done.set()

    @property
    def is_up_to_date(self) -> bool:
        return not (self.stream.waiting or self._is_busy)

    async def wait_until_up_to_date(self) -> None:
        while not self.is_up_to_date:
            await self._batch_done.wait()
