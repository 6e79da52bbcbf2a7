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
from .._core.serialise import ITEMS, Record, check_json
from .._handler.protocols import Handler, HasLifecycle
from .._http.session import SessionManager
from .exceptions import without_exception_group
from .item_stream import MOST_AHEAD, ItemStream
from .local_storage import LocalStorage
from .loop import RunLoop
from .options import RunOptions
from .pause import PauseControl
from .progress import progress_line, show_progress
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
        if not trio.lowlevel.in_trio_task():
            raise TrawlError("A crawl runs on trio, as in trio.run(engine.crawl), and not on asyncio.")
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
                async with client.opened():
                    await storage.open()
                    if storage.notes.finished is not None:
                        task_status.started()
                        await self._report_finished_crawl(storage.notes.finished)
                        return
                    self._announce()
                    client.restore_cookies(storage.cookies)
                    if self._lifecycle is not None:
                        await self._lifecycle.run_started(storage.resuming, storage.saved_state)
                    loop = RunLoop(self._handler, client, storage, self.stream, self._pause, self.stats)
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
        self.result = await self.storage.conclude(Ending(reason))
        if self.stream is not None:
            self.stream.end()

    def _announce(self) -> None:
        storage, stats = self.storage, self.stats
        if storage.resuming:
            message = "%s the crawl in %s (pages so far: %d, pending: %d)."
            log.log(NOTICE, message, storage.resume_verb, storage.store.db.name, stats.pages, stats.pending)
        if self.stream is not None:
            self.stream.start_at(given := storage.stream_start())
            if self.stream.raw and given:
                log.log(NOTICE, "Items so far (%d) are not printed again; trawl export gives all.", given)

    async def _crawl(self, loop: RunLoop) -> CrawlResult[Any]:
        reason: Reason | None = None
        try:
            with self._stopping:
                await self._stream_stored_items()
                async with trio.open_nursery() as nursery:
                    if self._progress:
                        nursery.start_soon(show_progress, lambda: progress_line(self.stats, loop.deepest))
                    await loop.run()
                    nursery.cancel_scope.cancel()
                reason = await self._flush(loop)
                await self._stream_stored_items()
                if self.stream is not None:
                    await self.stream.wait_until_empty()
        except BaseException as error:
            # What has been fetched is still kept, unless it is the store that has failed.
            if not BaseExceptionGroup("", [error]).subgroup(StateError):
                with contextlib.suppress(TrawlError):
                    await self._conclude(reason or await self._flush(loop), wanted=False)
            raise
        return await self._conclude(reason or await self._flush(loop), wanted=True)

    async def _stream_stored_items(self) -> None:
        """Give the stream the items that are in the store and that no stream has given."""
        if self.stream is None or not self.storage.has_undelivered(self.stream.queued):
            return
        records = self.storage.store.reader.records(ITEMS, skip=self.stream.queued)
        while not self._pause.requests and (batch := await self.storage.read_batch(records, MOST_AHEAD)):
            self._stream_records(batch)
            await self.stream.wait_until_empty()

    def _stream_records(self, records: list[Record]) -> None:
        if self.stream is not None:
            self.stream.put(records if self.stream.raw else map(self.storage.read_item, records))

    async def _flush(self, loop: RunLoop) -> Reason:
        """Commit what is left, and say why the run has ended."""
        with trio.CancelScope(shield=True):
            last = await loop.flush()
            if self._pause.requests:
                return "paused" if self._pause.login_error is None else "login"
            if last.out_of_items:
                return "max_items"
            if not last.drained:
                return "stopped"
            self._stream_records(await self.storage.close_crawl())
        if last.out_of_pages and (last.counts.capped or not last.seeded):
            return "max_pages"
        return "robots" if self.stats.failures.get("robots") and not last.counts.starts else "finished"

    async def _conclude(self, reason: Reason, *, wanted: bool) -> CrawlResult[Any]:
        stream, error = self.stream, self._pause.login_error
        has_unread_items = stream is not None and (
            stream.waiting or self.storage.has_undelivered(stream.queued)
        )
        if (has_unread_items or not wanted) and reason != "login":
            # The next run must give the other items, or the result, so the crawl does not count as finished.
            reason = "paused" if self._pause.requests else "stopped"
        if reason == "robots":
            error = "robots.txt stopped the crawl: it disallows the start URLs, or could not be read."
            log.warning("%s", error)
        state, state_error = {} if self._lifecycle is None else self._lifecycle.state_to_save(), None
        try:
            check_json(state, "state")
        except ConfigError as problem:
            state, state_error = self.storage.saved_state or {}, problem
        delivered = None
        if stream is not None:
            # After an error, records that were taken for printing may never have been written.
            delivered = stream.acknowledged if stream.raw and not wanted else stream.delivered
        with trio.CancelScope(shield=True):
            result = await self.storage.conclude(Ending(reason, error, delivered, state, wanted))
        if state_error is not None and result.paused:
            raise ConfigError(f"The crawl is paused, but without the spider's latest state. {state_error}")
        return result


def _storage_for(handler: Handler, options: RunOptions, stats: Stats) -> CrawlStorage:
    if options.store is None:
        return LocalStorage(handler, options, stats)
    from .postgres_storage import PostgresStorage  # It needs the postgres extra.

    return PostgresStorage(handler, options, stats)
