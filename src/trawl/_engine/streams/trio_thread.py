"""Running trio in a thread, for a program that is on asyncio."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

import trio

from ..._core.asyncio_hint import asyncio_hint

T = TypeVar("T")
_WAKE_INTERVAL = 0.25


def call_on_loop(loop: asyncio.AbstractEventLoop, function: Callable[..., object], *arguments: Any) -> None:
    """Call a function on an asyncio loop from another thread, unless the loop is closed."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(function, *arguments)


class TrioThread(Generic[T]):
    """A thread that runs one async function on trio, with a copy of the caller's context variables.

    The function gets a `task_status`, as from `trio.Nursery.start`. The methods are for the asyncio side.
    """

    def __init__(self, function: Callable[[trio.TaskStatus[None]], Awaitable[T]]) -> None:
        self._loop = asyncio.get_running_loop()
        self._scope = trio.CancelScope()
        self._token: trio.lowlevel.TrioToken | None = None
        self._is_cancelled = False
        self._started_or_ended = asyncio.Event()
        self.ended = asyncio.Event()
        self.has_started = False
        self.results: list[T] = []  # It stays empty if the function failed or was cancelled.
        self.error: BaseException | None = None
        # A daemon, so that a program which drops its loop without cancelling its tasks can still exit. To
        # the crawl that is a kill, which loses nothing.
        self._thread = threading.Thread(
            target=contextvars.copy_context().run, args=(self._run, function), name="trawl", daemon=True
        )
        self._thread.start()
        self._keep_loop_awake()

    async def wait_until_started(self) -> None:
        await self._started_or_ended.wait()

    def cancel(self) -> None:
        # `_main` sets the token and then reads the flag, so one of the two sides always sees the other.
        self._is_cancelled = True
        if self._token is not None:
            with contextlib.suppress(trio.RunFinishedError):
                self._token.run_sync_soon(self._scope.cancel, idempotent=True)

    def _run(self, function: Callable[[trio.TaskStatus[None]], Awaitable[T]]) -> None:
        try:
            trio.run(self._main, function)
        except BaseException as error:
            if hint := asyncio_hint(error):
                error.add_note(hint.strip())
            self.error = error
        call_on_loop(self._loop, self._mark_ended)

    async def _main(self, function: Callable[[trio.TaskStatus[None]], Awaitable[T]]) -> None:
        self._token = trio.lowlevel.current_trio_token()
        with self._scope:
            if self._is_cancelled:
                self._scope.cancel()
            self.results.append(await function(self))

    def started(self, value: None = None) -> None:
        """This makes the thread a `trio.TaskStatus`. Only the function calls it."""
        self.has_started = True
        call_on_loop(self._loop, self._started_or_ended.set)

    def _keep_loop_awake(self) -> None:
        # Jupyter's handler for an interrupt schedules the cancellation without waking the loop. If nothing
        # else woke it, an interrupted cell would crawl to the end.
        self._timer = self._loop.call_later(_WAKE_INTERVAL, self._keep_loop_awake)

    def _mark_ended(self) -> None:
        self._timer.cancel()
        self._thread.join()  # Asking for this call was the last thing that it did.
        self._started_or_ended.set()
        self.ended.set()


async def _join(threads: Sequence[TrioThread[Any]]) -> None:
    """Wait for threads to end, and raise their errors.

    Cancelling this cancels the threads, but it still waits for them, however often it is cancelled. So no
    crawl outlives the call that started it.
    """
    cancellation = None
    for thread in threads:
        while not thread.ended.is_set():
            try:
                await thread.ended.wait()
            except (asyncio.CancelledError, GeneratorExit) as interruption:
                for each in threads:
                    each.cancel()
                if isinstance(interruption, GeneratorExit):
                    raise  # The task is being destroyed, and cannot wait.
                cancellation = interruption
    # As in asyncio's own task groups, an error goes before a cancellation.
    errors = [thread.error for thread in threads if thread.error is not None]
    if errors:
        raise errors[0] if len(errors) == 1 else BaseExceptionGroup("Several crawls have failed.", errors)
    if cancellation is not None:
        raise cancellation


async def run_in_trio_thread(function: Callable[[], Awaitable[T]]) -> T:
    thread = TrioThread(lambda task_status: function())
    await _join([thread])
    return thread.results[0]


class ThreadNursery:
    """What a trio nursery is to a crawl, for asyncio. Each function that it starts has its own thread."""

    def __init__(self) -> None:
        self._threads: list[TrioThread[None]] = []

    async def start(self, function: Callable[[trio.TaskStatus[None]], Awaitable[None]], /) -> None:
        """Return when the function has called `task_status.started()`. An earlier error is raised here."""
        self._threads = [each for each in self._threads if not each.ended.is_set() or each.error is not None]
        self._threads.append(thread := TrioThread(function))
        try:
            await thread.wait_until_started()
        except asyncio.CancelledError:
            thread.cancel()
            self._threads.remove(thread)
            await _join([thread])
            raise
        if not thread.has_started:
            self._threads.remove(thread)
            await _join([thread])

    @classmethod
    @contextlib.asynccontextmanager
    async def opened(cls) -> AsyncIterator[ThreadNursery]:
        """Leaving the block waits for the threads. An exception in the block cancels them first."""
        nursery = cls()
        try:
            yield nursery
        except BaseException:
            for thread in nursery._threads:
                thread.cancel()
            raise
        finally:
            await _join(nursery._threads)
