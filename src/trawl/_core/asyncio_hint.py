"""Recognising the errors that come from awaiting something of asyncio's on trio."""

from __future__ import annotations

import traceback

_HINT = (
    " Callbacks and hooks run on trio, so they cannot await what belongs to asyncio. Yield an item, and do"
    " that work where you read engine.stream() instead."
)
# What trio says of a future, and what asyncio and aiohttp say when they find no loop.
_MESSAGES = (
    "trio.run received unrecognized yield message",
    "no running event loop",
    "There is no current event loop",
    "should be used inside a task",
)
# asyncio's locks and queues, and anyio's for asyncio, may also fail on None where they expect a loop.
_ASYNCIO_MODULES = ("asyncio.", "anyio._backends._asyncio")


def asyncio_hint(error: BaseException) -> str:
    """Sentences to append to the error's message, after a space. It is empty unless asyncio is the cause."""
    seen: set[int] = set()
    pending = [error]
    while pending:
        if id(current := pending.pop()) in seen:
            continue
        seen.add(id(current))
        if _is_from_asyncio(current):
            return _HINT
        pending += filter(None, [current.__cause__])
        if isinstance(current, BaseExceptionGroup):
            pending += current.exceptions
    return ""


def _is_from_asyncio(error: BaseException) -> bool:
    if not isinstance(error, RuntimeError | TypeError | AttributeError):
        return False
    if any(message in str(error) for message in _MESSAGES):
        return True
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return bool(modules) and modules[-1].startswith(_ASYNCIO_MODULES)
