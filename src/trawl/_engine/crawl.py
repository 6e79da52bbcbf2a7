"""One run of a crawl, from opening its storage to its result."""

from __future__ import annotations

import contextlib
import logging
from typing import Any

import trio

from .._browser.client import RenderingClient
from .._core.errors import ConfigError, StateError, TrawlError
from .._core.logs import NOTICE
from .._core.results import CrawlResult, Reason, Stats
from .._core.serialise import check_json
from .._handler.protocols import Handler, HasLifecycle
from .._http.session import SessionManager
from .arguments import check_arguments
from .delivery import Delivery
from .exceptions import without_exception_group
from .item_stream import ItemStream
from .local_storage import LocalStorage
from .loop import RunLoop
from .options import RunOptions
from .pause import PauseControl
from .processors import start_children
from .progress import show_progress
from .storage import CrawlStorage, Ending

log = logging.getLogger("trawl")


class Crawl:
    """Everything around the run loop: opening, resuming a stream, and ending in good order."""

    def __init__(
        self,
        handler: Handler,
        sessions: SessionManager,
        options: RunOptions,
        progress: bool,
        stream: ItemStream | None,
    ) -> None:
        self._handler = handler
        self._lifecycle = handler if isinstance(handler, HasLifecycle) else None
        self._sessions = sessions
        self._progress = progress
        self._pause = PauseControl()
        self._stopping = trio.CancelScope()
        self.stream = stream
        self.stats = Stats()
        self.storage = _storage_for(handler, options, self.stats)
        self.result: CrawlResult[Any] | None = None
        self._unmet: list[str] = []
        self._delivery = Delivery(handler, self.storage, stream, self._pause)

    def request_pause(self) -> None:
        """It is safe to call this from a signal handler or from another thread."""
        self._pause.request_pause()

    def stop(self) -> None:
        """End the run at once, because the reader of its stream has left."""
        self._stopping.cancel()

    async def run(self, task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED) -> None:
        client, storage = RenderingClient(self._sessions, self._handler.spec.config), self.storage
        with without_exception_group(deep=True):
            try:
                async with start_children(self._handler) as children, client.opened():
                    await storage.open()
                    if storage.notes.finished is not None:
                        task_status.started()
                        await self._report_finished_crawl(storage.notes.finished)
                        return
                    self._announce()
                    client.restore_cookies(storage.cookies)
                    if self._lifecycle is not None:
                        await self._lifecycle.run_started(storage.resuming, storage.saved_state)
                    loop = RunLoop(self._handler, client, storage, self._delivery, self._pause, children)
                    await check_arguments(self._handler, loop.requests, storage)
                    task_status.started()
                    self.result = await self._crawl(loop)
            finally:
                with trio.CancelScope(shield=True):
                    await storage.close()
        if self._lifecycle is not None:
            await self._lifecycle.run_ended(self.result)
        if self.stream is not None:
            self.stream.end()

    async def _report_finished_crawl(self, reason: Reason) -> None:
        """A worker that comes late must not start a shared crawl over."""
        log.warning(
            "The crawl in %s is finished, so there is nothing to do. --fresh starts it again.",
            self.storage.store.db.name,
        )
        self.result = await self.storage.conclude(Ending(reason, unmet=self.storage.notes.unmet))
        if self.stream is not None:
            self.stream.end()

    def _announce(self) -> None:
        storage, stats = self.storage, self.stats
        if storage.resuming:
            message = "%s the crawl in %s (pages so far: %d, pending: %d)."
            log.log(NOTICE, message, storage.resume_verb, storage.store.db.name, stats.pages, stats.pending)
        self._delivery.position_stream()

    async def _crawl(self, loop: RunLoop) -> CrawlResult[Any]:
        reason: Reason | None = None
        try:
            with self._stopping:
                async with trio.open_nursery() as nursery:
                    if (max_time := self._handler.spec.config.max_time) is not None:
                        nursery.start_soon(self._pause.pause_after, max_time)
                    await self._delivery.start(nursery)
                    await self._run_loop(loop)
                    reason = await self._flush(loop)
                    await self._delivery.finish(crawl_is_over=Ending(reason).is_final)
                    nursery.cancel_scope.cancel()
        except BaseException as error:
            # What has been fetched is still kept, unless it is the store that has failed.
            if not BaseExceptionGroup("", [error]).subgroup(StateError):
                with contextlib.suppress(TrawlError):
                    await self._conclude(reason or await self._flush(loop), wanted=False)
            raise
        return await self._conclude(reason or await self._flush(loop), wanted=True)

    async def _run_loop(self, loop: RunLoop) -> None:
        async with trio.open_nursery() as nursery:
            if self._progress:
                nursery.start_soon(show_progress, loop.progress)
            await loop.run()
            nursery.cancel_scope.cancel()

    async def _flush(self, loop: RunLoop) -> Reason:
        """Commit what is left, and say why the run has ended."""
        with trio.CancelScope(shield=True):
            last = await loop.flush()
            if self._pause.times_asked:
                return "paused" if self._pause.login_error is None else "login"
            if not (last.drained or last.out_of_items):
                return "stopped"
            self._unmet = await self.storage.unmet_expectations()
            if last.out_of_items:
                return "max_items"
            # A crawl that has lost much of its work cannot tell, for example, which pages have been removed.
            if not self._unmet:
                self._delivery.put_records(await self.storage.close_crawl())
        if last.out_of_pages and (last.counts.capped or not last.seeded):
            return "max_pages"
        return "robots" if self.stats.failures.get("robots") and not last.counts.starts else "finished"

    async def _conclude(self, reason: Reason, *, wanted: bool) -> CrawlResult[Any]:
        error = self._pause.login_error
        if not (wanted and self._delivery.is_complete) and reason != "login":
            # The next run must give the other items, or the result, so the crawl does not count as finished.
            reason = "paused" if self._pause.times_asked else "stopped"
        if reason == "robots":
            error = "robots.txt stopped the crawl: it disallows the start URLs, or could not be read."
            log.warning("%s", error)
        state, state_error = {} if self._lifecycle is None else self._lifecycle.state_to_save(), None
        try:
            check_json(state, "state")
        except ConfigError as problem:
            state, state_error = self.storage.saved_state or {}, problem
        delivered = self._delivery.final_position(after_error=not wanted)
        ending = Ending(reason, error, delivered, state, wanted)
        with trio.CancelScope(shield=True):
            result = await self.storage.conclude(
                ending._replace(unmet=self._unmet) if ending.is_final else ending
            )
        if state_error is not None and result.paused:
            raise ConfigError(f"The crawl is paused, but without the spider's latest state. {state_error}")
        return result


def _storage_for(handler: Handler, options: RunOptions, stats: Stats) -> CrawlStorage:
    if options.store is None:
        return LocalStorage(handler, options, stats)
    from .postgres_storage import PostgresStorage  # It needs the postgres extra.

    return PostgresStorage(handler, options, stats)
