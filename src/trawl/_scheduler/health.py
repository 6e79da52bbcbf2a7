"""Telling a host that is down from pages that are broken."""

from __future__ import annotations

import enum
import json
import math
from typing import NamedTuple

from .._core import urls
from .._core.records.queued import Admission, QueuedRequest, Role
from .observation import ProbeRank, Trouble
from .slot import Slot, reset_retries

_URLS_TO_SUSPECT = 3
_PAGES_PER_IDLE_RECOVERY = 8
_FIRST_RECOVERY_DELAY = 0.25
_LEAST_RECOVERY_DELAY = 0.02
_RECOVERY_DECAY = 0.9  # with each good answer
_FIRST_INTERVAL = 1.0
_LONGEST_INTERVAL = 30.0
_INTERVAL_AFTER_GIVING_UP = 60.0


class Phase(enum.Enum):
    """What is believed about a host."""

    UP = enum.auto()
    SUSPECT = enum.auto()  # Its requests wait for the answer to one probe.
    DOWN = enum.auto()  # Its requests wait, and it is probed at growing intervals.
    GIVEN_UP = enum.auto()  # Patience has run out. Its requests fail without being sent.


class HeldRequest(NamedTuple):
    """A troubled request that is held until it is known whether the request or the host is at fault.

    The host is cleared by a good answer to any request that starts after `since`.
    """

    slot: Slot
    since: float
    # The last attempt of a request that has no retry left. It stands if the host is cleared.
    last_attempt: object | None = None


class HostHealth:
    """One host's circuit breaker.

    Trouble on several different URLs in a row makes the host suspect, and one probe then decides. A probe
    repeats a request that worked earlier. In case that very URL has broken, every second probe of a host that
    is down is one of its pending pages.
    """

    def __init__(self) -> None:
        self.phase = Phase.UP
        self.held: list[HeldRequest] = []
        self.last_trouble: Trouble | None = None
        self.last_good_start = -math.inf
        self.troubled_since = -math.inf
        self.next_probe_at = -math.inf
        self.probe_in_flight: Slot | None = None
        # A host that turned requests away is brought back to full speed slowly, with this gap between them.
        self.recovery_delay = 0.0
        self._failed_probes = 0
        self._idle_recoveries = 0  # how often the host has come back since a page last succeeded
        self._streak: dict[QueuedRequest, None] = {}  # troubled since the last good answer
        self._good_request: QueuedRequest | None = None
        self._good_rank: int = -1

    @property
    def has_answered(self) -> bool:
        return self._good_request is not None

    @property
    def is_waited_for(self) -> bool:
        return self.phase in (Phase.SUSPECT, Phase.DOWN)

    @property
    def wants_page_as_probe(self) -> bool:
        if self.phase is Phase.SUSPECT:
            return self.last_trouble is not None and self.last_trouble.is_rate_limit
        # A rate limit may let only one request through now and then. If a probe has taken that turn and the
        # pages have gained nothing, they get the next turns.
        return (
            self._failed_probes % 2 == 1
            or self._failed_probes <= _PAGES_PER_IDLE_RECOVERY * self._idle_recoveries
        )

    @property
    def probe_has_worked(self) -> bool:
        return self._good_rank > ProbeRank.UNSAFE

    def stored_probe(self) -> str:
        good = self._good_request
        return "" if good is None else json.dumps([good.url, good.extra, self._good_rank])

    def restore_probe(self, stored: str) -> None:
        if stored:
            url, extra, rank = json.loads(stored)
            if rank > self._good_rank:
                self._good_request, self._good_rank = QueuedRequest("", "", url, extra=extra), rank

    def new_probe(self) -> Slot:
        good = self._good_request
        assert good is not None
        request = QueuedRequest(
            good.url,
            urls.host_of(good.url),
            good.url,
            extra=good.extra,
            admitted=Admission.EXEMPT,
            role=Role.PROBE,
        )
        return Slot(request, urgent=True)

    def learn_probe(self, request: QueuedRequest, rank: ProbeRank) -> bool:
        """Remember a request that was answered well. Returns whether it is better than the one before."""
        improves = rank > self._good_rank
        if rank > ProbeRank.UNSAFE and rank >= self._good_rank:
            self._good_request, self._good_rank = request, rank
        elif improves:  # The request itself must not be repeated, but robots.txt is harmless to ask for.
            url = urls.origin_of(request.url) + "/robots.txt"
            self._good_request, self._good_rank = (
                QueuedRequest("", "", url, extra=request.session_only()),
                rank,
            )
        return improves

    def answered(self, started_at: float, *, to_probe: bool) -> list[HeldRequest]:
        """Note a good answer to a request that began at `started_at`. Returns what that releases."""
        self.last_good_start = max(self.last_good_start, started_at)
        if not to_probe:
            self._idle_recoveries = 0
        if self.recovery_delay:
            self.recovery_delay *= _RECOVERY_DECAY if self.recovery_delay > _LEAST_RECOVERY_DELAY else 0
        if self.phase is not Phase.UP:
            if started_at < self.troubled_since:
                return []
            if self.phase is Phase.DOWN and self.last_trouble is not None and self.last_trouble.answered:
                self.recovery_delay = min(
                    max(2 * self.recovery_delay, _FIRST_RECOVERY_DELAY), _LONGEST_INTERVAL
                )
            self._idle_recoveries += to_probe and self.phase is Phase.DOWN
            self.phase, self._failed_probes = Phase.UP, 0
            return self._take_held()
        self._streak.clear()
        if not self.held:
            return []
        settled = [each for each in self.held if each.since <= started_at]
        self.held = [each for each in self.held if each.since > started_at]
        return settled

    def troubled(self, request: QueuedRequest, trouble: Trouble, now: float) -> None:
        self.last_trouble = trouble
        if trouble.is_rate_limit and self.phase is Phase.UP and 0 < self.recovery_delay < _LONGEST_INTERVAL:
            # We have sped up too soon, which is not the page's fault.
            self.recovery_delay = min(2 * self.recovery_delay, _LONGEST_INTERVAL)
            reset_retries(request)
        if self.phase is Phase.UP or self.phase is Phase.SUSPECT:
            self._streak[request] = None
            if len({each.key for each in self._streak}) >= _URLS_TO_SUSPECT:
                self.suspect(now)

    def suspect(self, now: float) -> None:
        if self.phase is Phase.UP:
            self.phase, self.troubled_since, self.next_probe_at = Phase.SUSPECT, now, now

    def hold(self, request: HeldRequest) -> None:
        self.held.append(request)

    def take_page_for_probe(self) -> Slot | None:
        """The page that has been held longest, for a host that is down and has no other."""
        for each in self.held if self.phase is Phase.DOWN else ():
            if each.slot.stored and each.slot.request.details.idempotent:
                self.held.remove(each)
                return each.slot
        return None

    def probe_started(self, slot: Slot) -> None:
        self.probe_in_flight = slot

    def probe_ended(self) -> None:
        self.probe_in_flight = None

    def probe_failed(self, started_at: float, now: float, patience: float) -> list[HeldRequest]:
        """The host is down. Returns the requests that were held, if patience has now run out."""
        # The host was at fault, so the requests get their retries back.
        for request in (*self._streak, *(each.slot.request for each in self.held)):
            reset_retries(request)
        self._streak.clear()
        self.held = [HeldRequest(each.slot, each.since) for each in self.held]
        deadline = self.troubled_since + patience
        if started_at >= deadline:
            self.phase, self.next_probe_at = Phase.GIVEN_UP, now + _INTERVAL_AFTER_GIVING_UP
            return self._take_held()
        interval = min(_FIRST_INTERVAL * 2 ** min(self._failed_probes, 16), _LONGEST_INTERVAL)
        self.phase, self.next_probe_at = Phase.DOWN, min(now + interval, deadline)
        self._failed_probes += 1
        return []

    def _take_held(self) -> list[HeldRequest]:
        held, self.held = self.held, []
        self._streak.clear()
        return held
