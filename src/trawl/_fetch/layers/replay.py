"""Answering a crawl from a recording, an archive or a saved page."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable
from pathlib import Path

import attrs

from ..._core.compression import too_large
from ..._core.errors import FetchError
from ..._core.files import replacing
from ..._core.headers import Headers
from ..._core.records.queued import QueuedRequest, Role
from ..._core.threads import BatchedThread
from ..._http.messages import HttpRequest, HttpResponse, Send
from ..._recording.answers import Answer, Answers, Question, question_for
from ..._recording.redactor import Redactor
from .exchange import Layer

Render = Callable[[HttpRequest, HttpResponse], Awaitable[HttpResponse]]


class Replay(Layer):
    """Answers without the network, so no request waits for a host. The crawl's own limits still apply."""

    def __init__(self, answers: Answers, redactor: Redactor, render: Render, max_bytes: int | None) -> None:
        self._answers = answers
        self._redactor = redactor
        self._render = render
        self._limit = math.inf if max_bytes is None else max_bytes
        self._thread = BatchedThread()

    def can_answer(self, request: QueuedRequest) -> bool:
        return self._answers.is_whole or request.role is Role.PAGE

    async def send(self, request: HttpRequest, send: Send) -> HttpResponse:
        queued = request.queued
        if queued is not None:
            if not self.can_answer(queued):
                return await send(request)
            self._redactor.read_request(request)
        question = question_for(request, self._redactor.known)
        answer = None if request.save_to else self._answers.find_at_once(request, question)
        if answer is None:
            answer = await self._thread.run(self._find, request, question)
        if answer is None:
            if queued is not None and queued.role is Role.ROBOTS_TXT:
                return HttpResponse(404, Headers())  # Many tools do not ask for it.
            raise self._lacks("this request")
        response = self._as_asked(request, answer, answer.unwrap())
        if request.render and answer.by_browser is None:
            return await self._render(request, response)
        if request.render and not answer.by_browser and self._redactor.has_browser(request):
            raise self._lacks("this page as a browser shows it")
        return response

    def _find(self, request: HttpRequest, question: Question) -> Answer | None:
        answer = self._answers.find(request, question)
        if request.save_to is not None and answer is not None and answer.has_body:
            self._save(answer.outcome, Path(request.save_to))
        return answer

    def _save(self, outcome: HttpResponse | FetchError, path: Path) -> None:
        """An archive may hold a download. A file that is there already is not replaced."""
        if isinstance(outcome, FetchError) or not 200 <= outcome.status < 300 or path.exists():
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(outcome.body)
        except OSError as error:
            raise FetchError("file", f"{path} could not be written: {error.strerror}.") from None

    def _as_asked(self, request: HttpRequest, answer: Answer, response: HttpResponse) -> HttpResponse:
        """As much of the response as the client would have read."""
        status, headers = response.status, response.headers
        if answer.was_unchanged and request.conditions:
            validators = [field for field in headers.fields if field[0].lower() in ("etag", "last-modified")]
            return HttpResponse(304, Headers(validators), raw=b"", status_line="HTTP/1.1 304 Not Modified")
        is_success = 200 <= status < 300
        is_unwanted = request.wants_body is not None and not request.wants_body(status, headers)
        if is_unwanted or request.method == "HEAD" or (is_success and request.save_to is not None):
            return attrs.evolve(response, body=b"", raw=None)
        if request.first_bytes is not None:
            return attrs.evolve(response, body=response.body[: request.first_bytes])
        if is_success and not answer.has_body:
            raise self._lacks("this page's body")
        if len(response.body) > self._limit:
            raise too_large(self._limit)
        return response

    def _lacks(self, what: str) -> FetchError:
        return FetchError("not_recorded", f"{self._answers.name} lacks {what}.", sent=False)
