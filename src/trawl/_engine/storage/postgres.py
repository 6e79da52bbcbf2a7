"""Keeping a crawl in PostgreSQL, where several workers can share it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from ..._core.results import CrawlResult, Reason
from ..._core.serialise import Record
from ..._output.outputs import export_all
from ..._store.postgres.connection import Lock
from ..._store.postgres.heartbeat import LEASE
from ..._store.postgres.shared import SharedStore
from .base import CrawlStorage, Ending
from .postgres_coordinator import PostgresCoordinator


class PostgresStorage(CrawlStorage):
    """The storage of one worker of a fleet.

    Its stream gives only the items that this worker commits. Its outputs are written whole when it ends, and
    hold the items of every worker. The workers end one at a time: the first judges and publishes the crawl,
    and the others find it finished.
    """

    store: SharedStore
    resume_verb = "Joining"
    fresh_forgets_history = False
    _inherited_items = 0  # those of earlier workers, with which the stream begins

    def coordinator(self) -> PostgresCoordinator:
        return PostgresCoordinator(self.store, self._threads)

    def _open_store(self) -> None:
        assert self._options.store is not None
        self.store = SharedStore(self._options.store, self._name)
        self._exits.callback(self.store.close)
        self.hook_worker = self.store.worker
        self._choose_start()

    def _after_joining(self) -> None:
        if self._options.streams_all and self._is_alone:
            self._inherited_items = self.store.totals().items

    def stream_start(self) -> int:
        return 0

    def count_undelivered(self, position: int) -> int:
        return self._inherited_items + self.store.own_items - position

    def undelivered(self, position: int) -> Iterator[Record]:
        records, inherited = self.store.reader.records, self._inherited_items
        if position < inherited:
            yield from itertools.islice(records(skip=position), inherited - position)
        yield from records(skip=max(0, position - inherited), worker=self.store.worker)

    async def start_feeding(self, position: int) -> None:
        await self._threads.run(self.store.db.share_lock, Lock.FEEDING)
        await super().start_feeding(position)

    async def stop_feeding(self) -> None:
        await self._threads.run(self.store.db.release_shared_lock, Lock.FEEDING)

    def _judge(self, reason: Reason, patience: float) -> list[str] | None:
        db = self.store.db
        if not db.take_lock(Lock.ENDING, patience):
            return None
        self.store.check_not_discarded()
        # Other workers may still be giving their items to a hook. If one is stuck, this worker gives them.
        if db.take_lock(Lock.FEEDING, LEASE):
            db.release_lock(Lock.FEEDING)
        return super()._judge(reason, patience)

    def _conclude(self, ending: Ending) -> CrawlResult[Any]:
        store = self.store
        with store.db.snapshot():
            store.check_not_discarded()
            if ending.is_good or self._has_begun():
                self._disregard_placeholders()
                export_all(self._sinks, store.reader.records, keep_existing=not ending.is_good)
            result = self._gather_result(ending)
        if ending.is_final:
            store.finish(ending.reason, list(ending.unmet))
        return result
