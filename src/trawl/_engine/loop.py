"""The run loop.

store -> frontier -> dispatcher =channel=> N workers =channel=> committer -> store -> stream, files
"""

from __future__ import annotations

import logging
import math
import types
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

import trio

from .._fetch.cache import DevCache
from .._http.client import Client
from .._http.session import SessionManager
from .._store.protocol import SEEDING, CommitResult, PageResult, State
from .bell import Bell
from .committer import Committer, Visited
from .errands import run_errand
from .feed import AHEAD, Feed
from .fetcher import Fetcher
from .frontier import Frontier
from .gate import Gate
from .hosts import Ticket
from .jobs import Jobs
from .lease import Lease, on_trio_clock
from .login import Logins
from .plan import Plan
from .seeder import seed
from .state import CrawlState
from .supply import Supply
from .visit import Visitor

T = TypeVar("T")
_POOLS_UNCOMMITTED = 3  # what a kill can cost, beside the fetches in flight

log = logging.getLogger("trawl")


class Brakes:
    """The two cancel scopes of a run. The first pause cancels intake, and the second flight."""

    def __init__(self) -> None:
        self.intake = trio.CancelScope()
        self.flight = trio.CancelScope()
        self.pauses = 0
        self.login_error: str | None = None

    def apply(self) -> None:
        self.intake.cancel()
        if self.pauses > 1:
            self.flight.cancel()

    def give_up_login(self, error: str) -> None:
        if self.login_error is None:
            log.error("The crawl is paused: %s", error)
            self.login_error = error
            self.pauses = max(self.pauses, 1)
            self.apply()


class Loop:
    def __init__(
        self,
        plan: Plan,
        sessions: SessionManager,
        client: Client,
        state: CrawlState,
        feed: Feed | None,
        brakes: Brakes,
    ) -> None:
        self._config = config = plan.config
        self._state, self._feed, self._brakes = state, feed, brakes
        self._changed, self._committed = Bell(), Bell()
        self._jobs = Jobs(plan, sessions)
        self._frontier = Frontier(config, lambda ticket, now: self._gate.screen(ticket, now))
        self._supply = Supply(self._frontier, config)
        self._fetcher = Fetcher(client, self._frontier, config, self._changed.ring)
        self._logins = Logins(self._fetcher, self._jobs, brakes.give_up_login)
        cache = DevCache(state.cache_folder) if config.dev_cache else None
        self._gate: Gate = Gate(self._fetcher, self._jobs.reach, cache, self._logins)
        self._visitor = Visitor(self._jobs, self._fetcher, cache, self._logins)
        self.committer = Committer(
            state, self._supply, self._fetcher, self._logins, self._jobs.seen, feed, self._on_receipt
        )
        self._lease = Lease(state.store.epoch) if state.store.shared else None
        self._may_seed = trio.Event()
        self.depth = 0  # the deepest so far
        if feed is not None:
            feed.on_taken = self._on_taken
        if self._lease is not None and config.min_delay:
            self._frontier.not_after = -math.inf

    async def run(self) -> None:
        """Returns when the nursery has drained. The caller then flushes the committer."""
        send, receive = trio.open_memory_channel[Ticket](self._config.concurrency)
        async with trio.open_nursery() as services:
            services.start_soon(self.committer.run)
            if self._lease is not None:
                services.start_soon(self._state.watch, self._lease.renew, self._on_news)
                services.start_soon(self._lease.enforce)
            with self._brakes.flight:
                async with trio.open_nursery() as pool:
                    for _ in range(self._config.concurrency):
                        pool.start_soon(self._work, receive)
                    with self._brakes.intake, send:
                        async with trio.open_nursery() as intake:
                            self._gate.nursery = intake
                            self._logins.begin(self._state.notes.get("login"))
                            intake.start_soon(self._seed)
                            await self._dispatch(send, intake)
                    self._supply.retire()
            services.cancel_scope.cancel()

    async def _dispatch(self, tickets: trio.MemorySendChannel[Ticket], intake: trio.Nursery) -> None:
        """A ticket leaves only when a worker is free for it, so no worker ever waits for a host."""
        frontier = self._frontier
        while True:
            now, until = trio.current_time(), math.inf
            if self._logins.due:
                self._logins.start_if_quiet(intake)
            if self._may_dispatch():
                while ticket := frontier.take(now):
                    tickets.send_nowait(ticket)
                until = frontier.next_time(now)
            if self._supply.needs_store():
                self.committer.nudge()
            await self._changed.wait(until)

    def _may_dispatch(self) -> bool:
        committer = self.committer
        if self._brakes.pauses or committer.stalled or (self._lease is not None and self._lease.lapsed):
            return False
        return committer.pages < _POOLS_UNCOMMITTED * self._config.concurrency and not self._reader_lags()

    def _reader_lags(self) -> bool:
        return self._feed is not None and self._feed.waiting + self.committer.items >= AHEAD

    async def _work(self, tickets: trio.MemoryReceiveChannel[Ticket]) -> None:
        frontier, mark = self._frontier, self._state.mark
        async for ticket in tickets:
            outcome = None
            if self._lease is not None:
                with self._lease.guard():
                    await trio.lowlevel.checkpoint_if_cancelled()
                    outcome = await self._serve(ticket)
            else:
                outcome = await (
                    self._serve(ticket) if mark is None else _marked(self._serve(ticket), mark, ticket)
                )
            frontier.fetched(ticket)
            self._report(ticket, outcome)
            self._changed.ring()

    def _serve(self, ticket: Ticket) -> Coroutine[Any, Any, PageResult | None]:
        return self._visitor.visit(ticket) if ticket.errand is None else run_errand(self._fetcher, ticket)

    def _report(self, ticket: Ticket, outcome: PageResult | None) -> None:
        frontier, now, keeps_place = self._frontier, trio.current_time(), False
        if outcome is not None:
            if ticket.uncounted:
                outcome.counts, ticket.uncounted = [*outcome.counts, "pages"], False
            if outcome.state == State.PENDING:
                frontier.put(ticket, now + outcome.wait, now)
            # Requests that outrank what is queued must not find the pool taken when they arrive.
            lowest = self._supply.lowest
            keeps_place = any(job.priority > lowest for job in outcome.successors)
            self.depth = max(self.depth, ticket.job.depth)
            self.committer.submit(Visited(ticket, outcome, keeps_place))
        elif ticket.errand is None or not ticket.errand.done.is_set():
            frontier.put(ticket, now, now)
        if not keeps_place:
            frontier.leave_pool()

    async def _seed(self) -> None:
        await self._may_seed.wait()
        await self._logins.ready.wait()
        await seed(self._jobs, self.committer, self._committed, self._reader_lags)

    def _on_taken(self) -> None:
        self._changed.ring()
        self._committed.ring()

    def _on_receipt(self, receipt: CommitResult) -> None:
        if self._lease is not None:
            self._lease.epoch = self._state.store.epoch
        if SEEDING in receipt.granted:
            self._may_seed.set()
        if receipt.slot is not None:
            self._frontier.not_before, self._frontier.not_after = map(on_trio_clock, receipt.slot)
            self._frontier.wants_slot = False
        if receipt.drained or receipt.out_of_items:
            self._brakes.intake.cancel()
            self._brakes.flight.cancel()
        self._changed.ring()
        self._committed.ring()

    def _on_news(self, look: bool) -> None:
        """The shared store has renewed the lease, or has news from another worker."""
        assert self._lease is not None
        self._lease.news.ring()
        self._supply.stir(look=look)
        self._changed.ring()


@types.coroutine
def _marked(
    visit: Coroutine[Any, Any, T], mark: Callable[[int], None], ticket: Ticket
) -> Generator[Any, Any, T]:
    """Await `visit`, with its request marked just while its own code has the thread.

    A crash is then counted against the page that caused it, and not against all that were in flight.
    """
    job_id, value = 0 if ticket.errand else ticket.job.id, None
    while True:
        mark(job_id)
        try:
            trap = visit.send(value)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        finally:
            mark(0)
        value = yield trap
