"""The storage of a run that leaves nothing behind but the outputs that it was asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._core.results import CrawlResult, Reason
from ..._core.serialise import Record
from ..._output.outputs import export_all
from ..._store.database import Database
from ..._store.sqlite.directory import Directory
from ..._store.store import Store
from ..verdict.checks import without_advice
from .base import CrawlStorage, Ending
from .coordinator import LocalCoordinator


class DryStorage(CrawlStorage):
    """A crawl in a temporary directory, which cannot be resumed. No hook is told of its items or its end.

    Its outputs are written only when it has ended, so an interrupted run does not touch them.
    """

    resume_verb = ""
    fresh_forgets_history = False
    is_dry = True

    def coordinator(self) -> LocalCoordinator:
        return LocalCoordinator(None)

    def stream_start(self) -> int:
        return 0

    def count_undelivered(self, position: int) -> int:
        return self.stats.items - position

    def undelivered(self, position: int) -> Iterator[Record]:
        return self.store.reader.records(skip=position)

    def _open_store(self) -> None:
        directory = Directory(None)
        self._exits.callback(directory.close)
        database = directory.database()
        self._exits.callback(database.close)
        self.store = self._new_store(database)
        self._choose_start()

    def _new_store(self, database: Database) -> Store:
        self.answers = self._options.answers
        return Store(database)

    def _after_joining(self) -> None:
        """There is nothing to restore."""

    def _judge(self, reason: Reason, patience: float) -> list[str] | None:
        return list(map(without_advice, super()._judge(reason, patience) or ()))

    def _conclude(self, ending: Ending) -> CrawlResult[Any]:
        with self.store.db.snapshot():
            if ending.is_good or (ending.is_final and self._has_begun()):
                self._disregard_placeholders()
                export_all(self._sinks, self.store.reader.records, keep_existing=not ending.is_good)
            return self._gather_result(ending)
