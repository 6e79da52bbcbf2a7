"""The store that the engine talks to. Its methods block, so they are called in a thread."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from .._core.errors import StateError
from .._core.results import Reason
from .._core.serialise import ITEMS, Record, dumps
from .counts import Count, Counts
from .database import CRAWL_TABLES, Database
from .protocol import SEEDING, Commit, CommitResult, HostState, Limits, QueuedRequest, State
from .reader import CrawlReader
from .writing import Writing

MOST_HOSTS = 4096  # that one worker holds in memory
# Given the crawl and whether it was complete: histories to forget, each with the records that say so.
Closing: TypeAlias = Callable[[CrawlReader, bool], Iterable[tuple[str | None, Sequence[Record]]]]

_LOADED = """r.key, r.host, r.url, r.depth, r.priority, r.parent, r.extra, r.admitted, r.target, r.state,
    r.id, r.retries, r.blocked"""
_ACTIVE_HOSTS = f"""
    WITH RECURSIVE active(name) AS (
        SELECT min(host) FROM requests WHERE state = {State.PENDING}
        UNION ALL
        SELECT (SELECT min(host) FROM requests WHERE state = {State.PENDING} AND host > active.name)
        FROM active WHERE active.name IS NOT NULL
    )
    SELECT name, (SELECT owner FROM hosts WHERE hosts.name = active.name) FROM active
    WHERE name IS NOT NULL LIMIT ?"""


class Store:
    """A crawl that one process has to itself. `SharedStore` adds what several need."""

    shared = False

    def __init__(self, database: Database, worker: str = "local") -> None:
        self.db = database
        self.reader = CrawlReader(database)
        self.worker = worker
        self.epoch = 1
        self._limits = Limits()
        self._own = Counts()
        self._others = Counts()

    def check(self, identity: Mapping[str, Any]) -> bool:
        """Whether there is an unfinished crawl to resume. Another plan's is refused."""
        notes = self.reader.notes()
        if (held := notes.identity) is None:
            return False
        unfinished = notes.finished is None or self.shared
        if held != identity and not (self.shared or self.db.rows("SELECT 1 FROM requests LIMIT 1")):
            return False  # it stopped before its first request, perhaps for the very thing that has changed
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
        self._limits = limits
        with self.db.transaction():
            if not resuming:
                self.clear()
                self.db.run("INSERT INTO notes VALUES ('identity', ?)", json.dumps(identity))
            self.epoch = self._join()
            own = self.db.rows("SELECT counts FROM workers WHERE id = ?", self.worker)
            self._own, self._others = Counts(json.loads(own[0][0])), self.reader.counts(but=self.worker)
            totals = self.totals()
            if totals.capped and (limits.max_pages is None or limits.max_pages > totals.pages):
                freed = self.db.run(
                    f"UPDATE requests SET state = {State.WAITING} WHERE state = {State.CAPPED}"
                )
                self._own = self._save(Counts({Count.PENDING: freed, Count.CAPPED: -totals.capped}))

    def clear(self) -> None:
        for table in CRAWL_TABLES:
            self.db.run(f"DELETE FROM {table}")

    def _join(self) -> int:
        """Become the worker, in a new epoch. One that came before and still holds hosts was killed."""
        self._take_hosts_from(self.worker)
        epoch: int = self.db.rows(
            """INSERT INTO workers (id, epoch) VALUES (?, 1)
            ON CONFLICT (id) DO UPDATE SET epoch = workers.epoch + 1 RETURNING epoch""",
            self.worker,
        )[0][0]
        return epoch

    def _take_hosts_from(self, worker: str) -> None:
        # Its last request may have gone out just now.
        later = f"{self.db.now} + delay"
        self.db.run(
            f"""UPDATE hosts SET owner = NULL,
            not_before = CASE WHEN not_before > {later} THEN not_before ELSE {later} END WHERE owner = ?""",
            worker,
        )

    def totals(self) -> Counts:
        totals = self._others.copy()
        totals.merge(self._own)
        return totals

    def note(
        self,
        *,
        name: str | None = None,
        command: Sequence[str] | None = None,
        finished: Reason | None = None,
        scratch: bool = False,
        delivered: int | None = None,
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """Set the given fields of `Notes`, and leave the others as they are."""
        notes = {
            "name": name,
            "command": None if command is None else json.dumps(list(command)),
            "finished": finished,
            "scratch": "" if scratch else None,
            "delivered": None if delivered is None else str(delivered),
            "state": None if state is None else dumps(state),
        }
        self._put_notes({name: value for name, value in notes.items() if value is not None})

    def note_outputs(self, outputs: dict[str, str]) -> None:
        """Set entries of `Notes.outputs`."""
        self._put_notes(outputs)

    def _put_notes(self, notes: dict[str, str]) -> None:
        with self.db.transaction():
            Writing(self.db, self._limits, Counts()).put("notes", notes)

    def commit(self, commit: Commit) -> CommitResult:
        """Keep a commit in one transaction, and give back what may be fetched next."""
        result = CommitResult()
        with self.db.transaction():
            own = self._apply(commit, result, self.epoch)
        self._own = own
        result.counts = self.totals()
        return result

    def _apply(self, commit: Commit, result: CommitResult, epoch: int) -> Counts:
        writing = Writing(self.db, self._limits, self.totals())
        writing.write(commit, epoch, result)
        if not result.lease_lost:
            self._save_host_states(commit)
        self._advance(result, writing)
        if commit.find_hosts or commit.release or result.queues_changed or result.lease_lost:
            self._grant(commit.room, result)
        wants = {**({} if result.lease_lost else commit.load), **{host: [] for host in result.granted}}
        wants.pop(SEEDING, None)
        self._load(wants, commit.window, result, epoch)
        writing.counts.merge(commit.counts)
        return self._save(writing.counts)

    def _save(self, counts: Counts) -> Counts:
        own = self._own.copy()
        own.merge(counts)
        if own != self._own:
            self.db.run("UPDATE workers SET counts = ? WHERE id = ?", json.dumps(own.stored()), self.worker)
        return own

    def _save_host_states(self, commit: Commit) -> None:
        if commit.host_states:
            self.db.run(
                f"""UPDATE hosts SET not_before = {self.db.now} + given.wait, delay = given.delay
                FROM ({self.db.table("name, wait:float, delay:float")}) given
                WHERE hosts.name = given.name""",
                dumps([[host, *pace] for host, pace in commit.host_states.items()]),
            )
        if commit.release:
            self.db.run(
                f"""UPDATE hosts SET owner = NULL FROM ({self.db.table("name")}) given
                WHERE hosts.name = given.name AND owner || '' = ?""",  # so that the names lead the join
                *(dumps([[host] for host in commit.release]), self.worker),
            )

    def _advance(self, result: CommitResult, writing: Writing) -> None:
        """Free what was held back, and see what is left."""
        look = f"""SELECT EXISTS (SELECT 1 FROM requests WHERE state = {State.PENDING}),
            EXISTS (SELECT 1 FROM requests WHERE state = {State.WAITING}), EXISTS (SELECT 1 FROM requests WHERE state = {State.PARKED}),
            EXISTS (SELECT 1 FROM notes WHERE name = 'seeded')"""
        pending, waiting, parked, seeded = self.db.rows(look)[0]
        if parked:
            self._unpark(result, writing, everything=not pending)
            pending, waiting, parked, seeded = self.db.rows(look)[0]
        # A start URL that is yet to be read could be a shorter way to any page.
        if waiting and seeded and not pending:
            result.queues_changed = pending = True
            self.db.run(
                f"""UPDATE requests SET state = {State.PENDING} WHERE state = {State.WAITING}
                AND depth = (SELECT min(depth) FROM requests WHERE state = {State.WAITING})
                AND NOT EXISTS (SELECT 1 FROM requests WHERE state = {State.PENDING})
                AND NOT EXISTS (SELECT 1 FROM requests WHERE state = {State.PARKED})"""
            )
        result.idle = not pending
        result.drained = not (pending or waiting or parked) and bool(seeded or result.out_of_pages)
        result.seeded = bool(seeded)

    def _unpark(self, result: CommitResult, writing: Writing, *, everything: bool) -> None:
        """Settle the redirects that waited for a request which is no longer pending.

        While there is other work, only those that this commit bears on are looked at.
        """
        theirs = "(SELECT t.state FROM requests t WHERE t.key = requests.target)"
        sql = f"UPDATE requests SET state = CASE {theirs} WHEN {State.DONE} THEN {State.DUPLICATE} ELSE {State.PENDING} END WHERE state = {State.PARKED}"
        given = []
        if not everything:
            requests = [
                request for page in result.kept for request in (page.request, page.redirect) if request
            ]
            sql += f" AND target IN (SELECT key FROM ({self.db.table('key')}) given)"
            given = [dumps([[request.target or request.key] for request in requests])]
        for (state,) in self.db.rows(f"{sql} AND {theirs} <> {State.PENDING} RETURNING state", *given):
            writing.counts.add(Count.PENDING, -(state == State.DUPLICATE))
            result.queues_changed |= state == State.PENDING

    def _grant(self, room: int, result: CommitResult) -> None:
        chosen = self._choose(result)
        result.more_hosts = len(chosen) > room
        names = sorted(chosen[:room] if result.seeded or not room else [SEEDING, *chosen[:room]])
        if names:
            rows = self.db.rows(
                f"""INSERT INTO hosts (name, owner) SELECT name, ? FROM ({self.db.table("name")}) given
                ORDER BY name ON CONFLICT (name)
                DO UPDATE SET owner = excluded.owner WHERE hosts.owner IS NULL
                RETURNING name, not_before - {self.db.now}, delay""",
                *(self.worker, dumps([[name] for name in names])),
            )
            result.granted = {name: HostState(max(0.0, wait), delay) for name, wait, delay in rows}

    def _active_hosts(self, workers: int) -> list[Any]:
        """The hosts that have pending requests, with their owners."""
        return self.db.rows(_ACTIVE_HOSTS, MOST_HOSTS * (workers + 1))

    def _choose(self, result: CommitResult) -> list[str]:
        return [name for name, owner in self._active_hosts(1) if owner is None]

    def _load(self, wants: dict[str, list[int]], window: int, result: CommitResult, epoch: int) -> None:
        if not wants:
            return
        remembered = "(SELECT value FROM memory m WHERE m.key = coalesce(r.target, r.key))"
        wait = f"CASE r.not_before WHEN 0 THEN 0 ELSE r.not_before - {self.db.now} END"
        columns = f"{_LOADED}, {wait}, {remembered if self._limits.keeps_history else 'NULL'}, {epoch:d}"
        result.loaded = {host: [] for host in wants}
        for row in self.db.best_pending(columns, dumps(list(wants.items())), window):
            result.loaded[row[1]].append(QueuedRequest(*row))

    def blame(self, request_id: int) -> tuple[int, QueuedRequest] | None:
        """Count a crash against a pending request. Returns how many it has had, and the request."""
        with self.db.transaction():
            rows = self.db.rows(
                f"""UPDATE requests SET crashes = crashes + 1 WHERE id = ? AND state = {State.PENDING}
                RETURNING crashes, {_LOADED.replace("r.", "")}""",
                request_id,
            )
        return (rows[0][0], QueuedRequest(*rows[0][1:], epoch=self.epoch)) if rows else None  # type: ignore[misc]

    def close_crawl(self, closing: Closing) -> None:
        """Add the records that only the whole crawl can tell, once."""
        with self.db.transaction():
            if not self.db.run("INSERT INTO notes VALUES ('closed', '') ON CONFLICT DO NOTHING"):
                return
            self._others = self.reader.counts(but=self.worker)
            writing = Writing(self.db, self._limits, totals := self.totals())
            complete = self.reader.notes().seeded and not totals.capped
            for key, records in closing(self.reader, complete) if writing.items_left() != 0 else ():
                writing.forget([] if key is None else [key])
                writing.add_records(records)
                writing.counts.add(Count.ITEMS, sum(record.channel == ITEMS for record in records))
                if writing.items_left() == 0:
                    break
            own = self._save(writing.counts)
        self._own = own

    def requeue_failures(self) -> int:
        """Make the failed requests pending, and the crawl unfinished. Returns how many there were."""
        with self.db.transaction():
            failures = self.reader.counts().failures
            queued = self.db.run(
                f"""UPDATE requests SET state = {State.PENDING}, not_before = 0, retries = 0, blocked = 0, crashes = 0,
                cause = '', detail = '' WHERE state = {State.FAILED}"""
            )
            if queued:
                self.db.run("DELETE FROM notes WHERE name = 'finished'")
                earlier = self.db.rows("SELECT counts FROM workers WHERE id = 'retry'")
                counts = Counts(json.loads(earlier[0][0]) if earlier else {})
                counts.add(Count.PENDING, queued)
                for cause, count in failures.items():
                    counts.add_failure(cause, -count)
                self.db.run(
                    """INSERT INTO workers (id, epoch, counts) VALUES ('retry', 0, ?)
                    ON CONFLICT (id) DO UPDATE SET counts = excluded.counts""",
                    json.dumps(counts.stored()),
                )
        return queued

    def close(self) -> None:
        self.db.close()
