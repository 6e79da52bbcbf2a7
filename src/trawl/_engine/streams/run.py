"""`Run`, the object through which a user reads a stream."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable
from types import TracebackType
from typing import Generic, TypeAlias, TypeVar

import trio

from ..._core.errors import TrawlError
from ..._core.results import CrawlResult, Stats
from ..crawl import Crawl
from .event_loops import Nursery, new_stream, open_nursery
from .run_stream import RunStream

T = TypeVar("T")
# It is entered on the thread that runs the crawl.
CrawlContext: TypeAlias = contextlib.AbstractContextManager[Crawl]


class Run(Generic[T]):
    """A crawl that runs for as long as an `async with` block does. Iterate it for the items.

    `stats` is live. `result` is None until the crawl has ended, and is set after the block.
    """

    def __init__(
        self,
        new_crawl: Callable[[RunStream], Awaitable[CrawlContext]],
        *,
        raw: bool,
        adopt: Callable[[Run[T]], Awaitable[None]] | None = None,
    ) -> None:
        self._new_crawl = new_crawl
        self._raw = raw
        self._adopt = adopt  # starts a run that has no block of its own, in an outer nursery
        self._crawl: Crawl | None = None
        self._stream: RunStream | None = None
        self._block: contextlib.AbstractAsyncContextManager[None] | None = None
        self._is_readable = False
        self._is_abandoned = False  # Its `async for` was left, and the crawl may still be closing.

    @property
    def stats(self) -> Stats:
        return Stats() if self._crawl is None else self._crawl.stats

    @property
    def result(self) -> CrawlResult[T] | None:
        return None if self._crawl is None else self._crawl.result

    async def __aenter__(self) -> Run[T]:
        if self._stream is not None:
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
        async with open_nursery() as nursery:
            await self._start_in(nursery)
            try:
                yield
            finally:
                self._stop()

    async def _start_in(self, nursery: Nursery) -> None:
        stream = new_stream(raw=self._raw)
        context = await self._new_crawl(stream)
        self._stream = stream
        await nursery.start(functools.partial(self._run, context, stream))
        self._is_readable = True

    async def _run(
        self, context: CrawlContext, stream: RunStream, task_status: trio.TaskStatus[None]
    ) -> None:
        try:
            with context as self._crawl:
                stream.crawl_started(self._crawl.stop)
                await self._crawl.run(task_status)
        except BaseException as error:
            stream.crawl_ended(error)
            raise
        stream.crawl_ended(None)

    def _stop(self) -> None:
        self._is_readable = False
        if self._stream is not None:
            self._stream.stop()

    def _abandon(self) -> None:
        """It is safe to call this from a finaliser."""
        if self._stream is not None:
            self._is_readable, self._is_abandoned = False, True
            self._stream.stop_soon()

    @property
    def _has_ended(self) -> bool:
        return self._stream is not None and self._stream.has_ended

    async def _wait_if_abandoned(self) -> None:
        if self._is_abandoned and self._stream is not None:
            await self._stream.wait_until_ended()

    def __aiter__(self) -> AsyncIterator[T]:
        return self if self._block is not None or self._adopt is None else _BlocklessIterator(self)

    async def __anext__(self) -> T:
        if values := await self._take(1):
            return values[0]
        raise StopAsyncIteration

    async def _take(self, at_most: int) -> list[T]:
        if self._stream is None and self._adopt is not None:
            await self._adopt(self)
        if not self._is_readable:
            raise TrawlError(
                "A stream can be read only inside its block, which is what stops the crawl when you leave:\n"
                "    async with engine.stream() as run:\n"
                "        async for item in run:\n"
                "            ..."
            )
        assert self._stream is not None
        return await self._stream.take(at_most)


class _BlocklessIterator(Generic[T]):
    """The iterator of a `Run` that has no `async with` of its own. Dropping it stops the crawl."""

    def __init__(self, run: Run[T]) -> None:
        self._run = run

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    async def __anext__(self) -> T:
        return await self._run.__anext__()

    def __del__(self) -> None:
        self._run._abandon()
