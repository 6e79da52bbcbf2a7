"""Starting and pausing runs, for all three front ends."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs

from .._core.results import CrawlResult
from .._handler.protocols import Handler
from .._http.session import SessionManager, checked_sessions
from .crawl import Crawl
from .item_stream import ItemStream
from .options import RunOptions
from .run import Run
from .storage import RunReport


class SessionsWithHome(SessionManager):
    """Sessions of a fake web. Their crawls are paused and cached in `home`, apart from the real web's."""

    home: Path


class Runner:
    """Holds an engine object's options, and makes a `Crawl` for each of its runs."""

    def __init__(self, session_manager: SessionManager | None, options: RunOptions) -> None:
        self.sessions = checked_sessions(session_manager)
        if isinstance(self.sessions, SessionsWithHome):
            options = attrs.evolve(options, home=self.sessions.home)
        self.options = options
        self.report = RunReport()  # of the last run
        self._running: list[Crawl] = []
        self._adopted: list[Run[Any]] = []

    @property
    def is_running(self) -> bool:
        return bool(self._running)

    def request_pause(self) -> None:
        for crawl in list(self._running):
            crawl.request_pause()

    async def crawl(self, handler: Handler, progress: bool) -> CrawlResult[Any]:
        with self._new_crawl(handler, progress, None) as crawl:
            await crawl.run()
        assert crawl.result is not None
        return crawl.result

    def stream(
        self,
        handler: Handler,
        progress: bool,
        *,
        raw: bool = False,
        adopt: Callable[[Run[Any]], Any] | None = None,
    ) -> Run[Any]:
        """`adopt` starts a run that is iterated without an `async with` of its own, in an outer nursery."""
        return Run(
            lambda: self._new_crawl(handler, progress, ItemStream(raw=raw)),
            self._wait_for_abandoned_runs,
            None if adopt is None else functools.partial(self._adopt, adopt),
        )

    def stop_adopted(self) -> None:
        while self._adopted:
            self._adopted.pop()._stop()

    async def _adopt(self, adopt: Callable[[Run[Any]], Any], run: Run[Any]) -> None:
        await adopt(run)
        self._adopted = [each for each in self._adopted if not each._ended.is_set()] + [run]

    async def _wait_for_abandoned_runs(self) -> None:
        """A `break` cannot wait for its crawl to close and unlock the directory, so the next run does."""
        for run in [each for each in self._adopted if each._abandoned]:
            await run._ended.wait()

    @contextlib.contextmanager
    def _new_crawl(self, handler: Handler, progress: bool, stream: ItemStream | None) -> Iterator[Crawl]:
        crawl = Crawl(handler, self.sessions, self.options, progress, stream)
        self._running.append(crawl)
        try:
            yield crawl
        finally:
            self._running.remove(crawl)
            self.report = crawl.storage.report
            if crawl.storage.is_open:  # A later run must resume what this one leaves.
                self.options = attrs.evolve(self.options, fresh=False)
