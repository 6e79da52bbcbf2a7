"""The reader's end of a stream, for a program on trio."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

import trio

from ..readers.item_stream import ItemStream


class RunStream(ItemStream):
    """An `ItemStream` that also lets its reader stop the crawl, and wait for it to end.

    `crawl_started` and `crawl_ended` are called on the crawl's thread, and the others by the reader.
    """

    def __init__(self, *, raw: bool) -> None:
        super().__init__(raw=raw)
        self._token: trio.lowlevel.TrioToken | None = None
        self._stop_crawl: Callable[[], None] = lambda: None
        self._ended = trio.Event()
        self.has_ended = False

    def crawl_started(self, stop: Callable[[], None]) -> None:
        self._stop_crawl = stop
        self._token = trio.lowlevel.current_trio_token()

    def crawl_ended(self, error: BaseException | None) -> None:
        """The crawl has unlocked its directory. On trio, the nursery is what gives `error` to the reader."""
        self.has_ended = True
        self._ended.set()

    async def wait_until_ended(self) -> None:
        await self._ended.wait()

    def stop(self) -> None:
        self._stop_crawl()

    def stop_soon(self) -> None:
        """It is safe to call this from a finaliser or from another thread."""
        self._call_on_trio(self._stop_crawl)

    def _call_on_trio(self, function: Callable[[], None]) -> None:
        if self._token is not None:
            with contextlib.suppress(trio.RunFinishedError):
                self._token.run_sync_soon(function, idempotent=True)
