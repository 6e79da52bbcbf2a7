"""Running the `send` methods of users' extensions around one exchange.

They come after the session has added its headers, cookies and auth, so that they see, and can sign, the very
request that is sent. The limits on a body and the deadline apply to whatever they return.
"""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import httpx

from ..._core import urls
from ..._core.errors import FetchError, TrawlError
from ..._core.headers import WIRE_ONLY
from ..bodies import BodyReader
from ..messages import HttpRequest
from ..transport.faults import network_fault
from ..transport.httpx_transport import body_of, head_of, to_httpx
from ..transport.wire import Body, Fields, Head
from .httpx_messages import ReadableResponse, SendFields, from_httpx_request


async def send_with_extensions(
    hooks: Sequence[Callable[..., Any]],
    request: HttpRequest,
    fields: Fields,
    send: SendFields,
    bodies: BodyReader,
) -> tuple[Head, Body]:
    """`hooks` are the extensions' `send` methods, with the outermost first."""
    chain = _Chain(hooks, request, send, bodies)
    kept: httpx.Response | None = None
    try:
        response = await chain.call(0, to_httpx(request, fields, {}))
        head, body = _answer_of(response, request.url)
        kept = response
        return head, body
    finally:
        for each in chain.received:
            # An extension may have put our body into a response of its own.
            if kept is None or not (each is kept or each.body is kept.stream):
                await each.body.aclose()


class _Chain:
    """The extensions' part in one exchange."""

    def __init__(
        self, hooks: Sequence[Callable[..., Any]], request: HttpRequest, send: SendFields, bodies: BodyReader
    ) -> None:
        self._hooks = hooks
        self._request = request
        self._send = send
        self._bodies = bodies
        self.received: list[ReadableResponse] = []

    async def call(self, position: int, request: httpx.Request) -> httpx.Response:
        if position == len(self._hooks):
            return await self._to_network(request)
        hook = self._hooks[position]

        def send(request: httpx.Request) -> Awaitable[httpx.Response]:
            return self.call(position + 1, request)

        try:
            response = hook(request, send)
            while inspect.isawaitable(response):  # `return send(request)` lacks an await, and means the same.
                response = await response
            if not isinstance(response, httpx.Response):
                raise TypeError(f"send must return an httpx.Response, not {type(response).__name__}")
        except FetchError:
            raise
        except Exception as error:
            name = type(getattr(hook, "__self__", hook)).__name__
            message = f"The extension {name} failed with {type(error).__name__}: {error}"
            raise FetchError("callback", message) from error
        return response

    async def _to_network(self, made: httpx.Request) -> httpx.Response:
        request, fields = await from_httpx_request(made, self._request)
        try:
            head, body = await self._send(request, self._with_host(fields, request.url))
        except FetchError as error:
            # An earlier request of this exchange may have had its effect, so a POST must not be repeated.
            error._sent |= bool(self.received)
            raise
        except TrawlError:
            raise
        except Exception as error:
            raise network_fault(error, urls.host_of(request.url), sent=True) from None
        self.received.append(ReadableResponse(made, request, head, body, self._bodies))
        return self.received[-1]

    def _with_host(self, fields: Fields, url: str) -> Fields:
        """httpx leaves the Host header as it is when a request's URL is changed."""
        stale = (b"host", urls.host_of(self._request.url).encode())
        others = [(name, value) for name, value in fields if (name.lower(), value) != stale]
        if any(name.lower() == b"host" for name, _ in others):
            return others
        return [(b"Host", urls.host_of(url).encode()), *others]


def _answer_of(response: httpx.Response, url: str) -> tuple[Head, Body]:
    if isinstance(response, ReadableResponse):
        return head_of(response), response.body
    if response.is_stream_consumed:
        # httpx has read and decoded the body, so the headers about its transfer are no longer true.
        headers = [field for field in response.headers.raw if field[0].decode().lower() not in WIRE_ONLY]
        response = httpx.Response(
            response.status_code, headers=headers, stream=httpx.ByteStream(response.content)
        )
    return head_of(response), body_of(response, url)
