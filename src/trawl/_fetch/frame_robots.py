"""robots.txt for the frames of rendered pages, whose text becomes a part of the results."""

from __future__ import annotations

import functools
import math

import attrs
import trio

from .._core import urls
from .._core.errors import FetchError
from .._http.client import Client
from .._http.messages import HttpRequest, HttpResponse, Send
from . import robots_txt
from .policy import REDIRECT_STATUSES, is_transient
from .robots_txt import RobotsRules

_MOST_ORIGINS = 64


@attrs.define
class _File:
    """One origin's robots.txt."""

    reading: trio.Lock = attrs.Factory(trio.Lock)
    rules: RobotsRules = attrs.Factory(lambda: RobotsRules(b""))
    expires: float = -math.inf


class FrameRobots:
    """Reads robots.txt as one of a page's own requests, without a ticket.

    `RobotsPolicy` would wait for a free fetch task, and the pages that are being rendered may hold them all.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._file_of = functools.lru_cache(_MOST_ORIGINS)(lambda origin: _File())

    async def check(self, frame: HttpRequest, send: Send) -> None:
        """Raise `FetchError` if the frame is disallowed, or if its robots.txt cannot be read."""
        origin = urls.origin_of(frame.url)
        file = self._file_of(origin)
        async with file.reading:
            if file.expires <= trio.current_time():
                response = await self._fetch(f"{origin}/robots.txt", frame, send)
                if is_transient(response.status):
                    message = f"{origin}/robots.txt answers HTTP {response.status}."
                    raise FetchError("robots", message, transient=True)
                file.rules = RobotsRules(response.body if 200 <= response.status < 300 else b"")
                if response.status != 403:  # A rate limiter may have sent it, so the next frame asks again.
                    file.expires = trio.current_time() + robots_txt.FRESH_SECONDS
        agent = robots_txt.identity(self._client.sessions[frame.session].agent)
        if not file.rules.allows(frame.url, agent):
            raise FetchError("robots", f"robots.txt disallows this frame for {agent}.")

    async def _fetch(self, url: str, frame: HttpRequest, send: Send) -> HttpResponse:
        # The guard has judged the frame's origin already, and `deny` is not meant for robots.txt itself.
        first = attrs.evolve(frame, url=url, headers={}, wants_body=None, first_bytes=robots_txt.MAX_BYTES)
        response = await self._client.fetch(first)
        for _ in range(robots_txt.MAX_REDIRECTS):
            location = response.headers.get("location") if response.status in REDIRECT_STATUSES else None
            target = location and urls.resolve(urls.from_header(location), url)
            if not target:
                break
            url = urls.bare(target)
            hop = HttpRequest(
                url,
                session=frame.session,
                first_bytes=first.first_bytes,
                cookies=False,
                made_by=frame.made_by,
            )
            try:
                response = await send(hop)
            except FetchError as error:
                if error.cause != "url":
                    raise
                break  # A redirect to a denied URL counts as no file.
        return response
