"""From requests, links and redirects to the rows that the store keeps."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

import attrs

from .._core import urls
from .._core.errors import ConfigError
from .._core.request import SAFE_METHODS, Request
from .._core.serialise import check_json
from .._http.session import SessionManager
from .._http.session_client import basic_header
from .._store.details import RequestDetails, pack
from .._store.protocol import Admission, QueuedRequest, Skip, State
from .._store.writing import unique_key
from .plan import Plan
from .reach import Reach
from .rules import becomes_get

_SEEN_AT_MOST = 40_000


class SeenLinks:
    """Links that the store is known to have. It forgets the older half, which only costs a look-up."""

    def __init__(self) -> None:
        self._new: set[str] = set()
        self._old: set[str] = set()

    def add(self, links: Iterable[str]) -> None:
        self._new.update(links)
        if len(self._new) > _SEEN_AT_MOST:
            self._old, self._new = self._new, set()

    def unseen(self, links: Iterable[str]) -> list[str]:
        new, old = self._new, self._old
        return [link for link in links if link not in new and link not in old]


class Jobs:
    def __init__(self, plan: Plan, sessions: SessionManager) -> None:
        self.plan = plan
        self.reach = Reach(plan, sessions)
        self.seen = SeenLinks()
        self._sessions = sessions

    def check_session(self, name: str) -> None:
        if name not in self._sessions:
            raise ConfigError(f"There is no session {name!r}. The sessions are {', '.join(self._sessions)}.")

    def detail(self, request: Request, parent: RequestDetails | None) -> RequestDetails:
        self.check_session(request.session)
        check_json(request.meta, "meta")
        url, basic, headers = urls.bare(request.url), urls.credentials_of(request.url), dict(request.headers)
        if parent is None or request.session != parent.session:
            home = urls.origin_of(url) if basic else self.reach.home_for(url, request.session)
        else:
            if basic is not None:
                # A link may bring its own password, but that must not earn its origin the session's.
                headers.setdefault("Authorization", basic_header(basic))
            home, basic = parent.home, parent.basic
        step = self.plan.step(request.callback)
        return RequestDetails(
            step,
            request.method,
            headers,
            request.body,
            request.meta or None,
            request.session,
            request.dont_filter,
            request.idempotent,
            request.save_to,
            home,
            basic,
            parent.root if parent else self.reach.root_for(url) if self.plan.is_page(step) else None,
        )

    def seed(self, request: Request, position: int) -> QueuedRequest | Skip:
        url, detail = urls.bare(request.url), self.detail(request, None)
        page = self.plan.is_page(detail.step)
        if page and not (self.reach.allows_domain(url) and self.reach.in_scope(url, detail.root)):
            return Skip(url, "offsite", None)
        key = detail.key(url)
        if request.dont_filter:
            # Seeding starts over after a pause, and must then make the same keys.
            key = key[:16] + hashlib.blake2b(f"{key}{position}".encode(), digest_size=8).hexdigest()
        admitted = Admission.NOT_YET if page else Admission.EXEMPT
        return QueuedRequest(key, urls.host_of(url), url, 0, request.priority, None, pack(detail), admitted)

    def hop(
        self, job: QueuedRequest, detail: RequestDetails, url: str, status: int, login: str
    ) -> QueuedRequest:
        """The request that a redirect asks for."""
        follows_start = job.depth == 0 and job.parent is None and self.plan.is_page(detail.step)
        detail = attrs.evolve(
            detail,
            chain=(*detail.chain, job.url),
            as_get=detail.as_get or becomes_get(status, detail.method),
            login=login,
            root=self.reach.root_for(url) or detail.root if follows_start else detail.root,
        )
        return self._onward(job, detail, url, job.priority)

    def replay(self, job: QueuedRequest, detail: RequestDetails) -> QueuedRequest:
        """A redirected request, from its start again. It goes first, while the login is fresh."""
        again = attrs.evolve(detail, chain=(), as_get=False, login="", replayed=True)
        return self._onward(job, again, detail.chain[0], job.priority + (not detail.replayed))

    def _onward(self, job: QueuedRequest, detail: RequestDetails, url: str, priority: int) -> QueuedRequest:
        # The answer to a POST is news even at an address that has been seen.
        target = None if detail.dont_filter or detail.method not in SAFE_METHODS else detail.key(url)
        # Where a login can lapse, only the page itself shows whether a redirect meant that.
        key = target if target and not self.plan.notices_logout else unique_key(detail.key(url))
        host = urls.host_of(url)
        return QueuedRequest(
            key, host, url, job.depth, priority, job.parent, pack(detail), job.admitted, target, State.PENDING
        )
