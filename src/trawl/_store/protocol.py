"""What the engine hands to a store, and what it gets back.

Times are given as seconds from now, so that each store can keep them by its own clock.
"""

from __future__ import annotations

import enum
import hashlib
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import attrs

from .._core import urls
from .._core.errors import StateError
from .._core.request import DEFAULT_SESSION
from .._core.serialise import Record

FORMAT = 1
PATIENCE = 120.0  # for a store that cannot be reached
SEEDING: Final = ""  # reading the start requests is leased like a host, under this name
FORGET: Final = ""  # as an outcome's memory


class State(enum.IntEnum):
    """The numbers are stored, and stand in SQL that must match a partial index."""

    PENDING = 0
    WAITING = 1  # until every shallower request is done
    PARKED = 2  # a redirect, until its target's own request is done
    CAPPED = 3  # beyond max_pages
    DONE = 4
    FAILED = 5
    REDIRECTED = 6
    SKIPPED = 7
    DUPLICATE = 8


class Admission(enum.IntEnum):
    """Where a request stands with max_pages."""

    NOT_YET = 0
    COUNTED = 1
    EXEMPT = 2  # not a page: a sitemap


class UnavailableError(StateError):
    """The store cannot be reached for now. The same call may be made again."""


def fingerprint(url: str, method: str = "GET", session: str = DEFAULT_SESSION, body: bytes = b"") -> str:
    """128 bits. The first half stands for the URL alone, so that all its requests can be found."""
    key = urls.key_of(url).encode()
    digest = hashlib.blake2b(key, digest_size=16).hexdigest()
    if method == "GET" and session == DEFAULT_SESSION and not body:
        return digest
    whole = b"\n".join([key, method.encode(), session.encode("unicode_escape"), body])
    return digest[:16] + hashlib.blake2b(whole, digest_size=8).hexdigest()


@attrs.define(eq=False)
class QueuedRequest:
    """A request as a row. `extra` is the engine's own business, and is empty for a plain GET."""

    key: str
    host: str
    url: str
    depth: int = 0
    priority: int = 0
    parent: str | None = None
    extra: str = ""
    admitted: int = Admission.NOT_YET
    target: str | None = None  # the key that a redirect must win before its page counts
    state: int = State.PENDING
    id: int = 0
    retries: int = 0
    blocked: int = 0
    wait: float = 0.0
    memory: str | None = None
    epoch: int = 0


class Skip(NamedTuple):
    """A link that was not followed."""

    url: str
    reason: str
    parent: str | None


@attrs.define(eq=False)
class PageResult:
    """All that one visit came to. It is kept whole or not at all."""

    job: QueuedRequest
    state: State
    cause: str = ""
    detail: str = ""  # a Failure as JSON, or a redirect's target
    wait: float = 0.0
    counts: Sequence[str] = ()
    children: Sequence[QueuedRequest] = ()
    skips: Sequence[Skip] = ()
    records: Sequence[Record] = ()
    values: Sequence[Any] = ()  # the items among `records`, as they were yielded
    memory: str | None = None
    onward: QueuedRequest | None = None  # where a redirect goes
    seen: Sequence[str] = ()  # links that need no second look once this is kept

    @property
    def successors(self) -> Sequence[QueuedRequest]:
        return [self.onward] if self.onward else self.children


class HostState(NamedTuple):
    """A host's politeness, as it passes from one run or worker to the next."""

    wait: float = 0.0
    delay: float = 0.0


@attrs.frozen
class Limits:
    max_pages: int | None = None
    max_items: int | None = None
    gated: bool = False  # depths are taken one after another
    remembers: bool = False  # jobs come with what the last crawl learnt


@attrs.define
class Commit:
    outcomes: list[PageResult] = attrs.Factory(list)
    seeds: list[QueuedRequest] = attrs.Factory(list)
    skips: list[Skip] = attrs.Factory(list)
    counts: dict[str, float] = attrs.Factory(dict)
    notes: dict[str, str] = attrs.Factory(dict)
    cookies: dict[str, str] = attrs.Factory(dict)
    admit: list[int] = attrs.Factory(list)
    paces: dict[str, HostState] = attrs.Factory(dict)
    release: list[str] = attrs.Factory(list)
    room: int = 0  # how many more hosts to look for
    look: bool = False  # there may be hosts that nobody holds
    wants: dict[str, list[int]] = attrs.Factory(dict)  # hosts to load, with the ids in memory
    window: int = 256
    gap: float = 0.0  # reserve one start among all workers, this far from any other


@attrs.define
class CommitResult:
    counts: dict[str, float] = attrs.Factory(dict)  # of the whole crawl
    kept: list[PageResult] = attrs.Factory(list)
    admitted: list[int] = attrs.Factory(list)
    lost: bool = False  # every host has passed to others
    granted: dict[str, HostState] = attrs.Factory(dict)
    surplus: int = 0  # busy hosts to hand over
    more_hosts: bool = False  # there was no room for them
    loaded: dict[str, list[QueuedRequest]] = attrs.Factory(dict)
    stirred: bool = False  # any host may have more now
    seeded: bool = False
    idle: bool = False  # nothing is pending
    drained: bool = False  # and nothing ever will be
    out_of_pages: bool = False
    out_of_items: bool = False
    slot: tuple[float, float] | None = None  # when the reserved start may be, by time.monotonic
