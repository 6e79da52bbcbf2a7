"""The fixed pool of fetch tasks, which a memory channel feeds."""

from __future__ import annotations

from collections.abc import Callable

import trio

from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest
from .._core.wakeup import Wakeup
from .._fetch.attempt import Attempt, Disallowed, NotSent
from .._fetch.policy import Fail
from .._fetch.purpose import Purpose, probe_purpose
from .._fetch.robots_policy import DisallowedError
from .._handler.handler import Handler, page_purpose
from .._scheduler.interface import Assignment, Kind
from .._scheduler.observation import Observation
from .fetching import Fetching
from .storage.coordinator import Coordinator


class FetchPool:
    """`concurrency` tasks that each take an assignment, make one attempt, and pass the attempt on.

    The attempts at pages go to `on_attempt`. The others go back to the task that waits for them.
    """

    def __init__(
        self,
        handler: Handler,
        fetching: Fetching,
        coordinator: Coordinator,
        on_attempt: Callable[[Attempt], None],
    ) -> None:
        self._size = handler.spec.config.concurrency
        self._page_purpose = page_purpose(handler)
        self._check_callback = handler.check_callback
        self._scheduler = fetching.scheduler
        self._fetcher = fetching.fetcher
        self._unstored = fetching.unstored
        self._coordinator = coordinator
        self._on_attempt = on_attempt
        self._send, self._receive = trio.open_memory_channel[Assignment](self._size)
        self._fetch_ended = Wakeup()
        self.pages = 0  # assigned, and not yet passed on

    def assign(self, assignment: Assignment) -> None:
        """The scheduler gives an assignment only when a task is free, so this never has to wait."""
        self.pages += assignment.kind is Kind.PAGE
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
            await self._carry_out(assignment)

    async def _carry_out(self, assignment: Assignment) -> None:
        request = assignment.request
        fetched = await self._coordinator.guard_fetch(request, self._fetch(assignment))
        attempt, observation = fetched or (Attempt(request, NotSent()), None)
        stands = self._scheduler.fetch_ended(request, observation, attempt, trio.current_time())
        self._fetch_ended.set()
        self.pages -= assignment.kind is Kind.PAGE
        if stands:
            (self._on_attempt if assignment.kind is Kind.PAGE else self._unstored.deliver)(attempt)

    async def _fetch(self, assignment: Assignment) -> tuple[Attempt, Observation | None] | None:
        request, kind, try_cache, refusal, failed_attempt = assignment
        if kind is Kind.PAGE:
            self._check_callback(request.details.callback)
            self._check_callback(request.details.errback)
        if isinstance(failed_attempt, Attempt):
            return failed_attempt, None
        if refusal is not None:
            return _refused(request, refusal), None
        if (purpose := self._purpose_of(assignment)) is None:
            return None
        return await self._fetcher.attempt(request, purpose, from_cache=try_cache)

    def _purpose_of(self, assignment: Assignment) -> Purpose | None:
        if assignment.kind is Kind.PAGE:
            return self._page_purpose
        if assignment.kind is not Kind.UNSTORED:
            return probe_purpose(
                self._page_purpose, assignment.request.url, worked_before=assignment.kind is Kind.PROBE
            )
        return self._unstored.purpose_of(assignment.request)


def _refused(request: QueuedRequest, refusal: FetchError) -> Attempt:
    if isinstance(refusal, DisallowedError):
        return Attempt(request, Disallowed(str(refusal)), reached_host=False)
    return Attempt(request, Fail.from_error(refusal), reached_host=False)
