"""What a parent and its child say to each other.

A message is a pickled tuple that starts with its kind. Both ends are this program, and no message is stored.
Requests and results travel as tuples of their fields, which pickle several times as fast as the objects.
"""

from __future__ import annotations

import itertools
import operator
import pickle
import struct
from collections.abc import Callable, Iterator
from typing import Any, Final, Generic, TypeAlias, TypeVar

import attrs

from ..._core.headers import Headers
from ..._core.records.counts import Counts
from ..._core.records.queued import PageResult, QueuedRequest, Skip, State
from ..._core.serialise import Record
from ..._fetch.attempt import Attempt
from ..._fetch.policy import Deliver
from ..._http.messages import HttpResponse

T = TypeVar("T")
Packed: TypeAlias = tuple[Any, ...]

# From the parent. Each comment lists the rest of the tuple.
LOAD: Final = 0  # a HandlerCopy
SETTINGS: Final = 1  # a RunSettings
PAGE: Final = 2  # the page's number, a packed attempt
SEEN: Final = 3  # links that the store has
FETCHED: Final = 4  # the fetch's number, a packed attempt or an exception
# From the child.
LOADED: Final = 5
RESULT: Final = 6  # the page's number, a packed result, the number of its items, the items as pickles
FETCH: Final = 7  # the fetch's number, a URL, its RequestDetails
CANCEL_FETCH: Final = 8  # the fetch's number
LOG: Final = 9  # the attributes of a log record
FATAL: Final = 10  # an exception that ends the run

_LENGTH = struct.Struct("<Q")
_READ_SIZE = 1 << 19
_DELIVER = Deliver()


def encode(*message: Any) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


class MessageReader:
    """Splits the bytes from a socket into messages."""

    def __init__(self, receive_into: Callable[[memoryview], int]) -> None:
        self._receive_into = receive_into
        self._chunk = memoryview(bytearray(_READ_SIZE))
        self._unread = bytearray()

    def receive(self) -> bool:
        """Read from the socket once. Returns False if the other process has closed it."""
        try:
            size = self._receive_into(self._chunk)
        except BlockingIOError:
            return True
        except ConnectionError:
            return False
        self._unread += self._chunk[:size]
        return size > 0

    def messages(self) -> Iterator[Packed]:
        """Take the messages that have arrived whole."""
        unread = self._unread
        while len(unread) >= _LENGTH.size:
            end = _LENGTH.size + _LENGTH.unpack_from(unread)[0]
            if len(unread) < end:
                return
            message = pickle.loads(memoryview(unread)[_LENGTH.size : end])
            del unread[:end]
            yield message


class _Fields(Generic[T]):
    """Turns an attrs object into a tuple of its fields and back, apart from the fields in `without`."""

    def __init__(self, kind: type[T], *without: str) -> None:
        fields = [each for each in attrs.fields(kind) if each.init and each.name not in without]  # type: ignore[arg-type]
        self._kind = kind
        self._names = [each.alias for each in fields]
        self.pack: Callable[[T], Packed] = operator.attrgetter(*(each.name for each in fields))

    def unpack(self, values: Packed, **others: Any) -> T:
        return self._kind(**dict(zip(self._names, values, strict=True)), **others)


_REQUEST = _Fields(QueuedRequest)
_RESPONSE = _Fields(HttpResponse, "headers", "raw", "proxy")
_ATTEMPT = _Fields(Attempt, "request", "decision", "http_response", "_response")
_RESULT = _Fields(PageResult, "request", "state", "counts", "children", "skips", "records", "items")


def pack_attempt(attempt: Attempt, *, with_raw: bool) -> Packed:
    """`with_raw` includes the body as it was received, beside the decoded one."""
    received, decision = attempt.http_response, attempt.decision
    response = None
    if received is not None:
        response = (_RESPONSE.pack(received), received.headers.fields, received.raw if with_raw else None)
    return (
        _ATTEMPT.pack(attempt),
        _REQUEST.pack(attempt.request),
        None if isinstance(decision, Deliver) else decision,
        response,
    )


def unpack_attempt(packed: Packed) -> Attempt:
    fields, request, decision, response = packed
    received = None
    if response is not None:
        received = _RESPONSE.unpack(response[0], headers=Headers(response[1]), raw=response[2])
    return _ATTEMPT.unpack(
        fields, request=QueuedRequest(*request), decision=decision or _DELIVER, http_response=received
    )


def pack_result(result: PageResult) -> Packed:
    """Everything but the request, which the parent has, and the items as they were yielded."""
    return (
        _RESULT.pack(result),
        result.state.value,
        result.counts.stored(),
        list(map(_REQUEST.pack, result.children)),
        list(map(tuple, result.skips)),
        list(map(tuple, result.records)),
    )


def unpack_result(packed: Packed, request: QueuedRequest, items: list[Any]) -> PageResult:
    fields, state, counts, children, skips, records = packed
    return _RESULT.unpack(
        fields,
        request=request,
        state=State(state),
        counts=Counts(counts),
        # A page has many requests, and they are quicker to make by position than by name.
        children=list(itertools.starmap(QueuedRequest, children)),
        skips=list(map(Skip._make, skips)),
        records=list(map(Record._make, records)),
        items=items,
    )
