"""The rules of retries, redirects and throttling, as pure functions."""

from __future__ import annotations

import time
import zlib
from collections.abc import Mapping

from .._core.config import AutoThrottle
from .._core.headers import HARMLESS, Headers
from .._http.cookies import parse_date

MAX_REDIRECTS = 20
LONGEST_WAIT = 300.0
REDIRECTS = frozenset({301, 302, 303, 307, 308})


def is_transient(status: int) -> bool:
    return status in (408, 429) or 500 <= status < 600


def was_not_acted_on(status: int) -> bool:
    """A server error may come after a POST has had its effect; a refusal does not."""
    return 400 <= status < 500


def becomes_get(status: int, method: str) -> bool:
    return (status == 303 and method not in ("GET", "HEAD")) or (status < 303 and method == "POST")


def without_body_headers(headers: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in headers.items() if not name.lower().startswith("content-")}


def harmless_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Those of a request's own headers that may follow it to another origin."""
    return {name: value for name, value in headers.items() if name.lower() in HARMLESS | {"content-type"}}


def back_off(attempt: int, key: str) -> float:
    """From 0.5 s, doubling. The jitter comes from the request, so that a run can be repeated."""
    jitter = zlib.crc32(f"{key}{attempt}".encode()) / 2**32
    return float(min(0.5 * 2 ** min(attempt, 16) * (1 + jitter / 2), LONGEST_WAIT))


def retry_after(headers: Headers) -> float:
    """The seconds that a server asked to be left alone for, or 0."""
    written = next(iter(headers.get_list("retry-after")), "").strip()
    if written.isascii() and written.replace(".", "", 1).isdigit():
        return min(float(written), LONGEST_WAIT)
    if (until := parse_date(written)) is None:
        return 0.0
    # Against the server's own clock, if it shows it, since ours may differ.
    now = parse_date(headers.get("date") or "") or time.time()
    return min(max(until - now, 0.0), LONGEST_WAIT)


def next_delay(
    delay: float, latency: float, status: int | None, throttle: AutoThrottle, floor: float
) -> float:
    """Move a host's delay halfway to what its latency asks for. `status` is None if nothing came."""
    wanted = latency / throttle.target_concurrency
    proposed = max((delay + wanted) / 2, wanted)
    if status in (429, 503):
        proposed = max(proposed, 2 * delay)
    elif status is None or status >= 400:
        # Error pages come back fast, and that must not speed the crawl up.
        proposed = max(proposed, delay)
    return max(floor, min(proposed, throttle.max_delay))
