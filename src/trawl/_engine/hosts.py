"""A host in the frontier: its window of the queue, its limiter and its pace."""

from __future__ import annotations

import heapq
import math
from collections import deque
from typing import Any

import attrs
import trio

from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._http.messages import HttpRequest, HttpResponse
from .._store.protocol import HostState, QueuedRequest


@attrs.define(eq=False)
class Errand:
    """A fetch that is not stored, and that a task waits for: robots.txt, or a step of a login."""

    call: HttpRequest
    done: trio.Event = attrs.Factory(trio.Event)
    answer: HttpResponse | FetchError | None = None


@attrs.define(eq=False)
class Ticket:
    """A job while it is in memory."""

    job: QueuedRequest
    host: Host
    errand: Errand | None = None
    screened: bool = False  # the crawl's rules have been put to it
    refusal: FetchError | None = None  # and forbid it, so it needs no turn on its host
    probing: bool = False  # the dev cache has yet to be asked, which needs no turn either
    uncounted: bool = False  # it has been requested, and no outcome has told the store
    replayed: bool = False
    holds_token: bool = False

    @property
    def metered(self) -> bool:
        return self.refusal is None and not self.probing


class Host:
    def __init__(self, name: str, config: CrawlConfig) -> None:
        self.name = name
        self.limiter = trio.CapacityLimiter(config.per_host)
        self.busy = 0
        self.asking = 0  # tickets that wait to be counted against max_pages
        self.unsent: Ticket | None = None  # the gap to the next start runs from when this one is written
        self.floor = config.host_delay  # with Crawl-delay
        self.delay = max(self.floor, config.autothrottle.start_delay if config.autothrottle else 0.0)
        self.last_start = -math.inf
        self.held_until = -math.inf
        self.errands: deque[Ticket] = deque()
        self.robots: dict[str, Any] = {}  # by origin
        self.version = 0  # entries in the frontier's heaps with another are stale

        self.leased = False
        self.leaving = False
        self.live: dict[int, Ticket] = {}  # loaded, and not yet settled in the store
        self.queue: list[tuple[int, int, Ticket]] = []
        self.lowest = math.inf  # priority in the queue
        self.more = False  # the store may hold others

    @property
    def ready_at(self) -> float:
        return max(self.held_until, self.last_start + self.delay)

    @property
    def is_quiet(self) -> bool:
        return not (self.live or self.errands or self.busy)

    def has_turn(self) -> bool:
        """Whether only time could stand between the host and another start."""
        if self.delay and (self.unsent or self.asking):
            return False
        return self.busy + self.asking < self.limiter.total_tokens

    def pace(self, now: float) -> HostState:
        return HostState(max(0.0, self.ready_at - now), self.delay)

    def push(self, ticket: Ticket) -> None:
        job = ticket.job
        if self.live.get(job.id) is not ticket:
            return  # it was given up meanwhile
        if self.leaving:
            del self.live[job.id]
        else:
            self.lowest = min(self.lowest, job.priority) if self.queue else job.priority
            heapq.heappush(self.queue, (-job.priority, job.id, ticket))

    def keep_only(self, entries: list[tuple[int, int, Ticket]]) -> None:
        """Leave the rest of the queue to the store. `entries` are in order."""
        for job_id in {entry[1] for entry in self.queue} - {entry[1] for entry in entries}:
            del self.live[job_id]
        self.queue = entries
        self.lowest = -entries[-1][0] if entries else math.inf
