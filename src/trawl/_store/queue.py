"""The table of requests: adding to it, holding requests back, and loading the best ones."""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from .._core.records.counts import Count, Counts
from .._core.records.details import fingerprint, unique_key
from .._core.records.queued import Admission, QueuedRequest, Skip, State
from .._core.serialise import quick_dumps
from .commits import CommitResult, Limits
from .database import Database, json_batches, remaining_wait, run_over, select_over
from .history import once
from .history.pages import HISTORY_OF_REQUEST

_INSERTED = (
    "key, host, url, depth:int, priority:int, parent, extra, admitted:int, target, state:int, once_key"
)
_INSERTED_NAMES = _INSERTED.replace(":int", "")
_inserted_values = operator.attrgetter(*_INSERTED_NAMES.replace("once_key", "once_mark").split(", "))
# The columns of a row `r` that `read_request` takes.
REQUEST_COLUMNS = """r.once_key, r.suspect, r.key, r.host, r.url, r.depth, r.priority, r.parent,
    r.extra, r.admitted, r.target, r.state, r.id, r.retries, r.blocked"""
_WHAT_IS_LEFT = f"""SELECT
    EXISTS (SELECT 1 FROM requests WHERE state = {State.PENDING}),
    EXISTS (SELECT 1 FROM requests WHERE state = {State.WAITING}),
    EXISTS (SELECT 1 FROM requests WHERE state = {State.PARKED}),
    EXISTS (SELECT 1 FROM notes WHERE name = 'seeded')"""


def read_request(row: Sequence[Any]) -> QueuedRequest:
    """`row` has the `REQUEST_COLUMNS`, and may go on with the fields that follow them in a request."""
    request = QueuedRequest(*row[2:])
    request.once, request.once_key = row[0] is not None, row[0]
    request.suspect = bool(row[1])
    return request


class RequestQueue:
    """The queue within one transaction. What it changes in the crawl's counters is added to `counts`."""

    def __init__(self, db: Database, limits: Limits, counts: Counts) -> None:
        self._db = db
        self._limits = limits
        self._counts = counts

    def add(self, requests: Sequence[QueuedRequest]) -> None:
        """Queue the requests whose keys are new, apart from `once` requests that an earlier crawl made."""
        if marked := [request for request in requests if request.once]:
            fetched = self._skip_already_fetched(marked)
            requests = [each for each in requests if not (each.once and each.once_mark in fetched)]
        self._add(requests)

    def _skip_already_fetched(self, requests: Sequence[QueuedRequest]) -> set[str]:
        """Record a skip for each request that has a mark, and return those marks."""
        found = once.already_made(self._db, requests)
        skips = {
            mark: (request.url, request.parent)
            for request in reversed(requests)
            if (mark := request.once_mark) in found
        }
        # The link may have been skipped for another reason on another page, and this reason is the last word.
        first_seen = select_over(
            self._db,
            f"""INSERT INTO skips SELECT key, url, 'once', parent
            FROM ({self._db.table("key, url, parent")}) given ORDER BY key
            ON CONFLICT (key) DO UPDATE SET reason = 'once' WHERE skips.reason <> 'once' RETURNING key""",
            [(mark, *skip) for mark, skip in skips.items()],
        )
        self._counts.add(Count.ALREADY_FETCHED, len(first_seen))
        self._counts.add(Count.ONCE_ITEMS, sum(found[mark] for (mark,) in first_seen))
        return set(found)

    def _add(self, requests: Sequence[QueuedRequest]) -> None:
        shallowest: dict[str, QueuedRequest] = {}
        for request in requests:
            if request.depth < shallowest.setdefault(request.key, request).depth:
                shallowest[request.key] = request
        requests = list(shallowest.values())
        self._counts.add(Count.PENDING, self._insert(requests))
        self.lower_depths([request for request in requests if request.state == State.PENDING])

    def add_redirect(self, hop: QueuedRequest) -> None:
        """Queue a redirect's next hop so that its page is fetched once, though a chain may revisit a URL."""
        if hop.target is None or hop.key != hop.target:
            self._add([hop])
            return
        rows = self._db.rows("SELECT state FROM requests WHERE key = ?", hop.key)
        if not rows:
            if self._insert([attrs.evolve(hop, target=None)]):
                self._counts.add(Count.PENDING)
            else:  # Another worker has just queued it.
                self.add_redirect(hop)
        elif rows[0][0] != State.DONE:
            self.lower_depths([hop])
            state = State.PARKED if rows[0][0] in (State.PENDING, State.WAITING) else State.PENDING
            added = self._insert([attrs.evolve(hop, key=unique_key(hop.key), state=state)])
            self._counts.add(Count.PENDING, added)
        elif hop.once:  # The chain has succeeded, and it needs a row that says so to earn its mark.
            self._insert([attrs.evolve(hop, key=unique_key(hop.key), state=State.DUPLICATE)])

    def claim_target(self, hop: QueuedRequest) -> bool:
        """Mark the page at which a redirect ended as done. Returns False if it was done already."""
        assert hop.target is not None
        rows = self._db.rows("SELECT state, cause FROM requests WHERE key = ?", hop.target)
        if not rows:
            done = attrs.evolve(hop, key=hop.target, target=None, state=State.DONE)
            return self._insert([done]) > 0 or self.claim_target(hop)
        state, cause = rows[0]
        if state == State.DONE:
            return False
        if state in (State.PENDING, State.WAITING):
            self._counts.add(Count.PENDING, -1)
        elif state == State.FAILED:
            self._counts.add_failure(cause, -1)
        self._db.run(
            f"UPDATE requests SET state = {State.DONE}, cause = '', detail = '' WHERE key = ?", hop.target
        )
        return True

    def _insert(self, requests: Sequence[QueuedRequest]) -> int:
        rows = list(map(_inserted_values, requests))
        return sum(self._db.insert_requests(_INSERTED_NAMES, _INSERTED, each) for each in json_batches(rows))

    def lower_depths(self, requests: Sequence[QueuedRequest]) -> None:
        """A start URL or a redirect may be a shorter way to a request that waits for its depth."""
        if self._limits.by_depth and requests:
            # "+ 0" keeps the planner off the index of all waiting requests, so that it looks up the keys.
            run_over(
                self._db,
                f"""UPDATE requests SET state = {State.PENDING}, depth = given.depth
                FROM ({self._db.table("key, depth:int")}) given WHERE requests.key = given.key
                AND requests.state + 0 = {State.WAITING} AND requests.depth > given.depth""",
                [(request.key, request.depth) for request in requests],
            )

    def skip(self, skips: Sequence[Skip]) -> None:
        """Record why links were not followed. The first reason for each URL is kept."""
        offsite = {fingerprint(each.url): each for each in reversed(skips) if each.reason == "offsite"}
        if added := self._insert_skips(offsite):
            self._counts.add(Count.OFFSITE, added)
        self._insert_skips(
            {fingerprint(each.url): each for each in reversed(skips) if each.reason != "offsite"}
        )

    def _insert_skips(self, skips: Mapping[str, Skip]) -> int:
        if not skips:
            return 0
        return run_over(
            self._db,
            f"""INSERT INTO skips SELECT key, url, reason, parent
            FROM ({self._db.table("key, url, reason, parent")}) given ORDER BY key ON CONFLICT DO NOTHING""",
            [(key, *skip) for key, skip in skips.items()],
        )

    def admit(self, ids: Sequence[int]) -> None:
        """Count pages before they are requested, so that neither a kill nor a fleet can pass max_pages."""
        counted = run_over(
            self._db,
            f"""UPDATE requests SET admitted = {Admission.COUNTED} FROM ({self._db.table("id:int")}) given
            WHERE requests.id = given.id AND admitted = {Admission.NOT_YET}""",
            [[each] for each in ids],
        )
        self._counts.add(Count.PAGES, counted)

    def cap(self) -> None:
        """Put aside the requests that max_pages has no room for."""
        for state in (State.PENDING, State.WAITING):
            capped = self._db.run(
                f"""UPDATE requests SET state = {State.CAPPED}
                WHERE state = {state} AND admitted <> {Admission.COUNTED}"""
            )
            self._counts.add(Count.CAPPED, capped)
            self._counts.add(Count.PENDING, -capped)

    def advance(self, result: CommitResult) -> None:
        """Free the requests that need not be held back any longer, and tell `result` what is left."""
        pending, waiting, parked, seeded = self._db.rows(_WHAT_IS_LEFT)[0]
        if parked:
            self._unpark(result, everything=not pending)
            pending, waiting, parked, seeded = self._db.rows(_WHAT_IS_LEFT)[0]
        # The next depth waits for seeding, since an unread start URL could be a shorter way to any page.
        if waiting and seeded and not pending:
            result.queues_changed = pending = True
            self._db.run(
                f"""UPDATE requests SET state = {State.PENDING} WHERE state = {State.WAITING}
                AND depth = (SELECT min(depth) FROM requests WHERE state = {State.WAITING})
                AND NOT EXISTS (SELECT 1 FROM requests WHERE state = {State.PENDING})
                AND NOT EXISTS (SELECT 1 FROM requests WHERE state = {State.PARKED})"""
            )
        result.idle = not pending
        result.drained = not (pending or waiting or parked) and bool(seeded or result.out_of_pages)
        result.seeded = bool(seeded)

    def _unpark(self, result: CommitResult, *, everything: bool) -> None:
        """Settle each parked redirect whose target's own request is not pending any more.

        While there is other work, only the redirects that this commit bears on are looked at.
        """
        target_state = "(SELECT t.state FROM requests t WHERE t.key = requests.target)"
        update = f"""UPDATE requests SET state = CASE {target_state}
            WHEN {State.DONE} THEN {State.DUPLICATE} ELSE {State.PENDING} END WHERE state = {State.PARKED}"""
        settled = f"AND {target_state} <> {State.PENDING} RETURNING state"
        if everything:
            rows = self._db.rows(f"{update} {settled}")
        else:
            touched = [each for page in result.kept for each in (page.request, page.redirect) if each]
            rows = select_over(
                self._db,
                f"{update} AND target IN (SELECT key FROM ({self._db.table('key')}) given) {settled}",
                [[request.target or request.key] for request in touched],
            )
        for (state,) in rows:
            if state == State.DUPLICATE:
                self._counts.add(Count.PENDING, -1)
            else:
                result.queues_changed = True

    def load(self, hosts: Mapping[str, list[int]], window: int, epoch: int) -> dict[str, list[QueuedRequest]]:
        """Each host's best pending requests, leaving out the ids that are given for it."""
        loaded: dict[str, list[QueuedRequest]] = {host: [] for host in hosts}
        if hosts:
            wait = remaining_wait(self._db, "r")
            history = HISTORY_OF_REQUEST if self._limits.keeps_history else "NULL"
            columns = f"{REQUEST_COLUMNS}, {wait}, {history}, {epoch:d}"
            for row in self._db.best_pending(columns, quick_dumps(list(hosts.items())), window):
                request = read_request(row)
                loaded[request.host].append(request)
        return loaded
