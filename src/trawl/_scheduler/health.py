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
    # A rate limit also serves a request now and then, so after a refusal it takes two good answers in a row.
    was_refused: bool = False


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
        self.failed_probes = 0
        self._last_answer_was_good = False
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
        # The pending pages may be broken ones, so the first of them swaps turns with the second probe.
        if self.failed_probes <= 2:
            return self.failed_probes == 2
        return self.failed_probes % 2 == 1

    @property
    def has_streak(self) -> bool:
        """Whether several different URLs in a row are in trouble."""
        return len({each.key for each in self._streak}) >= _URLS_TO_SUSPECT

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
            self._good_request = QueuedRequest("", "", url, extra=request.session_only())
            self._good_rank = rank
        return improves

    def answered(self, started_at: float) -> list[HeldRequest]:
        """Note a good answer to a request that began at `started_at`. Returns what that releases."""
        self.last_good_start = max(self.last_good_start, started_at)
        is_second_in_a_row, self._last_answer_was_good = self._last_answer_was_good, True
        has_recovered = self.phase is not Phase.UP
        if has_recovered:
            if started_at < self.troubled_since:
                return []
            self.phase, self.failed_probes = Phase.UP, 0
        self._streak.clear()
        if not self.held:
            return []
        held, self.held, settled = self.held, [], []
        for each in held:
            if (has_recovered or each.since <= started_at) and (is_second_in_a_row or not each.was_refused):
                settled.append(each)
            else:
                self.held.append(each)
        return settled

    def troubled(self, request: QueuedRequest, trouble: Trouble, now: float) -> None:
        self.last_trouble, self._last_answer_was_good = trouble, False
        if self.phase is Phase.UP or self.phase is Phase.SUSPECT:
            self._streak[request] = None
            if self.has_streak:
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
        interval = min(_FIRST_INTERVAL * 2 ** min(self.failed_probes, 16), _LONGEST_INTERVAL)
        self.phase, self.next_probe_at = Phase.DOWN, min(now + interval, deadline)
        self.failed_probes += 1
        return []

    def _take_held(self) -> list[HeldRequest]:
        held, self.held = self.held, []
        self._streak.clear()
        return held
