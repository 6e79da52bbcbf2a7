"""A memory cache for scripts and style sheets, which every page of a site would otherwise fetch again."""

from __future__ import annotations

import re
from typing import TypeAlias

import trio

from .._core.headers import Headers
from .._http.messages import HttpRequest, HttpResponse

_MAX_BYTES = 32 * 2**20
_ENTRY_BYTES = 4096  # Each entry is charged this much, so that the number of empty files is bounded too.

_Key: TypeAlias = tuple[str, str, bool]


class AssetCache:
    """Keeps each response for as long as its server allows. When full, it drops the least recently used."""

    def __init__(self) -> None:
        self._entries: dict[_Key, tuple[float, HttpResponse]] = {}  # with their expiry, oldest use first
        self._size = 0

    def get(self, request: HttpRequest) -> HttpResponse | None:
        key = _key(request)
        expiry, response = self._entries.get(key, (0.0, None))
        if response is None or expiry <= trio.current_time():
            return None
        self._entries[key] = self._entries.pop(key)
        return response

    def put(self, request: HttpRequest, response: HttpResponse) -> None:
        self._drop(key := _key(request))
        if (seconds := _lifetime(response)) and _weight(response) <= _MAX_BYTES:
            kept = HttpResponse(response.status, response.headers, response.body)
            self._entries[key] = (trio.current_time() + seconds, kept)
            self._size += _weight(kept)
            while self._size > _MAX_BYTES:
                self._drop(next(iter(self._entries)))

    def _drop(self, key: _Key) -> None:
        if entry := self._entries.pop(key, None):
            self._size -= _weight(entry[1])


def _key(request: HttpRequest) -> _Key:
    return request.url, Headers(request.headers.items()).get("origin") or "", request.trusted


def _weight(response: HttpResponse) -> int:
    return len(response.body) + _ENTRY_BYTES


def _lifetime(response: HttpResponse) -> int:
    """The seconds for which a response may be reused."""
    control = (response.headers.get("cache-control") or "").lower()
    varies = set(re.findall(r"[^\s,]+", (response.headers.get("vary") or "").lower()))
    if (
        response.status != 200
        or re.search("no-store|no-cache", control)
        or varies - {"accept-encoding", "origin"}
    ):
        return 0
    age = re.search(r"\bmax-age=([0-9]{1,10})", control)
    return int(age[1]) if age else 0
