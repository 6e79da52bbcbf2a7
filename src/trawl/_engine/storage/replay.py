"""The storage of a replay: a temporary crawl, beside a recording or an archive that is only read."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import Any

import attrs

from ..._core.errors import ConfigError, StateError
from ..._core.messages import counted
from ..._core.results import CrawlResult, Reason
from ..._output.outputs import is_output
from ..._recording.choosing import choose_recording
from ..._recording.comparison import Differences, compare, have_same_items
from ..._recording.recorded import StoredAnswers
from ..._store import recordings
from ..._store.commits import Commit, CommitResult
from ..._store.database import Database
from ..._store.history import earlier
from ..._store.history.jobs import find_job
from ..._store.notes import read_notes, set_notes
from ..._store.opening import open_for_reading
from ..._store.recordings import Recording
from ..._store.replay_store import ReplayStore
from ..._store.sqlite.directory import DATABASE
from ..._store.store import Store
from .base import Ending
from .dry import DryStorage

log = logging.getLogger("trawl")


class ArchiveStorage(DryStorage):
    """Replays a WARC file, as a job's first crawl."""

    def _new_store(self, database: Database) -> Store:
        from ..._recording.archive import ArchivedAnswers  # It imports warcio, which is slow.

        assert isinstance(self._options.replay, Path)
        self.answers = ArchivedAnswers(self._options.replay, self._handler.spec.config.max_bytes)
        self._exits.callback(self.answers.close)
        return Store(database)


class ReplayStorage(DryStorage):
    """Replays a recording, with the history that its crawl began with, and compares the items."""

    _source: Database
    _recorded: Recording
    _stored: StoredAnswers

    def _open_store(self) -> None:
        options = self._options
        assert isinstance(options.replay, str)
        directory = options.crawl_dir or self._home
        if options.store is None and not (directory / DATABASE).exists():
            raise StateError(
                f"There is no crawl in {directory}, and so no recording. Run it with --record, "
                "or give --name if it has another name, as an edited expression has."
            )
        self._source = open_for_reading(directory, options.store, self._name)
        self._exits.callback(self._source.close)
        # A crawl that ends meanwhile may delete the recording.
        self._exits.enter_context(self._source.snapshot())
        job = find_job(self._source, self._wanted.job)
        self._recorded = choose_recording(self._source, job, self._wanted.job.kind, options.replay)
        self._check_outputs()
        super()._open_store()
        with self.store.db.transaction():
            earlier.copy_for_replay(self._source, self._recorded.job, self._recorded.id, self.store.db)
            # It records its own pages, to compare their items in the same form.
            set_notes(self.store.db, recording=recordings.start_recording(self.store.db))

    def _check_outputs(self) -> None:
        notes = read_notes(self._source)
        for sink in self._sinks:
            if notes.finished is None and is_output(sink, notes.outputs):
                raise ConfigError(f"{sink.target} is an output of the unfinished crawl. Replay to another.")

    def _new_store(self, database: Database) -> Store:
        self.answers = self._stored = StoredAnswers(self._source, self._recorded)
        self._exits.callback(self._stored.close)
        pages = recordings.read_pages(self._source, self._recorded.id)
        return ReplayStore(database, pages, holds_starts=not self._handler.spec.lazy_start)

    def _commit(self, commit: Commit) -> CommitResult:
        result = self.store.commit(commit)
        self._stored.expect(request for loaded in result.loaded.values() for request in loaded)
        return result

    def _judge(self, reason: Reason, patience: float) -> list[str] | None:
        unmet = super()._judge(reason, patience) or []
        items = self.store.reader.records(blobs=False) if self._stored.has_disguises else ()
        if count := sum(self._stored.is_disguised(item.text) for item in items):
            sentence = f"A secret that the recording lacks is disguised in {counted(count, 'item')}."
            if any(sink.exists() for sink in self._sinks):
                return [*unmet, f"{sentence} They must not replace real ones, so name a new output."]
            log.warning("%s", sentence)
        return unmet

    def _conclude(self, ending: Ending) -> CrawlResult[Any]:
        result = super()._conclude(ending)
        # Only the command line has a summary, and it does not keep the items.
        if ending.is_final and not self._options.keeps_items:
            self.report = attrs.evolve(self.report, differences=self._differences(), missing_items=None)
        return result

    def _differences(self) -> Differences:
        assert self.notes.recording is not None
        old, new = (self._source, self._recorded.id), (self.store.db, self.notes.recording)
        found = Differences()
        if not have_same_items(recordings.read_pages(*old), recordings.read_pages(*new)):
            key = tuple(self._handler.spec.config.item_key or ())
            before = recordings.read_items(recordings.read_pages(*old), self._source)
            after = recordings.read_items(recordings.read_pages(*new), self.store.db, self._source)
            found = compare(before, after, key)
        if self._recorded.items is not None:
            found.given = self._recorded.items, self.stats.items
        return found
