"""The store of a replay, which comes to each page by the way that the recorded crawl took."""

from __future__ import annotations

import itertools
import json
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import attrs

from .._core.records.counts import Counts
from .._core.records.queued import PageResult, QueuedRequest
from .._core.serialise import quick_dumps
from .commits import Commit, CommitResult
from .database import Database, run_over, select_over
from .recordings import RecordedPage, way_to
from .store import Store
from .writing import ResultWriter

# The recorded pages come first, then the one that max_items has cut, and then all others.
_RECORDED, _CUT, _OTHER = range(3)
_AT_ONCE = 2000
_TAKE = "DELETE FROM held WHERE {} RETURNING seq, sort, request"
_IS_NEXT = f"""seq IN (
    SELECT seq FROM held WHERE rank = (SELECT min(rank) FROM held) ORDER BY seq LIMIT {_AT_ONCE})"""
_STORED_FIELDS = (
    *("key", "host", "url", "depth", "priority", "parent", "extra"),
    *("admitted", "target", "state", "once", "once_key"),
)
_stored_values = operator.attrgetter(*_STORED_FIELDS)


class ReplayStore(Store):
    """Holds back each request that the recorded crawl did not make in the same way, until no other is left.

    Timing decides which of two links to a page is followed, and with it the page's depth and `meta`. It also
    decides which pages fit under `max_pages`. A replay has another timing, and must give the same items.
    """

    def __init__(self, database: Database, pages: Iterable[RecordedPage], *, holds_starts: bool) -> None:
        """Without `holds_starts`, start requests are never held back, because they may have no end."""
        super().__init__(database)
        self._holds_starts = holds_starts
        self._keys_in_commit: list[str] = []
        rows = ((page.way, _CUT if page.was_cut else _RECORDED, page.digest) for page in pages)
        with database.transaction():
            database.run("CREATE TABLE ways (way TEXT PRIMARY KEY, rank) WITHOUT ROWID")
            database.run(
                "CREATE TABLE held (seq INTEGER PRIMARY KEY, key, sort, rank, request, UNIQUE (key, sort))"
            )
            database.run("CREATE INDEX next_held ON held (rank, seq)")
            given = database.table("way, rank:int, digest")
            while batch := list(itertools.islice(rows, _AT_ONCE)):
                run_over(database, f"INSERT OR REPLACE INTO ways SELECT way, rank FROM ({given})", batch)
                # The replay need not store the items that the recording has. An empty body says so.
                sql = f"INSERT OR IGNORE INTO recorded_bodies SELECT digest, 0, 0, x'' FROM ({given})"
                run_over(database, sql, batch)

    def _apply(self, commit: Commit, result: CommitResult, epoch: int) -> Counts:
        successors = [each for page in commit.results for each in page.successors]
        late = self._late_ranks([*successors, *(commit.seeds if self._holds_starts else ())])
        self._keys_in_commit = [_page_key(each) for each in (*successors, *commit.seeds)]
        if late:
            self._hold(late, commit.results)
            seeds = [each for each in commit.seeds if each not in late]
            commit = attrs.evolve(
                commit, seeds=seeds, results=[_without(each, late) for each in commit.results]
            )
        return super()._apply(commit, result, epoch)

    def _late_ranks(self, requests: Sequence[QueuedRequest]) -> dict[QueuedRequest, int]:
        """The rank of each request that must be held back."""
        ways = {request: way_to(request) for request in requests}
        sql = f"SELECT w.way, w.rank FROM ({self.db.table('way')}) given JOIN ways w ON w.way = given.way"
        recorded = dict(select_over(self.db, sql, [[way] for way in ways.values()]))
        ranks = {request: recorded.get(way, _OTHER) for request, way in ways.items()}
        late = {request: rank for request, rank in ranks.items() if rank != _RECORDED}
        # Once a page is queued, another way to it cannot take its place, but may still lower its depth.
        sql = f"SELECT r.key FROM ({self.db.table('key')}) given JOIN requests r ON r.key = given.key"
        queued = {key for (key,) in select_over(self.db, sql, [[_page_key(each)] for each in late])}
        return {request: rank for request, rank in late.items() if _page_key(request) not in queued}

    def _hold(self, late: Mapping[QueuedRequest, int], pages: Sequence[PageResult]) -> None:
        hops = {page.redirect: page.queued_redirect for page in pages}
        rows = []
        for request, rank in late.items():
            # Of the links to one page at one depth, only one can matter. Every redirect must be settled.
            sort = f"hop {way_to(request)}" if request in hops else f"link {request.depth}"
            stored = quick_dumps(_stored_values(hops.get(request) or request))
            rows.append((_page_key(request), sort, rank, stored))
        run_over(
            self.db,
            f"""INSERT INTO held (key, sort, rank, request) SELECT key, sort, rank, request
            FROM ({self.db.table("key, sort, rank:int, request")}) ORDER BY position
            ON CONFLICT (key, sort) DO UPDATE SET rank = excluded.rank, request = excluded.request
            WHERE excluded.rank < held.rank""",
            rows,
        )

    def _advance(self, writer: ResultWriter, result: CommitResult) -> None:
        is_queued = f"""key IN (SELECT key FROM ({self.db.table("key")}))
            AND EXISTS (SELECT 1 FROM requests r WHERE r.key = held.key)"""
        keys = [[key] for key in self._keys_in_commit]
        _release(select_over(self.db, _TAKE.format(is_queued), keys), writer, result)
        writer.queue.advance(result)
        while result.drained and not result.out_of_items and (rows := self.db.rows(_TAKE.format(_IS_NEXT))):
            _release(rows, writer, result)
            writer.queue.advance(result)


def _page_key(request: QueuedRequest) -> str:
    return request.target or request.key


def _release(rows: list[Any], writer: ResultWriter, result: CommitResult) -> None:
    links, hops = list[QueuedRequest](), list[QueuedRequest]()
    for _, sort, stored in sorted(rows):
        request = QueuedRequest(**dict(zip(_STORED_FIELDS, json.loads(stored), strict=True)))
        (hops if sort.startswith("hop") else links).append(request)
    if rows:
        writer.queue.add(links)
        for hop in hops:
            writer.queue.add_redirect(hop)
        if result.out_of_pages:
            writer.queue.cap()
        result.queues_changed = True


def _without(page: PageResult, late: Collection[QueuedRequest]) -> PageResult:
    if page.redirect in late:
        return attrs.evolve(page, redirect=None)
    children = [child for child in page.children if child not in late]
    if len(children) == len(page.children):
        return page
    # The page by which the recorded crawl came to a link must still report it.
    settled = {each.url for each in children}
    settled.update(skip.url for skip in page.skips if not skip.reason.startswith("params"))
    seen_links = [mark for mark in page.seen_links if mark.partition(" ")[0] in settled]
    return attrs.evolve(page, children=children, seen_links=seen_links)
