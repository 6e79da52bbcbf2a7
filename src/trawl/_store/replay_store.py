"""The store of a replay, which comes to each page by the way that the recorded crawl took."""

from __future__ import annotations

import itertools
import json
import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import attrs

from .._core.records.queued import PageResult, QueuedRequest, State
from .._core.serialise import quick_dumps
from .commits import Commit, CommitResult
from .database import Database, run_over, select_over
from .recordings import RecordedPage, way_to
from .store import Store
from .writing import ResultWriter

# The recorded pages come first, then the one that max_items has cut, and then all others. A redirect that
# came second to its URL waits for the first request, which it would otherwise turn into a duplicate.
_RECORDED, _SECOND, _CUT, _OTHER = range(4)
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
        rows = ((page.way, _rank_of(page), page.was_refused, page.digest) for page in pages)
        with database.transaction():
            database.run("CREATE TABLE ways (way TEXT PRIMARY KEY, rank, was_refused) WITHOUT ROWID")
            database.run(
                "CREATE TABLE held (seq INTEGER PRIMARY KEY, key, sort, rank, request, UNIQUE (key, sort))"
            )
            database.run("CREATE INDEX next_held ON held (rank, seq)")
            given = database.table("way, rank:int, was_refused:int, digest")
            while batch := list(itertools.islice(rows, _AT_ONCE)):
                sql = f"INSERT OR REPLACE INTO ways SELECT way, rank, was_refused FROM ({given})"
                run_over(database, sql, batch)
                # The replay need not store the items that the recording has. An empty body says so.
                sql = f"INSERT OR IGNORE INTO recorded_bodies SELECT digest, 0, 0, x'' FROM ({given})"
                run_over(database, sql, batch)

    def _write(self, writer: ResultWriter, commit: Commit, epoch: int, result: CommitResult) -> None:
        successors = [each for page in commit.results for each in page.successors]
        recorded = self._match_with_recorded([*successors, *commit.seeds])
        late = self._late_ranks([*successors, *(commit.seeds if self._holds_starts else ())], recorded)
        writer.write(_commit_without(commit, late), epoch, result)
        self._hold(late, commit.results, result.kept)
        keys = [[_page_key(each)] for each in (*successors, *commit.seeds)]
        self._release_for_queued_pages(keys, writer, result)

    def _advance(self, writer: ResultWriter, result: CommitResult) -> None:
        writer.queue.advance(result)
        while result.drained and not result.out_of_items and (rows := self.db.rows(_TAKE.format(_IS_NEXT))):
            _release(rows, writer, result)
            writer.queue.advance(result)

    def _match_with_recorded(self, requests: Sequence[QueuedRequest]) -> dict[QueuedRequest, int]:
        """The rank of each request that the recorded crawl made in the same way.

        A page that was refused unsent took no place under max_pages. It must take none now either, although
        the replay may learn of the refusal only from the page's answer. So it is marked as counted already.
        """
        ways = {request: way_to(request) for request in requests}
        sql = f"SELECT w.* FROM ({self.db.table('way')}) given JOIN ways w ON w.way = given.way"
        rows = {way: rest for way, *rest in select_over(self.db, sql, [[way] for way in ways.values()])}
        ranks = {}
        for request, way in ways.items():
            if way in rows:
                rank, was_refused = rows[way]
                # A redirect with a key of its own cannot take the first request's place, and need not wait.
                is_rival = request.key == request.target
                ranks[request] = _RECORDED if rank == _SECOND and not is_rival else rank
                if was_refused:
                    request.admit()
        return ranks

    def _late_ranks(
        self, requests: Sequence[QueuedRequest], recorded: Mapping[QueuedRequest, int]
    ) -> dict[QueuedRequest, int]:
        """The rank of each request that must be held back."""
        ranks = {request: recorded.get(request, _OTHER) for request in requests}
        late = {request: rank for request, rank in ranks.items() if rank != _RECORDED}
        # A link cannot take the place of a queued page. If it were held, every later page would report it
        # again. A redirect can take that place, if the page's own request fails.
        links = [each for each in late if each.target is None]
        sql = f"SELECT r.key FROM ({self.db.table('key')}) given JOIN requests r ON r.key = given.key"
        queued = {key for (key,) in select_over(self.db, sql, [[each.key] for each in links])}
        return {
            request: rank for request, rank in late.items() if request.target or request.key not in queued
        }

    def _hold(
        self, late: Mapping[QueuedRequest, int], pages: Sequence[PageResult], kept: Sequence[PageResult]
    ) -> None:
        """A result that the store has dropped, such as a second way to one page, leads to no request."""
        counting = {page.request for page in kept if page.state != State.DUPLICATE}
        dropped = {each for page in pages if page.request not in counting for each in page.successors}
        hops = {page.redirect: page.queued_redirect for page in pages}
        rows = []
        for request, rank in late.items():
            if request in dropped:
                continue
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

    def _release_for_queued_pages(
        self, keys: list[list[str]], writer: ResultWriter, result: CommitResult
    ) -> None:
        """Release the held requests for those of these pages that are now queued.

        A link is then a duplicate, and a redirect that came second in the recording comes second again. Any
        other redirect could still take the page's place, so it stays held and only lowers the page's depth.
        """
        is_queued = f"""key IN (SELECT key FROM ({self.db.table("key")}))
            AND EXISTS (SELECT 1 FROM requests r WHERE r.key = held.key)"""
        may_go = f"{is_queued} AND (sort LIKE 'link%' OR rank = {_SECOND})"
        _release(select_over(self.db, _TAKE.format(may_go), keys), writer, result)
        if hops := select_over(self.db, f"SELECT request FROM held WHERE {is_queued}", keys):
            writer.queue.lower_depths([_request_in(stored) for (stored,) in hops])
            result.queues_changed = True


def _rank_of(page: RecordedPage) -> int:
    if page.was_cut:
        return _CUT
    return _SECOND if page.came_second else _RECORDED


def _request_in(stored: str) -> QueuedRequest:
    return QueuedRequest(**dict(zip(_STORED_FIELDS, json.loads(stored), strict=True)))


def _page_key(request: QueuedRequest) -> str:
    return request.target or request.key


def _release(rows: list[Any], writer: ResultWriter, result: CommitResult) -> None:
    links, hops = list[QueuedRequest](), list[QueuedRequest]()
    for _, sort, stored in sorted(rows):
        (hops if sort.startswith("hop") else links).append(_request_in(stored))
    if rows:
        writer.queue.add(links)
        for hop in hops:
            writer.queue.add_redirect(hop)
        if result.out_of_pages:
            writer.queue.cap()
        result.queues_changed = True


def _commit_without(commit: Commit, late: Collection[QueuedRequest]) -> Commit:
    if not late:
        return commit
    seeds = [each for each in commit.seeds if each not in late]
    return attrs.evolve(commit, seeds=seeds, results=[_page_without(each, late) for each in commit.results])


def _page_without(page: PageResult, late: Collection[QueuedRequest]) -> PageResult:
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
