"""Recording what a crawl is answered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable

import attrs

from ..._core.disguise import Disguises
from ..._core.errors import FetchError
from ..._core.records.queued import PageResult, QueuedRequest, Role
from ..._http.messages import HttpRequest, HttpResponse, Send
from ..._recording.answers import Answer, Exchanged, Question, question_for
from ..._recording.entries import written
from ..._recording.redactor import Redactor
from ..._store.commits import Commit, RecordedAnswer
from ..outgoing import http_request_for
from .exchange import Layer

# One callback may fetch a great deal before its page is done.
_MOST_FETCHED_BYTES = 2**24
_MOST_FETCHES = 1000

FindEarlier = Callable[[HttpRequest, Question], Awaitable[Answer | None]]


class Recorder(Layer):
    """Adds the answers to the commits, so that no page is done without its answers being recorded.

    Which part of an answer is a token shows only when the spider uses it. So a page's answers are written
    when its callback has ended, and a login's when the login has.

    `find_earlier` looks in the job's previous recording. `on_full` asks for a commit.
    """

    def __init__(self, redactor: Redactor, find_earlier: FindEarlier, on_full: Callable[[], None]) -> None:
        self._redactor = redactor
        self._find_earlier = find_earlier
        self._on_full = on_full
        self._of_pages: dict[int, list[Exchanged]] = defaultdict(list)  # by the id of the page's request
        self._of_login: list[Exchanged] = []
        self._written: list[RecordedAnswer] = []
        self._secrets_of_results: dict[QueuedRequest, Disguises] = {}  # Their items may repeat these.

    async def send(self, request: HttpRequest, send: Send) -> HttpResponse:
        # A rendered page is recorded as the callback gets it, so its own requests are not needed.
        if request.queued is None or request.queued.role is Role.PROBE:
            return await send(request)
        earlier = await self._confirmable(request) if request.conditions else None
        if request.conditions and earlier is None:
            request = attrs.evolve(request, conditions={})  # A 304 would leave the recording without a body.
        exchanged = await self._redactor.exchange(request, send)
        outcome = exchanged.answer.outcome
        if earlier is not None and isinstance(outcome, HttpResponse) and outcome.status == 304:
            self._add(attrs.evolve(exchanged, answer=attrs.evolve(earlier, was_unchanged=True)))
        else:
            self._add(exchanged)
        return exchanged.answer.unwrap()

    def refused(self, request: QueuedRequest, error: FetchError) -> None:
        # As the first attempt, the refusal stands for the whole request, whatever came before it.
        self._add(Exchanged(http_request_for(request, None), Answer(error), {}, attempt=0))

    def page_ended(self, result: PageResult) -> None:
        self._redactor.read_successors(result.successors)
        exchanges = self._of_pages.pop(result.request.id, [])
        self._write(exchanges)
        if secrets := {secret: own for each in exchanges for secret, own in each.secrets.items()}:
            self._secrets_of_results[result.request] = secrets

    def add_to(self, commit: Commit, *, login_has_ended: bool) -> None:
        if self._of_login and login_has_ended:
            self._redactor.read_sessions()
            self._write(self._of_login)
        commit.answers, self._written = self._written, []
        own = [self._secrets_of_results.pop(page.request, {}) for page in commit.results]
        commit.disguises = self._redactor.with_known(*own)

    async def _confirmable(self, request: HttpRequest) -> Answer | None:
        """The recorded answer that a 304 to this request would stand for."""
        earlier = await self._find_earlier(request, question_for(request, self._redactor.known))
        if earlier is None or not earlier.has_body or not isinstance(earlier.outcome, HttpResponse):
            return None
        headers = earlier.outcome.headers
        validators = {"If-None-Match": headers.get("etag"), "If-Modified-Since": headers.get("last-modified")}
        is_current = all(validators.get(name) == value for name, value in request.conditions.items())
        return earlier if is_current and earlier.outcome.status == 200 else None

    def _add(self, exchanged: Exchanged) -> None:
        queued = exchanged.request.queued
        assert queued is not None
        if queued.role is Role.PAGE:
            self._of_pages[queued.id].append(exchanged)
        elif queued.role is Role.FETCH:
            waiting = self._of_pages[queued.details.fetched_for]
            waiting.append(exchanged)
            if len(waiting) > _MOST_FETCHES or sum(each.size for each in waiting) > _MOST_FETCHED_BYTES:
                self._write(waiting)
                self._on_full()
        elif queued.role is Role.LOGIN:
            self._of_login.append(exchanged)
        elif queued.role is Role.ROBOTS_TXT:
            self._write([exchanged])

    def _write(self, exchanges: list[Exchanged]) -> None:
        """Empties the list."""
        self._written += [written(each, self._redactor.with_known(each.secrets)) for each in exchanges]
        exchanges.clear()
