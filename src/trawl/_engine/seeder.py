"""Reading the start requests into the store."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable

import trio

from .._store.protocol import QueuedRequest, Skip
from .bell import Bell
from .committer import Committer, Seeds
from .jobs import Jobs

_AT_ONCE = 500
_READ_AHEAD = 20_000

log = logging.getLogger("trawl")


async def seed(jobs: Jobs, committer: Committer, committed: Bell, reader_lags: Callable[[], bool]) -> None:
    """A pause leaves seeding unfinished. It then starts over, and dedup drops what is queued already."""
    position = 0
    async with contextlib.aclosing(jobs.plan.seeds()) as requests:
        async for request in requests:
            found: QueuedRequest | Skip = jobs.seed(request, position)
            if isinstance(found, Skip):
                log.warning("The start URL %s is outside allowed_domains or the scope.", found.url)
            committer.submit(Seeds([found], last=False))
            if (position := position + 1) % _AT_ONCE:
                continue
            await committed.wait()
            while jobs.plan.lazy_seeds and (_far_ahead(committer) or reader_lags()):
                await committed.wait()
            if committer.receipt.out_of_pages:
                return
    if not position:
        log.warning("There is no start URL, so there is nothing to crawl.")
    committer.submit(Seeds([], last=True))
    await trio.lowlevel.checkpoint()


def _far_ahead(committer: Committer) -> bool:
    return committer.receipt.counts.get("pending", 0) >= _READ_AHEAD and not committer.receipt.idle
