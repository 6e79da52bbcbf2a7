"""A run's hold on its store and its outputs."""

from __future__ import annotations

import abc
import contextlib
import filecmp
import itertools
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from ..._core.config import Expect
from ..._core.errors import FetchError, StateError
from ..._core.files import slug
from ..._core.records.counts import Counts
from ..._core.records.queued import QueuedRequest
from ..._core.results import CrawlResult, Reason, Spool, Stats, read_json
from ..._core.serialise import ITEMS, REMOVED, Record
from ..._core.threads import Threads
from ..._handler.extension import Hook, HookName
from ..._handler.handler import Handler
from ..._handler.spec import digest
from ..._http.messages import HttpRequest
from ..._output.outputs import check_all, item_sinks
from ..._recording.answers import Answer, Answers, Question
from ..._recording.comparison import Differences
from ..._recording.recorded import StoredAnswers
from ..._store import lifecycle, recordings
from ..._store.commits import Commit, CommitResult, Limits, SpiderData, UnavailableError
from ..._store.evidence import Evidence, list_evidence
from ..._store.history.jobs import ANY_VALUE
from ..._store.history.removals import count_missing
from ..._store.history.runs import last_good_end
from ..._store.migrations import upgrade_digests
from ..._store.notes import Notes, set_notes
from ..._store.reader import read_failure
from ..._store.sqlite.directory import CACHE
from ..._store.store import Store
from ..options import RunOptions
from ..verdict import judge
from ..verdict.figures import read_standard
from .coordinator import Coordinator
from .naming import name_of_crawl
from .starting import Start, StartChooser, WantedCrawl

log = logging.getLogger("trawl")


def is_final(reason: Reason) -> bool:
    """Whether the crawl is over, so that the same command would start a new one."""
    return reason not in ("paused", "login", "stopped")


class Ending(NamedTuple):
    """How a run has ended."""

    reason: Reason
    error: str | None = None
    delivered: int | None = None  # how many items its stream has given, if it has one
    wanted: bool = True  # Somebody will see the result.
    unmet: Sequence[str] = ()
    needs_mending: bool = False  # The next run is expected to come with other code or arguments.

    @property
    def is_final(self) -> bool:
        return is_final(self.reason)

    @property
    def is_good(self) -> bool:
        return self.is_final and not self.unmet


@attrs.frozen
class RunReport:
    """What the command line's summary needs besides the `CrawlResult`."""

    counts: Counts = attrs.Factory(Counts)
    beyond_depth: int = 0  # URLs that only max_depth has kept out
    lines: Sequence[str] = ()  # the handler's own
    missing_items: int | None = None  # with `changes`, the items of the last good crawl that were not seen
    has_lost_data: bool = False  # A new process would refuse to resume the crawl.
    evidence: Sequence[Evidence] = ()
    has_had_good_crawl: bool = False
    differences: Differences | None = None  # of a replay's items from the recorded ones


class CrawlStorage(abc.ABC):
    """Opens the store, commits to it, and writes the outputs and the result from it.

    There is a subclass for a crawl directory and one for PostgreSQL. The async methods do their work in a
    thread, and the others block.
    """

    store: Store
    resume_verb: str  # for the message "... the crawl in .trawl/name"
    fresh_forgets_history: bool
    hook_worker = ""  # the worker whose items a live hook is given, or empty for all
    is_dry = False  # No hook is told of the run's items or of its end.
    answers: Answers | None = None  # These stand in for the network.
    _wanted: WantedCrawl
    _name: str

    def __init__(self, handler: Handler, options: RunOptions, stats: Stats) -> None:
        self._handler = handler
        self._options = options
        self.stats = stats
        self._folder_of_crawls = options.home.absolute()
        self._sinks = [*item_sinks(options.outputs), *item_sinks(options.removed, REMOVED), *handler.sinks()]
        self._exits = contextlib.ExitStack()
        self._threads = Threads(1)
        self.read_item = handler.read_item
        self.is_open = False
        self.start = Start.NEW
        self._is_alone = True
        self._earlier_answers: Answers | None = None
        self.checked_fields: Sequence[str] = ()
        # These four are as the run found them.
        self.evidence: Sequence[Evidence] = ()
        self.notes = Notes()
        self.cookies: dict[str, str] = {}
        self.saved_data = SpiderData()
        self.report = RunReport()

    @property
    def _home(self) -> Path:
        return self._folder_of_crawls / slug(self._name)

    @property
    def cache_folder(self) -> Path:
        return (self._options.crawl_dir or self._home) / CACHE

    @property
    def resuming(self) -> bool:
        return self.start is Start.RESUME

    @property
    def is_trial(self) -> bool:
        return bool(self.notes.trial) or self._wanted.is_trial

    @property
    def needs_browser(self) -> bool:
        """A recording has its pages as they were rendered."""
        options = self._options
        return not isinstance(options.replay, str) and (
            options.answers is None or options.answers.needs_browser
        )

    def delivering_hooks(self, name: HookName) -> list[Hook]:
        """The hooks that pass a crawl's results on, such as to a database or to a person."""
        return [] if self.is_dry else self._handler.hooks(name)

    # Starting

    async def open(self) -> None:
        await self._threads.run(self._open)

    async def first_start_requests(self, count: int) -> list[QueuedRequest]:
        return await self._threads.run(self.store.reader.first_start_requests, count)

    async def confirm_run(self) -> None:
        """The run has passed every check, so later runs are compared with this one."""
        if self.resuming:
            await self.note(**self._notes_of_run(), trial=self.is_trial, may_change=self.notes.accepted)
            if self._options.record and self.notes.recording is None:
                log.warning("This crawl began without a recording, so only the next one will have one.")

    def _open(self) -> None:
        """Every check comes before the first change."""
        handler, spec = self._handler, self._handler.spec
        check_all(self._sinks, self._options.inputs)
        self._name = self._options.name or name_of_crawl(spec, self._folder_of_crawls, self._options.store)
        code = digest([handler.code_digest(), spec.config.item_key])
        self._wanted = WantedCrawl(
            spec.identity(), handler.job(), code, spec.arguments, spec.attributes, spec.config.dev_cache
        )
        self._open_store()
        store = self.store
        if self.start is not Start.SKIP:
            limits = self._limits(watches_fields=True)
            self.saved_data = store.join(limits)
            self.checked_fields, self.evidence = limits.watched_fields, list_evidence(store.db)
            self.notes, self.cookies = store.reader.notes(), store.reader.cookies()
            self._after_joining()
            self._refresh_stats()
        self.is_open = True

    def _choose_start(self) -> None:
        store, options, wanted = self.store, self._options, self._wanted
        with store.starting() as self._is_alone:
            upgrade_digests(store.db, self._handler.spec.outdated_digests())
            chooser = StartChooser(store.reader, wanted, options, self._is_alone)
            self.start = chooser.choose()
            if self.start in (Start.NEW, Start.FRESH):
                # A trial changes no history, so it does not forget one either.
                forgets = self.start is Start.FRESH and self.fresh_forgets_history and not wanted.is_trial
                store.start_crawl(wanted.identity, wanted.job, self._limits(), forgets=forgets)
                set_notes(store.db, **self._notes_of_run(), trial=wanted.is_trial)
                if options.record:
                    set_notes(store.db, recording=recordings.start_recording(store.db))
            elif self.start is Start.SKIP:
                self.notes = Notes(unmet=chooser.unmet_of_earlier_crawl or [])
            elif options.accepts and store.reader.notes().unmet:
                lifecycle.accept(store.db)
            if options.crawl_id is not None and self.start is not Start.SKIP:
                lifecycle.add_crawl_id(store.db, options.crawl_id)

    def _notes_of_run(self) -> dict[str, Any]:
        wanted, command = self._wanted, self._options.command
        may_be_filled = {
            name: mark for name, mark in (self.notes.arguments or {}).items() if mark == ANY_VALUE
        }
        return {
            "identity": wanted.identity,
            "name": self._name,
            "command": self.notes.command if command is None else list(command),
            "spider": self._options.spider or self.notes.spider or self._spider_of_job(),
            "code": wanted.code,
            "arguments": {**wanted.arguments, **may_be_filled},
            "attributes": wanted.attributes,
        }

    def _spider_of_job(self) -> list[str] | None:
        """For a spider that a program has made, `trawl parse` can take the file that defines it."""
        file, name = self._wanted.job.file, self._handler.spec.name
        return None if file is None else [f"{file}:{name}"]

    def _limits(self, *, watches_fields: bool = False) -> Limits:
        spec, config = self._handler.spec, self._handler.spec.config
        watched = [*(config.expect or Expect()).filled, *(config.item_key or ())]
        if watches_fields:
            watched += read_standard(self.store.reader, spec, "finished").fields
        return Limits(
            config.max_pages,
            config.max_items,
            by_depth=config.max_depth is not None,
            keeps_history=spec.keeps_history,
            item_key=tuple(config.item_key or ()),
            changes_only=spec.changes_only,
            count_fields=not spec.keeps_history or config.expect is not None,
            watched_fields=tuple(dict.fromkeys(watched)),
            reports_removed=spec.reports_removed,
        )

    @abc.abstractmethod
    def _open_store(self) -> None:
        """Set `store`, and call `_choose_start`."""

    @abc.abstractmethod
    def _after_joining(self) -> None: ...

    # During the run

    @abc.abstractmethod
    def coordinator(self) -> Coordinator: ...

    async def commit(self, commit: Commit) -> CommitResult:
        result = await self._threads.run(self._commit, commit)
        self.stats.counters.update(result.counters)
        return result

    async def note(self, **values: Any) -> None:
        await self._threads.run(lambda: self.store.note(**values))

    async def note_progress(self, positions: Mapping[tuple[str, str], int], data: SpiderData) -> None:
        await self._threads.run(self.store.note_progress, positions, data)

    async def read_notes(self) -> Notes:
        return await self._threads.run(self.store.reader.notes)

    async def read_batch(self, records: Iterator[Record], size: int) -> list[Record]:
        """The next records of an iterator that reads the store."""
        return await self._threads.run(list, itertools.islice(records, size))

    async def keep_download(self, key: str, downloaded: Path, path: Path) -> None:
        """Move a finished download to its path, unless that would replace another request's file."""
        await self._threads.run(self._keep_download, key, downloaded, path)

    async def find_earlier_answer(self, request: HttpRequest, question: Question) -> Answer | None:
        """Look in the job's previous recording."""
        return await self._threads.run(self._find_earlier_answer, request, question)

    def _find_earlier_answer(self, request: HttpRequest, question: Question) -> Answer | None:
        assert self.notes.recording is not None
        try:
            if self._earlier_answers is None:
                if (previous := recordings.previous_recording(self.store.db, self.notes.recording)) is None:
                    return None
                self._earlier_answers = StoredAnswers(self.store.db, previous)
                self._exits.callback(self._earlier_answers.close)
            return self._earlier_answers.find(request, question)
        except StateError:
            return None  # The page is then fetched whole.

    def _commit(self, commit: Commit) -> CommitResult:
        return self.store.commit(commit)

    def _keep_download(self, key: str, downloaded: Path, path: Path) -> None:
        try:
            is_ours = self.store.reserve_download(os.path.normcase(path.resolve()), key)
        except UnavailableError as error:
            raise FetchError("file", str(error), transient=True) from None
        if not is_ours and path.exists() and not filecmp.cmp(downloaded, path, shallow=False):
            raise FetchError("file", f"{path} holds another download already. Give each its own save_to.")
        downloaded.replace(path)

    # A stream's items. Its positions count only the items that it is meant to give.

    @abc.abstractmethod
    def stream_start(self) -> int:
        """How many of those a new stream leaves out."""

    @abc.abstractmethod
    def count_undelivered(self, position: int) -> int: ...

    @abc.abstractmethod
    def undelivered(self, position: int) -> Iterator[Record]: ...

    async def start_feeding(self, position: int) -> None:
        """A live hook is about to get this worker's items."""
        await self.note(feeds_hook=True)
        await self.note_progress({(ITEMS, self.hook_worker): position}, SpiderData())

    async def stop_feeding(self) -> None:
        """The live hook has had them all."""

    # Ending

    async def judge(self, reason: Reason, patience: float) -> list[str] | None:
        """The verdict. A good crawl is approved, and gets the records that only the whole crawl can tell.

        It is None if another worker is still ending the crawl after `patience` seconds.
        """
        return await self._threads.run(self._judge, reason, patience)

    async def conclude(self, ending: Ending) -> CrawlResult[Any]:
        """Finish the outputs and gather the result, and only then mark the crawl as finished or paused."""
        if ending.needs_mending:
            await self.note(may_change=True)
        return await self._threads.run(self._conclude, ending)

    async def close(self) -> None:
        await self._threads.run(self._exits.close)

    def _judge(self, reason: Reason, patience: float) -> list[str] | None:
        store, handler = self.store, self._handler
        notes = store.reader.notes()
        unmet = notes.unmet
        if notes.finished is None:
            if notes.approved is None:
                with store.db.snapshot():
                    unmet = judge(handler, store.reader, reason)
            # The broken links that a link check has found are worth having, even if it missed others.
            if not unmet or handler.spec.items_are_faults:
                store.close_crawl(reason, handler.closing_records)
            if not unmet:
                store.approve(reason)
        self._refresh_stats()
        return unmet

    def _refresh_stats(self) -> None:
        self.store.refresh_totals().fill(self.stats)
        self.stats.counters = self.store.reader.counters()

    @abc.abstractmethod
    def _conclude(self, ending: Ending) -> CrawlResult[Any]: ...

    def _disregard_placeholders(self) -> None:
        """Call this before the outputs are written. After an earlier crawl, an empty one is a result."""
        if not (self.notes.holds_items or self.notes.outputs):
            for sink in self._sinks:
                sink.disregard_if_empty()

    def _has_begun(self) -> bool:
        """Until the crawl has begun, the last crawl's outputs stay, so that a typo does not empty them."""
        totals = self.store.totals()
        return bool(totals.starts or totals.items)

    def _gather_result(self, ending: Ending) -> CrawlResult[Any]:
        """The caller must hold a snapshot of the store."""
        reader, spec = self.store.reader, self._handler.spec
        keeps_items = ending.wanted and self._options.keeps_items
        result = CrawlResult(
            items=Spool(reader.records(ITEMS) if keeps_items else (), self.read_item),
            stats=self.stats,
            paused=ending.reason in ("paused", "login"),
            failures=Spool(reader.failures() if ending.wanted else (), read_failure),
            reason=ending.reason,
            error=ending.error,
            unmet=list(ending.unmet),
            removed=Spool(reader.records(REMOVED) if keeps_items and ending.is_good else (), read_json),
        )
        lines = []
        if keeps_items:
            result = self._handler.extend_result(result, reader)
        elif ending.wanted:
            lines = self._handler.summary_lines(reader, ending.is_final)
        missing = None
        if spec.changes_only and ending.is_final:
            missing = max(count_missing(reader.db), self.store.totals().removed)
        self.report = RunReport(
            counts=self.store.totals(),
            beyond_depth=0 if spec.config.max_depth is None else reader.beyond_depth(),
            lines=lines,
            missing_items=missing,
            has_lost_data=reader.has_lost_data(),
            evidence=list_evidence(reader.db),
            has_had_good_crawl=last_good_end(reader.db) is not None,
        )
        return result
