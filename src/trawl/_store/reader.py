"""Reading a crawl: for its result, its files, and the commands that look into it."""

from __future__ import annotations

import functools
import heapq
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .._core.errors import StateError
from .._core.request import Request
from .._core.results import Failure
from .._core.serialise import ITEMS, Record
from .counts import Counts
from .database import Database
from .details import unpack
from .keys import fingerprint
from .notes import Notes, PastRun, read_notes
from .protocol import FORGET, FORMAT, Admission, QueuedRequest, Skip, State

# Rows are read a page at a time, and a text longer than _INLINE is read by itself. So memory is bounded.
_RUNS_SEARCHED = 100
_PAGE = 256
_INLINE = 16_384
GONE = (404, 410)
_NOT_LOSSES = ("robots", "url")  # Pages that fail with these causes were never to be fetched.


class Trace(NamedTuple):
    """What became of one request."""

    url: str
    state: State
    depth: int
    parent: str | None
    cause: str
    detail: str
    extra: str


def check_format(name: str, found: int) -> None:
    if found > FORMAT:
        raise StateError(
            f"{name} has format {found}, from a newer trawl; this one reads {FORMAT}. Upgrade trawl."
        )


def read_failure(record: Record) -> Failure:
    """A record that `CrawlReader.failures` gave."""
    assert record.blob is not None
    return Failure(**json.loads(record.text))._with_request(functools.partial(_read_request, record.blob))


def _read_request(stored: bytes) -> Request:
    url, priority, extra = json.loads(stored)
    return unpack(extra).as_request(url, priority)


class CrawlReader:
    """Answers questions about a stored crawl. It changes nothing, and it can read every format."""

    def __init__(self, database: Database) -> None:
        self.db = database

    def notes(self) -> Notes:
        return read_notes(dict(self.db.rows("SELECT name, value FROM notes")))

    def cookies(self) -> dict[str, str]:
        return dict(self.db.rows("SELECT name, value FROM cookies"))

    def counts(self, but: str = "") -> Counts:
        """The counts of all workers, or of all except the worker named `but`."""
        total = Counts()
        for (counts,) in self.db.rows("SELECT counts FROM workers WHERE id <> ?", but):
            total.merge(Counts(json.loads(counts)))
        return total

    def records(self, channel: str = ITEMS, *, skip: int = 0, blobs: bool = True) -> Iterator[Record]:
        """A channel's records in the order of their commits, after the first `skip`."""
        after = 0
        if skip:
            sql = "SELECT seq FROM records WHERE channel = ? ORDER BY seq LIMIT 1 OFFSET ?"
            if not (last_skipped := self.db.rows(sql, channel, skip - 1)):
                return
            after = last_skipped[0][0]
        columns = ("seq", "text", "blob IS NOT NULL")
        for seq, text, has_blob in self._scan("records", columns, "channel = ?", channel, after=after):
            blob = None
            if has_blob and blobs:
                ((blob,),) = self.db.rows("SELECT blob FROM records WHERE seq = ?", seq)
            yield Record(channel, text, blob)

    def failures(self) -> Iterator[Record]:
        """Each failure as JSON. The blob holds its request, for `read_failure`."""
        rows = self._scan("requests", ("id", "detail", "url", "priority"), f"state = {State.FAILED}")
        for request_id, detail, url, priority in rows:
            ((extra,),) = self.db.rows("SELECT extra FROM requests WHERE id = ?", request_id)
            yield Record("failures", detail, json.dumps([url, priority, extra]).encode())

    def histories(self) -> Iterator[tuple[str, str]]:
        """The key and history of every known page, in order of key and with this crawl's changes."""
        return self._histories("")

    def unreached_histories(self) -> Iterator[tuple[str, str]]:
        """Those of `histories` whose page this crawl did not come to, or found to be a redirect."""
        return self._histories(
            f"""AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.key = h.key
            AND r.state IN ({State.DONE}, {State.FAILED}, {State.SKIPPED}))"""
        )

    def _histories(self, condition: str) -> Iterator[tuple[str, str]]:
        def select(table: str, only: str) -> Iterator[Any]:
            return self._scan(f"{table} h", ("key", "value"), f"{only} {condition}", after="")

        if self.db.format == 1:
            return select("memory", "true")
        return heapq.merge(
            select("memory", "NOT EXISTS (SELECT 1 FROM staged_history s WHERE s.key = h.key)"),
            select("staged_history", f"value <> '{FORGET}'"),
        )

    def _scan(
        self, table: str, columns: Sequence[str], where: str, *parameters: Any, after: int | str = 0
    ) -> Iterator[Any]:
        """Rows in bounded memory. `columns` are the table's key, a text of any size, and small values."""
        key, text, *others = columns
        inline = f"CASE WHEN {self.db.length}({text}) <= {_INLINE} THEN {text} END"
        select = f"SELECT {', '.join([key, inline, *others])} FROM {table} WHERE {key} > ? AND {where}"
        while page := self.db.rows(f"{select} ORDER BY {key} LIMIT {_PAGE}", after, *parameters):
            for row in page:
                if row[1] is not None:
                    yield row
                    continue
                for (large,) in self.db.rows(f"SELECT {text} FROM {table} WHERE {key} = ?", row[0]):
                    yield (row[0], large, *row[2:])
            after = page[-1][0]

    def traces(self, url: str) -> list[Trace]:
        """Every request for a URL, whatever its method or session."""
        half = fingerprint(url)[:16]
        rows = self.db.rows(
            """SELECT url, state, depth, parent, cause, detail, extra FROM requests
            WHERE key >= ? AND key < ? ORDER BY id LIMIT 50""",
            half,
            half + "g",
        )
        return [Trace(row[0], State(row[1]), *row[2:]) for row in rows]

    def skip(self, url: str) -> Skip | None:
        rows = self.db.rows("SELECT url, reason, parent FROM skips WHERE key = ?", fingerprint(url))
        return Skip(*rows[0]) if rows else None

    def skips(self, reason: str) -> Iterator[Skip]:
        """The links that were skipped for this reason, and that no other page led to."""
        where = "reason = ? AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.key = s.key)"
        rows = self._scan("skips s", ("key", "url", "parent"), where, reason, after="")
        return (Skip(url, reason, parent) for _, url, parent in rows)

    def page_urls(self) -> Iterator[str]:
        """The URLs of the pages that are done or were still to be fetched, in the order they were found."""
        states = f"{State.DONE}, {State.PENDING}, {State.WAITING}, {State.CAPPED}"
        where = f"state IN ({states}) AND admitted <> {Admission.EXEMPT} AND target IS NULL"
        return (url for _, url in self._scan("requests", ("id", "url"), where))

    def is_claimed(self, key: str) -> bool:
        return bool(self.db.rows("SELECT 1 FROM claims WHERE key = ?", key))

    def beyond_depth(self) -> int:
        """How many URLs only max_depth has kept out of the crawl."""
        sql = "SELECT count(*) FROM skips s WHERE reason = 'depth' AND NOT EXISTS"
        return int(self.db.rows(f"{sql} (SELECT 1 FROM requests r WHERE r.key = s.key)")[0][0])

    def hosts(self) -> dict[str, dict[State, int]]:
        found: dict[str, dict[State, int]] = defaultdict(dict)
        for host, state, count in self.db.rows(
            "SELECT host, state, count(*) FROM requests GROUP BY host, state"
        ):
            found[host][State(state)] = count
        return dict(found)

    def hosts_down(self) -> dict[str, float]:
        """The hosts that are being waited for, each with the seconds since the wait began."""
        if self.db.format == 1:
            return {}
        sql = f"SELECT name, {self.db.now} - down_since FROM hosts WHERE down_since IS NOT NULL"
        if self.db.shared:
            sql += f" AND owner IN (SELECT id FROM workers WHERE expires > {self.db.now})"
        return {host: max(0.0, seconds) for host, seconds in self.db.rows(sql)}

    def settled_pages(self) -> int:
        """How many requests are done or have failed. A redirect and its target count as one."""
        is_done = f"state = {State.DONE} AND target IS NULL AND admitted <> {Admission.EXEMPT}"
        return int(
            self.db.rows(f"SELECT count(*) FROM requests WHERE state = {State.FAILED} OR ({is_done})")[0][0]
        )

    def lost_pages(self) -> tuple[int, int]:
        """How many pages failed on hosts that ever answered, and how many failed or are done there.

        Pages that are gone (404 and 410), forbidden by robots.txt or not valid URLs count in neither number.
        """
        # A redirect that is done has a second row under its target's key, and only that row is counted.
        is_page = f"admitted <> {Admission.EXEMPT}"
        done = dict(
            self.db.rows(
                f"""SELECT host, count(CASE WHEN {is_page} AND target IS NULL THEN 1 END)
                FROM requests WHERE state = {State.DONE} GROUP BY host"""
            )
        )
        answered = set(done)
        if self.db.format > 1:
            answered.update(name for (name,) in self.db.rows("SELECT name FROM hosts WHERE probe <> ''"))
        failed: Counter[str] = Counter()
        columns = ("id", "detail", "host", "cause", is_page)
        for _, detail, host, cause, counts_as_page in self._scan(
            "requests", columns, f"state = {State.FAILED}"
        ):
            robots_unreadable = cause == "robots" and "robots.txt could not be read" in detail
            if (status := json.loads(detail).get("status")) is not None or robots_unreadable:
                answered.add(host)
            if counts_as_page and status not in GONE and (robots_unreadable or cause not in _NOT_LOSSES):
                failed[host] += 1
        lost = sum(count for host, count in failed.items() if host in answered)
        return lost, lost + sum(done.values())

    def unanswered_at_greatest_depth(self) -> int | None:
        """The crawl's greatest depth, if a page there failed without any answer."""
        where = f"state = {State.FAILED} AND depth = (SELECT max(depth) FROM requests)"
        rows = self._scan("requests", ("id", "detail", "depth"), where)
        return next((depth for _, detail, depth in rows if json.loads(detail)["status"] is None), None)

    def missing_items(self) -> int:
        """How many items that earlier good crawls saw have not been seen in this crawl."""
        if self.db.format == 1:
            return 0
        unseen = "NOT EXISTS (SELECT 1 FROM item_keys k WHERE k.key = b.key)"
        return int(self.db.rows(f"SELECT count(*) FROM baseline b WHERE {unseen}")[0][0])

    def runs(self, limit: int) -> list[PastRun]:
        """The last crawls that finished, newest first."""
        return self._runs("", limit)

    def last_good_run(self) -> PastRun | None:
        """The newest crawl before the present one that left nothing unmet, and fetched a start page."""
        before = "NOT EXISTS (SELECT 1 FROM notes WHERE name = 'run' AND value = CAST(runs.id AS TEXT))"
        runs = self._runs(f"WHERE unmet = '[]' AND {before}", _RUNS_SEARCHED)
        return next((run for run in runs if run.counts.starts or run.counts.seen_items), None)

    def _runs(self, where: str, limit: int) -> list[PastRun]:
        if self.db.format == 1:
            return []
        rows = self.db.rows(
            f"SELECT started, ended, reason, unmet, counts FROM runs {where} ORDER BY id DESC LIMIT ?", limit
        )
        return [
            PastRun(started, ended, reason, json.loads(unmet), Counts(json.loads(counts)))
            for started, ended, reason, unmet, counts in rows
        ]

    def first_start_requests(self, count: int) -> list[QueuedRequest]:
        """The first start requests that were queued, whatever has become of them."""
        columns = ("id", "extra", "key", "host", "url", "priority")
        rows = self._scan("requests", columns, "parent IS NULL AND depth = 0")
        requests = (
            QueuedRequest(key, host, url, priority=priority, extra=extra, id=request_id)
            for request_id, extra, key, host, url, priority in rows
        )
        starts = (each for each in requests if not (each.details.redirected_from or each.details.replayed))
        return list(itertools.islice(starts, count))

    def live_workers(self) -> int:
        return int(self.db.rows(f"SELECT count(*) FROM workers WHERE expires > {self.db.now}")[0][0])
