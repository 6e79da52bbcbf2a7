"""The site as it is now: from the bad crawl's recording where that has a page, and otherwise live."""

from __future__ import annotations

from ..._core.request import Request
from ..._page.response import Response
from ..site import Outcome, SiteReader, request_key

MOST_FETCHED = 80


class Today:
    """Both of its methods give None for a page that they may not fetch."""

    def __init__(self, recorded: SiteReader | None, live: SiteReader) -> None:
        self.fetched: set[str] = set()
        self._recorded = recorded
        self._live = live

    async def fetch(self, request: Request) -> Outcome | None:
        known = await self.recall(request)
        if known is not None or len(self.fetched) >= MOST_FETCHED:
            return known
        self.fetched.add(request_key(request))
        return await self._live.fetch(request)

    async def recall(self, request: Request) -> Outcome | None:
        """For trials, which send nothing. With a wrong selector, `self.fetch` might ask for anything."""
        if self._recorded is not None and isinstance(page := await self._recorded.fetch(request), Response):
            return page
        return await self._live.fetch(request) if request_key(request) in self.fetched else None
