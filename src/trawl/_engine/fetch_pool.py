"""The fixed pool of fetch tasks, which a memory channel feeds."""

from __future__ import annotations

from collections.abc import Callable

import trio

from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest, Role
from .._core.wakeup import Wakeup
from .._fetch.attempt import Attempt, Disallowed, NotSent
from .._fetch.policy import Fail
from .._fetch.purpose import Purpose, probe_purpose
from .._fetch.robots_policy import DisallowedError
from .._handler.handler import Handler, page_purpose
from .._scheduler.observation import Feedback
from .._scheduler.ticket import Ticket
from .fetching import Fetching
from .storage.coordinator import Coordinator


class FetchPool:
    """`concurrency` tasks that each take a ticket, make one attempt, and pass the attempt on.

    The attempts at pages go to `on_attempt`. The others go back to the task that waits for them.
    """

    def __init__(
        self,
        handler: Handler,
        fetching: Fetching,
        coordinator: Coordinator,
        on_attempt: Callable[[Ticket, Attempt], None],
    ) -> None:
        self._size = handler.spec.config.concurrency
        self._page_purpose = page_purpose(handler)
        self._check_callback = handler.check_callback
        self._scheduler = fetching.scheduler
        self._exchange = fetching.exchange
        self._fetcher = fetching.fetcher
        self._unstored = fetching.unstored
        self._coordinator = coordinator
        self._on_attempt = on_attempt
        self._send, self._receive = trio.open_memory_channel[Ticket](self._size)
        self._fetch_ended = Wakeup()
        self.pages = 0  # assigned, and not yet passed on

    def assign(self, ticket: Ticket) -> None:
        """The scheduler gives a ticket only when a task is free, so this never has to wait."""
        if ticket.request.role is Role.PAGE:
            self.pages += 1
        self._send.send_nowait(ticket)

    async def run(self) -> None:
        """Run the fetch tasks, until cancelled."""
        async with trio.open_nursery() as nursery:
            for _ in range(self._size):
                nursery.start_soon(self._work)

    async def wait_until_idle(self) -> None:
        while self._scheduler.is_fetching:
            await self._fetch_ended.wait()

    async def _work(self) -> None:
        async for ticket in self._receive:
            await self._carry_out(ticket)

    async def _carry_out(self, ticket: Ticket) -> None:
        request = ticket.request
        fetched = await self._coordinator.guard_fetch(request, self._fetch(ticket))
        attempt, feedback = fetched or (Attempt(request, NotSent()), Feedback())
        stands = ticket.answered(feedback, attempt, trio.current_time())
        self._fetch_ended.set()
        if request.role is Role.PAGE:
            self.pages -= 1
            if stands:
                self._on_attempt(ticket, attempt)
        elif stands:
            self._unstored.deliver(ticket, attempt)

    async def _fetch(self, ticket: Ticket) -> tuple[Attempt, Feedback] | None:
        request = ticket.request
        if request.role is Role.PAGE:
            self._check_callback(request.details.callback)
            self._check_callback(request.details.errback)
        if isinstance(ticket.failed_attempt, Attempt):
            return ticket.failed_attempt, Feedback()
        if ticket.refusal is not None:
            return self._refused(request, ticket.refusal), Feedback()
        purpose = self._purpose_of(ticket)
        if purpose is None:
            return None
        return await self._fetcher.attempt(ticket, purpose)

    def _purpose_of(self, ticket: Ticket) -> Purpose | None:
        request = ticket.request
        if request.role is Role.PAGE:
            return self._page_purpose
        if request.role is Role.PROBE:
            return probe_purpose(self._page_purpose, request.url, worked_before=ticket.has_worked_before)
        return self._unstored.purpose_of(request)

    def _refused(self, request: QueuedRequest, refusal: FetchError) -> Attempt:
        if isinstance(refusal, DisallowedError):
            return Attempt(request, Disallowed(str(refusal)), reached_host=False)
        self._exchange.refused(request, refusal)
        return Attempt(request, Fail.from_error(refusal), reached_host=False)
