"""One attempt at one request, from its ticket to the policy's decision."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable
from pathlib import Path

import attrs
import trio

from .._core.errors import FetchError, is_page_error
from .._core.headers import Headers
from .._core.records.counts import Count, Counts
from .._core.records.queued import QueuedRequest
from .._core.referer import referer_for
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse
from .._page.response import Response
from .._scheduler.observation import Feedback
from .._scheduler.ticket import Ticket
from .attempt import Attempt, NotSent, response_for
from .blocks import has_challenge_header
from .layers.exchange import Exchange, NeedsTurnError
from .login import Logins
from .observing import feedback_on
from .outgoing import http_request_for
from .policy import Decision, Deliver, Fail, HookVerdicts, LogInAgain, Redirect, decide, retry_after
from .purpose import Purpose

_NO_VERDICTS = HookVerdicts()


class Fetcher:
    """Makes the attempts that the scheduler gives tickets for, whatever their purpose."""

    def __init__(
        self,
        exchange: Exchange,
        client: Client,
        logins: Logins,
        keep_download: Callable[[str, Path, Path], Awaitable[None]],
        *,
        sends_referer: bool,
    ) -> None:
        self._exchange = exchange
        self._client = client
        self._logins = logins
        self._keep_download = keep_download
        self._sends_referer = sends_referer
        self._counts = Counts()

    def take_counts(self) -> Counts:
        """The requests, statuses and bytes since the last call."""
        counts, self._counts = self._counts, Counts()
        return counts

    async def attempt(self, ticket: Ticket, purpose: Purpose) -> tuple[Attempt, Feedback]:
        """The attempt, and what the scheduler should learn from it."""
        request, token, started = ticket.request, self._logins.token, trio.current_time()
        if purpose.is_page and self._logins.is_stale_redirect(request):
            return Attempt(request, LogInAgain()), Feedback()
        sent = self._http_request(ticket, purpose)
        try:
            received = await self._send(ticket, sent, purpose)
        except NeedsTurnError:
            return Attempt(request, NotSent()), Feedback()
        except FetchError as error:
            decision = decide(request, sent, error, _NO_VERDICTS, purpose.rules)
            latency = trio.current_time() - started
            feedback = feedback_on(request, sent, error, _NO_VERDICTS, decision, purpose, latency)
            return Attempt(request, decision), feedback
        try:
            response = response_for(request, received)
            verdicts = await self._ask_hooks(request, response, received, purpose)
        except BaseException as error:
            if not is_page_error(error):
                raise
            return Attempt(request, Fail.from_error(error), received, token), Feedback()
        decision = decide(request, sent, received, verdicts, purpose.rules)
        feedback = feedback_on(request, sent, received, verdicts, decision, purpose, received.elapsed)
        if purpose.is_page:
            decision = self._tell_logins(request, decision, token)
        if isinstance(decision, Deliver) and received.unsaved_page is not None:
            try:
                await self._client.save_page(sent, received.unsaved_page)
            except FetchError as error:
                decision = decide(request, sent, error, _NO_VERDICTS, purpose.rules)
                feedback = feedback_on(
                    request, sent, error, _NO_VERDICTS, decision, purpose, received.elapsed
                )
        if isinstance(decision, Deliver) or (isinstance(decision, Redirect) and not decision.to_login_page):
            await self._exchange.accepted(sent, received)
        return Attempt(request, decision, received, token, response=response), feedback

    def _tell_logins(self, request: QueuedRequest, decision: Decision, token: str) -> Decision:
        """The logins may change the decision."""
        if isinstance(decision, LogInAgain):
            return self._logins.lapsed(request, token)
        if isinstance(decision, Redirect) and self._logins.is_login_page(decision.target):
            return Redirect(decision.target, to_login_page=True)
        if isinstance(decision, Deliver):
            self._logins.succeeded(request)
        return decision

    def _http_request(self, ticket: Ticket, purpose: Purpose) -> HttpRequest:
        request = ticket.request
        sent = http_request_for(
            request,
            self._referer(request),
            has_turn=ticket.has_turn,
            wants_body=functools.partial(_wants_body, request, purpose),
            render=purpose.renders is not None and purpose.renders(request),
            first_bytes=purpose.first_bytes,
            keep_download=self._download_keeper(request),
        )
        if purpose.conditional_headers is not None:
            sent.conditions = purpose.conditional_headers(request)
        if ticket.has_delay:
            sent.on_sent = lambda: ticket.sent(trio.current_time())
        return sent

    def _download_keeper(self, request: QueuedRequest) -> Callable[[Path], Awaitable[None]] | None:
        details = request.details
        if (save_to := details.save_to) is None:
            return None
        key = request.once_mark or attrs.evolve(details, as_get=False).key(details.first_url(request.url))
        return lambda downloaded: self._keep_download(key, downloaded, Path(save_to))

    def _referer(self, request: QueuedRequest) -> str | None:
        if request.parent is None or not self._sends_referer:
            return None
        session = self._client.sessions[request.details.session].session
        if session.headers and any(name.lower() == "referer" for name in session.headers):
            return None
        return referer_for(request.parent, request.url, request.details.referrer_policy)

    async def _send(self, ticket: Ticket, sent: HttpRequest, purpose: Purpose) -> HttpResponse:
        if purpose.is_page and ticket.has_turn:
            self._counts.add(Count.REQUESTS)
        received = await self._exchange.send(sent)
        is_refusal = ticket.has_turn and received.status >= 400
        ticket.received(trio.current_time(), retry_after(received.headers) if is_refusal else 0.0)
        if purpose.is_page:
            self._count_response(received)
        return received

    def _count_response(self, received: HttpResponse) -> None:
        counts = self._counts
        if received.cached:
            counts.add(Count.CACHE_HITS)
            return
        counts.add_status(received.status)
        counts.add(Count.BYTES, received.size)
        if received.rendered:
            counts.add_event("rendered")
        if received.proxy is not None:
            counts.add_event("proxied")
        for status, size in received.page_requests:
            counts.add(Count.REQUESTS)
            counts.add(Count.BYTES, size)
            if status is not None:
                counts.add_status(status)

    async def _ask_hooks(
        self, request: QueuedRequest, response: Response, received: HttpResponse, purpose: Purpose
    ) -> HookVerdicts:
        if purpose.is_blocked is None or purpose.rules.is_redirect(received.status, received.headers):
            return _NO_VERDICTS
        if received.unsaved_page is not None:
            response = response_for(request, attrs.evolve(received, body=received.unsaved_page))
        if purpose.is_page and await self._logins.is_logged_out(response):
            return HookVerdicts(logged_out=True)
        blocked = await purpose.is_blocked(response)
        if received.proxy is not None:
            self._client.judge_proxy(request.details.session, request.host, received.proxy, blocked=blocked)
        if blocked and purpose.is_page:
            self._counts.add(Count.BLOCKED)
        return HookVerdicts(blocked=True) if blocked else _NO_VERDICTS


def _wants_body(request: QueuedRequest, purpose: Purpose, status: int, headers: Headers) -> bool:
    if purpose.rules.is_redirect(status, headers):
        return False
    if request.details.save_to is not None and has_challenge_header(status, headers):
        return False  # It must not take the place of the file.
    return purpose.wants_body is None or purpose.wants_body(request, status, headers)
