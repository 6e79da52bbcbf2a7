"""The fetch policy: what to do with the answer to one attempt. Everything here is a pure function."""

from __future__ import annotations

import time
import traceback
import zlib
from collections.abc import Container
from http import HTTPStatus
from typing import NamedTuple, TypeAlias

import attrs

from .._core import urls
from .._core.asyncio_hint import asyncio_hint
from .._core.config import CrawlConfig
from .._core.errors import Cause, FetchError
from .._core.headers import Headers
from .._core.records.queued import QueuedRequest
from .._core.serialise import ItemError
from .._http.messages import HttpRequest, HttpResponse
from .._http.session.cookies import parse_date

MAX_REDIRECTS = 20
LONGEST_WAIT = 300.0
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})


@attrs.frozen
class Deliver:
    """Give the response to whoever asked for it."""


@attrs.frozen
class TryAgain:
    """Send the same request again after `wait` seconds. `blocked` says which budget of retries it spends."""

    wait: float
    blocked: bool = False


@attrs.frozen
class Redirect:
    """Request `target` next."""

    target: str
    to_login_page: bool = False


@attrs.frozen
class LogInAgain:
    """The login has lapsed. Send the request again, from its first URL, after a new login."""


@attrs.frozen
class Fail:
    """Give up on the request."""

    cause: Cause
    message: str
    traceback: str | None = None
    gave_up: bool = False  # The host has been down for longer than `patience`.

    @classmethod
    def from_error(cls, error: BaseException) -> Fail:
        """The failure for an exception from the network, or from a user's code."""
        if isinstance(error, FetchError):
            hook_error = error.__cause__ if error.cause == "callback" else None
            trace = None if hook_error is None else _user_traceback(hook_error)
            return cls(error.cause, str(error) + asyncio_hint(error), trace, error._gave_up)
        if isinstance(error, ItemError):
            return cls("item", str(error))
        return cls(
            "callback", f"{type(error).__name__}: {error}{asyncio_hint(error)}", _user_traceback(error)
        )


Decision: TypeAlias = Deliver | TryAgain | Redirect | LogInAgain | Fail


@attrs.frozen
class FetchRules:
    """The limits that differ between pages, robots.txt and a login's fetches."""

    max_retries: int
    max_blocked_retries: int = 0
    follows_redirects: bool = True
    max_redirects: int = MAX_REDIRECTS
    # With None, whatever answer comes last is delivered, even an error or a redirect beyond the limit.
    accepted_statuses: Container[int] | None = None
    retried_statuses: Container[int] = ()  # besides those that are transient

    @classmethod
    def for_pages(cls, config: CrawlConfig) -> FetchRules:
        return cls(
            config.max_retries,
            config.max_blocked_retries,
            config.allow_redirects,
            accepted_statuses=frozenset(config.allowed_response_codes),
        )

    def is_retried(self, status: int) -> bool:
        return is_transient(status) or status in self.retried_statuses

    def is_redirect(self, status: int, headers: Headers) -> bool:
        """Whether a response is a redirect that these rules follow."""
        return status in REDIRECT_STATUSES and self.follows_redirects and any(headers.get_list("location"))


class HookVerdicts(NamedTuple):
    """What the front end's hooks have read in a response."""

    blocked: bool = False
    logged_out: bool = False


def decide(
    request: QueuedRequest,
    sent: HttpRequest,
    answer: HttpResponse | FetchError,
    verdicts: HookVerdicts,
    rules: FetchRules,
) -> Decision:
    """Choose the next step for a request, given what was sent for it and what came back."""
    has_retries = request.retries < rules.max_retries
    if isinstance(answer, FetchError):
        if answer._transient and may_repeat(sent, answer) and has_retries:
            return TryAgain(_wait(request, None))
        return Fail.from_error(answer)
    status, accepted = answer.status, rules.accepted_statuses
    if rules.is_redirect(status, answer.headers):
        return _redirect(request, answer, rules)
    if verdicts.logged_out:
        return LogInAgain()
    if verdicts.blocked:
        if may_repeat(sent, answer) and request.blocked < rules.max_blocked_retries:
            return TryAgain(_wait(request, answer), blocked=True)
        return Fail("blocked", f"The response counts as blocked: {status_name(status)}.")
    if accepted is not None and (status in accepted or (status == 304 and sent.conditions)):
        return Deliver()
    if rules.is_retried(status) and may_repeat(sent, answer) and has_retries:
        return TryAgain(_wait(request, answer))
    if accepted is None:
        return Deliver()
    hint = ", which allowed_response_codes leaves out" if status < 300 else ""
    return Fail("status", f"The server answered {status_name(status)}{hint}.")


def may_repeat(sent: HttpRequest, answer: HttpResponse | FetchError) -> bool:
    """Whether sending a request again could not repeat its effect."""
    if sent.idempotent:
        return True
    if isinstance(answer, FetchError):
        return not answer._sent
    # A 4xx turns a POST away. Any 5xx, even a gateway's 503, may come after it has had its effect.
    return 400 <= answer.status < 500


def is_transient(status: int) -> bool:
    """Whether another attempt may get a better answer."""
    return status in (408, 429) or 500 <= status < 600


def back_off(attempt: int, key: str) -> float:
    """The wait before a retry: 0.5 s, doubling. The jitter comes from `key`, so a run can be repeated."""
    jitter = zlib.crc32(f"{key}{attempt}".encode()) / 2**32
    return float(min(0.5 * 2 ** min(attempt, 16) * (1 + jitter / 2), LONGEST_WAIT))


def retry_after(headers: Headers) -> float:
    """The seconds for which a server has asked to be left alone, or 0."""
    written = next(iter(headers.get_list("retry-after")), "").strip()
    if written.isascii() and written.replace(".", "", 1).isdigit():
        return min(float(written), LONGEST_WAIT)
    if (until := parse_date(written)) is None:
        return 0.0
    # A date is compared with the server's own clock if it shows it, since ours may differ.
    now = parse_date(headers.get("date") or "") or time.time()
    return min(max(until - now, 0.0), LONGEST_WAIT)


def _wait(request: QueuedRequest, response: HttpResponse | None) -> float:
    # Retry-After holds the whole host, so the request can go straight back to the head of its queue.
    if response is not None and retry_after(response.headers):
        return 0.0
    return back_off(request.retries + request.blocked, request.key)


def _redirect(request: QueuedRequest, response: HttpResponse, rules: FetchRules) -> Decision:
    written = set(filter(None, response.headers.get_list("location")))
    if len(written) > 1:
        return Fail("redirect", "The response gives two different values of Location.")
    location = urls.from_header(written.pop())
    if (target := urls.resolve(location, request.url)) is None:
        return Fail("redirect", f"It redirects to {urls.shown(location)!r}, which is not an http(s) URL.")
    if len(request.details.redirected_from) < rules.max_redirects:
        return Redirect(urls.bare(target))
    if rules.accepted_statuses is None:
        return Deliver()
    return Fail("redirect", f"It redirects more than {rules.max_redirects} times.")


def status_name(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def _user_traceback(error: BaseException) -> str:
    """The traceback, starting at the first frame that is not trawl's."""
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__", "").startswith("trawl."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
