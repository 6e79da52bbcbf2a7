"""Which of a page's requests trawl makes and how, and which headers pass to and from the tab."""

from __future__ import annotations

from .._core import urls
from .._core.headers import WIRE_ONLY, Headers
from .._core.request import SAFE_METHODS
from .._core.suffixes import is_address, registrable_domain
from .._http.messages import HttpRequest, HttpResponse
from .._http.session import Session
from .._page.decoding import charset_of, decode_html
from .._page.kinds import XHTML, kind_of, media_type
from .tab import PausedRequest

_NEEDED_KINDS = frozenset({"Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
VISUAL_KINDS = frozenset({"Image", "Font"})  # These are loaded only for a screenshot.
_SET_BY_TRAWL = frozenset(
    {"accept-encoding", "connection", "content-length", "cookie", "host", "transfer-encoding", "user-agent"}
)
# These describe the file that was fetched. Scripts may build a different page from the same file.
_ABOUT_THE_FILE = WIRE_ONLY | {"content-type", "etag", "last-modified"}
_NOT_FOR_TABS = WIRE_ONLY | {"content-disposition", "set-cookie", "strict-transport-security"}
# With this policy, Chromium does not even ask for images.
_NO_IMAGES = "img-src data: blob:"


def http_request_for(paused: PausedRequest, page: HttpRequest, session: Session) -> HttpRequest | None:
    """The request that trawl makes on the page's behalf, or None if it makes none."""
    url = urls.resolve(paused.url)
    if url is None or paused.body is None or not _is_needed(paused, urls.bare(url), page):
        return None
    url = urls.bare(url)
    headers = {name: value for name, value in paused.headers.items() if name.lower() not in _SET_BY_TRAWL}
    if "accept-language" in Headers(session.headers.items()):
        headers = {name: value for name, value in headers.items() if name.lower() != "accept-language"}
    own_origin = urls.same_party(urls.origin_of(page.url), urls.origin_of(url))
    if own_origin and (credentials := Headers(page.headers.items()).get("authorization")):
        headers = {"Authorization": credentials, **headers}
    return HttpRequest(
        url,
        paused.method,
        headers,
        paused.body,
        page.session,
        trusted=page.trusted and own_origin,
        idempotent=paused.method in SAFE_METHODS,
        # Otherwise any page could act in the crawl's name at each site that the crawl is logged in to.
        cookies=same_site(url, page.url),
        made_by=page.queued,
        wants_body=_frame_needs_body if paused.kind == "Document" else None,
    )


def _is_needed(paused: PausedRequest, url: str, page: HttpRequest) -> bool:
    if paused.kind in VISUAL_KINDS:
        return _shows_images(page)
    if paused.kind == "Document":
        # This is a frame. Like its page, it may not submit a form by POST.
        return paused.method == "GET" and is_own(url, page.url)
    # Chromium gives the kinds of ordinary requests to an event stream, a prefetch and the tab's icon.
    headers = Headers(paused.headers.items())
    accept = headers.get("accept") or ""
    is_stream = paused.method == "GET" and accept == "text/event-stream"
    is_icon = paused.kind == "Other" and accept.startswith("image/")
    return paused.kind in _NEEDED_KINDS and not (is_stream or is_icon or "sec-purpose" in headers)


def _shows_images(page: HttpRequest) -> bool:
    return any(action.name == "screenshot" for action in page.actions)


def same_site(url: str, other: str) -> bool:
    """Whether two URLs have the same registrable domain."""
    return domain_of(url) == domain_of(other)


def is_own(url: str, page_url: str) -> bool:
    """Whether a URL belongs to a page's own site. Another port of the same machine is another server."""
    return same_site(url, page_url) and _port_of(url) == _port_of(page_url)


def domain_of(url: str) -> str:
    return registrable_domain(urls.hostname(urls.host_of(url)))


def _port_of(url: str) -> str:
    """The port with its colon, or nothing if it is the scheme's own."""
    host = urls.host_of(url)
    return host.removeprefix(urls.hostname(host))


def frame_fields(page: HttpRequest, url: str, response: HttpResponse) -> list[tuple[str, str]] | None:
    """The headers that the tab gets with the document of a frame, or None if the frame stays empty."""
    media = media_type(response.headers.get("content-type"))
    if 300 <= response.status < 400:
        return resource_fields(response)
    if not 200 <= response.status < 300:
        return None  # The text of an error page is no part of the page around it.
    if kind_of(media, url, response.body) == "html":
        return document_fields(page, response)
    return resource_fields(response) if media == "text/plain" else None


def _frame_needs_body(_: int, headers: Headers) -> bool:
    """A frame may also show a PDF or a video, which the tab has no use for."""
    return media_type(headers.get("content-type")) in ("", "text/html", "text/plain", XHTML)


def resource_fields(response: HttpResponse) -> list[tuple[str, str]]:
    """The headers that the tab gets with the answer to one of the page's requests."""
    return _without(response.headers, _NOT_FOR_TABS)


def document_fields(page: HttpRequest, response: HttpResponse) -> list[tuple[str, str]]:
    """The headers that the tab gets with the document of the page, or of one of its frames."""
    # The encoding is named, because Chromium could guess a different one than a plain fetch does.
    encoding, _ = decode_html(response.headers.get("content-type"), response.body)
    return [
        *_without(response.headers, _NOT_FOR_TABS | {"content-type"}),
        ("Content-Type", f"{_html_type(response)}; charset={charset_of(encoding)}"),
        ("Content-Security-Policy", _policy_for(page)),
    ]


def _policy_for(page: HttpRequest) -> str:
    """A Content-Security-Policy that spares Chromium from starting on what trawl would refuse."""
    domain, port = domain_of(page.url), _port_of(page.url)
    own_site = "" if is_address(domain) else f" {domain}{port} *.{domain}{port}"
    frames = f"frame-src 'self' blob: data:{own_site}; object-src 'none'"
    return frames if _shows_images(page) else f"{frames}; {_NO_IMAGES}"


def rendered_headers(response: HttpResponse) -> Headers:
    """The headers that the callback gets with the rendered page."""
    kept = _without(response.headers, _ABOUT_THE_FILE)
    return Headers([*kept, ("Content-Type", f"{_html_type(response)}; charset=utf-8")])


def redirect_headers(response: HttpResponse, target: str) -> Headers:
    """The headers of the redirect that stands for a page's leaving."""
    return Headers([*_without(response.headers, _ABOUT_THE_FILE | {"location"}), ("Location", target)])


def _html_type(response: HttpResponse) -> str:
    return XHTML if media_type(response.headers.get("content-type")) == XHTML else "text/html"


def _without(headers: Headers, names: frozenset[str]) -> list[tuple[str, str]]:
    return [field for field in headers.fields if field[0].lower() not in names]
