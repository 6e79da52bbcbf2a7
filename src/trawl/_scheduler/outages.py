"""Waiting out outages: what each attempt means for its request, its host and our own network."""

from __future__ import annotations

import logging
import math
import weakref
from collections.abc import Callable

from .._core.errors import FetchError
from .._core.messages import NOTICE
from .._core.records.queued import QueuedRequest
from .health import HeldRequest, Phase
from .host import Host
from .loader import QueueLoader
from .network import NetworkHealth
from .observation import Observation, ProbeRank
from .slot import Slot, reset_retries

log = logging.getLogger("trawl")


class Outages:
    """The scheduler's part that decides when a troubled request waits instead of failing.

    A request fails for good only if its host is known to have been up both before and after its last attempt.
    Other requests usually show that, and a probe is sent when they do not. `enqueue` makes a request pending
    again, and `on_changed` has the scheduler look at a host again.
    """

    def __init__(
        self,
        patience: float,
        waits_for: Callable[[str], bool],
        loader: QueueLoader,
        enqueue: Callable[[Slot], None],
        on_changed: Callable[[Host], None],
    ) -> None:
        self._patience = patience
        self._waits_for = waits_for
        self._loader = loader
        self._enqueue = enqueue
        self._on_changed = on_changed
        self._network = NetworkHealth()
        self._down: set[Host] = set()
        self._last_troubled: weakref.WeakKeyDictionary[QueuedRequest, float] = weakref.WeakKeyDictionary()
        # These have one attempt left, and it waits until their host is known to be up.
        self._on_last_attempt: weakref.WeakSet[QueuedRequest] = weakref.WeakSet()

    @property
    def next_time(self) -> float:
        return self._network.probe_at

    def hosts_down(self, now: float) -> dict[str, float]:
        return {host.name: now - host.health.troubled_since for host in self._down}

    def holds_urgent_request(self) -> bool:
        held = [each for host in self._down for each in host.health.held]
        held += self._network.held if self._network.is_down else []
        queued = (slot for host in self._down for slot in host.unstored)
        return any(slot.urgent for slot in (*queued, *(each.slot for each in held)))

    def callbacks_may_wait_for(self, host: Host) -> bool:
        """Whether an urgent request depends on the answer to this host's probe."""
        slots = (*host.unstored, *(each.slot for each in host.health.held))
        return bool(self._network.held and host.name in self._network.witnesses) or any(
            slot.urgent for slot in slots
        )

    def check_network(self, now: float) -> None:
        if now >= self._network.probe_at:
            self._network.probing_began()
            for host in self._witnesses():
                host.health.suspect(now)
                self._on_changed(host)
            self._judge_network()

    def needs_probe(self, host: Host, now: float, *, has_request: bool) -> bool:
        """Whether the host's next request must be a probe. This may make the host suspect.

        `has_request` says that the host has another request that could start.
        """
        health = host.health
        if health.phase is Phase.UP:
            # Probe if no other request will test the host, or if a callback is waiting for the answer.
            if not (host.in_flight or has_request) or any(each.slot.urgent for each in health.held):
                health.suspect(now)
            return health.phase is not Phase.UP
        if health.phase is Phase.GIVEN_UP:
            return now >= health.next_probe_at and bool(host.queue or host.unstored)
        return True

    def refusal(self, host: Host) -> FetchError | None:
        if host.health.phase is not Phase.GIVEN_UP:
            return None
        trouble = host.health.last_trouble
        assert trouble is not None
        return FetchError(
            trouble.cause,
            f"{host.name} was still down after {self._patience:g} s. {trouble.message}",
            gave_up=True,
        )

    def hold_last_attempt(self, host: Host, slot: Slot) -> bool:
        """Whether a request must put off its last attempt, to wait for a sign that the host is up."""
        if not self._on_last_attempt or slot.request not in self._on_last_attempt:
            return False
        self._on_last_attempt.discard(slot.request)
        held = HeldRequest(slot, self._last_troubled[slot.request])
        if not host.health.has_answered:
            if held.since <= self._network.last_good_start:
                return False
            self._network.hold(held)
        elif host.health.phase is Phase.GIVEN_UP or self.host_answered_since_trouble(host, slot):
            return False
        else:
            host.health.hold(held)
        return True

    def host_answered_since_trouble(self, host: Host, slot: Slot) -> bool:
        """Whether the host has answered well since this request was last troubled."""
        troubled_at = self._last_troubled.get(slot.request) if self._last_troubled else None
        if troubled_at is not None:
            return troubled_at <= host.health.last_good_start
        # Any trouble was in an earlier run, so any good answer in this run has come after it.
        return not (slot.request.retries or slot.request.blocked) or host.health.last_good_start > -math.inf

    def report(
        self, host: Host, slot: Slot, observation: Observation | None, attempt: object, now: float
    ) -> bool:
        """Take in an attempt. Returns True if its request is held, and the attempt must be dropped."""
        if not self._patience or not self._waits_for(host.name):
            return False
        health = host.health
        was_probe = slot is health.probe_in_flight
        if was_probe:
            health.probe_ended()
            self._on_changed(host)
        elif observation is None:
            return False
        trouble = None if observation is None else observation.trouble
        if trouble is None or trouble.answered:
            self._release(self._network.answered(slot.started_at, now), never_answered=True)
        if observation is None:
            # A probe that shows nothing must not be repeated for ever.
            self._answered(host, slot, ProbeRank.UNSAFE, now)
            return False
        if trouble is None:
            self._answered(host, slot, observation.probe_rank, now)
            return False
        if not health.has_answered:
            return self._hold_for_network(host, slot, observation, attempt, now)
        health.troubled(slot.request, trouble, now)
        is_held = not slot.is_probe and self._hold_for_host(host, slot, observation, attempt, now)
        if was_probe and health.phase is not Phase.UP:
            self._probe_failed(host, slot, now)
        self._on_changed(host)
        return is_held

    def _answered(self, host: Host, slot: Slot, probe_rank: ProbeRank, now: float) -> None:
        health, phase = host.health, host.health.phase
        if not slot.is_probe and health.learn_probe(slot.request, probe_rank):
            self._loader.save(host)
        if host.name not in self._network.witnesses and health.has_answered:
            self._network.add_witness(host.name, health.stored_probe())
        held = health.answered(slot.started_at)
        if health.phase is not phase:
            if phase is not Phase.SUSPECT:
                log.log(NOTICE, "%s is back after %.0f s.", host.name, now - health.troubled_since)
            self._mark_down(host, down=False)
        self._release(held)

    def _hold_for_host(
        self, host: Host, slot: Slot, observation: Observation, attempt: object, now: float
    ) -> bool:
        assert observation.trouble is not None
        health, request = host.health, slot.request
        if not observation.trouble.may_repeat:
            return False
        self._last_troubled[request] = now
        if health.phase is Phase.DOWN:
            reset_retries(request)
            health.hold(HeldRequest(slot, now))
        elif health.phase is Phase.GIVEN_UP:
            self._enqueue(slot)
        elif not observation.attempts_left:
            health.hold(HeldRequest(slot, now, attempt, observation.trouble.is_refusal))
        else:
            # A server that has said when to come back should next get the request itself, and not a probe.
            if observation.attempts_left == 1 and not observation.trouble.retry_after:
                self._on_last_attempt.add(request)
            return False
        return True

    def _hold_for_network(
        self, host: Host, slot: Slot, observation: Observation, attempt: object, now: float
    ) -> bool:
        trouble = observation.trouble
        assert trouble is not None
        if trouble.answered or not trouble.may_repeat or not self._network.witnesses:
            return False
        if observation.attempts_left == 1:
            self._last_troubled[slot.request] = now
            self._on_last_attempt.add(slot.request)
        elif not observation.attempts_left:
            self._network.hold(HeldRequest(slot, now, attempt))
        return not observation.attempts_left

    def _probe_failed(self, host: Host, probe: Slot, now: float) -> None:
        health, phase = host.health, host.health.phase
        abandoned = health.probe_failed(probe.started_at, now, self._patience)
        assert health.last_trouble is not None
        if health.phase is Phase.DOWN:
            host.hold(health.next_probe_at)
        if health.phase is not phase:
            if health.phase is Phase.DOWN:
                log.log(
                    NOTICE,
                    "%s is down. %s Waiting up to %g s for it.",
                    host.name,
                    health.last_trouble.message,
                    self._patience,
                )
            else:
                log.warning("%s is still down after %g s, so its pages fail.", host.name, self._patience)
            self._mark_down(host, down=health.phase is Phase.DOWN)
        self._release(abandoned)
        self._judge_network()

    def _mark_down(self, host: Host, *, down: bool) -> None:
        if down != (host in self._down):
            if down:
                self._down.add(host)
            else:
                self._down.remove(host)
            self._loader.save(host, at_once=True)  # for `trawl status`
        self._loader.check(host)
        self._on_changed(host)

    def _judge_network(self) -> None:
        """Our own network is believed to be down when no witness can be reached."""
        if not self._network.held:
            return
        phases = {host.health.phase for host in self._witnesses()}
        if phases == {Phase.GIVEN_UP}:
            message = f"No host could be reached for {self._patience:g} s. Our own network seems to be down."
            for each in self._network.take_held():
                each.slot.mark_screened(FetchError("connection", message, sent=False, gave_up=True))
                self._enqueue(each.slot)
        elif phases <= {Phase.DOWN, Phase.GIVEN_UP}:
            self._network.went_down()

    def _witnesses(self) -> list[Host]:
        hosts = [self._loader.host(name) for name in self._network.witnesses]
        for host in hosts:  # It may have been dropped from memory since it answered.
            host.health.restore_probe(self._network.witnesses[host.name])
        return hosts

    def _release(self, held: list[HeldRequest], *, never_answered: bool = False) -> None:
        for each in held:
            if each.last_attempt is not None and (never_answered or self._was_fair(each.slot)):
                each.slot.let_fail(each.last_attempt)
            self._enqueue(each.slot)

    def _was_fair(self, slot: Slot) -> bool:
        """Whether the host was up when a request's last attempt began, and the pace has held since."""
        throttle = self._loader.host(slot.request.host).throttle
        return slot.host_was_up and throttle.slowed_at < slot.started_at
