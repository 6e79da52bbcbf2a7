"""Telling a dead domain from our own network being down."""

from __future__ import annotations

import math

from .health import Doubt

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
        self.doubts: list[Doubt] = []
        self.probe_at = math.inf
        self.is_down = False

    def add_witness(self, name: str, probe: str) -> None:
        self.witnesses[name] = probe
        if len(self.witnesses) > _WITNESSES:
            del self.witnesses[next(iter(self.witnesses))]

    def add_doubt(self, doubt: Doubt) -> None:
        if not self.doubts:
            self.probe_at = doubt.since + _SECONDS_BEFORE_PROBING
        self.doubts.append(doubt)

    def probing_began(self) -> None:
        self.probe_at = math.inf

    def went_down(self) -> None:
        self.is_down = True

    def answered(self, started_at: float, now: float) -> list[Doubt]:
        """Some host has answered a request that began at `started_at`. Returns the doubts it settles."""
        if self.is_down:
            # The network was at fault, so the requests start afresh.
            for doubt in self.doubts:
                doubt.slot.request.reset_retries()
            return [Doubt(doubt.slot, doubt.since) for doubt in self.take_doubts()]
        settled = [doubt for doubt in self.doubts if doubt.since <= started_at]
        self.doubts = self.doubts[len(settled) :]
        self.probe_at = min(self.probe_at, now + _SECONDS_BEFORE_PROBING) if self.doubts else math.inf
        if settled and self.doubts:
            self.probe_at = max(now, self.doubts[0].since + _SECONDS_BEFORE_PROBING)
        return settled

    def take_doubts(self) -> list[Doubt]:
        doubts, self.doubts, self.probe_at, self.is_down = self.doubts, [], math.inf, False
        return doubts
