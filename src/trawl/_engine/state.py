"""A run's hold on its directory, store and outputs. The plain methods block, and run in `threads`."""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import attrs

from .._core.results import CrawlResult, Reason, Spool, Stats, read_failure, update_stats
from .._core.serialise import ITEMS, Record, dumps
from .._core.threads import Threads
from .._output.outputs import Outputs, check_all, export_all
from .._output.sink import Sink
from .._store.details import unpack
from .._store.directory import CACHE, CHECKPOINT, HOME, Directory, is_unfinished, slug
from .._store.protocol import FORMAT, Commit, CommitResult, Limits, PageResult, State
from .._store.reader import CrawlReader
from .._store.store import Store
from .checkpoint import Checkpoint, read_checkpoint, write_checkpoint
from .plan import Plan
from .visit import failure_of

if TYPE_CHECKING:
    from .._store.heartbeat import News, Renewal

MOST_CRASHES = 5

log = logging.getLogger("trawl")


@attrs.frozen
class Where:
    """Where a run keeps its state, and what it writes."""

    crawl_dir: Path | None = None
    store: str | None = attrs.field(default=None, repr=False)
    fresh: bool = False
    sinks: Sequence[Sink] = ()
    command: Sequence[str] | None = attrs.field(default=None, repr=False)  # for `trawl retry`
    keeps_items: bool = True  # in the result
    home: Path = HOME  # of crawls that have no crawl_dir
    replays: bool = False  # a stream starts from the crawl's first item, whatever was delivered


class Ending(NamedTuple):
    reason: Reason
    error: str | None
    delivered: int | None  # by a stream
    state: dict[str, Any]
    wanted: bool  # someone will see the result


class CrawlState:
    store: Store

    def __init__(self, plan: Plan, where: Where, stats: Stats) -> None:
        self._plan = plan
        self._where = where
        self._directory: Directory | None = None
        self._home = (where.home / slug(plan.name)).absolute()
        self._outputs: Outputs | None = None
        self._exits = contextlib.ExitStack()
        self.threads = Threads(1)
        self.stats = stats
        self.cache_folder = (where.crawl_dir or self._home) / CACHE
        self.opened = self.resuming = False
        self.notes: dict[str, str] = {}
        self.cookies: dict[str, str] = {}
        self.saved: dict[str, Any] | None = None  # the plan's state at the last checkpoint
        self.mark: Callable[[int], None] | None = None
        self.beyond_depth = 0

    def open(self) -> None:
        """Every check comes before the first change."""
        plan, where, config = self._plan, self._where, self._plan.config
        check_all(where.sinks)
        self.store = store = self._open_directory() if where.store is None else self._open_shared(where.store)
        self._exits.callback(store.close)
        identity = plan.identity()
        resuming = store.check(identity)
        if self._directory is not None:
            checkpoint = self._directory.path / CHECKPOINT
            if not resuming:
                checkpoint.unlink(missing_ok=True)
            elif found := read_checkpoint(checkpoint):
                self.saved = found.state
            else:  # a finished crawl that is retried has no checkpoint
                self.saved = json.loads(store.reader.notes().get("state", "null"))
        limits = Limits(config.max_pages, config.max_items, config.max_depth is not None, plan.remembers)
        store.begin(identity, limits, resuming=resuming)
        self.resuming = resuming
        notes = {"name": plan.name}
        if where.command is not None:
            notes["command"] = json.dumps(where.command)
        if self._directory is not None and self._directory.scratch:
            notes["scratch"] = ""
        if "finished" not in store.reader.notes():
            store.note(notes)
        self.notes, self.cookies = store.reader.notes(), store.reader.cookies()
        if self._directory is not None:
            if self._has_begun() or not any(sink.path.exists() for sink in where.sinks):
                self._open_outputs()
            if self.resuming and self._directory.crashed_in:
                self._count_crash(self._directory.crashed_in)
            self._directory.mark(0)
        update_stats(self.stats, store.totals())
        self.opened = True

    def _has_begun(self) -> bool:
        """Until then the last crawl's outputs are left alone, so an outage or a typo does not empty them."""
        totals = self.store.totals()
        return bool(totals.get("starts") or totals.get("items"))

    def _open_outputs(self) -> Outputs:
        if self._outputs is None:
            outputs = Outputs(self._where.sinks, self.store.reader.records, self.store.note)
            self._exits.callback(outputs.close)
            outputs.open(self.notes)
            self._outputs = outputs
        return self._outputs

    def _open_directory(self) -> Store:
        path = self._where.crawl_dir
        if path is None and self._home.exists() and (self._where.fresh or is_unfinished(self._home)):
            path = self._home
        self._directory = directory = Directory(path)
        self._exits.callback(directory.close)
        if self._where.fresh:
            directory.discard()
        self.mark = None if directory.scratch else directory.mark
        return Store(directory.database())

    def _open_shared(self, address: str) -> Store:
        from .._store.shared import SharedStore

        return SharedStore(address, self._plan.name, fresh=self._where.fresh)

    def _count_crash(self, job_id: int) -> None:
        if (blamed := self.store.blame(job_id)) and blamed[0] >= MOST_CRASHES:
            crashes, job = blamed
            message = f"The process died {crashes} times while it read this page, so the page is set aside."
            log.error("%s failed. %s", job.url, message)
            failure = failure_of(job, unpack(job.extra), "crashed", message)
            self.commit(
                Commit(
                    [PageResult(job, State.FAILED, "crashed", dumps(attrs.asdict(failure)), counts=["gaps"])]
                )
            )

    @property
    def place(self) -> str:
        return self.store.db.name

    def commit(self, batch: Commit) -> CommitResult:
        receipt = self.store.commit(batch)
        if self._outputs is not None:
            self._outputs.write([record for outcome in receipt.kept for record in outcome.records])
        elif self._directory is not None and self._has_begun():
            self._open_outputs()
        return receipt

    async def watch(self, on_renewal: Renewal, on_news: News) -> None:
        await self.store.watch(on_renewal, on_news)  # type: ignore[attr-defined]

    def close_crawl(self) -> list[Record]:
        """Returns the items that this added, if no stream could find them in the store."""
        added: list[Record] = []

        def closing(reader: CrawlReader, complete: bool) -> Iterator[tuple[str | None, Sequence[Record]]]:
            for key, records in self._plan.closing(reader, complete):
                added.extend(record for record in records if self.store.shared and record.channel == ITEMS)
                yield key, records

        self.store.close_crawl(closing)
        update_stats(self.stats, self.store.totals())
        return added

    def conclude(self, ending: Ending) -> CrawlResult[Any]:
        """Finish the outputs and gather the result, and only then mark the crawl as finished or paused."""
        reason, error, delivered, state, wanted = ending
        store, reader, keeps = self.store, self.store.reader, wanted and self._where.keeps_items
        finished = reason not in ("paused", "login", "stopped")
        writes = self._outputs is not None or self._has_begun() or (finished and not self.stats.failures)
        if writes and not store.shared:
            self._open_outputs().finish()
        with store.db.snapshot():
            if writes and store.shared and "finished" not in self.notes:
                export_all(self._where.sinks, reader.records)
            items = Spool(reader.records(ITEMS) if keeps else (), self._plan.revive)
            failures = Spool(reader.failures() if wanted else (), read_failure)
            result = CrawlResult(items, self.stats, reason in ("paused", "login"), failures, reason, error)
            result = self._plan.result(result, reader) if keeps else result
            if self._plan.config.max_depth is not None:
                self.beyond_depth = reader.beyond_depth()
        if (directory := self._directory) is not None:
            notes = {"delivered": str(self.stats.items if delivered is None else delivered)}
            store.note({**notes, "state": dumps(state)} if finished else notes)
            checkpoint = directory.path / CHECKPOINT
            if finished:
                checkpoint.unlink(missing_ok=True)
            else:
                write_checkpoint(checkpoint, Checkpoint(FORMAT, self._plan.identity(), self.stats, state))
        if finished:
            store.note({"finished": reason})
        if directory is not None and self._where.crawl_dir is None:
            store.close()
            if directory.scratch and result.paused:
                directory.move_home(self._home)
            elif finished and not directory.scratch and "scratch" in self.notes:
                directory.remove()
        return result

    def close(self) -> None:
        self._exits.close()
