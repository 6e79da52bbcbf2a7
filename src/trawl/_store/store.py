"""The store that the engine talks to. Its methods block, so they are called in a thread."""

from __future__ import annotations

import contextlib
import itertools
import json
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from .._core.records.counts import Count, Counts
from .._core.records.queued import State
from .._core.results import Reason
from .._core.serialise import Record
from . import lifecycle
from .commits import FORGET, SEEDING, STORE_PATIENCE, Commit, CommitResult, Limits, SpiderData
from .counters import add_counters
from .crashes import MOST_CRASHES, count_crash
from .database import Database, put
from .history import items, pages, removals
from .history.jobs import THIS_JOB, Job
from .history.runs import extent_of
from .hosts import FreeHosts, HostTable
from .migrations import upgrade_items
from .notes import set_notes, set_positions
from .reader import CrawlReader
from .recordings import RecordingWriter
from .writing import ResultWriter

MOST_HOSTS = 4096  # the most that one worker holds at a time
_RECORDS_AT_ONCE = 500

# Takes the crawl and whether it was complete. Gives records, with the key of a history to forget or None.
Closing: TypeAlias = Callable[[CrawlReader, bool], Iterable[tuple[str | None, Sequence[Record]]]]


class Store:
    """A crawl that one process has to itself. `SharedStore` adds what several workers need."""

    def __init__(self, database: Database, worker: str = "local") -> None:
        self.db = database
        self.reader = CrawlReader(database)
        self.worker = worker
        self.epoch = 1
        self._limits = Limits()
        self._hosts = HostTable(database, worker)
        self._free_hosts = FreeHosts(database)
        self._recording: RecordingWriter | None = None
        # Each worker stores its own counts, so that workers never wait for each other to count.
        self._own = Counts()
        self._others = Counts()

    # Starting a run

    @contextlib.contextmanager
    def starting(self) -> Iterator[bool]:
        """A transaction in which to choose between resuming and `start_crawl`.

        It gives whether this is the only worker that is connected.
        """
        with self.db.transaction():
            yield True

    def start_crawl(self, identity: Mapping[str, Any], job: Job, limits: Limits, *, forgets: bool) -> None:
        """Call this inside `starting`. With `forgets`, the job's history is discarded too."""
        self.db.allow_pauses(STORE_PATIENCE)
        upgrade_items(self.db, limits)
        lifecycle.start_crawl(self.db, identity, job, forgets=forgets)

    def join(self, limits: Limits) -> SpiderData:
        """Become a worker of the stored crawl. Returns what the spider had gathered in an earlier run."""
        self._limits = limits
        with self.db.transaction():
            self.epoch = self._join()
            if (recording := self.reader.notes().recording) is not None:
                self._recording = RecordingWriter(self.db, recording)
            if not self.db.shared:
                self._free_hosts.start()
            sql = "UPDATE workers SET last_run = ? WHERE id = ? RETURNING counts, state, lost_data"
            ((own, *data),) = self.db.rows(sql, time.time(), self.worker)
            self._own, self._others = Counts(json.loads(own)), self.reader.counts(but=self.worker)
            totals = self.totals()
            if totals.capped and self._has_room_for_pages(totals):
                freed = self.db.run(
                    f"UPDATE requests SET state = {State.WAITING} WHERE state = {State.CAPPED}"
                )
                self._own = self._save(Counts({Count.PENDING: freed, Count.CAPPED: -totals.capped}))
            self._own = self._save(upgrade_items(self.db, limits))
        return SpiderData(*data)

    def _has_room_for_pages(self, totals: Counts) -> bool:
        notes, max_pages = self.reader.notes(), self._limits.max_pages
        is_over = notes.approved is not None or notes.finished is not None
        return not is_over and (max_pages is None or max_pages > totals.pages)

    def _join(self) -> int:
        """Start a new epoch for this worker. Any hosts that it still holds were left by a killed run."""
        self._hosts.take_from(self.worker)
        epoch: int = self.db.rows(
            """INSERT INTO workers (id, epoch) VALUES (?, 1)
            ON CONFLICT (id) DO UPDATE SET epoch = workers.epoch + 1 RETURNING epoch""",
            self.worker,
        )[0][0]
        return epoch

    # During a run

    def totals(self) -> Counts:
        """The whole crawl's counts. Other workers' parts are as this worker last read them."""
        totals = self._others.copy()
        totals.merge(self._own)
        return totals

    @property
    def own_items(self) -> int:
        """How many items this worker has committed."""
        return self._own.items

    def refresh_totals(self) -> Counts:
        self._others = self.reader.counts(but=self.worker)
        return self.totals()

    def note(self, **values: Any) -> None:
        """Set fields of `Notes`, and leave the others as they are."""
        with self.db.transaction():
            set_notes(self.db, **values)

    def note_outputs(self, outputs: dict[str, str]) -> None:
        """Set entries of `Notes.outputs`."""
        with self.db.transaction():
            put(self.db, "notes", outputs)

    def note_progress(self, positions: Mapping[tuple[str, str], int], data: SpiderData) -> None:
        """Set entries of `Notes.positions`, together with what the hooks have added to the spider's data."""
        with self.db.transaction():
            set_positions(self.db, positions)
            self._save_spider_data(data)

    def spider_state(self) -> dict[str, Any]:
        ((state,),) = self.db.rows("SELECT state FROM workers WHERE id = ?", self.worker)
        return dict(json.loads(state or "{}"))

    def reserve_download(self, path: str, key: str) -> bool:
        """Give a file's path to the request with this key, unless another request has it."""
        with self.db.transaction():
            sql = f"SELECT key FROM download_history WHERE job = {THIS_JOB} AND path = ?"
            ((owner,),) = self.db.rows(
                f"""INSERT INTO downloads VALUES (?, coalesce(({sql}), ?))
                ON CONFLICT (path) DO UPDATE SET key = downloads.key RETURNING key""",
                path,
                path,
                key,
            )
        return bool(owner == key)

    def commit(self, commit: Commit) -> CommitResult:
        """Write one transaction, and give back what may be fetched next."""
        result = CommitResult()
        with self.db.transaction():
            own = self._apply(commit, result, self.epoch)
        self._own = own
        result.counts = self.totals()
        return result

    def _apply(self, commit: Commit, result: CommitResult, epoch: int) -> Counts:
        """The body of a commit. Returns this worker's counts, which hold once the transaction has ended."""
        writer = self._writer()
        self._write(writer, commit, epoch, result)
        self._save_spider_data(commit.spider_data)
        if not result.lease_lost:
            self._hosts.save(commit.host_states)
            self._hosts.release(commit.release)
        if commit.find_hosts or commit.release or result.lease_lost:
            self._take_over_lapsed_leases(writer)
        self._advance(writer, result)
        if commit.find_hosts or commit.release or result.queues_changed or result.lease_lost:
            names = self._choose_hosts(commit.room, result)
            result.granted = self._hosts.grant(
                names if result.seeded or not commit.room else [SEEDING, *names]
            )
        hosts = {**({} if result.lease_lost else commit.load), **{host: [] for host in result.granted}}
        hosts.pop(SEEDING, None)
        result.loaded = writer.queue.load(hosts, commit.window, epoch)
        result.counters = add_counters(self.db, self.worker, writer.counts.take_counters())
        return self._save(writer.counts)

    def _write(self, writer: ResultWriter, commit: Commit, epoch: int, result: CommitResult) -> None:
        writer.write(commit, epoch, result)

    def _advance(self, writer: ResultWriter, result: CommitResult) -> None:
        writer.queue.advance(result)

    def _take_over_lapsed_leases(self, writer: ResultWriter) -> None:
        """A crawl that one process has to itself has no leases, so only `SharedStore` does anything here."""

    def _choose_hosts(self, room: int, result: CommitResult) -> list[str]:
        """Up to `room` hosts that have pending requests and no owner."""
        names = self._free_hosts.take(room)
        result.more_hosts = self._free_hosts.any_left()
        return names

    def _save(self, counts: Counts) -> Counts:
        """Add to this worker's stored counts, and return the sum."""
        own = self._own.copy()
        own.merge(counts)
        if own != self._own:
            sql = "UPDATE workers SET counts = ?, last_run = ? WHERE id = ?"
            self.db.run(sql, json.dumps(own.stored()), time.time(), self.worker)
        return own

    def _save_spider_data(self, data: SpiderData) -> None:
        if data != SpiderData():
            sql = """UPDATE workers SET state = coalesce(?, state), lost_data = coalesce(?, lost_data)
                WHERE id = ?"""
            self.db.run(sql, *data, self.worker)

    def _writer(self) -> ResultWriter:
        worker = self.worker if self.db.shared else None
        return ResultWriter(self.db, self._limits, self.totals(), worker, self._recording)

    def count_crash(self, request_id: int) -> str | None:
        """Record that the process died in a request's callback. Returns its URL if that sets it aside."""
        with self.db.transaction():
            writer = self._writer()
            failure = count_crash(self.db, writer, request_id, limit=MOST_CRASHES, event="The process died")
            own = self._save(writer.counts)
        self._own = own
        return None if failure is None else failure.url

    # Ending a crawl

    def close_crawl(self, reason: Reason, closing: Closing) -> None:
        """Add the front end's records that only the whole crawl can tell, once."""
        with self._closing() as writer:
            if not self.db.run("INSERT INTO notes VALUES ('closed', 'empty') ON CONFLICT DO NOTHING"):
                return
            if writer.items_left() == 0:
                return
            complete = lifecycle.is_complete(self.reader.notes(), self.totals(), reason)
            has_added = False
            for key, records in closing(self.reader, complete):
                has_added = True
                pages.stage(self.db, {} if key is None else {key: FORGET})
                writer.add_closing_records(records)
                if writer.items_left() == 0:
                    break
            if has_added:
                put(self.db, "notes", {"closed": ""})

    def approve(self, reason: Reason) -> None:
        """Record that the crawl is good, with the changes to its items that only a good crawl can tell."""
        with self._closing() as writer:
            set_notes(self.db, approved=reason)
            notes = self.reader.notes()
            if not (self._limits.item_key and lifecycle.is_complete(notes, self.totals(), reason)):
                return
            for record in itertools.islice(items.release_reserves(self.db), writer.items_left()):
                writer.add_closing_records([record])
                writer.counts.add_change("unchanged", -1)
                writer.counts.add_change("changed")
            removed = removals.stage_removals(self.db, extent_of(notes.identity or {}), self._limits.item_key)
            while batch := list(itertools.islice(removed, _RECORDS_AT_ONCE)):
                if self._limits.reports_removed:
                    writer.add_records(batch)

    @contextlib.contextmanager
    def _closing(self) -> Iterator[ResultWriter]:
        with self.db.transaction():
            self.db.allow_pauses(STORE_PATIENCE)  # This may take a long time on a large site.
            self.refresh_totals()
            yield (writer := self._writer())
            own = self._save(writer.counts)
        self._own = own

    def finish(self, reason: Reason, unmet: Sequence[str]) -> None:
        """Mark the crawl as finished. Only if `unmet` is empty do later crawls get what this one learnt."""
        with self.db.transaction():
            self.db.allow_pauses(STORE_PATIENCE)
            lifecycle.finish(self.db, self._limits, reason, unmet)

    def close(self) -> None:
        self.db.close()
