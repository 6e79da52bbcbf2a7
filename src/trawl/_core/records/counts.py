"""A crawl's counters. They are committed with the pages that they count, so they are exact across kills."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import Any

import attrs

from ..results import Stats


class Count(enum.StrEnum):
    """The plain counters. Each value is the key under which the counter is stored."""

    PAGES = "pages"
    REQUESTS = "requests"
    RETRIES = "retries"
    BYTES = "bytes"
    ITEMS = "items"
    DROPPED = "dropped"
    OFFSITE = "offsite"
    ROBOTS_DENIED = "robots_denied"
    BLOCKED = "blocked"
    CACHE_HITS = "cache_hits"
    LOGINS = "logins"
    PENDING = "pending"
    CAPPED = "capped"  # requests that max_pages kept out
    STARTS = "starts"  # start pages that were fetched
    GUEST_STARTS = "guest_starts"  # those of them that redirects have led to where the login is not sent
    GAPS = "gaps"  # failures that may hide other pages
    FAILED_GAPS = "failed_gaps"  # the gaps that come from failed pages, which a retry takes back
    HOOK_ERRORS = "hook_errors"
    GAVE_UP = "gave_up"  # pages that failed because patience with their host ran out
    SEEN_ITEMS = "seen_items"  # the items that were given, and those left out for being unchanged
    DUPLICATE_ITEMS = "duplicate_items"  # items left out because their key had been seen in this crawl
    ALREADY_FETCHED = "already_fetched"  # `once` requests that an earlier crawl has made
    ONCE_ITEMS = "once_items"  # the items and files that those requests gave then
    WAITING_ITEMS = "waiting_items"  # items that wait for the end of the crawl, which decides on them
    DEAD_ENDS = "dead_ends"  # pages that were read, and gave neither a link nor an item of the user's own
    SITEMAPS = "sitemaps"  # those that were read
    FILES = "files"  # downloads and screenshots
    REMOVED = "removed"  # items of the last good crawl that are gone


_ELAPSED = "elapsed"
_COUNTS_IN_STATS = [count for count in Count if count in attrs.fields_dict(Stats)]


class _Field:
    """A plain counter as a read-only attribute of `Counts`."""

    def __init__(self, count: Count) -> None:
        self._key = count.value

    def __get__(self, counts: Counts, owner: type | None = None) -> int:
        return int(counts._values.get(self._key, 0))


class Counts:
    """The counters of one page, one commit or a whole crawl.

    Only the counters that were touched take room. The attributes that are dicts give copies, so use the
    `add` methods to change them.
    """

    __slots__ = ("_values",)

    pages = _Field(Count.PAGES)
    items = _Field(Count.ITEMS)
    dropped = _Field(Count.DROPPED)
    offsite = _Field(Count.OFFSITE)
    pending = _Field(Count.PENDING)
    capped = _Field(Count.CAPPED)
    starts = _Field(Count.STARTS)
    guest_starts = _Field(Count.GUEST_STARTS)
    gaps = _Field(Count.GAPS)
    failed_gaps = _Field(Count.FAILED_GAPS)
    hook_errors = _Field(Count.HOOK_ERRORS)
    gave_up = _Field(Count.GAVE_UP)
    already_fetched = _Field(Count.ALREADY_FETCHED)
    seen_items = _Field(Count.SEEN_ITEMS)
    duplicate_items = _Field(Count.DUPLICATE_ITEMS)
    once_items = _Field(Count.ONCE_ITEMS)
    waiting_items = _Field(Count.WAITING_ITEMS)
    dead_ends = _Field(Count.DEAD_ENDS)
    sitemaps = _Field(Count.SITEMAPS)
    files = _Field(Count.FILES)
    removed = _Field(Count.REMOVED)

    def __init__(self, stored: Mapping[Any, float] | None = None) -> None:
        """`stored` is what `stored()` gave, or a mapping such as `{Count.PAGES: 1}`."""
        self._values: dict[str, Any] = dict(stored) if stored else {}

    @property
    def elapsed(self) -> float:
        """The seconds that the crawl has run for."""
        return float(self._values.get(_ELAPSED, 0))

    @elapsed.setter
    def elapsed(self, seconds: float) -> None:
        self._values[_ELAPSED] = seconds

    @property
    def statuses(self) -> dict[int, int]:
        """Responses by their HTTP status."""
        return {int(status): n for status, n in self._group("status:").items()}

    @property
    def failures(self) -> dict[str, int]:
        """Failed pages by their cause."""
        return {cause: n for cause, n in self._group("failure:").items() if n}

    @property
    def changes(self) -> dict[str, int]:
        """Pages or items by how they differ from the last good crawl, such as "new"."""
        return self._group("change:")

    @property
    def counters(self) -> dict[str, int | float]:
        """The spider's own counters. The store keeps them apart, so the counts of a crawl lack them."""
        return self._group("counter:")

    @property
    def events(self) -> dict[str, int]:
        """Further counts for the summary, such as "rendered"."""
        return self._group("event:")

    @property
    def filled(self) -> dict[str, int]:
        """For each field of the items, in how many of the `seen_items` it is not empty."""
        return self._group("filled:")

    @property
    def found(self) -> int:
        """How many items the crawl has come across, given or not. If it saves more files, those count."""
        compared = sum(self.changes.get(change, 0) for change in ("new", "changed", "unchanged"))
        items = (compared + self.waiting_items) or self.seen_items
        return max(items, self.files) + self.once_items

    def has_field(self, name: str) -> bool:
        return f"filled:{name}" in self._values

    def _group(self, prefix: str) -> dict[str, Any]:
        return {key[len(prefix) :]: n for key, n in self._values.items() if key.startswith(prefix)}

    def add(self, count: Count, n: int = 1) -> None:
        self._values[count] = self._values.get(count, 0) + n

    def add_status(self, status: int) -> None:
        self._add(f"status:{status}", 1)

    def add_failure(self, cause: str, n: int = 1) -> None:
        """The store calls this itself for each failed page that it keeps."""
        self._add(f"failure:{cause}", n)

    def add_change(self, name: str, n: int = 1) -> None:
        self._add(f"change:{name}", n)

    def add_counter(self, name: str, n: int | float) -> None:
        self._add(f"counter:{name}", n)

    def take_counters(self) -> dict[str, int | float]:
        """Remove the spider's own counters, and return them."""
        counters = self.counters
        for name in counters:
            del self._values[f"counter:{name}"]
        return counters

    def add_event(self, name: str, n: int = 1) -> None:
        self._add(f"event:{name}", n)

    def add_filled(self, field: str, n: int) -> None:
        self._add(f"filled:{field}", n)

    def _add(self, key: str, n: int | float) -> None:
        self._values[key] = self._values.get(key, 0) + n

    def merge(self, other: Counts) -> None:
        """Add `other` to these counts."""
        values = self._values
        for key, n in other._values.items():
            # Workers run side by side, and each one's clock starts at the crawl's elapsed time when it joins.
            values[key] = max(values.get(key, 0), n) if key == _ELAPSED else values.get(key, 0) + n

    def copy(self) -> Counts:
        return Counts(self._values)

    def stored(self) -> dict[str, float]:
        """The JSON form, in which "status:404" stands for `statuses[404]`."""
        return dict(self._values)

    def fill(self, stats: Stats) -> Stats:
        """Bring `stats` up to date with these counts, and return it."""
        for count in _COUNTS_IN_STATS:
            setattr(stats, count, self._values.get(count, 0))
        stats.elapsed, stats.statuses, stats.failures = self.elapsed, self.statuses, self.failures
        stats.counters.update(self.counters)
        return stats

    def __bool__(self) -> bool:
        return bool(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Counts) and self._values == other._values

    def __reduce__(self) -> tuple[Any, ...]:
        return Counts, ({str(key): n for key, n in self._values.items()},)

    def __repr__(self) -> str:
        return f"Counts({ {str(key): n for key, n in self._values.items()} })"
