"""Knowing a run's secrets by their values, since a server may repeat one anywhere in its answer."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote_plus

from .._browser.session import BrowserSession
from .._core import urls
from .._core.disguise import Disguises, disguise_for, longest_first
from .._core.errors import FetchError
from .._core.header_roles import HeaderRole, role_of
from .._core.headers import basic_credentials
from .._core.records.queued import QueuedRequest, Role
from .._core.redaction import secrets_in_field, secrets_in_password, spellings
from .._core.secret_names import Secrecy, is_unknown_key, secrecy_of
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse, Send
from . import fields
from .answers import Answer, Exchanged

# Each costs a search of every body.
_MOST_KNOWN = 128
_LARGEST_TOKEN_ANSWER = 2**16
_USERS_OWN = (Secrecy.PASSWORD, Secrecy.CREDENTIAL)
_OAUTH_TOKEN = re.compile(r"(?:access|refresh|id)_?token", re.I)
_NAMES_A_PASSWORD = re.compile(r"pass|pwd", re.I)


class Redactor:
    """Knows what the user has given, and what requests and logins have sent and got.

    A value that could be an ordinary word or number is not looked for, since that would spoil the text.
    """

    def __init__(self, client: Client, start_urls: Iterable[str], *, has_login: bool) -> None:
        self._client = client
        self._has_login = has_login
        self._of_start_urls: dict[bytes, bytes] = {}
        self._given: dict[bytes, bytes] = {}  # those, and the sessions' present ones
        self._learnt: dict[bytes, bytes] = {}  # with the newest last
        self._public_cookies: set[str] = set()  # by name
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

    def read_successors(self, requests: Iterable[QueuedRequest]) -> None:
        """A callback may have found in its page the very token that its requests bear."""
        for request in requests:
            details = request.details
            self._read(request.url, details.headers, details.body, is_from_link=True)

    def read_request(self, request: HttpRequest) -> None:
        queued = request.queued
        assert queued is not None
        is_from_link = queued.role is not Role.LOGIN and queued.source is not None
        self._read(request.url, request.headers, request.body, is_from_link=is_from_link)
        for action in request.actions:
            if action.name == "fill" and _NAMES_A_PASSWORD.search(action.arguments["css"]):
                self._learn(_passwords(_spellings(action.arguments["text"])))

    async def exchange(self, request: HttpRequest, send: Send) -> Exchanged:
        """Send a request. A fault is given as its answer, and is not raised."""
        before = self._in_jar(request)  # The answer may replace these cookies.
        try:
            return self.exchanged(request, await send(request), before)
        except FetchError as error:
            self.read_request(request)
            return Exchanged(request, Answer(error), before)

    def exchanged(self, request: HttpRequest, response: HttpResponse, earlier: Disguises) -> Exchanged:
        """An exchange that has been answered, with the secrets of its own that are not `known`."""
        assert request.queued is not None
        self.read_request(request)
        secrets = {**earlier, **self._in_jar(request), **_in_head(response)}
        if request.queued.details.redirected_from:
            secrets |= _in_url(request.url, is_from_server=True)
        if "location" in response.headers:  # A redirect often keeps the query.
            secrets |= _in_url(request.queued.details.first_url(request.url))
        is_login = request.queued.role is Role.LOGIN
        if is_login:
            self._learn(secrets)
        for answer in (response, *(each for _, each in response.captured)):
            if len(answer.body) <= _LARGEST_TOKEN_ANSWER:
                self._learn(_in_pairs(_tokens_in(answer.body, is_login or _bears_password(request))))
        has_body = response.raw is not None or bool(response.body) or response.rendered
        return Exchanged(request, Answer(response, has_body, by_browser=self.has_browser(request)), secrets)

    def has_browser(self, request: HttpRequest) -> bool:
        return isinstance(self._client.sessions[request.session].session, BrowserSession)

    def with_known(self, *found: Disguises) -> Disguises:
        if not any(found):
            return self.known
        return longest_first({secret: own for each in (*found, self.known) for secret, own in each.items()})

    def _read(self, url: str, headers: Mapping[str, str], body: bytes, *, is_from_link: bool) -> None:
        for name, value in headers.items():
            if role_of(name) is HeaderRole.CREDENTIAL:
                self._learn(_in_header(name, value))
        if body or "=" in url:
            pairs = [*fields.secrets_in_url(url), *fields.secrets_in_body(body)]
            # To disguise a signed link in some pages and not in others would make two links of it.
            self._learn(
                _in_pairs(each for each in pairs if not is_from_link or secrecy_of(each[0]) in _USERS_OWN)
            )

    def _in_jar(self, request: HttpRequest) -> dict[bytes, bytes]:
        client, queued = self._client.sessions[request.session], request.queued
        if not client.jar.domains:
            return {}
        assert queued is not None
        has_account = self._has_login or client.has_secrets or queued.details.has_logged_in
        found: dict[bytes, bytes] = {}
        for cookie in client.jar.of_host(urls.hostname(queued.host), time.time()):
            # A cookie that merely looks random may hold the id of the last product, which pages link to.
            if queued.role is not Role.LOGIN and cookie.value and cookie.value in request.url:
                self._public_cookies.add(cookie.name)
            may_be_login = has_account and cookie.name not in self._public_cookies
            if may_be_login or secrecy_of(cookie.name) is not Secrecy.NONE:
                found |= _tokens(secrets_in_field("cookie", f"{cookie.name}={cookie.value}"))
        return found

    def _learn(self, found: Disguises) -> None:
        if found.keys() <= self._learnt.keys():
            return
        newest = [*self._learnt.items(), *found.items()][-_MOST_KNOWN:]
        self._learnt = dict(newest)
        self.known = longest_first(self._learnt | self._given)


def _tokens_in(body: bytes, answers_login: bool) -> list[tuple[str, str]]:
    """Elsewhere than in a login's answer, a field named "token" may well be public data."""
    start = body[:100].lstrip()
    if answers_login:
        is_markup = start.startswith(b"<")
        return [*fields.secrets_in_json(body), *(() if is_markup else fields.secrets_in_body(body))]
    if start.startswith((b"{", b"[")) and b"oken" in body:
        return [pair for pair in fields.secrets_in_json(body) if _OAUTH_TOKEN.fullmatch(pair[0])]
    return []


def _bears_password(request: HttpRequest) -> bool:
    if not request.body:
        return False
    names = (name for name, _ in fields.secrets_in_body(request.body))
    return any(secrecy_of(name) is Secrecy.PASSWORD or "secret" in name.lower() for name in names)


def _in_head(response: HttpResponse) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for name, value in response.headers.fields:
        if name.lower() == "location":
            found |= _in_url(value, is_from_server=True)
        elif fields.is_secret_header(name) and "cookie" not in name.lower():
            found |= _tokens(secrets_in_field(name, value))
    return found


def _in_url(url: str, *, is_from_server: bool = False) -> dict[bytes, bytes]:
    """In a URL that a server has written, an unknown key chooses a page."""
    pairs = fields.secrets_in_url(url)
    found = _in_pairs(pair for pair in pairs if not (is_from_server and is_unknown_key(pair[0])))
    if "@" in url and (absolute := urls.resolve(url)) and (credentials := urls.credentials_of(absolute)):
        found |= _in_credentials(credentials)
    return found


def _in_header(name: str, value: str) -> dict[bytes, bytes]:
    if (credentials := basic_credentials(value)) is not None:
        return _in_credentials(credentials)
    return _tokens(secrets_in_field(name, value, is_given=True))


def _in_credentials(credentials: bytes) -> dict[bytes, bytes]:
    user, _, password = credentials.decode(errors="replace").partition(":")
    return _passwords(secrets_in_password(user, password))


def _in_pairs(pairs: Iterable[tuple[str, str]]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for name, value in pairs:
        written = _spellings(value)
        found |= _passwords(written) if secrecy_of(name) is Secrecy.PASSWORD else _tokens(written)
    return found


def _spellings(value: str) -> Iterator[bytes]:
    yield from spellings(value)
    if "+" in value:  # In a form, that stands for a space.
        yield from spellings(unquote_plus(value))


def _tokens(values: Iterable[bytes]) -> dict[bytes, bytes]:
    return {value: disguise_for(value) for value in values}


def _passwords(values: Iterable[bytes]) -> dict[bytes, bytes]:
    return {value: disguise_for(value, is_password=True) for value in values}
