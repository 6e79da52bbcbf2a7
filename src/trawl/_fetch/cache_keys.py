"""The names under which the dev cache keeps responses."""

from __future__ import annotations

import weakref
from collections import Counter

from .._core.records.queued import QueuedRequest


class CacheKeys:
    """Gives a request the same key in every run, and different keys to requests whose answers differ."""

    def __init__(self) -> None:
        self._repeats: Counter[tuple[str, int]] = Counter()
        self._given: weakref.WeakKeyDictionary[QueuedRequest, str] = weakref.WeakKeyDictionary()

    def key_for(self, request: QueuedRequest) -> str:
        if (key := self._given.get(request)) is None:
            key = self._given[request] = self._new_key(request)
        return key

    def _new_key(self, request: QueuedRequest) -> str:
        details = request.details
        key = details.key(request.url)
        # A page that sets a cookie and redirects to itself has two answers.
        if visits := details.redirected_from.count(request.url):
            key += f"-{visits}"
        # So may a URL that is requested again with dont_filter. Its repeats differ in depth or in order.
        if details.dont_filter:
            repeat = self._repeats[key, request.depth]
            self._repeats[key, request.depth] += 1
            if request.depth or repeat:
                key += f"-depth{request.depth}-{repeat}"
        return key
