"""Fetches that a callback makes while it runs."""

from __future__ import annotations

import attrs

from .._core.errors import FetchError
from .._core.records.details import RequestDetails
from .._core.records.queued import QueuedRequest, Role
from .attempt import Attempt
from .layers.exchange import Exchange
from .layers.guard import Guard
from .login import Logins
from .purpose import Purpose
from .robots_policy import RobotsPolicy
from .unstored import UnstoredFetches


class ExtraFetches:
    """Fetches a URL under the same rules as a page, robots.txt included, but does not store it."""

    def __init__(
        self,
        page_purpose: Purpose,
        unstored: UnstoredFetches,
        exchange: Exchange,
        guard: Guard,
        robots: RobotsPolicy,
        logins: Logins,
    ) -> None:
        self._purpose = attrs.evolve(page_purpose, wants_body=None, conditional_headers=None)
        self._unstored = unstored
        self._exchange = exchange
        self._guard = guard
        self._robots = robots
        self._logins = logins
        self.in_progress = 0

    async def fetch(self, url: str, details: RequestDetails) -> Attempt:
        """Raises `FetchError` if the URL gives no page."""
        self.in_progress += 1
        try:
            return await self._unstored.fetch(url, details, Role.FETCH, self._purpose, screen=self._screen)
        finally:
            self.in_progress -= 1

    async def _screen(self, request: QueuedRequest) -> None:
        self._guard.check(request.url)
        try:
            await self._robots.check(request)
        except FetchError as error:
            self._exchange.refused(request, error)
            raise
        self._logins.end_deferral()
        await self._logins.wait_until_logged_in()
