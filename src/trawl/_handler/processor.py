"""From an `Attempt` to its `PageResult`, by way of the handler."""

from __future__ import annotations

import logging

import attrs

from .._core import urls
from .._core.errors import StateError
from .._core.request import Callback
from .._core.results import Failure
from .._core.serialise import dumps
from .._fetch.attempt import Attempt, Disallowed
from .._fetch.policy import Deliver, Fail, LogInAgain, Redirect
from .._fetch.trust import TrustedOrigins
from .._store.counts import Count
from .._store.protocol import Admission, PageResult, QueuedRequest, State
from .builder import PageBuilder
from .fetching import login_hooks
from .protocols import Handler, HandlesDisallowed, HandlesRedirects, NamesCallbacks
from .requests import RequestFactory
from .seen_links import SeenLinks

log = logging.getLogger("trawl")


class PageProcessor:
    """Calls the handler's method that fits an attempt's decision, and turns any exception into a failure."""

    def __init__(self, handler: Handler, origins: TrustedOrigins) -> None:
        self._handler = handler
        self.seen = SeenLinks()
        self.requests = RequestFactory(
            handler.spec,
            origins,
            handler.callback_name if isinstance(handler, NamesCallbacks) else _name_of_string,
            login_may_lapse=login_hooks(handler).is_logged_out is not None,
        )
        self._on_redirect = handler.handle_redirect if isinstance(handler, HandlesRedirects) else None
        self._on_disallowed = handler.handle_disallowed if isinstance(handler, HandlesDisallowed) else None

    async def process(self, attempt: Attempt) -> PageResult:
        match attempt.decision:
            case Deliver() | Redirect() as decision:
                try:
                    if isinstance(decision, Redirect):
                        return await self._redirected(attempt, decision)
                    return await self._delivered(attempt)
                except StateError:
                    raise
                except Exception as error:
                    return await self._failed(attempt, Fail.from_error(error))
            case Fail() as fail:
                return await self._failed(attempt, fail)
            case Disallowed(message):
                return await self._disallowed(attempt, message)
            case LogInAgain():
                request = attempt.request
                return PageResult(request, State.REDIRECTED, redirect=self.requests.restart(request))
        raise AssertionError(f"{attempt.decision} gives no result")

    def _builder(self, attempt: Attempt) -> PageBuilder:
        return PageBuilder(self.requests, self.seen, attempt.request, attempt.http_response)

    async def _delivered(self, attempt: Attempt) -> PageResult:
        page, response = self._builder(attempt), attempt.response
        assert response is not None
        await self._handler.handle_response(response, page)
        if attempt.request.depth == 0 and attempt.request.admitted == Admission.COUNTED:
            page.counts.add(Count.STARTS)
        return page.build(State.DONE, detail=str(response.status))

    async def _redirected(self, attempt: Attempt, redirect: Redirect) -> PageResult:
        assert attempt.http_response is not None
        page, target, status = self._builder(attempt), redirect.target, attempt.http_response.status
        if self._on_redirect is not None:
            await self._on_redirect(target, page)
        following = self.requests.redirect(attempt.request, target, status, attempt.login_token)
        # A login form may be on another host, and must still be fetched to show that the login has lapsed.
        must_be_on_site = self.requests.spec.is_page(page.callback) and not redirect.to_login_page
        if must_be_on_site and not self.requests.url_filter.is_on_site(target, following.details.scope_root):
            page.counts.add(Count.OFFSITE)
            return page.build(State.SKIPPED, "offsite", target)
        return page.build(State.REDIRECTED, str(status), target, following)

    async def _disallowed(self, attempt: Attempt, message: str) -> PageResult:
        """A disallowed start URL is a failure, and any other is only skipped."""
        page = self._builder(attempt)
        if attempt.request.parent is None and self.requests.spec.is_page(page.callback):
            result = await self._failed(attempt, Fail("robots", message))
        else:
            if self._on_disallowed is not None:
                await self._on_disallowed(page)
            result = page.build(State.SKIPPED, "robots")
        result.counts.add(Count.ROBOTS_DENIED)
        return result

    async def _failed(self, attempt: Attempt, fail: Fail) -> PageResult:
        response = attempt.response
        failure = failure_of(attempt.request, fail, None if response is None else response.status)
        level = logging.ERROR if fail.cause in ("callback", "item") else logging.INFO
        trace = f"\n{fail.traceback}" if fail.traceback else ""
        log.log(level, "%s failed. %s%s", urls.shown(failure.url), failure.message, trace)
        page = self._builder(attempt)
        await self._handler.handle_failure(failure, response, page)
        return page.build(State.FAILED, fail.cause, dumps(attrs.asdict(failure)))


def failure_of(request: QueuedRequest, fail: Fail, status: int | None = None) -> Failure:
    message, details = fail.message, request.details
    if details.redirected_from:
        message = f"{message} (After a redirect to {urls.shown(request.url)}.)"
    url = details.first_url(request.url)
    return Failure(url, fail.cause, message, status, request.parent, request.depth, fail.traceback)


def _name_of_string(callback: Callback) -> str:
    return callback if isinstance(callback, str) else ""
