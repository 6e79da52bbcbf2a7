"""Reading from one attempt what the scheduler should know of its host."""

from __future__ import annotations

from .._core import urls
from .._core.errors import FetchError
from .._core.records.queued import QueuedRequest
from .._http.messages import HttpRequest, HttpResponse
from .._scheduler.observation import Feedback, Observation, Pace, ProbeRank, Trouble
from .blocks import BLOCKED_STATUSES, REFUSAL_STATUSES
from .policy import (
    Decision,
    HookVerdicts,
    TryAgain,
    may_repeat,
    retry_after,
    status_name,
)
from .purpose import Purpose

_UNREACHABLE = frozenset({"dns", "refused", "connection", "timeout", "tls", "proxy"})
# These come from a response that the host did send, so they show that it is up.
_ABOUT_THE_BODY = frozenset({"too_large", "decode", "file"})
_ASKS_FOR_CREDENTIALS = frozenset({401, 407})


def feedback_on(
    request: QueuedRequest,
    sent: HttpRequest,
    answer: HttpResponse | FetchError,
    verdicts: HookVerdicts,
    decision: Decision,
    purpose: Purpose,
    latency: float,
) -> Feedback:
    wants_retry = isinstance(decision, TryAgain)
    if not sent.has_turn:
        return Feedback(wants_retry=wants_retry, blocked=verdicts.blocked)  # The host has had no part in it.
    status, wait = None, 0.0
    if isinstance(answer, HttpResponse):
        status = answer.status
        # An error's Retry-After was obeyed at once. That this answer is a block has come out only now.
        if verdicts.blocked and status < 400:
            wait = retry_after(answer.headers)
    health = _observe(request, sent, answer, verdicts, decision, purpose)
    pace = Pace(latency, status, verdicts.blocked) if purpose.is_page else None
    return Feedback(health, pace, wants_retry, verdicts.blocked, wait)


def _observe(
    request: QueuedRequest,
    sent: HttpRequest,
    answer: HttpResponse | FetchError,
    verdicts: HookVerdicts,
    decision: Decision,
    purpose: Purpose,
) -> Observation | None:
    """None means that the attempt says nothing about the host."""
    rules = purpose.rules
    if isinstance(answer, FetchError):
        if answer.cause in _ABOUT_THE_BODY:
            return Observation(None)
        # A proxy that refuses our password will not be mended by waiting.
        if answer.cause not in _UNREACHABLE or (answer.cause == "proxy" and not answer._transient):
            return None
        trouble = Trouble(answer.cause, str(answer), False, may_repeat(sent, answer))
    elif verdicts.blocked or (
        rules.is_retried(answer.status) and answer.status not in (rules.accepted_statuses or ())
    ):
        remark = ", which counts as blocked" if verdicts.blocked else ""
        message = f"The server answered {status_name(answer.status)}{remark}."
        trouble = Trouble(
            "blocked" if verdicts.blocked else "status",
            message,
            True,
            may_repeat(sent, answer),
            retry_after(answer.headers),
            _is_refusal(answer.status, verdicts),
        )
    elif purpose.is_blocked is None and answer.status in BLOCKED_STATUSES:
        # For robots.txt or a login, this may be a ban, or just what the site always answers.
        return None
    else:
        return Observation(None, probe_rank=_probe_rank(request, sent, answer, purpose))
    if not isinstance(decision, TryAgain):
        return Observation(trouble)
    left = (
        rules.max_blocked_retries - request.blocked
        if decision.blocked
        else rules.max_retries - request.retries
    )
    return Observation(trouble, left)


def _is_refusal(status: int, verdicts: HookVerdicts) -> bool:
    """Whether a rate limiter, or a server that is busy, may have given this troubled answer."""
    return status in REFUSAL_STATUSES or (verdicts.blocked and status not in _ASKS_FOR_CREDENTIALS)


def _probe_rank(
    request: QueuedRequest, sent: HttpRequest, answer: HttpResponse, purpose: Purpose
) -> ProbeRank:
    details = request.details
    if sent.method != "GET" or details.dont_filter or details.save_to:
        return ProbeRank.UNSAFE
    if not purpose.is_page:
        return ProbeRank.ROBOTS_TXT if urls.path_of(request.url) == "/robots.txt" else ProbeRank.UNSAFE
    return ProbeRank.PAGE if answer.status < 300 or answer.status == 304 else ProbeRank.ERROR_PAGE
