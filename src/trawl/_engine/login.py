"""Logging in before the crawl, and once again each time the login lapses."""

from __future__ import annotations

import json
import logging
import secrets
from collections.abc import Callable
from typing import Literal

import trio

from .._core import urls
from .._core.errors import FetchError
from .._core.headers import checked_headers
from .._core.request import DEFAULT_SESSION, Request
from .._http.messages import HttpRequest
from .._page.response import Response
from .errands import fetch_following
from .fetcher import Fetcher
from .jobs import Jobs
from .rules import MAX_REDIRECTS, back_off

_ATTEMPTS = 3

log = logging.getLogger("trawl")


class LoginSession:
    """What `Spider.login` is given. Cookies that its fetches get stay with the session.

    Entries put in `headers`, such as a bearer token, are sent from then on like the session's own.
    """

    def __init__(self, name: str, fetcher: Fetcher, jobs: Jobs, pages: set[str]) -> None:
        self._name = name
        self.headers: dict[str, str] = {}
        self._fetcher = fetcher
        self._jobs = jobs
        self._pages = pages

    async def fetch(self, target: str | Request) -> Response:
        """Fetch now, following redirects, whatever the scope and robots.txt say. Any status is returned."""
        request = target if isinstance(target, Request) else Request(target)
        name = self._name if request.session == DEFAULT_SESSION else request.session
        self._keep_headers()
        url = urls.bare(request.url)
        detail = self._jobs.detail(Request(request.url, session=name), None)
        call = HttpRequest(
            url, request.method, request.headers, request.body, name, idempotent=request.idempotent
        )
        url, reply = await fetch_following(
            self._fetcher, call, hops=MAX_REDIRECTS, trusts=lambda at: self._jobs.reach.trusts(at, detail)
        )
        response = Response(url, status=reply.status, headers=reply.headers, body=reply.body, request=request)
        if await self._jobs.plan.is_logged_out(response):
            self._pages.add(url.partition("?")[0])
        return response

    def _keep_headers(self) -> None:
        self._fetcher.client.sessions[self._name].add_headers(checked_headers(self.headers))


class Logins:
    def __init__(self, fetcher: Fetcher, jobs: Jobs, give_up: Callable[[str], None]) -> None:
        self._fetcher = fetcher
        self._jobs = jobs
        self._give_up = give_up
        self.token = secrets.token_hex(4)  # changes with each login
        self.pages: set[str] = set()  # where the login's own fetches found themselves logged out
        self.due: dict[str, None] = {}  # sessions
        self.ready = trio.Event()
        self.note: str | None = None  # for the store
        self._running = False
        self._fruitless = 0  # logins since a replayed request last succeeded
        self._others_passed = False
        self._pages_given_up = 0

    def begin(self, note: str | None) -> None:
        """A resumed crawl carries on with its cookies, if it would notice that they have lapsed."""
        plan, earlier = self._jobs.plan, json.loads(note or "{}")
        self.pages.update(earlier.get("pages", ()))
        if plan.logs_in and not (plan.notices_logout and earlier.get("by_cookies")):
            if earlier:
                self._forget_cookies(DEFAULT_SESSION)
            self._ask(DEFAULT_SESSION)
        else:
            self.ready.set()

    def is_page(self, url: str) -> bool:
        return url.partition("?")[0] in self.pages

    def passed(self, *, replayed: bool) -> None:
        if replayed:
            self._fruitless = self._pages_given_up = 0
        self._others_passed = self._fruitless > 0

    def lapsed(self, url: str, session: str, token: str, *, replayed: bool) -> Literal["replay", "fail"]:
        """A response to a request made under `token` says that the crawl is logged out."""
        if not self._jobs.plan.logs_in:
            self._give_up(f"is_logged_out is true of {url}, and the spider has no login method.")
        elif token == self.token and session not in self.due:
            if replayed and self.is_page(url):
                return "fail"  # the crawl has followed a link to the login form
            if replayed and self._fruitless >= _ATTEMPTS:
                if self._others_passed and self._pages_given_up < _ATTEMPTS:
                    self._pages_given_up += 1
                    return "fail"
                self._give_up(
                    f"login ran {_ATTEMPTS} times, and is_logged_out is still true of {url}. Mend login, "
                    "or is_logged_out if that page looks so to anyone."
                )
            self._ask(session)
        return "replay"

    def _ask(self, session: str) -> None:
        self.due[session] = None
        self._fetcher.frontier.hold(errands_only=True)

    def start_if_quiet(self, nursery: trio.Nursery) -> None:
        """An answer from before the login could undo its cookies, so the pool drains first."""
        if not self._running and not self._fetcher.frontier.active:
            self._running = True
            nursery.start_soon(self._run)

    async def _run(self) -> None:
        for session in list(self.due):
            if not await self._log_in(session):
                return
        self.due.clear()
        self.token = secrets.token_hex(4)
        self._fruitless += 1
        self._running = False
        self.ready.set()
        self._fetcher.frontier.hold(errands_only=False)
        self._fetcher.wake()

    async def _log_in(self, name: str) -> bool:
        for attempt in range(_ATTEMPTS):
            if attempt:
                await trio.sleep(back_off(attempt - 1, name))
                self._forget_cookies(name)
            session = LoginSession(name, self._fetcher, self._jobs, self.pages)
            try:
                await self._jobs.plan.login(session)
                session._keep_headers()
            except Exception as error:
                log.warning("login failed.", exc_info=not isinstance(error, FetchError))
                problem = f"{type(error).__name__}: {error}"
            else:
                self._fetcher.tally["logins"] += 1
                self.note = json.dumps({"pages": sorted(self.pages), "by_cookies": not session.headers})
                return True
        self._give_up(f"login failed {_ATTEMPTS} times. The last error was {problem}")
        return False

    def _forget_cookies(self, session: str) -> None:
        """A site may not show its form to a visitor who is half logged in."""
        jar = self._fetcher.client.sessions[session].jar
        for domain, cookies in jar.domains.items():
            cookies.clear()
            jar.changed.add(domain)
