"""Choosing where the handler runs."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import Any, Protocol

from .._fetch.attempt import Attempt
from .._fetch.trust import TrustedOrigins
from .._handler.builder import ExtraFetch
from .._handler.processor import PageProcessor, request_factory
from .._handler.protocols import Handler
from .._store.protocol import PageResult


class Processor(Protocol):
    """Something that runs the handler. The methods are described in `PageProcessor`."""

    def process(self, attempt: Attempt) -> Coroutine[Any, Any, PageResult]: ...

    def committed(self, results: Iterable[PageResult]) -> None: ...


@contextlib.asynccontextmanager
async def open_processor(
    handler: Handler,
    origins: TrustedOrigins,
    rendering_sessions: frozenset[str],
    fetch: ExtraFetch,
    *,
    keeps_items: bool,
) -> AsyncIterator[Processor]:
    """`keeps_items` says that a stream needs the items as they were yielded, and not only their JSON."""
    yield PageProcessor(handler, request_factory(handler, origins, rendering_sessions), fetch)
