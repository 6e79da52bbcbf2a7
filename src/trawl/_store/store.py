"""The store that the engine talks to. Its methods block, so they are called in a thread."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from .._core.errors import StateError
from .._core.serialise import ITEMS, Record, dumps
from .database import CRAWL_TABLES, Database
from .protocol import SEEDING, Commit, CommitResult, HostState, Limits, QueuedRequest, State
from .reader import CrawlReader, add_counts
from .writing import Writing

MOST_HOSTS = 4096  # that one worker holds in memory
# Given the crawl and whether it was complete: memories to forget, each with the records that say so.
Closing: TypeAlias = Callable[[CrawlReader, bool], Iterable[tuple[str | None, Sequence[Record]]]]

_LOADED = """r.key, r.host, r.url, r.depth, r.priority, r.parent, r.extra, r.admitted, r.target, r.state,
    r.id, r.retries, r.blocked"""
_ACTIVE_HOSTS = """
    WITH RECURSIVE active(name) AS (
        SELECT min(host) FROM requests WHERE state = 0
        UNION ALL
        SELECT (SELECT min(host) FROM requests WHERE state = 0 AND host > active.name)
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
        self._own: dict[str, float] = {}
        self._others: dict[str, float] = {}

    def check(self, identity: Mapping[str, Any]) -> bool:
        """Whether there is an unfinished crawl to resume. Another plan's is refused."""
        notes = self.reader.notes()
        if "identity" not in notes:
            return False
        held = json.loads(notes["identity"])
        unfinished = "finished" not in notes or self.shared
        if held != identity and not (self.shared or self.db.rows("SELECT 1 FROM requests LIMIT 1")):
            return False  # it stopped before its first request, perhaps for the very thing that has changed
        for aspect in identity if unfinished else ["kind"]:
            if held.get(aspect) != identity[aspect]:
                what = f"of {held['kind']}" if aspect == "kind" else f"with other {aspect}"
                state = "a finished" if "finished" in notes else "an unfinished"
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
            self._own, self._others = json.loads(own[0][0]), self.reader.counts(but=self.worker)
            totals = self.totals()
            if totals.get("capped") and (
                limits.max_pages is None or limits.max_pages > totals.get("pages", 0)
            ):
                freed = self.db.run("UPDATE requests SET state = 1 WHERE state = 3")
                self._own = self._save({"pending": freed, "capped": -totals["capped"]})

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

    def totals(self) -> dict[str, float]:
        return add_counts(dict(self._others), self._own)

    def note(self, notes: dict[str, str]) -> None:
        with self.db.transaction():
            Writing(self.db, self._limits, {}).put("notes", notes)

    def commit(self, batch: Commit) -> CommitResult:
        """Keep a batch in one transaction, and give back what may be fetched next."""
        receipt = CommitResult()
        with self.db.transaction():
            own = self._apply(batch, receipt, self.epoch)
        self._own = own
        receipt.counts = self.totals()
        return receipt

    def _apply(self, batch: Commit, receipt: CommitResult, epoch: int) -> dict[str, float]:
        writing = Writing(self.db, self._limits, self.totals())
        writing.write(batch, epoch, receipt)
        if not receipt.lost:
            self._keep_paces(batch)
        self._advance(receipt, writing)
        if batch.look or batch.release or receipt.stirred or receipt.lost:
            self._grant(batch.room, receipt)
        wants = {**({} if receipt.lost else batch.wants), **{host: [] for host in receipt.granted}}
        wants.pop(SEEDING, None)
        self._load(wants, batch.window, receipt, epoch)
        return self._save(add_counts(writing.counts, batch.counts))

    def _save(self, counts: dict[str, float]) -> dict[str, float]:
        own = add_counts(dict(self._own), counts)
        if own != self._own:
            self.db.run("UPDATE workers SET counts = ? WHERE id = ?", json.dumps(own), self.worker)
        return own

    def _keep_paces(self, batch: Commit) -> None:
        if batch.paces:
            self.db.run(
                f"""UPDATE hosts SET not_before = {self.db.now} + given.wait, delay = given.delay
                FROM ({self.db.table("name, wait:float, delay:float")}) given
                WHERE hosts.name = given.name""",
                dumps([[host, *pace] for host, pace in batch.paces.items()]),
            )
        if batch.release:
            self.db.run(
                f"""UPDATE hosts SET owner = NULL FROM ({self.db.table("name")}) given
                WHERE hosts.name = given.name AND owner || '' = ?""",  # so that the names lead the join
                *(dumps([[host] for host in batch.release]), self.worker),
            )

    def _advance(self, receipt: CommitResult, writing: Writing) -> None:
        """Free what was held back, and see what is left."""
        look = """SELECT EXISTS (SELECT 1 FROM requests WHERE state = 0),
            EXISTS (SELECT 1 FROM requests WHERE state = 1), EXISTS (SELECT 1 FROM requests WHERE state = 2),
            EXISTS (SELECT 1 FROM notes WHERE name = 'seeded')"""
        pending, waiting, parked, seeded = self.db.rows(look)[0]
        if parked:
            self._unpark(receipt, writing, everything=not pending)
            pending, waiting, parked, seeded = self.db.rows(look)[0]
        # A start URL that is yet to be read could be a shorter way to any page.
        if waiting and seeded and not pending:
            receipt.stirred = pending = True
            self.db.run(
                """UPDATE requests SET state = 0 WHERE state = 1
                AND depth = (SELECT min(depth) FROM requests WHERE state = 1)
                AND NOT EXISTS (SELECT 1 FROM requests WHERE state = 0)
                AND NOT EXISTS (SELECT 1 FROM requests WHERE state = 2)"""
            )
        receipt.idle = not pending
        receipt.drained = not (pending or waiting or parked) and bool(seeded or receipt.out_of_pages)
        receipt.seeded = bool(seeded)

    def _unpark(self, receipt: CommitResult, writing: Writing, *, everything: bool) -> None:
        """Settle the redirects that waited for a request which is no longer pending.

        While there is other work, only those that this batch bears on are looked at.
        """
        theirs = "(SELECT t.state FROM requests t WHERE t.key = requests.target)"
        sql = f"UPDATE requests SET state = CASE {theirs} WHEN 4 THEN 8 ELSE 0 END WHERE state = 2"
        given = []
        if not everything:
            jobs = [job for outcome in receipt.kept for job in (outcome.job, outcome.onward) if job]
            sql += f" AND target IN (SELECT key FROM ({self.db.table('key')}) given)"
            given = [dumps([[job.target or job.key] for job in jobs])]
        for (state,) in self.db.rows(f"{sql} AND {theirs} <> 0 RETURNING state", *given):
            writing.counts["pending"] -= state == State.DUPLICATE
            receipt.stirred |= state == State.PENDING

    def _grant(self, room: int, receipt: CommitResult) -> None:
        chosen = self._choose(receipt)
        receipt.more_hosts = len(chosen) > room
        names = sorted(chosen[:room] if receipt.seeded or not room else [SEEDING, *chosen[:room]])
        if names:
            rows = self.db.rows(
                f"""INSERT INTO hosts (name, owner) SELECT name, ? FROM ({self.db.table("name")}) given
                ORDER BY name ON CONFLICT (name)
                DO UPDATE SET owner = excluded.owner WHERE hosts.owner IS NULL
                RETURNING name, not_before - {self.db.now}, delay""",
                *(self.worker, dumps([[name] for name in names])),
            )
            receipt.granted = {name: HostState(max(0.0, wait), delay) for name, wait, delay in rows}

    def _active_hosts(self, workers: int) -> list[Any]:
        """The hosts that have pending requests, with their owners."""
        return self.db.rows(_ACTIVE_HOSTS, MOST_HOSTS * (workers + 1))

    def _choose(self, receipt: CommitResult) -> list[str]:
        return [name for name, owner in self._active_hosts(1) if owner is None]

    def _load(self, wants: dict[str, list[int]], window: int, receipt: CommitResult, epoch: int) -> None:
        if not wants:
            return
        remembered = "(SELECT value FROM memory m WHERE m.key = coalesce(r.target, r.key))"
        wait = f"CASE r.not_before WHEN 0 THEN 0 ELSE r.not_before - {self.db.now} END"
        columns = f"{_LOADED}, {wait}, {remembered if self._limits.remembers else 'NULL'}, {epoch:d}"
        receipt.loaded = {host: [] for host in wants}
        for row in self.db.best_pending(columns, dumps(list(wants.items())), window):
            receipt.loaded[row[1]].append(QueuedRequest(*row))

    def blame(self, job_id: int) -> tuple[int, QueuedRequest] | None:
        """Count a crash against a pending request. Returns how many it has had, and the request."""
        with self.db.transaction():
            rows = self.db.rows(
                f"""UPDATE requests SET crashes = crashes + 1 WHERE id = ? AND state = 0
                RETURNING crashes, {_LOADED.replace("r.", "")}""",
                job_id,
            )
        return (rows[0][0], QueuedRequest(*rows[0][1:], epoch=self.epoch)) if rows else None  # type: ignore[misc]

    def close_crawl(self, closing: Closing) -> None:
        """Add the records that only the whole crawl can tell, once."""
        with self.db.transaction():
            if not self.db.run("INSERT INTO notes VALUES ('closed', '') ON CONFLICT DO NOTHING"):
                return
            self._others = self.reader.counts(but=self.worker)
            writing = Writing(self.db, self._limits, totals := self.totals())
            complete = "seeded" in self.reader.notes() and not totals.get("capped")
            for key, records in closing(self.reader, complete) if writing.left("items") != 0 else ():
                writing.forget([] if key is None else [key])
                writing.add_records(records)
                writing.counts["items"] += sum(record.channel == ITEMS for record in records)
                if writing.left("items") == 0:
                    break
            own = self._save(writing.counts)
        self._own = own

    def requeue_failures(self) -> int:
        """Make the failed requests pending, and the crawl unfinished. Returns how many there were."""
        with self.db.transaction():
            failed = {
                name: -count for name, count in self.reader.counts().items() if name.startswith("failure:")
            }
            queued = self.db.run(
                """UPDATE requests SET state = 0, not_before = 0, retries = 0, blocked = 0, crashes = 0,
                cause = '', detail = '' WHERE state = 5"""
            )
            if queued:
                self.db.run("DELETE FROM notes WHERE name = 'finished'")
                earlier = self.db.rows("SELECT counts FROM workers WHERE id = 'retry'")
                counts = add_counts(
                    json.loads(earlier[0][0]) if earlier else {}, {**failed, "pending": queued}
                )
                self.db.run(
                    """INSERT INTO workers (id, epoch, counts) VALUES ('retry', 0, ?)
                    ON CONFLICT (id) DO UPDATE SET counts = excluded.counts""",
                    json.dumps(counts),
                )
        return queued

    def close(self) -> None:
        self.db.close()
