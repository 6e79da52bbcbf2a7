"""The one task that writes. It takes whatever has queued, in one thread hop, with no timer."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable
from typing import NamedTuple

import trio

from .._core.errors import StateError
from .._core.results import update_stats
from .._core.serialise import ITEMS
from .._store.protocol import (
    PATIENCE,
    Commit,
    CommitResult,
    PageResult,
    QueuedRequest,
    Skip,
    State,
    UnavailableError,
)
from .feed import Feed
from .fetcher import Fetcher
from .hosts import Ticket
from .jobs import SeenLinks
from .login import Logins
from .state import CrawlState
from .supply import Supply

log = logging.getLogger("trawl")


class Visited(NamedTuple):
    ticket: Ticket
    outcome: PageResult
    keeps_place: bool  # in the pool, until this is committed


class Seeds(NamedTuple):
    found: list[QueuedRequest | Skip]
    last: bool


class Committer:
    def __init__(
        self,
        state: CrawlState,
        supply: Supply,
        fetcher: Fetcher,
        logins: Logins,
        seen: SeenLinks,
        feed: Feed | None,
        on_receipt: Callable[[CommitResult], None],
    ) -> None:
        self._state = state
        self._supply = supply
        self._fetcher = fetcher
        self._logins = logins
        self._seen = seen
        self._feed = feed
        self._on_receipt = on_receipt
        self._send, self._receive = trio.open_memory_channel[Visited | Seeds | None](math.inf)
        self._queued = 0
        self._unsettled: tuple[Commit, list[Visited]] | None = None
        self._clock_zero = trio.current_time() - state.stats.elapsed
        self._acknowledged = 0
        self.pages = 0  # visited and not yet committed
        self.items = 0
        self.stalled = False  # the store cannot be reached
        self.receipt = CommitResult()

    def submit(self, message: Visited | Seeds) -> None:
        if isinstance(message, Visited):
            self.pages += 1
            self.items += len(message.outcome.values)
        self._queued += 1
        self._send.send_nowait(message)

    def nudge(self) -> None:
        if not self._queued:
            self._queued += 1
            self._send.send_nowait(None)

    async def run(self) -> None:
        while True:
            first = await self._receive.receive()
            self._gather([first], last=False)
            await self._commit_patiently()

    async def flush(self) -> None:
        """The last commit, once `run` is cancelled: what is left, and the hosts' release."""
        if self._unsettled is not None:
            await self._commit()
        self._gather([], last=True)
        await self._commit()

    def _gather(self, messages: list[Visited | Seeds | None], *, last: bool) -> None:
        waiting = self._receive.statistics().current_buffer_used
        messages += [self._receive.receive_nowait() for _ in range(waiting)]
        self._queued = 0
        batch, visits, fetcher = Commit(), [], self._fetcher
        for message in messages:
            if isinstance(message, Visited):
                visits.append(message)
                batch.outcomes.append(message.outcome)
            elif message is not None:
                batch.seeds += [each for each in message.found if isinstance(each, QueuedRequest)]
                batch.skips += [each for each in message.found if isinstance(each, Skip)]
                if message.last:
                    batch.notes["seeded"] = ""
        if visits or last:
            batch.counts = {**fetcher.tally, "elapsed": trio.current_time() - self._clock_zero}
            fetcher.tally.clear()
        if not self._state.store.shared:  # among workers, each has its own cookies and its own stream
            batch.cookies = fetcher.client.changed_cookies()
            if self._logins.note is not None:
                batch.notes["login"], self._logins.note = self._logins.note, None
            if self._feed is not None and self._feed.acknowledged > self._acknowledged:
                self._acknowledged = self._feed.acknowledged
                batch.notes["delivered"] = str(self._acknowledged)
        self._supply.prepare(batch, trio.current_time(), last=last)
        self._unsettled = batch, visits

    async def _commit_patiently(self) -> None:
        deadline, pause = trio.current_time() + PATIENCE, 0.1
        while True:
            try:
                await self._commit()
                return
            except UnavailableError as error:
                if trio.current_time() > deadline:
                    raise StateError(
                        f"{error} Gave up after {PATIENCE:g} s; the same command resumes."
                    ) from None
                if not self.stalled:
                    log.warning("%s Fetching stops until it is back.", error)
                self.stalled = True
                await trio.sleep(pause := min(2 * pause, 2.0))

    async def _commit(self) -> None:
        assert self._unsettled is not None
        batch, visits = self._unsettled
        with trio.CancelScope(shield=True):
            receipt = await self._state.threads.run(self._state.commit, batch)
        self._unsettled, self.receipt, self.stalled = None, receipt, False
        update_stats(self._state.stats, receipt.counts)
        for outcome in receipt.kept:
            self._seen.add(outcome.seen)
            if self._feed is not None:
                self._feed.put(
                    (r for r in outcome.records if r.channel == ITEMS) if self._feed.raw else outcome.values
                )
        for ticket, outcome, keeps_place in visits:
            self.items -= len(outcome.values)
            if outcome.state != State.PENDING:
                self._supply.settle(ticket)
            if keeps_place:
                self._fetcher.frontier.leave_pool()
        self.pages -= len(visits)
        self._supply.receive(batch, receipt, trio.current_time())
        if self._state.store.shared and visits and not (receipt.idle or self._fetcher.frontier.active):
            self.nudge()  # of two workers that finish at once, neither saw the other's commit
        self._on_receipt(receipt)
