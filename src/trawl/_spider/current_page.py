"""How `Spider.count` and `Spider.fetch` find the page that the calling code is working on.

Many callbacks of one spider run at once, so the page is kept in a context variable. The tasks and the trio
threads that a callback starts inherit it.
"""

from __future__ import annotations

import contextvars
from collections.abc import Awaitable, Callable
from typing import Self

from .._core import urls
from .._core.errors import ConfigError, FetchError
from .._core.records.counts import Counts
from .._core.request import Request
from .._page.response import Response

_CURRENT: contextvars.ContextVar[CurrentPage] = contextvars.ContextVar("trawl.current_page")


class CurrentPage:
    """A `with` block within which counts go to `counts`, and further pages come from `fetch`.

    `request_for` makes the request for a URL that is written as a link on the page.
    """

    def __init__(
        self,
        counts: Counts,
        fetch: Callable[[Request], Awaitable[Response]],
        request_for: Callable[[str], Request | None],
    ) -> None:
        self.counts = counts
        self._fetch = fetch
        self._request_for = request_for
        self.is_open = False

    def __enter__(self) -> Self:
        self.is_open = True
        self._token = _CURRENT.set(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self.is_open = False  # A task that outlives the callback still has this object in its context.
        _CURRENT.reset(self._token)

    async def fetch(self, target: str | Request) -> Response:
        request = self._request_for(target) if isinstance(target, str) else target
        if not isinstance(request, Request):
            hint = " response.follow gives None when there is no such link." if target is None else ""
            raise ConfigError(f"fetch needs an http or https URL or a Request, not {target!r:.200}.{hint}")
        try:
            return await self._fetch(request)
        except FetchError as error:
            # If the callback lets this pass, it becomes the failure of a page that was itself fetched.
            message = f"self.fetch of {urls.shown(request.url)} failed. {error}"
            raise FetchError(error.cause, message, gave_up=error._gave_up) from error.__cause__


def current_page() -> CurrentPage | None:
    page = _CURRENT.get(None)
    return page if page is not None and page.is_open else None
