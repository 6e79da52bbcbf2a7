"""Starting and pausing runs, for all three front ends."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs

from .._core.errors import ConfigError
from .._core.results import CrawlResult
from .._handler.handler import Handler
from .._http.session import SessionManager, checked_sessions
from .crawl import Crawl
from .options import RunOptions
from .readers.item_stream import ItemStream
from .storage.base import RunReport
from .streams.event_loops import Nursery, run_on_trio
from .streams.run import CrawlContext, Run


class SessionsWithHome(SessionManager):
    """Sessions of a fake web. Their crawls are paused and cached in `home`, apart from the real web's."""

    home: Path


class _PauseRelay:
    """Passes requests to pause on to a crawl, and keeps those that come before its thread has made it.

    It takes no lock, because a signal handler may call `request_pause`.
    """

    def __init__(self) -> None:
        self._crawl: Crawl | None = None
        self._requests: list[None] = []

    def request_pause(self) -> None:
        self._requests.append(None)
        self._pass_on()

    def connect(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self._pass_on()

    def _pass_on(self) -> None:
        with contextlib.suppress(IndexError):
            while self._crawl is not None:
                self._requests.pop()
                self._crawl.request_pause()


class Runner:
    """Holds an engine object's options, and makes a `Crawl` for each of its runs."""

    def __init__(self, session_manager: SessionManager | None, options: RunOptions) -> None:
        self.sessions = checked_sessions(session_manager)
        if isinstance(self.sessions, SessionsWithHome):
            options = attrs.evolve(options, home=self.sessions.home)
        self.options = options
        self.report = RunReport()  # of the last run
        self._running: list[_PauseRelay] = []
        self._adopted: list[Run[Any]] = []

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def request_pause(self) -> None:
        for relay in list(self._running):
            relay.request_pause()

    async def crawl(self, handler: Handler, progress: bool) -> CrawlResult[Any]:
        return await self._run(self._new_crawl(handler, self.options, progress, None))

    async def accept(self, handler: Handler) -> CrawlResult[Any]:
        if self.options.is_dry:
            raise ConfigError("A replay keeps nothing, so it cannot be accepted.")
        options = attrs.evolve(self.options, accepts=True, fresh=False)
        return await self._run(self._new_crawl(handler, options, False, None))

    async def _run(self, context: CrawlContext) -> CrawlResult[Any]:

        async def run() -> CrawlResult[Any]:
            with context as crawl:
                await crawl.run()
            assert crawl.result is not None
            return crawl.result

        return await run_on_trio(run)

    def stream(
        self,
        handler: Handler,
        progress: bool,
        *,
        raw: bool = False,
        outer_nursery: Callable[[], Nursery] | None = None,
    ) -> Run[Any]:
        """A run that is iterated without an `async with` of its own is started in `outer_nursery()`."""

        async def new_crawl(stream: ItemStream) -> CrawlContext:
            # A `break` cannot wait for its crawl to close and unlock the directory, so the next run does.
            for run in list(self._adopted):
                await run._wait_if_abandoned()
            return self._new_crawl(handler, self.options, progress, stream)

        adopt = None if outer_nursery is None else functools.partial(self._adopt, outer_nursery)
        return Run(new_crawl, raw=raw, adopt=adopt)

    def stop_adopted(self) -> None:
        while self._adopted:
            self._adopted.pop()._stop()

    async def _adopt(self, outer_nursery: Callable[[], Nursery], run: Run[Any]) -> None:
        await run._start_in(outer_nursery())
        self._adopted = [each for each in self._adopted if not each._has_ended] + [run]

    def _new_crawl(
        self, handler: Handler, options: RunOptions, progress: bool, stream: ItemStream | None
    ) -> CrawlContext:
        """The run can be paused from now on. The result must be entered, on the thread that runs trio."""
        self._running.append(relay := _PauseRelay())

        @contextlib.contextmanager
        def entered() -> Iterator[Crawl]:
            try:
                crawl = Crawl(handler, self.sessions, options, progress, stream)
                relay.connect(crawl)
                try:
                    yield crawl
                finally:
                    self._remember(crawl)
            finally:
                self._running.remove(relay)

        return entered()

    def _remember(self, crawl: Crawl) -> None:
        self.report = crawl.storage.report
        if crawl.storage.is_open:  # A later run must resume what this one leaves.
            self.options = attrs.evolve(self.options, fresh=False)
