"""The store that the engine talks to. Its methods block, so they are called in a thread."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from .._core.errors import StateError
from .._core.results import Reason
from .._core.serialise import Record, dumps
from .counts import Count, Counts
from .crashes import MOST_CRASHES, count_crash
from .database import Database, put
from .finishing import clear_crawl, finish, start_crawl
from .hosts import FreeHosts, HostTable
from .items import ItemFilter
from .protocol import FORGET, SEEDING, STORE_PATIENCE, Commit, CommitResult, Limits, State
from .reader import CrawlReader
from .requeue import requeue_failures
from .writing import ResultWriter

MOST_HOSTS = 4096  # the most that one worker holds at a time
_ITEMS_AT_ONCE = 50
# Takes the crawl and whether it was complete. Gives records, with the key of a history to forget or None.
Closing: TypeAlias = Callable[[CrawlReader, bool], Iterable[tuple[str | None, Sequence[Record]]]]


class Store:
    """A crawl that one process has to itself. `SharedStore` adds what several workers need."""

    shared = False

    def __init__(self, database: Database, worker: str = "local") -> None:
        self.db = database
        self.reader = CrawlReader(database)
        self.worker = worker
        self.epoch = 1
        self._limits = Limits()
        self._hosts = HostTable(database, worker)
        self._free_hosts = FreeHosts(database)
        # Each worker stores its own counts, so that workers never wait for each other to count.
        self._own = Counts()
        self._others = Counts()

    def discard_unfinished(self) -> bool:
        """Discard an unfinished crawl, but not what earlier crawls left. Call this before `check`.

        Returns whether a crawl was discarded. One that other workers are running never is.
        """
        with self.db.transaction():
            if not self._has_crawl_to_itself():
                return False
            notes = self.reader.notes()
            if unfinished := notes.identity is not None and notes.finished is None:
                clear_crawl(self.db)
            return unfinished

    def _has_crawl_to_itself(self) -> bool:
        return True

    def check(self, identity: Mapping[str, Any]) -> bool:
        """Whether there is an unfinished crawl to resume. A crawl with another identity is refused."""
        notes = self.reader.notes()
        if (held := notes.identity) is None:
            return False
        unfinished = notes.finished is None or self.shared
        if held != identity and not (self.shared or self.db.rows("SELECT 1 FROM requests LIMIT 1")):
            # It stopped before its first request, perhaps because of the setting that has been changed.
            return False
        for aspect in identity if unfinished else ["kind"]:
            if held.get(aspect) != identity[aspect]:
                what = f"of {held['kind']}" if aspect == "kind" else f"with other {aspect}"
                state = "a finished" if notes.finished else "an unfinished"
                raise StateError(
                    f"{self.db.name} holds {state} crawl {what}. Carry on with that one, "
                    "give this one another name or directory, or pass --fresh to discard that one."
                )
        return unfinished

    def begin(self, identity: Mapping[str, Any], limits: Limits, *, resuming: bool) -> None:
        """Start a new crawl, or join the stored one. `resuming` is what `check` returned."""
        self._limits = limits
        with self.db.transaction():
            if not resuming:
                clear_crawl(self.db)
                start_crawl(self.db, identity)
            self.epoch = self._join()
            if not self.shared:
                self._free_hosts.start()
            own = self.db.rows("SELECT counts FROM workers WHERE id = ?", self.worker)
            self._own, self._others = Counts(json.loads(own[0][0])), self.reader.counts(but=self.worker)
            totals = self.totals()
            if totals.capped and (limits.max_pages is None or limits.max_pages > totals.pages):
                freed = self.db.run(
                    f"UPDATE requests SET state = {State.WAITING} WHERE state = {State.CAPPED}"
                )
                self._own = self._save(Counts({Count.PENDING: freed, Count.CAPPED: -totals.capped}))
            if totals.seen_items < totals.items:
                self._count_format_1_items()

    def _count_format_1_items(self) -> None:
        """Record the keys and fields of items that were stored before the upgrade, which kept neither."""
        if not self.db.run("INSERT INTO notes VALUES ('items_counted', '') ON CONFLICT DO NOTHING"):
            return
        totals, counts = self.totals(), Counts()
        items = ItemFilter(self.db, self._limits, totals, counts)
        records = itertools.islice(self.reader.records(blobs=False), totals.items)
        while texts := [record.text for record in itertools.islice(records, _ITEMS_AT_ONCE)]:
            items.record_given(texts)
        self._own = self._save(counts)

    def _join(self) -> int:
        """Start a new epoch for this worker. Any hosts that it still holds were left by a killed run."""
        self._hosts.take_from(self.worker)
        epoch: int = self.db.rows(
            """INSERT INTO workers (id, epoch) VALUES (?, 1)
            ON CONFLICT (id) DO UPDATE SET epoch = workers.epoch + 1 RETURNING epoch""",
            self.worker,
        )[0][0]
        return epoch

    def totals(self) -> Counts:
        """The whole crawl's counts. Other workers' parts are as this worker last read them."""
        totals = self._others.copy()
        totals.merge(self._own)
        return totals

    def note(
        self,
        *,
        name: str | None = None,
        command: Sequence[str] | None = None,
        scratch: bool = False,
        delivered: int | None = None,
        state: Mapping[str, Any] | None = None,
        hook_cursor: int | None = None,
        arguments: Mapping[str, Any] | None = None,
    ) -> None:
        """Set the given fields of `Notes`, and leave the others as they are."""
        notes = {
            "name": name,
            "command": None if command is None else json.dumps(list(command)),
            "scratch": "" if scratch else None,
            "delivered": None if delivered is None else str(delivered),
            "state": None if state is None else dumps(state),
            "hook_cursor": None if hook_cursor is None else str(hook_cursor),
            "arguments": None if arguments is None else dumps(arguments),
        }
        self._put_notes({name: value for name, value in notes.items() if value is not None})

    def note_outputs(self, outputs: dict[str, str]) -> None:
        """Set entries of `Notes.outputs`."""
        self._put_notes(outputs)

    def _put_notes(self, notes: dict[str, str]) -> None:
        with self.db.transaction():
            put(self.db, "notes", notes)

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
        writer = ResultWriter(self.db, self._limits, self.totals())
        writer.write(commit, epoch, result)
        if not result.lease_lost:
            self._hosts.save(commit.host_states)
            self._hosts.release(commit.release)
        if commit.find_hosts or commit.release or result.lease_lost:
            self._take_over_lapsed_leases(writer)
        writer.queue.advance(result)
        if commit.find_hosts or commit.release or result.queues_changed or result.lease_lost:
            names = self._choose_hosts(commit.room, result)
            result.granted = self._hosts.grant(
                names if result.seeded or not commit.room else [SEEDING, *names]
            )
        hosts = {**({} if result.lease_lost else commit.load), **{host: [] for host in result.granted}}
        hosts.pop(SEEDING, None)
        result.loaded = writer.queue.load(hosts, commit.window, epoch)
        return self._save(writer.counts)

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
            self.db.run("UPDATE workers SET counts = ? WHERE id = ?", json.dumps(own.stored()), self.worker)
        return own

    def count_crash(self, request_id: int) -> str | None:
        """Record that the process died in a request's callback. Returns its URL if that sets it aside."""
        with self.db.transaction():
            writer = ResultWriter(self.db, self._limits, self.totals())
            failure = count_crash(self.db, writer, request_id, limit=MOST_CRASHES, event="The process died")
            own = self._save(writer.counts)
        self._own = own
        return None if failure is None else failure.url

    def close_crawl(self, closing: Closing) -> None:
        """Add the records that only the whole crawl can tell, once."""
        with self.db.transaction():
            if not self.db.run("INSERT INTO notes VALUES ('closed', 'empty') ON CONFLICT DO NOTHING"):
                return
            self.db.allow_pauses(STORE_PATIENCE)  # `closing` may work for a long time on a large site.
            self._others = self.reader.counts(but=self.worker)
            writer = ResultWriter(self.db, self._limits, totals := self.totals())
            complete = self.reader.notes().seeded and not totals.capped
            added = False
            for key, records in closing(self.reader, complete) if writer.items_left() != 0 else ():
                added = True
                writer.stage_history({} if key is None else {key: FORGET})
                writer.add_closing_records(records)
                if writer.items_left() == 0:
                    break
            if added:
                put(self.db, "notes", {"closed": ""})
            own = self._save(writer.counts)
        self._own = own

    def finish(self, reason: Reason, unmet: Sequence[str]) -> None:
        """Mark the crawl as finished. Only if `unmet` is empty do later crawls get what this one learnt."""
        with self.db.transaction():
            finish(self.db, self._limits, reason, unmet)

    def requeue_failures(self) -> int:
        """Make the failed requests pending, and the crawl unfinished. Returns how many there were."""
        with self.db.transaction():
            return requeue_failures(self.db)

    def close(self) -> None:
        self.db.close()
