"""Keeping a crawl in a directory, with SQLite."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..._core import urls
from ..._core.errors import StateError
from ..._core.results import CrawlResult
from ..._core.serialise import Record
from ..._output.outputs import Outputs
from ..._store.commits import Commit, CommitResult, DamagedError
from ..._store.crashes import MOST_CRASHES
from ..._store.migrations import FORMAT, NewerFormatError, upgrade_state
from ..._store.sqlite.directory import CHECKPOINT, PAUSED, Directory, is_unfinished, keep_private
from ..._store.store import Store
from .base import CrawlStorage, Ending
from .checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from .coordinator import LocalCoordinator

log = logging.getLogger("trawl")


class LocalStorage(CrawlStorage):
    """The storage of a crawl that one process has to itself. Its outputs are written as the crawl goes.

    Without a `crawl_dir`, the crawl runs in a temporary "scratch" directory. If it is paused, it is moved
    to its home under .trawl, where the next run looks for it. A recorded crawl runs there from the start.
    """

    resume_verb = "Resuming"
    fresh_forgets_history = True
    _directory: Directory
    _outputs: Outputs | None = None
    _checkpoint: Checkpoint | None = None

    def coordinator(self) -> LocalCoordinator:
        return LocalCoordinator(None if self._directory.scratch else self._directory.mark)

    def stream_start(self) -> int:
        return 0 if self._options.streams_all else self.notes.delivered

    def count_undelivered(self, position: int) -> int:
        return self.stats.items - position

    def undelivered(self, position: int) -> Iterator[Record]:
        return self.store.reader.records(skip=position)

    def _open_store(self) -> None:
        self._directory = Directory(self._options.crawl_dir or self._place_in_home())
        self._exits.callback(self._directory.close)
        try:
            self._open_database()
        except (DamagedError, NewerFormatError):
            if not self._options.fresh:
                raise
            self._directory.discard()
            self._open_database()
        self._exits.callback(self.store.close)
        if self.resuming:
            self._checkpoint = read_checkpoint(self._directory.path / CHECKPOINT)
        else:
            (self._directory.path / CHECKPOINT).unlink(missing_ok=True)

    def _place_in_home(self) -> Path | None:
        """Where a crawl without a `crawl_dir` runs, unless that is in a scratch directory."""
        home, options = self._home, self._options
        if options.record:
            return home
        for place in (home / PAUSED, home):
            if place.exists():
                keep_private(place)
                if options.fresh or is_unfinished(place):
                    return place
        return None

    def _open_database(self) -> None:
        self.store = Store(self._directory.database())
        try:
            self._choose_start()
        except BaseException:
            self.store.close()
            raise

    def _after_joining(self) -> None:
        if self._checkpoint is not None and (
            upgraded := upgrade_state(self.saved_data, self._checkpoint.state)
        ):
            self.saved_data = upgraded
            self.store.note_progress({}, upgraded)
        if self._directory.scratch:
            self.store.note(scratch=True)
        if self._has_begun() or not any(sink.exists() for sink in self._sinks):
            self._open_outputs()
        if self.resuming and self._directory.crashed_in:
            self._count_crash(self._directory.crashed_in)
        self._directory.mark(0)

    def _open_outputs(self) -> Outputs:
        if self._outputs is None:
            self._disregard_placeholders()
            outputs = Outputs(self._sinks, self.store.reader.records, self.store.note_outputs)
            self._exits.callback(outputs.close)
            outputs.open(self.notes.outputs)
            self._outputs = outputs
        return self._outputs

    def _count_crash(self, request_id: int) -> None:
        if (url := self.store.count_crash(request_id)) is not None:
            log.error(
                "The process died %d times while it read %s, so that page is set aside.",
                MOST_CRASHES,
                urls.shown(url),
            )

    def _commit(self, commit: Commit) -> CommitResult:
        result = self.store.commit(commit)
        if self._outputs is not None:
            self._outputs.write([record for page in result.kept for record in page.records])
        elif self._has_begun():
            self._open_outputs()
        return result

    def _conclude(self, ending: Ending) -> CrawlResult[Any]:
        store, directory = self.store, self._directory
        try:
            self._finish_outputs(ending)
        except StateError:
            # The crawl stays unfinished, so that the same call writes the outputs without fetching again.
            if ending.wanted:
                with contextlib.suppress(StateError):
                    self._save_for_resume(ending, keep_scratch=True)
            raise
        with store.db.snapshot():
            result = self._gather_result(ending)
        if not ending.is_final:
            self._save_for_resume(ending, keep_scratch=result.paused)
            return result
        store.note(delivered=self._delivered(ending))
        (directory.path / CHECKPOINT).unlink(missing_ok=True)
        store.finish(ending.reason, list(ending.unmet))
        is_temporary = self.notes.scratch or directory.path == self._home / PAUSED
        if self._options.crawl_dir is None and not directory.scratch and is_temporary:
            store.close()
            directory.remove()
        return result

    def _finish_outputs(self, ending: Ending) -> None:
        # Even an unmet crawl that never began may have to put back what an abandoned crawl set aside.
        restores = bool(ending.unmet) and any(sink.exists() for sink in self._sinks)
        if self._outputs is not None or restores or ending.is_good or self._has_begun():
            self._open_outputs().finish("unmet" if ending.unmet else "good" if ending.is_final else "paused")

    def _save_for_resume(self, ending: Ending, *, keep_scratch: bool) -> None:
        self.store.note(delivered=self._delivered(ending))
        checkpoint = Checkpoint(FORMAT, self._handler.spec.identity(), self.stats, self.store.spider_state())
        write_checkpoint(self._directory.path / CHECKPOINT, checkpoint)
        if self._directory.scratch and keep_scratch:
            self.store.close()
            self._directory.move_home(self._home)

    def _delivered(self, ending: Ending) -> int:
        return self.stats.items if ending.delivered is None else ending.delivered
