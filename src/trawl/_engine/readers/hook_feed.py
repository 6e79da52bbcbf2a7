"""Giving committed records to the user's hooks: items to `on_commit`, and removals to `on_removed`."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterator

from ..._core.messages import NOTICE
from ..._core.serialise import ITEMS, REMOVED, Record
from ..._core.wakeup import Wakeup
from ..._handler.extension import call_hook
from ..._handler.handler import Handler
from ..._store.commits import SpiderData
from ..pause import PauseControl
from ..state_gate import StateGate
from ..storage.base import CrawlStorage
from .item_stream import MOST_AHEAD, ItemStream

_LARGEST_BATCH = 1000

log = logging.getLogger("trawl")


class HookFeed:
    """Feeds the hooks, and keeps their positions. A position is saved after its batch, so none is missed.

    A first crawl feeds `on_commit` *live*, from a stream of its own, so that a slow hook slows the crawl.
    Later crawls *hold* their items until they are known to be good, since the hook writes to a database
    that earlier crawls have filled. Whatever the hooks are still owed at the end is the *backlog*.
    """

    def __init__(self, handler: Handler, storage: CrawlStorage, pause: PauseControl, gate: StateGate) -> None:
        self._storage = storage
        self._pause = pause
        self._gate = gate
        notes = storage.notes
        by_channel = {
            ITEMS: storage.delivering_hooks("on_commit"),
            REMOVED: storage.delivering_hooks("on_removed"),
        }
        self._hooks = {channel: hooks for channel, hooks in by_channel.items() if hooks}
        if self._hooks and notes.holds_items and storage.is_trial:
            log.log(
                NOTICE, "A run with the dev cache is a trial, so on_commit and on_removed are not called."
            )
            self._hooks = {}
        self._holds = notes.holds_items or handler.spec.config.expect is not None
        self.is_live = ITEMS in self._hooks and not self._holds and notes.approved is None
        self.stream = ItemStream(raw=True)
        self.has_failed = False
        self._live_key = (ITEMS, storage.hook_worker)
        self._is_busy = False
        self._batch_done = Wakeup()
        # While the crawl runs, a position goes into its next commit, so that the state matches it.
        self._request_commit: Callable[[], None] | None = None
        self._unsaved_positions: dict[tuple[str, str], int] = {}
        self._may_save_data = True

    async def start(self) -> None:
        """Give a live hook what earlier runs have left."""
        if not self.is_live:
            return
        position = self._storage.notes.positions.get(self._live_key, 0)
        await self._storage.start_feeding(position)
        self.stream.start_at(await self._feed_stored(self._live_key, position))

    async def run(self) -> None:
        """Feed a live hook until cancelled. If it raises, the run ends with that error, and is unfinished."""
        while records := await self.stream.take(_LARGEST_BATCH):
            self._is_busy = True
            await self._call(ITEMS, records)
            await self._save_position(self._live_key, self.stream.delivered)
            self._is_busy = False
            self._batch_done.set()

    def save_with_commits(self, request_commit: Callable[[], None]) -> None:
        self._request_commit = request_commit

    def take_positions(self) -> dict[tuple[str, str], int]:
        positions, self._unsaved_positions = self._unsaved_positions, {}
        return positions

    def commits_ended(self, *, data_is_exact: bool) -> None:
        self._request_commit = None
        self._may_save_data = data_is_exact

    @property
    def has_unsaved_position(self) -> bool:
        return bool(self._unsaved_positions)

    @property
    def is_up_to_date(self) -> bool:
        return not (self.stream.waiting or self._is_busy)

    async def catch_up(self) -> None:
        """Wait until a live hook has had all of this run's items."""
        while not self.is_up_to_date:
            await self._batch_done.wait()
        if self.is_live:
            await self._storage.stop_feeding()

    async def feed_backlog(self, *, is_good: bool) -> None:
        for key, position in await self._backlog(is_good):
            if self._holds or key[0] == REMOVED:
                await self._storage.note(feeds_hook=True)
            await self._feed_stored(key, position)

    async def has_backlog(self, *, is_good: bool) -> bool:
        return bool(await self._backlog(is_good))

    async def _backlog(self, is_good: bool) -> list[tuple[tuple[str, str], int]]:
        """Each channel and worker that has records which no hook has had, with the position reached."""
        if not self._hooks or (notes := await self._storage.read_notes()).finished is not None:
            return []
        keys: list[tuple[str, str]] = []
        if not self._holds:
            keys = [key for key in notes.positions if key[0] == ITEMS] or [(ITEMS, "")]
        elif is_good:
            keys = [(ITEMS, "")]
        if is_good:
            keys.append((REMOVED, ""))
        owed = []
        for key in keys:
            position = notes.positions.get(key, 0)
            if key[0] in self._hooks and await self._storage.read_batch(self._records(key, position), 1):
                owed.append((key, position))
        return owed

    async def _feed_stored(self, key: tuple[str, str], position: int) -> int:
        """Returns the position that was reached."""
        records = self._records(key, position)
        while not self._pause.times_asked and (batch := await self._storage.read_batch(records, MOST_AHEAD)):
            await self._call(key[0], batch)
            position += len(batch)
            await self._save_position(key, position)
        return position

    def _records(self, key: tuple[str, str], position: int) -> Iterator[Record]:
        channel, worker = key
        return self._storage.store.reader.records(channel, skip=position, blobs=False, worker=worker)

    async def _call(self, channel: str, records: list[Record]) -> None:
        try:
            for hook in self._hooks[channel]:
                await call_hook(hook, [json.loads(record.text) for record in records])
        except Exception:
            self.has_failed = True
            raise

    async def _save_position(self, key: tuple[str, str], position: int) -> None:
        self._unsaved_positions[key] = position
        if self._request_commit is not None:
            self._request_commit()
        else:
            data = self._gate.changes() if self._may_save_data else None
            await self._storage.note_progress(self.take_positions(), data or SpiderData())
