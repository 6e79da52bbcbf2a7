"""What the three front ends share: their common arguments, and starting and pausing runs."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from .._core.errors import ConfigError
from .._core.results import CrawlResult
from .._http.session import SessionManager, checked_sessions
from .._output.outputs import PathLike, checked_path, item_sinks
from .._output.sink import Sink
from .crawl import Crawl
from .feed import Feed
from .handle import Run
from .plan import Plan
from .state import Where


class SessionsWithHome(SessionManager):
    """Crawls with these sessions pause and cache in `home`, apart from those of the real web."""

    home: Path


class Runner:
    def __init__(
        self,
        session_manager: SessionManager | None,
        crawl_dir: PathLike | None,
        output: PathLike | Iterable[PathLike] | None,
        store: str | None,
        fresh: bool,
    ) -> None:
        if store is not None and not str(store).startswith(("postgresql://", "postgres://")):
            raise ConfigError("store must be a postgresql:// URL. For a crawl on one machine, use crawl_dir.")
        self.sessions = checked_sessions(session_manager)
        self.outputs = [sink.path for sink in item_sinks(output)]
        self.where = Where(None if crawl_dir is None else checked_path(crawl_dir, "crawl_dir"), store, fresh)
        if isinstance(self.sessions, SessionsWithHome):
            self.where = attrs.evolve(self.where, home=self.sessions.home)
        self.running: list[Crawl] = []
        self.counts: dict[str, float] = {}  # of the last run
        self._adopted: list[Run[Any]] = []

    def request_pause(self) -> None:
        for crawl in list(self.running):
            crawl.request_pause()

    async def crawl(self, plan: Plan, progress: bool) -> CrawlResult[Any]:
        with self._opened(plan, progress, None) as crawl:
            await crawl.run()
        assert crawl.result is not None
        return crawl.result

    def stream(
        self, plan: Plan, progress: bool, *, raw: bool = False, adopt: Callable[[Run[Any]], Any] | None = None
    ) -> Run[Any]:
        adopting = None if adopt is None else functools.partial(self._adopt, adopt)
        return Run(functools.partial(self._opened, plan, progress, raw), self._ready, adopting)

    def stop_adopted(self) -> None:
        while self._adopted:
            self._adopted.pop()._stop()

    async def _adopt(self, adopt: Callable[[Run[Any]], Any], run: Run[Any]) -> None:
        await adopt(run)
        self._adopted = [each for each in self._adopted if not each._ended.is_set()] + [run]

    async def _ready(self) -> None:
        """`break` cannot wait for its crawl to close, so the next run does."""
        for run in [each for each in self._adopted if each._dropped]:
            await run._ended.wait()

    @contextlib.contextmanager
    def _opened(self, plan: Plan, progress: bool, raw: bool | None) -> Iterator[Crawl]:
        sinks: Sequence[Sink] = [*item_sinks(self.outputs), *plan.sinks()]
        where = attrs.evolve(self.where, sinks=sinks)
        crawl = Crawl(plan, self.sessions, where, progress, None if raw is None else Feed(raw=raw))
        self.running.append(crawl)
        try:
            yield crawl
        finally:
            self.running.remove(crawl)
            self.counts = crawl.counts
            if crawl.opened:  # a later run resumes what this one leaves
                self.where = attrs.evolve(self.where, fresh=False)
