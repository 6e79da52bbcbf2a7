"""Running blocking work off trio's thread."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple, cast

import attrs
import trio

T = TypeVar("T")
Ts = TypeVarTuple("Ts")


def has_mock_clock() -> bool:
    """Such a clock jumps ahead whenever trio's thread is idle, so no work may be done elsewhere."""
    # The class is in trio.testing, which is slow to import.
    return hasattr(trio.lowlevel.current_clock(), "autojump_threshold")


class Threads:
    """A few threads of a crawl's own, so that it never queues behind the program's other work."""

    def __init__(self, count: int) -> None:
        self._limiter = trio.CapacityLimiter(count)
        self._inline = has_mock_clock()

    async def run(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        if self._inline:
            await trio.lowlevel.checkpoint()
            return function(*arguments)
        return await trio.to_thread.run_sync(function, *arguments, limiter=self._limiter)


class BatchedThread:
    """One thread for many short calls. Those that wait share one trip to it, which costs more than a call."""

    def __init__(self) -> None:
        self._thread = Threads(1)
        self._next: _Batch | None = None

    async def run(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        is_first = self._next is None
        batch = self._next = self._next or _Batch()
        position = len(batch.calls)
        batch.calls.append(functools.partial(function, *arguments))
        if is_first:
            # The others depend on this task, so it must not be cancelled.
            with trio.CancelScope(shield=True):
                await trio.lowlevel.checkpoint()
                self._next = None
                try:
                    await self._thread.run(batch.run)
                finally:
                    batch.done.set()
        else:
            await batch.done.wait()
        result, error = batch.outcomes[position]
        if error is not None:
            raise error
        return cast(T, result)


@attrs.frozen
class _Batch:
    """The calls of one trip, and the result or the error of each."""

    calls: list[Callable[[], object]] = attrs.Factory(list)
    outcomes: list[tuple[object, Exception | None]] = attrs.Factory(list)
    done: trio.Event = attrs.Factory(trio.Event)

    def run(self) -> None:
        for call in self.calls:
            try:
                self.outcomes.append((call(), None))
            except Exception as error:
                self.outcomes.append((None, error))
