"""A request while the scheduler holds it in memory."""

from __future__ import annotations

import attrs

from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest


@attrs.define(eq=False)
class Slot:
    """A request, with what the scheduler has learnt about it since it was loaded."""

    request: QueuedRequest
    # An unstored request, such as one for robots.txt, has no row in the store. A task is waiting for it.
    stored: bool = True
    # An urgent request is needed by work that is already in progress, so it starts even during a pause.
    urgent: bool = False
    # The dev cache has not been asked yet. Asking it does not wait for the host.
    try_cache: bool = False
    screened: bool = False
    # Set when robots.txt or a limit forbids the request. It then fails without waiting for the host.
    refusal: FetchError | None = None

    is_probe: bool = False
    # The attempt with which the request fails for good, now that its host has been found to be up.
    failed_attempt: object | None = None
    started_at: float = 0.0
    # When the request started, its host had answered well since the request's last trouble.
    host_was_up: bool = True

    @property
    def uses_network(self) -> bool:
        return self.refusal is None and self.failed_attempt is None and not self.try_cache

    def mark_screened(self, refusal: FetchError | None) -> None:
        self.screened, self.refusal = True, refusal

    def mark_started(self, now: float, *, host_was_up: bool) -> None:
        self.started_at, self.host_was_up, self.try_cache = now, host_was_up, False

    def let_fail(self, attempt: object) -> None:
        self.failed_attempt = attempt
