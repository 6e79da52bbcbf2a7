"""A run's hold on its store and its outputs."""

from __future__ import annotations

import abc
import contextlib
import itertools
import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs

from .._core.config import Expect
from .._core.logs import NOTICE
from .._core.results import CrawlResult, Reason, Spool, Stats, read_json
from .._core.serialise import ITEMS, Record
from .._core.threads import Threads
from .._handler.protocols import ClosesCrawl, Handler, HasOutputs, ShapesResult, Summarises
from .._output.outputs import check_all, item_sinks
from .._store.counts import Counts
from .._store.directory import CACHE, slug
from .._store.notes import Notes
from .._store.protocol import Commit, CommitResult, Limits, QueuedRequest
from .._store.reader import CrawlReader, read_failure
from .._store.store import Store
from .coordinator import Coordinator
from .expectations import unmet_expectations
from .options import RunOptions

log = logging.getLogger("trawl")


class Ending(NamedTuple):
    """How a run has ended."""

    reason: Reason
    error: str | None = None
    delivered: int | None = None  # how many items its stream has given, if it has one
    state: dict[str, Any] | None = None  # the handler's, for the checkpoint
    wanted: bool = True  # Somebody will see the result.
    unmet: Sequence[str] = ()

    @property
    def is_final(self) -> bool:
        """Whether the crawl is over, so that the same command would start a new one."""
        return self.reason not in ("paused", "login", "stopped")


@attrs.frozen
class RunReport:
    """What the command line's summary needs besides the `CrawlResult`."""

    counts: Counts = attrs.Factory(Counts)
    beyond_depth: int = 0  # URLs that only max_depth has kept out
    lines: Sequence[str] = ()  # the handler's own
    missing_items: int | None = None  # with `changes`, the items of the last good crawl that were not seen


class CrawlStorage(abc.ABC):
    """Opens the store, commits to it, and writes the outputs and the result from it.

    There is a subclass for a crawl directory and one for PostgreSQL. The async methods do their work in a
    thread, and the others block.
    """

    store: Store
    resume_verb: str  # for the message "... the crawl in .trawl/name"

    def __init__(self, handler: Handler, options: RunOptions, stats: Stats) -> None:
        self._handler = handler
        self._options = options
        self.stats = stats
        self._name = options.name or handler.spec.name
        self._home = (options.home / slug(self._name)).absolute()
        self._sinks = item_sinks(options.outputs) + (
            handler.sinks() if isinstance(handler, HasOutputs) else []
        )
        self._exits = contextlib.ExitStack()
        self._threads = Threads(1)
        self.read_item = handler.read_item if isinstance(handler, ShapesResult) else read_json
        self.cache_folder = (options.crawl_dir or self._home) / CACHE
        self.is_open = False
        self.resuming = False
        # These three are as the run found them.
        self.notes = Notes()
        self.cookies: dict[str, str] = {}
        self.saved_state: dict[str, Any] | None = None
        self.report = RunReport()

    async def open(self) -> None:
        await self._threads.run(self._open)

    async def commit(self, commit: Commit) -> CommitResult:
        return await self._threads.run(self._commit, commit)

    async def first_start_requests(self, count: int) -> list[QueuedRequest]:
        return await self._threads.run(self.store.reader.first_start_requests, count)

    async def save_arguments(self, arguments: Mapping[str, str]) -> None:
        await self._threads.run(lambda: self.store.note(arguments=arguments))

    async def unmet_expectations(self) -> list[str]:
        return await self._threads.run(unmet_expectations, self._handler.spec, self.store.reader)

    async def close_crawl(self) -> list[Record]:
        """Add the handler's closing records. Returns their items, if a stream cannot read them back."""
        return await self._threads.run(self._close_crawl)

    async def conclude(self, ending: Ending) -> CrawlResult[Any]:
        """Finish the outputs and gather the result, and only then mark the crawl as finished or paused."""
        return await self._threads.run(self._conclude, ending)

    async def read_batch(self, records: Iterator[Record], size: int) -> list[Record]:
        """The next records of an iterator that reads the store."""
        return await self._threads.run(list, itertools.islice(records, size))

    async def close(self) -> None:
        await self._threads.run(self._exits.close)

    @abc.abstractmethod
    def coordinator(self) -> Coordinator: ...

    @abc.abstractmethod
    def stream_start(self) -> int:
        """How many of the crawl's items a new stream leaves out."""

    @abc.abstractmethod
    def has_undelivered(self, queued: int) -> bool:
        """Whether the store has items for a stream that has been given `queued` of them."""

    @abc.abstractmethod
    async def start_commit_hook(self) -> int:
        """How many of the crawl's items `on_commit` need not be given in this run."""

    @abc.abstractmethod
    async def save_hook_position(self, given: int) -> None: ...

    async def missed_by_commit_hook(self) -> Iterator[Record]:
        """At the end of the crawl, the items that `on_commit` may not have been given."""
        return iter(())

    async def end_commit_hook(self, *, missed_given: bool) -> None:  # noqa: B027
        """`on_commit` has been given all of this run's items, and perhaps the missed ones."""

    @abc.abstractmethod
    def _open_store(self) -> Store: ...

    @abc.abstractmethod
    def _conclude(self, ending: Ending) -> CrawlResult[Any]: ...

    def _before_begin(self) -> None:  # noqa: B027
        """The crawl's identity has been checked, and nothing has been changed yet."""

    def _after_begin(self) -> None:  # noqa: B027
        """The store is ready for the run."""

    def _open(self) -> None:
        """Every check comes before the first change."""
        spec, config = self._handler.spec, self._handler.spec.config
        check_all(self._sinks)
        self.store = store = self._open_store()
        self._exits.callback(store.close)
        self._discard_if_too_old()
        identity = spec.identity()
        self.resuming = store.check(identity)
        self._before_begin()
        limits = Limits(
            config.max_pages,
            config.max_items,
            by_depth=config.max_depth is not None,
            keeps_history=spec.keeps_history,
            item_key=tuple(config.item_key or ()),
            changes_only=spec.changes_only,
            count_fields=not spec.keeps_history or config.expect is not None,
            watched_fields=tuple((config.expect or Expect()).filled),
        )
        store.begin(identity, limits, resuming=self.resuming)
        if store.reader.notes().finished is None:
            command = self._options.command
            store.note(name=self._name, command=None if command is None else list(command))
        self.notes, self.cookies = store.reader.notes(), store.reader.cookies()
        self._after_begin()
        store.totals().fill(self.stats)
        self.is_open = True

    def _discard_if_too_old(self) -> None:
        if (longest := self._options.resume_within) is not None:
            started = self.store.reader.notes().started
            if started is not None and time.time() - started > longest and self.store.discard_unfinished():
                log.log(
                    NOTICE,
                    "The unfinished crawl in %s is too old to resume, so it starts over.",
                    self.store.db.name,
                )

    def _commit(self, commit: Commit) -> CommitResult:
        return self.store.commit(commit)

    def _close_crawl(self) -> list[Record]:
        self.store.close_crawl(self._closing_records)
        self.store.totals().fill(self.stats)
        return []

    def _closing_records(
        self, reader: CrawlReader, complete: bool
    ) -> Iterator[tuple[str | None, Sequence[Record]]]:
        if isinstance(self._handler, ClosesCrawl):
            yield from self._handler.closing_records(reader, complete)

    def _has_begun(self) -> bool:
        """Until the crawl has begun, the last crawl's outputs stay, so that a typo does not empty them."""
        totals = self.store.totals()
        return bool(totals.starts or totals.items)

    def _replaces_outputs(self, ending: Ending) -> bool:
        return self._has_begun() or (ending.is_final and not self.stats.failures)

    def _gather_result(self, ending: Ending) -> CrawlResult[Any]:
        """The caller must hold a snapshot of the store."""
        reader, keeps_items = self.store.reader, ending.wanted and self._options.keeps_items
        items = Spool(reader.records(ITEMS) if keeps_items else (), self.read_item)
        failures = Spool(reader.failures() if ending.wanted else (), read_failure)
        paused = ending.reason in ("paused", "login")
        result = CrawlResult(
            items, self.stats, paused, failures, ending.reason, ending.error, list(ending.unmet)
        )
        if keeps_items and isinstance(self._handler, ShapesResult):
            result = self._handler.extend_result(result, reader)
        limits_depth = self._handler.spec.config.max_depth is not None
        missing = reader.missing_items() if self._handler.spec.changes_only and ending.is_final else None
        lines = []
        if isinstance(self._handler, Summarises) and ending.wanted and not self._options.keeps_items:
            lines = self._handler.summary_lines(reader, ending.is_final)
        self.report = RunReport(
            self.store.totals(), reader.beyond_depth() if limits_depth else 0, lines, missing
        )
        return result
