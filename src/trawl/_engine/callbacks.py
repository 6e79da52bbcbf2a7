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
from .._scheduler.scheduler import Scheduler
from .processors import Processor
from .storage.coordinator import Coordinator


class CallbackRunner:
    """Turns each attempt at a page into a `PageResult`, with at most `size` callbacks running at once.

    A page keeps its place in the scheduler's pool until its callback starts. So at most `concurrency`
    responses wait here, and a callback that is running holds no place and may itself wait for a fetch.
    """

    def __init__(
        self,
        size: int,
        scheduler: Scheduler,
        coordinator: Coordinator,
        on_result: Callable[[PageResult], None],
    ) -> None:
        self._size = size
        self._scheduler = scheduler
        self._coordinator = coordinator
        self._on_result = on_result
        self._send, self._receive = trio.open_memory_channel[Attempt](math.inf)
        self.pages = 0  # submitted, and without a result so far
        self.running = 0

    def submit(self, attempt: Attempt) -> None:
        request, decision = attempt.request, attempt.decision
        if isinstance(decision, NotSent) or (
            isinstance(decision, LogInAgain) and not request.details.redirected_from
        ):
            self._scheduler.requeue(request, 0, trio.current_time())
        else:
            self.pages += 1
            self._send.send_nowait(attempt)

    async def run(self, processor: Processor) -> None:
        """Run callbacks, until cancelled."""
        async with trio.open_nursery() as nursery:
            for _ in range(self._size):
                nursery.start_soon(self._work, processor)

    async def _work(self, processor: Processor) -> None:
        while True:
            # No variable here holds the page, so it is freed as soon as its callback has run.
            await self._run_callback(await self._receive.receive(), processor)

    async def _run_callback(self, attempt: Attempt, processor: Processor) -> None:
        # No other task runs until the callback ends or awaits something. So after a plain callback, the
        # scheduler hears of its links before it can give the free place to another request.
        self._scheduler.leave_pool(attempt.request)
        self.running += 1
        result = await self._result_of(attempt, processor)
        self.running -= 1
        self.pages -= 1
        self._scheduler.finished(result, trio.current_time())
        self._on_result(result)

    async def _result_of(self, attempt: Attempt, processor: Processor) -> PageResult:
        request = attempt.request
        # With max_pages, the store has counted the page before it was requested.
        is_uncounted = attempt.reached_host and request.admitted == Admission.NOT_YET
        if is_uncounted:
            request.admit()
        if isinstance(attempt.decision, TryAgain):
            request.count_retry(blocked=attempt.decision.blocked)
            result = PageResult(request, State.PENDING, wait=attempt.decision.wait)
            result.counts.add(Count.RETRIES)
        else:
            result = await self._process(attempt, processor)
            if result.state == State.PENDING:  # The callback has raised trawl.Retry.
                request.count_retry(blocked=False)
        if is_uncounted:
            result.counts.add(Count.PAGES)
        return result

    def _process(self, attempt: Attempt, processor: Processor) -> Awaitable[PageResult]:
        if isinstance(processor, PageProcessor):
            return self._coordinator.guard_callback(attempt.request, processor.process(attempt))
        # A page that runs in a child cannot crash this process, so it must not be blamed for a crash.
        return processor.process(attempt)
