"""Waking a task that waits for "something has changed"."""

from __future__ import annotations

import math

import trio


class Bell:
    """Many rings before a wait count as one, and none is missed."""

    def __init__(self) -> None:
        self._lot = trio.lowlevel.ParkingLot()
        self._rung = False

    def ring(self) -> None:
        if not self._rung:
            self._rung = True
            self._lot.unpark_all()

    async def wait(self, until: float = math.inf) -> None:
        if self._rung:
            await trio.lowlevel.checkpoint()
        elif until == math.inf:
            await self._lot.park()
        else:
            with trio.move_on_at(until):
                await self._lot.park()
        self._rung = False
