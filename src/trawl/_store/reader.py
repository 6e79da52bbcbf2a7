"""Reading a crawl: for its result, its files, and the commands that look into it."""

from __future__ import annotations

import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .._core.records.counts import Counts
from .._core.records.details import fingerprint, unpack
from .._core.records.queued import Admission, QueuedRequest, Skip, State
from .._core.request import Request
from .._core.results import Failure
from .._core.serialise import ITEMS, Record
from .counters import Counters, read_counters
from .database import Database, key_range, scan
from .notes import Notes, read_notes
from .queue import REQUEST_COLUMNS, read_request

_ROWS_AT_ONCE = 2000


class Trace(NamedTuple):
    """What became of one request."""

    url: str
    state: State
    depth: int
    parent: str | None
    cause: str
    detail: str
    extra: str


def read_failure(record: Record) -> Failure:
    """A record that `CrawlReader.failures` gave."""
    assert record.blob is not None
    return Failure(**json.loads(record.text))._with_request(functools.partial(_read_request, record.blob))


def _read_request(stored: bytes) -> Request:
    url, priority, extra = json.loads(stored)
    return unpack(extra).as_request(url, priority)


class CrawlReader:
    """Answers questions about a stored crawl. It changes nothing."""

    def __init__(self, database: Database) -> None:
        self.db = database

    def notes(self) -> Notes:
        return read_notes(self.db)

    def cookies(self) -> dict[str, str]:
        return dict(self.db.rows("SELECT name, value FROM cookies"))

    def counts(self, but: str = "") -> Counts:
        """The counts of all workers, or of all except the worker named `but`."""
        total = Counts()
        for (counts,) in self.db.rows("SELECT counts FROM workers WHERE id <> ?", but):
            total.merge(Counts(json.loads(counts)))
        return total

    def counters(self) -> Counters:
        """The spider's own counters, summed over all workers."""
        return read_counters(self.db)

    def records(
        self, channel: str = ITEMS, *, skip: int = 0, blobs: bool = True, worker: str = ""
    ) -> Iterator[Record]:
        """A channel's records in the order of their commits, after the first `skip`.

        With `worker`, they are only those that this worker of a fleet has committed.
        """
        where, parameters = "channel = ?", [channel]
        if worker:
            where, parameters = "channel = ? AND worker = ?", [channel, worker]
        after = 0
        if skip:
            sql = f"SELECT seq FROM records WHERE {where} ORDER BY seq LIMIT 1 OFFSET ?"
            if not (last_skipped := self.db.rows(sql, *parameters, skip - 1)):
                return
            after = last_skipped[0][0]
        columns = ("seq", "text", "blob IS NOT NULL")
        for seq, text, has_blob in scan(self.db, "records", columns, where, *parameters, after=after):
            blob = None
            if has_blob and blobs:
                ((blob,),) = self.db.rows("SELECT blob FROM records WHERE seq = ?", seq)
            yield Record(channel, text, blob)

    def failures(self) -> Iterator[Record]:
        """Each failure as JSON. The blob holds its request, for `read_failure`."""
        rows = scan(self.db, "requests", ("id", "detail", "url", "priority"), f"state = {State.FAILED}")
        for request_id, detail, url, priority in rows:
            ((extra,),) = self.db.rows("SELECT extra FROM requests WHERE id = ?", request_id)
            yield Record("failures", detail, json.dumps([url, priority, extra]).encode())

    def traces(self, url: str) -> list[Trace]:
        """Every request for a URL, whatever its method or session."""
        rows = self.db.rows(
            """SELECT url, state, depth, parent, cause, detail, extra FROM requests
            WHERE key >= ? AND key < ? ORDER BY id LIMIT 50""",
            *key_range(fingerprint(url)),
        )
        return [Trace(row[0], State(row[1]), *row[2:]) for row in rows]

    def requests_for(self, url: str) -> list[QueuedRequest]:
        """The first requests for a URL, whatever their method or session."""
        sql = f"SELECT {REQUEST_COLUMNS} FROM requests r WHERE key >= ? AND key < ? ORDER BY id LIMIT 1000"
        return list(map(read_request, self.db.rows(sql, *key_range(fingerprint(url)))))

    def request(self, number: int) -> QueuedRequest | None:
        sql = f"SELECT {REQUEST_COLUMNS} FROM requests r WHERE id = ?"
        return next(map(read_request, self.db.rows(sql, number)), None)

    def skip(self, url: str) -> Skip | None:
        rows = self.db.rows("SELECT url, reason, parent FROM skips WHERE key = ?", fingerprint(url))
        return Skip(*rows[0]) if rows else None

    def skips(self, reason: str) -> Iterator[Skip]:
        """The links that were skipped for this reason, and that no other page led to."""
        where = "reason = ? AND NOT EXISTS (SELECT 1 FROM requests r WHERE r.key = s.key)"
        rows = scan(self.db, "skips s", ("key", "url", "parent"), where, reason, after="")
        return (Skip(url, reason, parent) for _, url, parent in rows)

    def page_urls(self) -> Iterator[str]:
        """The URLs of the pages that are done or were still to be fetched, in the order they were found."""
        states = f"{State.DONE}, {State.PENDING}, {State.WAITING}, {State.CAPPED}"
        where = f"state IN ({states}) AND admitted <> {Admission.EXEMPT} AND target IS NULL"
        return (url for _, url in scan(self.db, "requests", ("id", "url"), where))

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
        sql = f"SELECT name, {self.db.now} - down_since FROM hosts WHERE down_since IS NOT NULL"
        if self.db.shared:
            sql += f" AND owner IN (SELECT id FROM workers WHERE expires > {self.db.now})"
        return {host: max(0.0, seconds) for host, seconds in self.db.rows(sql)}

    def pages_done(self) -> dict[str, int]:
        """How many pages have been read on each host. A redirect and its target count as one."""
        is_page = f"state = {State.DONE} AND target IS NULL AND admitted <> {Admission.EXEMPT}"
        return dict(self.db.rows(f"SELECT host, count(*) FROM requests WHERE {is_page} GROUP BY host"))

    def last_url(self, state: State, cause: str | None = None) -> str | None:
        """The URL of the last request that has ended in this way."""
        sql = f"""SELECT url FROM requests WHERE state = {state} AND cause = coalesce(?, cause)
            ORDER BY id DESC LIMIT 1"""
        return next((url for (url,) in self.db.rows(sql, cause)), None)

    def deepest_urls(self) -> list[str]:
        """The page that was reached last, and the one that led to it. A listing has ended at one of them."""
        sql = f"""SELECT url, parent FROM requests WHERE state = {State.DONE}
            ORDER BY depth DESC, id DESC LIMIT 1"""
        return [url for row in self.db.rows(sql) for url in row if url is not None]

    def has_skips(self) -> bool:
        return bool(self.db.rows("SELECT 1 FROM skips LIMIT 1"))

    def has_requests(self, state: State | None = None) -> bool:
        condition = "true" if state is None else f"state = {state}"
        return bool(self.db.rows(f"SELECT 1 FROM requests WHERE {condition} LIMIT 1"))

    def settled_requests(self) -> Iterator[tuple[str, str | None, str]]:
        """The URL, parent and details of each request that is done or has failed, children first."""
        is_settled = f"(state = {State.FAILED} OR (state = {State.DONE} AND target IS NULL))"
        sql = f"""SELECT id, url, parent, extra FROM requests WHERE id < ? AND {is_settled}
            ORDER BY id DESC LIMIT ?"""
        before = 2**62
        while rows := self.db.rows(sql, before, _ROWS_AT_ONCE):
            yield from ((url, parent, extra) for _, url, parent, extra in rows)
            before = rows[-1][0]

    def last_run(self) -> float | None:
        """The wall time at which a run last worked on the crawl."""
        last: float | None = self.db.rows("SELECT max(last_run) FROM workers")[0][0]
        return last

    def has_lost_data(self) -> bool:
        """Whether a spider has gathered data that a new process would not have."""
        return bool(self.db.rows("SELECT 1 FROM workers WHERE lost_data <> '{}'"))

    def crawl_id(self, job: int | None, crawl_id: str | None) -> tuple[bool, list[str] | None]:
        """Whether the stored crawl has this id, and what was unmet if an earlier crawl had it."""
        for (unmet,) in self.db.rows("SELECT unmet FROM crawl_ids WHERE job = ? AND id = ?", job, crawl_id):
            return unmet is None, json.loads(unmet or "null")
        return False, None

    def first_start_requests(self, count: int) -> list[QueuedRequest]:
        """The first start requests that were queued, whatever has become of them."""
        columns = ("id", "extra", "key", "host", "url", "priority")
        rows = scan(self.db, "requests", columns, "parent IS NULL AND depth = 0")
        requests = (
            QueuedRequest(key, host, url, priority=priority, extra=extra, id=request_id)
            for request_id, extra, key, host, url, priority in rows
        )
        starts = (each for each in requests if not (each.details.redirected_from or each.details.replayed))
        return list(itertools.islice(starts, count))

    def live_workers(self) -> int:
        return int(self.db.rows(f"SELECT count(*) FROM workers WHERE expires > {self.db.now}")[0][0])
