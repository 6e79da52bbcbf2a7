"""The first half of a commit: keeping what visits came to."""

from __future__ import annotations

import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence

import attrs

from .._core.serialise import ITEMS, Record, dumps
from .database import Database
from .protocol import (
    FORGET,
    Commit,
    CommitResult,
    Limits,
    PageResult,
    QueuedRequest,
    Skip,
    State,
    fingerprint,
)

_JOB = "key, host, url, depth:int, priority:int, parent, extra, admitted:int, target, state:int"
_COLUMNS = _JOB.replace(":int", "")
_ROWS_AT_ONCE = 2000


def unique_key(key: str) -> str:
    """A key for a request that dedup must let through, still found under its URL."""
    return key[:16] + secrets.token_hex(8)


class Writing:
    """Lives for one transaction. `counts` gathers what it adds to the crawl's counters."""

    def __init__(self, db: Database, limits: Limits, totals: dict[str, float]) -> None:
        self._db = db
        self._limits = limits
        self._totals = totals
        self.counts: dict[str, float] = defaultdict(int)

    def write(self, batch: Commit, epoch: int, receipt: CommitResult) -> None:
        receipt.kept = kept = self._close(self._current(batch.outcomes, epoch))
        self._insert([*batch.seeds, *(child for outcome in kept for child in outcome.children)])
        for outcome in kept:
            if outcome.onward is not None:
                self._redirect(outcome.onward)
                receipt.stirred |= self._limits.gated
        self._skip([*batch.skips, *(skip for outcome in kept for skip in outcome.skips)])
        self.add_records([record for outcome in kept for record in outcome.records])
        memories = {o.job.target or o.job.key: o.memory for o in kept if o.memory is not None}
        self.put("memory", {key: value for key, value in memories.items() if value != FORGET})
        self.forget(key for key, value in memories.items() if value == FORGET)
        self.put("notes", batch.notes)
        self.put("cookies", batch.cookies)
        if self._limits.max_pages is not None:
            self._admit(batch.admit, receipt)
        receipt.out_of_items = self.left("items") == 0

    def left(self, name: str) -> int | None:
        limit = self._limits.max_pages if name == "pages" else self._limits.max_items
        return None if limit is None else max(0, int(limit - self._totals.get(name, 0) - self.counts[name]))

    def _current(self, outcomes: list[PageResult], epoch: int) -> list[PageResult]:
        """Those from the present lease whose request nothing else has settled."""
        outcomes = [outcome for outcome in outcomes if outcome.job.epoch == epoch]
        if not outcomes:
            return []
        settled = self._db.rows(
            f"""SELECT r.id FROM ({self._db.table("id:int")}) given JOIN requests r ON r.id = given.id
            WHERE r.state <> 0""",
            json.dumps([[outcome.job.id] for outcome in outcomes]),
        )
        ids = {row[0] for row in settled}
        return [outcome for outcome in outcomes if outcome.job.id not in ids]

    def _close(self, outcomes: list[PageResult]) -> list[PageResult]:
        kept, closed = [], []
        own = {outcome.job.key for outcome in outcomes if outcome.state == State.DONE}
        for outcome in outcomes:
            job = outcome.job
            if self.left("items") == 0:
                break
            if outcome.state == State.PENDING:
                self._db.run(
                    f"""UPDATE requests SET retries = ?, blocked = ?, admitted = ?,
                    not_before = {self._db.now} + ? WHERE id = ?""",
                    *(job.retries, job.blocked, int(job.admitted), outcome.wait, job.id),
                )
            else:
                self.counts["pending"] -= 1
                if outcome.state == State.DONE and job.target and (job.target in own or not self._claim(job)):
                    outcome = PageResult(
                        job, State.DUPLICATE, counts=[c for c in outcome.counts if c == "pages"]
                    )
                closed.append([job.id, outcome.state, job.admitted, outcome.cause, outcome.detail])
            if outcome.state == State.FAILED:
                self.counts[f"failure:{outcome.cause}"] += 1
            for name in outcome.counts:
                self.counts[name] += 1
            kept.append(self._within_max_items(outcome))
        if closed:
            self._db.run(
                f"""UPDATE requests SET state = given.state, admitted = given.admitted, cause = given.cause,
                detail = given.detail
                FROM ({self._db.table("id:int, state:int, admitted:int, cause, detail")}) given
                WHERE requests.id = given.id AND requests.state <> 4""",
                dumps(closed),
            )
        return kept

    def _within_max_items(self, outcome: PageResult) -> PageResult:
        items = [record for record in outcome.records if record.channel == ITEMS]
        if (left := self.left("items")) is not None and len(items) > left:
            others = [record for record in outcome.records if record.channel != ITEMS]
            items = items[:left]
            outcome = attrs.evolve(outcome, records=items + others, values=outcome.values[:left])
        self.counts["items"] += len(items)
        return outcome

    def _claim(self, job: QueuedRequest) -> bool:
        """Make the page that a redirect ended at count as done, unless it is already."""
        assert job.target is not None
        rows = self._db.rows("SELECT state, cause FROM requests WHERE key = ?", job.target)
        if not rows:
            done = attrs.evolve(job, key=job.target, target=None, state=State.DONE)
            return self._insert_rows([done]) > 0 or self._claim(job)
        state, cause = rows[0]
        if state == State.DONE:
            return False
        self.counts["pending"] -= state in (State.PENDING, State.WAITING)
        if state == State.FAILED:
            self.counts[f"failure:{cause}"] -= 1
        self._db.run("UPDATE requests SET state = 4, cause = '', detail = '' WHERE key = ?", job.target)
        return True

    def _redirect(self, job: QueuedRequest) -> None:
        """Queue a redirect's next hop so that its page is fetched once, yet a chain may revisit a URL."""
        if job.target is None or job.key != job.target:
            return self._insert([job])
        rows = self._db.rows("SELECT state FROM requests WHERE key = ?", job.key)
        if not rows:
            if self._insert_rows([attrs.evolve(job, target=None)]):
                self.counts["pending"] += 1
                return None
            return self._redirect(job)  # another worker has just queued it
        if rows[0][0] == State.DONE:
            return None
        self._lower([job])
        state = State.PARKED if rows[0][0] in (State.PENDING, State.WAITING) else State.PENDING
        self.counts["pending"] += self._insert_rows([attrs.evolve(job, key=unique_key(job.key), state=state)])
        return None

    def _insert(self, jobs: Sequence[QueuedRequest]) -> None:
        first: dict[str, QueuedRequest] = {}
        for job in jobs:
            if job.depth < first.setdefault(job.key, job).depth:
                first[job.key] = job
        jobs = list(first.values())
        for start in range(0, len(jobs), _ROWS_AT_ONCE):
            self.counts["pending"] += self._insert_rows(jobs[start : start + _ROWS_AT_ONCE])
        self._lower([job for job in jobs if job.state == State.PENDING])

    def _insert_rows(self, jobs: Sequence[QueuedRequest]) -> int:
        rows = [
            (j.key, j.host, j.url, j.depth, j.priority, j.parent, j.extra, j.admitted, j.target, j.state)
            for j in jobs
        ]
        return self._db.insert_requests(_COLUMNS, _JOB, dumps(rows))

    def _lower(self, jobs: Sequence[QueuedRequest]) -> None:
        """A start URL or a redirect may be a shorter way to a request that waits for its depth."""
        if self._limits.gated and jobs:
            self._db.run(
                f"""UPDATE requests SET state = 0, depth = given.depth
                FROM ({self._db.table("key, depth:int")}) given
                WHERE requests.key = given.key AND requests.state + 0 = 1 AND requests.depth > given.depth""",
                dumps([[job.key, job.depth] for job in jobs]),
            )

    def _skip(self, skips: list[Skip]) -> None:
        for offsite in (True, False):
            rows = {fingerprint(s.url): s for s in reversed(skips) if (s.reason == "offsite") == offsite}
            if rows:
                added = self._db.run(
                    f"""INSERT INTO skips SELECT key, url, reason, parent
                    FROM ({self._db.table("key, url, reason, parent")}) given
                    ORDER BY key ON CONFLICT DO NOTHING""",
                    dumps([[key, *skip] for key, skip in rows.items()]),
                )
                self.counts["offsite"] += added if offsite else 0

    def _admit(self, ids: list[int], receipt: CommitResult) -> None:
        """Count pages before they are requested, so that neither a kill nor a fleet can overshoot."""
        receipt.admitted = ids[: self.left("pages")]
        if receipt.admitted:
            self.counts["pages"] += self._db.run(
                f"""UPDATE requests SET admitted = 1 FROM ({self._db.table("id:int")}) given
                WHERE requests.id = given.id AND admitted = 0""",
                json.dumps([[each] for each in receipt.admitted]),
            )
        if self.left("pages") == 0:
            receipt.out_of_pages = True
            for state in (State.PENDING, State.WAITING):
                capped = self._db.run(
                    f"UPDATE requests SET state = 3 WHERE state = {state:d} AND admitted <> 1"
                )
                self.counts["capped"] += capped
                self.counts["pending"] -= capped

    def add_records(self, records: Sequence[Record]) -> None:
        if any(record.blob is not None for record in records):
            self._db.run_many("INSERT INTO records (channel, text, blob) VALUES (?, ?, ?)", records)
        elif records:
            self._db.run(
                f"""INSERT INTO records (channel, text)
                SELECT channel, text FROM ({self._db.table("channel, text")}) given ORDER BY position""",
                dumps([record[:2] for record in records]),
            )

    def put(self, table: str, values: dict[str, str]) -> None:
        if values:
            key = "key" if table == "memory" else "name"
            self._db.run(
                f"""INSERT INTO {table} SELECT name, text FROM ({self._db.table("name, text")}) given
                ORDER BY name ON CONFLICT ({key}) DO UPDATE SET value = excluded.value""",
                dumps(list(values.items())),
            )

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._db.run("DELETE FROM memory WHERE key = ?", key)
