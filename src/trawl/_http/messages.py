"""A request as it goes on the wire, and the answer to it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import attrs

from .._core.action import Action, Navigation
from .._core.headers import Headers
from .._core.records.queued import QueuedRequest
from .._core.request import DEFAULT_SESSION
from .proxies import Proxy


class Reservation:
    """Marks the requests of one auth flow. Until it ends, no other request is given their connections.

    NTLM and Negotiate need this, because they log in a connection and not a request (RFC 4559).
    """

    def __init__(self) -> None:
        self.has_ended = False
        # The transport sets this, in order to learn when it may give the connections back to the pool.
        self.on_end: Callable[[Reservation], None] | None = None

    def end(self) -> None:
        self.has_ended = True
        if self.on_end is not None:
            self.on_end(self)


@attrs.define
class HttpRequest:
    """One exchange for the client to make. Redirects and retries are separate requests."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = attrs.Factory(dict)
    body: bytes = b""
    session: str = DEFAULT_SESSION
    trusted: bool = False  # the session's secrets are meant for this origin
    # It is asked if the host turns out to have a private address. Without it, any address will do.
    may_be_private: Callable[[], Awaitable[bool]] | None = None
    idempotent: bool = True
    save_to: str | None = None
    # With `save_to`: it is given the finished download, and moves it into place.
    keep_download: Callable[[Path], Awaitable[None]] | None = None
    wants_body: Callable[[int, Headers], bool] | None = None
    on_sent: Callable[[], None] | None = None
    first_bytes: int | None = None  # cut the body here, whatever max_bytes is
    render: bool = False
    route: str = ""  # the fragment that a browser shows the page's scripts
    actions: Sequence[Action] = ()
    conditions: Mapping[str, str] = attrs.Factory(dict)  # further headers, such as If-None-Match
    cookies: bool = True  # the jar is read and written
    # What this is an attempt at. It is None for a request that a rendered page makes.
    queued: QueuedRequest | None = None
    made_by: QueuedRequest | None = None  # that page
    is_frame_under_robots_txt: bool = False
    has_turn: bool = True  # If not, the request has not waited for its host, and must not be sent to it.
    reservation: Reservation | None = None


@attrs.define
class HttpResponse:
    """The answer to one `HttpRequest`. `body` is decoded, and `size` counts the bytes that were received."""

    status: int
    headers: Headers
    body: bytes = b""
    raw: bytes | None = None  # as received, before decoding; None if it was not read whole
    size: int = 0
    elapsed: float = 0.0
    status_line: str = ""
    proxy: Proxy | None = None
    # A download that is a small web page may be a login form or a challenge. It is kept here, and not in
    # its file, until it has been judged.
    unsaved_page: bytes | None = None
    cached: bool = False
    rendered: bool = False
    # Of a rendered page: the responses that BrowserSession(capture=...) matched, each with its URL,
    captured: Sequence[tuple[str, HttpResponse]] = ()
    # and the status and size of each request that the page made. The status is None if no answer came.
    page_requests: Sequence[tuple[int | None, int]] = ()
    navigation: Navigation | None = None  # set on the redirect that stands for a rendered page's leaving


# Gives the response, whatever its status, or raises `FetchError`.
Send: TypeAlias = Callable[[HttpRequest], Awaitable[HttpResponse]]
