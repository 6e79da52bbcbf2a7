"""What differs between fetching a page, robots.txt and a step of a login."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping

import attrs

from .._core.headers import Headers
from .._page.response import Response
from .._store.protocol import QueuedRequest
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
