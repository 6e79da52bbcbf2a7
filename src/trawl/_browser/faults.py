"""Which of a page's failed requests leave the page without its content."""

from __future__ import annotations

import enum
import re

import attrs

from .._core import urls
from .._core.errors import FetchError
from .._http.messages import HttpRequest, HttpResponse
from .requests import VISUAL_KINDS, domain_of, is_own

_DATA_KINDS = frozenset({"XHR", "Fetch", "Document"})
_ADVERTISING_OR_TRACKING = re.compile(
    r"""
    analytic | advert | adserv | adsense | adsystem | syndication | doubleclick | tagmanager | telemetry
    | (?<![a-z]) (?: ads? | banners? | sponsor(?:s|ed)? | promos? | prebid | track(?:er|ers|ing)? | pixel
      | beacons? | collect(?:or)? | metrics? | stats | rum | vitals | log(?:s|ger|ging)? | ping | heartbeat
      | hit | counter | page-?views? | impressions? | consent | gtm | gtag | matomo | piwik | plausible
      | sentry | hotjar | cdn-cgi ) (?![a-z])
    """,
    re.VERBOSE,
)
# A POST usually reports something, but these ask for data.
_QUERY_PATH = re.compile(r"graphql|gql|search|query")
# Scripts add the time or a random number to a URL, to get past caches.
_CACHE_BUSTER = re.compile(r"=(?:\d{10}|\d{13}|0\.\d+)(?=&|$)")


class Need(enum.Enum):
    """How much a page depends on one of its requests."""

    CERTAIN = enum.auto()  # its own data, or one of its frames
    POSSIBLE = enum.auto()  # such as code or another site's data, which matter if the page stays empty
    UNLIKELY = enum.auto()  # named like a tracker, which matters only if the page still says it is loading
    NONE = enum.auto()


def need_for(request: HttpRequest, kind: str, page_url: str) -> Need:
    # Routers fetch the pages that a visitor may open next, and say so in a header.
    is_prefetch = any("prefetch" in name.lower() or name.lower() == "purpose" for name in request.headers)
    if kind in VISUAL_KINDS or is_prefetch:
        return Need.NONE
    host, path = urls.host_of(request.url), urls.path_of(request.url).lower()
    if not is_own(request.url, page_url):
        return Need.NONE if _ADVERTISING_OR_TRACKING.search(host + path) else Need.POSSIBLE
    # A site may itself be about advertisements or statistics, so such a name does not rule out its data.
    subdomain = "" if host == urls.host_of(page_url) else host.partition(domain_of(page_url))[0]
    if _ADVERTISING_OR_TRACKING.search(subdomain + path):
        return Need.UNLIKELY
    asks_for_data = request.method == "GET" or _QUERY_PATH.search(path) is not None
    return Need.CERTAIN if kind in _DATA_KINDS and asks_for_data else Need.POSSIBLE


def transient_fault(answer: HttpResponse | FetchError) -> str | None:
    """A sentence about what went wrong, if another attempt may go better."""
    if isinstance(answer, FetchError):
        return str(answer) if answer._transient else None
    if answer.status in (408, 429) or 500 <= answer.status < 600:
        return f"The server answered HTTP {answer.status}."
    return None


@attrs.frozen
class Fault:
    url: str
    need: Need
    reason: str | None  # None while the request is in flight

    def as_error(self, *, may_retry: bool) -> FetchError:
        # The cause is not the request's own, since that would count against the host of the page.
        reason = self.reason or "No answer came in time."
        message = f"The page's request for {urls.shown(self.url)} failed. {reason}"
        return FetchError(
            "browser", f"{message} If the page can do without it, deny it.", transient=may_retry
        )


class Faults:
    """The requests of one page that have had no good answer. The page may mend one by asking again."""

    def __init__(self) -> None:
        self._faults: dict[tuple[str, str, bytes], Fault] = {}

    def note_sent(self, request: HttpRequest, need: Need) -> None:
        if need is not Need.NONE:
            self._faults.setdefault(_key(request), Fault(request.url, need, None))

    def note_answer(self, request: HttpRequest, need: Need, answer: HttpResponse | FetchError) -> None:
        reason = transient_fault(answer)
        if reason is None or need is Need.NONE:
            self._faults.pop(_key(request), None)
        else:
            self._faults[_key(request)] = Fault(request.url, need, reason)

    @property
    def certain(self) -> Fault | None:
        """A fault that spoils the page, whatever it looks like."""
        failed = (fault for fault in self._faults.values() if fault.reason is not None)
        return next((fault for fault in failed if fault.need is Need.CERTAIN), None)

    def likeliest(self, *, is_loading: bool) -> Fault | None:
        """The fault that best explains a page with no content."""
        faults = [fault for fault in self._faults.values() if is_loading or fault.need is not Need.UNLIKELY]
        return min(faults, key=lambda fault: fault.need.value, default=None)

    @property
    def awaits_data(self) -> bool:
        return any(fault.reason is None and fault.need is Need.CERTAIN for fault in self._faults.values())


def _key(request: HttpRequest) -> tuple[str, str, bytes]:
    return request.method, _CACHE_BUSTER.sub("=", request.url), request.body
