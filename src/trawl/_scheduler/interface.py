"""What the scheduler needs from its caller, and what it hands out."""

from __future__ import annotations

import enum
from typing import NamedTuple, Protocol

from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest


class Screen(Protocol):
    """The rules, such as robots.txt, that a stored request must pass before it takes its host's turn."""

    def can_tell(self, request: QueuedRequest, now: float) -> bool:
        """Whether the rules are known. If not, the host waits until `Scheduler.recheck` is called."""

    def refusal(self, request: QueuedRequest) -> FetchError | None:
        """Why the request must not be sent, if it must not."""

    def forget(self, host: str) -> None:
        """The host has left the scheduler's memory."""


class Kind(enum.Enum):
    """Who wants the answer to a request."""

    PAGE = enum.auto()  # the handler
    UNSTORED = enum.auto()  # the task that added the request
    PROBE = enum.auto()  # only the scheduler, which wants to know whether the host is up
    UNTRIED_PROBE = enum.auto()  # a probe of robots.txt, because no earlier request is safe to repeat


class Assignment(NamedTuple):
    """A request that a fetch task should handle now."""

    request: QueuedRequest
    kind: Kind
    try_cache: bool
    # With either of these, nothing is sent and the request fails.
    refusal: FetchError | None
    failed_attempt: object | None
