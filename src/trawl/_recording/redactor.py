"""Knowing a run's secrets by their values, since a server may repeat one anywhere in its answer."""

from __future__ import annotations

import base64
import contextlib
import re
import time
from collections.abc import Iterable, Iterator
from urllib.parse import unquote_plus

from .._browser.session import BrowserSession
from .._core import urls
from .._core.disguise import Disguises, disguise_for, longest_first
from .._core.header_roles import HeaderRole, role_of
from .._core.records.queued import Role
from .._core.redaction import secrets_in_field, secrets_in_password, spellings
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse
from . import fields
from .answers import Answer, Exchanged

# Each costs a search of every body.
_MOST_KNOWN = 128
_LARGEST_TOKEN_ANSWER = 2**16
# A link may hold a token or a signature that the site has made for it. These are the user's own.
_USERS_OWN = re.compile(r"key|secret|pass|pwd?$", re.I)
_OAUTH_TOKEN = re.compile(r"(?:access|refresh|id)_?token", re.I)


class Redactor:
    """Knows what the user has given, and what logins have sent and got.

    A value that could be an ordinary word or number is not looked for, since that would spoil the text.
    """

    def __init__(self, client: Client, start_urls: Iterable[str], *, has_login: bool) -> None:
        self._client = client
        self._has_login = has_login
        self._of_start_urls: dict[bytes, bytes] = {}
        self._given: dict[bytes, bytes] = {}  # those, and the sessions' present ones
        self._learnt: dict[bytes, bytes] = {}  # with the newest last
        self.known: Disguises = {}
        for url in start_urls:
            if len(self._of_start_urls) < _MOST_KNOWN and ("@" in url or "=" in url):
                self._of_start_urls |= _in_url(url)
        self.read_sessions()

    def read_sessions(self) -> None:
        """Take in the sessions' headers and cookies, to which a login may have added."""
        earlier, self._given = self._given, dict(self._of_start_urls)
        for client in self._client.sessions.values():
            if isinstance(auth := client.session.auth, tuple):
                self._given |= _passwords(secrets_in_password(*auth))
            for name, value in client.secret_fields():
                self._given |= _in_header(name, value)
        self._learn({secret: earlier[secret] for secret in earlier.keys() - self._given.keys()})
        self.known = longest_first(self._learnt | self._given)

    def in_request(self, request: HttpRequest) -> Disguises:
        """The secrets that a request bears, apart from the `known` ones. Call this before it is sent."""
        queued = request.queued
        assert queued is not None
        found = self._in_jar(request)
        for name, value in request.headers.items():
            if role_of(name) is HeaderRole.CREDENTIAL:
                found |= _in_header(name, value)
        for action in request.actions:
            if action.name == "fill" and fields.is_password(action.arguments["css"]):
                self._learn(_passwords(_spellings(action.arguments["text"])))
        if request.body or "=" in request.url:
            pairs = [*fields.secrets_in_url(request.url), *fields.secrets_in_body(request.body)]
            is_from_link = queued.role is not Role.LOGIN and queued.source is not None
            self._learn(_in_pairs(pair for pair in pairs if not is_from_link or _USERS_OWN.search(pair[0])))
            if queued.details.redirected_from:
                found |= _in_pairs(fields.secrets_in_url(request.url))
        return found

    def exchanged(self, request: HttpRequest, response: HttpResponse, in_request: Disguises) -> Exchanged:
        """An exchange that has ended, with all of its own secrets."""
        has_body = response.raw is not None or bool(response.body) or response.rendered
        answer = Answer(response, has_body, by_browser=self.has_browser(request))
        return Exchanged(request, answer, {**in_request, **self._in_answer(request, response)})

    def has_browser(self, request: HttpRequest) -> bool:
        return isinstance(self._client.sessions[request.session].session, BrowserSession)

    def _in_answer(self, request: HttpRequest, response: HttpResponse) -> Disguises:
        """The secrets that an answer brings, apart from those that become `known` by it."""
        assert request.queued is not None
        found = self._in_jar(request)
        for name, value in response.headers.fields:
            if name.lower() == "location":
                found |= _in_url(value)
            elif fields.is_secret_header(name) and "cookie" not in name.lower():
                found |= _tokens(secrets_in_field(name, value))
        is_login = request.queued.role is Role.LOGIN
        if is_login:
            self._learn(found)
        for answer in (response, *(each for _, each in response.captured)):
            if answer.body.startswith(b"{") and len(answer.body) <= _LARGEST_TOKEN_ANSWER:
                self._learn_tokens(answer.body, is_login or _bears_password(request))
        return found

    def with_known(self, *found: Disguises) -> Disguises:
        if not any(found):
            return self.known
        return longest_first({secret: own for each in (*found, self.known) for secret, own in each.items()})

    def _learn_tokens(self, body: bytes, is_login: bool) -> None:
        """Elsewhere than in a login's answer, a field named "token" may well be public data."""
        if is_login or b"oken" in body:
            pairs = fields.secrets_in_json(body)
            self._learn(_in_pairs(pair for pair in pairs if is_login or _OAUTH_TOKEN.fullmatch(pair[0])))

    def _in_jar(self, request: HttpRequest) -> dict[bytes, bytes]:
        client, queued = self._client.sessions[request.session], request.queued
        if not client.jar.domains:
            return {}
        assert queued is not None
        # A guest's cookie that merely looks random may be the id of the last product, which pages link to.
        has_account = self._has_login or client.has_secrets or queued.details.has_logged_in
        path, found = urls.path_of(request.url), dict[bytes, bytes]()
        for cookie in client.jar.of_host(urls.hostname(queued.host), time.time()):
            if urls.is_secret_name(cookie.name) or (has_account and cookie.value not in path):
                found |= _tokens(secrets_in_field("cookie", f"{cookie.name}={cookie.value}"))
        return found

    def _learn(self, found: Disguises) -> None:
        if found.keys() <= self._learnt.keys():
            return
        newest = [*self._learnt.items(), *found.items()][-_MOST_KNOWN:]
        self._learnt = dict(newest)
        self.known = longest_first(self._learnt | self._given)


def _bears_password(request: HttpRequest) -> bool:
    return any(_USERS_OWN.search(name) for name, _ in fields.secrets_in_body(request.body))


def _in_url(url: str) -> dict[bytes, bytes]:
    found = _in_pairs(fields.secrets_in_url(url))
    if "@" in url and (absolute := urls.resolve(url)) and (credentials := urls.credentials_of(absolute)):
        found |= _in_credentials(credentials)
    return found


def _in_header(name: str, value: str) -> dict[bytes, bytes]:
    scheme, _, encoded = value.partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            return _in_credentials(base64.b64decode(encoded))
    return _tokens(secrets_in_field(name, value))


def _in_credentials(credentials: bytes) -> dict[bytes, bytes]:
    user, _, password = credentials.decode(errors="replace").partition(":")
    return _passwords(secrets_in_password(user, password))


def _in_pairs(pairs: Iterable[tuple[str, str]]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for name, value in pairs:
        written = _spellings(value)
        found |= _passwords(written) if fields.is_password(name) else _tokens(written)
    return found


def _spellings(value: str) -> Iterator[bytes]:
    yield from spellings(value)
    if "+" in value:  # In a form, that stands for a space.
        yield from spellings(unquote_plus(value))


def _tokens(values: Iterable[bytes]) -> dict[bytes, bytes]:
    return {value: disguise_for(value) for value in values}


def _passwords(values: Iterable[bytes]) -> dict[bytes, bytes]:
    return {value: disguise_for(value, is_password=True) for value in values}
