"""Running the handler on fetched pages, outside the fetch pool."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable

import trio

from .._core.records.counts import Count
from .._core.records.queued import Admission, PageResult, State
from .._fetch.attempt import Attempt, NotSent
from .._fetch.policy import LogInAgain, TryAgain
from .._handler.processor import PageProcessor
from .._scheduler.ticket import Ticket
from .processors import Processor
from .storage.coordinator import Coordinator


class CallbackRunner:
    """Turns each attempt at a page into a `PageResult`, with at most `size` callbacks running at once.

    A page keeps its place in the scheduler's pool until its callback starts. So at most `concurrency`
    responses wait here, and a callback that is running holds no place and may itself wait for a fetch.
    """

    def __init__(
        self, size: int, coordinator: Coordinator, on_result: Callable[[Attempt, PageResult], None]
    ) -> None:
        self._size = size
        self._coordinator = coordinator
        self._on_result = on_result
        self._send, self._receive = trio.open_memory_channel[tuple[Ticket, Attempt]](math.inf)
        self.pages = 0  # submitted, and without a result so far
        self.running = 0

    def submit(self, ticket: Ticket, attempt: Attempt) -> None:
        decision = attempt.decision
        # A request that was redirected must start again from its first URL, which takes a result.
        awaits_login = isinstance(decision, LogInAgain) and not attempt.request.details.redirected_from
        if awaits_login or isinstance(decision, NotSent):
            ticket.put_back(trio.current_time())
        else:
            self.pages += 1
            self._send.send_nowait((ticket, attempt))

    async def run(self, processor: Processor) -> None:
        """Run callbacks, until cancelled."""
        async with trio.open_nursery() as nursery:
            for _ in range(self._size):
                nursery.start_soon(self._work, processor)

    async def _work(self, processor: Processor) -> None:
        while True:
            # No variable here holds the page, so it is freed as soon as its callback has run.
            await self._run_callback(*await self._receive.receive(), processor)

    async def _run_callback(self, ticket: Ticket, attempt: Attempt, processor: Processor) -> None:
        # No other task runs until the callback ends or awaits something. So after a plain callback, the
        # scheduler hears of its links before it can give the free place to another request.
        ticket.leave_pool()
        self.running += 1
        result = await self._result_of(attempt, processor)
        self.running -= 1
        self.pages -= 1
        ticket.done(result, trio.current_time())
        self._on_result(attempt, result)

    async def _result_of(self, attempt: Attempt, processor: Processor) -> PageResult:
        request = attempt.request
        # With max_pages, the store has counted the page before it was requested.
        is_uncounted = attempt.reached_host and request.admitted == Admission.NOT_YET
        if is_uncounted:
            request.admit()
        if isinstance(attempt.decision, TryAgain):
            result = PageResult(request, State.PENDING, wait=attempt.decision.wait)
            result.counts.add(Count.RETRIES)
        else:
            result = await self._process(attempt, processor)
        if is_uncounted:
            result.counts.add(Count.PAGES)
        return result

    def _process(self, attempt: Attempt, processor: Processor) -> Awaitable[PageResult]:
        if isinstance(processor, PageProcessor):
            return self._coordinator.guard_callback(attempt.request, processor.process(attempt))
        # A page that runs in a child cannot crash this process, so it must not be blamed for a crash.
        return processor.process(attempt)
