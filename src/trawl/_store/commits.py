"""What the engine hands to a store, and what it gets back.

Times are given as seconds from now, so that each store can keep them by its own clock.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Final, NamedTuple

import attrs

from .._core.disguise import Disguises
from .._core.errors import StateError
from .._core.records.counts import Counts
from .._core.records.queued import PageResult, QueuedRequest, Skip
from .._core.serialise import Record, dumps

STORE_PATIENCE = 120.0  # seconds to wait for a store that cannot be reached
SEEDING: Final = ""  # The right to read the start requests is leased like a host, under this name.
FORGET: Final = ""  # As a result's `history`, this deletes the page's history.
HISTORY: Final = "history"  # A closing record in this channel sets a page's history, and is not stored.


def history_record(key: str, history: str) -> Record:
    """A closing record that sets the history of the page with this key."""
    return Record(HISTORY, dumps([key, history]))


class DamagedError(StateError):
    """The stored crawl cannot be read."""


class UnavailableError(StateError):
    """The store cannot be reached for now. The same call may be made again."""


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


class RecordedAnswer(NamedTuple):
    """One exchange, without its secrets."""

    entry: Mapping[str, Any]  # as JSON values
    bodies: Sequence[bytes]
    epoch: int  # of the lease under which a page was requested, and 0 for any other request


class KeptPage(NamedTuple):
    """A page that is kept as evidence. The fields after `request` are those of `Evidence`."""

    answers: Sequence[RecordedAnswer]
    request: QueuedRequest
    url: str
    problem: str
    detail: str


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
    answers: list[RecordedAnswer] = attrs.Factory(list)  # for the recording
    disguises: Disguises = attrs.Factory(dict)  # the secrets that the recording must keep out of the items
    evidence: list[KeptPage] = attrs.Factory(list)
    admit: list[int] = attrs.Factory(list)  # the ids of requests to count against max_pages
    host_states: dict[str, HostState] = attrs.Factory(dict)
    release: list[str] = attrs.Factory(list)  # hosts to give up
    room: int = 0  # how many more hosts may be granted
    find_hosts: bool = False  # There may be hosts with pending requests that nobody holds.
    load: dict[str, list[int]] = attrs.Factory(dict)  # hosts to load, each with the ids already in memory
    window: int = 256  # the most requests to load for one host
    reserve_gap: float = 0.0  # Reserve one start among all workers, this many seconds from any other.
    # The next three are for a fleet, in which one worker at a time may send to a host.
    wanted_hosts: list[str] = attrs.Factory(list)
    passed_hosts: dict[str, float] = attrs.Factory(dict)  # each with the wait until its next request
    checks_lines: bool = False  # Find out which of this worker's hosts the others are waiting for.


@attrs.define
class CommitResult:
    """What a commit kept, and what may be fetched next."""

    counts: Counts = attrs.Factory(Counts)  # of the whole crawl
    counters: dict[str, int | float] = attrs.Factory(dict)  # the new sums of those that the commit raised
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
    # In a fleet, the wanted and granted hosts that this worker may now send to, each with its wait if known,
    may_send_to: dict[str, float | None] = attrs.Factory(dict)
    # and those that other workers are waiting for.
    asked_for: list[str] = attrs.Factory(list)
