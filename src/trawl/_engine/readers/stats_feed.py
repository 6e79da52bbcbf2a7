"""Giving a crawl's statistics to the `on_stats` hooks."""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence

import trio

from ..._core.results import Stats
from ..._core.wakeup import Wakeup
from ..._handler.extension import Hook, call_hook

_SECONDS_APART = 1.0

log = logging.getLogger("trawl")


class StatsFeed:
    """A hook that raises is logged once and does not end the crawl, which is worth more than its metrics."""

    def __init__(self, hooks: Sequence[Hook], stats: Stats) -> None:
        self._hooks = hooks
        self._stats = stats
        self._changed = Wakeup()
        self._has_failed: set[int] = set()

    def changed(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        """Call the hooks after each change, until cancelled."""
        while self._hooks:
            await self._changed.wait()
            await self.feed()
            await trio.sleep(_SECONDS_APART)

    async def feed(self) -> None:
        for position, hook in enumerate(self._hooks):
            try:
                # A hook may keep what it is given, to see later how far the figures have moved.
                await call_hook(hook, copy.deepcopy(self._stats))
            except Exception:
                if position not in self._has_failed:
                    self._has_failed.add(position)
                    log.exception("on_stats raised. The crawl goes on.")
