"""The run loop.

    ┌──────────────────────────── CommitResult ────────────────────────────┐
    ▼                                                                      │
Scheduler ══► FetchPool ══► CallbackRunner ══► PageResult ══► Committer ─► store ─► outputs, stream
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import trio

from .._browser.browsers import Browsers
from .._core.records.counts import Count
from .._core.records.queued import PageResult, Role, State
from .._core.wakeup import Wakeup
from .._fetch.attempt import Attempt
from .._handler.handler import Handler
from .._handler.processor import request_factory
from .._http.client import Client
from .._store.commits import Commit, CommitResult
from .callbacks import CallbackRunner
from .committer import Committer
from .fetch_pool import FetchPool
from .fetching import Fetching
from .overtime import Overtime
from .pause import PauseControl
from .processors import Processor, open_processor
from .progress import progress_line
from .readers.delivery import Delivery
from .seeder import Seeder
from .state_gate import StateGate
from .storage.base import CrawlStorage

if TYPE_CHECKING:
    from .children.pool import ChildPool

# No new page starts while this many times `concurrency` pages are uncommitted. It bounds a kill's cost.
_MOST_UNCOMMITTED_POOLS = 3
# A commit waits for at most half of those, so that the other half can be fetched while it is written.
_POOLS_IN_A_COMMIT = _MOST_UNCOMMITTED_POOLS / 2


class RunLoop:
    """Makes the parts of one run, and passes work between them."""

    def __init__(
        self,
        handler: Handler,
        client: Client,
        browsers: Browsers,
        storage: CrawlStorage,
        delivery: Delivery,
        pause: PauseControl,
        children: ChildPool | None,
        gate: StateGate,
        on_stats: Callable[[], None],
    ) -> None:
        self._handler = handler
        self._client = client
        self._storage = storage
        self._delivery = delivery
        self._pause = pause
        self._children = children
        self._gate = gate
        self._on_stats = on_stats
        self._concurrency = handler.spec.config.concurrency
        self._changed = Wakeup()
        self._clock_zero = trio.current_time() - storage.stats.elapsed
        self._deepest = 0

        self._committer = Committer(self._prepare, storage.commit, self._on_committed, self._may_linger)
        fetching = Fetching(
            handler,
            client,
            browsers,
            storage,
            self._changed.set,
            pause.give_up_login,
            self._committer.request_commit,
        )
        self._fetching = fetching
        self._scheduler = fetching.scheduler
        self._logins = fetching.logins
        self._overtime = Overtime(self._scheduler, self._logins, pause.give_up_login)
        pause.overtime = self._overtime.wait
        self._coordinator = storage.coordinator()
        self._processor: Processor | None = None
        self._callbacks = CallbackRunner(self._concurrency, self._coordinator, self._on_result)
        self._fetch_pool = FetchPool(handler, fetching, self._coordinator, self._callbacks.submit)
        self.requests = request_factory(handler, fetching.origins, fetching.rendering_sessions)
        self._seeder = Seeder(handler, self.requests, self._committer, self._reader_lags)
        delivery.call_when_taken(self._changed.set)
        delivery.call_when_taken(self._seeder.wake)

    async def run(self) -> None:
        """Crawl until nothing is left or the run is paused. The caller must then call `flush`."""
        unstored = self._fetching.unstored
        await self._fetching.exchange.open()
        self._delivery.hooks.save_with_commits(self._committer.request_commit)
        self._logins.begin(self._storage.notes.login, self._scheduler)
        async with trio.open_nursery() as services:
            services.start_soon(self._committer.run)
            services.start_soon(self._coordinator.run, self._scheduler)
            with self._pause.in_flight:
                async with trio.open_nursery() as workers:
                    workers.start_soon(self._fetch_pool.run)
                    workers.start_soon(self._run_callbacks)
                    workers.start_soon(self._fetching.robots.run, self._scheduler, unstored)
                    workers.start_soon(self._logins.run, unstored, self._fetch_pool.wait_until_idle)
                    with self._pause.intake:
                        async with trio.open_nursery() as intake:
                            intake.start_soon(self._seeder.run, self._logins.wait_until_logged_in)
                            while True:
                                await self._dispatch()
                    # The run is pausing. The pages that have started may finish.
                    self._overtime.end()
                    self._scheduler.stop_loading()
                    while self._has_pages_to_finish():
                        await self._dispatch()
                    workers.cancel_scope.cancel()
            services.cancel_scope.cancel()

    async def flush(self) -> CommitResult:
        """Commit what is left, and give up this run's hosts."""
        await self._committer.flush()
        return self._committer.last_result

    def progress(self) -> str:
        hosts_down = self._scheduler.hosts_down(trio.current_time())
        max_pages = self._handler.spec.config.max_pages
        return progress_line(self._storage.stats, self._deepest, hosts_down, max_pages)

    async def _run_callbacks(self) -> None:
        # Child processes get a copy of the spider, which must include what its first login has set.
        await self._logins.wait_until_logged_in()
        fetching, keeps_items = self._fetching, self._delivery.needs_objects
        async with open_processor(
            self._handler,
            fetching.origins,
            fetching.rendering_sessions,
            fetching.extra.fetch,
            keeps_items=keeps_items,
            children=self._children,
        ) as self._processor:
            await self._callbacks.run(self._processor)

    async def _dispatch(self) -> None:
        """Give the fetch pool every request that may start now, and wait until that could change."""
        now, until = trio.current_time(), math.inf
        if self._coordinator.may_fetch:
            urgent_only = not self._may_start_pages()
            while ticket := self._scheduler.next(now, urgent_only=urgent_only):
                if ticket.request.role is Role.PAGE:
                    self._overtime.page_started()
                self._fetch_pool.assign(ticket)
            until = self._scheduler.next_time(now)
        if self._scheduler.needs_store() or self._gate.would_open(
            mid_callback=self._is_mid_callback(), more_coming=self._has_results_coming()
        ):
            self._committer.request_commit()
        await self._changed.wait(until)

    def _has_pages_to_finish(self) -> bool:
        if self._fetch_pool.pages:
            return True
        if not self._callbacks.pages:
            return False
        # A callback must not hold up the pause while its own fetch waits for a host that is down, or for a
        # login that has failed. Its page stays pending.
        lacks_login = self._pause.login_error is not None and self._fetching.extra.in_progress
        is_stuck = lacks_login or self._scheduler.has_fetch_waiting_for_outage()
        return self._scheduler.is_fetching or not is_stuck

    def _may_start_pages(self) -> bool:
        if self._pause.times_asked or self._committer.store_is_down or self._reader_lags():
            return False
        uncommitted = self._callbacks.running + self._committer.uncommitted_pages
        return uncommitted < _MOST_UNCOMMITTED_POOLS * self._concurrency + self._gate.pages_for_a_commit

    def _may_linger(self) -> bool:
        """Whether more results are on their way, and there is room for them before the next commit."""
        has_room = self._committer.uncommitted_pages < _POOLS_IN_A_COMMIT * self._concurrency
        return has_room and self._has_results_coming()

    def _is_mid_callback(self) -> bool:
        """Whether a callback that could change the spider's state is halfway through, or was cut off."""
        return self._children is None and self._callbacks.running > 0

    def _has_results_coming(self) -> bool:
        return bool(self._fetch_pool.pages or self._callbacks.pages) and not self._reader_lags()

    def _reader_lags(self) -> bool:
        return self._delivery.lags(self._committer.uncommitted_items)

    def _on_result(self, attempt: Attempt, result: PageResult) -> None:
        self._fetching.page_ended(attempt, result)
        self._deepest = max(self._deepest, result.request.depth)
        if result.state != State.PENDING:
            self._overtime.end()
        self._committer.submit(result)

    def _prepare(self, commit: Commit, last: bool) -> None:
        now = trio.current_time()
        self._pass_gate(commit, last)
        if commit.results or last:
            commit.counts = self._fetching.fetcher.take_counts()
            commit.counts.elapsed = now - self._clock_zero
            commit.counts.add(Count.LOGINS, self._logins.take_count())
        if self._coordinator.saves_session:
            commit.cookies, commit.login = self._client.changed_cookies(), self._logins.take_note()
            commit.delivered = self._delivery.take_new_position()
        self._fetching.add_to(commit, last=last)
        self._scheduler.prepare(commit, now, last=last)

    def _pass_gate(self, commit: Commit, last: bool) -> None:
        hooks, results = self._delivery.hooks, commit.results
        mid_callback, more_coming = self._is_mid_callback(), self._has_results_coming() and not last
        is_open = self._gate.would_open(mid_callback=mid_callback, more_coming=more_coming)
        if not (results or is_open or last or hooks.has_unsaved_position):
            return
        passed = self._gate.let_pass(results, mid_callback=mid_callback, more_coming=more_coming)
        commit.results = []
        if passed is not None:
            commit.results, commit.spider_data = passed
            commit.positions = hooks.take_positions()
        if last:
            hooks.commits_ended(data_is_exact=passed is not None and not mid_callback)

    def _on_committed(self, commit: Commit, result: CommitResult) -> None:
        result.counts.fill(self._storage.stats)
        self._on_stats()
        if self._processor is not None:
            self._processor.committed(result.kept)
        self._delivery.put_results(result.kept)
        self._scheduler.apply(commit, result, trio.current_time())
        self._seeder.on_committed(result)
        if self._coordinator.on_committed(commit, result, self._scheduler):
            self._committer.request_commit()
        if result.drained or result.out_of_items:
            self._pause.end()
