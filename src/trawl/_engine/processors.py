"""Choosing where the handler runs."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, Protocol

import trio

from .._core.records.queued import PageResult
from .._fetch.attempt import Attempt
from .._fetch.trust import TrustedOrigins
from .._handler.builder import ExtraFetch
from .._handler.handler import Handler
from .._handler.processor import PageProcessor, request_factory
from .children.main_guard import refuse_crawl_while_loading


class Processor(Protocol):
    """Something that runs the handler. The methods are described in `PageProcessor`."""

    def process(self, attempt: Attempt) -> Coroutine[Any, Any, PageResult]: ...

    def committed(self, results: Iterable[PageResult]) -> None: ...


class ChildPool(Processor, Protocol):
    """A processor of child processes. The class itself is imported only by a crawl that has children."""

    def serving(
        self,
        origins: TrustedOrigins,
        rendering_sessions: frozenset[str],
        fetch: ExtraFetch,
        *,
        keeps_items: bool,
    ) -> contextlib.AbstractContextManager[None]: ...


@contextlib.asynccontextmanager
async def start_children(handler: Handler) -> AsyncIterator[ChildPool | None]:
    """Start the child processes that the config asks for, if any.

    This comes before a run opens anything, so a handler that a child cannot rebuild is refused at no cost.
    """
    refuse_crawl_while_loading()
    config = handler.spec.config
    # A mock clock jumps ahead whenever this process is idle, so time limits would pass during a callback.
    has_mock_clock = hasattr(trio.lowlevel.current_clock(), "autojump_threshold")
    if has_mock_clock or (config.processes == 1 and config.callback_timeout is None):
        yield None
    else:
        from .children.pool import open_pool

        async with open_pool(handler) as pool:
            yield pool


@contextlib.asynccontextmanager
async def open_processor(
    handler: Handler,
    origins: TrustedOrigins,
    rendering_sessions: frozenset[str],
    fetch: ExtraFetch,
    *,
    keeps_items: bool,
    children: ChildPool | None,
) -> AsyncIterator[Processor]:
    """`keeps_items` says that a stream needs the items as they were yielded, and not only their JSON."""
    if children is None:
        yield PageProcessor(handler, request_factory(handler, origins, rendering_sessions), fetch)
    else:
        with children.serving(origins, rendering_sessions, fetch, keeps_items=keeps_items):
            yield children
