"""Waiting until a page has stopped loading and changing."""

from __future__ import annotations

from typing import Any

import attrs
import trio

from . import scripts
from .requests import domain_of
from .tab import Tab
from .thread import BrowserThread
from .traffic import Traffic

_QUIET_SECONDS = 0.5
_BRIEF_QUIET_SECONDS = 0.1
_LIMIT_SECONDS = 10.0
_RESTLESS_LIMIT_SECONDS = 1.0
# This is for what the page may never get: a style sheet, or the rest of a page that has content already.
_PATIENCE_SECONDS = 5.0
_ENOUGH_CHARACTERS = 150
_ENOUGH_IMAGES = 3  # A splash screen has a logo or two.


@attrs.frozen
class Progress:
    """What a page and its frames show of how far they have come."""

    text: int = _ENOUGH_CHARACTERS  # characters of content, without headings and menus
    images: int = 0  # They are counted only where there is no text.
    says_loading: bool = False  # in words, or with aria-busy
    has_spinner: bool = False
    is_awaited: bool = False  # One of these signs has not yet been waited for in vain.

    @classmethod
    def of_all(cls, reports: list[dict[str, Any]]) -> Progress:
        flags = ("says_loading", "has_spinner", "is_awaited")
        text, images = (sum(report[name] for report in reports) for name in ("text", "images"))
        return cls(text, images, **{name: any(report[name] for report in reports) for name in flags})

    @property
    def lacks_content(self) -> bool:
        if self.says_loading:
            return self.text < _ENOUGH_CHARACTERS
        return self.text == 0 and (self.has_spinner or not self.images)

    @property
    def shows_loading(self) -> bool:
        return self.says_loading or self.has_spinner

    @property
    def is_placeholder(self) -> bool:
        """Whether the page is little more than a sign of loading. A gallery may end in one and be whole."""
        return self.shows_loading and self.lacks_content and self.images < _ENOUGH_IMAGES


class Settling:
    """A page has settled when, for a moment, no request is in flight and no element or text changes.

    It must also not say that it is still loading.
    """

    def __init__(self, thread: BrowserThread, tab: Tab, traffic: Traffic, url: str, timeout: float) -> None:
        self.progress = Progress()  # as it was after the latest wait
        self._thread = thread
        self._tab = tab
        self._traffic = traffic
        self._url = url
        self._timeout = timeout
        self._limit = min(_LIMIT_SECONDS, timeout / 2)
        self._patience = min(_PATIENCE_SECONDS, timeout / 2)
        self._load_start = trio.current_time()

    async def after_load(self) -> bool:
        """Wait for the page to settle for the first time. Returns whether it did so within the limit."""
        if await self._settle(_QUIET_SECONDS, self._load_start):
            return True
        # A page that never settles, such as one with a ticker, must not cost the limit after each action.
        self._limit = min(self._limit, _RESTLESS_LIMIT_SECONDS)
        return False

    async def fully(self) -> None:
        """Wait before concluding that nothing more will happen."""
        await self._settle(_QUIET_SECONDS, trio.current_time())

    async def briefly(self) -> None:
        """Wait for the immediate effects of an action."""
        await self._settle(_BRIEF_QUIET_SECONDS, trio.current_time())

    async def until_idle(self) -> None:
        """Wait only for the requests that are in flight."""
        with trio.move_on_after(self._limit):
            await self._traffic.wait_until_idle()

    async def until_readable(self) -> None:
        """For a page that need not settle: wait for its frames, and for the style sheets that hide text."""
        with trio.move_on_after(self._patience):
            await self._thread.call(self._tab.evaluate, scripts.UNTIL_STYLED)
        with trio.move_on_after(self._limit):
            if await self._thread.call(self._tab.evaluate, scripts.HAS_OWN_FRAMES, domain_of(self._url)):
                await self.fully()

    async def _settle(self, seconds: float, start: float) -> bool:
        """Returns whether the page became quiet."""
        deadline = start + self._timeout
        is_quiet = await self._become_quiet(seconds, start + self._limit)
        while await self._is_unfinished():
            if not self.progress.lacks_content:
                deadline = min(deadline, trio.current_time() + self._patience)
            with trio.move_on_at(deadline) as scope:
                await trio.lowlevel.checkpoint()
                if self.progress.is_awaited:
                    await self._everywhere(scripts.UNTIL_LOADING_ENDS)
                else:
                    await self._traffic.wait_until_idle()
            if scope.cancelled_caught:
                await self._give_up()
                break
            is_quiet = await self._become_quiet(seconds, min(deadline, trio.current_time() + self._limit))
        return is_quiet

    async def _is_unfinished(self) -> bool:
        self.progress = Progress()
        with trio.move_on_after(self._patience):  # A page whose script never ends does not answer.
            self.progress = Progress.of_all(await self._everywhere(scripts.PROGRESS))
        return self.progress.is_awaited or (self.progress.lacks_content and self._traffic.faults.awaits_data)

    async def _give_up(self) -> None:
        with trio.move_on_after(self._patience):
            await self._everywhere(scripts.GIVE_UP_LOADING)

    async def _become_quiet(self, seconds: float, deadline: float) -> bool:
        with trio.move_on_at(deadline):
            while True:
                await self._traffic.wait_until_idle()
                started = self._traffic.started
                await self._everywhere(scripts.QUIET, seconds * 1000)
                if started == self._traffic.started:
                    return True
        return False

    async def _everywhere(self, script: str, *arguments: object) -> list[Any]:
        return await self._thread.call(self._tab.frames.evaluate_everywhere, script, *arguments)
