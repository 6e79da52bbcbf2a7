"""Keeping a crawl in PostgreSQL, where several workers can share it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .._core.results import CrawlResult
from .._core.serialise import ITEMS, Record
from .._output.outputs import export_all
from .._store.reader import CrawlReader
from .._store.shared import SharedStore
from .postgres_coordinator import PostgresCoordinator
from .storage import CrawlStorage, Ending


class PostgresStorage(CrawlStorage):
    """The storage of one worker of a fleet.

    Its stream gives only the items that this worker commits. Its outputs are written whole when it ends, and
    hold the items of every worker.
    """

    store: SharedStore
    resume_verb = "Joining"

    def coordinator(self) -> PostgresCoordinator:
        return PostgresCoordinator(self.store, self._threads)

    def stream_start(self) -> int:
        return self.stats.items

    def has_undelivered(self, queued: int) -> bool:
        return False

    async def start_commit_hook(self) -> int:
        await self._threads.run(self.store.owe_commit_hook, True)
        return self.stats.items

    async def save_hook_position(self, given: int) -> None:
        """Workers commit side by side, so no single position could say which items have been given."""

    async def missed_by_commit_hook(self) -> Iterator[Record]:
        is_owed = await self._threads.run(self.store.is_commit_hook_owed)
        return self.store.reader.records(ITEMS, blobs=False) if is_owed else iter(())

    async def end_commit_hook(self, *, missed_given: bool) -> None:
        await self._threads.run(self.store.owe_commit_hook, False)
        if missed_given:
            await self._threads.run(self.store.forgive_commit_hook)

    def _open_store(self) -> SharedStore:
        assert self._options.store is not None
        return SharedStore(self._options.store, self._name, fresh=self._options.fresh)

    def _close_crawl(self) -> list[Record]:
        self._closing_items: list[Record] = []
        super()._close_crawl()
        return self._closing_items

    def _closing_records(
        self, reader: CrawlReader, complete: bool
    ) -> Iterator[tuple[str | None, Sequence[Record]]]:
        for key, records in super()._closing_records(reader, complete):
            self._closing_items += (record for record in records if record.channel == ITEMS)
            yield key, records

    def _conclude(self, ending: Ending) -> CrawlResult[Any]:
        with self.store.db.snapshot():
            if self._replaces_outputs(ending) and self.notes.finished is None:
                keep_existing = bool(ending.unmet) or not ending.is_final
                export_all(self._sinks, self.store.reader.records, keep_existing=keep_existing)
            result = self._gather_result(ending)
        if ending.is_final:
            self.store.finish(ending.reason, list(ending.unmet))
        return result
