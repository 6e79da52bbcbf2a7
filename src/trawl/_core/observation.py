"""What one attempt says about the health of its host."""

from __future__ import annotations

from typing import NamedTuple

from .errors import Cause


class Trouble(NamedTuple):
    """An answer, or the lack of one, that the host might be giving to every request."""

    cause: Cause
    message: str
    answered: bool  # The host sent a response, so at least our own network works.
    may_repeat: bool  # The request may be sent again.
    retry_after: bool = False  # The response said when to come back.


class Observation(NamedTuple):
    """The scheduler's view of an attempt that reached the network."""

    trouble: Trouble | None
    # How many more attempts the request has, if it was troubled.
    attempts_left: int = 0
    # If there was no trouble, how well the request would serve as a probe. 0 means that it must not be one.
    probe_rank: int = 0
