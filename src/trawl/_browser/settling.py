"""Waiting until a page has stopped loading and changing."""

from __future__ import annotations

import trio

from . import scripts
from .tab import Tab
from .thread import BrowserThread
from .traffic import Traffic

_QUIET_SECONDS = 0.5
_BRIEF_QUIET_SECONDS = 0.1
_LIMIT_SECONDS = 10.0
_RESTLESS_LIMIT_SECONDS = 1.0
_STYLE_LIMIT_SECONDS = 5.0


class Settling:
    """A page has settled when, for a moment, no request is in flight and no element or text changes."""

    def __init__(self, thread: BrowserThread, tab: Tab, traffic: Traffic, timeout: float) -> None:
        self._thread = thread
        self._tab = tab
        self._traffic = traffic
        self._limit = min(_LIMIT_SECONDS, timeout / 2)
        self._load_deadline = trio.current_time() + self._limit

    async def after_load(self) -> bool:
        """Wait for the page to settle for the first time. Returns whether it did so within the limit."""
        with trio.move_on_at(self._load_deadline):
            await self._quiet_for(_QUIET_SECONDS)
            return True
        # A page that never settles, such as one with a ticker, must not cost the limit after each action.
        self._limit = min(self._limit, _RESTLESS_LIMIT_SECONDS)
        return False

    async def fully(self) -> None:
        """Wait before concluding that nothing more will happen."""
        with trio.move_on_after(self._limit):
            await self._quiet_for(_QUIET_SECONDS)

    async def briefly(self) -> None:
        """Wait for the immediate effects of an action."""
        with trio.move_on_after(self._limit):
            await self._quiet_for(_BRIEF_QUIET_SECONDS)

    async def until_styled(self) -> None:
        """Wait for the style sheets, since they decide which text is shown."""
        with trio.move_on_after(min(self._limit, _STYLE_LIMIT_SECONDS)):
            await self._thread.call(self._tab.evaluate, scripts.UNTIL_STYLED)

    async def _quiet_for(self, seconds: float) -> None:
        while True:
            await self._traffic.wait_until_idle()
            started = self._traffic.started
            await self._thread.call(self._tab.evaluate, scripts.QUIET, seconds * 1000)
            if started == self._traffic.started:
                return
