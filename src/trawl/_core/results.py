"""What a crawl reports."""

from __future__ import annotations

import functools
import json
import os
import struct
import tempfile
import weakref
from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, Literal, TypeAlias, TypeVar, overload

import attrs

from .errors import Cause
from .request import Request
from .serialise import ITEMS, Record

T = TypeVar("T")
GONE = (404, 410)

Reason: TypeAlias = Literal["finished", "max_pages", "max_items", "robots", "paused", "login", "stopped"]


@attrs.frozen(slots=False)
class Failure:
    """A page that gave no result, and why."""

    url: str
    cause: Cause
    message: str
    status: int | None = None
    parent: str | None = None
    depth: int = 0
    traceback: str | None = attrs.field(default=None, repr=False)

    @functools.cached_property
    def request(self) -> Request:
        """The request that failed. It is not a field, so that the fields stay plain JSON values."""
        make = vars(self).get("_make_request")
        return Request(self.url) if make is None else make()

    def _with_request(self, make: Callable[[], Request]) -> Failure:
        """The request is made on first use, since its cb_kwargs may need the spider's classes."""
        vars(self)["_make_request"] = make
        return self


def is_gone(failure: Failure) -> bool:
    """Whether the site itself has said that there is no such page."""
    return failure.cause == "status" and failure.status in GONE


@attrs.define
class Stats:
    """The counts of a whole crawl, across pauses and kills."""

    pages: int = 0
    requests: int = 0
    retries: int = 0
    bytes: int = 0
    items: int = 0
    dropped: int = 0
    offsite: int = 0
    robots_denied: int = 0
    blocked: int = 0
    cache_hits: int = 0
    logins: int = 0
    pending: int = 0
    statuses: dict[int, int] = attrs.Factory(dict)
    failures: dict[str, int] = attrs.Factory(dict)
    elapsed: float = 0.0
    counters: dict[str, int | float] = attrs.Factory(dict)  # from `Spider.count`

    @property
    def rate(self) -> float:
        """Pages a second."""
        return self.pages / self.elapsed if self.elapsed else 0.0


class Spool(Sequence[T]):
    """A read-only list that is kept in a temporary file, so that a large result takes little memory."""

    _SIZES = struct.Struct("<Iq")
    _IN_MEMORY = 2**18

    def __init__(self, records: Iterable[Record], read: Callable[[Record], T]) -> None:
        self._read = read
        self._offsets = array("Q")
        self._file = tempfile.SpooledTemporaryFile(self._IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for record in records:
            text, blob = record.text.encode(), record.blob
            self._offsets.append(self._file.tell())
            self._file.write(
                self._SIZES.pack(len(text), -1 if blob is None else len(blob)) + text + (blob or b"")
            )

    def __len__(self) -> int:
        return len(self._offsets)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        self._file.seek(self._offsets[index], os.SEEK_SET)
        text, blob = self._SIZES.unpack(self._file.read(self._SIZES.size))
        return self._read(
            Record(ITEMS, self._file.read(text).decode(), None if blob < 0 else self._file.read(blob))
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return repr(list(self)) if len(self) <= 10 else f"<{len(self)} entries, from {self[0]!r}>"


@attrs.frozen
class CrawlResult(Generic[T]):
    """The whole crawl so far, earlier runs included. `items` and `failures` are read from disk.

    `error` says what went wrong when `reason` is "login" or "robots". `unmet` has a sentence for each reason
    not to trust a crawl that has ended, and is empty for a good one. With `changes`, `removed` has the
    `item_key` fields of each item that a good crawl has found to be gone.
    """

    items: Sequence[T]
    stats: Stats
    paused: bool
    failures: Sequence[Failure]
    reason: Reason
    error: str | None = None
    unmet: list[str] = attrs.Factory(list)
    removed: Sequence[dict[str, Any]] = attrs.Factory(list)


def read_json(record: Record) -> Any:
    return json.loads(record.text)
