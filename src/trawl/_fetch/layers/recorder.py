"""Recording what a crawl is answered."""

from __future__ import annotations

import weakref
from collections.abc import Awaitable, Callable

import attrs

from ..._core.disguise import Disguises
from ..._core.errors import FetchError
from ..._core.records.queued import QueuedRequest, Role
from ..._http.messages import HttpRequest, HttpResponse, Send
from ..._recording.answers import Answer, Exchanged, Question, question_for
from ..._recording.entries import written
from ..._recording.redactor import Redactor
from ..._store.commits import Commit, RecordedAnswer
from ..outgoing import http_request_for
from .exchange import Layer

# One callback may fetch a great deal before its page is committed.
_MOST_UNCOMMITTED_BYTES = 2**24

FindEarlier = Callable[[HttpRequest, Question], Awaitable[Answer | None]]


class Recorder(Layer):
    """Adds each answer to the next commit, so no page is done without its answers being recorded.

    `find_earlier` looks in the job's previous recording. `on_full` asks for a commit.
    """

    def __init__(self, redactor: Redactor, find_earlier: FindEarlier, on_full: Callable[[], None]) -> None:
        self._redactor = redactor
        self._find_earlier = find_earlier
        self._on_full = on_full
        self._answers: list[RecordedAnswer] = []
        self._size = 0
        # Which part of a login's answer is the token shows only when the login has used it.
        self._of_login: list[Exchanged] = []
        # A page's items may repeat what its answer did.
        self._secrets_of: weakref.WeakKeyDictionary[QueuedRequest, Disguises] = weakref.WeakKeyDictionary()

    async def send(self, request: HttpRequest, send: Send) -> HttpResponse:
        # A rendered page is recorded as the callback gets it, so its own requests are not needed.
        if request.queued is None or request.queued.role is Role.PROBE:
            return await send(request)
        earlier = await self._confirmable(request) if request.conditions else None
        if request.conditions and earlier is None:
            request = attrs.evolve(request, conditions={})  # A 304 would leave the recording without a body.
        secrets = self._redactor.in_request(request)
        try:
            response = await send(request)
        except FetchError as error:
            self._add(Exchanged(request, Answer(error), secrets))
            raise
        exchanged = self._redactor.exchanged(request, response, secrets)
        if earlier is not None and response.status == 304:
            exchanged = attrs.evolve(exchanged, answer=attrs.evolve(earlier, was_unchanged=True))
        self._add(exchanged)
        return response

    def refused(self, request: QueuedRequest, error: FetchError) -> None:
        self._add(Exchanged(http_request_for(request, None), Answer(error), {}, ends_request=True))

    def add_to(self, commit: Commit, *, login_has_ended: bool) -> None:
        if self._of_login and login_has_ended:
            self._redactor.read_sessions()
            while self._of_login:
                self._write(self._of_login.pop(0))
        commit.answers, self._answers, self._size = self._answers, [], 0
        own = (self._secrets_of.get(page.request, {}) for page in commit.results) if self._secrets_of else ()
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
        if queued.role is Role.LOGIN:
            self._of_login.append(exchanged)
            return
        if exchanged.secrets:
            self._secrets_of[queued] = exchanged.secrets
        self._write(exchanged)
        if self._size > _MOST_UNCOMMITTED_BYTES:
            self._on_full()

    def _write(self, exchanged: Exchanged) -> None:
        answer = written(exchanged, self._redactor.with_known(exchanged.secrets))
        self._answers.append(answer)
        self._size += sum(map(len, answer.bodies))
