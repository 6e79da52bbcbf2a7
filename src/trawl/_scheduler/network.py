"""Telling a dead domain from our own network being down."""

from __future__ import annotations

import math

from .health import HeldRequest
from .slot import reset_retries

_WITNESSES = 3
# A busy crawl gets an answer from some host within this time, and then no probe is needed.
_SECONDS_BEFORE_PROBING = 1.0


class NetworkHealth:
    """Holds the requests that could not reach a host which has never answered.

    Such a host gets no patience, so its requests fail as soon as any other host answers. If none does, the
    hosts that answered most recently in this run are probed, as witnesses.
    """

    def __init__(self) -> None:
        self.witnesses: dict[str, str] = {}  # each one's stored probe, by its name
        self.held: list[HeldRequest] = []
        self.probe_at = math.inf
        self.is_down = False
        self.last_good_start = -math.inf  # of the requests that any host has answered

    def add_witness(self, name: str, probe: str) -> None:
        self.witnesses[name] = probe
        if len(self.witnesses) > _WITNESSES:
            del self.witnesses[next(iter(self.witnesses))]

    def hold(self, request: HeldRequest) -> None:
        if not self.held:
            self.probe_at = request.since + _SECONDS_BEFORE_PROBING
        self.held.append(request)

    def probing_began(self) -> None:
        self.probe_at = math.inf

    def went_down(self) -> None:
        self.is_down = True

    def answered(self, started_at: float, now: float) -> list[HeldRequest]:
        """Some host has answered a request that began at `started_at`. Returns what that releases."""
        self.last_good_start = max(self.last_good_start, started_at)
        if not self.held:
            return []
        if self.is_down:
            # The network was at fault, so the requests start afresh.
            for each in self.held:
                reset_retries(each.slot.request)
            return [HeldRequest(each.slot, each.since) for each in self.take_held()]
        settled = [each for each in self.held if each.since <= started_at]
        self.held = [each for each in self.held if each.since > started_at]
        self.probe_at = now + _SECONDS_BEFORE_PROBING if self.held else math.inf
        return settled

    def take_held(self) -> list[HeldRequest]:
        held, self.held, self.probe_at, self.is_down = self.held, [], math.inf, False
        return held
