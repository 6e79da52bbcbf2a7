"""What the engine hands to a store, and what it gets back.

Times are given as seconds from now, so that each store can keep them by its own clock.
"""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import attrs

from .._core.errors import StateError
from .._core.serialise import Record, dumps
from .counts import Counts
from .details import RequestDetails, pack, unpack

STORE_PATIENCE = 120.0  # seconds to wait for a store that cannot be reached
SEEDING: Final = ""  # The right to read the start requests is leased like a host, under this name.
FORGET: Final = ""  # As a result's `history`, this deletes the page's history.
HISTORY: Final = "history"  # A closing record in this channel sets a page's history, and is not stored.


def history_record(key: str, history: str) -> Record:
    """A closing record that sets the history of the page with this key."""
    return Record(HISTORY, dumps([key, history]))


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


class DamagedError(StateError):
    """The stored crawl cannot be read."""


class UnavailableError(StateError):
    """The store cannot be reached for now. The same call may be made again."""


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
    suspect: bool = attrs.field(default=False, kw_only=True)
    # Once the request has succeeded, later crawls skip it. The store reads these two fields when it queues
    # the request, and hands them on to its redirects. The mark is `once_key`, or else `key`.
    once: bool = attrs.field(default=False, kw_only=True)
    once_key: str | None = attrs.field(default=None, kw_only=True)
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

    def session_only(self) -> str:
        """The `extra` of a plain GET that has this request's session and may have the same secrets."""
        return pack(RequestDetails(session=self.details.session, trusted_origin=self.details.trusted_origin))

    def admit(self) -> None:
        """Record that the request has been counted as a page."""
        self.admitted = Admission.COUNTED

    def count_retry(self, *, blocked: bool) -> None:
        if blocked:
            self.blocked += 1
        else:
            self.retries += 1

    def reset_retries(self) -> None:
        self.retries = self.blocked = 0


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


class HostState(NamedTuple):
    """What one run or worker knows about a host, and passes on to the next."""

    wait: float = 0.0  # until the next request may start
    delay: float = 0.0  # between requests
    probe: str = ""  # The engine's record of a request that worked. Empty means "as stored".
    down_for: float | None = None  # how long the host has been waited for, if it is down


@attrs.frozen
class Limits:
    """The settings of a crawl that the store enforces."""

    max_pages: int | None = None
    max_items: int | None = None
    by_depth: bool = False  # Each depth is finished before the next begins.
    keeps_history: bool = False  # Requests are loaded with their page history.
    item_key: tuple[str, ...] = ()  # the fields that identify an item
    changes_only: bool = False  # Items that equal those of the last good crawl are left out.
    count_fields: bool = False  # `Counts.filled` is kept, for a bounded number of fields.
    watched_fields: tuple[str, ...] = ()  # The verdict checks these, so they are counted beyond that bound.
    reports_removed: bool = False  # The items that are gone are stored as records.


class SpiderData(NamedTuple):
    """What a spider has gathered, each part as JSON. None means that the part is as it was."""

    state: str | None = None
    lost: str | None = None  # describes the data that a resume would not have


@attrs.define
class Commit:
    """One transaction: what to keep, and what the scheduler wants back."""

    results: list[PageResult] = attrs.Factory(list)
    seeds: list[QueuedRequest] = attrs.Factory(list)  # start requests
    skips: list[Skip] = attrs.Factory(list)
    counts: Counts = attrs.Factory(Counts)  # those that belong to no result
    seeded: bool = False  # the last start request has been read
    login: str | None = None  # for `Notes.login`
    delivered: int | None = None  # for `Notes.delivered`
    positions: dict[tuple[str, str], int] = attrs.Factory(dict)  # for `Notes.positions`
    spider_data: SpiderData = attrs.Factory(SpiderData)
    cookies: dict[str, str] = attrs.Factory(dict)
    admit: list[int] = attrs.Factory(list)  # the ids of requests to count against max_pages
    host_states: dict[str, HostState] = attrs.Factory(dict)
    release: list[str] = attrs.Factory(list)  # hosts to give up
    room: int = 0  # how many more hosts may be granted
    find_hosts: bool = False  # There may be hosts with pending requests that nobody holds.
    load: dict[str, list[int]] = attrs.Factory(dict)  # hosts to load, each with the ids already in memory
    window: int = 256  # the most requests to load for one host
    reserve_gap: float = 0.0  # Reserve one start among all workers, this many seconds from any other.


@attrs.define
class CommitResult:
    """What a commit kept, and what may be fetched next."""

    counts: Counts = attrs.Factory(Counts)  # of the whole crawl
    kept: list[PageResult] = attrs.Factory(list)
    admitted: list[int] = attrs.Factory(list)
    lease_lost: bool = False  # All of this worker's hosts have passed to others.
    granted: dict[str, HostState] = attrs.Factory(dict)
    surplus: int = 0  # how many busy hosts to hand over to other workers
    more_hosts: bool = False  # There are free hosts for which there was no room.
    loaded: dict[str, list[QueuedRequest]] = attrs.Factory(dict)
    queues_changed: bool = False  # Any host may have gained pending requests.
    seeded: bool = False
    idle: bool = False  # Nothing is pending.
    drained: bool = False  # Nothing is pending, and nothing ever will be.
    out_of_pages: bool = False
    out_of_items: bool = False
    # The earliest and latest moment for the reserved start, by time.monotonic.
    reserved_start: tuple[float, float] | None = None
