"""Waking a task that waits for something to change."""

from __future__ import annotations

import math

import trio


class Wakeup:
    """An event that resets itself, for one waiting task.

    Several calls of `set` before a `wait` count as one, and a call made while nobody waits is not lost.
    """

    def __init__(self) -> None:
        self._lot = trio.lowlevel.ParkingLot()
        self._is_set = False

    def set(self) -> None:
        if not self._is_set:
            self._is_set = True
            self._lot.unpark_all()

    async def wait(self, until: float = math.inf) -> None:
        """Return when `set` is called, or when trio's clock reaches `until`."""
        if self._is_set:
            await trio.lowlevel.checkpoint()
        elif until == math.inf:
            await self._lot.park()
        else:
            with trio.move_on_at(until):
                await self._lot.park()
        self._is_set = False
