"""Pausing a run, with cancel scopes."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Awaitable, Callable

import trio

from .._core.messages import NOTICE
from .._core.urls import mask_secrets

log = logging.getLogger("trawl")


class PauseControl:
    """The cancel scopes of a run.

    The first request to pause cancels `intake`, so that no new page starts. The second cancels `in_flight`
    as well, which abandons the pages that have started, and ends any wait for a slow hook. The committer is
    outside all of them.
    """

    def __init__(self) -> None:
        self.intake = trio.CancelScope()
        self.in_flight = trio.CancelScope()
        self._hook_wait = trio.CancelScope()
        self.times_asked = 0
        self.login_error: str | None = None
        # It is awaited at max_time, and may put the pause off.
        self.overtime: Callable[[], Awaitable[None]] | None = None
        self._token = trio.lowlevel.current_trio_token()

    def request_pause(self) -> None:
        """It is safe to call this from a signal handler or from another thread."""
        self.times_asked += 1
        with contextlib.suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._cancel)

    def until_second_request(self) -> trio.CancelScope:
        """A scope in which to wait for a hook."""
        self._hook_wait = trio.CancelScope()
        if self.times_asked > 1:
            self._hook_wait.cancel()
        return self._hook_wait

    async def pause_after(self, max_time: float) -> None:
        await trio.sleep(max_time)
        if self.overtime is not None and not self.intake.cancel_called:
            await self.overtime()
        if not self.times_asked and not self.intake.cancel_called:
            log.log(NOTICE, "The run has reached max_time, so it pauses.")
            self.request_pause()

    def give_up_login(self, error: str) -> None:
        if self.login_error is None:
            self.login_error = mask_secrets(error)
            log.error("The crawl is paused: %s", self.login_error)
            self.times_asked = max(self.times_asked, 1)
            self._cancel()

    def end(self) -> None:
        """Stop at once, because the crawl needs no more pages."""
        self.intake.cancel()
        self.in_flight.cancel()

    def _cancel(self) -> None:
        self.intake.cancel()
        if self.times_asked > 1:
            self.in_flight.cancel()
            self._hook_wait.cancel()
