"""From an `Attempt` to its `PageResult`, by way of the handler."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterable

import attrs

from .._core import urls
from .._core.errors import Retry, is_page_error
from .._core.records.counts import Count, Counts
from .._core.records.queued import DEAD_END, Admission, PageResult, QueuedRequest, State
from .._core.results import Failure
from .._core.serialise import dumps
from .._fetch.attempt import Attempt, Disallowed
from .._fetch.policy import Deliver, Fail, LogInAgain, Redirect, back_off
from .._fetch.trust import TrustedOrigins
from .builder import ExtraFetch, PageBuilder, SeenLinks
from .handler import Handler
from .page_rules import read_rules
from .requests import RequestFactory

log = logging.getLogger("trawl")


class PageProcessor:
    """Calls the handler's method that fits an attempt's decision, and turns any exception into a failure."""

    def __init__(self, handler: Handler, requests: RequestFactory, fetch: ExtraFetch) -> None:
        self._handler = handler
        self._requests = requests
        self._fetch = fetch
        self._seen = SeenLinks()
        self._item_steps = handler.hooks("on_scraped_item")

    def committed(self, results: Iterable[PageResult]) -> None:
        """The store has these results, so later pages need not report their links again."""
        for result in results:
            self._seen.add(result.seen_links)

    async def process(self, attempt: Attempt) -> PageResult:
        if self._has_stayed_out_of_scope(attempt):
            return PageResult(attempt.request, State.SKIPPED, "offsite", counts=Counts({Count.OFFSITE: 1}))
        match attempt.decision:
            case Deliver() | Redirect() as decision:
                try:
                    if isinstance(decision, Redirect):
                        return await self._redirected(attempt, decision)
                    return await self._delivered(attempt)
                except Retry as retry:
                    return await self._retry(attempt, retry)
                except BaseException as error:
                    if not is_page_error(error):
                        raise
                    return await self._failed(attempt, Fail.from_error(error))
            case Fail() as fail:
                return await self._failed(attempt, fail)
            case Disallowed(message):
                return await self._disallowed(attempt, message)
            case LogInAgain():
                request = attempt.request
                return PageResult(request, State.REDIRECTED, redirect=self._requests.restart(request))
        raise AssertionError(f"{attempt.decision} gives no result")

    def _has_stayed_out_of_scope(self, attempt: Attempt) -> bool:
        """Whether a URL out of scope was tried because it might redirect into the scope, and has not."""
        request, spec = attempt.request, self._requests.spec
        return (
            bool(spec.link_filters)
            and not isinstance(attempt.decision, Redirect)
            and spec.is_page(request.details.callback)
            and not self._requests.url_filter.is_on_site(request.url, request.details.scope_root)
            and bool(self._requests.url_filter.aliases_of(request.url))
        )

    def _builder(self, attempt: Attempt) -> PageBuilder:
        return PageBuilder(self._requests, self._seen, attempt, self._fetch, self._item_steps)

    async def _delivered(self, attempt: Attempt) -> PageResult:
        page, response = self._builder(attempt), attempt.response
        assert response is not None
        request, spec = attempt.request, self._requests.spec
        if is_page := spec.is_page(page.callback):
            is_start = self._requests.is_start(request)
            is_logged_in = self._requests.is_logged_in(request.details)
            page.obey(read_rules(response, spec, is_start=is_start, is_logged_in=is_logged_in))
        await self._handler.handle_response(response, page)
        if is_page and request.depth == 0 and request.admitted == Admission.COUNTED:
            page.counts.add(Count.STARTS)
            if response.kind == "html" and self._requests.has_left_login(request):
                page.counts.add(Count.GUEST_STARTS)
        is_sitemap = not is_page and page.callback != spec.asset_callback
        if is_sitemap and urls.path_of(request.url) != "/robots.txt":
            page.counts.add(Count.SITEMAPS)
        page.count_files(request.details)
        cause = ""
        if page.rules.noindex:
            page.counts.add_event("noindex")
            cause = "noindex"
        elif is_page and page.gives_results and page.is_dead_end:
            page.counts.add(Count.DEAD_ENDS)
            cause = DEAD_END
        return page.build(State.DONE, cause, str(response.status))

    async def _redirected(self, attempt: Attempt, redirect: Redirect) -> PageResult:
        assert attempt.http_response is not None
        page, status = self._builder(attempt), attempt.http_response.status
        hop = self._requests.redirect(
            attempt.request, redirect.target, status, attempt.login_token, attempt.http_response
        )
        refusal = self._requests.redirect_refusal(hop, redirect.target)
        # A login form may be on another host, and must still be fetched to show that the login has lapsed.
        if refusal == "offsite" and redirect.to_login_page:
            refusal = self._requests.url_filter.refusal(redirect.target)
        if refusal not in (None, "offsite") and self._requests.is_start(attempt.request):
            message = f"It redirects to {urls.shown(redirect.target)}, which is never requested ({refusal})."
            return await self._failed(attempt, Fail("redirect", message))
        await self._handler.handle_redirect(hop.url, page)
        if refusal is None:
            return page.build(State.REDIRECTED, str(status), hop.url, hop)
        if refusal == "offsite":
            page.counts.add(Count.OFFSITE)
        return page.build(State.SKIPPED, refusal, redirect.target)

    async def _retry(self, attempt: Attempt, retry: Retry) -> PageResult:
        request, retries = attempt.request, self._requests.spec.config.max_retries
        if request.retries >= retries:
            return await self._failed(
                attempt, Fail("retry", f"The callback still asks for a retry after {retries}: {retry}")
            )
        wait = (
            back_off(request.retries + request.blocked, request.key) if retry.after is None else retry.after
        )
        return PageResult(request, State.PENDING, wait=wait, counts=Counts({Count.RETRIES: 1}))

    async def _disallowed(self, attempt: Attempt, message: str) -> PageResult:
        """A disallowed start URL is a failure, and any other is only skipped."""
        page = self._builder(attempt)
        if attempt.request.parent is None and self._requests.spec.is_page(page.callback):
            result = await self._failed(attempt, Fail("robots", message))
        else:
            await self._handler.handle_disallowed(page)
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
        if fail.gave_up:
            page.counts.add(Count.GAVE_UP)
        await self._handler.handle_failure(failure, response, page)
        if page.excuse is not None:
            return page.build(State.SKIPPED, page.excuse)
        return page.build(State.FAILED, fail.cause, dumps(attrs.asdict(failure)))


def failure_of(request: QueuedRequest, fail: Fail, status: int | None = None) -> Failure:
    message, details = fail.message, request.details
    if details.redirected_from:
        message = f"{message} (After a redirect to {urls.shown(request.url)}.)"
    url = details.first_url(request.url)
    failure = Failure(url, fail.cause, message, status, request.parent, request.depth, fail.traceback)
    return failure._with_request(functools.partial(details.as_request, request.url, request.priority))


def request_factory(
    handler: Handler, origins: TrustedOrigins, rendering_sessions: frozenset[str]
) -> RequestFactory:
    return RequestFactory(
        handler.spec,
        origins,
        handler.callback_name,
        has_login_hook=handler.login_hooks().log_in is not None,
        login_may_lapse=handler.login_hooks().is_logged_out is not None,
        rendering_sessions=rendering_sessions,
    )
