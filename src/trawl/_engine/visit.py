"""One ticket's way from the cache or the network to an outcome. It writes no state."""

from __future__ import annotations

import functools
import logging
import traceback
from http import HTTPStatus

import attrs

from .._core import urls
from .._core.errors import Cause, FetchError, StateError
from .._core.headers import Headers
from .._core.request import SAFE_METHODS
from .._core.results import Failure
from .._core.serialise import ItemError, dumps
from .._fetch.cache import DevCache
from .._http.messages import HttpRequest, HttpResponse
from .._http.session_client import basic_header
from .._page.response import Response
from .._store.details import RequestDetails, unpack
from .._store.protocol import Admission, PageResult, QueuedRequest, State
from . import rules
from .fetcher import Fetcher, redirect_target
from .gate import DisallowedError
from .harvest import Harvest
from .hosts import Ticket
from .jobs import Jobs
from .login import Logins

log = logging.getLogger("trawl")


class Visitor:
    def __init__(self, jobs: Jobs, fetcher: Fetcher, cache: DevCache | None, logins: Logins) -> None:
        self._jobs = jobs
        self._plan = jobs.plan
        self._config = jobs.plan.config
        self._fetcher = fetcher
        self._cache = cache
        self._logins = logins
        self._warned = False

    async def visit(self, ticket: Ticket) -> PageResult | None:
        """None means that the ticket goes back to its queue as it is."""
        job, detail = ticket.job, unpack(ticket.job.extra)
        self._plan.check_step(detail.step)
        if ticket.refusal is not None:
            return await self._refuse(job, detail, ticket.refusal)
        if job.admitted == Admission.NOT_YET:
            job.admitted, ticket.uncounted = Admission.COUNTED, True
        token = self._logins.token
        if (
            self._plan.notices_logout
            and detail.chain
            and detail.login != token
            and detail.method in SAFE_METHODS
        ):
            # The redirect may have meant "log in", and would lead somewhere else now.
            return PageResult(job, State.REDIRECTED, onward=self._jobs.replay(job, detail))
        call = self._call(job, detail)
        cached, ticket.probing = ticket.probing, False
        try:
            reply = await (self._replay(job, detail, call) if cached else self._fetcher.fetch(ticket, call))
        except FetchError as error:
            if (
                error._transient
                and (call.idempotent or not error._sent)
                and job.retries < self._config.max_retries
            ):
                return self._retry(job, None, blocked=False)
            return await self._fail(job, detail, error.cause, str(error))
        if reply is None:
            return None
        response = Response(
            job.url,
            status=reply.status,
            headers=reply.headers,
            body=reply.body,
            request=detail.request(job),
            depth=job.depth,
        )
        try:
            return await self._judge(ticket, detail, call, reply, response, token)
        except StateError:
            raise
        except FetchError as error:
            return await self._fail(job, detail, error.cause, str(error), response)
        except ItemError as error:
            return await self._fail(job, detail, "item", str(error), response)
        except Exception as error:
            message = f"{type(error).__name__}: {error}"
            return await self._fail(job, detail, "callback", message, response, _traceback(error))

    def _call(self, job: QueuedRequest, detail: RequestDetails) -> HttpRequest:
        url, headers = job.url, detail.headers
        call = HttpRequest(
            url, detail.method, headers, detail.body, detail.session, False, detail.idempotent, detail.save_to
        )
        if detail.chain:
            first = urls.origin_of(detail.chain[0])
            if not all(urls.same_party(first, urls.origin_of(each)) for each in (*detail.chain, url)):
                headers = rules.harmless_headers(headers)
            if detail.as_get:
                headers = rules.without_body_headers(headers)
                call.method, call.body, call.idempotent = "GET", b"", True
        if detail.basic is not None and urls.same_party(detail.home or "", urls.origin_of(url)):
            headers = {"Authorization": basic_header(detail.basic), **headers}
        if self._fetcher.client.sessions[detail.session].has_secrets:
            call.trusted = self._jobs.reach.trusts(url, detail)
            if not (call.trusted or self._warned):
                self._warned = True
                log.warning(
                    "The session's headers, cookies and auth are not sent to %s, nor to other origins "
                    "that they were not given for. Session(origins=...) can list more.",
                    urls.origin_of(url),
                )
        if self._cache is None:  # which needs every body
            call.wants_body = functools.partial(self._wants_body, url, detail.step)
            if conditions := self._plan.conditions(url, job.memory):
                headers, call.conditional = {**headers, **conditions}, True
        call.headers, call.render = headers, self._plan.is_page(detail.step)
        return call

    def _wants_body(self, url: str, step: str, status: int, headers: Headers) -> bool:
        if status in rules.REDIRECTS and self._config.allow_redirects and headers.get("location"):
            return False
        return self._plan.wants_body(url, step, status, headers)

    async def _replay(
        self, job: QueuedRequest, detail: RequestDetails, call: HttpRequest
    ) -> HttpResponse | None:
        assert self._cache is not None
        reply = None if call.save_to else await self._cache.get(_cache_key(job, detail))
        if reply is not None:
            self._fetcher.tally["cache_hits"] += 1
            self._fetcher.client.take_cookies(call, reply.headers)
        return reply

    async def _keep(self, job: QueuedRequest, detail: RequestDetails, reply: HttpResponse) -> None:
        if self._cache is not None and not reply.cached and detail.save_to is None:
            await self._cache.put(_cache_key(job, detail), reply)

    async def _judge(
        self,
        ticket: Ticket,
        detail: RequestDetails,
        call: HttpRequest,
        reply: HttpResponse,
        response: Response,
        token: str,
    ) -> PageResult | None:
        job, plan, config, status = ticket.job, self._plan, self._config, reply.status
        if config.allow_redirects and (target := redirect_target(job.url, status, reply.headers)):
            outcome = await self._redirect(job, detail, target, reply, token)
            if not self._logins.is_page(target):
                await self._keep(job, detail, reply)
            return outcome
        replayed = ticket.replayed or detail.replayed
        if plan.notices_logout and await plan.is_logged_out(response):
            return self._logged_out(ticket, detail, token, replayed)
        blocked = await plan.is_blocked(response)
        if reply.proxy is not None:
            self._fetcher.client.judge_proxy(detail.session, reply.proxy, blocked=blocked)
        may_repeat = call.idempotent or rules.was_not_acted_on(status)
        if blocked:
            self._fetcher.tally["blocked"] += 1
            if may_repeat and job.blocked < config.max_blocked_retries:
                return self._retry(job, reply, blocked=True)
            raise FetchError("blocked", f"The response counts as blocked: {_named(status)}.")
        if status not in config.allowed_response_codes and not (status == 304 and call.conditional):
            if rules.is_transient(status) and may_repeat and job.retries < config.max_retries:
                return self._retry(job, reply, blocked=False)
            hint = ", which allowed_response_codes leaves out" * (status < 300)
            raise FetchError("status", f"The server answered {_named(status)}{hint}.")
        if plan.notices_logout:
            self._logins.passed(replayed=replayed)
        await self._keep(job, detail, reply)
        harvest = Harvest(self._jobs, job, detail, reply)
        await plan.handle(response, harvest)
        if job.depth == 0 and job.admitted == Admission.COUNTED:
            harvest.counts.append("starts")
        return harvest.outcome(State.DONE, detail=str(status))

    async def _redirect(
        self, job: QueuedRequest, detail: RequestDetails, target: str, reply: HttpResponse, token: str
    ) -> PageResult:
        if len(detail.chain) >= rules.MAX_REDIRECTS:
            raise FetchError("redirect", f"It redirects more than {rules.MAX_REDIRECTS} times.")
        harvest = Harvest(self._jobs, job, detail, reply)
        await self._plan.redirected(target, harvest)
        onward = self._jobs.hop(job, detail, target, reply.status, token)
        reach = self._jobs.reach
        bound = self._plan.is_page(detail.step) and not self._logins.is_page(target)
        if bound and not (reach.allows_domain(target) and reach.in_scope(target, unpack(onward.extra).root)):
            harvest.counts.append("offsite")
            return harvest.outcome(State.SKIPPED, "offsite", target)
        outcome = harvest.outcome(State.REDIRECTED, str(reply.status), target)
        outcome.onward = onward
        return outcome

    def _logged_out(
        self, ticket: Ticket, detail: RequestDetails, token: str, replayed: bool
    ) -> PageResult | None:
        job = ticket.job
        asked = detail.chain[0] if detail.chain else job.url
        if self._logins.lapsed(asked, detail.session, token, replayed=replayed) == "fail":
            raise FetchError("logged_out", "is_logged_out is true of this page even after logging in again.")
        if detail.chain:
            # Only a redirect straight to the login form shows that the site turned the request away.
            if not (detail.idempotent or (len(detail.chain) == 1 and self._logins.is_page(job.url))):
                raise FetchError(
                    "logged_out",
                    f"The login lapsed after the {detail.method}, which may have been acted on "
                    "and is not sent again.",
                )
            return PageResult(job, State.REDIRECTED, onward=self._jobs.replay(job, detail))
        ticket.replayed = True
        return None

    def _retry(self, job: QueuedRequest, reply: HttpResponse | None, *, blocked: bool) -> PageResult:
        # With Retry-After the whole host is held, and this request is at its head.
        held = reply is not None and rules.retry_after(reply.headers)
        wait = 0.0 if held else rules.back_off(job.retries + job.blocked, job.key)
        job.blocked += blocked
        job.retries += not blocked
        self._fetcher.tally["retries"] += 1
        return PageResult(job, State.PENDING, wait=wait)

    async def _refuse(self, job: QueuedRequest, detail: RequestDetails, refusal: FetchError) -> PageResult:
        if not isinstance(refusal, DisallowedError):
            return await self._fail(job, detail, refusal.cause, str(refusal))
        if job.parent is None and self._plan.is_page(detail.step):
            outcome = await self._fail(job, detail, "robots", str(refusal))
        else:
            harvest = Harvest(self._jobs, job, detail, None)
            await self._plan.refused(harvest)
            outcome = harvest.outcome(State.SKIPPED, "robots")
        outcome.counts = [*outcome.counts, "robots_denied"]
        return outcome

    async def _fail(
        self,
        job: QueuedRequest,
        detail: RequestDetails,
        cause: Cause,
        message: str,
        response: Response | None = None,
        trace: str | None = None,
    ) -> PageResult:
        failure = failure_of(
            job, detail, cause, message, None if response is None else response.status, trace
        )
        level = logging.ERROR if cause in ("callback", "item") else logging.INFO
        log.log(
            level, "%s failed. %s%s", urls.shown(failure.url), failure.message, f"\n{trace}" if trace else ""
        )
        harvest = Harvest(self._jobs, job, detail, None)
        await self._plan.missed(failure, response, harvest)
        return harvest.outcome(State.FAILED, cause, dumps(attrs.asdict(failure)))


def failure_of(
    job: QueuedRequest,
    detail: RequestDetails,
    cause: Cause,
    message: str,
    status: int | None = None,
    trace: str | None = None,
) -> Failure:
    if detail.chain:
        message = f"{message} (After a redirect to {urls.shown(job.url)}.)"
    return Failure(
        detail.chain[0] if detail.chain else job.url, cause, message, status, job.parent, job.depth, trace
    )


def _cache_key(job: QueuedRequest, detail: RequestDetails) -> str:
    # A page that sets a cookie and redirects to itself has two answers.
    visits = detail.chain.count(job.url)
    return detail.key(job.url) + (f"-{visits}" if visits else "")


def _named(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def _traceback(error: Exception) -> str:
    """From the first frame that is not trawl's."""
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_globals.get("__name__", "").startswith("trawl."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
