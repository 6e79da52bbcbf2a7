"""AutoThrottle's rule for a host's delay."""

from __future__ import annotations

from .._core.config import AutoThrottle


def next_delay(
    delay: float, latency: float, status: int | None, throttle: AutoThrottle, floor: float, *, blocked: bool
) -> float:
    """Move a host's delay halfway to what its latency asks for. `status` is None if no answer came."""
    wanted = latency / throttle.target_concurrency
    proposed = max((delay + wanted) / 2, wanted)
    if status in (429, 503):
        proposed = max(proposed, 2 * delay)
    elif blocked or status is None or status >= 400:
        # Error pages come back fast, and that must not speed the crawl up.
        proposed = max(proposed, delay)
    return max(floor, min(proposed, throttle.max_delay))
