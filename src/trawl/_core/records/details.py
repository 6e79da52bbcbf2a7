"""The parts of a request that the store keeps as one JSON value, because no query needs them."""

from __future__ import annotations

import functools
import hashlib
import json
import secrets
from collections.abc import Mapping
from typing import Any

import attrs

from .. import urls
from ..action import Action, Navigation
from ..header_roles import HeaderRole, fields_for
from ..request import DEFAULT_SESSION, Request
from ..serialise import dumps
from ..typed_json import decode_kwargs


@attrs.frozen(repr=False)
class RequestDetails:
    """Everything about a queued request but its URL, depth and priority.

    The field names are the keys of the stored JSON, so renaming one needs an entry in `_STORED_NAMES`.
    """

    callback: str = ""  # empty for the front end's default
    method: str = "GET"
    headers: dict[str, str] = attrs.Factory(dict)
    body: bytes = b""
    meta: Any = None
    session: str = DEFAULT_SESSION
    dont_filter: bool = False
    idempotent: bool = True
    save_to: str | None = None
    cb_kwargs: dict[str, Any] = attrs.Factory(dict)  # in their encoded form
    errback: str = ""
    once: bool = False
    actions: tuple[Action, ...] = ()
    route: str = ""  # a fragment such as "#/prices", which makes a different page in a browser
    # For a fetch of a callback or a login, who made it and which of theirs it is. It is never stored.
    fetch_id: str = ""
    fetched_for: int = 0  # the id of that callback's page
    # For a request that has no row with a parent, the page that led to it.
    source: str | None = None
    referrer_policy: str = ""  # that of the link, or of the last redirect that had one
    # What stands in the key for a token in `headers`, and for the headers whose purpose is not known.
    variant: str = ""

    # A request inherits the next seven from the page that it was found on.
    # The origin that may have the session's secrets. None stands for the origins of the start URLs.
    trusted_origin: str | None = None
    # The other origins that the user has chosen on the way here.
    named_origins: tuple[str, ...] = ()
    # A request on the way here has sent a password or a token of its own.
    has_logged_in: bool = False
    # Where to find a password that the user wrote in a URL, so that it need not be stored.
    password_of: tuple[str, int] | None = None
    # The user and password themselves, if the spider has computed them, so that no other run could find them.
    credentials: bytes | None = None
    # A start URL that was not known when the crawl began, such as a redirect's target. It widens the scope.
    scope_root: str | None = None
    # The mark of the `once` request that led here.
    once_root: str | None = None

    # A redirect sets the following fields, and leaves the ones above as they were first requested.
    redirected_from: tuple[str, ...] = ()
    as_get: bool = False  # a redirect has turned the request into a GET
    login_token: str = ""  # identifies the login under which the redirect was received
    replayed: bool = False  # the request was made again because the login had lapsed
    navigation: Navigation | None = None  # a rendered page left for this one

    @property
    def current_route(self) -> str:
        """The route after any redirects."""
        return self.route if self.navigation is None else self.navigation.route

    @property
    def has_password(self) -> bool:
        return bool(self.password_of or self.credentials)

    def key(self, url: str) -> str:
        """The fingerprint by which duplicates of this request are recognised."""
        if self is PLAIN_GET:
            return fingerprint(url)
        method, body = ("GET", b"") if self.as_get else (self.method, self.body)
        user = 0 if self.password_of is None else self.password_of[1]
        if (choices := self._choices()) or self.variant or user:
            body += b"\0" + dumps([choices, self.variant, user]).encode()
        if self.save_to or self.actions or self.current_route:
            actions = [(action.name, sorted(action.arguments.items())) for action in self.actions]
            body += b"\0" + dumps([self.save_to, actions, self.current_route]).encode()
        if (navigation := self.navigation) is not None and self.actions:
            # Where an action leads is the answer to this request alone, so it is no other's duplicate.
            body += dumps([self.first_url(url), self.route, len(navigation.actions)]).encode()
            body += navigation.form or b""
        return fingerprint(url, method, self.session, body)

    def lasting_key(self, url: str) -> str:
        """The key by which a later crawl knows this request, although its token may be another by then."""
        return attrs.evolve(self, variant="").key(url) if self.variant else self.key(url)

    def key_without_headers(self, url: str) -> str:
        return attrs.evolve(self, headers={}, variant="").key(url)

    def _choices(self) -> list[tuple[str, str]]:
        fields = fields_for(HeaderRole.CHOICE, self.headers) if self.headers else []
        return [field for field in fields if not (self.as_get and field[0].startswith("content-"))]

    def first_url(self, url: str) -> str:
        """The URL that was requested before any redirect led to `url`."""
        return self.redirected_from[0] if self.redirected_from else url

    def as_request(self, url: str, priority: int) -> Request:
        """The `Request` that the user made. It was checked then, so the checks are skipped here."""
        request = object.__new__(Request)
        request.__attrs_init__(
            self.first_url(url) + self.route,
            self.callback or None,
            self.method,
            dict(self.headers),
            self.body,
            {} if self.meta is None else json.loads(dumps(self.meta)),
            priority - self.replayed,
            self.session,
            self.dont_filter,
            self.idempotent,
            self.save_to,
            decode_kwargs(self.cb_kwargs) if self.cb_kwargs else {},
            self.errback or None,
            self.once,
            self.actions,
        )
        return request


PLAIN_GET = RequestDetails()
_STORED_NAMES = {
    "callback": "step",
    "trusted_origin": "home",
    "credentials": "basic",
    "scope_root": "root",
    "redirected_from": "chain",
    "login_token": "login",
}


@functools.cache
def converter() -> Any:
    """The cattrs converter. It is made on first use, since a crawl of plain links never needs it."""
    from cattrs import gen
    from cattrs.preconf.json import make_converter

    made = make_converter(omit_if_default=True)
    names: dict[str, Any] = {name: gen.override(rename=stored) for name, stored in _STORED_NAMES.items()}
    made.register_unstructure_hook(
        RequestDetails,
        gen.make_dict_unstructure_fn(RequestDetails, made, _cattrs_omit_if_default=True, **names),
    )
    made.register_structure_hook(RequestDetails, gen.make_dict_structure_fn(RequestDetails, made, **names))
    return made


def pack(details: RequestDetails) -> str:
    return "" if details is PLAIN_GET or details == PLAIN_GET else dumps(converter().unstructure(details))


def unpack(extra: str) -> RequestDetails:
    return converter().structure(json.loads(extra), RequestDetails) if extra else PLAIN_GET


def fingerprint(url: str, method: str = "GET", session: str = DEFAULT_SESSION, body: bytes = b"") -> str:
    """A request's key, of 128 bits. The first half depends on the URL alone, to find all its requests."""
    key = urls.key_of(url).encode()
    digest = hashlib.blake2b(key, digest_size=16).hexdigest()
    if method == "GET" and session == DEFAULT_SESSION and not body:
        return digest
    whole = b"\n".join([key, method.encode(), session.encode("unicode_escape"), body])
    return digest[:16] + hashlib.blake2b(whole, digest_size=8).hexdigest()


def variant_for(headers: Mapping[str, str], user: str) -> str:
    """The `variant` of a request that does not keep its page's."""
    unknown = fields_for(HeaderRole.UNKNOWN, headers)
    return (
        hashlib.blake2b(dumps([unknown, user]).encode(), digest_size=8).hexdigest() if unknown or user else ""
    )


def unique_key(key: str) -> str:
    """A key for a request that must not be deduplicated. It can still be found by its URL."""
    return key[:16] + secrets.token_hex(8)
