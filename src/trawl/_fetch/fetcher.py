"""One attempt at one request, from the dev cache or the network to the policy's decision."""

from __future__ import annotations

import functools
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

import attrs
import trio

from .._core import urls
from .._core.errors import FetchError, is_page_error
from .._core.headers import Headers
from .._core.records.counts import Count, Counts
from .._core.records.queued import QueuedRequest
from .._core.referer import referer_for
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse
from .._page.response import Response
from .._scheduler.observation import Observation
from .attempt import Attempt, NotSent, response_for
from .blocks import has_challenge_header
from .cache import DevCache, key_suffix
from .cache_keys import CacheKeys
from .login import Logins
from .observing import observe
from .outgoing import http_request_for
from .policy import Decision, Deliver, Fail, HookVerdicts, LogInAgain, Redirect, decide, retry_after
from .purpose import Purpose
from .scheduling import Scheduling
from .trust import TrustedOrigins

_NO_VERDICTS = HookVerdicts()

log = logging.getLogger("trawl")


class Fetcher:
    """Makes the attempts that the scheduler assigns, whatever their purpose."""

    def __init__(
        self,
        client: Client,
        scheduler: Scheduling,
        origins: TrustedOrigins,
        logins: Logins,
        cache: DevCache | None,
        keep_download: Callable[[str, Path, Path], Awaitable[None]],
        *,
        sends_referer: bool,
    ) -> None:
        self._client = client
        self._scheduler = scheduler
        self._origins = origins
        self._logins = logins
        self._cache = cache
        self._keep_download = keep_download
        self._cache_keys = CacheKeys()
        self._sends_referer = sends_referer
        self._counts = Counts()
        self._warned_of_secrets = False

    def take_counts(self) -> Counts:
        """The requests, statuses and bytes since the last call."""
        counts, self._counts = self._counts, Counts()
        return counts

    async def attempt(
        self, request: QueuedRequest, purpose: Purpose, *, from_cache: bool = False
    ) -> tuple[Attempt, Observation | None]:
        """The attempt, and what it shows about the health of its host."""
        token, started = self._logins.token, trio.current_time()
        if purpose.is_page and self._logins.is_stale_redirect(request):
            return Attempt(request, LogInAgain()), None
        sent = self._http_request(request, purpose)
        try:
            received = await (
                self._replay(request, sent) if from_cache else self._send(request, sent, purpose)
            )
        except FetchError as error:
            if purpose.is_page:
                self._scheduler.observe_latency(request, trio.current_time() - started, None, blocked=False)
            decision = decide(request, sent, error, _NO_VERDICTS, purpose.rules)
            return Attempt(request, decision), observe(request, sent, error, _NO_VERDICTS, decision, purpose)
        if received is None:
            return Attempt(request, NotSent()), None
        try:
            response = response_for(request, received)
            verdicts = await self._ask_hooks(request, response, received, purpose)
        except BaseException as error:
            if not is_page_error(error):
                raise
            return Attempt(request, Fail.from_error(error), received, token), None
        decision = decide(request, sent, received, verdicts, purpose.rules)
        observation = None
        if not received.cached:
            self._slow_down_if_asked(request, received, verdicts, purpose)
            observation = observe(request, sent, received, verdicts, decision, purpose)
        if purpose.is_page:
            decision = await self._act_on_page(request, received, decision, token)
        return Attempt(request, decision, received, token, response=response), observation

    def _slow_down_if_asked(
        self, request: QueuedRequest, received: HttpResponse, verdicts: HookVerdicts, purpose: Purpose
    ) -> None:
        if purpose.is_page:
            self._scheduler.observe_latency(
                request, received.elapsed, received.status, blocked=verdicts.blocked
            )
        if verdicts.blocked and received.status < 400:
            self._obey_retry_after(request, received)

    def _obey_retry_after(self, request: QueuedRequest, received: HttpResponse) -> None:
        if wait := retry_after(received.headers):
            self._scheduler.hold_host(request.host, trio.current_time() + wait)

    async def _act_on_page(
        self, request: QueuedRequest, received: HttpResponse, decision: Decision, token: str
    ) -> Decision:
        """Tell the logins and the dev cache of a decision. The logins may change it."""
        if isinstance(decision, LogInAgain):
            return self._logins.lapsed(request, token)
        if isinstance(decision, Deliver):
            self._logins.succeeded(request)
        elif isinstance(decision, Redirect) and self._logins.is_login_page(decision.target):
            decision = Redirect(decision.target, to_login_page=True)
        if self._cache is not None and _is_cacheable(received, decision) and (key := self._key(request)):
            await self._cache.put(key, received)
        return decision

    def _http_request(self, request: QueuedRequest, purpose: Purpose) -> HttpRequest:
        # The dev cache needs every page's body, so with it no request is conditional and none is cut short.
        needs_body = purpose.is_page and self._cache is not None
        ask = None if needs_body else purpose.conditional_headers
        return http_request_for(
            request,
            self._referer(request),
            {} if ask is None else ask(request),
            trusted=self._may_have_secrets(request, warn=purpose.is_page),
            wants_body=None if needs_body else functools.partial(_wants_body, request, purpose),
            on_sent=self._on_sent(request),
            render=purpose.renders is not None and purpose.renders(request),
            first_bytes=purpose.first_bytes,
            keep_download=self._download_keeper(request),
        )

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
        return referer_for(request.parent, request.url)

    def _on_sent(self, request: QueuedRequest) -> Callable[[], None] | None:
        if not self._scheduler.wants_sent_time(request):
            return None
        return lambda: self._scheduler.sent(request, trio.current_time())

    def _may_have_secrets(self, request: QueuedRequest, *, warn: bool) -> bool:
        if not self._client.sessions[request.details.session].has_secrets:
            return False
        trusted = self._origins.trusts(request.url, request.details)
        if warn and not (trusted or self._warned_of_secrets):
            self._warned_of_secrets = True
            log.warning(
                "The session's headers, cookies and auth are not sent to %s, nor to other origins "
                "that they were not given for. Session(origins=...) can list more.",
                urls.origin_of(request.url),
            )
        return trusted

    async def _send(self, request: QueuedRequest, sent: HttpRequest, purpose: Purpose) -> HttpResponse:
        if purpose.is_page:
            self._counts.add(Count.REQUESTS)
        try:
            received = await self._client.fetch(sent)
        finally:
            self._scheduler.release_host(request)
        if purpose.is_page:
            self._count_response(received)
        if received.status >= 400:
            self._obey_retry_after(request, received)
        return received

    def _count_response(self, received: HttpResponse) -> None:
        counts = self._counts
        counts.add_status(received.status)
        counts.add(Count.BYTES, received.size)
        if received.rendered:
            counts.add_event("rendered")
        for status, size in received.page_requests:
            counts.add(Count.REQUESTS)
            counts.add(Count.BYTES, size)
            if status is not None:
                counts.add_status(status)

    def _key(self, request: QueuedRequest) -> str | None:
        """The request's key in the dev cache, or None if it is never cached."""
        suffix = key_suffix(request.details, self._client.sessions[request.details.session].session)
        return None if suffix is None else self._cache_keys.key_for(request) + suffix

    async def _replay(self, request: QueuedRequest, sent: HttpRequest) -> HttpResponse | None:
        assert self._cache is not None
        # What was cached for a request that is replayed may be the very redirect to the login form.
        key = None if request.details.replayed else self._key(request)
        received = await self._cache.get(key) if key else None
        if received is not None:
            self._counts.add(Count.CACHE_HITS)
            self._client.take_cookies(sent, received.headers, replace=False)
        return received

    async def _ask_hooks(
        self, request: QueuedRequest, response: Response, received: HttpResponse, purpose: Purpose
    ) -> HookVerdicts:
        if purpose.is_blocked is None or purpose.rules.is_redirect(received.status, received.headers):
            return _NO_VERDICTS
        if purpose.is_page and await self._logins.is_logged_out(response):
            return HookVerdicts(logged_out=True)
        blocked = await purpose.is_blocked(response)
        if received.proxy is not None:
            self._client.judge_proxy(request.details.session, received.proxy, blocked=blocked)
        if blocked and purpose.is_page:
            self._counts.add(Count.BLOCKED)
        return HookVerdicts(blocked=True) if blocked else _NO_VERDICTS


def _is_cacheable(received: HttpResponse, decision: Decision) -> bool:
    if received.cached:
        return False
    return isinstance(decision, Deliver) or (isinstance(decision, Redirect) and not decision.to_login_page)


def _wants_body(request: QueuedRequest, purpose: Purpose, status: int, headers: Headers) -> bool:
    if purpose.rules.is_redirect(status, headers):
        return False
    if request.details.save_to is not None and has_challenge_header(status, headers):
        return False  # It must not take the place of the file.
    return purpose.wants_body is None or purpose.wants_body(request, status, headers)
