"""The fixed pool of fetch tasks, which a memory channel feeds."""

from __future__ import annotations

from collections.abc import Callable

import trio

from .._core.wakeup import Wakeup
from .._fetch.attempt import Attempt, Disallowed, NotSent
from .._fetch.fetcher import Fetcher
from .._fetch.policy import Fail
from .._fetch.robots_policy import DisallowedError
from .._fetch.unstored import UnstoredFetches
from .._handler.fetching import page_purpose
from .._handler.protocols import Handler, NamesCallbacks
from .._scheduler.scheduler import Assignment, Scheduler
from .coordinator import Coordinator


class FetchPool:
    """`concurrency` tasks that each take an assignment, make one attempt, and pass the attempt on.

    The attempts at pages go to `on_attempt`. The others go back to the task that waits for them.
    """

    def __init__(
        self,
        handler: Handler,
        scheduler: Scheduler,
        fetcher: Fetcher,
        unstored: UnstoredFetches,
        coordinator: Coordinator,
        on_attempt: Callable[[Attempt], None],
    ) -> None:
        self._size = handler.spec.config.concurrency
        self._page_purpose = page_purpose(handler)
        self._check_callback = handler.check_callback if isinstance(handler, NamesCallbacks) else None
        self._scheduler = scheduler
        self._fetcher = fetcher
        self._unstored = unstored
        self._coordinator = coordinator
        self._on_attempt = on_attempt
        self._send, self._receive = trio.open_memory_channel[Assignment](self._size)
        self._fetch_ended = Wakeup()
        self.pages = 0  # assigned, and not yet passed on

    def assign(self, assignment: Assignment) -> None:
        """The scheduler gives an assignment only when a task is free, so this never has to wait."""
        self.pages += assignment.stored
        self._send.send_nowait(assignment)

    async def run(self) -> None:
        """Run the fetch tasks, until cancelled."""
        async with trio.open_nursery() as nursery:
            for _ in range(self._size):
                nursery.start_soon(self._work)

    async def wait_until_idle(self) -> None:
        while self._scheduler.is_fetching:
            await self._fetch_ended.wait()

    async def _work(self) -> None:
        async for assignment in self._receive:
            request = assignment.request
            fetch = self._fetch_page(assignment) if assignment.stored else self._fetch_unstored(assignment)
            attempt = await self._coordinator.guard_fetch(request, fetch) or Attempt(request, NotSent())
            self._scheduler.fetch_ended(request)
            self._fetch_ended.set()
            if assignment.stored:
                self.pages -= 1
                self._on_attempt(attempt)
            else:
                self._unstored.deliver(attempt)

    async def _fetch_page(self, assignment: Assignment) -> Attempt:
        request, refusal = assignment.request, assignment.refusal
        if self._check_callback is not None:
            self._check_callback(request.details.callback)
        if refusal is None:
            return await self._fetcher.attempt(request, self._page_purpose, from_cache=assignment.try_cache)
        decision = (
            Disallowed(str(refusal)) if isinstance(refusal, DisallowedError) else Fail.from_error(refusal)
        )
        return Attempt(request, decision, reached_host=False)

    async def _fetch_unstored(self, assignment: Assignment) -> Attempt | None:
        purpose = self._unstored.purpose_of(assignment.request)
        return None if purpose is None else await self._fetcher.attempt(assignment.request, purpose)
