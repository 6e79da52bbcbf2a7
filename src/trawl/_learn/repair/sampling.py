"""Choosing the pages of a sample crawl, which is far smaller than the crawl that it stands for."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._core.request import Request
from ..site import request_key
from .baseline import Baseline

_PAGES_PER_CALLBACK = 30
_LISTINGS_PER_CALLBACK = 12  # Pages that lead to others would otherwise use up the limit.
_AT_ONCE = 6


class Sample(NamedTuple):
    """What makes a page worth a visit."""

    baseline: Baseline
    troubled: Sequence[Request] = ()  # The bad crawl went wrong on these, so they are always visited.


class Queue:
    """Listings come first, so that the items' pages can be chosen from all that they link to."""

    def __init__(self, callback_of: Callable[[Request], str], sample: Sample) -> None:
        self.passed_over: list[Request] = []
        self._callback_of = callback_of
        self._sample = sample
        self._troubled = {request_key(each): each for each in sample.troubled}
        self._waiting: list[tuple[tuple[int, int], Request]] = []
        self._seen: set[str] = set()
        self._visits = Counter[str]()
        self._listings = Counter[str]()

    def is_new(self, request: Request) -> bool:
        """It is not new the next time."""
        key = request_key(request)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def add(self, requests: Sequence[Request], by_callback: str | None = None) -> None:
        new = list(filter(self.is_new, requests))
        self._waiting += [(self._order(each), each) for each in new]
        if new and by_callback is not None:
            self._listings[by_callback] += 1

    def take(self) -> list[Request]:
        """The next pages to visit at once. It is empty at the end."""
        self._waiting.sort(key=lambda each: (self._turn(each[1]), each[0]), reverse=True)
        batch: list[Request] = []
        while self._waiting and len(batch) < _AT_ONCE:
            if batch and self._callback_of(self._waiting[-1][1]) != self._callback_of(batch[0]):
                break
            _, request = self._waiting.pop()
            (batch if self._admit(request) else self.passed_over).append(request)
        if batch:
            return batch
        # The crawl has not come to these by itself, since they lie deeper than it goes.
        deep = [each for each in self._troubled.values() if self.is_new(each)]
        self._troubled.clear()
        return deep

    def _admit(self, request: Request) -> bool:
        if self._troubled.pop(request_key(request), None) is not None:
            return True
        name = self._callback_of(request)
        has_room = self._visits[name] < _PAGES_PER_CALLBACK and self._listings[name] < _LISTINGS_PER_CALLBACK
        self._visits[name] += has_room
        return has_room

    def _turn(self, request: Request) -> int:
        name = self._callback_of(request)
        if self._listings[name]:
            return 0
        return 2 if self._visits[name] else 1

    def _order(self, request: Request) -> tuple[int, int]:
        """Old items with rare fields, then other old items, and then new ones. A hash spreads each choice."""
        baseline = self._sample.baseline
        item = baseline.at(request.url)
        rank = 2 if item is None else 0 if item in baseline.witnesses else 1
        return rank, zlib.crc32(request.url.partition("//")[2].partition("/")[2].encode())
