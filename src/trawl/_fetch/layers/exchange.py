"""Turning an `HttpRequest` into an `HttpResponse`, through a stack of layers."""

from __future__ import annotations

import abc
import functools
from collections.abc import Awaitable, Sequence

from ..._browser.browsers import Browsers
from ..._core.errors import FetchError
from ..._core.records.queued import QueuedRequest
from ..._http.client import Client
from ..._http.messages import HttpRequest, HttpResponse, Send
from ..frame_robots import FrameRobots


class NeedsTurnError(Exception):
    """A layer could not answer a request after all, and the request does not have its host's turn."""


class Layer(abc.ABC):
    """Wraps every exchange. It may change the request or the response, or answer by itself."""

    @abc.abstractmethod
    def send(self, request: HttpRequest, send: Send) -> Awaitable[HttpResponse]:
        """Give the response, usually from `send(request)`, or raise `FetchError`."""

    async def open(self) -> None:
        """Get ready, before the run's first request."""

    def can_answer(self, request: QueuedRequest) -> bool:
        """Whether the layer will answer the request's next attempt, which then need not wait for its host."""
        return False

    async def accepted(self, request: HttpRequest, response: HttpResponse) -> None:
        """The fetch policy has found this response good."""

    def refused(self, request: QueuedRequest, error: FetchError) -> None:
        """A request has failed without being sent, since its host is down or its robots.txt unreadable."""


class Exchange:
    """Pages, robots.txt, logins, probes, `self.fetch` and a browser's requests are all sent through this.

    The first of `layers` is the outermost. Beneath them, the client fetches and a browser may render.
    """

    def __init__(self, layers: Sequence[Layer], client: Client, browsers: Browsers) -> None:
        self._layers = layers
        self._client = client
        self._browsers = browsers
        self._frame_robots = FrameRobots(client)
        self.send: Send = self._fetch
        for layer in reversed(layers):
            self.send = functools.partial(layer.send, send=self.send)

    async def open(self) -> None:
        for layer in self._layers:
            await layer.open()

    def needs_turn(self, request: QueuedRequest) -> bool:
        return not any(layer.can_answer(request) for layer in self._layers)

    async def accepted(self, request: HttpRequest, response: HttpResponse) -> None:
        for layer in self._layers:
            await layer.accepted(request, response)

    def refused(self, request: QueuedRequest, error: FetchError) -> None:
        for layer in self._layers:
            layer.refused(request, error)

    async def _fetch(self, request: HttpRequest) -> HttpResponse:
        if not request.has_turn:
            raise NeedsTurnError
        if request.is_frame_under_robots_txt:
            await self._frame_robots.check(request, self.send)
        response = await self._client.fetch(request)
        if request.render:
            # The page's own requests start again at the outermost layer.
            return await self._browsers.render(request, response, self.send)
        return response
