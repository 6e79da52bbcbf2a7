"""One run of a crawl, from opening its storage to its result."""

from __future__ import annotations

import contextlib
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import trio

from .._browser.browsers import Browsers
from .._core.errors import StateError, TrawlError
from .._core.messages import NOTICE
from .._core.results import CrawlResult, Reason, Stats
from .._handler.extension import call_hook
from .._handler.handler import Handler
from .._http.client import Client
from .._http.session import SessionManager
from .exceptions import without_exception_group
from .loop import RunLoop
from .options import RunOptions
from .pause import PauseControl
from .processors import start_children
from .progress import show_progress
from .readers.delivery import Delivery
from .readers.hook_feed import HookFeed
from .readers.item_stream import ItemStream
from .readers.stats_feed import StatsFeed
from .state_gate import StateGate
from .storage.arguments import check_start_requests
from .storage.base import CrawlStorage, Ending, is_final
from .storage.dry import DryStorage
from .storage.local import LocalStorage
from .storage.starting import Start

if TYPE_CHECKING:
    from .children.pool import ChildPool

log = logging.getLogger("trawl")


class Crawl:
    """Everything around the run loop: opening, resuming, the verdict, and ending in good order.

    A crawl that has nothing left to fetch is judged. If it is good, it is *published*: the hooks get what was
    held back, the outputs are replaced, and the history advances. If it is not, none of that happens. A run
    that finds its crawl approved already, as after `accept` or a kill, only publishes it.
    """

    _delivery: Delivery
    _loop: RunLoop

    def __init__(
        self,
        handler: Handler,
        sessions: SessionManager,
        options: RunOptions,
        progress: bool,
        stream: ItemStream | None,
    ) -> None:
        self._handler = handler
        self._sessions = sessions
        self._options = options
        self._progress = progress
        self._pause = PauseControl()
        self._stopping = trio.CancelScope()
        self.stream = stream
        self.stats = Stats()
        self.storage = _storage_for(handler, options, self.stats)
        self._stats_feed = StatsFeed(self.storage.delivering_hooks("on_stats"), self.stats)
        self.result: CrawlResult[Any] | None = None
        self._reason: Reason | None = None  # why the fetching has ended
        self._unmet: list[str] | None = None  # the verdict, once there is one
        self._may_close = False  # The handler is to be told of the result.

    def request_pause(self) -> None:
        """It is safe to call this from a signal handler or from another thread."""
        self._pause.request_pause()

    def stop(self) -> None:
        """End the run at once, because the reader of its stream has left."""
        self._stopping.cancel()

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        storage, config = self.storage, self._handler.spec.config
        client = Client(self._sessions, config, self._handler.hooks("send"))
        browsers = Browsers(client, config)
        rendering = browsers.opened() if storage.needs_browser else contextlib.nullcontext()
        with without_exception_group(deep=True):
            try:
                async with start_children(self._handler) as children, client.opened(), rendering:
                    await storage.open()
                    if storage.start in (Start.REPORT, Start.SKIP):
                        task_status.started()
                        self.result = await self._report_finished_crawl()
                    else:
                        await self._make_parts(client, browsers, children)
                        await self._confirm_run()
                        task_status.started()
                        await self._crawl()
            finally:
                with trio.CancelScope(shield=True):
                    await storage.close()
        if self._may_close and self.result is not None:
            self._handler.run_ended(self.result)
            await self._stats_feed.feed()
            for hook in storage.delivering_hooks("on_close"):
                await call_hook(hook, self.result)
        if self.stream is not None:
            self.stream.end()

    async def _make_parts(self, client: Client, browsers: Browsers, children: ChildPool | None) -> None:
        handler, storage, pause = self._handler, self.storage, self._pause
        client.restore_cookies(storage.cookies)
        gate = StateGate(handler, storage.saved_data)
        self._delivery = Delivery(storage, self.stream, HookFeed(handler, storage, pause, gate), pause)
        await handler.run_started(storage.resuming, storage.saved_data)
        self._loop = RunLoop(
            handler,
            client,
            browsers,
            storage,
            self._delivery,
            pause,
            children,
            gate,
            self._stats_feed.changed,
        )

    async def _report_finished_crawl(self) -> CrawlResult[Any]:
        storage = self.storage
        log.warning("This crawl in %s is finished already, so nothing is fetched.", storage.store.db.name)
        if storage.start is Start.SKIP:
            return CrawlResult([], self.stats, False, [], "finished", unmet=storage.notes.unmet)
        assert storage.notes.finished is not None
        return await storage.conclude(Ending(storage.notes.finished, unmet=storage.notes.unmet))

    async def _confirm_run(self) -> None:
        """The last checks of a resume, which need the spider as `on_start` has left it."""
        storage, stats, place = self.storage, self.stats, self.storage.store.db.name
        lost = None if self._options.resume else self._handler.lost_data()
        if storage.notes.accepted:
            if lost:
                log.warning("%s So on_close is not called.", lost)
        elif lost:
            raise StateError(
                f"The crawl in {place} cannot be resumed whole. {lost} Keep such data in self.state, as JSON "
                "values. Pass --fresh to start over, or --resume to carry on without it."
            )
        elif storage.resuming and not self._options.resume:
            await check_start_requests(self._handler, self._loop.requests, storage)
        await storage.confirm_run()
        self._may_close = not lost
        if storage.resuming and storage.notes.approved is not None and not storage.notes.accepted:
            log.log(
                NOTICE,
                "The crawl in %s has ended, and this run only publishes it. Nothing is fetched.",
                place,
            )
        elif storage.resuming and storage.notes.approved is None:
            message = "%s the crawl in %s (pages so far: %d, pending: %d)."
            log.log(NOTICE, message, storage.resume_verb, place, stats.pages, stats.pending)

    async def _crawl(self) -> None:
        self._reason = self.storage.notes.approved
        try:
            with self._stopping:
                async with trio.open_nursery() as nursery:
                    await self._fetch_and_publish(nursery)
                    nursery.cancel_scope.cancel()
        except BaseException as error:
            # What has been fetched is still kept, unless it is the store that has failed.
            if not BaseExceptionGroup("", [error]).subgroup(StateError):
                with contextlib.suppress(TrawlError):
                    await self._conclude(wanted=False)
            raise
        await self._conclude(wanted=True)

    async def _fetch_and_publish(self, nursery: trio.Nursery) -> None:
        delivery, hooks = self._delivery, self._delivery.hooks
        if self._reason is None and (max_time := self._handler.spec.config.max_time) is not None:
            nursery.start_soon(self._pause.pause_after, max_time)
        with self._pause.until_second_request():
            await hooks.start()
        nursery.start_soon(hooks.run)
        await delivery.deliver_stored()
        if self._reason is None:
            await self._run_loop()
        reason = await self._end_fetching()
        with self._pause.until_second_request():
            await hooks.catch_up()
            if is_final(reason):
                while not (self._pause.times_asked or await self._judge(reason, patience=1.0)):
                    log.debug("Another worker is ending the crawl.")
            if self._unmet is not None:
                await hooks.feed_backlog(is_good=not self._unmet)
        await delivery.deliver_stored()

    async def _run_loop(self) -> None:
        async with trio.open_nursery() as nursery:
            if self._progress:
                nursery.start_soon(show_progress, self._loop.progress)
            nursery.start_soon(self._stats_feed.run)
            await self._loop.run()
            nursery.cancel_scope.cancel()

    async def _end_fetching(self) -> Reason:
        """Commit what is left, and say why the fetching has ended."""
        if self._reason is None:
            with trio.CancelScope(shield=True):
                self._reason = await self._flush()
        assert self._reason is not None
        return self._reason

    async def _flush(self) -> Reason:
        last = await self._loop.flush()
        if self._pause.times_asked:
            return "paused" if self._pause.login_error is None else "login"
        if last.out_of_items:
            return "max_items"
        if not last.drained:
            return "stopped"
        if last.out_of_pages and (last.counts.capped or not last.seeded):
            return "max_pages"
        if self.stats.failures.get("robots") and not last.counts.starts:
            return "robots"
        return "finished"

    async def _judge(self, reason: Reason, *, patience: float) -> bool:
        """Get the verdict. Returns False if another worker is still ending the crawl after `patience`."""
        self._unmet = await self.storage.judge(reason, patience)
        return self._unmet is not None

    async def _is_ready_to_finish(self, reason: Reason) -> bool:
        """Whether the crawl has its verdict, and every reader has had what that allows."""
        if self._unmet is None and self._delivery.is_complete and not self._pause.times_asked:
            await self._judge(reason, patience=0)  # The stream's reader has left just at the end.
        if self._unmet is None or not self._delivery.is_complete:
            return False
        return not await self._delivery.hooks.has_backlog(is_good=not self._unmet)

    async def _conclude(self, *, wanted: bool) -> None:
        with trio.CancelScope(shield=True):
            result = await self.storage.conclude(await self._ending(wanted))
        if wanted:
            self.result = result

    async def _ending(self, wanted: bool) -> Ending:
        reason, error = await self._end_fetching(), self._pause.login_error
        if reason != "login" and not (wanted and is_final(reason) and await self._is_ready_to_finish(reason)):
            # The next run must give the other items, or the result, so the crawl is not finished.
            reason = "paused" if self._pause.times_asked else "stopped"
        if reason == "robots":
            error = "robots.txt stopped the crawl: it disallows the start URLs, or could not be read."
            log.warning("%s", error)
        return Ending(
            reason,
            error,
            delivered=self._delivery.final_position(after_error=not wanted),
            wanted=wanted,
            unmet=(self._unmet or []) if is_final(reason) else [],
            needs_mending=reason == "login" or self._delivery.hooks.has_failed,
        )


def _storage_for(handler: Handler, options: RunOptions, stats: Stats) -> CrawlStorage:
    if options.replay is not None:
        from .storage.replay import ArchiveStorage, ReplayStorage

        kind = ArchiveStorage if isinstance(options.replay, Path) else ReplayStorage
        return kind(handler, options, stats)
    if options.is_dry:
        return DryStorage(handler, options, stats)
    if options.store is None:
        return LocalStorage(handler, options, stats)
    from .storage.postgres import PostgresStorage

    return PostgresStorage(handler, options, stats)
