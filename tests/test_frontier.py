"""A state machine drives the frontier, against a model that only counts."""

import math

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from trawl import CrawlConfig
from trawl._engine.frontier import Frontier
from trawl._engine.hosts import Ticket
from trawl._store.protocol import QueuedRequest

hosts = st.sampled_from("abc")


class FrontierMachine(RuleBasedStateMachine):
    @initialize(
        concurrency=st.integers(1, 5),
        per_host=st.integers(1, 3),
        host_delay=st.sampled_from([0, 2]),
        min_delay=st.sampled_from([0, 1]),
    )
    def start(self, **settings):
        self.config = CrawlConfig(**settings)
        self.frontier = Frontier(self.config, lambda ticket, now: True)
        self.now, self.count = 0.0, 0
        self.queued, self.flying = {}, []  # queued: each ticket with the time that it may start
        self.last, self.held = dict.fromkeys("abc", -math.inf), dict.fromkeys("abc", -math.inf)

    def may_start(self, now):
        config = self.config
        if len(self.flying) >= config.concurrency or now < max(self.last.values()) + config.min_delay:
            return []
        return [
            ticket
            for ticket, at in self.queued.items()
            if self.busy(ticket) < config.per_host
            and now >= max(at, self.held[ticket.job.host], self.last[ticket.job.host] + config.host_delay)
        ]

    def busy(self, ticket):
        return sum(other.host is ticket.host for other in self.flying)

    @rule(name=hosts, priority=st.integers(0, 2), wait=st.sampled_from([0, 0, 3]))
    def add(self, name, priority, wait):
        self.count += 1
        host = self.frontier.host(name)
        ticket = host.live[self.count] = Ticket(
            QueuedRequest("", name, "", priority=priority, id=self.count), host
        )
        self.queued[ticket] = self.now + wait
        self.frontier.put(ticket, self.now + wait, self.now)

    @rule()
    def take(self):
        candidates = self.may_start(self.now)
        best = min(candidates, key=lambda t: (-t.job.priority, self.busy(t), t.job.id), default=None)
        assert self.frontier.take(self.now) is best
        if best is None:
            wake = self.frontier.next_time(self.now)
            assert wake > self.now
            assert not self.may_start(min(wake, 1e9) - 0.01), "it would sleep through a start"
        else:
            del self.queued[best]
            self.flying.append(best)
            self.last[best.job.host] = self.now
            self.frontier.sent(best, self.now)

    @precondition(lambda self: self.flying)
    @rule(which=st.integers(0, 9), again=st.sampled_from([None, 0, 4]))
    def finish(self, which, again):
        ticket = self.flying.pop(which % len(self.flying))
        self.frontier.fetched(ticket)
        self.frontier.leave_pool()
        if again is not None:
            self.queued[ticket] = self.now + again
            self.frontier.put(ticket, self.now + again, self.now)

    @rule(name=hosts, seconds=st.integers(1, 5))
    def retry_after(self, name, seconds):
        self.held[name] = max(self.held[name], self.now + seconds)
        self.frontier.hold_host(self.frontier.host(name), self.now + seconds)

    @rule(seconds=st.sampled_from([0.5, 1, 3]))
    def wait(self, seconds):
        self.now += seconds


TestFrontier = FrontierMachine.TestCase
