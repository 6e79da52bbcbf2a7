"""The first half of a commit: keeping what visits came to."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

import attrs

from .._core.serialise import ITEMS, Record, dumps
from .counts import Count, Counts
from .database import Database
from .keys import fingerprint, unique_key
from .protocol import (
    FORGET,
    Admission,
    Commit,
    CommitResult,
    Limits,
    PageResult,
    QueuedRequest,
    Skip,
    State,
)

_REQUEST = "key, host, url, depth:int, priority:int, parent, extra, admitted:int, target, state:int"
_COLUMNS = _REQUEST.replace(":int", "")
_ROWS_AT_ONCE = 2000


class Writing:
    """Lives for one transaction. `counts` gathers what it adds to the crawl's counters."""

    def __init__(self, db: Database, limits: Limits, totals: Counts) -> None:
        self._db = db
        self._limits = limits
        self._totals = totals
        self.counts = Counts()

    def write(self, commit: Commit, epoch: int, result: CommitResult) -> None:
        result.kept = kept = self._close(self._current(commit.results, epoch))
        self._insert([*commit.seeds, *(child for page in kept for child in page.children)])
        for page in kept:
            if page.redirect is not None:
                self._redirect(page.redirect)
                result.queues_changed |= self._limits.by_depth
        self._skip([*commit.skips, *(skip for page in kept for skip in page.skips)])
        self.add_records([record for page in kept for record in page.records])
        histories = {o.request.target or o.request.key: o.history for o in kept if o.history is not None}
        self.put("memory", {key: value for key, value in histories.items() if value != FORGET})
        self.forget(key for key, value in histories.items() if value == FORGET)
        notes = {
            "seeded": "" if commit.seeded else None,
            "login": commit.login,
            "delivered": commit.delivered,
        }
        self.put("notes", {name: str(value) for name, value in notes.items() if value is not None})
        self.put("cookies", commit.cookies)
        if self._limits.max_pages is not None:
            self._admit(commit.admit, result)
        result.out_of_items = self.items_left() == 0

    def pages_left(self) -> int | None:
        limit = self._limits.max_pages
        return None if limit is None else max(0, limit - self._totals.pages - self.counts.pages)

    def items_left(self) -> int | None:
        limit = self._limits.max_items
        return None if limit is None else max(0, limit - self._totals.items - self.counts.items)

    def _current(self, pages: list[PageResult], epoch: int) -> list[PageResult]:
        """Those from the present lease whose request nothing else has settled."""
        pages = [page for page in pages if page.request.epoch == epoch]
        if not pages:
            return []
        settled = self._db.rows(
            f"""SELECT r.id FROM ({self._db.table("id:int")}) given JOIN requests r ON r.id = given.id
            WHERE r.state <> {State.PENDING}""",
            json.dumps([[page.request.id] for page in pages]),
        )
        ids = {row[0] for row in settled}
        return [page for page in pages if page.request.id not in ids]

    def _close(self, pages: list[PageResult]) -> list[PageResult]:
        kept, closed = [], []
        own = {page.request.key for page in pages if page.state == State.DONE}
        for page in pages:
            request = page.request
            if self.items_left() == 0:
                break
            if page.state == State.PENDING:
                self._db.run(
                    f"""UPDATE requests SET retries = ?, blocked = ?, admitted = ?,
                    not_before = {self._db.now} + ? WHERE id = ?""",
                    *(request.retries, request.blocked, int(request.admitted), page.wait, request.id),
                )
            else:
                self.counts.add(Count.PENDING, -(1))
                if (
                    page.state == State.DONE
                    and request.target
                    and (request.target in own or not self._claim(request))
                ):
                    page = PageResult(
                        request, State.DUPLICATE, counts=Counts({Count.PAGES: page.counts.pages})
                    )
                closed.append([request.id, page.state, request.admitted, page.cause, page.detail])
            if page.state == State.FAILED:
                self.counts.add_failure(page.cause)
            self.counts.merge(page.counts)
            kept.append(self._within_max_items(page))
        if closed:
            self._db.run(
                f"""UPDATE requests SET state = given.state, admitted = given.admitted, cause = given.cause,
                detail = given.detail
                FROM ({self._db.table("id:int, state:int, admitted:int, cause, detail")}) given
                WHERE requests.id = given.id AND requests.state <> {State.DONE}""",
                dumps(closed),
            )
        return kept

    def _within_max_items(self, page: PageResult) -> PageResult:
        items = [record for record in page.records if record.channel == ITEMS]
        if (left := self.items_left()) is not None and len(items) > left:
            others = [record for record in page.records if record.channel != ITEMS]
            items = items[:left]
            page = attrs.evolve(page, records=items + others, items=page.items[:left])
        self.counts.add(Count.ITEMS, len(items))
        return page

    def _claim(self, request: QueuedRequest) -> bool:
        """Make the page that a redirect ended at count as done, unless it is already."""
        assert request.target is not None
        rows = self._db.rows("SELECT state, cause FROM requests WHERE key = ?", request.target)
        if not rows:
            done = attrs.evolve(request, key=request.target, target=None, state=State.DONE)
            return self._insert_rows([done]) > 0 or self._claim(request)
        state, cause = rows[0]
        if state == State.DONE:
            return False
        self.counts.add(Count.PENDING, -(state in (State.PENDING, State.WAITING)))
        if state == State.FAILED:
            self.counts.add_failure(cause, -1)
        self._db.run(
            f"UPDATE requests SET state = {State.DONE}, cause = '', detail = '' WHERE key = ?", request.target
        )
        return True

    def _redirect(self, request: QueuedRequest) -> None:
        """Queue a redirect's next hop so that its page is fetched once, yet a chain may revisit a URL."""
        if request.target is None or request.key != request.target:
            return self._insert([request])
        rows = self._db.rows("SELECT state FROM requests WHERE key = ?", request.key)
        if not rows:
            if self._insert_rows([attrs.evolve(request, target=None)]):
                self.counts.add(Count.PENDING, 1)
                return None
            return self._redirect(request)  # another worker has just queued it
        if rows[0][0] == State.DONE:
            return None
        self._lower([request])
        state = State.PARKED if rows[0][0] in (State.PENDING, State.WAITING) else State.PENDING
        self.counts.add(
            Count.PENDING,
            self._insert_rows([attrs.evolve(request, key=unique_key(request.key), state=state)]),
        )
        return None

    def _insert(self, requests: Sequence[QueuedRequest]) -> None:
        first: dict[str, QueuedRequest] = {}
        for request in requests:
            if request.depth < first.setdefault(request.key, request).depth:
                first[request.key] = request
        requests = list(first.values())
        for start in range(0, len(requests), _ROWS_AT_ONCE):
            self.counts.add(Count.PENDING, self._insert_rows(requests[start : start + _ROWS_AT_ONCE]))
        self._lower([request for request in requests if request.state == State.PENDING])

    def _insert_rows(self, requests: Sequence[QueuedRequest]) -> int:
        rows = [
            (j.key, j.host, j.url, j.depth, j.priority, j.parent, j.extra, j.admitted, j.target, j.state)
            for j in requests
        ]
        return self._db.insert_requests(_COLUMNS, _REQUEST, dumps(rows))

    def _lower(self, requests: Sequence[QueuedRequest]) -> None:
        """A start URL or a redirect may be a shorter way to a request that waits for its depth."""
        if self._limits.by_depth and requests:
            self._db.run(
                f"""UPDATE requests SET state = {State.PENDING}, depth = given.depth
                FROM ({self._db.table("key, depth:int")}) given
                WHERE requests.key = given.key AND requests.state + 0 = {State.WAITING} AND requests.depth > given.depth""",
                dumps([[request.key, request.depth] for request in requests]),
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
                self.counts.add(Count.OFFSITE, added if offsite else 0)

    def _admit(self, ids: list[int], result: CommitResult) -> None:
        """Count pages before they are requested, so that neither a kill nor a fleet can overshoot."""
        result.admitted = ids[: self.pages_left()]
        if result.admitted:
            counted = self._db.run(
                f"""UPDATE requests SET admitted = {Admission.COUNTED} FROM ({self._db.table("id:int")}) given
                WHERE requests.id = given.id AND admitted = {Admission.NOT_YET}""",
                json.dumps([[each] for each in result.admitted]),
            )
            self.counts.add(Count.PAGES, counted)
        if self.pages_left() == 0:
            result.out_of_pages = True
            for state in (State.PENDING, State.WAITING):
                capped = self._db.run(
                    f"UPDATE requests SET state = {State.CAPPED} WHERE state = {state:d} AND admitted <> {Admission.COUNTED}"
                )
                self.counts.add(Count.CAPPED, capped)
                self.counts.add(Count.PENDING, -(capped))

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
