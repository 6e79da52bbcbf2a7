"""`Run`, the object through which a user reads a stream."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from types import TracebackType
from typing import Any, Generic, TypeVar

import trio

from .._core.errors import TrawlError
from .._core.results import CrawlResult, Stats
from .crawl import Crawl
from .exceptions import without_exception_group

T = TypeVar("T")
Opener = Callable[[], contextlib.AbstractContextManager[Crawl]]


class Run(Generic[T]):
    """A crawl that runs for as long as an `async with` block does. Iterate it for the items.

    `stats` is live. `result` is None until the crawl has ended, and is set after the block.
    """

    def __init__(
        self,
        opener: Opener,
        ready: Callable[[], Awaitable[None]],
        adopt: Callable[[Run[T]], Any] | None = None,
    ) -> None:
        self._opener = opener
        self._ready = ready  # waits for earlier runs to let go of the directory
        self._adopt = adopt  # starts the run in a nursery that outlasts a loop with no block of its own
        self._crawl: Crawl | None = None
        self._block: contextlib.AbstractAsyncContextManager[None] | None = None
        self._live = False
        self._abandoned = False  # Its loop was left, and the crawl may still be closing.
        self._ended = trio.Event()

    @property
    def stats(self) -> Stats:
        return Stats() if self._crawl is None else self._crawl.stats

    @property
    def result(self) -> CrawlResult[T] | None:
        return None if self._crawl is None else self._crawl.result

    async def __aenter__(self) -> Run[T]:
        if self._crawl is not None:
            raise TrawlError("A Run can be entered only once. Ask the engine for another.")
        self._block = self._running()
        await self._block.__aenter__()
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, frames: TracebackType | None
    ) -> bool | None:
        assert self._block is not None
        return await self._block.__aexit__(kind, error, frames)

    @contextlib.asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        with without_exception_group(deep=False):
            async with trio.open_nursery() as nursery:
                await nursery.start(self._run)
                try:
                    yield
                finally:
                    self._stop()

    async def _run(self, task_status: trio.TaskStatus[None]) -> None:
        await self._ready()
        try:
            with self._opener() as self._crawl:
                self._live = True
                await self._crawl.run(task_status)
        finally:
            self._ended.set()

    def _stop(self) -> None:
        self._live = False
        if self._crawl is not None:
            self._crawl.stop()

    def _abandon(self) -> None:
        self._abandoned = True

    def __aiter__(self) -> AsyncIterator[T]:
        return self if self._block is not None or self._adopt is None else _BlocklessIterator(self)

    async def __anext__(self) -> T:
        if values := await self._take(1):
            return values[0]
        raise StopAsyncIteration

    async def _take(self, at_most: int) -> list[T]:
        if self._crawl is None and self._adopt is not None:
            try:
                await self._adopt(self)
            except BaseException:
                self._live = False  # No crawl will ever give it an item.
                raise
        if not self._live:
            raise TrawlError(
                "A stream can be read only inside its block, which is what stops the crawl when you leave:\n"
                "    async with engine.stream() as run:\n"
                "        async for item in run:\n"
                "            ..."
            )
        assert self._crawl is not None and self._crawl.stream is not None
        return await self._crawl.stream.take(at_most)


class _BlocklessIterator(Generic[T]):
    """The iterator of a `Run` that has no `async with` of its own. Dropping it stops the crawl."""

    def __init__(self, run: Run[T]) -> None:
        self._run = run
        self._token = trio.lowlevel.current_trio_token()

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        return await self._run.__anext__()

    def __del__(self) -> None:
        if self._run._crawl is None:
            return
        self._run._abandon()
        with contextlib.suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._run._stop)
