"""One run of a plan, from opening its state to its result."""

from __future__ import annotations

import contextlib
import itertools
import logging
from collections.abc import Iterator
from typing import Any, cast

import trio

from .._browser.client import RenderingClient
from .._core.errors import ConfigError, StateError, TrawlError
from .._core.results import CrawlResult, Reason, Stats
from .._core.serialise import ITEMS, check_json
from .._http.session import SessionManager
from .feed import AHEAD, Feed
from .loop import Brakes, Loop
from .plan import Plan
from .progress import progress_line, show_progress
from .state import CrawlState, Ending, Where

NOTICE = logging.INFO + 5  # the command line shows it without --verbose

log = logging.getLogger("trawl")


@contextlib.contextmanager
def unwrapped(*, deep: bool) -> Iterator[None]:
    """Raise a lone exception without its group, so that a plain `except` works.

    Only trawl's own nurseries are undone: one for a user's block, all of them inside a crawl.
    """
    try:
        yield
        return
    except BaseExceptionGroup as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            # Workers that meet the same full disk need say so only once.
            same = deep and all(isinstance(each, TrawlError) for each in error.exceptions)
            if len(error.exceptions) > 1 and not same:
                break
            error = error.exceptions[0]
            if not deep:
                break
    raise error


class Crawl:
    def __init__(
        self, plan: Plan, sessions: SessionManager, where: Where, progress: bool, feed: Feed | None
    ) -> None:
        self._plan = plan
        self._sessions = sessions
        self._where = where
        self._progress = progress
        self._brakes = Brakes()
        self._stopping = trio.CancelScope()
        if not trio.lowlevel.in_trio_task():
            raise TrawlError("A crawl runs on trio, as in trio.run(engine.crawl), and not on asyncio.")
        self._token = trio.lowlevel.current_trio_token()
        self.opened = False
        self.feed = feed
        self.stats = Stats()
        self.counts: dict[str, float] = {}
        self.result: CrawlResult[Any] | None = None

    def request_pause(self) -> None:
        """Safe in a signal handler or another thread."""
        self._brakes.pauses += 1
        with contextlib.suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._brakes.apply)

    def stop(self) -> None:
        self._stopping.cancel()

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        client = RenderingClient(self._sessions, self._plan.config)
        state = CrawlState(self._plan, self._where, self.stats)
        with unwrapped(deep=True):
            try:
                async with client.opened():
                    await state.threads.run(state.open)
                    if "finished" in state.notes:
                        task_status.started()
                        await self._stay_out(state)
                        return
                    self._announce(state)
                    client.restore_cookies(state.cookies)
                    await self._plan.started(state.resuming, state.saved)
                    loop = Loop(self._plan, self._sessions, client, state, self.feed, self._brakes)
                    task_status.started()
                    await self._drive(state, loop)
            finally:
                with trio.CancelScope(shield=True):
                    await state.threads.run(state.close)
                self.opened = state.opened
        assert self.result is not None
        await self._plan.closed(self.result)
        if self.feed is not None:
            self.feed.end()

    async def _stay_out(self, state: CrawlState) -> None:
        """A worker that comes late must not start the shared crawl over."""
        log.warning(
            "The crawl in %s is finished, so there is nothing to do. --fresh starts it again.", state.place
        )
        ending = Ending(cast(Reason, state.notes["finished"]), None, None, {}, wanted=True)
        self.result = await state.threads.run(state.conclude, ending)
        self.counts = state.store.totals()
        if self.feed is not None:
            self.feed.end()

    def _announce(self, state: CrawlState) -> None:
        if state.resuming:
            log.log(
                NOTICE,
                "%s the crawl in %s (pages so far: %d, pending: %d).",
                *(
                    "Joining" if state.store.shared else "Resuming",
                    state.place,
                    self.stats.pages,
                    self.stats.pending,
                ),
            )

    async def _drive(self, state: CrawlState, loop: Loop) -> None:
        feed, shared = self.feed, state.store.shared
        if feed is not None:
            delivered = 0 if self._where.replays else int(state.notes.get("delivered", 0))
            feed.start_at(self.stats.items if shared else delivered)
            if feed.raw and feed.delivered:
                log.log(
                    NOTICE, "Items so far (%d) are not printed again; trawl export gives all.", feed.queued
                )
        reason: Reason | None = None
        try:
            with self._stopping:
                await self._catch_up(state)
                await self._crawl(loop)
                reason = await self._settle(state, loop)
                if feed is not None:
                    await self._catch_up(state)
                    await feed.emptied()
        except BaseException as error:
            # What has been fetched is still kept, unless it is the keeping that failed.
            if not BaseExceptionGroup("", [error]).subgroup(StateError):
                with contextlib.suppress(TrawlError):
                    await self._conclude(state, loop, reason, wanted=False)
            raise
        self.result = await self._conclude(state, loop, reason, wanted=True)

    async def _crawl(self, loop: Loop) -> None:
        async with trio.open_nursery() as nursery:
            if self._progress:
                nursery.start_soon(show_progress, lambda: progress_line(self.stats, loop.depth))
            await loop.run()
            nursery.cancel_scope.cancel()

    async def _catch_up(self, state: CrawlState) -> None:
        """Stream the items that are in the store and that no stream has given."""
        if (feed := self.feed) is None or state.store.shared or feed.queued >= self.stats.items:
            return
        records = state.store.reader.records(ITEMS, skip=feed.queued)
        while not self._brakes.pauses and (
            page := await state.threads.run(list, itertools.islice(records, AHEAD))
        ):
            feed.put(page if feed.raw else map(self._plan.revive, page))
            await feed.emptied()

    async def _settle(self, state: CrawlState, loop: Loop) -> Reason:
        """Commit what is left, and say why the run ended."""
        with trio.CancelScope(shield=True):
            await loop.committer.flush()
            receipt, brakes = loop.committer.receipt, self._brakes
            self.counts = receipt.counts
            if brakes.pauses:
                return "paused" if brakes.login_error is None else "login"
            if receipt.out_of_items:
                return "max_items"
            if not receipt.drained:
                return "stopped"
            records = await state.threads.run(state.close_crawl)
            if self.feed is not None and state.store.shared:
                self.feed.put(records if self.feed.raw else map(self._plan.revive, records))
        if receipt.out_of_pages and (self.counts.get("capped") or not receipt.seeded):
            return "max_pages"
        return "robots" if self.stats.failures.get("robots") and not self.counts.get("starts") else "finished"

    async def _conclude(
        self, state: CrawlState, loop: Loop, reason: Reason | None, *, wanted: bool
    ) -> CrawlResult[Any]:
        reason = reason or await self._settle(state, loop)
        feed, error = self.feed, self._brakes.login_error
        unread = feed and (feed.waiting or (feed.queued < self.stats.items and not state.store.shared))
        if unread or not wanted:
            # The next run gives the rest, or the result, so the crawl must not count as finished.
            reason = reason if reason == "login" else "paused" if self._brakes.pauses else "stopped"
        if reason == "robots":
            error = "robots.txt stopped the crawl: it disallows the start URLs, or could not be read."
            log.warning("%s", error)
        saved, unsaved = self._plan.save_state(), None
        try:
            check_json(saved, "state")
        except ConfigError as problem:
            saved, unsaved = state.saved or {}, problem
        # Records that were taken for printing may never have been written.
        delivered = None if feed is None else feed.acknowledged if feed.raw and not wanted else feed.delivered
        with trio.CancelScope(shield=True):
            result = await state.threads.run(state.conclude, Ending(reason, error, delivered, saved, wanted))
        self.counts = {**self.counts, "beyond_depth": state.beyond_depth}
        if unsaved is not None and result.paused:
            raise ConfigError(f"The crawl is paused, but without the spider's latest state. {unsaved}")
        return result
