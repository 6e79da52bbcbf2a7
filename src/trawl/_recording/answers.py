"""What a replay asks for, and what it finds."""

from __future__ import annotations

import abc
import hashlib
import time

import attrs

from .._core.disguise import Disguises, disguised, disguised_text
from .._core.errors import FetchError
from .._core.header_roles import HeaderRole, fields_for
from .._core.records.details import PLAIN_GET, fingerprint
from .._core.records.queued import QueuedRequest, Role
from .._core.redaction import replace_in_url
from .._core.serialise import dumps
from .._http.messages import HttpRequest, HttpResponse
from .fields import replace_in_body, with_stars

ROBOTS_TXT = "robots.txt"  # the `asker` of that file


@attrs.frozen
class Question:
    """How an answer is found again. The values are stored, so the way that they are made must stay."""

    exact: str  # the request's key
    # The same without secrets, since a replay has disguises or other values for those.
    loose: str
    # It tells apart those who ask for one URL and may get different answers. It is empty for a plain page.
    asker: str = ""
    # For a request that is exempt from deduplication, what it differs by from its equals in this crawl.
    repeat: str = ""
    attempt: int = 0


@attrs.frozen
class Answer:
    """What a server or the network has answered."""

    outcome: HttpResponse | FetchError
    has_body: bool = True  # If not, the crawl had no use for the body, or saved it to a file.
    was_unchanged: bool = False  # The server answered 304, and this is the response that it confirmed.
    # Whether the session had a browser. If that is not known, the page is rendered in the replay.
    by_browser: bool | None = None

    def unwrap(self) -> HttpResponse:
        if isinstance(self.outcome, FetchError):
            raise self.outcome
        return self.outcome


@attrs.frozen
class Exchanged:
    """An exchange that still has its secrets. Those in `secrets` are of this exchange alone."""

    request: HttpRequest
    answer: Answer
    secrets: Disguises
    # It is noted at once, since the request's retry count has moved on by the time that this is written.
    attempt: int = attrs.field()
    time: float = attrs.Factory(time.time)

    @attempt.default
    def _present_attempt(self) -> int:
        return _attempt_of(self.request.queued)

    @property
    def size(self) -> int:
        outcome = self.answer.outcome
        return len(outcome.body) if isinstance(outcome, HttpResponse) else 0


class Answers(abc.ABC):
    """Where a replay gets its answers. The methods block."""

    name: str  # for messages
    is_whole = True  # If not, it has only the crawl's one page, and other requests are really sent.
    needs_browser = False  # Some pages may have yet to be rendered.

    @abc.abstractmethod
    def find(self, request: HttpRequest, question: Question) -> Answer | None: ...

    def find_at_once(self, request: HttpRequest, question: Question) -> Answer | None:
        """The answer, if it is in memory already. Only this method does not block."""
        return None

    def close(self) -> None:
        """Let go of any files."""


def question_for(request: HttpRequest, disguises: Disguises) -> Question:
    queued = request.queued
    if queued is None:  # A rendered page makes it.
        key = fingerprint(request.url, request.method, body=request.body)
        return Question(key, key)
    details, attempt = queued.details, _attempt_of(queued)
    url = disguised_text(replace_in_url(request.url, with_stars), disguises)
    if queued.role is Role.ROBOTS_TXT:
        return Question(fingerprint(url), fingerprint(url), ROBOTS_TXT)
    if queued.role is Role.LOGIN:
        # Even a digest of the body would let someone try out passwords.
        key = fingerprint(url, request.method, request.session)
        return Question(
            key, key, _digest("login", details.fetch_id, len(details.redirected_from)), "", attempt
        )
    exact = details.key(request.url)
    if details is PLAIN_GET:
        return Question(exact, exact if url == request.url else fingerprint(url), attempt=attempt)
    is_repeatable = queued.role is Role.PAGE and details.dont_filter
    return Question(
        exact,
        fingerprint(url, request.method, request.session, _loose_content(request, disguises)),
        _asker(queued),
        queued.key if is_repeatable else "",
        attempt,
    )


def _attempt_of(request: QueuedRequest | None) -> int:
    return 0 if request is None else request.retries + request.blocked


def _loose_content(request: HttpRequest, disguises: Disguises) -> bytes:
    """What chooses among one URL's answers."""
    roles = (HeaderRole.CHOICE, HeaderRole.UNKNOWN)
    headers = [field for role in roles for field in fields_for(role, request.headers)]
    # The text of `fill` may be a password.
    actions = [(action.name, action.arguments.get("css")) for action in request.actions]
    content = replace_in_body(request.body, with_stars)
    if headers or actions or request.route:
        content += b"\0" + dumps([headers, actions, request.route]).encode()
    return disguised(content, disguises)


def _asker(request: QueuedRequest) -> str:
    details = request.details
    chain = [replace_in_url(url, with_stars) for url in details.redirected_from]
    if request.role is Role.FETCH:
        return _digest(chain, details.fetch_id)
    if details.dont_filter:
        return _digest(
            chain, request.parent, request.depth, details.callback, details.meta, details.cb_kwargs
        )
    return _digest(chain) if chain else ""


def _digest(*values: object) -> str:
    return hashlib.blake2b(dumps(values).encode(), digest_size=8).hexdigest()
