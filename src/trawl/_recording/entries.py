"""One exchange as a recording stores it: a JSON object, and the bodies that it refers to."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NotRequired, TypedDict

from .._core import urls
from .._core.action import Navigation
from .._core.disguise import Disguises, disguised, disguised_text, disguises_in
from .._core.errors import FetchError
from .._core.header_roles import HeaderRole, role_of
from .._core.headers import WIRE_ONLY, Headers
from .._core.records.queued import Role
from .._core.redaction import holds_url, replace_in_url
from .._core.secret_names import is_secret_field, is_secret_name, is_unknown_key
from .._http.messages import HttpRequest, HttpResponse
from .._store.commits import RecordedAnswer
from .answers import Answer, Exchanged, question_for
from .fields import disguise_of, is_secret_header, replace_in_body, with_disguise, with_servers_disguise

_COOKIE_VALUE = re.compile(r"^([^=;]*=)?([^;]*)")
# No site could keep a login in so few characters, or in a word.
_SETTING = re.compile(r".{,5}|\d{,8}|(?=.{,15}$)[A-Z]?[a-z]+(?:[_-][A-Za-z]+)*")


class Head(TypedDict):
    """A response."""

    status: int
    line: str
    headers: list[tuple[str, str]]
    size: int  # as received
    body: NotRequired[int]  # It is missing if the body was not read.


class Entry(TypedDict):
    """It is read by later releases, so the keys must stay."""

    time: int
    url: str
    question: list[Any]  # the fields of a `Question`
    bodies: list[str]  # The store fills in their digests.
    method: NotRequired[str]
    login: NotRequired[bool]
    sent_headers: NotRequired[list[tuple[str, str]]]  # those that choose among a URL's answers
    sent_body: NotRequired[int]
    fault: NotRequired[list[Any]]  # its cause and message, and whether it is transient, sent and given up
    response: NotRequired[Head]
    disguises: NotRequired[list[str]]  # those in the response's body
    unchanged: NotRequired[bool]
    browser: NotRequired[bool]
    rendered: NotRequired[bool]
    captured: NotRequired[list[tuple[str, Head]]]
    navigation: NotRequired[dict[str, Any]]


def written(exchanged: Exchanged, disguises: Disguises) -> RecordedAnswer:
    request, answer, writer = exchanged.request, exchanged.answer, _Writer(disguises)
    queued, question = request.queued, question_for(request, disguises)
    assert queued is not None
    entry = Entry(
        time=int(exchanged.time),
        url=writer.url(request.url),
        question=[question.exact, question.loose, question.asker, question.repeat, exchanged.attempt],
        bodies=[],
    )
    if request.method != "GET":
        entry["method"] = request.method
    if queued.details.headers:
        choices = (field for field in request.headers.items() if role_of(field[0]) is HeaderRole.CHOICE)
        entry["sent_headers"] = writer.headers(choices)
    if queued.role is Role.LOGIN:
        entry["login"] = True  # Its body is left out, since any field there may be the secret.
    elif request.body:
        entry["sent_body"] = writer.body(replace_in_body(request.body, with_disguise))
    outcome = answer.outcome
    if isinstance(outcome, FetchError):
        message = disguised_text(urls.mask_secrets(str(outcome)), disguises)
        entry["fault"] = [outcome.cause, message, outcome._transient, outcome._sent, outcome._gave_up]
    else:
        writer.add_response(entry, answer, outcome)
        if used := [own.decode() for secret, own in disguises.items() if secret in outcome.body]:
            entry["disguises"] = used
    return RecordedAnswer(entry, writer.bodies, queued.epoch)


class _Writer:
    """Takes the secrets out of the parts of one entry, and gathers its bodies."""

    def __init__(self, disguises: Disguises) -> None:
        self._disguises = disguises
        self.bodies: list[bytes] = []

    def url(self, url: str) -> str:
        return disguised_text(replace_in_url(url, with_disguise), self._disguises)

    def body(self, body: bytes) -> int:
        self.bodies.append(disguised(body, self._disguises))
        return len(self.bodies) - 1

    def headers(self, fields: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """A field that holds a secret stays, with a disguise, because a login may look for it."""
        kept = []
        for name, value in fields:
            lower = name.lower()
            if lower in WIRE_ONLY:
                continue
            if lower.startswith("set-cookie"):
                value = _COOKIE_VALUE.sub(_disguised_cookie, value)
            elif is_secret_header(name):
                value = disguise_of(name, value)
            elif holds_url(name, value):
                value = replace_in_url(value, with_servers_disguise)
            elif is_unknown_key(name):
                value = with_disguise(name, value)
            kept.append((name, disguised_text(value, self._disguises) if self._disguises else value))
        return kept

    def head(self, response: HttpResponse, *, has_body: bool = True) -> Head:
        headers = self.headers(response.headers.fields)
        head = Head(status=response.status, line=response.status_line, headers=headers, size=response.size)
        if has_body:
            head["body"] = self.body(response.body)
        return head

    def add_response(self, entry: Entry, answer: Answer, response: HttpResponse) -> None:
        entry["response"] = self.head(response, has_body=answer.has_body)
        if answer.was_unchanged:
            entry["unchanged"] = True
        if answer.by_browser:
            entry["browser"] = True
        if response.rendered:
            entry["rendered"] = True
            entry["captured"] = [(self.url(url), self.head(each)) for url, each in response.captured]
        if (navigation := response.navigation) is not None:
            # The actions may hold a password. They are the last ones of the request, so a count will do.
            entry["navigation"] = {"route": navigation.route, "actions": len(navigation.actions)}
            if navigation.form is not None:
                entry["navigation"]["form"] = self.body(replace_in_body(navigation.form, with_disguise))
                entry["navigation"]["headers"] = self.headers(navigation.form_headers.items())


def _disguised_cookie(cookie: re.Match[str]) -> str:
    """A setting, such as `store=london`, stays, since a callback may read it."""
    name, value = cookie[1] or "", cookie[2]
    is_setting = _SETTING.fullmatch(value) and not is_secret_name(name)
    return cookie[0] if is_setting else name + disguise_of(name, value)


def disguises_in_headers(entry: Entry) -> Iterator[str]:
    for name, value in entry["response"]["headers"] if "response" in entry else ():
        if holds_url(name, value) or is_secret_field(name):
            yield from disguises_in(value)


def answer_in(entry: Entry, request: HttpRequest, read_body: Callable[[str], bytes]) -> Answer:
    """The entry as the answer to `request`. `read_body` takes a digest."""
    if "fault" in entry:
        cause, message, transient, sent, gave_up = entry["fault"]
        return Answer(FetchError(cause, message, transient=transient, sent=sent, gave_up=gave_up))

    def body_at(position: int) -> bytes:
        return read_body(entry["bodies"][position])

    head = entry["response"]
    response = response_in(head, body_at)
    response.rendered = entry.get("rendered", False)
    response.captured = [(url, response_in(each, body_at)) for url, each in entry.get("captured", ())]
    if (stored := entry.get("navigation")) is not None:
        actions = tuple(request.actions[max(0, len(request.actions) - stored["actions"]) :])
        form = body_at(stored["form"]) if "form" in stored else None
        response.navigation = Navigation(stored["route"], actions, form, dict(stored.get("headers", ())))
    return Answer(response, "body" in head, entry.get("unchanged", False), entry.get("browser", False))


def response_in(head: Head, body_at: Callable[[int], bytes]) -> HttpResponse:
    headers = Headers((name, value) for name, value in head["headers"])
    body = body_at(head["body"]) if "body" in head else None
    return HttpResponse(head["status"], headers, body or b"", body, head["size"], status_line=head["line"])


def trouble_in(entry: Entry) -> int:
    """0 for none, 1 for a status that is an answer all the same, and 2 for trouble that may pass."""
    status = None if "fault" in entry else entry["response"]["status"]
    if status is None or status == 429 or status >= 500:
        return 2
    return int(status >= 400)
