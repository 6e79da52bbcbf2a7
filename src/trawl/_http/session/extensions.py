"""Running the `send` methods of users' extensions around one exchange.

They come after the session has added its headers, cookies and auth, so that they see, and can sign, the very
request that is sent. The limits on a body and the deadline apply to whatever they return.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any, NoReturn

import httpx

from ..._core import urls
from ..._core.errors import FetchError, TrawlError
from ..._core.headers import WIRE_ONLY, basic_header
from ..bodies import BodyReader
from ..messages import HttpRequest
from ..transport.faults import network_fault
from ..transport.httpx_transport import HttpxBody, head_of, to_httpx
from ..transport.wire import Body, Fields, Head
from .httpx_messages import KeptStream, ReadableResponse, SendFields, from_httpx_request


async def send_with_extensions(
    hooks: Sequence[Callable[..., Any]],
    request: HttpRequest,
    fields: Fields,
    send: SendFields,
    bodies: BodyReader,
) -> tuple[Head, Body]:
    """`hooks` are the extensions' `send` methods, with the outermost first."""
    chain = _Chain(hooks, request, send, bodies)
    try:
        response = await chain.call(0, to_httpx(request, fields, {}))
        if not chain.received and request.on_sent is not None:
            request.on_sent()  # An extension may have asked the host by other means.
        head, body = _answer_of(response)
    except BaseException:
        await _close([each.body for each in chain.received])
        raise
    return head, _AnswerBody(body, chain.received)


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
            raise _fault(f"The extension {type(getattr(hook, '__self__', hook)).__name__}", error) from error
        return response

    async def _to_network(self, made: httpx.Request) -> httpx.Response:
        request, fields = await from_httpx_request(made, self._request)
        # Wherever the request now goes, it stands for the page, and so starts the delay of the page's host.
        request.on_sent, request.first_bytes = self._request.on_sent, self._request.first_bytes
        password = urls.credentials_of(str(made.url))
        if password is not None and "authorization" not in made.headers:
            fields.append((b"Authorization", basic_header(password).encode()))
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


def _answer_of(response: httpx.Response) -> tuple[Head, Body]:
    stream = response.stream
    if isinstance(stream, KeptStream):
        return head_of(response), stream.body
    is_unread = isinstance(response, ReadableResponse) or not response.is_stream_consumed
    if is_unread and isinstance(stream, httpx.AsyncByteStream):
        return head_of(response), _UsersBody(stream)
    try:
        content = response.read()
    except Exception as error:
        raise _fault("An extension's response", error) from error
    # httpx has decoded the body, so the headers about its transfer are no longer true.
    headers = [field for field in response.headers.raw if field[0].decode().lower() not in WIRE_ONLY]
    head = head_of(httpx.Response(response.status_code, headers=headers))
    return head, _UsersBody(httpx.ByteStream(content))


class _UsersBody(HttpxBody):
    """A body that an extension has made. An error in it is the extension's, unless a network has failed."""

    def _raise_for(self, error: Exception) -> NoReturn:
        if isinstance(error, httpx.TransportError):
            raise error
        raise _fault("An extension's response", error) from error


class _AnswerBody:
    """The body that the crawl reads. It may draw on any received response, so they are all closed with it."""

    def __init__(self, body: Body, received: Sequence[ReadableResponse]) -> None:
        self._body = body
        self._received = received

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._body)

    async def aclose(self) -> None:
        await _close([*(each.body for each in self._received), self._body])


async def _close(bodies: Sequence[Body]) -> None:
    """Each is closed, even if closing another raises."""
    async with contextlib.AsyncExitStack() as closing:
        for body in bodies:
            closing.push_async_callback(body.aclose)


def _fault(culprit: str, error: Exception) -> FetchError:
    return FetchError("callback", f"{culprit} failed with {type(error).__name__}: {error}")
