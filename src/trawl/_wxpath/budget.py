"""What one evaluation of an XPath may cost. It holds the event loop meanwhile."""

from __future__ import annotations

import time

from .errors import EvaluationError

MAX_ITEMS = 1_000_000
MAX_SECONDS = 20

_CLOCK_EVERY = 128


class Budget:
    """Counts the work of one XPath on one page, and raises EvaluationError past a limit."""

    def __init__(self) -> None:
        self._numbers = 0
        self._steps = 0
        self._deadline = time.thread_time() + MAX_SECONDS

    def take_range(self, numbers: int) -> None:
        self._numbers += numbers
        if self._numbers > MAX_ITEMS:
            raise EvaluationError(f"Its ranges (a to b) hold more than {MAX_ITEMS:,} numbers in all.")

    def step(self, gathered: int = 0) -> None:
        """One turn of a loop, which has `gathered` items so far."""
        self._steps += 1
        if gathered > MAX_ITEMS:
            raise EvaluationError(f"A loop in it gives more than {MAX_ITEMS:,} items.")
        if not self._steps % _CLOCK_EVERY and time.thread_time() > self._deadline:
            raise EvaluationError(f"It ran for more than {MAX_SECONDS} seconds. Look for nested loops.")
