"""All that differs between a caller on trio and a caller on asyncio.

A crawl always runs on trio: in the caller's own loop if that is trio, and otherwise in a thread. The parts
for asyncio are imported only when they are needed, since asyncio is slow to import.
"""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol, TypeVar

import trio

from ..exceptions import without_exception_group
from .run_stream import RunStream

T = TypeVar("T")


class Nursery(Protocol):
    """Starts crawls that end before its block does."""

    async def start(self, function: Callable[..., Awaitable[None]], /) -> object:
        """As `trio.Nursery.start`."""


async def run_on_trio(function: Callable[[], Awaitable[T]]) -> T:
    if trio.lowlevel.in_trio_task():
        return await function()
    from .trio_thread import run_in_trio_thread

    return await run_in_trio_thread(function)


def open_nursery() -> contextlib.AbstractAsyncContextManager[Nursery]:
    """A lone exception leaves the block without a group around it."""
    if trio.lowlevel.in_trio_task():
        return _trio_nursery()
    from .trio_thread import ThreadNursery

    return ThreadNursery.opened()


def new_stream(*, raw: bool) -> RunStream:
    if trio.lowlevel.in_trio_task():
        return RunStream(raw=raw)
    from .asyncio_stream import AsyncioRunStream

    return AsyncioRunStream(raw=raw)


@contextlib.asynccontextmanager
async def _trio_nursery() -> AsyncIterator[Nursery]:
    with without_exception_group(deep=False):
        async with trio.open_nursery() as nursery:
            yield nursery
