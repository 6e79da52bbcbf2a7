"""What a link check learns about each URL that it requests."""

from __future__ import annotations

import json
import re

import attrs

from .._core import urls
from .._core.results import Failure
from .._core.serialise import Record, dumps
from .._fetch.blocks import is_challenge
from .._page.response import Response
from .._store.reader import CrawlReader
from .anchors import anchors_of, asks_for_password, is_built_by_scripts

_CHANNEL = "targets"
# Each reason why a link was not checked completes the phrase "3 links were not checked, because ...".
DISALLOWED = "of robots.txt"
_RATE_LIMITED = "the server asked trawl to slow down (HTTP 429)"
_UNAVAILABLE = "the server asked trawl to come back later (HTTP 503)"
_CHALLENGED = "the server admits only browsers"
_REASON_FOR_CAUSE = {
    "robots": DISALLOWED,
    "too_large": "the response is too large to read",
    "private_address": "the address is private",
    "too_many_files": "this machine ran out of file descriptors",
    "stalled": "reading the page took longer than callback_timeout",
}
_LASTING_REASONS = [_REASON_FOR_CAUSE[cause] for cause in ("robots", "too_large", "private_address")]
_LINKEDIN_REFUSAL = 999
_APP_LINK = re.compile(r"(?!https?:)[a-z][a-z0-9+.-]+:(?!\d)", re.I)


@attrs.frozen
class Target:
    """The answer for one URL. With every field at its default, the URL works and is no HTML page.

    The names of the fields are the keys of the stored JSON.
    """

    # For a redirect.
    to: str | None = None
    replaces_fragment: bool = False
    # For a URL that is broken.
    status: int | None = None
    cause: str | None = None
    problem: str = ""
    # For an answer that does not say whether the URL works: the reason.
    unchecked: str | None = None
    # For an HTML page.
    anchors: frozenset[str] | None = None
    built_by_scripts: bool = False
    asks_for_password: bool = False
    refreshes_to: str | None = None  # where it sends a browser at once

    @property
    def was_not_read(self) -> bool:
        """Whether a page may be there although the check could not read it, by no rule of the user's."""
        return self.unchecked not in (None, *_LASTING_REASONS)

    @classmethod
    def of_response(cls, response: Response, refreshes_to: str | None) -> Target:
        if reason := _refusal(response):
            return cls(unchecked=reason)
        # Any other status that the user allows comes with an error page, whose anchors say nothing.
        if response.status not in (200, 203) or response.kind != "html":
            return cls()
        document = response.document
        return cls(
            anchors=frozenset(anchors_of(document)),
            built_by_scripts=is_built_by_scripts(document),
            asks_for_password=asks_for_password(document),
            refreshes_to=refreshes_to,
        )

    @classmethod
    def of_failure(cls, failure: Failure, response: Response | None) -> Target:
        if reason := _REASON_FOR_CAUSE.get(failure.cause) or (response is not None and _refusal(response)):
            return cls(unchecked=reason)
        if failure.cause == "redirect" and response is not None and _opens_an_app(response):
            return cls()
        problem = failure.message.partition(" (After a redirect")[0]
        return cls(status=failure.status, cause=failure.cause, problem=problem)

    def record(self, url: str) -> Record:
        fields = attrs.asdict(self, recurse=False, filter=lambda field, value: value != field.default)
        if self.anchors is not None:
            fields["anchors"] = sorted(self.anchors)
        return Record(_CHANNEL, dumps([urls.key_of(url), fields]))


def read_targets(reader: CrawlReader) -> dict[str, Target]:
    """Every target of the crawl, by its URL's key."""
    targets: dict[str, Target] = {}
    for record in reader.records(_CHANNEL):
        key, fields = json.loads(record.text)
        if fields.get("anchors") is not None:
            fields["anchors"] = frozenset(fields["anchors"])
        # A page may redirect to itself, to set a cookie, before it answers.
        if key not in targets or "to" not in fields:
            targets[key] = Target(**fields)
    return targets


def _refusal(response: Response) -> str | None:
    """Why a server has turned trawl away, if it would have served a visitor."""
    status, headers = response.status, response.headers
    if status == 429:
        return _RATE_LIMITED
    if status == 503 and "retry-after" in headers:
        return _UNAVAILABLE
    return _CHALLENGED if is_challenge(response) or status == _LINKEDIN_REFUSAL else None


def _opens_an_app(response: Response) -> bool:
    """Whether a redirect leads off the web, as to mailto: or to an app store."""
    return _APP_LINK.match(response.headers.get("location") or "") is not None
