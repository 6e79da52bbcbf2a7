"""Reading the start requests into the store."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Awaitable, Callable

import trio

from .._core import urls
from .._core.records.queued import Skip
from .._core.wakeup import Wakeup
from .._handler.handler import Handler
from .._handler.requests import RequestFactory
from .._store.commits import SEEDING, CommitResult
from .committer import Committer

_PER_COMMIT = 500
_READ_AHEAD = 20_000

log = logging.getLogger("trawl")


class Seeder:
    """Reads the handler's start requests, if the store gives that job to this worker.

    A pause may leave the job unfinished. The next run then reads from the beginning, and the store drops the
    requests that it has already.
    """

    def __init__(
        self,
        handler: Handler,
        requests: RequestFactory,
        committer: Committer,
        reader_lags: Callable[[], bool],
    ) -> None:
        self._handler = handler
        self._requests = requests
        self._committer = committer
        self._reader_lags = reader_lags
        self._granted = trio.Event()
        self._progress = Wakeup()

    def on_committed(self, result: CommitResult) -> None:
        if SEEDING in result.granted:
            self._granted.set()
        self.wake()

    def wake(self) -> None:
        self._progress.set()

    async def run(self, logged_in: Callable[[], Awaitable[None]]) -> None:
        await self._granted.wait()
        await logged_in()
        count = 0
        async with contextlib.aclosing(self._handler.start_requests()) as requests:
            async for request in requests:
                queued = self._requests.start_request(request, count)
                if isinstance(queued, Skip):
                    url = urls.shown(queued.url)
                    log.warning("The start URL %s is outside allowed_domains or the scope.", url)
                self._committer.submit_start_request(queued)
                if (count := count + 1) % _PER_COMMIT == 0:
                    await self._wait_for_room()
                    if self._committer.last_result.out_of_pages:
                        return
        if not count:
            log.warning("There is no start URL, so there is nothing to crawl.")
        self._committer.end_start_requests()
        await trio.lowlevel.checkpoint()

    async def _wait_for_room(self) -> None:
        await self._progress.wait()
        while self._handler.spec.lazy_start and (self._is_far_ahead() or self._reader_lags()):
            await self._progress.wait()

    def _is_far_ahead(self) -> bool:
        result = self._committer.last_result
        return result.counts.pending >= _READ_AHEAD and not result.idle
