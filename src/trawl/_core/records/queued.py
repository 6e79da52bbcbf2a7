"""A request from when it is queued, and what came of it."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs

from ..serialise import Record
from .counts import Counts
from .details import RequestDetails, pack, unpack

# The `cause` of a page that is done, and has given nothing.
DEAD_END = "dead_end"


class State(enum.IntEnum):
    """Where a request stands. The numbers are stored, and partial indexes depend on them."""

    PENDING = 0
    WAITING = 1  # until every shallower request is done
    PARKED = 2  # a redirect, until its target's own request is done
    CAPPED = 3  # beyond max_pages
    DONE = 4
    FAILED = 5
    REDIRECTED = 6
    SKIPPED = 7
    DUPLICATE = 8  # a redirect that ended at a page which another request fetched


class Admission(enum.IntEnum):
    """Whether a request has been counted against max_pages. The numbers are stored."""

    NOT_YET = 0
    COUNTED = 1
    EXEMPT = 2  # It is not a page. A sitemap is an example.


class Role(enum.Enum):
    """Who wants the answer to a request. Only pages are stored."""

    PAGE = enum.auto()  # the handler
    FETCH = enum.auto()  # a callback that is running
    ROBOTS_TXT = enum.auto()
    LOGIN = enum.auto()
    PROBE = enum.auto()  # only the scheduler, which wants to know whether the host is up


@attrs.define(eq=False)
class QueuedRequest:
    """A request as the store keeps it."""

    key: str
    host: str
    url: str
    depth: int = 0
    priority: int = 0
    parent: str | None = None
    extra: str = ""  # `details` as JSON, which is empty for a plain GET
    admitted: int = Admission.NOT_YET
    # For a redirect, the key of the page that it leads to. Only one request may finish under that key.
    target: str | None = None
    state: int = State.PENDING
    # The store fills in the fields below when it loads the request.
    id: int = 0
    retries: int = 0
    blocked: int = 0  # retries after a blocked response
    wait: float = 0.0
    history: str | None = None  # what the last good crawl learnt about the page
    epoch: int = 0  # of the lease under which the request was loaded
    # A worker was lost while it may have held this request. See `SharedStore.mark_running`.
    suspect: bool = False
    # Once the request has succeeded, later crawls skip it. The store reads these two fields when it queues
    # the request, and hands them on to its redirects. The mark is `once_key`, or else `key`.
    once: bool = False
    once_key: str | None = None
    role: Role = Role.PAGE
    _details: RequestDetails | None = attrs.field(default=None, init=False, repr=False)

    @property
    def details(self) -> RequestDetails:
        """The method, headers, callback and so on. They are decoded on first use."""
        if self._details is None:
            self._details = unpack(self.extra)
        return self._details

    @property
    def once_mark(self) -> str | None:
        return self.once_key or (self.key if self.once else None)

    @property
    def once_owner(self) -> str | None:
        """The mark of the `once` request that a later crawl will skip in place of this one."""
        return (self.extra and self.details.once_root) or self.once_mark

    @property
    def source(self) -> str | None:
        """The page or the redirect that led here."""
        details = self.details
        return details.redirected_from[-1] if details.redirected_from else self.parent or details.source

    def session_only(self) -> str:
        """The `extra` of a plain GET that has this request's session, and is trusted as far."""
        details = self.details
        return pack(
            RequestDetails(
                session=details.session,
                trusted_origin=details.trusted_origin,
                named_origins=details.named_origins,
                source=self.source,
            )
        )

    def admit(self) -> None:
        """Record that the request has been counted as a page."""
        self.admitted = Admission.COUNTED


class Skip(NamedTuple):
    """A link that was not followed."""

    url: str
    reason: str
    parent: str | None


class Claim(NamedTuple):
    """A page's claim to be the only one in the crawl with `key`, such as a digest of its content.

    If another page has the key, this one is kept with `records` and `counts` in place of its own, and with no
    items or history. That also happens if the page `waits`, which leaves the decision to the closing records.
    """

    key: str
    waits: bool
    records: Sequence[Record]
    counts: Counts  # These are added to the page's, so they hold what must be taken back.


@attrs.define(eq=False)
class PageResult:
    """Everything that came of one request. It is kept whole or not at all."""

    request: QueuedRequest
    state: State  # PENDING asks for a retry after `wait`
    cause: str = ""
    detail: str = ""  # a Failure as JSON, a redirect's target, or the status of a page that is done
    wait: float = 0.0
    counts: Counts = attrs.Factory(Counts)
    children: Sequence[QueuedRequest] = ()
    skips: Sequence[Skip] = ()
    records: Sequence[Record] = ()
    items: Sequence[Any] = ()  # the items among `records`, as they were yielded
    history: str | None = None  # what the next crawl should know about the page; None changes nothing
    redirect: QueuedRequest | None = None  # the request that a redirect asks for
    seen_links: Sequence[str] = ()  # links that need not be reported again once this result is kept
    claim: Claim | None = None

    @property
    def successors(self) -> Sequence[QueuedRequest]:
        return [self.redirect] if self.redirect else self.children

    @property
    def queued_redirect(self) -> QueuedRequest | None:
        """`redirect` as it is queued. It earns the mark of a `once` request that led to it."""
        if self.redirect is None or not self.request.once:
            return self.redirect
        return attrs.evolve(self.redirect, once=True, once_key=self.request.once_mark)
