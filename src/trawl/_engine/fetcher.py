"""One fetch for a ticket, with what it teaches about the host."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable

import trio

from .._core import urls
from .._core.config import CrawlConfig
from .._core.errors import FetchError
from .._core.headers import Headers
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse
from .frontier import Frontier
from .hosts import Ticket
from .rules import REDIRECTS, retry_after


class Fetcher:
    def __init__(
        self, client: Client, frontier: Frontier, config: CrawlConfig, wake: Callable[[], None]
    ) -> None:
        self.client = client
        self.frontier = frontier
        self.config = config
        self.wake = wake  # the dispatcher
        self.tally: dict[str, float] = defaultdict(int)  # since the last commit

    async def fetch(self, ticket: Ticket, call: HttpRequest) -> HttpResponse:
        frontier, host, started = self.frontier, ticket.host, trio.current_time()
        call.on_sent = functools.partial(self._sent, ticket) if host.delay or self.config.min_delay else None
        page = ticket.errand is None
        self.tally["requests"] += page
        try:
            reply = await self.client.fetch(call)
        except FetchError:
            if page:
                frontier.observe(host, trio.current_time() - started, None)
            raise
        finally:
            frontier.fetched(ticket)
            self.wake()
        if page:
            self.tally[f"status:{reply.status}"] += 1
            self.tally["bytes"] += reply.size
            frontier.observe(host, reply.elapsed, reply.status)
        if reply.status >= 400 and (wait := retry_after(reply.headers)):
            frontier.hold_host(host, trio.current_time() + wait)
        return reply

    def _sent(self, ticket: Ticket) -> None:
        self.frontier.sent(ticket, trio.current_time())
        self.wake()


def redirect_target(url: str, status: int, headers: Headers) -> str | None:
    if status not in REDIRECTS or not (written := set(filter(None, headers.get_list("location")))):
        return None
    if len(written) > 1:
        raise FetchError("redirect", "The response gives two different values of Location.")
    location = urls.from_header(written.pop())
    if (target := urls.resolve(location, url)) is None:
        raise FetchError(
            "redirect", f"It redirects to {urls.shown(location)!r}, which is not an http(s) URL."
        )
    return urls.bare(target)
