"""What a run does differently when it has the crawl to itself and when it is one of a fleet."""

from __future__ import annotations

import types
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, Protocol, TypeVar

from ..._core.records.queued import QueuedRequest
from ..._scheduler.scheduler import Scheduler
from ..._store.commits import Commit, CommitResult

T = TypeVar("T")


class Coordinator(Protocol):
    """The run loop calls these, and never asks which kind of coordinator it has."""

    @property
    def may_fetch(self) -> bool:
        """Whether this worker is sure that it still holds its hosts."""

    @property
    def saves_session(self) -> bool:
        """Whether the store keeps this run's cookies, login and stream position for the next run."""

    async def run(self, scheduler: Scheduler) -> None:
        """Do any background work, until cancelled."""

    def guard_fetch(self, request: QueuedRequest, fetch: Coroutine[Any, Any, T]) -> Awaitable[T | None]:
        """Await a fetch. The result is None if it had to be abandoned."""

    def guard_callback(self, request: QueuedRequest, callback: Coroutine[Any, Any, T]) -> Awaitable[T]:
        """Await a callback in such a way that a crash of the process can be traced to its page."""

    def on_committed(self, commit: Commit, result: CommitResult, scheduler: Scheduler) -> bool:
        """Take in the store's answer. Returns whether another commit is needed."""


class LocalCoordinator:
    """The coordinator of a crawl in a directory, which one process has locked.

    `mark` writes a request's id to a place that outlives the process. It is None for a crawl that could not
    be resumed after a crash anyway.
    """

    may_fetch = True
    saves_session = True

    def __init__(self, mark: Callable[[int], None] | None) -> None:
        self._mark = mark

    async def run(self, scheduler: Scheduler) -> None:
        """There is nobody to coordinate with."""

    def guard_fetch(self, request: QueuedRequest, fetch: Coroutine[Any, Any, T]) -> Awaitable[T]:
        return self.guard_callback(request, fetch)  # Decoding a body, or a hook, may crash as well.

    def guard_callback(self, request: QueuedRequest, callback: Coroutine[Any, Any, T]) -> Awaitable[T]:
        return callback if self._mark is None else _marked(callback, self._mark, request.id)

    def on_committed(self, commit: Commit, result: CommitResult, scheduler: Scheduler) -> bool:
        return False


@types.coroutine
def _marked(
    work: Coroutine[Any, Any, T], mark: Callable[[int], None], request_id: int
) -> Generator[Any, Any, T]:
    """Await `work`, with its request marked only while its own code is running.

    A crash is then counted against the page that caused it, and not against all the pages in flight.
    """
    resume: Callable[[Any], Any] = work.send
    value = None
    while True:
        mark(request_id)
        try:
            message = resume(value)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        finally:
            mark(0)
        try:
            resume, value = work.send, (yield message)
        except Exception as error:  # trio throws one in when the code awaits something that is not trio's
            resume, value = work.throw, error
