"""Logging in before the crawl, noticing that the login has lapsed, and logging in again."""

from __future__ import annotations

import json
import logging
import re
import secrets
import weakref
from collections.abc import Awaitable, Callable

import attrs
import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._core.headers import basic_header, checked_headers
from .._core.messages import counted
from .._core.records.details import PLAIN_GET, RequestDetails
from .._core.records.queued import QueuedRequest, Role
from .._core.request import DEFAULT_SESSION, SAFE_METHODS, Request
from .._core.results import GONE
from .._core.wakeup import Wakeup
from .._http.client import Client
from .._page.response import Response, all_links, form_actions
from .._scheduler.scheduler import Scheduler
from .blocks import REFUSAL_STATUSES, is_challenge
from .policy import Fail, FetchRules, LogInAgain, back_off, status_name
from .purpose import Purpose
from .trust import TrustedOrigins, is_www_twin
from .unstored import UnstoredFetches

_ATTEMPTS = 3
# A rate limiter may let a form through and refuse its POST, however long ago the last attempt was. So once a
# step has been refused, each attempt waits this long before each of its steps. To repeat the POST instead
# would send a wrong password many times, and could lock the account.
_GAPS_AFTER_REFUSAL = (0.0, 2.0, 6.0)

log = logging.getLogger("trawl")


class LoginSession:
    """What `Spider.login` is given. Cookies that its fetches get stay with the session.

    Entries put in `headers`, such as a bearer token, are sent from then on like the session's own.
    """

    def __init__(self, fetch: Callable[[Request, LoginSession], Awaitable[Response]]) -> None:
        self.headers: dict[str, str] = {}
        self._fetch = fetch

    async def fetch(self, target: str | Request) -> Response:
        """Fetch now, following redirects, whatever the scope and robots.txt say. Any status is returned."""
        return await self._fetch(target if isinstance(target, Request) else Request(target), self)


@attrs.frozen
class LoginHooks:
    """A front end's two functions for logins. Either may be missing."""

    log_in: Callable[[LoginSession], Awaitable[None]] | None = None
    is_logged_out: Callable[[Response], Awaitable[bool]] | None = None
    is_deferred: bool = False  # The pages need no login, so it waits until a callback fetches something.


class Logins:
    """All that a run knows about logins. Without hooks, it does nothing.

    `give_up` is called with an explanation when logging in does not help. It pauses the crawl. Without
    `retries`, a login that fails is not tried again, since it would get the same answers.
    """

    def __init__(
        self,
        hooks: LoginHooks,
        config: CrawlConfig,
        client: Client,
        origins: TrustedOrigins,
        give_up: Callable[[str], None],
        *,
        retries: bool,
    ) -> None:
        self._attempts = _ATTEMPTS if retries else 1
        self._hooks = hooks
        self._client = client
        self._origins = origins
        self._give_up = give_up
        self._denied = [re.compile(pattern) for pattern in config.deny]
        self._purpose = Purpose(FetchRules(config.max_retries))
        # It changes with each login, so an answer that was requested before the last login can be told apart.
        self.token = secrets.token_hex(4)
        self._logged_in = trio.Event()  # replaced whenever another login becomes due
        self._login_pages: set[str] = set()  # where the login's own fetches were shown as logged out
        self._due_sessions: dict[str, None] = {}
        self._became_due = Wakeup()
        self._replayed: weakref.WeakSet[QueuedRequest] = weakref.WeakSet()
        self._unsaved_note: str | None = None
        self._uncounted = 0
        self._logins_without_effect = 0  # since a replayed request last succeeded
        self._other_pages_succeed = False
        self._pages_given_up = 0
        self._scheduler: Scheduler | None = None
        self._is_deferred = hooks.is_deferred
        self.was_needed = False  # in this run

    @property
    def is_logged_in(self) -> bool:
        """Whether no login is due or in progress."""
        return self._logged_in.is_set()

    def begin(self, note: str | None, scheduler: Scheduler) -> None:
        """Decide whether the run must log in first. `note` is what the last run saved."""
        self._scheduler = scheduler
        earlier = json.loads(note or "{}")
        self._login_pages.update(earlier.get("pages", ()))
        # A resumed crawl carries on with its cookies, provided that it would notice if they had lapsed.
        has_cookies = self._hooks.is_logged_out and earlier.get("by_cookies")
        if self._hooks.log_in is None or has_cookies or self._is_deferred:
            self._logged_in.set()
            return
        if earlier:
            self._client.sessions[DEFAULT_SESSION].jar.clear()
        self._make_due(DEFAULT_SESSION)

    def end_deferral(self) -> None:
        if self._is_deferred and self._hooks.log_in is not None:
            self._is_deferred = False
            self._make_due(DEFAULT_SESSION)

    async def run(self, unstored: UnstoredFetches, fetches_ended: Callable[[], Awaitable[None]]) -> None:
        """Log in whenever that is due, until cancelled or until it fails."""
        assert self._scheduler is not None
        while True:
            await self._became_due.wait()
            # An answer to a request from before the login could undo the login's cookies.
            await fetches_ended()
            for session in list(self._due_sessions):
                if not await self._log_in(session, unstored):
                    return
            self._due_sessions.clear()
            self.token = secrets.token_hex(4)
            self._logins_without_effect += 1
            self._logged_in.set()
            self._scheduler.hold_pages(False)

    async def wait_until_logged_in(self) -> None:
        while not self._logged_in.is_set():
            await self._logged_in.wait()

    def take_count(self) -> int:
        """How many logins there have been since the last call."""
        count, self._uncounted = self._uncounted, 0
        return count

    def take_note(self) -> str | None:
        """What the next run should be given in `begin`, if that has changed."""
        note, self._unsaved_note = self._unsaved_note, None
        return note

    def is_login_page(self, url: str) -> bool:
        return bool(self._login_pages) and url.partition("?")[0] in self._login_pages

    async def is_logged_out(self, response: Response) -> bool:
        return self._hooks.is_logged_out is not None and await self._hooks.is_logged_out(response)

    def is_stale_redirect(self, request: QueuedRequest) -> bool:
        """Whether a redirect from before the last login led to this request.

        The redirect may have meant "log in first", and the first URL would lead somewhere else now.
        """
        details = request.details
        if self._hooks.is_logged_out is None or not details.redirected_from:
            return False
        return details.login_token != self.token and details.method in SAFE_METHODS

    def succeeded(self, request: QueuedRequest) -> None:
        """A page has been delivered, so the login works."""
        if self._logins_without_effect and self._is_replay(request):
            self._logins_without_effect = self._pages_given_up = 0
        self._other_pages_succeed = self._logins_without_effect > 0

    def lapsed(self, request: QueuedRequest, token: str) -> LogInAgain | Fail:
        """The answer to a request that was sent under `token` shows that the crawl is logged out."""
        details = request.details
        first_url = details.first_url(request.url)
        if self._hooks.log_in is None:
            self._give_up(f"is_logged_out is true of {first_url}, and the spider has no login method.")
        elif token == self.token and details.session not in self._due_sessions:
            if self._is_replay(request) and self._should_fail_page(first_url):
                return Fail("logged_out", "is_logged_out is true of this page even after logging in again.")
            self._make_due(details.session)
        chain = details.redirected_from
        # Only a redirect straight to the login form shows that the site did not act on the request.
        if chain and not (details.idempotent or (len(chain) == 1 and self.is_login_page(request.url))):
            return Fail(
                "logged_out",
                f"The login lapsed after the {details.method}, which may have been acted on "
                "and is not sent again.",
            )
        self._replayed.add(request)
        return LogInAgain()

    def _is_replay(self, request: QueuedRequest) -> bool:
        return request.details.replayed or request in self._replayed

    def _should_fail_page(self, url: str) -> bool:
        """Whether to fail a page that still looks logged out after a new login. It may give up the crawl."""
        if self.is_login_page(url):
            return True  # The crawl has followed a link to the login form.
        if self._logins_without_effect < _ATTEMPTS:
            return False
        if self._other_pages_succeed and self._pages_given_up < _ATTEMPTS:
            self._pages_given_up += 1
            return True
        self._give_up(
            f"login ran {_ATTEMPTS} times, and is_logged_out is still true of {url}. Mend login, "
            "or is_logged_out if that page looks so to anyone."
        )
        return False

    def _make_due(self, session: str) -> None:
        assert self._scheduler is not None
        if not self._due_sessions:
            self._became_due.set()
        if self._logged_in.is_set():
            self._logged_in = trio.Event()
        self.was_needed = True
        self._due_sessions[session] = None
        self._scheduler.hold_pages(True)

    async def _log_in(self, name: str, unstored: UnstoredFetches) -> bool:
        assert self._hooks.log_in is not None
        client = self._client.sessions[name]

        last_answer: Response | None = None
        steps = 0
        gap, was_refused = 0.0, False
        chosen: set[str] = set()  # the origins that the login's code has asked for by itself

        async def fetch(request: Request, session: LoginSession) -> Response:
            nonlocal last_answer, steps, was_refused
            steps += 1
            if gap:
                await trio.sleep(gap)
            client.add_headers(checked_headers(session.headers))
            last_answer = await self._fetch(request, name, unstored, last_answer, chosen, steps)
            was_refused |= last_answer.status in REFUSAL_STATUSES
            return last_answer

        for attempt in range(self._attempts):
            if attempt:
                await trio.sleep(back_off(attempt - 1, name))
                client.jar.clear()  # A site may not show its form to a visitor who is half logged in.
            session = LoginSession(fetch)
            last_answer, steps = None, 0
            gap = _GAPS_AFTER_REFUSAL[attempt] if was_refused else 0.0
            try:
                await self._hooks.log_in(session)
                if last_answer is not None:
                    _check_not_refused(last_answer)
                client.add_headers(checked_headers(session.headers))
            except Exception as error:
                problem = f"{type(error).__name__}: {error}"
                log.warning("login failed with %s", problem, exc_info=not isinstance(error, FetchError))
            else:
                self._uncounted += 1
                note = {"pages": sorted(self._login_pages), "by_cookies": not session.headers}
                self._unsaved_note = json.dumps(note)
                return True
        self._give_up(f"login failed {counted(self._attempts, 'time')}. The last error was {problem}")
        return False

    async def _fetch(
        self,
        request: Request,
        session: str,
        unstored: UnstoredFetches,
        page: Response | None,
        chosen: set[str],
        step: int,
    ) -> Response:
        """`page` is the answer before this request. Its form or its links may have chosen the URL."""
        session = session if request.session == DEFAULT_SESSION else request.session
        self._origins.check_session(session)
        origin = urls.origin_of(urls.bare(request.url))
        if page is None or self._is_written(request.url, page):
            chosen.add(origin)
        headers = dict(request.headers)
        if (password := urls.credentials_of(request.url)) is not None:
            headers.setdefault("Authorization", basic_header(password))
        details = RequestDetails(
            method=request.method,
            headers=headers,
            body=request.body,
            session=session,
            idempotent=request.idempotent,
            trusted_origin=origin if origin in chosen else None,
            fetch_id=f"login-{step}",
            source=None if page is None else page.url,
        )
        attempt = await unstored.fetch(
            urls.bare(request.url), details, Role.LOGIN, self._purpose, stops_before=self._is_denied
        )
        response = attempt.response_to(request)
        if origin in chosen and is_www_twin(origin + "/", response.url):
            chosen.add(urls.origin_of(response.url))
        if await self.is_logged_out(response):
            self._login_pages.add(response.url.partition("?")[0])
        return response

    def _is_written(self, url: str, page: Response) -> bool:
        """Whether the login's code, and not the page before, has chosen a URL's origin."""
        origins, bare = self._origins, urls.bare(url)
        if origins.is_named(url, PLAIN_GET) or origins.is_written(url):
            return True
        is_form_action = bare.partition("?")[0] in form_actions(page.document)
        is_on_page = is_form_action or bare in all_links(page, with_routes=False)
        return (origins.has_written_origin(url) or origins.has_written_host(url)) and not is_on_page

    def _is_denied(self, url: str) -> bool:
        """A login often ends with a redirect to the account's pages, which a careful user denies."""
        return urls.search(self._denied, url) is not None


def _check_not_refused(answer: Response) -> None:
    """A login whose last answer is a refusal has failed, whether or not its code has noticed."""
    where = urls.shown(answer.url)
    if is_challenge(answer):
        raise FetchError("blocked", f"The last answer, from {where}, is a firewall's challenge.")
    # Many sites send a visitor who has logged in on to a profile page that nobody has made.
    leads_nowhere = answer.status in GONE and answer.url != urls.bare(answer.request.url)
    if answer.status >= 400 and not leads_nowhere:
        raise FetchError("status", f"The last answer, from {where}, is {status_name(answer.status)}.")
