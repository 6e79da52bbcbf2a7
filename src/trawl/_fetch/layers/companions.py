"""The exchanges that a page's callback depends on, besides the page's own."""

from __future__ import annotations

from collections.abc import Awaitable

from ..._core.records.queued import QueuedRequest, Role
from ..._http.messages import HttpRequest, HttpResponse, Send
from ..._recording.answers import Exchanged
from ..._recording.redactor import Redactor
from .exchange import Layer

_MOST_EXCHANGES = 50  # of the logins, and for one page
_MOST_BYTES = 2**23  # the same


class Companions(Layer):
    """Remembers the latest login, and what running callbacks have fetched, in case a page must be kept."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.of_logins: list[Exchanged] = []
        self._of_pages: dict[int, list[Exchanged]] = {}  # by the id of the page's request

    def send(self, request: HttpRequest, send: Send) -> Awaitable[HttpResponse]:
        queued = request.queued
        if queued is None or queued.role not in (Role.LOGIN, Role.FETCH):
            return send(request)
        is_login = queued.role is Role.LOGIN
        kept = self.of_logins if is_login else self._of_pages.setdefault(queued.details.fetched_for, [])
        return self._send_and_keep(request, send, kept)

    def take(self, page: QueuedRequest) -> list[Exchanged]:
        """What a page's callback has fetched. Call this for every page whose callback has ended."""
        return self._of_pages.pop(page.id, []) if self._of_pages else []

    async def _send_and_keep(self, request: HttpRequest, send: Send, kept: list[Exchanged]) -> HttpResponse:
        kept.append(exchanged := await self._redactor.exchange(request, send))
        while len(kept) > _MOST_EXCHANGES or sum(each.size for each in kept) > _MOST_BYTES:
            del kept[0]
        return exchanged.answer.unwrap()
