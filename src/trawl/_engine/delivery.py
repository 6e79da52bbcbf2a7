"""Getting committed items to those who read them while the crawl runs: a stream and `on_commit`."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator

import trio

from .._core.logs import NOTICE
from .._core.serialise import ITEMS, Record
from .._handler.protocols import Handler, WatchesCommits
from .._store.protocol import PageResult
from .commit_hook import CommitHook
from .item_stream import MOST_AHEAD, ItemStream
from .pause import PauseControl
from .storage import CrawlStorage

log = logging.getLogger("trawl")


class Delivery:
    """Each reader has its own `ItemStream` and its own position in the crawl's items.

    A reader first gets the stored items that it has not had, and then each commit's as it is made.
    """

    def __init__(
        self, handler: Handler, storage: CrawlStorage, stream: ItemStream | None, pause: PauseControl
    ) -> None:
        self._storage = storage
        self._stream = stream
        self._pause = pause
        on_commit = handler.commit_hook() if isinstance(handler, WatchesCommits) else None
        self._hook = None if on_commit is None else CommitHook(on_commit, storage.save_hook_position)
        self._streams = [] if stream is None else [stream]
        if self._hook is not None:
            self._streams.append(self._hook.stream)
        self._saved_position = 0

    @property
    def needs_objects(self) -> bool:
        """Whether a reader wants the items as they were yielded, and not only their JSON."""
        return self._stream is not None and not self._stream.raw

    @property
    def is_complete(self) -> bool:
        if self._hook is not None and not self._hook.is_up_to_date:
            return False
        return not any(each.waiting or self._storage.has_undelivered(each.queued) for each in self._streams)

    def lags(self, uncommitted_items: int) -> bool:
        """Whether the crawl must wait for a reader."""
        return any(each.waiting + uncommitted_items >= MOST_AHEAD for each in self._streams)

    def call_when_taken(self, listener: Callable[[], None]) -> None:
        for stream in self._streams:
            stream.call_when_taken(listener)

    def position_stream(self) -> None:
        if self._stream is not None:
            self._stream.start_at(given := self._storage.stream_start())
            if self._stream.raw and given:
                log.log(NOTICE, "Items so far (%d) are not printed again; trawl export gives all.", given)

    async def start(self, nursery: trio.Nursery) -> None:
        """Start the hook's task, and deliver what earlier runs have left."""
        if self._hook is not None:
            self._hook.stream.start_at(await self._storage.start_commit_hook())
            nursery.start_soon(self._hook.run)
        await self._deliver_stored()

    def put_results(self, results: list[PageResult]) -> None:
        for stream in self._streams:
            stream.put_results(results)

    def put_records(self, records: list[Record]) -> None:
        for stream in self._streams:
            self._put(records, stream)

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

    async def finish(self, *, crawl_is_over: bool) -> None:
        """Wait until the readers have every item."""
        with self._pause.commit_hook:
            await self._deliver_stored()
            if self._hook is not None:
                if crawl_is_over:
                    await self._deliver(await self._storage.missed_by_commit_hook(), self._hook.stream)
                await self._hook.wait_until_up_to_date()
                await self._storage.end_commit_hook(
                    missed_given=crawl_is_over and not self._pause.times_asked
                )
        if self._stream is not None:
            await self._stream.wait_until_empty()

    async def _deliver_stored(self) -> None:
        for stream in self._streams:
            if self._storage.has_undelivered(stream.queued):
                await self._deliver(self._storage.store.reader.records(ITEMS, skip=stream.queued), stream)

    async def _deliver(self, records: Iterator[Record], stream: ItemStream) -> None:
        while not self._pause.times_asked and (batch := await self._storage.read_batch(records, MOST_AHEAD)):
            self._put(batch, stream)
            await stream.wait_until_empty()

    def _put(self, records: list[Record], stream: ItemStream) -> None:
        stream.put(records if stream.raw else map(self._storage.read_item, records))
