"""A request while the scheduler holds it in memory."""

from __future__ import annotations

import attrs

from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest, Role


@attrs.define(eq=False)
class Slot:
    """A request, with what the scheduler has learnt about it since it was loaded."""

    request: QueuedRequest
    # An urgent request is needed by work that is already in progress, so it starts even during a pause.
    urgent: bool = False
    # False if the next attempt can be answered without the network, and None until that has been asked.
    needs_turn: bool | None = None
    screened: bool = False
    # Set when robots.txt or a limit forbids the request. It then fails without waiting for the host.
    refusal: FetchError | None = None
    # The task that waited for this request has been cancelled.
    is_withdrawn: bool = False
    # The attempt with which the request fails for good, now that its host has been found to be up.
    failed_attempt: object | None = None
    started_at: float = 0.0
    # When the request started, its host had answered well since the request's last trouble.
    host_was_up: bool = True

    @property
    def stored(self) -> bool:
        """Only a page has a row in the store. For any other request, a task is waiting."""
        return self.request.role is Role.PAGE

    @property
    def is_probe(self) -> bool:
        return self.request.role is Role.PROBE

    @property
    def uses_network(self) -> bool:
        return self.refusal is None and self.failed_attempt is None and self.needs_turn is not False

    def mark_screened(self, refusal: FetchError | None) -> None:
        self.screened, self.refusal = True, refusal

    def mark_started(self, now: float, *, host_was_up: bool) -> None:
        self.started_at, self.host_was_up = now, host_was_up
        self.needs_turn = None

    def let_fail(self, attempt: object) -> None:
        self.failed_attempt = attempt

    def count_retry(self, *, blocked: bool) -> None:
        if blocked:
            self.request.blocked += 1
        else:
            self.request.retries += 1


def reset_retries(request: QueuedRequest) -> None:
    """The attempts so far have failed through an outage, so they are not held against the request."""
    request.retries = request.blocked = 0
