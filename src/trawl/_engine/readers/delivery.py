"""Getting committed items to those who read them while the crawl runs: a stream and a live `on_commit`."""

from __future__ import annotations

import logging
from collections.abc import Callable

from ..._core.messages import NOTICE
from ..._core.records.queued import PageResult
from ..pause import PauseControl
from ..storage.base import CrawlStorage
from .hook_feed import HookFeed
from .item_stream import MOST_AHEAD, ItemStream

log = logging.getLogger("trawl")


class Delivery:
    """Each reader has its own `ItemStream` and its own position in the crawl's items.

    A reader first gets the stored items that it has not had, and then each commit's as it is made.
    """

    def __init__(
        self, storage: CrawlStorage, stream: ItemStream | None, hooks: HookFeed, pause: PauseControl
    ) -> None:
        self._storage = storage
        self._stream = stream
        self._pause = pause
        self.hooks = hooks
        self._streams = [hooks.stream] if hooks.is_live else []
        self._saved_position = 0
        if stream is not None:
            self._streams.append(stream)
            stream.start_at(storage.stream_start())
            if stream.raw and (left_out := storage.stats.items - storage.count_undelivered(stream.queued)):
                log.log(NOTICE, "Items so far (%d) are not printed again; trawl export gives all.", left_out)

    @property
    def needs_objects(self) -> bool:
        """Whether a reader wants the items as they were yielded, and not only their JSON."""
        return self._stream is not None and not self._stream.raw

    @property
    def is_complete(self) -> bool:
        stream = self._stream
        if stream is not None and (stream.waiting or self._storage.count_undelivered(stream.queued)):
            return False
        return self.hooks.is_up_to_date

    def lags(self, uncommitted_items: int) -> bool:
        """Whether the crawl must wait for a reader."""
        return any(each.waiting + uncommitted_items >= MOST_AHEAD for each in self._streams)

    def call_when_taken(self, listener: Callable[[], None]) -> None:
        for stream in self._streams:
            stream.call_when_taken(listener)

    def put_results(self, results: list[PageResult]) -> None:
        for stream in self._streams:
            stream.put_results(results)

    def take_new_position(self) -> int | None:
        """How many items the stream's reader is done with, if that has grown since the last call."""
        if self._stream is None or self._stream.acknowledged <= self._saved_position:
            return None
        self._saved_position = self._stream.acknowledged
        return self._saved_position

    def final_position(self, *, after_error: bool) -> int | None:
        if self._stream is None:
            return None
        # After an error, records that were taken for printing may never have been written.
        return self._stream.acknowledged if self._stream.raw and after_error else self._stream.delivered

    async def deliver_stored(self) -> None:
        """Give the stream the stored items that it has not had, and wait until its reader has every item."""
        if (stream := self._stream) is None:
            return
        storage = self._storage
        if storage.count_undelivered(stream.queued):
            records = storage.undelivered(stream.queued)
            while not self._pause.times_asked and (batch := await storage.read_batch(records, MOST_AHEAD)):
                stream.put(batch if stream.raw else map(storage.read_item, batch))
                await stream.wait_until_empty()
        await stream.wait_until_empty()
