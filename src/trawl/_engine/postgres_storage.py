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
        return PostgresCoordinator(self.store)

    def stream_start(self) -> int:
        return self._stats.items

    def has_undelivered(self, queued: int) -> bool:
        return False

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
                export_all(self._sinks, self.store.reader.records)
            result = self._gather_result(ending)
        if ending.is_final:
            self.store.finish(ending.reason, [])
        return result
