"""A crawl that several workers share. Each leases hosts, and PostgreSQL does the coordinating."""

from __future__ import annotations

import contextlib
import logging
import math
import secrets
import time
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..._core import urls
from ..._core.errors import StateError
from ..._core.records.counts import Counts
from ..._core.records.queued import State
from ..commits import SEEDING, Commit, CommitResult, Limits, SpiderData, UnavailableError
from ..crashes import MOST_FLEET_CRASHES, count_crash, mark_suspects
from ..hosts import ACTIVE_HOSTS
from ..store import MOST_HOSTS, Store
from ..writing import ResultWriter
from .connection import ConflictError, PostgresDatabase
from .heartbeat import LEASE, Heartbeat, News, Renewal, safe_until
from .senders import Senders
from .stand_in import StandIn

_MOST_CONFLICTS = 20  # in one commit
_SHARE_LASTS = 2.0  # seconds
_START_LEAD = 0.02  # seconds for a reserved start to reach the scheduler


log = logging.getLogger("trawl")


class _InDoubt(NamedTuple):
    """A transaction that may have been committed although the answer never came."""

    commit: Commit
    result: CommitResult
    own: Counts  # this worker's counts after the transaction
    epoch: int


def fair_share(held: Mapping[str, int], free: int, me: str) -> tuple[int, int]:
    """How many free hosts the worker `me` should take, and how many of its own it should give up.

    `held` is each live worker's number of busy hosts. The aim is that no two numbers differ by more than one.
    """
    total, mine = sum(held.values()) + free, held[me]
    least, most = total // len(held), math.ceil(total / len(held))
    owed = sum(max(0, least - count) for worker, count in held.items() if worker != me)
    take = max(0, min(most - mine, max(least - mine, free - owed)))
    return take, max(mine - most, int(mine > least and owed > free))


class SharedStore(Store):
    """One worker's connection to a crawl in PostgreSQL.

    A worker's row in `workers` is its lease on all the hosts that it holds. Other workers end a lease that
    has lapsed. Each commit first locks and checks its own lease, so a worker that has lost its hosts commits
    nothing for them.
    """

    db: PostgresDatabase

    def __init__(self, address: str, name: str) -> None:
        super().__init__(PostgresDatabase(address, name, writes=True), f"trawl_{secrets.token_hex(8)}")
        self._address = address
        self._stand_in = StandIn()
        self._senders = Senders(self.db, self.worker)
        self._is_alone = False  # No other worker was connected when this one started.
        self._number = 0  # how many commits this worker has made
        self._in_doubt: _InDoubt | None = None
        self._round_trip = 0.0
        self._hosts_left_free = False  # The present commit saw free hosts that are other workers' share.
        self._share: deque[str] = deque()  # free hosts to take as soon as there is room
        self._share_expires = 0.0

    @contextlib.contextmanager
    def starting(self) -> Iterator[bool]:
        with self.db.transaction():
            self.db.exclude_starters()
            self._is_alone = self.db.has_no_workers()
            yield self._is_alone
            self.db.announce_worker()

    def join(self, limits: Limits) -> SpiderData:
        """A worker has its own `state`, and takes over that of one worker that has left."""
        super().join(limits)
        has_left = "true" if self._is_alone else f"coalesce(expires, 0) < {self.db.now}"
        with self.db.transaction():
            for worker, *stored in self.db.rows(
                f"""SELECT id, state, lost_data FROM workers WHERE (state <> '{{}}' OR lost_data <> '{{}}')
                AND {has_left} ORDER BY last_run DESC LIMIT 1 FOR UPDATE SKIP LOCKED"""
            ):
                self.db.run("UPDATE workers SET state = NULL, lost_data = NULL WHERE id = ?", worker)
                self._save_spider_data(data := SpiderData(*stored))
                return data
        return SpiderData()

    def check_not_discarded(self) -> None:
        if not self.db.rows("SELECT 1 FROM workers WHERE id = ?", self.worker):
            raise StateError(f"The crawl in {self.db.name} was discarded while this worker was away.")

    def _join(self) -> int:
        epoch = super()._join()
        self._senders.take_from(self.worker)
        self.db.run(f"UPDATE workers SET expires = {self.db.now} + {LEASE} WHERE id = ?", self.worker)
        # A lease can only be this long if the server's clock was set back.
        self.db.run(
            f"""UPDATE workers SET expires = {self.db.now} + {LEASE} WHERE id IN (
                SELECT id FROM workers WHERE expires > {self.db.now} + {LEASE} FOR UPDATE SKIP LOCKED)"""
        )
        self._tell_all()
        return epoch

    async def watch(self, on_renewal: Renewal, on_news: News) -> None:
        """Keep renewing the lease and listening to other workers, until cancelled."""
        await Heartbeat(self._address, self.db, self.worker, self._stand_in).run(on_renewal, on_news)

    def kept_until(self, epoch: int) -> float:
        """Until when the stand-in's renewals make it safe to fetch in this epoch, by time.monotonic."""
        renewed_epoch, renewed_at = self._stand_in.last_renewal()
        return safe_until(renewed_at) if renewed_epoch == epoch else -math.inf

    def commit(self, commit: Commit) -> CommitResult:
        while True:
            before = self._stand_in.last_renewal()
            try:
                return self._commit_despite_conflicts(commit)
            except UnavailableError:
                # The server hangs up on a transaction that a callback with the GIL has kept silent. If the
                # stand-in has reached the server meanwhile, this is no outage.
                if self._stand_in.last_renewal() == before:
                    raise

    def _commit_despite_conflicts(self, commit: Commit) -> CommitResult:
        for attempt in range(_MOST_CONFLICTS):
            try:
                done = self._already_committed(commit) or self._commit(commit)
                break
            except StateError as error:
                self._share.clear()  # The hosts that were taken from it may not have been granted.
                if not isinstance(error, ConflictError) or attempt + 1 == _MOST_CONFLICTS:
                    raise
        if commit.reserve_gap:
            done.result.reserved_start = self._reserve_start(commit.reserve_gap)
        self._own, self.epoch, self._in_doubt = done.own, done.epoch, None
        self._number += 1
        done.result.counts = self.totals()
        return done.result

    def _already_committed(self, commit: Commit) -> _InDoubt | None:
        """If this commit was tried before and its answer was lost, find out whether it went through."""
        if self._in_doubt is None or self._in_doubt.commit is not commit:
            return None
        rows = self.db.rows("SELECT commits FROM workers WHERE id = ? FOR UPDATE", self.worker)
        return self._in_doubt if rows == [(self._number + 1,)] else None

    def _commit(self, commit: Commit) -> _InDoubt:
        db, result, epoch = self.db, CommitResult(), self.epoch
        fence = "UPDATE workers SET commits = ? WHERE id = ? AND epoch = ? AND expires IS NOT NULL"
        with db.transaction():
            if not db.run(fence, self._number + 1, self.worker, epoch):
                self.check_not_discarded()
                result.lease_lost, epoch = True, self._join()
                db.run(fence, self._number + 1, self.worker, epoch)
            limited = self._limits.max_pages is not None or self._limits.max_items is not None
            if limited:  # To keep a limit exactly, workers must commit in turn.
                db.run("SELECT 1 FROM notes WHERE name = 'identity' FOR UPDATE")
            if limited or commit.find_hosts or not commit.results:
                self._others = self.reader.counts(but=self.worker)
            self._hosts_left_free = False
            own = self._apply(commit, result, epoch)
            self._spread_news(commit, result)
            self._senders.exchange(commit, result)
            self._in_doubt = _InDoubt(commit, result, own, epoch)
        return self._in_doubt

    def mark_running(self, request_id: int) -> None:
        """Record that this worker is about to run a suspect request's callback, or with 0 that it has ended.

        If the worker's lease lapses in between, that counts as a crash of the request.
        """
        self.db.run(
            "UPDATE workers SET running = ? WHERE id = ? AND epoch = ? AND expires IS NOT NULL",
            request_id,
            self.worker,
            self.epoch,
        )

    def _take_over_lapsed_leases(self, writer: ResultWriter) -> None:
        db = self.db
        # A worker whose row is locked is in the middle of a commit, so it is alive.
        lapsed = db.rows(
            f"SELECT id, running FROM workers WHERE expires < {db.now} AND id <> ? FOR UPDATE SKIP LOCKED",
            self.worker,
        )
        for worker, running in lapsed:
            db.run("UPDATE workers SET expires = NULL, running = 0 WHERE id = ?", worker)
            self._senders.take_from(worker)
            mark_suspects(db, self._hosts.take_from(worker))
            event = "A worker died or froze"
            if running and (
                failure := count_crash(db, writer, running, limit=MOST_FLEET_CRASHES, event=event)
            ):
                log.error("%s failed. %s", urls.shown(failure.url), failure.message)

    def _choose_hosts(self, room: int, result: CommitResult) -> list[str]:
        # Working out the share reads thousands of hosts, so the part that had no room is kept for a while.
        # The last of it is never handed out from memory, since only a new look shows that no more are free.
        if len(self._share) <= room or time.monotonic() > self._share_expires or result.lease_lost:
            self._share = self._work_out_share(result)
            self._share_expires = time.monotonic() + _SHARE_LASTS
        names = [self._share.popleft() for _ in range(min(room, len(self._share)))]
        result.more_hosts = bool(self._share)
        return names

    def _work_out_share(self, result: CommitResult) -> deque[str]:
        """The free hosts that this worker should take. If it holds too many, `result.surplus` says so."""
        db = self.db
        live = [row[0] for row in db.rows("SELECT id FROM workers WHERE expires IS NOT NULL ORDER BY id")]
        active = db.rows(f"{ACTIVE_HOSTS} LIMIT ?", MOST_HOSTS * (len(live) + 1))
        held = Counter(owner for _, owner in active)
        free = [name for name, owner in active if owner is None]
        take, result.surplus = fair_share({worker: held[worker] for worker in live}, len(free), self.worker)
        self._hosts_left_free = take < len(free)
        # Workers that look at the same moment start at different places.
        start = len(free) * live.index(self.worker) // len(live)
        return deque((free[start:] + free[:start])[:take])

    def _spread_news(self, commit: Commit, result: CommitResult) -> None:
        """Wake the workers that this commit concerns. They hear of it when the transaction ends."""
        ended = result.drained or result.out_of_items
        released = any(name != SEEDING or not result.seeded for name in commit.release)
        new_hosts = self._hosts_left_free and bool(commit.results or commit.seeds)
        if (
            result.queues_changed
            or released
            or new_hosts
            or (ended and (commit.results or commit.seeded or commit.admit))
        ):
            self._tell_all()
            return
        requests = [*commit.seeds, *(each for page in result.kept for each in page.successors)]
        own = {page.request.host for page in result.kept}
        if hosts := {request.host for request in requests if request.state == State.PENDING} - own:
            self.db.run(
                """SELECT pg_notify(owner, '') FROM (
                SELECT DISTINCT owner FROM hosts WHERE name = ANY (?) AND owner <> ?) owners""",
                *(list(hosts), self.worker),
            )

    def _tell_all(self) -> None:
        self.db.run("SELECT pg_notify(?, '')", self.db.schema)

    def _reserve_start(self, gap: float) -> tuple[float, float]:
        """A span in which this worker may start one request, at least `gap` from all other spans."""
        grace, now = max(0.02, 3 * self._round_trip), self.db.now
        span = gap + grace
        # Each worker reserves one span at a time, so a later reservation means that the clock was set back.
        latest = f"{now} + {span + 1} * (SELECT count(*) + 1 FROM workers WHERE expires IS NOT NULL)"
        asked = time.monotonic()
        ((wait,),) = self.db.rows(
            f"""INSERT INTO notes VALUES ('next_start', {now} + {_START_LEAD + span}) ON CONFLICT (name)
            DO UPDATE SET value = greatest(least(notes.value::float8, {latest}), {now} + {_START_LEAD}) + ?
            RETURNING value::float8 - ? - {now}""",
            span,
            span,
        )
        self._round_trip = (answered := time.monotonic()) - asked
        return answered + wait, asked + wait + grace

    def close(self) -> None:
        with contextlib.suppress(StateError):  # If this fails, the lease lapses by itself.
            if self.db.is_open:
                with self.db.transaction():
                    self.db.run("UPDATE workers SET expires = NULL WHERE id = ?", self.worker)
                    self._hosts.take_from(self.worker)
                    self._senders.take_from(self.worker)
                    self._tell_all()
                # The server drops a closed connection's locks a moment later, which may be too late for the
                # next run to see that it is alone.
                self.db.run("SELECT pg_advisory_unlock_all()")
        self.db.close()
