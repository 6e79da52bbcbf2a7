"""Keeping a spider whose data leads to other start requests from resuming this spider's crawl."""

from __future__ import annotations

import contextlib
import logging

from ..._core.errors import StateError
from ..._core.records.queued import QueuedRequest
from ..._handler.handler import Handler
from ..._handler.requests import RequestFactory
from .base import CrawlStorage

_COMPARED = 100
_MOST_READ = 100 * _COMPARED  # Start requests that are duplicates or out of scope were not stored.

log = logging.getLogger("trawl")


async def check_start_requests(handler: Handler, factory: RequestFactory, storage: CrawlStorage) -> None:
    """Refuse to resume if the spider's plain data has changed and leads to other start requests.

    Data alone proves nothing, since it may be a corrected password or the time at which the spider was made.
    """
    given, before = handler.spec.attributes, storage.notes.attributes
    if given is None or before is None or given == before:
        return
    names = ", ".join(sorted(name for name in {*before, *given} if before.get(name) != given.get(name)))
    stored = await storage.first_start_requests(_COMPARED)
    expected = [_essence(each) for each in stored if not each.details.once]
    # If these are all that the crawl has, one more is read, since there must be none.
    all_stored = storage.notes.seeded and len(stored) < _COMPARED
    try:
        found = await _first_start_requests(handler, factory, len(expected) + all_stored)
    except Exception:  # They may need something that only a login sets. A real fault will show again later.
        log.debug("The start requests could not be read for comparison.", exc_info=True)
        found = expected
    if found != expected:
        raise StateError(
            f"{storage.store.db.name} holds an unfinished crawl with other arguments ({names}) "
            "and other start requests. Carry on with that one, give this one another name or directory, "
            "or pass --fresh to discard that one."
        )


async def _first_start_requests(handler: Handler, factory: RequestFactory, count: int) -> list[object]:
    found: dict[str, object] = {}
    position = 0
    async with contextlib.aclosing(handler.start_requests()) as requests:
        while len(found) < count and position < _MOST_READ and (request := await anext(requests, None)):
            queued = factory.start_request(request, position)
            position += 1
            # Whether a `once` request was stored depends on earlier crawls, so those are not compared.
            if isinstance(queued, QueuedRequest) and not queued.details.once:
                found.setdefault(queued.key, _essence(queued))
    return list(found.values())


def _essence(request: QueuedRequest) -> object:
    """What decides a start request's results. Headers and credentials only decide whether it is let in."""
    details = request.details
    return request.url, details.method, details.body, details.callback, details.meta, details.cb_kwargs
