"""Which of a page's requests are made, how, and what the tab is shown of the answers."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

import trio
from w3lib.encoding import html_to_unicode

from .._core import urls
from .._core.headers import WIRE_ONLY, Headers
from .._core.request import SAFE_METHODS
from .._core.suffixes import registrable_domain
from .._http.messages import HttpRequest, HttpResponse
from .._http.session import Session
from .._page.charsets import charset_of
from .._page.kinds import XHTML, media_type
from .tab import Held

Fetch = Callable[[HttpRequest], Awaitable[HttpResponse]]

_LOADED = frozenset({"Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
_SET_BY_TRAWL = frozenset(
    {"accept-encoding", "connection", "content-length", "cookie", "host", "transfer-encoding", "user-agent"}
)
# A script may build another page from the same file, so the file's validators say nothing of the result.
_OF_THE_FILE = WIRE_ONLY | {"content-type", "etag", "last-modified"}
_NOT_FOR_TABS = WIRE_ONLY | {"content-disposition", "set-cookie", "strict-transport-security"}
# Frames, and the icon that Chromium asks for of its own accord, are best stopped before they are requests.
_POLICY = "frame-src 'none'; object-src 'none'; img-src data: blob:"
_CACHE_BYTES = 32 * 2**20


def call_for(held: Held, page: HttpRequest, session: Session) -> HttpRequest | None:
    """The call that serves one of a page's requests, or None if it is not to be made."""
    url = urls.resolve(held.url)
    headers = {name: value for name, value in held.headers.items() if name.lower() not in _SET_BY_TRAWL}
    if url is None or held.body is None or not _is_needed(held):
        return None
    url = urls.bare(url)
    if "accept-language" in Headers(session.headers.items()):
        headers = {name: value for name, value in headers.items() if name.lower() != "accept-language"}
    own = urls.same_party(urls.origin_of(page.url), urls.origin_of(url))
    if own and (credentials := Headers(page.headers.items()).get("authorization")):
        headers = {"Authorization": credentials, **headers}
    return HttpRequest(
        url,
        held.method,
        headers,
        held.body,
        page.session,
        trusted=page.trusted and own,
        idempotent=held.method in SAFE_METHODS,
        # Or any page could act in the crawl's name at each site that it is logged in to.
        cookies=_site(url) == _site(page.url),
    )


def _is_needed(held: Held) -> bool:
    """Chromium gives a prefetch and an endless stream of events the kinds of ordinary requests."""
    headers = Headers(held.headers.items())
    endless = held.method == "GET" and headers.get("accept") == "text/event-stream"
    return held.kind in _LOADED and not endless and "sec-purpose" not in headers


def _site(url: str) -> str:
    return registrable_domain(urls.hostname(urls.host_of(url)))


def shown_fields(reply: HttpResponse) -> list[tuple[str, str]]:
    return _without(reply.headers, _NOT_FOR_TABS)


def document_fields(reply: HttpResponse) -> list[tuple[str, str]]:
    # Left to itself, Chromium could settle on another encoding than a plain fetch does.
    encoding, _ = html_to_unicode(reply.headers.get("content-type"), reply.body)
    content_type = f"{_html_type(reply)}; charset={charset_of(encoding)}"
    kept = _without(reply.headers, _NOT_FOR_TABS | {"content-type"})
    return [*kept, ("Content-Type", content_type), ("Content-Security-Policy", _POLICY)]


def rendered_headers(reply: HttpResponse) -> Headers:
    kept = _without(reply.headers, _OF_THE_FILE)
    return Headers([*kept, ("Content-Type", f"{_html_type(reply)}; charset=utf-8")])


def redirect_headers(reply: HttpResponse, target: str) -> Headers:
    return Headers([*_without(reply.headers, _OF_THE_FILE | {"location"}), ("Location", target)])


def _html_type(reply: HttpResponse) -> str:
    return XHTML if media_type(reply.headers.get("content-type")) == XHTML else "text/html"


def _without(headers: Headers, names: frozenset[str]) -> list[tuple[str, str]]:
    return [field for field in headers.fields if field[0].lower() not in names]


class Assets:
    """Scripts and style sheets, for as long as their server allows. Each page would fetch them again."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._kept: dict[tuple[str, str, bool], tuple[float, HttpResponse]] = {}  # least recently used first
        self._size = 0

    async def fetch(self, call: HttpRequest, kind: str) -> HttpResponse:
        if call.method != "GET" or kind not in ("Script", "Stylesheet"):
            return await self._fetch(call)
        key = (call.url, Headers(call.headers.items()).get("origin") or "", call.trusted)
        until, reply = self._kept.get(key, (0.0, None))
        if reply is None or until <= trio.current_time():
            whole = await self._fetch(call)
            reply = HttpResponse(whole.status, whole.headers, whole.body)
            until = trio.current_time() + _lifetime(reply)
        self._forget(key)
        if until > trio.current_time() and _weight(reply) <= _CACHE_BYTES:
            self._kept[key] = (until, reply)
            self._size += _weight(reply)
            while self._size > _CACHE_BYTES:
                self._forget(next(iter(self._kept)))
        return reply

    def _forget(self, key: tuple[str, str, bool]) -> None:
        if entry := self._kept.pop(key, None):
            self._size -= _weight(entry[1])


def _weight(reply: HttpResponse) -> int:
    return len(reply.body) + 4096  # so that empty files are bounded too


def _lifetime(reply: HttpResponse) -> int:
    control = (reply.headers.get("cache-control") or "").lower()
    varies = set(re.findall(r"[^\s,]+", (reply.headers.get("vary") or "").lower()))
    if (
        reply.status != 200
        or re.search("no-store|no-cache", control)
        or varies - {"accept-encoding", "origin"}
    ):
        return 0
    age = re.search(r"\bmax-age=([0-9]{1,10})", control)
    return int(age[1]) if age else 0
