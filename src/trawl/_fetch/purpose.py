"""What differs between fetching a page, robots.txt and a step of a login."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

import attrs

from .._core import urls
from .._core.headers import Headers
from .._core.records.queued import QueuedRequest
from .._page.response import Response
from . import robots_txt
from .blocks import BLOCKED_STATUSES
from .policy import FetchRules


@attrs.frozen
class Purpose:
    """The rules and hooks under which one kind of request is fetched."""

    rules: FetchRules
    # A page of the crawl counts in the statistics, drives AutoThrottle, and may show that the login lapsed.
    is_page: bool = False
    is_blocked: Callable[[Response], Awaitable[bool]] | None = None
    renders: Callable[[QueuedRequest], bool] | None = None
    wants_body: Callable[[QueuedRequest, int, Headers], bool] | None = None
    conditional_headers: Callable[[QueuedRequest], Mapping[str, str]] | None = None
    first_bytes: int | None = None  # read only this much of the body


def probe_purpose(page: Purpose, url: str, *, worked_before: bool) -> Purpose:
    """For one attempt that shows whether a host is up. A page is judged just as it was when it worked."""
    rules = attrs.evolve(page.rules, max_retries=0, max_blocked_retries=0)
    if urls.path_of(url) != "/robots.txt":
        return Purpose(rules, is_blocked=page.is_blocked, wants_body=page.wants_body)

    async def is_blocked(response: Response) -> bool:
        # Many APIs refuse robots.txt all the time, so a refusal counts only if it is new.
        return worked_before and response.status in BLOCKED_STATUSES

    return Purpose(rules, is_blocked=is_blocked, first_bytes=robots_txt.MAX_BYTES)
