"""Running blocking work off trio's thread."""

from __future__ import annotations

import functools
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar, TypeVarTuple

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
        self._turn = trio.Lock()
        self._waiting: list[_Call] = []

    async def run(self, function: Callable[[*Ts], T], *arguments: *Ts) -> T:
        self._waiting.append(call := _Call(functools.partial(function, *arguments)))
        async with self._turn:
            if not call.result.done():
                await self._thread.run(self._run_all)
        result: T = call.result.result()
        return result

    def _run_all(self) -> None:
        while self._waiting:
            call = self._waiting.pop(0)
            try:
                call.result.set_result(call.function())
            except Exception as error:
                call.result.set_exception(error)


@attrs.frozen
class _Call:
    function: Callable[[], Any]
    result: Future[Any] = attrs.Factory(Future)
