"""The run loop.

    ┌──────────────────────────── CommitResult ────────────────────────────┐
    ▼                                                                      │
Scheduler ══► FetchPool ══► CallbackRunner ══► PageResult ══► Committer ─► store ─► outputs, stream
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable

import trio

from .._browser.session import BrowserSession
from .._core import urls
from .._core.results import Stats
from .._core.wakeup import Wakeup
from .._fetch.cache import DevCache
from .._fetch.extra import ExtraFetches
from .._fetch.fetcher import Fetcher
from .._fetch.login import Logins
from .._fetch.robots_policy import RobotsPolicy
from .._fetch.trust import TrustedOrigins
from .._fetch.unstored import UnstoredFetches
from .._handler.fetching import login_hooks, page_purpose
from .._handler.processor import request_factory
from .._handler.protocols import Handler
from .._handler.spec import CrawlSpec
from .._http.client import Client
from .._scheduler.scheduler import Scheduler
from .._store.counts import Count
from .._store.protocol import Commit, CommitResult, PageResult
from .callbacks import CallbackRunner
from .committer import Committer
from .fetch_pool import FetchPool
from .item_stream import MOST_AHEAD, ItemStream
from .pause import PauseControl
from .processors import ChildPool, Processor, open_processor
from .progress import progress_line
from .seeder import Seeder
from .storage import CrawlStorage

# No new page starts while this many pools of pages are uncommitted. It bounds what a kill can cost.
_MOST_UNCOMMITTED_POOLS = 3


class RunLoop:
    """Makes the parts of one run, and passes work between them."""

    def __init__(
        self,
        handler: Handler,
        client: Client,
        storage: CrawlStorage,
        stream: ItemStream | None,
        hook_stream: ItemStream | None,
        pause: PauseControl,
        stats: Stats,
        children: ChildPool | None,
    ) -> None:
        self._config = config = handler.spec.config
        self._client, self._storage, self._stream, self._pause, self._stats = (
            client,
            storage,
            stream,
            pause,
            stats,
        )
        self._streams = [each for each in (stream, hook_stream) if each is not None]
        self._changed = Wakeup()
        self._clock_zero = trio.current_time() - stats.elapsed
        self._acknowledged = 0
        self._deepest = 0

        sessions = {name: each.session for name, each in client.sessions.items()}
        origins = TrustedOrigins(handler.spec.start_urls, sessions)
        rendering = frozenset(
            name for name, session in sessions.items() if isinstance(session, BrowserSession)
        )
        cache = DevCache(storage.cache_folder) if config.dev_cache else None
        agents = {name: session.agent for name, session in client.sessions.items()}
        self._coordinator = coordinator = storage.coordinator()
        self._logins = Logins(login_hooks(handler), config, client, origins, pause.give_up_login)
        self._robots = RobotsPolicy(config, agents, cache, self._logins.is_login_page)
        self._scheduler = scheduler = Scheduler(
            config, self._robots, self._changed.set, _waited_for(handler.spec)
        )
        self._unstored = UnstoredFetches(scheduler)
        self._fetcher = Fetcher(client, scheduler, origins, self._logins, cache, sends_referer=config.referer)
        extra = ExtraFetches(page_purpose(handler), self._unstored, self._robots, self._logins)
        keeps_items = stream is not None and not stream.raw
        self._open_processor = functools.partial(
            open_processor,
            handler,
            origins,
            rendering,
            extra.fetch,
            keeps_items=keeps_items,
            children=children,
        )
        self._processor: Processor | None = None
        self._callbacks = CallbackRunner(config.concurrency, scheduler, coordinator, self._on_result)
        self._fetch_pool = FetchPool(
            handler, scheduler, self._fetcher, self._unstored, coordinator, self._callbacks.submit
        )
        self._committer = Committer(self._prepare, storage.commit, self._on_committed)
        self.requests = request_factory(handler, origins, rendering)
        self._seeder = Seeder(handler, self.requests, self._committer, self._reader_lags)
        for each in self._streams:
            each.call_when_taken(self._changed.set)
            each.call_when_taken(self._seeder.wake)

    async def run(self) -> None:
        """Crawl until nothing is left or the run is paused. The caller must then call `flush`."""
        self._logins.begin(self._storage.notes.login, self._scheduler)
        async with trio.open_nursery() as services:
            services.start_soon(self._committer.run)
            services.start_soon(self._coordinator.run, self._scheduler)
            with self._pause.in_flight:
                async with trio.open_nursery() as workers:
                    workers.start_soon(self._fetch_pool.run)
                    workers.start_soon(self._run_callbacks)
                    workers.start_soon(self._robots.run, self._scheduler, self._unstored)
                    workers.start_soon(self._logins.run, self._unstored, self._fetch_pool.wait_until_idle)
                    with self._pause.intake:
                        async with trio.open_nursery() as intake:
                            intake.start_soon(self._seeder.run, self._logins.wait_until_logged_in)
                            while True:
                                await self._dispatch()
                    # The run is pausing. The pages that have started may finish.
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
        return progress_line(self._stats, self._deepest, self._scheduler.hosts_down(trio.current_time()))

    async def _run_callbacks(self) -> None:
        # Child processes get a copy of the spider, which must include what its first login has set.
        await self._logins.wait_until_logged_in()
        async with self._open_processor() as self._processor:
            await self._callbacks.run(self._processor)

    async def _dispatch(self) -> None:
        """Give the fetch pool every request that may start now, and wait until that could change."""
        now, until = trio.current_time(), math.inf
        if self._coordinator.may_fetch:
            urgent_only = not self._may_start_pages()
            while assignment := self._scheduler.next(now, urgent_only=urgent_only):
                self._fetch_pool.assign(assignment)
            until = self._scheduler.next_time(now)
        if self._scheduler.needs_store():
            self._committer.request_commit()
        await self._changed.wait(until)

    def _has_pages_to_finish(self) -> bool:
        # A callback that waits for a host that is down must not hold up the pause. Its page stays pending.
        waits_for_outage = self._scheduler.has_fetch_waiting_for_outage() and not self._scheduler.is_fetching
        return bool(self._fetch_pool.pages or (self._callbacks.pages and not waits_for_outage))

    def _may_start_pages(self) -> bool:
        if self._pause.requests or self._committer.store_is_down or self._reader_lags():
            return False
        uncommitted = self._callbacks.running + self._committer.uncommitted_pages
        return uncommitted < _MOST_UNCOMMITTED_POOLS * self._config.concurrency

    def _reader_lags(self) -> bool:
        return any(each.waiting + self._committer.uncommitted_items >= MOST_AHEAD for each in self._streams)

    def _on_result(self, result: PageResult) -> None:
        self._deepest = max(self._deepest, result.request.depth)
        self._committer.submit(result)

    def _prepare(self, commit: Commit, last: bool) -> None:
        now = trio.current_time()
        if commit.results or last:
            commit.counts = self._fetcher.take_counts()
            commit.counts.elapsed = now - self._clock_zero
            commit.counts.add(Count.LOGINS, self._logins.take_count())
        if self._coordinator.saves_session:
            commit.cookies, commit.login = self._client.changed_cookies(), self._logins.take_note()
            if self._stream is not None and self._stream.acknowledged > self._acknowledged:
                commit.delivered = self._acknowledged = self._stream.acknowledged
        self._scheduler.prepare(commit, now, last=last)

    def _on_committed(self, commit: Commit, result: CommitResult) -> None:
        result.counts.fill(self._stats)
        if self._processor is not None:
            self._processor.committed(result.kept)
        for stream in self._streams:
            stream.put_results(result.kept)
        self._scheduler.apply(commit, result, trio.current_time())
        self._seeder.on_committed(result)
        if self._coordinator.on_committed(commit, result, self._scheduler):
            self._committer.request_commit()
        if result.drained or result.out_of_items:
            self._pause.end()


def _waited_for(spec: CrawlSpec) -> Callable[[str], bool]:
    """The test of whether a host gets any patience."""
    if spec.waits_for_other_hosts:
        return lambda host: True
    own = {urls.host_of(urls.bare(url)).removeprefix("www.") for url in spec.start_urls}
    return lambda host: host.removeprefix("www.") in own
